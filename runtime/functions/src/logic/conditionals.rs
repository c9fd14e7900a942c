//! Functions that pick one of their arguments. What is not picked raises no error.

use firesteel_ir::Reg;
use firesteel_types::{DataType, Datum, Result, Shape};
use firesteel_values::{Slot, Value, constant};

use crate::framework::Param::{self, *};
use crate::framework::{Promotion, Registry, Resolving, Shown, Site, exact, search_constants, select_value};
use crate::{Comparison, Expr};

/// Past this many cases, jumping out at the first that holds beats computing them all.
const MOST_SELECTED_CASES: usize = 8;

pub(super) fn declare(r: &mut Registry) {
    r.function("when", [Any, Any])
        .conditional()
        .rest(Any)
        .typed(type_cases)
        .nullable_if(|args| args.len() % 2 == 0 || outcomes(args.len()).any(|position| args[position].nullable()))
        .shown(show_cases)
        .plain()
        .cheap()
        .lazy(|b| {
            let (cases, otherwise) = b.expr.args().as_chunks();
            let cases: Vec<_> = cases.iter().map(|[condition, outcome]| (condition, outcome)).collect();
            looked_up(b, &cases, otherwise.first())
                .unwrap_or_else(|| first_that_holds(b, &cases, otherwise.first(), |condition| condition.is_true(b)))
        });
    r.function("if", [Any, Any, Any])
        .shown(|call| format!("({})", call.call("IF")))
        .rewrite(|call| call.call("when", call.args.clone()));
    r.function("coalesce", [Any])
        .conditional()
        .rest(Any)
        .typed(|call| call.unify(0..call.args.len(), Promotion::WithText))
        .nullable_if(|args| args.iter().all(Expr::nullable))
        .plain()
        .cheap()
        .lazy(|b| {
            let (last, earlier) = b.expr.args().split_last().expect("at least one argument");
            first_that_holds(b, &earlier.iter().zip(earlier).collect::<Vec<_>>(), Some(last), |value| value.valid)
        });
    r.function("$unless_null", [Boolean, Any]).conditional().plain().cheap().lazy(|b| {
        let present = b.eval(0).reg();
        let guarded = |part: &Expr| b.emitter.eval_if_it_fails(present, part);
        // Guarding a struct field by field leaves the others, and their lists, where they are.
        match b.arg(1).as_structure() {
            Some(fields) => Value::new(present, fields.iter().map(guarded).collect::<Vec<_>>()),
            None => guarded(b.arg(1)).only_if(b, present),
        }
    });

    r.function("nvl", [Any, Any]).alias("ifnull").rewrite(|call| call.call("coalesce", call.args.clone()));
    r.function("nvl2", [Any, Any, Any])
        .rewrite(|call| call.call("when", [call.args[0].is_not_null(), call.arg(1), call.arg(2)]));
    r.function("nullif", [Any, Any]).rewrite(|call| null_if(call, call.arg(1)));
    r.function("nullifzero", [Any]).rewrite(|call| null_if(call, Expr::int(0)));
    r.function("zeroifnull", [Any]).rewrite(|call| call.call("coalesce", [call.arg(0), Expr::int(0)]));

    const FLOATING: Param = OneOf(&[Double, Float]);
    r.function("isnan", [FLOATING])
        .returns(DataType::Boolean)
        .never_null()
        .cheap()
        .body(|b, [x]| b.and(x.valid, b.is_nan(x.reg())));
    r.function("nanvl", [FLOATING, OneOf(&[Double, Float, Void])])
        .rewrite(|call| call.call("when", [call.call("isnan", [call.arg(0)])?, call.arg(1), call.arg(0)]));
}

impl Expr {
    /// This value, or where it is NULL `other`, which has the same type.
    pub fn or_else(&self, other: &Expr) -> Expr {
        exact(
            "coalesce",
            vec![self.clone(), other.clone()],
            self.data_type().clone(),
            self.nullable() && other.nullable(),
            0,
        )
    }
}

fn null_if(call: &Resolving, other: Expr) -> Result<Expr> {
    Ok(call.call("=", [call.arg(0), other])?.pick(&Expr::null(call.type_of(0).clone()), &call.args[0]))
}

/// The positions of the values among the arguments of `when`.
fn outcomes(count: usize) -> impl Iterator<Item = usize> + Clone {
    (0..count).filter(move |position| position % 2 == 1 || position + 1 == count)
}

fn type_cases(call: &mut Resolving) -> Result<DataType> {
    for position in (0..call.args.len() - 1).step_by(2) {
        match call.type_of(position) {
            DataType::Boolean | DataType::Null => call.cast_arg(position, &DataType::Boolean)?,
            _ => return Err(call.wrong_type(position, "BOOLEAN")),
        }
    }
    call.unify(outcomes(call.args.len()), Promotion::WithText)
}

fn show_cases(call: &Shown) -> String {
    let (cases, otherwise) = call.texts.as_chunks();
    let cases: String = cases.iter().map(|[condition, outcome]| format!(" WHEN {condition} THEN {outcome}")).collect();
    format!("CASE{cases}{} END", otherwise.first().map(|outcome| format!(" ELSE {outcome}")).unwrap_or_default())
}

/// Many cases that each map one constant value of the same key to a constant are a table.
fn looked_up(b: &Site, cases: &[(&Expr, &Expr)], otherwise: Option<&Expr>) -> Option<Value> {
    let (_, key, _) = cases.first()?.0.as_comparison()?;
    let entry = |(test, outcome): &(&Expr, &Expr)| {
        let (Comparison::Equal, left, right) = test.as_comparison()? else { return None };
        let sought = right.as_literal().filter(|sought| !sought.is_null() && left == key && key.is_deterministic())?;
        Some((sought.clone(), outcome.as_literal()?.clone()))
    };
    let (keys, outcomes): (Vec<_>, Vec<_>) = cases.iter().map(entry).collect::<Option<_>>()?;
    let position = search_constants(b, keys.iter(), &b.emitter.eval(key))?;
    let table = constant(b, &Datum::List(outcomes), &Shape::list(b.result().shape()));
    let fallback = otherwise.map_or_else(|| b.null(), |outcome| b.emitter.eval_where(b.lt(position, 0), outcome));
    Some(select_value(b, b.lt(position, 0), &fallback, &table.list().get(b, b.max(position, 0))))
}

/// The outcome of the first case whose test `holds`.
fn first_that_holds(
    b: &Site,
    cases: &[(&Expr, &Expr)],
    otherwise: Option<&Expr>,
    holds: impl Fn(&Value) -> Reg,
) -> Value {
    let e = b.emitter;
    // Every row computes the first test, so what follows this call may share it.
    if let Some((test, _)) = cases.first() {
        e.eval(test);
    }
    let fallback = || otherwise.map_or_else(|| b.null(), |outcome| e.eval(outcome));
    let mut parts = cases.iter().flat_map(|(test, outcome)| [*test, *outcome]).chain(otherwise);
    if cases.len() <= MOST_SELECTED_CASES && parts.all(|part| e.is_free(part)) {
        return cases
            .iter()
            .rfold(fallback(), |rest, (test, outcome)| select_value(b, holds(&e.eval(test)), &e.eval(outcome), &rest));
    }
    let result = Slot::new(b, &b.result().shape());
    b.block(|done| {
        e.scoped(|| {
            for (test, outcome) in cases {
                b.when(holds(&e.eval(test)), || {
                    result.set(b, &e.scoped(|| e.eval(outcome)));
                    b.exit(done);
                });
            }
            result.set(b, &fallback());
        });
    });
    result.get(b)
}
