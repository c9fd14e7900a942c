//! `SHOW` and `DESCRIBE`.

use firesteel_types::Result;

use super::cursor::Parser;
use crate::{Listing, Name};

impl Parser<'_> {
    pub fn show(&mut self) -> Result<Listing> {
        let listing = if self.eat("CATALOGS") {
            Listing::Catalogs { pattern: self.pattern()? }
        } else if self.eat_any(&["DATABASES", "SCHEMAS", "NAMESPACES"]) {
            Listing::Databases { pattern: self.pattern()? }
        } else if self.eat_any(&["CURRENT DATABASE", "CURRENT SCHEMA", "CURRENT NAMESPACE"]) {
            Listing::CurrentDatabase
        } else if self.eat("TABLES") {
            Listing::Tables { database: self.container()?, pattern: self.pattern()? }
        } else if self.eat("VIEWS") {
            Listing::Views { database: self.container()?, pattern: self.pattern()? }
        } else if self.eat("COLUMNS") {
            let table = self.container()?.ok_or_else(|| self.expected("IN"))?;
            Listing::Columns([self.container()?.unwrap_or_default(), table].concat())
        } else if self.eat("PARTITIONS") {
            Listing::Partitions(self.name()?, self.partition()?)
        } else if self.eat("TBLPROPERTIES") {
            let table = self.name()?;
            Listing::Properties { table, key: self.at("(").then(|| self.bracketed(Self::option_key)).transpose()? }
        } else if self.eat("CREATE TABLE") {
            Listing::CreateTable(self.name()?)
        } else {
            self.refuse(&["TABLE EXTENDED", "PROCEDURES", "COLLATIONS", "CACHED TABLES"], "SHOW")?;
            let kinds = [("USER", (true, false)), ("SYSTEM", (false, true)), ("ALL", (true, true))];
            let (user, system) = self.choose(&kinds).unwrap_or((true, true));
            self.expect("FUNCTIONS")?;
            Listing::Functions { user, system, pattern: self.pattern()? }
        };
        self.refuse(&["AS SERDE", "AS JSON", "IN", "FROM"], "this SHOW statement")?;
        Ok(listing)
    }

    fn container(&mut self) -> Result<Option<Name>> {
        self.eat_any(&["IN", "FROM"]).then(|| self.name()).transpose()
    }

    fn pattern(&mut self) -> Result<Option<String>> {
        (self.eat("LIKE") || self.is_string(0)).then(|| self.string()).transpose()
    }

    pub fn describe(&mut self) -> Result<Listing> {
        self.refuse(&["FUNCTION", "PROCEDURE"], "DESCRIBE")?;
        if self.is_identifier(1) && self.eat_database() {
            return Ok(Listing::Database { extended: self.eat("EXTENDED"), name: self.name()? });
        }
        if !self.eat("TABLE") && (self.eat("QUERY") || self.is_query(0)) {
            return self.query().map(Listing::Query);
        }
        let extended = self.eat_any(&["EXTENDED", "FORMATTED"]);
        let name = self.name()?;
        self.refuse(&["PARTITION (", "AS JSON"], "DESCRIBE")?;
        Ok(if self.is_identifier(0) {
            Listing::Column { table: name, column: self.name()? }
        } else {
            Listing::Table { name, extended }
        })
    }
}
