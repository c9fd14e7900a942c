//! Simple conditions, used only to skip files and row groups that hold no matching row.

use std::cmp::Ordering;

use firesteel_types::Datum;

/// A test of one value in each row, with Spark's order: NaN is the largest number and -0.0 equals 0.0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Predicate {
    /// The position of a table's field, then of a struct's field at each step inside it.
    pub path: Vec<usize>,
    pub test: Test,
}

/// Each constant has the type of the field that it is compared with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// Equal to one of these.
    In(Vec<Datum>),
    NotEqual(Datum),
    Less(Datum),
    LessOrEqual(Datum),
    Greater(Datum),
    GreaterOrEqual(Datum),
    IsNull,
    IsNotNull,
}

/// What is certain about one field's values in some rows. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// No value is smaller.
    pub min: Option<Datum>,
    /// No value but NaN is larger.
    pub max: Option<Datum>,
    /// Whether NaN may be there in spite of `max`.
    pub hides_nan: bool,
    pub has_no_nulls: bool,
    pub has_only_nulls: bool,
    /// A guess.
    pub distinct: Option<u64>,
}

impl Summary {
    pub fn of_constant(value: &Datum) -> Summary {
        if value.is_null() {
            return Summary { has_only_nulls: true, ..Summary::default() };
        }
        Summary { min: Some(value.clone()), max: Some(value.clone()), has_no_nulls: true, ..Summary::default() }
    }

    pub fn may_pass(&self, test: &Test) -> bool {
        let may = |bound: &Option<Datum>, value: &Datum, holds: fn(Ordering) -> bool| {
            !value.is_null() && bound.as_ref().and_then(|bound| compare(bound, value)).is_none_or(holds)
        };
        match test {
            Test::IsNull => !self.has_no_nulls,
            _ if self.has_only_nulls => false,
            Test::IsNotNull => true,
            Test::In(values) => values.iter().any(|value| {
                (self.hides_nan && value.as_float().is_some_and(f64::is_nan))
                    || (may(&self.min, value, Ordering::is_le) && may(&self.max, value, Ordering::is_ge))
            }),
            Test::Less(value) => may(&self.min, value, Ordering::is_lt),
            Test::LessOrEqual(value) => may(&self.min, value, Ordering::is_le),
            _ if self.hides_nan => true,
            Test::NotEqual(value) => may(&self.min, value, Ordering::is_ne) || may(&self.max, value, Ordering::is_ne),
            Test::Greater(value) => may(&self.max, value, Ordering::is_gt),
            Test::GreaterOrEqual(value) => may(&self.max, value, Ordering::is_ge),
        }
    }
}

/// Spark's order, for two scalars of one type.
pub fn compare(left: &Datum, right: &Datum) -> Option<Ordering> {
    match (left, right) {
        (Datum::Bool(left), Datum::Bool(right)) => Some(left.cmp(right)),
        (Datum::Float(left), Datum::Float(right)) => {
            left.partial_cmp(right).or(Some(left.is_nan().cmp(&right.is_nan())))
        }
        (Datum::Bytes(left), Datum::Bytes(right)) => Some(left.cmp(right)),
        _ => Some(left.as_wide()?.cmp(&right.as_wide()?)),
    }
}
