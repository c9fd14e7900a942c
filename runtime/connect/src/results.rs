//! Rows on their way to the client.

use std::collections::HashMap;

use arrow::array::RecordBatch;
use firesteel_types::{Batches, DataType, Datum, Field, Fields, Result, arrow_schema, conform_batch};
use firesteel_values::array_of;

#[derive(Default)]
pub struct Rows {
    pub fields: Fields,
    pub batches: Vec<RecordBatch>,
}

impl Rows {
    /// A small table, whose columns are given as DDL.
    pub fn table<const WIDTH: usize>(schema: &str, rows: impl IntoIterator<Item = [Datum; WIDTH]>) -> Result<Rows> {
        let fields = firesteel_syntax::parse_schema(schema)?;
        let rows = Vec::from_iter(rows);
        let column = |(position, field): (usize, &Field)| {
            array_of(&rows.iter().map(|row| row[position].clone()).collect::<Vec<_>>(), &field.data_type.to_arrow())
        };
        let columns = fields.iter().enumerate().map(column).collect::<Result<_, _>>()?;
        Ok(Rows { batches: vec![RecordBatch::try_new(arrow_schema(&fields), columns)?], fields })
    }

    /// One string column, which is never NULL.
    pub fn texts(name: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Rows> {
        Rows::table(&format!("{name} string not null"), texts.into_iter().map(|text| [Datum::text(text)]))
    }

    pub fn answer(value: bool) -> Result<Rows> {
        Rows::table("value boolean not null", [[Datum::Bool(value)]])
    }
}

/// At least one batch, each with the field names that PySpark looks for.
pub fn for_client(fields: &[Field], batches: Batches) -> Batches {
    let renamed = |field: &Field| Field { data_type: with_distinct_names(&field.data_type), ..field.clone() };
    let (fields, mut batches): (Fields, _) = (fields.iter().map(renamed).collect(), batches.peekable());
    if batches.peek().is_none() {
        return Box::new(std::iter::once(Ok(RecordBatch::new_empty(arrow_schema(&fields)))));
    }
    Box::new(batches.map(move |batch| conform_batch(&batch?, &fields)))
}

pub fn optional_text(text: Option<impl AsRef<str>>) -> Datum {
    text.map_or(Datum::Null, Datum::text)
}

/// PySpark reads a struct through a dict, and expects fields that share a name to be `a_0`, `a_1` and so on.
fn with_distinct_names(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Array { element, .. } => DataType::array(with_distinct_names(element), true),
        DataType::Map { key, value, .. } => DataType::map(with_distinct_names(key), with_distinct_names(value), true),
        DataType::Struct(fields) => {
            let mut distinct: Vec<Field> = vec![];
            let mut positions: HashMap<&str, Vec<usize>> = HashMap::new();
            for (position, field) in fields.iter().enumerate() {
                distinct.push(Field::new(field.name.clone(), with_distinct_names(&field.data_type), true));
                positions.entry(&field.name).or_default().push(position);
            }
            for (name, positions) in positions.into_iter().filter(|(_, positions)| positions.len() > 1) {
                for (number, position) in positions.into_iter().enumerate() {
                    distinct[position].name = format!("{name}_{number}").into();
                }
            }
            DataType::Struct(distinct.into())
        }
        other => other.clone(),
    }
}
