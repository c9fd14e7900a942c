"""Holds the Parquet files that firesteel writes to what pyarrow reads from them."""

import datetime
import math
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
LEAVES = {
    pa.bool_(): lambda n: n % 2 == 0,
    pa.int8(): lambda n: n % 256 - 128,
    pa.int16(): lambda n: n % 2**16 - 2**15,
    pa.int32(): lambda n: n % 2**32 - 2**31,
    pa.int64(): lambda n: n - 5,
    pa.float32(): lambda n: (n - 5) % 2**20 / 4,
    pa.float64(): lambda n: (n - 5) / 3,
    pa.string(): lambda n: f"{n}é" * (n % 5),
    pa.binary(): lambda n: bytes([n % 256] * (n % 11)),
    pa.date32(): lambda n: EPOCH.date() + datetime.timedelta(n % 100_000 - 5),
    pa.timestamp("us", "UTC"): lambda n: EPOCH + datetime.timedelta(microseconds=n % 2**50 - 5),
    **{pa.decimal128(p, 1): lambda n, p=p: Decimal(f"{n**2 % 10**p - 5}e-1") for p in (1, 7, 15, 22, 38)},
}


def random_type(rng, depth):
    kind = rng.randrange(5) if depth else 0
    if kind == 0:
        return rng.choice(list(LEAVES))
    if kind == 1:
        return pa.map_(pa.int64(), random_type(rng, depth - 1))
    if kind == 2:
        return pa.struct({f"f{n}": random_type(rng, depth - 1) for n in range(rng.randint(1, 3))})
    return pa.list_(random_type(rng, depth - 1))


def random_array(rng, kind, count, nulls, variety):
    """What lies under a NULL is not empty."""

    def part(kind, count):
        return random_array(rng, kind, count, nulls, variety)

    mask = pa.array([rng.random() < nulls for _ in range(count)], pa.bool_())
    if kind in LEAVES:
        array = pa.array(
            [LEAVES[kind](rng.randrange(variety)) if valid else None for valid in pc.invert(mask).to_pylist()], kind
        )
    elif pa.types.is_struct(kind):
        array = pa.StructArray.from_arrays([part(it.type, len(mask)) for it in kind], fields=list(kind), mask=mask)
    else:
        ends = pc.cumulative_sum(pa.array([0] + [rng.randrange(4) for _ in mask], pa.int32()))
        total = ends[-1].as_py()
        if pa.types.is_map(kind):
            array = pa.MapArray.from_arrays(
                ends, pa.array(range(total), pa.int64()), part(kind.item_type, total), mask=mask
            )
        else:
            array = pa.ListArray.from_arrays(ends, part(kind.value_type, total), mask=mask)
    return array


def written(spark, table, folder, **options):
    spark.createDataFrame(table).coalesce(1).write.options(**options).parquet(str(folder), "overwrite")
    (part,) = folder.glob("part-*")
    return pq.ParquetFile(part)


@pytest.mark.parametrize("seed", range(60))
def test_any_schema_reads_back(spark, tmp_path, seed):
    rng = random.Random(seed)
    count = rng.choice([1, 70, 400, 6000])
    shape = rng.choice([0, 0.02, 0.4, 1]), rng.choice([1, 16, 2000, 2**62])
    table = pa.table({f"c{n}": random_array(rng, random_type(rng, n), count, *shape) for n in range(4)})
    options = {"parquet.page.size": rng.choice([300, 1 << 20]), "parquet.block.size": rng.choice([9000, 1 << 27])}
    assert written(spark, table, tmp_path, **options).read().to_pylist() == table.to_pylist()
    assert spark.read.parquet(str(tmp_path)).toArrow().to_pylist() == table.to_pylist()


@pytest.mark.parametrize("variety", [7, 2**62])
def test_statistics_are_the_least_and_greatest_values(spark, tmp_path, variety):
    # pyarrow does not yet read the bounds of floats that are in the total order.
    rng, kinds = random.Random(1), [kind for kind in LEAVES if not pa.types.is_floating(kind)]
    table = pa.table({str(kind): random_array(rng, kind, 5000, 0.1, variety) for kind in kinds})
    group = written(spark, table, tmp_path, **{"parquet.page.size": 2000}).metadata.row_group(0)
    for position, column in enumerate(table.columns):
        found = group.column(position).statistics
        assert {"min": found.min, "max": found.max} == pc.min_max(column).as_py()
        assert found.null_count == column.null_count


def test_no_filter_loses_a_nan_a_zero_or_a_long_text(spark, tmp_path):
    written(spark, pa.table({"x": [math.nan, -0.0, -1.0], "s": ["a", "b" * 5000 + "c", "b" * 5000]}), tmp_path)
    frame = spark.read.parquet(str(tmp_path))
    assert [frame.where(test).count() for test in ("x > 5", "x = 0", f"s > '{'b' * 5000}'")] == [1, 1, 1]


def test_a_dictionary_that_fills_up_is_followed_by_plain_pages(spark, tmp_path):
    table = pa.table({"n": [n // 2 for n in range(200_000)], "s": [f"{n // 2:030}" for n in range(200_000)]})
    file = written(spark, table, tmp_path)
    assert file.read() == table
    assert {"PLAIN", "RLE_DICTIONARY"} < set(file.metadata.row_group(0).column(0).encodings)


def test_many_folders_get_one_file_each_however_little_memory(spark, tmp_path):
    spark.conf.set("spark.firesteel.memory", "16m")
    rows = spark.range(0, 400_000, 1, 1).selectExpr("id", "string(id) AS s", "id % 40 AS k")
    rows.write.partitionBy("k").parquet(str(tmp_path), "overwrite")
    for k in range(40):
        (part,) = (tmp_path / f"k={k}").iterdir()
        assert pq.ParquetFile(part).read()["id"].to_pylist() == list(range(k, 400_000, 40))
