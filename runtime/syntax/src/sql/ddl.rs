//! `CREATE`, `DROP` and `ALTER`.

use firesteel_types::{Error, Field, Result};

use super::cursor::Parser;
use super::lexer::Kind;
use crate::{
    DECLARED_TEXT_TYPE, DatabaseDefinition, ExpressionKind, FunctionBody, IfExists, Name, Options, Parameter,
    PartitionChange, RelationKind, SqlFunction, Statement, TableChange, TableDefinition, VariableChange,
    ViewDefinition, ViewScope,
};

/// What a function says of itself, none of which changes its value.
const FUNCTION_TRAITS: [&str; 7] = [
    "LANGUAGE SQL",
    "DETERMINISTIC",
    "NOT DETERMINISTIC",
    "CONTAINS SQL",
    "READS SQL DATA",
    "CALLED ON NULL INPUT",
    "SQL SECURITY DEFINER",
];

impl Parser<'_> {
    pub fn create(&mut self) -> Result<Statement> {
        let replace = self.eat("OR REPLACE");
        let global = self.eat("GLOBAL");
        let temporary = self.eat_any(&["TEMPORARY", "TEMP"]);
        if self.eat("VIEW") {
            let scope = match (temporary, global) {
                (true, true) => ViewScope::Global,
                (true, false) => ViewScope::Temporary,
                (false, _) => ViewScope::Permanent,
            };
            self.create_view(scope, replace)
        } else if self.eat("FUNCTION") {
            self.create_function(temporary, replace)
        } else if !temporary && self.eat_any(&["TABLE", "EXTERNAL TABLE"]) {
            self.create_table(replace)
        } else if !temporary && !replace && self.eat_database() {
            self.create_database()
        } else {
            self.refuse(&["TABLE", "INDEX", "MATERIALIZED VIEW", "STREAMING TABLE", "FLOW"], "this CREATE statement")?;
            Err(self.unexpected())
        }
    }

    fn if_exists(&mut self, replace: bool) -> Result<IfExists> {
        let start = self.position;
        match (replace, self.eat("IF NOT EXISTS")) {
            (true, true) => Err(self.error(start, "PARSE_SYNTAX_ERROR", "Give OR REPLACE or IF NOT EXISTS, not both.")),
            (true, false) => Ok(IfExists::Replace),
            (false, true) => Ok(IfExists::Ignore),
            (false, false) => Ok(IfExists::Fail),
        }
    }

    fn create_database(&mut self) -> Result<Statement> {
        let if_not_exists = self.eat("IF NOT EXISTS");
        let mut database = DatabaseDefinition { name: self.name()?, if_not_exists, ..DatabaseDefinition::default() };
        loop {
            if self.eat("COMMENT") {
                database.comment = Some(self.string()?);
            } else if self.eat("LOCATION") {
                database.location = Some(self.string()?);
            } else if self.eat_any(&["WITH DBPROPERTIES", "WITH PROPERTIES"]) {
                database.properties = self.options()?;
            } else {
                return Ok(Statement::CreateDatabase(database));
            }
        }
    }

    pub fn create_table(&mut self, replace: bool) -> Result<Statement> {
        let existing = self.if_exists(replace)?;
        let mut table = TableDefinition { name: self.name()?, existing, ..TableDefinition::default() };
        table.like = self.after("LIKE", Self::name)?;
        if self.at("(") && !self.is_query(1) {
            table.fields = self.bracketed_list(Self::table_column)?;
        }
        loop {
            if self.eat("STORED AS PARQUET") {
                table.format = Some("parquet".to_owned());
            }
            self.refuse(
                &["CLUSTERED BY", "CLUSTER BY", "SKEWED BY", "ROW FORMAT", "STORED", "DEFAULT"],
                "CREATE TABLE",
            )?;
            if self.eat("USING") {
                table.format = Some(self.name()?.join("."));
            } else if self.eat("OPTIONS") {
                table.options = self.options()?;
            } else if self.eat("PARTITIONED BY") {
                table.partition_by = self.bracketed_list(|parser| parser.partition_column(&mut table.fields))?;
            } else if self.eat("LOCATION") {
                table.location = Some(self.string()?);
            } else if self.eat("COMMENT") {
                table.comment = Some(self.string()?);
            } else if self.eat("TBLPROPERTIES") {
                table.properties = self.options()?;
            } else {
                table.query = if self.eat("AS") || self.is_query(0) { Some(self.query()?) } else { None };
                return Ok(Statement::CreateTable(table));
            }
        }
    }

    fn table_column(&mut self) -> Result<Field> {
        self.refuse(&["CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "CHECK (", "UNIQUE ("], "a table's definition")?;
        if self.is_any(1, &["CHAR (", "CHARACTER ("]) {
            return Err(self.unsupported(self.position, "padded CHAR columns in tables; use VARCHAR or STRING"));
        }
        let declared = self.is(1, "VARCHAR (").then(|| format!("varchar({})", self.peek(3)));
        let field = self.field()?;
        self.refuse(
            &["DEFAULT", "GENERATED", "PRIMARY KEY", "REFERENCES", "CHECK", "UNIQUE"],
            "a column's definition",
        )?;
        Ok(declared.into_iter().fold(field, |field, text| field.with_metadata_text(DECLARED_TEXT_TYPE, &text)))
    }

    /// One that comes with a type is also a new column.
    fn partition_column(&mut self, fields: &mut Vec<Field>) -> Result<String> {
        if self.is(1, "(") {
            return Err(self.unsupported(self.position, "partition transforms"));
        }
        if !self.is_identifier(1) {
            return self.plain_identifier();
        }
        let field = self.table_column()?;
        fields.push(field.clone());
        Ok(field.name.to_string())
    }

    /// `(key = 'value', other.key 1)`.
    pub fn options(&mut self) -> Result<Options> {
        self.bracketed_list(|parser| {
            let key = parser.option_key()?;
            parser.eat("=");
            let start = parser.position;
            if parser.is_string(0) {
                return Ok((key, parser.string()?));
            }
            if !parser.eat_any(&["TRUE", "FALSE"]) {
                parser.number()?;
            }
            Ok((key, parser.text_since(start).to_lowercase()))
        })
    }

    pub fn option_key(&mut self) -> Result<String> {
        if let Kind::Text(key) = self.kind(0).clone() {
            self.advance(1);
            return Ok(key);
        }
        Ok(self.name()?.join("."))
    }

    fn create_view(&mut self, scope: ViewScope, replace: bool) -> Result<Statement> {
        let start = self.position;
        let existing = self.if_exists(replace)?;
        let name = self.name()?;
        if self.is(if self.at("(") { self.skip(0) } else { 0 }, "USING") {
            let schema = if self.at("(") { Some(self.bracketed_list(Self::field)?.into()) } else { None };
            self.expect("USING")?;
            let format = Some(self.name()?.join("."));
            let options = self.after("OPTIONS", Self::options)?.unwrap_or_default();
            let query = self.relation_from(start, RelationKind::Read { format, paths: vec![], schema, options });
            let (text, comment, properties) = (String::new(), None, vec![]);
            return Ok(Statement::CreateView(ViewDefinition {
                name,
                scope,
                existing,
                query,
                text,
                comment,
                properties,
            }));
        }
        let column = |parser: &mut Self| {
            let name = parser.plain_identifier()?;
            parser.after("COMMENT", Self::string).map(|_| name)
        };
        let columns = if self.at("(") { Some(self.bracketed_list(column)?) } else { None };
        let comment = self.after("COMMENT", Self::string)?;
        self.refuse(&["WITH SCHEMA", "PARTITIONED ON", "DEFAULT"], "CREATE VIEW")?;
        let properties = self.after("TBLPROPERTIES", Self::options)?.unwrap_or_default();
        self.expect("AS")?;
        let query_start = self.position;
        let mut query = self.query()?;
        let text = self.text_since(query_start).to_owned();
        if let Some(names) = columns {
            query = self.relation_from(start, RelationKind::NameColumns { input: query, names });
        }
        Ok(Statement::CreateView(ViewDefinition { name, scope, existing, query, text, comment, properties }))
    }

    fn create_function(&mut self, temporary: bool, replace: bool) -> Result<Statement> {
        let existing = self.if_exists(replace)?;
        let name = self.name()?;
        if self.at("AS") {
            return Err(self.unsupported(self.position, "functions written for the JVM"));
        }
        let parameters = self.arguments(|parser| {
            let field = parser.field()?;
            let default = parser.after("DEFAULT", Self::expression)?;
            parser.after("COMMENT", Self::string)?;
            Ok(Parameter { name: field.name.to_string(), data_type: field.data_type, default })
        })?;
        let is_table = self.eat("RETURNS TABLE");
        let columns = if is_table && self.at("(") { Some(self.bracketed_list(Self::field)?.into()) } else { None };
        let returns = self.after("RETURNS", Self::data_type)?;
        let mut comment = None;
        while !self.eat("RETURN") {
            if self.eat("COMMENT") {
                comment = Some(self.string()?);
            } else if !self.eat_any(&FUNCTION_TRAITS) {
                self.refuse(&["LANGUAGE", "RETURNS NULL", "SPECIFIC"], "CREATE FUNCTION")?;
                return Err(self.expected("RETURN"));
            }
        }
        let start = self.position;
        let body = if is_table {
            FunctionBody::Table { query: self.query()?, returns: columns }
        } else if self.is_query(0) {
            let query = self.query()?;
            FunctionBody::Scalar { value: self.expression_from(start, ExpressionKind::ScalarSubquery(query)), returns }
        } else {
            FunctionBody::Scalar { value: self.expression()?, returns }
        };
        Ok(Statement::CreateFunction { function: SqlFunction { name, parameters, body, comment }, temporary, existing })
    }

    pub fn drop(&mut self) -> Result<Statement> {
        if let Some(view) = self.choose(&[("TABLE", false), ("VIEW", true)]) {
            let (if_exists, name) = self.dropped_name()?;
            self.eat("PURGE");
            return Ok(Statement::DropTable { name, if_exists, view });
        }
        if self.eat_database() {
            let (if_exists, name) = self.dropped_name()?;
            let cascade = self.choose(&[("CASCADE", true), ("RESTRICT", false)]).unwrap_or(false);
            return Ok(Statement::DropDatabase { name, if_exists, cascade });
        }
        let temporary = self.eat_any(&["TEMPORARY", "TEMP"]);
        if temporary && self.eat_any(&["VARIABLE", "VAR"]) {
            let (if_exists, name) = self.dropped_name()?;
            return Ok(Statement::Variable(VariableChange::Drop { name, if_exists }));
        }
        self.refuse(&["INDEX"], "DROP")?;
        self.expect("FUNCTION")?;
        let (if_exists, name) = self.dropped_name()?;
        Ok(Statement::DropFunction { name, temporary, if_exists })
    }

    fn dropped_name(&mut self) -> Result<(bool, Name)> {
        Ok((self.eat("IF EXISTS"), self.name()?))
    }

    pub fn comment(&mut self) -> Result<Statement> {
        self.refuse(&["DATABASE", "SCHEMA", "NAMESPACE", "COLUMN"], "COMMENT ON")?;
        self.expect("TABLE")?;
        let name = self.name()?;
        self.expect("IS")?;
        let comment = (!self.eat("NULL")).then(|| self.string()).transpose()?;
        Ok(Statement::AlterTable { name, change: TableChange::Comment(comment) })
    }

    pub fn alter(&mut self) -> Result<Statement> {
        if self.eat_database() {
            let name = self.name()?;
            if !self.eat_any(&["SET DBPROPERTIES", "SET PROPERTIES"]) {
                return Err(self.other_alteration());
            }
            return Ok(Statement::AlterDatabase { name, properties: self.options()? });
        }
        let is_view = self.choose(&[("TABLE", false), ("VIEW", true)]).ok_or_else(|| self.unexpected())?;
        let name = self.name()?;
        if is_view && (self.eat("AS") || self.is_query(0)) {
            let start = self.position;
            return Ok(Statement::AlterView { name, query: self.query()?, text: self.text_since(start).to_owned() });
        }
        if let Some(change) = self.partition_change()? {
            return Ok(Statement::Partitions(name, change));
        }
        let change = if self.eat("RENAME TO") {
            TableChange::Rename(self.name()?)
        } else if self.eat_any(&["ADD COLUMNS", "ADD COLUMN"]) {
            let bracketed = self.at("(");
            TableChange::AddColumns(if bracketed {
                self.bracketed_list(Self::table_column)
            } else {
                self.list(Self::table_column)
            }?)
        } else if self.eat("SET TBLPROPERTIES") {
            TableChange::SetProperties(self.options()?)
        } else if self.eat("UNSET TBLPROPERTIES") {
            self.eat("IF EXISTS");
            TableChange::UnsetProperties(self.bracketed_list(Self::option_key)?)
        } else if self.is(3, "COMMENT") && self.eat_any(&["ALTER COLUMN", "CHANGE COLUMN"]) {
            let column = self.identifier()?;
            self.expect("COMMENT")?;
            TableChange::ColumnComment { column, comment: self.string()? }
        } else {
            return Err(self.other_alteration());
        };
        Ok(Statement::AlterTable { name, change })
    }

    fn partition_change(&mut self) -> Result<Option<PartitionChange>> {
        if self.is_any(0, &["ADD PARTITION", "ADD IF NOT EXISTS PARTITION"]) && self.eat("ADD") {
            let (if_not_exists, mut partitions) = (self.eat("IF NOT EXISTS"), vec![]);
            while self.at("PARTITION") {
                partitions.push((self.partition()?, self.after("LOCATION", Self::string)?));
            }
            return Ok(Some(PartitionChange::Add { partitions, if_not_exists }));
        }
        if self.is_any(0, &["DROP PARTITION", "DROP IF EXISTS PARTITION"]) && self.eat("DROP") {
            let if_exists = self.eat("IF EXISTS");
            // With no values, a partition would stand for all of them.
            let partition =
                |it: &mut Self| if it.at("PARTITION") { it.partition() } else { Err(it.expected("PARTITION")) };
            let partitions = self.list(partition)?;
            self.eat("PURGE");
            return Ok(Some(PartitionChange::Drop { partitions, if_exists }));
        }
        Ok(self.eat("RECOVER PARTITIONS").then_some(PartitionChange::RECOVER))
    }

    fn other_alteration(&self) -> Error {
        if *self.kind(0) != Kind::Word {
            return self.unexpected();
        }
        self.unsupported(self.position, format_args!("ALTER .. {} {}", self.peek(0), self.peek(1)))
    }
}
