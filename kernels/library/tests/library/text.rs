use firesteel_library::text::{self, Case, CharSet, Ends};
use firesteel_values::{Bytes, BytesBuilder, Datum, Value};

use crate::{check, int_of, random_text, str_of};

/// A text, a shorter one and a count: in a batch that is all ASCII, and in one that is not.
fn batches() -> [Vec<[Datum; 3]>; 2] {
    let mut random = fastrand::Rng::with_seed(1);
    ["aab Z-\0`{", "aab Z-\0éßΣ\u{2003}€😀"].map(|letters| {
        let mut row = || {
            [random_text(&mut random, letters, 30), random_text(&mut random, letters, 3), Datum::Int(random.i64(0..20))]
        };
        (0..400).map(|_| row()).collect()
    })
}

fn offset(found: Option<usize>) -> Datum {
    Datum::Int(found.map_or(-1, |offset| offset as i64))
}

#[test]
fn characters() {
    for rows in batches() {
        check(
            "count",
            &rows,
            |b, x| text::char_count(b, x[0].bytes()),
            |[s, ..]| offset(Some(str_of(s).chars().count())),
        );
        check(
            "slice",
            &rows,
            |b, x| text::slice_chars(b, x[0].bytes(), x[1].bytes().length, x[2].reg()),
            |[s, t, n]| {
                Datum::text(str_of(s).chars().skip(str_of(t).len()).take(int_of(n) as usize).collect::<String>())
            },
        );
        check(
            "reverse",
            &rows,
            |b, x| text::reverse_chars(b, x[0].bytes()),
            |[s, ..]| Datum::text(str_of(s).chars().rev().collect::<String>()),
        );
        check(
            "upper",
            &rows,
            |b, x| text::change_case(b, x[0].bytes(), Case::Upper),
            |[s, ..]| Datum::text(str_of(s).to_uppercase()),
        );
        check(
            "lower",
            &rows,
            |b, x| text::change_case(b, x[0].bytes(), Case::Lower),
            |[s, ..]| Datum::text(str_of(s).to_lowercase()),
        );
        let recode = |b: &_, x: &[Value]| {
            let copy = BytesBuilder::new(b, 0);
            text::for_each_char(b, x[0].bytes(), |letter, _| {
                copy.push(b, &text::from_code_point(b, text::code_point(b, &letter)))
            });
            copy.bytes(b)
        };
        check("recode", &rows, recode, |[s, ..]| s.clone());
    }
}

#[test]
fn searching() {
    for rows in batches() {
        check(
            "find",
            &rows,
            |b, x| text::find(b, x[0].bytes(), x[1].bytes(), 0),
            |[s, t, _]| offset(str_of(s).find(str_of(t))),
        );
        check(
            "find_last",
            &rows,
            |b, x| text::find_last(b, x[0].bytes(), x[1].bytes()),
            |[s, t, _]| offset(str_of(s).rfind(str_of(t))),
        );
        check(
            "ends_with",
            &rows,
            |b, x| text::ends_with(b, x[0].bytes(), x[1].bytes()),
            |[s, t, _]| Datum::Bool(str_of(s).ends_with(str_of(t))),
        );
        for (old, new) in [("-", "_"), ("a", ""), ("\0", "a"), ("aa", "é"), ("aab", "")] {
            let literal = |b: &_, text: &str| Bytes::literal(b, text.as_bytes());
            check(
                "replace",
                &rows,
                |b, x| text::replace(b, x[0].bytes(), &literal(b, old), &literal(b, new), -1),
                |[s, ..]| Datum::text(str_of(s).replace(old, new)),
            );
            check(
                "split",
                &rows,
                |b, x| text::split(b, x[0].bytes(), &literal(b, old), x[2].reg()),
                |[s, _, n]| Datum::List(str_of(s).splitn(int_of(n) as usize + 1, old).map(Datum::text).collect()),
            );
        }
    }
}

#[test]
fn trimming() {
    for rows in batches() {
        for class in [r"[a ]", r"[^a]", r"[\s\x00]", r"[\p{L}]", r"[a Z\-`{\x00]"] {
            let set = CharSet::class(class).unwrap();
            check(
                class,
                &rows,
                |b, x| text::trim(b, x[0].bytes(), &set, Ends::Both),
                |[s, ..]| Datum::text(str_of(s).trim_matches(|c| set.has(c))),
            );
        }
        check(
            "trim_any",
            &rows,
            |b, x| text::trim_any(b, x[0].bytes(), x[1].bytes(), Ends::Both),
            |[s, t, _]| Datum::text(str_of(s).trim_matches(|c| str_of(t).contains(c))),
        );
    }
}
