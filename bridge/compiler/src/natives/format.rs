//! Natives that write numbers and texts by Python's format specifications.

use firesteel_library::number::{
    Digits, MAX_PADDED_WIDTH, int_text, padded_int_text, write_fixed, write_java_double, write_padded, write_text,
};
use firesteel_library::routine::{self, Args};
use firesteel_library::text::write_char;
use firesteel_values::Data;

use super::{Float, Int, One, Str, ascii_result, data, natives};
use crate::value::Py;

natives! {
    fn int_text(e, value: Int) {
        Ok(e.b.known_int(value).map_or_else(|| Py::Str(int_text(e.b, value)), |known| e.text(&known.to_string())))
    }

    fn float_text(e, value: Float) {
        let body = |args: &Args, out: &mut Vec<u8>| write_repr(args.float(0), out);
        ascii_result(e, &routine::write(e.b, "python_float_text", &[Data::Scalar(value)], body))
    }

    /// `format` of an int, a float or a str. A specification that is not valid, or not handled, is replayed.
    fn format(e, value: One, specification: Str) {
        let parse = |text: &str| {
            Specification::parse(text).ok_or_else(|| e.unsupported(format_args!("the format {text:?}")))
        };
        let known = Py::Str(specification.clone()).literal_text().map(parse).transpose()?;
        if let (Py::Int(value), Some(width)) = (&value, known.and_then(Specification::zero_padded_width)) {
            return Ok(Py::Str(padded_int_text(e.b, *value, width)));
        }
        let (value, write): (Data, Writer) = match value {
            Py::Int(reg) => (reg.into(), |spec, args, out| spec.write_int(args.int(0), out)),
            Py::Float(reg) => (reg.into(), |spec, args, out| spec.write_float(args.float(0), out)),
            Py::Str(text) => (text.into(), |spec, args, out| spec.write_str(&args.text(0), out)),
            other => return Err(e.unsupported(format_args!("a format for {}", e.describe(&other)))),
        };
        let body = move |args: &Args, out: &mut Vec<u8>| {
            write(&known.or_else(|| Specification::parse(&args.text(1)))?, args, out)
        };
        let text = e.answered(routine::write(e.b, "python_format", &[value, data(&specification)], body))?;
        Ok(Py::Str(text.bytes().clone()))
    }
}

type Writer = fn(&Specification, &Args, &mut Vec<u8>) -> Option<()>;

/// Wider fields and longer fractions are left to CPython.
const MAX_WIDTH: usize = 1000;

#[derive(Clone, Copy)]
struct Specification {
    fill: char,
    align: Option<char>,
    sign: Option<char>,
    is_alternate: bool,
    pads_with_zeros: bool,
    width: usize,
    grouping: Option<char>,
    precision: Option<usize>,
    style: Option<char>,
}

/// Removes the first character of `rest` if it is one of `choices`.
pub(super) fn take_one_of(rest: &mut &str, choices: &str) -> Option<char> {
    let first = rest.chars().next().filter(|first| choices.contains(*first))?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

pub(super) fn take_number(rest: &mut &str) -> Option<usize> {
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

impl Specification {
    fn parse(mut rest: &str) -> Option<Specification> {
        let rest = &mut rest;
        let fill = rest.chars().next().filter(|_| rest.chars().nth(1).is_some_and(|second| "<>=^".contains(second)));
        *rest = &rest[fill.map_or(0, char::len_utf8)..];
        let (align, sign) = (take_one_of(rest, "<>=^"), take_one_of(rest, "+- "));
        let is_alternate = take_one_of(rest, "#").is_some();
        let pads_with_zeros = fill.is_none() && take_one_of(rest, "0").is_some();
        let (width, grouping) = (take_number(rest).unwrap_or(0), take_one_of(rest, ",_"));
        let precision = if take_one_of(rest, ".").is_some() { Some(take_number(rest)?) } else { None };
        let style = take_one_of(rest, "bdoxXeEfFgG%s");
        let fill = fill.unwrap_or(if pads_with_zeros { '0' } else { ' ' });
        (rest.is_empty() && width.max(precision.unwrap_or(0)) <= MAX_WIDTH).then_some(Specification {
            fill,
            align,
            sign,
            is_alternate,
            pads_with_zeros,
            width,
            grouping,
            precision,
            style,
        })
    }

    /// The width, if an int is written as its plain digits with at most zeros before them.
    fn zero_padded_width(self) -> Option<usize> {
        let is_plain = (self.align, self.sign, self.grouping, self.precision) == (None, None, None, None);
        let pads_plainly = self.width == 0 || (self.pads_with_zeros && self.width <= MAX_PADDED_WIDTH);
        (is_plain && pads_plainly && matches!(self.style, None | Some('d'))).then_some(self.width)
    }

    fn write_str(&self, text: &str, out: &mut Vec<u8>) -> Option<()> {
        let is_numeric = self.sign.is_some() || self.is_alternate || self.grouping.is_some() || self.align == Some('=');
        (!is_numeric && matches!(self.style, None | Some('s'))).then_some(())?;
        let end =
            self.precision.and_then(|precision| text.char_indices().nth(precision)).map_or(text.len(), |(at, _)| at);
        out.extend_from_slice(&text.as_bytes()[..end]);
        self.pad(text[..end].chars().count(), self.align.unwrap_or('<'), 0, out);
        Some(())
    }

    fn write_int(&self, value: i64, out: &mut Vec<u8>) -> Option<()> {
        let (style, magnitude) = (self.style.unwrap_or('d'), value.unsigned_abs());
        if "eEfFgG%".contains(style) {
            return self.write_float(value as f64, out);
        }
        (self.precision.is_none() && style != 's' && (style == 'd' || self.grouping != Some(','))).then_some(())?;
        self.write_sign(value < 0, out);
        if self.is_alternate && style != 'd' {
            out.extend([b'0', style as u8]);
        }
        let start = out.len();
        match style {
            'b' => write_text(format_args!("{magnitude:b}"), out),
            'o' => write_text(format_args!("{magnitude:o}"), out),
            'x' => write_text(format_args!("{magnitude:x}"), out),
            'X' => write_text(format_args!("{magnitude:X}"), out),
            _ => write_padded(magnitude, 1, out),
        }
        self.finish_number(start, out.len(), if style == 'd' { 3 } else { 4 }, out);
        Some(())
    }

    fn write_float(&self, value: f64, out: &mut Vec<u8>) -> Option<()> {
        (!self.is_alternate).then_some(())?;
        self.write_sign(value.is_sign_negative() && !value.is_nan(), out);
        let (start, precision) = (out.len(), self.precision.unwrap_or(6));
        let magnitude = value.abs() * if self.style == Some('%') { 100.0 } else { 1.0 };
        match self.style.map(|style| style.to_ascii_lowercase()) {
            Some('b' | 'd' | 'o' | 'x' | 's') => return None,
            _ if !magnitude.is_finite() => write_repr(magnitude, out),
            Some('f' | '%') => write_fixed(magnitude, precision, out),
            Some('e') => {
                let (digits, exponent) = rounded_digits(magnitude, precision + 1);
                write_scientific(digits.as_bytes(), exponent, out);
            }
            None if self.precision.is_none() => write_repr(magnitude, out),
            general => write_general(magnitude, precision.max(1), general.is_none(), out),
        }
        if self.style.is_some_and(|style| style.is_ascii_uppercase()) {
            out[start..].make_ascii_uppercase();
        }
        out.extend((self.style == Some('%')).then_some(b'%'));
        self.finish_number(start, start + out[start..].iter().take_while(|byte| byte.is_ascii_digit()).count(), 3, out);
        Some(())
    }

    fn write_sign(&self, is_negative: bool, out: &mut Vec<u8>) {
        out.extend(if is_negative { Some(b'-') } else { self.sign.filter(|sign| *sign != '-').map(|sign| sign as u8) });
    }

    /// Groups the whole digits from `start` to `end`, and pads.
    fn finish_number(&self, start: usize, mut end: usize, group: usize, out: &mut Vec<u8>) {
        let align = self.align.unwrap_or(if self.pads_with_zeros { '=' } else { '>' });
        if let Some(separator) = self.grouping.filter(|_| end > start) {
            while (self.fill, align) == ('0', '=') && out.len() + (end - start - 1) / group < self.width {
                out.insert(start, b'0');
                end += 1;
            }
            (start + 1..=end.saturating_sub(group)).rev().step_by(group).for_each(|at| out.insert(at, separator as u8));
        }
        self.pad(out.len(), align, start, out);
    }

    fn pad(&self, characters: usize, align: char, after_sign: usize, out: &mut Vec<u8>) {
        let missing = self.width.saturating_sub(characters);
        if missing == 0 {
            return;
        }
        let (at, before) = match align {
            '<' => (0, 0),
            '^' => (0, missing / 2),
            '=' => (after_sign, missing),
            _ => (0, missing),
        };
        (0..before).for_each(|_| write_char(self.fill, out));
        out[at..].rotate_right(before * self.fill.len_utf8());
        (before..missing).for_each(|_| write_char(self.fill, out));
    }
}

/// As `repr`.
pub(super) fn write_repr(value: f64, out: &mut Vec<u8>) {
    if (1e-3..1e7).contains(&value.abs()) {
        // Here Java writes the same, and has a shortcut.
        return write_java_double(value, out);
    }
    if value.is_nan() {
        return out.extend(b"nan");
    }
    out.extend(value.is_sign_negative().then_some(b'-'));
    if value.is_infinite() {
        return out.extend(b"inf");
    }
    let shortest = Digits::of_double(value);
    match shortest.exponent {
        -4..16 => shortest.write_plain(out),
        exponent => write_scientific(shortest.digits(), exponent, out),
    }
}

/// The first `count` digits, and the power of ten of the first.
fn rounded_digits(magnitude: f64, count: usize) -> (String, i32) {
    let text = format!("{magnitude:.*e}", count - 1);
    let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
    (mantissa.replace('.', ""), exponent.parse().unwrap_or_default())
}

fn write_scientific(digits: &[u8], exponent: i32, out: &mut Vec<u8>) {
    out.push(digits[0]);
    out.extend((digits.len() > 1).then_some(b'.'));
    out.extend(&digits[1..]);
    write_text(format_args!("e{exponent:+03}"), out);
}

/// The `g` style. With `keeps_point`, as for no style, a whole number still shows a fraction.
fn write_general(magnitude: f64, precision: usize, keeps_point: bool, out: &mut Vec<u8>) {
    let (digits, exponent) = rounded_digits(magnitude, precision);
    let digits = &digits[..digits.trim_end_matches('0').len().max(1)];
    if exponent < -4 || exponent >= precision as i32 - i32::from(keeps_point) {
        return write_scientific(digits.as_bytes(), exponent, out);
    }
    match usize::try_from(exponent + 1) {
        Ok(whole) if whole >= digits.len() => {
            write_text(format_args!("{digits:0<whole$}{}", if keeps_point { ".0" } else { "" }), out)
        }
        Ok(whole @ 1..) => write_text(format_args!("{}.{}", &digits[..whole], &digits[whole..]), out),
        _ => write_text(format_args!("0.{}{digits}", "0".repeat((-exponent - 1) as usize)), out),
    }
}
