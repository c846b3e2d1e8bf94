//! A Gaussian's M-step, under each constraint on its covariances.

use super::{Covariance, Gaussian, Spread};
use crate::Result;
use crate::emission::normal::apply_floors;
use crate::emission::{Emission, Moments, Update};

/// Scatter around the new means, and the weight behind each of its values, shaped as the covariances.
struct Scatter {
    sums: Vec<f64>,
    weights: Vec<f64>,
}

impl Gaussian {
    /// The new Gaussian, and its collapsed states.
    pub(in crate::emission) fn estimate(
        &self,
        moments: &Moments,
        update: &Update,
    ) -> Result<(Self, Vec<usize>)> {
        let (means, mut scatter) = self.centre(moments, update);
        let (mut covariances, mut collapsed) = (self.covariances.clone(), Vec::new());
        if !update.options.is_frozen("covariances") {
            let own_weights = scatter.weights.clone();
            self.share(&mut scatter, update);
            let size = covariances.len() / self.states();
            for (state, covariance) in covariances.chunks_exact_mut(size).enumerate() {
                let weight =
                    own_weights[state * size..][..size].iter().copied().fold(0.0, f64::max);
                let mut changed = false;
                for (at, value) in (state * size..)
                    .zip(&mut *covariance)
                    .filter(|(at, _)| scatter.weights[*at] > update.least_weight())
                {
                    (*value, changed) = (scatter.sums[at] / scatter.weights[at], true);
                }
                if changed {
                    let locations = if size == self.features { 1 } else { self.features };
                    let too_few =
                        self.kind != Covariance::Tied && update.is_too_few(weight, locations);
                    collapsed.extend(std::iter::repeat_n(
                        state,
                        self.floor(covariance, update).max(usize::from(too_few)),
                    ));
                }
            }
        }
        Ok((Self::grouped(self.states(), self.group, means, covariances, self.kind)?, collapsed))
    }

    fn centre(&self, moments: &Moments, update: &Update) -> (Vec<f64>, Scatter) {
        let (prior, prior_weight) =
            (update.options.prior("means"), update.options.prior("means_weight"));
        let dimension = if matches!(self.spread, Spread::Full(_)) { self.features } else { 1 };
        let mut means = self.means.clone();
        let mut scatter = Scatter {
            sums: vec![0.0; self.covariances.len()],
            weights: vec![0.0; self.covariances.len()],
        };
        for (index, mean) in means.chunks_exact_mut(dimension).enumerate() {
            let (group, first) = (moments.group(index), index * dimension);
            if group.weight <= update.least_weight() {
                continue;
            }
            for (at, mean) in
                mean.iter_mut().enumerate().filter(|_| !update.options.is_frozen("means"))
            {
                let pull = prior_weight(first + at) / (prior_weight(first + at) + group.weight);
                *mean = group.mean[at] + pull * (prior(first + at) - group.mean[at]);
            }
            for (row, column) in
                (0..dimension).flat_map(|row| (0..=row).map(move |column| (row, column)))
            {
                let moved = |from: &dyn Fn(usize) -> f64, weight: f64| {
                    weight * (from(row) - mean[row]) * (from(column) - mean[column])
                };
                let at = (first + row) * dimension + column;
                scatter.sums[at] = group.scatter[row * dimension + column]
                    + moved(&|at| group.mean[at], group.weight)
                    + moved(&|at| prior(first + at), prior_weight(first + row));
                scatter.weights[at] = group.weight;
            }
        }
        (means, scatter)
    }

    /// Pools what the constraint ties together, and adds the shrinkage and the prior.
    fn share(&self, scatter: &mut Scatter, update: &Update) {
        let (count, size) = (self.covariances.len(), self.covariances.len() / self.states());
        let total = |values: &[f64], first: usize, members: usize, apart: usize| {
            values[first..].iter().step_by(apart).take(members).sum::<f64>()
        };
        let is_variance = |at: usize| size == self.features || at.is_multiple_of(self.features + 1);
        let pooled_variance = |at| {
            total(&scatter.sums, at, self.states(), size)
                / total(&scatter.weights, at, self.states(), size).max(f64::MIN_POSITIVE)
        };
        let target: Vec<f64> =
            (0..size).map(|at| if is_variance(at) { pooled_variance(at) } else { 0.0 }).collect();
        for values in [&mut scatter.sums, &mut scatter.weights]
            .into_iter()
            .filter(|_| self.kind == Covariance::Tied)
        {
            for group in values.chunks_exact_mut(self.group * size) {
                let pooled: Vec<f64> =
                    (0..size).map(|at| total(group, at, self.group, size)).collect();
                group.copy_from_slice(&pooled.repeat(self.group));
            }
        }
        let (prior, prior_weight) =
            (update.options.prior("scatter"), update.options.prior("scatter_weight"));
        for at in 0..count {
            if scatter.weights[at] > update.least_weight() {
                scatter.sums[at] += prior(at) + update.options.shrinkage * target[at % size];
                scatter.weights[at] += prior_weight(at) + update.options.shrinkage;
            }
        }
        for values in [&mut scatter.sums, &mut scatter.weights]
            .into_iter()
            .filter(|_| self.kind == Covariance::Spherical)
        {
            values.chunks_exact_mut(size).for_each(|state| state.fill(total(state, 0, size, 1)));
        }
    }

    /// Raises one state's covariance to the floors, and returns how many features collapsed.
    fn floor(&self, covariance: &mut [f64], update: &Update) -> usize {
        if covariance.len() > self.features {
            return apply_floors(covariance, self.features, update);
        }
        let varying = (0..self.features).filter(|&feature| update.can_collapse(feature));
        let shared = varying
            .map(|feature| update.floor(feature))
            .reduce(f64::min)
            .unwrap_or(update.floor(0));
        let mut collapsed = 0;
        for (feature, variance) in covariance.iter_mut().enumerate() {
            let floor =
                if self.kind == Covariance::Spherical { shared } else { update.floor(feature) };
            collapsed += usize::from(*variance < floor && update.can_collapse(feature));
            *variance = variance.max(floor);
        }
        collapsed
    }
}
