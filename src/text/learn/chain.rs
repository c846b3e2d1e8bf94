//! The weights of a chain of states, in the form that training changes.

use crate::Result;
use crate::inference::Chain;

/// Log-weights for the first state, each step and the last state. Minus infinity forbids.
#[derive(Clone, Debug)]
pub struct ChainWeights {
    pub start: Vec<f64>,
    /// Row by row, from each state.
    pub transition: Vec<f64>,
    pub end: Vec<f64>,
}

impl ChainWeights {
    /// Zero wherever the predicates allow.
    pub fn allowing(
        states: usize,
        start: impl Fn(usize) -> bool,
        step: impl Fn(usize, usize) -> bool,
        end: impl Fn(usize) -> bool,
    ) -> Self {
        let weight = |allowed: bool| if allowed { 0.0 } else { f64::NEG_INFINITY };
        Self {
            start: (0..states).map(start).map(weight).collect(),
            transition: (0..states * states)
                .map(|at| weight(step(at / states, at % states)))
                .collect(),
            end: (0..states).map(end).map(weight).collect(),
        }
    }

    /// Zero everywhere.
    pub fn free(states: usize) -> Self {
        Self::allowing(states, |_| true, |_, _| true, |_| true)
    }

    pub fn states(&self) -> usize {
        self.start.len()
    }

    /// The start, transition and end weights, in that order.
    pub fn weights_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        self.start.iter_mut().chain(&mut self.transition).chain(&mut self.end)
    }

    /// The form that the recursions take.
    pub fn prepare(&self) -> Result<Chain> {
        Chain::from_log_weights(&self.start, &self.transition, &self.end)
    }
}
