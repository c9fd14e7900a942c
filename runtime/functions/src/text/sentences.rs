//! `sentences`, which breaks text where Java's `BreakIterator` does.

use std::sync::LazyLock;

use firesteel_ir::Fault;
use firesteel_types::{DataType, Datum};
use regex::Regex;

use super::unsupported;
use crate::Expr;
use crate::framework::Param::Text;
use crate::framework::Registry;

pub(super) fn declare(r: &mut Registry) {
    r.function("sentences", [Text, Text, Text])
        .defaults([Expr::text(""), Expr::text("")])
        .returns(DataType::array(DataType::array(DataType::String, false), false))
        .sees_nulls()
        .nullable()
        .fails()
        .on_datums(|_, args| split(args));
}

fn split(args: &[Datum]) -> Result<Datum, Fault> {
    if args[1].as_str().is_some_and(|language| language.eq_ignore_ascii_case("th")) {
        return Err(unsupported("`sentences` in Thai, which takes a dictionary"));
    }
    let words = |sentence| {
        let words = pieces(sentence, word_length).filter(|piece| WORD_START.is_match(piece));
        Datum::List(words.map(Datum::text).collect())
    };
    Ok(args[0].as_str().map_or(Datum::Null, |text| Datum::List(pieces(text, sentence_length).map(words).collect())))
}

fn pieces(mut text: &str, length: fn(&str) -> usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = (!text.is_empty()).then(|| text.split_at(length(text)))?;
        text = rest;
        Some(piece)
    })
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// Spark looks at the first UTF-16 unit.
static WORD_START: LazyLock<Regex> = LazyLock::new(|| compile(r"^[\p{L}\p{Nd}&&\x00-\x{FFFF}]"));

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Lower,
    Letter,
    Blank,
    Quote,
    Closer,
    Stop,
    Mark,
    Danda,
    Paragraph,
    DigitOrComma,
    /// Any other character, which may open a sentence.
    Opener,
}

/// What has been read since the last place that was surely inside the sentence.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Text,
    AfterStop {
        blanks: u8,
        quoted: bool,
    },
    /// Openers after a stop. If it is `firm`, nothing but a letter or more of them may follow.
    Opening {
        firm: bool,
    },
    AfterMark,
    Trailing {
        of_mark: bool,
    },
    Ended,
    /// The next sentence has begun.
    Beyond,
}

/// None for an accent or a formatting character, which goes with the one before.
fn class_of(character: char) -> Option<Class> {
    static CLASSES: LazyLock<[(Regex, Option<Class>); 11]> = LazyLock::new(|| {
        [
            (r"\p{Ll}", Some(Class::Lower)),
            (r"\p{L}", Some(Class::Letter)),
            (r"\t\r\f\n\x{2028}\p{Zs}", Some(Class::Blank)),
            ("\"'", Some(Class::Quote)),
            (r"\p{Pe}\p{Pf}", Some(Class::Closer)),
            (".．", Some(Class::Stop)),
            ("!?。！？", Some(Class::Mark)),
            ("।॥", Some(Class::Danda)),
            (r"\x{2029}", Some(Class::Paragraph)),
            (r"\p{N},", Some(Class::DigitOrComma)),
            (r"\p{Mn}\p{Me}\p{Cf}", None),
        ]
        .map(|(members, class)| (compile(&format!("[{members}]")), class))
    });
    let found = CLASSES.iter().find(|(members, _)| members.is_match(character.encode_utf8(&mut [0; 4])));
    found.map_or(Some(Class::Opener), |(_, class)| *class)
}

impl State {
    /// None where Java stops reading.
    fn after(self, class: Class) -> Option<State> {
        use {Class::*, State::*};
        Some(match (self, class) {
            (Opening { .. } | AfterStop { blanks: 2.., .. } | AfterStop { quoted: true, .. }, Lower | Letter) => Beyond,
            (AfterStop { blanks: 1, .. }, Letter) => Beyond,
            (Opening { .. }, Quote | Opener | Danda) => Opening { firm: false },
            (AfterMark, Quote | Closer | Stop | Mark) => AfterMark,
            (AfterMark | Trailing { of_mark: true }, Paragraph) => Ended,
            (AfterMark, Blank) => Trailing { of_mark: true },
            (Trailing { .. }, Blank) => self,
            (AfterMark | Trailing { .. } | Opening { firm: true } | Ended | Beyond, _) => return None,
            (AfterStop { blanks, .. }, Blank) => AfterStop { blanks: (blanks + 1).min(2), quoted: false },
            (AfterStop { blanks: 0, .. }, Quote | Closer) => AfterStop { blanks: 0, quoted: class == Quote },
            (AfterStop { blanks, quoted }, Quote | Opener | Danda) => Opening { firm: quoted || blanks == 2 },
            (_, Stop) => AfterStop { blanks: 0, quoted: false },
            (_, Mark) => AfterMark,
            (_, Danda) => Trailing { of_mark: false },
            (_, Paragraph) => Ended,
            _ => Text,
        })
    }
}

/// A full stop ends a sentence only before what could start one.
fn sentence_length(text: &str) -> usize {
    let (mut state, mut length, mut after_stop) = (State::Text, text.ceil_char_boundary(1), 0);
    for (start, character) in text.char_indices() {
        let Some(next) = class_of(character).map_or(Some(state), |class| state.after(class)) else { return length };
        state = next;
        match state {
            State::AfterStop { .. } => after_stop = start + character.len_utf8(),
            State::Opening { .. } => {}
            State::Beyond => length = after_stop,
            _ => length = start + character.len_utf8(),
        }
    }
    if after_stop == text.len() { after_stop } else { length }
}

/// The longest of the kinds of word, or else one character.
fn word_length(text: &str) -> usize {
    static KINDS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
        let (kanji, sounds) = (r"\x{3005}\x{4E00}-\x{9FA5}\x{F900}-\x{FA2D}", r"\x{3099}-\x{309C}\x{30FB}\x{30FC}");
        let (katakana, hiragana) = (r"\x{30A1}-\x{30FA}\x{30FD}\x{30FE}", r"\x{3041}-\x{3094}\x{309D}\x{309E}");
        let accents = r"[\p{Mn}\p{Me}\p{Cf}]*";
        let letters = format!(r"(?:[\p{{L}}\p{{Mc}}--[{kanji}{katakana}{hiragana}{sounds}]]{accents})+");
        let digits = format!(r"(?:\p{{N}}{accents})+");
        let word = format!(r#"{letters}(?:[\p{{Pd}}\p{{Pc}}\x{{2027}}"'.]\p{{Cf}}*{letters})*[।॥]?"#);
        let number = format!(r#"{digits}(?:["',.\x{{66B}}]\p{{Cf}}*{digits})*"#);
        let mixed = format!(r"(?:{number}{word})*(?:{number}[%&¢\x{{66A}}‰‱]?)?");
        [
            format!("(?:{word})?{mixed}"),
            format!(r"[\p{{Sc}}#.--¢]{mixed}"),
            format!("[{katakana}{sounds}]*"),
            format!("[{hiragana}{sounds}]*"),
            format!("[{kanji}]*"),
            format!(r"(?s:.){accents}"),
        ]
        .map(|kind| compile(&format!("^{kind}")))
    });
    KINDS.iter().filter_map(|kind| kind.find(text)).map(|found| found.end()).max().unwrap_or(text.len())
}
