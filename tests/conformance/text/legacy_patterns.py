"""Datetime patterns under spark.sql.legacy.timeParserPolicy=LEGACY."""

from pyspark.sql import functions as F

ZONED = "Sun Jan 05 10:00:00 {} 2020".format
PARSED = {
    "yyyy-MM-dd": "2020-1-5|2020-01-05 10:00|20-01-05|2020-02-30| 2020- 01-05|2020/01/05|1500-02-29|1582-10-10|",
    "M/d/yy": "1/5/20|1/5/99|1/5/2020|1/5/5|1/5/020",
    "yyyyMMdd": "20200105|2020015|202001051|202001|2020 105|20200105x",
    "yyyyMMddHHmmssSSS": "20200105101112123|2020010510111212|202001051011121234",
    "dd-MMM-yyyy hh:mm a": "05-jan-2020 12:30 am|05-January-2020 1:30 PM|05-Sept-2020 1:30 PM|05-Jan-2020 13:30 PM",
    "yyyy-MM-dd HH:mm a": "2020-01-05 13:30 PM|2020-01-05 01:30 PM",
    "yyyy-MM-dd hh:mm": "2020-01-05 12:30|2020-01-05 13:30",
    "EEE MMM dd HH:mm:ss zzz yyyy": "|".join(
        map(ZONED, ["UTC", "PDT", "IST", "+0530", "+05:30", "GMT+1:00", "Z", "Pacific Standard Time"])
    ),
    "EEE yyyy-MM-dd": "Sunday 2020-01-05|Mon 2020-01-05",
    "HH:mm:ss.SSSXXX": "10:00:00.1Z|10:00:00.123+05:30|10:00:00.123456Z|10:00:00.123+0530|24:00:00.000Z",
    "YYYY-MM-dd": "2020-06-15|2017-12-31",
    "YYYY-ww-u": "2020-01-1|2020-53-1|2022-53-6|2020-10-7|2020-00-1|2020-10-8",
    "yyyy-ww": "2020-01|2020-10|2017-01",
    "yyyy-MM W": "2020-02 1|2020-02 3",
    "yyyy-MM F E": "2020-02 1 Mon|2020-02 5 Sat|2020-02 5 Mon",
    "yyyyDDD": "2020366|2021366|20215",
    "yyyy G": "2020 AD|44 BC",
    "yyyy[ HH]": "2020|2020[ 10]",
}
SHOWN = ["YYYY-ww-u W F D", "y yy yyyyy G", "M MMM MMMMM E EEEE a", "H k K hhh S SSSSSS", "z Z X XXX 'a''b' '' [#]"]
CSV = """a,b,c,d
2020-01-05,2020-01-05 10:00:00,2020-01-05T10:00:00.123Z,1/5/2020
2020-02-30,2020-01-05 10:00:00,2020-01-05T10:00:00.123456+01:00,13/5/2020 x
"""


def legacy(spark):
    spark.conf.set("spark.sql.legacy.timeParserPolicy", "LEGACY")
    return spark


def case_parsing(spark):
    rows = [(pattern, text) for pattern, texts in PARSED.items() for text in texts.split("|")]
    frame = legacy(spark).createDataFrame(rows, "pattern string, text string")
    return frame.selectExpr("*", "string(try_to_timestamp(text, pattern)) AS parsed")


def case_formatting(spark):
    times = ["2020-12-27 00:05:06.789123", "2021-01-02 12:00:00", "1500-03-01 01:02:03", "1582-10-10 00:00:00"]
    frame = legacy(spark).createDataFrame([(time,) for time in times], "time string")
    return frame.select("time", *(F.date_format("time", pattern) for pattern in SHOWN))


def case_functions_that_take_the_policy(spark):
    return legacy(spark).sql(
        """SELECT unix_timestamp('2020-1-5 1:2:3.5'), to_date('2020-1-5x', 'yyyy-MM-dd'), from_unixtime(0, 'u'),
           to_timestamp('2020-01-05 10:00:00.123456')"""
    )


def case_times_without_a_zone_ignore_the_policy(spark):
    return legacy(spark).sql("SELECT to_timestamp_ntz('2020-1-5', 'yyyy-MM-dd')")


def case_unknown_letter(spark):
    return legacy(spark).sql("SELECT date_format(DATE '2020-01-05', 'yyyy-QQ')")


def case_clock_changes(spark):
    spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    return legacy(spark).sql(
        """SELECT text, unix_seconds(try_to_timestamp(text, 'yyyy-MM-dd HH:mm')) AS seconds
           FROM VALUES ('2021-03-14 02:30'), ('2021-11-07 01:30'), ('2021-11-06 01:30') AS t(text)"""
    )


def read_csv(spark, tmp, **options):
    (tmp / "times.csv").write_text(CSV)
    return legacy(spark).read.csv(str(tmp / "times.csv"), header=True, **options)


def case_csv_inference(spark, tmp):
    return read_csv(spark, tmp, inferSchema=True)


def case_csv_default_patterns(spark, tmp):
    return read_csv(spark, tmp, schema="a date, b timestamp, c timestamp, d date")


def case_csv_own_patterns(spark, tmp):
    schema = "a date, b timestamp, c timestamp, d date"
    return read_csv(spark, tmp, schema=schema, dateFormat="MM/dd/yyyy", timestampFormat="yyyy-MM-dd HH:mm")


def case_records_in_columns(spark):
    return legacy(spark).sql(
        """SELECT from_json('{"a": "1/5/20 x"}', 'a date', map('dateFormat', 'M/d/yy')) AS parsed,
        to_csv(struct(TIMESTAMP '2020-12-27 10:00:00.123456'), map('timestampFormat', 'YYYY y SSSSSS Z ZZ u')) b"""
    )
