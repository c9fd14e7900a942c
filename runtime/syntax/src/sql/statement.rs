//! Tells the statements apart, and reads those about settings, caches and inserts.

use firesteel_types::{DataType, Datum, ExplainMode, Result};

use super::cursor::Parser;
use super::lexer::Kind;
use super::parse_error;
use super::query::{CommonTables, with_tables};
use crate::{ExpressionKind, Insert, InsertColumns, Partition, PartitionChange, Statement};

/// Statements that Spark has and firesteel does not.
const UNSUPPORTED: [&str; 16] = [
    "MERGE",
    "UPDATE",
    "DELETE",
    "SET PATH",
    "BEGIN",
    "CALL",
    "LOAD DATA",
    "ADD JAR",
    "ADD FILE",
    "ADD ARCHIVE",
    "LIST",
    "OPTIMIZE",
    "VACUUM",
    "RESTORE",
    "DESCRIBE HISTORY",
    "DESCRIBE DETAIL",
];

impl Parser<'_> {
    pub fn statement(&mut self) -> Result<Statement> {
        if *self.kind(0) == Kind::End {
            return Err(parse_error("PARSE_EMPTY_STATEMENT", "Syntax error, unexpected empty statement."));
        }
        let tables = self.common_tables()?;
        if let Some(name) = UNSUPPORTED.iter().find(|words| self.at(words)) {
            return Err(self.unsupported(self.position, format_args!("the statement {name}")));
        }
        if self.eat("INSERT") {
            return self.insert(tables);
        }
        type Rule<'a> = fn(&mut Parser<'a>) -> Result<Statement>;
        let rules: [(&str, Rule); 24] = [
            ("EXPLAIN", Self::explain),
            ("DECLARE", Self::declare),
            ("SET VARIABLE", Self::set_variables),
            ("SET VAR", Self::set_variables),
            ("EXECUTE IMMEDIATE", Self::execute_immediate),
            ("COMMENT ON", Self::comment),
            ("SET", Self::set),
            ("RESET", |parser| Ok(Statement::Reset(parser.setting_key()))),
            ("USE", Self::use_database),
            ("CREATE", Self::create),
            ("REPLACE TABLE", |parser| parser.create_table(true)),
            ("DROP", Self::drop),
            ("ALTER", Self::alter),
            ("TRUNCATE TABLE", Self::truncate),
            ("CACHE", Self::cache),
            ("UNCACHE TABLE", |parser| {
                Ok(Statement::Uncache { if_exists: parser.eat("IF EXISTS"), name: parser.name()? })
            }),
            ("CLEAR CACHE", |_| Ok(Statement::ClearCache)),
            ("REFRESH", Self::refresh),
            ("MSCK REPAIR TABLE", Self::repair),
            ("REPAIR TABLE", Self::repair),
            ("ANALYZE TABLE", Self::analyze),
            ("SHOW", |parser| parser.show().map(Statement::Show)),
            ("DESCRIBE", |parser| parser.describe().map(Statement::Show)),
            ("DESC", |parser| parser.describe().map(Statement::Show)),
        ];
        match self.choose(if tables.0.is_empty() { &rules } else { &[] }) {
            Some(rule) => rule(self),
            None => {
                let query = self.query_body()?;
                self.refuse(&["INSERT"], "a statement that starts with FROM")?;
                Ok(Statement::Query(with_tables(tables, query)))
            }
        }
    }

    fn explain(&mut self) -> Result<Statement> {
        let modes = [
            ("EXTENDED", ExplainMode::Extended),
            ("CODEGEN", ExplainMode::Codegen),
            ("COST", ExplainMode::Cost),
            ("FORMATTED", ExplainMode::Formatted),
        ];
        let mode = self.choose(&modes).unwrap_or(ExplainMode::Simple);
        let start = self.position;
        match self.nested(Self::statement)? {
            Statement::Query(query) => Ok(Statement::Explain { query, mode }),
            _ => Err(self.unsupported(start, "EXPLAIN of anything but a query")),
        }
    }

    fn set(&mut self) -> Result<Statement> {
        if self.eat("TIME ZONE") {
            return self.time_zone().map(Statement::SetTimeZone);
        }
        if self.at("CATALOG") && !self.is_any(1, &["=", "."]) && self.eat("CATALOG") {
            return Ok(Statement::UseCatalog(if self.is_string(0) {
                self.string()?
            } else {
                self.plain_identifier()?
            }));
        }
        let start = self.position;
        let key = self.setting_key();
        if !self.eat("=") {
            return Ok(Statement::ShowSettings(key));
        }
        let key = key.filter(|key| !key.contains(char::is_whitespace)).ok_or_else(|| {
            self.error(start, "INVALID_SET_SYNTAX", "Expected format is 'SET', 'SET key', or 'SET key=value'.")
        })?;
        // The value is the rest of the text as it stands, even what would be a comment elsewhere.
        let value = self.text[self.tokens[self.position - 1].end..].trim().trim_end_matches(';').trim_end();
        let value = value.strip_prefix('`').and_then(|value| value.strip_suffix('`')).unwrap_or(value).to_owned();
        self.advance(self.tokens.len());
        Ok(Statement::Set { key, value })
    }

    fn setting_key(&mut self) -> Option<String> {
        let start = self.position;
        while !self.is_any(0, &["=", ";", ""]) {
            self.advance(1);
        }
        (self.position > start).then(|| self.text_since(start).trim_matches('`').to_owned())
    }

    fn time_zone(&mut self) -> Result<Option<String>> {
        let start = self.position;
        if self.eat("LOCAL") {
            return Ok(None);
        }
        if !self.at_interval() {
            return self.string().map(Some);
        }
        match self.interval()?.kind() {
            ExpressionKind::Literal(Datum::Int(micros), DataType::DayTimeInterval { .. }) => {
                let (sign, seconds) = (if *micros < 0 { '-' } else { '+' }, micros.unsigned_abs() / 1_000_000);
                let zone = format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
                Ok(Some(zone.strip_suffix(":00").unwrap_or(&zone).to_owned()))
            }
            _ => Err(self.error(
                start,
                "INVALID_INTERVAL_FORMAT.TIMEZONE_INTERVAL_OUT_OF_RANGE",
                "Give hours and minutes.",
            )),
        }
    }

    fn use_database(&mut self) -> Result<Statement> {
        if self.is_identifier(1) {
            if self.eat("CATALOG") {
                return self.plain_identifier().map(Statement::UseCatalog);
            }
            self.eat_database();
        }
        self.name().map(Statement::UseDatabase)
    }

    pub fn eat_database(&mut self) -> bool {
        self.eat_any(&["DATABASE", "SCHEMA", "NAMESPACE"])
    }

    fn truncate(&mut self) -> Result<Statement> {
        let name = self.name()?;
        if !self.at("PARTITION") {
            return Ok(Statement::Truncate(name));
        }
        Ok(Statement::Partitions(name, PartitionChange::Truncate(self.partition()?)))
    }

    /// Fails if one of these clauses of `statement` comes next.
    pub fn refuse(&self, clauses: &[&str], statement: &str) -> Result<()> {
        match clauses.iter().find(|clause| self.at(clause)) {
            Some(clause) => Err(self.unsupported(self.position, format_args!("{clause} in {statement}"))),
            None => Ok(()),
        }
    }

    fn cache(&mut self) -> Result<Statement> {
        let lazy = self.eat("LAZY");
        self.expect("TABLE")?;
        let name = self.name()?;
        // The only option is the storage level.
        self.after("OPTIONS", Self::options)?;
        let query = if self.eat("AS") || self.is_query(0) { Some(self.query()?) } else { None };
        Ok(Statement::Cache { name, lazy, query })
    }

    fn refresh(&mut self) -> Result<Statement> {
        self.refuse(&["FUNCTION"], "REFRESH")?;
        if self.eat("TABLE") {
            self.name().map(Statement::RefreshTable)
        } else {
            self.string().map(Statement::RefreshPath)
        }
    }

    fn repair(&mut self) -> Result<Statement> {
        let name = self.name()?;
        let ways =
            [("ADD PARTITIONS", (true, false)), ("DROP PARTITIONS", (false, true)), ("SYNC PARTITIONS", (true, true))];
        let (adds, drops) = self.choose(&ways).unwrap_or((true, false));
        Ok(Statement::Partitions(name, PartitionChange::Recover { adds, drops }))
    }

    fn analyze(&mut self) -> Result<Statement> {
        let name = self.name()?;
        self.partition()?;
        self.expect("COMPUTE STATISTICS")?;
        self.eat_any(&["NOSCAN", "FOR ALL COLUMNS"]);
        self.after("FOR COLUMNS", |parser| parser.list(Self::plain_identifier))?;
        Ok(Statement::RefreshTable(name))
    }

    pub fn partition(&mut self) -> Result<Partition> {
        let value = |parser: &mut Self| Ok((parser.plain_identifier()?, parser.after("=", Self::value)?));
        Ok(self.after("PARTITION", |parser| parser.bracketed_list(value))?.unwrap_or_default())
    }

    fn insert(&mut self, tables: CommonTables) -> Result<Statement> {
        if self.eat_any(&["OVERWRITE DIRECTORY", "OVERWRITE LOCAL DIRECTORY"]) {
            let path = if self.is_string(0) { Some(self.string()?) } else { None };
            self.refuse(&["ROW FORMAT", "STORED AS"], "INSERT OVERWRITE DIRECTORY")?;
            self.expect("USING")?;
            let format = self.name()?.join(".");
            let options = self.after("OPTIONS", Self::options)?.unwrap_or_default();
            return Ok(Statement::InsertDirectory { path, format, options, query: with_tables(tables, self.query()?) });
        }
        let overwrite = self.choose(&[("OVERWRITE", true), ("INTO", false)]);
        let overwrite = overwrite.ok_or_else(|| self.expected("INTO or OVERWRITE"))?;
        self.eat("TABLE");
        let table = self.name()?;
        let partition = self.partition()?;
        self.refuse(&["IF NOT EXISTS", "REPLACE"], "INSERT")?;
        let columns = if self.eat("BY NAME") {
            InsertColumns::ByName
        } else if self.at("(") && !self.is_query(1) {
            InsertColumns::Listed(self.identifiers()?)
        } else {
            InsertColumns::ByPosition
        };
        Ok(Statement::Insert(Insert {
            table,
            overwrite,
            partition,
            columns,
            query: with_tables(tables, self.query()?),
        }))
    }
}
