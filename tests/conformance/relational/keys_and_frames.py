"""Keys, orders and frames: NaN, -0.0, nested values, NULLs and ties."""

TABLES = """WITH t (id, g, x, s, a) AS (
                VALUES (1, 'a', 0.0D, struct(1, 'p'), array(1.0D, NULL)),
                       (2, 'a', -0.0D, struct(NULL, 'q'), array(1.0D, -0.0D)),
                       (3, 'b', double('NaN'), NULL, NULL),
                       (4, 'a', NULL, struct(1, NULL), array(double('NaN'))),
                       (5, NULL, -double('NaN'), struct(1, 'p'), array()),
                       (6, 'b', double('Infinity'), struct(NULL, 'q'), array(1.0D, 0.0D)),
                       (7, 'a', -2.5D, struct(0, 'z'), array(1.0D, NULL)),
                       (8, NULL, NULL, NULL, array(NULL, 2.0D)))
"""


def query(spark, text):
    return spark.sql(TABLES + text)


def case_floats_ordered(spark):
    return query(spark, "SELECT id FROM t ORDER BY x DESC NULLS FIRST, id")


def case_structs_ordered(spark):
    return query(spark, "SELECT id FROM t ORDER BY s NULLS LAST, id")


def case_arrays_ordered(spark):
    return query(spark, "SELECT id FROM t ORDER BY a DESC, id")


def case_first_arrays_ordered(spark):
    return query(spark, "SELECT id FROM t ORDER BY a DESC NULLS FIRST, id LIMIT 5")


def case_first_structs_ordered(spark):
    return query(spark, "SELECT id FROM t ORDER BY s, x DESC, id LIMIT 4 OFFSET 1")


def case_null_key_ordered(spark):
    return query(
        spark,
        """SELECT id, rank() OVER (PARTITION BY NULL ORDER BY g) AS r FROM t ORDER BY NULL, id LIMIT 6""",
    )


def case_join_on_floats(spark):
    return query(spark, "SELECT p.id, q.id FROM t p JOIN t q ON p.x = q.x")


def case_join_on_structs(spark):
    return query(spark, "SELECT p.id, q.id FROM t p LEFT JOIN t q ON p.s = q.s")


def case_join_on_arrays(spark):
    return query(spark, "SELECT p.id, q.id FROM t p FULL JOIN t q ON p.a = q.a AND p.id <> q.id")


def case_join_on_plain_and_null_safe_keys(spark):
    return query(spark, "SELECT p.id, q.id FROM t p JOIN t q ON p.g <=> q.g AND p.x = q.x")


def case_full_join_without_keys(spark):
    return query(spark, "SELECT p.id, q.id FROM t p FULL JOIN t q ON p.x > q.x AND q.id > 4")


def case_right_join_of_no_rows(spark):
    return query(spark, "SELECT p.id, q.id FROM (SELECT * FROM t WHERE id < 0) p RIGHT JOIN t q ON p.g = q.g")


def case_filter_above_an_outer_join_keeps_padding(spark):
    return query(
        spark,
        """SELECT p.id, q.id FROM t p LEFT JOIN t q ON p.id = q.id + 5 AND p.g = 'a'
           WHERE coalesce(q.g, 'none') <> 'b' AND (q.id > 1 OR p.id < 3)""",
    )


def case_partitions_of_floats_and_arrays(spark):
    return query(spark, "SELECT id, count(*) OVER (PARTITION BY x) AS n, sum(id) OVER (PARTITION BY a) AS s FROM t")


def case_range_frames_with_nulls(spark):
    return query(
        spark,
        """SELECT id, sum(id) OVER (ORDER BY x RANGE BETWEEN 3 PRECEDING AND 1 FOLLOWING) AS up,
                  count(*) OVER (ORDER BY x DESC NULLS FIRST RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) AS down
           FROM t""",
    )


def case_empty_frames(spark):
    return query(
        spark,
        """SELECT id, min(g) OVER w AS least, count(x) OVER w AS n, collect_list(id) OVER w AS ids FROM t
           WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING)""",
    )


def case_offsets_that_skip_nulls(spark):
    return query(
        spark,
        """SELECT id, lag(g, 2) IGNORE NULLS OVER w AS a, lead(s) IGNORE NULLS OVER w AS b,
                  nth_value(x, 4) IGNORE NULLS OVER w AS c, nth_value(g, 5) OVER w AS d
           FROM t WINDOW w AS (ORDER BY id)""",
    )


def case_sets_over_frames(spark):
    return query(
        spark,
        """SELECT id, sort_array(collect_set(g) OVER (ORDER BY id ROWS 2 PRECEDING)) AS near,
                  sort_array(collect_set(g) OVER (ORDER BY id)) AS so_far FROM t""",
    )


def case_long_sliding_frames(spark):
    return query(
        spark,
        """SELECT id, sum(id * id) OVER w AS total, max(string(id * 37 % 101)) OVER w AS top, first(id) OVER w AS head,
                  last(nullif(id % 3, 0), true) OVER w AS tail
           FROM range(700) WINDOW w AS (PARTITION BY id % 2 ORDER BY id ROWS BETWEEN 150 PRECEDING AND 5 FOLLOWING)
           ORDER BY id * 31 % 700 LIMIT 12""",
    )


def case_distinct_beside_plain_aggregates(spark):
    return query(
        spark,
        """SELECT g, count(DISTINCT s), sum(DISTINCT id % 3) FILTER (WHERE id > 2), count(x), max(a),
                  avg(DISTINCT id % 2)
           FROM t GROUP BY g""",
    )


def case_distinct_aggregates_of_no_rows(spark):
    return query(
        spark,
        """SELECT count(DISTINCT g), count(*), collect_list(id), sum(DISTINCT id) FROM t WHERE id < 0""",
    )


def case_filtered_distinct_keeps_its_group(spark):
    return query(spark, "SELECT g, count(DISTINCT 6 div id) FILTER (WHERE id > 6) FROM t GROUP BY g")


def case_first_rows_of_many_groups(spark):
    lists = "IF(id % 7 = 0, NULL, transform(sequence(0, int(id % 12)), i -> IF(i = 2, NULL, struct(i, string(id)))))"
    rows = spark.range(0, 150_000, 1, 1).selectExpr(
        "IF(id % 999 = 0, NULL, id % 70001) k", "string(id % 2) t", f"{lists} a", "map(id % 3, array(id)) m", "id"
    )
    return rows.dropDuplicates(["k", "t"]).selectExpr("count(*)", "sum(hash(k, t, a, map_entries(m), id))")


def many_integers(spark):
    spark.range(60_000).selectExpr(
        "id % 4 g",
        "IF(id % 4 = 3, NULL, hash(id) % 9000) i",
        "CASE id % 9 WHEN 0 THEN 9223372036854775807 - id % 200 WHEN 1 THEN ~(9223372036854775807 - id % 70) "
        "WHEN 2 THEN NULL WHEN 3 THEN xxhash64(id) ELSE id DIV 3 END l",
        "tinyint(hash(id) % 128) b",
    ).createOrReplaceTempView("many_integers")


def case_distinct_integers_counted(spark):
    many_integers(spark)
    return spark.sql("SELECT g, count(DISTINCT i), sum(b) FROM many_integers GROUP BY g")


def case_several_distinct_integers_counted(spark):
    many_integers(spark)
    return spark.sql(
        """SELECT g, count(DISTINCT i), count(DISTINCT l), count(DISTINCT b), count(DISTINCT -i) FILTER (WHERE b > 9),
                  count(DISTINCT l) FILTER (WHERE g = 1), median(b), count(r)
           FROM (SELECT *, rand(1) r FROM many_integers) GROUP BY g"""
    )


def case_distinct_integers_counted_without_groups(spark):
    many_integers(spark)
    return spark.sql("SELECT count(DISTINCT l), count(DISTINCT i), count(DISTINCT nullif(b, b)) FROM many_integers")
