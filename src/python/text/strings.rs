//! Reading Python strings, and making the strings of tokens.
//!
//! Both go by code points, which skips UTF-8 and keeps lone surrogates.

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::memory::make_room;
use crate::simd::prefetch;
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
    make_room(codes, len);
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
/// Tokens of up to this many characters of the basic plane are cached, and so are Latin words.
pub const CACHED_LENGTH: usize = 4;
/// How many tokens are sent for together.
const GROUP: usize = 64;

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
    keys: Vec<u64>,
}

/// The characters of a short token in one number, or zero.
#[inline]
fn key(codes: &[u32], [start, end]: Span) -> u64 {
    /// By length, where the characters are: the first, the third, the second, the fourth.
    const MASKS: [u64; CACHED_LENGTH + 1] = [0, 0xFFFF, 0xFFFF_0000_FFFF, 0xFFFF_FFFF_FFFF, !0];
    if end - start > CACHED_LENGTH {
        return key_of_letters(&codes[start..end]);
    }
    // Reading a fixed number of characters and masking them takes no branch on the length.
    let four: [u32; CACHED_LENGTH] = match codes[start..].first_chunk() {
        Some(&four) => four,
        None => std::array::from_fn(|at| codes[(start + at).min(end - 1)]),
    };
    // Adding one tells NUL from no character.
    let pair = |at: usize| (u64::from(four[at + 1]) << 32 | u64::from(four[at])) + (1 << 32 | 1);
    let is_basic = (pair(0) | pair(2)) & 0xFFFF_0000_FFFF_0000 == 0;
    if is_basic { (pair(0) | pair(2) << 16) & MASKS[end - start] } else { 0 }
}

/// Up to eight Latin letters in six bits each, above the 16 that no shorter token leaves empty; or zero.
fn key_of_letters(word: &[u32]) -> u64 {
    let letter = |code: u32| code.checked_sub('@'.into()).filter(|letter| (1..64).contains(letter));
    let pack = |key: u64, &code: &u32| Some(key << 6 | u64::from(letter(code)?));
    if word.len() > 8 { 0 } else { word.iter().try_fold(0, pack).unwrap_or(0) << 16 }
}

impl Tokens {
    pub fn cached() -> Self {
        Self {
            cache: std::iter::repeat_with(Set::default).take(1 << CACHE_BITS).collect(),
            keys: vec![0; GROUP],
        }
    }

    /// Passes on the string of each span of `text`, whose code points are `codes`.
    #[inline]
    pub fn for_each<'py>(
        &mut self,
        text: &Bound<'py, PyString>,
        codes: &[u32],
        spans: &[Span],
        mut take: impl FnMut(Bound<'py, PyString>) -> PyResult<()>,
    ) -> PyResult<()> {
        let Some(cache) = self.cache.first_chunk_mut::<{ 1 << CACHE_BITS }>() else {
            return spans.iter().try_for_each(|&span| take(substring(text, span)?));
        };
        let place =
            |key: u64| (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - CACHE_BITS)) as usize;
        let py = text.py();
        let keys = &mut self.keys[..GROUP];
        // The sets and then the strings are seldom in the processor's cache, so each pass sends for
        // what the next one reads.
        for spans in spans.chunks(GROUP) {
            for (slot, &span) in keys.iter_mut().zip(spans) {
                *slot = key(codes, span);
                prefetch(&raw const cache[place(*slot)]);
            }
            for &key in &keys[..spans.len()] {
                // Either the token, or the one that it will push out.
                let Set(set) = &cache[place(key)];
                let token = set[usize::from(set[0].0 != key)].1.as_ref();
                prefetch(token.map_or(std::ptr::null_mut(), Py::as_ptr).cast_const());
            }
            for (&key, &span) in keys.iter().zip(spans) {
                let Set(set) = &mut cache[place(key)];
                let way = usize::from(set[0].0 != key);
                take(match &set[way] {
                    (cached, Some(token)) if *cached == key => {
                        let token = token.bind(py).clone();
                        set.swap(0, way);
                        token
                    }
                    _ if key == 0 => substring(text, span)?,
                    _ => {
                        let token = substring(text, span)?;
                        let new = (key, Some(token.clone().unbind()));
                        let way = usize::from(set[0].1.is_some());
                        if let (_, Some(old)) = std::mem::replace(&mut set[way], new) {
                            old.drop_ref(py);
                        }
                        token
                    }
                })?;
            }
        }
        Ok(())
    }

    /// The list of the strings of `spans`.
    pub fn list<'py>(
        &mut self,
        text: &Bound<'py, PyString>,
        codes: &[u32],
        spans: &[Span],
    ) -> PyResult<Bound<'py, PyList>> {
        // SAFETY: the list is new and has a slot for each span. Each slot is set once, to a reference
        // that it takes over. A list may be dropped with slots still empty, and no Python code runs
        // while it has any.
        unsafe {
            let list =
                Bound::from_owned_ptr_or_err(text.py(), ffi::PyList_New(spans.len() as isize))?;
            let mut index = 0;
            self.for_each(text, codes, spans, |token| {
                ffi::PyList_SetItem(list.as_ptr(), index, token.into_ptr());
                index += 1;
                Ok(())
            })?;
            Ok(list.cast_into_unchecked())
        }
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
