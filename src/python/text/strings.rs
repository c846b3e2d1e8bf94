//! Reading Python strings by code points, which skips UTF-8 and keeps lone surrogates.

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::tokens::PADDING;
use crate::memory::make_room;

/// A `TypeError` that names the argument and what it was.
pub fn wrong_type(name: &str, expected: &str, value: &Bound<'_, PyAny>) -> PyErr {
    let found = value.get_type().name().map_or_else(|_| "?".into(), |name| name.to_string());
    PyTypeError::new_err(format!("{name} must be {expected}, not {found}"))
}

pub fn as_text<'a, 'py>(value: &'a Bound<'py, PyAny>) -> PyResult<&'a Bound<'py, PyString>> {
    value.cast().map_err(|_| wrong_type("text", "a str", value))
}

/// The items of an iterable that is not a string, which would be taken apart by mistake.
pub fn items<'py>(
    name: &str,
    expected: &str,
    value: &Bound<'py, PyAny>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    if let Ok(list) = value.cast_exact::<PyList>() {
        return Ok(list.iter().collect());
    }
    match value.try_iter() {
        Ok(items) if !value.is_instance_of::<PyString>() => items.collect(),
        _ => Err(wrong_type(name, expected, value)),
    }
}

/// How many code points a string has, whatever a subclass says.
pub fn length(text: &Bound<'_, PyString>) -> usize {
    // SAFETY: `text` is a live str.
    unsafe { ffi::PyUnicode_GetLength(text.as_ptr()) as usize }
}

/// Appends the code points of a string.
#[inline(always)]
pub fn push_codes(text: &Bound<'_, PyString>, codes: &mut Vec<u32>) -> PyResult<()> {
    let len = length(text);
    make_room(codes, len + PADDING.len());
    codes.try_reserve(len).map_err(|_| pyo3::exceptions::PyMemoryError::new_err(()))?;
    // SAFETY: `text` is a live str. The buffer has room for `len` more code points, and the copy
    // has written them all before the length takes them in.
    unsafe {
        let room = codes.as_mut_ptr().add(codes.len());
        if ffi::PyUnicode_AsUCS4(text.as_ptr(), room, len as isize, 0).is_null() {
            return Err(PyErr::fetch(text.py()));
        }
        codes.set_len(codes.len() + len);
    }
    Ok(())
}
