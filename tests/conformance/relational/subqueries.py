"""Subqueries of each kind, with NULLs, duplicates and empty matches on both sides."""

TABLES = """WITH l (id, k, v) AS (VALUES (1, 1, 10), (2, 1, NULL), (3, 2, 30), (4, NULL, 40), (5, 3, 7), (6, 4, 0)),
                 r (k, w) AS (VALUES (1, 10), (1, 11), (1, 11), (2, NULL), (NULL, 40), (4, 5), (5, 7))
"""


def query(spark, text):
    return spark.sql(TABLES + text)


def case_count_of_no_rows_is_zero(spark):
    return query(spark, "SELECT id, (SELECT count(*) + 1 FROM r WHERE r.k = l.k) AS n FROM l")


def case_filter_on_count_of_no_rows(spark):
    return query(spark, "SELECT id FROM l WHERE (SELECT count(w) FROM r WHERE r.k = l.k) = 0")


def case_having_on_count_of_no_rows(spark):
    return query(spark, "SELECT id, (SELECT count(*) FROM r WHERE r.k = l.k HAVING count(*) < 3) AS n FROM l")


def case_grouped_count_of_no_rows_is_null(spark):
    return query(spark, "SELECT id, (SELECT count(*) FROM r WHERE r.k = l.k GROUP BY r.k) AS n FROM l")


def case_list_and_spread_of_no_rows(spark):
    return query(
        spark,
        """SELECT id, (SELECT sort_array(collect_list(w)) FROM r WHERE r.k = l.k) AS ws,
                  (SELECT var_pop(k) FROM r WHERE r.k = l.k) AS spread FROM l""",
    )


def case_scalar_correlated_by_inequality(spark):
    return query(spark, "SELECT id, (SELECT sum(w) FROM r WHERE r.k < l.k OR l.k IS NULL) AS total FROM l")


def case_scalar_correlated_null_safely(spark):
    return query(spark, "SELECT id, (SELECT max(w) FROM r WHERE r.k <=> l.k) AS top FROM l")


def case_scalar_with_two_rows_raises(spark):
    return query(spark, "SELECT id, (SELECT w FROM r WHERE k = 1) AS w FROM l")


def case_scalar_with_two_matches_raises(spark):
    return query(spark, "SELECT id, (SELECT w FROM r WHERE r.k = l.k) AS w FROM l")


def case_scalar_with_two_rows_that_nothing_matches(spark):
    return query(spark, "SELECT id, (SELECT w FROM r WHERE r.k = l.k) AS w FROM l WHERE k > 1")


def case_scalar_with_order_and_limit(spark):
    return query(spark, "SELECT id, (SELECT w FROM r WHERE r.k = l.k ORDER BY w DESC LIMIT 1) AS w FROM l")


def case_scalar_without_a_table(spark):
    return query(spark, "SELECT id, (SELECT l.v + 1) AS next, (SELECT w FROM r WHERE k = 9) AS nothing FROM l")


def case_in_as_a_value(spark):
    return query(spark, "SELECT id, v IN (SELECT w FROM r) AS a, v IN (SELECT w FROM r WHERE w > 0) AS b FROM l")


def case_in_of_no_rows(spark):
    return query(spark, "SELECT id, v IN (SELECT w FROM r WHERE k = 9) AS found FROM l")


def case_correlated_in_as_a_value(spark):
    return query(spark, "SELECT id, v IN (SELECT w FROM r WHERE r.k = l.k) AS found FROM l")


def case_not_in_of_two_columns(spark):
    return query(spark, "SELECT id FROM l WHERE (k, v) NOT IN (SELECT k, w FROM r WHERE k IS NOT NULL)")


def case_in_or_exists(spark):
    return query(
        spark,
        """SELECT id FROM l
           WHERE v IN (SELECT w FROM r WHERE k = 5) OR NOT EXISTS (SELECT 1 FROM r WHERE r.k = l.k AND r.w <> l.v)""",
    )


def case_exists_of_an_aggregate(spark):
    return query(spark, "SELECT id FROM l WHERE EXISTS (SELECT count(*) FROM r WHERE r.k = l.k)")


def case_exists_over_a_union(spark):
    return query(
        spark,
        """SELECT id FROM l
           WHERE EXISTS (SELECT 1 FROM r WHERE r.k = l.k AND w > 10 UNION ALL SELECT 1 FROM r WHERE r.w = l.v)""",
    )


def case_subquery_in_a_subquery(spark):
    return query(
        spark,
        """SELECT id FROM l
           WHERE EXISTS (SELECT 1 FROM r WHERE r.k = l.k AND w >= (SELECT avg(w) FROM r AS s WHERE s.k = r.k))""",
    )


def case_subquery_in_having(spark):
    return query(
        spark,
        """SELECT k, count(*) AS n FROM l GROUP BY k HAVING count(*) < (SELECT count(*) FROM r WHERE r.k = l.k)""",
    )


def case_left_lateral_pads_computed_columns(spark):
    return query(
        spark,
        """SELECT id, x.* FROM l
           LEFT JOIN LATERAL (SELECT w, coalesce(l.v, -1) AS seen, 1 AS one FROM r WHERE r.k = l.k) x ON w > 5""",
    )


def case_lateral_top_two(spark):
    return query(spark, "SELECT id, w FROM l, LATERAL (SELECT w FROM r WHERE r.k <= l.k ORDER BY w DESC LIMIT 2)")


def case_lateral_window_and_distinct(spark):
    return query(
        spark,
        """SELECT id, x.* FROM l,
           LATERAL (SELECT DISTINCT w, rank() OVER (ORDER BY w) AS place FROM r WHERE r.k = l.k) x""",
    )


def case_lateral_generator(spark):
    return query(spark, "SELECT id, n FROM l, LATERAL explode(array(k, v)) AS t (n) WHERE n > 3")


def case_not_in_as_a_value(spark):
    return query(
        spark,
        """SELECT id, v NOT IN (SELECT w FROM r WHERE r.k = l.k) AS a, NOT (id > 5 OR v IN (SELECT w FROM r)) AS b,
                  (v IN (SELECT w FROM r)) = false AS c, (v IN (SELECT w FROM r)) IS NULL AS d FROM l""",
    )


def case_left_lateral_over_a_left_join(spark):
    return query(
        spark,
        """SELECT id, x.* FROM l LEFT JOIN LATERAL (
             SELECT a.w AS a, b.w AS b
             FROM (SELECT w FROM r WHERE r.k = l.k) a LEFT JOIN r b ON a.w = b.w + 3 LIMIT 9) x""",
    )


def case_in_as_a_column_that_is_negated_later(spark):
    return query(spark, "SELECT id FROM (SELECT id, k IN (SELECT k FROM r) AS known FROM l) WHERE NOT known")


def case_in_beside_its_own_negation(spark):
    return query(spark, "SELECT id, k IN (SELECT k FROM r) AS known, NOT known AS new FROM l")


def case_many_correlated_tests_in_a_row(spark):
    tests = (f"id > (SELECT count(*) FROM range(50) b WHERE b.id < a.id - {step})" for step in range(1, 8))
    return spark.sql(f"SELECT count(*) FROM range(60) a WHERE {' AND '.join(tests)}")
