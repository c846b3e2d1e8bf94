//! The model and its inference.

use numpy::{PyArray1, PyUntypedArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::arrays::{Lengths, Output, Sizes, Values, array, large_at, observations, per_sequence};
use super::chain::PyChain;
use super::emission::{PyEmission, calls_python};
use crate::Result;
use crate::emission::Observations;
use crate::hmm::Hmm;
use crate::inference::Trellis;
use crate::python::runtime::run;

type Object<'py> = Bound<'py, PyAny>;
type Array<'a, 'py> = &'a Bound<'py, PyUntypedArray>;

#[derive(Clone)]
#[pyclass(frozen, from_py_object, name = "Model", module = "hmmrs._core.models")]
pub(super) struct PyModel {
    pub hmm: Hmm,
    /// A pass over this many steps releases the GIL.
    pub large: usize,
}

impl From<Hmm> for PyModel {
    fn from(hmm: Hmm) -> Self {
        // Pool threads that call Python need the GIL to be free.
        let large = if calls_python(&**hmm.emission()) { 0 } else { large_at(hmm.step_cost()) };
        Self { hmm, large }
    }
}

impl PyModel {
    /// Runs work that is about one pass over `steps`.
    #[inline(always)]
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        steps: usize,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> PyResult<T> {
        run(py, steps >= self.large, work)
    }

    #[inline(always)]
    fn infer<T: Send>(
        &self,
        py: Python<'_>,
        data: &Observations,
        recursion: impl FnOnce(&Trellis) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.run(
            py,
            data.steps(),
            #[inline(always)]
            || self.hmm.infer(data, recursion),
        )
    }

    /// A recursion that writes a value for each step and each of `rank` axes of states.
    #[inline(always)]
    pub fn table<'py, T: Send>(
        &self,
        py: Python<'py>,
        data: &Observations,
        rank: usize,
        recursion: impl FnOnce(&Trellis, &mut [f64]) -> Result<T> + Send,
    ) -> PyResult<(Object<'py>, T)> {
        let mut out =
            Output::new(py, &[data.steps(), self.hmm.states(), self.hmm.states()][..=rank])?;
        let table = out.values();
        let result = self.infer(py, data, |trellis| recursion(trellis, table))?;
        Ok((out.finish(), result))
    }

    #[inline(always)]
    pub fn log_likelihood_of<'py>(
        &self,
        py: Python<'py>,
        data: &Observations,
    ) -> PyResult<Object<'py>> {
        if data.is_batch() {
            let totals = self.run(py, data.steps(), || self.hmm.log_likelihood(data))?;
            return Ok(PyArray1::from_vec(py, totals).into_any());
        }
        // A plain number stays in a register, which saves a tenth of a short call.
        let total = self.infer(
            py,
            data,
            #[inline(always)]
            |trellis| Ok(trellis.log_likelihood()?[0]),
        )?;
        total.into_bound_py_any(py)
    }

    #[inline(always)]
    pub fn viterbi_of<'py>(
        &self,
        py: Python<'py>,
        data: &Observations,
    ) -> PyResult<(Object<'py>, Object<'py>)> {
        let mut out = Output::new(py, &[data.steps()])?;
        let path = out.states();
        let log_probs = self.infer(py, data, |trellis| trellis.viterbi(path))?;
        Ok((out.finish(), per_sequence(py, log_probs, data)?))
    }

    /// States and observations; with `whole` these are integers, and with `flat` not in rows.
    pub fn sample<'py>(
        &self,
        py: Python<'py>,
        lengths: &Sizes,
        seed: u64,
        whole: bool,
        flat: bool,
    ) -> PyResult<(Object<'py>, Object<'py>)> {
        let (lengths, steps) = lengths.with_total();
        let shape = &[steps, self.hmm.emission().features()][..if flat { 1 } else { 2 }];
        let mut path = Output::new(py, &shape[..1])?;
        let states = path.states();
        let drawn = if whole {
            let mut out = Output::<i64>::new(py, shape)?;
            let values = out.values();
            self.run(py, shape[0], || {
                self.hmm.sample_as(lengths, seed, states, values, |value| value as i64)
            })?;
            out.finish()
        } else {
            let mut out = Output::new(py, shape)?;
            let values = out.values();
            self.run(py, shape[0], || self.hmm.sample(lengths, seed, states, values))?;
            out.finish()
        };
        Ok((path.finish(), drawn))
    }
}

#[pymethods]
impl PyModel {
    #[new]
    fn new(chain: &PyChain, emission: &PyEmission) -> PyResult<Self> {
        Ok(Hmm::from_parts(chain.0.clone(), emission.0.clone())?.into())
    }

    #[staticmethod]
    fn from_bytes(data: &[u8]) -> PyResult<(Self, String)> {
        Ok(Hmm::from_bytes(data).map(|(model, names)| (model.into(), names))?)
    }

    fn to_bytes(&self, names: &str) -> PyResult<Vec<u8>> {
        Ok(self.hmm.to_bytes(names)?)
    }

    fn chain(&self) -> PyChain {
        PyChain(self.hmm.chain().clone())
    }

    fn emission(&self) -> PyEmission {
        PyEmission(self.hmm.emission().clone())
    }

    fn log_likelihood<'py>(
        &self,
        values: Array<'_, 'py>,
        lengths: Lengths,
    ) -> PyResult<Object<'py>> {
        self.log_likelihood_of(values.py(), &observations(values, lengths)?)
    }

    /// The posterior, and the total log-likelihood.
    fn posterior<'py>(
        &self,
        values: Array<'_, 'py>,
        lengths: Lengths,
    ) -> PyResult<(Object<'py>, f64)> {
        let data = observations(values, lengths)?;
        self.table(values.py(), &data, 1, |trellis, out| Ok(trellis.posterior(out)?.iter().sum()))
    }

    /// One matrix for every step; that of each sequence's last step is zero.
    fn pair_posterior<'py>(
        &self,
        values: Array<'_, 'py>,
        lengths: Lengths,
    ) -> PyResult<Object<'py>> {
        let data = observations(values, lengths)?;
        Ok(self.table(values.py(), &data, 2, |trellis, out| trellis.pair_posterior(out))?.0)
    }

    fn viterbi<'py>(
        &self,
        values: Array<'_, 'py>,
        lengths: Lengths,
    ) -> PyResult<(Object<'py>, Object<'py>)> {
        self.viterbi_of(values.py(), &observations(values, lengths)?)
    }

    fn path_log_prob<'py>(
        &self,
        values: Array<'_, 'py>,
        lengths: Lengths,
        path: Values<isize>,
    ) -> PyResult<Object<'py>> {
        let (py, data, path) =
            (values.py(), observations(values, lengths)?, bytemuck::cast_slice(&path.0));
        per_sequence(py, self.infer(py, &data, |trellis| trellis.path_log_weight(path))?, &data)
    }

    fn best_paths<'py>(
        &self,
        values: Array<'_, 'py>,
        count: usize,
    ) -> PyResult<Vec<(Object<'py>, f64)>> {
        let (py, data) = (values.py(), observations(values, None)?);
        let paths = self.run(py, data.steps().saturating_mul(count), || {
            self.hmm.infer(&data, |trellis| trellis.best_paths(count))
        })?;
        Ok(paths
            .into_iter()
            .map(|(path, log_prob)| {
                (PyArray1::<isize>::from_vec(py, bytemuck::cast_vec(path)).into_any(), log_prob)
            })
            .collect())
    }

    fn sample_paths<'py>(
        &self,
        values: Array<'_, 'py>,
        count: usize,
        seed: u64,
    ) -> PyResult<Object<'py>> {
        let (py, data) = (values.py(), observations(values, None)?);
        let mut out = Output::new(py, &[count, data.steps()])?;
        let paths = out.states();
        self.run(py, paths.len() + data.steps(), || {
            self.hmm.infer(&data, |trellis| trellis.sample_paths(seed, paths))
        })?;
        Ok(out.finish())
    }

    /// The state probabilities, the means and, if there are symbols, their probabilities.
    fn forecast<'py>(
        &self,
        values: Array<'_, 'py>,
        steps: usize,
    ) -> PyResult<(Object<'py>, Object<'py>, Option<Object<'py>>)> {
        let (py, data) = (values.py(), observations(values, None)?);
        let forecast =
            self.run(py, data.steps().saturating_add(steps), || self.hmm.forecast(&data, steps))?;
        let flat = |values| PyArray1::from_vec(py, values).into_any();
        Ok((
            array(py, &[steps, self.hmm.states()], &forecast.states)?,
            flat(forecast.means),
            forecast.symbols.map(flat),
        ))
    }
}
