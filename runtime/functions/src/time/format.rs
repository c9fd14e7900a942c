//! A datetime pattern of whichever kind `spark.sql.legacy.timeParserPolicy` chooses.

use firesteel_ir::Fault;
use firesteel_library::calendar::parse::Parsed;
use firesteel_library::calendar::{FixedPattern, MICROS_PER_DAY, Pattern, Purpose, Zone};

use super::legacy::{Legacy, LegacyPattern};

#[derive(Clone)]
pub(crate) enum Format {
    Corrected(Pattern),
    Legacy(LegacyPattern),
}

impl Format {
    pub fn compile(text: &str, purpose: Purpose, legacy: Option<Legacy>) -> Result<Format, Fault> {
        match legacy {
            None => Pattern::compile(text, purpose).map(Format::Corrected),
            Some(kind) => LegacyPattern::compile(text, kind).map(Format::Legacy),
        }
    }

    pub fn fixed(&self) -> Option<FixedPattern> {
        if let Format::Corrected(pattern) = self { pattern.fixed() } else { None }
    }

    pub fn shows_zone_name(&self) -> bool {
        match self {
            Format::Corrected(pattern) => pattern.shows_zone_name(),
            Format::Legacy(pattern) => pattern.shows_zone_name(),
        }
    }

    /// `zone` is the one that a text without its own will be read in.
    pub fn parse(&self, text: &[u8], zone: &Zone) -> Option<Parsed> {
        match self {
            Format::Corrected(pattern) => pattern.parse(text),
            Format::Legacy(pattern) => pattern.parse(text, zone),
        }
    }

    pub fn format(&self, instant: i64, zone: &Zone, out: &mut Vec<u8>) {
        match self {
            Format::Corrected(pattern) => pattern.format(instant, zone, out),
            Format::Legacy(pattern) => pattern.format(instant, zone, out),
        }
    }

    /// A date and the microseconds since its midnight, in no zone.
    pub fn format_local(&self, days: i64, micros: i64, out: &mut Vec<u8>) {
        match self {
            Format::Corrected(pattern) => pattern.format_local(days, micros, out),
            Format::Legacy(pattern) => pattern.format(days.saturating_mul(MICROS_PER_DAY) + micros, &Zone::utc(), out),
        }
    }
}
