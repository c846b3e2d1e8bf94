//! The native base of `hmmrs.Tagger`.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};

use super::collector::without_collection;
use super::strings::{items, wrong_type};
use super::training::{parse_method, reporter, sentences, string};
use crate::python::runtime::run;
use crate::text;

/// From this many words on, a call releases the GIL.
const LARGE: usize = 2048;

#[pyclass(frozen, subclass, module = "hmmrs._core.text")]
pub struct Tagger {
    inner: Arc<text::Tagger>,
    names: Vec<Py<PyString>>,
}

fn as_words<'a>(
    name: &dyn Fn() -> String,
    words: &'a [Bound<'_, PyAny>],
) -> PyResult<Vec<&'a str>> {
    let mut texts = Vec::with_capacity(words.len());
    for (index, word) in words.iter().enumerate() {
        let text = word
            .cast::<PyString>()
            .map_err(|_| wrong_type(&format!("{}[{index}]", name()), "a str", word));
        texts.push(text?.to_str()?);
    }
    Ok(texts)
}

impl Tagger {
    fn wrap(py: Python<'_>, inner: Arc<text::Tagger>) -> Self {
        Self {
            names: inner.tags().iter().map(|tag| PyString::new(py, tag).unbind()).collect(),
            inner,
        }
    }

    fn name_all<'py>(&self, py: Python<'py>, tags: &[usize]) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, tags.iter().map(|&tag| &self.names[tag]))
    }
}

#[pymethods]
impl Tagger {
    #[new]
    #[pyo3(signature = (source=None, /))]
    fn new(py: Python<'_>, source: Option<&Self>) -> PyResult<Self> {
        let problem = "there is no built-in tagger: use Tagger.train or hmmrs.load";
        let source = source.ok_or_else(|| pyo3::exceptions::PyTypeError::new_err(problem))?;
        Ok(Self::wrap(py, source.inner.clone()))
    }

    /// The tags that it can give, in alphabetical order.
    #[getter]
    fn tags<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.names)
    }

    /// The tag of each word of one sentence.
    fn tag<'py>(&self, words: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let (py, words) = (words.py(), items("words", "a list of str", words)?);
        let words = as_words(&|| "words".into(), &words)?;
        self.name_all(py, &run(py, words.len() >= LARGE, || Ok(self.inner.tag(&words)))?)
    }

    /// The tags of each of many sentences, found on all cores.
    fn tag_batch<'py>(&self, sentences: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyList>>> {
        let (py, sentences) =
            (sentences.py(), items("sentences", "a list of lists of str", sentences)?);
        let name = |index: usize| format!("sentences[{index}]");
        let objects = sentences
            .iter()
            .enumerate()
            .map(|(index, words)| items(&name(index), "a list of str", words));
        let objects = objects.collect::<PyResult<Vec<_>>>()?;
        let words =
            objects.iter().enumerate().map(|(index, words)| as_words(&|| name(index), words));
        let words = words.collect::<PyResult<Vec<_>>>()?;
        let large = words.iter().map(Vec::len).sum::<usize>() >= LARGE;
        let tags = run(py, large, || self.inner.tag_batch(&words))?;
        without_collection(py, || tags.iter().map(|tags| self.name_all(py, tags)).collect())
    }

    fn _to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &run(py, true, || self.inner.to_bytes())?))
    }
}

#[pyfunction]
pub fn read_tagger(py: Python<'_>, data: &[u8]) -> PyResult<Tagger> {
    Ok(Tagger::wrap(py, run(py, true, || text::Tagger::from_bytes(data))?.into()))
}

#[pyfunction]
#[pyo3(signature = (corpus, *, method, epochs, seed, progress))]
pub fn train_tagger(
    corpus: &Bound<'_, PyAny>,
    method: &str,
    epochs: usize,
    seed: u64,
    progress: Option<Py<PyAny>>,
) -> PyResult<Tagger> {
    let pair = |item: &Bound<'_, PyAny>| {
        let [word, tag] = &items("", "", item).ok()?[..] else { return None };
        let (word, tag) = (string(word)?, string(tag)?);
        Some(word.and_then(|word| Ok((word, tag?))))
    };
    let (py, method, progress) = (corpus.py(), parse_method(method)?, reporter(progress));
    let corpus = sentences("sentences", corpus, "a (word, tag) pair of str", pair)?;
    let tagger = run(py, true, || text::Tagger::train(&corpus, method, epochs, seed, &progress))?;
    Ok(Tagger::wrap(py, tagger.into()))
}
