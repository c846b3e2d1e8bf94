//! What a model's inputs and results look like in Python.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use pyo3::{PyTraverseError, PyVisit, intern};

use super::arrays::{observations, plain};
use super::encoding::{Alphabet, Copied, numbers};
use crate::emission::Observations;

/// Python encodes symbols again if any is missing or unknown, so only this many are tried here. On
/// more, its frames cost next to nothing.
const FEW_SYMBOLS: usize = 1024;

/// The models made from one model share this.
#[pyclass(frozen, module = "hmmrs._core.models")]
pub(super) struct Naming {
    /// An emission with the right names and shapes, but not always the right parameters.
    #[pyo3(get)]
    emission: Py<PyAny>,
    #[pyo3(get)]
    pub states: Option<Py<PyAny>>,
    #[pyo3(get)]
    sparse: bool,
    pub reads_numbers: bool,
    pub alphabet: Option<Py<Alphabet>>,
    pub is_whole: bool,
    pub is_scalar: bool,
}

#[pymethods]
impl Naming {
    #[new]
    fn new(emission: Bound<'_, PyAny>, states: Option<Py<PyAny>>, sparse: bool) -> PyResult<Self> {
        let py = emission.py();
        Ok(Self {
            reads_numbers: emission.call_method0(intern!(py, "_reads_numbers"))?.extract()?,
            alphabet: emission.call_method0(intern!(py, "_alphabet"))?.extract()?,
            is_whole: emission.getattr(intern!(py, "_whole"))?.extract()?,
            is_scalar: emission.getattr(intern!(py, "_scalar"))?.extract()?,
            emission: emission.unbind(),
            states,
            sparse,
        })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.emission)?;
        visit.call(&self.states)
    }
}

impl Naming {
    /// Calls `work` with `x` as the core reads it. Python converts all but plain arrays, lists and
    /// texts, and explains what is wrong with any of them.
    #[inline(always)]
    pub fn read<T>(
        &self,
        model: &Bound<'_, PyAny>,
        x: &Bound<'_, PyAny>,
        work: impl FnOnce(&Observations) -> PyResult<T>,
    ) -> PyResult<T> {
        let fewest_axes = if self.is_scalar { 1 } else { 2 };
        let (view, copied, encoded, other);
        view = plain(x, fewest_axes);
        let data = match &view {
            Some(data) if self.reads_numbers => data,
            _ => {
                copied = self.copy(x)?;
                other = match copied.as_ref().and_then(|steps| steps.observations(fewest_axes)) {
                    Some(data) => data,
                    None => {
                        let lengths;
                        (encoded, lengths) =
                            model.call_method1(intern!(x.py(), "_encode"), (x,))?.extract()?;
                        observations(&encoded, lengths)?
                    }
                };
                &other
            }
        };
        work(data)
    }

    fn copy(&self, x: &Bound<'_, PyAny>) -> PyResult<Option<Copied>> {
        let alphabet = self.alphabet.as_ref().map(Py::get);
        Ok(match (x.cast_exact::<PyList>(), x.cast_exact::<PyString>(), alphabet) {
            (Ok(items), _, None) if self.reads_numbers => numbers(items),
            (Ok(items), _, Some(alphabet)) if items.len() <= FEW_SYMBOLS => {
                Some(alphabet.codes_of_list(items))
            }
            (_, Ok(text), Some(alphabet)) if text.len()? <= FEW_SYMBOLS => {
                Some(alphabet.codes_of_text(text)?)
            }
            _ => None,
        })
    }
}
