//! Where a scanned text is cut: as the rules say, and by the model wherever they leave a choice.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::Span;
use crate::memory::make_room;
use crate::simd::dispatch;
use crate::text::bits::{WORD, next_set, previous_set};
use crate::text::model::Model;
use crate::text::model::decode::{Decoder, Place};
use crate::text::model::track::MAX_UNITS;
use crate::text::rules::gaps::{Forced, Gap, Gaps};
use crate::text::rules::units::Units;

/// The end of a window lacks its right context, so this many units are decoded again in the next.
const OVERLAP: usize = 32;
/// For this many units the tables are sent for before it is known which of them the model will read.
const EARLY: usize = 64;

/// Sees the units whose tokens each window settled, and the scores of the whole window.
pub type Scored<'a> = Option<&'a mut dyn FnMut(Range<usize>, &mut dyn Iterator<Item = i16>)>;

/// Working space, and the gaps of the text last cut.
#[derive(Default)]
pub struct Cutter {
    pub gaps: Gaps,
    /// It is empty between texts.
    decoder: Decoder,
    /// The first unit of each stretch that waits in the decoder.
    waiting: Vec<(usize, Place)>,
    /// Up to which unit the model's tables have been sent for.
    prefetched: usize,
}

impl Cutter {
    /// Begins a text. The model's tables are seldom in the cache, so they are sent for at once, to
    /// arrive behind whatever comes before [`Self::find_cuts`].
    #[inline(always)]
    pub fn begin(&mut self, model: &Model, units: &Units) {
        self.prefetched = 0;
        // The model reads little of a text in which many units are words of several letters.
        if units.len() > units.starts[units.len()] / 4 * 3 {
            self.prefetch(model, units, 0..units.len().min(EARLY));
        }
    }

    #[inline(always)]
    fn prefetch(&mut self, model: &Model, units: &Units, stretch: Range<usize>) {
        const AT_ONCE: usize = 8;
        let mut first = self.prefetched.max(stretch.start);
        while first < stretch.end {
            let symbols = &units.symbols.padded()[first..][..=AT_ONCE];
            symbols.array_windows().for_each(|&pair| model.lexicon.prefetch_place(pair));
            first += AT_ONCE;
        }
        self.prefetched = first;
    }

    #[inline(always)]
    pub fn find_cuts<S: Simd>(
        &mut self,
        simd: S,
        model: &Model,
        units: &Units,
        forced: &[Forced],
        mut scored: Scored,
    ) {
        self.gaps.read(simd, units);
        self.gaps.force(simd, forced, units);
        let mut done = 0;
        while let Some([mut first, stop]) = self.gaps.next_stretch(done) {
            while stop - first > MAX_UNITS {
                first = self.cut_window(model, units, first..stop, &mut scored);
            }
            if stop - first > 1 {
                if stop > self.prefetched {
                    self.prefetch(model, units, first..stop);
                }
                if !self.decoder.has_room(stop - first) {
                    self.decode_waiting(model, &mut scored);
                }
                let place = self.push(simd, units, first..stop);
                self.waiting.push((first, place));
            }
            done = stop;
        }
        self.decode_waiting(model, &mut scored);
    }

    /// Appends the tokens between the cuts last found. For every 64th gap, `offsets` gives the offset
    /// of that and of each of the next ones.
    #[inline(always)]
    pub fn push_tokens<F: Fn(usize) -> usize>(
        &self,
        tokens: &mut Vec<Span>,
        offsets: impl Fn(usize) -> F,
    ) {
        let mut start = offsets(0)(0);
        for (index, bits) in self.gaps.cuts().enumerate() {
            let (mut bits, offset) = (bits & !u64::from(index == 0), offsets(index * WORD));
            let count = bits.count_ones() as usize;
            make_room(tokens, count);
            tokens.reserve(count);
            for token in &mut tokens.spare_capacity_mut()[..count] {
                let end = offset(bits.trailing_zeros() as usize % WORD);
                token.write([std::mem::replace(&mut start, end), end]);
                bits &= bits - 1;
            }
            // SAFETY: the loop has written that many items after the last.
            unsafe { tokens.set_len(tokens.len() + count) };
        }
    }

    /// Appends them as ranges of units.
    #[inline(always)]
    pub fn push_unit_ranges(&self, tokens: &mut Vec<Span>) {
        self.push_tokens(tokens, |first| move |gap| first + gap);
    }

    #[inline(always)]
    fn push<S: Simd>(&mut self, simd: S, units: &Units, stretch: Range<usize>) -> Place {
        let (first, symbols, classes) =
            (stretch.start, units.symbols.padded(), units.classes.padded());
        self.decoder.push(
            simd,
            &symbols[first..],
            &classes[first..],
            #[inline(always)]
            |from| self.gaps.vector(simd, first + from),
            stretch.len(),
        )
    }

    #[inline(always)]
    fn decode_waiting(&mut self, model: &Model, scored: &mut Scored) {
        if self.waiting.is_empty() {
            return;
        }
        self.decoder.decode(model);
        for &(first, place) in &self.waiting {
            self.gaps.add_cuts(first, self.decoder.cuts(place), place.len);
            if let Some(scored) = scored {
                scored(first..first + place.len, &mut self.decoder.scores(place));
            }
        }
        self.waiting.clear();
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
        let is_open = |gap: &usize| self.gaps.get(*gap) != Gap::Join;
        let Some(end) = (first + 2..=first + MAX_UNITS).rev().find(is_open) else {
            let end = (first + 1..stop).find(is_open).unwrap_or(stop);
            self.gaps.cut(end);
            return end;
        };
        self.decode_waiting(model, scored);
        self.prefetch(model, units, first..end);
        let place = dispatch!(simd => self.push(simd, units, first..end));
        self.decoder.decode(model);
        let (found, base) = self.decoder.cuts(place);
        let trusted = previous_set(found, |&bits| bits, base + place.len.saturating_sub(OVERLAP))
            .unwrap_or(base);
        // Going at least half way keeps a run of one character from taking many windows.
        let half_way = next_set(found, |&bits| bits, base + place.len.div_ceil(2));
        let settled = half_way.map_or(place.len, |at| place.len.min(at.max(trusted) - base));
        self.gaps.add_cuts(first, (found, base), settled);
        self.gaps.cut(first + settled);
        if let Some(scored) = scored {
            scored(first..first + settled, &mut self.decoder.scores(place));
        }
        self.decoder.clear();
        first + settled
    }
}
