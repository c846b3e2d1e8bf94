//! Sums over one short sequence of few states, where a lattice would cost more than the steps.
//!
//! Nothing is rescaled or watched on the way, so neither direction waits for the other. No weight is
//! over one, so a term that underflows is as small in the total, and a total far above that is exact.
//! Smoothing also needs every state to stay in range. Any other sequence is left to the lattice.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};

use super::form::Form;
use super::kernel::{LOCKSTEP, Scaled, Sweep, combine_scaled, rescale_below};
use super::lattice::SLACK;
use super::packing::Direction::{Backward, Forward};
use super::packing::Layout;
use super::scores::Rows;
use super::trellis::Trellis;
use crate::Result;
use crate::memory::Scratch;
use crate::simd::dispatch;
use crate::simd::math::Vector;

const MOST_STEPS: usize = 32;
const MOST_STATES: usize = 8;
const LEAST: f64 = rescale_below(Form::Scaled);

/// Rows in the scaled form.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Tables {
    /// Once smoothed, each score times β.
    pub scores: [f64; (MOST_STEPS + SLACK) * MOST_STATES],
    /// Once smoothed, α.
    pub forward: [f64; MOST_STEPS * MOST_STATES],
    /// Once smoothed, the state probabilities.
    pub backward: [f64; (MOST_STEPS + SLACK) * MOST_STATES],
    offsets: [f64; MOST_STEPS + SLACK],
    spare: [f64; 2 * LOCKSTEP * MOST_STATES],
}

/// What is wanted of a short sequence.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Total,
    /// Also state probabilities, which sum to this weight at each step.
    Smoothed(f64),
}

impl Trellis<'_> {
    /// If there is one short sequence and its sums are exact, passes them to `then` and returns its
    /// log weight.
    #[inline(always)]
    pub(super) fn sum_short(
        &self,
        wanted: Wanted,
        then: impl FnOnce(&Tables) -> Result<()>,
    ) -> Result<Option<f64>> {
        let (&[_, steps @ 1..=MOST_STEPS], states @ ..=MOST_STATES) =
            (self.bounds, self.chain.states())
        else {
            return Ok(None);
        };
        // Scores that call Python are too dear to risk making twice. Left-right states fall behind, and
        // the sweeps need a dense layout.
        let is_smoothed = matches!(wanted, Wanted::Smoothed(_));
        if self.scores.block_hint() > 0
            || (self.chain.is_left_right()
                && (is_smoothed || states > Layout::always_dense_up_to(true)))
        {
            return Ok(None);
        }
        let mut space = Scratch::new(size_of::<Tables>() / size_of::<f64>())?;
        let tables: &mut Tables = &mut bytemuck::cast_slice_mut(&mut space)[0];
        let Tables { scores, offsets, .. } = tables;
        let rows = Rows { form: Form::Scaled, states, values: scores, offsets, next: 0 };
        rows.fill(self.scores, 0..steps)?;
        let total = match states {
            ..=2 => dispatch!(simd => self.meet::<_, f64x4<_>, 2>(simd, tables, steps, wanted)),
            3..=4 => dispatch!(simd => self.meet::<_, f64x4<_>, 4>(simd, tables, steps, wanted)),
            _ => dispatch!(simd => self.meet::<_, f64x8<_>, 8>(simd, tables, steps, wanted)),
        }?;
        let divided_out =
            tables.offsets[..steps].iter().sum::<f64>() + self.chain.log_scale_of_path(steps);
        let Some(total) = total.filter(|_| divided_out.is_finite()) else { return Ok(None) };
        let log_total = total.ln() + divided_out;
        then(tables)?;
        Ok(Some(log_total))
    }

    /// Sweeps from both ends to the middle, and returns the total there if it can be trusted. To
    /// smooth, both go on.
    #[inline(always)]
    fn meet<S: Simd, V: Vector<S>, const DEPTH: usize>(
        &self,
        simd: S,
        Tables { scores, forward, backward, spare, .. }: &mut Tables,
        steps: usize,
        wanted: Wanted,
    ) -> Result<Option<f64>> {
        assert!((1..=MOST_STEPS).contains(&steps));
        let (middle, row) = (steps / 2, |step: usize| step * V::LEN..(step + 1) * V::LEN);
        let (ahead, back) =
            (self.chain.packed(Forward, Form::Scaled)?, self.chain.packed(Backward, Form::Scaled)?);
        forward[row(0)].copy_from_slice(&ahead.1.first[..V::LEN]);
        backward[row(steps - 1)].copy_from_slice(&back.1.first[..V::LEN]);
        macro_rules! sweep {
            ($direction:ident, $chain:ident, $predicted:ident, $run:expr) => {
                let (form, direction, (layout, packed)) = (Form::Scaled, $direction, $chain);
                let predicted = &mut $predicted[..];
                Sweep { form, direction, layout, packed, scores, offsets: None, predicted, spare }
                    .lone_run::<S, V, Scaled, DEPTH>(simd, $run);
            };
        }
        sweep!(Forward, ahead, forward, 0..middle + 1);
        sweep!(Backward, back, backward, middle..steps);
        let load = |values: &[f64], step| V::from_slice(simd, &values[row(step)]);
        let total =
            (load(forward, middle) * load(scores, middle) * load(backward, middle)).reduce_sum();
        if let Wanted::Smoothed(weight) = wanted {
            sweep!(Forward, ahead, forward, middle..steps);
            sweep!(Backward, back, backward, 0..middle + 1);
            // The given rows are exact, zeros and all.
            let mut least = V::splat(simd, 1.0);
            for step in 1..steps {
                least = least.min(load(forward, step).min(load(backward, step - 1)));
            }
            if least.simd_lt(load(&ahead.1.flat, 0) * LEAST).any_true() {
                return Ok(None);
            }
            let rows = [&mut forward[..], scores, backward].map(|rows| &mut rows[..steps * V::LEN]);
            combine_scaled::<S, V>(simd, weight / total, rows);
        }
        Ok((total >= LEAST).then_some(total))
    }
}
