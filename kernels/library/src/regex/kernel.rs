//! Matching in a kernel: inline where a row's text allows it, and otherwise through an engine.
//!
//! Where an engine gives up, a Python pattern replays the row and a Java pattern fails it.

use std::ops::Range;

use firesteel_ir::{Builder, Element, Fault, Operand, Reg};
use firesteel_values::{Bytes, BytesBuilder, Data, List, ListBuilder, Shape, Slot, Value, choose};

use super::plan::Plan;
use super::tree::{Assumptions, FINAL_BREAK_BYTES};
use super::{Dialect, GaveUp, Piece, Regex, Template, dfa};
use crate::routine::{self, Args};
use crate::text::{self, ByteSet, CharSet, slice_between};

impl From<GaveUp> for Fault {
    fn from(_: GaveUp) -> Fault {
        let message = "firesteel does not support a regular expression that is this large or backtracks this much.";
        Fault::new("UnsupportedOperation", "UNSUPPORTED_BY_FIRESTEEL", message)
    }
}

impl Regex {
    /// Whether the pattern matches anywhere in `text`.
    pub fn is_match(&self, b: &Builder, text: &Bytes) -> Reg {
        let by_engine = || {
            let regex = self.clone();
            let body = move |args: &Args| regex.matches(&args.text(0)).ok();
            self.answered(b, routine::compute(b, "regex_matches", &[text.clone().into()], body)).reg()
        };
        if self.0.inline.is_some() {
            let inline = |plan: &Plan| {
                let found = b.var(false);
                let gave_up = plan.for_each_match(b, text, 1, |_, done| {
                    b.set(found, true);
                    b.exit(done);
                });
                (Value::of(b, b.get(found)), gave_up)
            };
            return self.inline_or(b, text, inline, || Value::of(b, by_engine())).reg();
        }
        match self.0.dfa.get_or_init(|| dfa::Table::new(&self.0.tree, self.0.useful)) {
            Some(table) => b.choose(holds(b, self.0.useful, text), || table.is_match(b, text), by_engine),
            None => by_engine(),
        }
    }

    /// The first match, or NULL: a struct of the first `groups` groups, from the whole match on.
    /// Each is a slice of `text`, so its address tells its offset, or NULL if it took no part.
    pub fn search(&self, b: &Builder, text: &Bytes, groups: usize) -> Value {
        let shape = match_shape(groups);
        let inline = |plan: &Plan| {
            let found = Slot::holding(b, &Value::null(b, &shape));
            let gave_up = plan.for_each_match(b, text, groups, |bounds, done| {
                found.set(b, &match_value(b, plan, text, bounds));
                b.exit(done);
            });
            (found.get(b), gave_up)
        };
        let by_engine = || {
            let matches = self.find_by_engine(b, text, groups, b.reg(1));
            choose(b, b.gt(matches.length, 0), || matches.get(b, 0), || Value::null(b, &shape))
        };
        with_ascii(self.inline_or(b, text, inline, by_engine), text.ascii)
    }

    /// The first `limit` matches, or all if that is negative, each as [`Regex::search`] gives it.
    pub fn find_all(&self, b: &Builder, text: &Bytes, groups: usize, limit: impl Operand) -> List {
        let limit = b.reg(limit);
        let inline = |plan: &Plan| {
            let matches = ListBuilder::new(b, match_shape(groups), 4);
            let gave_up = plan.for_each_match(b, text, groups, |bounds, done| {
                b.exit_if(b.eq(matches.list(b).length, limit), done);
                matches.push(b, &match_value(b, plan, text, bounds));
            });
            (Value::of(b, matches.list(b)), gave_up)
        };
        let matches = self.inline_or(b, text, inline, || Value::of(b, self.find_by_engine(b, text, groups, limit)));
        let ascii = text.ascii;
        matches.list().map(match_shape(groups), move |_, found| with_ascii(found, ascii))
    }

    /// Replaces the first `limit` matches, or all if that is negative.
    pub fn replace(&self, b: &Builder, text: &Bytes, template: &Template, limit: impl Operand) -> Bytes {
        let limit = b.reg(limit);
        let by_engine = || {
            let (regex, template) = (self.clone(), template.clone());
            let body = move |args: &Args, out: &mut Vec<u8>| {
                regex.write_replaced(&args.text(0), &template, args.int(1), out, |size| args.check_size(size)).ok()
            };
            self.answered(b, routine::write(b, "regex_replace", &[text.clone().into(), Data::Scalar(limit)], body))
        };
        let replaces_all = b.known_int(limit).is_some_and(|limit| limit < 0);
        let bytewise = self.0.inline.as_ref().and_then(|plan| plan.only_set.as_ref()).filter(|_| replaces_all);
        let by_matches = || self.inline_or(b, text, |plan| replace_inline(b, plan, text, template, limit), by_engine);
        let by_bytes = |bytes: Option<ByteSet>, set: &CharSet, change: &dyn Fn(ByteSet, &Bytes) -> Bytes| match bytes {
            Some(bytes) => Value::of(b, change(bytes, text)),
            None => {
                let in_ascii = || Value::of(b, change(set.ascii_bytes(), &text.clone().with_ascii(b.reg(true))));
                choose(b, text::is_ascii(b, text), in_ascii, by_matches)
            }
        };
        let replaced = match (bytewise, &template.0[..]) {
            (Some((set, _)), []) => by_bytes(set.as_bytes(), set, &|bytes, text| bytes.remove(b, text)),
            (Some((set, false)), [Piece::Text(new)]) if new.len() == 1 => {
                let narrow = set.as_bytes().filter(|bytes| !bytes.overlaps(ByteSet::NON_ASCII));
                by_bytes(narrow, set, &|bytes, text| bytes.substitute(b, text, new.as_bytes()[0]))
            }
            _ => by_matches(),
        };
        replaced.bytes().clone()
    }

    /// `inline` gives its result, and whether it gave up.
    fn inline_or(
        &self,
        b: &Builder,
        text: &Bytes,
        inline: impl FnOnce(&Plan) -> (Value, Reg),
        by_engine: impl FnOnce() -> Value,
    ) -> Value {
        let Some(plan) = &self.0.inline else { return by_engine() };
        let (result, gave_up) = inline(plan);
        let suits = holds(b, Assumptions { ascii: false, no_final_break: plan.needs_no_final_break }, text);
        choose(b, b.and(suits, b.not(gave_up)), || result, by_engine)
    }

    fn find_by_engine(&self, b: &Builder, text: &Bytes, groups: usize, limit: Reg) -> List {
        let regex = self.clone();
        let body =
            move |args: &Args, out: &mut Vec<u8>| regex.write_bounds(args.bytes(0), 0..groups, args.int(1), out).ok();
        let bounds = routine::write(b, "regex_find", &[text.clone().into(), Data::Scalar(limit)], body);
        matches_within(b, text, self.answered(b, bounds).bytes(), groups)
    }

    /// For a routine: writes where `groups` lie in each of the first `limit` matches, or in all if
    /// that is negative. [`matches_within`] reads it back.
    pub fn write_bounds(
        &self,
        text: &[u8],
        groups: Range<usize>,
        mut limit: i64,
        out: &mut Vec<u8>,
    ) -> Result<(), GaveUp> {
        if limit == 0 {
            return Ok(());
        }
        self.each_match(&routine::decode(text), groups.end, |spans| {
            for span in groups.clone().map(|group| spans.group(group)) {
                // Decoding malformed text lengthens it.
                let bounds =
                    span.map_or([-1; 2], |span| [span.start, span.end].map(|bound| bound.min(text.len()) as i64));
                bounds.iter().for_each(|bound| out.extend_from_slice(&bound.to_le_bytes()));
            }
            limit = limit.saturating_sub(1);
            limit != 0
        })
    }

    /// An engine's result, which is NULL where it gave up.
    fn answered(&self, b: &Builder, result: Value) -> Value {
        match self.0.dialect {
            Dialect::Java => b.fail_if(b.not(result.valid), &GaveUp.into()),
            Dialect::Python(_) => b.replay_if(b.not(result.valid)),
        }
        result.non_null(b)
    }
}

/// The matches that [`Regex::write_bounds`] wrote, each as a struct of `groups` slices of `text`.
pub fn matches_within(b: &Builder, text: &Bytes, bounds: &Bytes, groups: usize) -> List {
    let (address, text, stride) = (bounds.address, text.clone(), groups as i64 * 16);
    List::view(b.div_unsigned(bounds.length, stride), match_shape(groups), move |b, index| {
        let bound = |slot| b.read(b.at(Element::I64, b.add(address, b.mul(index, stride)), slot));
        let group = |group: i64| {
            let (start, end) = (bound(group * 2), bound(group * 2 + 1));
            Value::new(b.ge(start, 0), slice_between(b, &text, start, end))
        };
        Value::of(b, (0..groups as i64).map(group).collect::<Vec<_>>())
    })
}

fn replace_inline(b: &Builder, plan: &Plan, text: &Bytes, template: &Template, limit: Reg) -> (Value, Reg) {
    let (replaced, copied, left) = (BytesBuilder::new(b, b.add(b.mul(text.length, 2), 16)), b.var(0), b.var(limit));
    let gave_up = plan.for_each_match(b, text, template.groups(), |bounds, done| {
        if b.known_int(limit).is_none_or(|limit| limit >= 0) {
            b.exit_if(b.eq(left, 0), done);
            b.increment(left, -1);
        }
        replaced.push(b, &slice_between(b, text, copied, bounds[0]));
        for piece in &template.0 {
            match piece {
                Piece::Text(literal) => replaced.push(b, &Bytes::literal(b, literal.as_bytes())),
                Piece::Group(group) => {
                    replaced.push(b, &slice_between(b, text, bounds[group * 2], bounds[group * 2 + 1]))
                }
            }
        }
        b.set(copied, bounds[1]);
    });
    replaced.push(b, &text::slice_from(b, text, copied));
    let adds_only_ascii = template.0.iter().all(|piece| !matches!(piece, Piece::Text(literal) if !literal.is_ascii()));
    (Value::of(b, replaced.bytes(b).with_ascii(b.and(text.ascii, adds_only_ascii))), gave_up)
}

fn holds(b: &Builder, assumed: Assumptions, text: &Bytes) -> Reg {
    let mut holds = if assumed.ascii { text::is_ascii(b, text) } else { b.reg(true) };
    if assumed.no_final_break {
        let last = text.word(b, b.max(b.sub(text.length, 1), 0));
        holds = b.and(holds, b.not(ByteSet::of(FINAL_BREAK_BYTES).test(b, last)));
    }
    holds
}

fn match_shape(groups: usize) -> Shape {
    Shape::of_fields(vec![Shape::Bytes; groups])
}

fn match_value(b: &Builder, plan: &Plan, text: &Bytes, bounds: &[Reg]) -> Value {
    let took_part = |start: Reg| b.or(!plan.has_choice(), b.ge(start, 0));
    let group = |pair: &[Reg]| Value::new(took_part(pair[0]), slice_between(b, text, pair[0], pair[1]));
    Value::of(b, bounds.chunks(2).map(group).collect::<Vec<_>>())
}

fn with_ascii(found: Value, ascii: Reg) -> Value {
    let groups = found.fields().iter().map(|group| Value::new(group.valid, group.bytes().clone().with_ascii(ascii)));
    Value::new(found.valid, groups.collect::<Vec<_>>())
}
