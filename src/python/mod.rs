//! The `hmmrs._core` extension module.

mod models;
mod runtime;
mod text;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    runtime::register(module)?;
    add_submodule(module, "models", models::register)?;
    add_submodule(module, "text", text::register)
}

/// Adds a module that `import hmmrs._core.<name>` finds.
fn add_submodule(
    parent: &Bound<'_, PyModule>,
    name: &str,
    register: fn(&Bound<'_, PyModule>) -> PyResult<()>,
) -> PyResult<()> {
    let full_name = format!("hmmrs._core.{name}");
    let module = PyModule::new(parent.py(), &full_name)?;
    register(&module)?;
    parent.py().import("sys")?.getattr("modules")?.set_item(full_name, &module)?;
    parent.add(name, module)
}
