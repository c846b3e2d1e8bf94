//! NumPy arrays in and out.

use std::ptr::null_mut;

use numpy::npyffi::{_PyArray_GET_ITEM_DATA, PY_ARRAY_API, npy_intp};
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArrayDescr, PyArrayDyn, PyUntypedArray};
use pyo3::PyTypeInfo;
use pyo3::exceptions::{PyMemoryError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyInt;

use crate::emission::{NumberType, Observations};
use crate::inference::Totals;

/// From how many steps of this many nanoseconds a call releases the GIL.
pub(super) fn large_at(step_cost: usize) -> usize {
    20_000 / step_cost + 1
}

/// A copy of an array's values, row by row, which no other thread can change.
pub(super) struct Values<T>(pub Vec<T>);

impl<'py, T: Element + Copy> FromPyObject<'_, 'py> for Values<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = object.cast::<PyArrayDyn<T>>()?.try_readonly()?;
        if let Some(values) = array.as_slice().ok().filter(|_| array.is_c_contiguous()) {
            return Ok(Self(values.to_vec()));
        }
        let view = array.as_array();
        Ok(Self(view.iter().copied().collect()))
    }
}

/// The length of one sequence to draw, or those of several.
pub(super) enum Sizes {
    One(usize),
    Many(Values<isize>),
}

impl<'py> FromPyObject<'_, 'py> for Sizes {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.is_instance_of::<PyInt>() {
            true => object.extract().map(Self::One),
            false => object.extract().map(Self::Many),
        }
    }
}

impl Sizes {
    /// The lengths as an array, unless there is to be one sequence.
    pub fn of_batch(self, py: Python<'_>) -> Option<Bound<'_, PyArray1<isize>>> {
        match self {
            Self::One(_) => None,
            Self::Many(lengths) => Some(PyArray1::from_vec(py, lengths.0)),
        }
    }

    pub fn with_total(&self) -> (&[usize], usize) {
        let lengths = match self {
            Self::One(length) => std::slice::from_ref(length),
            Self::Many(lengths) => bytemuck::cast_slice(&lengths.0),
        };
        (lengths, lengths.iter().fold(0, |total, &length| length.saturating_add(total)))
    }
}

pub(super) type Lengths = Option<Values<isize>>;

#[inline(always)]
fn number_type(dtype: &Bound<'_, PyArrayDescr>) -> Option<NumberType> {
    Some(match (dtype.kind(), dtype.itemsize()) {
        _ if dtype.is_native_byteorder() == Some(false) => return None,
        (b'f', 8) => NumberType::F64,
        (b'f', 4) => NumberType::F32,
        (b'i', 8) => NumberType::I64,
        (b'i', 4) => NumberType::I32,
        (b'i', 2) => NumberType::I16,
        (b'i', 1) => NumberType::I8,
        (b'u', 8) => NumberType::U64,
        (b'u', 4) => NumberType::U32,
        (b'u', 2) => NumberType::U16,
        (b'u' | b'b', 1) => NumberType::U8,
        _ => return None,
    })
}

/// A view of a one- or two-dimensional array of numbers, without a copy.
#[inline(always)]
fn view<'a>(array: &'a Bound<'_, PyUntypedArray>) -> Option<Observations<'a>> {
    // SAFETY: an array holds a reference to its type, and no Python code runs while that is read.
    let (fields, dtype) = unsafe {
        let fields = &*_PyArray_GET_ITEM_DATA(array.as_array_ptr());
        (fields, Borrowed::from_ptr(array.py(), fields.descr.cast()).cast_unchecked())
    };
    let number = number_type(&dtype)?;
    let (shape, strides) = match (array.shape(), array.strides()) {
        (&[steps], &[stride]) => ([steps, 1], [stride, 0]),
        (&[steps, features], &[step, feature]) => ([steps, features], [step, feature]),
        _ => return None,
    };
    // SAFETY: this is the array's own geometry, and NumPy neither frees nor resizes an array while
    // the reference that we borrow is alive.
    Some(unsafe { Observations::from_raw(fields.data.cast(), number, shape, strides) })
}

/// A view of `x`, if it is a plain array of numbers with at least `fewest_axes` axes.
#[inline(always)]
pub(super) fn plain<'a>(x: &'a Bound<'_, PyAny>, fewest_axes: usize) -> Option<Observations<'a>> {
    view(x.cast_exact::<PyUntypedArray>().ok().filter(|array| array.ndim() >= fewest_axes)?)
}

/// A view of encoded values, as one sequence or as those of these lengths.
pub(super) fn observations<'a>(
    array: &'a Bound<'_, PyUntypedArray>,
    lengths: Lengths,
) -> PyResult<Observations<'a>> {
    let data = view(array).ok_or_else(|| {
        let (dtype, shape) = (array.dtype(), array.shape());
        PyTypeError::new_err(format!(
            "observations cannot be an array of {dtype} with shape {shape:?}"
        ))
    })?;
    match lengths {
        Some(lengths) => {
            Ok(data.with_lengths(lengths.0.into_iter().map(|length| length as usize))?)
        }
        None => Ok(data),
    }
}

/// Encoded values, lengths, labels and weights.
#[derive(FromPyObject)]
pub(super) struct Data<'py>(
    Bound<'py, PyUntypedArray>,
    Lengths,
    Option<Values<i32>>,
    Option<Values<f64>>,
);

impl Data<'_> {
    pub fn observations(&mut self) -> PyResult<Observations<'_>> {
        let mut data = observations(&self.0, self.1.take())?;
        if let Some(labels) = &self.2 {
            data = data.with_labels(&labels.0)?;
        }
        if let Some(weights) = &self.3 {
            data = data.with_weights(&weights.0)?;
        }
        Ok(data)
    }
}

#[cold]
fn too_large(shape: &[usize]) -> PyErr {
    PyMemoryError::new_err(format!("a result of shape {shape:?} is too large for any memory"))
}

/// A new array that only its maker can see yet. NumPy allocates it, since it asks for huge pages.
pub(super) struct Output<'py, T> {
    array: Bound<'py, PyArrayDyn<T>>,
    len: usize,
}

impl<'py, T: Element + bytemuck::Pod> Output<'py, T> {
    /// Every value must be written before the array is handed out.
    #[inline(always)]
    pub fn new(py: Python<'py>, shape: &[usize]) -> PyResult<Self> {
        let bytes =
            shape.iter().try_fold(size_of::<T>(), |bytes, &side| bytes.checked_mul(side.max(1)));
        if bytes.is_none_or(|bytes| bytes > isize::MAX as usize) {
            return Err(too_large(shape));
        }
        // SAFETY: each side fits `npy_intp`, which has the layout of `usize`; NumPy only reads the
        // shape, takes over the reference to the type, and returns a new array of it or null.
        unsafe {
            let sides = shape.as_ptr().cast::<npy_intp>().cast_mut();
            let array = PY_ARRAY_API.PyArray_NewFromDescr(
                py,
                PyUntypedArray::type_object_raw(py),
                T::get_dtype(py).into_dtype_ptr(),
                shape.len() as _,
                sides,
                null_mut(),
                null_mut(),
                0,
                null_mut(),
            );
            let array = Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked();
            Ok(Self { array, len: shape.iter().product() })
        }
    }

    #[inline]
    pub fn values(&mut self) -> &mut [T] {
        // SAFETY: the array is contiguous and aligned, nothing else refers to it, and any bits are a `T`.
        unsafe { std::slice::from_raw_parts_mut(self.array.data(), self.len) }
    }

    pub fn py(&self) -> Python<'py> {
        self.array.py()
    }

    pub fn finish(self) -> Bound<'py, PyAny> {
        self.array.into_any()
    }
}

impl Output<'_, isize> {
    /// The values as state indices.
    pub fn states(&mut self) -> &mut [usize] {
        bytemuck::cast_slice_mut(self.values())
    }
}

/// A copy of `values` with this shape.
pub(super) fn array<'py>(
    py: Python<'py>,
    shape: &[usize],
    values: &[f64],
) -> PyResult<Bound<'py, PyAny>> {
    let mut out = Output::new(py, shape)?;
    out.values().copy_from_slice(values);
    Ok(out.finish())
}

/// One number for each sequence: an array for a batch, and otherwise a float.
#[inline(always)]
pub(super) fn per_sequence<'py>(
    py: Python<'py>,
    values: Totals,
    data: &Observations,
) -> PyResult<Bound<'py, PyAny>> {
    Ok(if data.is_batch() {
        PyArray1::from_vec(py, values.into()).into_any()
    } else {
        values[0].into_pyobject(py)?.into_any()
    })
}
