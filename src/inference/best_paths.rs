//! The k best paths through one sequence.
//!
//! Every path but the best is a detour from a better one: it keeps that path's later steps, takes
//! another state at one step, and from there follows the best way back to the start.

use std::collections::BTreeMap;

use super::form::Form;
use super::kernel::first_best;
use super::packing::Direction::Forward;
use super::trellis::{Goal, Trellis};
use crate::error::ensure;
use crate::{Error, Result, interrupt, memory};

/// The most steps, over all the paths asked for, that [`Trellis::best_paths`] will produce.
const MOST_STEPS: f64 = 1e9;
/// The most paths that it will produce.
const MOST_PATHS: f64 = 1e7;

/// A path and its log weight.
pub type ScoredPath = (Vec<usize>, f64);

/// A path not yet written out: `state` at `step`, then the later steps of path number `parent`.
struct Detour {
    parent: usize,
    step: usize,
    state: usize,
    log_weight: f64,
}

impl Trellis<'_> {
    /// Up to `count` possible paths through the only sequence, best first.
    pub fn best_paths(&self, count: usize) -> Result<Vec<ScoredPath>> {
        ensure!(self.sequences() == 1, "best paths are found for one sequence at a time");
        let (steps, states) = (self.steps(), self.chain.states());
        let wanted = (count as f64).min((states as f64).powf(steps as f64));
        if wanted > MOST_PATHS || wanted * steps as f64 > MOST_STEPS {
            return Err(Error::TooLarge(format!(
                "{count} paths of {steps} steps are too many: the limits are {MOST_PATHS:e} paths and {MOST_STEPS:e} steps in all"
            )));
        }
        let mut best = memory::zeros(&[steps], "a path")?;
        let log_weight = self.viterbi(&mut best)?[0];
        let mut found = vec![(best, log_weight)];
        if count <= 1 || steps == 0 {
            found.truncate(count);
            return Ok(found);
        }
        let mut delta = memory::zeros(&[steps, states], "the table of best paths")?;
        self.write_logs(Goal::Best, Forward, &mut delta)?;
        let (incoming, end) = (self.chain.incoming()?, self.chain.end_row(Form::Log)?);
        // The states that `path` could take at `step`, each with the best weight up to its next step.
        let choices = |path: &[usize], step: usize, out: &mut Vec<(usize, f64)>| {
            let delta = &delta[step * states..][..states];
            out.clear();
            match path.get(step + 1) {
                Some(&next) => out.extend(
                    incoming.row(next).map(|(state, weight)| (state, delta[state] + weight)),
                ),
                None => out.extend((0..states).map(|state| (state, delta[state] + end[state]))),
            }
        };
        // Keyed by loss against the best path, whose bits sort as it does, then by order of finding.
        let mut queue = BTreeMap::<(u64, usize), Detour>::new();
        let (mut options, mut offered, mut free_steps) = (Vec::new(), 0, steps);
        while found.len() < count {
            let (parent, (path, parent_weight)) = (found.len() - 1, &found[found.len() - 1]);
            for step in (0..free_steps).rev() {
                choices(path, step, &mut options);
                let own = options
                    .iter()
                    .find(|option| option.0 == path[step])
                    .map_or(0.0, |option| option.1);
                for &(state, weight) in
                    options.iter().filter(|option| option.0 != path[step] && option.1.is_finite())
                {
                    let weight = parent_weight - (own - weight).max(0.0);
                    let key = ((log_weight - weight).abs().to_bits(), offered);
                    if queue.len() < count - found.len()
                        || queue.last_key_value().is_some_and(|(worst, _)| key < *worst)
                    {
                        queue.insert(key, Detour { parent, step, state, log_weight: weight });
                        offered += 1;
                    }
                    if queue.len() > count - found.len() {
                        queue.pop_last();
                    }
                }
            }
            let Some((_, detour)) = queue.pop_first() else { break };
            let mut path = memory::zeros(&[steps], "a path")?;
            path.copy_from_slice(&found[detour.parent].0);
            path[detour.step] = detour.state;
            for step in (0..detour.step).rev() {
                choices(&path, step, &mut options);
                path[step] = options[first_best(options.iter().map(|option| option.1))].0;
            }
            free_steps = detour.step;
            found.push((path, detour.log_weight));
            interrupt::check()?;
        }
        Ok(found)
    }
}
