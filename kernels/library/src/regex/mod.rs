//! Regular expressions in Java's and Python's dialects.
//!
//! Both parse into one tree. In a kernel, a pattern that repeats only classes is a few byte loops,
//! any other test walks a DFA, and the rest calls an engine. So does a row that the first two cannot
//! answer: each checks its [`Assumptions`] about the text.

mod dfa;
mod engine;
mod escape;
mod inline;
mod kernel;
mod parse;
mod plan;
mod python;
mod template;
mod tree;

use std::sync::{Arc, OnceLock};

pub use engine::{GaveUp, Spans};
pub use kernel::matches_within;
pub use python::Python;
pub use template::{Piece, Template};
use tree::{Anchor, Assumptions, Node};

use crate::Memo;

#[derive(Clone)]
pub struct Regex(Arc<Compiled>);

struct Compiled {
    tree: Node,
    dialect: Dialect,
    /// For each group, its name; the whole match is group 0.
    names: Vec<Option<String>>,
    /// The assumptions that make a difference to this pattern.
    useful: Assumptions,
    inline: Option<plan::Plan>,
    dfa: OnceLock<Option<dfa::Table>>,
    engines: engine::Engines,
    anchored: [OnceLock<Regex>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Dialect {
    Java,
    Python(Python),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RegexError {
    /// The dialect's own engine refuses it too.
    Invalid(String),
    /// Names a construct that is valid but not translated.
    Unsupported(String),
}

impl Regex {
    pub fn java(pattern: &str) -> Result<Regex, RegexError> {
        static PATTERNS: Memo<String, Result<Regex, RegexError>> = Memo::empty();
        PATTERNS.get_or_make(pattern, || Regex::parse(pattern, Dialect::Java, 0))
    }

    /// `flags` are those of Python's `re`. The pattern is a `str`.
    pub fn python(pattern: &str, flags: u32, python: Python) -> Result<Regex, RegexError> {
        static PATTERNS: Memo<(String, u32, Python), Result<Regex, RegexError>> = Memo::empty();
        PATTERNS
            .get_or_make(&(pattern.to_owned(), flags, python), || Regex::parse(pattern, Dialect::Python(python), flags))
    }

    fn parse(pattern: &str, dialect: Dialect, flags: u32) -> Result<Regex, RegexError> {
        let (tree, names) = parse::parse(pattern, dialect, flags)?;
        let regex = Regex::of_tree(tree, dialect, names);
        // Engines are otherwise built when first needed, but only they know which of these constructs they take.
        if regex.0.tree.needs_backtracking(Assumptions::ALL) {
            regex.check_engine()?;
        }
        Ok(regex)
    }

    fn of_tree(tree: Node, dialect: Dialect, names: Vec<Option<String>>) -> Regex {
        Regex(Arc::new(Compiled {
            useful: tree.useful_assumptions(),
            inline: plan::Plan::new(&tree),
            tree,
            dialect,
            names,
            dfa: OnceLock::new(),
            engines: Default::default(),
            anchored: Default::default(),
        }))
    }

    /// Matches only at the start of a text, as Python's `match`.
    pub fn at_start(&self) -> Regex {
        self.anchored(false)
    }

    /// Matches only a whole text, as Python's `fullmatch`.
    pub fn whole(&self) -> Regex {
        self.anchored(true)
    }

    fn anchored(&self, at_end: bool) -> Regex {
        let make = || {
            let mut items = vec![Node::Anchor(Anchor::Start), self.0.tree.clone()];
            items.extend(at_end.then_some(Node::Anchor(Anchor::End)));
            Regex::of_tree(Node::Sequence(items), self.0.dialect, self.0.names.clone())
        };
        self.0.anchored[usize::from(at_end)].get_or_init(make).clone()
    }

    /// Leaves out group 0, the whole match.
    pub fn group_count(&self) -> usize {
        self.0.names.len() - 1
    }

    /// Indexed by group.
    pub fn group_names(&self) -> &[Option<String>] {
        &self.0.names
    }

    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.0.names.iter().position(|found| found.as_deref() == Some(name))
    }

    /// The text that the pattern matches, if it is a plain, non-empty one.
    pub fn as_literal(&self) -> Option<&[u8]> {
        self.0.inline.as_ref()?.as_literal()
    }
}
