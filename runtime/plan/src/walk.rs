//! Reading and changing the parts of a plan without naming each operator.

use firesteel_functions::{ColumnId, Expr};
use firesteel_types::Fields;
use foldhash::HashSet;

use crate::{Accumulation, Bound, Dependence, Frame, Operator, Partitioning, Plan, SortKey, WindowCall};

impl Plan {
    /// The same for every clone of this plan, and for no other plan that is alive.
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self.operator()).addr()
    }

    /// Every node, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Plan> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|plan| pending.extend(plan.inputs())))
    }

    /// The columns that any of its expressions read.
    pub fn reads(&self) -> HashSet<ColumnId> {
        let exprs: Vec<_> = self.nodes().flat_map(|node| node.operator().expressions()).collect();
        Expr::columns_of(&exprs).into_iter().collect()
    }

    pub fn fields(&self) -> Fields {
        self.columns().iter().map(|column| column.field.clone()).collect()
    }

    /// The same operator and columns over other inputs.
    pub fn with_inputs(&self, inputs: Vec<Plan>) -> Plan {
        Plan::new(self.operator().clone(), inputs, self.columns().to_vec())
    }
}

impl Operator {
    /// In the order that [`Self::map_expressions`] visits them.
    pub fn expressions(&self) -> Vec<Expr> {
        let mut exprs = vec![];
        self.clone().visit(&mut |expr| exprs.push(expr.clone()));
        exprs
    }

    pub fn map_expressions(&self, change: &mut impl FnMut(&Expr) -> Expr) -> Operator {
        let mut operator = self.clone();
        operator.visit(&mut |expr| *expr = change(expr));
        operator
    }
}

trait HoldsExpressions {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Expr));
}

impl HoldsExpressions for Operator {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Expr)) {
        match self {
            Operator::Local(_)
            | Operator::Range { .. }
            | Operator::Scan { .. }
            | Operator::Cached { .. }
            | Operator::Dependent(Dependence::Scalar | Dependence::Exists)
            | Operator::Union
            | Operator::Limit { .. }
            | Operator::Tail(_)
            | Operator::Repartition(Partitioning::Coalesce(_) | Partitioning::RoundRobin(_))
            | Operator::Observe { .. }
            | Operator::PythonMap(_) => {}
            Operator::Filter(expr)
            | Operator::Explode { list: expr, .. }
            | Operator::Repartition(Partitioning::By { target: expr, .. }) => visitor(expr),
            Operator::PythonTable { call, keys, .. } => {
                visitor(call);
                keys.visit(visitor);
            }
            Operator::Project(exprs) | Operator::Dependent(Dependence::In(exprs)) | Operator::PythonScalar(exprs) => {
                exprs.visit(visitor);
            }
            Operator::Expand(lists) | Operator::PythonGroups { keys: lists, .. } => lists.visit(visitor),
            Operator::Join { condition, .. } | Operator::Dependent(Dependence::Lateral { condition, .. }) => {
                condition.iter_mut().for_each(visitor);
            }
            Operator::Sort(order)
            | Operator::SortWithinPartitions(order)
            | Operator::Repartition(Partitioning::Range { order, .. }) => order.visit(visitor),
            Operator::Aggregate { keys, accumulations } => {
                keys.visit(visitor);
                accumulations.visit(visitor);
            }
            Operator::Window { partition, order, calls } => {
                partition.visit(visitor);
                order.visit(visitor);
                calls.visit(visitor);
            }
            Operator::PythonAggregate { keys, calls } => {
                keys.visit(visitor);
                calls.visit(visitor);
            }
        }
    }
}

impl HoldsExpressions for WindowCall {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Expr)) {
        match self {
            WindowCall::RowNumber | WindowCall::Rank | WindowCall::DenseRank | WindowCall::PartitionSize => {}
            WindowCall::Offset { argument, .. } => visitor(argument),
            WindowCall::Nth { argument: expr, frame, .. } | WindowCall::Python { call: expr, frame } => {
                visitor(expr);
                frame.visit(visitor);
            }
            WindowCall::Accumulate { accumulation, frame } => {
                accumulation.visit(visitor);
                frame.visit(visitor);
            }
        }
    }
}

impl HoldsExpressions for Frame {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Expr)) {
        for bound in [&mut self.start, &mut self.end] {
            if let Bound::Value(expr) = bound {
                visitor(expr);
            }
        }
    }
}

impl HoldsExpressions for Accumulation {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Expr)) {
        visitor(&mut self.argument);
        self.filter.iter_mut().for_each(visitor);
    }
}

impl HoldsExpressions for SortKey {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Expr)) {
        visitor(&mut self.expr);
    }
}

impl HoldsExpressions for Expr {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Expr)) {
        visitor(self);
    }
}

impl<T: HoldsExpressions> HoldsExpressions for Vec<T> {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Expr)) {
        self.iter_mut().for_each(|item| item.visit(visitor));
    }
}
