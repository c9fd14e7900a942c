//! What follows a backslash, in each dialect.

use super::parse::{Parsed, Parser, invalid, unsupported};
use super::tree::{Anchor, Node, PREVIOUS_END};
use super::{Dialect, Python};
use crate::text::CharSet;

pub enum Escape {
    Character(char),
    /// Half of a character in UTF-16, which no text holds by itself.
    Surrogate(u32),
    Set(CharSet),
    /// Has no meaning inside a class.
    Node(Node),
}

const VERTICAL_SPACE: &str = r"[\n\x0B\f\r\x85\x{2028}\x{2029}]";
const HORIZONTAL_SPACE: &str = r"[ \t\xA0\x{1680}\x{180E}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000}]";

impl Escape {
    pub fn code(&self) -> Option<u32> {
        match self {
            Escape::Character(character) => Some((*character).into()),
            Escape::Surrogate(half) => Some(*half),
            _ => None,
        }
    }
}

impl Parser<'_> {
    pub fn escape(&mut self, in_class: bool) -> Parsed<Escape> {
        let Some(letter) = self.take() else { return invalid("the pattern ends in a backslash") };
        let anchor = |anchor| Escape::Node(Node::Anchor(anchor));
        Ok(match (letter, self.dialect) {
            ('t', _) => Escape::Character('\t'),
            ('n', _) => Escape::Character('\n'),
            ('r', _) => Escape::Character('\r'),
            ('f', _) => Escape::Character('\x0C'),
            ('a', _) => Escape::Character('\x07'),
            ('d' | 's' | 'w', _) => Escape::Set(self.shorthand(letter)),
            ('D' | 'S' | 'W', _) => Escape::Set(self.shorthand(letter.to_ascii_lowercase()).complement()),
            ('A', _) => anchor(Anchor::Start),
            ('b', Dialect::Python(_)) if in_class => Escape::Character('\x08'),
            ('b' | 'B', _) => Escape::Node(self.boundary(letter == 'B')),
            ('N', _) => return unsupported(r"\N{name}"),
            (_, Dialect::Java) if letter.is_ascii_alphanumeric() => self.java_escape(letter)?,
            (_, Dialect::Python(python)) if letter.is_ascii_alphanumeric() => {
                self.python_escape(letter, in_class, python)?
            }
            _ => Escape::Character(letter),
        })
    }

    fn shorthand(&self, letter: char) -> CharSet {
        match (self.dialect, self.has_unicode_classes(), letter) {
            (_, false, 'd') => CharSet::of_ranges([('0', '9')]),
            (_, false, 's') => CharSet::of(" \t\n\x0B\x0C\r"),
            (_, false, _) => CharSet::of_ranges([('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')]),
            (Dialect::Java, ..) => known_class(&format!(r"\{letter}")),
            (Dialect::Python(python), _, 'd') => python.digits(),
            (Dialect::Python(python), _, 's') => python.spaces(),
            (Dialect::Python(python), ..) => python.word_characters(),
        }
    }

    fn boundary(&self, negated: bool) -> Node {
        // In Java 17 a boundary knows every script's letters, although `\w` does not.
        let is_wider = self.is_java() && !self.has_unicode_classes();
        let word = if is_wider { known_class(r"[\p{L}\p{Nd}\p{Mn}_]") } else { self.shorthand('w') };
        let boundary = Node::Anchor(Anchor::Boundary { word, negated });
        match self.dialect {
            // Until 3.14, `\B` did not match an empty text.
            Dialect::Python(Python { minor: ..14 }) if negated => {
                Node::Sequence(vec![Node::Anchor(Anchor::Other(r"(?!\A\z)", true)), boundary])
            }
            _ => boundary,
        }
    }

    fn java_escape(&mut self, letter: char) -> Parsed<Escape> {
        let anchor = |anchor| Escape::Node(Node::Anchor(anchor));
        let set = |set: CharSet| Escape::Set(if letter.is_ascii_uppercase() { set.complement() } else { set });
        Ok(match letter {
            'e' => Escape::Character('\x1B'),
            'c' => character(self.take().map(|control| control as u32 ^ 64))?,
            '0' => {
                let most = if self.rest.starts_with(['0', '1', '2', '3']) { 3 } else { 2 };
                character(self.number(8, 1, most))?
            }
            'x' if self.eat("{") => character(u32::from_str_radix(self.take_until('}')?, 16).ok())?,
            'x' => character(self.number(16, 2, 2))?,
            'u' => character(self.utf16_character())?,
            'h' | 'H' => set(known_class(HORIZONTAL_SPACE)),
            'v' | 'V' => set(known_class(VERTICAL_SPACE)),
            'p' | 'P' => set(self.property()?),
            'R' => Escape::Node(line_break()),
            'z' => anchor(Anchor::End),
            'Z' => anchor(self.last_line_end()),
            'G' => anchor(Anchor::Other(PREVIOUS_END, true)),
            'X' => return unsupported(r"\X"),
            'k' if self.eat("<") => {
                let group = self.take_until('>').and_then(|name| self.group_index(name))?;
                Escape::Node(self.backreference(group)?)
            }
            '1'..='9' => {
                // Further digits belong to the number while such a group exists.
                let mut group = letter as usize - '0' as usize;
                while let Some(longer) = self.next_digit(10).map(|digit| group * 10 + digit as usize)
                    && longer < self.names.len()
                {
                    (group, self.rest) = (longer, &self.rest[1..]);
                }
                Escape::Node(self.backreference(group)?)
            }
            _ => return invalid("illegal escape sequence"),
        })
    }

    fn python_escape(&mut self, letter: char, in_class: bool, python: Python) -> Parsed<Escape> {
        let octal_ahead = self.rest.bytes().take(2).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        Ok(match letter {
            'v' => Escape::Character('\x0B'),
            'x' => character(self.number(16, 2, 2))?,
            'u' => character(self.number(16, 4, 4))?,
            'U' => character(self.number(16, 8, 8))?,
            'Z' => Escape::Node(Node::Anchor(Anchor::End)),
            'z' if python.minor >= 14 => Escape::Node(Node::Anchor(Anchor::End)),
            '0'..='7' if in_class || letter == '0' || octal_ahead == 2 => {
                let value = (letter as u32 - '0' as u32) << (3 * octal_ahead) | self.number(8, 1, 2).unwrap_or(0);
                character(Some(value).filter(|value| *value <= 0o377))?
            }
            '1'..='9' => {
                let first = letter as u32 - '0' as u32;
                let group = self.number(10, 1, 1).map_or(first, |second| first * 10 + second);
                Escape::Node(self.backreference(group as usize)?)
            }
            _ => return invalid("bad escape"),
        })
    }

    fn next_digit(&self, radix: u32) -> Option<u32> {
        self.rest.chars().next()?.to_digit(radix)
    }

    fn number(&mut self, radix: u32, least: usize, most: usize) -> Option<u32> {
        let count = self.rest.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        u32::from_str_radix(digits, radix).ok().filter(|_| count >= least)
    }

    fn utf16_character(&mut self) -> Option<u32> {
        match self.number(16, 4, 4)? {
            high @ 0xD800..0xDC00 if self.eat(r"\u") => {
                Some(0x10000 + ((high & 0x3FF) << 10 | self.number(16, 4, 4)? & 0x3FF))
            }
            unit => Some(unit),
        }
    }

    fn property(&mut self) -> Parsed<CharSet> {
        let name = if self.eat("{") { self.take_until('}')?.to_owned() } else { self.take().into_iter().collect() };
        let unprefixed = name.strip_prefix("Is");
        let plain = unprefixed.unwrap_or(&name);
        let class = match PROPERTIES.iter().find(|(known, ..)| *known == plain) {
            Some((_, ascii, unicode))
                if unicode.is_empty() || !(self.has_unicode_classes() || unprefixed.is_some()) =>
            {
                (*ascii).to_owned()
            }
            Some((.., unicode)) => (*unicode).to_owned(),
            None if self.ignores_case() && ["Lu", "Ll", "Lt"].contains(&plain) => r"\p{LC}".to_owned(),
            None => format!(r"\p{{{plain}}}"),
        };
        let is_block = name.starts_with("In") || name.starts_with("block=") || name.starts_with("blk=");
        let is_known_form = unprefixed.is_some() || name.contains('=') || name.len() <= 2 || !class.starts_with(r"\p");
        match CharSet::class(&format!("[{class}]")).filter(|_| is_known_form || name.starts_with("java")) {
            Some(set) => Ok(self.folded(set)),
            None if is_block || name.starts_with("java") => unsupported(&format!(r"\p{{{name}}}")),
            None => invalid("unknown character property name"),
        }
    }
}

/// Java's names that the `regex` crate lacks: each with its class, and with another under Unicode classes.
const PROPERTIES: &[(&str, &str, &str)] = &[
    ("Lower", "a-z", r"\p{Lowercase}"),
    ("Upper", "A-Z", r"\p{Uppercase}"),
    ("ASCII", r"\x00-\x7F", ""),
    ("Alpha", "[:alpha:]", r"\p{Alphabetic}"),
    ("Digit", "0-9", r"\p{Nd}"),
    ("Alnum", "[:alnum:]", r"\p{Alphabetic}\p{Nd}"),
    ("Punct", "[:punct:]", r"\p{P}"),
    ("Graph", "[:graph:]", r"^\p{White_Space}\p{Cc}\p{Cn}"),
    ("Print", "[:print:]", r"^\p{Zl}\p{Zp}\p{Cc}\p{Cn}"),
    ("Blank", "[:blank:]", r"\p{Zs}\t"),
    ("Cntrl", "[:cntrl:]", r"\p{Cc}"),
    ("XDigit", "[:xdigit:]", r"\p{Nd}\p{Hex_Digit}"),
    ("Space", "[:space:]", r"\p{White_Space}"),
    ("Word", r"\w", ""),
    ("all", r"\x00-\x{10FFFF}", ""),
    ("Cs", "a&&b", ""),
    ("javaISOControl", r"\p{Cc}", ""),
    ("L1", r"\x00-\xFF", ""),
    ("LD", r"\p{L}\p{Nd}", ""),
    ("javaLowerCase", r"\p{Lowercase}", ""),
    ("javaUpperCase", r"\p{Uppercase}", ""),
    ("javaTitleCase", r"\p{Lt}", ""),
    ("javaDigit", r"\p{Nd}", ""),
    ("javaLetter", r"\p{L}", ""),
    ("javaLetterOrDigit", r"\p{L}\p{Nd}", ""),
    ("javaAlphabetic", r"\p{Alphabetic}", ""),
    ("javaSpaceChar", r"\p{Z}", ""),
    ("javaWhitespace", r"[\p{Z}\t-\r\x1C-\x1F]--[\xA0\x{2007}\x{202F}]", ""),
    ("InBasicLatin", r"\x00-\x7F", ""),
    ("InLatin-1Supplement", r"\x80-\xFF", ""),
    ("InCombiningDiacriticalMarks", r"\x{300}-\x{36F}", ""),
    ("InGreek", r"\x{370}-\x{3FF}", ""),
    ("InCyrillic", r"\x{400}-\x{4FF}", ""),
    ("InHebrew", r"\x{590}-\x{5FF}", ""),
    ("InArabic", r"\x{600}-\x{6FF}", ""),
    ("InHiragana", r"\x{3040}-\x{309F}", ""),
    ("InKatakana", r"\x{30A0}-\x{30FF}", ""),
    ("InCJKUnifiedIdeographs", r"\x{4E00}-\x{9FFF}", ""),
];

fn known_class(class: &str) -> CharSet {
    CharSet::class(class).expect("a well-formed class")
}

fn character(code: Option<u32>) -> Parsed<Escape> {
    match code.map(|code| (code, char::from_u32(code))) {
        Some((_, Some(character))) => Ok(Escape::Character(character)),
        Some((half @ ..=0xFFFF, None)) => Ok(Escape::Surrogate(half)),
        _ => invalid("illegal character escape"),
    }
}

fn line_break() -> Node {
    let pair = Node::Sequence(vec![Node::character('\r'), Node::character('\n')]);
    Node::Either(vec![pair, Node::Set(known_class(VERTICAL_SPACE))])
}

/// How many `\R` it holds. None if it also holds another choice, between branches or of a count.
pub fn line_breaks_alone(node: &Node) -> Option<usize> {
    match node {
        Node::Either(branches) => match &branches[..] {
            [Node::Sequence(_), Node::Set(set)] if set.ranges().eq(known_class(VERTICAL_SPACE).ranges()) => Some(1),
            _ => None,
        },
        Node::Sequence(items) => items.iter().map(line_breaks_alone).sum(),
        Node::Group(_, item) => line_breaks_alone(item),
        Node::Repeat { .. } | Node::Conditional { .. } => None,
        _ => Some(0),
    }
}
