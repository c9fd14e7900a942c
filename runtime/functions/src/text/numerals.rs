//! Numbers as decimal digits that can be rounded and grouped, and `format_number`.

use firesteel_ir::Fault;
use firesteel_library::number::Digits;
use firesteel_library::routine::Args;
use firesteel_types::DataType;
use firesteel_values::Value;

use super::{Compiled, fault, unsupported, written};
use crate::framework::Param::*;
use crate::framework::{Registry, Site};

pub(super) fn declare(r: &mut Registry) {
    r.function("format_number", [Numeric, Int]).returns(DataType::String).nullable().body(|b, [number, places]| {
        let kind = NumberKind::of(b.arg_type(0));
        written(b, &[kind.argument(b, &number), places], move |args, out| {
            let places = usize::try_from(args.int(1)).ok()?;
            args.check_size(places);
            DecimalFormat { grouping: 3, least_whole: 1, places: (places, places), ..DecimalFormat::default() }
                .write(kind, args, out);
            Some(())
        })
    });
    r.function("format_number", [Numeric, Text]).returns(DataType::String).nullable().fails().body(
        |b, [number, pattern]| {
            let (kind, format) = (NumberKind::of(b.arg_type(0)), Compiled::new(b, 1, DecimalFormat::parse));
            written(b, &[kind.argument(b, &number), pattern], move |args, out| {
                format.get(args).map(|format| format.write(kind, args, out))
            })
        },
    );
}

/// How a routine reads a numeric argument.
#[derive(Clone, Copy)]
pub(super) enum NumberKind {
    Floating,
    Exact { scale: u8 },
}

impl NumberKind {
    pub fn of(data_type: &DataType) -> NumberKind {
        match data_type {
            DataType::Float | DataType::Double => NumberKind::Floating,
            DataType::Decimal { scale, .. } => NumberKind::Exact { scale: *scale },
            _ => NumberKind::Exact { scale: 0 },
        }
    }

    pub fn argument(self, b: &Site, number: &Value) -> Value {
        if let NumberKind::Floating = self { number.clone() } else { Value::of(b, number.wide(b)) }
    }

    /// None for NaN and the infinities.
    pub fn read(self, args: &Args, index: usize) -> Option<Numeral> {
        match self {
            NumberKind::Floating => Some(args.float(index)).filter(|value| value.is_finite()).map(Numeral::of_double),
            NumberKind::Exact { scale } => Some(Numeral::of_decimal(args.wide(index), scale)),
        }
    }
}

/// A number as `0.digits` times ten to the power of `point`.
#[derive(Clone)]
pub(super) struct Numeral {
    pub negative: bool,
    /// ASCII, with no zero at either end.
    digits: Vec<u8>,
    pub point: i64,
}

impl Numeral {
    fn new(negative: bool, mut digits: Vec<u8>, point: i64) -> Numeral {
        digits.truncate(digits.iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1));
        Numeral { negative, point: if digits.is_empty() { 0 } else { point }, digits }
    }

    fn of_double(value: f64) -> Numeral {
        let shown = Digits::of_java_double(value);
        Numeral::new(value.is_sign_negative(), shown.digits().to_vec(), i64::from(shown.exponent) + 1)
    }

    pub fn of_decimal(unscaled: i128, scale: u8) -> Numeral {
        let digits = unscaled.unsigned_abs().to_string().into_bytes();
        let point = digits.len() as i64 - i64::from(scale);
        Numeral::new(unscaled < 0, digits, point)
    }

    pub fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    /// How many digits follow the point.
    pub fn places(&self) -> usize {
        (self.digits.len() as i64 - self.point).max(0) as usize
    }

    /// `rounds_tie_up` is told whether the last digit kept is odd.
    pub fn rounded(mut self, places: i64, rounds_tie_up: impl FnOnce(bool) -> bool) -> Numeral {
        let Ok(kept) = usize::try_from(self.point + places) else { return Numeral::new(self.negative, Vec::new(), 0) };
        let goes_up = match self.digits.get(kept..).unwrap_or_default() {
            [b'5'] => rounds_tie_up(kept > 0 && self.digits[kept - 1] % 2 == 1),
            dropped => dropped.first().is_some_and(|digit| *digit >= b'5'),
        };
        self.digits.truncate(kept);
        if goes_up {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(digit) => *digit += 1,
                None => (self.digits, self.point) = (vec![b'1'], self.point + 1),
            }
        }
        Numeral::new(self.negative, self.digits, self.point)
    }

    /// Counted from the first digit after the point.
    pub fn digit(&self, place: i64) -> u8 {
        usize::try_from(self.point + place).ok().and_then(|index| self.digits.get(index)).map_or(b'0', |digit| *digit)
    }

    /// Without a sign. A `grouping` of zero writes no commas.
    pub fn write(&self, least_whole: usize, grouping: usize, places: usize, out: &mut Vec<u8>) {
        for left in (0..self.point.max(least_whole as i64)).rev() {
            out.push(self.digit(-1 - left));
            out.extend((left > 0 && (left as usize).is_multiple_of(grouping)).then_some(b','));
        }
        out.extend((places > 0).then_some(b'.'));
        out.extend((0..places as i64).map(|place| self.digit(place)));
    }
}

/// Java's `DecimalFormat`, without exponents.
#[derive(Clone, Default)]
struct DecimalFormat {
    /// What stands before and after the digits.
    affixes: (String, String),
    negative_affixes: Option<(String, String)>,
    /// Two for a percentage.
    shift: i64,
    grouping: usize,
    least_whole: usize,
    /// The least and the most.
    places: (usize, usize),
}

impl DecimalFormat {
    fn parse(pattern: &str) -> Result<DecimalFormat, Fault> {
        let pattern = if pattern.is_empty() { "#,##0" } else { pattern };
        let (positive, negative) = pattern.split_once(';').unwrap_or((pattern, ""));
        let (prefix, digits, suffix) = split_affixes(positive);
        if suffix.starts_with('E') || pattern.contains(['\'', '¤', '‰']) {
            return Err(unsupported(format_args!("the number pattern '{pattern}'")));
        }
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        if fraction.contains(['.', ','])
            || fraction.contains("#0")
            || whole.replace(',', "").contains("0#")
            || whole.ends_with(',')
        {
            return Err(fault("IllegalArgument", "", format!("Malformed pattern \"{pattern}\"")));
        }
        let (zeros, has_lone_point) =
            (|part: &str| part.matches('0').count(), digits.contains('.') && !digits.contains('0'));
        Ok(DecimalFormat {
            affixes: (prefix.into(), suffix.into()),
            negative_affixes: (!negative.is_empty())
                .then(|| split_affixes(negative))
                .map(|(prefix, _, suffix)| (prefix.into(), suffix.into())),
            shift: if positive.contains('%') { 2 } else { 0 },
            grouping: whole.rsplit_once(',').map_or(0, |(_, group)| group.len()),
            // In a pattern with a point and no zero, the digit next to the point counts as one.
            least_whole: zeros(whole).max((has_lone_point && !whole.is_empty()).into()),
            places: (zeros(fraction).max((has_lone_point && whole.is_empty()).into()), fraction.len()),
        })
    }

    /// Formats the first argument, rounding half to even.
    fn write(&self, kind: NumberKind, args: &Args, out: &mut Vec<u8>) {
        let (numeral, places) = (kind.read(args, 0), self.places.1);
        if numeral.is_none() && args.float(0).is_nan() {
            return out.extend(b"NaN");
        }
        let negative = numeral.as_ref().map_or(args.float(0) < 0.0, |numeral| numeral.negative);
        let own_affixes = self.negative_affixes.as_ref().filter(|_| negative);
        let (prefix, suffix) = own_affixes.unwrap_or(&self.affixes);
        out.extend((negative && own_affixes.is_none()).then_some(b'-').into_iter().chain(prefix.bytes()));
        match numeral {
            None => out.extend("∞".bytes()),
            Some(numeral) => {
                let rounded = match kind {
                    NumberKind::Floating => round_exactly(args.float(0) * 10_f64.powi(self.shift as i32), places),
                    NumberKind::Exact { .. } => {
                        Numeral { point: numeral.point + self.shift, ..numeral }.rounded(places as i64, |is_odd| is_odd)
                    }
                };
                let places = rounded.places().max(self.places.0);
                rounded.write(self.least_whole.max((places == 0).into()), self.grouping, places, out);
            }
        }
        out.extend(suffix.bytes());
    }
}

/// A tie in a double's shortest digits is settled by its exact value.
fn round_exactly(value: f64, places: usize) -> Numeral {
    let last_exact_digit = || format!("{:.places$}", value.abs()).bytes().next_back().unwrap_or_default();
    Numeral::of_double(value.clamp(f64::MIN, f64::MAX))
        .rounded(places as i64, |is_odd| (last_exact_digit() % 2 == 1) != is_odd)
}

fn split_affixes(pattern: &str) -> (&str, &str, &str) {
    const DIGITS: [char; 4] = ['#', '0', ',', '.'];
    let (prefix, rest) = pattern.split_at(pattern.find(DIGITS).unwrap_or(pattern.len()));
    let suffix = rest.trim_start_matches(DIGITS);
    (prefix, &rest[..rest.len() - suffix.len()], suffix)
}
