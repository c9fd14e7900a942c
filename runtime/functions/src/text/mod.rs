//! Functions of strings and bytes.

mod assembly;
mod encodings;
mod letters;
mod like;
mod number_pictures;
mod numerals;
mod printf;
mod radix;
mod regexes;
mod search;
mod sentences;
mod similarity;
mod slices;
mod urls;

use std::borrow::Cow;

use firesteel_ir::{Detail, Fault};
use firesteel_library::number::{parse_java_double, parse_java_float, write_java_double, write_java_float};
use firesteel_library::routine::{self, Answer, Args};
use firesteel_types::{DataType, Datum, Result};
use firesteel_values::{Bytes, Value};

use crate::casts::invalid_input;
use crate::framework::Param::{self, Binary, Double, Float, OneOf, Text};
use crate::framework::{Registry, Resolving, Site, fold};

const TEXT_OR_BINARY: Param = OneOf(&[Text, Binary]);

pub(crate) fn declare(r: &mut Registry) {
    r.cast(Double, Text).body(|b, args| written(b, &args, |args, out| write_java_double(args.float(0), out)));
    r.cast(Float, Text).body(|b, args| written(b, &args, |args, out| write_java_float(args.float(0) as f32, out)));
    r.cast(Text, Double).null_unless_ansi().body(|b, [text]| {
        parsed(b, "NumberFormat", &text, |text| parse_java_double(text).or_else(|| special_float(text)))
    });
    r.cast(Text, Float).null_unless_ansi().body(|b, [text]| {
        parsed(b, "NumberFormat", &text, |text| parse_java_float(text).map(f64::from).or_else(|| special_float(text)))
    });
    slices::declare(r);
    search::declare(r);
    assembly::declare(r);
    letters::declare(r);
    like::declare(r);
    regexes::declare(r);
    similarity::declare(r);
    sentences::declare(r);
    encodings::declare(r);
    radix::declare(r);
    urls::declare(r);
    printf::declare(r);
    numerals::declare(r);
    number_pictures::declare(r);
}

fn special_float(text: &[u8]) -> Option<f64> {
    match &text.trim_ascii().to_ascii_lowercase()[..] {
        b"inf" | b"+inf" | b"infinity" | b"+infinity" => Some(f64::INFINITY),
        b"-inf" | b"-infinity" => Some(f64::NEG_INFINITY),
        b"nan" => Some(f64::NAN),
        _ => None,
    }
}

/// A Rust body that gives a number or a boolean; see [`routine::compute`].
pub(crate) fn computed<A: Answer>(
    b: &Site,
    args: &[Value],
    body: impl Fn(&Args) -> A + Send + Sync + 'static,
) -> Value {
    routine::compute(b, name_of(b), &args.iter().map(|arg| arg.data.clone()).collect::<Vec<_>>(), body)
}

/// A Rust body that writes text or bytes; see [`routine::write`].
pub(crate) fn written<A: Answer>(
    b: &Site,
    args: &[Value],
    body: impl Fn(&Args, &mut Vec<u8>) -> A + Send + Sync + 'static,
) -> Value {
    routine::write(b, name_of(b), &args.iter().map(|arg| arg.data.clone()).collect::<Vec<_>>(), body)
}

fn name_of(b: &Site) -> &'static str {
    b.expr.as_call().map_or("", |call| call.name())
}

/// A cast from text, which fails with an error of `class` where `parse` gives None.
pub(crate) fn parsed<A: Answer>(
    b: &Site,
    class: &'static str,
    text: &Value,
    parse: impl Fn(&[u8]) -> Option<A> + Send + Sync + 'static,
) -> Value {
    let value = computed(b, std::slice::from_ref(text), move |args| parse(args.bytes(0)));
    b.fail_with(b.not(value.valid), &invalid_input(class, b), || vec![detail(text)]);
    value.non_null(b)
}

pub(crate) fn detail(text: &Value) -> Detail {
    Detail::Text(text.bytes().address, text.bytes().length)
}

pub(crate) fn literal_bytes(b: &Site, text: &str) -> Bytes {
    Bytes::literal(b, text.as_bytes())
}

/// Makes a literal of an argument that is constant and cannot fail, and gives its value.
pub(crate) fn settle(call: &mut Resolving, position: usize) -> Result<Option<Datum>> {
    match call.args.get(position) {
        Some(arg) if !arg.can_fail() && fold(arg)?.is_some() => call.constant(position).map(Some),
        _ => Ok(None),
    }
}

pub(crate) fn fault(class: &'static str, condition: &'static str, message: String) -> Fault {
    Fault::new(class, condition, "").with_message(message)
}

pub(crate) fn invalid_parameter(condition: &'static str, parameter: &str, reason: impl std::fmt::Display) -> Fault {
    fault("IllegalArgument", condition, format!("The value of parameter(s) `{parameter}` is invalid: {reason}."))
}

pub(crate) fn unsupported(what: impl std::fmt::Display) -> Fault {
    fault("UnsupportedOperation", "UNSUPPORTED_BY_FIRESTEEL", format!("firesteel does not support {what}."))
}

/// A pattern, zone or path: compiled once if its argument is a literal, and otherwise for each row.
pub(crate) struct Compiled<T> {
    once: Option<T>,
    position: usize,
    compile: fn(&str) -> Result<T, Fault>,
}

impl<T: Clone> Compiled<T> {
    pub fn new(b: &Site, position: usize, compile: fn(&str) -> Result<T, Fault>) -> Compiled<T> {
        let once = b.literal(position).and_then(Datum::as_str).and_then(|text| compile(text).ok());
        Compiled { once, position, compile }
    }

    pub fn once(&self) -> Option<&T> {
        self.once.as_ref()
    }

    /// `args` are in the order of the call's.
    pub fn get(&self, args: &Args) -> Result<Cow<'_, T>, Fault> {
        match &self.once {
            Some(compiled) => Ok(Cow::Borrowed(compiled)),
            None => (self.compile)(&args.text(self.position)).map(Cow::Owned),
        }
    }
}

/// A type rule for a function that fails only if its argument at `position` does not compile.
pub(crate) fn safe_if_it_compiles<T>(
    position: usize,
    compile: fn(&str) -> Result<T, Fault>,
    result: DataType,
) -> impl Fn(&mut Resolving) -> Result<DataType> + Send + Sync {
    move |call| {
        let literal = settle(call, position)?;
        call.may_fail = literal.is_none_or(|text| text.as_str().is_some_and(|text| compile(text).is_err()));
        Ok(result.clone())
    }
}

/// The bytes of an argument. Those of a binary pass for ASCII, so that each counts as a character.
fn units(b: &Site, value: &Value) -> Bytes {
    let bytes = value.bytes().clone();
    if *b.arg_type(0) == DataType::Binary { Bytes { literal: None, ..bytes.with_ascii(b.reg(true)) } } else { bytes }
}

/// Undoes [`units`].
fn from_units(b: &Site, bytes: Bytes) -> Bytes {
    if *b.result() == DataType::Binary { bytes.with_ascii(b.reg(false)) } else { bytes }
}
