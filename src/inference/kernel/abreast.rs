//! Viterbi for eight short sequences at once, one in each lane.
//!
//! At four states or fewer, a row of states leaves most of a vector empty, and a short sequence
//! ends before the sweep has repaid its setting up.
#![expect(clippy::needless_range_loop, reason = "index loops over register arrays unroll reliably")]

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8, u64x8};

use super::sweep::rescale_below;
use super::traceback::TIE;
use crate::inference::form::Form;
use crate::simd::dispatch;

/// How many sequences go together.
pub(in crate::inference) const ABREAST: usize = 8;
/// The most steps that each may have.
pub(in crate::inference) const MOST_STEPS: usize = 128;

type Row = [f64; 4];

/// A chain's log weights as rows, with a row of moves for each of two or four sources.
pub(in crate::inference) struct Abreast<'a> {
    start: &'a Row,
    moves: &'a [Row],
    end: &'a Row,
    /// For each step, a byte for each state that holds its best source's place among those bytes.
    /// Then, for each step, the place of its state.
    trail: [[u64; ABREAST]; MOST_STEPS],
}

impl<'a> Abreast<'a> {
    pub fn new(start: &'a [f64], moves: &'a [f64], end: &'a [f64]) -> Self {
        let [start, moves, end] = [start, moves, end].map(|values| values.as_chunks().0);
        Self { start: &start[0], moves, end: &end[0], trail: [[0; _]; _] }
    }

    /// Fills `path` for the sequences between these rows of `scores`, and returns their log weights.
    pub fn decode(
        &mut self,
        scores: &[f64],
        bounds: &[usize; ABREAST + 1],
        path: &mut [usize],
    ) -> [f64; ABREAST] {
        let scores = &scores.as_chunks().0[..path.len()];
        let totals = match self.moves.len() {
            2 => dispatch!(simd => self.find_paths::<_, 2>(simd, scores, bounds)),
            _ => dispatch!(simd => self.find_paths::<_, 4>(simd, scores, bounds)),
        };
        for lane in 0..ABREAST {
            for (state, places) in path[bounds[lane]..bounds[lane + 1]].iter_mut().zip(&self.trail)
            {
                *state = (places[lane] / 8) as usize;
            }
        }
        totals
    }

    /// A lane whose sequence has ended runs on over other rows, to no effect.
    #[inline(always)]
    fn find_paths<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        scores: &[Row],
        bounds: &[usize; ABREAST + 1],
    ) -> [f64; ABREAST] {
        let lengths: [u64; ABREAST] =
            std::array::from_fn(|lane| (bounds[lane + 1] - bounds[lane]) as u64);
        let (longest, lengths) =
            (lengths.into_iter().fold(0, u64::max), u64x8::load_array(simd, lengths));
        let (trail, moves) = (&mut self.trail[..longest as usize], &self.moves[..N]);
        let zero = f64x8::splat(simd, 0.0);
        let (mut predicted, mut last, mut offset, mut last_offset) =
            ([zero; N], [zero; N], zero, zero);
        for state in 0..N {
            predicted[state] += self.start[state];
        }
        for (step, sources) in trail.iter_mut().enumerate() {
            let (found, is_last) =
                (columns(simd, scores, bounds, step), lengths.simd_eq(step as u64 + 1));
            let mut reached = predicted;
            for state in 0..N {
                reached[state] += found[state];
            }
            let best = largest(reached);
            let is_low = best.simd_lt(rescale_below(Form::Log)) & best.simd_gt(f64::NEG_INFINITY);
            if is_low.any_true() {
                let taken = is_low.select(best, zero);
                offset += taken;
                for state in 0..N {
                    reached[state] -= taken;
                }
            }
            let mut bytes = u64x8::splat(simd, 0);
            for to in 0..N {
                let mut arriving = reached;
                for from in 0..N {
                    arriving[from] += moves[from][to];
                }
                predicted[to] = largest(arriving);
                bytes |= first_place(simd, arriving, predicted[to], 8 * to);
                last[to] = is_last.select(reached[to], last[to]);
            }
            last_offset = is_last.select(offset, last_offset);
            *sources = bytes.to_array();
        }
        for state in 0..N {
            last[state] += self.end[state];
        }
        let last_place = first_place(simd, last, largest(last), 0);
        let mut place = last_place;
        for (step, sources) in trail.iter_mut().enumerate().rev() {
            let source = u64x8::load_array_ref(simd, sources) >> place & 0xFF;
            place = lengths.simd_gt(step as u64 + 1).select(source, last_place);
            *sources = place.to_array();
        }
        lengths.simd_eq(0).select(zero, largest(last) + last_offset).to_array()
    }
}

/// Each state's score in every lane at one step.
#[inline(always)]
fn columns<S: Simd>(
    simd: S,
    scores: &[Row],
    bounds: &[usize; ABREAST + 1],
    step: usize,
) -> [f64x8<S>; 4] {
    let mut pairs = [f64x8::splat(simd, 0.0); 4];
    for pair in 0..4 {
        let row = |lane: usize| &scores[(bounds[lane] + step).min(scores.len() - 1)];
        let first = f64x4::load_array_ref(simd, row(2 * pair));
        pairs[pair] = first.combine(f64x4::load_array_ref(simd, row(2 * pair + 1)));
    }
    let (low, high) = (pairs[0].deinterleave(pairs[1]), pairs[2].deinterleave(pairs[3]));
    let (even, odd) = (low.0.deinterleave(high.0), low.1.deinterleave(high.1));
    [even.0, odd.0, even.1, odd.1]
}

#[inline(always)]
fn largest<S: Simd, const N: usize>(values: [f64x8<S>; N]) -> f64x8<S> {
    let first = values[0].max(values[1]);
    if N == 2 { first } else { first.max(values[N - 2].max(values[N - 1])) }
}

/// Eight times the lowest index whose value ties with `best`, moved `shift` bits up.
#[inline(always)]
fn first_place<S: Simd, const N: usize>(
    simd: S,
    values: [f64x8<S>; N],
    best: f64x8<S>,
    shift: usize,
) -> u64x8<S> {
    let mut first = u64x8::splat(simd, (8 * (N as u64 - 1)) << shift);
    for index in (0..N - 1).rev() {
        first = values[index]
            .simd_ge(best - TIE)
            .select(u64x8::splat(simd, (8 * index as u64) << shift), first);
    }
    first
}
