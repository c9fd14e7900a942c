//! SQL statements.

use firesteel_types::{DataType, ExplainMode, Field, Fields};

use crate::{Expression, Name, Options, Relation};

#[derive(Clone, Debug)]
pub enum Statement {
    Query(Relation),
    Explain {
        query: Relation,
        mode: ExplainMode,
    },

    Set {
        key: String,
        value: String,
    },
    /// `SET key`, or `SET` alone for everything that was set.
    ShowSettings(Option<String>),
    Reset(Option<String>),
    /// `SET TIME ZONE LOCAL` is `None`.
    SetTimeZone(Option<String>),

    UseCatalog(String),
    UseDatabase(Name),
    CreateDatabase(DatabaseDefinition),
    AlterDatabase {
        name: Name,
        properties: Options,
    },
    DropDatabase {
        name: Name,
        if_exists: bool,
        cascade: bool,
    },

    CreateTable(TableDefinition),
    CreateView(ViewDefinition),
    AlterView {
        name: Name,
        query: Relation,
        text: String,
    },
    /// `DROP TABLE`, or with `view` `DROP VIEW`.
    DropTable {
        name: Name,
        if_exists: bool,
        view: bool,
    },
    AlterTable {
        name: Name,
        change: TableChange,
    },
    Truncate(Name),
    Partitions(Name, PartitionChange),
    Insert(Insert),
    InsertDirectory {
        path: Option<String>,
        format: String,
        options: Options,
        query: Relation,
    },

    CreateFunction {
        function: SqlFunction,
        temporary: bool,
        existing: IfExists,
    },
    DropFunction {
        name: Name,
        temporary: bool,
        if_exists: bool,
    },

    Variable(VariableChange),
    ExecuteImmediate {
        text: Expression,
        arguments: Vec<Expression>,
        into: Vec<Name>,
    },

    /// With a query, this first makes a temporary view of it.
    Cache {
        name: Name,
        lazy: bool,
        query: Option<Relation>,
    },
    Uncache {
        name: Name,
        if_exists: bool,
    },
    ClearCache,
    /// Also `ANALYZE`, since statistics are always read from the files.
    RefreshTable(Name),
    RefreshPath(String),

    Show(Listing),
}

impl Statement {
    /// The query that this statement runs or stores, if it has one.
    pub fn query_mut(&mut self) -> Option<&mut Relation> {
        match self {
            Statement::Query(query)
            | Statement::Explain { query, .. }
            | Statement::CreateView(ViewDefinition { query, .. })
            | Statement::AlterView { query, .. }
            | Statement::Insert(Insert { query, .. })
            | Statement::InsertDirectory { query, .. }
            | Statement::Show(Listing::Query(query)) => Some(query),
            Statement::CreateTable(TableDefinition { query, .. }) | Statement::Cache { query, .. } => query.as_mut(),
            _ => None,
        }
    }
}

/// What `CREATE` does when the name is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IfExists {
    #[default]
    Fail,
    Ignore,
    Replace,
}

#[derive(Clone, Debug, Default)]
pub struct DatabaseDefinition {
    pub name: Name,
    pub if_not_exists: bool,
    pub location: Option<String>,
    pub comment: Option<String>,
    pub properties: Options,
}

#[derive(Clone, Debug, Default)]
pub struct TableDefinition {
    pub name: Name,
    pub existing: IfExists,
    /// If empty, they come from `query`, from `like`, or from the files at `location`.
    pub fields: Vec<Field>,
    pub query: Option<Relation>,
    pub like: Option<Name>,
    pub format: Option<String>,
    pub location: Option<String>,
    pub options: Options,
    pub partition_by: Vec<String>,
    pub comment: Option<String>,
    pub properties: Options,
}

/// The key in a table column's metadata that holds its declared `varchar(n)`.
pub const DECLARED_TEXT_TYPE: &str = "__CHAR_VARCHAR_TYPE_STRING";

#[derive(Clone, Debug)]
pub struct ViewDefinition {
    pub name: Name,
    pub scope: ViewScope,
    pub existing: IfExists,
    pub query: Relation,
    pub text: String,
    pub comment: Option<String>,
    pub properties: Options,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViewScope {
    Temporary,
    Global,
    Permanent,
}

#[derive(Clone, Debug)]
pub enum TableChange {
    Rename(Name),
    AddColumns(Vec<Field>),
    SetProperties(Options),
    UnsetProperties(Vec<String>),
    Comment(Option<String>),
    ColumnComment { column: String, comment: String },
}

#[derive(Clone, Debug)]
pub enum PartitionChange {
    /// Each with its `LOCATION`.
    Add {
        partitions: Vec<(Partition, Option<String>)>,
        if_not_exists: bool,
    },
    Drop {
        partitions: Vec<Partition>,
        if_exists: bool,
    },
    Truncate(Partition),
    /// Whether folders that are new become partitions, and whether those that are gone cease to be.
    Recover {
        adds: bool,
        drops: bool,
    },
}

impl PartitionChange {
    pub const RECOVER: PartitionChange = PartitionChange::Recover { adds: true, drops: false };
}

#[derive(Clone, Debug)]
pub enum VariableChange {
    /// Without a type, the value decides.
    Declare {
        name: Name,
        data_type: Option<DataType>,
        value: Expression,
        replace: bool,
    },
    /// From the query's one row.
    Set {
        names: Vec<Name>,
        query: Relation,
    },
    Drop {
        name: Name,
        if_exists: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Insert {
    pub table: Name,
    pub overwrite: bool,
    pub partition: Partition,
    pub columns: InsertColumns,
    pub query: Relation,
}

/// A `PARTITION` clause. In an insert, a column with no value takes it from the query.
pub type Partition = Vec<(String, Option<Expression>)>;

/// Which of the table's columns the query's columns go to.
#[derive(Clone, Debug)]
pub enum InsertColumns {
    ByPosition,
    ByName,
    Listed(Vec<String>),
}

/// `SHOW` and `DESCRIBE`. In a pattern, `*` matches anything and `|` separates alternatives.
#[derive(Clone, Debug)]
pub enum Listing {
    Catalogs { pattern: Option<String> },
    Databases { pattern: Option<String> },
    CurrentDatabase,
    Tables { database: Option<Name>, pattern: Option<String> },
    Views { database: Option<Name>, pattern: Option<String> },
    Functions { user: bool, system: bool, pattern: Option<String> },
    Columns(Name),
    Partitions(Name, Partition),
    Properties { table: Name, key: Option<String> },
    CreateTable(Name),
    Database { name: Name, extended: bool },
    Table { name: Name, extended: bool },
    Column { table: Name, column: Name },
    Query(Relation),
}

/// The definition of a function by `CREATE FUNCTION .. RETURN`.
#[derive(Clone, Debug)]
pub struct SqlFunction {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub body: FunctionBody,
    pub comment: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub data_type: DataType,
    pub default: Option<Expression>,
}

/// Where `returns` is absent, the body decides.
#[derive(Clone, Debug)]
pub enum FunctionBody {
    /// A query as the body comes as a `ScalarSubquery`.
    Scalar {
        value: Expression,
        returns: Option<DataType>,
    },
    Table {
        query: Relation,
        returns: Option<Fields>,
    },
}
