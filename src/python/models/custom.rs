//! An emission written in Python, reached through a bridge object that checks what it returns.

use std::sync::Arc;

use numpy::PyArray1;
use pyo3::prelude::*;
use rand::Rng;

use super::arrays::{Output, Values};
use crate::Result;
use crate::emission::{Block, Emission, Estimate, Shared, Spec, Statistics, Update};
use crate::error::{ensure, invalid};
use crate::random::Generator;
use crate::simd::Tile;

pub(super) struct Custom {
    pub bridge: Py<PyAny>,
    states: usize,
    features: usize,
    parameters: usize,
    can_reorder: bool,
}

/// `count` series as the columns of an array.
fn columns<'py, 'a>(
    py: Python<'py>,
    steps: usize,
    count: usize,
    series: impl Fn(usize) -> &'a [f64],
) -> PyResult<Bound<'py, PyAny>> {
    let mut out = Output::new(py, &[steps, count])?;
    for index in 0..count {
        out.values()[index..]
            .iter_mut()
            .step_by(count)
            .zip(series(index))
            .for_each(|(out, value)| *out = *value);
    }
    Ok(out.finish())
}

impl Custom {
    pub fn new(bridge: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (states, features, parameters, can_reorder) = bridge.getattr("traits")?.extract()?;
        ensure!(states > 0 && features > 0, "an emission needs at least one state and one feature");
        Ok(Self { bridge: bridge.clone().unbind(), states, features, parameters, can_reorder })
    }

    fn call<T>(&self, call: impl for<'py> FnOnce(&Bound<'py, PyAny>) -> PyResult<T>) -> Result<T> {
        Ok(Python::attach(|py| call(self.bridge.bind(py)))?)
    }

    fn observations<'py>(&self, py: Python<'py>, block: &Block) -> PyResult<Bound<'py, PyAny>> {
        columns(py, block.steps(), self.features, |feature| block.feature(feature))
    }

    fn successor(&self, bridge: &Bound<'_, PyAny>) -> PyResult<Shared> {
        let next = Self::new(bridge)?;
        ensure!(
            (next.states, next.features) == (self.states, self.features),
            "the new emission has another number of states or features"
        );
        Ok(Arc::new(next))
    }
}

fn fill(out: &mut [f64], values: Bound<'_, PyAny>) -> PyResult<()> {
    let values = values.extract::<Values<f64>>()?.0;
    ensure!(
        values.len() == out.len(),
        "the emission returned {} values, not {}",
        values.len(),
        out.len()
    );
    out.copy_from_slice(&values);
    Ok(())
}

impl Emission for Custom {
    fn states(&self) -> usize {
        self.states
    }

    fn features(&self) -> usize {
        self.features
    }

    fn add_scores(&self, block: &Block, scores: &mut Tile) -> Result<()> {
        let mut logs = vec![0.0; block.steps() * self.states];
        self.call(|bridge| {
            fill(
                &mut logs,
                bridge.call_method1("log_density", (self.observations(bridge.py(), block)?,))?,
            )
        })?;
        if let Some(at) = logs.iter().position(|log| log.is_nan() || *log == f64::INFINITY) {
            return Err(invalid!(
                "log_density returned {} for state {} at {}",
                logs[at],
                at % self.states,
                block.place(at / self.states)
            ));
        }
        for state in 0..self.states {
            scores
                .series_mut(state)
                .iter_mut()
                .zip(logs[state..].iter().step_by(self.states))
                .for_each(|(score, log)| *score += log);
        }
        Ok(())
    }

    fn sample(&self, states: &[usize], random: &mut Generator, out: &mut [f64]) -> Result<()> {
        self.call(|bridge| {
            let states = PyArray1::<isize>::from_slice(bridge.py(), bytemuck::cast_slice(states));
            fill(out, bridge.call_method1("sample", (states, random.next_u64()))?)
        })
    }

    fn statistics(&self) -> Statistics {
        Statistics::default()
    }

    fn accumulate(&self, block: &Block, weights: &Tile, statistics: &mut Statistics) -> Result<()> {
        let sums = self.call(|bridge| {
            let weights =
                columns(bridge.py(), block.steps(), self.states, |state| weights.series(state))?;
            bridge
                .call_method1("statistics", (self.observations(bridge.py(), block)?, weights))?
                .extract::<Values<f64>>()
        })?;
        statistics.merge(&Statistics { sums: sums.0, ..Statistics::default() })
    }

    fn maximize(&self, statistics: &Statistics, _update: &Update) -> Result<Estimate> {
        let emission =
            self.call(|bridge| {
                self.successor(&bridge.call_method1(
                    "maximize",
                    (PyArray1::from_slice(bridge.py(), &statistics.sums),),
                )?)
            })?;
        Ok(Estimate { emission, collapsed: Vec::new() })
    }

    /// Nothing says that one step is enough.
    fn has_latent_variables(&self) -> bool {
        true
    }

    fn free_parameters(&self) -> Vec<(&'static str, usize)> {
        vec![("emission", self.parameters)]
    }

    fn mean(&self, state: usize, _history: &[f64], out: &mut [f64]) -> Result<()> {
        self.call(|bridge| fill(out, bridge.call_method1("mean", (state,))?))
    }

    fn spec(&self) -> Result<Spec> {
        Err(invalid!(
            "a model file holds no code, so it cannot hold your own emission class; use pickle for this model"
        ))
    }

    fn can_reorder(&self) -> bool {
        self.can_reorder
    }

    fn reordered(&self, order: &[usize]) -> Result<Shared> {
        self.call(|bridge| self.successor(&bridge.call_method1("reorder", (order,))?))
    }

    fn cost(&self) -> usize {
        10 * self.states
    }

    fn block_hint(&self) -> usize {
        4096
    }
}
