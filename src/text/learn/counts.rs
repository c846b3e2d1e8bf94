//! The classical trainer: relative frequencies.

use super::chain::ChainWeights;
use crate::store::{Reader, Writer, consistent};
use crate::{Result, memory};

/// How often each state began a sequence, followed another, and emitted each symbol.
#[derive(Clone)]
pub struct Counts {
    start: Vec<u64>,
    transition: Vec<u64>,
    /// A row of states for each symbol.
    emission: Vec<u64>,
}

impl Counts {
    pub fn new(states: usize, symbols: usize) -> Result<Self> {
        let emission = memory::zeros(&[symbols, states], "the emission counts")?;
        Ok(Self { start: vec![0; states], transition: vec![0; states * states], emission })
    }

    /// Counts one sequence of `(symbol, state)`.
    pub fn add(&mut self, sequence: impl IntoIterator<Item = (usize, usize)>) {
        let states = self.start.len();
        let mut previous = None;
        for (symbol, state) in sequence {
            match previous.replace(state) {
                None => self.start[state] += 1,
                Some(previous) => self.transition[previous * states + state] += 1,
            }
            self.add_emission(symbol, state);
        }
    }

    pub fn add_emission(&mut self, symbol: usize, state: usize) {
        self.emission[symbol * self.start.len() + state] += 1;
    }

    /// How often each symbol was counted.
    pub fn symbol_totals(&self) -> impl Iterator<Item = u64> {
        self.emission.chunks(self.start.len()).map(|counts| counts.iter().sum())
    }

    /// Log start and transition probabilities, with `pseudocount` added to whatever `allowed` does
    /// not forbid. A state that was never left goes to each allowed state alike.
    pub fn chain(&self, mut allowed: ChainWeights, pseudocount: f64) -> ChainWeights {
        let states = allowed.states();
        let rows =
            std::iter::once(&mut allowed.start[..]).chain(allowed.transition.chunks_mut(states));
        let counts = std::iter::once(&self.start[..]).chain(self.transition.chunks(states));
        for (row, counts) in rows.zip(counts) {
            let extra = if counts.iter().all(|&count| count == 0) { 1.0 } else { pseudocount };
            for (weight, &count) in row.iter_mut().zip(counts) {
                *weight = if weight.is_finite() { count as f64 + extra } else { 0.0 };
            }
            let total: f64 = row.iter().sum();
            row.iter_mut().for_each(|weight| *weight = libm::log(*weight / total));
        }
        allowed
    }

    /// For each symbol from `first` on, its probability under each state, with `pseudocount` added.
    pub fn emission(&self, first: usize, pseudocount: f64) -> Vec<f64> {
        let states = self.start.len();
        let counts = self.emission[first * states..].iter();
        let mut probabilities: Vec<f64> = counts.map(|&count| count as f64 + pseudocount).collect();
        for state in 0..states {
            let total: f64 = probabilities.iter().skip(state).step_by(states).sum();
            probabilities.iter_mut().skip(state).step_by(states).for_each(|count| *count /= total);
        }
        probabilities
    }

    pub fn write(&self, file: &mut Writer) {
        file.put("start_counts", &self.start);
        file.put("transition_counts", &self.transition);
        file.put("emission_counts", &self.emission);
    }

    pub fn read(file: &Reader, states: usize, symbols: usize) -> Result<Self> {
        let counts = Self {
            start: file.get("start_counts")?,
            transition: file.get("transition_counts")?,
            emission: file.get("emission_counts")?,
        };
        let lengths = [counts.start.len(), counts.transition.len(), counts.emission.len()];
        consistent!(lengths == [states, states * states, states * symbols], "its counts");
        Ok(counts)
    }
}
