//! Making the strings of tokens. Sharing a recent token's is many times cheaper than making another.

use std::hint::select_unpredictable;
use std::ptr::{null_mut, with_exposed_provenance_mut};

use fearless_simd::prelude::*;
use fearless_simd::{u32x8, u64x2};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::memory::HugePages;
use crate::simd::{dispatch, prefetch};
use crate::text::Span;

const SETS: usize = 1 << 15;
/// Tokens of up to this many 8-bit characters are cached, and those of half as many 16-bit ones.
const CACHED_LENGTH: usize = 8;
/// With this after a text, its last token is read like any other.
pub const PADDING: [u32; CACHED_LENGTH] = [0; _];
/// How many tokens are sent for together.
const GROUP: usize = 256;

/// By a token's length, the most that its key holds of each character.
static WIDEST: [[u32; CACHED_LENGTH]; CACHED_LENGTH + 2] = {
    let (mut table, mut at) = ([[0; _]; _], 0);
    while at < CACHED_LENGTH * CACHED_LENGTH {
        let (len, index) = (at / CACHED_LENGTH + 1, at % CACHED_LENGTH);
        if index < len {
            table[len][index] = if len <= CACHED_LENGTH / 2 { 0xFFFF } else { 0xFF };
        }
        at += 1;
    }
    table
};

/// Two recent tokens with their keys. A new one takes the second place until it is used again, so
/// that rare words push out only each other.
#[derive(Default)]
#[repr(align(32))]
struct Set([(u64, Option<Py<PyString>>); 2]);

/// Where a token would be in the cache.
#[derive(Clone, Copy)]
struct Place {
    /// Its characters, or zero if it is too long. One that is too wide reads as the widest.
    key: u64,
    set: usize,
}

impl Place {
    /// It reads a fixed number of characters, and so takes no branch on the length.
    #[inline(always)]
    fn of<S: Simd>(simd: S, codes: &[u32], [start, end]: Span) -> Self {
        let (len, codes) = (end - start, codes[start..].first_chunk().expect("it is padded"));
        let widest = u32x8::load_array_ref(simd, &WIDEST[len.min(CACHED_LENGTH + 1)]);
        // Adding one tells NUL from no character.
        let (low, high) = (u32x8::load_array_ref(simd, codes) + 1).min(widest).split();
        let both = low | high << 8;
        let key = both.narrow(both).bitcast::<u64x2<S>>()[0];
        let set = (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SETS.ilog2())) as usize;
        // A shorter token with the same key is in another set.
        Self { key, set: set ^ usize::from(len > CACHED_LENGTH / 2) }
    }
}

/// Whether a token's key is its own: none of its characters reads as the widest.
fn is_cacheable(token: &[u32]) -> bool {
    let widest = WIDEST[token.len().min(CACHED_LENGTH + 1)][0];
    token.iter().all(|&code| code + 1 < widest)
}

/// Makes tokens, by default without a cache.
#[derive(Default)]
pub struct Tokens(Option<Box<Cache>>);

struct Cache {
    sets: Vec<Set, HugePages>,
    places: [Place; GROUP],
    /// For each token of a group, the address of its string if that was the first of its set.
    firsts: [usize; GROUP],
    /// Those that were pushed out during a group, which may yet need them.
    retired: Vec<Py<PyString>>,
}

impl Tokens {
    pub fn cached() -> Self {
        let sets = HugePages::table(SETS, Set::default);
        let places = [Place { key: 0, set: 0 }; _];
        Self(Some(Box::new(Cache { sets, places, firsts: [0; _], retired: Vec::new() })))
    }

    /// Appends the string of each span of `text`, whose code points begin `codes`. At least
    /// [`PADDING`] follows them.
    #[inline(always)]
    pub fn append(
        &mut self,
        list: &Bound<'_, PyList>,
        text: &Bound<'_, PyString>,
        codes: &[u32],
        spans: &[Span],
    ) -> PyResult<()> {
        let Some(cache) = &mut self.0 else {
            return spans.iter().try_for_each(|&span| list.append(substring(text, span)?));
        };
        dispatch!(simd => {
            for spans in spans.chunks(GROUP) {
                cache.append(simd, list, text, codes, spans)?;
            }
            Ok(())
        })
    }
}

impl Cache {
    /// The sets and then the strings are seldom in the processor's cache, so each pass over the group
    /// sends for what the next one reads.
    #[inline(always)]
    fn append<S: Simd>(
        &mut self,
        simd: S,
        list: &Bound<'_, PyList>,
        text: &Bound<'_, PyString>,
        codes: &[u32],
        spans: &[Span],
    ) -> PyResult<()> {
        let (sets, places) = (&self.sets[..SETS], &mut self.places[..spans.len()]);
        for (place, &span) in places.iter_mut().zip(spans) {
            *place = Place::of(simd, codes, span);
            prefetch(&raw const sets[place.set % SETS]);
        }
        for (place, first) in places.iter().zip(&mut self.firsts) {
            let Set(set) = &sets[place.set % SETS];
            let is_first = set[0].0 == place.key;
            // Either the token, or the one that it will push out.
            let token = set[usize::from(!is_first)].1.as_ref().map_or(null_mut(), Py::as_ptr);
            prefetch(token.cast_const());
            *first = select_unpredictable(is_first, token.expose_provenance(), 0);
        }
        for (index, span) in spans.iter().enumerate() {
            let first = with_exposed_provenance_mut(self.firsts[index % GROUP]);
            // SAFETY: the pointer is null, or a string that the sets or `retired` still hold.
            match unsafe { Borrowed::from_ptr_or_opt(text.py(), first) } {
                Some(token) => list.append(token)?,
                None => self.append_other(list, text, codes, span, self.places[index])?,
            }
        }
        while let Some(token) = self.retired.pop() {
            token.drop_ref(text.py());
        }
        Ok(())
    }

    /// For a token that was not the first of its set.
    #[inline(never)]
    fn append_other(
        &mut self,
        list: &Bound<'_, PyList>,
        text: &Bound<'_, PyString>,
        codes: &[u32],
        &[start, end]: &Span,
        Place { key, set }: Place,
    ) -> PyResult<()> {
        let Set(set) = &mut self.sets[set % SETS];
        if set[1].0 == key && key != 0 {
            set.swap(0, 1);
        }
        if let (cached, Some(token)) = &set[0]
            && *cached == key
        {
            return list.append(token);
        }
        let token = substring(text, [start, end])?;
        list.append(&token)?;
        if is_cacheable(&codes[start..end]) {
            let way = usize::from(set[0].1.is_some());
            self.retired.extend(std::mem::replace(&mut set[way], (key, Some(token.unbind()))).1);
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
