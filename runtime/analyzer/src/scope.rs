//! The names that a relation offers to the expressions over it.

use std::cell::{Cell, OnceCell};
use std::hash::{BuildHasher, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use firesteel_functions::{Column, ColumnId, Expr};
use firesteel_types::{Error, Result, Spelling, quote_name};
use foldhash::HashMap;

/// A scope is scanned for this many look-ups. One that is asked more often gets an index.
const LOOKUPS_BEFORE_INDEX: u32 = 16;

/// Equal for names that differ only in case.
fn name_key(name: &str) -> u64 {
    let mut hasher = foldhash::fast::FixedState::default().build_hasher();
    Spelling::folded(name).for_each(|letter| hasher.write_u32(letter.into()));
    hasher.finish()
}

/// A column as the user knows it.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub column: Column,
    /// Reads the column. For a parameter of a SQL function, the argument.
    pub expr: Expr,
    /// The table name or alias that may come before the name.
    pub qualifier: Option<Rc<[String]>>,
    /// What `df["a"]` is recognised by. It outlasts operators that need a new column id, like a union.
    pub identity: ColumnId,
    key: u64,
}

impl Attribute {
    pub fn new(column: Column) -> Attribute {
        let key = name_key(&column.field.name);
        Attribute { expr: column.expr(), qualifier: None, identity: column.id, key, column }
    }

    pub fn name(&self) -> &Arc<str> {
        &self.column.field.name
    }

    /// The same attribute, held in another column.
    pub fn moved_to(&self, column: Column) -> Rc<Attribute> {
        Rc::new(Attribute { qualifier: self.qualifier.clone(), identity: self.identity, ..Attribute::new(column) })
    }

    pub fn as_nullable(self: &Rc<Attribute>) -> Rc<Attribute> {
        if self.column.field.nullable { self.clone() } else { self.moved_to(self.column.as_nullable()) }
    }

    pub fn is_qualified_by(&self, prefix: &[String], spelling: Spelling) -> bool {
        let qualifier = self.qualifier.as_deref().unwrap_or_default();
        prefix.len() <= qualifier.len()
            && prefix.iter().rev().zip(qualifier.iter().rev()).all(|(a, b)| spelling.same(a, b))
    }

    pub fn full_name(&self) -> Vec<&str> {
        let qualifier = self.qualifier.as_deref().unwrap_or_default();
        qualifier.iter().map(String::as_str).chain([&**self.name()]).collect()
    }
}

/// The attribute that a dotted name starts with.
pub struct Found {
    pub attribute: Rc<Attribute>,
    /// How many parts of the name that took. The rest name fields inside it.
    pub parts: usize,
}

#[derive(Debug, Default)]
pub struct Scope {
    pub attributes: Vec<Rc<Attribute>>,
    /// The keys that a `USING` join merged away. Only a qualifier or their DataFrame reaches them.
    pub hidden: Vec<Rc<Attribute>>,
    /// The scope before a projection. A filter or sort may still read its columns.
    pub below: Option<Rc<Scope>>,
    lookups: Cell<u32>,
    index: OnceCell<HashMap<u64, Vec<usize>>>,
}

impl Scope {
    pub fn new(attributes: Vec<Rc<Attribute>>, hidden: Vec<Rc<Attribute>>, below: Option<Rc<Scope>>) -> Rc<Scope> {
        Rc::new(Scope { attributes, hidden, below, lookups: Cell::new(0), index: OnceCell::new() })
    }

    /// Prefers the longest qualifier, so `a.b` is column `b` of table `a` before it is a field of column `a`.
    pub fn find(&self, name: &[String], spelling: Spelling) -> Result<Option<Found>> {
        for at in (0..name.len()).rev() {
            let (prefix, own) = (&name[..at], &name[at]);
            let fits = |it: &&Rc<Attribute>| spelling.same(it.name(), own) && it.is_qualified_by(prefix, spelling);
            let mut matches: Vec<_> = self.with_key(name_key(own)).into_iter().filter(fits).collect();
            if matches.is_empty() && at > 0 {
                matches = self.hidden.iter().filter(fits).collect();
            }
            let Some(&first) = matches.first() else { continue };
            if matches.iter().any(|other| other.identity != first.identity) {
                return Err(ambiguous(name, &matches));
            }
            return Ok(Some(Found { attribute: first.clone(), parts: at + 1 }));
        }
        Ok(None)
    }

    /// The positions of the attributes with exactly this name, dots and all.
    pub fn positions(&self, name: &str, spelling: Spelling) -> Vec<usize> {
        let mut positions = self.positions_with_key(name_key(name));
        positions.retain(|at| spelling.same(self.attributes[*at].name(), name));
        positions
    }

    /// What an attribute of a relation further down has become here.
    pub fn descendant(&self, ancestor: &Attribute) -> Option<&Rc<Attribute>> {
        self.with_key(ancestor.key).into_iter().chain(&self.hidden).find(|it| it.identity == ancestor.identity)
    }

    pub fn hides(&self, attribute: &Rc<Attribute>) -> bool {
        self.hidden.iter().any(|hidden| Rc::ptr_eq(hidden, attribute))
    }

    /// The scopes before each projection, nearest first.
    pub fn scopes_below(&self) -> impl Iterator<Item = &Rc<Scope>> {
        std::iter::successors(self.below.as_ref(), |scope| scope.below.as_ref())
    }

    fn with_key(&self, key: u64) -> Vec<&Rc<Attribute>> {
        self.positions_with_key(key).into_iter().map(|at| &self.attributes[at]).collect()
    }

    fn positions_with_key(&self, key: u64) -> Vec<usize> {
        if self.lookups.get() < LOOKUPS_BEFORE_INDEX {
            self.lookups.set(self.lookups.get() + 1);
            return (0..self.attributes.len()).filter(|at| self.attributes[*at].key == key).collect();
        }
        let index = self.index.get_or_init(|| {
            let mut index = HashMap::<u64, Vec<usize>>::default();
            for (at, attribute) in self.attributes.iter().enumerate() {
                index.entry(attribute.key).or_default().push(at);
            }
            index
        });
        index.get(&key).cloned().unwrap_or_default()
    }
}

/// Unlinks a long chain of scopes without recursion.
impl Drop for Scope {
    fn drop(&mut self) {
        let mut below = self.below.take();
        while let Some(mut scope) = below.and_then(Rc::into_inner) {
            below = scope.below.take();
        }
    }
}

fn ambiguous(name: &[String], matches: &[&Rc<Attribute>]) -> Error {
    let mut names: Vec<_> = matches.iter().map(|attribute| quote_name(&attribute.full_name())).collect();
    names.sort();
    Error::analysis(
        "AMBIGUOUS_REFERENCE",
        format!("Reference {} is ambiguous, could be: [{}].", quote_name(name), names.join(", ")),
    )
}
