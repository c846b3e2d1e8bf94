//! What a model expects after the end of a sequence.

use std::any::Any;

use super::Hmm;
use super::markov::next;
use crate::emission::{Categorical, Observations};
use crate::error::ensure;
use crate::inference::Filter;
use crate::{Result, interrupt, memory};

/// One row for each step ahead, starting with the next.
pub struct Forecast {
    /// Each state's probability.
    pub states: Vec<f64>,
    /// The expected observation; NaN for a feature that has no mean.
    pub means: Vec<f64>,
    /// Each symbol's probability, if the emission is categorical.
    pub symbols: Option<Vec<f64>>,
}

impl Hmm {
    /// Looks `steps` steps past the end of the only sequence in `data`.
    pub fn forecast(&self, data: &Observations, steps: usize) -> Result<Forecast> {
        ensure!(data.sequences() == 1, "a forecast follows one sequence");
        let (emission, count) = (self.emission(), self.states());
        let probs = (&**emission as &dyn Any).downcast_ref().map(Categorical::probs);
        let (features, symbols) =
            (emission.features(), probs.map_or(0, |probs| probs.len() / count));
        let mut shares = self.infer(data, |trellis| {
            let mut filter = Filter::default();
            filter.take(trellis, 0..data.steps(), &mut []).map(|()| filter.predicted(trellis))
        })?;
        let rows = |width| memory::zeros::<f64>(&[steps, width], "the forecast");
        let mut forecast = Forecast {
            states: rows(count)?,
            means: rows(features)?,
            symbols: probs.map(|_| rows(symbols)).transpose()?,
        };
        // Each state's expected recent observations, given that the step ahead is in that state.
        let mut histories = vec![self.last_observations(data)?; count];
        let mut mean = vec![0.0; features];
        for step in 0..steps {
            forecast.states[step * count..][..count].copy_from_slice(&shares);
            for (state, history) in histories.iter_mut().enumerate() {
                emission.mean(state, history, &mut mean)?;
                add_scaled(&mut forecast.means[step * features..], shares[state], &mean);
                if let Some((out, probs)) = forecast.symbols.as_mut().zip(probs) {
                    add_scaled(
                        &mut out[step * symbols..],
                        shares[state],
                        &probs[state * symbols..][..symbols],
                    );
                }
                history.splice(..0, mean.iter().copied());
                history.truncate(history.len() - features);
            }
            let later = next(self.chain().transition(), &shares);
            if emission.look_back() > 0 {
                let mut mixed = vec![vec![0.0; histories[0].len()]; count];
                for (from, to, value) in
                    self.chain().transition().entries().filter(|entry| later[entry.1] > 0.0)
                {
                    add_scaled(&mut mixed[to], shares[from] * value / later[to], &histories[from]);
                }
                histories = mixed;
            }
            shares = later;
            interrupt::check()?;
        }
        Ok(forecast)
    }

    /// As many as the emission looks back on, the latest first.
    fn last_observations(&self, data: &Observations) -> Result<Vec<f64>> {
        let (needed, features) = (self.emission().look_back(), self.emission().features());
        let mut history = vec![f64::NAN; needed * features];
        for (at, value) in history.iter_mut().enumerate().take(data.steps() * features) {
            *value = data.value(data.steps() - 1 - at / features, at % features);
        }
        ensure!(
            history.iter().all(|value| value.is_finite()),
            "this forecast needs the last {needed} observations, with none missing"
        );
        Ok(history)
    }
}

fn add_scaled(totals: &mut [f64], scale: f64, values: &[f64]) {
    totals.iter_mut().zip(values).for_each(|(total, value)| *total += scale * value);
}
