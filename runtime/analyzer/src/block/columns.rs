//! What a name in an expression refers to.

use std::rc::Rc;

use firesteel_files::FileTable;
use firesteel_functions::Expr;
use firesteel_types::{Error, Result, quote_name};

use super::{Block, Clause, Value};
use crate::errors::unresolved_column;
use crate::scope::{Attribute, Found, Scope};
use crate::{plans, without_session};

/// The functions that SQL may call without brackets.
const BARE_FUNCTIONS: [&str; 7] =
    ["current_date", "current_timestamp", "current_time", "current_user", "user", "session_user", "grouping__id"];

/// The value that a dotted name starts with, and how many of its parts that took.
type Start = Option<(Value, usize)>;

impl Block<'_, '_> {
    pub fn column(&mut self, name: &[String], plan_id: Option<i64>) -> Result<Value> {
        let start = match plan_id {
            Some(plan_id) => self.start_in_frame(name, plan_id)?,
            None => None,
        };
        let start = if start.is_some() { start } else { self.start_by_name(name)? };
        let (value, parts) = start.ok_or_else(|| unresolved_column(name, &self.scope))?;
        self.fields_of(value, &name[parts..])
    }

    pub(super) fn fields_of(&self, start: Value, path: &[String]) -> Result<Value> {
        path.iter().try_fold(start, |value, name| {
            let field = self.extract(value, Value::new(Expr::text(name), name.clone()))?;
            Ok(Value { name: Some(name.as_str().into()), ..field })
        })
    }

    /// The input's attribute that the whole name refers to.
    pub fn whole_column(&self, name: &[String], plan_id: Option<i64>) -> Result<Option<Rc<Attribute>>> {
        let found = match plan_id {
            Some(plan_id) => self.find_in_frame(name, plan_id, &self.scope)?,
            None => self.scope.find(name, self.analyzer.spelling)?,
        };
        Ok(found.filter(|found| found.parts == name.len()).map(|found| found.attribute))
    }

    pub(super) fn is_input_column(&self, name: &[String]) -> Result<bool> {
        Ok(self.scope.find(name, self.analyzer.spelling)?.is_some())
    }

    /// Resolves `df["a"]` by where the column came from. Gives nothing if the name must decide.
    fn start_in_frame(&mut self, name: &[String], plan_id: i64) -> Result<Start> {
        let start = match self.search_input(name, |block, scope| block.find_in_frame(name, plan_id, scope))? {
            None => self.search_outer(name, |scope| self.find_in_frame(name, plan_id, scope))?,
            found => found,
        };
        let lacks_it = |frame: &&Rc<Scope>| matches!(frame.find(name, self.analyzer.spelling), Ok(None));
        if start.is_some() || self.clause.follows_select_list() || self.frames(plan_id).iter().any(lacks_it) {
            return Ok(start);
        }
        let message = format!(
            "Cannot resolve dataframe column \"{}\". It was dropped or replaced, or belongs to a DataFrame that this \
             one is not built from. Use col(..) to refer to a column by its name.",
            name.join(".")
        );
        Err(Error::analysis("CANNOT_RESOLVE_DATAFRAME_COLUMN", message))
    }

    fn find_in_frame(&self, name: &[String], plan_id: i64, scope: &Scope) -> Result<Option<Found>> {
        let mut matches: Vec<Found> = vec![];
        for frame in self.frames(plan_id) {
            if let Some(Found { attribute, parts }) = frame.find(name, self.analyzer.spelling)?
                && let Some(attribute) = scope.descendant(&attribute)
                && matches.iter().all(|other| other.attribute.identity != attribute.identity)
            {
                matches.push(Found { attribute: attribute.clone(), parts });
            }
        }
        if matches.iter().any(|found| !scope.hides(&found.attribute)) {
            matches.retain(|found| !scope.hides(&found.attribute));
        }
        if matches.len() > 1 { Err(ambiguous_frame(&name.join("."))) } else { Ok(matches.pop()) }
    }

    /// The uses of a DataFrame. A side of this very join wins over uses inside the other side.
    pub(super) fn frames(&self, plan_id: i64) -> Vec<&Rc<Scope>> {
        let sides: Vec<_> = self.sides.iter().filter(|(id, _)| *id == plan_id).map(|(_, scope)| scope).collect();
        let uses = self.analyzer.frames.get(&plan_id).or_else(|| self.analyzer.frames_in_views.get(&plan_id));
        if sides.is_empty() { uses.into_iter().flatten().collect() } else { sides }
    }

    fn start_by_name(&mut self, name: &[String]) -> Result<Start> {
        let spelling = self.analyzer.spelling;
        if let Some(parameter) = self.lambda_parameter(&name[0]) {
            return Ok(Some((parameter, 1)));
        }
        let input = self.search_input(name, |_, scope| scope.find(name, spelling));
        if self.clause.follows_select_list()
            && !self.input_wins(&input)
            && let Some(item) = self.selected(&name[0])?
        {
            return Ok(Some((item, 1)));
        }
        if let Some(start) = input? {
            return Ok(Some(start));
        }
        if let [only] = name
            && BARE_FUNCTIONS.contains(&only.to_lowercase().as_str())
        {
            return Ok(Some((self.bare_function(only)?, 1)));
        }
        if let Some(value) = self.lateral_alias(&name[0])?.or_else(|| self.time_window_named(&name[0])) {
            return Ok(Some((value, 1)));
        }
        if let Some(start) = self.search_outer(name, |scope| scope.find(name, spelling))? {
            return Ok(Some(start));
        }
        let metadata = name.iter().take(2).position(|part| spelling.same(part, "_metadata"));
        let metadata = metadata.and_then(|at| Some((self.file_field(FileTable::metadata_position)?, at + 1)));
        Ok(metadata.or_else(|| self.variable(name)))
    }

    fn variable(&self, name: &[String]) -> Start {
        let own = without_session(name);
        let (value, data_type) = self.analyzer.catalog.variables.get(&own[0])?.clone();
        let named = Value::named(&own[0], Expr::literal(value, data_type));
        Some((named, name.len() - own.len() + 1))
    }

    /// After the select list, whether a name means the input's column even if it is also an alias.
    fn input_wins(&self, input: &Result<Start>) -> bool {
        let Ok(Some((value, parts))) = input else { return false };
        *parts > 1
            || self.aggregates.is_inside_call()
            || match self.clause {
                Clause::Having => self.aggregates.is_key(&value.expr),
                Clause::Qualify => !self.is_aggregate() || self.aggregates.is_key(&value.expr),
                _ => false,
            }
    }

    /// Looks in the input, and for a filter or sort also among the columns that were dropped on the way.
    fn search_input(
        &mut self,
        name: &[String],
        find: impl Fn(&Self, &Scope) -> Result<Option<Found>>,
    ) -> Result<Start> {
        let scope = self.scope.clone();
        let reaches_below = matches!(self.clause, Clause::Where | Clause::OrderBy);
        for (depth, candidate) in
            [&scope].into_iter().chain(scope.scopes_below().take_while(|_| reaches_below)).enumerate()
        {
            let Some(mut found) = find(self, candidate)? else { continue };
            if depth > 0 || scope.hides(&found.attribute) {
                let Some((plan, column)) = plans::expose(&self.plan, found.attribute.column.id) else { break };
                (self.plan, found.attribute) = (plan, found.attribute.moved_to(column));
            }
            return Ok(Some((as_spelled(&found, name), found.parts)));
        }
        Ok(None)
    }

    fn search_outer(&self, name: &[String], find: impl Fn(&Scope) -> Result<Option<Found>>) -> Result<Start> {
        let found = self.analyzer.outer.iter().rev().find_map(|scope| find(scope).transpose()).transpose()?;
        Ok(found.map(|found| (Value { source: None, ..as_spelled(&found, name) }, found.parts)))
    }

    pub(super) fn lambda_parameter(&self, name: &str) -> Option<Value> {
        let visible = &self.lambdas[self.hidden_lambdas..];
        let parameter = visible.iter().rev().find(|it| self.analyzer.spelling.same(&it.field.name, name))?;
        Some(Value { text: "namedlambdavariable()".to_owned(), ..Value::named(name, parameter.expr()) })
    }

    /// The item of the select list with this name.
    pub(super) fn selected(&self, name: &str) -> Result<Option<Value>> {
        let is_named = |item: &&Value| {
            self.analyzer.spelling.same(item.name.as_deref().or(item.cast_of.as_deref()).unwrap_or(&item.text), name)
        };
        let mut matches = self.items.iter().filter(is_named);
        let Some(first) = matches.next() else { return Ok(None) };
        if matches.any(|other| other.expr != first.expr) {
            let message = format!("Reference {} is ambiguous: the select list has it twice.", quote_name(&[name]));
            return Err(Error::analysis("AMBIGUOUS_REFERENCE", message));
        }
        Ok(Some(Value::named(name, first.expr.clone())))
    }

    /// An alias given earlier in the same select list.
    fn lateral_alias(&mut self, name: &str) -> Result<Option<Value>> {
        let at = match self.aliases.get(&*self.analyzer.spelling.key(name)).map(Vec::as_slice) {
            None => return Ok(None),
            Some([at]) => *at,
            Some(all) => {
                let message = format!("Lateral column alias {} has {} matches.", quote_name(&[name]), all.len());
                return Err(Error::analysis("AMBIGUOUS_LATERAL_COLUMN_ALIAS", message));
            }
        };
        self.items[at].expr = self.repeatable(self.items[at].expr.clone());
        let text = format!("lateralAliasReference({name})");
        Ok(Some(Value { text, ..Value::named(name, self.items[at].expr.clone()) }))
    }

    /// A hidden field of the files that the input reads, if it reads any.
    pub(super) fn file_field(&mut self, position: fn(&FileTable) -> usize) -> Option<Value> {
        let (plan, column) = plans::expose_file_field(&self.plan, position)?;
        self.plan = plan;
        Some(Value::named(&column.field.name, column.expr()))
    }
}

/// A column is called what the user typed, whatever its case.
fn as_spelled(found: &Found, name: &[String]) -> Value {
    let (value, spelled) = (Value::of(&found.attribute), &name[found.parts - 1]);
    if value.text == *spelled {
        value
    } else {
        Value { text: spelled.clone(), name: Some(spelled.as_str().into()), ..value }
    }
}

pub fn ambiguous_frame(name: &str) -> Error {
    let message = format!(
        "Column \"{name}\" is ambiguous, because its DataFrame is joined to itself. \
         Give each side a name with `alias`, and refer to the column as col(\"side.{name}\")."
    );
    Error::analysis("AMBIGUOUS_COLUMN_REFERENCE", message)
}
