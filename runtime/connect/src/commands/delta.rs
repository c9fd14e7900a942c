//! What differs for a Delta table: its columns are in its log, and a condition says which rows an overwrite replaces.

use firesteel_files::{FileTable, SaveMode, is_delta, local_path};
use firesteel_functions::{Column, Comparison, Expr, fold};
use firesteel_plan::Operator;
use firesteel_syntax::{IfExists, Relation, RelationKind, TableDefinition, parse_expression};
use firesteel_types::{DataType, Datum, Error, Fields, Options, Result, with_stack};

use super::destination::Destination;
use crate::request::Request;

const REPLACE_WHERE: &str = "replaceWhere";

impl Destination {
    pub(super) fn is_delta(&self) -> bool {
        is_delta(&self.format)
    }
}

impl Request<'_> {
    /// The table as its log has it now.
    pub(super) fn delta_table(&self, to: &Destination) -> Result<FileTable> {
        let path = to.target().map(str::to_owned);
        FileTable::open(&to.format, path.as_slice(), &Options::default(), None, self.config())
    }

    /// Puts the rows that an overwrite replaces, if not all, into the option `replaceWhere` as the log's library
    /// spells it. `fields` are those of the new rows.
    pub(super) fn with_replace_where(&self, to: Destination, fields: Fields) -> Result<Destination> {
        let written = to.option(REPLACE_WHERE).map(|text| parse_expression(text, self.config())).transpose()?;
        let Some(condition) = to.replaced.clone().or(written) else { return Ok(to) };
        let fields = self.delta_table(&to).map_or(fields, |table| table.fields().clone());
        let nothing = Relation::from(RelationKind::Local { fields, batches: [].into() });
        let filtered = self.analyze(&nothing.filter(condition))?;
        let translated = match (filtered.operator(), filtered.inputs()) {
            (Operator::Filter(condition), [input]) => library_sql(condition, input.columns())?,
            _ => None,
        };
        let refusal = || Error::unsupported("a replaceWhere that does more than compare columns with constants");
        Ok(to.with_option(REPLACE_WHERE, &translated.ok_or_else(refusal)?).static_unless_asked())
    }

    /// `saveAsTable` on a table that exists, or at a path, is a write to that path. False if it is neither.
    pub(super) fn save_as_delta_table(
        &self,
        definition: &TableDefinition,
        query: &Relation,
        mode: SaveMode,
    ) -> Result<bool> {
        let stored = self.stored_table(&definition.name).ok().map(|(_, to)| to);
        let inherited = stored.as_ref().filter(|_| mode == SaveMode::Append).map(|to| &to.format);
        let format = definition.format.as_ref().or(inherited).cloned().unwrap_or_else(|| self.default_format());
        let (options, partition_by) = (definition.options.clone(), definition.partition_by.clone());
        let mut to = Destination { format, options, partition_by, ..Destination::default() };
        let is_path_write = stored.as_ref().map_or(to.target().is_some(), Destination::is_delta);
        if !to.is_delta() || !is_path_write || !matches!(mode, SaveMode::Append | SaveMode::Overwrite) {
            return Ok(false);
        }
        let path = match &stored {
            Some(stored) => stored.refuse_other_path(&to.options).map(|()| stored.target()),
            None => Ok(to.target()),
        };
        let path = local_path(path?.unwrap_or_default())?.display().to_string();
        to.path = Some(path.clone());
        self.write(&self.analyze(query)?, &to, mode)?;
        let (name, format, location) = (definition.name.clone(), Some(to.format), Some(path));
        self.create_table(TableDefinition {
            name,
            format,
            location,
            existing: IfExists::Ignore,
            ..Default::default()
        })?;
        Ok(true)
    }
}

/// `None` unless `condition` only joins tests of columns against constants, which mean the same in both dialects.
fn library_sql(condition: &Expr, columns: &[Column]) -> Result<Option<String>> {
    let joined = |parts: &[Expr], word: &str| -> Result<Option<String>> {
        let parts = parts.iter().map(|part| with_stack(|| library_sql(part, columns)));
        Ok(parts.collect::<Result<Option<Vec<_>>>>()?.map(|parts| format!("({})", parts.join(word))))
    };
    let name = |expr: &Expr| column_name(expr, columns);
    if let Some(constant) = constant(condition)? {
        return Ok(Some(constant));
    }
    Ok(match (condition.as_call().map_or("", |call| call.name()), condition.args()) {
        ("and", _) => joined(&condition.conjuncts(), " AND ")?,
        ("or", _) => joined(&condition.disjuncts(), " OR ")?,
        ("not", inner) => joined(inner, "")?.map(|inner| format!("NOT {inner}")),
        ("isnull", [value]) => name(value).map(|name| format!("{name} IS NULL")),
        ("isnotnull", [value]) => name(value).map(|name| format!("{name} IS NOT NULL")),
        ("in", [value, listed @ ..]) => {
            let listed = listed.iter().map(constant).collect::<Result<Option<Vec<_>>>>()?;
            name(value).zip(listed).map(|(name, listed)| format!("{name} IN ({})", listed.join(", ")))
        }
        _ => match condition.as_comparison() {
            Some((comparison, left, right)) => match (name(left), name(right)) {
                (Some(name), _) => constant(right)?.map(|value| compared(&name, comparison, &value)),
                (_, Some(name)) => constant(left)?.map(|value| compared(&name, comparison.flipped(), &value)),
                _ => None,
            },
            None => name(condition),
        },
    })
}

fn compared(name: &str, comparison: Comparison, value: &str) -> String {
    match (comparison, value) {
        (Comparison::Same, "NULL") => format!("{name} IS NULL"),
        (Comparison::Same, _) => format!("({name} IS NOT NULL AND {name} = {value})"),
        _ => format!("{name} {} {value}", comparison.symbol()),
    }
}

/// Looks through a cast to a wider integer.
fn column_name(expr: &Expr, columns: &[Column]) -> Option<String> {
    let is_widened =
        |inner: &Expr| inner.data_type().is_integral() && expr.data_type().is_integral() && !expr.can_fail();
    let id = match expr.args() {
        [inner] if expr.is_call("cast") && is_widened(inner) => inner.as_column(),
        _ => expr.as_column(),
    };
    let column = columns.iter().find(|column| Some(column.id) == id)?;
    Some(format!("\"{}\"", column.field.name.replace('"', "\"\"")))
}

/// The library reads a text beside a date or a timestamp as one.
fn constant(expr: &Expr) -> Result<Option<String>> {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', "''"));
    let instant = |micros| jiff::Timestamp::from_microsecond(micros).ok().map(|instant| instant.to_string());
    let Some(value) = fold(expr)? else { return Ok(None) };
    Ok(match (&value, expr.data_type()) {
        (Datum::Null, _) => Some("NULL".to_owned()),
        (Datum::Bool(truth), _) => Some(truth.to_string()),
        (Datum::Int(days), DataType::Date) => {
            days.checked_mul(86_400_000_000).and_then(instant).and_then(|text| Some(quoted(text.split_once('T')?.0)))
        }
        (Datum::Int(micros), DataType::Timestamp) => instant(*micros).map(|text| quoted(&text)),
        (Datum::Int(micros), DataType::TimestampNtz) => instant(*micros).map(|text| quoted(text.trim_end_matches('Z'))),
        (Datum::Int(number), integral) if integral.is_integral() => Some(number.to_string()),
        (Datum::Float(number), _) => Some(format!("CAST('{number}' AS {})", expr.data_type().sql())),
        (_, decimal @ DataType::Decimal { scale, .. }) => value.as_wide().map(|unscaled| {
            let mut digits = Vec::new();
            firesteel_library::decimal::write(unscaled, *scale, &mut digits);
            format!("CAST('{}' AS {})", String::from_utf8_lossy(&digits), decimal.sql())
        }),
        (_, DataType::String) => value.as_str().map(quoted),
        _ => None,
    })
}
