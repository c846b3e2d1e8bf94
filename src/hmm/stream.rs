//! Inference on data that is still arriving, in constant memory.

use serde::{Deserialize, Serialize};

use super::Hmm;
use crate::emission::Observations;
use crate::error::ensure;
use crate::inference::Filter;
use crate::{Result, interrupt};

/// Gives each step's state probabilities once `lag` more steps have arrived.
/// A call that fails leaves the stream as it was.
#[derive(Clone)]
pub struct Stream {
    model: Hmm,
    state: StreamState,
}

/// All that a [`Stream`] remembers, apart from its model.
#[derive(Clone, Serialize, Deserialize)]
pub struct StreamState {
    lag: usize,
    /// Has taken every step that has been reported.
    filter: Filter,
    /// The steps not yet reported, after those that the emission looks back on. NaN has no place
    /// in some formats, so these are the values' bits.
    recent: Vec<u64>,
    pending: usize,
}

impl Stream {
    /// A stream that has seen nothing yet.
    pub fn new(model: Hmm, lag: usize) -> Self {
        Self {
            model,
            state: StreamState { lag, filter: Filter::default(), recent: Vec::new(), pending: 0 },
        }
    }

    /// Goes on from the [`Self::state`] of a stream of the same model.
    pub fn resume(model: Hmm, state: StreamState) -> Result<Self> {
        let features = model.emission().features();
        ensure!(
            state.filter.is_sound(model.states())
                && state.recent.len().is_multiple_of(features)
                && state.pending <= state.lag.min(state.recent.len() / features)
                && state.recent.len() / features - state.pending <= state.filter.taken(),
            "the saved stream does not belong to this model"
        );
        Ok(Self { model, state })
    }

    /// What to save in order to resume.
    pub fn state(&self) -> &StreamState {
        &self.state
    }

    /// The model.
    pub fn model(&self) -> &Hmm {
        &self.model
    }

    /// How many steps each answer waits for.
    pub fn lag(&self) -> usize {
        self.state.lag
    }

    /// How many steps have arrived.
    pub fn steps(&self) -> usize {
        self.state.filter.taken() + self.state.pending
    }

    /// How many rows the next `steps` steps will bring.
    #[inline]
    pub fn rows_after(&self, steps: usize) -> usize {
        (self.state.pending + steps).saturating_sub(self.state.lag)
    }

    /// Takes one observation of one feature by a shortcut, and writes its row. False, with nothing
    /// changed, if the shortcut does not apply; [`Self::extend`] then does the same job.
    #[inline]
    pub fn try_update(&mut self, value: f64, out: &mut [f64]) -> bool {
        match self.model.states() {
            states if self.state.lag > 0 || out.len() != states => false,
            ..=4 => self.take_plain::<4>(value, out),
            5..=8 => self.take_plain::<8>(value, out),
            _ => false,
        }
    }

    #[inline]
    fn take_plain<const WIDTH: usize>(&mut self, value: f64, out: &mut [f64]) -> bool {
        let mut scores = [0.0; WIDTH];
        let offset = self.model.emission().plain_densities(value, &mut scores[..out.len()]);
        offset.is_some_and(|offset| {
            self.state.filter.take_plain(&self.model.chain().0.chain, &scores, offset, out)
        })
    }

    /// Takes more steps, and writes the [`Self::rows_after`] rows that they complete.
    #[inline]
    pub fn extend(&mut self, data: &Observations, out: &mut [f64]) -> Result<()> {
        ensure!(data.sequences() == 1, "a stream takes one sequence");
        ensure!(
            out.len() == self.rows_after(data.steps()) * self.model.states(),
            "the output has the wrong size"
        );
        if self.state.lag == 0 && self.model.emission().look_back() == 0 {
            let data = data.clone().starting_at(self.steps());
            return self
                .model
                .infer(&data, |trellis| self.state.filter.take(trellis, 0..data.steps(), out));
        }
        self.extend_with_memory(data, out)
    }

    fn extend_with_memory(&mut self, data: &Observations, out: &mut [f64]) -> Result<()> {
        // Checks the number of features.
        self.model.infer(data, |_| Ok(()))?;
        let (mut state, mut rows) = (self.state.clone(), out.chunks_exact_mut(self.model.states()));
        for step in 0..data.steps() {
            for feature in 0..data.features() {
                state.recent.push(data.value(step, feature).to_bits());
            }
            state.pending += 1;
            let out = if state.pending > state.lag { rows.next() } else { None };
            state.report(&self.model, out.unwrap_or_default())?;
            if step % 256 == 255 {
                interrupt::check()?;
            }
        }
        self.state = state;
        Ok(())
    }

    /// The rows of the steps not yet reported, given all that has arrived. They then count as reported.
    pub fn flush(&mut self) -> Result<Vec<f64>> {
        let mut out = vec![0.0; self.state.pending * self.model.states()];
        self.state.report(&self.model, &mut out)?;
        Ok(out)
    }

    /// The log-probability of all that has arrived.
    pub fn log_likelihood(&self) -> Result<f64> {
        self.state.clone().report(&self.model, &mut [])
    }
}

impl StreamState {
    /// Reports as many pending steps as `out` has rows. Returns the log-likelihood so far.
    fn report(&mut self, model: &Hmm, out: &mut [f64]) -> Result<f64> {
        let (features, count) = (model.emission().features(), out.len() / model.states());
        let data = Observations::rows::<f64>(bytemuck::cast_slice(&self.recent), features)?;
        let first = data.steps() - self.pending;
        let data = data.starting_at(self.filter.taken() - first);
        let total = model.infer(&data, |trellis| {
            let total = self.filter.look_ahead(trellis, first..data.steps(), out)?;
            self.filter.take(trellis, first..first + count, &mut []).map(|()| total)
        })?;
        self.pending -= count;
        self.recent
            .drain(..(first + count).saturating_sub(model.emission().look_back()) * features);
        Ok(total)
    }
}
