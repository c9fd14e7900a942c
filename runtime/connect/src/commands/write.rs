//! `DataFrame.write` and `DataFrame.writeTo`.

use firesteel_files::{SaveMode, Write, WriteRequest};
use firesteel_plan::Plan;
use firesteel_syntax::{
    Expression, ExpressionKind, IfExists, Insert, InsertColumns, Name, Relation, RelationKind, TableDefinition,
    parse_table_name,
};
use firesteel_types::{Error, Result};

use super::destination::{Destination, OVERWRITE_MODE};
use super::names;
use crate::request::Request;
use crate::wire::proto::write_operation::{self as wire, SaveType, save_table::TableSaveMethod};
use crate::wire::proto::write_operation_v2::Mode;
use crate::wire::{malformed, options, proto};

impl Request<'_> {
    pub(super) fn write(&self, plan: &Plan, to: &Destination, mode: SaveMode) -> Result<()> {
        let to = if to.is_delta() { &self.with_replace_where(to.clone(), plan.fields())? } else { to };
        let request = WriteRequest {
            format: to.format.clone(),
            path: to.path.clone(),
            mode,
            options: to.options.iter().cloned().collect(),
            partition_by: to.partition_by.clone(),
            emptied: to.emptied.clone(),
            fields: plan.fields(),
        };
        let Some(write) = Write::begin(&request, self.config())? else { return Ok(()) };
        self.query().write(&self.start(plan)?, &write)?;
        write.commit()?;
        if let Some(path) = to.target() {
            self.refresh_path(path);
        }
        Ok(())
    }

    pub(super) fn default_format(&self) -> String {
        self.config().get("spark.sql.sources.default").unwrap_or_default().to_owned()
    }

    pub fn write_operation(&self, write: proto::WriteOperation) -> Result<()> {
        let mode = match write.mode() {
            wire::SaveMode::Unspecified | wire::SaveMode::ErrorIfExists => SaveMode::ErrorIfExists,
            wire::SaveMode::Append => SaveMode::Append,
            wire::SaveMode::Overwrite => SaveMode::Overwrite,
            wire::SaveMode::Ignore => SaveMode::Ignore,
        };
        if write.with_schema_evolution {
            return Err(Error::unsupported("withSchemaEvolution"));
        }
        let query = laid_out(self.decoder().relation(&write.input)?, &write)?;
        let (format, options, partition_by) = (write.source, options(write.options), write.partitioning_columns);
        let path = match write.save_type {
            Some(SaveType::Table(table)) => {
                let name = parse_table_name(&table.table_name)?;
                if table.save_method() == TableSaveMethod::InsertInto {
                    if !partition_by.is_empty() {
                        return Err(Error::analysis("", "insertInto() can't be used together with partitionBy()."));
                    }
                    let insert = whole_insert(name, mode == SaveMode::Overwrite, InsertColumns::ByPosition, query);
                    return self.insert(insert, &options);
                }
                let definition = TableDefinition { name, format, options, partition_by, ..TableDefinition::default() };
                return self.save_as_table(definition, query, mode);
            }
            Some(SaveType::Path(path)) => Some(path),
            None => None,
        };
        let format = format.unwrap_or_else(|| self.default_format());
        let to = Destination { format, path, options, partition_by, ..Destination::default() };
        self.write(&self.analyze(&query)?, &to, mode)
    }

    fn save_as_table(&self, definition: TableDefinition, query: Relation, mode: SaveMode) -> Result<()> {
        if self.save_as_delta_table(&definition, &query, mode)? {
            return Ok(());
        }
        let catalog = self.catalog();
        let existing = match mode {
            SaveMode::Append if catalog.table(&definition.name).is_some() => {
                let (database, own) = names::qualified(&catalog, &definition.name)?;
                let (stored, table) = self.stored_table(&[database.clone(), own.clone()])?;
                table.refuse_other_path(&definition.options)?;
                let (given, wanted) = (self.analyze(&query)?.columns().len(), stored.fields.len());
                if given != wanted {
                    return Err(Error::analysis("", format!("The table {own} has {wanted} columns, not {given}.")));
                }
                let same = |a: &str, b: &str| a.eq_ignore_ascii_case(b);
                if !definition.format.as_ref().is_none_or(|format| same(format, &table.format))
                    || !definition.partition_by.is_empty()
                        && !same(&definition.partition_by.join(","), &table.partition_by.join(","))
                {
                    let (format, columns) = (table.format, table.partition_by.join(", "));
                    let message = format!(
                        "The table {own} is {format} partitioned by [{columns}], which this write does not match."
                    );
                    return Err(Error::analysis("", message));
                }
                return self.insert(
                    whole_insert(vec![database, own], false, InsertColumns::ByName, query),
                    &definition.options,
                );
            }
            SaveMode::Append | SaveMode::ErrorIfExists => IfExists::Fail,
            SaveMode::Overwrite => IfExists::Replace,
            SaveMode::Ignore => IfExists::Ignore,
        };
        self.create_table(TableDefinition { existing, query: Some(query), ..definition })
    }

    pub fn write_to(&self, write: proto::WriteOperationV2) -> Result<()> {
        let mut decoder = self.decoder();
        let (name, query, mode) = (parse_table_name(&write.table_name)?, decoder.relation(&write.input)?, write.mode());
        let mut options = options(write.options);
        if write.with_schema_evolution || !write.clustering_columns.is_empty() {
            return Err(Error::unsupported("withSchemaEvolution and clusterBy"));
        }
        let existing = match mode {
            Mode::Append => return self.insert(whole_insert(name, false, InsertColumns::ByName, query), &options),
            Mode::OverwritePartitions => {
                options.push((OVERWRITE_MODE.to_owned(), "dynamic".to_owned()));
                return self.insert(whole_insert(name, true, InsertColumns::ByName, query), &options);
            }
            Mode::Overwrite => return Err(Error::unsupported("writeTo(..).overwrite(condition)")),
            Mode::Create => IfExists::Fail,
            Mode::Replace => names::table(&self.catalog(), &name).map(|_| IfExists::Replace)?,
            Mode::CreateOrReplace => IfExists::Replace,
            Mode::Unspecified => return Err(malformed("a write has no mode")),
        };
        let column_name = |column| match decoder.expression(column)?.kind() {
            ExpressionKind::Column { name, .. } => Ok(name.join(".")),
            _ => Err(Error::unsupported("partition transforms")),
        };
        self.create_table(TableDefinition {
            name,
            existing,
            query: Some(query),
            format: write.provider,
            options,
            partition_by: write.partitioning_columns.iter().map(column_name).collect::<Result<_>>()?,
            properties: crate::wire::options(write.table_properties),
            ..TableDefinition::default()
        })
    }
}

/// Puts each bucket's rows in a file of their own, in the order of `sortBy` or `clusterBy`.
fn laid_out(mut input: Relation, write: &proto::WriteOperation) -> Result<Relation> {
    let columns = |names: &[String]| names.iter().map(|name| Expression::column(name)).collect::<Vec<_>>();
    match (&write.bucket_by, &write.save_type) {
        (Some(buckets), Some(SaveType::Table(_))) => {
            let (keys, partitions) = (columns(&buckets.bucket_column_names), Some(buckets.num_buckets));
            input = RelationKind::RepartitionBy { input, keys, partitions }.into();
        }
        (Some(_), _) => return Err(Error::analysis("", "bucketBy needs saveAsTable, not save.")),
        (None, _) if write.sort_column_names.is_empty() => {}
        (None, _) => {
            return Err(Error::analysis("SORT_BY_WITHOUT_BUCKETING", "sortBy must be used together with bucketBy."));
        }
    }
    let keys = [columns(&write.sort_column_names), columns(&write.clustering_columns)].concat();
    let order: Vec<_> = keys.into_iter().map(Expression::ascending).collect();
    Ok(if order.is_empty() { input } else { RelationKind::Sort { input, order, global: false }.into() })
}

fn whole_insert(table: Name, overwrite: bool, columns: InsertColumns, query: Relation) -> Insert {
    Insert { table, overwrite, partition: vec![], columns, query }
}
