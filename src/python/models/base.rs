//! The native base of `hmmrs.HMM`. It has the calls that programs make in loops, since on a short
//! sequence a Python frame costs more than the recursion. It asks the subclass to convert
//! whatever is not plain.

use std::sync::OnceLock;

use pyo3::exceptions::{PyAttributeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyTuple};
use pyo3::{PyTraverseError, PyVisit, ffi, intern};

use super::arrays::{Data, Sizes};
use super::counts::PyCounts;
use super::learn::PyUpdate;
use super::model::PyModel;
use super::naming::Naming;
use super::results::{SAMPLE, SCORED_PATH};
use crate::Result;
use crate::emission::{Observations, UpdateOptions};
use crate::hmm::Hmm;
use crate::inference::Trellis;
use crate::learn::{self, Counts};

type Object<'py> = Bound<'py, PyAny>;

#[pyclass(frozen, subclass, name = "HMM", module = "hmmrs._core.models")]
pub(super) struct ModelBase(OnceLock<(PyModel, Py<Naming>)>);

impl ModelBase {
    #[inline]
    fn held(&self) -> PyResult<&(PyModel, Py<Naming>)> {
        self.0.get().ok_or_else(|| PyAttributeError::new_err("HMM.__init__ has not been called"))
    }

    #[inline]
    pub fn parts(&self) -> PyResult<(&PyModel, &Naming)> {
        self.held().map(|(model, naming)| (model, naming.get()))
    }

    #[inline]
    fn model(&self) -> PyResult<&Hmm> {
        Ok(&self.parts()?.0.hmm)
    }

    /// Another instance that holds nothing yet, from its class's `__new__`, without the look-up.
    fn blank<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, Self>> {
        let (py, class, arguments) = (slf.py(), slf.get_type(), PyTuple::empty(slf.py()));
        // SAFETY: every subclass has or inherits a `tp_new`, which returns a new reference or sets an
        // error.
        let made = unsafe {
            let slot = ffi::PyType_GetSlot(class.as_type_ptr(), ffi::Py_tp_new);
            let new = std::mem::transmute::<*mut std::ffi::c_void, ffi::newfunc>(slot);
            let made = new(class.as_type_ptr(), arguments.as_ptr(), std::ptr::null_mut());
            Bound::from_owned_ptr_or_err(py, made)?
        };
        Ok(made.cast_into()?)
    }

    /// Calls `work` with `x` as the core reads it.
    #[inline(always)]
    fn reading<T>(
        slf: &Bound<'_, Self>,
        x: &Object<'_>,
        work: impl FnOnce(&PyModel, &Observations) -> PyResult<T>,
    ) -> PyResult<T> {
        let (model, naming) = slf.get().parts()?;
        naming.read(
            slf,
            x,
            #[inline(always)]
            |data| work(model, data),
        )
    }

    /// A recursion's row of states for each step of `x`.
    fn rows<'py>(
        slf: &Bound<'py, Self>,
        x: &Object<'py>,
        recursion: impl FnOnce(&Trellis, &mut [f64]) -> Result<()> + Send,
    ) -> PyResult<Object<'py>> {
        Self::reading(slf, x, |model, data| {
            shaped(model.table(x.py(), data, 1, recursion)?.0, x, data)
        })
    }
}

/// A row for each step of `x`, cut up as `x` is.
#[inline(always)]
fn shaped<'py>(rows: Object<'py>, x: &Object<'py>, data: &Observations) -> PyResult<Object<'py>> {
    if data.is_batch() { x.call_method1(intern!(x.py(), "_with"), (rows,)) } else { Ok(rows) }
}

#[pymethods]
impl ModelBase {
    #[new]
    #[pyo3(signature = (*_arguments, **_options))]
    fn new(_arguments: &Bound<'_, PyTuple>, _options: Option<&Bound<'_, PyDict>>) -> Self {
        Self(OnceLock::new())
    }

    fn _hold(&self, native: PyModel, naming: Py<Naming>) -> PyResult<()> {
        self.0.set((native, naming)).map_err(|_| PyTypeError::new_err("an HMM is built only once"))
    }

    /// The same names around other parameters.
    fn _with<'py>(slf: &Bound<'py, Self>, native: PyModel) -> PyResult<Bound<'py, Self>> {
        let twin = Self::blank(slf)?;
        twin.get()._hold(native, slf.get()._naming(slf.py())?)?;
        Ok(twin)
    }

    #[getter]
    fn _native(&self) -> PyResult<PyModel> {
        Ok(self.held()?.0.clone())
    }

    #[getter]
    fn _naming(&self, py: Python<'_>) -> PyResult<Py<Naming>> {
        Ok(self.held()?.1.clone_ref(py))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(self.0.get().map(|held| &held.1))
    }

    /// The log-probability of ``x``: ``-inf`` if it is impossible, and 0.0 if it is empty.
    fn log_likelihood<'py>(slf: &Bound<'py, Self>, x: &Object<'py>) -> PyResult<Object<'py>> {
        Self::reading(slf, x, |model, data| model.log_likelihood_of(x.py(), data))
    }

    /// Log α, (T, N): the log-probability of the steps so far and of being in each state.
    fn forward<'py>(slf: &Bound<'py, Self>, x: &Object<'py>) -> PyResult<Object<'py>> {
        Self::rows(slf, x, |trellis, out| trellis.forward(out))
    }

    /// Log β, (T, N): the log-probability of the steps to come, from each state.
    fn backward<'py>(slf: &Bound<'py, Self>, x: &Object<'py>) -> PyResult<Object<'py>> {
        Self::rows(slf, x, |trellis, out| trellis.backward(out))
    }

    /// Each state's probability given the steps so far: (T, N).
    fn filter<'py>(slf: &Bound<'py, Self>, x: &Object<'py>) -> PyResult<Object<'py>> {
        Self::rows(slf, x, |trellis, out| trellis.filter(out).map(drop))
    }

    /// Each state's probability given the whole sequence: (T, N).
    fn posterior<'py>(slf: &Bound<'py, Self>, x: &Object<'py>) -> PyResult<Object<'py>> {
        Self::rows(slf, x, |trellis, out| trellis.posterior(out).map(drop))
    }

    /// The most probable path and its log-probability. A tie goes to the lowest state index.
    fn viterbi<'py>(slf: &Bound<'py, Self>, x: &Object<'py>) -> PyResult<Object<'py>> {
        Self::reading(slf, x, |model, data| {
            let (mut path, log_prob) = model.viterbi_of(x.py(), data)?;
            if slf.get().parts()?.1.states.is_some() {
                path = slf.call_method1(intern!(x.py(), "_named"), (path,))?;
            }
            SCORED_PATH.of(shaped(path, x, data)?, log_prob)
        })
    }

    /// Draw ``n`` steps; for a list of lengths, two batches.
    ///
    /// A seed gives the same draw on any number of threads and at any SIMD level.
    #[pyo3(signature = (n, seed=None))]
    fn sample<'py>(
        slf: &Bound<'py, Self>,
        n: &Object<'py>,
        seed: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let (py, (model, naming)) = (slf.py(), slf.get().parts()?);
        let natural = |number: &Object<'py>| {
            u64::try_from(number.cast_exact::<PyInt>().ok()?.extract::<i64>().ok()?).ok()
        };
        let (lengths, seed) = match natural(n).zip(seed.and_then(natural)) {
            Some((steps, seed)) => (Sizes::One(steps as usize), seed),
            None => slf.call_method1(intern!(py, "_sample_arguments"), (n, seed))?.extract()?,
        };
        let (path, values) = model.sample(py, &lengths, seed, naming.is_whole, naming.is_scalar)?;
        if naming.reads_numbers && naming.states.is_none() && matches!(lengths, Sizes::One(_)) {
            return SAMPLE.of(path, values);
        }
        slf.call_method1(intern!(py, "_decode_sample"), (path, values, lengths.of_batch(py)))
    }

    /// The E-step on ``x``. ``labels`` and ``weights`` are as in ``hmmrs.fit``.
    #[pyo3(signature = (x, *, labels=None, weights=None))]
    fn expected_counts<'py>(
        slf: &Bound<'py, Self>,
        x: &Object<'py>,
        labels: Option<&Object<'py>>,
        weights: Option<&Object<'py>>,
    ) -> PyResult<PyCounts> {
        let (py, model) = (slf.py(), slf.get().parts()?.0);
        let expect = |data: &Observations| {
            model.run(py, 4 * data.steps(), || Counts::expect(&model.hmm, data))
        };
        let counts = if labels.or(weights).is_some() {
            let data = slf.call_method1(intern!(py, "_data"), (x, labels, weights))?;
            expect(&data.extract::<Data>()?.observations()?)
        } else {
            Self::reading(slf, x, |_, data| expect(data))
        }?;
        Ok(PyCounts { counts, model: slf.clone().into_any().unbind() })
    }

    /// The M-step: a new model from the counts that this one made.
    ///
    /// It takes the options of ``hmmrs.fit`` that shape one step: ``freeze``, ``pseudocount``,
    /// ``stationary``, ``covariance``, ``variance_floor`` and ``shrinkage``.
    #[pyo3(signature = (counts, **options), text_signature = "($self, counts, *, covariance=None, **options)")]
    fn maximize<'py>(
        slf: &Bound<'py, Self>,
        counts: &Object<'py>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, Self>> {
        let (py, counts) = (slf.py(), PyCounts::of(counts)?);
        let (old, options) = match options {
            Some(_) => {
                let parts = slf.call_method(intern!(py, "_step_arguments"), (), options)?;
                let (old, update): (Bound<'py, Self>, PyUpdate) = parts.extract()?;
                (old, update.into())
            }
            None => (slf.clone(), UpdateOptions::default()),
        };
        let new = learn::maximize(old.get().model()?, &counts.counts, &options)?;
        Self::_with(slf, new.into())
    }
}
