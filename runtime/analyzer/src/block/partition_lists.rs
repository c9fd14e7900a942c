//! Aggregates that collect a whole window partition, such as `median` and `collect_set`.
//!
//! The partition's first row computes the result and hands it to the others, so they do not each go through its list.

use firesteel_functions::{self as functions, AggregateCall, Column, Comparison, Expr, Part};
use firesteel_plan::{Accumulation, Accumulator, Bound, Frame, WindowCall};
use firesteel_types::{Field, Result};

use super::Block;
use super::windows::Over;

/// A value that only each partition's first row has.
#[derive(Clone)]
pub struct OnFirstRow {
    value: Expr,
    is_first: Expr,
    over: Over,
}

impl Block<'_, '_> {
    pub(super) fn collects(&self, name: &str, call: &AggregateCall) -> bool {
        let mut collects = false;
        let mut note = |part: Part| {
            collects |= part.accumulator == Accumulator::Collect;
            Column::new(part.field).expr()
        };
        functions::aggregate(name, call.clone(), self.builtins.config, &mut note).is_ok() && collects
    }

    pub(super) fn once_for_each_partition(
        &mut self,
        name: &str,
        call: AggregateCall,
        filter: Option<Expr>,
        over: &Over,
    ) -> Result<Expr> {
        let first_row = Over { frame: Frame { start: Bound::FirstRowOnly, end: Bound::Unbounded }, ..over.clone() };
        let value = self.accumulate(name, call, filter, Some(&first_row))?;
        let rows = self.window_aggregate("count", vec![Expr::int(1)], &first_row)?;
        self.hand_out(OnFirstRow {
            value,
            is_first: rows.compare(Comparison::Greater, &Expr::long(0)),
            over: over.clone(),
        })
    }

    /// Lets the first row compute `call` too if it reads only such a list, as `size(collect_set(x) OVER ..)` does.
    pub(super) fn once_if_of_partition(&mut self, call: Expr) -> Result<Expr> {
        let is_of_list = !self.handed_out.is_empty() && call.args().iter().any(|arg| arg.data_type().is_nested());
        if is_of_list
            && !call.can_fail()
            && call.is_deterministic()
            && let [only] = call.columns()[..]
            && let Some(list) = self.handed_out.get(&only).cloned()
        {
            return self.hand_out(OnFirstRow {
                value: call.substitute(|id| (id == only).then(|| list.value.clone())),
                ..list
            });
        }
        Ok(call)
    }

    fn hand_out(&mut self, first: OnFirstRow) -> Result<Expr> {
        let OnFirstRow { value, is_first, over } = &first;
        let argument = is_first.pick(value, &Expr::null(value.data_type().clone()));
        let filter = Some(is_first.clone());
        let accumulation = Accumulation { accumulator: Accumulator::First, argument, filter, distinct: false };
        let call = WindowCall::Accumulate { accumulation, frame: over.frame.clone() };
        let column = self.window_column(over, call, Field::new("once", value.data_type().clone(), value.nullable()))?;
        self.handed_out.extend(column.as_column().map(|id| (id, first)));
        Ok(column)
    }
}
