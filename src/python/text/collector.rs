//! Making many lists without making Python's cycle collector slow.

use pyo3::ffi;
use pyo3::prelude::*;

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

/// Collects the lists of a large result as they are made. They are still empty then, so that there is
/// nothing in them to visit.
///
/// Python itself runs the first collections. Only those go on to older objects when that is due, so
/// without them a loop of large calls would never free an old cycle.
pub struct Collector {
    /// After how many new lists Python would collect, and a call that collects young objects. That is
    /// made in advance, since making any object then would start Python's own choice of collection.
    young: Option<(usize, Py<PyAny>)>,
}

impl Collector {
    /// For a result of this many lists.
    pub fn new(py: Python<'_>, lists: usize) -> PyResult<Self> {
        /// Too few to be worth asking for the settings.
        const FEW: usize = 1000;
        let mut young = None;
        if lists > FEW {
            let gc = py.import("gc")?;
            let threshold: isize = gc.call_method0("get_threshold")?.get_item(0)?.extract()?;
            if threshold > 0 && gc.call_method0("isenabled")?.is_truthy()? {
                let call =
                    py.import("functools")?.call_method1("partial", (gc.getattr("collect")?, 0))?;
                young = Some((threshold as usize, call.unbind()));
            }
        }
        Ok(Self { young })
    }

    /// Runs `build`, which adds empty lists to those `made` so far.
    pub fn make<T>(
        &self,
        py: Python<'_>,
        made: &mut Vec<T>,
        build: impl FnOnce(&mut Vec<T>) -> PyResult<()>,
    ) -> PyResult<()> {
        let Some((_, collect)) = self.young.as_ref().filter(|young| made.len() / 2 > young.0)
        else {
            build(made)?;
            // A collection that is due waits for this.
            return py.check_signals();
        };
        let before = made.len();
        without_collection(py, || build(made))?;
        if made.len() > before {
            collect.call0(py)?;
        }
        Ok(())
    }
}
