//! The recursions, over any source of scores.
//!
//! A [`Trellis`] joins a [`Chain`] to [`Scores`] for one or many sequences. Neither needs to be
//! normalised, so the same code serves hidden Markov models and conditional random fields.
//!
//! ```
//! use hmmrs::inference::{Chain, LogScores, Trellis};
//!
//! let chain = Chain::from_log_weights(&[0.0, 0.0], &[1.0, 0.0, 0.0, 1.0], &[0.0, 0.0])?;
//! let scores = LogScores::new(&[3.0, 0.0, 0.0, 0.5, 2.0, 0.0], 2);
//! let mut path = [0; 3];
//! let best = Trellis::new(&chain, &scores, &[0, 3]).viterbi(&mut path)?;
//! assert_eq!(path, [0, 0, 0]);
//! assert!((best[0] - 7.0).abs() < 1e-12);
//! # Ok::<(), hmmrs::Error>(())
//! ```

mod advance;
mod best_paths;
mod chain;
mod drive;
mod edge;
mod expectations;
mod form;
mod kernel;
mod lattice;
mod likelihood;
mod matrix;
mod online;
mod packing;
mod plan;
mod sample_paths;
mod scores;
mod short;
mod smoothing;
mod trellis;
mod viterbi;

pub use best_paths::ScoredPath;
pub use chain::Chain;
pub use expectations::{Expectations, Marginals};
pub(crate) use form::width_for;
pub use matrix::Matrix;
pub(crate) use online::Filter;
pub use scores::{LogScores, Rows, Scores, Table};
pub use smoothing::Posterior;
pub use trellis::{Totals, Trellis};
