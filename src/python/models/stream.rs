//! The stream, as a native class so that one update costs little more than a call.

use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList};

use super::arrays::{Output, array, observations};
use super::base::ModelBase;
use super::encoding::{Alphabet, number};
use crate::emission::Observations;
use crate::error::invalid;
use crate::hmm::Stream;
use crate::python::runtime::run;

/// State probabilities for data that is still arriving, in constant memory. Made by ``HMM.stream``.
///
/// A call that raises leaves the stream as it was. A pickled stream resumes where it stopped.
#[pyclass(name = "Stream", module = "hmmrs")]
pub(super) struct PyStream {
    stream: Stream,
    /// The model that this stream belongs to.
    #[pyo3(get)]
    model: Py<PyAny>,
    alphabet: Option<Py<Alphabet>>,
    /// Whether a plain number is a whole observation as it stands.
    takes_numbers: bool,
    /// A pass over this many steps releases the GIL.
    large: usize,
}

impl PyStream {
    fn encoded<'py>(&self, chunk: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyUntypedArray>> {
        Ok(self
            .model
            .bind(chunk.py())
            .call_method1("_encode_chunk", (chunk, self.stream.steps()))?
            .cast_into()?)
    }

    /// Takes `data`, and fills `out` with the rows that it completes.
    fn take<'py>(
        &mut self,
        data: &Observations,
        mut out: Output<'py, f64>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, rows) = (out.py(), out.values());
        let steps = data.steps().saturating_mul(self.stream.lag().saturating_add(1));
        run(py, steps >= self.large, || self.stream.extend(data, rows))?;
        Ok(out.finish())
    }
}

#[pymethods]
impl PyStream {
    #[new]
    #[pyo3(signature = (model, lag = 0, state = None))]
    fn new(model: &Bound<'_, ModelBase>, lag: usize, state: Option<&str>) -> PyResult<Self> {
        let (native, naming) = model.get().parts()?;
        let alphabet = naming.alphabet.as_ref().map(|alphabet| alphabet.clone_ref(model.py()));
        let takes_numbers = naming.reads_numbers && native.hmm.emission().features() == 1;
        let stream = match state {
            Some(state) => Stream::resume(
                native.hmm.clone(),
                serde_json::from_str(state)
                    .map_err(|error| invalid!("the saved stream is damaged: {error}"))?,
            )?,
            None => Stream::new(native.hmm.clone(), lag),
        };
        let model = model.clone().into_any().unbind();
        Ok(Self { stream, model, alphabet, takes_numbers, large: native.large })
    }

    /// Take one observation. Return the state probabilities of the step ``lag`` steps back, or
    /// ``None`` until there is such a step.
    fn update<'py>(
        &mut self,
        observation: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let py = observation.py();
        let value = match &self.alphabet {
            Some(alphabet) => alphabet.get().code(observation).map(f64::from),
            None if !self.takes_numbers => None,
            None if observation.is_exact_instance_of::<PyInt>() => {
                observation.extract::<i64>().ok().map(|whole| whole as f64)
            }
            None => number(observation),
        };
        let rows = self.stream.rows_after(1);
        let shape = [rows * self.stream.model().states()];
        let row = match value {
            Some(value) => {
                let mut out = Output::new(py, &shape)?;
                if self.stream.try_update(value, out.values()) {
                    out.finish()
                } else {
                    self.take(&Observations::new(&[value]), out)?
                }
            }
            None => {
                let chunk = self.encoded(PyList::new(py, [observation])?.as_any())?;
                self.take(&observations(&chunk, None)?, Output::new(py, &shape)?)?
            }
        };
        Ok((rows == 1).then_some(row))
    }

    /// Take several observations. Return one row of state probabilities for each step that is now
    /// ``lag`` steps back.
    fn extend<'py>(&mut self, chunk: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let values = self.encoded(chunk)?;
        let data = observations(&values, None)?;
        let shape = [self.stream.rows_after(data.steps()), self.stream.model().states()];
        self.take(&data, Output::new(chunk.py(), &shape)?)
    }

    /// Return the rows of the last ``lag`` steps, given all that has arrived. The stream can go on.
    fn flush<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let states = self.stream.model().states();
        let rows = run(py, self.stream.lag() >= self.large, || self.stream.flush())?;
        array(py, &[rows.len() / states, states], &rows)
    }

    /// The log-probability of all that has arrived.
    #[getter]
    fn log_likelihood(&self, py: Python<'_>) -> PyResult<f64> {
        run(py, self.stream.lag() >= self.large, || self.stream.log_likelihood())
    }

    /// How many steps each answer waits for.
    #[getter]
    fn lag(&self) -> usize {
        self.stream.lag()
    }

    /// How many observations have arrived.
    #[getter]
    fn steps(&self) -> usize {
        self.stream.steps()
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Py<PyAny>, usize, String)> {
        let state = serde_json::to_string(self.stream.state())
            .map_err(|error| invalid!("cannot save the stream: {error}"))?;
        Ok((self.model.clone_ref(py), self.stream.lag(), state))
    }

    fn __repr__(&self) -> String {
        format!(
            "<Stream of {} states, lag {}, after {} steps>",
            self.stream.model().states(),
            self.stream.lag(),
            self.stream.steps()
        )
    }
}
