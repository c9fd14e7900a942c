//! Wording that several errors share.

use firesteel_types::{DataType, Error, ErrorClass, Field, quote_name};

use crate::scope::Scope;

const SUGGESTIONS: usize = 5;

/// The candidates that are nearest to `wanted` in spelling, as a list in brackets.
pub fn nearest<'a>(wanted: &[String], candidates: impl IntoIterator<Item = Vec<&'a str>>) -> String {
    let spelled = wanted.join(".").to_lowercase();
    let mut ranked: Vec<_> = candidates.into_iter().collect();
    ranked.sort_by_cached_key(|parts| {
        let as_many_parts = &parts[parts.len().saturating_sub(wanted.len())..];
        rapidfuzz::distance::levenshtein::distance(spelled.chars(), as_many_parts.join(".").to_lowercase().chars())
    });
    let names: Vec<_> = ranked.iter().take(SUGGESTIONS).map(|parts| quote_name(parts)).collect();
    format!("[{}]", names.join(", "))
}

/// A sentence to end a message with, or nothing if there is no candidate.
pub fn did_you_mean<'a>(wanted: &[String], candidates: impl IntoIterator<Item = Vec<&'a str>>) -> String {
    match nearest(wanted, candidates).as_str() {
        "[]" => String::new(),
        names => format!(" Did you mean one of the following? {names}."),
    }
}

pub fn unresolved_column(name: &[String], scope: &Scope) -> Error {
    let suggestion = did_you_mean(name, scope.attributes.iter().map(|attribute| attribute.full_name()));
    let kind = if suggestion.is_empty() { "WITHOUT_SUGGESTION" } else { "WITH_SUGGESTION" };
    Error::analysis(
        format!("UNRESOLVED_COLUMN.{kind}"),
        format!(
            "A column, variable, or function parameter with name {} cannot be resolved.{suggestion}",
            quote_name(name)
        ),
    )
}

/// For the DataFrame methods that take a plain column name.
pub fn not_among_columns(name: &str, scope: &Scope) -> Error {
    let names: Vec<_> = scope.attributes.iter().map(|attribute| &**attribute.name()).collect();
    Error::analysis(
        "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES",
        format!("Cannot resolve column name \"{name}\" among ({}).", names.join(", ")),
    )
}

pub fn type_mismatch(kind: &str, text: &str, detail: &str) -> Error {
    Error::analysis(
        format!("DATATYPE_MISMATCH.{kind}"),
        format!("Cannot resolve \"{text}\" due to data type mismatch: {detail}"),
    )
}

pub fn wrong_argument_count(function: &str, expected: &str, actual: usize) -> Error {
    Error::analysis(
        "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
        format!("The {} requires {expected} parameters but the actual number is {actual}.", quote_name(&[function])),
    )
}

pub fn quoted_type(data_type: &DataType) -> String {
    format!("\"{}\"", data_type.sql())
}

/// A position counted from 0, in words.
pub fn ordinal(position: usize) -> String {
    ["first", "second", "third"].get(position).map_or_else(|| format!("{}th", position + 1), |word| (*word).to_owned())
}

/// What Scala's `require` throws.
pub fn illegal_argument(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorClass::IllegalArgument, "", format!("requirement failed: {message}"))
}

pub fn field_not_found(name: &str, fields: &[Field]) -> Error {
    let names: Vec<_> = fields.iter().map(|field| quote_name(&[&field.name])).collect();
    Error::analysis("FIELD_NOT_FOUND", format!("No such struct field {} in {}.", quote_name(&[name]), names.join(", ")))
}
