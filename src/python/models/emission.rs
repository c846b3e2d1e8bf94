//! Any emission, described to Python by its family's name and arrays.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::arrays::{Output, Values, array, observations};
use super::custom::Custom;
use crate::emission::{Array, Emission, Independent, Shared, Spec, parts_of};
use crate::hmm::log_densities;
use crate::python::runtime::run;

type Arrays<'py> = BTreeMap<String, Bound<'py, PyAny>>;

#[pyclass(frozen, name = "Emission", module = "hmmrs._core.models")]
pub(super) struct PyEmission(pub Shared);

/// Whether any of an emission is written in Python, and so needs the GIL on whatever thread it runs.
pub(super) fn calls_python(emission: &dyn Emission) -> bool {
    (emission as &dyn Any).is::<Custom>() || parts_of(emission).any(|part| calls_python(&**part))
}

#[pymethods]
impl PyEmission {
    #[new]
    fn new(
        family: String,
        arrays: Arrays<'_>,
        options: BTreeMap<String, String>,
    ) -> PyResult<Self> {
        let convert = |(name, array): (String, Bound<'_, PyAny>)| {
            let shape = array.cast::<PyUntypedArray>()?.shape().to_vec();
            Ok((
                name,
                Array { shape, values: array.extract::<Values<f64>>()?.0, is_positive: false },
            ))
        };
        let arrays = arrays.into_iter().map(convert).collect::<PyResult<_>>()?;
        Ok(Self(Spec { family, options, arrays, parts: Vec::new() }.build()?))
    }

    #[staticmethod]
    fn independent(parts: Vec<PyRef<'_, Self>>) -> PyResult<Self> {
        Ok(Self(Arc::new(Independent::new(parts.iter().map(|part| part.0.clone()).collect())?)))
    }

    #[staticmethod]
    fn custom(bridge: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(Arc::new(Custom::new(bridge)?)))
    }

    #[getter]
    fn states(&self) -> usize {
        self.0.states()
    }

    #[getter]
    fn features(&self) -> usize {
        self.0.features()
    }

    #[getter]
    fn free_parameters(&self) -> usize {
        self.0.free_parameters().iter().map(|(_, count)| count).sum()
    }

    fn parts(&self) -> Vec<Self> {
        parts_of(&*self.0).cloned().map(Self).collect()
    }

    /// The Python side of a user's own emission.
    fn bridge(&self, py: Python<'_>) -> Option<Py<PyAny>> {
        (&*self.0 as &dyn Any).downcast_ref::<Custom>().map(|custom| custom.bridge.clone_ref(py))
    }

    /// The arguments that would build it.
    fn spec<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(String, Arrays<'py>, BTreeMap<String, String>)> {
        let spec = self.0.spec()?;
        let arrays = spec
            .arrays
            .into_iter()
            .map(|(name, values)| Ok((name, array(py, &values.shape, &values.values)?)));
        Ok((spec.family, arrays.collect::<PyResult<_>>()?, spec.options))
    }

    fn log_density<'py>(&self, values: &Bound<'py, PyUntypedArray>) -> PyResult<Bound<'py, PyAny>> {
        let data = observations(values, None)?;
        let mut out = Output::new(values.py(), &[data.steps(), self.0.states()])?;
        let densities = out.values();
        run(values.py(), true, || log_densities(&*self.0, &data, densities))?;
        Ok(out.finish())
    }
}
