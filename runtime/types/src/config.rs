//! A session's settings. A query works from a copy, so a change takes effect at the next one.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Result;
use crate::settings::{self, parse_size};

#[derive(Clone, Debug, Default)]
pub struct Config {
    values: Arc<BTreeMap<String, String>>,
    /// Defaults that depend on the machine, like its time zone.
    defaults: Arc<BTreeMap<String, String>>,
    query_start: Option<i64>,
}

/// The same settings, whenever their queries started.
impl PartialEq for Config {
    fn eq(&self, other: &Config) -> bool {
        self.values == other.values && self.defaults == other.defaults
    }
}

impl Eq for Config {}

impl Config {
    /// The copy for a query that starts now, so that all of it sees one present.
    pub fn for_query(&self) -> Config {
        Config { query_start: Some(clock_micros()), ..self.clone() }
    }

    /// In microseconds since 1970.
    pub fn now(&self) -> i64 {
        self.query_start.unwrap_or_else(clock_micros)
    }

    /// What was set, or else the default of a known setting.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.get_explicit(key)
            .or_else(|| self.defaults.get(key).map(String::as_str))
            .or_else(|| settings::find(key)?.default)
    }

    /// What was set, ignoring defaults.
    pub fn get_explicit(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    /// Refuses a bad value, and one that would change Spark's answers but not firesteel's.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let value = settings::accept(key, value)?;
        Arc::make_mut(&mut self.values).insert(key.to_owned(), value);
        Ok(())
    }

    pub fn unset(&mut self, key: &str) {
        Arc::make_mut(&mut self.values).remove(key);
    }

    pub fn reset(&mut self) {
        self.values = Arc::default();
    }

    pub fn set_default(&mut self, key: &str, value: &str) {
        Arc::make_mut(&mut self.defaults).insert(key.to_owned(), value.to_owned());
    }

    /// The settings that were set, in order of their keys.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub fn known_keys() -> impl Iterator<Item = &'static str> {
        settings::keys()
    }

    pub fn flag(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn integer(&self, key: &str) -> Option<i64> {
        self.get(key)?.parse().ok()
    }

    /// A size like `8g`, in bytes.
    pub fn size(&self, key: &str) -> Option<usize> {
        parse_size(self.get(key)?)?.try_into().ok()
    }

    pub fn ansi(&self) -> bool {
        self.flag("spark.sql.ansi.enabled")
    }

    pub fn case_sensitive(&self) -> bool {
        self.flag("spark.sql.caseSensitive")
    }

    pub fn time_zone(&self) -> &str {
        self.get("spark.sql.session.timeZone").unwrap_or("UTC")
    }

    /// Whether datetime patterns are those of Spark 2.
    pub fn legacy_patterns(&self) -> bool {
        self.get("spark.sql.legacy.timeParserPolicy") == Some("LEGACY")
    }

    /// False selects the reference path: no fusion, the IR interpreter, and every UDF in CPython.
    pub fn native(&self) -> bool {
        self.flag("spark.native.enabled")
    }

    pub fn compile_udfs(&self) -> bool {
        self.native() && self.flag("spark.firesteel.udf.compile")
    }

    /// `auto`, `cpu`, `cuda` or `wgpu`.
    pub fn device(&self) -> &str {
        self.get("spark.firesteel.device").unwrap_or("auto")
    }

    /// The limit for queries and cache in bytes, where the user set one.
    pub fn memory(&self) -> Option<usize> {
        self.size("spark.firesteel.memory")
    }

    /// The most rows that a batch UDF sees at once.
    pub fn max_records_per_batch(&self) -> usize {
        let rows = self.integer("spark.sql.execution.arrow.maxRecordsPerBatch").filter(|rows| *rows > 0);
        rows.unwrap_or(i32::MAX.into()) as usize
    }
}

fn clock_micros() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as i64)
}
