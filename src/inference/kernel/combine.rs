//! Joins the forward and backward rows into state probabilities.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};

use super::arithmetic::{Arithmetic, Numbers, Wide};
use crate::inference::form::Form;
use crate::simd::dispatch;
use crate::simd::math::Vector;

/// Turns `predicted` into α, `scores` into score times β, and `beta` into probabilities that sum
/// to `weight` in each row. Wide probabilities go to the first plane of their row. Scaled β must
/// already carry the weight and the normaliser, and its rows be even in number.
pub(in crate::inference) fn combine(form: Form, width: usize, weight: f64, rows: [&mut [f64]; 3]) {
    let [predicted, scores, beta] = rows;
    match (form, width) {
        (Form::Wide, 4) => {
            dispatch!(simd => wide::<_, f64x4<_>>(simd, 4, weight, predicted, scores, beta))
        }
        (Form::Wide, _) => {
            dispatch!(simd => wide::<_, f64x8<_>>(simd, width, weight, predicted, scores, beta))
        }
        _ => dispatch!(simd => combine_scaled::<_, f64x8<_>>(simd, 1.0, [predicted, scores, beta])),
    }
}

/// The same in the scaled form, with β times `factor`, for a whole number of vectors.
#[inline(always)]
pub(in crate::inference) fn combine_scaled<S: Simd, V: Vector<S>>(
    simd: S,
    factor: f64,
    rows: [&mut [f64]; 3],
) {
    let [predicted, scores, beta] = rows.map(|rows| rows.chunks_exact_mut(V::LEN));
    for ((alpha, scores), beta) in predicted.zip(scores).zip(beta) {
        let score = V::from_slice(simd, scores);
        let (past, future) =
            (V::from_slice(simd, alpha) * score, V::from_slice(simd, beta) * factor);
        past.store_slice(alpha);
        (score * future).store_slice(scores);
        (future * past).store_slice(beta);
    }
}

/// Each row is normalised afresh, since powers past 2^53 do not cancel exactly.
#[inline(always)]
fn wide<S: Simd, V: Vector<S>>(
    simd: S,
    width: usize,
    weight: f64,
    predicted: &mut [f64],
    scores: &mut [f64],
    beta: &mut [f64],
) {
    assert!(width.is_multiple_of(V::LEN));
    let stride = 2 * width;
    let rows = predicted
        .chunks_exact_mut(stride)
        .zip(scores.chunks_exact_mut(stride))
        .zip(beta.chunks_exact_mut(stride));
    for ((alpha, scores), beta) in rows {
        let (alpha, scores, beta) = (alpha.as_mut_ptr(), scores.as_mut_ptr(), beta.as_mut_ptr());
        // SAFETY: each pointer is a row of two planes of `width`, and columns stay under `width`.
        unsafe {
            let mut top = V::splat(simd, f64::NEG_INFINITY);
            for column in (0..width).step_by(V::LEN) {
                let score = Wide::load::<S, V>(simd, scores.add(column), width);
                let past = Wide::times(Wide::load(simd, alpha.add(column), width), score);
                let future = Wide::load(simd, beta.add(column), width);
                let both = Wide::times(past, future);
                top = top.max(both.power);
                Wide::store(past, alpha.add(column), width);
                Wide::store(Wide::times(score, future), scores.add(column), width);
                Wide::store(both, beta.add(column), width);
            }
            let power = V::splat(simd, -top.reduce_max());
            let mut total = V::splat(simd, 0.0);
            for column in (0..width).step_by(V::LEN) {
                let both = Wide::load::<S, V>(simd, beta.add(column), width);
                let value = Wide::probability(Numbers { power: both.power + power, ..both });
                total += value;
                Wide::store(Numbers { value, power }, beta.add(column), width);
            }
            let scale = Numbers { value: V::splat(simd, weight / total.reduce_sum()), power };
            for column in (0..width).step_by(V::LEN) {
                for row in [alpha.add(column), beta.add(column)] {
                    Wide::store(Wide::times(Wide::load(simd, row, width), scale), row, width);
                }
            }
        }
    }
}
