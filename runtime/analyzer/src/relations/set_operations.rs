//! Unions, intersections and differences.

use firesteel_functions::{Column, Expr, incomparable_part};
use firesteel_plan::{JoinKind, Operator, Plan, WindowCall};
use firesteel_syntax::{Relation, SetOperation, SetOperator};
use firesteel_types::{DataType, Error, Field, Result, quote_name};
use foldhash::HashMap;

use crate::analyzed::{Analyzed, Output};
use crate::errors::{not_among_columns, ordinal, quoted_type};
use crate::{Analyzer, plans};

fn distinct(input: &Analyzed) -> Result<Plan> {
    refuse_incomparable(input.plan.columns())?;
    Ok(plans::distinct(input.plan.clone()))
}

pub fn refuse_incomparable<'c>(columns: impl IntoIterator<Item = &'c Column>) -> Result<()> {
    let incomparable = |column: &'c Column| Some((&column.field, incomparable_part(&column.field.data_type)?));
    columns.into_iter().find_map(incomparable).map_or(Ok(()), |(field, kind)| {
        let message = format!(
            "Cannot have {kind} type columns in DataFrame which calls set operations (INTERSECT, EXCEPT, etc.), \
             but the type of column {} is {}.",
            quote_name(&[&field.name]),
            quoted_type(&field.data_type)
        );
        Err(Error::analysis(format!("UNSUPPORTED_FEATURE.SET_OPERATION_ON_{kind}_TYPE"), message))
    })
}

impl Analyzer<'_> {
    /// Only after a DataFrame's `distinct` may a filter or sort read the columns that were dropped before.
    pub(super) fn distinct(&mut self, input: &Relation, of_frame: bool) -> Result<Analyzed> {
        let input = self.relation(input)?;
        let plan = distinct(&input)?;
        Ok(if of_frame { input.deduplicated(plan) } else { input.moved_to(plan) })
    }

    pub(super) fn set_operation(&mut self, operation: &SetOperation) -> Result<Analyzed> {
        let (mut left, mut right) = (self.relation(&operation.left)?, self.relation(&operation.right)?);
        if operation.by_name {
            (left, right) = self.align_by_name(&left, &right, operation.allow_missing_columns)?;
        }
        let fields = self.common_fields(operation.operator, &left.plan, &right.plan)?;
        let (first, second) = (self.widen(&left, &fields)?, self.widen(&right, &fields)?);
        let kind = match operation.operator {
            SetOperator::Union => {
                let columns = fields.into_iter().map(Column::new).collect();
                let union = left.moved_to(Plan::new(Operator::Union, vec![first, second], columns));
                return if operation.all { Ok(union) } else { Ok(union.continued(distinct(&union)?)) };
            }
            SetOperator::Intersect => JoinKind::Semi,
            SetOperator::Except => JoinKind::Anti,
        };
        refuse_incomparable(first.columns())?;
        let result = left.moved_to(first.clone());
        // Numbering the copies of each row makes a multiset into a set.
        let (first, second) = if operation.all { (numbered(first), numbered(second)) } else { (first, second) };
        let equal = |(a, b): (&Column, &Column)| self.builtins.call("<=>", vec![a.expr(), b.expr()]);
        let terms = first.columns().iter().zip(second.columns()).map(equal).collect::<Result<_>>()?;
        let matched = plans::join(kind, first, second, self.builtins.combine("and", terms)?);
        Ok(result.continued(if operation.all { matched } else { plans::distinct(matched) }))
    }

    fn common_fields(&self, operator: SetOperator, left: &Plan, right: &Plan) -> Result<Vec<Field>> {
        let name = format!("{operator:?}").to_uppercase();
        let (left, right) = (left.columns(), right.columns());
        if left.len() != right.len() {
            let message = format!(
                "{name} can only be performed on inputs with the same number of columns, \
                 but the first input has {} columns and the second input has {} columns.",
                left.len(),
                right.len()
            );
            return Err(Error::analysis("NUM_COLUMNS_MISMATCH", message));
        }
        let common = |at: usize| {
            let (a, b) = (&left[at].field, &right[at].field);
            let data_type = (self.builtins.common_type([&a.data_type, &b.data_type]))
                .or_else(|| same_but_for_names(&a.data_type, &b.data_type).then(|| a.data_type.as_nullable()));
            let data_type = data_type.ok_or_else(|| {
                let message = format!(
                    "{name} can only be performed on tables with compatible column types. The {} column of the \
                     second table is {} type which is not compatible with {} at the same column of the first table.",
                    ordinal(at),
                    quoted_type(&b.data_type),
                    quoted_type(&a.data_type)
                );
                Error::analysis("INCOMPATIBLE_COLUMN_TYPE", message)
            })?;
            Ok(Field { data_type, nullable: a.nullable || b.nullable, ..a.clone() })
        };
        (0..left.len()).map(common).collect()
    }

    fn widen(&self, input: &Analyzed, fields: &[Field]) -> Result<Plan> {
        let mut outputs = input.kept();
        let mut changed = false;
        for (output, field) in outputs.iter_mut().zip(fields) {
            if *output.expr.data_type() != field.data_type {
                let widened = self.builtins.cast(output.expr.clone(), &field.data_type)?;
                (*output, changed) = (Output::new(output.attribute.name().clone(), widened, None), true);
            }
        }
        Ok(if changed { input.project(outputs).plan } else { input.plan.clone() })
    }

    /// Puts the right's columns and struct fields in the left's order.
    fn align_by_name(&self, left: &Analyzed, right: &Analyzed, allow_missing: bool) -> Result<(Analyzed, Analyzed)> {
        let positions = |input: &Analyzed| {
            let mut positions = HashMap::default();
            for (at, attribute) in input.attributes().iter().enumerate() {
                if positions.insert(self.spelling.key(attribute.name()).into_owned(), at).is_some() {
                    let message = format!("The column {} already exists.", quote_name(&[attribute.name()]));
                    return Err(Error::analysis("COLUMN_ALREADY_EXISTS", message));
                }
            }
            Ok(positions)
        };
        let (_, mut unmatched) = (positions(left)?, positions(right)?);
        let absent = |present: &Output| {
            Output::new(present.attribute.name().clone(), Expr::null(present.expr.data_type().clone()), None)
        };
        let (mut first, mut second, rights) = (left.kept(), vec![], right.kept());
        for ours in &mut first {
            match unmatched.remove(&*self.spelling.key(ours.attribute.name())) {
                Some(at) => {
                    let mut theirs = rights[at].clone();
                    self.align_fields(ours, &mut theirs, allow_missing)?;
                    second.push(theirs);
                }
                None if allow_missing => second.push(absent(ours)),
                None => return Err(not_among_columns(ours.attribute.name(), &right.scope)),
            }
        }
        let mut extra: Vec<_> = unmatched.into_values().collect();
        extra.sort_unstable();
        for at in extra {
            first.extend(allow_missing.then(|| absent(&rights[at])));
            second.push(rights[at].clone());
        }
        Ok((left.project(first), right.project(second)))
    }
}

/// Appends each row's number among the rows equal to it.
fn numbered(input: Plan) -> Plan {
    let partition = input.columns().iter().map(Column::expr).collect();
    let operator = Operator::Window { partition, order: vec![], calls: vec![WindowCall::RowNumber] };
    plans::extend(input, operator, None, &[Column::new(Field::new("copy", DataType::Integer, false))])
}

fn same_but_for_names(a: &DataType, b: &DataType) -> bool {
    match (a, b) {
        (DataType::Struct(a), DataType::Struct(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| same_but_for_names(&a.data_type, &b.data_type))
        }
        (DataType::Array { .. }, DataType::Array { .. }) | (DataType::Map { .. }, DataType::Map { .. }) => {
            a.element().zip(b.element()).is_some_and(|(a, b)| same_but_for_names(&a, &b))
        }
        _ => a == b,
    }
}
