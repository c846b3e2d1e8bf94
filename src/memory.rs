//! Allocations that fail with an error instead of aborting the process.

use bytemuck::Zeroable;

use crate::{Error, Result};

/// A zeroed array with the product of `shape` entries. `what` names it in the error.
pub fn zeros<T: Zeroable>(shape: &[usize], what: &str) -> Result<Vec<T>> {
    shape
        .iter()
        .try_fold(1usize, |count, &side| count.checked_mul(side))
        .and_then(|count| bytemuck::try_zeroed_vec(count).ok())
        .ok_or_else(|| {
            let entries: f64 = shape.iter().map(|&side| side as f64).product();
            let gigabytes = entries * size_of::<T>() as f64 / 1e9;
            Error::TooLarge(format!("not enough memory for {what}: it needs {gigabytes:.1} GB"))
        })
}
