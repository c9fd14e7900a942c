"""pandas and Arrow functions, whose compiled answer is held to that of a worker running the real libraries."""

import datetime
import random
import re

from pyspark.errors import PySparkException
from pyspark.sql import functions as F

import firesteel

from .grammar import Grammar
from .rows import FLOATS, TEXTS

SCHEMA = "a long, i int, x double, y double, h float, s string, t string, p boolean, at timestamp"
PRELUDE = "import re, warnings\nimport numpy as np, pandas as pd, pyarrow as pa, pyarrow.compute as pc\n"
MAKES_OBJECTS = re.compile(r"split\(|map\(|pd.Series\(None")
NO_TEXT = re.compile("float|double|ChunkedArray|, null,")
PATTERNS = r"""r"\d+" ; r"[a-c]" ; r"\s+" ; r"(\w)(\w)" ; r"^a" ; r"b$" ; r"[^0-9]" ; r"l*" ; r"a|é" ; r"." """

PANDAS = Grammar({
    "scalar": ("0 ; 1 ; 2 ; -3 ; 100 ; 0.5 ; 2.0 ; -1.5", ""),
    "small": ("0 ; 1 ; 2 ; -1 ; -2 ; 5", ""),
    "word": ('"a" ; "ab" ; " " ; "," ; "é" ; "12"', ""),
    "pattern": (PATTERNS, ""),
    "operand": ("<scalar> ; <number>", "<number>"),
    "number": ("a ; i ; x ; y ; h", """
        <number> + <operand> ; <operand> - <number> ; <number> * <operand> ; <number> / <operand>
        <number> // <operand> ; <number> % <operand> ; <scalar> / <number> ; <number> ** <scalar> ; -<number>
        <number>.abs() ; <number>.round(<small>) ; <number>.clip(<scalar>, 50) ; <number>.clip(upper=<operand>)
        <number>.fillna(<operand>) ; <number>.where(<bool>) ; <number>.where(<bool>, <operand>)
        <number>.mask(<bool>, <operand>) ; <number>.astype("int32") ; <number>.astype(float)
        <number>.astype("float32") ; <bool>.astype(int) ; <bool> * <number> ; np.sqrt(<number>) ; np.floor(<number>)
        np.sign(<number>) ; np.maximum(<number>, <operand>) ; np.abs(<number>) ; np.clip(<number>, 0, 10)
        np.power(<number>, 2) ; np.round(<number>, 1) ; pd.Series(np.where(<bool>, <operand>, <operand>))
        pd.Series(np.select([<bool>, <bool>], [<operand>, <scalar>], <scalar>)) ; pd.Series(<number>.values * 2)
        <number>.replace(1, <scalar>) ; <number>.apply(lambda v: v * 2 if v > 1 else 0)
        <number>.map(lambda v: None if v != v else v // 2) ; <text>.str.len() ; <text>.str.count(<pattern>)
        <text>.str.find(<word>) ; <text>.map({"a": 1, "ab": 2, "12": 3}) ; pd.to_numeric(<text>, errors="coerce")
        <text>.str.split().str.len() ; <time>.dt.year ; <time>.dt.dayofweek ; <time>.dt.quarter
        (<time> - pd.Timestamp("2020-01-01")).dt.days ; (<time> - <time>).dt.total_seconds()
        put(<number>, <bool>, <operand>) ; pd.Series([u + v for u, v in zip(<number>, <number>)])
    """),
    "bool": ("(x > 1) ; (a == 1) ; s.isna()", """
        p ; <number> < <operand> ; <number> == <operand> ; <number> != <operand> ; <number>.ge(<operand>)
        <bool> & <bool> ; <bool> | <bool> ; ~<bool> ; <number>.isna() ; <text>.notna() ; <number>.between(<scalar>, 10)
        <number>.isin([1, 2.5, 7]) ; <number>.astype(bool) ; <text> == <word> ; <text> != <text> ; <text> < <word>
        <text>.isin(["a", "é"]) ; <text>.str.contains(<pattern>) ; <text>.str.contains(<word>, regex=False, na=True)
        <text>.str.contains(<pattern>, case=False) ; <text>.str.match(<pattern>)
        <text>.str.fullmatch(<pattern>, na=False) ; <text>.str.startswith(<word>) ; <text>.str.isdigit()
        <text>.str.isalpha() ; np.isnan(<number>) ; <time> > pd.Timestamp(2000, 1, 1) ; <time>.dt.is_month_end
        <text>.apply(lambda v: isinstance(v, str))
    """),
    "text": ("s ; t", """
        <text> + <text> ; <word> + <text> ; <text>.str.upper() ; <text>.str.lower() ; <text>.str.title()
        <text>.str.capitalize() ; <text>.str.strip() ; <text>.str.rstrip(<word>) ; <text>.str[<small>]
        <text>.str[<small>:] ; <text>.str.slice(1, <small>) ; <text>.str[::-1] ; <text>.str.zfill(4)
        <text>.str.center(5, "*") ; <text>.str.replace(<word>, <word>) ; <text>.fillna(<word>)
        <text>.str.replace(<pattern>, "#", regex=True) ; <text>.str.replace(r"(.)(.)", r"\\2\\1", regex=True)
        <text>.where(<bool>) ; <text>.mask(<bool>, <text>) ; <text>.str.split(<word>).str[<small>]
        <text>.str.split().str.join("+") ; <text>.astype("string") ; <text>.str.extract(r"([a-z]+)(\\d)?")[<small>]
        <text>.str.cat(<text>, sep="|") ; <text>.replace({"a": "ab", "ab": "c"}) ; <text>.map({"a": "A", "": "empty"})
        <text>.map(lambda v: v[:2], na_action="ignore") ; <text>.apply(str) ; <number>.astype(str) ; <bool>.astype(str)
        <time>.dt.strftime("%d %b %Y %H") ; <time>.dt.day_name() ; put(<text>, <bool>, <word>)
        put(pd.Series(None, index=s.index, dtype="object"), <bool>, <text>) ; put(s, x > 0, <word> + <text>[x > 0])
        <bool>.map({True: "yes", False: "no"}) ; pd.Series(np.where(<bool>, <word>, <scalar>))
        pd.Series(np.where(<bool>, <word>, <text>)) ; pd.cut(<number>, [0, 1, 10], labels=["low", "high"]).astype(str)
    """),
    "time": ("at", """
        <time> + pd.Timedelta(hours=5) ; <time>.dt.floor("15min") ; <time>.dt.normalize() ; <time>.where(<bool>)
        pd.to_datetime(<text>, format="%Y-%m-%d", errors="coerce")
        pd.to_datetime(<text>, format="%d %b %y", errors="coerce") ; pd.to_datetime(i, unit="s")
        <time> - pd.to_timedelta(i, unit="s")
    """),
})  # fmt: skip
PUT = """
def put(series, mask, new):
    series = series.copy()
    series.loc[mask] = new
    return series
"""

ARROW = Grammar({
    "word": ('"a" ; "ab" ; " " ; "é"', ""),
    "pattern": (PATTERNS, ""),
    "operand": ("2 ; -3 ; 0.5 ; <number>", "<number>"),
    "number": ("a ; i ; x ; y ; h", """
        pc.add(<number>, <operand>) ; pc.subtract(<operand>, <number>) ; pc.multiply(<number>, <operand>)
        pc.divide(<number>, <operand>) ; pc.add_checked(<number>, <operand>) ; pc.negate(<number>) ; pc.abs(<number>)
        pc.sqrt(<number>) ; pc.floor(<number>) ; pc.ln(<number>) ; pc.round(<number>, 1) ; pc.round(<number>)
        pc.power(<number>, 2) ; pc.fill_null(<number>, 1) ; pc.coalesce(<number>, <operand>)
        pc.if_else(<bool>, <operand>, <number>) ; <number>.cast(pa.int32()) ; pc.cast(<number>, pa.float64())
        pc.utf8_length(<text>) ; pc.find_substring(<text>, <word>) ; pc.year(at) ; pc.day_of_week(at) ; pc.iso_week(at)
        pc.add(<number>, pa.scalar(1, pa.int8()))
    """),
    "bool": ("p", """
        pc.less(<number>, <operand>) ; pc.equal(<number>, <operand>) ; pc.not_equal(<text>, <word>)
        pc.and_(<bool>, <bool>) ; pc.invert(<bool>) ; pc.or_kleene(<bool>, <bool>) ; pc.and_kleene(<bool>, <bool>)
        pc.is_null(<number>) ; pc.is_nan(<number>) ; pc.utf8_is_digit(<text>) ; pc.starts_with(<text>, <word>)
        pc.match_substring_regex(<text>, <pattern>) ; pc.is_in(<text>, value_set=pa.array(["a", "12"]))
    """),
    "text": ("s ; t", """
        pc.utf8_upper(<text>) ; pc.utf8_lower(<text>) ; pc.utf8_title(<text>) ; pc.utf8_capitalize(<text>)
        pc.utf8_trim_whitespace(<text>) ; pc.utf8_ltrim(<text>, <word>) ; pc.utf8_reverse(<text>)
        pc.utf8_slice_codeunits(<text>, 1, -1) ; pc.utf8_lpad(<text>, 4, "0")
        pc.replace_substring(<text>, <word>, "_") ; pc.replace_substring_regex(<text>, <pattern>, "#")
        <number>.cast(pa.string()) ; pc.binary_join_element_wise(<text>, <text>, "-")
        pc.if_else(<bool>, <text>, <word>) ; pc.fill_null(<text>, <word>)
        pa.array([v and v.upper() for v in <text>.to_pylist()], pa.string())
    """),
})  # fmt: skip
RETURN_TYPES = {
    "number": ["double", "double", "double", "long"],
    "bool": ["boolean"],
    "text": ["string"],
    "time": ["timestamp"],
}


def source(seed: int) -> tuple[str, str]:
    """Return a function's text and its return type. Every fourth seed gives an Arrow UDF."""
    rng = random.Random(seed)
    grammar = PANDAS if seed % 4 else ARROW
    kind = rng.choice([kind for kind in ("number", "number", "bool", "text", "text", "time") if kind in grammar.rules])
    body = grammar.expression(kind, rng, rng.randint(1, 3))
    return f"def generated(a, i, x, y, h, s, t, p, at):\n    return {body}\n", rng.choice(RETURN_TYPES[kind])


def table(seed: int) -> list[tuple]:
    """Few rows, because one that is replayed takes its batch with it."""
    rng = random.Random(seed)
    ints = [0, 1, 2, 7, -7, 12, 100, 2**31 - 1]
    moments = [datetime.datetime(2024, 2, 29, 23, 59, 59, 5), datetime.datetime(1969, 12, 31, 6, 20)]
    columns = [[*ints, 2**53 + 1], ints, FLOATS, FLOATS[:11], FLOATS[:11], TEXTS, TEXTS[:9], [True, False], moments]
    gaps = [rng.choice([0, 0.3]) for _ in columns]
    return [
        tuple(None if rng.random() < gap else rng.choice(values) for values, gap in zip(columns, gaps, strict=True))
        for _ in range(6)
    ]


def _outcome(spark, frame, function, is_compiled: bool) -> object:
    spark.conf.set("spark.firesteel.udf.compile", str(is_compiled).lower())
    try:
        return [row[0] for row in frame.select(function(*frame.columns)).collect()]
    except PySparkException as error:
        return f"raised {error}"
    finally:
        spark.conf.unset("spark.firesteel.udf.compile")


def check(spark, seeds: range) -> tuple[list[str], float]:
    """Return a report of each difference, and the share of functions that compiled code answered."""
    differences, answered = [], 0
    for seed in seeds:
        (text, return_type), scope, rows = source(seed), {}, table(seed)
        exec(PRELUDE + PUT + text, scope)
        frame = spark.createDataFrame(rows, SCHEMA).coalesce(1)
        function = (F.pandas_udf if seed % 4 else F.arrow_udf)(scope["generated"], return_type)
        got = _outcome(spark, frame, function, True)
        if isinstance(got, str):
            differences += [f"seed {seed}:\n{text}{got}"] if "INTERNAL_ERROR" in got else []
            continue
        if not all(udf.compiled and not udf.rows_replayed for udf in firesteel.report(spark).udfs):
            continue
        answered += 1
        expected = _outcome(spark, frame, function, False)
        if isinstance(expected, str) and MAKES_OBJECTS.search(text) and NO_TEXT.search(expected):
            continue  # pandas lost the dtype of a column with only missing values, and could not use it as text.
        if repr(got) != repr(expected):
            differences.append(f"seed {seed}, {return_type}:\n{text}{rows}\ngave {got}\nexpected {expected}")
    return differences, answered / len(seeds)
