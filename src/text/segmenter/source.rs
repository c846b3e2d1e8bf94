//! The two encodings that a text can come in, and where it can be split without changing a token.

use std::ops::Range;

use crate::text::rules::unicode::{Kind, is_common_ideograph, kind};

/// A text to cut: a `str`, with offsets in bytes, or code points, which may be lone surrogates.
pub trait Text: Sync {
    /// The offset of its end.
    fn end(&self) -> usize;

    /// The offset and value of each code point that begins at or after `offset`.
    fn codes_from(&self, offset: usize) -> impl Iterator<Item = (usize, u32)>;

    /// The code points in `range`. If their offsets are not consecutive, `buffers` lists them.
    #[doc(hidden)]
    fn decode<'a>(
        &'a self,
        range: Range<usize>,
        buffers: &'a mut Buffers,
    ) -> (&'a [u32], Option<&'a [usize]>);
}

#[doc(hidden)]
#[derive(Default)]
pub struct Buffers {
    codes: Vec<u32>,
    offsets: Vec<usize>,
}

impl Text for [u32] {
    fn end(&self) -> usize {
        self.len()
    }

    fn codes_from(&self, offset: usize) -> impl Iterator<Item = (usize, u32)> {
        (offset..).zip(self[offset..].iter().copied())
    }

    fn decode<'a>(
        &'a self,
        range: Range<usize>,
        _: &'a mut Buffers,
    ) -> (&'a [u32], Option<&'a [usize]>) {
        (&self[range], None)
    }
}

impl Text for str {
    fn end(&self) -> usize {
        self.len()
    }

    fn codes_from(&self, offset: usize) -> impl Iterator<Item = (usize, u32)> {
        let offset =
            (offset..self.len()).find(|&at| self.is_char_boundary(at)).unwrap_or(self.len());
        self[offset..].char_indices().map(move |(at, character)| (offset + at, character.into()))
    }

    fn decode<'a>(
        &'a self,
        range: Range<usize>,
        buffers: &'a mut Buffers,
    ) -> (&'a [u32], Option<&'a [usize]>) {
        let (text, Buffers { codes, offsets }) = (&self[range], buffers);
        if codes.len() <= text.len() {
            codes.resize(text.len() + 1, 0);
            offsets.resize(text.len() + 1, 0);
        }
        let (codes, offsets) = (&mut codes[..=text.len()], &mut offsets[..=text.len()]);
        let (mut at, mut count) = (0, 0);
        loop {
            // Chinese takes three bytes a character, so that case needs no other test.
            while let Some(&[first @ 0xE0..=0xEF, second, third]) = text.as_bytes().get(at..at + 3)
            {
                let [first, second, third] =
                    [first & 0x0F, second & 0x3F, third & 0x3F].map(u32::from);
                (codes[count], offsets[count]) = (first << 12 | second << 6 | third, at);
                (at, count) = (at + 3, count + 1);
            }
            while let Some(&byte @ 0..0x80) = text.as_bytes().get(at) {
                (codes[count], offsets[count]) = (byte.into(), at);
                (at, count) = (at + 1, count + 1);
            }
            let Some(character) = text[at..].chars().next() else { break };
            (codes[count], offsets[count]) = (character.into(), at);
            (at, count) = (at + character.len_utf8(), count + 1);
        }
        offsets[count] = text.len();
        (&codes[..count], Some(&offsets[..=count]))
    }
}

/// Where a segmenter's tokens on one side never depend on the text on the other.
#[derive(Clone, Copy)]
pub struct Breaks {
    pub after_full_stop: bool,
    pub after_blank: bool,
}

/// Blocks are at least this long, and little longer in ordinary text, so that they stay in cache.
const BLOCK: usize = 2048;

impl Breaks {
    fn between(self, [earlier, before]: [u32; 2], after: u32) -> bool {
        match char::from_u32(before) {
            // A few characters, all of this kind, take the next one into their cluster.
            Some('。') => {
                self.after_full_stop && is_common_ideograph(after) && kind(earlier) != Kind::Other
            }
            Some('\n') => kind(after) != Kind::Space,
            Some(' ' | '\u{3000}') => self.after_blank && kind(after) != Kind::Space,
            _ => false,
        }
    }

    /// The first break more than `least` past `start`, or `end`.
    pub fn next<T: Text + ?Sized>(self, text: &T, start: usize, least: usize, end: usize) -> usize {
        if end - start <= least {
            return end;
        }
        let mut before = [0; 2];
        let mut codes = text.codes_from(start + least).take_while(|&(at, _)| at < end);
        let found = codes.find(|&(_, code)| {
            let next = [before[1], code];
            self.between(std::mem::replace(&mut before, next), code)
        });
        found.map_or(end, |(at, _)| at)
    }

    /// Splits `range`, which must begin and end at breaks, into blocks.
    pub fn blocks<T: Text + ?Sized>(
        self,
        text: &T,
        range: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> {
        let mut start = range.start;
        std::iter::from_fn(move || {
            let block = start..self.next(text, start, BLOCK, range.end);
            start = block.end;
            (!block.is_empty()).then_some(block)
        })
    }
}
