//! The E-step: what a model expects of the hidden states, summed over the data.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Result;
use crate::emission::{Observations, Scale, Statistics, are_alike};
use crate::error::{ensure, invalid};
use crate::hmm::{Hmm, Scoring};
use crate::simd::math::add;

/// The scale of each feature.
pub(super) type Scales = SmallVec<Scale, 2>;

/// Expected counts. Those of the parts of some data add up to those of the whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts {
    /// The weighted log-likelihood of the data under the model that counted.
    pub log_likelihood: f64,
    /// The number of steps.
    pub steps: usize,
    /// The number of steps, each times the weight of its sequence.
    pub weight: f64,
    /// How often each state comes first.
    pub start: Vec<f64>,
    /// How often each of the model's stored transitions is taken.
    pub transitions: Vec<f64>,
    /// How many steps each state takes.
    pub occupancy: Vec<f64>,
    pub(super) statistics: Statistics,
    /// Empty if there are no steps.
    pub(super) scales: Scales,
    #[serde(skip)]
    pub(crate) origin: Origin,
}

/// The model that counted, which vouches for their shape. Counts that are read back from text do not
/// know it.
#[derive(Clone, Default)]
pub(crate) struct Origin(pub Option<Hmm>);

impl Origin {
    fn has_emission_of(&self, other: &Hmm) -> bool {
        self.0.as_ref().is_some_and(|own| Arc::ptr_eq(own.emission(), other.emission()))
    }

    /// Counts are stored move by move, so they suit only a chain with the same zeros. Two families
    /// may keep statistics of one shape that mean different things.
    fn require_like(&self, other: &Hmm) -> Result<()> {
        let Some(own) = &self.0 else { return Ok(()) };
        ensure!(
            own.chain().transition().has_pattern_of(other.chain().transition()),
            "these counts come from a model with different states or transitions"
        );
        ensure!(
            self.has_emission_of(other) || are_alike(&**own.emission(), &**other.emission()),
            "these counts come from a model with a different emission"
        );
        Ok(())
    }
}

impl std::fmt::Debug for Origin {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("..")
    }
}

/// The scale of each feature that needs one.
pub(super) fn scales_of(data: &Observations, is_symbolic: impl Fn(usize) -> bool) -> Scales {
    (0..data.features())
        .filter(|_| data.steps() > 0)
        .map(
            |feature| if is_symbolic(feature) { Scale::OF_NAMES } else { Scale::of(data, feature) },
        )
        .collect()
}

/// The number of steps, each times the weight of its sequence.
pub(super) fn weight_of(data: &Observations) -> f64 {
    match data.weights() {
        Some(weights) => {
            data.spans().zip(weights).map(|(span, weight)| span.len() as f64 * weight).sum()
        }
        None => data.steps() as f64,
    }
}

/// The weighted total of each sequence's log-likelihood.
pub(super) fn weighted_total(data: &Observations, values: &[f64]) -> f64 {
    values
        .iter()
        .enumerate()
        .map(|(sequence, value)| data.weight(sequence) * value)
        .fold(0.0, |total, value| total + value)
}

pub(super) fn check_labels(data: &Observations, states: usize) -> Result<()> {
    let labels = data.labels().unwrap_or_default();
    match labels.iter().position(|&label| label >= 0 && label as usize >= states) {
        Some(step) => Err(invalid!(
            "label {} at {} is not one of the {states} states",
            labels[step],
            data.place(step)
        )),
        None => Ok(()),
    }
}

impl Counts {
    /// Runs the E-step of `model` on `data`, with its labels and weights.
    pub fn expect(model: &Hmm, data: &Observations) -> Result<Self> {
        check_labels(data, model.states())?;
        let emission = model.emission();
        let is_symbolic = |feature| feature < emission.features() && emission.is_symbolic(feature);
        Self::with_scales(model, data, scales_of(data, is_symbolic))
    }

    pub(super) fn with_scales(model: &Hmm, data: &Observations, scales: Scales) -> Result<Self> {
        let (emission, scoring) = (model.emission(), Scoring::new(&**model.emission(), data)?);
        let empty = || emission.statistics();
        let sums = model.infer(data, |trellis| {
            trellis.expectations(
                data.weights(),
                || empty().size(),
                |part: &mut Option<Statistics>, posterior| {
                    scoring.accumulate(posterior, part.get_or_insert_with(empty))
                },
            )
        })?;
        let mut occupancy = sums.start.clone();
        for (&to, count) in model.chain().transition().columns().iter().zip(&sums.transitions) {
            occupancy[to as usize] += count;
        }
        Ok(Self {
            log_likelihood: weighted_total(data, &sums.log_likelihoods),
            steps: data.steps(),
            weight: weight_of(data),
            statistics: Statistics::total(empty, sums.parts.into_iter().flatten())?,
            start: sums.start,
            transitions: sums.transitions,
            occupancy,
            scales,
            origin: Origin(Some(model.clone())),
        })
    }

    /// Adds the counts that the same model made of other data.
    pub fn add(&mut self, other: &Self) -> Result<()> {
        other.origin.0.iter().try_for_each(|model| self.origin.require_like(model))?;
        ensure!(
            self.start.len() == other.start.len()
                && self.transitions.len() == other.transitions.len(),
            "these counts come from models with different states or transitions"
        );
        self.statistics.merge(&other.statistics)?;
        self.origin.0 = self.origin.0.take().or_else(|| other.origin.0.clone());
        self.log_likelihood += other.log_likelihood;
        self.steps += other.steps;
        self.weight += other.weight;
        add(&mut self.start, &other.start);
        add(&mut self.transitions, &other.transitions);
        add(&mut self.occupancy, &other.occupancy);
        if self.scales.is_empty() {
            self.scales.clone_from(&other.scales);
        }
        self.scales
            .iter_mut()
            .zip(&other.scales)
            .for_each(|(scale, other)| *scale = scale.merged(*other));
        Ok(())
    }

    /// Fails unless these counts are of the kind that `model` makes.
    pub fn check(&self, model: &Hmm) -> Result<()> {
        self.origin.require_like(model)?;
        ensure!(
            [self.start.len(), self.occupancy.len()] == [model.states(); 2]
                && self.transitions.len() == model.chain().transition().values().len()
                && (self.scales.len() == model.emission().features() || self.weight == 0.0),
            "these counts come from a model with different states, transitions or features"
        );
        if !self.origin.has_emission_of(model) {
            self.statistics.require_shape_of(&model.emission().statistics())?;
        }
        self.statistics.require_finite()
    }

    /// The weight of a typical step.
    pub(super) fn step_weight(&self) -> f64 {
        self.weight / self.steps.max(1) as f64
    }
}
