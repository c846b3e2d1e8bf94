//! Vector loads, `exp` and `ln`, good to a few units in the last place.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

/// A vector of `f64`, of any width.
pub(crate) trait Vector<S: Simd>: SimdFloat<S, Element = f64> {}
impl<S: Simd, V: SimdFloat<S, Element = f64>> Vector<S> for V {}

/// Adding this leaves a number's nearest integer in the low bits of the sum.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// `ln 2` in two parts; the first has trailing zeros, so that small multiples of it are exact.
const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xff_ffff);
const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;

/// Whether the registers hold four by four vectors of sums.
#[inline(always)]
pub(crate) fn has_many_registers<S: Simd>() -> bool {
    S::f64s::LEN == 8
}

/// Eight numbers from `values`, starting at `at`.
#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, values: &[f64], at: usize) -> f64x8<S> {
    f64x8::from_slice(simd, &values[at..at + 8])
}

/// Writes eight numbers into `values`, starting at `at`.
#[inline(always)]
pub(crate) fn store<S: Simd>(vector: f64x8<S>, values: &mut [f64], at: usize) {
    vector.store_slice(&mut values[at..at + 8]);
}

/// `vector` with `filler` in place of each NaN.
#[inline(always)]
pub(crate) fn or_if_nan<S: Simd>(vector: f64x8<S>, filler: f64) -> f64x8<S> {
    vector.simd_eq(vector).select(vector, f64x8::splat(vector.simd, filler))
}

/// Two to a whole power of at most 1023. Powers under -1022 give zero.
#[inline(always)]
pub(crate) fn pow2<S: Simd, V: Vector<S>>(power: V) -> V {
    V::from_bits((power.max(-1023.0) + (ROUNDER + 1023.0)).to_bits() << 52)
}

/// Splits a positive normal number into a mantissa in [1, 2) and a power of two.
#[inline(always)]
pub(crate) fn split<S: Simd, V: Vector<S>>(x: V) -> (V, V) {
    let biased = x.to_bits() >> 52;
    let one = V::splat(x.token(), 1.0).to_bits();
    let mantissa = V::from_bits((x.to_bits() ^ (biased << 52)) | one);
    let power = V::from_bits(biased | V::splat(x.token(), ROUNDER).to_bits()) - (ROUNDER + 1023.0);
    (mantissa, power)
}

/// `exp(x)` as a mantissa near 1 and a power of two, for finite `x` of any size.
#[inline(always)]
pub(crate) fn exp_split<S: Simd, V: Vector<S>>(x: V) -> (V, V) {
    let power = x.mul_add(LOG2_E, ROUNDER) - ROUNDER;
    // Past 2^51 the remainder is rounding noise; the clamp keeps the mantissa sane there.
    let rest = power.mul_add(-LN_2_LOW, power.mul_add(-LN_2_HIGH, x)).max(-0.5).min(0.5);
    const TAYLOR: [f64; 13] = {
        let mut terms = [1.0; 13];
        let mut order = 1;
        while order < 13 {
            terms[order] = terms[order - 1] / order as f64;
            order += 1;
        }
        terms
    };
    // Odd and even orders run as two chains, which halves the latency.
    let square = rest * rest;
    let mut even = V::splat(x.token(), TAYLOR[12]);
    let mut odd = V::splat(x.token(), TAYLOR[11]);
    for pair in (1..6).rev() {
        even = even.mul_add(square, TAYLOR[2 * pair]);
        odd = odd.mul_add(square, TAYLOR[2 * pair - 1]);
    }
    (even.mul_add(rest, odd).mul_add(rest, 1.0), power)
}

/// `exp(x)` for `x` up to 709, minus infinity included. Results under about 1e-308 are zero.
#[inline(always)]
pub(crate) fn exp<S: Simd, V: Vector<S>>(x: V) -> V {
    let (mantissa, power) = exp_split(x.max(-800.0));
    mantissa * pow2(power)
}

/// `ln(x)` for a positive normal `x`.
#[inline(always)]
pub(crate) fn ln<S: Simd, V: Vector<S>>(x: V) -> V {
    let power = split(x * (2.0 * FRAC_1_SQRT_2)).1;
    let mantissa = x * pow2(-power);
    // ln m = 2 atanh((m - 1) / (m + 1)), and the ratio is under 0.172.
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let mut series = V::splat(x.token(), 2.0 / 21.0);
    for order in (0..10).rev() {
        series = series.mul_add(square, 2.0 / f64::from(2 * order + 1));
    }
    power.mul_add(LN_2, ratio * series)
}

/// The whole vectors of a padded series.
#[inline(always)]
pub(crate) fn vectors(values: &[f64]) -> &[[f64; 8]] {
    values.as_chunks().0
}

/// For each of some padded series, the total of `add(its number, values, weights, sum so far)`.
#[inline(always)]
pub(crate) fn weighted_sums<S: Simd, const G: usize>(
    simd: S,
    weights: &[f64],
    series: [&[f64]; G],
    add: impl Fn(usize, f64x8<S>, f64x8<S>, f64x8<S>) -> f64x8<S>,
) -> [f64; G] {
    let (weights, mut columns) = (vectors(weights), [&[][..]; G]);
    for g in 0..G {
        columns[g] = &vectors(series[g])[..weights.len()];
    }
    // Two sums take turns.
    let mut sums = [[f64x8::splat(simd, 0.0); 2]; G];
    for at in 0..weights.len() {
        let weights = f64x8::load_array_ref(simd, &weights[at]);
        for g in 0..G {
            let values = f64x8::load_array_ref(simd, &columns[g][at]);
            sums[g] = [sums[g][1], add(g, values, weights, sums[g][0])];
        }
    }
    let mut totals = [0.0; G];
    for g in 0..G {
        totals[g] = (sums[g][0] + sums[g][1]).reduce_sum();
    }
    totals
}

/// The dot product of `weights` with each of some padded series.
#[inline(always)]
pub(crate) fn dots<S: Simd, const G: usize>(
    simd: S,
    weights: &[f64],
    series: [&[f64]; G],
) -> [f64; G] {
    weighted_sums(
        simd,
        weights,
        series,
        #[inline(always)]
        |_, values, weights, sum| weights.mul_add(values, sum),
    )
}

/// The dot product of two padded series.
#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    dots(simd, a, [b])[0]
}

/// Adds `values` to `totals`, one by one.
#[inline]
pub(crate) fn add(totals: &mut [f64], values: &[f64]) {
    totals.iter_mut().zip(values).for_each(|(total, value)| *total += value);
}

/// The sum of `values`, in eight interleaved parts so that it vectorises.
#[inline(always)]
pub(crate) fn sum(values: &[f64]) -> f64 {
    let (chunks, tail) = values.as_chunks::<8>();
    let mut parts = [0.0; 8];
    for chunk in chunks {
        for (part, value) in parts.iter_mut().zip(chunk) {
            *part += value;
        }
    }
    let rest = tail.iter().fold(0.0, |total, value| total + value);
    if chunks.is_empty() { rest } else { parts.iter().sum::<f64>() + rest }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{self, dispatch};

    #[test]
    fn exp_and_ln_match_the_standard_library_at_every_level() {
        simd::at_every_level(|| {
            let level = simd::level();
            for step in -7000..7000 {
                let x = f64::from(step) * 0.100_3;
                let (ours, back) = dispatch!(simd => (
                    exp(f64x8::splat(simd, x))[0],
                    ln(f64x8::splat(simd, x.exp()))[0],
                ));
                assert!((ours / x.exp() - 1.0).abs() < 1e-15, "exp({x}) at {level:?}");
                assert!((back - x).abs() <= 1e-15 * x.abs().max(1.0), "ln at {x}, {level:?}");
            }
            assert_eq!(dispatch!(simd => exp(f64x8::splat(simd, f64::NEG_INFINITY))[0]), 0.0);
        });
    }
}
