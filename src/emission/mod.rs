//! Emission families: how each state produces observations.
//!
//! A family scores a block, samples, accumulates statistics and re-estimates itself from them.
//! To add one, implement [`Emission`] in a new file and name it in [`Spec::build`].

mod assignment;
mod autoregressive;
mod block;
mod categorical;
mod counting;
mod gaussian;
mod independent;
mod mixture;
mod moments;
mod multinomial;
mod normal;
mod observations;
mod poisson;
pub(crate) mod probabilities;
mod spec;
mod statistics;
mod student_t;
mod update;

use std::any::Any;
use std::sync::Arc;

pub use assignment::Assignment;
pub use autoregressive::Autoregressive;
pub use block::Block;
pub use categorical::Categorical;
pub use gaussian::{Covariance, Gaussian};
pub use independent::Independent;
pub(crate) use independent::are_alike;
#[cfg(feature = "python")]
pub(crate) use independent::parts_of;
pub use mixture::GaussianMixture;
pub use moments::Moments;
pub use multinomial::Multinomial;
pub use observations::{Number, NumberType, Observations};
pub use poisson::Poisson;
pub use spec::{Array, Spec};
pub use statistics::Statistics;
pub use student_t::StudentT;
pub use update::{Estimate, Scale, Update, UpdateOptions};

use crate::Result;
use crate::random::Generator;
use crate::simd::Tile;

/// An emission that models can share.
pub type Shared = Arc<dyn Emission>;

/// A distribution of observations for each state. It is immutable, and checked when built.
pub trait Emission: Any + Send + Sync {
    /// The number of states.
    fn states(&self) -> usize;

    /// The number of values in one observation.
    fn features(&self) -> usize;

    /// Adds each state's log-density at each step to its series of `scores`, leaving out what is
    /// missing. Fails on a value that the family cannot produce under any parameters.
    fn add_scores(&self, block: &Block, scores: &mut Tile) -> Result<()>;

    /// Draws one observation for each of `states`. With a look-back, they are one whole sequence.
    fn sample(&self, states: &[usize], random: &mut Generator, out: &mut [f64]) -> Result<()>;

    /// The statistics of no data.
    fn statistics(&self) -> Statistics;

    /// Adds a block to `statistics`. Each state has a series of `weights`, zero in its padding.
    fn accumulate(&self, block: &Block, weights: &Tile, statistics: &mut Statistics) -> Result<()>;

    /// The parameters that best explain `statistics`, which have this emission's shape.
    fn maximize(&self, statistics: &Statistics, update: &Update) -> Result<Estimate>;

    /// The number of free parameters that each parameter array holds, by its name.
    fn free_parameters(&self) -> Vec<(&'static str, usize)>;

    /// A state's expected observation, given earlier ones in `history` (the latest first).
    /// It must be affine in the history. NaN if there is no mean.
    fn mean(&self, state: usize, history: &[f64], out: &mut [f64]) -> Result<()>;

    /// The family's name and parameters, for files and bindings.
    fn spec(&self) -> Result<Spec>;

    /// Parameters of this shape that suit an assignment of steps to states, whatever the present
    /// ones are. A family whose statistics depend on its parameters must override this.
    fn start(&self, assignment: &Assignment, _random: &mut Generator) -> Result<Estimate> {
        assignment.estimate(self)
    }

    /// Whether one re-estimate from known states and complete data is not yet the best.
    fn has_latent_variables(&self) -> bool {
        false
    }

    /// A shortcut for live data. If `value` is a whole, ordinary observation, it may write each
    /// state's density, none over one, and return the logarithm of what it divided out of them.
    fn plain_densities(&self, _value: f64, _out: &mut [f64]) -> Option<f64> {
        None
    }

    /// Whether [`Self::reordered`] works.
    fn can_reorder(&self) -> bool {
        true
    }

    /// The same emission with `order[i]` as its state `i`.
    fn reordered(&self, order: &[usize]) -> Result<Shared> {
        self.spec()?.reordered(order).build()
    }

    /// How many earlier observations a score depends on.
    fn look_back(&self) -> usize {
        0
    }

    /// Whether a feature's values are names, with no order or distance.
    fn is_symbolic(&self, _feature: usize) -> bool {
        false
    }

    /// Roughly the nanoseconds to score one step.
    fn cost(&self) -> usize {
        1 + self.states() * (4 + self.features()) / 8
    }

    /// The fewest steps worth putting in a block, if calls are expensive.
    fn block_hint(&self) -> usize {
        0
    }
}
