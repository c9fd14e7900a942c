//! Spark's functions that have no declaration, so that a call of one is refused by name.

/// By subject. A name that ends in `*` stands for all that start so.
pub(crate) const MISSING: &[(&str, &[&str])] = &[
    ("Sketches", &["approx_top_k*", "count_min_sketch", "hll_*", "kll_*", "theta_*", "tuple_*"]),
    (
        "Changing variants",
        &[
            "try_variant_array_append",
            "try_variant_insert",
            "try_variant_set",
            "variant_array_append",
            "variant_delete",
            "variant_insert",
            "variant_set",
            "variant_strip_nulls",
        ],
    ),
    (
        "XML, Avro and Protocol Buffers",
        &[
            "from_avro",
            "from_protobuf",
            "from_xml",
            "schema_of_avro",
            "schema_of_xml",
            "to_avro",
            "to_protobuf",
            "to_xml",
            "xpath*",
        ],
    ),
    ("Geometry", &["st_*"]),
    ("Collations", &["collate", "collations"]),
    ("The parser", &["sql_keywords"]),
    ("Nanosecond timestamps", &["timestamp_nanos", "unix_nanos"]),
    ("File blocks", &["input_file_block_*"]),
    ("The JVM", &["java_method", "reflect", "try_reflect", "unwrap_udt"]),
];

/// `name` is in lower case.
pub fn is_missing(name: &str) -> bool {
    let matches =
        |pattern: &&str| pattern.strip_suffix('*').map_or(*pattern == name, |prefix| name.starts_with(prefix));
    MISSING.iter().any(|(_, patterns)| patterns.iter().any(matches))
}
