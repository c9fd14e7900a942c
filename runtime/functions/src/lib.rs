//! Spark's typed expressions and built-in functions.
//!
//! [`Expr`] is the typed expression graph. Each built-in is one declaration in the module of its
//! subject; `framework` resolves calls against the declarations and turns them into kernel IR.

mod aggregates;
mod casts;
mod expr;
mod framework;
mod hash;
mod json;
mod logic;
mod missing;
mod nested;
mod numbers;
pub mod records;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod variant;

pub use casts::{CastMode, cast};
pub use expr::{Call, Column, ColumnId, Comparison, Expr, ExprKind, PythonCall, Rewriter};
pub use framework::{AggregateCall, Emitter, Generator, Kind, Part, WithinGroup};
pub use framework::{aggregate, call, display, generator, lambda_parameters, literal_text, lookup, names};
pub use framework::{can_store, fold, incomparable_part, is_orderable, value_of, wider_type, with_call_text};
pub use missing::is_missing;
pub use nested::{extract, update_field};
pub use numbers::{fresh_seed, with_seeds_of};

/// The release whose answers firesteel gives.
pub const SPARK_VERSION: &str = "4.3.0";

/// The modules that declare functions, by subject. The order matters where declarations share a name.
const SUBJECTS: &[(&str, framework::Declare)] = &[
    ("Casts", casts::declare),
    ("Strings and bytes", text::declare),
    ("Logic", logic::declare),
    ("Numbers", numbers::declare),
    ("Arrays, structs and maps", nested::declare),
    ("Aggregates", aggregates::declare),
    ("Dates, times and intervals", time::declare),
    ("Hashes and ciphers", hash::declare),
    ("JSON paths", json::declare),
    ("CSV and JSON records", records::declare),
    ("Variants", variant::declare),
];
