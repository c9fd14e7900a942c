//! Greenwald and Khanna's quantile summary, with the batch size and the rounding that make its answers Spark's.

/// Values are sorted and taken in this many at a time.
const BATCH: usize = 50_000;

pub struct Summary {
    samples: Vec<Sample>,
    count: i64,
    relative_error: f64,
}

#[derive(Clone, Copy)]
struct Sample {
    value: f64,
    /// How far its least possible rank is past that of the sample before.
    gap: i64,
    /// How far its greatest possible rank is past its least.
    slack: i64,
}

impl Summary {
    pub fn of(mut values: impl Iterator<Item = f64>, relative_error: f64) -> Summary {
        let mut summary = Summary { samples: Vec::new(), count: 0, relative_error };
        while let batch @ [_, ..] = &mut values.by_ref().take(BATCH).collect::<Vec<_>>()[..] {
            batch.sort_unstable_by(|x, y| x.is_nan().cmp(&y.is_nan()).then(x.total_cmp(y)));
            summary.insert(batch);
            summary.compress();
        }
        summary
    }

    /// None if there were no values.
    pub fn quantile(&self, fraction: f64) -> Option<f64> {
        let (first, last) = self.samples.first().zip(self.samples.last())?;
        if fraction <= self.relative_error {
            return Some(first.value);
        }
        let tolerance = self.samples.iter().map(|sample| sample.gap + sample.slack).max()? / 2;
        let (rank, mut least) = ((fraction * self.count as f64).ceil() as i64, 0);
        let is_near = |sample: &&Sample| {
            least += sample.gap;
            (least + sample.slack - tolerance..=least + tolerance).contains(&rank)
        };
        let found = self.samples.iter().find(is_near).filter(|_| fraction < 1.0 - self.relative_error);
        Some(found.unwrap_or(last).value)
    }

    fn widest_span(&self) -> f64 {
        2.0 * self.relative_error * self.count as f64
    }

    fn insert(&mut self, sorted: &[f64]) {
        let mut old = std::mem::take(&mut self.samples).into_iter().peekable();
        for (position, &value) in sorted.iter().enumerate() {
            self.samples.extend(std::iter::from_fn(|| old.next_if(|sample| sample.value <= value)));
            self.count += 1;
            let is_at_an_end = self.samples.is_empty() || (old.peek().is_none() && position + 1 == sorted.len());
            self.samples.push(Sample {
                value,
                gap: 1,
                slack: if is_at_an_end { 0 } else { self.widest_span() as i64 },
            });
        }
        self.samples.extend(old);
    }

    /// Merges each sample but the first into the next, where that leaves its rank certain enough.
    fn compress(&mut self) {
        let (mut kept, widest) = (Vec::<Sample>::new(), self.widest_span());
        for (position, sample) in self.samples.iter().enumerate().rev() {
            match kept.last_mut() {
                Some(next) if position > 0 && ((sample.gap + next.gap + next.slack) as f64) < widest => {
                    next.gap += sample.gap
                }
                _ => kept.push(*sample),
            }
        }
        kept.reverse();
        self.samples = kept;
    }
}
