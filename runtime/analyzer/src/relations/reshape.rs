//! Turning columns into rows: unpivot and transpose.

use std::sync::Arc;

use firesteel_functions::{Column, Expr};
use firesteel_plan::{Operator, Plan, SortKey};
use firesteel_syntax::{Expression, Relation, Unpivot};
use firesteel_types::{DataType, Datum, Error, Field, Result, quote_name};

use crate::analyzed::{Analyzed, Output};
use crate::block::{Clause, Value};
use crate::builtins::Builtins;
use crate::errors::quoted_type;
use crate::scope::Scope;
use crate::{Analyzer, plans};

impl Analyzer<'_> {
    /// The plan's rows in the order of its first column, or the limit that `setting` gives if there are more.
    pub(super) fn sorted_rows(
        &self,
        plan: Plan,
        setting: &str,
        plan_id: Option<i64>,
    ) -> Result<Result<Arc<[Vec<Datum>]>, usize>> {
        let limit = self.limit(setting);
        let order = vec![SortKey { expr: plan.columns()[0].expr(), descending: false, nulls_first: true }];
        let sorted = plans::then(plan, Operator::Sort(order));
        let limited = plans::then(sorted, Operator::Limit { skip: 0, fetch: Some(limit.saturating_add(1)) });
        let rows = self.catalog.memory.rows.get_or_find(plan_id, || self.rows(&limited).map(Arc::from))?;
        Ok(if rows.len() > limit { Err(limit) } else { Ok(rows) })
    }

    pub(super) fn unpivot(&mut self, unpivot: &Unpivot) -> Result<Analyzed> {
        let input = self.relation(&unpivot.input)?;
        let builtins = self.builtins;
        let mut block = self.block(&input, Clause::Other("UNPIVOT"));
        let ids = unpivot.ids.as_ref().map(|ids| block.values(ids)).transpose()?;
        let mut groups = vec![];
        for (columns, label) in unpivot.values.iter().flatten() {
            match (block.values(columns)?, unpivot.value_names.len()) {
                (values, 1) if columns.len() == 1 => {
                    groups.extend(values.into_iter().map(|it| (vec![it], label.clone())))
                }
                (values, _) => groups.push((values, label.clone())),
            }
        }
        let others = |taken: Vec<&Value>| {
            let taken = plans::columns_read(taken.into_iter().map(|value| &value.expr));
            input.attributes().iter().filter(|it| !taken.contains(&it.column.id)).map(Value::of).collect::<Vec<_>>()
        };
        let ids = ids.unwrap_or_else(|| others(groups.iter().flat_map(|(values, _)| values).collect()));
        if unpivot.values.is_none() {
            groups = others(ids.iter().collect()).into_iter().map(|value| (vec![value], None)).collect();
        }
        let value_fields = unpivot_fields(builtins, &groups, &unpivot.value_names)?;
        let projection = |(values, label): &(Vec<Value>, Option<String>)| {
            let names: Vec<_> = values.iter().map(Value::output_name).collect();
            let label = Expr::text(&label.clone().unwrap_or_else(|| names.join("_")));
            let values = values.iter().zip(&value_fields).map(|(it, to)| builtins.cast(it.expr.clone(), &to.data_type));
            ids.iter().map(|id| id.expr.clone()).chain([label]).map(Ok).chain(values).collect::<Result<Vec<_>>>()
        };
        let projections = groups.iter().map(projection).collect::<Result<Vec<_>>>()?;
        let plan = block.plan_for(&projections.concat());
        let id_fields =
            ids.iter().map(|id| Field::new(id.output_name(), id.expr.data_type().clone(), id.expr.nullable()));
        let label = Field::new(unpivot.variable_name.as_str(), DataType::String, false);
        let fields: Vec<_> = id_fields.chain([label]).chain(value_fields).collect();
        let mut expanded = Analyzed::fresh(Operator::Expand(projections), vec![plan], &fields);
        let kept = ids.iter().zip(expanded.plan.columns()).map(|(id, column)| id.held_in(column.clone()));
        expanded.scope = Scope::new(kept.chain(expanded.attributes()[ids.len()..].to_vec()).collect(), vec![], None);
        if unpivot.include_nulls {
            return Ok(expanded);
        }
        let present = |value: &Expr| builtins.call("isnotnull", vec![value.clone()]);
        let terms = expanded.exprs()[ids.len() + 1..].iter().map(present).collect::<Result<_>>()?;
        Ok(builtins.combine("or", terms)?.map_or(expanded.clone(), |any| expanded.then(Operator::Filter(any))))
    }

    pub(super) fn transpose(
        &mut self,
        input: &Relation,
        index: &[Expression],
        plan_id: Option<i64>,
    ) -> Result<Analyzed> {
        let input = self.relation(input)?;
        let builtins = self.builtins;
        let invalid_index = |reason: &str| {
            Error::analysis("TRANSPOSE_INVALID_INDEX_COLUMN", format!("Invalid index column for TRANSPOSE: {reason}."))
        };
        let index = match index {
            [] => input.exprs().into_iter().next().ok_or_else(|| invalid_index("there is no column"))?,
            [index] => self.block(&input, Clause::Other("transpose")).expr(index)?,
            _ => return Err(invalid_index("there must be at most one")),
        };
        if index.data_type().is_nested() {
            return Err(invalid_index("it must be of an atomic type"));
        }
        let others: Vec<_> = input.attributes().iter().filter(|attribute| attribute.expr != index).collect();
        let data_type = match others.as_slice() {
            [] => DataType::String,
            _ => {
                builtins.common_type_without_strings(others.iter().map(|it| it.expr.data_type())).ok_or_else(|| {
                    let message = "Transpose requires non-index columns to share a least common type.";
                    Error::analysis("TRANSPOSE_NO_LEAST_COMMON_TYPE", message)
                })?
            }
        };
        let labelled = input.then(Operator::Filter(builtins.call("isnotnull", vec![index.clone()])?));
        let mut exprs = vec![Ok(index.clone()), builtins.cast(index, &DataType::String)];
        exprs.extend(others.iter().map(|attribute| builtins.cast(attribute.expr.clone(), &data_type)));
        let outputs = exprs.into_iter().map(|expr| Ok(Output::new("cell", expr?, None))).collect::<Result<_>>()?;
        let cells = labelled.project(outputs).plan;
        let rows = self.sorted_rows(cells, "spark.sql.transposeMaxValues", plan_id)?.map_err(|limit| {
            let message = format!("Cannot transpose more than {limit} rows. Set spark.sql.transposeMaxValues higher.");
            Error::analysis("TRANSPOSE_EXCEED_ROW_LIMIT", message)
        })?;
        let field = |row: &Vec<Datum>| Field::new(row[1].as_str().unwrap_or_default(), data_type.clone(), true);
        let fields: Vec<_> =
            [Field::new("key", DataType::String, false)].into_iter().chain(rows.iter().map(field)).collect();
        let turned = |(at, column): (usize, &Column)| {
            [Datum::text(&column.field.name)].into_iter().chain(rows.iter().map(|row| row[at + 2].clone())).collect()
        };
        let turned: Vec<_> = others.iter().map(|attribute| &attribute.column).enumerate().map(turned).collect();
        plans::local(&fields, &turned).map(Analyzed::of)
    }
}

/// The columns that the groups' values are stacked in.
fn unpivot_fields(builtins: Builtins, groups: &[(Vec<Value>, Option<String>)], names: &[String]) -> Result<Vec<Field>> {
    if groups.is_empty() {
        return Err(Error::analysis("UNPIVOT_REQUIRES_VALUE_COLUMNS", "UNPIVOT needs at least one value column."));
    }
    if groups.iter().any(|(values, _)| values.len() != names.len()) {
        let message =
            format!("All unpivot value columns must have the same size as there are names ({}).", names.len());
        return Err(Error::analysis("UNPIVOT_VALUE_SIZE_MISMATCH", message));
    }
    let field = |(at, name): (usize, &String)| {
        let stacked = || groups.iter().map(|(values, _)| &values[at]);
        let Some(data_type) = builtins.common_type_without_strings(stacked().map(|it| it.expr.data_type())) else {
            let typed =
                |it: &Value| format!("{} {}", quote_name(&[it.output_name()]), quoted_type(it.expr.data_type()));
            let types = stacked().map(typed).collect::<Vec<_>>().join(", ");
            let message =
                format!("Unpivot value columns must share a least common type, some types do not: [{types}].");
            return Err(Error::analysis("UNPIVOT_VALUE_DATA_TYPE_MISMATCH", message));
        };
        Ok(Field::new(name.as_str(), data_type, stacked().any(|it| it.expr.nullable())))
    };
    names.iter().enumerate().map(field).collect()
}
