"""Joins of every kind, set operations and DISTINCT."""

from workload import job

# fmt: off
WORKLOADS = [
    job("join/star", "sales shoppers products",
        lambda s, c, p, F: s.join(c, s.shopper == c.id).join(p, s.product == p.id).where(c.tier > 2)
            .groupBy("country", "category").agg(F.sum("amount"), F.count("*")),
        lambda s, c, p, pl: s.join(c.filter(pl.col("tier") > 2), left_on="shopper", right_on="id")
            .join(p, left_on="product", right_on="id")
            .group_by("country", "category").agg(pl.col("amount").sum(), pl.len()),
        """SELECT country, category, sum(amount), count(*)
           FROM sales JOIN shoppers c ON shopper = c.id JOIN products p ON product = p.id
           WHERE tier > 2 GROUP BY 1, 2"""),
    job("join/large", "sales payments",
        lambda s, p, F: s.join(p, s.id == p.sale).groupBy("channel").agg(F.sum("paid"), F.sum("amount")),
        lambda s, p, pl: s.join(p, left_on="id", right_on="sale").group_by("channel")
            .agg(pl.col("paid", "amount").sum()),
        "SELECT channel, sum(paid), sum(amount) FROM sales s JOIN payments ON s.id = sale GROUP BY 1"),
    job("join/reconcile", "sales payments",
        lambda s, p, F: s.join(p, s.id == p.sale, "full")
            .groupBy(F.when(p.paid.isNull(), "unpaid").when(s.price.isNull(), "unexpected")
                     .when(p.paid >= s.price, "settled").otherwise("short")).count(),
        lambda s, p, pl: s.join(p, left_on="id", right_on="sale", how="full")
            .group_by(pl.when(pl.col("paid").is_null()).then(pl.lit("unpaid"))
                      .when(pl.col("price").is_null()).then(pl.lit("unexpected"))
                      .when(pl.col("paid") >= pl.col("price")).then(pl.lit("settled"))
                      .otherwise(pl.lit("short"))).len(),
        """SELECT CASE WHEN paid IS NULL THEN 'unpaid' WHEN price IS NULL THEN 'unexpected'
                       WHEN paid >= price THEN 'settled' ELSE 'short' END, count(*)
           FROM sales s FULL JOIN payments ON s.id = sale GROUP BY 1"""),
    job("join/anti", "sales payments",
        lambda s, p, F: s.join(p, s.id == p.sale, "left_anti").groupBy("channel").agg(F.sum("amount")),
        lambda s, p, pl: s.join(p, left_on="id", right_on="sale", how="anti")
            .group_by("channel").agg(pl.col("amount").sum()),
        "SELECT channel, sum(amount) FROM sales s ANTI JOIN payments ON s.id = sale GROUP BY 1"),
    job("join/date_range", "sales offers",
        lambda s, o, F: s.join(o, (s.product == o.product) & (s.day >= o.since) & (s.day < o.until))
            .groupBy("channel").agg(F.sum(s.amount * o.cut)),
        lambda s, o, pl: s.join(o, on="product").filter(pl.col("day").is_between("since", "until", closed="left"))
            .group_by("channel").agg((pl.col("amount") * pl.col("cut")).sum()),
        """SELECT channel, sum(amount * cut)
           FROM sales s JOIN offers o ON s.product = o.product AND day >= since AND day < until GROUP BY 1"""),
    job("join/own_average", "sales",
        lambda s, F: s.join(s.groupBy("shopper", "channel").agg(F.avg("amount").alias("usual")), ["shopper", "channel"])
            .where("amount > 1.5 * usual").agg(F.count("*"), F.sum("qty")),
        lambda s, pl: s.filter(pl.col("amount") > 1.5 * pl.col("amount").mean().over("shopper", "channel"))
            .select(pl.len(), pl.col("qty").sum()),
        """SELECT count(*), sum(qty) FROM t
           JOIN (SELECT shopper, channel, avg(amount) AS usual FROM t GROUP BY 1, 2) u USING (shopper, channel)
           WHERE amount > 1.5 * usual"""),
    job("join/string_key", "clicks visits",
        lambda c, v, F: c.join(v.groupBy("visitor").agg(F.min("ts").alias("since")), "visitor", "left")
            .groupBy("action").agg(F.count("since"), F.max(F.year("since"))),
        lambda c, v, pl: c.join(v.group_by("visitor").agg(since=pl.col("ts").min()), on="visitor", how="left")
            .group_by("action").agg(pl.col("since").count(), year=pl.col("since").dt.year().max()),
        """SELECT action, count(since), max(year(since)) FROM clicks
           LEFT JOIN (SELECT visitor, min(ts) AS since FROM visits GROUP BY 1) v USING (visitor) GROUP BY 1"""),
    job("set/distinct", "clicks",
        lambda t, F: t.select("visitor", "action").distinct().groupBy("action").count(),
        lambda t, pl: t.select("visitor", "action").unique().group_by("action").len(),
        "SELECT action, count(*) FROM (SELECT DISTINCT visitor, action FROM t) GROUP BY 1"),
    job("set/count_distinct", "sales",
        lambda t, F: t.groupBy("channel").agg(F.countDistinct("shopper"), F.countDistinct("product"), F.sum("qty")),
        lambda t, pl: t.group_by("channel").agg(pl.col("shopper", "product").n_unique(), pl.col("qty").sum()),
        "SELECT channel, count(DISTINCT shopper), count(DISTINCT product), sum(qty) FROM t GROUP BY 1"),
    job("set/except", "sales",
        lambda t, F: t.where("channel = 'web'").select("shopper", "qty")
            .subtract(t.where("channel = 'app'").select("shopper", "qty")).groupBy("qty").count(),
        lambda t, pl: t.filter(channel="web").select("shopper", "qty").unique()
            .join(t.filter(channel="app"), on=["shopper", "qty"], how="anti").group_by("qty").len(),
        """SELECT qty, count(*) FROM (SELECT shopper, qty FROM t WHERE channel = 'web'
                                      EXCEPT SELECT shopper, qty FROM t WHERE channel = 'app') GROUP BY 1"""),
]
# fmt: on
