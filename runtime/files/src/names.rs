//! Matching a schema's fields to the names in a file.

use std::borrow::Cow;

use firesteel_types::{Field, Result, Spelling};
use foldhash::HashMap;

use crate::error::damaged;

/// The position of each name, or `None` for a name that occurs twice.
pub struct NameIndex<'a> {
    spelling: Spelling,
    positions: HashMap<Cow<'a, str>, Option<usize>>,
}

impl<'a> NameIndex<'a> {
    pub fn new(spelling: Spelling, names: impl Iterator<Item = &'a str>) -> NameIndex<'a> {
        let mut positions = HashMap::default();
        for (position, name) in names.enumerate() {
            positions.entry(spelling.key(name)).and_modify(|found| *found = None).or_insert(Some(position));
        }
        NameIndex { spelling, positions }
    }

    pub fn find(&self, field: &Field) -> Result<Option<usize>> {
        match self.positions.get(&*self.spelling.key(&field.name)) {
            Some(None) => Err(damaged(format_args!("Several of its fields match the name `{}`.", field.name))),
            found => Ok(found.copied().flatten()),
        }
    }
}
