"""Row functions, each of which returns the `repr` of its value or the name of its exception."""

import datetime
import random
import textwrap
from collections.abc import Iterator
from decimal import Decimal

from pyspark.sql import functions as F

import firesteel

from .grammar import Grammar

NAN, INF = float("nan"), float("inf")
INTS = [0, 1, -1, 2, 3, 5, 7, -7, 10, 12, 59, 100, 255, -1000, 2024, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
FLOATS = [
    0.0,
    -0.0,
    0.5,
    1.0,
    -1.5,
    2.5,
    2.675,
    0.1,
    1e-7,
    1234.5678,
    -99.995,
    1e15,
    1e16,
    1e22,
    1e300,
    5e-324,
    INF,
    -INF,
    NAN,
]
TEXTS = [
    *["", " ", "a", "ab", "abc", "aXb a", "Hello World", " a,b,,c ", "a-b_c.d", "it's", 'q"\\', "a\nb\r\n"],
    *["12", "-7", "+007", "1_0", "3.50", "1e3", "nan", "ff", "-0", "aGVq", "aGk=", "\t\x1c\x00"],
    *["é", "Straße", "İı", "ΑΣ ǅ", "😀a😀", "٣4", "\u00a0x\u3000", "e\u0301"],
    *["2024-02-29", "2023-2-29", "1999-12-31 23:59:59", "2024-06-30T10:00:00.25+05:30", "4 Jul 22"],
    *['{"a": 1, "b": [1.5, "x", null]}', '{"a": {"b": "\\u00e9"}}', "[1, 2]", '"s"', "true", '{"a": 1,}'],
    *["HTTP://me@Host.example:80/a;b/c;d?q=%C3%A9+x&q=&r#f", "a=%zz%FF&b"],
    *["10.0.0.255", "1.02.3.4", "//a/.b.tar.gz", "&lt;&ampx &#233;&#x27 &eacute;&", "3214282912345698765432161182"],
]
MOMENTS = [
    datetime.datetime(1970, 1, 1),
    datetime.datetime(2024, 2, 29, 23, 59, 59, 999999),
    datetime.datetime(1969, 12, 31, 12, 0, 0, 500),
    datetime.datetime(2021, 1, 3, 7, 5),
    datetime.datetime(1000, 6, 1),
    datetime.datetime(9999, 12, 1),
]
SCHEMA = (
    "a long, b long, x double, y double, s string, t string, ns array<long>, fs array<double>, ws array<string>, "
    "m map<string, long>, r struct<n: long, w: string>, d date, at timestamp, q decimal(9, 3)"
)
PARAMETERS = "a, b, x, y, s, t, ns, fs, ws, m, r, d, at, q"
PRELUDE = """
import base64, bisect, calendar, collections, datetime, functools, hashlib, itertools, json, math, operator, re
import hmac, html, ipaddress, os, statistics, string, time, unicodedata, urllib.parse, uuid, zlib
import numpy as np
from datetime import date, timedelta, timezone
from decimal import Decimal, ROUND_HALF_UP, ROUND_FLOOR
SMALL = {"a": 1, "ab": 2.5, "": None, "é": "e", 1: "one", 2.5: (1, 2)}
LARGE = {**{str(n): n * n for n in range(-9, 30)}, **{n: [n, -n] for n in range(20)}, "abc": {"k": 1}}
WORDS = frozenset("a ab abc é 12 x y z w v u".split())
STEPS = [0, 1, 2.5, 10, 100]
TABLE = str.maketrans("abé", "xyz", " ,")
Pair = collections.namedtuple("Pair", "left right", defaults=[0])
def helper(value, scale=2, *rest, **named):
    if value is None:
        raise LookupError("nothing")
    return value * scale if not rest else (value, rest, named)
def evens(items):
    for at, item in enumerate(items):
        if at % 2 == 0:
            yield item
"""

GRAMMAR = Grammar({
    "small": ("0 ; 1 ; 2 ; 3 ; -1 ; -2 ; 5 ; (b % 7 - 3) ; (a % 4) ; True", ""),
    "bound": ("<small> ; <small> ; None", ""),
    "int": ("a ; b ; n ; <small> ; 10 ; 1000 ; r.n", """
        <int> + <int> ; <int> - <int> ; <int> * <int> ; <int> // <int> ; <int> % <int> ; <int> ** <small> ; -<int>
        ~<int> ; <int> & <int> ; <int> | <int> ; <int> ^ <int> ; <int> << <small> ; <int> >> <small> ; abs(<int>)
        <bool> + <int> ; int(<float>) ; int(<str>) ; int(<str>, 16) ; round(<float>) ; round(<int>, <small>)
        math.floor(<float>) ; math.ceil(<float>) ; len(<str>) ; len(<ints>) ; len(<dict>) ; len(<set>) ; sum(<ints>)
        min(<ints>) ; <ints>[<small>] ; max(<int>, <int>) ; max(<ints>, default=<int>) ; <str>.find(<str>)
        <str>.rfind(<str>, <bound>, <bound>) ; <str>.count(<str>) ; <str>.index(<str>, <bound>) ; ord(<str>)
        <ints>.index(<int>) ; <ints>.count(<int>) ; <dict>[<str>] ; <dict>.get(<str>, <int>)
        <int> if <bool> else <int> ; <int> or <int> ; divmod(<int>, <int>)[1] ; math.gcd(<int>, <int>)
        (<int>).bit_length() ; pow(<int>, <small>, <int>) ; helper(<int>) ; helper(scale=<int>, value=<int>)
        <date>.year ; <date>.weekday() ; <date>.isocalendar()[1] ; <date>.toordinal() ; <moment>.hour ; <gap>.days
        <gap>.seconds ; bisect.bisect(STEPS, <float>) ; zlib.crc32(<bytes>) ; <bytes>[<small>]
        int.from_bytes(<bytes>[:4], "little", signed=True) ; functools.reduce(lambda p, v: p * 3 + v, <ints>, 0)
        next((v for v in <ints> if v > <int>), -1) ; int(<decimal>) ; calendar.monthrange(<date>.year, <small>)[1]
        len(range(<small>, <small>, <small>)) ; math.isqrt(<int>) ; hash(<int> or 0)
        int(hashlib.md5(<bytes>).hexdigest(), 16) % <int> ; math.prod(<ints>) ; <gap> // timedelta(hours=1)
        int(<str>) % 97 ; int.from_bytes(<bytes>, "little") % 1000 ; int(hashlib.md5(<bytes>).hexdigest(), 16) & 255
        math.comb(<int> % 40, <small>) ; int(ipaddress.ip_address(<str>)) ; statistics.mode(<ints>)
        calendar.timegm(<moment>.timetuple()) ; time.gmtime(<number>).tm_hour ; int(np.argmax(<floats>))
    """),
    "float": ("x ; y ; z ; 0.5 ; 2.0 ; -1.25 ; 100.0", """
        <float> + <number> ; <number> - <float> ; <float> * <number> ; <number> / <number> ; <float> // <number>
        <number> % <float> ; <float> ** <number> ; <float> ** 2 ; -<float> ; abs(<float>) ; float(<int>) ; float(<str>)
        round(<float>, <small>) ; math.sqrt(<number>) ; math.log(<number>) ; math.log(<number>, <number>)
        math.exp(<number>) ; math.sin(<number>) ; math.acos(<float>) ; math.atan2(<number>, <number>)
        math.pow(<number>, <number>) ; math.fmod(<number>, <number>) ; math.log10(<number>) ; math.log1p(<float>)
        math.radians(<number>) ; math.copysign(<number>, <number>) ; math.modf(<float>)[0] ; sum(<floats>)
        sum(<floats>, <number>) ; sum([<number>, <number>, <number>, <number>]) ; max(<floats>)
        min(<number>, <number>) ; <floats>[<small>] ; <float> if <bool> else <number> ; <gap>.total_seconds()
        <moment>.timestamp() ; float(<decimal>) ; math.hypot(<number>, <number>) ; math.dist(<floats>, <floats>)
        math.fsum(<floats>) ; statistics.mean(<floats>) ; statistics.mean(<ints>) ; statistics.median(<floats>)
        statistics.fmean(<ints>) ; float(np.mean(<floats>)) ; float(np.sum(<ints>)) ; float(np.std(<floats>))
        float(np.median(<floats>)) ; float(np.max(<floats>)) ; time.mktime(<date>.timetuple())
    """),
    "number": ("<int> ; <float>", "<int> ; <float>"),
    "bool": ("True ; False", """
        <number> < <number> ; <number> == <number> ; <number> >= <number> ; <int> < <int> <= <int> ; <str> < <str>
        <str> == <str> ; <any> == <any> ; <any> != <any> ; <any> is None ; not <any> ; bool(<any>) ; <bool> and <bool>
        <bool> or <bool> ; <bool> ^ <bool> ; <str> in <str> ; <int> in <ints> ; <any> in SMALL ; <any> in LARGE
        <str> in WORDS ; <str> in <dict> ; <number> in <set> ; <any> in (1, "a", None, 2.5)
        <number> in range(<small>, 12, 2) ; <ints> < <ints> ; (<int>, <str>) <= (<int>, <str>) ; <str>.startswith(<str>)
        <str>.endswith((<str>, <str>), <bound>) ; <str>.isdigit() ; <str>.isalpha() ; <str>.isalnum() ; <str>.isspace()
        <str>.isupper() ; <str>.islower() ; <str>.istitle() ; <str>.isnumeric() ; <str>.isprintable()
        any(v > <int> for v in <ints>) ; all(<strs>) ; isinstance(<any>, (int, str)) ; type(<any>) is float
        math.isnan(<float>) ; math.isclose(<float>, <float>) ; <float>.is_integer() ; <date> < <date>
        <moment> >= <moment> ; <gap> > <gap> ; <decimal> < <decimal> ; <decimal> == <int> ; <set> <= <set>
        <int> in map(int, <strs>) ; collections.Counter(<dict>) == collections.Counter(<strs>)
        <decimal> < <float> ; <decimal> == <float> ; ipaddress.IPv4Address(<str>) in ipaddress.ip_network("10.0.0.0/8")
        <set>.isdisjoint(<ints>) ; bool(re.search(<pattern>, <str>))
    """),
    "pattern": (r"""
        r"\d+" ; r"[a-z]" ; r"\s+" ; r"(\w)(\w)?" ; r"^a|b$" ; r"\b\w+\b" ; r"(?i)h.l+" ; r"x*" ; r"(?P<k>[^,]*),(\S)"
        r"(?<=a)b"
    """, ""),
    "spec": ("""
        "" ; "5" ; "<7" ; "*^8" ; "+" ; "08" ; "," ; "010,.2f" ; ".0f" ; ".3" ; ".3g" ; "#x" ; "_b" ; "e" ; " .1%"
        "=+9.2e" ; "d" ; "G" ; ".2s"
    """, ""),
    "str": ("""s ; t ; w ; r.w ; r["w"] ; "" ; "a" ; "ab" ; "," ; " " ; "é" """, """
        <str> + <str> ; <str> * <small> ; <str>[<small>] ; <str>[<bound>:<bound>] ; <str>[<bound>:<bound>:<bound>]
        <str>[::-1] ; <str>.upper() ; <str>.lower() ; <str>.title() ; <str>.capitalize() ; <str>.swapcase()
        <str>.casefold() ; <str>.strip() ; <str>.lstrip(<str>) ; <str>.rstrip() ; <str>.replace(<str>, <str>)
        <str>.replace(<str>, <str>, <small>) ; <str>.zfill(<small>) ; <str>.center(<small> + 4, "*")
        <str>.ljust(<small>) ; <str>.rjust(5, <str>) ; <str>.removeprefix(<str>) ; <str>.removesuffix(<str>)
        <str>.join(<strs>) ; "".join(c for c in <str> if c.isalpha()) ; "".join(reversed(<str>))
        <str>.translate(TABLE) ; <str>.partition(<str>)[<small>] ; <str>.rpartition(<str>)[2] ; <strs>[<small>]
        <str>.translate(str.maketrans("aé", "bc", " ,a")) ; <str>.translate(str.maketrans("", "", ".,-1"))
        <str>.translate({97: "xy", 233: None})
        min(<strs>, key=len) ; max(<str>) ; chr(<int>) ; str(<any>) ; repr(<any>) ; format(<number>, <spec>)
        format(<str>, <spec>) ; format(<bool>, <spec>) ; hex(<int>) ; bin(<int>)
        "{} {!r:>6} {k:.1f}".format(<any>, <str>, k=<number>)
        "%s|%5d|%-7.2f|%%|%#x" % (<any>, <number>, <number>, <int>) ; "%+08.3e %.2s %r" % (<number>, <str>, <any>)
        "%(k)s" % {"k": <any>} ; f"{n:03d}{z}{w!r}" ; <str> or <str> ; re.sub(<pattern>, "-", <str>)
        re.sub(<pattern>, r"[\\g<0>]", <str>, count=<small>) ; re.sub(<pattern>, lambda f: f[0].upper(), <str>)
        re.search(<pattern>, <str>).group() ; re.escape(<str>) ; json.dumps(<any>)
        json.dumps(json.loads(<str>), sort_keys=True) ; json.dumps({**json.loads(<str>), "a": <any>})
        json.dumps(<dict>, sort_keys=True, ensure_ascii=False) ; <bytes>.decode() ; <bytes>.decode("ascii", "replace")
        <bytes>.hex() ; hashlib.sha256(<bytes>).hexdigest()[:9] ; <date>.isoformat() ; <moment>.isoformat()
        <moment>.strftime("%Y/%m/%d %H:%M:%S.%f %a %B %I%p %j %U %W %y %z %-d %V")
        unicodedata.normalize("NFKD", <str>) ; unicodedata.category(<str>) ; urllib.parse.quote(<str>)
        string.capwords(<str>) ; format(<decimal>, ".2f") ; str(<gap>) ; str(<decimal>) ; str(<moment>)
        <strs>[np.argmin(<ints>)] ; format(np.mean(<ints>), <spec>) ; format(np.max(<ints>), <spec>)
        format(<decimal> * 100, ",.1f") ; html.escape(<str>) ; html.unescape(<str>) ; os.path.basename(<str>)
        os.path.dirname(<str>) ; os.path.splitext(<str>)[<small>] ; os.path.join(<str>, <str>, "/"[<small>:])
        str(uuid.uuid5(uuid.NAMESPACE_URL, <str>)) ; uuid.UUID(hashlib.md5(<bytes>).hexdigest()).hex
        hmac.new(<bytes> * 9, <bytes>, hashlib.sha256).hexdigest() ; urllib.parse.urlencode({<str>: <any>})
        str(ipaddress.ip_address(<int>)) ; time.strftime("%F %T", time.localtime(<number>)) ; str(<bytes>, "utf-8")
    """),
    "bytes": ("""b"a\\xff" ; s.encode()""", """
        <str>.encode() ; <str>.encode("ascii", "ignore") ; <bytes>[<bound>:<bound>] ; <bytes> + <bytes>
        base64.b64encode(<bytes>) ; base64.b64decode(<str>) ; base64.urlsafe_b64encode(<bytes>).rstrip(b"=")
        bytes.fromhex(<str>)
    """),
    "ints": ("ns ; ks ; [] ; [1, 2, 3] ; [a, b]", """
        <ints> + <ints> ; <ints> * <small> ; <ints>[<bound>:<bound>] ; <ints>[<bound>:<bound>:<bound>] ; [<int>, <int>]
        [*<ints>, <int>] ; [v + <int> for v in <ints>] ; [v for v in <ints> if v and <bool>] ; [len(v) for v in <strs>]
        sorted(<ints>) ; sorted(<set>) ; sorted(<ints>, key=abs, reverse=<bool>)
        list(range(<small>, <small> + 4, <small>)) ; list(reversed(<ints>)) ; list(<set>)
        [u * v for u, v in zip(<ints>, <ints>)] ; [u - v for u, v in enumerate(<ints>, <small>)]
        list(map(abs, <ints>)) ; list(filter(None, <ints>)) ; list(evens(<ints>)) ; list(<dict>.values())
        [u + v for u in <ints> for v in <ints>] ; <ints> or <ints> ; list(itertools.accumulate(<ints>))
        [u * v for u, v in zip(reversed(<ints>), itertools.cycle([1, 2]))]
        [u + v for u, v in zip(<ints>, evens(<ints>))]
        [u - v for u, v in zip(map(len, <strs>), <dict>.values())]
        [u or v for u, v in itertools.zip_longest(<ints>, <ints>)]
        list(itertools.chain(<ints>, <ints>)) ; list(itertools.islice(<ints>, <small>, 4))
        list(itertools.compress(<ints>, <strs>)) ; list(itertools.starmap(max, enumerate(<ints>)))
        list(re.search(<pattern>, <str>).span()) ; list(<bytes>) ; [sum(p) for p in itertools.combinations(<ints>, 2)]
    """),
    "floats": ("fs ; [x, y, 0.1]", """
        [v * <float> for v in <floats>] ; <floats> + <ints> ; sorted(<floats>) ; <floats>[<bound>:]
    """),
    "strs": ("""ws ; [s, t] ; ["a", "b"]""", """
        <str>.split() ; <str>.split(<str>) ; <str>.split(None, <small>) ; <str>.rsplit(<str>, <small>)
        <str>.rsplit(None, 1) ; <str>.splitlines() ; list(<str>) ; sorted(<strs>)
        sorted(<strs>, key=lambda v: (len(v), v.lower())) ; <strs>[<bound>:<bound>] ; [v.strip() for v in <strs> if v]
        list(<dict>) ; sorted(set(<strs>)) ; list(dict.fromkeys(<strs>)) ; list(map(str, <ints>))
        re.findall(r"\\w+", <str>) ; re.split(<pattern>, <str>) ; [f.group() for f in re.finditer(<pattern>, <str>)]
        <strs> + <strs> ; sorted(<dict>.keys() & WORDS) ; sorted(<dict>.keys() - <dict>.keys() | set(<strs>))
    """),
    "dict": ("""m ; counts ; {} ; {"a": a, "b": 2}""", """
        {v: len(v) for v in <strs>} ; dict(zip(<strs>, <ints>)) ; {<str>: <int>, <str>: <int>} ; {**<dict>, "a": <int>}
        <dict> | <dict> ; dict(collections.Counter(<str>)) ; dict(collections.Counter(<strs>).most_common(2))
        {k: v for k, v in <dict>.items() if v} ; dict(collections.Counter(<str>) + collections.Counter(<dict>))
        dict(collections.Counter(<str>) - collections.Counter(<dict>))
        dict(collections.Counter(<str>) & collections.Counter(<str>) | collections.Counter(<dict>))
    """),
    "set": ("seen ; set(ns) ; {1, 2, 3}", """
        set(<ints>) ; {v % 40 for v in <ints>} ; {<int>, <int>} ; <set> | <set> ; <set> & <set> ; <set> - <set>
        <set> ^ <set> ; set(range(0, <small> * 90, 17))
    """),
    "gap": ("timedelta(days=1) ; timedelta(seconds=-1)", """
        timedelta(days=<small>, seconds=<number>) ; timedelta(hours=<float>, milliseconds=<float>) ; <moment> - <moment>
        <date> - <date> ; <gap> + <gap> ; <gap> * <small> ; <gap> / <small> ; abs(<gap>)
    """),
    "date": ("d ; date(2020, 12, 31)", """
        <date> + <gap> ; <date> - <gap> ; <moment>.date() ; date(2023, <small> + 1, <small> + 28)
        <date>.replace(day=<small> + 28) ; date.fromisoformat(<str>) ; date.fromordinal(<int>)
    """),
    "moment": ("at ; datetime.datetime(2000, 1, 1, 12)", """
        <moment> + <gap> ; <moment>.replace(hour=<small>, microsecond=0) ; datetime.datetime.fromtimestamp(<number>)
        datetime.datetime.fromisoformat(<str>) ; datetime.datetime.strptime(<str>, "%Y-%m-%d")
        <moment>.replace(tzinfo=timezone.utc) ; datetime.datetime.strptime(<str>, "%Y-%m-%d %H:%M:%S")
        datetime.datetime.strptime(<str>, "%d %b %y") ; datetime.datetime.strptime(<str>, "%Y-%m-%dT%H:%M:%S.%f%z")
        <moment>.astimezone(timezone(timedelta(hours=-3))) ; datetime.datetime.strptime(<str>, "%m%d")
    """),
    "decimal": ("""q ; Decimal("0.075") ; Decimal(3)""", """
        <decimal> + <decimal> ; <decimal> - <int> ; <decimal> * <decimal> ; <decimal> / 8 ; -<decimal> ; Decimal(<str>)
        round(<decimal>, <small>) ; <decimal>.quantize(Decimal("0.01"), rounding=ROUND_HALF_UP)
        <decimal>.quantize(Decimal(1), ROUND_FLOOR) ; round(<decimal> / <int>, <small>) ; Decimal(int(<decimal> / 7))
        (<decimal> / <decimal>).quantize(Decimal("0.001"), ROUND_HALF_UP)
    """),
    "any": ("None ; a ; x ; s ; ns ; r ; value", """
        <int> ; <float> ; <str> ; <bool> ; <ints> ; <strs> ; <floats> ; <dict> ; <bytes> ; <decimal> ; (<any>, <any>)
        [<any>, <any>] ; <any> if <bool> else <any> ; <any> or <any> ; <any> and <any> ; SMALL.get(<any>)
        LARGE.get(<any>, <any>) ; <any> + <any> ; <any> * <small> ; <any> < <any> ; <any>[<small>] ; -<any> ; len(<any>)
        int(<any>) ; float(<any>) ; Pair(<any>) ; Pair(1, <any>).right ; json.loads(<str>)["a"]
        json.loads(<str>).get("b") ; type(json.loads(<str>)).__name__ ; helper(<any>, 1, <int>, k=<str>)
        re.match(<pattern>, <str>).groups() ; re.findall(<pattern>, <str>) ; tuple(<ints>) ; r.asDict()
        sorted(<dict>.items())
        tuple(urllib.parse.urlparse(<str>)) ; urllib.parse.urlsplit(<str>).hostname ; urllib.parse.parse_qs(<str>)
    """),
})  # fmt: skip

SIMPLE = """
    n = <int> ; n += <int> ; z = <float> ; z *= <number> ; w = <str> ; w += <str> ; value = <any> ; ks = list(<ints>)
    n, z = <int>, <float> ; ks.append(<int>) ; ks.extend(<ints>) ; ks[<small>] = <int> ; ks.insert(<small>, <int>)
    n = ks.pop() ; ks.sort() ; ks.reverse() ; ks.remove(<int>) ; del ks[<small>] ; ks += <ints> ; n, *ks = <ints>
    w, value = <strs> ; alias = ks; alias.append(n) ; ks = ks + [n] ; counts[<str>] = <int>
    counts[w] = counts.get(w, 0) + 1 ; counts.pop(<str>, None) ; counts.setdefault(<str>, n) ; counts.update(<dict>)
    seen.add(<int>) ; seen.discard(<int>) ; seen.update(<ints>) ; assert <bool>, <str>
    value = (lambda k: k + n)(<int>) ; seen -= <set> ; seen &= <set> ; counts |= <dict> ; ks[<bound>:<bound>] = <ints>
    del ks[<bound>:<bound>] ; ks.sort(key=abs)
"""
COMPOUND = [
    ["if <bool>:"],
    ["if <any>:", "else:"],
    ["if <bool>:", "elif <bool>:", "else:"],
    ["for n in list(<ints>):"],
    ["for w in <str>:"],
    ["for w in <strs>:", "else:"],
    ["for n, w in enumerate(<strs>):"],
    ["for z in (<float>, <float>):"],
    ["for n in range(<small> + 2):"],
    ["while (fuel := fuel - 1) > 0 and <bool>:"],
    ["try:", "except (ValueError, IndexError):"],
    ["try:", "except TypeError:", "except ArithmeticError:", "else:"],
    ["try:", "except Exception:", "finally:"],
]


def _statements(rng: random.Random, depth: int, in_loop: bool) -> Iterator[str]:
    for _ in range(rng.randint(1, 2)):
        if depth and rng.random() < 0.5:
            for at, clause in enumerate(clauses := rng.choice(COMPOUND)):
                yield GRAMMAR.expand(clause, rng, 1)
                is_loop = at == 0 and clauses[0].startswith(("for", "while"))
                yield from ("    " + line for line in _statements(rng, depth - 1, in_loop or is_loop))
        elif depth < 2 and rng.random() < 0.15:
            jump = rng.choice(["break", "continue"] * in_loop + ["return <any>", "raise ValueError(<str>)"])
            yield GRAMMAR.expand(f"if <bool>: {jump}", rng, 1)
        else:
            yield GRAMMAR.expand(rng.choice(SIMPLE.replace("\n", " ; ").split(" ; ")).strip() or "pass", rng, 1)


def source(seed: int) -> str:
    rng = random.Random(seed)
    lines = ["n, z, w, value, ks, counts, seen, fuel = a, x, s, b, [3, 1], {}, set(), 5"]
    if seed % 3:
        kind = rng.choice(["int", "float", "str", "str", "bool", "any", "ints", "strs", "dict"])
        lines.append("return " + GRAMMAR.expression(kind, rng, rng.randint(1, 3)))
    else:
        lines += [*_statements(rng, 2, False), "return n, z, w, value, ks, counts, sorted(seen)"]
    return f"def generated({PARAMETERS}):\n" + textwrap.indent("\n".join(lines), "    ")


def table(seed: int, size: int = 48) -> list[tuple]:
    rng = random.Random(seed)

    def one(values: list) -> object:
        return None if rng.random() < 0.04 else rng.choice(values)

    def some(values: list) -> list:
        return [one(values) for _ in range(rng.choice([0, 1, 2, 3, 5, 12]))]

    def row() -> tuple:
        entries = {rng.choice(TEXTS): one(INTS[:12]) for _ in range(rng.randrange(4))}
        scalars = one(INTS), one(INTS[:14]), one(FLOATS), one(FLOATS[:11]), one(TEXTS), one(TEXTS[:8])
        nested = (
            one([some(INTS[:15])]),
            one([some(FLOATS)]),
            one([some(TEXTS)]),
            one([entries]),
            one([(one(INTS), one(TEXTS))]),
        )
        amount = one([Decimal(text) for text in ("0", "1.5", "-0.125", "999.995", "20")])
        return *scalars, *nested, one([moment.date() for moment in MOMENTS]), one(MOMENTS), amount

    return [row() for _ in range(size)]


def _observed(text: str):
    scope: dict = {}
    exec(PRELUDE + text, scope)
    generated = scope["generated"]

    def observed(*arguments):
        try:
            return repr(generated(*arguments))
        except Exception as error:
            return type(error).__name__

    return observed


def check(spark, seeds: range) -> tuple[list[str], float]:
    """Return a report of each difference, and the share of rows that compiled code answered."""
    spark.conf.set("spark.firesteel.memory", "512m")  # A generated loop may square the length of a list each time.
    frame = spark.createDataFrame(table(seeds[0]), SCHEMA).coalesce(1)
    rows, differences, answered = frame.collect(), [], 0
    for seed in seeds:
        observed = _observed(source(seed))
        try:
            got = [row[0] for row in frame.select(F.udf(observed, "string")(*frame.columns)).collect()]
        except Exception as error:
            if not any(cause in str(error) for cause in ("surrogates not allowed", "UNABLE_TO_ACQUIRE_MEMORY")):
                differences.append(f"seed {seed}:\n{source(seed)}\nraised {error}")
            continue
        [udf] = firesteel.report(spark).udfs
        answered += udf.rows - udf.rows_replayed if udf.compiled else 0
        for row, answer in zip(rows, got, strict=True):
            if udf.compiled and answer != (expected := observed(*row)) and " at 0x" not in expected:
                differences.append(f"seed {seed}:\n{source(seed)}\n{row}\ngave {answer}\nCPython {expected}")
                break
    return differences, answered / (len(rows) * len(seeds))
