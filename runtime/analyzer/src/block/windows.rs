//! `OVER`: partitioning, order and frames.

use firesteel_functions::{Column, Expr, fold, is_orderable};
use firesteel_plan::{Bound, Frame, Operator, SortKey, WindowCall};
use firesteel_syntax::{Expression, ExpressionKind, FrameBound, SortOrder, Window, WindowFrame};
use firesteel_types::{DataType, Error, Field, Result};
use foldhash::HashMap;

use super::ranking::RANKING_FUNCTIONS;
use super::steps::Step;
use super::{Block, Clause, Value, exprs_of, texts_of};
use crate::errors::{quoted_type, type_mismatch};

pub const RUNNING_RANGE: &str = "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW";
const WHOLE_PARTITION: &str = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING";

/// The column of each call so far, by its partitioning and order.
pub type Known = HashMap<(Vec<Expr>, Vec<SortKey>, WindowCall), Column>;

#[derive(Clone)]
pub struct Over {
    pub partition: Vec<Expr>,
    pub order: Vec<SortKey>,
    pub frame: Frame,
}

impl Over {
    pub fn is_whole_partition(&self) -> bool {
        self.frame == Frame { start: Bound::Unbounded, end: Bound::Unbounded }
    }
}

impl Block<'_, '_> {
    pub(super) fn window(&mut self, function: &Expression, window: &Window) -> Result<Value> {
        let (over, clauses, mut frame) = self.over(window)?;
        let value = match function.kind() {
            ExpressionKind::Call(call) if RANKING_FUNCTIONS.contains(&call.name.to_lowercase().as_str()) => {
                let (value, own_frame) = self.ranking(call, &over)?;
                if let Some(own) = own_frame {
                    if window.frame.is_some() && frame != own {
                        let message = format!("Window Frame {frame} must match the required frame {own}.");
                        return Err(Error::analysis("WINDOW_FUNCTION_AND_FRAME_MISMATCH", message));
                    }
                    frame = own;
                }
                value
            }
            _ => self.aggregate_over(function, &over)?,
        };
        let text = format!("{} OVER ({clauses}{frame})", value.text);
        if self.aggregates.is_inside_call() {
            let message = format!("It is not allowed to use a window function inside an aggregate function: {text}.");
            return Err(Error::analysis("", message));
        }
        match self.clause {
            Clause::Select | Clause::Qualify | Clause::OrderGroups | Clause::OrderBy => {
                Ok(Value::new(value.expr, text))
            }
            clause => Err(clause.refuse("window", &text)),
        }
    }

    /// The column that holds a primitive call's result.
    pub(super) fn window_column(&mut self, over: &Over, call: WindowCall, field: Field) -> Result<Expr> {
        let key = (over.partition.clone(), over.order.clone(), call);
        if let Some(column) = self.windows.get(&key) {
            return Ok(column.expr());
        }
        let (column, (partition, order, call)) = (Column::new(field), key.clone());
        self.add_step(Step::new(Operator::Window { partition, order, calls: vec![call] }, vec![column.clone()]))?;
        Ok(self.windows.entry(key).or_insert(column).expr())
    }

    /// Also gives the text of the partitioning and order, and of the frame.
    fn over(&mut self, window: &Window) -> Result<(Over, String, String)> {
        let partition = self.values(&window.partition)?;
        let (mut order, mut order_texts) = (vec![], vec![]);
        for key in &window.order {
            let Value { expr, text, .. } = self.value(&key.value)?;
            if !is_orderable(expr.data_type()) {
                let detail = format!("Values of type {} have no order.", quoted_type(expr.data_type()));
                return Err(type_mismatch("INVALID_ORDERING_TYPE", &text, &detail));
            }
            // A frame's bounds have the key's type, and may lie past its greatest value.
            let expr = match (expr.data_type(), &window.frame) {
                (&DataType::Decimal { precision: precision @ ..38, scale }, Some(WindowFrame { rows: false, .. })) => {
                    self.builtins.cast(expr, &DataType::decimal(precision + 1, scale))?
                }
                _ => expr,
            };
            order_texts.push(sort_text(&text, key));
            order.push(SortKey { expr, descending: key.descending, nulls_first: key.nulls_first });
        }
        let clause = |name: &str, list: String| if list.is_empty() { list } else { format!("{name} {list} ") };
        let clauses = clause("PARTITION BY", texts_of(&partition)) + &clause("ORDER BY", order_texts.join(", "));
        let (frame, frame_text) = match &window.frame {
            Some(frame) => self.frame(frame, &order)?,
            None if order.is_empty() => {
                (Frame { start: Bound::Unbounded, end: Bound::Unbounded }, WHOLE_PARTITION.into())
            }
            None => (Frame { start: Bound::Unbounded, end: Bound::Peers }, RUNNING_RANGE.into()),
        };
        Ok((Over { partition: exprs_of(&partition), order, frame }, clauses, frame_text))
    }

    fn frame(&mut self, frame: &WindowFrame, order: &[SortKey]) -> Result<(Frame, String)> {
        let (start, start_text, start_offset) = self.bound(&frame.start, frame.rows, order)?;
        let (end, end_text, end_offset) = self.bound(&frame.end, frame.rows, order)?;
        let text = format!("{} BETWEEN {start_text} AND {end_text}", if frame.rows { "ROWS" } else { "RANGE" });
        if start_offset == Some(f64::INFINITY) || end_offset == Some(f64::NEG_INFINITY) {
            return Err(type_mismatch(
                "SPECIFIED_WINDOW_FRAME_INVALID_BOUND",
                &text,
                "The frame ends before it starts.",
            ));
        }
        if start_offset.zip(end_offset).is_some_and(|(start, end)| start > end) {
            return Err(type_mismatch(
                "SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON",
                &text,
                "The frame ends before it starts.",
            ));
        }
        Ok((Frame { start, end }, text))
    }

    /// Also gives the bound's text, and how far ahead it lies where that is a plain number.
    fn bound(&mut self, bound: &FrameBound, rows: bool, order: &[SortKey]) -> Result<(Bound, String, Option<f64>)> {
        let (distance, ahead) = match bound {
            FrameBound::UnboundedPreceding => {
                return Ok((Bound::Unbounded, "UNBOUNDED PRECEDING".into(), Some(f64::NEG_INFINITY)));
            }
            FrameBound::UnboundedFollowing => {
                return Ok((Bound::Unbounded, "UNBOUNDED FOLLOWING".into(), Some(f64::INFINITY)));
            }
            FrameBound::CurrentRow if rows => return Ok((Bound::Rows(0), "CURRENT ROW".into(), None)),
            FrameBound::CurrentRow if order.is_empty() => return Err(range_without_order()),
            FrameBound::CurrentRow => return Ok((Bound::Peers, "CURRENT ROW".into(), None)),
            FrameBound::Preceding(distance) => (self.value(distance)?, false),
            FrameBound::Following(distance) => (self.value(distance)?, true),
        };
        let text = format!("{} {}", distance.text, if ahead { "FOLLOWING" } else { "PRECEDING" });
        let Some(constant) = fold(&distance.expr)? else {
            return Err(type_mismatch(
                "SPECIFIED_WINDOW_FRAME_WITHOUT_FOLDABLE",
                &text,
                "The bound is not a constant.",
            ));
        };
        let offset = constant.as_int().map(|offset| if ahead { offset } else { offset.saturating_neg() });
        let bound = match offset {
            Some(offset) if rows && distance.expr.data_type().is_integral() => Bound::Rows(offset),
            _ if rows => {
                return Err(type_mismatch(
                    "SPECIFIED_WINDOW_FRAME_UNACCEPTED_TYPE",
                    &text,
                    "The bound must be an integer.",
                ));
            }
            _ => Bound::Value(self.range_bound(distance.expr.clone(), ahead, order, &text)?),
        };
        Ok((bound, text, offset.filter(|_| distance.expr.data_type().is_integral()).map(|offset| offset as f64)))
    }

    fn range_bound(&self, distance: Expr, ahead: bool, order: &[SortKey], text: &str) -> Result<Expr> {
        let key = match order {
            [] => return Err(range_without_order()),
            [key] => key,
            _ => return Err(type_mismatch("RANGE_FRAME_MULTI_ORDER", text, "A range frame needs one ORDER BY key.")),
        };
        let (key_type, builtins) = (key.expr.data_type(), self.builtins);
        let distance = match (key_type, distance.data_type().is_numeric()) {
            (numeric, true) if numeric.is_numeric() => builtins.cast(distance, numeric)?,
            (DataType::Date, true) if distance.data_type().is_integral() => {
                builtins.cast(distance, &DataType::Integer)?
            }
            (other, false) if !other.is_numeric() && *other != DataType::String => distance,
            _ => {
                let detail = format!("The bound does not fit a key of type {}.", quoted_type(key_type));
                return Err(type_mismatch("RANGE_FRAME_INVALID_TYPE", text, &detail));
            }
        };
        let operator = if ahead == key.descending { "-" } else { "+" };
        builtins.cast(builtins.call(operator, vec![key.expr.clone(), distance])?, key_type)
    }
}

pub fn sort_text(value: &str, key: &SortOrder) -> String {
    let direction = if key.descending { "DESC" } else { "ASC" };
    format!("{value} {direction} NULLS {}", if key.nulls_first { "FIRST" } else { "LAST" })
}

fn range_without_order() -> Error {
    type_mismatch("RANGE_FRAME_WITHOUT_ORDER", "RANGE", "A range frame cannot be used in an unordered window.")
}
