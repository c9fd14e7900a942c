//! Computes each set of a rollup or cube from the groups of a finer one, instead of from every row again.

use std::sync::Arc;

use firesteel_functions::{Column, Expr};
use firesteel_plan::{Accumulation, CachedTable, Operator, Plan};
use firesteel_types::{Config, Result};
use foldhash::{HashMap, HashSet};

use crate::build::{aggregate, cached, copies, define, project, reads_only, substitute};
use crate::joins::Estimator;
use crate::partial::{LEAST_ROWS, can_merge, merged};

/// Each set has kernels of its own to build.
const MOST_SETS: usize = 64;

/// An aggregate over an expand, in whose rows each key is either its own value or a literal.
struct Sets {
    /// For each key, its value over the expand's input, unless it is always a literal.
    values: Vec<Option<Expr>>,
    /// For each set and key, the literal that stands in for the value.
    literals: Vec<Vec<Option<Expr>>>,
    accumulations: Vec<Accumulation>,
}

/// The groups of some keys: those keys, and then the results.
struct Level {
    keys: Vec<usize>,
    table: Arc<CachedTable>,
}

/// Looks at the top of `plan` only.
pub(crate) fn rewrite(plan: Plan, estimator: &mut Estimator, config: &Config) -> Result<Plan> {
    let Some(sets) = Sets::of(&plan) else { return Ok(plan) };
    let input = &plan.inputs()[0].inputs()[0];
    if estimator.rows(input) < LEAST_ROWS {
        return Ok(plan);
    }
    let results = &plan.columns()[sets.values.len()..];
    let all_keys: Vec<usize> = (0..sets.values.len()).filter(|key| sets.values[*key].is_some()).collect();
    let values = sets.values.iter().flatten().map(|value| define("key", value.clone())).collect();
    let finest =
        aggregate(input.clone(), values, copies(results).into_iter().zip(sets.accumulations.clone()).collect());
    let mut levels = vec![Level { keys: all_keys.clone(), table: Arc::new(CachedTable::of(finest)) }];

    let keys_of = |set: &[Option<Expr>]| all_keys.iter().copied().filter(|key| set[*key].is_none()).collect::<Vec<_>>();
    let mut wanted: Vec<_> = sets.literals.iter().map(|set| keys_of(set)).collect();
    wanted.sort_by_key(|keys| std::cmp::Reverse(keys.len()));
    for keys in wanted {
        let finer = levels.iter().rfind(|level| keys.iter().all(|key| level.keys.contains(key)));
        if let Some(finer) = finer.filter(|finer| finer.keys != keys) {
            levels.push(finer.coarser(keys, &sets.accumulations, config)?);
        }
    }
    let outputs = sets.literals.iter().map(|set| {
        let level = levels.iter().find(|level| level.keys == keys_of(set)).expect("each set has a level");
        let groups = level.read();
        let mut values = groups.columns().iter().map(Column::expr);
        let mut exprs: Vec<_> = set.iter().filter_map(|literal| literal.clone().or_else(|| values.next())).collect();
        exprs.extend(groups.columns()[groups.columns().len() - results.len()..].iter().map(Column::expr));
        project(groups.clone(), copies(plan.columns()).into_iter().zip(exprs))
    });
    Ok(Plan::new(Operator::Union, outputs.collect(), plan.columns().to_vec()))
}

impl Sets {
    fn of(plan: &Plan) -> Option<Sets> {
        let Operator::Aggregate { keys, accumulations } = plan.operator() else { return None };
        let expand = &plan.inputs()[0];
        let Operator::Expand(rows) = expand.operator() else { return None };
        if rows.len() > MOST_SETS
            || !accumulations.iter().all(can_merge)
            || !rows.iter().flatten().all(Expr::is_deterministic)
        {
            return None;
        }
        let (mut values, mut literals) = (Vec::new(), vec![Vec::new(); rows.len()]);
        for key in keys {
            let position = expand.columns().iter().position(|column| Some(column.id) == key.as_column())?;
            let mut computed = rows.iter().map(|row| &row[position]).filter(|expr| expr.as_literal().is_none());
            let value = computed.next();
            computed.all(|other| Some(other) == value).then_some(())?;
            values.push(value.cloned());
            for (set, row) in literals.iter_mut().zip(rows) {
                set.push(Some(row[position].clone()).filter(|expr| expr.as_literal().is_some()));
            }
        }
        // No two sets may have a group in common.
        let label = |set: &Vec<Option<Expr>>| -> Vec<Option<Expr>> {
            set.iter().zip(&values).filter(|(_, value)| value.is_none()).map(|(literal, _)| literal.clone()).collect()
        };
        let are_apart = literals.iter().map(label).collect::<HashSet<_>>().len() == rows.len();

        let columns = expand.columns().iter().enumerate();
        let alike = columns.filter(|(position, _)| rows.iter().all(|row| row[*position] == rows[0][*position]));
        let alike: HashMap<_, _> = alike.map(|(position, column)| (column.id, rows[0][position].clone())).collect();
        let ids = alike.keys().copied().collect();
        let over_input = |expr: &Expr| reads_only(expr, &ids).then(|| substitute(expr, &alike));
        let accumulations = accumulations.iter().map(|accumulation| {
            let filter = if let Some(filter) = &accumulation.filter { Some(over_input(filter)?) } else { None };
            Some(Accumulation { argument: over_input(&accumulation.argument)?, filter, ..accumulation.clone() })
        });
        let accumulations = accumulations.collect::<Option<_>>()?;
        (are_apart && values.iter().any(Option::is_some)).then_some(Sets { values, literals, accumulations })
    }
}

impl Level {
    fn read(&self) -> Plan {
        cached(&self.table, &copies(self.table.plan.columns()))
    }

    fn coarser(&self, keys: Vec<usize>, accumulations: &[Accumulation], config: &Config) -> Result<Level> {
        let groups = self.read();
        let (key_columns, parts) = groups.columns().split_at(self.keys.len());
        let kept = key_columns.iter().zip(&self.keys).filter(|(_, key)| keys.contains(key));
        let mut kept: Vec<_> = kept.map(|(column, _)| define("key", column.expr())).collect();
        // With a key, even a constant one, no rows give no group.
        kept.extend(kept.is_empty().then(|| define("key", Expr::boolean(true))));
        let plan = merged(groups.clone(), kept, accumulations, [parts, &copies(parts)], config)?;
        Ok(Level { keys, table: Arc::new(CachedTable::of(plan)) })
    }
}
