//! The settings that firesteel knows: their defaults, and the values that each accepts.
//! Any other key is stored and has no effect, like the settings that tune Spark's own execution.

use crate::{Error, ErrorClass, Result};

pub struct Setting {
    key: &'static str,
    pub default: Option<&'static str>,
    kind: Kind,
}

enum Kind {
    Flag,
    Integer,
    Positive,
    Size,
    OneOf(&'static [&'static str]),
    /// Those of Spark's choices that firesteel implements.
    Built(&'static [&'static str]),
    Text,
    /// Another value would change Spark's answers, and firesteel implements only the default.
    Fixed,
}

use Kind::*;

/// A key that starts so and is not in the table would be ignored to the user's harm.
const CLOSED_PREFIXES: [&str; 3] = ["spark.firesteel.", "spark.native.", LEGACY_PREFIX];

/// Any such key that is not in the table is a flag that is off by default.
const LEGACY_PREFIX: &str = "spark.sql.legacy.";

const fn setting(key: &'static str, default: &'static str, kind: Kind) -> Setting {
    Setting { key, default: Some(default), kind }
}

const fn optional(key: &'static str, kind: Kind) -> Setting {
    Setting { key, default: None, kind }
}

const SETTINGS: &[Setting] = &[
    // firesteel's own.
    setting("spark.native.enabled", "true", Flag),
    setting("spark.firesteel.device", "auto", OneOf(&["auto", "cpu", "cuda", "wgpu"])),
    setting("spark.firesteel.udf.compile", "true", Flag),
    optional("spark.firesteel.memory", Size),
    // What queries mean.
    setting("spark.sql.ansi.enabled", "true", Flag),
    setting("spark.sql.caseSensitive", "false", Flag),
    setting("spark.sql.session.timeZone", "UTC", Text),
    setting("spark.sql.mapKeyDedupPolicy", "EXCEPTION", OneOf(&["EXCEPTION", "LAST_WIN"])),
    setting("spark.sql.legacy.sizeOfNull", "true", Flag),
    setting("spark.sql.legacy.timeParserPolicy", "CORRECTED", Built(&["CORRECTED", "LEGACY"])),
    setting("spark.sql.storeAssignmentPolicy", "ANSI", Built(&["ANSI", "LEGACY"])),
    setting("spark.sql.decimalOperations.allowPrecisionLoss", "true", Flag),
    setting("spark.sql.groupByOrdinal", "true", Flag),
    setting("spark.sql.orderByOrdinal", "true", Flag),
    setting("spark.sql.ansi.doubleQuotedIdentifiers", "false", Flag),
    setting("spark.sql.parser.escapedStringLiterals", "false", Flag),
    setting("spark.sql.parser.quotedRegexColumnNames", "false", Flag),
    setting("spark.sql.variable.substitute", "true", Flag),
    setting("spark.sql.timeType.enabled", "false", Flag),
    setting("spark.sql.pivotMaxValues", "10000", Positive),
    setting("spark.sql.transposeMaxValues", "500", Positive),
    setting("spark.sql.cteRecursionLevelLimit", "100", Integer),
    setting("spark.sql.cteRecursionRowLimit", "1000000", Integer),
    setting("spark.sql.shuffle.partitions", "200", Positive),
    // Files and tables.
    setting("spark.sql.variant.allowDuplicateKeys", "false", Fixed),
    setting("spark.sql.warehouse.dir", "spark-warehouse", Text),
    setting("spark.sql.sources.default", "parquet", Text),
    setting("spark.sql.sources.partitionOverwriteMode", "STATIC", OneOf(&["STATIC", "DYNAMIC"])),
    setting("spark.sql.sources.partitionColumnTypeInference.enabled", "true", Flag),
    setting("spark.sql.columnNameOfCorruptRecord", "_corrupt_record", Text),
    setting("spark.sql.jsonGenerator.ignoreNullFields", "true", Flag),
    setting("spark.sql.files.maxRecordsPerFile", "0", Integer),
    setting("spark.sql.files.ignoreCorruptFiles", "false", Flag),
    setting("spark.sql.files.ignoreMissingFiles", "false", Flag),
    setting("spark.sql.parquet.compression.codec", "snappy", Text),
    setting("spark.sql.parquet.mergeSchema", "false", Flag),
    setting("spark.sql.parquet.binaryAsString", "false", Flag),
    setting("spark.sql.parquet.inferTimestampNTZ.enabled", "true", Flag),
    setting("spark.sql.parquet.outputTimestampType", "INT96", Built(&["INT96", "TIMESTAMP_MICROS"])),
    setting("spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED", Built(&["CORRECTED", "LEGACY"])),
    setting("spark.sql.parquet.int96RebaseModeInRead", "CORRECTED", Built(&["CORRECTED", "LEGACY"])),
    setting("spark.sql.legacy.parquet.nanosAsLong", "false", Flag),
    // Read by PySpark's client and workers.
    setting("spark.connect.session.planCompression.threshold", "-1", Fixed),
    setting("spark.connect.session.planCompression.defaultAlgorithm", "NONE", Text),
    setting("spark.sql.connect.serverStacktrace.enabled", "false", Flag),
    setting("spark.sql.execution.arrow.maxRecordsPerBatch", "10000", Integer),
    setting("spark.sql.execution.arrow.maxBytesPerBatch", "67108864b", Size),
    setting("spark.sql.execution.arrow.pyspark.enabled", "true", Flag),
    setting("spark.sql.execution.arrow.pyspark.fallback.enabled", "true", Flag),
    setting("spark.sql.execution.arrow.pyspark.selfDestruct.enabled", "false", Flag),
    setting("spark.sql.execution.arrow.useLargeVarTypes", "false", Flag),
    setting("spark.sql.execution.pandas.convertToArrowArraySafely", "true", Flag),
    setting("spark.sql.execution.pandas.inferPandasDictAsMap", "false", Flag),
    setting("spark.sql.execution.pandas.structHandlingMode", "legacy", OneOf(&["legacy", "row", "dict"])),
    setting("spark.sql.execution.pyspark.binaryAsBytes", "true", Flag),
    setting("spark.sql.execution.pythonUDF.arrow.enabled", "true", Flag),
    setting("spark.sql.execution.pythonUDF.pandas.intToDecimalCoercionEnabled", "false", Flag),
    setting("spark.sql.execution.pythonUDF.pandas.preferIntExtensionDtype", "false", Flag),
    setting("spark.sql.execution.pythonUDTF.arrow.enabled", "true", Flag),
    setting("spark.sql.experimental.optimizer.transpilePyUDFs", "false", Fixed),
    setting("spark.sql.experimental.optimizer.pyTranspilers", "catalyst", Text),
    setting("spark.sql.legacy.execution.pandas.groupedMap.assignColumnsByName", "true", Flag),
    setting("spark.sql.legacy.execution.pythonUDF.pandas.conversion.enabled", "false", Flag),
    setting("spark.sql.legacy.execution.pythonUDTF.pandas.conversion.enabled", "false", Flag),
    setting("spark.sql.pyspark.inferNestedDictAsStruct.enabled", "false", Flag),
    setting("spark.sql.pyspark.jvmStacktrace.enabled", "false", Flag),
    setting("spark.sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled", "false", Flag),
    setting("spark.sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled", "false", Flag),
    setting("spark.sql.pyspark.plotting.max_rows", "1000", Integer),
    setting("spark.sql.pyspark.toJSON.returnDataFrame", "false", Flag),
    setting("spark.sql.repl.eagerEval.enabled", "false", Flag),
    setting("spark.sql.repl.eagerEval.maxNumRows", "20", Integer),
    setting("spark.sql.repl.eagerEval.truncate", "20", Integer),
    setting("spark.sql.session.localRelationBatchOfChunksSizeBytes", "1073741824", Positive),
    setting("spark.sql.session.localRelationCacheThreshold", "131072", Integer),
    setting("spark.sql.session.localRelationChunkSizeBytes", "16777216", Positive),
    setting("spark.sql.session.localRelationChunkSizeRows", "10000", Positive),
    setting("spark.sql.session.localRelationSizeLimit", "3221225472", Positive),
    // Without effect, but jobs read them.
    setting("spark.sql.adaptive.enabled", "true", Flag),
    setting("spark.sql.analyzer.failAmbiguousSelfJoin", "true", Flag),
    setting("spark.sql.autoBroadcastJoinThreshold", "10485760b", Text),
    setting("spark.sql.catalogImplementation", "in-memory", Text),
    setting("spark.sql.files.maxPartitionBytes", "134217728b", Size),
    // About what only a JVM has.
    setting("spark.sql.legacy.allowUntypedScalaUDF", "false", Flag),
    setting("spark.sql.legacy.replaceDatabricksSparkAvro.enabled", "true", Flag),
    setting("spark.sql.legacy.setCommandRejectsSparkCoreConfs", "true", Flag),
    // Only the default.
    setting("spark.sql.allowNamedFunctionArguments", "true", Fixed),
    setting("spark.sql.ansi.enforceReservedKeywords", "false", Fixed),
    setting("spark.sql.ansi.relationPrecedence", "false", Fixed),
    setting("spark.sql.binaryOutputStyle", "HEX_DISCRETE", Fixed),
    setting("spark.sql.charAsVarchar", "false", Fixed),
    setting("spark.sql.chunkBase64String.enabled", "true", Fixed),
    setting("spark.sql.csv.parser.columnPruning.enabled", "true", Fixed),
    setting("spark.sql.defaultCatalog", "spark_catalog", Fixed),
    setting("spark.sql.files.ignoredPathSegmentRegex", "^[._]", Fixed),
    setting("spark.sql.files.ignoreInvalidPartitionPaths", "false", Fixed),
    setting("spark.sql.function.concatBinaryAsString", "false", Fixed),
    setting("spark.sql.function.eltOutputAsString", "false", Fixed),
    setting("spark.sql.groupByAliases", "true", Fixed),
    setting("spark.sql.icu.caseMappings.enabled", "true", Fixed),
    setting("spark.sql.json.enableExactStringParsing", "true", Fixed),
    setting("spark.sql.json.enablePartialResults", "true", Fixed),
    optional("spark.sql.legacy.csv.enableDateTimeParsingFallback", Fixed),
    setting("spark.sql.legacy.ctePrecedencePolicy", "CORRECTED", Fixed),
    setting("spark.sql.legacy.followThreeValuedLogicInArrayExists", "true", Fixed),
    setting("spark.sql.legacy.histogramNumericPropagateInputType", "true", Fixed),
    optional("spark.sql.legacy.json.enableDateTimeParsingFallback", Fixed),
    setting("spark.sql.legacy.literal.pickMinimumPrecision", "true", Fixed),
    optional("spark.sql.legacy.nullInEmptyListBehavior", Fixed),
    setting("spark.sql.legacy.parquet.datetimeRebaseModeInRead", "CORRECTED", Fixed),
    setting("spark.sql.legacy.parquet.datetimeRebaseModeInWrite", "CORRECTED", Fixed),
    setting("spark.sql.legacy.parquet.int96RebaseModeInRead", "CORRECTED", Fixed),
    setting("spark.sql.legacy.parquet.int96RebaseModeInWrite", "CORRECTED", Fixed),
    setting("spark.sql.legacy.viewSchemaBindingMode", "true", Fixed),
    setting("spark.sql.legacy.viewSchemaCompensation", "true", Fixed),
    setting("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED", Fixed),
    setting("spark.sql.parquet.fieldId.read.enabled", "false", Fixed),
    setting("spark.sql.parquet.int96AsTimestamp", "true", Fixed),
    setting("spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED", Fixed),
    setting("spark.sql.parquet.int96TimestampConversion", "false", Fixed),
    setting("spark.sql.parquet.writeLegacyFormat", "false", Fixed),
    setting("spark.sql.preserveCharVarcharTypeInfo", "false", Fixed),
    setting("spark.sql.readSideCharPadding", "true", Fixed),
    setting("spark.sql.retainGroupColumns", "true", Fixed),
    setting("spark.sql.stableDerivedColumnAlias.enabled", "false", Fixed),
    setting("spark.sql.timestampNanosTypes.enabled", "false", Fixed),
    setting("spark.sql.timestampType", "TIMESTAMP_LTZ", Fixed),
];

pub fn find(key: &str) -> Option<&'static Setting> {
    SETTINGS.iter().find(|setting| setting.key == key)
}

pub fn keys() -> impl Iterator<Item = &'static str> {
    SETTINGS.iter().map(|setting| setting.key)
}

/// The value to store, in the spelling that readers compare with.
pub fn accept(key: &str, value: &str) -> Result<String> {
    let Some(setting) = find(key) else {
        let stays_off = key.starts_with(LEGACY_PREFIX) && value.trim().eq_ignore_ascii_case("false");
        let closed = !stays_off && CLOSED_PREFIXES.iter().any(|prefix| key.starts_with(prefix));
        return if closed { Err(Error::unsupported(format_args!("the setting {key}"))) } else { Ok(value.to_owned()) };
    };
    let given = value.trim();
    let choose = |choices: &[&'static str]| choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(given));
    let invalid = |reason: &str, expected: &str| {
        let message = format!("The value '{value}' in the config \"{key}\" is invalid. It should be {expected}.");
        Error::new(ErrorClass::IllegalArgument, format!("INVALID_CONF_VALUE.{reason}"), message)
    };
    let not_built = || Error::unsupported(format_args!("setting {key} to {value}"));
    let integer = || given.parse::<i64>().map_err(|_| invalid("TYPE_MISMATCH", "a whole number"));
    let accepted = match setting.kind {
        Flag => choose(&["true", "false"]).ok_or_else(|| invalid("TYPE_MISMATCH", "true or false"))?,
        Integer => integer().map(|_| given)?,
        Positive if integer()? > 0 => given,
        Positive => return Err(invalid("REQUIREMENT", "positive")),
        Size if parse_size(given).is_some_and(|bytes| bytes > 0) => given,
        Size => return Err(invalid("TYPE_MISMATCH", "a size like 512m or 8g")),
        OneOf(choices) => choose(choices)
            .ok_or_else(|| invalid("OUT_OF_RANGE_OF_OPTIONS", &format!("one of {}", choices.join(", "))))?,
        Text => value,
        Built(choices) => choose(choices).ok_or_else(not_built)?,
        Fixed => choose(setting.default.as_slice()).ok_or_else(not_built)?,
    };
    Ok(accepted.to_owned())
}

/// Reads a whole number with an optional binary unit: `b`, `k`, `kb`, `m`, `mb` and so on up to `pb`.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    let text = text.strip_suffix('b').unwrap_or(&text);
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|unit| *unit == &text[digits.len()..])?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}
