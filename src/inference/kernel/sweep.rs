//! The one recursion: `predicted[t + 1] = (predicted[t] * scores[t]) * matrix`.
//!
//! Forward it gives α without its last score, backward on the transposed matrix it gives β, and
//! in max-plus arithmetic it is Viterbi's pass.
#![expect(clippy::needless_range_loop, reason = "index loops over register arrays unroll reliably")]

use std::f64::consts::LN_2;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};

use super::LOCKSTEP;
use super::arithmetic::{Arithmetic, MaxPlus, Numbers, Scaled, Wide};
use super::schedule::{Schedule, Turn, extent};
use super::transitions::{Dense, Listed, Transitions};
use crate::inference::chain::Packed;
use crate::inference::form::{Extended, Form, pow2};
use crate::inference::packing::{Direction, Layout};
use crate::simd::dispatch;
use crate::simd::math::Vector;

/// Underflow loses terms under 1e-307. While every predicted state is above this, they are
/// beneath its rounding error, so the scaled form is exact.
pub(in crate::inference) const EXACT_ABOVE: f64 = 1e-270;

/// A row is rescaled when any scaled state, or the best wide power or logarithm, is under this.
pub(in crate::inference) const fn rescale_below(form: Form) -> f64 {
    match form {
        Form::Scaled => 1e-120,
        Form::Wide => -1e9,
        Form::Log => -256.0,
    }
}

/// The rows that a recursion works on.
pub(in crate::inference) struct Sweep<'a> {
    pub form: Form,
    pub direction: Direction,
    pub layout: &'a Layout,
    pub packed: &'a Packed,
    /// Rescaling multiplies a row of scores, so a later pass over them needs none of its own.
    pub scores: &'a mut [f64],
    /// The logarithm divided out of each row of scores; minus infinity where no path survives.
    /// Without offsets, nothing is rescaled.
    pub offsets: Option<&'a mut [f64]>,
    /// The first row of each run is given; the others are computed.
    pub predicted: &'a mut [f64],
    /// Room for `2 * LOCKSTEP` rows.
    pub spare: &'a mut [f64],
}

type Runs<'a> = &'a mut dyn Iterator<Item = Range<usize>>;

impl Sweep<'_> {
    /// Runs the recursion over each run of rows. False means that the scaled form lost a state.
    #[inline(always)]
    pub fn run(&mut self, mut runs: impl ExactSizeIterator<Item = Range<usize>>) -> bool {
        if runs.len() == 1 && self.layout.width == 4 && self.form != Form::Wide {
            let run = runs.next().unwrap_or_default();
            return match (self.form, self.layout.dense_depth) {
                (Form::Scaled, Some(2)) => self.only_run::<Scaled, 2>(run),
                (Form::Scaled, _) => self.only_run::<Scaled, 4>(run),
                (_, Some(2)) => self.only_run::<MaxPlus, 2>(run),
                _ => self.only_run::<MaxPlus, 4>(run),
            };
        }
        self.scheduled(&mut runs)
    }

    /// At four states or fewer, a schedule costs as much as a dozen steps.
    #[inline(always)]
    fn only_run<A: Arithmetic, const DEPTH: usize>(&mut self, run: Range<usize>) -> bool {
        dispatch!(simd => self.lone_run::<_, f64x4<_>, A, DEPTH>(simd, run))
    }

    /// Runs it over one run of rows that are one vector each, and are not wide.
    #[inline(always)]
    pub fn lone_run<S: Simd, V: Vector<S>, A: Arithmetic, const DEPTH: usize>(
        &mut self,
        simd: S,
        run: Range<usize>,
    ) -> bool {
        let matrix = Dense::<DEPTH>::new(self.layout, &self.packed.weights);
        let (row, steps) = extent(run, self.direction, self.checked_rows::<A, _>(&matrix, V::LEN));
        // SAFETY: the run stays within the rows, and the sizes have been checked.
        unsafe { self.steps::<S, V, A, _, 1>(simd, &matrix, [row], steps) }
    }

    #[inline(never)]
    fn scheduled(&mut self, runs: Runs) -> bool {
        match (self.form, self.layout.dense_depth) {
            (Form::Scaled, _) => self.any_shape::<Scaled>(runs),
            (Form::Log, _) => self.any_shape::<MaxPlus>(runs),
            (Form::Wide, Some(2)) => self.narrow::<Wide, 2>(runs),
            (Form::Wide, Some(4)) => self.narrow::<Wide, 4>(runs),
            (Form::Wide, _) => self.listed::<Wide>(runs),
        }
    }

    #[inline]
    fn any_shape<A: Arithmetic>(&mut self, runs: Runs) -> bool {
        match self.layout.dense_depth {
            Some(2) => self.narrow::<A, 2>(runs),
            Some(4) => self.narrow::<A, 4>(runs),
            Some(8) => self.dense::<A, 8>(runs),
            Some(_) => self.dense::<A, 0>(runs),
            None => self.listed::<A>(runs),
        }
    }

    #[inline]
    fn narrow<A: Arithmetic, const DEPTH: usize>(&mut self, runs: Runs) -> bool {
        dispatch!(simd => {
            let matrix = Dense::<DEPTH>::new(self.layout, &self.packed.weights);
            self.all_runs::<_, f64x4<_>, A, _>(simd, &matrix, runs)
        })
    }

    fn dense<A: Arithmetic, const DEPTH: usize>(&mut self, runs: Runs) -> bool {
        let matrix = Dense::<DEPTH>::new(self.layout, &self.packed.weights);
        dispatch!(simd => self.all_runs::<_, f64x8<_>, A, _>(simd, &matrix, runs))
    }

    fn listed<A: Arithmetic>(&mut self, runs: Runs) -> bool {
        let matrix = Listed { layout: self.layout, weights: &self.packed.weights };
        dispatch!(simd => self.all_runs::<_, f64x8<_>, A, _>(simd, &matrix, runs))
    }

    /// Checks the sizes that [`Self::steps`] relies on, and returns how many rows there are.
    #[inline(always)]
    fn checked_rows<A: Arithmetic, M: Transitions>(&self, matrix: &M, lanes: usize) -> usize {
        let stride = matrix.width() * A::PLANES;
        assert!(lanes == self.layout.lanes() && self.packed.flat.len() == stride);
        assert!(self.packed.weights.len() == self.layout.sources.len() * lanes * A::PLANES);
        assert!(
            self.spare.len() >= 2 * LOCKSTEP * stride && (!M::IS_NARROW || matrix.width() == lanes)
        );
        self.scores.len().min(self.predicted.len()) / stride
    }

    #[inline(always)]
    fn all_runs<S: Simd, V: Vector<S>, A: Arithmetic, M: Transitions>(
        &mut self,
        simd: S,
        matrix: &M,
        runs: Runs,
    ) -> bool {
        let rows = self.checked_rows::<A, M>(matrix, V::LEN);
        let longest = if A::FORM == Form::Wide {
            Wide::steps_between_tidying(self.layout.states)
        } else {
            usize::MAX
        };
        for turn in Schedule::new(runs, self.direction, rows, longest) {
            // SAFETY: the schedule stays within `rows`, and the sizes have been checked.
            let exact = unsafe {
                match turn {
                    Turn::Together(rows, steps) => {
                        self.steps::<S, V, A, _, LOCKSTEP>(simd, matrix, rows, steps)
                    }
                    Turn::Alone(row, steps) => {
                        self.steps::<S, V, A, _, 1>(simd, matrix, [row], steps)
                    }
                }
            };
            if !exact {
                return false;
            }
        }
        true
    }

    /// Computes the `steps` rows that follow each of `rows`.
    ///
    /// # Safety
    /// All those rows lie within `scores` and `predicted`, `spare` holds `2 * G` rows, the
    /// packed chain is in `A`'s form with `V`'s lanes, and a narrow row is one vector.
    #[inline(always)]
    unsafe fn steps<S: Simd, V: Vector<S>, A: Arithmetic, M: Transitions, const G: usize>(
        &mut self,
        simd: S,
        matrix: &M,
        rows: [usize; G],
        mut steps: usize,
    ) -> bool {
        let width = matrix.width();
        let stride = width * A::PLANES;
        let advance =
            if self.direction == Direction::Forward { stride } else { stride.wrapping_neg() };
        let (guarded, flat) = (self.offsets.is_some(), self.packed.flat.as_ptr());
        let limit = V::splat(simd, rescale_below(A::FORM));
        let healthy = V::splat(simd, if A::FORM == Form::Scaled { 0.0 } else { f64::NEG_INFINITY });
        let mut at = rows;
        for g in 0..G {
            at[g] *= stride;
        }
        loop {
            // Taken afresh, since rescaling borrows the same rows.
            let (scores, predicted) = (self.scores.as_ptr(), self.predicted.as_mut_ptr());
            // A lone narrow row stays in registers, where its next step need not wait for memory.
            let (mut lone, is_lone) = ([0.0; 2 * 8], G == 1 && M::IS_NARROW);
            let mut current = if is_lone { lone.as_mut_ptr() } else { self.spare.as_mut_ptr() };
            let mut health = [healthy; G];
            // SAFETY: `at` holds starts of promised rows, columns stay under `width`, and
            // `current` and `next` are the halves of `spare`, or one place for narrow rows.
            unsafe {
                let mut next = if M::IS_NARROW { current } else { current.add(G * stride) };
                for g in 0..G {
                    for column in (0..width).step_by(V::LEN) {
                        let before = A::load::<S, V>(simd, predicted.add(at[g] + column), width);
                        let after = A::tidy(A::times(
                            before,
                            A::load(simd, scores.add(at[g] + column), width),
                        ));
                        A::store(after, current.add(g * stride + column), width);
                        // A given scaled row is exact, zeros and all.
                        if A::FORM != Form::Scaled {
                            health[g] = health[g].max(after.power);
                        }
                    }
                }
                while !(guarded && is_out_of_range::<S, V, A, G>(health, limit)) {
                    if steps == 0 {
                        return true;
                    }
                    steps -= 1;
                    health = [healthy; G];
                    for g in 0..G {
                        at[g] = at[g].wrapping_add(advance);
                    }
                    matrix.multiply::<S, V, A, G>(
                        simd,
                        current,
                        steps,
                        #[inline(always)]
                        |g, column, before: Numbers<V>| {
                            A::store(before, predicted.add(at[g] + column), width);
                            let after =
                                A::times(before, A::load(simd, scores.add(at[g] + column), width));
                            A::store(after, next.add(g * stride + column), width);
                            if A::FORM == Form::Scaled {
                                // Padding is zero for ever, so it has no limit to stay above.
                                let is_state = A::load::<S, V>(simd, flat.add(column), 0).value;
                                health[0] = is_state.mul_add(-limit, before.value).min(health[0]);
                            } else {
                                health[g] = health[g].max(after.power);
                            }
                        },
                    );
                    (current, next) = (next, current);
                }
            }
            for g in 0..G {
                if !self.rescale(at[g] / stride) {
                    return false;
                }
            }
        }
    }

    /// Brings a row back into range through its scores. False if the scaled form is not exact.
    #[inline(never)]
    fn rescale(&mut self, row: usize) -> bool {
        let (form, states, stride) = (self.form, self.layout.states, self.packed.flat.len());
        let predicted = &mut self.predicted[row * stride..][..stride];
        let scores = &mut self.scores[row * stride..][..stride];
        let Some(offset) = self.offsets.as_deref_mut().map(|offsets| &mut offsets[row]) else {
            return true;
        };
        if form == Form::Scaled {
            let (mut least, mut most) = (f64::INFINITY, 0.0);
            for &value in &predicted[..states] {
                least = if value < least { value } else { least };
                most = if value > most { value } else { most };
            }
            let power = Extended::new(most).1;
            scores.iter_mut().for_each(|score| *score *= pow2(-power));
            *offset += power * LN_2;
            return least >= EXACT_ABOVE;
        }
        let powers = stride - self.layout.width;
        let best = (powers..powers + states)
            .map(|at| predicted[at] + scores[at])
            .fold(f64::NEG_INFINITY, f64::max);
        if Extended(1.0, best).is_zero() {
            // No path survives. Starting afresh lets the other lanes, and validation, go on.
            predicted.copy_from_slice(&self.packed.flat);
            form.fill(scores, 1.0);
            *offset = f64::NEG_INFINITY;
        } else if best < 0.5 * rescale_below(form) {
            scores[powers..].iter_mut().for_each(|score| *score -= best);
            *offset += if form == Form::Wide { best * LN_2 } else { best };
        }
        true
    }
}

#[inline(always)]
fn is_out_of_range<S: Simd, V: Vector<S>, A: Arithmetic, const G: usize>(
    health: [V; G],
    limit: V,
) -> bool {
    if A::FORM == Form::Scaled {
        return health[0].simd_lt(0.0).any_true();
    }
    let mut any = false;
    for g in 0..G {
        any |= health[g].simd_ge(limit).all_false();
    }
    any
}
