//! The functions that models reach as `native.name(...)`: IR operations, the library's, and Rust routines.
//!
//! A native is called once for each combination of its arguments' types. None where it takes a number or a
//! text raises `TypeError`, as it would in the function that the model stands for.

mod codecs;
mod format;
mod hashing;
mod json;
mod numbers;
mod objects;
mod regex;
mod templates;
mod text;
mod time;
mod translation;

use std::sync::{Arc, LazyLock};

use firesteel_ir::Reg;
use firesteel_values::{Bytes, Data, Value};
use foldhash::HashMap;

pub use hashing::hash_of_constant;
pub use json::json_node;

use crate::emitter::Emitter;
use crate::flow::Flow;
use crate::value::Py;

struct Native {
    name: &'static str,
    /// For each parameter, whether it takes one alternative of a union at a time.
    splits: &'static [bool],
    body: fn(&Emitter, &[Py]) -> Flow<Py>,
}

static NATIVES: LazyLock<HashMap<&str, &Native>> = LazyLock::new(|| {
    let subjects = [
        codecs::NATIVES,
        format::NATIVES,
        hashing::NATIVES,
        json::NATIVES,
        numbers::NATIVES,
        objects::NATIVES,
        regex::NATIVES,
        templates::NATIVES,
        text::NATIVES,
        time::NATIVES,
        translation::NATIVES,
    ];
    subjects.into_iter().flatten().map(|native| (native.name, native)).collect()
});

pub fn named(name: &str) -> &'static str {
    NATIVES.get(name).unwrap_or_else(|| panic!("no native is named {name}")).name
}

impl Emitter<'_> {
    pub fn call_native(&self, name: &str, arguments: &[Py]) -> Flow<Py> {
        let native = NATIVES[name];
        assert_eq!(arguments.len(), native.splits.len(), "arguments of native.{name}");
        let is_open = |(argument, splits): (&Py, &bool)| *splits && matches!(argument, Py::Union(_));
        let Some(index) = arguments.iter().zip(native.splits).position(is_open) else {
            return (native.body)(self, arguments);
        };
        self.split(&arguments[index], &|alternative| {
            let mut arguments = arguments.to_vec();
            arguments[index] = alternative.clone();
            self.call_native(name, &arguments)
        })
    }

    /// A routine's result, where NULL means that it cannot answer.
    fn answered(&self, result: Value) -> Flow<Value> {
        self.replay_if(self.b.not(result.valid)).map(|()| result)
    }
}

/// Declares a module's natives as functions of the emitter and of [`Parameter`]s, which give a `Flow<Py>`.
macro_rules! natives {
    ($($(#[$doc:meta])* fn $name:ident($e:ident $(, $argument:ident: $of:ty)*) $body:block)*) => {
        pub(super) const NATIVES: &[super::Native] = &[$(super::Native {
            name: stringify!($name),
            splits: &[$(<$of as super::Parameter>::SPLITS),*],
            body: |$e, _arguments| {
                let _arguments = &mut _arguments.iter();
                $(let $argument = super::take::<$of>($e, _arguments.next().expect("a counted argument"))?;)*
                $body
            },
        }),*];
    };
}
use natives;

trait Parameter {
    type Taken;
    const SPLITS: bool = true;
    const EXPECTED: &str;

    fn take(e: &Emitter, argument: &Py) -> Option<Self::Taken>;
}

fn take<P: Parameter>(e: &Emitter, argument: &Py) -> Flow<P::Taken> {
    P::take(e, argument).ok_or_else(|| match argument {
        _ if argument.is_none() => e.raise_new("TypeError"),
        other => e.unsupported(format_args!("{} where {} is needed", e.describe(other), P::EXPECTED)),
    })
}

macro_rules! parameters {
    ($($(#[$doc:meta])* $name:ident: $taken:ty, $expected:literal, |$e:pat_param, $argument:ident| $take:expr;)*) => {$(
        $(#[$doc])*
        enum $name {}

        impl Parameter for $name {
            type Taken = $taken;
            const EXPECTED: &str = $expected;

            fn take($e: &Emitter, $argument: &Py) -> Option<$taken> {
                $take
            }
        }
    )*};
}

parameters! {
    Int: Reg, "an int", |e, argument| e.as_int(argument);
    Float: Reg, "a number", |e, argument| e.as_float(argument);
    Bool: Reg, "a bool", |_, argument| if let Py::Bool(reg) = argument { Some(*reg) } else { None };
    Str: Bytes, "a str", |_, argument| if let Py::Str(text) = argument { Some(text.clone()) } else { None };
    Octets: Bytes, "bytes", |_, argument| if let Py::Bytes(bytes) = argument { Some(bytes.clone()) } else { None };
    Known: i64, "a constant int", |e, argument| e.b.known_int(e.as_int(argument)?);
    Literal: Arc<str>, "a constant str", |_, argument| argument.literal_text().map(Arc::from);
    /// A list or a record.
    Items: Py, "a list", |_, argument| {
        (argument.list_site().is_some() || matches!(argument, Py::Record(..))).then(|| argument.clone())
    };
    /// Any value but a union.
    One: Py, "", |_, argument| Some(argument.clone());
}

/// Any value, a union too.
enum Any {}

impl Parameter for Any {
    type Taken = Py;
    const SPLITS: bool = false;
    const EXPECTED: &str = "";

    fn take(e: &Emitter, argument: &Py) -> Option<Py> {
        Some(e.narrow(argument))
    }
}

fn data(bytes: &Bytes) -> Data {
    Data::Bytes(bytes.clone())
}

/// A routine's text, which is None where the routine gave none.
fn str_result(e: &Emitter, result: &Value) -> Flow<Py> {
    Ok(Py::optional(e.b, result.valid, Py::Str(result.bytes().clone())))
}

fn ascii_result(e: &Emitter, result: &Value) -> Flow<Py> {
    Ok(Py::optional(e.b, result.valid, Py::Str(result.bytes().clone().with_ascii(e.b.reg(true)))))
}

fn bytes_result(e: &Emitter, result: &Value) -> Flow<Py> {
    Ok(Py::optional(e.b, result.valid, Py::Bytes(result.bytes().clone())))
}
