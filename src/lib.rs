//! Hidden Markov models, and a Chinese word segmenter built on them.

mod error;
pub mod inference;
pub mod interrupt;
pub mod memory;
pub mod parallel;
#[cfg(feature = "python")]
mod python;
pub mod random;
pub mod simd;
pub mod store;
pub mod text;

pub use error::{Error, Result};
