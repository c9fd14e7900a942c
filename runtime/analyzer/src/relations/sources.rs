//! Relations with no input: tables, views, files, ranges and literal rows.

use std::sync::Arc;

use arrow::array::AsArray;
use firesteel_files::FileTable;
use firesteel_functions::{Expr, Rewriter, fold};
use firesteel_plan::Operator;
use firesteel_syntax::{Expression, Options, Relation};
use firesteel_types::{DataType, Error, Field, Fields, Result, quote_name};

use crate::analyzed::{Analyzed, Output};
use crate::analyzer::Home;
use crate::block::Clause;
use crate::errors::{did_you_mean, illegal_argument};
use crate::{Analyzer, CATALOG_NAME, Definition, Qualified, Source, Table, View, plans};

/// The formats that SQL may read by path, as in ``parquet.`/data/orders` ``.
const FORMATS: [&str; 8] = ["parquet", "csv", "json", "text", "delta", "orc", "avro", "binaryfile"];

pub fn range(start: i64, end: i64, step: i64, partitions: Option<usize>) -> Result<Analyzed> {
    if step == 0 {
        return Err(illegal_argument("step (0) cannot be 0"));
    }
    let operator = Operator::Range { start, end, step, partitions };
    Ok(Analyzed::fresh(operator, vec![], &[Field::new("id", DataType::Long, false)]))
}

impl Analyzer<'_> {
    /// A DataFrame goes on reading the views that it first read, even after they are replaced or dropped.
    pub(super) fn with_first_views(
        &mut self,
        plan_id: Option<i64>,
        analyze: impl FnOnce(&mut Self) -> Result<Analyzed>,
    ) -> Result<Analyzed> {
        let Some(plan_id) = plan_id else { return analyze(self) };
        let remembered = &self.catalog.memory.views;
        let outer = std::mem::replace(&mut self.views, remembered.get(plan_id).unwrap_or_default());
        let analyzed = analyze(self);
        let used = std::mem::replace(&mut self.views, outer);
        if analyzed.is_ok() && used.iter().next().is_some() {
            remembered.insert(plan_id, used);
        }
        analyzed
    }

    pub(super) fn table(&mut self, name: &[String], options: &Options, plan_id: Option<i64>) -> Result<Analyzed> {
        let catalog = self.catalog;
        if let [own] = name
            && let Some((_, plan)) = self.common_tables.iter().rev().find(|(it, _)| self.spelling.same(it, own))
        {
            return Ok(self.reuse(&plan.clone())?.qualified(name));
        }
        let quoted = quote_name(name);
        let temporary = self.views.get(&quoted).or_else(|| catalog.view(name)).cloned();
        if let Some(view) = temporary.as_ref().filter(|_| !self.home.permanent) {
            self.views.insert(&quoted, view.clone());
            let plan = match view {
                View::Frame(plan, _) => {
                    let (plan, mut rewriter) = (self.reuse(plan)?.plan, Rewriter::default());
                    let mut renewed = |expr: &Expr| expr.renewed(self.config);
                    plans::map_expressions(&plan, &mut |expr| rewriter.replace(expr, &mut renewed))
                }
                View::Query(definition) => self.view(name, definition, false)?.plan,
            };
            let analyzed = Analyzed::of(plan).qualified(name);
            if let View::Frame(_, Some(plan_id)) = view {
                self.frames_in_views.entry(*plan_id).or_default().push(analyzed.scope.clone());
            }
            return Ok(analyzed);
        }
        let in_database: Vec<_> =
            (name.len() == 1).then_some(&self.home.database).into_iter().chain(name).cloned().collect();
        if let Some(table) = catalog.table(&in_database) {
            let (database, own) = catalog.qualify(&in_database)?;
            let full_name = [CATALOG_NAME, database, own].map(str::to_owned);
            return Ok(self.catalog_table(&full_name, table, options)?.qualified(&full_name));
        }
        if temporary.is_some() {
            let message = format!("A permanent view cannot refer to the temporary view {quoted}.");
            return Err(Error::analysis("INVALID_TEMP_OBJ_REFERENCE", message));
        }
        match name {
            [format, path] if FORMATS.contains(&format.to_lowercase().as_str()) => {
                self.read(Some(format), std::slice::from_ref(path), &None, options, plan_id)
            }
            _ => Err(self.table_not_found(name)),
        }
    }

    fn catalog_table(&mut self, full_name: &[String; 3], table: &Table, options: &Options) -> Result<Analyzed> {
        match &table.source {
            Source::Files { format, location, options: own, named, .. } => {
                let options = own.iter().chain(options).cloned().collect();
                Ok(scan(FileTable::of_table(format, location, named, options, &table.fields, self.config)?.into()))
            }
            Source::View { definition, .. } => self.view(full_name, definition, true),
        }
    }

    fn view(&mut self, name: &[String], definition: &Definition, permanent: bool) -> Result<Analyzed> {
        let caller = self.enter(name, "RECURSIVE_VIEW", None)?;
        let home = std::mem::replace(&mut self.home, Home { database: definition.database.clone(), permanent });
        let analyzed = self.relation(&definition.query);
        self.home = home;
        self.leave(caller);
        analyzed
    }

    fn table_not_found(&self, name: &[String]) -> Error {
        let tables = self.catalog.databases.get(&self.home.database).map(|database| &database.tables);
        let known = (self.catalog.temp_views.iter().map(|(name, _)| name))
            .chain(tables.into_iter().flat_map(|tables| tables.iter().map(|(name, _)| name)))
            .chain(self.common_tables.iter().map(|(name, _)| name.as_str()));
        let suggestion = did_you_mean(name, known.map(|name| vec![name]));
        let message = format!("The table or view {} cannot be found.{suggestion}", quote_name(name));
        Error::analysis("TABLE_OR_VIEW_NOT_FOUND", message)
    }

    pub(super) fn read(
        &self,
        format: Option<&str>,
        paths: &[String],
        schema: &Option<Fields>,
        options: &Options,
        plan_id: Option<i64>,
    ) -> Result<Analyzed> {
        let format = format.or(self.config.get("spark.sql.sources.default")).unwrap_or_default();
        let table = self.catalog.memory.tables.get_or_find(plan_id, || {
            let options = options.iter().cloned().collect();
            FileTable::open(format, paths, &options, schema.clone(), self.config).map(Arc::new)
        })?;
        Ok(scan(table))
    }

    pub(super) fn checkpoint(&mut self, id: &str) -> Result<Analyzed> {
        let released = || Error::analysis("DATAFRAME_NOT_FOUND", format!("No DataFrame with id {id} is found."));
        let Qualified { plan, qualifiers } = self.catalog.checkpoints.get(id).ok_or_else(released)?;
        Ok(self.reuse(plan)?.each_qualified(|at| qualifiers.get(at).map(|qualifier| qualifier[..].into())))
    }

    pub(super) fn values(&mut self, rows: &[Vec<Expression>]) -> Result<Analyzed> {
        let one_row = Analyzed::of(plans::one_row()?);
        let mut block = self.block(&one_row, Clause::Other("VALUES"));
        let rows = rows.iter().map(|row| block.exprs(row)).collect::<Result<Vec<_>>>()?;
        let source = block.plan_for(&rows.concat());
        let fields = self.inline_table_fields(&rows)?;
        let cast_row = |row: Vec<Expr>| {
            row.into_iter().zip(&fields).map(|(value, field)| self.builtins.cast(value, &field.data_type)).collect()
        };
        let rows = rows.into_iter().map(cast_row).collect::<Result<Vec<Vec<_>>>>()?;
        let fold_row = |row: &Vec<Expr>| row.iter().map(fold).collect();
        match rows.iter().map(fold_row).collect::<Result<Option<Vec<_>>>>()? {
            Some(constants) => plans::local(&fields, &constants).map(Analyzed::of),
            None => Ok(Analyzed::fresh(Operator::Expand(rows), vec![source], &fields)),
        }
    }

    fn inline_table_fields(&self, rows: &[Vec<Expr>]) -> Result<Vec<Field>> {
        let invalid = |kind: &str, detail: String| {
            Error::analysis(format!("INVALID_INLINE_TABLE.{kind}"), format!("Invalid inline table. {detail}"))
        };
        let width = rows.first().map_or(0, Vec::len);
        if let Some(at) = rows.iter().position(|row| row.len() != width) {
            let detail = format!("Expected {width} columns but found {} columns in the row {at}.", rows[at].len());
            return Err(invalid("NUM_COLUMNS_MISMATCH", detail));
        }
        let field = |at: usize| {
            let name = format!("col{}", at + 1);
            let Some(data_type) = self.builtins.common_type_without_strings(rows.iter().map(|row| row[at].data_type()))
            else {
                let detail = format!("Found incompatible types in the column `{name}` for inline table.");
                return Err(invalid("INCOMPATIBLE_TYPES_IN_INLINE_TABLE", detail));
            };
            Ok(Field::new(name, data_type, rows.iter().any(|row| row[at].nullable())))
        };
        (0..width).map(field).collect()
    }

    /// Reads a DataFrame of strings as the records of a JSON or CSV file.
    pub(super) fn parse(
        &mut self,
        input: &Relation,
        format: &str,
        schema: &Option<Fields>,
        options: &Options,
        plan_id: Option<i64>,
    ) -> Result<Analyzed> {
        let input = self.relation(input)?;
        let Some(first) = input.attributes().first().filter(|first| *first.expr.data_type() == DataType::String) else {
            return Err(Error::analysis("DATAFRAME_INPUT_NOT_STRING_TYPE", "The first column must be a string."));
        };
        let table = self.catalog.memory.tables.get_or_find(plan_id, || {
            let batches = self.collect(&input.project(vec![Output::kept(first)]).plan)?;
            let records: Vec<_> =
                batches.iter().flat_map(|batch| batch.column(0).as_string::<i32>()).flatten().collect();
            let options = options.iter().cloned().collect();
            FileTable::of_records(format, &records, &options, schema.clone(), self.config).map(Arc::new)
        })?;
        Ok(scan(table))
    }
}

fn scan(table: Arc<FileTable>) -> Analyzed {
    let fields = table.fields().clone();
    Analyzed::fresh(Operator::Scan { table, fields: (0..fields.len()).collect() }, vec![], &fields)
}
