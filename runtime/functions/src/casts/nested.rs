//! Casts of arrays, maps and structs, and the text that `show` gives any value.

use firesteel_types::{Config, DataType, Field, Result};

use super::{convert, refusal, retyped};
use crate::framework::{Mode, Param, Registry};
use crate::{Column, Expr, call};

pub(super) fn convert_nested(value: &Expr, to: &DataType, mode: Mode, config: &Config) -> Result<Expr> {
    let convert = |part: &Expr, to: &DataType| convert(part, to, mode, config);
    let converted = match (value.data_type(), to) {
        (_, DataType::String) => Texts { pretty: false, mode, config }.of(value)?,
        (DataType::Array { .. }, DataType::Array { element, .. }) => {
            each(value, config, |item| convert(&item, element))?
        }
        (DataType::Map { .. }, DataType::Map { key, value: to_value, .. }) => each(value, config, |entry| {
            let key = call("$map_key", vec![convert(&entry.field(0), key)?], config)?;
            Ok(Expr::structure([("key", key), ("value", convert(&entry.field(1), to_value)?)]))
        })?,
        (DataType::Struct(from), DataType::Struct(fields)) if from.len() == fields.len() => {
            let parts = fields.iter().enumerate().map(|(index, field)| convert(&value.field(index), &field.data_type));
            Expr::structure_of(fields.to_vec(), parts.collect::<Result<_>>()?).unless_null(value)
        }
        (from, _) => return Err(refusal(from, to)),
    };
    Ok(retyped(&converted, to))
}

/// The array of `change` of each element of an array or entry of a map.
fn each(list: &Expr, config: &Config, change: impl FnOnce(Expr) -> Result<Expr>) -> Result<Expr> {
    let element = list.data_type().element().unwrap_or(DataType::Null);
    let parameter = Column::new(Field::new("x", element.clone(), true));
    let lambda = Expr::lambda(vec![parameter.clone()], change(parameter.expr())?);
    call("transform", vec![retyped(list, &DataType::array(element, true)), lambda], config)
}

pub(super) fn declare(r: &mut Registry) {
    r.function("to_pretty_string", [Param::Any])
        .rewrite(|call| Texts { pretty: true, mode: Mode::Ansi, config: &call.config }.or_null(&call.args[0]));
}

struct Texts<'a> {
    /// As `show` writes values, and not as a cast does.
    pretty: bool,
    mode: Mode,
    config: &'a Config,
}

impl Texts<'_> {
    fn or_null(&self, value: &Expr) -> Result<Expr> {
        call("coalesce", vec![self.of(value)?, Expr::text(if self.pretty { "NULL" } else { "null" })], self.config)
    }

    fn of(&self, value: &Expr) -> Result<Expr> {
        let concat = |parts| call("concat", parts, self.config);
        let enclose = |open, items, close| {
            concat(vec![
                Expr::text(open),
                call("array_join", vec![items, Expr::text(", ")], self.config)?,
                Expr::text(close),
            ])
        };
        match value.data_type() {
            DataType::Array { .. } => enclose("[", each(value, self.config, |item| self.or_null(&item))?, "]"),
            DataType::Map { .. } => {
                let entry = |entry: Expr| {
                    concat(vec![self.of(&entry.field(0))?, Expr::text(" -> "), self.or_null(&entry.field(1))?])
                };
                enclose("{", each(value, self.config, entry)?, "}")
            }
            DataType::Struct(fields) => {
                let texts = (0..fields.len()).map(|index| self.or_null(&value.field(index))).collect::<Result<_>>()?;
                Ok(enclose("{", call("array", texts, self.config)?, "}")?.unless_null(value))
            }
            DataType::Variant => call("$variant_json", vec![value.clone()], self.config),
            DataType::Binary if self.pretty => call("$binary_text", vec![value.clone()], self.config),
            _ => convert(value, &DataType::String, self.mode, self.config),
        }
    }
}
