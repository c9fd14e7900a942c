//! `sequence` over integers, dates and timestamps.

use firesteel_ir::{Detail, Fault, Reg};
use firesteel_types::{DataType, Datum, Error, ErrorClass, Field, Result};
use firesteel_values::{Shape, Value};

use super::{generated, refuse_length};
use crate::Expr;
use crate::casts::retyped;
use crate::framework::Param::{
    self, Calendar, Date, DayTime, Exact, Integral, OneOf, Text, Timestamp, TimestampNtz, YearMonth,
};
use crate::framework::{Promotion, Registry, Resolving, Site};

const MOMENT: Param = Exact(&OneOf(&[Timestamp, Date, TimestampNtz, Text]));
const MICROS_PER_DAY: i64 = 86_400_000_000;

pub(super) fn declare(r: &mut Registry) {
    r.function("sequence", [OneOf(&[Integral, Exact(&Text)]); 3])
        .grows()
        .at_least(2)
        .typed(|call| Ok(DataType::array(element_type(call, call.args.len())?, false)))
        .fails()
        .on_lists()
        .body_of_all(|b, args| {
            let (start, stop) = (args[0].reg(), args[1].reg());
            let step = args.get(2).map_or_else(|| b.select(b.le(start, stop), 1, -1), Value::reg);
            generated(b, length(b, start, stop, step), Shape::Int, move |b, index| {
                Value::of(b, b.add(start, b.mul(index, step)))
            })
        });
    r.function("sequence", [MOMENT, MOMENT, OneOf(&[DayTime, YearMonth, Calendar])]).at_least(2).rewrite(over_time);
    // Enough multipliers of a step that is about this long, with room for a change of the clocks.
    r.function("$multipliers", [Param::Long; 3]).fails().on_lists().body(|b, [start, stop, step]| {
        let length = length(b, start.reg(), stop.reg(), step.reg());
        let spare = b.count_if(b.ne(start.reg(), stop.reg()));
        generated(b, b.add(length, spare), Shape::Int, Value::of)
    });
}

/// Casts the first `count` arguments to the type that they meet in.
fn element_type(call: &mut Resolving, count: usize) -> Result<DataType> {
    match call.unify(0..count, Promotion::WithText)? {
        DataType::String => {
            Err(call.mismatch("SEQUENCE_WRONG_INPUT_TYPES", "`sequence` takes integers, dates or timestamps."))
        }
        element => Ok(element),
    }
}

fn length(b: &Site, start: Reg, stop: Reg, step: Reg) -> Reg {
    const BACKWARDS: Fault =
        Fault::new("IllegalArgument", "_LEGACY_ERROR_TEMP_3243", "Illegal sequence boundaries: {} to {} by {}");
    let ascends = b.lt(start, stop);
    let arrives = b.or(b.eq(start, stop), b.select(ascends, b.gt(step, 0), b.lt(step, 0)));
    b.fail_with(b.not(arrives), &BACKWARDS, || [start, stop, step].map(Detail::Int).into());
    let steps = b.div_unsigned(b.select(ascends, b.sub(stop, start), b.sub(start, stop)), b.abs(step));
    let length = b.add(b.select(b.lt_unsigned(steps, i64::MAX), steps, i64::MAX - 1), 1);
    refuse_length(b, length);
    length
}

/// Each element is the start plus a multiple of the step, so month ends do not drift.
fn over_time(call: &mut Resolving) -> Result<Expr> {
    let element = element_type(call, 2)?;
    if element == DataType::Date && call.args.len() == 2 {
        let days = call.call("sequence", call.args.iter().map(|day| retyped(day, &DataType::Integer)))?;
        return Ok(retyped(&days, &DataType::array(element, false)));
    }
    let moment = if element == DataType::Date { DataType::TimestampNtz } else { element.clone() };
    let (start, stop) = (call.cast(&call.args[0], &moment)?, call.cast(&call.args[1], &moment)?);
    let ascends = call.call("<=", [start.clone(), stop.clone()])?;
    let day = |sign: i64| Expr::literal(Datum::Int(sign * MICROS_PER_DAY), DataType::DAY_TO_SECOND);
    let step = call.args.get(2).cloned().unwrap_or_else(|| ascends.pick(&day(1), &day(-1)));

    let mut stride = shortest_micros(call, &step)?;
    if element == DataType::Date {
        let error =
            Error::new(ErrorClass::IllegalArgument, "", "The step of a sequence of dates must be at least a day.");
        let is_short = call.call("<", [call.call("abs", [stride.clone()])?, Expr::long(MICROS_PER_DAY)])?;
        stride = is_short.pick(&Expr::failing(&error, DataType::Long), &stride);
    }
    let [from, to] = [&start, &stop].map(|moment| retyped(moment, &DataType::Long));
    let multipliers = call.internal("$multipliers", [from, to, stride], DataType::array(DataType::Integer, false));
    let moments = call.call_each("transform", multipliers, |[times]| stepped(call, start, &step, times))?;
    let moments = call.call_each("filter", moments, |[moment]| {
        Ok(ascends.pick(&call.call("<=", [moment.clone(), stop.clone()])?, &call.call(">=", [moment, stop])?))
    })?;
    let elements = call.call_each("transform", moments, |[moment]| call.cast(&moment, &element))?;
    Ok(retyped(&elements, &DataType::array(element, false)))
}

/// A step's whole days follow the calendar, and its hours the clock, however many of them there are.
fn stepped(call: &Resolving, start: Expr, step: &Expr, times: Expr) -> Result<Expr> {
    if !DayTime.accepts(step.data_type()) {
        return call.call("+", [start, call.call("*", [step.clone(), times])?]);
    }
    let (micros, moment) = (retyped(step, &DataType::Long), start.data_type().clone());
    let within_day = call.call("%", [micros.clone(), Expr::long(MICROS_PER_DAY)])?;
    let days = call.call("*", [call.call("-", [micros, within_day.clone()])?, times.clone()])?;
    let day = call.call("+", [start, retyped(&days, &DataType::DAY_TO_SECOND)])?;
    Ok(retyped(&call.call("+", [retyped(&day, &DataType::Long), call.call("*", [within_day, times])?])?, &moment))
}

/// The length of a step, taking each month as 28 days.
fn shortest_micros(call: &Resolving, step: &Expr) -> Result<Expr> {
    let micros = |count: &Expr, each: i64| call.call("*", [retyped(count, &DataType::Long), Expr::long(each)]);
    match step.data_type() {
        DataType::YearMonthInterval { .. } => micros(step, 28 * MICROS_PER_DAY),
        DataType::CalendarInterval => {
            let part = Field::new("", DataType::Long, false);
            let parts = retyped(step, &DataType::Struct(vec![part; 3].into()));
            let days = call
                .call("+", [micros(&parts.field(0), 28 * MICROS_PER_DAY)?, micros(&parts.field(1), MICROS_PER_DAY)?])?;
            call.call("+", [days, parts.field(2)])
        }
        _ => micros(step, 1),
    }
}
