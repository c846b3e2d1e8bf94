//! Expected transition counts, as one matrix product over time.
#![expect(clippy::needless_range_loop, reason = "index loops over register arrays unroll reliably")]

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};

use super::arithmetic::{Arithmetic, Numbers, Scaled, Wide};
use super::transitions::{Strided, product};
use crate::Result;
use crate::inference::form::Form;
use crate::inference::packing::Layout;
use crate::memory::Scratch;
use crate::simd::dispatch;
use crate::simd::math::{Vector, has_many_registers};

/// The most panels that are summed together, and the most steps in a block whose rows have as many.
const WIDEST: usize = 4;
const DENSE_STEPS: usize = 64;

#[repr(align(64))]
struct Panels([MaybeUninit<[f64; 8]>; WIDEST * DENSE_STEPS]);

/// Adds `weights[i][j] * Σ alpha[t][i] * ahead[t][j]` to `counts`, which is in the forward layout.
pub(in crate::inference) fn count_pairs(
    form: Form,
    layout: &Layout,
    weights: &[f64],
    alpha: &[f64],
    ahead: &[f64],
    counts: &mut [f64],
) -> Result<()> {
    let stride = layout.width * form.planes();
    assert!(alpha.len() == ahead.len() && counts.len() == layout.sources.len() * layout.lanes());
    assert_eq!(weights.len(), counts.len() * form.planes());
    // Enough steps to repay the pass over the counts, and few enough to stay in cache.
    let block =
        (2048 / stride).max(if layout.dense_depth.is_some() { DENSE_STEPS } else { 16 }) * stride;
    let is_long = form == Form::Scaled && layout.dense_depth.is_some() && stride >= 8 * WIDEST;
    let mut fours = is_long.then(|| Scratch::new(block)).transpose()?;
    for (alpha, ahead) in alpha.chunks(block).zip(ahead.chunks(block)) {
        let fours = fours.as_deref_mut().map(|fours| by_fours(alpha, stride, fours));
        let mut block = Block { layout, weights, alpha, fours, ahead, counts };
        match (form, layout.width) {
            (Form::Wide, 4) => dispatch!(simd => block.add::<_, f64x4<_>, Wide>(simd)),
            (Form::Wide, _) => dispatch!(simd => block.add::<_, f64x8<_>, Wide>(simd)),
            (_, 4) => dispatch!(simd => block.add::<_, f64x4<_>, Scaled>(simd)),
            _ => dispatch!(simd => block.add::<_, f64x8<_>, Scaled>(simd)),
        }
    }
    Ok(())
}

/// The first four numbers of every row, then the next four of each, and so on. Long rows fall into few
/// cache sets, so both operands are put together in the order that they are read.
fn by_fours<'a>(rows: &[f64], stride: usize, out: &'a mut [f64]) -> &'a [f64] {
    let (steps, out) = (rows.len() / stride, &mut out[..rows.len()]);
    let fours = out.as_chunks_mut::<4>().0;
    dispatch!(_simd => for (index, fours) in fours.chunks_exact_mut(2 * steps).enumerate() {
        let (first, second) = fours.split_at_mut(steps);
        for ((first, second), row) in first.iter_mut().zip(second).zip(rows.chunks_exact(stride)) {
            [*first, *second] = row.as_chunks().0.as_chunks().0[index];
        }
    });
    out
}

struct Block<'a> {
    layout: &'a Layout,
    weights: &'a [f64],
    alpha: &'a [f64],
    /// `alpha` [`by_fours`], if its rows are long. There are then at most [`DENSE_STEPS`].
    fours: Option<&'a [f64]>,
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
        let steps = self.alpha.len() / right.step;
        let mut together = Panels([MaybeUninit::uninit(); _]);
        if V::LEN == 8 && self.fours.is_some() {
            assert!(steps <= DENSE_STEPS);
            let slots = together.0.as_chunks_mut::<T>().0;
            for (slots, row) in slots.iter_mut().zip(self.ahead.chunks_exact(right.step)) {
                slots.write_copy_of_slice(&row.as_chunks().0[panel..panel + T]);
            }
            right = Strided { start: together.0.as_ptr().cast(), step: T * 8, ..right };
        }
        for source in (0..depth).step_by(4) {
            let mut left = self.through_time::<A>(self.alpha, source, 1);
            if let Some(fours) = self.fours {
                left = Strided {
                    start: fours[source * steps..][..4 * steps].as_ptr(),
                    step: 4,
                    ..left
                };
            }
            // SAFETY: `width` is a multiple of 4, so four sources fit in each row. So do `T` panels,
            // and if they were put together, every step's were written.
            let sums = unsafe { product::<S, V, A, 4, T>(simd, left, right, steps) };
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
            let source = self.layout.sources[entry] as usize;
            let turn = if entry < panel.turned { 0 } else { source % V::LEN };
            let left = self.through_time::<A>(self.alpha, source - turn, 0);
            // SAFETY: a source, a run of sources, the vector that a turned run wraps round in, and a
            // panel each lie within every one of `steps` rows.
            let sum = unsafe {
                if entry < panel.runs {
                    product::<S, V, A, 1, 1>(simd, left, right, steps)[0][0]
                } else {
                    let mut sum = A::zero(simd);
                    for at in (0..steps * right.step).step_by(right.step) {
                        let [from] =
                            Numbers::turned([A::load(simd, left.start.add(at), left.plane)], turn);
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
