//! The arguments that both trainers take.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::strings::{items, wrong_type};
use crate::Result;
use crate::text::{Entry, Method};

/// A word with its frequency and tag, as `hmmrs.corpus` reads them.
pub type EntryTuple = (String, Option<f64>, Option<String>);

pub fn entry((word, frequency, tag): EntryTuple) -> Entry {
    Entry { word, frequency, tag }
}

pub fn parse_method(name: &str) -> PyResult<Method> {
    match name {
        "crf" => Ok(Method::Crf),
        "counts" => Ok(Method::Counts),
        _ => Err(PyValueError::new_err(format!(
            "method must be \"crf\" or \"counts\", not {name:?}"
        ))),
    }
}

/// Passes progress on to a Python function, if there is one.
pub fn reporter(callback: Option<Py<PyAny>>) -> impl Fn(f64) -> Result<()> + Send + Sync {
    move |done| match &callback {
        Some(callback) => Ok(Python::attach(|py| callback.call1(py, (done,)).map(drop))?),
        None => Ok(()),
    }
}

/// The text of a string, or `None` for anything else.
pub fn string(value: &Bound<'_, PyAny>) -> Option<PyResult<String>> {
    Some(value.cast::<PyString>().ok()?.to_str().map(String::from))
}

/// Reads a list of lists. `read` gives `None` for an item that is not what is `expected`.
pub fn sentences<T>(
    name: &str,
    corpus: &Bound<'_, PyAny>,
    expected: &str,
    read: impl Fn(&Bound<'_, PyAny>) -> Option<PyResult<T>>,
) -> PyResult<Vec<Vec<T>>> {
    let list = format!("a list in which each item is {expected}");
    let sentence = |(index, sentence): (usize, &Bound<'_, PyAny>)| {
        corpus.py().check_signals()?;
        let words = items(&format!("{name}[{index}]"), &list, sentence)?;
        let word = |(place, word)| {
            read(word).unwrap_or_else(|| {
                Err(wrong_type(&format!("{name}[{index}][{place}]"), expected, word))
            })
        };
        words.iter().enumerate().map(word).collect()
    };
    items(name, "a path or an iterable of sentences", corpus)?
        .iter()
        .enumerate()
        .map(sentence)
        .collect()
}

pub fn segmented(name: &str, corpus: &Bound<'_, PyAny>) -> PyResult<Vec<Vec<String>>> {
    sentences(name, corpus, "a str", string)
}
