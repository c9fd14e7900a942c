"""What is left of a JSON record that has a syntax error, or bad base64, somewhere inside."""

import random

from pyspark.sql import functions as F

RECORD = '{"a":1,"s":{"x":true,"t":{"y":2.5,"w":"v"},"xs":[1,2]},"ss":[{"x":3}],"raw":{"k":[4]},"u":{"k":5},"z":"end"}'
SCHEMA = """a int, s struct<x: boolean, t: struct<y: double, w: string>, xs: array<int>>, ss array<struct<x: int>>,
    raw string, z string, _corrupt_record string"""
BY_HAND = [
    '{"a": 1, "s": {"x": True}, "z": "end"}',
    '{"a": 1, "s": {"x": true,}, "z": "end"}',
    '{"a": 1, "s": {"t": {"y": None, "w": "v"}}, "z": "end"}',
    '{"a": 1, "s": {"t": {"y": 007}}, "z": "end"}',
    '{"a": 1, "s": {"xs": [1, 2,]}, "z": "end"}',
    '{"a": 1, "s": {"t": {"w": "c:\\users"}}, "z": "end"}',
    '{"a": 1, "s": {x: true}, "z": "end"}',
    '{"a": 1, "ss": [{"x": }], "z": "end"}',
    '{"a": 1, "s": {"x": true',
    '[{"a": 1, "s": {"x": true,}}, {"a": 2}]',
]
BASE64 = [
    "aGk=",
    "aGk",
    "aA==",
    "aA=",
    "aA",
    "a",
    "",
    "aGk=aGk=",
    "aGVs bG8=",
    "aG Vs",
    "aGVs!",
    "aB==",
    "a-_b",
    "=",
    "aA=a",
]


def damaged_records(seed, count=150):
    rng = random.Random(seed)

    def damage():
        at = rng.randrange(len(RECORD))
        return RECORD[:at] + rng.choice(["", *'{}[],:"x1 ']) + RECORD[at + rng.randrange(2) :]

    return BY_HAND + [damage() for _ in range(count)]


def read(spark, tmp, lines, schema):
    (tmp / "a.json").write_text("\n".join(lines))
    return spark.read.json(str(tmp / "a.json"), schema)


def case_in_a_file(spark, tmp):
    return read(spark, tmp, damaged_records(1), SCHEMA)


def case_in_from_json(spark):
    texts = spark.createDataFrame([(text,) for text in damaged_records(2)], "text string")
    return texts.select(F.from_json("text", SCHEMA).alias("parsed"))


def case_inside_a_map(spark, tmp):
    lines = [f'{{"a": 1, "m": {inner}, "z": 2}}' for inner in ['{"k": }', '{"k": [1],}', '{"k" [1]}', '{"k": [1}']]
    return read(spark, tmp, lines, "a int, m map<string, array<int>>, z int, _corrupt_record string")


def case_base64(spark, tmp):
    lines = [f'{{"a": {n}, "b": "{text}", "z": 1}}' for n, text in enumerate(BASE64)]
    return read(spark, tmp, lines, "a int, b binary, z int, _corrupt_record string")
