//! A plain description of an emission, and the list of families that can be built from one.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use super::{
    Autoregressive, Categorical, Gaussian, GaussianMixture, Independent, Multinomial, Poisson,
    Shared, StudentT,
};
use crate::Result;
use crate::error::invalid;

/// A parameter array, row by row. Its first axis is the state.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The values.
    pub values: Vec<f64>,
    /// Whether they can never be negative, and so are best changed by factors.
    pub is_positive: bool,
}

/// An emission as a family name, options, arrays and parts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spec {
    /// The family's name.
    pub family: String,
    /// Settings that are not arrays.
    pub options: BTreeMap<String, String>,
    /// Parameter arrays, by name.
    pub arrays: BTreeMap<String, Array>,
    /// The emissions that this one is made of.
    pub parts: Vec<Spec>,
}

impl Spec {
    /// Checks the parameters and makes the emission.
    pub fn build(mut self) -> Result<Shared> {
        let spec = &mut self;
        Ok(match spec.family.as_str() {
            "autoregressive" => Arc::new(Autoregressive::from_spec(spec)?),
            "categorical" => Arc::new(Categorical::from_spec(spec)?),
            "gaussian" => Arc::new(Gaussian::from_spec(spec)?),
            "gaussian-mixture" => Arc::new(GaussianMixture::from_spec(spec)?),
            "independent" => Arc::new(Independent::from_spec(spec)?),
            "multinomial" => Arc::new(Multinomial::from_spec(spec)?),
            "poisson" => Arc::new(Poisson::from_spec(spec)?),
            "student-t" => Arc::new(StudentT::from_spec(spec)?),
            other => return Err(invalid!("there is no emission family {other:?}")),
        })
    }

    pub(super) fn of(family: &str) -> Self {
        Self { family: family.into(), ..Self::default() }
    }

    pub(super) fn with(mut self, name: &str, shape: &[usize], values: &[f64]) -> Self {
        self.arrays.insert(
            name.into(),
            Array { shape: shape.into(), values: values.into(), is_positive: false },
        );
        self
    }

    pub(super) fn with_positive(mut self, name: &str, shape: &[usize], values: &[f64]) -> Self {
        self.arrays.insert(
            name.into(),
            Array { shape: shape.into(), values: values.into(), is_positive: true },
        );
        self
    }

    pub(super) fn with_option(mut self, name: &str, value: impl ToString) -> Self {
        self.options.insert(name.into(), value.to_string());
        self
    }

    /// Takes out an array: its number of states, and its values.
    pub(super) fn take(&mut self, name: &str) -> Result<(usize, Vec<f64>)> {
        let array = self
            .arrays
            .remove(name)
            .ok_or_else(|| invalid!("the {} emission has no {name}", self.family))?;
        Ok((array.shape.first().copied().unwrap_or(0), array.values))
    }

    pub(super) fn option<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: &String| text.parse().map_err(|_| invalid!("{name} cannot be {text:?}"));
        self.options.get(name).map(parse).transpose()
    }

    pub(super) fn normalize(&self) -> Result<bool> {
        Ok(self.option("normalize")?.unwrap_or(false))
    }

    /// With `order[i]` as its state `i`.
    pub(super) fn reordered(mut self, order: &[usize]) -> Self {
        for array in self.arrays.values_mut() {
            let size = array.values.len() / order.len();
            array.values = order
                .iter()
                .flat_map(|&state| &array.values[state * size..][..size])
                .copied()
                .collect();
        }
        self
    }
}
