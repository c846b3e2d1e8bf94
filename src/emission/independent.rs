//! Several emissions side by side, each on its own columns.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::{Assignment, Block, Emission, Estimate, Shared, Spec, Statistics, Update};
use crate::error::ensure;
use crate::random::Generator;
use crate::simd::Tile;
use crate::{Result, memory};

/// Groups of columns that are independent given the state.
pub struct Independent {
    parts: Vec<(Shared, Range<usize>)>,
}

/// The emissions inside an [`Independent`]; otherwise none.
#[inline]
pub(crate) fn parts_of(emission: &dyn Emission) -> impl Iterator<Item = &Shared> {
    (emission as &dyn Any).downcast_ref::<Independent>().into_iter().flat_map(Independent::parts)
}

/// Whether both, and all their parts, are of one family.
pub(crate) fn are_alike(first: &dyn Emission, second: &dyn Emission) -> bool {
    (first as &dyn Any).type_id() == (second as &dyn Any).type_id()
        && parts_of(first)
            .zip(parts_of(second))
            .all(|(first, second)| are_alike(&**first, &**second))
}

impl Independent {
    /// Each part takes as many of the columns, from left to right, as it has features.
    pub fn new(parts: Vec<Shared>) -> Result<Self> {
        ensure!(!parts.is_empty(), "Independent needs at least one emission");
        let (states, mut end) = (parts[0].states(), 0);
        let place = |(index, part): (usize, Shared)| {
            ensure!(
                part.states() == states,
                "emission {index} of Independent has {} states, but the first has {states}",
                part.states()
            );
            let start = end;
            end += part.features();
            Ok((part, start..end))
        };
        Ok(Self { parts: parts.into_iter().enumerate().map(place).collect::<Result<_>>()? })
    }

    pub(super) fn from_spec(spec: &mut Spec) -> Result<Self> {
        Self::new(spec.parts.drain(..).map(Spec::build).collect::<Result<_>>()?)
    }

    /// The emissions, from left to right.
    pub fn parts(&self) -> impl Iterator<Item = &Shared> {
        self.parts.iter().map(|(part, _)| part)
    }

    fn gather(estimates: impl Iterator<Item = Result<Estimate>>) -> Result<Estimate> {
        let (parts, collapsed): (Vec<_>, Vec<_>) = estimates
            .map(|estimate| estimate.map(|part| (part.emission, part.collapsed)))
            .collect::<Result<_>>()?;
        Ok(Estimate::of(Self::new(parts)?, collapsed.concat()))
    }
}

impl Emission for Independent {
    fn states(&self) -> usize {
        self.parts[0].0.states()
    }

    fn features(&self) -> usize {
        self.parts[self.parts.len() - 1].1.end
    }

    fn add_scores(&self, block: &Block, scores: &mut Tile) -> Result<()> {
        self.parts.iter().try_for_each(|(part, columns)| {
            part.add_scores(&block.columns(columns.clone()), scores)
        })
    }

    fn sample(&self, states: &[usize], random: &mut Generator, out: &mut [f64]) -> Result<()> {
        for (part, columns) in &self.parts {
            let mut drawn = memory::zeros(&[states.len(), columns.len()], "a sample")?;
            part.sample(states, random, &mut drawn)?;
            for (row, drawn) in
                out.chunks_exact_mut(self.features()).zip(drawn.chunks_exact(columns.len()))
            {
                row[columns.clone()].iter_mut().zip(drawn).for_each(|(out, value)| *out = *value);
            }
        }
        Ok(())
    }

    fn statistics(&self) -> Statistics {
        Statistics {
            parts: self.parts().map(|part| part.statistics()).collect(),
            ..Statistics::default()
        }
    }

    fn accumulate(&self, block: &Block, weights: &Tile, statistics: &mut Statistics) -> Result<()> {
        let mut parts = self.parts.iter().zip(&mut statistics.parts);
        parts.try_for_each(|((part, columns), statistics)| {
            part.accumulate(&block.columns(columns.clone()), weights, statistics)
        })
    }

    fn maximize(&self, statistics: &Statistics, update: &Update) -> Result<Estimate> {
        let parts = self.parts.iter().zip(&statistics.parts);
        Self::gather(parts.map(|((part, columns), statistics)| {
            part.maximize(statistics, &update.columns(columns.clone()))
        }))
    }

    fn start(&self, assignment: &Assignment, random: &mut Generator) -> Result<Estimate> {
        Self::gather(
            self.parts
                .iter()
                .map(|(part, columns)| part.start(&assignment.columns(columns.clone()), random)),
        )
    }

    fn has_latent_variables(&self) -> bool {
        self.parts().any(|part| part.has_latent_variables())
    }

    fn free_parameters(&self) -> Vec<(&'static str, usize)> {
        self.parts().flat_map(|part| part.free_parameters()).collect()
    }

    fn mean(&self, state: usize, history: &[f64], out: &mut [f64]) -> Result<()> {
        self.parts.iter().try_for_each(|(part, columns)| {
            let own: Vec<f64> = history
                .chunks_exact(self.features())
                .flat_map(|row| &row[columns.clone()])
                .copied()
                .collect();
            part.mean(state, &own, &mut out[columns.clone()])
        })
    }

    fn spec(&self) -> Result<Spec> {
        Ok(Spec {
            parts: self.parts().map(|part| part.spec()).collect::<Result<_>>()?,
            ..Spec::of("independent")
        })
    }

    fn can_reorder(&self) -> bool {
        self.parts().all(|part| part.can_reorder())
    }

    fn reordered(&self, order: &[usize]) -> Result<Shared> {
        Ok(Arc::new(Self::new(
            self.parts().map(|part| part.reordered(order)).collect::<Result<_>>()?,
        )?))
    }

    fn look_back(&self) -> usize {
        self.parts().map(|part| part.look_back()).max().unwrap_or(0)
    }

    fn is_symbolic(&self, feature: usize) -> bool {
        self.parts.iter().any(|(part, columns)| {
            columns.contains(&feature) && part.is_symbolic(feature - columns.start)
        })
    }

    fn cost(&self) -> usize {
        self.parts().map(|part| part.cost()).sum()
    }

    fn block_hint(&self) -> usize {
        self.parts().map(|part| part.block_hint()).max().unwrap_or(0)
    }
}
