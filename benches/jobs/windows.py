"""Windows and sorts."""

from typing import Any

from pyspark.sql import DataFrame, Window

from sinks import Sink
from workload import job


def sessions(clicks: DataFrame, F: Any) -> DataFrame:
    in_order = Window.partitionBy("visitor").orderBy("ts", "id")
    gap = F.col("ts").cast("long") - F.lag("ts").over(in_order).cast("long")
    starts = clicks.withColumn("starts", (gap.isNull() | (gap > 1800)).cast("int"))
    return starts.withColumn("visit", F.sum("starts").over(in_order)).groupBy("visit").count()


def sessions_polars(clicks: Any, pl: Any) -> Any:
    visitor, ts = pl.col("visitor"), pl.col("ts")
    starts = (visitor != visitor.shift()).fill_null(True) | (ts.diff().dt.total_seconds() > 1800)
    ordered = clicks.sort("visitor", "ts").with_columns(starts=starts)
    return ordered.select(visit=pl.col("starts").cum_sum().over("visitor")).group_by("visit").len()


def sessions_sql(seconds: str) -> str:
    return f"""SELECT visit, count(*) FROM (
        SELECT sum(CASE WHEN gap IS NULL OR gap > 1800 THEN 1 ELSE 0 END)
               OVER (PARTITION BY visitor ORDER BY ts, id) AS visit
        FROM (SELECT *, {seconds}(ts) - {seconds}(lag(ts) OVER (PARTITION BY visitor ORDER BY ts, id)) AS gap FROM t))
        GROUP BY 1"""


def tile_polars(pl: Any, tiles: int) -> Any:
    """`ntile` of sorted rows, in which the first tiles take the rows that are left over."""
    row, rows = pl.int_range(pl.len()), pl.len().cast(pl.Int64)
    size, extra = rows // tiles, rows % tiles
    return pl.max_horizontal(row // (size + 1), (row - extra) // size) + 1


def history(key: str) -> Any:
    return Window.partitionBy(key).orderBy("day", "id")


# fmt: off
WORKLOADS = [
    job("window/sessions", "clicks", sessions, sessions_polars, sessions_sql("unix_seconds"), sessions_sql("epoch")),
    job("window/latest_row", "clicks",
        lambda t, F: t.withColumn("n", F.row_number().over(
            Window.partitionBy("visitor").orderBy(F.desc("ts"), F.desc("id")))).where("n = 1").groupBy("page").count(),
        lambda t, pl: t.filter(pl.col("ts") == pl.col("ts").max().over("visitor")).unique("visitor", keep="last")
            .group_by("page").len(),
        """SELECT page, count(*) FROM (
             SELECT page, row_number() OVER (PARTITION BY visitor ORDER BY ts DESC, id DESC) AS n FROM t)
           WHERE n = 1 GROUP BY 1"""),
    job("window/top_three", "sales",
        lambda t, F: t.withColumn("place", F.rank().over(Window.partitionBy("product").orderBy(F.desc("amount"))))
            .where("place <= 3").groupBy("place").agg(F.sum("amount")),
        lambda t, pl: t.with_columns(place=pl.col("amount").rank("min", descending=True).over("product"))
            .filter(pl.col("place") <= 3).group_by("place").agg(pl.col("amount").sum()),
        """SELECT place, sum(amount) FROM (
             SELECT amount, rank() OVER (PARTITION BY product ORDER BY amount DESC) AS place FROM t)
           WHERE place <= 3 GROUP BY 1"""),
    job("window/moving_average", "sales",
        lambda t, F: t.select(F.avg("amount").over(history("product").rowsBetween(-6, 0)).alias("m"))
            .agg(F.sum("m"), F.max("m")),
        lambda t, pl: t.sort("day", "id").select(m=pl.col("amount").rolling_mean(7, min_samples=1).over("product"))
            .select(pl.col("m").sum(), top=pl.col("m").max()),
        """SELECT sum(m), max(m) FROM (
             SELECT avg(amount) OVER (PARTITION BY product ORDER BY day, id ROWS 6 PRECEDING) AS m FROM t)"""),
    job("window/share_of_total", "sales",
        lambda t, F: t.withColumn("share", t.amount / F.sum("amount").over(Window.partitionBy("shopper")))
            .groupBy("channel").agg(F.avg("share")),
        lambda t, pl: t.with_columns(share=pl.col("amount") / pl.col("amount").sum().over("shopper"))
            .group_by("channel").agg(pl.col("share").mean()),
        """SELECT channel, avg(share) FROM (
             SELECT channel, amount / sum(amount) OVER (PARTITION BY shopper) AS share FROM t) GROUP BY 1"""),
    job("window/fill_forward", "sales",
        lambda t, F: t.select(F.last("discount", ignorenulls=True).over(history("shopper")).alias("d"))
            .agg(F.sum("d"), F.count("d")),
        lambda t, pl: t.sort("day", "id").select(d=pl.col("discount").forward_fill().over("shopper"))
            .select(pl.col("d").sum(), n=pl.col("d").count()),
        """SELECT sum(d), count(d) FROM (
             SELECT last(discount) IGNORE NULLS OVER (PARTITION BY shopper ORDER BY day, id) AS d FROM t)""",
        """SELECT sum(d), count(d) FROM (
             SELECT last_value(discount IGNORE NULLS) OVER (PARTITION BY shopper ORDER BY day, id) AS d FROM t)"""),
    job("window/deciles", "people",
        lambda t, F: t
            .withColumn("decile", F.ntile(10).over(Window.orderBy("income"))).groupBy("decile").agg(F.avg("age")),
        lambda t, pl: t.sort("income").with_columns(decile=tile_polars(pl, 10))
            .group_by("decile").agg(pl.col("age").mean()),
        "SELECT decile, avg(age) FROM (SELECT age, ntile(10) OVER (ORDER BY income) AS decile FROM t) GROUP BY 1"),
    job("sort/numbers", "sales",
        lambda t, F: t.select("id", "day", "shopper", "amount").orderBy("day", F.desc("amount")),
        lambda t, pl: t.select("id", "day", "shopper", "amount").sort("day", "amount", descending=[False, True]),
        "SELECT id, day, shopper, amount FROM t ORDER BY day, amount DESC", sink=Sink.ARROW),
    job("sort/strings", "people",
        lambda t, F: t.select("id", "email", "city").orderBy("email", "id"),
        lambda t, pl: t.select("id", "email", "city").sort("email", "id"),
        "SELECT id, email, city FROM t ORDER BY email NULLS FIRST, id", sink=Sink.ARROW),
    job("sort/top_hundred", "sales",
        lambda t, F: t.orderBy(F.desc("price"), "id").limit(100),
        lambda t, pl: t.sort("price", "id", descending=[True, False]).head(100),
        "SELECT * FROM t ORDER BY price DESC, id LIMIT 100"),
]
# fmt: on
