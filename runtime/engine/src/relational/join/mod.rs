//! Joins. The right input is held and the left streams past it, in order. If the right does not fit
//! in memory, both are first dealt into buckets by the hash of their keys.

mod coding;
mod hash_join;
mod index;
mod intervals;
mod pairs;

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::RecordBatch;
use firesteel_functions::{Column, Expr};
use firesteel_optimizer::{JoinCondition, JoinKey, within_key_range};
use firesteel_plan::{JoinKind, Plan};
use firesteel_types::{DataType, Result};
use foldhash::quality::FixedState;

use self::coding::{Key, Keys};
use self::hash_join::HashJoin;
use self::intervals::Sides;
use super::chain;
use super::computed::Computed;
use super::keys::{ends, integers};
use super::store::{Held, MAX_BUCKETS, Store};
use crate::Query;
use crate::rows::{Form, Rows, lazily};
use crate::stage::Projection;

/// The bytes for each held row that its index takes.
const ENTRY_BYTES: usize = 32;
/// Keeps the held rows, which become one batch, within Arrow's 32-bit offsets.
const MOST_HELD_BYTES: usize = 1 << 30;

/// A join with its expressions as positions of columns.
struct Join {
    query: Query,
    kind: JoinKind,
    /// The inputs, with any keys that have to be computed.
    left: Plan,
    right: Plan,
    left_keys: Keys,
    right_keys: Keys,
    /// The part of the condition that is not a key: what it reads of a pair of rows, and its kernel.
    residual: Option<(Picked, Projection)>,
    /// Where the residual has bounds, their sides on the left and on the right.
    bounds: Option<[Sides; 2]>,
    output: Picked,
}

/// Some columns of a pair of rows.
struct Picked {
    columns: Vec<Column>,
    origins: Vec<Origin>,
    form: Form,
}

#[derive(Clone, Copy)]
enum Origin {
    Left(usize),
    Right(usize),
    Mark,
}

pub(super) fn execute(query: &Query, plan: &Plan, kind: JoinKind, on: Option<&Expr>, form: Form) -> Result<Rows> {
    let condition = JoinCondition::split(on, &plan.inputs()[0]);
    let join = Arc::new(Join::new(query, plan, kind, &condition, form));
    let store = Store::new(query, "A join");
    let parts = store.hold_all(query.execute(&join.right)?)?;
    let needs_a_match = !matches!(kind, JoinKind::Left | JoinKind::Full | JoinKind::Anti | JoinKind::Mark);
    if needs_a_match && parts.iter().all(|part| part.rows == 0) {
        return Ok(Rows { partitions: Vec::new() });
    }
    let is_in_memory = parts.iter().all(Held::is_in_memory);
    let left = if needs_a_match && is_in_memory { join.narrowed_left(&condition, &parts) } else { join.left.clone() };
    let bytes: usize = parts.iter().map(table_bytes).sum();
    let room = query.memory_limit().saturating_sub(query.pool().reserved()) / 2;
    if (is_in_memory && bytes <= room.min(MOST_HELD_BYTES)) || condition.keys.is_empty() {
        let held = HashJoin::new(&join, Held::concat(parts), store.require(bytes)?)?;
        return Ok(held.run(query.execute_as(&left, Form::Any)?));
    }

    let count = bytes.div_ceil(store.bucket_bytes()).clamp(2, MAX_BUCKETS);
    let right_buckets = store.scatter(Held::read_all(parts), count, |batch| buckets(&join.right_keys, batch, count))?;
    let left_buckets = store.scatter(query.execute(&left)?, count, |batch| buckets(&join.left_keys, batch, count))?;
    let store = Arc::new(store);
    let partition = |(left, right): (Held, Held)| {
        let (join, store) = (join.clone(), store.clone());
        lazily(move || {
            let reserved = store.require(table_bytes(&right))?;
            Ok(chain(HashJoin::new(&join, right, reserved)?.run(Held::read_all(vec![left])).partitions))
        })
    };
    Ok(Rows { partitions: left_buckets.into_iter().zip(right_buckets).map(partition).collect() })
}

impl Join {
    fn new(query: &Query, plan: &Plan, kind: JoinKind, condition: &JoinCondition, form: Form) -> Join {
        let [(left, left_keys), (right, right_keys)] = [0, 1].map(|side| {
            let mut computed = Computed::over(&plan.inputs()[side]);
            let key = |JoinKey { sides, null_safe }: &JoinKey| Key {
                position: computed.position(&sides[side]),
                data_type: sides[side].data_type().clone(),
                null_safe: *null_safe,
            };
            let keys = Keys(condition.keys.iter().map(key).collect());
            (computed.plan(), keys)
        });
        let pick = |columns: Vec<Column>, form| {
            let origin = |column: &Column| {
                let position = |input: &Plan| input.columns().iter().position(|given| given.id == column.id);
                position(&left).map(Origin::Left).or_else(|| position(&right).map(Origin::Right))
            };
            Picked {
                origins: columns.iter().map(|column| origin(column).unwrap_or(Origin::Mark)).collect(),
                columns,
                form,
            }
        };
        let residual = condition.residual.as_ref().map(|residual| {
            let (read, given) = (residual.columns(), left.columns().iter().chain(right.columns()));
            let columns: Vec<_> = given.filter(|column| read.contains(&column.id)).cloned().collect();
            let kernel = Projection::new(query, &columns, std::slice::from_ref(residual));
            (pick(columns, Form::Any), kernel)
        });
        let output = pick(plan.columns().to_vec(), form);
        let bounds = condition.bounds.as_ref().map(|bounds| Sides::of(query, bounds, [&left, &right]));
        Join { query: query.clone(), kind, left, right, left_keys, right_keys, residual, bounds, output }
    }

    /// Whether held rows come out by themselves, which they can only after all the others have streamed past.
    fn ends_with_held_rows(&self) -> bool {
        use JoinKind::*;
        matches!(self.kind, Right | Full | RightSemi | RightAnti | RightMark)
    }

    /// The left input, perhaps without rows whose integer or date keys lie outside the range of the `held` ones.
    fn narrowed_left(&self, condition: &JoinCondition, held: &[Held]) -> Plan {
        let mut left = self.left.clone();
        for (JoinKey { sides, .. }, key) in condition.keys.iter().zip(&self.right_keys.0) {
            let has_range = !key.null_safe && (key.data_type.is_integral() || key.data_type == DataType::Date);
            let Some(column) = sides[0].as_column().filter(|_| has_range) else { continue };
            let arrays = held.iter().flat_map(Held::in_memory).map(|batch| batch.column(key.position));
            let each = arrays.filter_map(|array| ends(&integers(array)?, array.nulls()));
            if let Some((least, greatest)) = each.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
                left = within_key_range(&left, column, &(least..=greatest));
            }
        }
        left
    }
}

fn table_bytes(held: &Held) -> usize {
    held.bytes + held.rows * ENTRY_BYTES
}

/// For each row, one of `count` buckets: the same for equal keys, on either side.
fn buckets(keys: &Keys, batch: &RecordBatch, count: usize) -> Result<Vec<u32>> {
    let keys = keys.bytes(batch.columns())?;
    // Rows that can match nothing are often many, and may go anywhere.
    let hashes = (0..).zip(&keys).map(|(row, key)| key.map_or(row, |key| FixedState::default().hash_one(key)));
    Ok(hashes.map(|hash| (hash % count as u64) as u32).collect())
}
