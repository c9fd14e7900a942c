//! Temporary and permanent views.

use firesteel_analyzer::{Catalog, Namespace, Source, Table, View, analyze};
use firesteel_syntax::{IfExists, Name, Relation, ViewDefinition, ViewScope};
use firesteel_types::{Error, Result, quote_name};

use super::listing::entry;
use super::names;
use crate::request::Request;

impl Request<'_> {
    pub(super) fn create_view(&self, view: ViewDefinition) -> Result<()> {
        let catalog = self.catalog();
        let definition = catalog.define(view.query);
        if view.scope != ViewScope::Permanent {
            return self.create_temporary_view(&view.name, view.scope, view.existing, View::Query(definition));
        }
        match (catalog.table(&view.name).map(|table| &table.source), view.existing) {
            (None, _) | (Some(Source::View { .. }), IfExists::Replace) => {}
            (Some(_), IfExists::Ignore) => return Ok(()),
            (Some(_), _) => return Err(names::table_exists(&view.name)),
        }
        let fields = self.analyze(&definition.query)?.fields();
        let source = Source::View { text: view.text, definition };
        let table = Table { fields, source, comment: view.comment, properties: view.properties };
        let (database, own) = names::qualified(&catalog, &view.name)?;
        names::check_new_name(&own)?;
        let add = |catalog: &mut Catalog| {
            names::database_mut(catalog, &database).map(|it| drop(it.tables.insert(&own, table.clone())))
        };
        self.check_view(vec![database.clone(), own.clone()], add)?;
        self.session.edit_catalog(add)
    }

    pub(super) fn alter_view(&self, name: Name, query: Relation, text: String) -> Result<()> {
        let entry = entry(&self.catalog(), &name)?;
        let (scope, name) = match (&entry.table, &entry.database) {
            (Some(_), _) => (ViewScope::Permanent, name),
            (None, Some(_)) => (ViewScope::Global, vec![entry.name]),
            (None, None) => (ViewScope::Temporary, name),
        };
        let (comment, properties) = entry.table.map(|table| (table.comment, table.properties)).unwrap_or_default();
        self.create_view(ViewDefinition { name, scope, existing: IfExists::Replace, query, text, comment, properties })
    }

    pub fn create_temporary_view(
        &self,
        name: &[String],
        scope: ViewScope,
        existing: IfExists,
        view: View,
    ) -> Result<()> {
        let [own] = name else {
            let message = format!("The name of a temporary view has one part, but got {}.", quote_name(name));
            return Err(Error::analysis("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", message));
        };
        let add = |catalog: &mut Catalog| {
            let views = views_of(catalog, scope);
            if views.get(own).is_none() || existing == IfExists::Replace {
                views.insert(own, view.clone());
            } else if existing == IfExists::Fail {
                let message =
                    format!("Cannot create the temporary view {} because it already exists.", quote_name(name));
                return Err(Error::analysis("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", message));
            }
            Ok(())
        };
        let full_name = temporary_name(own, scope);
        if let View::Query(definition) = &view {
            self.analyze(&definition.query)?;
            self.check_view(full_name.clone(), add)?;
        }
        // As in Spark, a DataFrame stays cached when its name goes to another.
        if existing == IfExists::Replace && matches!(view, View::Query(_)) {
            self.uncache_view(full_name);
        }
        self.session.edit_catalog(add)
    }

    /// Tries a view on a copy of the catalog, which finds one that would be defined in terms of itself.
    fn check_view(&self, name: Vec<String>, add: impl Fn(&mut Catalog) -> Result<()>) -> Result<()> {
        let mut trial = self.catalog();
        add(&mut trial)?;
        analyze(&Relation::table(name), &trial, self.config(), self).map(drop)
    }

    /// Whether there was one.
    pub(super) fn drop_temporary_view(&self, own: &str, scope: ViewScope) -> bool {
        self.uncache_view(temporary_name(own, scope));
        self.session.edit_catalog(|catalog| views_of(catalog, scope).remove(own).is_some())
    }

    fn uncache_view(&self, name: Vec<String>) {
        if self.catalog().view(&name).is_some() {
            self.uncache_if_readable(name);
        }
    }
}

fn views_of(catalog: &mut Catalog, scope: ViewScope) -> &mut Namespace<View> {
    if scope == ViewScope::Global { &mut catalog.global_views } else { &mut catalog.temp_views }
}

fn temporary_name(own: &str, scope: ViewScope) -> Vec<String> {
    let database = (scope == ViewScope::Global).then_some(firesteel_analyzer::GLOBAL_DATABASE);
    database.into_iter().chain([own]).map(str::to_owned).collect()
}
