//! Joins, with `ON`, `USING`, `NATURAL` and `LATERAL`.

use std::rc::Rc;

use firesteel_functions::{Expr, ExprKind};
use firesteel_plan::{Dependence, JoinKind, Operator, Plan};
use firesteel_syntax::{Expression, Join, JoinCriteria, JoinType};
use firesteel_types::{Error, EvalType, Result, quote_name, with_stack};

use crate::analyzed::{Analyzed, Output};
use crate::block::{Block, Clause};
use crate::errors::nearest;
use crate::scope::{Attribute, Scope};
use crate::{Analyzer, plans};

/// The inputs of a join, with the pairs of attributes that `USING` or `NATURAL` equates.
pub struct Sides<'j> {
    join: &'j Join,
    pub kind: JoinKind,
    pub left: Analyzed,
    pub right: Analyzed,
    pub shared: Vec<(Rc<Attribute>, Rc<Attribute>)>,
}

impl Analyzer<'_> {
    pub(super) fn join(&mut self, join: &Join) -> Result<Analyzed> {
        let sides = self.sides(join)?;
        let mut block = sides.block(self);
        let condition = sides.condition(&mut block)?;
        let (left, right) = block.join_inputs();
        let plan = match (sides.kind, condition) {
            (kind, condition) if join.lateral => lateral(kind, left, right, condition)?,
            (JoinKind::Inner, Some(condition)) if block.has_steps() => {
                let joined = block.plan_over(plans::join(JoinKind::Inner, left, right, None), &condition);
                plans::then(joined, Operator::Filter(condition))
            }
            (kind, condition) => plans::join(kind, left, right, condition),
        };
        if block.has_steps() {
            return Err(Error::unsupported("a subquery that reads both sides of an outer, semi, anti or lateral join"));
        }
        self.joined(&sides, plan)
    }

    pub(super) fn sides<'j>(&mut self, join: &'j Join) -> Result<Sides<'j>> {
        let mut left = self.relation(&join.left)?;
        let right = if join.lateral {
            let right = self.correlated(&left.scope, |analyzer| analyzer.relation(&join.right))?;
            left.plan = plans::expose_among(left.plan, &left.scope.hidden, &right.plan.reads());
            right
        } else {
            self.relation(&join.right)?
        };
        let names = match &join.criteria {
            JoinCriteria::Using(names) => names.clone(),
            JoinCriteria::Natural => (left.attributes().iter().map(|attribute| attribute.name().to_string()))
                .filter(|name| !right.scope.positions(name, self.spelling).is_empty())
                .collect(),
            JoinCriteria::None | JoinCriteria::On(_) => vec![],
        };
        let pair = |name: &String| Ok((self.using(name, &left, "left")?, self.using(name, &right, "right")?));
        let shared = names.iter().map(pair).collect::<Result<_>>()?;
        let kind = match join.join_type {
            JoinType::Inner | JoinType::Cross => JoinKind::Inner,
            JoinType::Left => JoinKind::Left,
            JoinType::Right => JoinKind::Right,
            JoinType::Full => JoinKind::Full,
            JoinType::Semi => JoinKind::Semi,
            JoinType::Anti => JoinKind::Anti,
        };
        Ok(Sides { join, kind, left, right, shared })
    }

    fn using(&self, name: &String, input: &Analyzed, side: &str) -> Result<Rc<Attribute>> {
        let found = input.scope.positions(name, self.spelling).first().map(|at| input.attributes()[*at].clone());
        found.ok_or_else(|| {
            let name = std::slice::from_ref(name);
            let message = format!(
                "USING column {} cannot be resolved on the {side} side of the join. The {side}-side columns: {}.",
                quote_name(name),
                nearest(name, input.attributes().iter().map(|attribute| vec![&**attribute.name()])),
            );
            Error::analysis("UNRESOLVED_USING_COLUMN_FOR_JOIN", message)
        })
    }

    /// Names the columns of `plan`, which joins the sides. Shared keys come first, and once.
    pub(super) fn joined(&self, sides: &Sides, plan: Plan) -> Result<Analyzed> {
        let kind = sides.kind;
        let padded = |attribute: &Rc<Attribute>, kinds: [JoinKind; 2]| {
            if kinds.contains(&kind) { attribute.as_nullable() } else { attribute.clone() }
        };
        let left = |attribute: &Rc<Attribute>| padded(attribute, [JoinKind::Right, JoinKind::Full]);
        let right = |attribute: &Rc<Attribute>| padded(attribute, [JoinKind::Left, JoinKind::Full]);
        let keeps_right = !matches!(kind, JoinKind::Semi | JoinKind::Anti);

        let (mut outputs, mut hidden) = (vec![], vec![]);
        for (left_key, right_key) in &sides.shared {
            let (left_key, right_key) = (left(left_key), right(right_key));
            outputs.push(match kind {
                JoinKind::Full => {
                    let either = self.builtins.call("coalesce", vec![left_key.expr.clone(), right_key.expr.clone()])?;
                    Output::new(left_key.name().clone(), either, None)
                }
                JoinKind::Right => Output::kept(&right_key),
                _ => Output::kept(&left_key),
            });
            hidden.extend(matches!(kind, JoinKind::Right | JoinKind::Full).then_some(left_key));
            hidden.extend((keeps_right && kind != JoinKind::Right).then_some(right_key));
        }
        let unshared =
            |it: &&Rc<Attribute>| !sides.shared.iter().any(|(l, r)| [l.identity, r.identity].contains(&it.identity));
        outputs.extend(sides.left.attributes().iter().filter(unshared).map(|it| Output::kept(&left(it))));
        hidden.extend(sides.left.scope.hidden.iter().map(left));
        if keeps_right {
            outputs.extend(sides.right.attributes().iter().filter(unshared).map(|it| Output::kept(&right(it))));
            hidden.extend(sides.right.scope.hidden.iter().map(right));
        }
        let scope = Scope::new(outputs.iter().map(|output| output.attribute.clone()).collect(), hidden, None);
        let in_place = plan.columns().iter().eq(scope.attributes.iter().map(|attribute| &attribute.column));
        Ok(Analyzed { plan: if in_place { plan } else { Analyzed::sealed(plan, outputs).plan }, scope })
    }
}

impl Sides<'_> {
    /// A block over every pair of rows.
    pub fn block<'b, 'a>(&self, analyzer: &'b mut Analyzer<'a>) -> Block<'b, 'a> {
        let (left, right) = (&self.left, &self.right);
        let attributes = [left.attributes(), right.attributes()].concat();
        let scope = Scope::new(attributes, [left.scope.hidden.as_slice(), &right.scope.hidden].concat(), None);
        let pairs = Analyzed { plan: plans::join(JoinKind::Inner, left.plan.clone(), right.plan.clone(), None), scope };
        let mut block = analyzer.block(&pairs, Clause::On);
        block.set_sides([(&self.join.left, left), (&self.join.right, right)]);
        block
    }

    pub fn condition(&self, block: &mut Block) -> Result<Option<Expr>> {
        let on: Option<&Expression> = if let JoinCriteria::On(on) = &self.join.criteria { Some(on) } else { None };
        let builtins = block.builtins;
        let equal = |(left, right): &(Rc<Attribute>, Rc<Attribute>)| {
            builtins.call("=", vec![left.expr.clone(), right.expr.clone()])
        };
        let terms = self.shared.iter().map(equal).chain(on.map(|on| block.condition(on))).collect::<Result<_>>()?;
        builtins.combine("and", terms)
    }
}

pub fn lateral(kind: JoinKind, left: Plan, right: Plan, condition: Option<Expr>) -> Result<Plan> {
    if !matches!(kind, JoinKind::Inner | JoinKind::Left) {
        let message = "A LATERAL join must be an INNER, LEFT OUTER or CROSS join.";
        return Err(Error::analysis("INVALID_LATERAL_JOIN_TYPE", message));
    }
    if right.nodes().any(calls_arrow_table_function) {
        let message = "A LATERAL join cannot call an Arrow UDTF, whose rows do not belong to single input rows.";
        return Err(Error::analysis("LATERAL_JOIN_WITH_ARROW_UDTF_UNSUPPORTED", message));
    }
    if kind == JoinKind::Inner
        && let Some(plan) = for_each_row(&left, &right)
    {
        return Ok(condition.into_iter().fold(plan, |plan, condition| plans::then(plan, Operator::Filter(condition))));
    }
    let columns = kind.columns(&left, &right);
    Ok(Plan::new(Operator::Dependent(Dependence::Lateral { kind, condition }), vec![left, right], columns))
}

fn calls_arrow_table_function(plan: &Plan) -> bool {
    let Operator::PythonTable { call, table: None, .. } = plan.operator() else { return false };
    matches!(call.kind(), ExprKind::Python(call) if call.chain.iter().any(|udf| udf.eval_type == EvalType::ArrowTable))
}

/// If `right` makes its rows out of nothing but the left row, as a generator does, it can run straight over `left`.
fn for_each_row(left: &Plan, right: &Plan) -> Option<Plan> {
    if plans::is_one_row(right) {
        return Some(left.clone());
    }
    let mut operator = right.operator().clone();
    let kept = || left.columns().iter().map(|column| column.expr());
    match &mut operator {
        Operator::Project(exprs) => drop(exprs.splice(..0, kept())),
        Operator::Expand(projections) => projections.iter_mut().for_each(|exprs| drop(exprs.splice(..0, kept()))),
        Operator::Filter(_) | Operator::Explode { .. } | Operator::PythonTable { .. } => {}
        _ => return None,
    }
    let input = with_stack(|| for_each_row(left, &right.inputs()[0]))?;
    Some(Plan::new(operator, vec![input], [left.columns(), right.columns()].concat()))
}
