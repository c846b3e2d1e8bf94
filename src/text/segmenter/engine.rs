//! The one path from text to tokens: rules, then Viterbi, then the mode.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::Simd;

use super::refine::Refiner;
use super::source::{Breaks, Buffers, Text};
use super::{Mode, Segmenter, Span};
use crate::Result;
use crate::inference::{LogScores, Trellis};
use crate::simd::dispatch;
use crate::text::model::alphabet::Class;
use crate::text::model::decode::{Decoder, FORBIDDEN};
use crate::text::model::track::MAX_UNITS;
use crate::text::model::{END, Model, SINGLE, STATES};
use crate::text::pages::{likely_tokens, make_room};
use crate::text::rules::phrases::Matcher;
use crate::text::rules::units::{Gap, Units};

/// The end of a window lacks its right context, so this many units are decoded again in the next.
const OVERLAP: usize = 32;
/// Working space that has grown past this many units is freed after use.
const KEPT_UNITS: usize = 1 << 16;

/// Sees the units whose tokens each window settled, and the decoder just after it.
type Scored<'a> = &'a mut dyn FnMut(Range<usize>, &Decoder);

/// Working space, kept for each thread.
#[derive(Default)]
pub struct Scratch {
    buffers: Buffers,
    block: Block,
    tokens: Vec<Span>,
}

#[derive(Default)]
struct Block {
    units: Units,
    matcher: Matcher,
    decoder: Decoder,
}

impl Scratch {
    /// Out of line, or every call would probe a stack frame large enough to build one in.
    #[cold]
    #[inline(never)]
    fn boxed() -> Box<Self> {
        Box::default()
    }

    pub fn with<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        thread_local!(static SPARE: Cell<Option<Box<Scratch>>> = const { Cell::new(None) });
        let mut scratch = SPARE.take().unwrap_or_else(Self::boxed);
        let result = work(&mut scratch);
        if scratch.block.units.starts.capacity() <= KEPT_UNITS {
            SPARE.set(Some(scratch));
        }
        result
    }
}

impl Segmenter {
    pub(super) fn breaks(&self) -> Breaks {
        let alphabet = &self.model.alphabet;
        let full_stop = alphabet.plain('。'.into()).map(|symbol| alphabet.class(symbol));
        Breaks {
            after_full_stop: full_stop == Some(Class::FullStop) && !self.phrases.has_full_stop,
            after_blank: !self.phrases.has_blank,
        }
    }

    /// Appends the tokens of `range`, which must begin and end at breaks.
    pub(super) fn push_spans<T: Text + ?Sized>(
        &self,
        text: &T,
        range: Range<usize>,
        mode: Mode,
        scratch: &mut Scratch,
        spans: &mut Vec<Span>,
    ) {
        for range in self.breaks().blocks(text, range) {
            let base = range.start;
            let (codes, offsets) = text.decode(range, &mut scratch.buffers);
            let block = &mut scratch.block;
            self.apply_rules(codes, block);
            let first = spans.len();
            make_room(spans, likely_tokens(block.units.len()));
            if mode == Mode::Default && !self.phrases.has_removed {
                block.find_tokens(&self.model, true, spans, &mut |_, _| ());
            } else {
                let tokens = &mut scratch.tokens;
                tokens.clear();
                block.find_tokens(&self.model, false, tokens, &mut |_, _| ());
                Refiner { segmenter: self, codes, units: &block.units, spans }.refine(tokens, mode);
            }
            let found = spans[first..].as_flattened_mut().iter_mut();
            match offsets {
                Some(offsets) => found.for_each(|at| *at = base + offsets[*at]),
                None if base > 0 => found.for_each(|at| *at += base),
                None => {}
            }
        }
    }

    fn apply_rules(&self, codes: &[u32], block: &mut Block) {
        let scan = |units: &mut Units| units.scan(&self.model.alphabet, codes);
        if self.phrases.has_forced {
            self.phrases.force(codes, &mut block.units, &mut block.matcher, scan);
        } else {
            scan(&mut block.units);
        }
    }

    /// For each place between two code points, the probability that a token ends there.
    pub fn boundary_probabilities(&self, codes: &[u32]) -> Result<Vec<f64>> {
        let mut probabilities = vec![0.0; codes.len() + 1];
        let (mut chain, temperature) = (self.model.chain(), f64::from(self.model.temperature));
        chain.weights_mut().for_each(|weight| *weight /= temperature);
        let (chain, scale) = (chain.prepare()?, f64::from(self.model.scale) * temperature);
        let in_nats = |score: i16| {
            if score == FORBIDDEN { f64::NEG_INFINITY } else { f64::from(score) / scale }
        };
        let mut block = Box::<Block>::default();
        for range in self.breaks().blocks(codes, 0..codes.len()) {
            crate::interrupt::check()?;
            let (codes, probabilities) = (&codes[range.clone()], &mut probabilities[range.start..]);
            self.apply_rules(codes, &mut block);
            let (mut tokens, mut windows, mut scores, mut bounds) =
                (vec![], vec![], vec![], vec![0]);
            block.find_tokens(&self.model, false, &mut tokens, &mut |settled, decoder| {
                scores.extend(decoder.scores().map(in_nats));
                bounds.push(scores.len() / STATES);
                windows.push(settled);
            });
            let mut posterior = vec![0.0; scores.len()];
            Trellis::new(&chain, &LogScores::new(&scores, STATES), &bounds)
                .posterior(&mut posterior)?;
            let units = &block.units;
            tokens.iter().for_each(|&[_, end]| probabilities[units.starts[end]] = 1.0);
            for (settled, first) in windows.into_iter().zip(bounds) {
                for (gap, states) in (settled.start + 1..=settled.end)
                    .zip(posterior[first * STATES..].chunks(STATES))
                {
                    if units.gaps[gap] == Gap::Free {
                        probabilities[units.starts[gap]] = (states[END] + states[SINGLE]).min(1.0);
                    }
                }
            }
            if self.phrases.has_removed {
                let spans = &mut Vec::new();
                let mut refiner = Refiner { segmenter: self, codes, units, spans };
                refiner.for_each_forced_cut(&tokens, |at| probabilities[at] = 1.0);
            }
        }
        probabilities.pop();
        Ok(probabilities.split_off(probabilities.len().min(1)))
    }
}

impl Block {
    /// Appends the best path's tokens, as ranges of code points or else of units.
    fn find_tokens(
        &mut self,
        model: &Model,
        in_codes: bool,
        tokens: &mut Vec<Span>,
        scored: Scored,
    ) {
        dispatch!(simd => self.decode_windows(simd, model, in_codes, tokens, scored));
    }

    #[inline(always)]
    fn decode_windows<S: Simd>(
        &mut self,
        simd: S,
        model: &Model,
        in_codes: bool,
        tokens: &mut Vec<Span>,
        scored: Scored,
    ) {
        let Self { units, decoder, .. } = self;
        let starts = &units.starts[..];
        let offset = |unit: usize| if in_codes { starts[unit] } else { unit };
        let (mut first, mut stop) = (0, 0);
        while first < units.len() {
            if stop <= first {
                stop = stretch_end(units, first);
                if !units.gaps[first + 1..stop].contains(&Gap::Free) {
                    // The rules have settled everything, as they do in most text that is not Chinese.
                    for end in (first + 1..=stop).filter(|&gap| units.gaps[gap] == Gap::Cut) {
                        tokens.push([offset(std::mem::replace(&mut first, end)), offset(end)]);
                    }
                    continue;
                }
            }
            let mut end = stop.min(first + MAX_UNITS);
            while units.gaps[end] == Gap::Join && end > first + 1 {
                end -= 1;
            }
            if end - first == 1 {
                let end = (end..stop).find(|&gap| units.gaps[gap] != Gap::Join).unwrap_or(stop);
                tokens.push([offset(std::mem::replace(&mut first, end)), offset(end)]);
                continue;
            }
            let (symbols, classes) = (&units.symbols[first..end], &units.classes[first..end]);
            let mut ends = decoder.decode(simd, model, symbols, classes, &units.gaps[first..end]);
            if end < stop {
                let trusted =
                    ends.partition_point(|&len| first + usize::from(len) + OVERLAP <= end);
                // Going at least half way keeps a run of one character from taking many windows.
                let half = ends.partition_point(|&len| 2 * usize::from(len) < end - first) + 1;
                ends = &ends[..trusted.max(half)];
            }
            let (mut start, settled) = (offset(first), first + usize::from(ends[ends.len() - 1]));
            tokens.extend(ends.iter().map(|&len| {
                let end = offset(first + usize::from(len));
                [std::mem::replace(&mut start, end), end]
            }));
            scored(first..settled, decoder);
            first = settled;
        }
    }
}

/// The end of the units that the model reads together: white space stands apart, and a full stop
/// ends them, unless a user's word holds it.
#[inline(always)]
fn stretch_end(units: &Units, first: usize) -> usize {
    // Text with spaces is mostly stretches of one unit, which are not worth a search.
    if units.gaps[first + 1] == Gap::Cut
        && units.classes[first..].iter().take(2).any(|&class| class == Class::Space)
    {
        return first + 1;
    }
    let mut from = first;
    let classes: &[u8] = bytemuck::cast_slice(&units.classes);
    while let Some(found) =
        memchr::memchr2(Class::Space as u8, Class::FullStop as u8, &classes[from..])
    {
        let at = from + found;
        if units.classes[at] == Class::Space && at > first && units.gaps[at] == Gap::Cut {
            return at;
        }
        if units.gaps[at + 1] == Gap::Cut {
            return at + 1;
        }
        from = at + 1;
    }
    units.len()
}
