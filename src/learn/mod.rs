//! Learning parameters from data: Baum-Welch, with labels, constraints and a search for good starts.
//!
//! ```
//! use hmmrs::emission::{Observations, Poisson};
//! use hmmrs::learn::{FitOptions, Start, Topology, fit};
//!
//! let counts = [2u8, 3, 1, 2, 20, 24, 19, 22, 2, 1, 3, 21, 25];
//! let family = std::sync::Arc::new(Poisson::new(2, vec![1.0; 2])?);
//! let start = Start::Fresh(family, Topology::Ergodic);
//! let result = fit(&Observations::new(&counts), start, &FitOptions::default())?;
//! let (path, _) = result.model.viterbi(&Observations::new(&counts))?;
//! assert!(result.converged && path[..6] == [0, 0, 0, 0, 1, 1]);
//! # Ok::<(), hmmrs::Error>(())
//! ```

mod cluster;
mod counts;
mod em;
mod extrapolate;
mod fit;
mod maximize;
mod options;
mod search;
mod starts;
mod subsample;

pub use counts::Counts;
pub use em::Expect;
pub use fit::{Fit, Start, fit, fit_elsewhere, starting_model};
pub use maximize::maximize;
pub use options::{FitOptions, Progress, Topology};
