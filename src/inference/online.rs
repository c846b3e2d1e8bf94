//! A forward recursion that pauses between observations.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::advance::Lane;
use super::chain::Chain;
use super::edge::{Boundary, Edge};
use super::form::Form;
use super::kernel::EXACT_ABOVE;
use super::lattice::{Lattice, Run};
use super::packing::Direction::Forward;
use super::packing::Layout;
use super::smoothing::Smoothed;
use super::trellis::{Goal, Trellis};
use crate::{Error, Result};

/// All that the steps taken so far say about the next. Each call names the steps that follow
/// those, within a trellis of the caller's making, and changes nothing if it fails.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Filter {
    edge: Option<Edge>,
    log_scale: f64,
    taken: usize,
}

impl Filter {
    /// Takes one step of up to `WIDTH` (4 or 8) states without a lattice, whose set-up would cost
    /// ten times the arithmetic. False, with nothing changed, unless plain numbers are exact for it.
    #[inline]
    pub fn take_plain<const WIDTH: usize>(
        &mut self,
        chain: &Chain,
        scores: &[f64; WIDTH],
        offset: f64,
        out: &mut [f64],
    ) -> bool {
        let row = self.edge.as_mut().and_then(Edge::scaled_row::<WIDTH>);
        let (Some(row), Ok((Layout { dense_depth: Some(_), .. }, packed))) =
            (row, chain.packed(Forward, Form::Scaled))
        else {
            return false;
        };
        let joint: [f64; WIDTH] = std::array::from_fn(|state| row[state] * scores[state]);
        let mut next = [0.0; WIDTH];
        for (share, weights) in joint.iter().zip(packed.weights.as_chunks::<WIDTH>().0) {
            next.iter_mut().zip(weights).for_each(|(next, weight)| *next += share * weight);
        }
        if !next[..out.len()].iter().all(|&next| next >= EXACT_ABOVE) {
            return false;
        }
        let total: f64 = joint.iter().sum();
        let scale = total.recip();
        out.iter_mut().zip(joint).for_each(|(out, share)| *out = share * scale);
        *row = next.map(|next| next * scale);
        self.log_scale += offset + total.ln();
        self.taken += 1;
        true
    }

    /// Takes `steps`, writing each one's state probabilities given the past if `out` has room.
    pub fn take(&mut self, trellis: &Trellis, steps: Range<usize>, out: &mut [f64]) -> Result<()> {
        let states = trellis.chain.states();
        if steps.len() == 1 {
            // Live data comes a step at a time, so this case allocates nothing.
            let run = [Run {
                steps,
                row: 0,
                from: Boundary::or_natural(self.edge.as_ref()),
                until: None,
            }];
            let lattice = Lattice::sweep(trellis, Goal::Sum, Forward, &run)?;
            self.require_possible(lattice.offsets(0..1), 0)?;
            out.chunks_exact_mut(states).for_each(|out| lattice.write_filtered(0, out));
            let edge = self.edge.get_or_insert_with(|| Edge::empty(states));
            self.log_scale +=
                lattice.log_scale(0..1) + edge.replace(lattice.form, lattice.predicted(1));
            self.taken += 1;
            return Ok(());
        }
        let mut lanes = [Lane::new(steps.clone(), self.edge.clone())];
        let (mut outs, mut possible) = (out.chunks_exact_mut(states), Ok(()));
        trellis.advance(Goal::Sum, Forward, &mut lanes, &mut |lattice, run, _| {
            if possible.is_ok() {
                possible = self
                    .require_possible(lattice.offsets(run.rows()), run.steps.start - steps.start);
            }
            run.rows().zip(&mut outs).for_each(|(row, out)| lattice.write_filtered(row, out));
        })?;
        possible?;
        let [Lane { edge, log_scale, .. }] = lanes;
        *self =
            Self { edge, log_scale: self.log_scale + log_scale, taken: self.taken + steps.len() };
        Ok(())
    }

    /// Writes the probabilities of the first of `steps`, as many as `out` holds, given all of them.
    /// Returns the log-likelihood of everything up to their end. Takes no step.
    pub fn look_ahead(
        &self,
        trellis: &Trellis,
        steps: Range<usize>,
        out: &mut [f64],
    ) -> Result<f64> {
        if steps.is_empty() {
            return Ok(self.log_scale + self.edge.as_ref().map_or(0.0, Edge::log_total));
        }
        let run = [Run {
            steps,
            row: 0,
            from: Boundary::or_natural(self.edge.as_ref()),
            until: Some(Boundary::Flat),
        }];
        let lattice = Lattice::sweep(trellis, Goal::Sum, Forward, &run)?;
        self.require_possible(lattice.offsets(run[0].rows()), 0)?;
        let total = self.log_scale + lattice.log_scale(run[0].rows());
        if !out.is_empty() {
            let smoothed = Smoothed::new(trellis.chain, lattice, &run, |_| 1.0)?;
            out.chunks_exact_mut(trellis.chain.states())
                .enumerate()
                .for_each(|(row, out)| out.copy_from_slice(smoothed.gamma(row)));
        }
        Ok(total)
    }

    #[inline]
    fn require_possible(&self, offsets: &[f64], ahead: usize) -> Result<()> {
        match offsets.iter().position(|&offset| offset == f64::NEG_INFINITY) {
            Some(at) => Err(Error::Impossible { sequence: None, step: self.taken + ahead + at }),
            None => Ok(()),
        }
    }

    /// The state probabilities of the next step.
    pub fn predicted(&self, trellis: &Trellis) -> Vec<f64> {
        let Some(edge) = &self.edge else { return trellis.chain.start().to_vec() };
        let total = edge.log_total();
        edge.logs().map(|log| (log - total).exp()).collect()
    }

    /// How many steps have been taken.
    pub fn taken(&self) -> usize {
        self.taken
    }

    /// Whether a deserialised filter suits a chain of `states` states.
    pub fn is_sound(&self, states: usize) -> bool {
        self.edge.as_ref().is_none_or(|edge| edge.is_sound(states))
    }
}
