//! Making many lists without making Python's cycle collector slow.

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

/// With more new lists than this, Python would soon run a collection.
pub const YOUNG_OBJECTS: usize = 2000;

/// Runs `build` with the cycle collector off. Each new list would otherwise count towards a
/// collection that has nothing to find.
pub fn without_collection<T>(_: Python<'_>, build: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            if self.0 {
                // SAFETY: this thread is attached until `without_collection` returns.
                unsafe { ffi::PyGC_Enable() };
            }
        }
    }
    // SAFETY: the token shows that this thread is attached.
    let _restore = Restore(unsafe { ffi::PyGC_Disable() } != 0);
    build()
}

/// Runs the collection of young objects that new lists have made due, unless the collector is off.
/// Done early, it finds them in the cache, and other threads can go on working meanwhile.
pub fn collect_young(py: Python<'_>) -> PyResult<()> {
    static COLLECT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    // SAFETY: the token shows that this thread is attached.
    if unsafe { ffi::PyGC_IsEnabled() } != 0 {
        COLLECT.import(py, "gc", "collect")?.call1((0,))?;
    }
    Ok(())
}
