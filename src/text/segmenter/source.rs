//! The two encodings that a text can come in, and where it can be split without changing a token.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u32x16};

use crate::simd::{load_partial, prefetch};
use crate::text::bits::lowest;
use crate::text::model::alphabet::{Alphabet, Class};
use crate::text::padded::Padded;
use crate::text::rules::phrases::Phrases;
use crate::text::rules::unicode::{Kind, is_common_ideograph, kind};

/// A text to cut: a `str`, with offsets in bytes, or code points, which may be lone surrogates.
pub trait Text: Sync {
    /// The offset of its end.
    fn end(&self) -> usize;

    /// The offset and value of each code point that begins at or after `offset`.
    fn codes_from(&self, offset: usize) -> impl Iterator<Item = (usize, u32)>;

    /// These parts of texts, with line feeds between them.
    #[doc(hidden)]
    fn join_lines<'a>(parts: impl Iterator<Item = (&'a Self, Range<usize>)>) -> Box<Self>
    where
        Self: 'a;

    /// The code points in `range`. If their offsets are not consecutive, `buffers` lists them.
    #[doc(hidden)]
    fn decode<'a, S: Simd>(
        &'a self,
        simd: S,
        range: Range<usize>,
        buffers: &'a mut Buffers,
    ) -> (&'a [u32], Option<&'a [usize]>);
}

#[doc(hidden)]
#[derive(Default)]
pub struct Buffers {
    codes: Padded<u32>,
    offsets: Padded<usize>,
}

impl Text for [u32] {
    fn end(&self) -> usize {
        self.len()
    }

    fn codes_from(&self, offset: usize) -> impl Iterator<Item = (usize, u32)> {
        (offset..).zip(self[offset..].iter().copied())
    }

    fn join_lines<'a>(parts: impl Iterator<Item = (&'a Self, Range<usize>)>) -> Box<Self> {
        parts.map(|(text, range)| &text[range]).collect::<Vec<_>>().join(&u32::from('\n')).into()
    }

    #[inline(always)]
    fn decode<'a, S: Simd>(
        &'a self,
        _: S,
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

    fn join_lines<'a>(parts: impl Iterator<Item = (&'a Self, Range<usize>)>) -> Box<Self> {
        parts.map(|(text, range)| &text[range]).collect::<Vec<_>>().join("\n").into()
    }

    #[inline(always)]
    fn decode<'a, S: Simd>(
        &'a self,
        simd: S,
        range: Range<usize>,
        buffers: &'a mut Buffers,
    ) -> (&'a [u32], Option<&'a [usize]>) {
        let (text, Buffers { codes, offsets }) = (&self.as_bytes()[range], buffers);
        let room = (codes.resize(text.len()), offsets.resize(text.len()));
        let count = decode_utf8(simd, text, room.0, room.1);
        (&codes[..count], Some(&offsets.padded()[..=count]))
    }
}

/// Writes the code points of valid UTF-8 and their offsets to padded slices, sixteen at a time, and
/// returns how many there are. The end reads as one more, which gives it an offset.
#[inline(always)]
fn decode_utf8<S: Simd>(simd: S, bytes: &[u8], codes: &mut [u32], offsets: &mut [usize]) -> usize {
    let lanes = u8x64::from_fn(simd, |lane| lane as u8);
    let (mut at, mut count) = (0, 0);
    loop {
        // The processor does not look ahead of a partial load by itself.
        prefetch(bytes.as_ptr().wrapping_add(at + 512));
        let window = load_partial(simd, &bytes[at..]);
        let is_first = (window & 0xC0).simd_ne(0x80);
        let starts = lanes.compress_merge(is_first, 64);
        // Each lane gets the four bytes from its character's first on, the first the highest.
        let spread = starts.swizzle_dyn(lanes >> 2);
        let four: u32x16<S> = window.swizzle_dyn((spread + (!lanes & 3)) & 63).bitcast();
        let tail = (four >> 4 & 0x3F000) | (four >> 2 & 0xFC0) | (four & 0x3F);
        let mut found = (four >> 6 & 0x3C_0000) | tail;
        found = four.simd_lt(0xF000_0000).select(found >> 6, found);
        found = four.simd_lt(0xE000_0000).select((four >> 18 & 0x7C0) | tail >> 12, found);
        four.simd_lt(0x8000_0000).select(four >> 24, found).store_slice(&mut codes[count..][..16]);
        let starts = starts.to_array();
        for (offset, &start) in offsets[count..][..16].iter_mut().zip(&starts) {
            *offset = at + usize::from(start);
        }
        let next = at + usize::from(starts[16]);
        if next > bytes.len() {
            return count
                + (is_first.to_bitmask() & lowest(bytes.len() - at)).count_ones() as usize;
        }
        (at, count) = (next, count + 16);
    }
}

/// Where a segmenter's tokens on one side never depend on the text on the other.
#[derive(Clone, Copy)]
pub struct Breaks<'a> {
    pub alphabet: &'a Alphabet,
    pub phrases: &'a Phrases,
}

/// Blocks are at least this long, and little longer in ordinary text, so that they stay in cache.
const BLOCK: usize = 2048;

impl Breaks<'_> {
    fn between(self, [earlier, before]: [u32; 2], after: u32) -> bool {
        match char::from_u32(before) {
            // A few characters, all of this kind, take the next one into their cluster.
            Some('。') => {
                let class = self.alphabet.plain(before).map(|symbol| self.alphabet.class(symbol));
                let closes = class == Some(Class::FullStop) && !self.phrases.has_full_stop;
                closes && is_common_ideograph(after) && kind(earlier) != Kind::Other
            }
            Some('\n') => kind(after) != Kind::Space,
            Some(' ' | '\u{3000}') => !self.phrases.has_blank && kind(after) != Kind::Space,
            _ => false,
        }
    }

    /// The first break more than `least` past `start`, or `end`.
    #[inline]
    pub fn next<T: Text + ?Sized>(self, text: &T, start: usize, least: usize, end: usize) -> usize {
        if end - start <= least { end } else { self.first_in(text, start + least, end) }
    }

    #[inline(never)]
    fn first_in<T: Text + ?Sized>(self, text: &T, start: usize, end: usize) -> usize {
        let mut before = [0; 2];
        let mut codes = text.codes_from(start).take_while(|&(at, _)| at < end);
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

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::generator;
    use crate::simd::{at_every_level, dispatch};

    #[test]
    fn decoding_agrees_with_the_standard_library() {
        const EDGES: [char; 8] =
            ['\0', '\x7F', '\u{80}', '\u{7FF}', '\u{800}', '\u{FFFF}', '\u{10000}', char::MAX];
        let (random, mut buffers) = (&mut generator(0, 0), Buffers::default());
        let mut texts = vec![('\0'..=char::MAX).collect::<String>()];
        for len in 0..70 {
            texts.extend(EDGES.map(|edge| edge.to_string().repeat(len)));
            texts.push((0..len).map(|_| EDGES[random.random_range(0..EDGES.len())]).collect());
        }
        at_every_level(|| {
            for text in &texts {
                let (codes, offsets) =
                    dispatch!(simd => text[..].decode(simd, 0..text.len(), &mut buffers));
                let starts = text.char_indices().map(|(at, _)| at).chain([text.len()]);
                assert!(codes.iter().copied().eq(text.chars().map(u32::from)));
                assert!(offsets.unwrap().iter().copied().eq(starts));
            }
        });
    }
}
