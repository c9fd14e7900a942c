//! `INSERT`, `insertInto`, and appending to a table.

use firesteel_analyzer::assign;
use firesteel_files::{SaveMode, overwrites_dynamically};
use firesteel_plan::Plan;
use firesteel_syntax::{CastMode, Expression, ExpressionKind, Insert, InsertColumns, Partition};
use firesteel_types::{DataType, Datum, Error, Field, Options, Result, Spelling, quote_name};

use super::destination::{Destination, OVERWRITE_MODE};
use crate::request::Request;

/// As in Spark, rows are added in the table's own form, whatever their writer says. These do not bear on that.
const WRITERS_OPTIONS: [&str; 3] = [OVERWRITE_MODE, "maxRecordsPerFile", "compression"];

/// The values that a `PARTITION` clause fixes, by position in the table.
type Fixed = Vec<(usize, Expression)>;

impl Request<'_> {
    pub(super) fn insert(&self, insert: Insert, options: &[(String, String)]) -> Result<()> {
        self.registering(&insert, || self.write_rows(&insert, options))
    }

    fn write_rows(&self, insert: &Insert, options: &[(String, String)]) -> Result<()> {
        let (table, to) = self.stored_table(&insert.table)?;
        options.iter().cloned().collect::<Options>().refuse_unknown()?;
        let is_writers = |key: &str| WRITERS_OPTIONS.iter().any(|name| name.eq_ignore_ascii_case(key));
        let options = options.iter().filter(|(key, _)| is_writers(key) || to.is_delta());
        let to = options.fold(to.clone(), |to, (key, value)| to.with_option(key, value));
        let fixed = self.fixed_values(&insert.partition, &table.fields, &to.partition_by)?;
        let rows = self.table_rows(insert, &table.fields, &fixed)?;
        if !insert.overwrite {
            return self.write(&rows, &to, SaveMode::Append);
        }
        let all_fixed = fixed.len() == to.partition_by.len();
        if fixed.is_empty()
            || !all_fixed && overwrites_dynamically(&to.options.iter().cloned().collect(), self.config())?
        {
            return self.write(&rows, &to, SaveMode::Overwrite);
        }
        if to.has_partition_folders() {
            let emptied = self.folders_within(&insert.partition, &table, &to)?.into_iter().collect();
            return self.write(&rows, &Destination { emptied, ..to.overwriting_partitions() }, SaveMode::Overwrite);
        }
        let replaced = Some(is_in_partition(&fixed, &table.fields));
        self.write(&rows, &Destination { replaced, ..to.overwriting_all() }, SaveMode::Overwrite)
    }

    /// The query's rows, with the table's columns and types.
    fn table_rows(&self, insert: &Insert, fields: &[Field], fixed: &Fixed) -> Result<Plan> {
        let query = self.analyze(&insert.query)?;
        let fixed_value =
            |position: usize| fixed.iter().find(|(at, _)| *at == position).map(|(_, value)| value.clone());
        let targets: Vec<usize> = match &insert.columns {
            InsertColumns::ByPosition => {
                (0..fields.len()).filter(|position| fixed_value(*position).is_none()).collect()
            }
            InsertColumns::ByName => {
                query.columns().iter().map(|it| self.position_of(&it.field.name, fields)).collect::<Result<_>>()?
            }
            InsertColumns::Listed(names) => {
                names.iter().map(|name| self.position_of(name, fields)).collect::<Result<_>>()?
            }
        };
        let (given, wanted) = (query.columns().len(), targets.len());
        if given != wanted {
            let reason = if given < wanted { "NOT_ENOUGH_DATA_COLUMNS" } else { "TOO_MANY_DATA_COLUMNS" };
            let message =
                format!("Cannot write {given} data columns to {wanted} columns of {}.", quote_name(&insert.table));
            return Err(Error::analysis(format!("INSERT_COLUMN_ARITY_MISMATCH.{reason}"), message));
        }
        let mut sources = vec![None; fields.len()];
        for (source, target) in targets.into_iter().enumerate() {
            if sources[target].replace(source).is_some() || fixed_value(target).is_some() {
                let message = format!("The column {} is given twice.", quote_name(&[&fields[target].name]));
                return Err(Error::analysis("COLUMN_ALREADY_EXISTS", message));
            }
        }
        let ordered = self.derive(&query, |input, columns| {
            let value = |(position, source): (usize, &Option<usize>)| {
                source
                    .map(|source| columns[source].clone())
                    .or_else(|| fixed_value(position))
                    .unwrap_or_else(Expression::null)
            };
            input.project(sources.iter().enumerate().map(value).collect())
        })?;
        assign(ordered, fields, matches!(insert.columns, InsertColumns::ByName), self.config())
    }

    pub(super) fn position_of(&self, name: &str, fields: &[Field]) -> Result<usize> {
        Spelling::of(self.config()).field(fields, name).ok_or_else(|| {
            let message = format!("Cannot write incompatible data: the table has no column {}.", quote_name(&[name]));
            Error::analysis("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS", message)
        })
    }

    pub(super) fn fixed_values(
        &self,
        partition: &Partition,
        fields: &[Field],
        partition_by: &[String],
    ) -> Result<Fixed> {
        let mut fixed = vec![];
        for (name, value) in partition {
            if !partition_by.iter().any(|column| Spelling::of(self.config()).same(column, name)) {
                let message =
                    format!("PARTITION clause cannot contain the non-partition column: {}.", quote_name(&[name]));
                return Err(Error::analysis("NON_PARTITION_COLUMN", message));
            }
            let position = self.position_of(name, fields)?;
            if fixed.iter().any(|(earlier, _)| *earlier == position) {
                return Err(Error::analysis("DUPLICATE_KEY", format!("Found duplicate keys {}.", quote_name(&[name]))));
            }
            let cast =
                |value| ExpressionKind::Cast { value, to: fields[position].data_type.clone(), mode: CastMode::Ansi };
            fixed.extend(value.clone().map(|value| (position, cast(value).into())));
        }
        Ok(fixed)
    }
}

fn is_in_partition(fixed: &Fixed, fields: &[Field]) -> Expression {
    let always = Expression::literal(Datum::Bool(true), DataType::Boolean);
    fixed.iter().fold(always, |others, (position, value)| {
        let matches = Expression::call("<=>", vec![Expression::column(&fields[*position].name), value.clone()]);
        Expression::call("and", vec![others, matches])
    })
}
