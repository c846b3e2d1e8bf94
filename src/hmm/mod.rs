//! Markov chains and hidden Markov models with known parameters.

mod file;
mod forecast;
mod markov;
mod model;
mod sampling;
mod scoring;
pub(crate) mod stationary;
mod stream;

pub use forecast::Forecast;
pub use markov::MarkovChain;
pub use model::Hmm;
pub(crate) use scoring::Scoring;
pub use scoring::log_densities;
pub use stream::{Stream, StreamState};
