//! Grouping keys, grouping sets, and the aggregate operator that a block's aggregate calls add up to.

use std::cell::RefCell;
use std::convert::Infallible;

use firesteel_functions::{Column, Expr, Rewriter};
use firesteel_plan::{Operator, Plan};
use firesteel_syntax::{Expression, ExpressionKind, Grouping};
use firesteel_types::{DataType, Error, Field, Result, quote_name};
use foldhash::{HashMap, HashSet};

use super::select::{Results, at_position};
use super::{Block, Clause, Value, exprs_of, texts_of};
use crate::errors::wrong_argument_count;
use crate::plans;

/// `grouping_id` has one bit for each key.
const MAX_KEYS_IN_SETS: usize = 64;

#[derive(Default)]
pub struct Groups {
    /// Each once.
    keys: Vec<Expr>,
    sets: Option<Vec<Vec<Expr>>>,
}

impl Groups {
    pub fn by(keys: impl IntoIterator<Item = Expr>) -> Groups {
        let mut seen = HashSet::default();
        Groups { keys: keys.into_iter().filter(|key| seen.insert(key.clone())).collect(), sets: None }
    }
}

/// The keys as far as they can be resolved before the select list, which may read a time window among them.
pub struct Keys<'g> {
    keys: Vec<Key<'g>>,
    sets: Option<Vec<Vec<Key<'g>>>>,
}

enum Key<'g> {
    Resolved(Vec<Expr>),
    /// A position, an alias or the word `ALL`.
    InSelectList(&'g Expression),
}

/// A call of `grouping` or `grouping_id`, which becomes bits of the number of the row's set.
pub struct GroupingCall {
    column: Column,
    args: Vec<Value>,
}

impl Block<'_, '_> {
    pub(super) fn keys_before_select_list<'g>(&mut self, grouping: &'g Grouping) -> Result<Keys<'g>> {
        let mut list = |keys: &'g [Expression]| keys.iter().map(|key| self.key(key)).collect::<Result<Vec<_>>>();
        let keys = match grouping {
            Grouping::Keys(keys) => Keys { keys: list(keys)?, sets: None },
            Grouping::Sets { keys, sets } => {
                Keys { keys: list(keys)?, sets: Some(sets.iter().map(|set| list(set)).collect::<Result<_>>()?) }
            }
        };
        self.key_steps = self.steps.len();
        Ok(keys)
    }

    fn key<'g>(&mut self, key: &'g Expression) -> Result<Key<'g>> {
        match key.kind() {
            ExpressionKind::Ordinal(_) => Ok(Key::InSelectList(key)),
            ExpressionKind::Column { name, plan_id: None } if name.len() == 1 && !self.is_input_column(name)? => {
                Ok(Key::InSelectList(key))
            }
            _ => self.in_clause(Clause::GroupBy, |block| block.exprs(std::slice::from_ref(key))).map(Key::Resolved),
        }
    }

    pub(super) fn groups(&mut self, keys: Keys) -> Result<Groups> {
        let mut list = |keys: Vec<Key>| -> Result<Vec<Expr>> {
            let resolve = |key| match key {
                Key::Resolved(exprs) => Ok(exprs),
                Key::InSelectList(key) => self.key_in_select_list(key).map_err(|error| key.origin().locate(error)),
            };
            Ok(keys.into_iter().map(resolve).collect::<Result<Vec<_>>>()?.concat())
        };
        let first = list(keys.keys)?;
        let sets: Option<Vec<_>> = keys.sets.map(|sets| sets.into_iter().map(list).collect()).transpose()?;
        let all = first.into_iter().chain(sets.iter().flatten().flatten().cloned());
        let groups = Groups { keys: Groups::by(all).keys, sets };
        self.aggregates.set_keys(&groups.keys);
        Ok(groups)
    }

    fn key_in_select_list(&mut self, key: &Expression) -> Result<Vec<Expr>> {
        if self.is_word_all(key)? {
            let is_key = |item: &&Value| !self.reads_groups(&item.expr);
            return Ok(self.items.iter().filter(is_key).map(|item| item.expr.clone()).collect());
        }
        let (item, condition) = match key.kind() {
            ExpressionKind::Ordinal(position) => {
                (at_position(&self.items, *position, "GROUP")?.clone(), "GROUP_BY_POS_AGGREGATE")
            }
            ExpressionKind::Column { name, .. } if let Some(item) = self.selected(&name[0])? => {
                (item, "GROUP_BY_AGGREGATE")
            }
            _ => (self.value(key)?, "GROUP_BY_AGGREGATE"),
        };
        if self.reads_groups(&item.expr) {
            let message =
                format!("Aggregate and window functions are not allowed in GROUP BY, but found {}.", item.text);
            return Err(Error::analysis(condition, message));
        }
        Ok(vec![item.expr])
    }

    /// In `SELECT -a AS a .. GROUP BY -a HAVING -a < 0`, the condition reads the key, and not the alias negated.
    pub(super) fn key_hidden_by_alias(&mut self, expression: &Expression) -> Option<Value> {
        let hides_column = |alias: &String| !self.scope.positions(alias, self.analyzer.spelling).is_empty();
        if self.clause != Clause::Having || self.aggregates.is_inside_call() || !self.aliases.keys().any(hides_column) {
            return None;
        }
        let steps = self.steps.len();
        let over_rows = self.in_clause(Clause::GroupBy, |block| block.value(expression));
        self.steps.truncate(steps);
        over_rows.ok().filter(|value| self.aggregates.is_key(&value.expr))
    }

    /// Whether the expression holds an aggregate or window function.
    fn reads_groups(&self, expr: &Expr) -> bool {
        let read = plans::columns_read([expr]);
        let grouping = self.aggregates.grouping_calls.iter().map(|call| &call.column);
        self.aggregates.columns().chain(grouping).chain(self.windows.values()).any(|column| read.contains(&column.id))
    }

    /// `grouping` or `grouping_id`.
    pub(super) fn grouping_call(&mut self, name: &str, args: Vec<Value>) -> Result<Value> {
        let text = format!("{name}({})", texts_of(&args));
        if name == "grouping" && args.len() != 1 {
            return Err(wrong_argument_count(name, "1", args.len()));
        }
        self.allow_aggregate(&text)?;
        let data_type = if name == "grouping" { DataType::Byte } else { DataType::Long };
        let calls = &mut self.aggregates.grouping_calls;
        let same =
            |call: &&GroupingCall| call.column.field.data_type == data_type && exprs_of(&call.args) == exprs_of(&args);
        let column = calls.iter().find(same).map(|call| call.column.clone());
        let column = column.unwrap_or_else(|| Column::new(Field::new(name, data_type, false)));
        calls.push(GroupingCall { column: column.clone(), args });
        Ok(Value::new(column.expr(), text))
    }

    /// Stacks the aggregate on the input, and makes the results and the remaining steps read its columns.
    pub(super) fn group(&mut self, groups: &Groups, results: &mut Results) -> Result<()> {
        let mut keys = groups.keys.iter().map(|key| self.comparable(key.clone())).collect::<Result<Vec<_>>>()?;
        self.merge_sessions(&mut keys)?;
        let mut input = self.plan_for(&keys.iter().chain(self.aggregates.inputs()).cloned().collect::<Vec<_>>());
        if let Some(sets) = &groups.sets {
            (input, keys) = expand(input, &groups.keys, &keys, sets)?;
        }
        let holder = |key: &Expr| {
            let column = Column::holding("key", key);
            Column { id: key.as_column().unwrap_or(column.id), ..column }
        };
        let key_columns: Vec<_> = keys.iter().map(holder).collect();
        let mut grouped: HashMap<Expr, Expr> =
            groups.keys.iter().cloned().zip(key_columns.iter().map(Column::expr)).collect();
        for (key, column) in groups.keys.iter().zip(&key_columns) {
            if let Some(commuted) = commuted(key) {
                grouped.entry(commuted).or_insert_with(|| column.expr());
            }
        }
        for call in &self.aggregates.grouping_calls {
            grouped.insert(call.column.expr(), self.grouping_bits(call, groups, &key_columns)?);
        }
        self.plan = self.aggregates.plan(input.clone(), keys, key_columns)?;

        let mut regrouping = Regrouping { grouped, rewriter: Rewriter::default(), loosened: RefCell::default() };
        self.steps.iter_mut().for_each(|step| step.map_expressions(&mut |expr| regrouping.apply(expr)));
        results
            .exprs_mut()
            .for_each(|expr| *expr = regrouping.grouped.get(expr).cloned().unwrap_or_else(|| regrouping.apply(expr)));

        let kept: HashSet<_> = self.plan.columns().iter().map(|column| column.id).collect();
        let lost = |read: HashSet<_>| input.columns().iter().find(|it| read.contains(&it.id) && !kept.contains(&it.id));
        let mut selected = plans::columns_read(results.items.iter().map(|item| &item.expr));
        selected.extend(self.steps.iter().flat_map(|step| step.reads()));
        if let Some(column) = lost(selected) {
            return Err(ungrouped(column, groups));
        }
        lost(plans::columns_read(results.exprs_mut().map(|expr| &*expr))).map_or(Ok(()), |column| {
            let name = quote_name(&[&column.field.name]);
            let message = format!("The column {name} cannot be resolved: it is neither selected nor grouped by.");
            Err(Error::analysis("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", message))
        })
    }

    /// Maps with the same entries belong to one group, whatever the order of the entries.
    fn comparable(&self, key: Expr) -> Result<Expr> {
        if key.data_type().contains(&|part| *part == DataType::Variant) {
            return Err(Error::analysis(
                "GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE",
                "A variant cannot be a grouping key.",
            ));
        }
        let steps: &[_] = match key.data_type() {
            DataType::Map { .. } => &["map_entries", "sort_array", "map_from_entries"],
            _ => &[],
        };
        steps.iter().try_fold(key, |key, function| self.builtins.call(function, vec![key]))
    }

    fn grouping_bits(&self, call: &GroupingCall, groups: &Groups, key_columns: &[Column]) -> Result<Expr> {
        if groups.sets.is_none() {
            let message = "grouping()/grouping_id() can only be used with GroupingSets/Cube/Rollup.";
            return Err(Error::analysis("UNSUPPORTED_GROUPING_EXPRESSION", message));
        }
        let (id, builtins) = (key_columns[groups.keys.len()].expr(), self.builtins);
        let mismatch = |condition: &str| {
            Error::analysis(
                condition,
                format!("The columns ({}) do not match the grouping columns.", texts_of(&call.args)),
            )
        };
        if call.column.field.data_type == DataType::Long {
            let matches = call.args.is_empty() || exprs_of(&call.args) == groups.keys;
            return if matches { Ok(id) } else { Err(mismatch("GROUPING_ID_COLUMN_MISMATCH")) };
        }
        let from_end = groups.keys.iter().rev().position(|key| *key == call.args[0].expr);
        let bit = Expr::long(1 << from_end.ok_or_else(|| mismatch("GROUPING_COLUMN_MISMATCH"))?);
        let is_set = builtins.call("=", vec![builtins.call("&", vec![id, bit.clone()])?, bit])?;
        builtins.cast(is_set, &DataType::Byte)
    }
}

/// Makes expressions over the rows read the key columns instead.
struct Regrouping {
    grouped: HashMap<Expr, Expr>,
    rewriter: Rewriter,
    /// The addresses of the nodes that can be NULL only because a grouping set leaves out a key.
    loosened: RefCell<HashSet<usize>>,
}

impl Regrouping {
    fn apply(&mut self, expr: &Expr) -> Expr {
        let Regrouping { grouped, rewriter, loosened } = self;
        // A literal stays one even if it is also a key, since a function may need its value.
        let mut key = |node: &Expr| {
            let key = grouped.get(node).filter(|_| node.as_literal().is_none());
            loosened.borrow_mut().extend(key.filter(|key| key.nullable() && !node.nullable()).map(Expr::address));
            Ok(key.cloned())
        };
        let mut loosen = |mut node: Expr| {
            let mut loosened = loosened.borrow_mut();
            if node.args().iter().any(|arg| loosened.contains(&arg.address())) {
                node = node.with_type(node.data_type().as_nullable(), true);
                loosened.insert(node.address());
            }
            Ok(node)
        };
        let Ok(expr) = rewriter.rewrite::<Infallible>(expr, &mut key, &mut loosen);
        expr
    }
}

/// Repeats each row for each set, with NULL for the keys outside the set. The new keys end with `grouping_id`,
/// and with the set's number, which keeps apart two sets that are the same.
fn expand(input: Plan, keys: &[Expr], values: &[Expr], sets: &[Vec<Expr>]) -> Result<(Plan, Vec<Expr>)> {
    if keys.len() > MAX_KEYS_IN_SETS {
        let message = format!("Grouping sets size cannot be greater than {MAX_KEYS_IN_SETS}.");
        return Err(Error::analysis("GROUPING_SIZE_LIMIT_EXCEEDED", message));
    }
    let id = |set: &Vec<Expr>| keys.iter().fold(0, |id, key| id << 1 | i64::from(!set.contains(key)));
    let has_twins = sets.iter().map(id).collect::<HashSet<_>>().len() < sets.len();
    let projection = |(number, set): (i64, &Vec<Expr>)| {
        let value = |(key, value): (&Expr, &Expr)| {
            if set.contains(key) { value.clone() } else { Expr::null(value.data_type().clone()) }
        };
        keys.iter()
            .zip(values)
            .map(value)
            .chain([Expr::long(id(set))])
            .chain(has_twins.then(|| Expr::long(number)))
            .collect()
    };
    let copies = values.iter().map(|value| Field::new("key", value.data_type().clone(), true));
    let numbers = std::iter::repeat_n(Field::new("set", DataType::Long, false), 1 + usize::from(has_twins));
    let columns: Vec<_> = copies.chain(numbers).map(Column::new).collect();
    let plan = plans::extend(input, Operator::Expand((0..).zip(sets).map(projection).collect()), None, &columns);
    Ok((plan, columns.iter().map(Column::expr).collect()))
}

/// The same operator with its operands swapped, if that is sure to give the same value.
fn commuted(key: &Expr) -> Option<Expr> {
    let [left, right] = key.args() else { return None };
    let commutes = ["+", "*", "="].iter().any(|name| key.is_call(name)) && left.data_type() == right.data_type();
    commutes.then(|| key.with_args(vec![right.clone(), left.clone()]))
}

fn ungrouped(column: &Column, groups: &Groups) -> Error {
    let name = &column.field.name;
    if groups.keys.is_empty() {
        let message = format!(
            "The query does not include a GROUP BY clause, but reads \"{name}\" outside an aggregate function. \
             Add GROUP BY or turn it into the window functions using OVER clauses."
        );
        return Error::analysis("MISSING_GROUP_BY", message);
    }
    let message = format!(
        "The non-aggregating expression \"{name}\" is based on columns which are not participating in the GROUP BY \
         clause. Add it to the GROUP BY, aggregate it, or use \"any_value({name})\"."
    );
    Error::analysis("MISSING_AGGREGATION", message)
}
