//! `DECLARE`, `SET VARIABLE`, `DROP VARIABLE` and `EXECUTE IMMEDIATE`.

use firesteel_types::Result;

use super::cursor::Parser;
use crate::{Expression, Relation, RelationKind, Statement, VariableChange};

impl Parser<'_> {
    pub fn declare(&mut self) -> Result<Statement> {
        let replace = self.eat("OR REPLACE");
        self.eat_any(&["VARIABLE", "VAR"]);
        let name = self.name()?;
        self.refuse(&[",", "CURSOR"], "DECLARE")?;
        let data_type = (!self.is_any(0, &["DEFAULT", "="])).then(|| self.data_type()).transpose()?;
        let value = if self.eat_any(&["DEFAULT", "="]) { self.expression()? } else { Expression::null() };
        Ok(Statement::Variable(VariableChange::Declare { name, data_type, value, replace }))
    }

    pub fn set_variables(&mut self) -> Result<Statement> {
        if self.at("(") {
            let names = self.bracketed_list(Self::name)?;
            self.expect("=")?;
            return Ok(Statement::Variable(VariableChange::Set { names, query: self.query()? }));
        }
        let assignment = |parser: &mut Self| {
            let name = parser.name()?;
            parser.expect("=")?;
            parser.refuse(&["DEFAULT"], "SET VARIABLE")?;
            Ok((name, parser.expression()?))
        };
        let (names, values) = self.list(assignment)?.into_iter().unzip();
        Ok(Statement::Variable(VariableChange::Set {
            names,
            query: Relation::from(RelationKind::OneRow).project(values),
        }))
    }

    pub fn execute_immediate(&mut self) -> Result<Statement> {
        let text = self.expression()?;
        let into = self.after("INTO", |parser| parser.list(Self::name))?.unwrap_or_default();
        let argument = |parser: &mut Self| {
            let value = parser.expression()?;
            Ok(parser.after("AS", Self::identifier)?.into_iter().fold(value, |value, name| value.alias(&name)))
        };
        let arguments =
            |parser: &mut Self| if parser.at("(") { parser.bracketed_list(argument) } else { parser.list(argument) };
        Ok(Statement::ExecuteImmediate { text, arguments: self.after("USING", arguments)?.unwrap_or_default(), into })
    }
}
