//! The Markov chain.

use numpy::{PyArray1, PyUntypedArray};
use pyo3::prelude::*;

use super::arrays::{Data, Lengths, Output, Sizes, Values, large_at, observations, per_sequence};
use crate::hmm::MarkovChain;
use crate::inference::Matrix;
use crate::python::runtime::run;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

#[pyclass(frozen, name = "Chain", module = "hmmrs._core.models")]
pub(super) struct PyChain(pub MarkovChain);

#[pymethods]
impl PyChain {
    /// `pattern` holds the row offsets and columns of a sparse matrix.
    #[new]
    fn new(
        start: Values<f64>,
        values: Values<f64>,
        pattern: Option<(Values<isize>, Values<u32>)>,
        normalize: bool,
    ) -> PyResult<Self> {
        let matrix = match pattern {
            Some((offsets, columns)) => {
                Matrix::sparse(bytemuck::cast_vec(offsets.0), columns.0, values.0)?
            }
            None => Matrix::dense(start.0.len(), &values.0)?,
        };
        Ok(Self(MarkovChain::checked(start.0, matrix, normalize)?))
    }

    #[staticmethod]
    fn fit(py: Python<'_>, states: usize, mut data: Data<'_>, pseudocount: f64) -> PyResult<Self> {
        let data = data.observations()?;
        run(py, true, || MarkovChain::fit(states, &data, pseudocount)).map(Self)
    }

    #[staticmethod]
    fn from_bytes(data: &[u8]) -> PyResult<(Self, String)> {
        Ok(MarkovChain::from_bytes(data).map(|(chain, names)| (Self(chain), names))?)
    }

    fn to_bytes(&self, names: &str) -> PyResult<Vec<u8>> {
        Ok(self.0.to_bytes(names)?)
    }

    #[getter]
    fn states(&self) -> usize {
        self.0.states()
    }

    fn start<'py>(&self, py: Python<'py>) -> Vector<'py, f64> {
        PyArray1::from_slice(py, self.0.start())
    }

    /// The values, columns and row offsets of the transitions.
    fn transition<'py>(
        &self,
        py: Python<'py>,
    ) -> (Vector<'py, f64>, Vector<'py, u32>, Vector<'py, isize>) {
        let matrix = self.0.transition();
        (
            PyArray1::from_slice(py, matrix.values()),
            PyArray1::from_slice(py, matrix.columns()),
            PyArray1::from_slice(py, bytemuck::cast_slice(matrix.offsets())),
        )
    }

    fn distribution<'py>(&self, py: Python<'py>, steps: u64) -> PyResult<Vector<'py, f64>> {
        Ok(PyArray1::from_vec(py, run(py, true, || self.0.distribution(steps))?))
    }

    fn stationary<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py, f64>> {
        Ok(PyArray1::from_vec(py, run(py, self.0.states() > 32, || self.0.stationary())?))
    }

    fn log_likelihood<'py>(
        &self,
        values: &Bound<'py, PyUntypedArray>,
        lengths: Lengths,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, data) = (values.py(), observations(values, lengths)?);
        let totals = run(py, data.steps() >= large_at(5), || self.0.log_likelihood(&data))?;
        per_sequence(py, totals.into(), &data)
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        lengths: Sizes,
        seed: u64,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (lengths, steps) = lengths.with_total();
        let mut out = Output::new(py, &[steps])?;
        let states = out.states();
        run(py, steps >= large_at(5), || self.0.sample(lengths, seed, states))?;
        Ok(out.finish())
    }
}
