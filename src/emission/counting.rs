//! What the families of counts share.

use std::sync::OnceLock;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::Block;
use crate::Result;
use crate::memory::cached;
use crate::simd::math::{load, or_if_nan, store, vectors};
use crate::simd::{Tile, dispatch};

/// 2^52. Adding it to a smaller whole number leaves that number in the low bits.
pub(super) const WHOLE: f64 = (1u64 << 52) as f64;

/// Whether `value` is a whole number from 0 up to 2^52.
#[inline(always)]
pub(super) fn is_whole(value: f64) -> bool {
    ((value + WHOLE) - WHOLE == value) & (0.0..WHOLE).contains(&value)
}

/// Checks that a block holds counts, and copies them with zero for each missing one.
pub(super) fn read_counts(block: &Block, spare_series: usize) -> Result<Tile> {
    let mut counts = Tile::new(block.features() + spare_series, block.steps())?;
    let valid = dispatch!(simd => {
        let mut valid = true;
        for feature in 0..block.features() {
            let (values, counts) = (block.feature(feature), counts.series_mut(feature));
            for step in (0..values.len()).step_by(8) {
                store(or_if_nan(load(simd, values, step), 0.0), counts, step);
            }
            for &count in &*counts {
                valid &= is_whole(count);
            }
        }
        valid
    });
    if !valid {
        block.require(
            |value| value.is_nan() || is_whole(value),
            || "a count must be a whole number from 0 to 2^52".into(),
        )?;
    }
    Ok(counts)
}

/// Adds `sign * ln(count!)` to `out` for each of `counts`.
pub(super) fn add_log_factorials(counts: &[f64], sign: f64, out: &mut [f64]) -> Result<()> {
    static SMALL: OnceLock<Vec<f64>> = OnceLock::new();
    let small =
        cached(&SMALL, || Ok((0..4096).map(|count| libm::lgamma(f64::from(count + 1))).collect()))?;
    for (out, &count) in out.iter_mut().zip(counts) {
        let index = (count + WHOLE).to_bits() - WHOLE.to_bits();
        *out +=
            sign * small.get(index as usize).copied().unwrap_or_else(|| libm::lgamma(count + 1.0));
    }
    Ok(())
}

/// Adds `base + constant + Σ counts[d] * logs[d]` to `out`, where zero times minus infinity is zero.
#[inline(always)]
pub(super) fn add_weighted_logs<S: Simd>(
    simd: S,
    counts: &Tile,
    logs: &[f64],
    base: &[f64],
    constant: f64,
    out: &mut [f64],
) {
    for step in (0..out.len()).step_by(8) {
        store(load(simd, out, step) + (load(simd, base, step) + constant), out, step);
    }
    for (feature, &log) in logs.iter().enumerate() {
        for (out, counts) in
            out.as_chunks_mut::<8>().0.iter_mut().zip(vectors(counts.series(feature)))
        {
            let term = or_if_nan(f64x8::load_array_ref(simd, counts) * log, 0.0);
            (f64x8::load_array_ref(simd, out) + term).store_array(out);
        }
    }
}
