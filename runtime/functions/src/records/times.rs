//! Dates and times in records, under the options `dateFormat`, `timestampFormat`, `timeZone` and their kin.

use firesteel_library::calendar::parse::{self, Parsed};
use firesteel_library::calendar::{Purpose, Zone, split_day};
use firesteel_types::{Config, DataType, Error, ErrorClass, Options, Result};

use super::values::integer;
use crate::time::{Format, Legacy};

/// The option for each kind of value, and the pattern that a writer uses without it.
const KINDS: [(&str, &str); 4] = [
    ("dateFormat", "yyyy-MM-dd"),
    ("timestampFormat", "yyyy-MM-dd'T'HH:mm:ss[.SSS][XXX]"),
    ("timestampNTZFormat", "yyyy-MM-dd'T'HH:mm:ss[.SSS]"),
    ("timeFormat", "HH:mm:ss"),
];

/// Under the legacy policy, the patterns of dates and timestamps without an option, for readers too.
const LEGACY_DEFAULTS: [&str; 2] = ["yyyy-MM-dd", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"];

#[derive(Clone)]
pub struct TimeFormats {
    zone: Zone,
    /// By [`KINDS`]. Without one, a reader takes what a cast would.
    patterns: [Option<Format>; 4],
    /// Whether text that does not fit a pattern is read as by a cast.
    falls_back: bool,
    pub is_legacy: bool,
}

impl TimeFormats {
    pub fn for_reading(options: &Options, config: &Config) -> Result<TimeFormats> {
        TimeFormats::new(options, config, Purpose::Parse)
    }

    pub fn for_writing(options: &Options, config: &Config) -> Result<TimeFormats> {
        TimeFormats::new(options, config, Purpose::Format)
    }

    fn new(options: &Options, config: &Config, purpose: Purpose) -> Result<TimeFormats> {
        if let Some(locale) = options.get("locale").filter(|name| !matches!(*name, "en" | "en-US" | "en_US" | "US")) {
            return Err(Error::unsupported(format_args!("the locale {locale}")));
        }
        let mut patterns = [None, None, None, None];
        let is_legacy = options.get("timeParserPolicy").map_or(config.legacy_patterns(), |policy| policy == "LEGACY");
        for (kind, (name, default)) in KINDS.into_iter().enumerate() {
            let legacy = LEGACY_DEFAULTS.get(kind).copied().filter(|_| is_legacy);
            let text = options.get(name).or(legacy).or(Some(default).filter(|_| purpose == Purpose::Format));
            let compile = |text| Format::compile(text, purpose, legacy.and(Some(Legacy::Lenient)));
            patterns[kind] = text.map(compile).transpose()?;
        }
        let falls_back = options.flag("enableDateTimeParsingFallback", is_legacy)?;
        Ok(TimeFormats { zone: zone_of(options, config)?, patterns, falls_back, is_legacy })
    }

    pub fn parse(&self, text: &[u8], data_type: &DataType) -> Option<i64> {
        let pattern = self.patterns[kind(data_type)?].as_ref();
        match (pattern.and_then(|pattern| pattern.parse(text, &self.zone)), data_type) {
            (Some(parsed), _) => self.value(&parsed, data_type),
            _ if pattern.is_some() && !self.falls_back => None,
            (None, DataType::Date) => parse::date(text),
            (None, DataType::Time { .. }) => parse::time(text).map(|nanos| truncate(nanos, data_type)),
            (None, _) => self.value(&parse::timestamp(text)?, data_type),
        }
    }

    /// Spark 1.5 wrote a date in JSON as its number of days.
    pub fn parse_date_or_days(&self, text: &[u8]) -> Option<i64> {
        let days = || integer(text).filter(|&days| self.patterns[0].is_none() && i32::try_from(days).is_ok());
        self.parse(text, &DataType::Date).or_else(days)
    }

    fn value(&self, parsed: &Parsed, data_type: &DataType) -> Option<i64> {
        match data_type {
            DataType::Date => parsed.days.filter(|&days| i32::try_from(days).is_ok()),
            DataType::Timestamp => parsed.instant(&self.zone),
            DataType::TimestampNtz => parsed.local().filter(|_| parsed.zone.is_none()),
            _ => Some(truncate(parsed.nanos_of_day, data_type)),
        }
    }

    /// Inference is stricter than reading: without a pattern it takes only `yyyy-MM-dd`.
    pub fn is_plainly_date(&self, text: &[u8]) -> bool {
        match &self.patterns[0] {
            Some(pattern) => pattern.parse(text, &self.zone).is_some(),
            None => {
                matches!(text, [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, b'0'..=b'9']) && parse::date(text).is_some()
            }
        }
    }

    /// Inference does not fall back on a cast.
    pub fn is_plainly_timestamp(&self, text: &[u8]) -> bool {
        self.patterns[1].as_ref().is_none_or(|pattern| !self.falls_back || pattern.parse(text, &self.zone).is_some())
            && self.parse(text, &DataType::Timestamp).is_some()
    }

    pub fn reads_dates_as_timestamps(&self) -> bool {
        self.patterns[..2].iter().all(Option::is_none)
    }

    pub fn write(&self, value: i64, data_type: &DataType, out: &mut Vec<u8>) {
        let Some(pattern) = kind(data_type).and_then(|kind| self.patterns[kind].as_ref()) else { return };
        let (days, micros) = match data_type {
            DataType::Timestamp => return pattern.format(value, &self.zone, out),
            DataType::Date => (value, 0),
            DataType::TimestampNtz => split_day((), value),
            _ => (0, value / 1000),
        };
        pattern.format_local(days, micros, out);
    }
}

/// The option `timeZone`, or else the session's.
fn zone_of(options: &Options, config: &Config) -> Result<Zone> {
    let name = options.time_zone(config);
    Zone::parse(name).ok_or_else(|| {
        Error::new(ErrorClass::DateTime, "INVALID_TIMEZONE", format!("The timezone: {name} is invalid."))
    })
}

fn kind(data_type: &DataType) -> Option<usize> {
    match data_type {
        DataType::Date => Some(0),
        DataType::Timestamp => Some(1),
        DataType::TimestampNtz => Some(2),
        DataType::Time { .. } => Some(3),
        _ => None,
    }
}

/// A time of day, cut to its type's digits.
fn truncate(nanos: i64, data_type: &DataType) -> i64 {
    let DataType::Time { precision } = data_type else { return nanos };
    nanos - nanos % 10_i64.pow(9 - u32::from(*precision))
}
