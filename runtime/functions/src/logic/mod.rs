//! Three-valued logic, comparisons, conditionals and raised errors.

mod comparisons;
mod conditionals;

pub(crate) use comparisons::promote_operands;
use firesteel_ir::{Detail, Fault};
use firesteel_types::{DataType, Datum, Error};
use firesteel_values::Value;

use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{Registry, Site};

pub(crate) fn declare(r: &mut Registry) {
    r.function("and", [Boolean, Boolean]).conditional().infix().plain().cheap().lazy(|b| connective(b, false));
    r.function("or", [Boolean, Boolean]).conditional().infix().plain().cheap().lazy(|b| connective(b, true));
    r.function("not", [Boolean])
        .alias("!")
        .shown(|call| format!("(NOT {})", call.texts[0]))
        .plain()
        .cheap()
        .body(|b, [x]| b.not(x.reg()));
    r.function("isnull", [Any])
        .returns(DataType::Boolean)
        .shown(|call| format!("({} IS NULL)", call.texts[0]))
        .never_null()
        .plain()
        .cheap()
        .body(|b, [x]| b.not(x.valid));
    r.function("isnotnull", [Any])
        .returns(DataType::Boolean)
        .shown(|call| format!("({} IS NOT NULL)", call.texts[0]))
        .never_null()
        .plain()
        .cheap()
        .body(|_, [x]| x.valid);
    comparisons::declare(r);
    conditionals::declare(r);
    declare_errors(r);
}

/// AND, where false `decides`, or OR. The right side raises nothing once the left has decided.
fn connective(b: &Site, decides: bool) -> Value {
    let is_decisive = |side: &Value| b.and(side.valid, if decides { side.reg() } else { b.not(side.reg()) });
    let left = b.eval(0);
    let right = b.emitter.eval_where(b.not(is_decisive(&left)), b.arg(1));
    let decided = b.or(is_decisive(&left), is_decisive(&right));
    Value::new(b.or(decided, b.and(left.valid, right.valid)), if decides { decided } else { b.not(decided) })
}

fn declare_errors(r: &mut Registry) {
    r.function("raise_error", [Text]).returns(DataType::Null).nullable().sees_nulls().fails().body(|b, [message]| {
        let length = b.select(message.valid, message.bytes().length, 0);
        b.fail(&Fault::new("Runtime", "USER_RAISED_EXCEPTION", "{}"), &[Detail::Text(message.bytes().address, length)]);
        b.null()
    });
    r.function("assert_true", [Boolean, Text])
        .at_least(1)
        .shown(|call| match call.texts {
            [condition] => format!("assert_true({condition}, '{condition}' is not true!)"),
            _ => call.call(call.name),
        })
        .rewrite(|call| {
            let message = call.args.get(1).cloned().unwrap_or_else(|| Expr::text("The assertion is not true!"));
            Ok(call.args[0].pick(&Expr::null(DataType::Null), &call.call("raise_error", [message])?))
        });
    r.function("$fail", [Text, Text, Text]).fails().plain().body(|b, _| {
        let [class, condition, message] =
            [0, 1, 2].map(|position| b.literal(position).and_then(Datum::as_str).unwrap_or_default().to_owned().into());
        b.fail(&Fault { class, condition, message }, &[]);
        b.null()
    });
}

impl Expr {
    /// Raises `error` in each row that computes it.
    pub fn failing(error: &Error, data_type: DataType) -> Expr {
        let texts = [&format!("{:?}", error.class), &error.condition, &error.message].map(|text| Expr::text(text));
        crate::framework::exact("$fail", texts.into(), data_type, true, 0)
    }
}
