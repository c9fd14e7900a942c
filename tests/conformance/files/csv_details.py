"""CSV at its edges: stray quotes, odd values, inference, headers and the writer's options."""

import datetime
import random
from decimal import Decimal

from pyspark.sql import functions as F

FIELDS = "n int, a string, b string, c string"
RAGGED = "1,5,fine\n2,many,bad number\n3,7\n4,8,long,row\n"
SCALARS = [
    *["7", "+7", " 7", "7 ", "007", "-0", "300", "3000000000", "99999999999999999999", "7.0", "1e3", "1E-2", "1.5d"],
    *["12.345", "1,000.5", ".5", "5.", "NaN", "Inf", "-Inf", "Infinity", "inf", "0x10", "true", "TRUE", " true", "yes"],
    *["2024-02-29", "2023-02-29", "2024-2-3", "2024-02", "2024", "20240229", "2024/02/29", "2024-02-29 x", "10:30:00"],
    *["2024-02-29 10:30", "2024-02-29T10:30:15.1234567", "2024-02-29 10:30:15+02:00", "2024-02-29T10:30:15Z", "10:30"],
]


def put(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def tangled(tmp, seed):
    rng = random.Random(seed)
    texts = ["".join(rng.choices('"""\\\\,, ab', k=rng.randint(1, 10))) for _ in range(200)]
    texts = [f'"{text}' if n % 2 else text for n, text in enumerate(texts)]
    return put(tmp / "a.csv", "".join(f"{n},{text}\n" for n, text in enumerate(texts)))


def written(spark, tmp, frame, **options):
    frame.coalesce(1).write.options(**options).csv(str(tmp / "out"))
    texts = [(part.name.split(".", 1)[1], part.read_bytes().decode("latin-1")) for part in (tmp / "out").glob("part*")]
    return spark.createDataFrame(texts, "extension string, text string")


def awkward_texts(spark):
    texts = [
        "plain",
        " pad ",
        "",
        None,
        "a,b",
        'a"b',
        '"a',
        "a\\b",
        'a\\"b,\\',
        "a\nb",
        "a\rb",
        "#a",
        "NA",
        "é",
        " ",
        "a;b",
    ]
    return spark.createDataFrame([(text, text) for text in texts], "`first one` string, `b,c` string")


def case_tangled_quotes(spark, tmp):
    return spark.read.csv(tangled(tmp, 1), FIELDS)


def case_tangled_quotes_escaped_by_doubling(spark, tmp):
    return spark.read.csv(tangled(tmp, 2), FIELDS, escape='"')


def case_tangled_quotes_trimmed(spark, tmp):
    return spark.read.csv(tangled(tmp, 3), FIELDS, ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True)


def case_tangled_quotes_to_the_closing_quote(spark, tmp):
    return spark.read.csv(tangled(tmp, 4), FIELDS, unescapedQuoteHandling="STOP_AT_CLOSING_QUOTE")


def case_tangled_quotes_skipped(spark, tmp):
    return spark.read.csv(tangled(tmp, 5), FIELDS, unescapedQuoteHandling="SKIP_VALUE")


def case_tangled_quotes_without_an_escape(spark, tmp):
    return spark.read.csv(tangled(tmp, 6), FIELDS, escape="")


def case_stray_quote_handling(spark, tmp):
    path = put(tmp / "a.csv", '1,"say "hi", then go",x\n2,"5" disk,x\n3,"fine",x\n')
    frames = [
        spark.read.csv(path, FIELDS, unescapedQuoteHandling=handling).withColumn("handling", F.lit(handling))
        for handling in ["STOP_AT_CLOSING_QUOTE", "STOP_AT_DELIMITER", "SKIP_VALUE"]
    ]
    return frames[0].union(frames[1]).union(frames[2])


def case_empty_and_null_values(spark, tmp):
    path = put(tmp / "a.csv", '1,,"",NA\n2,"NA", ,x\n"",,,\n')
    return spark.read.csv(path, FIELDS, nullValue="NA").union(spark.read.csv(path, FIELDS, emptyValue="none"))


def case_values_of_each_type(spark, tmp):
    types = ["string", "tinyint", "int", "long", "float", "double", "decimal(8,2)", "boolean", "date", "timestamp_ntz"]
    path = put(tmp / "a.csv", "".join("|".join([text] * len(types)) + "\n" for text in SCALARS))
    return spark.read.csv(path, ", ".join(f"c{n} {name}" for n, name in enumerate(types)), sep="|")


def case_timestamps_in_a_zone(spark, tmp):
    path = put(tmp / "a.csv", "".join(f"{text}|{text}\n" for text in SCALARS if text[:3] != "10:"))
    return spark.read.option("timeZone", "Asia/Tokyo").csv(path, "text string, at timestamp", sep="|")


def case_inference_of_each_value(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", "|".join(SCALARS)), sep="|", inferSchema=True).limit(0)


def case_inference_of_pairs(spark, tmp):
    texts = ["1", "3000000000", "99999999999999999999", "1.5", "true", "2024-02-29", "2024-02-29 10:30:00", "2024"]
    pairs = [(a, b) for a in texts for b in texts if a != b]
    lines = "\n".join(",".join(pair[side] for pair in pairs) for side in (0, 1))
    return spark.read.csv(put(tmp / "a.csv", lines), inferSchema=True).limit(0)


def case_inference_with_formats(spark, tmp):
    path = put(tmp / "a.csv", "31/01/2024,31/01/2024 10:30,2024-01-31,2024-01-31 10:30:00\n")
    return spark.read.csv(path, inferSchema=True, dateFormat="dd/MM/yyyy", timestampFormat="dd/MM/yyyy HH:mm")


def case_formats_are_strict(spark, tmp):
    path = put(tmp / "a.csv", "31/01/2024,31/01/2024 10:30\n2024-01-31,2024-01-31 10:30:00\n")
    return spark.read.csv(path, "day date, at timestamp", dateFormat="dd/MM/yyyy", timestampFormat="dd/MM/yyyy HH:mm")


def case_header_gaps_and_repeats(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", '\n# note\nid,,ID,"", x\n1,2,3,4,5\n  \n#6\n'), header=True, comment="#")


def case_header_repeated_in_the_rows(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", "n,s\n1,a\nn,s\n2,b\n"), header=True, inferSchema=True)


def case_header_against_schema_raises(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", "b,a\n1,2\n"), "a int, b int", header=True, enforceSchema=False)


def case_empty_file(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", ""), header=True)


def case_long_separator_and_line_end(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", '1||a|b||"c||d"~2||||x\ny~'), FIELDS, sep="||", lineSep="~")


def case_escaped_tab_and_no_quote(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", '1\t"a\tb"\r2\tc\r'), FIELDS, sep="\\t", quote="")


def case_line_breaks_in_quotes(spark, tmp):
    path = put(tmp / "a.csv", '\ufeff1,"a\r\nb",x\r\n\r\n  \r\n2,"c\nd",y\r\n3,"open')
    return spark.read.csv(path, FIELDS, multiLine=True)


def case_line_breaks_without_multiline(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", '1,"a\nb",x\n'), FIELDS)


def case_bytes_that_are_not_utf8(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", "1,Jürgen,é\n".encode("latin-1")), FIELDS)


def case_utf16(spark, tmp):
    path = put(tmp / "a.csv", "n,town\r\n1,Łódź\r\n".encode("utf-16"))
    return spark.read.csv(path, header=True, encoding="UTF-16", multiLine=True)


def case_unread_columns_are_not_checked(spark, tmp):
    frame = spark.read.csv(put(tmp / "a.csv", RAGGED), "id int, qty int, note string", mode="DROPMALFORMED")
    return frame.select("id").union(frame.select("qty")).union(frame.select(F.count("*")))


def case_corrupt_record_of_chosen_columns(spark, tmp):
    frame = spark.read.csv(
        put(tmp / "a.csv", RAGGED), "id int, bad string, qty int, note string", columnNameOfCorruptRecord="bad"
    )
    return frame.select("qty", "bad")


def case_corrupt_record_alone_raises(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", RAGGED), "id int, _corrupt_record string").select("_corrupt_record")


def case_nested_type_raises(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", "1\n"), "xs array<int>")


def case_from_csv(spark):
    frame = spark.createDataFrame([(text,) for text in [*RAGGED.splitlines(), "", '5,6,"a\nb"', None]], "text string")
    return frame.select("text", F.from_csv("text", "id int, qty int, note string, _corrupt_record string"))


def case_to_csv(spark):
    return awkward_texts(spark).select(F.to_csv(F.struct("*", F.array("first one"))).alias("text"))


def case_written_texts(spark, tmp):
    return written(spark, tmp, awkward_texts(spark), header=True)


def case_written_with_doubled_quotes(spark, tmp):
    options = {
        "escape": '"',
        "sep": ";",
        "nullValue": "NA",
        "emptyValue": "",
        "lineSep": "\r\n",
        "encoding": "ISO-8859-1",
    }
    return written(
        spark, tmp, awkward_texts(spark), ignoreLeadingWhiteSpace=False, ignoreTrailingWhiteSpace=False, **options
    )


def case_written_all_quoted(spark, tmp):
    return written(spark, tmp, awkward_texts(spark), quoteAll=True, header=True)


def case_written_quotes_unescaped(spark, tmp):
    return written(spark, tmp, awkward_texts(spark), escapeQuotes=False)


def case_written_without_quotes(spark, tmp):
    return written(spark, tmp, awkward_texts(spark), quote="")


def case_written_single_column(spark, tmp):
    return written(spark, tmp, spark.createDataFrame([("a",), (None,), ("",), ("b",)], "s string"))


def case_written_no_rows(spark, tmp):
    return written(spark, tmp, spark.range(0), header=True)


def case_written_types(spark, tmp):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
    at = datetime.datetime(2024, 1, 2, 3, 4, 5, 678912)
    row = (
        True,
        0.1,
        float("nan"),
        float("-inf"),
        Decimal("0.00000001"),
        at.date(),
        at.replace(tzinfo=datetime.UTC),
        at,
        b"a\xff",
    )
    schema = "a boolean, b float, c double, d double, e decimal(10,8), f date, g timestamp, h timestamp_ntz, i binary"
    return written(spark, tmp, spark.createDataFrame([row], schema))


def case_written_with_formats(spark, tmp):
    frame = spark.sql("SELECT DATE'2024-01-02' AS day, TIMESTAMP'2024-01-02 03:04:05' AS at, 1.5D AS x")
    return written(spark, tmp, frame, dateFormat="MMM d, yyyy", timestampFormat="HH:mm", timeZone="Asia/Tokyo", sep=".")


def case_written_with_one_name_twice(spark, tmp):
    return written(spark, tmp, spark.sql("SELECT 1 AS a, 2 AS a"), header=True)


def case_written_void_raises(spark, tmp):
    return written(spark, tmp, spark.sql("SELECT 1 AS a, NULL AS b"))


def case_written_without_an_escape(spark, tmp):
    return written(spark, tmp, awkward_texts(spark), escape="")


def case_too_many_columns_raises(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", "1,2,3\n"), maxColumns=2)


def case_too_long_a_value_raises(spark, tmp):
    return spark.read.csv(put(tmp / "a.csv", "1,long\n"), "a int, b string", maxCharsPerColumn=2)
