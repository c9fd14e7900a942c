//! Patterns like `yyyy-MM-dd HH:mm:ss`, in which every byte has its place, formatted and parsed in IR.

use firesteel_ir::{Builder, Element, Reg};
use firesteel_values::Bytes;

use super::{Field, Item, Pattern};
use crate::calendar::{Civil, Clock, days_in_month};
use crate::number::digits_word;
use crate::text::{ByteSet, word_of};

/// A longer one is left to Rust, which keeps the code small.
const MAX_BYTES: usize = 40;

const FIELDS: [Field; 7] =
    [Field::Year, Field::Month, Field::Day, Field::Hour, Field::Minute, Field::Second, Field::Nanosecond];

/// Covers the years 0 to 9999, and text in the pattern's own case. The rest is for [`Pattern`].
pub struct FixedPattern {
    /// The text, with `0` for each digit.
    template: Vec<u8>,
    /// For each of [`FIELDS`], its offset and number of digits.
    places: [Option<(usize, usize)>; 7],
}

impl Pattern {
    pub fn fixed(&self) -> Option<FixedPattern> {
        let mut fixed = FixedPattern { template: Vec::new(), places: [None; 7] };
        for item in self.0.iter() {
            let (field, digits) = match *item {
                Item::Literal(ref text)
                    if !text.contains(|letter: char| letter.is_ascii_digit() || !letter.is_ascii()) =>
                {
                    fixed.template.extend(text.bytes());
                    continue;
                }
                Item::Number { field: Field::Year, least: 4, .. } => (Field::Year, 4),
                Item::Number { field, least: 2, most: 2, .. } => (field, 2),
                // Next to another number, a fraction takes no part in sharing out the digits.
                Item::Fraction(digits @ ..=6) if fixed.template.last() != Some(&b'0') => (Field::Nanosecond, digits),
                _ => return None,
            };
            fixed.add_field(field, digits)?;
        }
        (fixed.template.len() <= MAX_BYTES).then_some(fixed)
    }
}

impl FixedPattern {
    /// The usual form of what a `strptime` format reads, if that has a year.
    pub fn of_strptime(mut format: &[u8]) -> Option<FixedPattern> {
        let mut fixed = FixedPattern { template: Vec::new(), places: [None; 7] };
        loop {
            format = match format {
                [b'%', letter, rest @ ..] => {
                    let field = b"YmdHMSf".iter().position(|known| known == letter)?;
                    fixed.add_field(FIELDS[field], [4, 2, 2, 2, 2, 2, 6][field]).map(|()| rest)?
                }
                [b'%' | b'0'..=b'9' | 0x80.., ..] => return None,
                [literal, rest @ ..] => {
                    fixed.template.push(*literal);
                    rest
                }
                [] => return (fixed.places[0].is_some() && fixed.template.len() <= MAX_BYTES).then_some(fixed),
            }
        }
    }

    fn add_field(&mut self, field: Field, digits: usize) -> Option<()> {
        let place = &mut self.places[FIELDS.iter().position(|known| *known == field)?];
        place.replace((self.template.len(), digits)).is_none().then_some(())?;
        self.template.resize(self.template.len() + digits, b'0');
        Some(())
    }

    /// Whether the pattern can show this date.
    pub fn covers(&self, b: &Builder, days: Reg) -> Reg {
        let new_year = |year| Civil { year, month: 1, day: 1 }.to_days(());
        b.within(days, new_year(0), new_year(10_000) - 1)
    }

    /// A date that it covers, and the microseconds since its midnight.
    pub fn format(&self, b: &Builder, days: Reg, micros: Reg) -> Bytes {
        let (date, clock) = (Civil::of_days(b, days), Clock::of_micros(b, micros));
        let fraction = b.div(clock.microsecond, self.fraction_unit());
        let values = [date.year, date.month, date.day, clock.hour, clock.minute, clock.second, fraction];
        let mut words: Vec<Reg> = self.template.chunks(8).map(|chunk| b.reg(word_of(chunk))).collect();
        for (value, (offset, digits)) in
            values.into_iter().zip(self.places).filter_map(|(value, place)| Some((value, place?)))
        {
            let (text, index, bits) = (digits_word(b, value, digits as u32), offset / 8, offset as i64 % 8 * 8);
            words[index] = b.or(words[index], b.shl(text, bits));
            if offset % 8 + digits > 8 {
                words[index + 1] = b.or(words[index + 1], b.shr_unsigned(text, 64 - bits));
            }
        }
        let address = b.allocate(self.template.len() as i64);
        (0..).zip(words).for_each(|(index, word)| b.store(b.at(Element::I64, address, index), word));
        Bytes::new(b, address, self.template.len() as i64).with_ascii(b.reg(true))
    }

    /// Whether `text` has this very form and names a real time; then its date, and its microseconds since midnight.
    pub fn parse(&self, b: &Builder, text: &Bytes) -> (Reg, Reg, Reg) {
        let mut fits = b.eq(text.length, self.template.len() as i64);
        let mut words = Vec::new();
        for (index, chunk) in (0..).zip(self.template.chunks(8)) {
            let mask = |of_digit| {
                word_of(&chunk.iter().map(|byte| if *byte == b'0' { of_digit } else { 0 }).collect::<Vec<_>>())
            };
            let word = text.word(b, index * 8);
            let has_literals = b.eq(b.and(word, !mask(0x0F)), word_of(chunk));
            fits = b.and(fits, b.and(has_literals, b.eq(ByteSet::DIGITS.marks(b, word), mask(0x80))));
            words.push(word);
        }
        let digit = |offset: usize| b.and(b.shr(words[offset / 8], offset as i64 % 8 * 8), 15);
        let number = |(offset, digits)| {
            (offset..offset + digits).fold(b.reg(0), |number, offset| b.add(b.mul(number, 10), digit(offset)))
        };
        let defaults = [1970, 1, 1, 0, 0, 0, 0];
        let [year, month, day, hour, minute, second, fraction] =
            std::array::from_fn(|field| self.places[field].map_or(b.reg(defaults[field]), number));
        let is_day = b.and(b.within(month, 1, 12), b.lt_unsigned(b.sub(day, 1), days_in_month(b, year, month)));
        let is_time = b.and(b.lt(hour, 24), b.and(b.lt(minute, 60), b.lt(second, 60)));
        let clock = Clock { hour, minute, second, microsecond: b.mul(fraction, self.fraction_unit()) };
        (b.and(fits, b.and(is_day, is_time)), Civil { year, month, day }.to_days(b), clock.to_micros(b))
    }

    /// The microseconds in the fraction's last digit.
    fn fraction_unit(&self) -> i64 {
        10_i64.pow(6 - self.places[6].map_or(0, |(_, digits)| digits as u32))
    }
}
