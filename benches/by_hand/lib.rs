//! Some of the UDF workloads as plain Rust loops over Arrow's buffers, which `--engines rust` builds and times.

use std::slice::from_raw_parts;

/// One file's rows: the buffers of the UDF's arguments, depth first, with null for a missing bitmap.
#[repr(C)]
pub struct Part {
    rows: usize,
    buffers: *const *const u8,
}

/// The sum of the results; for strings, of their lengths, with the greatest.
#[repr(C)]
pub struct Totals {
    sum: f64,
    greatest: [u8; 64],
}

impl Part {
    fn values<T>(&self, buffer: usize, count: usize) -> &[T] {
        // SAFETY: each loop below is given the columns that it expects.
        unsafe { from_raw_parts(self.buffers.add(buffer).read().cast(), count) }
    }

    /// The items of each string or list of the first column, which lie in `buffer`.
    fn ranges<T: 'static>(&self, buffer: usize) -> impl Iterator<Item = &[T]> {
        let offsets = self.values::<i32>(1, self.rows + 1);
        let items = self.values::<T>(buffer, offsets[self.rows] as usize);
        offsets.windows(2).map(move |ends| &items[ends[0] as usize..ends[1] as usize])
    }

    /// `change` leaves its text empty for NULL.
    fn map_texts(&self, totals: &mut Totals, change: impl Fn(&str, &mut String)) {
        let (mut text, mut greatest, mut length) = (String::new(), String::new(), 0);
        for bytes in self.ranges::<u8>(2) {
            text.clear();
            // SAFETY: Arrow's strings are UTF-8.
            change(unsafe { std::str::from_utf8_unchecked(bytes) }, &mut text);
            length += if text.is_ascii() { text.len() } else { text.chars().count() };
            if text > greatest {
                greatest.clone_from(&text);
            }
        }
        totals.sum = length as f64;
        totals.greatest[..greatest.len()].copy_from_slice(greatest.as_bytes());
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clean_string(part: &Part, totals: &mut Totals) {
    part.map_texts(totals, |code, out| {
        if code.is_ascii() {
            // SAFETY: ASCII stays ASCII.
            unsafe { out.as_mut_vec() }
                .extend(code.bytes().map(|c| if c == b'-' { b'_' } else { c.to_ascii_uppercase() }));
        } else {
            out.push_str(&code.to_uppercase().replace('-', "_"));
        }
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn phone(part: &Part, totals: &mut Totals) {
    part.map_texts(totals, |phone, out| {
        let phone = phone.trim();
        let rest = phone.strip_prefix('+').unwrap_or(phone);
        if rest.bytes().all(|c| matches!(c, b'0'..=b'9' | b' ' | b'(' | b')' | b'.' | b'-')) {
            out.push('+');
            out.extend(rest.bytes().filter(u8::is_ascii_digit).map(char::from));
            match out.len() {
                11 => out.insert(1, '1'),
                12 if out.starts_with("+1") => {}
                _ => out.clear(),
            }
        }
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn luhn(part: &Part, totals: &mut Totals) {
    let is_sound = |card: &&[u8]| {
        let term = |(place, byte): (usize, &u8)| {
            let digit = char::from(*byte).to_digit(10).expect("a digit") << (place % 2);
            if digit > 9 { digit - 9 } else { digit }
        };
        card.iter().rev().enumerate().map(term).sum::<u32>() % 10 == 0
    };
    totals.sum = part.ranges(2).filter(is_sound).count() as f64;
}

#[unsafe(no_mangle)]
pub extern "C" fn weekday(part: &Part, totals: &mut Totals) {
    let weekday = |micros: &i64| (micros.div_euclid(86_400_000_000) + 3).rem_euclid(7);
    totals.sum = part.values(1, part.rows).iter().map(weekday).sum::<i64>() as f64;
}

#[unsafe(no_mangle)]
pub extern "C" fn array_sum(part: &Part, totals: &mut Totals) {
    totals.sum = part.ranges::<f64>(3).map(|xs| xs.iter().sum::<f64>()).sum();
}

#[unsafe(no_mangle)]
pub extern "C" fn basket(part: &Part, totals: &mut Totals) {
    let value = |(quantities, prices): (&[i32], &[f64])| {
        let dear = quantities.iter().zip(prices).filter(|(_, price)| **price > 20.0);
        dear.map(|(quantity, price)| f64::from(*quantity) * price).sum::<f64>()
    };
    totals.sum = part.ranges(4).zip(part.ranges(6)).map(value).sum();
}

#[unsafe(no_mangle)]
pub extern "C" fn haversine(part: &Part, totals: &mut Totals) {
    let columns = [1, 3, 5, 7].map(|buffer| part.values::<f64>(buffer, part.rows));
    let distance = |row: usize| {
        let [lat1, lon1, lat2, lon2] = columns.map(|column| column[row].to_radians());
        let h = ((lat2 - lat1) / 2.0).sin().powi(2) + lat1.cos() * lat2.cos() * ((lon2 - lon1) / 2.0).sin().powi(2);
        12742.0 * h.sqrt().asin()
    };
    totals.sum = (0..part.rows).map(distance).sum();
}
