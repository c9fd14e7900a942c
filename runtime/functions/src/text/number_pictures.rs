//! `to_number` and `to_char`, whose format is a picture of the number like `S$999,099.99`.

use firesteel_ir::Fault;
use firesteel_library::routine::decode;
use firesteel_types::{DataType, Datum, Error, Result};
use firesteel_values::{Data, Shape, Value};

use super::numerals::{NumberKind, Numeral};
use super::{computed, fault, invalid_parameter, written};
use crate::Expr;
use crate::framework::Param::*;
use crate::framework::{Registry, Resolving, Shown, Site};

pub(super) fn declare(r: &mut Registry) {
    r.function("to_number", [Text, Constant(&Text)])
        .with_try("try_to_number")
        .typed(|call| {
            let picture = checked_picture(call)?;
            DataType::checked_decimal((picture.whole_digits() + picture.places).max(1) as i64, picture.places as i64)
        })
        .fails()
        .body(to_number);
    r.function("to_char", [Decimal, Constant(&Text)])
        .alias("to_varchar")
        .shown_as("to_char")
        .typed(|call| checked_picture(call).map(|_| DataType::String))
        .body(|b, [number, _]| {
            let (picture, kind) = (picture_at(b), NumberKind::of(b.arg_type(0)));
            written(b, &[kind.argument(b, &number)], move |args, out| {
                kind.read(args, 0).iter().for_each(|number| picture.write(number, out))
            })
        });
    r.function("to_char", [Exact(&OneOf(&[Date, Timestamp, TimestampNtz, Time])), Text])
        .alias("to_varchar")
        .shown_as("date_format")
        .rewrite(|call| call.call("date_format", call.args.clone()));
    r.function("to_char", [Exact(&Binary), Constant(&Text)])
        .alias("to_varchar")
        .shown(show_binary)
        .rewrite(binary_to_char);
}

fn show_binary(call: &Shown) -> String {
    match &*call.texts[1].to_ascii_lowercase() {
        name @ ("base64" | "hex") => format!("{name}({})", call.texts[0]),
        _ if call.name == "to_char" => call.call("decode"),
        _ => call.call(call.name),
    }
}

fn binary_to_char(call: &mut Resolving) -> Result<Expr> {
    match call.constant(1)?.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some(name @ ("base64" | "hex")) => call.call(name, [call.arg(0)]),
        Some("utf-8") => call.call("decode", call.args.clone()),
        _ => Err(Error::from(invalid_parameter(
            "INVALID_PARAMETER_VALUE.BINARY_FORMAT",
            "format",
            "expects 'base64', 'hex' or 'utf-8'",
        ))),
    }
}

fn checked_picture(call: &mut Resolving) -> Result<Picture> {
    let format = call.constant(1)?;
    let text = format.as_str().unwrap_or("9");
    Picture::parse(text).ok_or_else(|| {
        let message = format!("The format is invalid: '{text}'. The structure of the format string must match: [MI|S] [$] [0|9|G|,]* [.|D] [0|9]* [$] [PR|MI|S].");
        Error::analysis("INVALID_FORMAT.UNEXPECTED_TOKEN", message)
    })
}

fn picture_at(b: &Site) -> Picture {
    b.literal(1).and_then(Datum::as_str).and_then(Picture::parse).unwrap_or_default()
}

fn to_number(b: &Site, args: [Value; 2]) -> Value {
    let picture = picture_at(b);
    let number = computed(b, &args, move |args| -> Result<i128, Fault> {
        picture.read(&args.text(0)).ok_or_else(|| {
            let message = format!(
                "The format is invalid: '{}'. The input \"STRING\" {} does not match the format.",
                args.text(1),
                args.text(0)
            );
            fault("IllegalArgument", "INVALID_FORMAT.MISMATCH_INPUT", message)
        })
    });
    if b.result().shape() == Shape::Wide { number } else { Value::of(b, Data::Scalar(number.wide(b).low)) }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    /// `S`.
    Either,
    /// `MI`.
    Minus,
    /// `PR`.
    Brackets,
}

#[derive(Clone, Default)]
struct Picture {
    sign_before: Option<Sign>,
    dollar_before: bool,
    /// The groups before the point: each one's digits, and whether it starts with `0` and so shows them all.
    groups: Vec<(usize, bool)>,
    has_point: bool,
    places: usize,
    dollar_after: bool,
    sign_after: Option<Sign>,
}

fn eat(rest: &mut &str, mark: &str) -> bool {
    rest.strip_prefix(mark).map(|after| *rest = after).is_some()
}

fn take<'a>(rest: &mut &'a str, is_taken: fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|letter| !is_taken(letter)).unwrap_or(rest.len()));
    taken
}

impl Picture {
    fn parse(format: &str) -> Option<Picture> {
        let format = format.to_ascii_uppercase().replace('G', ",").replace('D', ".");
        let rest = &mut &*format;
        let sign = |rest: &mut &str| {
            [("S", Sign::Either), ("MI", Sign::Minus), ("PR", Sign::Brackets)]
                .into_iter()
                .find(|(mark, _)| eat(rest, mark))
                .map(|(_, sign)| sign)
        };
        let (sign_before, dollar_before) = (sign(rest), eat(rest, "$"));
        let whole = take(rest, |letter| "09,".contains(letter));
        let groups =
            whole.split(',').filter(|_| !whole.is_empty()).map(|group| (group.len(), group.starts_with('0'))).collect();
        let (has_point, places) = (eat(rest, "."), take(rest, |letter| "09".contains(letter)).len());
        let (dollar_after, sign_after) = (eat(rest, "$"), sign(rest));
        let picture = Picture { sign_before, dollar_before, groups, has_point, places, dollar_after, sign_after };
        let repeats = (dollar_before && dollar_after) || (sign_before.is_some() && sign_before == sign_after);
        let has_digits = picture.whole_digits() + places > 0 && picture.groups.iter().all(|(digits, _)| *digits > 0);
        (rest.is_empty() && has_digits && !repeats && sign_before != Some(Sign::Brackets)).then_some(picture)
    }

    fn whole_digits(&self) -> usize {
        self.groups.iter().map(|(digits, _)| digits).sum()
    }

    /// The unscaled value.
    fn read(&self, text: &str) -> Option<i128> {
        let rest = &mut &*text;
        // Blanks count for nothing among the digits, and only there.
        let digits = |rest: &mut &str, is_taken| take(rest, is_taken).replace(char::is_whitespace, "");
        let minus = |rest: &mut &str, sign| match sign {
            Some(Sign::Either) => !eat(rest, "+") && eat(rest, "-"),
            Some(Sign::Minus) => eat(rest, "-"),
            _ => false,
        };
        let is_bracketed = self.sign_after == Some(Sign::Brackets) && eat(rest, "<");
        let minus_before = minus(rest, self.sign_before);
        (!self.dollar_before || eat(rest, "$")).then_some(())?;
        let whole = digits(rest, |letter| letter.is_ascii_digit() || letter == ',' || letter.is_whitespace());
        let fraction = match self.has_point && eat(rest, ".") {
            true => digits(rest, |letter| letter.is_ascii_digit() || letter.is_whitespace()),
            false => String::new(),
        };
        (!self.dollar_after || eat(rest, "$")).then_some(())?;
        let negative = minus_before ^ minus(rest, self.sign_after) ^ is_bracketed;

        let mut given = whole.rsplit(',').filter(|_| !whole.is_empty()).map(str::len);
        let groups_fit = self.groups.iter().rev().all(|(digits, is_exact)| {
            let found = given.next().unwrap_or(0);
            found == *digits || (found < *digits && !is_exact)
        });
        let fits =
            groups_fit && given.next().is_none() && fraction.len() <= self.places && whole.len() + fraction.len() > 0;
        (fits && *rest == if is_bracketed { ">" } else { "" }).then_some(())?;
        let magnitude: i128 =
            format!("0{}{fraction:0<places$}", whole.replace(',', ""), places = self.places).parse().ok()?;
        Some(if negative { -magnitude } else { magnitude })
    }

    /// A number with too many digits on either side shows as `#`.
    fn write(&self, number: &Numeral, out: &mut Vec<u8>) {
        let sign_text = |sign| match (sign, number.negative) {
            (None, _) => "",
            (Some(Sign::Brackets), true) => ">",
            (Some(Sign::Brackets), false) => "  ",
            (Some(_), true) => "-",
            (Some(Sign::Either), false) => "+",
            (Some(Sign::Minus), false) => " ",
        };
        let opening = if number.negative && self.sign_after == Some(Sign::Brackets) { "<" } else { "" };
        let overflows = number.point > self.whole_digits() as i64 || number.places() > self.places;
        let sign = [opening, sign_text(self.sign_before)].concat();
        // Before the point, a sign takes the place of a lone zero.
        let whole =
            self.whole_text(number, overflows, self.has_point && (self.dollar_before || sign.trim().is_empty()));
        let digits = whole.trim_start();
        let blanks = &whole[..whole.len() - digits.len()];
        // A sign stays next to the digits, unless a dollar sign holds it back.
        out.extend(
            if self.dollar_before { [&sign, "$", blanks, digits] } else { [blanks, &sign, digits, ""] }
                .concat()
                .bytes(),
        );
        if self.places > 0 {
            out.push(b'.');
            out.extend((0..self.places as i64).map(|place| if overflows { b'#' } else { number.digit(place) }));
        }
        out.extend(self.dollar_after.then_some(b'$').into_iter().chain(sign_text(self.sign_after).bytes()));
        out.extend((self.has_point && self.places == 0).then_some(b' '));
    }

    fn whole_text(&self, number: &Numeral, overflows: bool, shows_lone_zero: bool) -> String {
        let (mut text, mut left) = (Vec::<u8>::new(), self.whole_digits() as i64);

        for (digits, shows_zeros) in &self.groups {
            text.extend(text.last().map(|last| if last.is_ascii_digit() { b',' } else { b' ' }));
            for _ in 0..*digits {
                let is_shown = *shows_zeros || left <= number.point || (left == 1 && shows_lone_zero);
                text.push(if overflows {
                    b'#'
                } else if is_shown {
                    number.digit(-left)
                } else {
                    b' '
                });
                left -= 1;
            }
        }
        decode(&text).into_owned()
    }
}
