//! Time zones, as flat tables of transitions that a kernel reads without a loop.

use std::sync::{Arc, OnceLock};

use firesteel_ir::{Address, Builder, Element, Reg};
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};

use super::civil::DAYS_PER_ERA;
use super::parse::Cursor;
use super::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::Memo;

/// Offsets are microseconds east of UTC. Conversions wrap at the ends of the 64-bit range.
#[derive(Clone)]
pub struct Zone(Kind);

#[derive(Clone)]
enum Kind {
    /// The prefix is the `GMT` of `GMT+1`, or empty.
    Offset {
        prefix: &'static str,
        seconds: i64,
    },
    Region(Arc<Region>),
}

struct Region {
    id: String,
    rules: TimeZone,
    fixed_offset: Option<i64>,
    tables: [OnceLock<Table>; 3],
}

/// How a table reads the time that it is asked about.
#[derive(Clone, Copy)]
enum Reading {
    Instant,
    /// A local time in a gap or an overlap takes the offset from before the transition.
    LocalEarlier,
    LocalLater,
}

impl Zone {
    pub fn utc() -> Zone {
        Zone::fixed(0)
    }

    pub fn fixed(seconds: i64) -> Zone {
        Zone(Kind::Offset { prefix: "", seconds })
    }

    /// A region like `Europe/Paris`, an offset like `+01:00` or `GMT+1`, or one of Java's short ids like `PST`.
    pub fn parse(id: &str) -> Option<Zone> {
        static REGIONS: Memo<String, Option<Zone>, 4096> = Memo::empty();
        let prefix = ["UTC", "GMT", "UT"].into_iter().find(|prefix| id.starts_with(prefix)).unwrap_or_default();
        let seconds = match &id.as_bytes()[prefix.len()..] {
            [] if !id.is_empty() => 0,
            b"Z" if prefix.is_empty() => 0,
            [b'+', digits @ ..] => parse_offset(digits)?,
            [b'-', digits @ ..] => -parse_offset(digits)?,
            _ => return REGIONS.get_or_make(id, || Zone::region(id)),
        };
        Some(Zone(Kind::Offset { prefix, seconds }))
    }

    fn region(id: &str) -> Option<Zone> {
        if let Some((_, long)) = SHORT_IDS.iter().find(|(short, _)| *short == id) {
            return Zone::parse(long);
        }
        // Java minds the case of an id, and the database does not.
        let rules = TimeZoneDatabase::bundled().get(id).ok().filter(|rules| rules.iana_name() == Some(id))?;

        let is_fixed = rules.following(Timestamp::MIN).next().is_none();
        let fixed_offset = is_fixed.then(|| micros(rules.to_offset(Timestamp::UNIX_EPOCH)));
        Some(Zone(Kind::Region(Arc::new(Region {
            id: id.to_owned(),
            rules,
            fixed_offset,
            tables: Default::default(),
        }))))
    }

    /// As Java spells it.
    pub fn id(&self) -> String {
        match &self.0 {
            Kind::Offset { prefix, seconds: 0 } if !prefix.is_empty() => (*prefix).to_owned(),
            Kind::Offset { prefix, seconds } => format!("{prefix}{}", offset_id(*seconds)),
            Kind::Region(region) => region.id.clone(),
        }
    }

    pub fn fixed_offset(&self) -> Option<i64> {
        match &self.0 {
            Kind::Offset { seconds, .. } => Some(seconds * MICROS_PER_SECOND),
            Kind::Region(region) => region.fixed_offset,
        }
    }

    /// Like `CEST`, where the zone has one at that instant.
    pub fn abbreviation(&self, instant: i64) -> Option<String> {
        let Kind::Region(region) = &self.0 else { return Some(self.id()) };
        let info = region.rules.to_offset_info(Timestamp::from_microsecond(instant).ok()?);
        Some(info.abbreviation().to_owned()).filter(|name| name.starts_with(char::is_alphabetic))
    }

    pub fn offset(&self, instant: i64) -> i64 {
        self.table(Reading::Instant).map_or_else(|fixed| fixed, |table| table.offset(instant))
    }

    pub fn local(&self, instant: i64) -> i64 {
        instant.wrapping_add(self.offset(instant))
    }

    /// A time in a gap moves forward by the gap's length, and one in an overlap is the earlier instant.
    /// None past the range of timestamps.
    pub fn instant(&self, local: i64) -> Option<i64> {
        local.checked_sub(self.table(Reading::LocalEarlier).map_or_else(|fixed| fixed, |table| table.offset(local)))
    }

    /// [`Zone::offset`] in IR.
    pub fn offset_at(&self, b: &Builder, instant: Reg) -> Reg {
        self.look_up(b, Reading::Instant, instant)
    }

    /// [`Zone::local`] in IR.
    pub fn to_local(&self, b: &Builder, instant: Reg) -> Reg {
        b.add(instant, self.offset_at(b, instant))
    }

    /// [`Zone::instant`] in IR.
    pub fn to_instant(&self, b: &Builder, local: Reg) -> Reg {
        b.sub(local, self.look_up(b, Reading::LocalEarlier, local))
    }

    /// A time in a gap moves back by the gap's length, and one in an overlap is the later instant.
    pub fn to_later_instant(&self, b: &Builder, local: Reg) -> Reg {
        b.sub(local, self.look_up(b, Reading::LocalLater, local))
    }

    /// Like [`Zone::to_instant`], but an overlap is settled in favour of `offset`.
    pub fn to_instant_near(&self, b: &Builder, local: Reg, offset: Reg) -> Reg {
        let (kept, earlier) = (b.sub(local, offset), self.to_instant(b, local));
        b.select(b.eq(self.offset_at(b, kept), offset), kept, earlier)
    }

    fn look_up(&self, b: &Builder, reading: Reading, time: Reg) -> Reg {
        self.table(reading).map_or_else(|fixed| b.reg(fixed), |table| table.build(b, time))
    }

    /// The error is the offset of a zone that needs no table.
    fn table(&self, reading: Reading) -> Result<&Table, i64> {
        match (&self.0, self.fixed_offset()) {
            (Kind::Region(region), None) => {
                Ok(region.tables[reading as usize].get_or_init(|| Table::new(&region.rules, reading)))
            }
            (_, offset) => Err(offset.unwrap_or_default()),
        }
    }
}

fn micros(offset: Offset) -> i64 {
    i64::from(offset.seconds()) * MICROS_PER_SECOND
}

/// No zone changes before 1800.
const TABLE_START: i64 = -62_091 * MICROS_PER_DAY;
/// From 2100 on every zone follows yearly rules, so it repeats with the calendar.
const CYCLE_START: i64 = 47_482 * MICROS_PER_DAY;
const CYCLE: i64 = DAYS_PER_ERA * MICROS_PER_DAY;
/// A bucket is about 50 days.
const BUCKET_BITS: i64 = 42;

struct Table {
    /// For each bucket, the index of the period that it starts in, as 16 bits.
    buckets: Arc<[u8]>,
    /// For each period, its end and its offset, as 64 bits each.
    periods: Arc<[u8]>,
    /// The most periods that end within one bucket.
    steps: usize,
}

impl Table {
    fn new(zone: &TimeZone, reading: Reading) -> Table {
        let start = Timestamp::from_microsecond(TABLE_START).expect("1800 is in range");
        let (mut periods, mut before) = (Vec::new(), micros(zone.to_offset(start)));
        for transition in zone.following(start) {
            let (instant, after) = (transition.timestamp().as_microsecond(), micros(transition.offset()));
            if instant > CYCLE_START + CYCLE + MICROS_PER_DAY {
                break;
            }
            let shift = match reading {
                Reading::Instant => 0,
                Reading::LocalEarlier => before.max(after),
                Reading::LocalLater => before.min(after),
            };
            periods.push([instant + shift, before]);
            before = after;
        }
        periods.push([i64::MAX, before]);
        let first_period = |bucket| periods.partition_point(|[end, _]| *end <= TABLE_START + (bucket << BUCKET_BITS));
        let buckets: Vec<usize> =
            (0..((CYCLE_START + CYCLE - TABLE_START) >> BUCKET_BITS) + 2).map(first_period).collect();
        Table {
            steps: buckets.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0),
            buckets: buckets.iter().flat_map(|period| (*period as u16).to_le_bytes()).collect(),
            periods: periods.iter().flatten().flat_map(|word| word.to_le_bytes()).collect(),
        }
    }

    fn offset(&self, time: i64) -> i64 {
        let time = if time < CYCLE_START { time.max(TABLE_START) } else { CYCLE_START + (time - CYCLE_START) % CYCLE };
        let word = |index: usize| i64::from_le_bytes(self.periods.as_chunks().0[index]);
        let bucket = ((time - TABLE_START) >> BUCKET_BITS) as usize;
        let mut period = usize::from(u16::from_le_bytes(self.buckets.as_chunks().0[bucket]));
        while word(period * 2) <= time {
            period += 1;
        }
        word(period * 2 + 1)
    }

    fn build(&self, b: &Builder, time: Reg) -> Reg {
        let in_cycle = || b.add(b.rem_unsigned(b.sub(time, CYCLE_START), CYCLE), CYCLE_START);
        let time = b.choose(b.lt(time, CYCLE_START), || b.max(time, TABLE_START), in_cycle);
        let periods = b.constant(self.periods.clone());
        let word = |period, offset| b.read(Address { stride: 16, offset, ..b.at(Element::I64, periods, period) });
        let bucket = b.shr(b.sub(time, TABLE_START), BUCKET_BITS);
        let first = b.read(b.at(Element::U16, b.constant(self.buckets.clone()), bucket));
        word((0..self.steps).fold(first, |period, _| b.add(period, b.count_if(b.le(word(period, 0), time)))), 8)
    }
}

/// Seconds from `h`, `hh`, `hhmm`, `hhmmss`, `h:m` or `hh:mm:ss`, up to 18 hours.
fn parse_offset(text: &[u8]) -> Option<i64> {
    let (mut cursor, mut seconds, has_colons) = (Cursor(text), 0, text.contains(&b':'));
    (has_colons || text.len() == 1 || text.len().is_multiple_of(2)).then_some(())?;
    for unit in [3600, 60, 1] {
        let digits = Some(cursor.digits_ahead().min(2)).filter(|digits| *digits > 0)?;
        seconds += Some(cursor.take_digits(digits)).filter(|count| *count < 60)? * unit;
        if cursor.0.is_empty() {
            return (seconds <= 18 * 3600).then_some(seconds);
        }
        (cursor.eat(b':') == has_colons).then_some(())?;
    }
    None
}

fn offset_id(seconds: i64) -> String {
    let (sign, size) = (if seconds < 0 { '-' } else { '+' }, seconds.abs());
    match size % 60 {
        _ if size == 0 => "Z".to_owned(),
        0 => format!("{sign}{:02}:{:02}", size / 3600, size / 60 % 60),
        rest => format!("{sign}{:02}:{:02}:{rest:02}", size / 3600, size / 60 % 60),
    }
}

/// `java.time.ZoneId.SHORT_IDS`.
const SHORT_IDS: [(&str, &str); 28] = [
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("EST", "-05:00"),
    ("HST", "-10:00"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("MST", "-07:00"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];
