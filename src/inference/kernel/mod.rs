//! The vector kernels. All unsafe code of the recursions is in here, behind checked entry points.

mod abreast;
mod arithmetic;
mod combine;
mod pairs;
mod schedule;
mod sweep;
mod traceback;
mod transitions;

pub(super) use abreast::{ABREAST, Abreast, MOST_STEPS};
pub(super) use arithmetic::Scaled;
pub(super) use combine::{combine, combine_scaled};
pub(super) use pairs::count_pairs;
pub(super) use sweep::{EXACT_ABOVE, Sweep, rescale_below};
pub(super) use traceback::{first_best, trace_back};

/// How many sequences step together. It hides latency at few states and shares the matrix at many.
pub(super) const LOCKSTEP: usize = 4;
