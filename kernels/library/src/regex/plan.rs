//! Patterns that are simple enough to match with byte loops: a row of literals, repeated classes
//! and choices between such rows.

use super::tree::{Anchor, Greed, Node};
use crate::text::{ByteSet, CharSet};

/// A longer pattern is quicker as a table than as code.
const MAX_STEPS: usize = 64;

pub struct Plan {
    pub(super) steps: Vec<Step>,
    pub(super) at_start: bool,
    /// What a match starts with.
    pub(super) opening: Follow,
    /// Whether it holds only for a text that does not end in a line break.
    pub needs_no_final_break: bool,
    /// The set, if the whole pattern is one of its characters, or with `true` a run of them.
    pub only_set: Option<(CharSet, bool)>,
}

#[derive(Clone)]
pub(super) enum Step {
    Literal(String),
    Run(Run),
    /// Tried in order. None of them has a choice of its own, or a run that gives back.
    Choice(Vec<Vec<Step>>),
    /// Records the position as the start or end of a group: slot `2 * group` or the next.
    Mark(usize),
    Boundary {
        word: CharSet,
        negated: bool,
    },
    End,
}

#[derive(Clone)]
pub(super) struct Run {
    pub set: CharSet,
    pub min: u32,
    pub max: Option<u32>,
    pub greed: Greed,
    /// If a match may need less than all that it can take, the bytes before which it can stop.
    pub stops: Option<ByteSet>,
}

/// What the rest of a pattern can do from some place.
#[derive(Clone)]
pub(super) struct Follow {
    /// The characters that it may take first.
    pub first: CharSet,
    /// Whether it may match without any, before some character, or at the end of the text.
    pub may_skip: bool,
    pub may_end: bool,
    never_fails: bool,
}

impl Plan {
    pub fn new(tree: &Node) -> Option<Plan> {
        let mut flattening = Flattening { at_start: false, needs_no_final_break: false, is_first: true };
        let mut steps = Vec::new();
        flattening.add(tree, &mut steps)?;
        let opening =
            settle(&mut steps, Follow { may_skip: true, may_end: true, never_fails: true, ..Follow::of("") })?;
        // After an empty match, Python looks for a longer one at the same place.
        (!opening.may_skip || !tree.may_prefer_empty()).then_some(())?;
        let Flattening { at_start, needs_no_final_break, .. } = flattening;
        Some(Plan { steps, at_start, opening, needs_no_final_break, only_set: only_set(tree) })
    }

    pub fn as_literal(&self) -> Option<&[u8]> {
        if let [Step::Literal(text)] = &self.steps[..] {
            Some(text.as_bytes()).filter(|_| !self.at_start)
        } else {
            None
        }
    }

    pub(super) fn has_choice(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Choice(_)))
    }

    /// Whether attempts from many starts can each scan the same long run, which takes quadratic time.
    pub(super) fn may_rescan(&self) -> bool {
        let mut steps = self.steps.iter().filter(|step| !matches!(step, Step::Mark(_))).skip(1);
        let has_late_run = steps.any(|step| matches!(step, Step::Run(Run { max: None, .. }))) && steps.next().is_some();
        !self.at_start && (has_late_run || self.has_choice())
    }
}

struct Flattening {
    at_start: bool,
    needs_no_final_break: bool,
    /// Whether only groups have opened so far.
    is_first: bool,
}

impl Flattening {
    fn add(&mut self, node: &Node, steps: &mut Vec<Step>) -> Option<()> {
        let is_first = self.is_first;
        self.is_first &= matches!(node, Node::Sequence(_) | Node::Group(..));
        let run = |set: &CharSet, min, max, greed| Step::Run(Run { set: set.clone(), min, max, greed, stops: None });
        match node {
            Node::Set(set) => match (set.only(), steps.last_mut()) {
                (Some(only), Some(Step::Literal(text))) => text.push(only),
                (Some(only), _) => steps.push(Step::Literal(only.into())),
                _ => steps.push(run(set, 1, Some(1), Greed::Greedy)),
            },
            Node::Repeat { item, min, max, greed } => match (as_set(item), *min, *max, *greed) {
                (Some(set), ..) => steps.push(run(set, *min, *max, *greed)),
                (_, 0, Some(1), Greed::Greedy) => steps.push(self.choice([&**item, &Node::Sequence(Vec::new())])?),
                (_, 0, Some(1), Greed::Lazy) => steps.push(self.choice([&Node::Sequence(Vec::new()), &**item])?),
                (_, 1..=8, _, Greed::Greedy | Greed::Lazy) if *max == Some(*min) => {
                    (0..*min).try_for_each(|_| self.add(item, steps))?
                }
                _ => return None,
            },
            Node::Sequence(items) => items.iter().try_for_each(|item| self.add(item, steps))?,
            Node::Either(items) => steps.push(self.choice(items)?),
            Node::Group(group, item) => {
                steps.push(Step::Mark(group * 2));
                self.add(item, steps)?;
                steps.push(Step::Mark(group * 2 + 1));
            }
            Node::Anchor(Anchor::Start) if is_first => self.at_start = true,
            Node::Anchor(anchor @ (Anchor::End | Anchor::LastLineEnd(_))) => {
                self.needs_no_final_break |= !matches!(anchor, Anchor::End);
                steps.push(Step::End);
            }
            Node::Anchor(Anchor::Boundary { word, negated }) => {
                steps.push(Step::Boundary { word: word.clone(), negated: *negated })
            }
            _ => return None,
        }
        (size(steps) <= MAX_STEPS).then_some(())
    }

    /// The choices inside each item are multiplied out, in the order in which they would be tried.
    fn choice<'a>(&mut self, items: impl IntoIterator<Item = &'a Node>) -> Option<Step> {
        let mut all = Vec::new();
        for item in items {
            let (mut steps, mut rows) = (Vec::new(), vec![Vec::new()]);
            self.add(item, &mut steps)?;
            for step in steps {
                let endings = if let Step::Choice(endings) = step { endings } else { vec![vec![step]] };
                rows = rows.iter().flat_map(|row| endings.iter().map(|ending| [&row[..], ending].concat())).collect();
                (rows.len() <= MAX_STEPS).then_some(())?;
            }
            all.extend(rows);
        }
        Some(Step::Choice(all))
    }
}

fn size(steps: &[Step]) -> usize {
    let of_step =
        |step: &Step| if let Step::Choice(rows) = step { rows.iter().map(|row| 1 + size(row)).sum() } else { 1 };
    steps.iter().map(of_step).sum()
}

/// Finds the runs that may have to give characters back. None if one lies in a choice.
fn settle(steps: &mut [Step], mut follow: Follow) -> Option<Follow> {
    for step in steps.iter_mut().rev() {
        follow = match step {
            Step::Literal(text) => Follow::of(&text[..text.ceil_char_boundary(1)]),
            Step::Run(run) => {
                run.stops = (!run.keeps_what_it_takes(&follow)).then(|| follow.starts());
                let rest = if run.min > 0 { Follow::of("") } else { follow };
                Follow { first: rest.first.union(&run.set), ..rest }
            }
            Step::Choice(rows) => rows.iter_mut().try_fold(Follow::of(""), |others, row| {
                let own = settle(row, follow.clone())?;
                row.iter().all(|step| !matches!(step, Step::Run(Run { stops: Some(_), .. }))).then(|| others.or(own))
            })?,
            Step::Mark(_) => follow,
            Step::Boundary { .. } => Follow { never_fails: false, ..follow },
            Step::End => Follow { may_end: true, ..Follow::of("") },
        };
    }
    Some(follow)
}

impl Run {
    /// Whether taking as much as it can is its only way to a match, or the first that is tried and never fails.
    fn keeps_what_it_takes(&self, follow: &Follow) -> bool {
        self.greed == Greed::Possessive
            || self.max == Some(self.min)
            || (self.greed == Greed::Greedy && follow.never_fails)
            || (!follow.may_skip && follow.first.clone().intersection(&self.set).ranges().next().is_none())
    }
}

impl Follow {
    fn of(first: &str) -> Follow {
        Follow { first: CharSet::of(first), may_skip: false, may_end: false, never_fails: false }
    }

    fn or(self, other: Follow) -> Follow {
        Follow {
            first: self.first.union(&other.first),
            may_skip: self.may_skip || other.may_skip,
            may_end: self.may_end || other.may_end,
            never_fails: self.never_fails || other.never_fails,
        }
    }

    /// The bytes before which it may match.
    pub fn starts(&self) -> ByteSet {
        if self.may_skip { ByteSet::CONTINUATIONS.complement() } else { self.first.first_bytes() }
    }
}

fn as_set(node: &Node) -> Option<&CharSet> {
    match node {
        Node::Set(set) => Some(set),
        Node::Sequence(items) if items.len() == 1 => as_set(&items[0]),
        _ => None,
    }
}

fn only_set(tree: &Node) -> Option<(CharSet, bool)> {
    match tree {
        Node::Repeat { item, min: 1, max: None, greed: Greed::Greedy } => Some((as_set(item)?.clone(), true)),
        _ => Some((as_set(tree)?.clone(), false)),
    }
}
