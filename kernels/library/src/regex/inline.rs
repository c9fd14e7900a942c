//! Matches a [`Plan`] in IR. What follows a step lies inside that step's loop, so a failure goes
//! back to the last place where there was another way.
//!
//! A row gives up, and is left to an engine, where that would take more than linear time.

use firesteel_ir::{Builder, Element, Label, Reg, Var};
use firesteel_values::Bytes;

use super::plan::{Plan, Run, Step};
use super::tree::Greed;
use crate::text::{self, ByteSet, CharSet};

/// A search may scan each byte this many times; another try counts as some bytes too.
const SCANS_PER_BYTE: i64 = 32;
const BYTES_PER_TRY: i64 = 8;

struct Search<'a> {
    b: &'a Builder,
    text: &'a Bytes,
    /// Where the next attempt starts.
    next: Var,
    /// The bytes that may still be scanned.
    budget: Var,
    gave_up: Var,
    done: Label,
}

/// How far an attempt has come.
#[derive(Clone)]
struct Progress {
    position: Reg,
    /// Where each group starts and ends, or -1.
    bounds: Vec<Reg>,
    /// Whether every attempt that starts here gets this far, and has taken nothing.
    is_leading: bool,
    failed: Label,
}

impl Plan {
    /// Runs `on_match` with the bounds of the groups of each match, and the label that ends the
    /// search. Returns whether it gave up on the way.
    pub fn for_each_match(
        &self,
        b: &Builder,
        text: &Bytes,
        groups: usize,
        on_match: impl FnOnce(&[Reg], Label),
    ) -> Reg {
        let (next, gave_up) = (b.var(0), b.var(false));
        let budget = b.var(b.mul(b.add(text.length, 16), SCANS_PER_BYTE));
        let takes_a_byte = !self.opening.may_skip && !self.opening.may_end;
        b.repeat(|done| {
            let search = Search { b, text, next, budget, gave_up, done };
            let (start, taken, steps) = match &self.steps[..] {
                steps if self.at_start => (b.reg(0), 0, steps),
                [Step::Literal(literal), rest @ ..] => {
                    let found = text::find(b, text, &Bytes::literal(b, literal.as_bytes()), next);
                    b.exit_if(b.lt(found, 0), done);
                    (found, literal.len() as i64, rest)
                }
                steps => {
                    let found = self.opening.starts().find(b, text, next);
                    b.exit_if(b.and(takes_a_byte, b.ge(found, text.length)), done);
                    (found, 0, steps)
                }
            };
            b.set(next, b.add(start, 1));
            b.block(|failed| {
                let bounds = vec![b.reg(-1); groups * 2];
                let begun = Progress { position: b.add(start, taken), bounds, is_leading: taken == 0, failed };
                let matched = |Progress { position: end, mut bounds, .. }| {
                    bounds[..2].copy_from_slice(&[start, end]);
                    b.set(next, if takes_a_byte { end } else { b.max(end, b.add(start, 1)) });
                    on_match(&bounds, done);
                    b.exit(failed);
                };
                search.steps(steps, begun, Box::new(matched));
            });
            b.exit_if(b.or(self.at_start, b.gt(next, text.length)), done);
            if self.may_rescan() {
                search.pay_for_try();
            }
        });
        b.get(gave_up)
    }
}

impl Search<'_> {
    /// Builds `steps` and then `matched`, which ends in a jump.
    fn steps(&self, steps: &[Step], mut at: Progress, matched: Box<dyn FnOnce(Progress) + '_>) {
        let (b, text) = (self.b, self.text);
        for (index, step) in steps.iter().enumerate() {
            let rest = &steps[index + 1..];
            match step {
                Step::Literal(literal) => at.position = self.literal(literal.as_bytes(), &at),
                Step::Run(run) => {
                    let (earliest, end) = self.run_ends(run, &at);
                    if let Some(stops) = run.stops {
                        return self.each_stop(run, stops, [earliest, end], at, |at| self.steps(rest, at, matched));
                    }
                    at.position = end;
                }
                Step::Choice(rows) => return self.each_choice(rows, at, |at| self.steps(rest, at, matched)),
                Step::Mark(slot) => at.bounds.get_mut(*slot).into_iter().for_each(|bound| *bound = at.position),
                Step::Boundary { word, negated } => {
                    let is_word_at = |start: Reg| word.test(b, &text::slice_from(b, text, start));
                    let before = || is_word_at(text::char_start_before(b, text, at.position));
                    let before = b.choose(b.gt(at.position, 0), before, || b.reg(false));
                    let after = b.choose(b.lt(at.position, text.length), || is_word_at(at.position), || b.reg(false));
                    b.exit_if(b.eq(b.xor(before, after), *negated), at.failed);
                }
                Step::End => b.exit_if(b.ne(at.position, text.length), at.failed),
            }
            at.is_leading &= matches!(step, Step::Mark(_) | Step::Boundary { .. });
        }
        matched(at)
    }

    /// Returns the position after it.
    fn literal(&self, literal: &[u8], at: &Progress) -> Reg {
        let b = self.b;
        let end = b.add(at.position, literal.len() as i64);
        b.exit_if(b.gt(end, self.text.length), at.failed);
        let element = [Element::U8, Element::U16, Element::U32, Element::I64][literal.len().min(8).ilog2() as usize];
        let (size, address) = (element.bytes() as usize, b.add(self.text.address, at.position));
        // The last part overlaps the one before it.
        for offset in (0..literal.len()).step_by(size).map(|offset| offset.min(literal.len() - size)) {
            let part = b.read(firesteel_ir::Address { offset: offset as u32, ..b.at(element, address, 0) });
            b.exit_if(b.ne(part, text::word_of(&literal[offset..offset + size])), at.failed);
        }
        end
    }

    /// The first and last places at which the run can stop. It fails if it cannot take enough.
    fn run_ends(&self, run: &Run, at: &Progress) -> (Reg, Reg) {
        let (b, start) = (self.b, at.position);
        let is_narrow = !run.set.first_bytes().overlaps(ByteSet::NON_ASCII);
        let (earliest, end) = if is_narrow || run.min <= 1 {
            // Inside the first character will do, as no stop lies there.
            (b.add(start, i64::from(run.min)), self.take(&run.set, start, run.max).0)
        } else {
            let (earliest, taken) = self.take(&run.set, start, Some(run.min));
            b.exit_if(b.lt(taken, i64::from(run.min)), at.failed);
            (earliest, self.take(&run.set, earliest, run.max.map(|max| max - run.min)).0)
        };
        b.increment(self.budget, b.sub(start, end));
        if at.is_leading && run.max.is_none() {
            // A later start within this run could only stop where this one can.
            b.set(self.next, b.max(end, b.get(self.next)));
        }
        if run.min > 0 {
            b.exit_if(b.lt(end, earliest), at.failed);
        }
        (earliest, end)
    }

    /// Passes up to `most` characters of `set`. Returns where they end and, if there is a limit, how many they are.
    fn take(&self, set: &CharSet, start: Reg, most: Option<u32>) -> (Reg, Reg) {
        let (b, text) = (self.b, self.text);
        let Some(most) = most.map(i64::from) else { return (set.skip(b, text, start), b.reg(0)) };
        let window = text.slice(b, 0, b.min(b.add(start, most), text.length));
        let in_ascii = if most > 1 { set.ascii_bytes().skip(b, &window, start) } else { start };
        let (end, taken) = (b.var(in_ascii), b.var(b.sub(in_ascii, start)));
        let take_one = |done: Label| {
            b.exit_if(b.or(b.ge(taken, most), b.ge(end, text.length)), done);
            let character = text::char_at(b, text, end);
            b.exit_if(b.not(set.test(b, &character)), done);
            b.increment(end, character.length);
            b.increment(taken, 1);
        };
        match most {
            1 => b.block(take_one),
            2.. if set.first_bytes().overlaps(ByteSet::NON_ASCII) => b.when(b.not(text.ascii), || b.repeat(take_one)),
            _ => {}
        }
        (b.get(end), b.get(taken))
    }

    /// Tries `rest` from each place at which the run can stop, in the order of its greed.
    fn each_stop(
        &self,
        run: &Run,
        stops: ByteSet,
        [earliest, end]: [Reg; 2],
        at: Progress,
        rest: impl FnOnce(Progress),
    ) {
        let (b, text, failed) = (self.b, self.text, at.failed);
        let is_lazy = run.greed == Greed::Lazy;
        let stop = b.var(if is_lazy { earliest } else { end });
        b.repeat(|_| {
            if is_lazy {
                b.set(stop, stops.find(b, &text.slice(b, 0, end), stop));
            }
            b.block(|failed| rest(Progress { position: b.get(stop), is_leading: false, failed, ..at }));
            if is_lazy {
                b.exit_if(b.ge(stop, end), failed);
                b.increment(stop, 1);
            } else {
                b.repeat(|found| {
                    b.exit_if(b.le(stop, earliest), failed);
                    b.increment(stop, -1);
                    b.exit_if(stops.test(b, text.byte(b, stop)), found);
                });
            }
            self.pay_for_try();
        });
    }

    /// Tries `rest` after each of `rows` that matches.
    fn each_choice(&self, rows: &[Vec<Step>], at: Progress, rest: impl FnOnce(Progress)) {
        let b = self.b;
        let (untried, position) = (b.var(0), b.var(at.position));
        let bounds: Vec<Var> = at.bounds.iter().map(|bound| b.var(*bound)).collect();
        b.repeat(|_| {
            b.block(|chosen| {
                for (index, row) in (0..).zip(rows) {
                    let choose = |reached: Progress| {
                        b.set(untried, index + 1);
                        b.set(position, reached.position);
                        bounds.iter().zip(reached.bounds).for_each(|(var, bound)| b.set(*var, bound));
                        b.exit(chosen);
                    };
                    b.block(|failed| {
                        b.exit_if(b.gt(untried, index), failed);
                        self.steps(row, Progress { is_leading: false, failed, ..at.clone() }, Box::new(choose));
                    });
                }
                b.exit(at.failed);
            });
            let bounds = bounds.iter().map(|var| b.get(*var)).collect();
            b.block(|failed| rest(Progress { position: b.get(position), bounds, is_leading: false, failed }));
            self.pay_for_try();
        });
    }

    fn pay_for_try(&self) {
        self.b.increment(self.budget, -BYTES_PER_TRY);
        self.b.when(self.b.lt(self.budget, 0), || {
            self.b.set(self.gave_up, true);
            self.b.exit(self.done);
        });
    }
}
