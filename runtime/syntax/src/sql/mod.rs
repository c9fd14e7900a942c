//! A Pratt parser for Spark SQL. It never backtracks, so its time is linear in the text.

mod cursor;
mod data_type;
mod ddl;
mod expression;
mod from;
mod function;
mod interval;
mod lexer;
mod literal;
mod pipe;
mod query;
mod show;
mod statement;
mod variables;

use std::borrow::Cow;

use firesteel_types::{Config, DataType, Error, ErrorClass, Fields, Result};

use crate::{Expression, Name, Statement};
use cursor::Parser;
pub use literal::parse_decimal;

/// The values of `:name` and `?`.
#[derive(Debug, Default)]
pub struct Parameters {
    pub named: Vec<(String, Expression)>,
    pub positional: Vec<Expression>,
}

pub fn parse_statement(text: &str, parameters: &Parameters, config: &Config) -> Result<Statement> {
    Parser::new(&substitute_variables(text, config), parameters, config)?.whole(|parser| parser.statement())
}

/// One item of a select list, as given to `expr` or `selectExpr`.
pub fn parse_expression(text: &str, config: &Config) -> Result<Expression> {
    let parameters = Parameters::default();
    Parser::new(&substitute_variables(text, config), &parameters, config)?.whole(|parser| parser.named_expression())
}

/// A type like `array<int>`, or a list of fields like `a int, b string`, which is a struct.
pub fn parse_data_type(text: &str) -> Result<DataType> {
    parse_plain(text, |parser| parser.type_or_fields())
}

pub fn parse_schema(text: &str) -> Result<Fields> {
    match parse_data_type(text)? {
        DataType::Struct(fields) => Ok(fields),
        other => {
            let message = format!("The input schema \"{text}\" must be a struct, but got \"{}\".", other.sql());
            Err(Error::analysis("INVALID_SCHEMA.NON_STRUCT_TYPE", message))
        }
    }
}

pub fn parse_table_name(text: &str) -> Result<Name> {
    parse_plain(text, |parser| parser.name())
}

/// Splits the argument of `col` at its dots. Unlike SQL, it allows any character outside backticks.
pub fn parse_column_name(text: &str) -> Result<Name> {
    let invalid = || {
        let message = format!(
            "Syntax error in the attribute name: {text}. Check that backticks appear in pairs, \
             a quoted string is a complete name part and use a backtick only inside quoted name parts."
        );
        Error::analysis("INVALID_ATTRIBUTE_NAME_SYNTAX", message)
    };
    let mut parts = vec![];
    let mut rest = text;
    loop {
        let (part, length) = if rest.starts_with('`') {
            lexer::quoted_name(rest).ok_or_else(invalid)?
        } else {
            let length = rest.find(['.', '`']).unwrap_or(rest.len());
            if length == 0 && !text.is_empty() {
                return Err(invalid());
            }
            (rest[..length].to_owned(), length)
        };
        parts.push(part);
        if length == rest.len() {
            return Ok(parts);
        }
        rest = rest[length..].strip_prefix('.').ok_or_else(invalid)?;
    }
}

fn parse_plain<T>(text: &str, rule: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
    Parser::new(text, &Parameters::default(), &Config::default())?.whole(rule)
}

/// Replaces `${key}` with the setting, as Spark does before it parses, even inside quotes.
fn substitute_variables<'a>(text: &'a str, config: &Config) -> Cow<'a, str> {
    if !text.contains("${") || !config.flag("spark.sql.variable.substitute") {
        return text.into();
    }
    let mut substituted = String::new();
    let mut rest = text;
    while let Some((before, reference)) = rest.split_once("${") {
        substituted.push_str(before);
        let length = reference.find(|c: char| c == '}' || c == '$' || c.is_whitespace()).unwrap_or(0);
        let value = match reference[..length].split_once(':').unwrap_or(("spark", &reference[..length])) {
            _ if length == 0 || !reference[length..].starts_with('}') => None,
            ("spark" | "sparkconf" | "hivevar" | "hiveconf", key) => Some(config.get(key).unwrap_or("").to_owned()),
            ("env", key) => std::env::var(key).ok(),
            _ => None,
        };
        substituted.push_str(value.as_deref().unwrap_or("${"));
        rest = if value.is_some() { &reference[length + 1..] } else { reference };
    }
    (substituted + rest).into()
}

fn parse_error(condition: &str, message: impl Into<String>) -> Error {
    Error::new(ErrorClass::Parse, condition, message)
}
