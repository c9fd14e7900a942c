//! Resolves the names in an unresolved plan and gives it types, as Spark's analyzer does, in one pass from the
//! leaves up. `relations` handles each kind of relation, and `block` the expressions over one input.

mod analyzed;
mod analyzer;
mod block;
mod builtins;
mod catalog;
mod errors;
mod plans;
mod relations;
mod scope;

use arrow::array::RecordBatch;
use firesteel_plan::Plan;
use firesteel_syntax::{
    Expression, FunctionBody, Join, JoinCriteria, JoinType, Parameter, Relation, RelationKind, SqlFunction,
};
use firesteel_types::{Config, Field, Result, TableAnalyzer};

pub use catalog::{
    CATALOG_NAME, CachedPlans, Catalog, DEFAULT_DATABASE, Database, Definition, Function, Functions, GLOBAL_DATABASE,
    Namespace, Qualified, Source, Table, View, without_session,
};
pub use plans::{equivalent, semantic_hash};
pub use relations::assign;

use analyzer::Analyzer;

/// What the analyzer asks of the session, where a schema depends on data or on Python.
pub trait Host {
    /// Optimizes and runs a plan that is already prepared.
    fn collect(&self, plan: Plan) -> Result<Vec<RecordBatch>>;

    fn table_analyzer(&self) -> &dyn TableAnalyzer;
}

/// The plan's columns are the relation's schema. Pass it through [`Catalog::prepare`] before running it.
pub fn analyze(relation: &Relation, catalog: &Catalog, config: &Config, host: &dyn Host) -> Result<Plan> {
    Ok(Analyzer::new(catalog, config, host).relation(relation)?.plan)
}

/// As [`analyze`], for a relation that is going to be checkpointed.
pub fn analyze_qualified(
    relation: &Relation,
    catalog: &Catalog,
    config: &Config,
    host: &dyn Host,
) -> Result<Qualified> {
    let analyzed = Analyzer::new(catalog, config, host).relation(relation)?;
    let qualifiers = analyzed.attributes().iter().map(|it| it.qualifier.as_deref().unwrap_or_default().to_vec());
    Ok(Qualified { qualifiers: qualifiers.collect(), plan: analyzed.plan })
}

/// Finds what is wrong with a function's body before the function is first called.
pub fn check_function(function: &SqlFunction, catalog: &Catalog, config: &Config, host: &dyn Host) -> Result<()> {
    let (mut catalog, own_name) = (catalog.clone(), function.name.last().cloned().unwrap_or_default());
    let defined = Function::Sql(function.clone().into());
    // The arguments are columns, so that nothing is computed from them.
    let parameter = |parameter: &Parameter| Field::new(parameter.name.as_str(), parameter.data_type.clone(), true);
    let source =
        RelationKind::Local { fields: function.parameters.iter().map(parameter).collect(), batches: [].into() };
    let args = function.parameters.iter().map(|parameter| Expression::column(&parameter.name)).collect();
    let call = match function.body {
        FunctionBody::Scalar { .. } => {
            catalog.functions.scalar.insert(&own_name, defined);
            Relation::from(source).project(vec![Expression::call(&own_name, args)])
        }
        FunctionBody::Table { .. } => {
            catalog.functions.table.insert(&own_name, defined);
            let (left, right) = (source.into(), RelationKind::TableFunction { name: vec![own_name], args }.into());
            let (join_type, criteria) = (JoinType::Inner, JoinCriteria::None);
            RelationKind::Join(Join { left, right, join_type, criteria, lateral: true }).into()
        }
    };
    analyze(&call, &catalog, config, host).map(drop)
}
