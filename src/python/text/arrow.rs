//! Columns in and out by the Arrow PyCapsule interface.

use std::ffi::CStr;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, ArrayRef, LargeListArray, make_array};
use arrow_schema::{ArrowError, DataType, Field};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::strings::wrong_type;

const SCHEMA: &CStr = c"arrow_schema";
const ARRAY: &CStr = c"arrow_array";
const STREAM: &CStr = c"arrow_array_stream";

fn unreadable(error: ArrowError) -> PyErr {
    PyValueError::new_err(format!("cannot read the Arrow column: {error}"))
}

fn holds_strings(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => holds_strings(values),
        other => other.is_string() || other.is_null(),
    }
}

fn check_type(schema: &FFI_ArrowSchema) -> PyResult<()> {
    match DataType::try_from(schema).map_err(unreadable)? {
        found if holds_strings(&found) => Ok(()),
        DataType::Struct(_) => {
            Err(PyTypeError::new_err("column must be one column of strings, not a table"))
        }
        found => Err(PyTypeError::new_err(format!("column must hold strings, not {found}"))),
    }
}

fn import(array: FFI_ArrowArray, schema: &FFI_ArrowSchema) -> PyResult<ArrayRef> {
    // Polars gives an array of nulls a buffer that the Arrow crate refuses.
    if schema.format() == "n" {
        return Ok(arrow_array::new_null_array(&DataType::Null, array.len()));
    }
    // SAFETY: the producer made both by the C data interface, and the schema is this array's.
    Ok(make_array(unsafe { from_ffi(array, schema) }.map_err(unreadable)?))
}

/// The chunks of any column that offers either Arrow protocol, without a copy.
pub fn read_column(column: &Bound<'_, PyAny>) -> PyResult<Vec<ArrayRef>> {
    if let Some(export) = column.getattr_opt("__arrow_c_array__")? {
        let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = export.call0()?.extract()?;
        let (schema, array) =
            (schema.pointer_checked(Some(SCHEMA))?, array.pointer_checked(Some(ARRAY))?);
        // SAFETY: capsules of these names hold these structs, and both capsules outlive this block.
        // The array is moved out and its old place marked as released, as the protocol asks.
        let (schema, array) =
            unsafe { (schema.cast().as_ref(), FFI_ArrowArray::from_raw(array.cast().as_ptr())) };
        check_type(schema)?;
        return Ok(vec![import(array, schema)?]);
    }
    let Some(export) = column.getattr_opt("__arrow_c_stream__")? else {
        return Err(wrong_type(
            "column",
            "an Arrow, pandas or Polars column (for a list, use cut_batch)",
            column,
        ));
    };
    let capsule = export.call0()?.cast_into::<PyCapsule>()?;
    // SAFETY: a capsule of this name holds a stream, which is moved out as the protocol asks.
    read_stream(unsafe {
        FFI_ArrowArrayStream::from_raw(capsule.pointer_checked(Some(STREAM))?.cast().as_ptr())
    })
}

/// The Arrow crate's own reader takes only streams of tables.
fn read_stream(mut stream: FFI_ArrowArrayStream) -> PyResult<Vec<ArrayRef>> {
    let check = |code| match code {
        0 => Ok(()),
        _ => {
            Err(PyValueError::new_err(format!("the Arrow stream failed with error number {code}")))
        }
    };
    let (Some(_), Some(get_schema), Some(get_next)) =
        (stream.release(), stream.get_schema(), stream.get_next())
    else {
        return Err(PyValueError::new_err("the Arrow stream has already been read"));
    };
    let (mut schema, mut chunks) = (FFI_ArrowSchema::empty(), Vec::new());
    // SAFETY: the callback gets the stream that it came from, and an empty struct to fill.
    check(unsafe { get_schema(&raw mut stream, &raw mut schema) })?;
    check_type(&schema)?;
    loop {
        let mut array = FFI_ArrowArray::empty();
        // SAFETY: as above.
        check(unsafe { get_next(&raw mut stream, &raw mut array) })?;
        if array.is_released() {
            return Ok(chunks);
        }
        chunks.push(import(array, &schema)?);
    }
}

/// A column of lists of strings that any Arrow library can take without a copy.
#[pyclass(frozen, module = "hmmrs._core.text")]
pub struct ArrowColumn(pub LargeListArray);

#[pymethods]
impl ArrowColumn {
    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let field = Field::new("", self.0.data_type().clone(), true);
        PyCapsule::new_with_value(py, FFI_ArrowSchema::try_from(field).map_err(unreadable)?, SCHEMA)
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The protocol lets a producer ignore the request; the consumer then casts.
        drop(requested_schema);
        let array = PyCapsule::new_with_value(py, FFI_ArrowArray::new(&self.0.to_data()), ARRAY)?;
        Ok((self.__arrow_c_schema__(py)?, array))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }
}
