"""Reports over dates, decimals and mostly missing values, with pivots and subtotals."""

from job_tables import CHANNELS
from workload import job

PER_CHANNEL = ", ".join(f"sum(qty) FILTER (WHERE channel = '{channel}')" for channel in CHANNELS)

# fmt: off
WORKLOADS = [
    job("report/pivot", "sales",
        lambda t, F: t.groupBy(F.month("day")).pivot("channel", CHANNELS).agg(F.sum("qty")),
        lambda t, pl: t.group_by(pl.col("day").dt.month())
            .agg(pl.col("qty").filter(channel=channel).sum().alias(channel) for channel in CHANNELS),
        f"SELECT month(day), {PER_CHANNEL} FROM t GROUP BY 1"),
    job("report/rollup", "sales",
        lambda t, F: t.withColumn("y", F.year("day")).rollup("y", "channel", "qty").agg(F.sum("amount")),
        lambda t, pl: pl.concat(
            [t.with_columns(y=pl.col("day").dt.year()).group_by("y", "channel", "qty").agg(pl.col("amount").sum())
              .group_by(keys or pl.lit(0)).agg(pl.col("amount").sum())
             for keys in (["y", "channel", "qty"], ["y", "channel"], ["y"], [])],
            how="diagonal").select("y", "channel", "qty", "amount"),
        "SELECT y, channel, qty, sum(amount) FROM (SELECT *, year(day) AS y FROM t) GROUP BY ROLLUP (y, channel, qty)"),
    job("report/median", "sales",
        lambda t, F: t.groupBy("channel").agg(F.median("amount"), F.stddev("amount")),
        lambda t, pl: t.group_by("channel").agg(pl.col("amount").median(), spread=pl.col("amount").std()),
        "SELECT channel, median(amount), stddev(amount) FROM t GROUP BY 1"),
    job("decimal/net_revenue", "sales",
        lambda t, F: t.groupBy("channel").agg(
            F.sum(t.qty * t.price), F.sum(F.round(t.qty * t.price * (1 - F.coalesce("discount", F.lit(0))), 2))),
        lambda t, pl: t.with_columns(gross=pl.col("qty") * pl.col("price")).group_by("channel").agg(
            pl.col("gross").sum(),
            net=(pl.col("gross").cast(pl.Decimal(18, 4)) * (1 - pl.col("discount").fill_null(0)))
                .round(2, mode="half_away_from_zero").sum()),
        """SELECT channel, sum(qty * price), sum(round(qty * price * (1 - coalesce(discount, 0)), 2))
           FROM t GROUP BY 1"""),
    job("date/monthly_labels", "sales",
        lambda t, F: t.where(F.dayofweek("day").between(2, 6)).groupBy(F.date_format("day", "yyyy-MM"))
            .agg(F.sum("amount"), F.avg(F.datediff(F.last_day("day"), "day"))),
        lambda t, pl: t.filter(pl.col("day").dt.weekday() <= 5).group_by(month=pl.col("day").dt.truncate("1mo"))
            .agg(pl.col("amount").sum(), (pl.col("day").dt.days_in_month() - pl.col("day").dt.day()).mean())
            .with_columns(pl.col("month").dt.strftime("%Y-%m")),
        """SELECT date_format(day, 'yyyy-MM'), sum(amount), avg(datediff(last_day(day), day))
           FROM t WHERE dayofweek(day) BETWEEN 2 AND 6 GROUP BY 1""",
        "SELECT strftime(day, '%Y-%m'), sum(amount), avg(last_day(day) - day) FROM t WHERE isodow(day) < 6 GROUP BY 1"),
    job("date/local_hours", "visits",
        lambda t, F: t.groupBy(F.hour(F.from_utc_timestamp("ts", "Europe/Lisbon"))).count(),
        lambda t, pl: t.group_by(pl.col("ts").dt.convert_time_zone("Europe/Lisbon").dt.hour()).len(),
        "SELECT hour(from_utc_timestamp(ts, 'Europe/Lisbon')), count(*) FROM t GROUP BY 1",
        "SELECT hour(ts AT TIME ZONE 'Europe/Lisbon'), count(*) FROM t GROUP BY 1"),
    job("date/parse", "people",
        lambda t, F: t.groupBy(F.quarter(F.to_date("born", "dd/MM/yyyy"))).agg(F.avg("income")),
        lambda t, pl: t.group_by(pl.col("born").str.to_date("%d/%m/%Y").dt.quarter()).agg(pl.col("income").mean()),
        "SELECT quarter(to_date(born, 'dd/MM/yyyy')), avg(income) FROM t GROUP BY 1",
        "SELECT quarter(strptime(born, '%d/%m/%Y')), avg(income) FROM t GROUP BY 1"),
    job("null/profile", "surveys",
        lambda t, F: t.agg(F.count_if(t.town.isNull() | (F.trim("town") == "")), F.max("town"), F.avg("age"),
                           F.min("home"), F.count("work"), F.count_if("agreed")),
        lambda t, pl: t.select((pl.col("town").str.strip_chars(" ") == "").fill_null(True).sum().alias("blank"),
                               pl.col("town").max(), pl.col("age").mean(), pl.col("home").min(),
                               pl.col("work").count(), pl.col("agreed").sum()),
        """SELECT count_if(town IS NULL OR trim(town) = ''), max(town), avg(age), min(home), count(work),
                  count_if(agreed) FROM t"""),
    job("null/fill", "surveys",
        lambda t, F: t.fillna({"town": "unknown", "agreed": False}).groupBy("town", "agreed")
            .agg(F.avg(F.coalesce("mobile", "home", "work"))),
        lambda t, pl: t.group_by(pl.col("town").fill_null("unknown"), pl.col("agreed").fill_null(False))
            .agg(pl.coalesce("mobile", "home", "work").mean()),
        """SELECT coalesce(town, 'unknown'), coalesce(agreed, false), avg(coalesce(mobile, home, work))
           FROM t GROUP BY 1, 2"""),
]
# fmt: on
