//! What every binding shares: exceptions, the GIL and Ctrl-C, settings and files.

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::{Error, Result, interrupt, parallel, simd, store};

pyo3::create_exception!(
    hmmrs,
    ImpossibleSequence,
    PyValueError,
    "The call conditions on a sequence that has probability zero under the model."
);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => PyValueError::new_err(message),
            Error::Impossible { .. } => ImpossibleSequence::new_err(error.to_string()),
            Error::TooLarge(message) => PyMemoryError::new_err(message),
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
            Error::Io { ref source, .. } => {
                std::io::Error::new(source.kind(), error.to_string()).into()
            }
            Error::External(cause) => match cause.downcast::<PyErr>() {
                Ok(raised) => *raised,
                Err(other) => PyRuntimeError::new_err(other.to_string()),
            },
        }
    }
}

impl From<PyErr> for Error {
    fn from(raised: PyErr) -> Self {
        Self::External(Box::new(raised))
    }
}

/// Runs `work`. A `large` call releases the GIL and stops when a signal handler raises.
#[inline(always)]
pub(super) fn run<T: Send>(
    py: Python<'_>,
    large: bool,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    if large { run_detached(py, work) } else { Ok(work()?) }
}

#[inline(never)]
fn run_detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(|| {
        let raised = Rc::new(Cell::new(None));
        let slot = raised.clone();
        let should_stop = move || {
            Python::attach(|py| py.check_signals()).map_err(|error| slot.set(Some(error))).is_err()
        };
        let result = interrupt::watch(should_stop, work);
        raised.take().map_or_else(|| Ok(result?), Err)
    })
}

/// Set how many threads a large call uses. The default is every core.
#[pyfunction]
fn set_threads(n: i64) -> PyResult<()> {
    let count = usize::try_from(n).map_err(|_| {
        PyValueError::new_err(format!("the number of threads must be positive, not {n}"))
    })?;
    Ok(parallel::set_threads(count)?)
}

/// How many threads a large call uses.
#[pyfunction]
fn get_threads() -> usize {
    parallel::threads()
}

/// The vector instructions in use: "avx512", "avx2", "neon" or "scalar".
#[pyfunction]
fn simd_level() -> &'static str {
    simd::level().name()
}

/// Use no wider instructions than `name`, and return the level now in use.
#[pyfunction]
fn set_simd_level(name: &str) -> PyResult<&'static str> {
    Ok(simd::set_level(name)?.name())
}

/// The kind of object in a model file, and the file's bytes.
#[pyfunction]
fn read_model(py: Python<'_>, path: PathBuf) -> PyResult<(String, Bound<'_, PyBytes>)> {
    let bytes = store::read(&path)?;
    Ok((store::Reader::new(&bytes)?.kind().into(), PyBytes::new(py, &bytes)))
}

/// Replace a file atomically.
#[pyfunction]
fn write_model(py: Python<'_>, path: PathBuf, data: &[u8]) -> PyResult<()> {
    run(py, true, || store::write(&path, data))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("ImpossibleSequence", module.py().get_type::<ImpossibleSequence>())?;
    module.add_function(wrap_pyfunction!(set_threads, module)?)?;
    module.add_function(wrap_pyfunction!(get_threads, module)?)?;
    module.add_function(wrap_pyfunction!(simd_level, module)?)?;
    module.add_function(wrap_pyfunction!(set_simd_level, module)?)?;
    module.add_function(wrap_pyfunction!(read_model, module)?)?;
    module.add_function(wrap_pyfunction!(write_model, module)?)
}
