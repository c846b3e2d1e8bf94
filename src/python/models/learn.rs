//! Fitting.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use super::arrays::{Data, Values};
use super::counts::PyCounts;
use super::emission::PyEmission;
use super::model::PyModel;
use crate::Result;
use crate::emission::UpdateOptions;
use crate::hmm::Hmm;
use crate::learn::{self, Counts, Expect, FitOptions, Progress, Start, Topology};
use crate::python::runtime::run;

/// How long a fit stays silent, and then how often it reports.
const REPORT_INTERVAL: Duration = Duration::from_millis(250);

#[derive(FromPyObject)]
pub(super) struct PyUpdate {
    freeze: Vec<String>,
    pseudocount: f64,
    stationary: bool,
    variance_floor: f64,
    shrinkage: f64,
    priors: BTreeMap<String, Values<f64>>,
}

impl From<PyUpdate> for UpdateOptions {
    fn from(
        PyUpdate { freeze, pseudocount, stationary, variance_floor, shrinkage, priors }: PyUpdate,
    ) -> Self {
        let priors = priors.into_iter().map(|(name, values)| (name, values.0)).collect();
        Self { freeze, pseudocount, stationary, variance_floor, shrinkage, priors }
    }
}

#[derive(FromPyObject)]
pub(super) struct PyOptions {
    restarts: Option<usize>,
    max_iter: usize,
    tol: f64,
    seed: u64,
    left_right: bool,
    update: PyUpdate,
    progress: Option<Py<PyAny>>,
}

impl PyOptions {
    fn split(self) -> (FitOptions, Topology) {
        let Self { restarts, max_iter, tol, seed, left_right, update, progress } = self;
        let options = FitOptions {
            restarts,
            max_iter,
            tol,
            seed,
            update: update.into(),
            progress: progress.map(throttled),
        };
        (options, if left_right { Topology::LeftRight } else { Topology::Ergodic })
    }
}

/// Calls `report(iterations so far, log-likelihood)` now and then.
fn throttled(report: Py<PyAny>) -> Progress {
    let (iterations, last) = (AtomicU64::new(0), Mutex::new(Instant::now()));
    Arc::new(move |log_likelihood| {
        let count = iterations.fetch_add(1, Relaxed) + 1;
        if let Ok(mut last) = last.try_lock()
            && last.elapsed() >= REPORT_INTERVAL
        {
            Python::attach(|py| report.call1(py, (count, log_likelihood)))?;
            *last = Instant::now();
        }
        Ok(())
    })
}

#[derive(IntoPyObject)]
pub(super) struct PyFit {
    model: PyModel,
    history: Vec<f64>,
    converged: bool,
    occupancy: Vec<f64>,
    unused_states: Vec<usize>,
    collapsed_states: Vec<usize>,
    n_parameters: usize,
    n_steps: f64,
    restarts: usize,
}

impl From<learn::Fit> for PyFit {
    fn from(
        learn::Fit {
            model,
            history,
            converged,
            occupancy,
            unused,
            collapsed,
            parameters,
            weight,
            restarts,
        }: learn::Fit,
    ) -> Self {
        Self {
            model: PyModel::from(model),
            history,
            converged,
            occupancy,
            unused_states: unused,
            collapsed_states: collapsed,
            n_parameters: parameters,
            n_steps: weight,
            restarts,
        }
    }
}

#[derive(FromPyObject)]
pub(super) enum PyStart<'py> {
    Given(PyRef<'py, PyModel>),
    Fresh(PyRef<'py, PyEmission>),
}

#[pyfunction]
pub(super) fn fit(
    py: Python<'_>,
    mut data: Data<'_>,
    start: PyStart<'_>,
    options: PyOptions,
) -> PyResult<PyFit> {
    let ((options, topology), data) = (options.split(), data.observations()?);
    let start = match start {
        PyStart::Given(model) => Start::Given(model.hmm.clone()),
        PyStart::Fresh(emission) => Start::Fresh(emission.0.clone(), topology),
    };
    run(py, true, || learn::fit(&data, start, &options)).map(PyFit::from)
}

#[pyfunction]
pub(super) fn starting_model(
    py: Python<'_>,
    mut data: Data<'_>,
    emission: &PyEmission,
    options: PyOptions,
) -> PyResult<PyModel> {
    let ((options, topology), data) = (options.split(), data.observations()?);
    run(py, true, || learn::starting_model(&data, emission.0.clone(), topology, &options))
        .map(PyModel::from)
}

/// A Python function from a model to its counts.
struct Elsewhere(Py<PyAny>);

impl Expect for Elsewhere {
    fn counts(&self, model: &Hmm) -> Result<Counts> {
        let counts = Python::attach(|py| {
            let counts = self.0.bind(py).call1((PyModel::from(model.clone()),))?;
            PyCounts::of(&counts).map(|counts| counts.counts.clone())
        })?;
        counts.check(model).map(|()| counts)
    }
}

#[pyfunction]
pub(super) fn fit_elsewhere(
    py: Python<'_>,
    expect: Py<PyAny>,
    model: &PyModel,
    options: PyOptions,
) -> PyResult<PyFit> {
    let (options, expect) = (options.split().0, Elsewhere(expect));
    run(py, true, || learn::fit_elsewhere(&expect, model.hmm.clone(), &options)).map(PyFit::from)
}
