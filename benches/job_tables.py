"""The tables of the workloads in jobs/. Each function makes one file's `n` rows, and each table also gets an `id`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from columns import PARTS, WORDS, Columns, days, digits, integers, join, lists, moments, money, pick, sparse, structs

COUNTRIES = ["PT", "GB", "SE", "DE", "FR", "PL", "GR", "JP", "BR", "US", "UA", "NO"]
CITIES = ["Braga", "York", "Malmö", "Köln", "Orléans", "Łódź", "Αθήνα", "東京", "São Paulo", "Austin", "Київ", "Oslo"]
FIRST_NAMES = ["ana", "BEN", "Chloé", "dev", "Émile", "fatima", "GUS", "hana", "Ivan", "josé", "Kim", "ольга", "Noor"]
LAST_NAMES = ["silva", "JONES", "Müller", "novak", "Berg", "garcía", "LEE", "rossi", "Петров", "khan", "Smith"]
PROSE = [*WORDS, "the", "a", "and", "is", "The", "Loud", "quiet", "kettle", "lid", "café", "größe", "très", "хорошо"]
CHANNELS = ["web", "app", "shop", "phone"]
ACTIONS = ["view", "cart", "buy", "search"]


def references(rng: Generator, one_for: float, n: int) -> np.ndarray:
    """Ids in a table that has a row for every `one_for` of this one's."""
    return rng.integers(0, max(int(n * PARTS / one_for), 1), n)


def sales(rng: Generator, n: int) -> Columns:
    return {
        "shopper": references(rng, 10, n),
        "product": np.minimum(references(rng, 100, n), references(rng, 100, n)),  # some sell more
        "day": days(rng, "2023-01-01", 730, n),
        "channel": pick(rng, CHANNELS, n),
        "qty": integers(rng, 1, 10, n),
        "price": money(rng, 500, 8, n),
        "discount": sparse(rng, 0.7, money(rng, 1, 4, n)),
        "amount": rng.uniform(1, 1000, n),
    }


def shoppers(rng: Generator, n: int) -> Columns:
    return {"country": pick(rng, COUNTRIES, n), "city": pick(rng, CITIES, n), "tier": integers(rng, 1, 6, n)}


def products(rng: Generator, n: int) -> Columns:
    return {"category": pick(rng, WORDS, n), "title": join(pick(rng, WORDS, n), " ", digits(rng, 5, n))}


def offers(rng: Generator, n: int) -> Columns:
    since = days(rng, "2023-01-01", 730, n)
    until = pa.array(since.to_numpy(zero_copy_only=False) + rng.integers(7, 90, n))
    return {"product": references(rng, 3, n), "since": since, "until": until, "cut": rng.uniform(0, 0.3, n)}


def payments(rng: Generator, n: int) -> Columns:
    return {"sale": references(rng, 0.45, n), "paid": money(rng, 2000, 10, n)}  # a tenth are for no known sale


def user_names(ids: np.ndarray) -> pa.Array:
    return join("user-", pa.array(ids * 7919 + 10**9).cast("string"))


def clicks(rng: Generator, n: int) -> Columns:
    keys = lists(rng, 0, 4, n, lambda m: pa.nulls(m))
    places = np.arange(len(keys.values)) - keys.offsets.to_numpy()[keys.value_parent_indices()]
    names = pa.array(["secs", "track", "ref", "build"]).take(places)
    return {
        "visitor": user_names(references(rng, 20, n)),
        "ts": moments(rng, "2024-05-01", 2, n),
        "action": pick(rng, ["view"] * 5 + ACTIONS, n),
        "page": join("/", pick(rng, WORDS, n), "/", digits(rng, 2, n)),
        "client": structs(rng, 0.05, device=pick(rng, ["phone", "laptop", "bot"], n), country=pick(rng, COUNTRIES, n)),
        "props": pa.MapArray.from_arrays(keys.offsets, names, digits(rng, 3, len(names))),
    }


def visits(rng: Generator, n: int) -> Columns:
    return {"visitor": user_names(references(rng, 10, n)), "ts": moments(rng, "2022-01-01", 900, n)}


def people(rng: Generator, n: int) -> Columns:
    gaps, domains = ["", "", " ", "  "], ["Mail.example", "shop.example", "UNI.example", "post.example"]
    last, first = pick(rng, LAST_NAMES, n), pick(rng, FIRST_NAMES, n)
    return {
        "name": join(pick(rng, gaps, n), last, ",", pick(rng, gaps, n), first, pick(rng, gaps, n)),
        "email": sparse(rng, 0.05, join(pick(rng, WORDS, n), ".", digits(rng, 6, n), "@", pick(rng, domains, n))),
        "born": pc.strftime(days(rng, "1940-01-01", 25_000, n), "%d/%m/%Y"),
        "country": pick(rng, [*COUNTRIES, "??"], n),
        "city": pick(rng, CITIES, n),
        "age": integers(rng, 0, 100, n),
        "income": rng.lognormal(10, 1, n),
        "account": pc.if_else(rng.random(n) < 0.01, join(digits(rng, 12, n), digits(rng, 12, n)), digits(rng, 12, n)),
    }


def logs(rng: Generator, n: int) -> Columns:
    address = join("10.1.", integers(rng, 0, 40, n).cast("string"), ".", integers(rng, 0, 256, n).cast("string"))
    stamp = pc.strftime(moments(rng, "2024-05-01", 3, n).cast(pa.timestamp("s")), "%d/%b/%Y:%H:%M:%S")
    path = join("/", pick(rng, WORDS, n), "/", digits(rng, 3, n))
    status = pick(rng, ["200"] * 7 + ["302", "404", "503"], n)
    request = join(pick(rng, ["GET", "GET", "POST"], n), " ", path)
    build = join(integers(rng, 3, 6, n).cast("string"), ".", integers(rng, 0, 20, n).cast("string"))
    return {
        "line": join(address, " [", stamp, '] "', request, '" ', status, " ", digits(rng, 4, n)),
        "url": join("https://", pick(rng, WORDS, n), ".example", path, "?src=", pick(rng, CHANNELS, n), "&page=2"),
        "payload": join(
            '{"kind": "', pick(rng, ACTIONS, n), '", "ms": ', digits(rng, 5, n), ', "app": {"build": "', build,
            '", "city": "', pick(rng, CITIES, n), '"}, "tags": ["', pick(rng, WORDS, n), '", "new"]}',
        ),
    }  # fmt: skip


def reviews(rng: Generator, n: int) -> Columns:
    return {"body": pc.binary_join(lists(rng, 3, 20, n, lambda m: pick(rng, PROSE, m)), " ")}


def invoices(rng: Generator, n: int) -> Columns:
    def cuts(m: int) -> pa.Array:
        return structs(rng, 0, code=pick(rng, ["NEW", "VIP", "BULK"], m), off=money(rng, 5, 6, m))

    def lines(m: int) -> pa.Array:
        sku, qty = pick(rng, WORDS, m), sparse(rng, 0.02, integers(rng, 1, 10, m))
        return structs(rng, 0, sku=sku, qty=qty, price=money(rng, 200, 8, m), cuts=lists(rng, 0, 2, m, cuts))

    address = structs(rng, 0.1, country=pick(rng, COUNTRIES, n), city=pick(rng, CITIES, n))
    buyer = structs(rng, 0.02, name=user_names(references(rng, 5, n)), address=address)
    return {"day": days(rng, "2024-01-01", 365, n), "buyer": buyer, "lines": lists(rng, 1, 6, n, lines)}


def surveys(rng: Generator, n: int) -> Columns:
    return {
        "town": sparse(rng, 0.6, pick(rng, [*CITIES, "", " "], n)),
        "age": sparse(rng, 0.5, integers(rng, 16, 90, n)),
        **{name: sparse(rng, 0.8, rng.uniform(0, 10, n)) for name in ("home", "work", "mobile")},
        "agreed": sparse(rng, 0.7, rng.random(n) < 0.5),
    }


ROWS = {
    sales: 2_000_000, shoppers: 200_000, products: 20_000, offers: 60_000, payments: 1_000_000, clicks: 1_000_000,
    visits: 1_000_000, people: 1_000_000, logs: 400_000, reviews: 200_000, invoices: 400_000, surveys: 4_000_000,
}  # fmt: skip
