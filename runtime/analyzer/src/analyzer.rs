//! The state of one analysis.

use std::rc::Rc;

use arrow::array::RecordBatch;
use firesteel_plan::Plan;
use firesteel_types::{Config, Datum, Error, Result, Spelling, quote_name};
use foldhash::HashMap;

use crate::analyzed::Analyzed;
use crate::builtins::Builtins;
use crate::scope::Scope;
use crate::{Catalog, Host, Namespace, View, plans};

/// The most operators and calls of SQL functions in a query, once each use of a view or common table is written out.
const MAX_PLAN_SIZE: usize = 200_000;

pub struct Analyzer<'a> {
    pub catalog: &'a Catalog,
    pub config: &'a Config,
    pub host: &'a dyn Host,
    pub builtins: Builtins<'a>,
    pub spelling: Spelling,
    /// The scope of each use of each DataFrame so far, by its plan id.
    pub frames: HashMap<i64, Vec<Rc<Scope>>>,
    /// The same for uses through a temporary view, which count only where there is no other.
    pub frames_in_views: HashMap<i64, Vec<Rc<Scope>>>,
    /// The temporary views that the SQL query or `spark.table` at hand has used, now or at an earlier analysis.
    pub views: Namespace<View>,
    pub home: Home,
    /// Innermost last, as are the next two.
    pub common_tables: Vec<(String, Plan)>,
    /// What a subquery or the body of a SQL function may read beside its own input.
    pub outer: Vec<Rc<Scope>>,
    /// The views and SQL functions that are being inlined.
    definitions: Vec<(&'static str, String)>,
    /// Counts toward [`MAX_PLAN_SIZE`].
    size: usize,
}

/// Where the names of tables are looked up, which inside a view is where it was defined.
pub struct Home {
    pub database: String,
    /// A permanent view cannot see temporary ones.
    pub permanent: bool,
}

/// What the query that uses a view or SQL function could see, and its definition cannot.
pub struct Caller {
    common_tables: Vec<(String, Plan)>,
    outer: Vec<Rc<Scope>>,
}

impl<'a> Analyzer<'a> {
    pub fn new(catalog: &'a Catalog, config: &'a Config, host: &'a dyn Host) -> Analyzer<'a> {
        Analyzer {
            catalog,
            config,
            host,
            builtins: Builtins { config },
            spelling: Spelling::of(config),
            frames: HashMap::default(),
            frames_in_views: HashMap::default(),
            views: Namespace::default(),
            home: Home { database: catalog.current_database.clone(), permanent: false },
            common_tables: vec![],
            outer: vec![],
            definitions: vec![],
            size: 0,
        }
    }

    pub fn correlated<T>(&mut self, outer: &Rc<Scope>, analyze: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.outer.push(outer.clone());
        let result = analyze(self);
        self.outer.pop();
        result
    }

    /// Starts on the definition of a view or SQL function. `cyclic` is the error condition if it uses itself.
    pub fn enter(&mut self, name: &[String], cyclic: &'static str, parameters: Option<Rc<Scope>>) -> Result<Caller> {
        let definition = (cyclic, quote_name(name).to_lowercase());
        if self.definitions.contains(&definition) {
            return Err(Error::analysis(cyclic, format!("{} is defined in terms of itself.", quote_name(name))));
        }
        self.grow(1)?;
        self.definitions.push(definition);
        let outer = std::mem::replace(&mut self.outer, parameters.into_iter().collect());
        Ok(Caller { common_tables: std::mem::take(&mut self.common_tables), outer })
    }

    pub fn leave(&mut self, caller: Caller) {
        self.definitions.pop();
        (self.common_tables, self.outer) = (caller.common_tables, caller.outer);
    }

    /// One more use of a stored plan, with columns of its own.
    pub fn reuse(&mut self, plan: &Plan) -> Result<Analyzed> {
        self.grow(plan.nodes().count())?;
        Ok(Analyzed::of(plans::copy(plan)))
    }

    pub fn grow(&mut self, added: usize) -> Result<()> {
        self.size += added;
        if self.size > MAX_PLAN_SIZE {
            return Err(Error::unsupported(format_args!("a plan of more than {MAX_PLAN_SIZE} operators")));
        }
        Ok(())
    }

    /// A setting that limits a count, where a negative number means no limit.
    pub fn limit(&self, key: &str) -> usize {
        self.config.integer(key).and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
    }

    pub fn collect(&self, plan: &Plan) -> Result<Vec<RecordBatch>> {
        self.host.collect(self.catalog.prepare(plan)?)
    }

    pub fn rows(&self, plan: &Plan) -> Result<Vec<Vec<Datum>>> {
        let mut rows = vec![];
        for batch in self.collect(plan)? {
            let start = rows.len();
            rows.resize(start + batch.num_rows(), vec![]);
            for column in batch.columns() {
                rows[start..].iter_mut().zip(firesteel_values::datums_of(column)?).for_each(|(row, it)| row.push(it));
            }
        }
        Ok(rows)
    }
}
