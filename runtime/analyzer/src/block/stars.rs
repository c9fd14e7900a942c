//! Expressions that stand for several columns: `*` and `colRegex`.

use std::rc::Rc;

use firesteel_functions::{Expr, value_of};
use firesteel_syntax::{Expression, ExpressionKind};
use firesteel_types::{DataType, Datum, Error, Result, quote_name};
use foldhash::HashSet;

use super::columns::ambiguous_frame;
use super::{Block, Value};
use crate::builtins::fields_of;
use crate::errors::{quoted_type, unresolved_column};
use crate::plans;
use crate::scope::{Attribute, Scope};

impl Block<'_, '_> {
    /// Resolves a list in which stars may stand.
    pub fn values(&mut self, expressions: &[Expression]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(expressions.len());
        for expression in expressions {
            self.add_values(expression, &mut values)?;
        }
        Ok(values)
    }

    pub(super) fn add_values(&mut self, expression: &Expression, values: &mut Vec<Value>) -> Result<()> {
        match self.expand(expression).map_err(|error| expression.origin().locate(error))? {
            Some(expanded) => values.extend(expanded),
            None => values.push(self.value(expression)?),
        }
        Ok(())
    }

    fn expand(&mut self, expression: &Expression) -> Result<Option<Vec<Value>>> {
        Ok(Some(match expression.kind() {
            ExpressionKind::Star { target, except, plan_id } => {
                let all = self.star(target, *plan_id)?;
                except.iter().try_fold(all, |values, name| self.without(values, name))?
            }
            ExpressionKind::Regex { qualifier, pattern, plan_id } => {
                let all = self.star(qualifier.as_slice(), *plan_id)?;
                self.matching(all, pattern)?
            }
            _ => return Ok(None),
        }))
    }

    /// The values whose whole name matches Java's regular expression.
    fn matching(&self, values: Vec<Value>, pattern: &str) -> Result<Vec<Value>> {
        let flags = if self.analyzer.spelling.is_case_sensitive { "" } else { "(?i)" };
        let (builtins, pattern) = (self.builtins, Expr::text(&format!(r"{flags}\A(?:{pattern})\z")));
        let names = Datum::List(values.iter().map(|value| Datum::text(value.output_name())).collect());
        let names = Expr::literal(names, DataType::array(DataType::String, false));
        let tests = builtins.call_each("transform", names, 1, |name| builtins.call("rlike", vec![name, pattern]))?;
        let matches = value_of(&tests)?;
        let matched = values.into_iter().zip(matches.as_items().unwrap_or_default());
        Ok(matched.filter_map(|(value, matches)| (*matches == Datum::Bool(true)).then_some(value)).collect())
    }

    fn star(&mut self, target: &[String], plan_id: Option<i64>) -> Result<Vec<Value>> {
        let (scope, spelling) = (self.scope.clone(), self.analyzer.spelling);
        let attributes: Vec<&Rc<Attribute>> = match (target, plan_id) {
            ([], None) => return Ok(scope.attributes.iter().map(Value::of).collect()),
            ([], Some(plan_id)) => {
                let survivors = |frame: &&Rc<Scope>| -> Option<Vec<_>> {
                    frame.attributes.iter().map(|attribute| scope.descendant(attribute)).collect()
                };
                let mut uses: Vec<_> = self.frames(plan_id).iter().filter_map(survivors).collect();
                uses.dedup_by(|a, b| a.iter().map(|it| it.identity).eq(b.iter().map(|it| it.identity)));
                if uses.len() > 1 {
                    return Err(ambiguous_frame("*"));
                }
                let message = "Cannot resolve dataframe column \"*\". Not all of that DataFrame's columns are here.";
                uses.pop().ok_or_else(|| Error::analysis("CANNOT_RESOLVE_DATAFRAME_COLUMN", message))?
            }
            _ => {
                let is_only_hidden =
                    |it: &&Rc<Attribute>| scope.attributes.iter().all(|shown| shown.identity != it.identity);
                let all = scope.hidden.iter().filter(is_only_hidden).chain(&scope.attributes);
                all.filter(|attribute| attribute.is_qualified_by(target, spelling)).collect()
            }
        };
        if attributes.is_empty() && !target.is_empty() {
            return self.struct_star(target, plan_id);
        }
        let chosen: HashSet<_> = attributes.iter().map(|attribute| attribute.column.id).collect();
        self.plan = plans::expose_among(self.plan.clone(), &scope.hidden, &chosen);
        Ok(attributes.into_iter().map(Value::of).collect())
    }

    fn struct_star(&mut self, target: &[String], plan_id: Option<i64>) -> Result<Vec<Value>> {
        let record = self.column(target, plan_id).map_err(|error| {
            if !error.condition.starts_with("UNRESOLVED_COLUMN") {
                return error;
            }
            let names: Vec<_> = self.scope.attributes.iter().map(|it| quote_name(&[it.name()])).collect();
            let message = format!("Cannot resolve {}.* given input columns {}.", quote_name(target), names.join(", "));
            Error::analysis("CANNOT_RESOLVE_STAR_EXPAND", message)
        })?;
        self.spread(&record)
    }

    fn spread(&self, record: &Value) -> Result<Vec<Value>> {
        if !matches!(record.expr.data_type(), DataType::Struct(_)) {
            let message = format!(
                "Can only star expand struct data types, but {} is {}.",
                quote_name(&[&record.text]),
                quoted_type(record.expr.data_type())
            );
            return Err(Error::analysis("", message));
        }
        let fields = fields_of(&record.expr).into_iter();
        Ok(fields.map(|(field, expr)| Value { metadata: field.metadata, ..Value::named(&field.name, expr) }).collect())
    }

    /// Takes a column, or a field inside one, out of the expansion of a star.
    fn without(&self, mut values: Vec<Value>, name: &[String]) -> Result<Vec<Value>> {
        let spelling = self.analyzer.spelling;
        let by_attribute = self
            .scope
            .find(name, spelling)?
            .and_then(|found| Some((values.iter().position(|value| value.expr == found.attribute.expr)?, found.parts)));
        let by_name = || Some((values.iter().position(|value| spelling.same(&value.output_name(), &name[0]))?, 1));
        let (at, parts) = by_attribute.or_else(by_name).ok_or_else(|| unresolved_column(name, &self.scope))?;
        if parts == name.len() {
            values.remove(at);
        } else {
            let fields = self.without(self.spread(&values[at])?, &name[parts..])?;
            let record = Expr::structure(fields.into_iter().map(|it| (it.output_name(), it.expr)));
            values[at] = Value::named(&values[at].output_name(), record);
        }
        Ok(values)
    }
}
