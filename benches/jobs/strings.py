"""Built-in functions over names, prose, log lines and JSON, much of it not ASCII."""

from workload import job

REQUEST = r'"([A-Z]+) /([a-z]+)[^"]*" ([0-9]{3}) ([0-9]+)$'
EVENT = "kind string, ms long, app struct<build: string, city: string>"

# fmt: off
WORKLOADS = [
    job("string/domains", "people",
        lambda t, F: t.groupBy(F.lower(F.split("email", "@")[1])).count(),
        lambda t, pl: t.group_by(pl.col("email").str.split("@").list.get(1).str.to_lowercase()).len(),
        "SELECT lower(split(email, '@')[1]), count(*) FROM t GROUP BY 1",
        "SELECT lower(split_part(email, '@', 2)), count(*) FROM t GROUP BY 1"),
    job("string/labels", "people",
        lambda t, F: t.select(F.concat_ws(" / ", F.upper(F.trim("name")), F.substring("city", 1, 3),
                                          F.lpad(t.age.cast("string"), 3, "0")).alias("r"))
            .agg(F.sum(F.length("r")), F.max("r")),
        lambda t, pl: t.select(r=pl.concat_str(pl.col("name").str.strip_chars(" ").str.to_uppercase(),
                                               pl.col("city").str.slice(0, 3),
                                               pl.col("age").cast(pl.String).str.zfill(3), separator=" / "))
            .select(pl.col("r").str.len_chars().sum(), top=pl.col("r").max()),
        """SELECT sum(length(r)), max(r) FROM (SELECT concat_ws(' / ', upper(trim(name)), substring(city, 1, 3),
                                                                lpad(CAST(age AS STRING), 3, '0')) AS r FROM t)"""),
    job("string/word_count", "reviews",
        lambda t, F: t.select(F.explode(F.split(F.lower("body"), " ")).alias("word")).groupBy("word").count(),
        lambda t, pl: t.select(pl.col("body").str.to_lowercase().str.split(" ").explode()).group_by("body").len(),
        "SELECT word, count(*) FROM (SELECT explode(split(lower(body), ' ')) AS word FROM t) GROUP BY 1",
        "SELECT word, count(*) FROM (SELECT unnest(string_split(lower(body), ' ')) AS word FROM t) GROUP BY 1"),
    job("string/access_log", "logs",
        lambda t, F: t.groupBy(F.regexp_extract("line", REQUEST, 2), F.regexp_extract("line", REQUEST, 3))
            .agg(F.sum(F.regexp_extract("line", REQUEST, 4).cast("long"))),
        lambda t, pl: t.select(pl.col("line").str.extract_groups(REQUEST)).unnest("line")
            .group_by("2", "3").agg(pl.col("4").cast(pl.Int64).sum()),
        f"""SELECT regexp_extract(line, '{REQUEST}', 2), regexp_extract(line, '{REQUEST}', 3),
                   sum(CAST(regexp_extract(line, '{REQUEST}', 4) AS BIGINT)) FROM t GROUP BY 1, 2""",
        f"""SELECT r.route, r.status, sum(r.size::BIGINT) FROM (
              SELECT regexp_extract(line, '{REQUEST}', ['verb', 'route', 'status', 'size']) AS r FROM t)
            GROUP BY 1, 2"""),
    job("string/from_json", "logs",
        lambda t, F: t.select(F.from_json("payload", EVENT).alias("e")).groupBy("e.kind", "e.app.city")
            .agg(F.sum("e.ms")),
        lambda t, pl: t.select(pl.col("payload").str.json_decode(
            pl.Struct({"kind": pl.String, "ms": pl.Int64, "app": pl.Struct({"city": pl.String})}))).unnest("payload")
            .group_by("kind", pl.col("app").struct["city"]).agg(pl.col("ms").sum()),
        f"SELECT e.kind, e.app.city, sum(e.ms) FROM (SELECT from_json(payload, '{EVENT}') AS e FROM t) GROUP BY 1, 2",
        """SELECT e.kind, e.app.city, sum(e.ms) FROM (
             SELECT from_json(payload, '{"kind": "VARCHAR", "ms": "BIGINT", "app": {"city": "VARCHAR"}}') AS e FROM t)
           GROUP BY 1, 2"""),
]
# fmt: on
