//! The relations on the wire that have no input: files, tables, rows from the client, and SQL.

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use bytes::Bytes;
use firesteel_syntax::{
    CommonTable, Parameters, RelationKind, Statement, parse_data_type, parse_schema, parse_statement, parse_table_name,
};
use firesteel_types::{DataType, Error, Field, Fields, Result, arrow_schema, conform_batch, fields_from_arrow};

use super::proto::read::ReadType;
use super::proto::relation::RelType;
use super::{Decoder, decode, encode, malformed, options, proto, required};
use crate::results::Rows;

impl Decoder<'_> {
    pub(super) fn read(&mut self, read: proto::Read) -> Result<RelationKind> {
        if read.is_streaming {
            return Err(Error::unsupported("streaming; firesteel.accelerate runs it on Apache Spark"));
        }
        Ok(match required(read.read_type)? {
            ReadType::NamedTable(table) => RelationKind::Table {
                name: parse_table_name(&table.unparsed_identifier)?,
                options: options(table.options),
            },
            ReadType::DataSource(source) => RelationKind::Read {
                schema: match source.schema() {
                    "" => None,
                    json if json.starts_with('{') => Some(as_fields(DataType::from_json(json)?)),
                    ddl => Some(parse_schema(ddl)?),
                },
                format: source.format.filter(|format| !format.is_empty()),
                paths: source.paths,
                options: options(source.options),
            },
        })
    }

    pub(super) fn local(&self, local: proto::LocalRelation) -> Result<RelationKind> {
        let batch = local.data.as_deref().map(read_arrow).transpose()?;
        let fields = local_fields(local.schema.as_deref(), batch.as_ref())?;
        let batches = batch.iter().filter(|batch| batch.num_rows() > 0).map(|batch| conform_batch(batch, &fields));
        Ok(RelationKind::Local { batches: batches.collect::<Result<_>>()?, fields })
    }

    /// The statement of a `spark.sql` call, whose `references` are the DataFrames that it was formatted with.
    pub(super) fn sql(&mut self, sql: proto::Sql, references: &[Bytes]) -> Result<Statement> {
        let named = sql.named_arguments.into_iter().map(|(name, value)| Ok((name, self.expression(&value)?)));
        let parameters =
            Parameters { named: named.collect::<Result<_>>()?, positional: self.expressions(&sql.pos_arguments)? };
        let mut statement = parse_statement(&sql.query, &parameters, self.config)?;
        let mut tables = vec![];
        for reference in references {
            if let RelationKind::Alias { input, name } = self.relation(reference)?.kind() {
                tables.push(CommonTable { name: name.clone(), columns: vec![], query: input.clone(), max_depth: None });
            }
        }
        if let Some(query) = statement.query_mut().filter(|_| !tables.is_empty()) {
            *query = RelationKind::With { tables, recursive: false, body: query.clone() }.into();
        }
        Ok(statement)
    }

    pub fn sql_command(&mut self, input: &Bytes) -> Result<Statement> {
        let (root, references) = match required(decode::<proto::Relation>(input)?.rel_type)? {
            RelType::WithRelations(with) => {
                (required(decode::<proto::Relation>(&with.root)?.rel_type)?, with.references)
            }
            other => (other, vec![]),
        };
        let RelType::Sql(sql) = root else { return Err(malformed("a SQL command holds no SQL")) };
        self.sql(sql, &references)
    }
}

/// The columns of rows from the client: those that it states, as JSON or DDL, or else those of `batch`.
pub fn local_fields(schema: Option<&str>, batch: Option<&RecordBatch>) -> Result<Fields> {
    Ok(match schema {
        Some(json) if json.starts_with(['{', '"']) => as_fields(DataType::from_json(json)?),
        Some(ddl) => as_fields(parse_data_type(ddl)?),
        None => fields_from_arrow(required(batch)?.schema_ref().fields())?,
    })
}

/// The rows of an Arrow IPC stream, as one batch.
fn read_arrow(stream: &[u8]) -> Result<RecordBatch> {
    let reader = StreamReader::try_new(stream, None).map_err(malformed)?;
    let schema = reader.schema();
    Ok(concat_batches(&schema, &reader.collect::<Result<Vec<_>, _>>().map_err(malformed)?)?)
}

/// A type that is not a struct stands for one column of that type.
fn as_fields(data_type: DataType) -> Fields {
    match data_type {
        DataType::Struct(fields) => fields,
        other => [Field::new("value", other, true)].into(),
    }
}

/// A relation that holds `rows`, for the client to send back when it wants them.
pub fn encode_local_relation(rows: &Rows) -> Result<Bytes> {
    let mut stream = StreamWriter::try_new(vec![], &arrow_schema(&rows.fields))?;
    rows.batches.iter().try_for_each(|batch| stream.write(batch))?;
    let schema = DataType::Struct(rows.fields.clone()).to_json();
    let local = proto::LocalRelation { data: Some(stream.into_inner()?.into()), schema: Some(schema) };
    Ok(encode(&proto::Relation { common: None, rel_type: Some(RelType::LocalRelation(local)) }))
}
