//! Numbers, dates, addresses and words in alphabets: stretches that are never cut inside.
//!
//! Every look-ahead that can fail is bounded, so scanning a text takes linear time.

use super::unicode::{Kind, cluster_end, kind};
use crate::text::model::alphabet::{Symbol, shape};

const MAX_MAILBOX: usize = 64;
const MAX_DOMAIN: usize = 255;
const MAX_ACRONYM: usize = 4;

/// The end and shape of the atom whose first letter or digit is at `start`.
pub fn scan(text: &[u32], start: usize) -> (usize, Symbol) {
    let text = Cursor(text);
    let mut resume = start;
    if text.kind(start) == Kind::Digit {
        if matches!(text.code(start + 1), 0xFE0F | 0x20E3) {
            return (cluster_end(text.0, start), shape::OTHER);
        }
        let mark = text.digits(start, 1, 4).map_or(0, |end| text.ascii(end));
        let moment = match mark {
            b'-' | b'/' => text.date(start),
            b':' => text.time(start),
            _ => None,
        };
        if let Some(end) = moment {
            return (end, shape::DATE);
        } else if mark == b',' {
            resume = text.thousands(start);
        }
    }
    let (end, symbol) = text.word(start, resume);
    if matches!(text.raw(end), b':' | b'@' | b'.' | b'_' | b'%' | b'+' | b'-' | b'/' | b'?')
        && let Some(end) = text.url(start, end).or_else(|| text.email(start))
    {
        return (end, shape::OTHER);
    }
    (end, symbol)
}

/// Reads a text at any index; past the end it finds NUL.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u32]);

impl Cursor<'_> {
    fn code(self, at: usize) -> u32 {
        self.0.get(at).copied().unwrap_or(0)
    }

    fn kind(self, at: usize) -> Kind {
        kind(self.code(at))
    }

    /// The ASCII character here, or NUL.
    fn raw(self, at: usize) -> u8 {
        u8::try_from(self.code(at)).ok().filter(u8::is_ascii).unwrap_or(0)
    }

    /// The ASCII character here in either width, or NUL.
    fn ascii(self, at: usize) -> u8 {
        match self.code(at) {
            code @ 0xFF01..=0xFF5E => (code - 0xFEE0) as u8,
            _ => self.raw(at),
        }
    }

    fn skip(self, from: usize, most: usize, accept: impl Fn(u8) -> bool) -> usize {
        from + (from..).take(most).take_while(|&at| accept(self.raw(at))).count()
    }

    /// The end of the digits at `from`, if there are between `least` and `most` of them.
    fn digits(self, from: usize, least: usize, most: usize) -> Option<usize> {
        let digits = (from..=from + most).take_while(|&at| self.ascii(at).is_ascii_digit());
        let count = digits.count();
        (least..=most).contains(&count).then_some(from + count)
    }

    /// The end of a `mark` at `at` and the digits after it.
    fn field(self, at: usize, mark: u8, least: usize, most: usize) -> Option<usize> {
        (self.ascii(at) == mark).then(|| self.digits(at + 1, least, most))?
    }

    fn date(self, start: usize) -> Option<usize> {
        let first = self.digits(start, 1, 4)?;
        let mark = Some(self.ascii(first)).filter(|mark| matches!(mark, b'-' | b'/'))?;
        let second = self.field(first, mark, 1, 2)?;
        let end = match first - start {
            4 => self.field(second, mark, 1, 2),
            1 | 2 => self.field(second, mark, 4, 4),
            _ => None,
        }?;
        match (self.ascii(end) == b'T').then(|| self.time(end + 1)).flatten() {
            Some(end) => Some(end + usize::from(self.ascii(end) == b'Z')),
            None => Some(end),
        }
    }

    fn time(self, start: usize) -> Option<usize> {
        let minutes = self.field(self.digits(start, 1, 2)?, b':', 2, 2)?;
        match self.field(minutes, b':', 2, 2) {
            Some(seconds) => self.field(seconds, b'.', 1, 9).or(Some(seconds)),
            // In 10:20.5 the digits after the colon are a decimal number.
            None => self.field(minutes, b'.', 1, 9).or(Some(minutes)),
        }
    }

    /// The end of `1,234,567`, or `start`. A full-width comma separates clauses, never thousands.
    fn thousands(self, start: usize) -> usize {
        let Some(mut at) = self.digits(start, 1, 3) else { return start };
        let mut end = start;
        while self.raw(at) == b','
            && let Some(next) = self.digits(at + 1, 3, 3)
        {
            (at, end) = (next, next);
        }
        end
    }

    /// Letters, digits and the marks that join them, reading on from `resume`.
    fn word(self, start: usize, resume: usize) -> (usize, Symbol) {
        // Most words are plain letters, which need no table and one branch each.
        let is_plain = |code: &&u32| (**code | 0x20).wrapping_sub('a'.into()) < 26;
        let mut letters = self.0[resume..].iter().take_while(is_plain).count();
        let (mut at, mut digits, mut marks) = (resume + letters, 0usize, 0usize);
        let mut grouped = resume > start;
        loop {
            match self.kind(at) {
                Kind::Letter => letters += 1,
                Kind::Digit => digits += 1,
                Kind::Extend => {}
                Kind::Sign if self.joins(start, at, letters > 0) => marks += 1,
                _ => break,
            }
            at += 1;
        }
        grouped |= marks == 1;
        if letters == 0 {
            return match digits {
                _ if self.ascii(at) == b'%' || self.code(at) == u32::from('‰') => {
                    (at + 1, shape::RATE)
                }
                _ if marks > 1 => (at, shape::WORD),
                1..=4 if !grouped => (at, shape::ONE_DIGIT + digits as Symbol - 1),
                _ => (at, shape::NUMBER),
            };
        }
        let suffix = match [self.ascii(at), self.ascii(at + 1)] {
            [b'+', b'+'] => 2,
            [b'#', _] if at == start + 1 => 1,
            _ => 0,
        };
        if suffix > 0 && self.kind(at + suffix) != Kind::Letter {
            return (self.digits(at + suffix, 0, 2).unwrap_or(at + suffix), shape::WORD);
        }
        let symbol = match at - start {
            1 => shape::LETTER,
            2..=MAX_ACRONYM if (start..at).all(|at| self.ascii(at).is_ascii_uppercase()) => {
                shape::ACRONYM
            }
            _ => shape::WORD,
        };
        (at, symbol)
    }

    /// Whether the sign at `at` is inside the word that began at `start`.
    fn joins(self, start: usize, at: usize, has_letter: bool) -> bool {
        let mark = if self.code(at) == u32::from('’') { b'\'' } else { self.ascii(at) };
        if !matches!(mark, b'_' | b'.' | b'\'' | b'&' | b'-' | b'+') {
            return false;
        }
        let (before, after) = (self.kind(at - 1), self.kind(at + 1));
        if !matches!(after, Kind::Letter | Kind::Digit) {
            return mark == b'_' && self.ascii(at + 1) == b'_' && self.kind(at + 2) == Kind::Letter;
        }
        let is_number = self.kind(start) == Kind::Digit;
        match mark {
            b'_' => true,
            b'.' => {
                (before, after) == (Kind::Digit, Kind::Digit) || has_letter && self.raw(at) != 0
            }
            b'\'' => before != Kind::Digit && after == Kind::Letter,
            b'&' => [at - 1, at + 1].iter().all(|&at| self.ascii(at).is_ascii_uppercase()),
            b'-' if !is_number => true,
            // The sign of an exponent, as in 1e-5.
            _ => {
                is_number
                    && self.ascii(at - 1).eq_ignore_ascii_case(&b'e')
                    && (self.kind(at - 2), after) == (Kind::Digit, Kind::Digit)
            }
        }
    }

    /// The end of a URL whose scheme, or host that begins with `www.`, is `start..word_end`.
    fn url(self, start: usize, word_end: usize) -> Option<usize> {
        let reads = |from: usize, literal: &[u8]| {
            literal.iter().zip(from..).all(|(byte, at)| self.raw(at).eq_ignore_ascii_case(byte))
        };
        let body = match () {
            () if reads(word_end, b"://") => word_end + 3,
            () if reads(start, b"www.") && word_end > start + 4 => word_end,
            () => return None,
        };
        // Punctuation at the end belongs to the sentence, and so does a bracket opened before.
        let (mut end, mut depth) = (None, 0usize);
        for at in body.. {
            match self.raw(at) {
                b'(' | b'[' => depth += 1,
                b')' | b']' if depth > 0 => (end, depth) = (Some(at + 1), depth - 1),
                b'.' | b',' | b';' | b':' | b'!' | b'?' | b'\'' | b'*' => {}
                b')' | b']' | b'<' | b'>' | b'"' | b'`' | b'{' | b'}' | b'\\' => break,
                byte if byte.is_ascii_graphic() => end = Some(at + 1),
                _ => break,
            }
        }
        end
    }

    fn email(self, start: usize) -> Option<usize> {
        let in_mailbox = |byte: u8| byte.is_ascii_alphanumeric() || b"._%+-".contains(&byte);
        let in_label = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
        let sign = self.skip(start, MAX_MAILBOX, in_mailbox);
        if self.raw(sign) != b'@' {
            return None;
        }
        let (mut end, mut labels) = (sign, 0);
        while (labels == 0 || self.raw(end) == b'.') && self.raw(end + 1).is_ascii_alphanumeric() {
            end = self.skip(end + 1, MAX_DOMAIN, in_label);
            labels += 1;
            if end - sign > MAX_DOMAIN {
                return None;
            }
        }
        (labels > 1).then_some(end)
    }
}
