//! A list as a loop that is yet to be built, so that a chain of list functions is one loop.

use firesteel_ir::{Builder, Reg};
use firesteel_types::{DataType, with_stack};
use firesteel_values::{ListBuilder, Value};

use super::Site;

/// Room that a list of unknown length starts with.
const FIRST_CAPACITY: i64 = 8;

/// Builds the loop's body from an index and an element.
pub(crate) type Sink<'s> = Box<dyn FnOnce(Reg, Value) + 's>;

pub(crate) struct Stream<'a> {
    /// A NULL list has no elements.
    pub valid: Reg,
    /// No fewer than the elements, where that is known.
    pub most: Option<Reg>,
    run: Box<dyn FnOnce(Sink<'_>) + 'a>,
}

impl<'a> Stream<'a> {
    pub fn new(valid: Reg, most: Option<Reg>, run: impl FnOnce(Sink<'_>) + 'a) -> Stream<'a> {
        Stream { valid, most, run: Box::new(run) }
    }

    pub fn of(b: &'a Builder, list: &Value) -> Stream<'a> {
        // What lies under a NULL must not reach a lambda.
        let length = b.select(list.valid, list.list().length, 0);
        let elements = list.list().clone();
        Stream::new(list.valid, Some(length), move |sink| {
            b.for_range(0, length, |index, _| sink(index, elements.get(b, index)))
        })
    }

    pub fn each(self, body: impl FnOnce(Reg, Value)) {
        with_stack(|| (self.run)(Box::new(|index, element| with_stack(|| body(index, element)))));
    }

    pub fn map(self, change: impl FnOnce(Reg, Value) -> Value + 'a) -> Stream<'a> {
        Stream::new(self.valid, self.most, |sink| self.each(|index, element| sink(index, change(index, element))))
    }

    pub fn filter(self, b: &'a Builder, keep: impl FnOnce(Reg, &Value) -> Reg + 'a) -> Stream<'a> {
        Stream::new(self.valid, self.most, |sink| {
            let sink = numbering(b, sink);
            self.each(|index, element| b.when(keep(index, &element), || sink(element)));
        })
    }

    /// The elements of each element in turn. None of those may be NULL.
    pub fn flatten(self, b: &'a Builder) -> Stream<'a> {
        Stream::new(self.valid, None, |sink| {
            let sink = numbering(b, sink);
            self.each(|_, inner| Stream::of(b, &inner).each(|_, element| sink(element)));
        })
    }

    /// The index of the first element whose `test` is true, or -1, and whether that is known: it is
    /// not for a NULL list, nor if none is found and some test was NULL. The loop stops at the find,
    /// unless it `must_finish` because making a later element can fail.
    pub fn search(self, b: &Builder, must_finish: bool, test: impl FnOnce(Reg, Value) -> Value) -> (Reg, Reg) {
        let (valid, found, all_known) = (self.valid, b.var(-1), b.var(true));
        b.block(|done| {
            self.each(|index, element| {
                b.when(b.or(!must_finish, b.lt(found, 0)), || {
                    let verdict = test(index, element);
                    b.set(all_known, b.and(all_known, verdict.valid));
                    b.when(verdict.is_true(b), || {
                        b.set(found, index);
                        b.exit_if(!must_finish, done);
                    });
                });
            });
        });
        (b.get(found), b.and(valid, b.or(b.ge(found, 0), all_known)))
    }

    /// Makes the list that is the result of `site`.
    pub fn collect(self, site: &Site) -> Value {
        let (valid, element) = (self.valid, site.result().element().unwrap_or(DataType::Null).shape());
        let list = match self.most {
            Some(most) => ListBuilder::at_most(site, element, most),
            None => ListBuilder::new(site, element, FIRST_CAPACITY),
        };
        self.each(|_, element| list.push(site, &element));
        Value::new(valid, list.list(site))
    }
}

/// Gives `sink` its elements with indexes counted from zero. Call this before the loop.
fn numbering<'s>(b: &'s Builder, sink: Sink<'s>) -> impl FnOnce(Value) + 's {
    let next = b.var(0);
    move |element| {
        let index = b.get(next);
        b.set(next, b.add(index, 1));
        sink(index, element);
    }
}
