//! The one path from text to tokens: rules, then Viterbi, then the mode.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::Simd;

use super::cuts::{Cutter, Scored};
use super::refine::Refiner;
use super::source::{Breaks, Buffers, Text};
use super::{Mode, Segmenter, Span};
use crate::Result;
use crate::inference::{LogScores, Trellis};
use crate::simd::dispatch;
use crate::text::bits::WORD;
use crate::text::model::decode::FORBIDDEN;
use crate::text::model::{END, SINGLE, STATES};
use crate::text::rules::forcing::Matcher;
use crate::text::rules::gaps::Gap;
use crate::text::rules::units::Units;

/// Working space that has grown past this many units is freed after use.
const KEPT_UNITS: usize = 1 << 16;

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
    cutter: Cutter,
}

impl Scratch {
    /// Out of line, or every call would probe a stack frame large enough to build one in.
    #[cold]
    #[inline(never)]
    fn boxed() -> Box<(Self, Vec<Span>)> {
        Box::default()
    }

    /// Lends this thread's space, and an empty list.
    pub fn with<R>(work: impl FnOnce(&mut Self, &mut Vec<Span>) -> R) -> R {
        type Spare = Option<Box<(Scratch, Vec<Span>)>>;
        thread_local!(static SPARE: RefCell<Spare> = const { RefCell::new(None) });
        SPARE.with_borrow_mut(|spare| {
            // Taken out, so that a panic leaves nothing half done behind.
            let mut taken = spare.take().unwrap_or_else(Self::boxed);
            let (scratch, spans) = &mut *taken;
            spans.clear();
            let result = work(scratch, spans);
            if scratch.block.units.starts.capacity().max(spans.capacity()) <= KEPT_UNITS {
                *spare = Some(taken);
            }
            result
        })
    }
}

impl Segmenter {
    pub(super) fn breaks(&self) -> Breaks<'_> {
        Breaks { alphabet: &self.model.alphabet, phrases: &self.phrases }
    }

    /// Appends the tokens of `range`, which must begin and end at breaks.
    #[inline]
    pub(super) fn push_spans<T: Text + ?Sized>(
        &self,
        text: &T,
        range: Range<usize>,
        mode: Mode,
        scratch: &mut Scratch,
        spans: &mut Vec<Span>,
    ) {
        dispatch!(simd => for range in self.breaks().blocks(text, range) {
            self.push_block(simd, text, range, mode, scratch, spans);
        });
    }

    #[inline(always)]
    fn push_block<S: Simd, T: Text + ?Sized>(
        &self,
        simd: S,
        text: &T,
        range: Range<usize>,
        mode: Mode,
        scratch: &mut Scratch,
        spans: &mut Vec<Span>,
    ) {
        let base = range.start;
        let (codes, offsets) = text.decode(simd, range, &mut scratch.buffers);
        let block = &mut scratch.block;
        self.find_cuts(simd, codes, block, None);
        let Block { units, cutter, .. } = block;
        if mode == Mode::Default && !self.phrases.has_removed {
            let starts = |first: usize| &units.starts.padded()[first..][..WORD];
            match offsets {
                Some(offsets) => cutter.push_tokens(spans, |first| {
                    let starts = starts(first);
                    move |gap| base + offsets[starts[gap]]
                }),
                None => cutter.push_tokens(spans, |first| {
                    let starts = starts(first);
                    move |gap| base + starts[gap]
                }),
            }
            return;
        }
        let (first, tokens) = (spans.len(), &mut scratch.tokens);
        tokens.clear();
        cutter.push_unit_ranges(tokens);
        Refiner { segmenter: self, codes, units, gaps: &cutter.gaps, spans }.refine(tokens, mode);
        let found = spans[first..].as_flattened_mut().iter_mut();
        match offsets {
            Some(offsets) => found.for_each(|at| *at = base + offsets[*at]),
            None if base > 0 => found.for_each(|at| *at += base),
            None => {}
        }
    }

    #[inline(always)]
    fn find_cuts<S: Simd>(&self, simd: S, codes: &[u32], block: &mut Block, scored: Scored) {
        let (model, Block { units, matcher, cutter }) = (&*self.model, block);
        let forced = if self.phrases.has_forced {
            matcher.find(&self.phrases, codes, units, |units| {
                units.scan(&model.alphabet, codes);
                cutter.begin(model, units);
            })
        } else {
            units.scan_with(simd, &model.alphabet, codes);
            cutter.begin(model, units);
            &[]
        };
        cutter.find_cuts(simd, model, units, forced, scored);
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
            let (mut tokens, mut windows, mut scores, mut bounds) =
                (vec![], vec![], vec![], vec![0]);
            let mut keep = |settled, found: &mut dyn Iterator<Item = i16>| {
                scores.extend(found.map(in_nats));
                bounds.push(scores.len() / STATES);
                windows.push(settled);
            };
            dispatch!(simd => self.find_cuts(simd, codes, &mut block, Some(&mut keep)));
            block.cutter.push_unit_ranges(&mut tokens);
            let mut posterior = vec![0.0; scores.len()];
            Trellis::new(&chain, &LogScores::new(&scores, STATES), &bounds)
                .posterior(&mut posterior)?;
            let (units, gaps) = (&block.units, &block.cutter.gaps);
            tokens.iter().for_each(|&[_, end]| probabilities[units.starts[end]] = 1.0);
            for (settled, first) in windows.into_iter().zip(bounds) {
                for (gap, states) in (settled.start + 1..=settled.end)
                    .zip(posterior[first * STATES..].chunks(STATES))
                {
                    if gaps.get(gap) == Gap::Free {
                        probabilities[units.starts[gap]] = (states[END] + states[SINGLE]).min(1.0);
                    }
                }
            }
            if self.phrases.has_removed {
                let spans = &mut Vec::new();
                let mut refiner = Refiner { segmenter: self, codes, units, gaps, spans };
                refiner.for_each_forced_cut(&tokens, |at| probabilities[at] = 1.0);
            }
        }
        probabilities.pop();
        Ok(probabilities.split_off(probabilities.len().min(1)))
    }
}
