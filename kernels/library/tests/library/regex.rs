use std::ops::Range;

use firesteel_library::regex::{Python, Regex, Template};
use firesteel_values::Datum;

use crate::{check, random_text, str_of};

/// A pattern that means the same in Python and in `fancy-regex`, but for `$`. No repeated part can be empty.
fn random_pattern(random: &mut fastrand::Rng) -> String {
    const SETS: [&str; 16] = [
        "a",
        "b",
        "é",
        "[ab]",
        "[^a]",
        r"\d",
        "[aé]",
        ".",
        r"[^\n1]",
        r"\w",
        r"\S",
        "(?:ab|1)",
        "(?:(a)|ab|(b))",
        "(?:a(b)?)",
        r"(?:\d+ )",
        r"(?:a\b| )",
    ];
    const REPEATS: [&str; 13] = ["", "", "", "+", "*", "?", "{2}", "{2,4}", "{2,}?", "{1,3}", "+?", "*?", "++"];
    let piece = |random: &mut fastrand::Rng| {
        let piece = format!("{}{}", random.choice(SETS).unwrap(), random.choice(REPEATS).unwrap());
        if random.u8(..4) == 0 { format!("({piece})") } else { piece }
    };
    let pieces: String = (0..random.usize(1..5)).map(|_| piece(random)).collect();
    format!("{}{pieces}{}", random.choice(["", "", "", "^", r"\b"]).unwrap(), random.choice(["", "", "$"]).unwrap())
}

/// The groups of each match, as Python finds them.
fn matches(reference: &[fancy_regex::Regex; 2], text: &str) -> Vec<Vec<Option<Range<usize>>>> {
    let (mut found, mut start, mut after_empty) = (Vec::new(), 0, false);
    while let Some(groups) = reference[usize::from(after_empty)].captures_from_pos(text, start).unwrap() {
        let whole = groups.get(0).unwrap().range();
        found.push(groups.iter().map(|group| Some(group?.range())).collect());
        (start, after_empty) = (whole.end, whole.is_empty());
    }
    found
}

#[test]
fn every_way_of_matching_agrees_with_a_backtracking_engine() {
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..400 {
        let pattern = random_pattern(&mut random);
        let regex = Regex::python(&pattern, 0, Python { minor: 13 }).unwrap();
        let plain = pattern.replace('$', r"(?=\n?\z)");
        let reference =
            [plain.clone(), format!(r"{plain}(?!\G)")].map(|pattern| fancy_regex::Regex::new(&pattern).unwrap());
        let letters = if round % 2 == 0 { "aaab1 \n" } else { "aaab1 \né٣" };
        let rows: Vec<_> =
            (0..30).map(|_| [random_text(&mut random, letters, if round % 5 == 0 { 60 } else { 12 })]).collect();

        check(
            &pattern,
            &rows,
            |b, x| regex.is_match(b, x[0].bytes()),
            |[s]| Datum::Bool(reference[0].is_match(str_of(s)).unwrap()),
        );
        let all_groups = |[s]: &[Datum; 1]| {
            let group = |span: Option<Range<usize>>| span.map_or(Datum::Null, |span| Datum::text(&str_of(s)[span]));
            Datum::List(
                matches(&reference, str_of(s))
                    .into_iter()
                    .map(|spans| Datum::Struct(spans.into_iter().map(group).collect()))
                    .collect(),
            )
        };
        check(&pattern, &rows, |b, x| regex.find_all(b, x[0].bytes(), regex.group_count() + 1, -1), all_groups);
        for new in ["", "_", "<é>"] {
            let replaced = |[s]: &[Datum; 1]| {
                let mut text = str_of(s).to_owned();
                matches(&reference, str_of(s))
                    .iter()
                    .rev()
                    .for_each(|spans| text.replace_range(spans[0].clone().unwrap(), new));
                Datum::text(text)
            };
            check(
                &pattern,
                &rows,
                |b, x| regex.replace(b, x[0].bytes(), &Template::python(new, &regex).unwrap(), -1),
                replaced,
            );
        }
    }
}
