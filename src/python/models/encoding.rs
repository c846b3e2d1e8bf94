//! Python objects as arrays of numbers, without NumPy's general and slower conversion.

use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString};
use rustc_hash::FxHashMap;

/// A list of floats, ints and `None`, or of equal lists of them, as an array. Otherwise `None`.
#[pyfunction]
pub(super) fn numbers_to_array<'py>(
    items: &Bound<'py, PyList>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (mut values, mut all_whole) = (Vec::with_capacity(items.len()), true);
    let mut push = |item: &Bound<'py, PyAny>| {
        let value = match item.cast_exact::<PyInt>() {
            Ok(whole) => whole
                .extract::<i64>()
                .ok()
                .filter(|whole| whole.unsigned_abs() < 1 << 53)
                .map(|whole| whole as f64),
            Err(_) => {
                all_whole = false;
                number(item)
            }
        };
        value.map(|value| values.push(value)).is_some()
    };
    let width = items
        .iter()
        .next()
        .and_then(|first| first.cast_exact::<PyList>().ok().map(|row| row.len()));
    let fits = items.iter().all(|item| match width {
        Some(width) => item
            .cast_exact::<PyList>()
            .is_ok_and(|row| row.len() == width && row.iter().all(|cell| push(&cell))),
        None => push(&item),
    });
    if !fits {
        return Ok(None);
    }
    let (py, shape) = (items.py(), [items.len()].into_iter().chain(width).collect::<Vec<_>>());
    Ok(Some(match all_whole {
        true => PyArray1::from_vec(py, values.into_iter().map(|value| value as i64).collect())
            .reshape(shape)?
            .into_any(),
        false => PyArray1::from_vec(py, values).reshape(shape)?.into_any(),
    }))
}

/// A float's value, or NaN for `None`.
#[inline]
pub(super) fn number(item: &Bound<'_, PyAny>) -> Option<f64> {
    item.cast::<PyFloat>().ok().map(|float| float.value()).or(item.is_none().then_some(f64::NAN))
}

/// Numbers the symbols of a model.
#[pyclass(frozen, module = "hmmrs._core.models")]
pub(super) struct Alphabet {
    codes: Py<PyDict>,
    /// The code of each one-character symbol: a table for ASCII, and a map for the rest.
    ascii: [f32; 128],
    characters: FxHashMap<char, f32>,
}

/// Codes, with NaN for whatever is not a symbol; and whether there is none of that.
type Encoded<'py> = (Bound<'py, PyAny>, bool);

#[pymethods]
impl Alphabet {
    /// `codes` maps each symbol to its index, which is under 2^24.
    #[new]
    fn new(codes: &Bound<'_, PyDict>) -> PyResult<Self> {
        let characters: FxHashMap<char, f32> = codes
            .iter()
            .filter_map(|(symbol, code)| symbol.extract().ok().zip(code.extract().ok()))
            .collect();
        let ascii = std::array::from_fn(|byte| {
            characters.get(&char::from(byte as u8)).copied().unwrap_or(f32::NAN)
        });
        Ok(Self { codes: codes.copy()?.unbind(), ascii, characters })
    }

    fn encode_text<'py>(&self, text: &Bound<'py, PyString>) -> PyResult<Encoded<'py>> {
        let py = text.py();
        let Ok(text) = text.to_str() else {
            return self.encode(&PyList::new(py, text.try_iter()?.collect::<PyResult<Vec<_>>>()?)?);
        };
        if text.is_ascii() {
            // One byte a step, with 255 for whatever does not fit that or is no symbol.
            let table: [u8; 256] = std::array::from_fn(|byte| {
                self.ascii.get(byte).filter(|code| **code < 255.0).map_or(255, |&code| code as u8)
            });
            let codes: Vec<u8> = text.bytes().map(|byte| table[usize::from(byte)]).collect();
            if !codes.contains(&255) {
                return Ok((PyArray1::from_vec(py, codes).into_any(), true));
            }
        }
        let code = |character: char| {
            self.ascii
                .get(character as usize)
                .or_else(|| self.characters.get(&character))
                .copied()
                .unwrap_or(f32::NAN)
        };
        Ok(finish(py, text.chars().map(code).collect()))
    }

    fn encode<'py>(&self, items: &Bound<'py, PyList>) -> PyResult<Encoded<'py>> {
        // Real sequences repeat a few objects, so most look-ups end at this cache of identities.
        let mut seen: [Option<(Bound<'py, PyAny>, f32)>; 64] = [const { None }; 64];
        let codes = items.iter().map(|item| {
            match &mut seen[(item.as_ptr().addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
                as usize
                >> (usize::BITS - 6)]
            {
                Some((known, code)) if known.is(&item) => *code,
                slot => {
                    let code = self.code(&item).unwrap_or(f32::NAN);
                    slot.insert((item, code)).1
                }
            }
        });
        Ok(finish(items.py(), codes.collect()))
    }
}

impl Alphabet {
    #[inline]
    pub(super) fn code(&self, item: &Bound<'_, PyAny>) -> Option<f32> {
        self.codes
            .bind(item.py())
            .get_item(item)
            .ok()??
            .extract::<i32>()
            .ok()
            .map(|code| code as f32)
    }
}

fn finish(py: Python<'_>, codes: Vec<f32>) -> Encoded<'_> {
    let complete = codes.iter().fold(true, |complete, code| complete & !code.is_nan());
    (PyArray1::from_vec(py, codes).into_any(), complete)
}
