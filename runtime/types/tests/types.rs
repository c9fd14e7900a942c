use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, DictionaryArray, Int32Array, LargeListArray, StringViewArray, TimestampNanosecondArray,
    TimestampSecondArray,
};
use arrow::datatypes::{Int32Type, TimestampMicrosecondType};
use firesteel_types::{Config, DataType, conform, interval_text::parse_calendar_interval};

fn conformed(array: impl Array + 'static) -> ArrayRef {
    let data_type = DataType::from_arrow(array.data_type()).unwrap();
    let conformed = conform(&(Arc::new(array) as ArrayRef), &data_type).unwrap();
    assert_eq!(*conformed.data_type(), data_type.to_arrow());
    conformed
}

#[test]
fn foreign_arrow_forms_keep_their_values() {
    let words = Arc::new(StringViewArray::from(vec!["a", "b"]));
    let texts = conformed(DictionaryArray::new(Int32Array::from(vec![Some(1), None, Some(0)]), words));
    assert_eq!(Vec::from_iter(texts.as_string::<i32>()), [Some("b"), None, Some("a")]);

    let lists =
        LargeListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(1)]), None, Some(vec![Some(2)])]);
    let lists = conformed(lists.slice(1, 2));
    assert!(lists.is_null(0));
    assert_eq!(lists.as_list::<i32>().value(1).as_primitive::<Int32Type>().values(), &[2]);
}

#[test]
fn timestamps_round_down_and_ignore_their_zone() {
    let instants = conformed(TimestampNanosecondArray::from(vec![-1, 1_999]).with_timezone("Asia/Tokyo"));
    assert_eq!(instants.as_primitive::<TimestampMicrosecondType>().values(), &[-1, 1]);
    let too_late: ArrayRef = Arc::new(TimestampSecondArray::from(vec![i64::MAX]));
    assert!(conform(&too_late, &DataType::Timestamp).is_err());
}

#[test]
fn json_is_sparks() {
    let json = concat!(
        r#"{"type":"struct","fields":[{"name":"m","type":{"type":"map","keyType":"decimal(5,2)","valueType":"#,
        r#"{"type":"array","elementType":"interval day to hour","containsNull":false},"valueContainsNull":true},"#,
        r#""nullable":false,"metadata":{"comment":"x"}}]}"#
    );
    assert_eq!(DataType::from_json(json).unwrap().to_json(), json);
    assert_eq!(DataType::from_json(r#""whole""#).unwrap_err().condition, "INVALID_JSON_DATA_TYPE");
}

#[test]
fn calendar_intervals_keep_months_days_and_time_apart() {
    assert_eq!(parse_calendar_interval("interval 1 year - 2 weeks 25 hours"), Some((12, -14, 90_000_000_000)));
    assert_eq!(parse_calendar_interval("1.5 days"), None);
}

#[test]
fn settings_are_checked_when_set() {
    let mut config = Config::default();
    config.set("spark.firesteel.memory", "8g").unwrap();
    config.set("spark.sql.ansi.enabled", "False").unwrap();
    config.set("spark.executor.memory", "anything").unwrap();
    assert_eq!((config.memory(), config.ansi()), (Some(8 << 30), false));
    config.unset("spark.sql.ansi.enabled");
    assert!(config.ansi());
    for (key, value, condition) in [
        ("spark.firesteel.memory", "lots", "INVALID_CONF_VALUE.TYPE_MISMATCH"),
        ("spark.firesteel.device", "tpu", "INVALID_CONF_VALUE.OUT_OF_RANGE_OF_OPTIONS"),
        ("spark.firesteel.memroy", "1g", "UNSUPPORTED_BY_FIRESTEEL"),
        ("spark.sql.storeAssignmentPolicy", "STRICT", "UNSUPPORTED_BY_FIRESTEEL"),
    ] {
        assert_eq!(config.set(key, value).unwrap_err().condition, condition, "{key}");
    }
}
