"""UDFs of the kinds that public code has most.

row/      a row-at-a-time UDF
pandas/   a pandas UDF
replay/   a row UDF that needs CPython for one row in a hundred
"""

import hashlib
import json
import re
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from urllib.parse import parse_qs, urlparse

import numpy as np
import pandas as pd

from workload import Udf, job, summed_udf

REGIONS = {"PT": "south", "GR": "south", "FR": "west", "GB": "west", "SE": "north", "NO": "north", "JP": "asia"}
REGION_SQL = "CASE country {} ELSE 'other' END".format(" ".join(f"WHEN '{k}' THEN '{v}'" for k, v in REGIONS.items()))
COMMON = {"the", "a", "and", "is"}
OUTCOME = re.compile(r'"(\w+) (\S+)" (\d{3})')


def display_name(name: str) -> str:
    last, first = name.split(",")
    return first.strip().title() + " " + last.strip().title()


def title_sql(part: int) -> str:
    word = f"trim(split_part(name, ',', {part}))"
    return f"upper(left({word}, 1)) || lower(substring({word}, 2))"


def iso_date(born: str) -> str | None:
    try:
        return datetime.strptime(born, "%d/%m/%Y").strftime("%Y-%m-%d")
    except ValueError:
        return None


def build_of(payload: str) -> str | None:
    return json.loads(payload).get("app", {}).get("build")


def pseudonym(email: str | None) -> str | None:
    return None if email is None else hashlib.sha256(email.lower().encode()).hexdigest()[:16]


def failed_path(line: str) -> str | None:
    found = OUTCOME.search(line)
    return found.group(2) if found and int(found.group(3)) >= 400 else None


def with_tax(price: Decimal) -> Decimal:
    return (price * Decimal("1.23")).quantize(Decimal("0.01"), rounding=ROUND_HALF_UP)


def words(body: str) -> list[str]:
    return [word for word in body.lower().split() if word not in COMMON]


def landing(url: str) -> tuple[str | None, str]:
    parts = urlparse(url)
    return parts.hostname, parse_qs(parts.query).get("src", ["direct"])[0]


def check_digits(account: str) -> int:
    return 98 - int(account) * 100 % 97  # one account in a hundred has 24 digits, which is past 64 bits


def income_score(income: pd.Series, age: pd.Series) -> pd.Series:
    return pd.Series(np.where(age < 18, 0.0, np.log1p(income).clip(8, 12) / age.clip(lower=1)))


def mailbox(email: pd.Series) -> pd.Series:
    return email.str.lower().str.split("@").str[0].str.replace(".", "_", regex=False)


WORDS_UDF, LANDING_UDF = Udf(words, "array<string>"), Udf(landing, "struct<host: string, source: string>")

# fmt: off
WORKLOADS = [
    summed_udf("row/title_name", "people", display_name, "string", ["name"], f"{title_sql(2)} || ' ' || {title_sql(1)}",
               lambda pl: pl.concat_str([pl.col("name").str.split(",").list.get(i).str.strip_chars() for i in (1, 0)],
                                        separator=" ").str.to_titlecase()),
    summed_udf("row/f_string", "people", lambda city, age, income: f"{city}-{age:03d}: {int(income)} EUR", "string",
               ["city", "age", "income"], "format('{}-{:03d}: {} EUR', city, age, trunc(income)::BIGINT)",
               lambda pl: pl.format("{}-{}: {} EUR", "city", pl.col("age").cast(pl.String).str.zfill(3),
                                    pl.col("income").cast(pl.Int64))),
    summed_udf("row/dict_lookup", "people", lambda country: REGIONS.get(country, "other"), "string", ["country"],
               REGION_SQL, lambda pl: pl.col("country").replace_strict(REGIONS, default="other")),
    summed_udf("row/strptime", "people", iso_date, "string", ["born"],
               "strftime(try_strptime(born, '%d/%m/%Y'), '%Y-%m-%d')",
               lambda pl: pl.col("born").str.to_date("%d/%m/%Y", strict=False).cast(pl.String)),
    summed_udf("row/sha256", "people", pseudonym, "string", ["email"], "left(sha256(lower(email)), 16)", None),
    summed_udf("row/json_loads", "logs", build_of, "string", ["payload"], "payload ->> '$.app.build'",
               lambda pl: pl.col("payload").str.json_path_match("$.app.build")),
    summed_udf("row/regex_groups", "logs", failed_path, "string", ["line"],
               r"""nullif(regexp_extract(line, '"\w+ (\S+)" [4-9]\d\d', 1), '')""",
               lambda pl: pl.col("line").str.extract(r'"\w+ (\S+)" [4-9]\d\d')),
    summed_udf("row/decimal_tax", "sales", with_tax, "decimal(10,2)", ["price"], "round(price * 1.23, 2)",
               lambda pl: (pl.col("price").cast(pl.Decimal(18, 4)) * Decimal("1.23"))
                   .round(2, mode="half_away_from_zero")),
    job("row/list_result", "reviews",
        lambda t, F: t.select(F.explode(WORDS_UDF.declare(F)("body")).alias("word")).groupBy("word").count(),
        lambda t, pl: t.select(pl.col("body").str.to_lowercase().str.split(" ").explode())
            .filter(~pl.col("body").is_in(COMMON)).group_by("body").len(),
        "SELECT word, count(*) FROM (SELECT explode(f(body)) AS word FROM t) GROUP BY 1",
        f"""SELECT word, count(*) FROM (SELECT unnest(string_split(lower(body), ' ')) AS word FROM t)
            WHERE word NOT IN {tuple(COMMON)} GROUP BY 1""", udf=WORDS_UDF),
    job("row/struct_result", "logs",
        lambda t, F: t.select(LANDING_UDF.declare(F)("url").alias("l")).groupBy("l.host", "l.source").count(),
        lambda t, pl: t.group_by(host=pl.col("url").str.extract("://([^/:?#]+)").str.to_lowercase(),
                                 source=pl.col("url").str.extract("[?&]src=([^&#]+)").fill_null("direct")).len(),
        "SELECT l.host, l.source, count(*) FROM (SELECT f(url) AS l FROM t) GROUP BY 1, 2",
        """SELECT lower(regexp_extract(url, '://([^/:?#]+)', 1)),
                  coalesce(nullif(regexp_extract(url, '[?&]src=([^&#]+)', 1), ''), 'direct'), count(*)
           FROM t GROUP BY 1, 2""", udf=LANDING_UDF),
    summed_udf("pandas/score", "people", income_score, "double", ["income", "age"],
               "CASE WHEN age < 18 THEN 0 ELSE least(greatest(ln(1 + income), 8), 12) / age END",
               lambda pl: pl.when(pl.col("age") < 18).then(0.0)
                   .otherwise(pl.col("income").log1p().clip(8, 12) / pl.col("age")), "pandas_udf"),
    summed_udf("pandas/mailbox", "people", mailbox, "string", ["email"],
               "replace(split_part(lower(email), '@', 1), '.', '_')",
               lambda pl: pl.col("email").str.to_lowercase().str.split("@").list.first()
                   .str.replace_all(".", "_", literal=True), "pandas_udf"),
    summed_udf("replay/check_digits", "people", check_digits, "long", ["account"], "98 - account::HUGEINT * 100 % 97",
               lambda pl: (98 - pl.col("account").cast(pl.Int128) * 100 % 97).cast(pl.Int64)),
    summed_udf("replay/account_label", "people", lambda account, city: f"{city.upper()}:{int(account) // 10 % 9973}",
               "string", ["account", "city"], "upper(city) || ':' || (account::HUGEINT // 10 % 9973)",
               lambda pl: pl.format("{}:{}", pl.col("city").str.to_uppercase(),
                                    pl.col("account").cast(pl.Int128) // 10 % 9973)),
]
# fmt: on
