//! The structure of a pattern: alternatives, repeats, groups, flags and bracketed classes.

use super::escape::{Escape, line_breaks_alone};
use super::tree::{Anchor, Greed, Node};
use super::{Dialect, RegexError};
use crate::text::CharSet;

pub type Parsed<T> = Result<T, RegexError>;

const MAX_DEPTH: usize = 60;

// The first six are the bits of Python's `re`.
const IGNORE_CASE: u32 = 2;
const MULTILINE: u32 = 8;
const DOT_ALL: u32 = 16;
const UNICODE: u32 = 32;
const VERBOSE: u32 = 64;
const ASCII: u32 = 256;
const UNICODE_CASE: u32 = 1 << 16;
const UNIX_LINES: u32 = 1 << 17;

/// The tree, and each group's name.
pub fn parse(pattern: &str, dialect: Dialect, flags: u32) -> Parsed<(Node, Vec<Option<String>>)> {
    if flags & !(IGNORE_CASE | MULTILINE | DOT_ALL | UNICODE | VERBOSE | ASCII) != 0 {
        return Err(RegexError::Unsupported(format!("the flags {flags:#x}")));
    }
    let mut parser = Parser { rest: pattern, dialect, flags, names: vec![None], depth: 0, quoting: false };
    let tree = parser.alternatives()?;
    if parser.rest.is_empty() { Ok((tree, parser.names)) } else { invalid("unmatched closing ')'") }
}

pub fn invalid<T>(reason: &str) -> Parsed<T> {
    Err(RegexError::Invalid(reason.to_owned()))
}

pub fn unsupported<T>(construct: &str) -> Parsed<T> {
    Err(RegexError::Unsupported(construct.to_owned()))
}

pub struct Parser<'a> {
    pub rest: &'a str,
    pub dialect: Dialect,
    flags: u32,
    pub names: Vec<Option<String>>,
    depth: usize,
    /// Between `\Q` and `\E`.
    quoting: bool,
}

impl<'a> Parser<'a> {
    pub fn is_java(&self) -> bool {
        self.dialect == Dialect::Java
    }

    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn has_unicode_classes(&self) -> bool {
        if self.is_java() { self.has(UNICODE) } else { !self.has(ASCII) }
    }

    pub fn ignores_case(&self) -> bool {
        self.has(IGNORE_CASE)
    }

    fn has_unix_lines(&self) -> bool {
        !self.is_java() || self.has(UNIX_LINES)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    pub fn take(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    /// Takes the text up to `end`, and `end` too.
    pub fn take_until(&mut self, end: char) -> Parsed<&'a str> {
        let Some((taken, rest)) = self.rest.split_once(end) else { return invalid(&format!("missing '{end}'")) };
        self.rest = rest;
        Ok(taken)
    }

    /// Passes what matches nothing: blanks and comments under the verbose flag, and quoting marks.
    fn skip_ignored(&mut self, blanks: bool) {
        loop {
            if self.is_java() && self.eat(if self.quoting { r"\E" } else { r"\Q" }) {
                self.quoting = !self.quoting;
            } else if self.quoting || !blanks || !self.has(VERBOSE) {
                return;
            } else if self.rest.starts_with('#') {
                self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
            } else if self.rest.starts_with([' ', '\t', '\n', '\r', '\x0B', '\x0C']) {
                self.take();
            } else {
                return;
            }
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return unsupported(&format!("groups nested more than {MAX_DEPTH} deep"));
        }
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn alternatives(&mut self) -> Parsed<Node> {
        let mut branches = vec![self.sequence()?];
        while self.eat("|") {
            branches.push(self.sequence()?);
        }
        Ok(if branches.len() == 1 { branches.remove(0) } else { Node::Either(branches) })
    }

    fn sequence(&mut self) -> Parsed<Node> {
        let mut items = Vec::new();
        loop {
            self.skip_ignored(true);
            if self.rest.is_empty() || (!self.quoting && self.rest.starts_with(['|', ')'])) {
                return Ok(if items.len() == 1 { items.remove(0) } else { Node::Sequence(items) });
            }
            let item = self.atom()?;
            self.skip_ignored(true);
            items.push(if self.quoting { item } else { self.repeated(item)? });
        }
    }

    fn repeated(&mut self, item: Node) -> Parsed<Node> {
        let Some((min, max)) = self.bounds()? else { return Ok(item) };
        if max.is_some_and(|max| max < min) {
            return invalid("illegal repetition range");
        }
        let greed = match () {
            _ if self.eat("?") => Greed::Lazy,
            _ if self.eat("+") => Greed::Possessive,
            _ => Greed::Greedy,
        };
        // Java takes such an item to match in only one way, so it never splits a `\r\n` that a repeat has taken.
        let is_optional_group = (min, max) == (0, Some(1)) && !matches!(item, Node::Either(_));
        let is_atomic = self.is_java() && !is_optional_group && line_breaks_alone(&item) > Some(0);
        let item = if is_atomic { Node::Special("(?>", Box::new(item)) } else { item };
        Ok(match item {
            Node::Anchor(_) if !self.is_java() => return invalid("nothing to repeat"),
            _ if item.only_looks() && min == 0 => Node::Sequence(Vec::new()),
            _ if item.only_looks() => item,
            _ => Node::Repeat { item: Box::new(item), min, max, greed },
        })
    }

    fn bounds(&mut self) -> Parsed<Option<(u32, Option<u32>)>> {
        for (mark, bounds) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.eat(mark) {
                return Ok(Some(bounds));
            }
        }
        let Some(after) = self.rest.strip_prefix('{') else { return Ok(None) };
        let (inside, after) =
            after.split_at(after.find(|c: char| !c.is_ascii_digit() && c != ',').unwrap_or(after.len()));
        let (min, max) = inside.split_once(',').unwrap_or((inside, inside));
        let min = if min.is_empty() && !inside.is_empty() && !self.is_java() { "0" } else { min };
        match (min.parse(), max.parse(), after.strip_prefix('}')) {
            (Ok(min), parsed_max, Some(rest)) if parsed_max.is_ok() || max.is_empty() => {
                self.rest = rest;
                Ok(Some((min, parsed_max.ok())))
            }
            _ if self.is_java() => invalid("illegal repetition"),
            _ => Ok(None),
        }
    }

    fn atom(&mut self) -> Parsed<Node> {
        let is_count = self.rest.starts_with('{');
        if !self.quoting && self.bounds()?.is_some() {
            // Java takes a stray `{n}` to repeat nothing.
            return if is_count && self.is_java() {
                Ok(Node::Sequence(Vec::new()))
            } else {
                invalid("nothing to repeat")
            };
        }
        Ok(match self.take().unwrap_or_default() {
            character if self.quoting => self.literal(character),
            '(' => self.nested(Parser::group)?,
            '[' => Node::Set(self.nested(Parser::class)?),
            '.' if self.has(DOT_ALL) => Node::Set(CharSet::of("").complement()),
            '.' if self.has_unix_lines() => Node::Set(CharSet::of("\n").complement()),
            '.' => Node::Set(CharSet::of("\n\r\u{85}\u{2028}\u{2029}").complement()),
            '^' => Node::Anchor(self.line_start()),
            '$' => Node::Anchor(self.line_end()),
            '\\' => match self.escape(false)? {
                Escape::Character(character) => self.literal(character),
                Escape::Surrogate(_) => return unsupported("a lone surrogate outside a class"),
                Escape::Set(set) => Node::Set(set),
                Escape::Node(node) => node,
            },
            character => self.literal(character),
        })
    }

    fn literal(&self, character: char) -> Node {
        Node::Set(self.folded(CharSet::of_ranges([(character, character)])))
    }

    /// With the other cases of its characters, where the flags ask for that.
    pub fn folded(&self, set: CharSet) -> CharSet {
        if !self.ignores_case() {
            return set;
        }
        if !self.has_unicode_classes() && !self.has(UNICODE_CASE) {
            let ascii = CharSet::of_ranges([('\0', '\x7F')]);
            return set.clone().intersection(&ascii).with_other_cases().intersection(&ascii).union(&set);
        }
        // Both dialects compare through upper and lower case, which ties these four together.
        const LETTERS_I: &str = "iIİı";
        let has_i = LETTERS_I.chars().any(|letter| set.has(letter));
        set.with_other_cases().union(&CharSet::of(if has_i { LETTERS_I } else { "" }))
    }

    /// Java finds no line at the very end of a text, and none between `\r` and `\n`.
    fn line_start(&self) -> Anchor {
        match () {
            _ if !self.has(MULTILINE) => Anchor::Start,
            _ if !self.is_java() => Anchor::Other("(?m:^)", false),
            _ if self.has_unix_lines() => Anchor::Other(r"(?m:^)(?!\z)", true),
            _ => Anchor::Other(r"(?:\A|(?<=[\n\x{85}\x{2028}\x{2029}])|(?<=\r)(?!\n))(?!\z)", true),
        }
    }

    fn line_end(&self) -> Anchor {
        match () {
            _ if !self.has(MULTILINE) => self.last_line_end(),
            _ if self.has_unix_lines() => Anchor::Other("(?m:$)", false),
            _ => Anchor::Other(r"(?:\z|(?=[\r\x{85}\x{2028}\x{2029}])|(?<!\r)(?=\n))", true),
        }
    }

    pub fn last_line_end(&self) -> Anchor {
        Anchor::LastLineEnd(match self.has_unix_lines() {
            true => r"(?=\n?\z)",
            false => r"(?=(?:\r\n|(?<!\r)\n|[\r\x{85}\x{2028}\x{2029}])?\z)",
        })
    }

    fn group(&mut self) -> Parsed<Node> {
        let python = !self.is_java();
        if !self.eat("?") {
            return self.capture(None);
        }
        if let Some(opening) = ["(?=", "(?!", "(?<=", "(?<!", "(?>"].into_iter().find(|opening| self.eat(&opening[2..]))
        {
            return Ok(Node::Special(opening, Box::new(self.group_body(self.flags)?)));
        }
        match () {
            _ if self.eat(if python { "P<" } else { "<" }) => {
                let name = self.take_until('>')?;
                self.capture(Some(name))
            }
            _ if python && self.eat("P=") => {
                let group = self.take_until(')').and_then(|name| self.group_index(name))?;
                self.backreference(group)
            }
            _ if python && self.eat("#") => self.take_until(')').map(|_| Node::Sequence(Vec::new())),
            _ if python && self.eat("(") => self.conditional(),
            _ => self.flag_group(),
        }
    }

    fn capture(&mut self, name: Option<&str>) -> Parsed<Node> {
        let is_allowed =
            |c: char| if self.is_java() { c.is_ascii_alphanumeric() } else { c.is_alphanumeric() || c == '_' };
        if let Some(name) = name
            && (!name.starts_with(|c: char| !c.is_numeric())
                || !name.chars().all(is_allowed)
                || self.group_index(name).is_ok())
        {
            return invalid("a group's name is malformed or repeated");
        }
        let index = self.names.len();
        self.names.push(name.map(str::to_owned));
        Ok(Node::Group(index, Box::new(self.group_body(self.flags)?)))
    }

    pub fn group_index(&self, name: &str) -> Parsed<usize> {
        self.names
            .iter()
            .position(|found| found.as_deref() == Some(name))
            .map_or_else(|| invalid("unknown group name"), Ok)
    }

    pub fn backreference(&self, group: usize) -> Parsed<Node> {
        match group < self.names.len() {
            true => Ok(Node::Backreference { group, ignores_case: self.ignores_case() }),
            false => unsupported("a reference to a later group"),
        }
    }

    fn conditional(&mut self) -> Parsed<Node> {
        let name = self.take_until(')')?;
        let group = name.parse().or_else(|_| self.group_index(name))?;
        let matched = Box::new(self.sequence()?);
        let otherwise = Box::new(if self.eat("|") { self.sequence()? } else { Node::Sequence(Vec::new()) });
        if self.eat(")") { Ok(Node::Conditional { group, matched, otherwise }) } else { invalid("unclosed group") }
    }

    fn group_body(&mut self, flags: u32) -> Parsed<Node> {
        let outer = std::mem::replace(&mut self.flags, flags);
        let body = self.alternatives()?;
        self.flags = outer;
        // A sequence keeps a repeat from taking a lone anchor for its own.
        if self.eat(")") { Ok(Node::Sequence(vec![body])) } else { invalid("unclosed group") }
    }

    fn flag_group(&mut self) -> Parsed<Node> {
        let (mut flags, mut clears) = (self.flags, false);
        loop {
            let flag = match (self.take(), self.is_java()) {
                (Some(':'), _) => return self.group_body(flags),
                (Some(')'), _) => {
                    self.flags = flags;
                    return Ok(Node::Sequence(Vec::new()));
                }
                (Some('-'), _) if !clears => {
                    clears = true;
                    continue;
                }
                (Some('i'), _) => IGNORE_CASE,
                (Some('m'), _) => MULTILINE,
                (Some('s'), _) => DOT_ALL,
                (Some('x'), _) => VERBOSE,
                (Some('d'), true) => UNIX_LINES,
                (Some('u'), true) => UNICODE_CASE,
                (Some('U'), true) => UNICODE,
                (Some('a'), false) => ASCII,
                (Some('u'), false) => {
                    flags &= !ASCII;
                    UNICODE
                }
                _ => return invalid("unknown inline modifier"),
            };
            flags = if clears { flags & !flag } else { flags | flag };
        }
    }

    /// After its opening bracket. Only Java nests and intersects classes.
    fn class(&mut self) -> Parsed<CharSet> {
        let (java, negated) = (self.is_java(), self.eat("^"));
        let (mut required, mut set) = (CharSet::of("").complement(), None::<CharSet>);
        let mut is_first = true;
        loop {
            self.skip_ignored(java);
            let item = match () {
                _ if self.quoting => self.class_range()?,
                _ if !is_first && self.eat("]") => break,
                _ if java && self.eat("[") => self.nested(Parser::class)?,
                _ if java && self.eat("&&") => {
                    required = set.take().iter().fold(required, CharSet::intersection);
                    continue;
                }
                _ => self.class_range()?,
            };
            (set, is_first) = (Some(set.iter().fold(item, CharSet::union)), false);
        }
        let set = set.iter().fold(required, CharSet::intersection);
        Ok(if negated { set.complement() } else { set })
    }

    fn class_range(&mut self) -> Parsed<CharSet> {
        let first = self.class_member()?;
        let ends_range = |after: &str| !(after.starts_with(']') || self.is_java() && after.starts_with('['));
        let is_range = !self.quoting && self.rest.strip_prefix('-').is_some_and(ends_range);
        let first = match first {
            Escape::Set(set) if !is_range || self.is_java() => return Ok(set),
            other => other.code(),
        };
        let last = if is_range && self.eat("-") { self.class_member()?.code() } else { first };
        let Some((first, last)) = first.zip(last).filter(|(first, last)| first <= last) else {
            return invalid("illegal character range");
        };
        let range = (char::from_u32(first).unwrap_or('\u{E000}'), char::from_u32(last).unwrap_or('\u{D7FF}'));
        Ok(self.folded(CharSet::of_ranges(Some(range).filter(|(first, last)| first <= last))))
    }

    fn class_member(&mut self) -> Parsed<Escape> {
        match self.take() {
            Some('\\') if !self.quoting => self.escape(true),
            Some(character) => Ok(Escape::Character(character)),
            None => invalid("unclosed character class"),
        }
    }
}
