//! Rows of probabilities: checking them, and estimating them from counts.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::Update;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::simd::dispatch;

/// How far from one a row may sum.
const TOLERANCE: f64 = 1e-6;

/// Checks one row of `(index, probability)`, and returns its sum. `name` names the row.
pub(crate) fn check_row(
    name: impl Fn() -> String,
    row: impl Iterator<Item = (usize, f64)> + Clone,
    normalize: bool,
) -> Result<f64> {
    let (sum, least) = row.clone().fold((0.0, 0.0), |(sum, least), (_, value)| {
        (sum + value, if value < least { value } else { least })
    });
    if !(least == 0.0 && f64::is_finite(sum)) {
        for (index, value) in row {
            ensure!(
                value >= 0.0 && value.is_finite(),
                "{} has {value} at index {index}, but a probability must be finite and not negative",
                name()
            );
        }
    }
    ensure!(
        sum > 0.0 && sum.is_finite(),
        "{} sums to {sum}, so even normalize=True cannot rescale it",
        name()
    );
    ensure!(
        normalize || (sum - 1.0).abs() <= TOLERANCE,
        "{} sums to {}, not 1; normalize=True in the same call would rescale it",
        name(),
        // Rounded, so that 0.33 three times is reported as 0.99.
        (sum * 1e12).round() / 1e12
    );
    Ok(sum)
}

/// Checks `rows` equal rows of `values`, and rescales them if asked to.
pub(crate) fn check_rows(
    name: &str,
    values: &mut [f64],
    rows: usize,
    normalize: bool,
) -> Result<()> {
    let width = row_length(name, values, rows)?;
    for (index, row) in values.chunks_exact_mut(width).enumerate() {
        let sum = check_row(
            || format!("{name} row {index}"),
            row.iter().copied().enumerate(),
            normalize,
        )?;
        if normalize {
            row.iter_mut().for_each(|value| *value /= sum);
        }
    }
    Ok(())
}

/// The length of each of `rows` rows of `values`, which must not be empty.
pub(crate) fn row_length(name: &str, values: &[f64], rows: usize) -> Result<usize> {
    ensure!(
        rows > 0 && !values.is_empty() && values.len().is_multiple_of(rows),
        "{name} has {} values, which do not make {rows} rows",
        values.len()
    );
    Ok(values.len() / rows)
}

/// Checks every value of a parameter with `rows` rows against a rule, and returns the row length.
pub(crate) fn check_values(
    name: &str,
    values: &[f64],
    rows: usize,
    rule: &str,
    acceptable: impl Fn(f64) -> bool,
) -> Result<usize> {
    let width = row_length(name, values, rows)?;
    match values.iter().position(|&value| !(value.is_finite() && acceptable(value))) {
        Some(at) => {
            Err(invalid!("{name} row {} has {}, but it must be {rule}", at / width, values[at]))
        }
        None => Ok(width),
    }
}

/// Turns rows of `counts` into their shares, which need no further check. The zeros of `old` stay
/// zero, and a row with under `least` in all stays as it was.
#[inline]
pub(crate) fn estimate_rows(
    old: &[f64],
    ends: impl IntoIterator<Item = usize>,
    least: f64,
    counts: &mut [f64],
) {
    dispatch!(simd => {
        for (count, &old) in counts.iter_mut().zip(old) {
            *count = if (*count > 0.0) & (old != 0.0) { count.min(f64::MAX) } else { 0.0 };
        }
        let mut start = 0;
        for end in ends {
            let row = &mut counts[start..end];
            let mut total: f64 = row.iter().sum();
            if total == f64::INFINITY {
                row.iter_mut().for_each(|count| *count *= f64::EPSILON);
                total = row.iter().sum();
            }
            if total > least {
                let (vectors, rest) = row.as_chunks_mut();
                for vector in vectors {
                    (f64x8::load_array_ref(simd, vector) / total).store_array(vector);
                }
                rest.iter_mut().for_each(|count| *count /= total);
            } else {
                row.copy_from_slice(&old[start..end]);
            }
            start = end;
        }
    });
}

/// The rows of the parameter `name`, each `width` long, from their `counts` and its prior.
pub(crate) fn estimate_parameter(
    name: &str,
    old: &[f64],
    width: usize,
    update: &Update,
    mut counts: Vec<f64>,
) -> Vec<f64> {
    if update.options.is_frozen(name) {
        return old.to_vec();
    }
    assert_eq!(counts.len(), old.len());
    update.options.add_extra_counts(name, 0.., &mut counts);
    let ends = (1..=old.len() / width).map(|rows| rows * width);
    estimate_rows(old, ends, update.least_weight(), &mut counts);
    counts
}

/// The free parameters in rows of `width` probabilities, whose zeros count as parameters too.
pub(crate) fn free_in_rows(values: &[f64], width: usize) -> usize {
    values.len() - values.len() / width
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_whose_total_overflows_keep_their_shares() {
        let mut counts = [3.0, 1.0, -1.0, f64::NAN, 1.0].map(|count| count * 2f64.powi(1022));
        estimate_rows(&[0.25, 0.25, 0.25, 0.25, 0.0], [5], 0.0, &mut counts);
        assert_eq!(counts, [0.75, 0.25, 0.0, 0.0, 0.0]);
    }
}
