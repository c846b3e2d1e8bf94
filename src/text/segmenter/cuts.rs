//! Where a scanned text is cut: as the rules say, and by the model wherever they leave a choice.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::Span;
use crate::simd::dispatch;
use crate::text::bits::{WORD, add_bits, lowest, next_set, previous_set, set_bits};
use crate::text::model::Model;
use crate::text::model::alphabet::Class;
use crate::text::model::decode::{Decoder, Place};
use crate::text::model::track::MAX_UNITS;
use crate::text::pages::{Padded, make_room};
use crate::text::rules::units::{Gap, Units};

/// The end of a window lacks its right context, so this many units are decoded again in the next.
const OVERLAP: usize = 32;

/// Sees the units whose tokens each window settled, and the scores of the whole window.
type Scored<'a> = Option<&'a mut dyn FnMut(Range<usize>, &mut dyn Iterator<Item = i16>)>;

/// Working space, with a bit for each gap in each of three sets.
#[derive(Default)]
pub struct Cutter {
    cuts: Padded<u64>,
    free: Padded<u64>,
    /// The ends of the stretches that the model reads apart: both sides of white space, and after a
    /// full stop, unless a user's word holds it.
    walls: Padded<u64>,
    /// It is empty between texts.
    decoder: Decoder,
    /// The first unit of each stretch that waits in the decoder.
    waiting: Vec<(usize, Place)>,
}

impl Cutter {
    pub fn find_cuts(&mut self, model: &Model, units: &Units, mut scored: Scored) {
        dispatch!(simd => {
            self.read_rules(simd, units);
            let mut stop = 0;
            while let Some(free) = next_set(&self.free, stop) {
                let mut first = previous_set(&self.walls, free).unwrap_or(0);
                stop = next_set(&self.walls, free).unwrap_or(units.len());
                while stop - first > MAX_UNITS {
                    first = self.cut_window(model, units, first..stop, &mut scored);
                }
                if stop - first > 1 {
                    if !self.decoder.has_room(stop - first) {
                        self.decode_waiting(model, &mut scored);
                    }
                    let place = self.push(simd, units, first..stop);
                    self.waiting.push((first, place));
                }
            }
            self.decode_waiting(model, &mut scored);
        });
    }

    /// Appends the tokens between the cuts last found, given the offset of each gap.
    #[inline(always)]
    pub fn push_tokens(&self, tokens: &mut Vec<Span>, offset: impl Fn(usize) -> usize) {
        let cuts = &self.cuts[..];
        dispatch!(_simd => {
            let mut count = 0;
            for bits in cuts {
                count += bits.count_ones() as usize;
            }
            make_room(tokens, count);
            tokens.reserve(count);
            let (room, mut start, mut written) = (tokens.spare_capacity_mut(), offset(0), 0);
            for (index, &bits) in cuts.iter().enumerate() {
                for bit in set_bits(bits & !u64::from(index == 0)) {
                    let end = offset(index * WORD + bit);
                    room[written].write([std::mem::replace(&mut start, end), end]);
                    written += 1;
                }
            }
            // SAFETY: the loop has written that many items after the last.
            unsafe { tokens.set_len(tokens.len() + written) };
        });
    }

    #[inline(always)]
    fn read_rules<S: Simd>(&mut self, simd: S, units: &Units) {
        let (len, words) = (units.len(), units.len() / WORD + 1);
        let (cuts, free) = (self.cuts.resize(words), self.free.resize(words));
        let walls = self.walls.resize(words);
        let gaps: &[u8] = bytemuck::cast_slice(units.gaps.padded());
        let classes: &[u8] = bytemuck::cast_slice(units.classes.padded());
        let mut carried = 0;
        for index in 0..words {
            let (first, in_text) = (index * WORD, lowest(len + 1 - index * WORD));
            let gaps = u8x64::from_slice(simd, &gaps[first..][..WORD]);
            let classes = u8x64::from_slice(simd, &classes[first..][..WORD]);
            let spaces = classes.simd_eq(Class::Space as u8).to_bitmask();
            let closing = spaces | classes.simd_eq(Class::FullStop as u8).to_bitmask();
            cuts[index] = gaps.simd_eq(Gap::Cut as u8).to_bitmask() & in_text;
            free[index] = gaps.simd_eq(Gap::Free as u8).to_bitmask() & in_text;
            walls[index] = cuts[index] & (spaces | closing << 1 | carried);
            carried = closing >> (WORD - 1);
        }
    }

    #[inline(always)]
    fn push<S: Simd>(&mut self, simd: S, units: &Units, stretch: Range<usize>) -> Place {
        let (symbols, classes) = (units.symbols.padded(), units.classes.padded());
        let (gaps, first) = (units.gaps.padded(), stretch.start);
        self.decoder.push(simd, &symbols[first..], &classes[first..], &gaps[first..], stretch.len())
    }

    #[inline]
    fn decode_waiting(&mut self, model: &Model, scored: &mut Scored) {
        if self.waiting.is_empty() {
            return;
        }
        self.decoder.decode(model);
        let cuts = self.cuts.padded_mut();
        for (first, place) in self.waiting.drain(..) {
            self.decoder.add_cuts(place, cuts, first);
            if let Some(scored) = scored {
                scored(first..first + place.len, &mut self.decoder.scores(place));
            }
        }
        self.decoder.clear();
    }

    /// Cuts the beginning of a stretch that is too long to decode at once, and tells how far it got.
    #[cold]
    fn cut_window(
        &mut self,
        model: &Model,
        units: &Units,
        Range { start: first, end: stop }: Range<usize>,
        scored: &mut Scored,
    ) -> usize {
        let is_open = |gap: &usize| units.gaps[*gap] != Gap::Join;
        let cuts = self.cuts.padded_mut();
        let Some(end) = (first + 2..=first + MAX_UNITS).rev().find(is_open) else {
            let end = (first + 1..stop).find(is_open).unwrap_or(stop);
            cuts[end / WORD] |= 1 << (end % WORD);
            return end;
        };
        self.decode_waiting(model, scored);
        let place = dispatch!(simd => self.push(simd, units, first..end));
        self.decoder.decode(model);
        let mut found = [0; MAX_UNITS / WORD + 2];
        self.decoder.add_cuts(place, &mut found, 0);
        found[place.len / WORD] |= 1 << (place.len % WORD);
        let trusted = previous_set(&found, place.len.saturating_sub(OVERLAP));
        // Going at least half way keeps a run of one character from taking many windows.
        let settled = trusted.max(next_set(&found, place.len.div_ceil(2))).unwrap_or(place.len);
        add_bits(&found, 0, settled + 1, self.cuts.padded_mut(), first);
        if let Some(scored) = scored {
            scored(first..first + settled, &mut self.decoder.scores(place));
        }
        self.decoder.clear();
        first + settled
    }
}
