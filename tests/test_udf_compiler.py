"""What the UDF compiler takes and refuses. Expected values are CPython's own."""

import collections
import dataclasses
import datetime
import decimal
import enum
import functools
import hmac
import html
import ipaddress
import itertools
import math
import os
import random
import re
import statistics
import string
import threading
import urllib.parse
import uuid
import zoneinfo

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import Row
from pyspark.sql import functions as F

import firesteel

INTS = [0, 1, 2, 7, -3, 40, 1000]
TEXTS = ["", "a", "b a b", "Grüße an alle", "k17", "x=1;y=22"]


def run(spark, function, values, return_type="string", make=F.udf):
    frame = spark.createDataFrame([(value,) for value in values], ["x"]).coalesce(1)
    got = [row[0] for row in frame.select(make(function, return_type)("x")).collect()]
    [udf] = firesteel.report(spark).udfs
    return got, udf


@dataclasses.dataclass
class Tally:
    total: int = 0

    def add(self, amount):
        self.total += amount
        return self

    @property
    def doubled(self):
        return self.total * 2


def local_object(n):
    tally = Tally()
    for step in range(n % 5):
        tally.add(step).add(1)
    return tally.doubled


def nonlocal_counter(n):
    count = 0

    def bump():
        nonlocal count
        count += n

    for _ in range(n % 4):
        bump()
    return count


def aliased_rows(n):
    grid = [[0] * 2] * 2 + [[0, 0] for _ in range(n % 3)]
    grid[0][n % 2] = n
    grid[-1].append(1)
    return grid


def many_keys(n):
    squares = {}
    for k in range(n):
        squares[k * k % 97] = k
    for k in range(0, 97, 3):
        squares.pop(k, None)
    return list(squares.items())


def grouped(text):
    groups = collections.defaultdict(lambda: collections.defaultdict(int))
    for word in text.split():
        groups[word[0]][word] += 1
    return sorted((key, sorted(group.items())) for key, group in groups.items())


def matched(n):
    match {"kind": n % 3, "parts": [n] * (n % 4)}:
        case {"kind": 0, "parts": [first, *rest]}:
            return first, rest
        case {"kind": int(kind)} if kind > 1:
            return kind
    return None


def finally_overrides(n):
    for attempt in range(3):
        try:
            try:
                return 10 // (n - attempt)
            finally:
                if n == 7:
                    break  # noqa: B012
        except ZeroDivisionError:
            continue
    return -1


def reraised(n):
    class_name = None
    try:
        try:
            raise KeyError(n) if n > 5 else ValueError("small")
        except KeyError:
            raise
        except ValueError as error:
            class_name = str(error)
    except LookupError as error:
        class_name = error.args
    return class_name


def local_lookup(text):
    codes = {
        "a": 1, "b": 2, "c": 3, "d": 4, "e": 5, "f": 6, "g": 7, "h": 8, "i": 9, "j": 10, "k": 11, "l": 12, "m": 13,
        "n": 14, "o": 15, "p": 16, "q": 17, "r": 18, "s": 19, "x": 20,
    }  # fmt: skip
    return codes.get(text[:1])


def factorial(n):
    return 1 if n <= 1 else n * factorial(n - 1)


RULES = {"greeting": [r"^gr..e\b", "hello"], "code": [r"[a-z]\d+", r"=\d"]}
CYCLE = {"a": 1}
CYCLE["next"] = CYCLE
KEYWORDS = ["an", "k1", "a.b"]
ZONE = zoneinfo.ZoneInfo("Europe/Oslo")
NETWORK = ipaddress.ip_network("172.16.0.0/12")
Tier = enum.Enum("Tier", {"LOW": "low", "HIGH": 2})
ROWS = [Row(name="a", size=1), Row(name="k17", size=None)]
COMPILED = [
    *[(function, INTS) for function in (local_object, nonlocal_counter, aliased_rows, many_keys, matched)],
    *[(function, INTS) for function in (finally_overrides, reraised)],
    (grouped, TEXTS),
    (local_lookup, TEXTS),
    (lambda n: factorial(n % 4), INTS),
    (lambda n: list({k * 37 % 101 for k in range(n)}), INTS),
    (lambda n: str(datetime.datetime.fromtimestamp(n * 10**6, ZONE)), INTS),
    (lambda n: float(np.log1p(abs(n)) * np.sqrt(4)) > 1, INTS),
    (lambda s: re.findall("|".join(map(re.escape, KEYWORDS)), s), TEXTS),
    (lambda s: dict(part.split("=") for part in s.split(";") if "=" in part), TEXTS),
    (lambda s: [row.size for row in ROWS if row["name"] == s], TEXTS),
    (lambda s: [name for name, rules in RULES.items() if any(re.search(rule, s, re.I) for rule in rules)], TEXTS),
    (lambda s: CYCLE["next"]["next"]["a"] + len(s), TEXTS),
    (lambda n: float(np.float64(2.5) * n), INTS),
    (lambda s: int("".join(str(int(c, 36)) for c in s[4:] + s[:4])) % 97, ["GB82WEST12345698765432", "NO938"]),
    (lambda s: re.sub(f"[{re.escape(string.punctuation)}]", "", s), TEXTS),
    (lambda s: (str(uuid.uuid5(uuid.NAMESPACE_DNS, s)), uuid.uuid3(uuid.NAMESPACE_URL, s).hex), TEXTS),
    (lambda s: hmac.new(s.encode() * 10, s.encode(), "sha512").hexdigest(), TEXTS),
    (html.unescape, ["AT&T &amp; &lt;b&gt;", "&#39;&#x1F600;&eacute&notit", "?a=1&copy=2&b=3", "& &# &;", ""]),
    (lambda s: (os.path.split(s), os.path.splitext(s)), ["", "/", "//a", "a//b/", "/a.b/c", "..a", ".a.b.", "a/b.gz"]),
    (lambda s: ipaddress.ip_address(s) in NETWORK, ["172.15.255.255", "172.16.0.0", "172.31.9.9", "172.32.0.0"]),
    (lambda n: ((tier := Tier.HIGH if n > 2 else Tier.LOW).name, tier.value, tier is Tier.LOW), INTS),
    (functools.partial(str.replace, "a-b-a", "a"), TEXTS),
]


@pytest.mark.parametrize(("function", "values"), COMPILED)
def test_compiles_with_cpythons_answers(spark, function, values):
    got, udf = run(spark, lambda value: repr(function(value)), values)
    assert got == [repr(function(value)) for value in values]
    assert (udf.compiled, udf.rows_replayed) == (True, 0), udf.reason


def test_a_set_of_texts_keeps_cpythons_order(spark):
    words = [" ".join(f"w{k * n % 50}é"[: 3 + n % 2] for k in range(n)) for n in range(1, 40)]
    got, udf = run(spark, lambda text: list(set(text.split())), words, "array<string>")
    spark.conf.set("spark.firesteel.udf.compile", "false")
    assert got == run(spark, lambda text: list(set(text.split())), words, "array<string>")[0]
    assert (udf.compiled, udf.rows_replayed) == (True, 0)


def test_a_large_lookup_is_a_constant(spark):
    table = {f"k{n}": (n, n / 2) for n in range(50_000)}
    got, udf = run(spark, lambda key: table.get(key, (-1, 0.0))[0], TEXTS, "long")
    assert got == [-1, -1, -1, -1, 17, -1]
    assert (udf.compiled, udf.rows_replayed) == (True, 0)


def test_only_the_rows_that_need_cpython_are_replayed(spark):
    got, udf = run(spark, lambda n: eval("n + 1") if n == 7 else n**7 % 10, INTS, "long")
    assert got == [0, 1, 8, 8, 3, 0, 0]
    assert (udf.compiled, udf.rows_replayed) == (True, 2)


SEEN: list[int] = []
CALLS = 0


def remembers(n):
    SEEN.append(n)
    return len(SEEN)


def counts(n):
    global CALLS
    CALLS += 1
    return CALLS


def remembers_after_printing(n):
    if n == 2:
        print(end="")
        SEEN.append(n)
    return len(SEEN) + n


def nests_deeper(n):
    nested = None
    for _ in range(n % 3):
        nested = (nested, nested)
    return len(nested or ())


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda n: eval("n"), "call to eval, in <lambda> at line {0}"),
        (lambda n: None if n is None else random.randint(0, abs(n)), "call to randint, in <lambda> at line {0}"),
        (remembers, "a change to a captured value, in remembers at line {1}"),
        (nests_deeper, "a value that grows deeper with each iteration, in nests_deeper at line {2}"),
        (counts, "assignment to the global CALLS, in counts at line {2}"),
        (remembers_after_printing, "call to print, in remembers_after_printing at line {2}"),
    ],
)
def test_a_refusal_names_the_construct_and_its_line(spark, function, reason):
    _, udf = run(spark, function, INTS, "long")
    first = function.__code__.co_firstlineno
    assert not udf.compiled
    assert udf.reason.endswith(reason.format(*range(first, first + 3)))


def running_total(column):
    totals = []
    return column.apply(lambda value: totals.append(value) or sum(totals))


def with_fallback(column):
    try:
        return column.apply(lambda value: 100 // value)
    except ZeroDivisionError:
        return column * 0


@pytest.mark.parametrize(
    "function",
    [
        lambda column: column - column.min(),
        lambda column: column * len(column),
        lambda column: pd.Series([at for at, _ in enumerate(column)]),
        lambda column: pd.Series([value for value in column if value < 5] * 2)[:7],
        running_total,
        with_fallback,
    ],
)
def test_what_depends_on_other_rows_is_left_to_pandas(spark, function):
    got, udf = run(spark, function, INTS, "long", F.pandas_udf)
    assert got == function(pd.Series(INTS)).tolist()
    assert not udf.compiled or udf.rows_replayed == len(INTS)


def test_an_endless_loop_can_be_interrupted(spark):
    def spin(n):
        while n >= 0:
            n = (n + 1) % 5
        return n

    assert run(spark, spin, [-1], "long")[1].compiled
    finished = threading.Event()

    def interrupt():
        while not finished.wait(0.05):
            spark.interruptAll()

    query = spark.range(1).select(F.udf(spin, "long")("id"))
    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(Exception, match="OPERATION_CANCELED"):
            query.collect()
    finally:
        finished.set()


def test_a_huge_value_meets_the_memory_limit(spark):
    spark.conf.set("spark.firesteel.memory", "64m")
    with pytest.raises(Exception, match="(?i)memory"):
        run(spark, lambda n: len([k for k in range(n * 10**12)]), INTS, "long")  # noqa: C416
    assert run(spark, lambda n: n + 1, [1], "long")[0] == [2]


def test_a_square_is_the_c_librarys_pow(spark):
    rng = random.Random(1)
    values = [rng.uniform(-2, 2) * 10.0 ** rng.randint(-110, 110) for _ in range(20_000)]
    got, udf = run(spark, lambda x: x**2, values, "double")
    assert got == [x**2 for x in values]
    assert (udf.compiled, udf.rows_replayed) == (True, 0)


@pytest.mark.parametrize("function", [np.exp, np.log, np.sin, np.tanh, np.log1p, lambda x: x**2, lambda x: x**1.7])
def test_a_numpy_function_gives_numpys_bits(spark, function):
    values = np.random.default_rng(1).uniform(0.01, 20, 20_000)
    got, _ = run(spark, lambda column: function(column), values.tolist(), "double", F.pandas_udf)
    assert got == function(pd.Series(values)).tolist()


def number_or_fault(text):
    try:
        return str(int(text.encode()))
    except Exception as error:
        return type(error).__name__


def test_a_model_raises_nothing_that_cpython_would_not(spark):
    values = ["12", "x", ""]
    assert run(spark, number_or_fault, values)[0] == list(map(number_or_fault, values))


def test_a_branch_inside_a_copying_loop_leaves_the_outer_ones_alone(spark):
    def remainders(numbers, *_):
        try:
            return repr(list({number % 40 for number in list(itertools.chain(numbers, [3, 1]))}))
        except TypeError:
            return "a NULL"

    lists = [[41, 2], [7, None]]
    frame = spark.createDataFrame([(numbers, tuple(range(6))) for numbers in lists], ["numbers", "wide"])
    got = frame.select(F.udf(remainders)("numbers", "wide", "wide", "wide")).collect()
    assert [row[0] for row in got] == list(map(remainders, lists))
    assert firesteel.report(spark).udfs[0].compiled


def test_a_missing_string_stays_na_through_a_split(spark):
    with pytest.raises(Exception, match="boolean value of NA is ambiguous"):
        run(
            spark, lambda s: s.astype("string").str.split().str.len().astype(bool), ["a", None], "boolean", F.pandas_udf
        )


def outcome_of(function, value):
    try:
        return repr(function(value))
    except Exception as error:
        return type(error).__name__


def running_sums(text):
    total, sums = 0, []

    def totals():
        while True:
            yield total

    for character, before in zip(text, totals()):  # noqa: B905
        total += ord(character)
        sums.append(before)
    return sums


def values_changed_while_zipped(text):
    sizes, seen = {word: len(word) for word in text.split()}, []
    for _, size in zip(text, sizes.values()):  # noqa: B905
        seen.append(size)
        for word in sizes:
            sizes[word] += 1
    return seen


def reversed_before_a_change(text):
    words = text.split()
    backwards = reversed(words)
    words.append("late")
    return list(backwards)


def toggled(text):
    places = {}
    for at, character in enumerate(text):
        if places.pop(character, None) is None:
            places[character] = at
    return places


def sorted_by_its_own_counts(text):
    characters = list(text)
    characters.sort(key=characters.count)
    return characters


def first_digit(text):
    try:
        return next(character for character in text if character.isdigit())
    except StopIteration:
        return None


@pytest.mark.parametrize(
    "function",
    [
        *(running_sums, values_changed_while_zipped, reversed_before_a_change, toggled, sorted_by_its_own_counts),
        first_digit,
        lambda s: list(zip("a", (int(c) for c in "1" + s))),  # noqa: B905
        lambda s: list(zip(reversed(s), itertools.cycle([1, 2]), map(ord, s), itertools.count(1))),  # noqa: B905
        lambda s: list(itertools.zip_longest(map(len, s.split()), reversed(s))),
        lambda s: 1 in map(int, ["1", s]),
        lambda s: collections.Counter(s) == collections.Counter(s[::-1]),
        lambda s: collections.Counter({s: 0}) == collections.Counter(),
        lambda s: list(collections.defaultdict.fromkeys(s, 1).items()),
        lambda s: pd.NA is pd.NaT,
    ],
)
def test_laziness_and_changes_compile(spark, function):
    got, udf = run(spark, lambda text: outcome_of(function, text), TEXTS)
    assert got == [outcome_of(function, text) for text in TEXTS]
    assert (udf.compiled, udf.rows_replayed) == (True, 0), udf.reason


def keys_renamed_in_their_loop(text):
    sizes = {word: len(word) for word in text.split()}
    for word in sizes:
        sizes[word.lower()] = sizes.pop(word)
    return sizes


def key_added_before_the_loop(text):
    sizes = {word: len(word) for word in text.split()}
    words = (word for word in sizes)
    sizes["late"] = 0
    return list(words)


def member_added_in_its_loop(text):
    members = set(text[:1]) | set()
    for member in members:
        members.add(member.upper())
    return len(members)


def generator_left_early(text):
    closed = []

    def characters():
        try:
            for character in text:  # noqa: UP028
                yield character
        finally:
            closed.append(True)

    for _ in characters():
        break
    return closed


class Swapped(collections.namedtuple("Swapped", "left right")):
    def __iter__(self):
        return iter((self.right, self.left))


class Doubled(collections.namedtuple("Doubled", "value")):
    def __new__(cls, value):
        return tuple.__new__(cls, (value * 2,))


class Faulty:
    def __init__(self, n):
        self.n = n

    @property
    def name(self):
        return self.n.upper()

    def __str__(self):
        return self.n

    def keys(self):
        return ["ab"]

    def __iter__(self):
        return iter(["ab"])

    def __getitem__(self, key):
        return self.n


class Forgiving(Faulty):
    def __getattr__(self, name):
        return name


DATES = ["2024-02-29", "01/02/2020", "Jan 5 2021", "", "junk", "2020-01-01 00:00:00.123456789"]
NOON = datetime.datetime(2024, 1, 1, 12)


@pytest.mark.parametrize(
    ("function", "values"),
    [
        (keys_renamed_in_their_loop, TEXTS),
        (key_added_before_the_loop, TEXTS),
        (member_added_in_its_loop, TEXTS),
        (generator_left_early, TEXTS),
        (lambda s: list(map(lambda word: next(c for c in word if c.isdigit()), s.split())), TEXTS),  # noqa: C417
        (lambda s: "".join(next(c for c in word if c.isdigit()) for word in s.split()), TEXTS),
        (lambda s: re.sub("a", None, s), TEXTS),
        (lambda s: str(pd.to_datetime(s, errors="coerce")), DATES),
        (lambda s: str(pd.Timestamp.min), DATES),
        (lambda s: isinstance(pd.NaT, datetime.datetime), DATES),
        (lambda n: str(NOON - pd.Timestamp(2020, 1, 1 + n % 5)), INTS),
        (lambda n: str(datetime.timedelta(1) + pd.Timedelta(hours=n)), INTS),
        (lambda n: (pd.Timedelta(n, "s") // 3).total_seconds(), INTS),
        (lambda n: pd.isna(np.float64(n)) is False, INTS),
        (lambda n: [left for left, _ in (Swapped(n, 1),)], INTS),
        (lambda n: Doubled(n).value, INTS),
        (lambda n: getattr(Faulty(n), "name", None), INTS),
        (lambda n: str(Faulty(n)), INTS),
        (lambda n: dict(Faulty(n)), INTS),
        (lambda n: Forgiving(n).name, INTS),
        (lambda n: type(OSError(n, "text")).__name__, INTS),
        (lambda s: urllib.parse.quote(s, safe=b"="), TEXTS),
    ],
)
def test_what_a_model_cannot_answer_is_left_to_cpython(spark, function, values):
    got, _ = run(spark, lambda value: outcome_of(function, value), values)
    assert got == [outcome_of(function, value) for value in values]


def emptied(n):
    squares = {k: k * k for k in range(n)}
    return sum(squares.pop(k) for k in range(n))


def test_many_removals_from_a_large_dict_are_replayed(spark):
    spark.conf.set("spark.firesteel.memory", "64m")
    got, udf = run(spark, emptied, [100, 50_000], "long")
    assert got == [emptied(100), emptied(50_000)]
    assert (udf.compiled, udf.rows_replayed) == (True, 1)


@pytest.mark.parametrize(
    "step",
    [lambda s, at: ord(s[at]), lambda s, _: len(s), lambda s, at: len(s[at : at + 2]), lambda s, at: s.find("b", at)],
)
def test_a_loop_over_the_indexes_of_a_long_text_is_replayed(spark, step):
    def total(text):
        return sum(step(text, at) for at in range(len(text)))

    texts = ["éb" * 100, "éb" * 50_000]
    got, udf = run(spark, total, texts, "long")
    assert got == list(map(total, texts))
    assert (udf.compiled, udf.rows_replayed) == (True, 1)


@pytest.mark.parametrize(
    "source", [lambda times: times, lambda times: times.dt.date, lambda times: times.dt.day_name().astype("string")]
)
def test_each_dtype_has_its_own_missing_value(spark, source):
    def kinds(times):
        return source(times).apply(lambda value: "NaT" if value is pd.NaT else "NA" if value is pd.NA else "other")

    got, udf = run(spark, kinds, [NOON, None], "string", F.pandas_udf)
    assert got == kinds(pd.Series([NOON, None])).tolist()
    assert (udf.compiled, udf.rows_replayed) == (True, 0)


@pytest.mark.parametrize(
    "function",
    [
        *(math.fsum, statistics.mean, statistics.fmean, statistics.median),
        *(np.sum, np.mean, np.median, np.max, np.argmin, np.var, lambda values: np.std(values * 2, ddof=1)),
        lambda values: math.hypot(values[0], values[-1]),
        lambda values: math.dist(values, values[::-1]),
    ],
)
def test_sums_and_averages_round_as_the_real_ones_do(spark, function):
    rng = random.Random(1)
    draws = [rng.random, lambda: rng.gauss(0, 1) * 10.0 ** rng.randint(-20, 20), lambda: rng.randrange(99) / 10]
    lists = [[draw() for _ in range(size)] for draw in draws for size in [*range(1, 14)] * 40 + [128, 129, 300, 777]]
    got, udf = run(spark, lambda values: float(function(values)), lists, "double")
    assert got == [float(function(values)) for values in lists]
    assert (udf.compiled, udf.rows_replayed) == (True, 0)


def changed_under_its_values(column):
    doubled = column * 2
    values = doubled.to_numpy()
    doubled[doubled > 2] = 0
    return pd.Series(values)


def changed_under_a_view(column):
    doubled = column.to_numpy() * 2
    view = np.asarray(doubled)
    doubled += 1
    return pd.Series(view)


@pytest.mark.parametrize("function", [changed_under_its_values, changed_under_a_view])
def test_a_view_sees_a_change(spark, function):
    assert run(spark, function, INTS, "long", F.pandas_udf)[0] == function(pd.Series(INTS)).tolist()


def test_numpy_does_not_mix_texts_and_numbers(spark):
    with pytest.raises(Exception, match="DTypePromotionError"):
        run(spark, lambda n: pd.Series(np.where(n > 1, "large", np.nan)), INTS, "string", F.pandas_udf)


@pytest.mark.parametrize("use_arrow", [True, False])
def test_a_quotient_that_does_not_end_is_rounded_to_the_declared_scale(spark, use_arrow):
    def shares():
        make = functools.partial(F.udf, useArrow=use_arrow)
        return run(spark, lambda n: decimal.Decimal("-19.99") / n, range(1, 200), "decimal(9, 3)", make)

    got, udf = shares()
    spark.conf.set("spark.firesteel.udf.compile", "false")
    assert got == shares()[0]
    assert (udf.compiled, udf.rows_replayed) == (True, 0)
