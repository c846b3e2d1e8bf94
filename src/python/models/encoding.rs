//! Python objects as arrays of numbers, without NumPy's general and slower conversion.

use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString};
use rustc_hash::FxHashMap;

use crate::emission::Observations;

/// The steps of a list or a text, as numbers.
pub(super) enum Copied {
    /// `width` is that of the rows, if the steps are rows.
    Numbers {
        values: Vec<f64>,
        width: Option<usize>,
        all_whole: bool,
    },
    /// The codes of symbols, with NaN for whatever is not one.
    Codes(Vec<f32>),
    SmallCodes(Vec<u8>),
}

impl Copied {
    /// None if it has fewer than `fewest_axes` axes, empty rows, or something that is no symbol.
    pub fn observations(&self, fewest_axes: usize) -> Option<Observations<'_>> {
        match self {
            Self::Numbers { values, width: Some(width), .. } => {
                Observations::rows(values, *width).ok()
            }
            _ if fewest_axes > 1 || !self.is_complete() => None,
            Self::Numbers { values, .. } => Some(Observations::new(values)),
            Self::Codes(codes) => Some(Observations::new(codes)),
            Self::SmallCodes(codes) => Some(Observations::new(codes)),
        }
    }

    fn is_complete(&self) -> bool {
        let Self::Codes(codes) = self else { return true };
        codes.iter().fold(true, |complete, code| complete & !code.is_nan())
    }

    fn into_array(self, py: Python<'_>, steps: usize) -> PyResult<Bound<'_, PyAny>> {
        Ok(match self {
            Self::Numbers { values, width, all_whole } => {
                let shape: Vec<usize> = [steps].into_iter().chain(width).collect();
                if all_whole {
                    let values = values.into_iter().map(|value| value as i64).collect();
                    PyArray1::from_vec(py, values).reshape(shape)?.into_any()
                } else {
                    PyArray1::from_vec(py, values).reshape(shape)?.into_any()
                }
            }
            Self::Codes(codes) => PyArray1::from_vec(py, codes).into_any(),
            Self::SmallCodes(codes) => PyArray1::from_vec(py, codes).into_any(),
        })
    }
}

/// As an array, whatever [`numbers`] takes. Otherwise `None`.
#[pyfunction]
pub(super) fn numbers_to_array<'py>(
    items: &Bound<'py, PyList>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    numbers(items).map(|numbers| numbers.into_array(items.py(), items.len())).transpose()
}

/// A list of floats, ints and `None`, or of equal lists of them.
pub(super) fn numbers<'py>(items: &Bound<'py, PyList>) -> Option<Copied> {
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
    fits.then_some(Copied::Numbers { values, width, all_whole })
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
    /// The same for ASCII in one byte, with 255 for whatever does not fit that or is no symbol.
    bytes: [u8; 256],
    characters: FxHashMap<char, f32>,
}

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
        let bytes = std::array::from_fn(|byte| {
            ascii.get(byte).filter(|code| **code < 255.0).map_or(255, |&code| code as u8)
        });
        Ok(Self { codes: codes.copy()?.unbind(), ascii, bytes, characters })
    }

    /// The codes of a text or a list, with NaN for whatever is not a symbol; and whether all are.
    fn encode<'py>(&self, items: &Bound<'py, PyAny>) -> PyResult<(Bound<'py, PyAny>, bool)> {
        let codes = match items.cast::<PyString>() {
            Ok(text) => self.codes_of_text(text)?,
            Err(_) => self.codes_of_list(items.cast()?),
        };
        let is_complete = codes.is_complete();
        Ok((codes.into_array(items.py(), items.len()?)?, is_complete))
    }
}

impl Alphabet {
    pub(super) fn codes_of_text(&self, text: &Bound<'_, PyString>) -> PyResult<Copied> {
        let Ok(text) = text.to_str() else {
            let characters = text.try_iter()?.collect::<PyResult<Vec<_>>>()?;
            return Ok(self.codes_of_list(&PyList::new(text.py(), characters)?));
        };
        if text.is_ascii() {
            let codes: Vec<u8> = text.bytes().map(|byte| self.bytes[usize::from(byte)]).collect();
            if !codes.contains(&255) {
                return Ok(Copied::SmallCodes(codes));
            }
        }
        let code = |character: char| {
            self.ascii
                .get(character as usize)
                .or_else(|| self.characters.get(&character))
                .copied()
                .unwrap_or(f32::NAN)
        };
        Ok(Copied::Codes(text.chars().map(code).collect()))
    }

    pub(super) fn codes_of_list<'py>(&self, items: &Bound<'py, PyList>) -> Copied {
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
        Copied::Codes(codes.collect())
    }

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
