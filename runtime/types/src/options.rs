//! The options of a reader, a writer or a function like `from_json`, whose names ignore case.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::{Config, Error, ErrorClass, Result};

/// Collect it from pairs of name and value. A later pair replaces an earlier one of the same name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options(BTreeMap<String, String>);

/// Every option that some format honours, and those that change no result. As in Spark, a format passes over the
/// options of another, such as `header` on Parquet.
const KNOWN: &str = "
    path basePath pathGlobFilter recursiveFileLookup modifiedAfter modifiedBefore ignoreCorruptFiles
    ignoreMissingFiles timeZone partitionOverwriteMode maxRecordsPerFile compression codec
    mergeSchema datetimeRebaseMode int96RebaseMode parquet.block.size parquet.page.size parquet.compression
    parquet.enable.dictionary
    sep delimiter encoding charset quote escape charToEscapeQuoteEscaping comment header inferSchema preferDate
    enforceSchema ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace nullValue nanValue positiveInf negativeInf
    emptyValue dateFormat timestampFormat timestampNTZFormat timeFormat enableDateTimeParsingFallback maxColumns
    maxCharsPerColumn maxMalformedLogPerPartition inputBufferSize mode columnNameOfCorruptRecord multiLine
    samplingRatio locale lineSep unescapedQuoteHandling escapeQuotes quoteAll extension
    primitivesAsString prefersDecimal allowComments allowUnquotedFieldNames allowSingleQuotes
    allowNumericLeadingZeros allowNumericLeadingZero allowNonNumericNumbers allowBackslashEscapingAnyCharacter
    allowUnquotedControlChars dropFieldIfAllNull ignoreNullFields inferTimestamp pretty useUnsafeRow
    wholetext
    versionAsOf timestampAsOf overwriteSchema replaceWhere userMetadata";

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Options {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Options {
        Options(pairs.into_iter().map(|(name, value)| (name.into().to_ascii_lowercase(), value.into())).collect())
    }
}

impl Options {
    pub fn with(mut self, name: &str, value: &str) -> Options {
        self.0.insert(name.to_ascii_lowercase(), value.to_owned());
        self
    }

    pub fn refuse_unknown(&self) -> Result<()> {
        let is_known = |name: &str| KNOWN.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(name));
        match self.names().find(|name| !is_known(name)) {
            Some(name) => Err(Error::unsupported(format_args!("the option `{name}`"))),
            None => Ok(()),
        }
    }

    /// In lower case.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.choice(name, &[("true", true), ("false", false)])?.unwrap_or(default))
    }

    /// A flag whose default is a setting of the session.
    pub fn flag_or(&self, name: &str, config: &Config, setting: &str) -> Result<bool> {
        self.flag(name, config.flag(setting))
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.get(name).map(|value| value.parse().map_err(|_| self.invalid(name, "a number"))).transpose()
    }

    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.get(name) else { return Ok(None) };
        match choices.iter().find(|(spelling, _)| spelling.eq_ignore_ascii_case(value)) {
            Some((_, chosen)) => Ok(Some(*chosen)),
            None => {
                let spellings: Vec<_> = choices.iter().map(|(spelling, _)| *spelling).collect();
                Err(self.invalid(name, &spellings.join(" or ")))
            }
        }
    }

    pub fn time_zone<'a>(&'a self, config: &'a Config) -> &'a str {
        self.get("timeZone").unwrap_or(config.time_zone())
    }

    pub fn invalid(&self, name: &str, expected: &str) -> Error {
        let message = format!("The option `{name}` must be {expected}, not '{}'.", self.get(name).unwrap_or_default());
        Error::new(ErrorClass::IllegalArgument, "INVALID_OPTION_VALUE", message)
    }
}
