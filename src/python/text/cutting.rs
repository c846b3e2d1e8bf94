//! From Python strings to lists of tokens, small calls on the spot and large ones on all threads.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyString};
use try_lock::TryLock;

use super::collector::Collector;
use super::strings::{as_text, items, length, push_codes, wrong_type};
use super::tokens::{PADDING, Tokens, list_with_room};
use crate::memory::make_room;
use crate::python::runtime::run;
use crate::text::{Job, Mode, Part, Segmenter, Span};

/// From this many code points on, a call releases the GIL and uses the pool.
pub const LARGE: usize = 16 * 1024;

#[derive(Default)]
struct Workspace {
    tokens: Tokens,
    codes: Vec<u32>,
    spans: Vec<Span>,
}

impl Workspace {
    /// Lends the shared one, unless a finaliser or another thread has come between another call.
    #[inline]
    fn with<R>(_: Python<'_>, work: impl FnOnce(&mut Self) -> R) -> R {
        static SHARED: TryLock<Option<Workspace>> = TryLock::new(None);
        match SHARED.try_lock() {
            Some(mut shared) => work(shared.get_or_insert_with(Self::cached)),
            None => work(&mut Self::default()),
        }
    }

    #[cold]
    fn cached() -> Self {
        Self { tokens: Tokens::cached(), ..Self::default() }
    }
}

#[inline]
pub fn parse_mode(name: Option<&str>) -> PyResult<Mode> {
    let Some(name) = name else { return Ok(Mode::Default) };
    mode_named(name)
}

fn mode_named(name: &str) -> PyResult<Mode> {
    match name {
        "default" => Ok(Mode::Default),
        "search" => Ok(Mode::Search),
        "known" => Ok(Mode::Known),
        "known-search" => Ok(Mode::KnownSearch),
        "all" => Ok(Mode::All),
        other => Err(PyValueError::new_err(format!(
            "mode must be \"default\", \"search\", \"known\", \"known-search\" or \"all\", not {other:?}"
        ))),
    }
}

pub fn cut<'py>(
    segmenter: &Segmenter,
    text: &Bound<'py, PyAny>,
    mode: Mode,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, string) = (text.py(), as_text(text)?);
    if length(string) >= LARGE {
        let (strings, bounds) = (vec![Some(string.clone().unbind())], [0, length(string)]);
        let lists = cut_codes(py, segmenter, strings, codes_of(text)?, &bounds, mode)?;
        return lists[0].as_ref().into_bound_py_any(py);
    }
    Workspace::with(
        py,
        #[inline(always)]
        |Workspace { tokens, codes, spans }| {
            codes.clear();
            spans.clear();
            push_codes(string, codes)?;
            segmenter.spans(&codes[..], mode, spans);
            codes.extend(PADDING);
            let list = list_with_room(py, spans.len())?;
            tokens.append(&list, string, codes, spans).map(|()| list.into_any())
        },
    )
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
    let mut spans = Vec::new();
    let append = |jobs: Vec<Job>| {
        for job in jobs {
            if spans.is_empty() {
                spans = job.spans;
                // A little more than the tokens that Chinese text usually gives.
                let more = (codes.len() - codes.len() / 3).saturating_sub(spans.len());
                make_room(&mut spans, more);
            } else {
                spans.extend(job.spans);
            }
        }
        Ok(())
    };
    run(py, true, || segmenter.stream_jobs(&[codes], mode, append))?;
    Ok(spans)
}

pub fn cut_batch<'py>(
    segmenter: &Segmenter,
    texts: &Bound<'py, PyAny>,
    mode: Mode,
) -> PyResult<Bound<'py, PyList>> {
    let py = texts.py();
    // Iterating over a frame would give the names of its columns.
    if !texts.is_instance_of::<PyList>() && texts.get_type().hasattr("columns")? {
        return Err(wrong_type("texts", "an iterable of str, such as one column", texts));
    }
    let texts = items("texts", "an iterable of str", texts)?;
    let size: usize = texts.iter().filter_map(|item| item.cast().ok()).map(length).sum();
    let (mut codes, mut bounds) = (Vec::new(), Vec::with_capacity(texts.len() + 1));
    make_room(&mut codes, size + PADDING.len());
    bounds.push(0);
    let read = |(index, item): (usize, Bound<'py, PyAny>)| {
        let text = match item.cast_into::<PyString>().map_err(|other| other.into_inner()) {
            Ok(text) => push_codes(&text, &mut codes).map(|()| Some(text.unbind())),
            Err(item) if is_missing(&item) => Ok(None),
            Err(item) => Err(wrong_type(&format!("texts[{index}]"), "a str or None", &item)),
        };
        bounds.push(codes.len());
        text
    };
    let strings = texts.into_iter().enumerate().map(read).collect::<PyResult<_>>()?;
    PyList::new(py, cut_codes(py, segmenter, strings, codes, &bounds, mode)?)
}

/// `None`, or one of the two things that pandas has in its place.
fn is_missing(item: &Bound<'_, PyAny>) -> bool {
    item.is_none()
        || item.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan())
        || item.get_type().name().is_ok_and(|name| name == "NAType")
}

/// A list of tokens for each string, or `None`. Only one thread can make Python objects, so the
/// calling thread does that while the others go on cutting.
fn cut_codes(
    py: Python<'_>,
    segmenter: &Segmenter,
    mut strings: Vec<Option<Py<PyString>>>,
    mut codes: Vec<u32>,
    bounds: &[usize],
    mode: Mode,
) -> PyResult<Vec<Option<Py<PyList>>>> {
    let size = codes.len() + strings.len();
    codes.extend(PADDING);
    let texts: Vec<&[u32]> =
        bounds.array_windows().map(|&[start, end]| &codes[start..end]).collect();
    let mut lists = Vec::with_capacity(texts.len());
    let collector = Collector::new(py, texts.len())?;
    let mut append = |py: Python<'_>, Job { parts, spans }: Job| {
        collector.make(py, &mut lists, |lists| {
            for part in parts.iter().filter(|part| part.range.start == 0) {
                let list =
                    strings[part.text].as_ref().map(|_| list_with_room(py, part.tokens.len()));
                lists.push(list.transpose()?.map(Bound::unbind));
            }
            Ok(())
        })?;
        Workspace::with(py, |Workspace { tokens, .. }| {
            for Part { text: index, range, tokens: own } in parts {
                if let (Some(text), Some(list)) = (&strings[index], &lists[index]) {
                    tokens.append(
                        list.bind(py),
                        text.bind(py),
                        &codes[bounds[index]..],
                        &spans[own],
                    )?;
                }
                // Letting go of each now, and not of all at the end, keeps no other thread waiting.
                if let Some(text) = strings[index].take_if(|_| range.end == texts[index].len()) {
                    text.drop_ref(py);
                }
            }
            PyResult::Ok(())
        })
    };
    let consume = |jobs: Vec<Job>| {
        Ok(Python::attach(|py| jobs.into_iter().try_for_each(|job| append(py, job)))?)
    };
    run(py, size >= LARGE, || segmenter.stream_jobs(&texts, mode, consume))?;
    Ok(lists)
}
