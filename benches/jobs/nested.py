"""Maps, three levels of nesting, and nested results written to Parquet."""

from typing import Any

from pyspark.sql import DataFrame

from sinks import Sink
from workload import job

CUTS = "aggregate(line.cuts, CAST(0 AS DECIMAL(10, 2)), (total, cut) -> CAST(total + cut.off AS DECIMAL(10, 2)))"


def flat_lines(invoices: DataFrame, F: Any) -> DataFrame:
    return invoices.select("id", "buyer", F.explode("lines").alias("line")).select(
        "id",
        F.coalesce("buyer.address.country", F.lit("ZZ")).alias("country"),
        "line.sku",
        (F.col("line.qty") * F.col("line.price") - F.expr(CUTS)).alias("net"),
        F.col("line.cuts.code").alias("codes"),
    )


def flat_lines_polars(invoices: Any, pl: Any) -> Any:
    country = pl.col("buyer").struct["address"].struct["country"].fill_null("ZZ")
    cuts, cut = pl.col("cuts").list, pl.element().struct
    lines = invoices.select("id", "lines", country).explode("lines").unnest("lines")
    net = pl.col("qty") * pl.col("price") - cuts.eval(cut["off"]).list.sum()
    return lines.select("id", "country", "sku", net=net, codes=cuts.eval(cut["code"]))


# fmt: off
WORKLOADS = [
    job("map/lookup", "clicks",
        lambda t, F: t.where(F.map_contains_key("props", "track")).groupBy("client.device")
            .agg(F.sum(t.props["secs"].cast("int")), F.count(t.props["ref"])),
        lambda t, pl: t.filter(pl.col("props").map.contains_key("track")).group_by(pl.col("client").struct["device"])
            .agg(pl.col("props").map.get("secs").cast(pl.Int64).sum(), n=pl.col("props").map.get("ref").count()),
        """SELECT client.device, sum(CAST(props['secs'] AS INT)), count(props['ref'])
           FROM t WHERE map_contains_key(props, 'track') GROUP BY 1""",
        """SELECT client.device, sum(props['secs']::INT), count(props['ref'])
           FROM t WHERE map_contains(props, 'track') GROUP BY 1"""),
    job("map/explode", "clicks",
        lambda t, F: t.select("action", F.explode("props")).groupBy("action", "key").agg(F.max("value")),
        lambda t, pl: t.select("action", pl.col("props").map.entries()).explode("props").unnest("props")
            .drop_nulls("key").group_by("action", "key").agg(pl.col("value").max()),
        "SELECT action, key, max(value) FROM t LATERAL VIEW explode(props) p AS key, value GROUP BY 1, 2",
        """SELECT action, e.key, max(e.value) FROM (SELECT action, unnest(map_entries(props)) AS e FROM t)
           GROUP BY 1, 2"""),
    job("nested/three_levels", "invoices",
        lambda t, F: t.select("buyer.address.country", F.explode("lines").alias("line"))
            .select("country", F.inline("line.cuts")).groupBy("country", "code").agg(F.sum("off")),
        lambda t, pl: t.select(pl.col("buyer").struct["address"].struct["country"], "lines").explode("lines")
            .select("country", pl.col("lines").struct["cuts"]).explode("cuts").unnest("cuts").drop_nulls("code")
            .group_by("country", "code").agg(pl.col("off").sum()),
        """SELECT buyer.address.country, cut.code, sum(cut.off) FROM t
           LATERAL VIEW explode(lines) l AS line LATERAL VIEW explode(line.cuts) c AS cut GROUP BY 1, 2""",
        """SELECT country, cut.code, sum(cut.off) FROM (SELECT country, unnest(line.cuts) AS cut FROM (
             SELECT buyer.address.country, unnest(lines) AS line FROM t)) GROUP BY 1, 2"""),
    job("nested/basket_kinds", "invoices",
        lambda t, F: t.groupBy(F.array_join(F.slice(F.array_sort(F.array_distinct("lines.sku")), 1, 2), "+")).count(),
        lambda t, pl: t.group_by(pl.col("lines").list.eval(pl.element().struct["sku"]).list.unique().list.sort()
                                 .list.head(2).list.join("+")).len(),
        "SELECT array_join(slice(array_sort(array_distinct(lines.sku)), 1, 2), '+'), count(*) FROM t GROUP BY 1",
        """SELECT array_to_string(list_sort(list_distinct([l.sku FOR l IN lines]))[:2], '+'), count(*)
           FROM t GROUP BY 1"""),
    job("nested/write_flattened", "invoices", flat_lines, flat_lines_polars,
        f"""SELECT id, coalesce(buyer.address.country, 'ZZ') AS country, line.sku,
                   line.qty * line.price - {CUTS} AS net, line.cuts.code AS codes
            FROM t LATERAL VIEW explode(lines) l AS line""",
        """SELECT id, country, line.sku,
                  line.qty * line.price - coalesce(list_sum([c.off FOR c IN line.cuts]), 0) AS net,
                  [c.code FOR c IN line.cuts] AS codes
           FROM (SELECT id, coalesce(buyer.address.country, 'ZZ') AS country, unnest(lines) AS line FROM t)""",
        sink=Sink.PARQUET),
    job("nested/write_collected", "clicks",
        lambda t, F: t.groupBy("visitor").agg(F.collect_list(F.struct("id", "action", "page")).alias("steps")),
        lambda t, pl: t.group_by("visitor").agg(steps=pl.struct("id", "action", "page")),
        "SELECT visitor, collect_list(struct(id, action, page)) AS steps FROM t GROUP BY 1",
        "SELECT visitor, list(struct_pack(id, action, page)) AS steps FROM t GROUP BY 1", sink=Sink.PARQUET),
]
# fmt: on
