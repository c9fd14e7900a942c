//! What the conformance cases cannot see: the shape of plans, the wording of errors, caches and very large plans.

use arrow::array::RecordBatch;
use expect_test::{Expect, expect};
use firesteel_analyzer::{Catalog, Host, View, analyze};
use firesteel_plan::{Operator, Plan};
use firesteel_syntax::{Expression, NamedColumn, Parameters, Relation, RelationKind, Statement, parse_statement};
use firesteel_types::{Config, Error, Result, TableAnalyzer};

struct NoEngine;

impl Host for NoEngine {
    fn collect(&self, _: Plan) -> Result<Vec<RecordBatch>> {
        Err(Error::internal("these tests run no query"))
    }

    fn table_analyzer(&self) -> &dyn TableAnalyzer {
        unreachable!("these tests call no Python")
    }
}

fn parse(sql: &str) -> Relation {
    match parse_statement(sql, &Parameters::default(), &Config::default()).unwrap() {
        Statement::Query(query) => query,
        other => panic!("{other:?} is not a query"),
    }
}

fn plan_in(catalog: &Catalog, sql: &str) -> Result<Plan> {
    analyze(&parse(sql), catalog, &Config::default(), &NoEngine)
}

fn catalog() -> Catalog {
    let mut catalog = Catalog::default();
    let sales = plan_in(&catalog, "SELECT * FROM VALUES (1, 'kite', array(2)) AS t (shop, toy, units)").unwrap();
    catalog.temp_views.insert("sales", View::Frame(sales, None));
    catalog
}

/// The operators other than projections, from the root down.
fn outline(plan: &Plan) -> String {
    let inputs: Vec<_> = plan.inputs().iter().map(outline).collect();
    let name: String = format!("{:?}", plan.operator()).chars().take_while(char::is_ascii_alphabetic).collect();
    match plan.operator() {
        Operator::Project(_) => inputs.concat(),
        _ if inputs.is_empty() => name,
        _ => format!("{name}({})", inputs.join(", ")),
    }
}

fn check(sql: &str, expected: Expect) {
    expected.assert_eq(&plan_in(&catalog(), sql).map_or_else(|error| error.to_string(), |plan| outline(&plan)));
}

#[test]
fn windows_with_one_ordering_share_an_operator() {
    check(
        "SELECT rank() OVER (ORDER BY toy), max(toy) OVER (), min(toy) OVER (ORDER BY toy) FROM sales",
        expect!["Window(Window(Local))"],
    );
}

#[test]
fn each_subquery_goes_below_what_reads_it() {
    check(
        "SELECT max((SELECT 1)), rank() OVER (ORDER BY shop) FROM sales GROUP BY shop HAVING shop = (SELECT 1)",
        expect!["Window(Filter(Dependent(Aggregate(Dependent(Local, Local)), Local)))"],
    );
}

#[test]
fn a_lateral_generator_needs_no_join() {
    check("SELECT * FROM sales, LATERAL explode(units) AS u (n) WHERE n = shop", expect!["Filter(Explode(Local))"]);
}

#[test]
fn a_mistake_gets_suggestions_and_its_place() {
    check(
        "SELECT shop,\n  isnull(toys) FROM sales",
        expect![[r#"
        [UNRESOLVED_COLUMN.WITH_SUGGESTION] A column, variable, or function parameter with name `toys` cannot be resolved. Did you mean one of the following? [`sales`.`toy`, `sales`.`shop`, `sales`.`units`].
        == SQL (line 2, position 10) ==
          isnull(toys) FROM sales
                 ^^^^"#]],
    );
    check(
        "SELECT * FROM sale",
        expect![[r#"
        [TABLE_OR_VIEW_NOT_FOUND] The table or view `sale` cannot be found. Did you mean one of the following? [`sales`].
        == SQL (line 1, position 15) ==
        SELECT * FROM sale
                      ^^^^"#]],
    );
    check(
        "SELECT shop, toy FROM sales GROUP BY shop",
        expect![[r#"
        [MISSING_AGGREGATION] The non-aggregating expression "toy" is based on columns which are not participating in the GROUP BY clause. Add it to the GROUP BY, aggregate it, or use "any_value(toy)".
        == SQL (line 1, position 1) ==
        SELECT shop, toy FROM sales GROUP BY shop
        ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^"#]],
    );
    check(
        "SELECT toy FROM sales a JOIN sales b USING (shop)",
        expect![[r#"
        [AMBIGUOUS_REFERENCE] Reference `toy` is ambiguous, could be: [`a`.`toy`, `b`.`toy`].
        == SQL (line 1, position 8) ==
        SELECT toy FROM sales a JOIN sales b USING (shop)
               ^^^"#]],
    );
}

#[test]
fn a_view_may_not_use_itself() {
    let mut catalog = catalog();
    let ring = catalog.define(parse("SELECT * FROM sales WHERE EXISTS (SELECT 1 FROM RING)"));
    catalog.temp_views.insert("ring", View::Query(ring));
    assert_eq!(plan_in(&catalog, "SELECT * FROM ring").unwrap_err().condition, "RECURSIVE_VIEW");
}

#[test]
fn the_sides_of_a_self_join_share_no_column() {
    let plan = plan_in(&catalog(), "WITH t AS (SELECT shop FROM sales) SELECT * FROM t a, t b").unwrap();
    assert_ne!(plan.columns()[0].id, plan.columns()[1].id);
}

#[test]
fn a_cache_serves_equivalent_plans_only() {
    let mut catalog = catalog();
    let cached = plan_in(&catalog, "SELECT filter(units, u -> u > shop) AS big FROM sales").unwrap();
    catalog.cache(&cached, None).unwrap();
    let prepared = |catalog: &Catalog, inner: &str| {
        outline(&catalog.prepare(&plan_in(catalog, &format!("SELECT * FROM ({inner}) LIMIT 1")).unwrap()).unwrap())
    };
    let respelled = "SELECT filter(s.units, n -> n > SHOP) AS other FROM sales s";
    assert_eq!(prepared(&catalog, respelled), "Limit(Cached)");
    assert_eq!(prepared(&catalog, "SELECT filter(units, u -> shop > u) AS big FROM sales"), "Limit(Local)");
    assert!(catalog.uncache(&cached).is_some());
    assert_eq!(prepared(&catalog, respelled), "Limit(Local)");
}

#[test]
fn a_long_chain_of_columns_needs_no_deep_stack() {
    let mut relation = parse("SELECT 1 AS n, 'dropped' AS tag").project(vec![Expression::column("n")]);
    for _ in 0..5_000 {
        let value = Expression::call("coalesce", vec![Expression::column("n"), Expression::column("n")]);
        let columns = vec![NamedColumn { name: "n".to_owned(), value, metadata: None }];
        relation = RelationKind::WithColumns { input: relation, columns }.into();
    }
    let filtered = relation.filter(Expression::call("isnull", vec![Expression::column("tag")]));
    assert_eq!(analyze(&filtered, &catalog(), &Config::default(), &NoEngine).unwrap().columns().len(), 1);
}

#[test]
fn a_plan_that_doubles_at_each_step_is_refused() {
    let doubled = |n: usize| format!("t{} AS (SELECT * FROM t{n} UNION ALL SELECT * FROM t{n})", n + 1);
    let tables: Vec<_> = (0..40).map(doubled).collect();
    let error = plan_in(&catalog(), &format!("WITH t0 AS (SELECT 1), {} SELECT * FROM t40", tables.join(", ")));
    assert!(error.unwrap_err().message.contains("more than 200000 operators"));
}
