//! What `hmmrs.jieba` and the command line need beyond an immutable segmenter.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::cutting::{self, LARGE, codes_of, parse_mode};
use super::segmenter::Segmenter;
use super::training::{EntryTuple, entry};
use crate::python::runtime::run;
use crate::text::{self, Format};

/// A segmenter that takes new words in place, so that adding many one by one stays linear.
#[pyclass(frozen, module = "hmmrs._core.text")]
pub struct Draft(Mutex<text::Segmenter>);

impl Draft {
    /// The lock is only held with the GIL, and never over Python code.
    fn lock(&self) -> MutexGuard<'_, text::Segmenter> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Draft {
    #[new]
    fn new(source: &Segmenter) -> Self {
        Self(Mutex::new(source.0.clone()))
    }

    fn add(&self, word: EntryTuple) -> PyResult<()> {
        Ok(self.lock().add_word(&entry(word))?)
    }

    fn frequency(&self, word: &str) -> Option<f64> {
        self.lock().frequency(word)
    }

    fn snapshot(&self) -> Segmenter {
        Segmenter(self.lock().clone())
    }

    fn cut<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        mode: Option<&str>,
    ) -> PyResult<Bound<'py, PyAny>> {
        cutting::cut(&self.snapshot().0, text, parse_mode(mode)?)
    }

    fn spans(&self, text: &Bound<'_, PyAny>, mode: Option<&str>) -> PyResult<Vec<(usize, usize)>> {
        let spans =
            cutting::spans(text.py(), &self.snapshot().0, &codes_of(text)?, parse_mode(mode)?)?;
        Ok(spans.into_iter().map(Into::into).collect())
    }
}

/// Takes text in chunks and gives UTF-8 lines of words. Without a delimiter they are JSON.
#[pyclass(module = "hmmrs._core.text")]
pub struct LineCutter(text::LineCutter);

#[pymethods]
impl LineCutter {
    #[new]
    fn new(segmenter: &Segmenter, mode: &str, delimiter: Option<String>) -> PyResult<Self> {
        let format = delimiter.map_or(Format::Json, Format::Delimited);
        Ok(Self(text::LineCutter::new(segmenter.0.clone(), parse_mode(Some(mode))?, format)))
    }

    fn feed<'py>(&mut self, py: Python<'py>, chunk: &str) -> PyResult<Bound<'py, PyBytes>> {
        let mut output = Vec::new();
        run(py, chunk.len() >= LARGE, || self.0.feed(chunk, &mut output))?;
        Ok(PyBytes::new(py, &output))
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let mut output = Vec::new();
        run(py, true, || self.0.finish(&mut output))?;
        Ok(PyBytes::new(py, &output))
    }
}
