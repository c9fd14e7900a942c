//! `from_json`, `to_json` and `schema_of_json`, and the same three for CSV.

use firesteel_ir::Fault;
use firesteel_types::{Config, DataType, Datum, Error, ErrorClass, Field, Fields, Options, Result};
use firesteel_values::{RecordWriter, Value, call_parser, call_printer};

use super::csv::{Dialect, FieldParser, FieldPrinter, Splitter};
use super::json::{Inference, Inferred, Layout, Outcome, Parser, Printer};
use super::{Mode, Policy, Scalar, Sink, excerpt, holds};
use crate::framework::Param::{Any, Constant, Exact, Struct, Text, Variant};
use crate::framework::{Registry, Resolving, Shown, Site};
use crate::{Expr, fold};

/// The settings that give options their defaults.
const SETTINGS: [(&str, &str); 4] = [
    ("timeParserPolicy", "spark.sql.legacy.timeParserPolicy"),
    ("timeZone", "spark.sql.session.timeZone"),
    ("ignoreNullFields", "spark.sql.jsonGenerator.ignoreNullFields"),
    ("columnNameOfCorruptRecord", "spark.sql.columnNameOfCorruptRecord"),
];

pub(crate) fn declare(r: &mut Registry) {
    r.function("from_json", [Text, Any, Any])
        .at_least(2)
        .typed(from_json_type)
        .nullable()
        .fails()
        .shown(from_json_name)
        .body_of_all(from_json);
    r.function("from_csv", [Text, Any, Any])
        .at_least(2)
        .typed(from_csv_type)
        .nullable()
        .fails()
        .shown(name)
        .body_of_all(from_csv);
    r.function("to_json", [Variant]).shown(name).rewrite(|call| call.call("$variant_json", [call.arg(0)]));
    r.function("to_json", [Any, Any]).at_least(1).typed(to_json_type).nullable().shown(name).body_of_all(to_json);
    r.function("to_csv", [Struct, Any]).at_least(1).typed(to_csv_type).nullable().shown(name).body_of_all(to_csv);
    r.function("schema_of_json", [Constant(&Exact(&Text)), Any]).at_least(1).shown(name).rewrite(schema_of_json);
    r.function("schema_of_csv", [Constant(&Exact(&Text)), Any]).at_least(1).shown(name).rewrite(schema_of_csv);
}

fn from_json_type(call: &mut Resolving) -> Result<DataType> {
    let (schema, options) = (parsed_type(call)?, settle_options(call, 2)?);
    if !schema.is_nested() {
        let reason = format!("Input schema \"{}\" must be a struct, an array, a map or a variant.", schema.sql());
        return Err(call.mismatch("INVALID_JSON_SCHEMA", reason));
    }
    Layout::new(&schema)?;
    Parser::new(&options, &call.config, false)?;
    settle_policy(call, &schema, &options).map(|()| schema)
}

fn from_json(site: &Site, args: &[Value]) -> Result<Value> {
    let options = options_of(site.literal(2));
    let (layout, parser) = (Layout::new(site.result())?, Parser::new(&options, &Config::default(), false)?);
    let fallback = Fallback::new(site.result(), &options)?;
    Ok(call_parser(site, "from_json", args[0].bytes(), &site.result().shape(), move |text, value| {
        let flaw = match parser.read_value(text, &layout, value) {
            Outcome::Sound => return Ok(()),
            Outcome::Partial(flaw) => flaw,
            Outcome::Failed(flaw) => {
                value.set_null();
                if !parser.salvage_value(text, &layout, value) {
                    value.set_null();
                }
                flaw
            }
        };
        fallback.apply(value, text, || flaw.describe(text, 0))
    }))
}

fn from_csv_type(call: &mut Resolving) -> Result<DataType> {
    let (schema, options) = (parsed_type(call)?, settle_options(call, 2)?);
    let DataType::Struct(fields) = &schema else {
        let message = format!("The input schema must be a struct, but got \"{}\".", schema.sql());
        return Err(Error::analysis("INVALID_SCHEMA.NON_STRUCT_TYPE", message));
    };
    if let Some(field) = fields.iter().find(|field| field.data_type.is_nested()) {
        let message = format!("Unsupported data type \"{}\".", field.data_type.sql());
        return Err(Error::new(ErrorClass::UnsupportedOperation, "UNSUPPORTED_DATATYPE", message));
    }
    CsvText::new(&options)?;
    settle_policy(call, &schema, &options).map(|()| schema)
}

fn from_csv(site: &Site, args: &[Value]) -> Result<Value> {
    let (options, fields) = (options_of(site.literal(2)), fields_of(site.result()));
    let (csv, fallback) = (CsvText::new(&options)?, Fallback::new(site.result(), &options)?);
    Ok(call_parser(site, "from_csv", args[0].bytes(), &site.result().shape(), move |text, row| {
        let splitter = csv.split(text);
        let (mut tokens, mut is_sound) = (splitter.fields(text, &csv.parser), true);
        for (position, field) in fields.iter().enumerate() {
            let token = if Some(position) == fallback.corrupt { Some(None) } else { tokens.next() };
            let parsed = token
                .and_then(|token| token.map_or(Some(Scalar::Null), |token| csv.parser.parse(token, &field.data_type)));
            is_sound &= parsed.is_some();
            row.field(position, |value| value.push(parsed.unwrap_or(Scalar::Null)));
        }
        row.end_struct();
        if text.is_empty() || (is_sound && tokens.next().is_none()) {
            Ok(())
        } else {
            fallback.apply(row, text, || excerpt(text))
        }
    }))
}

fn to_json_type(call: &mut Resolving) -> Result<DataType> {
    let options = settle_options(call, 1)?;
    if !call.type_of(0).is_nested() {
        let reason =
            format!("Input schema \"{}\" must be a struct, an array, a map or a variant.", call.type_of(0).sql());
        return Err(call.mismatch("INVALID_JSON_SCHEMA", reason));
    }
    if call.type_of(0).contains(&|part| *part == DataType::Variant) {
        return Err(Error::unsupported("a variant inside another value in to_json"));
    }
    call.cast_arg(0, &with_intervals_as_text(call.type_of(0)))?;
    Printer::new(call.type_of(0), &options, &call.config).map(|_| DataType::String)
}

fn to_json(site: &Site, args: &[Value]) -> Result<Value> {
    let printer = Printer::new(site.arg_type(0), &options_of(site.literal(1)), &Config::default())?;
    Ok(call_printer(site, "to_json", &args[0], move |value, text| printer.print(value, text)))
}

fn to_csv_type(call: &mut Resolving) -> Result<DataType> {
    let options = settle_options(call, 1)?;
    call.cast_arg(0, &with_intervals_as_text(call.type_of(0)))?;
    FieldPrinter::new(&options, &call.config).map(|_| DataType::String)
}

fn to_csv(site: &Site, args: &[Value]) -> Result<Value> {
    let (printer, fields) =
        (FieldPrinter::new(&options_of(site.literal(1)), &Config::default())?, fields_of(site.arg_type(0)));
    Ok(call_printer(site, "to_csv", &args[0], move |row, text| printer.print_fields(&fields, row.parts(), text)))
}

fn schema_of_json(call: &mut Resolving) -> Result<Expr> {
    let (text, inference) = (sample(call)?, Inference::new(&settle_options(call, 1)?, &call.config)?);
    let mut inferred = Inferred::default();
    inference.add_value(&mut inferred, text.as_bytes()).map_err(|_| {
        let message = format!("Malformed records are detected in schema inference: {}.", excerpt(text.as_bytes()));
        Error::new(ErrorClass::Spark, MALFORMED, message)
    })?;
    let empty = DataType::Struct([].into());
    let without_fields = match inferred {
        Inferred::Struct(_) => empty,
        Inferred::Array(_) => DataType::array(empty, true),
        Inferred::Scalar(_) => DataType::String,
    };
    Ok(Expr::text(&inference.settle(inferred).unwrap_or(without_fields).sql()))
}

fn schema_of_csv(call: &mut Resolving) -> Result<Expr> {
    let (text, csv) = (sample(call)?, CsvText::new(&settle_options(call, 1)?)?);
    let field = |(position, token): (usize, Option<&[u8]>)| {
        let mut data_type = DataType::Null;
        csv.parser.widen(&mut data_type, token);
        Field::new(
            format!("_c{position}"),
            if data_type == DataType::Null { DataType::String } else { data_type },
            true,
        )
    };
    let fields = csv.split(text.as_bytes()).fields(text.as_bytes(), &csv.parser).enumerate().map(field).collect();
    Ok(Expr::text(&DataType::Struct(fields).sql()))
}

/// Takes a whole string as one record.
struct CsvText {
    dialect: Dialect,
    parser: FieldParser,
}

impl CsvText {
    fn new(options: &Options) -> Result<CsvText> {
        let dialect = Dialect { line_end: Some("\u{ffff}".into()), ..Dialect::new(options, false)? };
        Ok(CsvText { dialect, parser: FieldParser::new(options, &Config::default())? })
    }

    fn split(&self, text: &[u8]) -> Splitter {
        let mut splitter = Splitter::new(&self.dialect);
        splitter.prepare(text);
        splitter.split(text, 0);
        splitter
    }
}

const MALFORMED: &str = "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION";

/// What a malformed text gives.
struct Fallback {
    fails: bool,
    is_struct: bool,
    corrupt: Option<usize>,
}

impl Fallback {
    fn new(data_type: &DataType, options: &Options) -> Result<Fallback> {
        let (policy, fields) = (Policy::new(options, &Config::default())?, fields_of(data_type));
        let is_struct = matches!(data_type, DataType::Struct(_));
        Ok(Fallback { fails: policy.mode == Mode::FailFast, is_struct, corrupt: policy.corrupt_position(&fields)? })
    }

    /// `value` is what could be read.
    fn apply(&self, value: &mut RecordWriter, text: &[u8], flaw: impl FnOnce() -> String) -> Result<(), Fault> {
        if self.fails {
            let message =
                format!("Malformed records are detected in record parsing: {}. Parse Mode: FAILFAST.", flaw());
            return Err(Fault::new("Spark", MALFORMED, "").with_message(message));
        }
        if self.is_struct {
            value.end_struct();
        }
        if let Some(corrupt) = self.corrupt {
            value.field(corrupt, |field| field.set_bytes(text));
        }
        Ok(())
    }
}

fn settle_policy(call: &mut Resolving, schema: &DataType, options: &Options) -> Result<()> {
    if Policy::new(options, &call.config)?.mode == Mode::DropMalformed {
        let name = call.name;
        let message = format!(
            "The function `{name}` doesn't support the DROPMALFORMED mode. Acceptable modes are PERMISSIVE \
             and FAILFAST."
        );
        return Err(Error::analysis("PARSE_MODE_UNSUPPORTED", message));
    }
    call.may_fail = Fallback::new(schema, options)?.fails;
    Ok(())
}

/// The type that the second argument spells.
fn parsed_type(call: &mut Resolving) -> Result<DataType> {
    let schema = schema_of(&call.args[1])?;
    call.constant(1)?;
    if holds(&schema) {
        Ok(schema)
    } else {
        Err(Error::unsupported(format_args!("intervals and variants in {}", call.name)))
    }
}

fn schema_of(argument: &Expr) -> Result<DataType> {
    let text = fold(argument)?.filter(|_| *argument.data_type() == DataType::String);
    let text = text.as_ref().and_then(Datum::as_str).ok_or_else(|| {
        Error::analysis(
            "INVALID_SCHEMA.NON_STRING_LITERAL",
            "The input expression must be string literal and not null.",
        )
    })?;
    let is_json = text.trim_start().starts_with(['{', '"']);
    Ok(if is_json { DataType::from_json(text)? } else { firesteel_syntax::parse_data_type(text)? }.as_nullable())
}

fn sample(call: &mut Resolving) -> Result<String> {
    call.constant(0)?
        .as_str()
        .map(str::to_owned)
        .ok_or_else(|| call.mismatch("UNEXPECTED_NULL", "The text must not be null."))
}

/// Leaves at `position` a literal of the options, with the session's defaults, so that a body needs no settings.
fn settle_options(call: &mut Resolving, position: usize) -> Result<Options> {
    let entry = |name, value| Datum::Struct(vec![Datum::text(name), Datum::text(value)]);
    let mut entries: Vec<_> =
        SETTINGS.iter().filter_map(|(name, key)| Some(entry(name, call.config.get(key)?))).collect();
    if let Some(given) = call.args.get(position) {
        let DataType::Map { key, value, .. } = given.data_type() else {
            return Err(Error::analysis(
                "INVALID_OPTIONS.NON_MAP_FUNCTION",
                "Invalid options: must use the `map()` function.",
            ));
        };
        if [key, value].iter().any(|part| !matches!(***part, DataType::String | DataType::Null)) {
            return Err(Error::analysis(
                "INVALID_OPTIONS.NON_STRING_TYPE",
                "Invalid options: keys and values must be strings.",
            ));
        }
        let given = call.constant(position)?;
        options_of(Some(&given)).refuse_unknown()?;
        entries.extend_from_slice(given.as_items().unwrap_or_default());
    }
    call.args.truncate(position);
    call.args.push(Expr::literal(Datum::List(entries), DataType::map(DataType::String, DataType::String, true)));
    Ok(options_of(call.args[position].as_literal()))
}

fn options_of(map: Option<&Datum>) -> Options {
    let entries = map.and_then(Datum::as_items).unwrap_or_default().iter().filter_map(Datum::as_items);
    entries.filter_map(|entry| entry[0].as_str().zip(entry[1].as_str())).collect()
}

fn fields_of(data_type: &DataType) -> Fields {
    if let DataType::Struct(fields) = data_type { fields.clone() } else { [].into() }
}

fn with_intervals_as_text(data_type: &DataType) -> DataType {
    match data_type {
        _ if holds(data_type) => data_type.clone(),
        DataType::Array { element, contains_null } => DataType::array(with_intervals_as_text(element), *contains_null),
        DataType::Map { key, value, value_contains_null } => {
            DataType::map(with_intervals_as_text(key), with_intervals_as_text(value), *value_contains_null)
        }
        DataType::Struct(fields) => {
            let restated =
                |field: &Field| Field { data_type: with_intervals_as_text(&field.data_type), ..field.clone() };
            DataType::Struct(fields.iter().map(restated).collect())
        }
        _ => DataType::String,
    }
}

/// A column's name shows the first argument alone.
fn name(call: &Shown) -> String {
    format!("{}({})", call.name, call.texts.first().map_or("", String::as_str))
}

fn from_json_name(call: &Shown) -> String {
    let gives_map = call.args.get(1).is_some_and(|schema| matches!(schema_of(schema), Ok(DataType::Map { .. })));
    if gives_map { "entries".into() } else { name(call) }
}
