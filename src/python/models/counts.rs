//! Expected counts.

use numpy::PyArray1;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use super::model::PyModel;
use crate::error::invalid;
use crate::learn::Counts;

/// What a model expects of the hidden states of some data. Made by ``HMM.expected_counts``.
///
/// The counts that one model makes of several parts of the data add up, with ``+`` or ``sum``, to
/// those of the whole. They can be pickled.
#[pyclass(frozen, weakref, name = "Counts", module = "hmmrs")]
pub(super) struct PyCounts {
    pub counts: Counts,
    /// The model that counted.
    pub model: Py<PyAny>,
}

impl PyCounts {
    pub fn of<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<&'a Self> {
        object.cast_exact::<Self>().map(Bound::get).map_err(|_| {
            let found = format!("{object:?}");
            PyTypeError::new_err(format!(
                "counts must come from expected_counts, not be {found:.60}"
            ))
        })
    }
}

#[pymethods]
impl PyCounts {
    #[new]
    fn new(model: Bound<'_, PyAny>, state: &str) -> PyResult<Self> {
        let mut counts: Counts = serde_json::from_str(state)
            .map_err(|error| invalid!("the saved counts are damaged: {error}"))?;
        let origin = model.getattr("_native")?.extract::<PyModel>()?.hmm;
        counts.check(&origin)?;
        counts.origin.0 = Some(origin);
        Ok(Self { counts, model: model.unbind() })
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Py<PyAny>, String)> {
        let state = serde_json::to_string(&self.counts)
            .map_err(|error| invalid!("cannot save the counts: {error}"))?;
        Ok((self.model.clone_ref(py), state))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.model)
    }

    /// The log-likelihood of the data under the model that counted.
    #[getter]
    fn log_likelihood(&self) -> f64 {
        self.counts.log_likelihood
    }

    /// The number of steps, each times the weight of its sequence.
    #[getter]
    fn n_steps(&self) -> f64 {
        self.counts.weight
    }

    /// How often each state comes first: (N,).
    #[getter]
    fn start<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, &self.counts.start)
    }

    /// How often each move is made: (N, N).
    #[getter]
    fn transition(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        self.model.call_method1(
            py,
            "_matrix",
            (PyArray1::from_slice(py, &self.counts.transitions),),
        )
    }

    /// How many steps each state takes: (N,).
    #[getter]
    fn occupancy<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, &self.counts.occupancy)
    }

    fn __add__(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        let mut counts = self.counts.clone();
        counts.add(&other.counts)?;
        Ok(Self { counts, model: self.model.clone_ref(py) })
    }

    /// `sum` starts from zero.
    fn __radd__(slf: Bound<'_, Self>, other: f64) -> Py<PyAny> {
        if other == 0.0 { slf.into_any().unbind() } else { slf.py().NotImplemented() }
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let template = "<Counts of {:g} steps, log-likelihood {:.6g}>".into_pyobject(py)?;
        template.call_method1("format", (self.n_steps(), self.log_likelihood()))
    }
}
