//! Session variables, and `EXECUTE IMMEDIATE`.

use firesteel_analyzer::without_session;
use firesteel_plan::Plan;
use firesteel_syntax::{
    Expression, ExpressionKind, Name, Parameters, Relation, RelationKind, Statement, VariableChange, parse_statement,
};
use firesteel_types::{DataType, Datum, Error, ErrorClass, Field, Result, quote_name};
use firesteel_values::datums_of;

use crate::request::Request;
use crate::results::Rows;

impl Request<'_> {
    pub(super) fn change_variable(&self, change: VariableChange) -> Result<()> {
        match change {
            VariableChange::Declare { name, data_type, value, replace } => {
                let own = own_name(&name)?;
                if !replace && self.catalog().variables.get(own).is_some() {
                    let message =
                        format!("Cannot create the variable {} because it already exists.", quote_name(&name));
                    return Err(Error::analysis("VARIABLE_ALREADY_EXISTS", message));
                }
                let value = data_type.into_iter().fold(value, Expression::cast);
                let value = self.only_row(&self.analyze(&selecting(vec![value]))?)?.remove(0);
                self.session.edit_catalog(|catalog| catalog.variables.insert(own, value));
                Ok(())
            }
            VariableChange::Set { names, query } => self.set_variables(&names, &query),
            VariableChange::Drop { name, if_exists } => {
                let own = own_name(&name)?;
                let dropped = self.session.edit_catalog(|catalog| catalog.variables.remove(own));
                if if_exists || dropped.is_some() { Ok(()) } else { Err(not_found("VARIABLE_NOT_FOUND", &name)) }
            }
        }
    }

    pub(super) fn execute_immediate(
        &self,
        text: Expression,
        arguments: Vec<Expression>,
        into: Vec<Name>,
    ) -> Result<Rows> {
        let values = self.only_row(&self.analyze(&selecting([&[text], &arguments[..]].concat()))?)?;
        let text = values[0].0.as_str().filter(|_| values[0].1 == DataType::String).ok_or_else(|| {
            Error::analysis("INVALID_EXPR_TYPE_FOR_QUERY_EXECUTE_IMMEDIATE", "The statement must be a string.")
        })?;
        let positional: Vec<_> =
            values[1..].iter().cloned().map(|(value, of)| Expression::literal(value, of)).collect();
        let with_name = |(argument, value): (&Expression, &Expression)| match argument.kind() {
            ExpressionKind::Alias { names, .. } | ExpressionKind::Column { name: names, .. } => {
                Some((names.last()?.clone(), value.clone()))
            }
            _ => None,
        };
        let named = arguments.iter().zip(&positional).filter_map(with_name).collect();
        let parse = |named, positional| parse_statement(text, &Parameters { named, positional }, self.config());
        let statement = match parse(vec![], positional) {
            Err(error) if error.condition == "INVALID_QUERY_MIXED_QUERY_PARAMETERS" => parse(named, vec![])?,
            parsed => parsed?,
        };
        match statement {
            Statement::ExecuteImmediate { .. } => Err(Error::unsupported("EXECUTE IMMEDIATE inside another")),
            statement if into.is_empty() => self.statement(statement),
            Statement::Query(query) => self.set_variables(&into, &query).map(|()| Rows::default()),
            _ => Err(Error::analysis("INVALID_STATEMENT_FOR_EXECUTE_INTO", "INTO takes a query.")),
        }
    }

    fn set_variables(&self, names: &[Name], query: &Relation) -> Result<()> {
        let (catalog, plan) = (self.catalog(), self.analyze(query)?);
        let field = |name: &Name| {
            let own = own_name(name)?;
            let (_, data_type) = catalog.variables.get(own).ok_or_else(|| not_found("UNRESOLVED_VARIABLE", name))?;
            Ok(Field::new(own, data_type.clone(), true))
        };
        let fields = names.iter().map(field).collect::<Result<Vec<_>>>()?;
        if fields.len() != plan.columns().len() {
            let message = format!("There are {} variables, but {} values.", fields.len(), plan.columns().len());
            return Err(Error::analysis("ASSIGNMENT_ARITY_MISMATCH", message));
        }
        let cast = self.derive(&plan, |input, columns| {
            input
                .project(columns.into_iter().zip(&fields).map(|(it, field)| it.cast(field.data_type.clone())).collect())
        })?;
        let values = self.only_row(&cast)?;
        self.session.edit_catalog(|catalog| {
            fields.iter().zip(values).for_each(|(field, value)| drop(catalog.variables.insert(&field.name, value)))
        });
        Ok(())
    }

    /// NULLs if there is no row.
    fn only_row(&self, plan: &Plan) -> Result<Vec<(Datum, DataType)>> {
        let mut rows = self.rows(&self.derive(plan, |input, _| input.limit(2))?)?;
        rows.batches.retain(|batch| batch.num_rows() > 0);
        if rows.batches.iter().map(|batch| batch.num_rows()).sum::<usize>() > 1 {
            let message = "More than one row returned by a subquery used as a row.";
            return Err(Error::new(ErrorClass::Spark, "ROW_SUBQUERY_TOO_MANY_ROWS", message));
        }
        let value = |(position, field): (usize, &Field)| {
            let values = rows.batches.first().map(|batch| datums_of(batch.column(position))).transpose()?;
            Ok((values.and_then(|mut values| values.pop()).unwrap_or(Datum::Null), field.data_type.clone()))
        };
        rows.fields.iter().enumerate().map(value).collect()
    }
}

fn selecting(values: Vec<Expression>) -> Relation {
    Relation::from(RelationKind::OneRow).project(values)
}

fn own_name(name: &[String]) -> Result<&str> {
    match without_session(name) {
        [own] => Ok(own),
        _ => Err(not_found("UNRESOLVED_VARIABLE", name)),
    }
}

fn not_found(condition: &str, name: &[String]) -> Error {
    Error::analysis(condition, format!("The variable {} cannot be found.", quote_name(name)))
}
