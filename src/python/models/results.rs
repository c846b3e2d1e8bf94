//! Named tuples, made without running a Python frame.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};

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
        let class = self.class.get_or_try_init(py, || {
            let class = py.import("hmmrs.models.results")?.getattr(self.name)?;
            let class = class.cast_into::<PyType>()?;
            assert!(class.is_subclass_of::<PyTuple>()?);
            PyResult::Ok(class.unbind())
        })?;
        // SAFETY: as in `tuple.__new__`, the class is a tuple's, so this makes a new reference to two
        // empty slots or sets an error. Each is set once, to a reference that it takes over. The
        // class has no hash, which newer tuples would keep in a slot of their own.
        unsafe {
            let made = ffi::PyType_GenericAlloc(class.as_ptr().cast(), 2);
            let made = Bound::from_owned_ptr_or_err(py, made)?;
            ffi::PyTuple_SetItem(made.as_ptr(), 0, first.into_ptr());
            ffi::PyTuple_SetItem(made.as_ptr(), 1, second.into_ptr());
            Ok(made)
        }
    }
}
