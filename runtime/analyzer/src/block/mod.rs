//! Analysis of the expressions over one input, like a select list or a condition.
//!
//! A part of an expression that needs an operator of its own (an aggregate, a window, a subquery, a generator)
//! stands in it as a new column. The block keeps the operators, and stacks them on the input when asked for a plan.

mod aggregates;
mod calls;
mod columns;
mod expressions;
mod generators;
mod grouping;
mod partition_lists;
mod pivots;
mod ranking;
mod select;
mod sql_functions;
mod stars;
mod steps;
mod subqueries;
mod time_windows;
mod windows;

use std::rc::Rc;
use std::sync::Arc;

use firesteel_functions::{Column, ColumnId, Expr};
use firesteel_plan::Plan;
use firesteel_syntax::{Expression, Relation};
use firesteel_types::{Error, Field, Result};
use foldhash::HashMap;

pub use calls::split_keyword;
pub use pivots::Cells;
pub use select::Clauses;

use crate::analyzed::Analyzed;
use crate::builtins::Builtins;
use crate::scope::{Attribute, Scope};
use crate::{Analyzer, plans};

/// A typed expression, with what is needed to name the column that it becomes.
#[derive(Clone)]
pub struct Value {
    pub expr: Expr,
    /// Spark's "pretty SQL", which leaves out qualifiers, quotes and implicit casts.
    pub text: String,
    /// That of an alias, a column or a struct field.
    pub name: Option<Arc<str>>,
    pub metadata: Option<Arc<str>>,
    /// The name of the column or alias that this is a cast of. An output takes it, but a struct field does not.
    cast_of: Option<Arc<str>>,
    /// The input's attribute, if the value is just that.
    source: Option<Rc<Attribute>>,
}

impl Value {
    pub fn new(expr: Expr, text: String) -> Value {
        Value { expr, text, name: None, metadata: None, cast_of: None, source: None }
    }

    pub fn named(name: &str, expr: Expr) -> Value {
        Value { name: Some(name.into()), ..Value::new(expr, name.to_owned()) }
    }

    pub fn of(attribute: &Rc<Attribute>) -> Value {
        Value {
            expr: attribute.expr.clone(),
            text: attribute.name().to_string(),
            name: Some(attribute.name().clone()),
            metadata: attribute.column.field.metadata.clone(),
            cast_of: None,
            source: Some(attribute.clone()),
        }
    }

    /// The attribute for a new column that holds this value.
    pub fn held_in(&self, column: Column) -> Rc<Attribute> {
        match &self.source {
            Some(source) => source.moved_to(column),
            None => Rc::new(Attribute::new(column)),
        }
    }

    pub fn output_name(&self) -> Arc<str> {
        self.name.clone().or_else(|| self.cast_of.clone()).unwrap_or_else(|| self.text.as_str().into())
    }
}

pub fn exprs_of(values: &[Value]) -> Vec<Expr> {
    values.iter().map(|value| value.expr.clone()).collect()
}

fn texts_of(values: &[Value]) -> String {
    values.iter().map(|value| value.text.as_str()).collect::<Vec<_>>().join(", ")
}

/// Where an expression stands, which decides what it may hold and read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clause {
    Select,
    Where,
    On,
    GroupBy,
    Having,
    Qualify,
    /// The order of an aggregate's groups, which sees the select list first.
    OrderGroups,
    OrderBy,
    Other(&'static str),
}

impl Clause {
    fn name(self) -> &'static str {
        match self {
            Clause::Select => "SELECT",
            Clause::Where => "WHERE",
            Clause::On => "JOIN",
            Clause::GroupBy => "GROUP BY",
            Clause::Having => "HAVING",
            Clause::Qualify => "QUALIFY",
            Clause::OrderGroups | Clause::OrderBy => "ORDER BY",
            Clause::Other(name) => name,
        }
    }

    fn follows_select_list(self) -> bool {
        matches!(self, Clause::Having | Clause::Qualify | Clause::OrderGroups)
    }

    /// The error for an aggregate or window function that may not stand here.
    fn refuse(self, what: &str, text: &str) -> Error {
        let condition = match (self, what) {
            (Clause::Where, "aggregate") => "INVALID_WHERE_CONDITION",
            (Clause::GroupBy, "aggregate") => "GROUP_BY_AGGREGATE",
            (Clause::Where | Clause::Having, _) => "WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE",
            _ => "UNSUPPORTED_EXPR_FOR_OPERATOR",
        };
        Error::analysis(condition, format!("The {what} function \"{text}\" is not allowed in {}.", self.name()))
    }
}

pub struct Block<'b, 'a> {
    analyzer: &'b mut Analyzer<'a>,
    pub builtins: Builtins<'a>,
    scope: Rc<Scope>,
    /// The input, with the steps built so far.
    plan: Plan,
    clause: Clause,
    /// In a join condition, the two DataFrames by their plan ids.
    sides: Vec<(i64, Rc<Scope>)>,
    steps: Vec<steps::Step>,
    /// How many of the first steps are for grouping keys, whose subqueries the select list may repeat.
    key_steps: usize,
    aggregates: aggregates::Aggregates,
    windows: windows::Known,
    handed_out: HashMap<ColumnId, partition_lists::OnFirstRow>,
    /// The select list so far, and where each of its aliases is.
    items: Vec<Value>,
    aliases: HashMap<String, Vec<usize>>,
    time_window: Option<time_windows::Known>,
    /// The parameters of the lambdas that enclose the expression, innermost last.
    lambdas: Vec<Column>,
    /// How many of them lie outside the SQL function whose body this is.
    hidden_lambdas: usize,
    /// Inside a Python call, a column's name spells a cast in lower case.
    in_python_call: bool,
    /// A lambda that is written twice gets the same parameters, so that it matches itself as a grouping key.
    lambda_parameters: HashMap<(usize, Field), Column>,
}

impl<'a> Analyzer<'a> {
    pub(crate) fn block<'b>(&'b mut self, input: &Analyzed, clause: Clause) -> Block<'b, 'a> {
        Block {
            builtins: self.builtins,
            analyzer: self,
            scope: input.scope.clone(),
            plan: input.plan.clone(),
            clause,
            sides: vec![],
            steps: vec![],
            key_steps: 0,
            aggregates: aggregates::Aggregates::default(),
            windows: windows::Known::default(),
            handed_out: HashMap::default(),
            items: vec![],
            aliases: HashMap::default(),
            time_window: None,
            lambdas: vec![],
            hidden_lambdas: 0,
            in_python_call: false,
            lambda_parameters: HashMap::default(),
        }
    }

    /// An expression with no input to read.
    pub(crate) fn standalone(&mut self, expression: &Expression) -> Result<Value> {
        self.block(&Analyzed::of(plans::one_row()?), Clause::Other("a constant")).value(expression)
    }
}

impl Block<'_, '_> {
    pub fn set_sides(&mut self, sides: [(&Relation, &Analyzed); 2]) {
        let numbered =
            |(relation, analyzed): (&Relation, &Analyzed)| Some((relation.plan_id()?, analyzed.scope.clone()));
        self.sides = sides.into_iter().filter_map(numbered).collect();
    }

    fn in_clause<T>(&mut self, clause: Clause, analyze: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.clause, clause);
        let result = analyze(self);
        self.clause = outer;
        result
    }
}
