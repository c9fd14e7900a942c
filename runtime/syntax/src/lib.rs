//! The unresolved plan that DataFrame calls and SQL text both become, and the SQL parser.

mod command;
mod expression;
mod origin;
mod relation;
mod sql;

pub use command::*;
pub use expression::*;
pub use firesteel_types::interval_text::parse_calendar_interval;
pub use origin::Origin;
pub use relation::*;
pub use sql::{
    Parameters, parse_column_name, parse_data_type, parse_decimal, parse_expression, parse_schema, parse_statement,
    parse_table_name,
};

/// A dotted name, with its quoting removed.
pub type Name = Vec<String>;

/// Options of a data source or properties of a table, as the user spelled them.
pub type Options = Vec<(String, String)>;

/// How deeply SQL may nest brackets, subqueries and function calls.
pub const MAX_SQL_DEPTH: usize = 5_000;

/// How deeply arrays, maps and structs may nest in a type.
pub const MAX_TYPE_DEPTH: usize = 100;

/// How many grouping sets one `GROUP BY` may stand for.
pub const MAX_GROUPING_SETS: usize = 4_096;
