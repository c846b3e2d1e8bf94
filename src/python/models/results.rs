//! Named tuples, made without running a Python frame.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};
use pyo3::{PyTypeInfo, ffi};

/// A named tuple of two fields.
pub(super) struct Pair {
    name: &'static str,
    class: PyOnceLock<Py<PyType>>,
}

pub(super) static SAMPLE: Pair = Pair { name: "Sample", class: PyOnceLock::new() };
pub(super) static SCORED_PATH: Pair = Pair { name: "ScoredPath", class: PyOnceLock::new() };

impl Pair {
    #[inline]
    pub fn of<'py>(
        &self,
        first: Bound<'py, PyAny>,
        second: Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = first.py();
        let class = self.class.import(py, "hmmrs.models.results", self.name)?;
        assert!(class.is_subclass_of::<PyTuple>()?);
        let arguments = ((first, second),).into_pyobject(py)?;
        // This is `tuple.__new__(class, fields)`, without the look-up and the copy of the arguments.
        // SAFETY: `tuple` has a `tp_new`, which takes any subclass, and returns a new reference or
        // sets an error.
        unsafe {
            let slot = ffi::PyType_GetSlot(PyTuple::type_object_raw(py), ffi::Py_tp_new);
            let new = std::mem::transmute::<*mut std::ffi::c_void, ffi::newfunc>(slot);
            let made = new(class.as_type_ptr(), arguments.as_ptr(), std::ptr::null_mut());
            Bound::from_owned_ptr_or_err(py, made)
        }
    }
}
