//! Gives a row's keys one 64-bit code, which is equal to a held row's just where the keys match.
//!
//! An integer key is numbered within the range that the held rows span, and any other among their
//! distinct values. Those numbers are the digits of the code.

use arrow::array::{Array, ArrayRef, BinaryArray};
use arrow::buffer::NullBuffer;
use firesteel_types::{DataType, Error, Result};

use crate::gather::{dictionary_parts, widen};
use crate::relational::distinct::{ABSENT, Distinct};
use crate::relational::keys::{bytes, encoded, ends, integers};

/// One input's keys.
pub(super) struct Keys(pub Vec<Key>);

pub(super) struct Key {
    pub position: usize,
    pub data_type: DataType,
    /// Whether NULL matches NULL.
    pub null_safe: bool,
}

pub(super) enum Coding {
    /// A digit for each key.
    Digits(Vec<Digit>),
    /// All keys as one value, where their digits would pass 64 bits.
    Together(Distinct),
}

pub(super) struct Digit {
    numbering: Numbering,
    /// Of the values. One more stands for NULL where that matches.
    count: u64,
}

enum Numbering {
    From(i64),
    Among(Distinct),
}

/// For each row, a number below `count` or [`ABSENT`] if it can match nothing.
pub(super) struct Codes {
    pub codes: Vec<u64>,
    pub count: u64,
}

impl Coding {
    /// Also returns the codes of the held `columns`.
    pub fn new(keys: &Keys, columns: &[ArrayRef], rows: usize) -> Result<(Coding, Codes)> {
        let each = keys.0.iter().map(|key| Digit::new(key, &columns[key.position]));
        let (digits, codes): (Vec<_>, Vec<_>) = each.collect::<Result<_>>()?;
        if codes.iter().try_fold(1u64, |all, digit| all.checked_mul(digit.count)).is_some() {
            return Ok((Coding::Digits(digits), combined(codes, rows)));
        }
        let (distinct, codes) = Distinct::of(keys.bytes(columns)?);
        let count = distinct.first_rows.len() as u64;
        Ok((Coding::Together(distinct), Codes { codes, count }))
    }

    pub fn codes(&self, keys: &Keys, columns: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
        Ok(match self {
            Coding::Digits(digits) => {
                let each = digits.iter().zip(&keys.0).map(|(digit, key)| digit.codes(key, &columns[key.position]));
                combined(each.collect::<Result<_>>()?, rows).codes
            }
            Coding::Together(distinct) => distinct.numbers(&keys.bytes(columns)?),
        })
    }
}

/// Without keys all rows have the same code, which makes the join a nested loop.
fn combined(digits: Vec<Codes>, rows: usize) -> Codes {
    let all = digits.into_iter().reduce(|Codes { mut codes, count }, digit| {
        let append = |(code, next): (&mut u64, u64)| *code = code.saturating_mul(digit.count).saturating_add(next);
        codes.iter_mut().zip(digit.codes.iter().copied()).for_each(append);
        Codes { codes, count: count * digit.count }
    });
    all.unwrap_or_else(|| Codes { codes: vec![0; rows], count: 1 })
}

impl Digit {
    fn new(key: &Key, held: &ArrayRef) -> Result<(Digit, Codes)> {
        let range = integers(held).map(|values| ends(&values, held.logical_nulls().as_ref()).unwrap_or_default());
        if let Some((least, greatest)) = range.filter(|(least, greatest)| greatest.abs_diff(*least) < ABSENT - 2) {
            let digit = Digit { numbering: Numbering::From(least), count: greatest.abs_diff(least) + 1 };
            return digit.codes(key, held).map(|codes| (digit, codes));
        }
        let (distinct, numbers) = Distinct::of(bytes(held)?);
        let digit = Digit { count: distinct.first_rows.len().max(1) as u64, numbering: Numbering::Among(distinct) };
        let codes = digit.with_nulls(key, held, numbers);
        Ok((digit, codes))
    }

    fn codes(&self, key: &Key, array: &ArrayRef) -> Result<Codes> {
        let numbers = match &self.numbering {
            Numbering::From(least) => {
                let values = integers(array).or_else(|| integers(&widen(array, &key.data_type).ok()?));
                let number =
                    |value: &i64| Some(value.wrapping_sub(*least) as u64).filter(|number| *number < self.count);
                let values = values.ok_or_else(|| Error::internal("a join's keys differ in type"))?;
                values.iter().map(|value| number(value).unwrap_or(ABSENT)).collect()
            }
            Numbering::Among(distinct) => match dictionary_parts(array) {
                Some((entries, values)) if values.len() < entries.len() => {
                    let numbers = distinct.numbers(&bytes(values)?);
                    entries.values().iter().map(|entry| numbers[*entry as usize]).collect()
                }
                _ => distinct.numbers(&bytes(&widen(array, &key.data_type)?)?),
            },
        };
        Ok(self.with_nulls(key, array, numbers))
    }

    fn with_nulls(&self, key: &Key, array: &ArrayRef, mut codes: Vec<u64>) -> Codes {
        if let Some(nulls) = array.logical_nulls() {
            (!nulls.inner()).set_indices().for_each(|row| codes[row] = if key.null_safe { self.count } else { ABSENT });
        }
        Codes { codes, count: self.count + u64::from(key.null_safe) }
    }
}

impl Keys {
    /// For each row, bytes that are equal where keys match, or NULL if it can match nothing.
    pub fn bytes(&self, columns: &[ArrayRef]) -> Result<BinaryArray> {
        let arrays = self.0.iter().map(|key| widen(&columns[key.position], &key.data_type));
        let (offsets, values, _) = encoded(&arrays.collect::<Result<Vec<_>>>()?)?.into_parts();
        let nulls = self.0.iter().filter(|key| !key.null_safe).map(|key| columns[key.position].logical_nulls());
        let nulls = nulls.fold(None, |all, nulls| NullBuffer::union(all.as_ref(), nulls.as_ref()));
        Ok(BinaryArray::try_new(offsets, values, nulls)?)
    }
}
