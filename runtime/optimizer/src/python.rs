//! Moves scalar Python calls out of expressions, into operators of their own below, as Spark does.
//! So a call under `when` or AND sees every row.

use firesteel_functions::{Column, Expr, ExprKind, PythonCall, Rewriter};
use firesteel_plan::{JoinKind, Operator, Plan};
use firesteel_types::{Error, EvalType, Result};
use foldhash::HashMap;

use crate::build::{above, conjuncts, define, extend, filter, ids, join, moved, reads_only, select};

/// Looks at the top of `plan` only.
pub(crate) fn extract(plan: Plan) -> Result<Plan> {
    if matches!(plan.operator(), Operator::PythonScalar(_))
        || !plan.operator().expressions().iter().any(Expr::calls_python)
    {
        return Ok(plan);
    }
    let mut rewriter = Rewriter::default();
    let operator = plan.operator().map_expressions(&mut |expr| rewriter.transform(expr, &mut chained));
    let extracted = match &operator {
        Operator::Filter(condition) => from_filter(plan.inputs()[0].clone(), condition.conjuncts())?,
        Operator::Join { kind, condition } => from_join(&plan, *kind, conjuncts(condition))?,
        _ => {
            let (operator, mut inputs) = from_operator(operator, plan.inputs().to_vec())?;
            match &operator {
                Operator::PythonGroups { .. } => return Ok(Plan::new(operator, inputs, plan.columns().to_vec())),
                _ => moved(&plan, operator, inputs.remove(0)),
            }
        }
    };
    Ok(select(extracted, plan.columns()))
}

/// Makes one call of `f(g(x))`, in which `f` gets the very value that `g` returns.
fn chained(expr: Expr) -> Expr {
    let Some(argument) = expr.args().first().filter(|argument| can_chain(&expr, argument)) else { return expr };
    let (Some(outer), Some(inner)) = (scalar_call(&expr), scalar_call(argument)) else { return expr };
    let call = PythonCall { chain: [&inner.chain[..], &outer.chain].concat(), keywords: inner.keywords.clone() };
    Expr::new(ExprKind::Python(call), argument.args().to_vec(), expr.data_type().clone(), expr.nullable())
}

/// Whether `outer` would be chained to `inner` if that were its first argument.
pub(crate) fn can_chain(outer: &Expr, inner: &Expr) -> bool {
    let is_given_one_value = |call: &PythonCall| outer.args().len() == 1 && call.keywords.iter().all(Option::is_none);
    let calls = scalar_call(outer).zip(scalar_call(inner));
    calls.is_some_and(|(outer, inner)| is_given_one_value(outer) && eval_type(outer) == eval_type(inner))
}

fn scalar_call(expr: &Expr) -> Option<&PythonCall> {
    use EvalType::*;
    let ExprKind::Python(call) = expr.kind() else { return None };
    (is_iterator(call) || matches!(eval_type(call), Row | RowOverArrow | PandasScalar | ArrowScalar)).then_some(call)
}

fn eval_type(call: &PythonCall) -> EvalType {
    call.chain[0].eval_type
}

fn is_iterator(call: &PythonCall) -> bool {
    matches!(eval_type(call), EvalType::PandasScalarIterator | EvalType::ArrowScalarIterator)
}

/// Conditions without a call go first, wherever they were written.
fn from_filter(mut input: Plan, mut conditions: Vec<Expr>) -> Result<Plan> {
    while conditions.iter().any(Expr::calls_python) {
        let first = conditions.extract_if(.., |condition| !condition.calls_python() && condition.is_deterministic());
        input = filter(input, first);
        let mut calls = Calls::next(&conditions, std::slice::from_mut(&mut input))?;
        conditions = conditions.iter().map(|condition| calls.replace(condition)).collect();
    }
    Ok(filter(input, conditions))
}

/// A call that reads both inputs has to wait for the joined rows.
fn from_join(plan: &Plan, kind: JoinKind, conditions: Vec<Expr>) -> Result<Plan> {
    let sides: Vec<_> = plan.inputs().iter().map(|input| ids(input.columns())).collect();
    let reads_both = |expr: &Expr| scalar_call(expr).is_some() && !sides.iter().any(|side| reads_only(expr, side));
    let (after, during): (Vec<_>, Vec<_>) = conditions.into_iter().partition(|condition| condition.any(reads_both));
    let (operator, inputs) =
        from_operator(Operator::Join { kind, condition: Expr::all(during) }, plan.inputs().to_vec())?;
    if after.is_empty() {
        return Ok(Plan::new(operator, inputs, plan.columns().to_vec()));
    }
    if kind != JoinKind::Inner {
        let message = "The feature is not supported: Python UDF in the ON clause of a join that is not an INNER JOIN, \
                       where it reads both sides.";
        return Err(Error::analysis("UNSUPPORTED_FEATURE.PYTHON_UDF_IN_ON_CLAUSE", message));
    }
    from_filter(join(kind, inputs[0].clone(), inputs[1].clone(), operator.expressions(), None), after)
}

fn from_operator(mut operator: Operator, mut inputs: Vec<Plan>) -> Result<(Operator, Vec<Plan>)> {
    loop {
        let mut calls = Calls::next(&operator.expressions(), &mut inputs)?;
        if calls.results.is_empty() {
            return Ok((operator, inputs));
        }
        operator = operator.map_expressions(&mut |expr| calls.replace(expr));
    }
}

/// Calls that run side by side.
#[derive(Default)]
struct Calls {
    /// By each call's address.
    results: HashMap<usize, Expr>,
    rewriter: Rewriter,
}

impl Calls {
    /// Has `inputs` make the first call whose arguments are ready, and the others of its type.
    fn next(exprs: &[Expr], inputs: &mut [Plan]) -> Result<Calls> {
        let mut ready: Vec<(&Expr, &PythonCall)> = Vec::new();
        Expr::walk(exprs, |expr| {
            ready.extend(
                scalar_call(expr).filter(|_| !expr.args().iter().any(Expr::calls_python)).map(|call| (expr, call)),
            );
            expr.calls_python()
        });
        if let Some(&(first_expr, first)) = ready.first() {
            let is_first =
                |expr: &Expr| expr.address() == first_expr.address() || (expr.is_deterministic() && expr == first_expr);
            ready.retain(
                |(expr, call)| if is_iterator(first) { is_first(expr) } else { eval_type(call) == eval_type(first) },
            );
        }
        let mut calls = Calls::default();
        for input in inputs {
            let (available, mut made, mut columns) = (ids(input.columns()), Vec::new(), Vec::new());
            // A stage of their own runs over whole partitions, and gives each value once even if its row replays.
            let mut varying = Vec::new();
            let mut settled = |argument: &Expr| {
                if argument.is_deterministic() {
                    return argument.clone();
                }
                varying.push(define("argument", argument.clone()));
                varying[varying.len() - 1].0.expr()
            };
            let mut known: HashMap<&Expr, Expr> = HashMap::default();
            for (expr, call) in ready.extract_if(.., |(expr, _)| reads_only(expr, &available)) {
                let result = known.get(expr).filter(|_| expr.is_deterministic()).cloned().unwrap_or_else(|| {
                    let column = Column::holding(call.chain[call.chain.len() - 1].name.as_str(), expr);
                    made.push(expr.with_args(expr.args().iter().map(&mut settled).collect()));
                    columns.push(column.clone());
                    column.expr()
                });
                known.insert(expr, result.clone());
                calls.results.insert(expr.address(), result);
            }
            if !made.is_empty() {
                *input = above(extend(input.clone(), varying), Operator::PythonScalar(made), &columns);
            }
        }
        match ready.first() {
            Some((_, call)) => {
                let name = &call.chain[0].name;
                let message = format!(
                    "The feature is not supported: Lambda function with Python UDF \"{name}\" in a higher order function."
                );
                Err(Error::analysis("UNSUPPORTED_FEATURE.LAMBDA_FUNCTION_WITH_PYTHON_UDF", message))
            }
            None => Ok(calls),
        }
    }

    fn replace(&mut self, expr: &Expr) -> Expr {
        self.rewriter.replace(expr, &mut |expr| {
            if expr.calls_python() { self.results.get(&expr.address()).cloned() } else { Some(expr.clone()) }
        })
    }
}
