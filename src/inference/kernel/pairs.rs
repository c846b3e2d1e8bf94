//! Expected transition counts, as one matrix product over time.
#![expect(clippy::needless_range_loop, reason = "index loops over register arrays unroll reliably")]

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};

use super::arithmetic::{Arithmetic, Numbers, Scaled, Wide};
use super::transitions::{Strided, has_many_registers, product};
use crate::inference::form::Form;
use crate::inference::packing::Layout;
use crate::simd::dispatch;
use crate::simd::math::Vector;

/// The most panels that are summed together, and the most steps in a block whose rows have as many.
const WIDEST: usize = 4;
const DENSE_STEPS: usize = 64;

#[repr(align(64))]
struct Panels([MaybeUninit<[f64; WIDEST * 8]>; DENSE_STEPS]);

/// Adds `weights[i][j] * Σ alpha[t][i] * ahead[t][j]` to `counts`, which is in the forward layout.
pub(in crate::inference) fn count_pairs(
    form: Form,
    layout: &Layout,
    weights: &[f64],
    alpha: &[f64],
    ahead: &[f64],
    counts: &mut [f64],
) {
    let stride = layout.width * form.planes();
    assert!(alpha.len() == ahead.len() && counts.len() == layout.sources.len() * layout.lanes());
    assert_eq!(weights.len(), counts.len() * form.planes());
    // Enough steps to repay the pass over the counts, and few enough to stay in cache.
    let block =
        (2048 / stride).max(if layout.dense_depth.is_some() { DENSE_STEPS } else { 16 }) * stride;
    for (alpha, ahead) in alpha.chunks(block).zip(ahead.chunks(block)) {
        let mut block = Block { layout, weights, alpha, ahead, counts };
        match (form, layout.width) {
            (Form::Wide, 4) => dispatch!(simd => block.add::<_, f64x4<_>, Wide>(simd)),
            (Form::Wide, _) => dispatch!(simd => block.add::<_, f64x8<_>, Wide>(simd)),
            (_, 4) => dispatch!(simd => block.add::<_, f64x4<_>, Scaled>(simd)),
            _ => dispatch!(simd => block.add::<_, f64x8<_>, Scaled>(simd)),
        }
    }
}

struct Block<'a> {
    layout: &'a Layout,
    weights: &'a [f64],
    alpha: &'a [f64],
    ahead: &'a [f64],
    counts: &'a mut [f64],
}

impl Block<'_> {
    #[inline(always)]
    fn add<S: Simd, V: Vector<S>, A: Arithmetic>(&mut self, simd: S) {
        let layout = self.layout;
        let mut panel = 0;
        if const { A::PLANES == 1 && V::LEN == 8 }
            && has_many_registers::<S>()
            && layout.dense_depth.is_some()
        {
            while panel + WIDEST <= layout.panels.len() {
                self.add_dense::<S, V, A, WIDEST>(simd, panel);
                panel += WIDEST;
            }
        }
        for panel in panel..layout.panels.len() {
            if layout.dense_depth.is_some() {
                self.add_dense::<S, V, A, 1>(simd, panel);
            } else if const { V::LEN == 8 } {
                self.add_listed::<S, V, A>(simd, panel);
            }
        }
    }

    /// Rows of `values` from `column` on, as an operand that steps through time.
    #[inline(always)]
    fn through_time<A: Arithmetic>(&self, values: &[f64], column: usize, apart: usize) -> Strided {
        let width = self.layout.width;
        Strided { start: values[column..].as_ptr(), apart, step: width * A::PLANES, plane: width }
    }

    #[inline(always)]
    fn add_dense<S: Simd, V: Vector<S>, A: Arithmetic, const T: usize>(
        &mut self,
        simd: S,
        panel: usize,
    ) {
        let depth = self.layout.panels[0].end;
        let mut right = self.through_time::<A>(self.ahead, panel * V::LEN, V::LEN);
        // Long rows fall into few cache sets, so the part that every source reads is put together.
        let mut together = Panels([MaybeUninit::uninit(); DENSE_STEPS]);
        if T == WIDEST {
            let rows = self.ahead.chunks_exact(right.step);
            assert!(rows.len() <= DENSE_STEPS);
            for (slot, row) in together.0.iter_mut().zip(rows) {
                slot.write(*row[panel * 8..].first_chunk().expect("the panels lie within a row"));
            }
            right = Strided { start: together.0.as_ptr().cast(), step: WIDEST * 8, ..right };
        }
        for source in (0..depth).step_by(4) {
            let left = self.through_time::<A>(self.alpha, source, 1);
            // SAFETY: `width` is a multiple of 4, so four sources fit in each row. So do `T` panels,
            // and if they were put together, every step's were written.
            let sums = unsafe {
                product::<S, V, A, 4, T>(simd, left, right, self.alpha.len() / left.step)
            };
            for g in 0..4 {
                for t in 0..T {
                    if source + g < depth {
                        self.finish::<S, V, A>(simd, (panel + t) * depth + source + g, sums[g][t]);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn add_listed<S: Simd, V: Vector<S>, A: Arithmetic>(&mut self, simd: S, index: usize) {
        let panel = self.layout.panels[index];
        let right = self.through_time::<A>(self.ahead, index * V::LEN, 0);
        let steps = self.alpha.len() / right.step;
        for entry in panel.first..panel.end {
            let left = self.through_time::<A>(self.alpha, self.layout.sources[entry] as usize, 0);
            // SAFETY: a source, a run of sources and a panel each lie within every one of `steps` rows.
            let sum = unsafe {
                if entry < panel.runs {
                    product::<S, V, A, 1, 1>(simd, left, right, steps)[0][0]
                } else {
                    let mut sum = A::zero(simd);
                    for at in (0..steps * right.step).step_by(right.step) {
                        let from = A::load(simd, left.start.add(at), left.plane);
                        sum = A::times_plus(
                            from,
                            A::load(simd, right.start.add(at), right.plane),
                            sum,
                        );
                    }
                    sum
                }
            };
            self.finish::<S, V, A>(simd, entry, sum);
        }
    }

    #[inline(always)]
    fn finish<S: Simd, V: Vector<S>, A: Arithmetic>(
        &mut self,
        simd: S,
        entry: usize,
        sum: Numbers<V>,
    ) {
        let weights = &self.weights[entry * V::LEN * A::PLANES..][..V::LEN * A::PLANES];
        // SAFETY: the slice holds one vector for each plane.
        let weight = unsafe { A::load(simd, weights.as_ptr(), V::LEN) };
        let counts = &mut self.counts[entry * V::LEN..][..V::LEN];
        (V::from_slice(simd, counts) + A::probability(A::times(weight, sum))).store_slice(counts);
    }
}
