//! The functions that exist only over a window, as expressions over a few primitive calls.

use firesteel_functions::{Expr, fold};
use firesteel_plan::{Bound, Frame, WindowCall};
use firesteel_syntax::Call;
use firesteel_types::{DataType, Datum, Error, ErrorClass, Field, Result};

use super::windows::{Over, RUNNING_RANGE};
use super::{Block, Value, texts_of};
use crate::errors::{type_mismatch, wrong_argument_count};

pub const RANKING_FUNCTIONS: [&str; 10] = [
    "row_number",
    "rank",
    "dense_rank",
    "percent_rank",
    "cume_dist",
    "ntile",
    "lag",
    "lead",
    "nth_value",
    "counter_diff",
];

const RUNNING_ROWS: &str = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW";

impl Block<'_, '_> {
    /// Also gives the text of the frame, if the function has its own.
    pub(super) fn ranking(&mut self, call: &Call, over: &Over) -> Result<(Value, Option<String>)> {
        let (name, args) = (call.name.to_lowercase(), self.values(&call.args)?);
        if over.order.is_empty() {
            let message =
                format!("Window function {name}() requires the window to be ordered. Add an ORDER BY clause.");
            return Err(Error::analysis("WINDOW_FUNCTION_FRAME_NOT_ORDERED", message));
        }
        let ignore_nulls = call.ignore_nulls == Some(true);
        let builtins = self.builtins;
        let mut counter = |call| self.window_column(over, call, Field::new("place", DataType::Integer, false));
        let binary = |name, a: &Expr, b: &Expr| builtins.binary(name, a, b);
        let (expr, shown, frame) = match (name.as_str(), args.as_slice()) {
            ("lag" | "lead", _) => {
                return self.offset(&name, args, ignore_nulls, over).map(|(it, frame)| (it, Some(frame)));
            }
            ("nth_value", _) => return Ok((self.nth_value(&args, ignore_nulls, over)?, None)),
            ("counter_diff", [counter, start @ ..]) if start.len() < 2 => {
                (self.counter_diff(&counter.expr, start.first(), over)?, "counter_diff", RUNNING_ROWS)
            }
            ("row_number", []) => (counter(WindowCall::RowNumber)?, "row_number", RUNNING_ROWS),
            ("rank", _) => (counter(WindowCall::Rank)?, "RANK", RUNNING_ROWS),
            ("dense_rank", _) => (counter(WindowCall::DenseRank)?, "DENSE_RANK", RUNNING_ROWS),
            ("percent_rank", _) => {
                let before = binary("-", &counter(WindowCall::Rank)?, &Expr::int(1))?;
                let others = binary(
                    "greatest",
                    &binary("-", &counter(WindowCall::PartitionSize)?, &Expr::int(1))?,
                    &Expr::int(1),
                )?;
                (binary("/", &before, &others)?, "PERCENT_RANK", RUNNING_ROWS)
            }
            ("cume_dist", []) => {
                let size = counter(WindowCall::PartitionSize)?;
                let running = Over { frame: Frame { start: Bound::Unbounded, end: Bound::Peers }, ..over.clone() };
                let share = binary("/", &self.window_aggregate("count", vec![Expr::int(1)], &running)?, &size)?;
                (builtins.call("coalesce", vec![share, Expr::double(0.0)])?, "cume_dist", RUNNING_RANGE)
            }
            ("ntile", [] | [_]) => {
                let (place, size) = (counter(WindowCall::RowNumber)?, counter(WindowCall::PartitionSize)?);
                let buckets = args.first().map_or(Ok(1), |buckets| self.positive_constant(&name, buckets))?;
                (self.ntile(place, size, Expr::int(buckets))?, "ntile", RUNNING_ROWS)
            }
            _ => return Err(wrong_argument_count(&name, if name == "ntile" { "1" } else { "0" }, args.len())),
        };
        let args = if name.ends_with("rank") { &[] } else { &args[..] };
        Ok((Value::new(expr, format!("{shown}({})", texts_of(args))), Some(frame.to_owned())))
    }

    /// The first `size % buckets` buckets hold one row more than the others.
    fn ntile(&self, place: Expr, size: Expr, buckets: Expr) -> Result<Expr> {
        let builtins = self.builtins;
        let binary = |name, a: &Expr, b: &Expr| builtins.binary(name, a, b);
        let (before, small, extra) =
            (binary("-", &place, &Expr::int(1))?, binary("div", &size, &buckets)?, binary("%", &size, &buckets)?);
        let if_large = binary("div", &before, &binary("+", &small, &Expr::int(1))?)?;
        let if_small = binary("div", &binary("-", &before, &extra)?, &binary("greatest", &small, &Expr::int(1))?)?;
        let bucket = self.builtins.call("if", vec![binary("<", &if_large, &extra)?, if_large, if_small])?;
        self.builtins.cast(binary("+", &bucket, &Expr::int(1))?, &DataType::Integer)
    }

    /// `lag` and `lead`.
    fn offset(&mut self, name: &str, mut args: Vec<Value>, ignore_nulls: bool, over: &Over) -> Result<(Value, String)> {
        if !(1..=4).contains(&args.len()) {
            return Err(wrong_argument_count(name, "[1, 2, 3]", args.len()));
        }
        let defaults = [Value::new(Expr::int(1), "1".into()), Value::new(Expr::null(DataType::Null), "NULL".into())];
        args.extend(defaults.into_iter().skip(args.len() - 1));
        let ignore_nulls = ignore_nulls || self.is_true(args.get(3))?;
        let rows = self.integer_constant(name, &args[1])?;
        let offset = if name == "lag" { -i64::from(rows) } else { rows.into() };
        let mut at_offset = |argument: Expr| {
            let field = Field::new("offset", argument.data_type().clone(), true);
            self.window_column(over, WindowCall::Offset { argument, offset, ignore_nulls }, field)
        };
        let mut expr = at_offset(args[0].expr.clone())?;
        if args[2].expr.as_literal() != Some(&Datum::Null) {
            let inside = if ignore_nulls { expr.clone() } else { at_offset(Expr::boolean(true))? };
            let default = self.builtins.cast(args[2].expr.clone(), expr.data_type())?;
            expr = self.builtins.call("if", vec![self.builtins.call("isnull", vec![inside])?, default, expr])?;
        }
        let frame = format!("ROWS BETWEEN {offset} FOLLOWING AND {offset} FOLLOWING");
        Ok((Value::new(expr, format!("{name}({})", texts_of(&args[..3]))), frame))
    }

    fn nth_value(&mut self, args: &[Value], ignore_nulls: bool, over: &Over) -> Result<Value> {
        let ([value, n] | [value, n, _]) = args else { return Err(wrong_argument_count("nth_value", "2", args.len())) };
        let ignore_nulls = ignore_nulls || self.is_true(args.get(2))?;
        let text = format!("nth_value({}){}", texts_of(&args[..2]), if ignore_nulls { " ignore nulls" } else { "" });
        let n = self.positive_constant("nth_value", n)?.into();
        let call = WindowCall::Nth { argument: value.expr.clone(), n, ignore_nulls, frame: over.frame.clone() };
        Ok(Value::new(self.window_column(over, call, Field::new("nth", value.expr.data_type().clone(), true))?, text))
    }

    /// The rise since the last reading, or NULL where the counter was reset.
    fn counter_diff(&mut self, counter: &Expr, start: Option<&Value>, over: &Over) -> Result<Expr> {
        let builtins = self.builtins;
        let mut previous = |argument: Expr| {
            let field = Field::new("previous", argument.data_type().clone(), true);
            self.window_column(over, WindowCall::Offset { argument, offset: -1, ignore_nulls: true }, field)
        };
        let before = previous(counter.clone())?;
        let rise = builtins.cast(builtins.binary("-", counter, &before)?, counter.data_type())?;
        let (reset, invalid) = (Expr::null(rise.data_type().clone()), |condition: &str, message: &str| {
            Expr::failing(&Error::new(ErrorClass::Runtime, condition, message), rise.data_type().clone())
        });
        let mut result = builtins.binary("<", counter, &before)?.pick(&reset, &rise);
        if let Some(start) = start.map(|start| start.expr.unless_null(counter)) {
            let started = previous(start.clone())?;
            let went_back = invalid("COUNTER_DIFF_START_TIME_DECREASED", "The start time of a counter decreased.");
            result = builtins.binary(">", &start, &started)?.pick(&reset, &result);
            result = builtins.binary("<", &start, &started)?.pick(&went_back, &result);
        }
        let negative = invalid("COUNTER_DIFF_NEGATIVE_COUNTER_VALUE", "Negative counter values are not allowed.");
        Ok(builtins.binary("<", counter, &Expr::int(0))?.pick(&negative, &result))
    }

    fn is_true(&self, flag: Option<&Value>) -> Result<bool> {
        Ok(flag.map(|flag| fold(&flag.expr)).transpose()?.flatten() == Some(Datum::Bool(true)))
    }

    fn integer_constant(&self, function: &str, value: &Value) -> Result<i32> {
        let constant = fold(&value.expr)?.filter(|_| value.expr.data_type().is_integral());
        constant.and_then(|constant| i32::try_from(constant.as_int()?).ok()).ok_or_else(|| {
            type_mismatch("NON_FOLDABLE_INPUT", function, &format!("\"{}\" must be a constant \"INT\".", value.text))
        })
    }

    fn positive_constant(&self, function: &str, value: &Value) -> Result<i32> {
        let not_positive =
            || type_mismatch("VALUE_OUT_OF_RANGE", function, &format!("\"{}\" must be positive.", value.text));
        Some(self.integer_constant(function, value)?).filter(|number| *number > 0).ok_or_else(not_positive)
    }
}
