//! Bindings for chains, models and learning. Sequences arrive as one array and their lengths.

mod arrays;
mod base;
mod chain;
mod counts;
mod custom;
mod emission;
mod encoding;
mod learn;
mod model;
mod naming;
mod results;
mod stream;

use pyo3::prelude::*;

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<base::ModelBase>()?;
    module.add_class::<chain::PyChain>()?;
    module.add_class::<counts::PyCounts>()?;
    module.add_class::<emission::PyEmission>()?;
    module.add_class::<encoding::Alphabet>()?;
    module.add_class::<model::PyModel>()?;
    module.add_class::<naming::Naming>()?;
    module.add_class::<stream::PyStream>()?;
    module.add_function(wrap_pyfunction!(encoding::numbers_to_array, module)?)?;
    module.add_function(wrap_pyfunction!(learn::fit, module)?)?;
    module.add_function(wrap_pyfunction!(learn::fit_elsewhere, module)?)?;
    module.add_function(wrap_pyfunction!(learn::starting_model, module)?)
}
