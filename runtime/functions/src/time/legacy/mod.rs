//! Datetime patterns under `spark.sql.legacy.timeParserPolicy=LEGACY`: Java's `SimpleDateFormat`, in US English.

mod days;
mod read;
mod write;

use std::sync::Arc;

use firesteel_ir::Fault;

use crate::text::fault;

/// Which of Java's two formatters Spark uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Legacy {
    /// `SimpleDateFormat`, for functions. A field must be in its range, and `S` counts milliseconds.
    Strict,
    /// `FastDateFormat`, for CSV and JSON. A field carries over into the next, and `S` is a digit of the fraction.
    Lenient,
}

#[derive(Clone)]
pub struct LegacyPattern {
    items: Arc<[Item]>,
    kind: Legacy,
}

enum Item {
    Literal(char),
    /// A letter and how often it is repeated.
    Field(char, usize),
}

impl LegacyPattern {
    pub fn compile(text: &str, kind: Legacy) -> Result<LegacyPattern, Fault> {
        let items = items_of(text).ok_or_else(|| {
            let message = format!("Unrecognized datetime pattern under the LEGACY time parser policy: '{text}'.");
            fault("Runtime", "INVALID_DATETIME_PATTERN.WITH_SUGGESTION", message)
        })?;
        Ok(LegacyPattern { items: items.into(), kind })
    }

    pub fn shows_zone_name(&self) -> bool {
        self.items.iter().any(|item| matches!(item, Item::Field('z', _)))
    }

    /// The units of `S` in a second.
    fn ticks_per_second(&self) -> i128 {
        let digits = |item: &Item| if let Item::Field('S', count) = item { *count } else { 0 };
        match self.kind {
            Legacy::Strict => 1000,
            Legacy::Lenient => 10_i128.pow(self.items.iter().map(digits).sum::<usize>().min(18) as u32),
        }
    }
}

impl Item {
    fn is_number(&self) -> bool {
        match *self {
            Item::Literal(_) | Item::Field('G' | 'E' | 'a' | 'z' | 'Z' | 'X', _) => false,
            Item::Field(letter, count) => count < 3 || !matches!(letter, 'M' | 'L'),
        }
    }
}

fn items_of(text: &str) -> Option<Vec<Item>> {
    let (mut letters, mut items, mut is_quoted) = (text.chars().peekable(), Vec::new(), false);
    while let Some(letter) = letters.next() {
        if letter == '\'' && letters.next_if_eq(&'\'').is_none() {
            is_quoted = !is_quoted;
        } else if is_quoted || !letter.is_ascii_alphabetic() {
            items.push(Item::Literal(letter));
        } else {
            let count = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
            let is_known = "GyYMLwWDdFEuaHkKhmsSzZ".contains(letter) || (letter == 'X' && count <= 3);
            items.push(is_known.then_some(Item::Field(letter, count))?);
        }
    }
    (!is_quoted).then_some(items)
}
