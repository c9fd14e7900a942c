//! Walks and rewrites that take each shared node once.

use std::convert::Infallible;

use firesteel_types::with_stack;
use foldhash::{HashMap, HashSet};

use super::{ColumnId, Expr, ExprKind};

impl Expr {
    /// Calls `visit` once for each distinct node, parents first.
    pub fn visit(&self, visit: &mut impl FnMut(&Expr)) {
        Expr::walk([self], |expr| {
            visit(expr);
            true
        });
    }

    /// Calls `enter` once for each distinct node, parents first, going below those it accepts.
    pub fn walk<'a>(roots: impl IntoIterator<Item = &'a Expr>, mut enter: impl FnMut(&'a Expr) -> bool) {
        let mut seen = HashSet::default();
        let mut pending: Vec<&Expr> = roots.into_iter().collect();
        pending.reverse();
        while let Some(expr) = pending.pop() {
            if seen.insert(expr.address()) && enter(expr) {
                pending.extend(expr.args().iter().rev());
            }
        }
    }

    pub fn any(&self, mut test: impl FnMut(&Expr) -> bool) -> bool {
        let mut found = false;
        Expr::walk([self], |expr| {
            found = found || test(expr);
            !found
        });
        found
    }

    /// The columns read, each once and in order of first use, without lambdas' own parameters.
    pub fn columns(&self) -> Vec<ColumnId> {
        Expr::columns_of([self])
    }

    pub fn columns_of<'a>(roots: impl IntoIterator<Item = &'a Expr>) -> Vec<ColumnId> {
        let (mut columns, mut known) = (Vec::new(), HashSet::default());
        Expr::walk(roots, |expr| {
            match expr.kind() {
                ExprKind::Column(id) if known.insert(*id) => columns.push(*id),
                ExprKind::Lambda(parameters) => known.extend(parameters.iter().map(|parameter| parameter.id)),
                _ => {}
            }
            expr.0.traits.reads_columns
        });
        columns
    }

    pub(super) fn has_free_column(&self) -> bool {
        let mut bound = HashSet::default();
        self.any(|expr| match expr.kind() {
            ExprKind::Column(id) => !bound.contains(id),
            ExprKind::Lambda(parameters) => {
                bound.extend(parameters.iter().map(|parameter| parameter.id));
                false
            }
            _ => false,
        })
    }

    /// Replaces the outermost nodes for which `replace` has an answer, and does not look inside them.
    pub fn replace(&self, mut replace: impl FnMut(&Expr) -> Option<Expr>) -> Expr {
        Rewriter::default().replace(self, &mut replace)
    }

    /// Replaces the columns for which `replace` has an answer.
    pub fn substitute(&self, mut replace: impl FnMut(ColumnId) -> Option<Expr>) -> Expr {
        self.replace(|expr| replace(expr.as_column()?))
    }

    /// Passes each node through `change`, arguments first.
    pub fn transform(&self, mut change: impl FnMut(Expr) -> Expr) -> Expr {
        Rewriter::default().transform(self, &mut change)
    }
}

/// One rewrite of any number of expressions, which keeps what they share shared.
#[derive(Default)]
pub struct Rewriter {
    /// Holds the original too, so that its address is not reused.
    done: HashMap<usize, (Expr, Expr)>,
}

impl Rewriter {
    /// See [`Expr::replace`].
    pub fn replace(&mut self, expr: &Expr, replace: &mut dyn FnMut(&Expr) -> Option<Expr>) -> Expr {
        let Ok(expr) = self.rewrite::<Infallible>(expr, &mut |expr| Ok(replace(expr)), &mut Ok);
        expr
    }

    /// See [`Expr::transform`].
    pub fn transform(&mut self, expr: &Expr, change: &mut dyn FnMut(Expr) -> Expr) -> Expr {
        let Ok(expr) = self.rewrite::<Infallible>(expr, &mut |_| Ok(None), &mut |expr| Ok(change(expr)));
        expr
    }

    /// A node becomes what `before` answers, or else what `after` makes of it with its arguments rewritten.
    pub fn rewrite<E>(
        &mut self,
        expr: &Expr,
        before: &mut dyn FnMut(&Expr) -> Result<Option<Expr>, E>,
        after: &mut dyn FnMut(Expr) -> Result<Expr, E>,
    ) -> Result<Expr, E> {
        if let Some((_, done)) = self.done.get(&expr.address()) {
            return Ok(done.clone());
        }
        let result = match before(expr)? {
            Some(replacement) => replacement,
            None => {
                let args = expr.args().iter().map(|arg| with_stack(|| self.rewrite(arg, before, after)));
                let args = args.collect::<Result<Vec<_>, E>>()?;
                let unchanged = args.iter().zip(expr.args()).all(|(new, old)| new.address() == old.address());
                after(if unchanged { expr.clone() } else { expr.with_args(args) })?
            }
        };
        self.done.insert(expr.address(), (expr.clone(), result.clone()));
        Ok(result)
    }
}
