"""JSON and text files at their edges: odd records, values of the wrong type, inference and the writers."""

import datetime
from decimal import Decimal

VALUES = ["7", "300", "7.0", "1e2", "99999999999999999999", '"7"', '""', '"NaN"', "NaN", "true", "null", "[1, 2]"]
VALUES += ['{"a" : 1.50, "b": [ ]}', '"2024-02-29"', '"2024-02-29 10:30:00"', '"\\u00e9\\ud83d\\ude00\\n"']
RECORDS = '{"a": 1}\n[{"a": 2}, {"a": 3}]\n[]\n  \n7\nnull\n[4]\n'
RECORDS += '{"a": 5} {"a": 6}\n{"a": 7, "a": 8}\n{"A": 9}\n{"a": 10\n[null]\n'


def put(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def written(spark, tmp, frame, form, **options):
    frame.coalesce(1).write.options(**options).format(form).save(str(tmp / "out"))
    texts = [(part.name.split(".", 1)[1], part.read_text()) for part in (tmp / "out").glob("part*")]
    return spark.createDataFrame(texts, "extension string, text string")


def every_type(spark):
    at = datetime.datetime(2024, 1, 2, 3, 4, 5, 678912)
    scalars = (
        True,
        0.1,
        float("nan"),
        1e7,
        Decimal("0.00000001"),
        at.date(),
        at.replace(tzinfo=datetime.UTC),
        at,
        b"hi",
    )
    row = (*scalars, 'é"\\\n\x01/', [1, None], {1: None, 2: "x"}, (None, [(1,)]))
    schema = """a boolean, b float, c double, d double, e decimal(10,8), f date, g timestamp, h timestamp_ntz, i binary,
        j string, k array<int>, l map<int, string>, m struct<x: int, y: array<struct<z: int>>>"""
    return spark.createDataFrame([row, (None,) * len(row)], schema)


def case_values_of_each_type(spark, tmp):
    types = ["string", "tinyint", "long", "double", "decimal(8,2)", "boolean", "date", "timestamp", "array<int>"]
    lines = ["{" + ", ".join(f'"c{n}": {value}' for n in range(len(types))) + "}" for value in VALUES]
    return spark.read.json(
        put(tmp / "a.json", "\n".join(lines)), ", ".join(f"c{n} {name}" for n, name in enumerate(types))
    )


def case_bad_values_deep_inside(spark, tmp):
    lines = [
        '{"n": 1, "s": {"x": "bad", "y": 2}, "z": 1}',
        '{"n": 2, "xs": [1, "bad", 3], "z": 1}',
        '{"n": 3, "ss": [{"x": 1}, {"x": "bad"}, {"x": 3}], "z": 1}',
        '{"n": 4, "m": {"a": 1, "b": "bad", "c": 3}, "z": 1}',
        '{"n": 5, "s": [1], "ss": {"x": 1}, "z": 1}',
        '{"n": 6, "s": "", "xs": "", "z": 1}',
        '{"n": 7, "ss": [{"x": 1}, 2], "z": 1}',
        '{"n": 9, "m": {"a": 1, "a": 2}, "other": {"deep": [1, {"x": ]}]}, "z": 1}',
    ]
    schema = """n int, s struct<x: int, y: int>, xs array<int>, ss array<struct<x: int>>, m map<string, int>, z int,
        _corrupt_record string"""
    frame = spark.read.json(put(tmp / "a.json", "\n".join(lines)), schema)
    return frame.withColumn("m", frame.m.cast("string"))


def case_odd_records(spark, tmp):
    return spark.read.json(put(tmp / "a.json", RECORDS), "a int, _corrupt_record string")


def case_odd_records_dropped(spark, tmp):
    return spark.read.json(put(tmp / "a.json", RECORDS), "a int", mode="DROPMALFORMED")


def case_odd_records_counted(spark, tmp):
    return spark.read.json(put(tmp / "a.json", RECORDS), "a int").groupBy().count()


def case_failfast_raises(spark, tmp):
    return spark.read.json(put(tmp / "a.json", RECORDS), "a int", mode="FAILFAST")


def case_failfast_inference_raises(spark, tmp):
    return spark.read.json(put(tmp / "a.json", '{"a": 1}\n{"a"\n'), mode="FAILFAST")


def case_unread_fields_are_not_checked(spark, tmp):
    path = put(tmp / "a.json", '{"a": 1, "b": "bad", "s": {"x": 1, "y": "bad"}}\n')
    frame = spark.read.json(path, "a int, b int, s struct<x: int, y: int>", mode="DROPMALFORMED")
    return frame.select("a").union(frame.select("s.x"))


def case_corrupt_record_alone_raises(spark, tmp):
    return spark.read.json(put(tmp / "a.json", '{\n  "a": 1\n}\n'))


def case_inference_of_pairs(spark, tmp):
    values = ["1", "1.5", "99999999999999999999", '"a"', '""', "true", "null", "[]", "[1]", "{}", '{"x": 1}']
    pairs = [(a, b) for n, a in enumerate(values) for b in values[n:]]
    lines = ["{" + ", ".join(f'"c{n:02}": {pair[side]}' for n, pair in enumerate(pairs)) + "}" for side in (0, 1)]
    return spark.read.json(put(tmp / "a.json", "\n".join(lines))).limit(0)


def case_inference_options(spark, tmp):
    path = put(tmp / "a.json", '{"x": 1.50, "at": "2024-01-02T03:04:05Z", "none": null, "xs": [], "n": 1}\n')
    return spark.read.option("inferTimestamp", True).json(path, prefersDecimal=True, dropFieldIfAllNull=True)


def case_primitives_as_strings(spark, tmp):
    return spark.read.json(put(tmp / "a.json", '{"x": 1.50, "ok": true, "xs": [1e2]}\n'), primitivesAsString=True)


def case_names_that_differ_in_case_raises(spark, tmp):
    return spark.read.json(put(tmp / "a.json", '{"a": 1, "A": 2}\n'))


def case_lenient_syntax(spark, tmp):
    path = put(tmp / "a.json", "{a: 'x', /* note */ n: 007}\n")
    return spark.read.option("allowNumericLeadingZeros", True).json(
        path, allowComments=True, allowUnquotedFieldNames=True
    )


def case_bom_crlf_and_bad_bytes(spark, tmp):
    return spark.read.json(put(tmp / "a.json", b'\xef\xbb\xbf{"a": "\xc3\xa9"}\r\n\r\n{"a": "\xe9"}\r\n'), "a string")


def case_multiline_takes_the_first_value(spark, tmp):
    return spark.read.json(put(tmp / "a.json", '{\n"a": 1}\n{"a": 2}\n'), multiLine=True)


def case_multiline_with_a_bad_element(spark, tmp):
    path = put(tmp / "a.json", '[{"a": 1},\n {"a": "bad"}]')
    return spark.read.json(path, "a int, _corrupt_record string", multiLine=True)


def case_empty_file(spark, tmp):
    return spark.read.json(put(tmp / "a.json", ""))


def case_written(spark, tmp):
    return written(spark, tmp, every_type(spark), "json")


def case_written_with_nulls_and_formats(spark, tmp):
    return written(spark, tmp, every_type(spark), "json", ignoreNullFields=False, dateFormat="d/M/yy", lineSep="|")


def case_gzip_round_trip(spark, tmp):
    frame = every_type(spark).drop("l")
    frame.write.json(str(tmp / "out"), compression="gzip")
    return spark.read.json(str(tmp / "out"), frame.schema)


def case_from_json_keeps_malformed_text(spark):
    frame = spark.createDataFrame([(text,) for text in RECORDS.splitlines()], "text string")
    return frame.selectExpr(
        "text", "from_json(text, 'a int, _corrupt_record string')", "from_json(text, 'array<struct<a: int>>')"
    )


def case_from_json_writes_values_anew(spark):
    frame = spark.createDataFrame([(f'{{"s": {value}}}',) for value in VALUES], "text string")
    return frame.selectExpr("from_json(text, 's string').s AS s")


def case_schema_of_json(spark):
    texts = ["1", "null", "[]", "[{}]", "{}", '{"a b": [1, 2.5], "c": {}}', '[{"a": 1}, {"b": null}]']
    return spark.range(1).selectExpr(*(f"schema_of_json('{text}')" for text in texts))


def case_to_json_of_intervals_and_odd_keys(spark):
    return spark.sql(
        "SELECT to_json(named_struct('i', INTERVAL '1-2' YEAR TO MONTH, "
        "'m', map(1.5, 1), 'd', map(DATE'1970-01-03', 1))) AS j"
    )


def case_text_line_ends(spark, tmp):
    path = put(tmp / "a.txt", "\ufeffa\rb\r\nc--d--\n")
    return spark.read.text(path).union(spark.read.text(path, lineSep="--"))


def case_whole_text(spark, tmp):
    put(tmp / "a.txt", "a\r\nb\n")
    put(tmp / "b.txt", "")
    return spark.read.text(str(tmp), wholetext=True)


def case_text_written(spark, tmp):
    return written(spark, tmp, spark.createDataFrame([("a",), (None,), ("b\nc",)], "s string"), "text")


def case_text_of_numbers_raises(spark, tmp):
    return written(spark, tmp, spark.range(1), "text")


def case_a_repeated_key_that_does_not_fit(spark, tmp):
    lines = '{"a": 1, "a": "bad", "s": {"x": 1}, "s": [2]}\n{"a": "bad", "a": 2, "s": {"x": 1}, "s": {"x": "bad"}}'
    return spark.read.json(put(tmp / "a.json", lines), "a int, s struct<x: int>")


def case_unsigned_bytes(spark, tmp):
    return spark.read.json(put(tmp / "a.json", '{"a": 200, "b": 256, "c": -129}'), "a byte, b byte, c byte")


def case_a_field_named_like_the_corrupt_record(spark, tmp):
    path = put(tmp / "a.json", '{"a": 1, "_corrupt_record": "mine"}')
    return spark.read.json(path, "a int, _corrupt_record string")
