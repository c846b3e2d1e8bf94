//! Hidden Markov models, and a Chinese word segmenter built on them.

pub mod emission;
mod error;
pub mod hmm;
pub mod inference;
pub mod interrupt;
pub mod learn;
pub mod memory;
pub mod parallel;
#[cfg(feature = "python")]
mod python;
pub mod random;
pub mod simd;
pub mod store;
pub mod text;

pub use error::{Error, Result};
