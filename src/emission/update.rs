//! The settings of a re-estimate, and its result.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Emission, Observations, Shared};
use crate::Result;
use crate::error::ensure;

/// How parameters are re-estimated.
#[derive(Clone, Debug)]
pub struct UpdateOptions {
    /// What stays as it is: `start`, `transition`, `emission`, or an emission's parameter.
    pub freeze: Vec<String>,
    /// Added to the count of every probability that is not zero.
    pub pseudocount: f64,
    /// Whether the start distribution is tied to the chain's stationary distribution.
    pub stationary: bool,
    /// The least variance, as a multiple of the square of a feature's [`Scale`].
    pub variance_floor: f64,
    /// Pulls each Gaussian covariance towards the states' pooled variances, as this many steps would.
    pub shrinkage: f64,
    /// Conjugate priors, as arrays with one value or one for each parameter: `start`, `transition`,
    /// `probs` and `weights` (counts to add); `means` with `means_weight`, and `scatter` with
    /// `scatter_weight`; `rates` (counts to add) with `rates_weight`.
    pub priors: BTreeMap<String, Vec<f64>>,
}

impl Default for UpdateOptions {
    fn default() -> Self {
        Self {
            freeze: Vec::new(),
            pseudocount: 0.0,
            stationary: false,
            variance_floor: 1e-7,
            shrinkage: 0.0,
            priors: BTreeMap::new(),
        }
    }
}

impl UpdateOptions {
    pub(crate) fn check(&self, emission: &dyn Emission) -> Result<()> {
        for name in &self.freeze {
            let mut names = vec!["start", "transition", "emission"];
            names.extend(emission.free_parameters().into_iter().map(|(name, _)| name));
            ensure!(
                names.contains(&name.as_str()),
                "freeze names {name:?}, but this model has only {}",
                names.join(", ")
            );
        }
        for (name, value) in [("pseudocount", self.pseudocount), ("shrinkage", self.shrinkage)] {
            ensure!(
                (0.0..1e100).contains(&value),
                "{name} must be finite and not negative, not {value}"
            );
        }
        ensure!(
            (1e-30..1e100).contains(&self.variance_floor),
            "variance_floor must be finite and at least 1e-30, not {}",
            self.variance_floor
        );
        ensure!(
            !(self.stationary && self.is_frozen("start")),
            "start cannot be frozen with stationary=True, which derives it from transition"
        );
        for (name, values) in &self.priors {
            ensure!(
                !values.is_empty() && values.iter().all(|value| value.is_finite()),
                "the prior {name} must have finite values"
            );
        }
        Ok(())
    }

    /// Whether a parameter stays as it is.
    pub fn is_frozen(&self, name: &str) -> bool {
        self.freeze.iter().any(|frozen| frozen == name)
    }

    /// A prior's value for each index; zero if there is no such prior.
    pub fn prior(&self, name: &str) -> impl Fn(usize) -> f64 {
        let values = self.priors.get(name);
        move |index| values.map_or(0.0, |values| values[index % values.len()])
    }

    /// Adds the pseudocount and a parameter's prior to the `counts` of its probabilities at `indices`.
    #[inline]
    pub fn add_extra_counts(
        &self,
        name: &str,
        indices: impl Iterator<Item = usize>,
        counts: &mut [f64],
    ) {
        if self.pseudocount != 0.0 || !self.priors.is_empty() {
            let prior = self.prior(name);
            for (count, index) in counts.iter_mut().zip(indices) {
                *count += self.pseudocount + prior(index);
            }
        }
    }

    /// Whether the likelihood itself is what each step raises.
    pub(crate) fn is_plain(&self) -> bool {
        self.pseudocount == 0.0 && self.shrinkage == 0.0 && self.priors.is_empty()
    }
}

/// A feature's natural unit: the lower quartile of its non-zero changes over one and two steps.
/// Unlike the variance, it is not inflated by outliers or by the distance between states.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scale {
    unit: f64,
    /// If not, `unit` is just the size of the feature's only value.
    varies: bool,
}

impl Scale {
    /// Names have no distance between them.
    pub(crate) const OF_NAMES: Self = Self { unit: 1.0, varies: false };

    /// Measures one feature on a few stretches of the data, or all of it if they show no change.
    pub(crate) fn of(data: &Observations, feature: usize) -> Self {
        const STRETCH: usize = 64;
        let stretches = data.steps().div_ceil(STRETCH);
        let (mut changes, mut recent, mut size) = (Vec::new(), [f64::NAN; 2], 0.0f64);
        for gap in [stretches.div_ceil(8).max(1), 1] {
            for first in (0..stretches).step_by(gap).map(|stretch| stretch * STRETCH) {
                let values = &mut [0.0; STRETCH][..STRETCH.min(data.steps() - first)];
                data.copy(feature, first, values);
                for &value in values.iter().filter(|value| value.is_finite()) {
                    // Changes at the level of rounding error say nothing about the data.
                    let moved = recent.iter().map(|before| (value - before).abs());
                    changes.extend(moved.filter(|&change| change > 1e-14 * value.abs()));
                    (recent, size) = ([value, recent[0]], value.abs());
                }
                if gap == 1 && changes.len() > 1024 {
                    break;
                }
            }
            if !changes.is_empty() {
                let quartile = changes.len() / 4;
                return Self {
                    unit: *changes.select_nth_unstable_by(quartile, f64::total_cmp).1,
                    varies: true,
                };
            }
        }
        Self { unit: if size > 0.0 { size } else { 1.0 }, varies: false }
    }

    /// The scale of two parts of the data together.
    pub(crate) fn merged(self, other: Self) -> Self {
        if (self.varies, -self.unit) >= (other.varies, -other.unit) { self } else { other }
    }
}

/// What an emission is told when it re-estimates itself.
#[derive(Clone, Copy)]
pub struct Update<'a> {
    /// The caller's settings.
    pub options: &'a UpdateOptions,
    /// The scale of each of the emission's features.
    pub scales: &'a [Scale],
    /// The weight of a typical single step.
    pub step_weight: f64,
    /// Whether the caller will undo a step that lowers the likelihood, so that it may be a bolder one.
    pub is_checked: bool,
}

impl Update<'_> {
    /// A state with no more weight than this keeps its parameters.
    pub fn least_weight(&self) -> f64 {
        1e-12 * self.step_weight
    }

    /// The least variance of a feature.
    pub fn floor(&self, feature: usize) -> f64 {
        (self.options.variance_floor * self.scales[feature].unit.powi(2)).clamp(1e-300, 1e300)
    }

    /// Whether reaching the floor on this feature is a collapse; on a constant one it is not.
    pub fn can_collapse(&self, feature: usize) -> bool {
        self.scales[feature].varies
    }

    /// Whether `weight` is too few steps to pin down a spread with this many location parameters.
    pub fn is_too_few(&self, weight: f64, locations: usize) -> bool {
        self.options.shrinkage == 0.0 && weight < (locations as f64 + 1.5) * self.step_weight
    }

    pub(super) fn columns(self, columns: Range<usize>) -> Self {
        Self { scales: &self.scales[columns], ..self }
    }
}

/// A re-estimated emission.
pub struct Estimate {
    /// The new parameters.
    pub emission: Shared,
    /// The states whose spread has shrunk onto a few values, once for each time that happened.
    pub collapsed: Vec<usize>,
}

impl Estimate {
    pub(super) fn of(emission: impl Emission, collapsed: Vec<usize>) -> Self {
        Self { emission: Arc::new(emission), collapsed }
    }
}
