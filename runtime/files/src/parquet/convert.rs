//! Which stored types can be read as which of Spark's, and how.

use arrow::datatypes::{ArrowNativeType, DataType as ArrowType};
use firesteel_types::DataType;
use parquet::basic::Type as Physical;

use super::encodings::Layout;
use super::julian::Calendar;
use super::schema::{Leaf, Meaning};
use super::strings::Strings;
use super::values::{Numbers, Sink, Values};

/// The Julian day number of 1970-01-01, from which INT96 timestamps count.
const EPOCH_JULIAN_DAY: i64 = 2_440_588;
pub const MICROS_PER_DAY: i64 = 86_400_000_000;

/// A decoder of `leaf` as `target`, where Spark would read it so.
pub fn values(leaf: &Leaf, target: &DataType, calendar: &Calendar, for_kernel: bool) -> Option<Values> {
    let layout = match leaf.physical {
        Physical::BOOLEAN => Layout::Bit,
        Physical::INT32 | Physical::FLOAT => Layout::Fixed(4),
        Physical::INT64 | Physical::DOUBLE => Layout::Fixed(8),
        Physical::INT96 => Layout::Fixed(12),
        Physical::FIXED_LEN_BYTE_ARRAY => Layout::Fixed(leaf.width),
        Physical::BYTE_ARRAY => Layout::Prefixed,
    };
    let sink = match (leaf.physical, target) {
        (_, DataType::Decimal { precision, scale }) => decimals(leaf, *precision, *scale, for_kernel)?,
        (_, DataType::Timestamp | DataType::TimestampNtz) => timestamps(leaf, target, calendar)?,
        (Physical::BOOLEAN, DataType::Boolean) => each(target, u8::from_le_bytes),
        (Physical::INT32, _) => from_int32(leaf, target, calendar)?,
        (Physical::INT64, DataType::Long | DataType::DayTimeInterval { .. }) => each(target, i64::from_le_bytes),
        (Physical::INT64, DataType::Time { .. }) if leaf.meaning == Meaning::Time => {
            checked(target, |bytes| i64::from_le_bytes(bytes).checked_mul(1000))
        }
        (Physical::FLOAT, DataType::Float) => each(target, f32::from_le_bytes),
        (Physical::FLOAT, DataType::Double) => each(target, |bytes| f64::from(f32::from_le_bytes(bytes))),
        (Physical::DOUBLE, DataType::Double) => each(target, f64::from_le_bytes),
        (Physical::BYTE_ARRAY, DataType::String | DataType::Binary) => Strings::boxed(None, target, 1, for_kernel),
        (Physical::FIXED_LEN_BYTE_ARRAY, DataType::Binary) => Strings::boxed(Some(leaf.width), target, 1, for_kernel),
        _ => return None,
    };
    Some(Values::new(layout, sink))
}

fn from_int32(leaf: &Leaf, target: &DataType, calendar: &Calendar) -> Option<Box<dyn Sink>> {
    let int = i32::from_le_bytes;
    let is_unsigned = matches!(leaf.meaning, Meaning::Unsigned(_));
    Some(match target {
        DataType::Byte => each(target, move |bytes| int(bytes) as i8),
        DataType::Short => each(target, move |bytes| int(bytes) as i16),
        DataType::Date if calendar.is_julian => each(target, move |bytes| Calendar::rebase_day(int(bytes))),
        DataType::Integer | DataType::Date | DataType::YearMonthInterval { .. } => each(target, int),
        DataType::Long if is_unsigned => each(target, |bytes| i64::from(u32::from_le_bytes(bytes))),
        DataType::Long => each(target, move |bytes| i64::from(int(bytes))),
        DataType::Double if !is_unsigned => each(target, move |bytes| f64::from(int(bytes))),
        _ => return None,
    })
}

fn timestamps(leaf: &Leaf, target: &DataType, calendar: &Calendar) -> Option<Box<dyn Sink>> {
    let is_instant = *target == DataType::Timestamp;
    let is_julian = if leaf.physical == Physical::INT96 { calendar.int96_is_julian } else { calendar.is_julian };
    let old_calendar = (is_julian && is_instant).then(|| calendar.clone());
    let rebase = move |micros: i64| old_calendar.as_ref().map_or(Some(micros), |old| old.rebase_instant(micros));
    Some(match (leaf.physical, leaf.meaning) {
        (Physical::INT64, Meaning::Timestamp { micros_per_unit: 1, .. }) if !is_julian => {
            each(target, i64::from_le_bytes)
        }
        (Physical::INT64, Meaning::Timestamp { micros_per_unit, .. }) => {
            checked(target, move |bytes| rebase(i64::from_le_bytes(bytes).checked_mul(micros_per_unit)?))
        }
        (Physical::INT96, _) => checked(target, move |[nanos @ .., a, b, c, d]: [u8; 12]| {
            let days = i64::from(i32::from_le_bytes([a, b, c, d])) - EPOCH_JULIAN_DAY;
            rebase(days.wrapping_mul(MICROS_PER_DAY).wrapping_add(i64::from_le_bytes(nanos) / 1000))
        }),
        (Physical::INT32, Meaning::Date) if !is_instant => checked(target, move |bytes| {
            let day = i32::from_le_bytes(bytes);
            i64::from(if is_julian { Calendar::rebase_day(day) } else { day }).checked_mul(MICROS_PER_DAY)
        }),
        _ => return None,
    })
}

/// A decimal may be read as any type that has room for the digits on both sides of its point.
fn decimals(leaf: &Leaf, precision: u8, scale: u8, for_kernel: bool) -> Option<Box<dyn Sink>> {
    let (stored_precision, stored_scale) = match (leaf.meaning, leaf.physical) {
        (Meaning::Decimal { precision, scale }, _) => (precision, scale),
        (Meaning::Plain | Meaning::Signed(_), Physical::INT32) => (10, 0),
        (Meaning::Plain | Meaning::Signed(_) | Meaning::Unsigned(_), Physical::INT64) => (20, 0),
        _ => return None,
    };
    let added_scale = scale.checked_sub(stored_scale)?;
    if precision.checked_sub(stored_precision)? < added_scale {
        return None;
    }
    let factor = 10_i128.pow(added_scale.into());
    Some(match precision {
        _ if leaf.physical == Physical::BYTE_ARRAY => {
            Strings::boxed(None, &DataType::decimal(precision, scale), factor, false)
        }
        ..=9 if for_kernel => unscaled(leaf, ArrowType::Decimal32(precision, scale as i8), factor, |wide| wide as i32)?,
        ..=18 if for_kernel => {
            unscaled(leaf, ArrowType::Decimal64(precision, scale as i8), factor, |wide| wide as i64)?
        }
        _ => unscaled(leaf, ArrowType::Decimal128(precision, scale as i8), factor, |wide| wide)?,
    })
}

/// The digits of decimals of a fixed width, times `factor`.
fn unscaled<T: ArrowNativeType>(
    leaf: &Leaf,
    target: ArrowType,
    factor: i128,
    narrow: impl Fn(i128) -> T + Send + 'static,
) -> Option<Box<dyn Sink>> {
    let (width, scaled) = (leaf.width, move |digits: i128| narrow(digits.wrapping_mul(factor)));
    Some(match leaf.physical {
        Physical::INT32 => converted(target, move |bytes| Some(scaled(i32::from_le_bytes(bytes).into()))),
        Physical::INT64 if matches!(leaf.meaning, Meaning::Unsigned(_)) => {
            converted(target, move |bytes| Some(scaled(u64::from_le_bytes(bytes).into())))
        }
        Physical::INT64 => converted(target, move |bytes| Some(scaled(i64::from_le_bytes(bytes).into()))),
        Physical::FIXED_LEN_BYTE_ARRAY if width > 0 => {
            let convert = move |plain: &[u8], out: &mut Vec<T>| {
                out.extend((0..plain.len() / width).map(|index| {
                    let rest = &plain[index * width..];
                    scaled(match rest.first_chunk() {
                        Some(block) if width <= 16 => i128::from_be_bytes(*block) >> (128 - 8 * width),
                        _ => big_endian(&rest[..width]),
                    })
                }));
                true
            };
            Numbers::boxed(width, target, Box::new(convert))
        }
        _ => return None,
    })
}

/// A two's complement integer of any length.
pub fn big_endian(bytes: &[u8]) -> i128 {
    let sign = bytes.first().map_or(0, |&byte| i128::from(byte as i8 >> 7));
    bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte))
}

fn each<const WIDTH: usize, T: ArrowNativeType>(
    target: &DataType,
    convert: impl Fn([u8; WIDTH]) -> T + Send + 'static,
) -> Box<dyn Sink> {
    checked(target, move |bytes| Some(convert(bytes)))
}

fn checked<const WIDTH: usize, T: ArrowNativeType>(
    target: &DataType,
    convert: impl Fn([u8; WIDTH]) -> Option<T> + Send + 'static,
) -> Box<dyn Sink> {
    converted(target.to_arrow(), convert)
}

fn converted<const WIDTH: usize, T: ArrowNativeType>(
    target: ArrowType,
    convert: impl Fn([u8; WIDTH]) -> Option<T> + Send + 'static,
) -> Box<dyn Sink> {
    let convert_all = move |plain: &[u8], out: &mut Vec<T>| {
        let mut all_fit = true;
        out.extend(plain.as_chunks().0.iter().map(|bytes| {
            convert(*bytes).unwrap_or_else(|| {
                all_fit = false;
                T::default()
            })
        }));
        all_fit
    };
    Numbers::boxed(WIDTH, target, Box::new(convert_all))
}
