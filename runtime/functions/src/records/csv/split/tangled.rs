//! Quoted fields that hold escapes or stray quotes, read as Spark's parser (univocity) reads them, quirks included.

use super::{Form, Splitter};
use crate::records::csv::StrayQuote;

/// What the last byte was. A quote or an escape is not written until the next byte shows what it meant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Last {
    /// The opening quote or an escaped byte. Where there is no escape, Spark takes these for one.
    Settled,
    Plain,
    Special(u8),
}

struct Field<'a> {
    splitter: &'a mut Splitter,
    text: &'a [u8],
    at: usize,
    limit: usize,
    quote: u8,
    last: Last,
    /// Where its text begins in the splitter.
    start: usize,
    /// A stray quote before an escape makes Spark read as if outside quotes, through the next delimiter, which it drops.
    /// This counts the delimiters to drop.
    bare_stretches: usize,
    /// Whether text has directly followed a stray quote. From then on a delimiter after an escape ends the field.
    has_strayed: bool,
    is_skipped: bool,
}

impl Splitter {
    /// Reads a field from after its opening quote, and gives its end.
    pub(super) fn tangled(&mut self, text: &[u8], at: usize, limit: usize) -> usize {
        let (start, quote) = (self.rewritten.len(), text[at - 1]);
        if at == limit {
            // A quote with nothing after it stands for itself.
            self.rewritten.push(quote);
        }
        let (last, bare_stretches, has_strayed, is_skipped) = (Last::Settled, 0, false, false);
        let mut field =
            Field { splitter: self, text, at, limit, quote, last, start, bare_stretches, has_strayed, is_skipped };
        let end = std::iter::repeat_with(|| field.step()).flatten().next().unwrap_or(limit);
        if field.is_skipped {
            self.push(0..0, Form::Bare);
        } else {
            self.push(start..self.rewritten.len(), Form::Rewritten);
        }
        end
    }
}

impl Field<'_> {
    /// Reads at least a byte. Gives the field's end once that is reached.
    fn step(&mut self) -> Option<usize> {
        let follows_quote = self.last == Last::Special(self.quote);
        if self.at >= self.limit {
            self.splitter.oddities.unclosed |= !follows_quote || self.bare_stretches > 0;
            return Some(self.limit);
        }
        let (byte, is_at_end) = (self.text[self.at], self.splitter.ends_field(self.text, self.at));
        if is_at_end && self.bare_stretches > 0 {
            self.drop_delimiter()
        } else if follows_quote && self.bare_stretches == 0 && (is_at_end || byte <= b' ') {
            self.after_blanks()
        } else if byte == self.quote || Some(byte) == self.splitter.dialect.escape {
            self.special(byte)
        } else if self.bare_stretches > 0 {
            self.splitter.rewritten.extend(follows_quote.then_some(self.quote).into_iter().chain([byte]));
            self.advance(Last::Plain);
            None
        } else if follows_quote {
            self.has_strayed = true;
            self.stray(self.at)
        } else {
            self.plain_run();
            None
        }
    }

    fn advance(&mut self, last: Last) {
        (self.at, self.last) = (self.at + 1, last);
    }

    /// Copies the text before the next quote or escape. Windows' line ends become plain ones.
    fn plain_run(&mut self) {
        let end = self.splitter.next_special(self.text, self.at..self.limit);
        let Splitter { rewritten, dialect, .. } = &mut *self.splitter;
        if let Last::Special(escape) = self.last {
            rewritten.push(escape);
        }
        let mut from = self.at;
        for found in memchr::memchr_iter(b'\r', &self.text[self.at..end]).map(|found| self.at + found) {
            if dialect.line_end.is_none() && self.text[found..end].starts_with(b"\r\n") {
                rewritten.extend_from_slice(&self.text[from..found]);
                from = found + 1;
            }
        }
        rewritten.extend_from_slice(&self.text[from..end]);
        self.at = end;
        self.advance(self.text[..self.limit].get(end).map_or(Last::Plain, |&byte| Last::Special(byte)));
    }

    /// A quote or an escape that directly follows another, or begins a stretch.
    fn special(&mut self, byte: u8) -> Option<usize> {
        let Splitter { rewritten, dialect, oddities, .. } = &mut *self.splitter;
        let escape_of_escape = dialect.escape_of_escape.or(dialect.escape);
        let mut last = Last::Special(byte);
        match self.last {
            Last::Settled if dialect.escape.is_none() => {
                rewritten.push(byte);
                last = Last::Settled;
            }
            Last::Settled | Last::Plain => {}
            Last::Special(before)
                if Some(before) == if byte == self.quote { dialect.escape } else { escape_of_escape } =>
            {
                rewritten.push(byte);
                last = Last::Settled;
            }
            Last::Special(before) if before != self.quote => rewritten.push(before),
            Last::Special(_) if byte == self.quote => {
                oddities.doubled = true;
                rewritten.push(byte);
            }
            Last::Special(_) => {
                oddities.stray = true;
                self.bare_stretches += 1;
                if dialect.stray_quote == StrayQuote::SkipValue {
                    (self.at, self.is_skipped) = (self.splitter.field_end(self.text, self.at), true);
                } else {
                    // The escape is read once more, as if it followed itself.
                    rewritten.push(self.quote);
                    self.last = last;
                }
                return None;
            }
        }
        self.advance(last);
        self.end_after_straying()
    }

    fn drop_delimiter(&mut self) -> Option<usize> {
        let is_delimiter = self.splitter.is_delimiter(self.text, self.at);
        let line_end = self.splitter.line_end_length(self.text, self.at);
        self.at += if is_delimiter { self.splitter.dialect.delimiter.len() } else { line_end };
        (self.last, self.bare_stretches) = (Last::Plain, self.bare_stretches - 1);
        self.end_after_straying()
    }

    fn end_after_straying(&self) -> Option<usize> {
        (self.has_strayed && self.bare_stretches == 0 && self.splitter.ends_field(self.text, self.at))
            .then_some(self.at)
    }

    /// A quote before blanks closes the field unless text follows them.
    fn after_blanks(&mut self) -> Option<usize> {
        let next = self.splitter.skip_blanks(self.text, self.at);
        if self.splitter.ends_field(self.text, next) { Some(next) } else { self.stray(next) }
    }

    /// The last byte was a quote, and text goes on at `next`.
    fn stray(&mut self, next: usize) -> Option<usize> {
        self.splitter.oddities.stray = true;
        if self.splitter.dialect.stray_quote == StrayQuote::StopAtClosingQuote {
            self.splitter.rewritten.extend_from_slice(&self.text[self.at - 1..next]);
            let byte = self.text[next];
            let is_special = byte == self.quote || Some(byte) == self.splitter.dialect.escape;
            self.splitter.rewritten.extend((!is_special).then_some(byte));
            self.at = next;
            self.advance(if is_special { Last::Special(byte) } else { Last::Plain });
            return None;
        }
        let end = self.splitter.field_end(self.text, next);
        let rest = self.splitter.trimmed(&self.text[self.at - 1..end]);
        self.splitter.rewritten.insert(self.start, self.quote);
        self.splitter.rewritten.extend_from_slice(rest);
        // At the end of its input, Spark adds again the quote that it last looked at.
        let looked_at_quote =
            matches!(self.text[next..end], [first, second, ..] if first != self.quote && second == self.quote);
        self.splitter.rewritten.extend((looked_at_quote && next > self.at && end == self.limit).then_some(self.quote));
        self.is_skipped |= self.splitter.dialect.stray_quote == StrayQuote::SkipValue;
        Some(end)
    }
}
