//! Hidden Markov models, and a Chinese word segmenter built on them.
//!
//! ```
//! use hmmrs::emission::{Categorical, Observations};
//! use hmmrs::hmm::Hmm;
//!
//! let coins = Categorical::new(2, vec![0.8, 0.2, 0.2, 0.8])?;
//! let model = Hmm::new(&[0.5, 0.5], &[0.9, 0.1, 0.1, 0.9], coins)?;
//! let (path, _) = model.viterbi(&Observations::new(&[0u8, 0, 0, 1, 1, 1]))?;
//! assert_eq!(path, [0, 0, 0, 1, 1, 1]);
//! # Ok::<(), hmmrs::Error>(())
//! ```
//!
//! Start from [`hmm`] and [`emission`] for models, [`learn`] to fit them, and [`text`] to segment
//! and tag. [`inference`] has the recursions for any source of scores.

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
