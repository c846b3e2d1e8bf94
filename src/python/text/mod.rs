//! Bindings for the segmenter and the tagger.

mod adapters;
mod arrow;
mod collector;
mod cutting;
mod segmenter;
mod strings;
mod tagger;
mod tokens;
mod training;

use pyo3::prelude::*;

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<adapters::Draft>()?;
    module.add_class::<adapters::LineCutter>()?;
    module.add_class::<arrow::ArrowColumn>()?;
    module.add_class::<segmenter::Segmenter>()?;
    module.add_class::<tagger::Tagger>()?;
    module.add_function(wrap_pyfunction!(segmenter::cut, module)?)?;
    module.add_function(wrap_pyfunction!(segmenter::read_segmenter, module)?)?;
    module.add_function(wrap_pyfunction!(segmenter::train_segmenter, module)?)?;
    module.add_function(wrap_pyfunction!(tagger::read_tagger, module)?)?;
    module.add_function(wrap_pyfunction!(tagger::train_tagger, module)?)
}
