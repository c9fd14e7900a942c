//! `WITH` clauses. Each use of a common table is a copy of its plan.

use firesteel_plan::{Operator, Plan};
use firesteel_syntax::{CommonTable, Expression, ExpressionKind, Relation, RelationKind, SetOperation, SetOperator};
use firesteel_types::{Error, ErrorClass, Field, Result, quote_name};

use super::columns::name_columns;
use crate::analyzed::Analyzed;
use crate::{Analyzer, plans};

impl Analyzer<'_> {
    pub(super) fn with(&mut self, tables: &[CommonTable], recursive: bool, body: &Relation) -> Result<Analyzed> {
        let before = self.common_tables.len();
        for table in tables {
            let plan = match table.query.kind() {
                RelationKind::SetOperation(union) if recursive && union.operator == SetOperator::Union => {
                    let is_last = tables.last().is_some_and(|last| std::ptr::eq(last, table));
                    self.recursive_table(table, union, self.rows_read(&table.name, body).filter(|_| is_last))?
                }
                _ => self.common_table(table, &table.query)?,
            };
            self.common_tables.push((table.name.clone(), plan));
        }
        let body = self.relation(body);
        self.common_tables.truncate(before);
        body
    }

    fn common_table(&mut self, table: &CommonTable, query: &Relation) -> Result<Plan> {
        let analyzed = self.relation(query)?;
        Ok(if table.columns.is_empty() { analyzed.plan } else { name_columns(&analyzed, &table.columns)?.plan })
    }

    /// Runs the recursion now, one level at a time, and gives its rows. It stops early once it has `enough`.
    fn recursive_table(&mut self, table: &CommonTable, union: &SetOperation, enough: Option<usize>) -> Result<Plan> {
        let mut level = self.common_table(table, &union.left)?;
        let fields: Vec<_> = (level.fields().iter())
            .map(|field| Field::new(field.name.clone(), field.data_type.as_nullable(), true))
            .collect();
        let nothing = plans::local(&fields, &[])?;
        let reads_itself = |part: &Plan| plans::share_rows(part, &nothing);
        if !self.next_level(table, union, nothing.clone())?.nodes().any(reads_itself) {
            return self.common_table(table, &table.query);
        }
        if !union.all {
            return Err(Error::analysis(
                "UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE",
                "The UNION operator is not yet supported within recursive common table expressions. Use UNION ALL.",
            ));
        }
        let max_depth = table.max_depth.unwrap_or_else(|| self.limit("spark.sql.cteRecursionLevelLimit"));
        let max_rows = self.limit("spark.sql.cteRecursionRowLimit");
        let (mut all, mut rows) = (vec![], 0);
        for _ in 0..=max_depth {
            if level.columns().len() != fields.len() {
                let message = "The two sides of a recursive UNION have different numbers of columns.";
                return Err(Error::analysis("NUM_COLUMNS_MISMATCH", message));
            }
            let batches = self.collect(&super::assign(level, &fields, false, self.config)?)?;
            let added: usize = batches.iter().map(|batch| batch.num_rows()).sum();
            rows += added;
            all.extend(batches.iter().cloned());
            if added == 0 || enough.is_some_and(|enough| rows >= enough) {
                return Ok(Analyzed::fresh(Operator::Local(all.into()), vec![], &fields).plan);
            }
            if rows > max_rows {
                return Err(limit_exceeded(table, "ROW", format!("{max_rows} rows"), "spark.sql.cteRecursionRowLimit"));
            }
            level =
                self.next_level(table, union, Analyzed::fresh(Operator::Local(batches.into()), vec![], &fields).plan)?;
        }
        Err(limit_exceeded(table, "LEVEL", format!("{max_depth} levels"), "spark.sql.cteRecursionLevelLimit"))
    }

    /// The `n` of a body like `SELECT a, b FROM name LIMIT n`.
    fn rows_read(&self, name: &str, body: &Relation) -> Option<usize> {
        let RelationKind::Limit { input, count } = body.kind() else { return None };
        let RelationKind::Project { input, expressions } = input.kind() else { return None };
        let ExpressionKind::Literal(count, _) = count.kind() else { return None };
        let is_plain =
            |it: &Expression| matches!(it.kind(), ExpressionKind::Column { .. } | ExpressionKind::Star { .. });
        let is_table = |read: &[String]| matches!(read, [only] if self.spelling.same(only, name));
        let reads_it = matches!(input.kind(), RelationKind::Table { name: read, .. } if is_table(read));
        usize::try_from(count.as_int()?).ok().filter(|_| reads_it && expressions.iter().all(is_plain))
    }

    fn next_level(&mut self, table: &CommonTable, union: &SetOperation, previous: Plan) -> Result<Plan> {
        self.common_tables.push((table.name.clone(), previous));
        let next = self.relation(&union.right);
        self.common_tables.pop();
        Ok(next?.plan)
    }
}

fn limit_exceeded(table: &CommonTable, kind: &str, limit: String, setting: &str) -> Error {
    let message = format!("The recursion of {} passed {limit}. {setting} sets the limit.", quote_name(&[&table.name]));
    Error::new(ErrorClass::Spark, format!("RECURSION_{kind}_LIMIT_EXCEEDED"), message)
}
