//! The hidden Markov model.

use super::{MarkovChain, Scoring};
use crate::emission::{Emission, Observations, Shared};
use crate::error::ensure;
use crate::inference::{Matrix, Trellis};
use crate::{Result, memory};

/// A Markov chain whose states are seen only through an emission. It is immutable, and cloning
/// shares it.
#[derive(Clone)]
pub struct Hmm {
    chain: MarkovChain,
    emission: Shared,
}

impl Hmm {
    /// From start probabilities, transition probabilities row by row, and an emission.
    pub fn new(start: &[f64], transition: &[f64], emission: impl Emission) -> Result<Self> {
        let chain = MarkovChain::new(start.into(), Matrix::dense(start.len(), transition)?)?;
        Self::from_parts(chain, std::sync::Arc::new(emission))
    }

    /// From a chain, which may be sparse, and an emission with as many states.
    pub fn from_parts(chain: MarkovChain, emission: Shared) -> Result<Self> {
        ensure!(
            chain.states() == emission.states(),
            "emission has {} states, but start and transition have {}",
            emission.states(),
            chain.states()
        );
        Ok(Self { chain, emission })
    }

    /// The hidden chain.
    pub fn chain(&self) -> &MarkovChain {
        &self.chain
    }

    /// The emission.
    pub fn emission(&self) -> &Shared {
        &self.emission
    }

    /// The number of states.
    #[inline]
    pub fn states(&self) -> usize {
        self.chain.states()
    }

    /// Roughly the nanoseconds of one pass over one step.
    pub fn step_cost(&self) -> usize {
        self.chain.0.chain.cost() + self.emission.cost()
    }

    /// Runs any of the recursions on `data`.
    #[inline(always)]
    pub fn infer<T>(
        &self,
        data: &Observations,
        recursion: impl FnOnce(&Trellis) -> Result<T>,
    ) -> Result<T> {
        recursion(&Trellis::new(
            &self.chain.0.chain,
            &Scoring::new(&*self.emission, data)?,
            data.bounds(),
        ))
    }

    /// The log-probability of each sequence; minus infinity if it is impossible.
    pub fn log_likelihood(&self, data: &Observations) -> Result<Vec<f64>> {
        Ok(self.infer(data, |trellis| trellis.log_likelihood())?.into())
    }

    /// Each state's probability given its whole sequence, one row a step.
    pub fn posterior(&self, data: &Observations) -> Result<Vec<f64>> {
        let mut out = memory::zeros(&[data.steps(), self.states()], "the posterior")?;
        self.infer(data, |trellis| trellis.posterior(&mut out))?;
        Ok(out)
    }

    /// The most probable state at each step of the best paths, and each path's log-probability.
    pub fn viterbi(&self, data: &Observations) -> Result<(Vec<usize>, Vec<f64>)> {
        let mut path = memory::zeros(&[data.steps()], "the path")?;
        let log_probs = self.infer(data, |trellis| trellis.viterbi(&mut path))?;
        Ok((path, log_probs.into()))
    }

    /// The same model with `order[i]` as its state `i`.
    pub(crate) fn reordered(&self, order: &[usize]) -> Result<Self> {
        if order.is_sorted() {
            return Ok(self.clone());
        }
        let start = order.iter().map(|&state| self.chain.start()[state]).collect();
        Self::from_parts(
            MarkovChain::new(start, self.chain.transition().select(order))?,
            self.emission.reordered(order)?,
        )
    }
}
