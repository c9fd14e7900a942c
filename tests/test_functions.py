"""Built-in functions against CPython's exact arithmetic, and what their errors say."""

import decimal
import operator
import random
from collections.abc import Callable
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal

import pytest
from pyspark.errors import ArithmeticException, NumberFormatException, UnsupportedOperationException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DecimalType

ROWS = 60
EXACT = decimal.Context(prec=800, rounding=decimal.ROUND_DOWN)
OPERATORS: dict[str, Callable[[Decimal, Decimal], Decimal]] = {
    "try_add": operator.add,
    "try_subtract": operator.sub,
    "try_multiply": operator.mul,
    "try_divide": operator.truediv,
    "try_mod": operator.mod,
}


def rounded(value: Decimal, places: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    return value.quantize(Decimal(1).scaleb(-places), rounding, EXACT)


def held_as(value: Decimal, kind: DecimalType) -> Decimal | None:
    value = rounded(value, kind.scale)
    return value if value.copy_abs() < 10 ** (kind.precision - kind.scale) else None


def random_decimal(draw: random.Random, kind: DecimalType) -> Decimal:
    most = 10 ** draw.choice([draw.randint(1, kind.precision), kind.precision]) - 1
    digits = draw.choice([draw.randint(1, most), most, (most + 1) // 2])
    return Decimal(digits * draw.choice([1, -1])).scaleb(-kind.scale, EXACT)


@pytest.mark.parametrize("seed", range(12))
def test_decimal_arithmetic_is_exact(spark: SparkSession, seed: int) -> None:
    draw = random.Random(seed)
    precisions = [draw.choice([4, 9, 17, 18, 19, 30, 38]) for _ in range(3)]
    left, right, target = (DecimalType(precision, draw.randint(0, precision)) for precision in precisions)
    pairs = [(random_decimal(draw, left), random_decimal(draw, right)) for _ in range(ROWS)]
    frame = spark.createDataFrame(pairs, f"a {left.simpleString()}, b {right.simpleString()}")
    results = frame.select(*(F.call_function(name, "a", "b") for name in OPERATORS), frame.a.try_cast(target))

    kinds = [field.dataType for field in results.schema if isinstance(field.dataType, DecimalType)]
    with decimal.localcontext(EXACT):
        exact = [[*(operation(a, b) for operation in OPERATORS.values()), a] for a, b in pairs]
    expected = [[held_as(value, kind) for value, kind in zip(row, kinds, strict=True)] for row in exact]
    assert [list(row) for row in results.collect()] == expected


@pytest.mark.parametrize("places", [-25, -3, 0, 1, 2, 7, 15, 23])
def test_floats_round_as_they_print(spark: SparkSession, places: int) -> None:
    draw = random.Random(places)
    ties = [float(f"{draw.randint(-(10**size), 10**size)}5e{-places - 1}") for size in range(18) for _ in range(6)]
    values = ties + [tie * (1 + nudge * 2**-52) for tie in ties for nudge in (-1, 1)]
    kind = DecimalType(38, max(places, 0))
    frame = spark.createDataFrame([(value,) for value in values], "x double")
    results = frame.select(F.round("x", places), F.bround("x", places), frame.x.try_cast(kind))

    expected = [
        (float(rounded(printed, places)), float(rounded(printed, places, ROUND_HALF_EVEN)), held_as(printed, kind))
        for printed in (Decimal(text) for (text,) in frame.select(frame.x.cast("string")).collect())
    ]
    assert [tuple(row) for row in results.collect()] == expected


@pytest.mark.parametrize("kind", ["long", "string"])
def test_sets_and_sorts_agree_at_every_length(spark: SparkSession, kind: str) -> None:
    draw = random.Random(1)

    def items(length: int) -> list[int | str]:
        numbers = [draw.randint(-length, length) for _ in range(length)]
        return [str(number) if kind == "string" else number for number in numbers]

    pairs = [(items(length), items(draw.randint(0, 40))) for length in [*range(40), 1000]]
    results = spark.createDataFrame(pairs, f"a array<{kind}>, b array<{kind}>").select(
        F.sort_array("a"), F.array_union("a", "b"), F.array_intersect("a", "b"), F.array_except("a", "b")
    )

    expected = [
        (
            sorted(a),
            list(dict.fromkeys(a + b)),
            [item for item in dict.fromkeys(a) if item in b],
            [item for item in dict.fromkeys(a) if item not in b],
        )
        for a, b in pairs
    ]
    assert [tuple(row) for row in results.collect()] == expected


def test_the_last_duplicate_key_can_win(spark: SparkSession) -> None:
    spark.conf.set("spark.sql.mapKeyDedupPolicy", "LAST_WIN")
    entries = spark.range(1).selectExpr("map_entries(map(id, 'a', 5L, 'b', id, 'c'))").collect()[0][0]
    assert [tuple(entry) for entry in entries] == [(0, "c"), (5, "b")]


def test_an_error_in_a_row_shows_where_the_call_was_written(spark: SparkSession) -> None:
    with pytest.raises(ArithmeticException, match=r"(?s)DIVIDE_BY_ZERO.*line 2"):
        spark.sql("SELECT id + 1,\n 6 / id FROM range(3)").collect()
    with pytest.raises(NumberFormatException, match=r"(?s)The value 'x1'.*line 1, position 12"):
        spark.sql("SELECT id, CAST(concat('x', id) AS DECIMAL(4)) FROM range(1, 2)").collect()


def test_a_missing_function_is_refused_by_name(spark: SparkSession) -> None:
    with pytest.raises(UnsupportedOperationException, match="hll_sketch_agg"):
        spark.range(3).select(F.hll_sketch_agg("id")).collect()
