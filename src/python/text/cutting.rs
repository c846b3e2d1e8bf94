//! From Python strings to lists of tokens, small calls on the spot and large ones on all threads.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyString};

use super::strings::{Tokens, as_text, items, push_codes, without_collection, wrong_type};
use crate::parallel;
use crate::python::runtime::run;
use crate::text::{Job, Mode, Segmenter, Span};

/// From this many code points on, a call releases the GIL and uses the pool.
pub const LARGE: usize = 16 * 1024;

pub fn parse_mode(name: Option<&str>) -> PyResult<Mode> {
    match name {
        None | Some("default") => Ok(Mode::Default),
        Some("search") => Ok(Mode::Search),
        Some("known") => Ok(Mode::Known),
        Some("known-search") => Ok(Mode::KnownSearch),
        Some("all") => Ok(Mode::All),
        Some(other) => Err(PyValueError::new_err(format!(
            "mode must be \"default\", \"search\", \"known\", \"known-search\" or \"all\", not {other:?}"
        ))),
    }
}

pub fn cut<'py>(
    segmenter: &Segmenter,
    text: &Bound<'py, PyAny>,
    mode: Mode,
) -> PyResult<Bound<'py, PyAny>> {
    thread_local!(static SPARE: Cell<(Vec<u32>, Vec<Span>)> = const { Cell::new((Vec::new(), Vec::new())) });
    let (py, text) = (text.py(), as_text(text)?);
    let (mut codes, mut spans) = SPARE.take();
    codes.clear();
    push_codes(text, &mut codes)?;
    if codes.len() >= LARGE {
        let lists = cut_codes(py, segmenter, &[Some(text.clone().unbind())], &[&codes], mode)?;
        return Ok(lists[0].bind(py).clone());
    }
    spans.clear();
    segmenter.spans(&codes[..], mode, &mut spans);
    let tokens = Tokens::new(py).list(text, &codes, &spans)?;
    SPARE.set((codes, spans));
    Ok(tokens.into_any())
}

pub fn codes_of(text: &Bound<'_, PyAny>) -> PyResult<Vec<u32>> {
    let mut codes = Vec::new();
    push_codes(as_text(text)?, &mut codes).map(|()| codes)
}

pub fn spans(
    py: Python<'_>,
    segmenter: &Segmenter,
    codes: &[u32],
    mode: Mode,
) -> PyResult<Vec<Span>> {
    if codes.len() < LARGE {
        let mut spans = Vec::with_capacity(codes.len());
        segmenter.spans(codes, mode, &mut spans);
        return Ok(spans);
    }
    run(py, true, || Ok(segmenter.map_jobs(&[codes], mode, |job| job.spans)?.concat()))
}

pub fn cut_batch<'py>(
    segmenter: &Segmenter,
    texts: &Bound<'py, PyAny>,
    mode: Mode,
) -> PyResult<Bound<'py, PyList>> {
    let py = texts.py();
    let (mut strings, mut codes, mut ends) = (Vec::new(), Vec::new(), vec![0]);
    for (index, item) in items("texts", "an iterable of str", texts)?.into_iter().enumerate() {
        if let Ok(text) = item.cast::<PyString>() {
            push_codes(text, &mut codes)?;
            strings.push(Some(text.clone().unbind()));
        } else if is_missing(&item) {
            strings.push(None);
        } else {
            return Err(wrong_type(&format!("texts[{index}]"), "a str or None", &item));
        }
        ends.push(codes.len());
    }
    let codes: Vec<&[u32]> = ends.windows(2).map(|pair| &codes[pair[0]..pair[1]]).collect();
    PyList::new(py, cut_codes(py, segmenter, &strings, &codes, mode)?)
}

/// `None`, or one of the two things that pandas has in its place.
fn is_missing(item: &Bound<'_, PyAny>) -> bool {
    item.is_none()
        || item.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan())
        || item.get_type().name().is_ok_and(|name| name == "NAType")
}

/// Turns finished jobs into lists, in order.
struct Collector<'a> {
    strings: &'a [Option<Py<PyString>>],
    codes: &'a [&'a [u32]],
    next_job: usize,
    lists: Vec<Py<PyAny>>,
}

impl Collector<'_> {
    fn collect(&mut self, py: Python<'_>, finished: &Mutex<BTreeMap<usize, Job>>) -> PyResult<()> {
        let take = |index| finished.lock().unwrap_or_else(PoisonError::into_inner).remove(&index);
        let mut tokens = Tokens::new(py);
        while let Some(Job { parts, spans }) = take(self.next_job) {
            for part in parts {
                let Some(text) = &self.strings[part.text] else {
                    self.lists.push(py.None());
                    continue;
                };
                let (text, codes, spans) =
                    (text.bind(py), self.codes[part.text], &spans[part.tokens]);
                match self.lists.get(part.text) {
                    None => self.lists.push(tokens.list(text, codes, spans)?.into_any().unbind()),
                    Some(list) => {
                        let list = list.bind(py).cast::<PyList>()?;
                        tokens.for_each(text, codes, spans, |token| list.append(token))?;
                    }
                }
            }
            self.next_job += 1;
        }
        Ok(())
    }
}

/// Only one thread can make Python objects, so the calling thread does that between its own jobs
/// while the others go on cutting.
fn cut_codes(
    py: Python<'_>,
    segmenter: &Segmenter,
    strings: &[Option<Py<PyString>>],
    codes: &[&[u32]],
    mode: Mode,
) -> PyResult<Vec<Py<PyAny>>> {
    let collector = Mutex::new(Collector {
        strings,
        codes,
        next_job: 0,
        lists: Vec::with_capacity(codes.len()),
    });
    let finished = Mutex::new(BTreeMap::new());
    let collect = |py: Python<'_>| {
        without_collection(py, || {
            collector.lock().unwrap_or_else(PoisonError::into_inner).collect(py, &finished)
        })
    };
    let (caller, jobs) = (std::thread::current().id(), segmenter.plan(codes));
    run(py, jobs.len() > 1 || codes.iter().any(|codes| codes.len() >= LARGE), || {
        parallel::map(jobs.into_iter().enumerate(), |(index, parts)| {
            let job = segmenter.run_job(codes, parts, mode);
            finished.lock().unwrap_or_else(PoisonError::into_inner).insert(index, job);
            if std::thread::current().id() == caller {
                Python::attach(collect)?;
            }
            Ok(())
        })
    })?;
    collect(py)?;
    Ok(collector.into_inner().unwrap_or_else(PoisonError::into_inner).lists)
}
