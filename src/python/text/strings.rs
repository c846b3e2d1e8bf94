//! Reading Python strings, and making the strings of tokens.
//!
//! Both go by code points, which skips UTF-8 and keeps lone surrogates.

use fearless_simd::prelude::*;
use fearless_simd::{u32x8, u64x2};
use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::memory::make_room;
use crate::simd::{dispatch, prefetch};
use crate::text::Span;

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

const CACHE_BITS: u32 = 15;
/// Tokens of up to this many 8-bit characters are cached, and those of half as many 16-bit ones.
const CACHED_LENGTH: usize = 8;
/// With this after a text, its last token is read like any other.
pub const PADDING: [u32; CACHED_LENGTH] = [0; _];
/// How many tokens are sent for together.
const GROUP: usize = 256;

/// Two recent tokens with their keys. A new one takes the second place until it is used again, so
/// that rare words push out only each other.
#[derive(Default)]
#[repr(align(32))]
struct Set([(u64, Option<Py<PyString>>); 2]);

/// Makes tokens. Sharing a recent token's string is many times cheaper than making another.
#[derive(Default)]
pub struct Tokens {
    /// Empty for none.
    cache: Vec<Set>,
    /// The key and set of each token of a group.
    places: Vec<(u64, usize)>,
}

/// The characters of a short token in one number, or zero, and its set. A character that is too
/// wide for it reads as the widest.
#[inline(always)]
fn place<S: Simd>(simd: S, codes: &[u32], [start, end]: Span) -> (u64, usize) {
    // Reading a fixed number of characters and masking them takes no branch on the length.
    let (len, codes) = (end - start, codes[start..].first_chunk().expect("the codes are padded"));
    // Adding one tells NUL from no character.
    let (low, high) = (u32x8::load_array_ref(simd, codes) + 1).split();
    let halves = low.saturating_narrow(high);
    let set = |key: u64| (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - CACHE_BITS)) as usize;
    if len <= CACHED_LENGTH / 2 {
        let key = halves.bitcast::<u64x2<S>>()[0].to_le() & u64::MAX >> (64 - 16 * len);
        return (key, set(key));
    }
    let bytes = halves.saturating_narrow(halves).bitcast::<u64x2<S>>()[0].to_le();
    let key = if len <= CACHED_LENGTH { bytes & u64::MAX >> (64 - 8 * len) } else { 0 };
    // A shorter token with the same key is in another set.
    (key, set(key) ^ 1)
}

/// Whether a token's key is its own: none of its characters reads as the widest.
fn is_cacheable(token: &[u32]) -> bool {
    let widest = if token.len() <= CACHED_LENGTH / 2 { 0xFFFF } else { 0xFF };
    token.len() <= CACHED_LENGTH && token.iter().all(|&code| code + 1 < widest)
}

impl Tokens {
    pub fn cached() -> Self {
        Self {
            cache: std::iter::repeat_with(Set::default).take(1 << CACHE_BITS).collect(),
            places: vec![(0, 0); GROUP],
        }
    }

    /// Appends the string of each span of `text`, whose code points begin `codes`. At least
    /// [`PADDING`] follows them.
    #[inline]
    pub fn append(
        &mut self,
        list: &Bound<'_, PyList>,
        text: &Bound<'_, PyString>,
        codes: &[u32],
        spans: &[Span],
    ) -> PyResult<()> {
        let Some(cache) = self.cache.first_chunk_mut::<{ 1 << CACHE_BITS }>() else {
            return spans.iter().try_for_each(|&span| list.append(substring(text, span)?));
        };
        let py = text.py();
        // The sets and then the strings are seldom in the processor's cache, so each pass sends for
        // what the next one reads.
        for spans in spans.chunks(GROUP) {
            let places = &mut self.places[..spans.len()];
            dispatch!(simd => for (slot, &span) in places.iter_mut().zip(spans) {
                *slot = place(simd, codes, span);
                prefetch(&raw const cache[slot.1]);
            });
            for &(key, set) in &*places {
                // Either the token, or the one that it will push out.
                let Set(set) = &cache[set % (1 << CACHE_BITS)];
                let token = set[usize::from(set[0].0 != key)].1.as_ref();
                prefetch(token.map_or(std::ptr::null_mut(), Py::as_ptr).cast_const());
            }
            for (&(key, set), &span) in places.iter().zip(spans) {
                let Set(set) = &mut cache[set % (1 << CACHE_BITS)];
                let way = usize::from(set[0].0 != key);
                match &set[way] {
                    (cached, Some(token)) if *cached == key => {
                        list.append(token)?;
                        set.swap(0, way);
                    }
                    _ => {
                        let token = substring(text, span)?;
                        list.append(&token)?;
                        if is_cacheable(&codes[span[0]..span[1]]) {
                            let way = usize::from(set[0].1.is_some());
                            let new = (key, Some(token.unbind()));
                            if let (_, Some(old)) = std::mem::replace(&mut set[way], new) {
                                old.drop_ref(py);
                            }
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// An empty list that takes this many items without growing.
#[inline]
pub fn list_with_room(py: Python<'_>, room: usize) -> PyResult<Bound<'_, PyList>> {
    // SAFETY: the call returns a new list or sets an error. A list's size is how many of its slots
    // are in use, and none is yet.
    unsafe {
        let list = Bound::from_owned_ptr_or_err(py, ffi::PyList_New(room as isize))?;
        (*list.as_ptr().cast::<ffi::PyVarObject>()).ob_size = 0;
        Ok(list.cast_into_unchecked())
    }
}

fn substring<'py>(
    text: &Bound<'py, PyString>,
    [start, end]: Span,
) -> PyResult<Bound<'py, PyString>> {
    // SAFETY: `text` is a live str, and the call returns a new reference to a str or sets an error.
    unsafe {
        let token = ffi::PyUnicode_Substring(text.as_ptr(), start as isize, end as isize);
        Ok(Bound::from_owned_ptr_or_err(text.py(), token)?.cast_into_unchecked())
    }
}
