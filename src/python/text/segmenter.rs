//! The native base of `hmmrs.Segmenter`.

use std::sync::OnceLock;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use super::arrow::{ArrowColumn, read_column};
use super::cutting::{self, LARGE, codes_of, parse_mode};
use super::training::{EntryTuple, entry, parse_method, reporter, segmented};
use crate::python::runtime::run;
use crate::text::{self, Mode, Training, WordList};

type Mistake = (Vec<String>, Vec<String>, usize);
type Probabilities = (Vec<f64>, Vec<f64>, Vec<char>, Vec<f64>);

/// Cut a text into words with the embedded model. See `Segmenter.cut`.
#[pyfunction]
#[pyo3(signature = (text, mode=None), text_signature = "(text, mode='default')")]
pub fn cut<'py>(text: &Bound<'py, PyAny>, mode: Option<&str>) -> PyResult<Bound<'py, PyAny>> {
    static EMBEDDED: OnceLock<text::Segmenter> = OnceLock::new();
    cutting::cut(EMBEDDED.get_or_init(text::Segmenter::embedded), text, parse_mode(mode)?)
}

#[pyclass(frozen, subclass, module = "hmmrs._core.text")]
pub struct Segmenter(pub text::Segmenter);

#[pymethods]
impl Segmenter {
    #[new]
    #[pyo3(signature = (source=None, /))]
    fn new(source: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let Some(source) = source else { return Ok(Self(text::Segmenter::embedded())) };
        let expected = "another Segmenter (to open a file, use hmmrs.load)";
        let other = source
            .cast::<Self>()
            .map_err(|_| super::strings::wrong_type("source", expected, source))?;
        Ok(Self(other.get().0.clone()))
    }

    /// Cut a text into a list of words, which join back to it. A run of white space is one token.
    ///
    /// ``mode="search"`` puts before each long word the shorter words inside it, for an index.
    /// ``"known"`` splits words that are not in the word list, and ``"all"`` gives every word of the
    /// list that occurs, overlapping or not.
    #[pyo3(signature = (text, mode=None), text_signature = "($self, text, mode='default')")]
    fn cut<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        mode: Option<&str>,
    ) -> PyResult<Bound<'py, PyAny>> {
        cutting::cut(&self.0, text, parse_mode(mode)?)
    }

    #[pyo3(signature = (text, mode=None))]
    fn __call__<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        mode: Option<&str>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.cut(text, mode)
    }

    /// Cut many texts on all cores, giving a list of words for each. ``None`` stays ``None``.
    #[pyo3(signature = (texts, mode=None), text_signature = "($self, texts, mode='default')")]
    fn cut_batch<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        mode: Option<&str>,
    ) -> PyResult<Bound<'py, PyList>> {
        cutting::cut_batch(&self.0, texts, parse_mode(mode)?)
    }

    /// The start and end of each token of ``cut``, as an (n, 2) array of code-point offsets.
    #[pyo3(signature = (text, mode=None), text_signature = "($self, text, mode='default')")]
    fn spans<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        mode: Option<&str>,
    ) -> PyResult<Bound<'py, PyArray2<isize>>> {
        let spans = cutting::spans(text.py(), &self.0, &codes_of(text)?, parse_mode(mode)?)?;
        let shape = [spans.len(), 2];
        bytemuck::cast_vec(spans.into_flattened()).into_pyarray(text.py()).reshape(shape)
    }

    /// For each character: B, M or E for the beginning, middle or end of a word, or S if it is one.
    fn labels(&self, text: &Bound<'_, PyAny>) -> PyResult<String> {
        let spans = cutting::spans(text.py(), &self.0, &codes_of(text)?, Mode::Default)?;
        Ok(text::labels(&spans))
    }

    /// For each of the ``len(text) - 1`` places between characters, the chance that a word ends.
    ///
    /// It is exactly 0 or 1 where a rule or one of the user's words decides.
    fn boundary_probabilities<'py>(
        &self,
        text: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (py, codes) = (text.py(), codes_of(text)?);
        Ok(run(py, codes.len() >= LARGE, || self.0.boundary_probabilities(&codes))?
            .into_pyarray(py))
    }

    fn _cut_arrow(&self, column: &Bound<'_, PyAny>, mode: &str) -> PyResult<ArrowColumn> {
        let (chunks, mode) = (read_column(column)?, parse_mode(Some(mode))?);
        run(column.py(), true, || self.0.cut_arrow(&chunks, mode)).map(ArrowColumn)
    }

    fn _with_words(&self, py: Python<'_>, entries: Vec<EntryTuple>) -> PyResult<Self> {
        let mut segmenter = self.0.clone();
        for (index, word) in entries.into_iter().enumerate() {
            py.check_signals()?;
            segmenter.add_word(&entry(word)).map_err(|error| match error {
                crate::Error::Invalid(problem) => {
                    crate::Error::Invalid(format!("words[{index}]: {problem}"))
                }
                other => other,
            })?;
        }
        Ok(Self(segmenter))
    }

    fn _evaluate(&self, gold: &Bound<'_, PyAny>) -> PyResult<([usize; 6], Vec<Mistake>)> {
        let (py, gold) = (gold.py(), segmented("gold", gold)?);
        let score = run(py, true, || self.0.evaluate(&gold))?;
        let text::Evaluation {
            gold,
            predicted,
            correct,
            unseen,
            unseen_correct,
            crossings,
            mistakes,
        } = score;
        Ok(([gold, predicted, correct, unseen, unseen_correct, crossings], mistakes))
    }

    fn _adapt(
        &self,
        corpus: &Bound<'_, PyAny>,
        epochs: usize,
        seed: u64,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let (py, corpus, progress) =
            (corpus.py(), segmented("corpus", corpus)?, reporter(progress));
        run(py, true, || self.0.adapt(&corpus, epochs, seed, &progress)).map(Self)
    }

    fn _probabilities(&self) -> Option<Probabilities> {
        self.0
            .probabilities()
            .map(|found| (found.start, found.transition, found.characters, found.emission))
    }

    fn _summary(&self) -> String {
        self.0.to_string()
    }

    fn _to_bytes<'py>(&self, py: Python<'py>, brief: bool) -> PyResult<Bound<'py, PyBytes>> {
        let bytes =
            run(py, true, || if brief { self.0.to_brief_bytes() } else { self.0.to_bytes() })?;
        Ok(PyBytes::new(py, &bytes))
    }
}

#[pyfunction]
pub fn read_segmenter(py: Python<'_>, data: &[u8]) -> PyResult<Segmenter> {
    run(py, true, || text::Segmenter::from_bytes(data)).map(Segmenter)
}

#[pyfunction]
#[pyo3(signature = (
    corpus, *, method, epochs, seed, progress, embedded_words=false, entries=None, variants=None,
    second_standard=Vec::new(), synthetic=Vec::new(), rate=None, margin=None, prune=None,
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
pub fn train_segmenter(
    corpus: &Bound<'_, PyAny>,
    method: &str,
    epochs: usize,
    seed: u64,
    progress: Option<Py<PyAny>>,
    embedded_words: bool,
    entries: Option<Vec<EntryTuple>>,
    variants: Option<Vec<(char, char)>>,
    second_standard: Vec<Vec<String>>,
    synthetic: Vec<Vec<String>>,
    rate: Option<f32>,
    margin: Option<f32>,
    prune: Option<f32>,
) -> PyResult<Segmenter> {
    let word_list = match entries {
        Some(entries) => WordList::Entries(entries.into_iter().map(entry).collect()),
        None if embedded_words => WordList::Embedded,
        None => WordList::None,
    };
    let usual = Training::default();
    let options = Training {
        method: parse_method(method)?,
        rate: rate.unwrap_or(usual.rate),
        margin: margin.unwrap_or(usual.margin),
        prune: prune.unwrap_or(usual.prune),
        word_list,
        epochs,
        seed,
        variants,
        second_standard,
        synthetic,
    };
    let (py, corpus, progress) = (corpus.py(), segmented("corpus", corpus)?, reporter(progress));
    run(py, true, || text::Segmenter::train(&corpus, &options, &progress)).map(Segmenter)
}
