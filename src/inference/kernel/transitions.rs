//! Rows times the transition matrix: dense as a matrix product, sparse from lists.
#![expect(clippy::needless_range_loop, reason = "index loops over register arrays unroll reliably")]

use fearless_simd::prelude::*;

use super::arithmetic::{Arithmetic, Numbers};
use crate::inference::packing::Layout;
use crate::simd::math::{Vector, has_many_registers};

/// One step of the chain.
pub(super) trait Transitions {
    /// Whether a row is one vector, so that a step reads all of it before it writes any.
    const IS_NARROW: bool = false;

    /// The padded number of states.
    fn width(&self) -> usize;

    /// Multiplies `G` consecutive rows by the matrix, and calls `emit(row, column, numbers)` once for
    /// each vector of each product. Successive `step`s may take the columns in different orders.
    ///
    /// # Safety
    /// `rows` points to `G` rows of `width` numbers, the weights were packed in `A`'s form,
    /// and `V` has the layout's number of lanes.
    unsafe fn multiply<S: Simd, V: Vector<S>, A: Arithmetic, const G: usize>(
        &self,
        simd: S,
        rows: *const f64,
        step: usize,
        emit: impl FnMut(usize, usize, Numbers<V>),
    );
}

/// Numbers at `start + index * apart + k * step`, with any powers `plane` further on.
#[derive(Clone, Copy)]
pub(super) struct Strided {
    pub start: *const f64,
    pub apart: usize,
    pub step: usize,
    pub plane: usize,
}

/// The sums over `k < depth` of `left[g][k]` times the vector `right[t][k]`, kept in registers.
///
/// # Safety
/// Every number and vector named above is readable.
#[inline(always)]
pub(super) unsafe fn product<
    S: Simd,
    V: Vector<S>,
    A: Arithmetic,
    const G: usize,
    const T: usize,
>(
    simd: S,
    left: Strided,
    right: Strided,
    depth: usize,
) -> [[Numbers<V>; T]; G] {
    // Enough independent sums to cover the latency of a multiply-add.
    let parts = const { 8 * S::f64s::LEN / V::LEN / A::PLANES / (G * T) }.clamp(1, V::LEN / 2);
    let mut sums = [[[A::zero::<S, V>(simd); T]; G]; 4];
    macro_rules! add_terms {
        ($part:expr, $k:expr, $is_first:expr) => {
            for t in 0..T {
                // SAFETY: `k < depth`, `t < T` and `g < G`, which the caller promised are readable.
                unsafe {
                    let b = A::load(
                        simd,
                        right.start.add(t * right.apart + $k * right.step),
                        right.plane,
                    );
                    for g in 0..G {
                        let a = A::spread(
                            simd,
                            left.start.add(g * left.apart + $k * left.step),
                            left.plane,
                        );
                        let sum = &mut sums[$part][g][t];
                        *sum = if $is_first { A::times(a, b) } else { A::times_plus(a, b, *sum) };
                    }
                }
            }
        };
    }
    let mut k = 0;
    if depth >= parts {
        for part in 0..parts {
            add_terms!(part, part, true);
        }
        k = parts;
        while k + parts <= depth {
            for part in 0..parts {
                add_terms!(part, k + part, false);
            }
            k += parts;
        }
    }
    while k < depth {
        add_terms!(0, k, false);
        k += 1;
    }
    for (into, from) in [(0, 1), (2, 3), (0, 2)] {
        if from < parts {
            for g in 0..G {
                for t in 0..T {
                    sums[into][g][t] = A::plus(sums[into][g][t], sums[from][g][t]);
                }
            }
        }
    }
    sums[0]
}

/// A dense matrix. `DEPTH` is its padded number of states if that is at most 8, and otherwise 0.
pub(super) struct Dense<const DEPTH: usize> {
    width: usize,
    depth: usize,
    weights: *const f64,
}

impl<const DEPTH: usize> Dense<DEPTH> {
    #[inline(always)]
    pub fn new(layout: &Layout, weights: &[f64]) -> Self {
        let depth =
            layout.dense_depth.filter(|&depth| if DEPTH == 0 { depth > 8 } else { depth == DEPTH });
        Self {
            width: layout.width,
            depth: depth.expect("a dense layout of this depth"),
            weights: weights.as_ptr(),
        }
    }
}

impl<const DEPTH: usize> Transitions for Dense<DEPTH> {
    const IS_NARROW: bool = DEPTH != 0;

    #[inline(always)]
    fn width(&self) -> usize {
        if DEPTH == 0 { self.width } else { DEPTH.max(4) }
    }

    #[inline(always)]
    unsafe fn multiply<S: Simd, V: Vector<S>, A: Arithmetic, const G: usize>(
        &self,
        simd: S,
        rows: *const f64,
        step: usize,
        mut emit: impl FnMut(usize, usize, Numbers<V>),
    ) {
        let (width, depth) = (self.width(), if DEPTH == 0 { self.depth } else { DEPTH });
        let left = Strided { start: rows, apart: width * A::PLANES, step: 1, plane: width };
        // Turning back at each step starts on the part of a large matrix that is still in the cache.
        let (turns_back, step) = (step % 2 == 1, V::LEN * A::PLANES);
        let mut done = 0;
        macro_rules! panels {
            ($count:literal) => {
                let (panel, first) = ($count * V::LEN, done);
                done += (width - first) / panel * panel;
                for along in (first..done).step_by(panel) {
                    let column = if turns_back { first + done - panel - along } else { along };
                    // SAFETY: these panels end within `width`, and each has `depth` entries.
                    let sums = unsafe {
                        let start = self.weights.add(column * depth * A::PLANES);
                        let right = Strided { start, apart: depth * step, step, plane: V::LEN };
                        product::<S, V, A, G, $count>(simd, left, right, depth)
                    };
                    for t in 0..$count {
                        for g in 0..G {
                            emit(g, column + t * V::LEN, sums[g][t]);
                        }
                    }
                }
            };
        }
        if const { DEPTH == 0 } && (G == 1 || has_many_registers::<S>()) {
            panels!(4);
            panels!(2);
        }
        panels!(1);
    }
}

/// Any layout, read entry by entry: the cost follows the number of non-zeros.
pub(super) struct Listed<'a> {
    pub layout: &'a Layout,
    pub weights: &'a [f64],
}

impl Transitions for Listed<'_> {
    #[inline(always)]
    fn width(&self) -> usize {
        self.layout.width
    }

    #[inline(always)]
    unsafe fn multiply<S: Simd, V: Vector<S>, A: Arithmetic, const G: usize>(
        &self,
        simd: S,
        rows: *const f64,
        _step: usize,
        mut emit: impl FnMut(usize, usize, Numbers<V>),
    ) {
        let width = self.width();
        let sources = self.layout.sources.as_ptr();
        for (index, panel) in self.layout.panels.iter().enumerate() {
            let mut sums = [A::zero::<S, V>(simd); G];
            macro_rules! add_entries {
                ($entries:expr, $read:ident, turned: $is_turned:literal, first: $is_first:literal) => {
                    for entry in $entries {
                        // SAFETY: a panel's entries have sources and weights, and a source, a run of
                        // sources, or the vector that a turned run wraps round in, lies within `width`.
                        unsafe {
                            let weight = A::load(
                                simd,
                                self.weights.as_ptr().add(entry * V::LEN * A::PLANES),
                                V::LEN,
                            );
                            let source = *sources.add(entry) as usize;
                            let turn = if $is_turned { source % V::LEN } else { 0 };
                            let mut from = sums;
                            for g in 0..G {
                                from[g] = A::$read(simd, rows.add(source - turn + g * width * A::PLANES), width);
                            }
                            let from = Numbers::turned(from, turn);
                            for g in 0..G {
                                sums[g] = match $is_first {
                                    true => A::times(from[g], weight),
                                    false => A::times_plus(from[g], weight, sums[g]),
                                };
                            }
                        }
                    }
                };
            }
            // In the wide form, adding to zero costs as much as any other sum.
            let second = panel.turned.min(panel.runs + 1);
            add_entries!(panel.runs..second, load, turned: false, first: true);
            add_entries!(second..panel.turned, load, turned: false, first: false);
            add_entries!(panel.turned..panel.end, load, turned: true, first: false);
            add_entries!(panel.first..panel.runs, spread, turned: false, first: false);
            for g in 0..G {
                emit(g, index * V::LEN, sums[g]);
            }
        }
    }
}
