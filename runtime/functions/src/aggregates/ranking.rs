//! Exact percentiles of one group's values.

use firesteel_ir::Fault;

/// For up to this many percentiles, selecting each is quicker than sorting.
const MAX_SELECTED: usize = 8;
const NEGATIVE: Fault = Fault::new(
    "IllegalArgument",
    "NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION",
    "Found a negative value in the frequency expression.",
);

/// Each value is an integer of the same order.
pub(super) enum Ranking {
    Unsorted(Vec<i64>),
    /// With how many values there are up to and including each.
    Sorted(Vec<(i64, i64)>),
}

impl Ranking {
    pub fn new(
        values: impl Iterator<Item = f64>,
        frequencies: Option<impl Iterator<Item = i64>>,
        percentiles: usize,
    ) -> Result<Ranking, Fault> {
        let keys = values.map(|value| flip_negative(if value.is_nan() { f64::NAN } else { value }.to_bits() as i64));
        let mut counted: Vec<(i64, i64)> = match frequencies {
            None if percentiles <= MAX_SELECTED => return Ok(Ranking::Unsorted(keys.collect())),
            None => keys.map(|key| (key, 1)).collect(),
            Some(frequencies) => keys.zip(frequencies).collect(),
        };
        counted.sort_unstable_by_key(|(key, _)| *key);
        let mut count = 0i64;
        for (_, frequency) in &mut counted {
            count = count.saturating_add(Some(*frequency).filter(|frequency| *frequency >= 0).ok_or(NEGATIVE)?);
            *frequency = count;
        }
        Ok(Ranking::Sorted(counted))
    }

    /// None if there is no value.
    pub fn percentile(&mut self, fraction: f64) -> Option<f64> {
        let count = match self {
            Ranking::Unsorted(keys) => keys.len() as i64,
            Ranking::Sorted(counted) => counted.last()?.1,
        };
        let last = Some(count - 1).filter(|last| *last >= 0)?;
        let position = last as f64 * fraction;
        let (lower, higher) = (position.floor(), position.ceil());
        let [below, above] =
            self.with_next((lower as i64).min(last)).map(|key| f64::from_bits(flip_negative(key) as u64));
        Some(if lower == higher || below == above {
            below
        } else {
            (higher - position) * below + (position - lower) * above
        })
    }

    /// The value of this rank, and the one after it unless it is the last.
    fn with_next(&mut self, rank: i64) -> [i64; 2] {
        match self {
            Ranking::Unsorted(keys) => {
                let (_, key, later) = keys.select_nth_unstable(rank as usize);
                [*key, *later.iter().min().unwrap_or(key)]
            }
            Ranking::Sorted(counted) => [rank, rank + 1]
                .map(|rank| counted[counted.partition_point(|(_, reached)| *reached <= rank).min(counted.len() - 1)].0),
        }
    }
}

/// Maps a float's bits to an integer of the same order, and back.
fn flip_negative(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}
