//! A race between restarts, in which the weak drop out early.

use std::ops::Range;

use super::em::{Local, Run};
use super::starts::Starts;
use super::{FitOptions, Topology};
use crate::hmm::Hmm;
use crate::{Result, parallel};

/// Halving stops at this many runs.
const FINALISTS: usize = 2;

/// The iterations that every restart gets. Each later round doubles them for the better half.
fn first_round(steps: usize) -> usize {
    (20_000 / steps.max(1)).clamp(8, 100)
}

/// How many restarts to make unless told: many when they are nearly free.
fn default_restarts(template: &Hmm, steps: usize, topology: Topology) -> usize {
    let most = if topology == Topology::LeftRight { 8 } else { 48 };
    let affordable = (100_000 / steps.max(1)).max(12).min(most);
    if template.states() == 1 && !template.emission().has_latent_variables() {
        1
    } else {
        affordable
    }
}

/// Best first: fewer collapses, then a higher likelihood.
fn rank(runs: &mut [Run]) {
    runs.sort_by(|a, b| {
        a.collapsed
            .len()
            .cmp(&b.collapsed.len())
            .then(b.log_likelihood().total_cmp(&a.log_likelihood()))
    });
}

/// The runs that went to the end, best first, and how many were started.
pub(super) fn search(
    local: &Local,
    template: &Hmm,
    topology: Topology,
    options: &FitOptions,
    polish: bool,
) -> Result<(Vec<Run>, usize)> {
    let restarts = options
        .restarts
        .unwrap_or_else(|| default_restarts(template, local.data.steps(), topology));
    let starts = Starts::new(local, template, topology, options)?;
    let (mut runs, mut started) = (Vec::new(), 0);
    loop {
        runs.extend(race(local, &starts, started..started + restarts, options)?);
        started += restarts;
        // Polishing can reveal a slow collapse, and then the next run gets its turn.
        loop {
            put_best_first(&mut runs, options);
            let collapses = runs[0].collapsed.len();
            if polish {
                runs[0].polish(local, options)?;
            }
            if runs[0].collapsed.len() <= collapses {
                break;
            }
        }
        // When every run collapses, a sound optimum may just be rare.
        if runs[0].collapsed.is_empty() || options.restarts.is_some() || started >= 4 * restarts {
            return Ok((runs, started));
        }
    }
}

/// Many runs reach the same optimum. Taking the earliest keeps rounding from choosing among them.
fn put_best_first(runs: &mut [Run], options: &FitOptions) {
    rank(runs);
    let margin = 10.0 * options.tol.clamp(0.0, 1e-8) * runs[0].counts.weight;
    let (collapses, close) = (runs[0].collapsed.len(), runs[0].log_likelihood() - margin);
    let tied = runs
        .iter()
        .take_while(|run| run.collapsed.len() == collapses && run.log_likelihood() >= close)
        .count();
    runs[..tied].sort_by_key(|run| run.restart);
}

fn race(
    local: &Local,
    starts: &Starts,
    restarts: Range<usize>,
    options: &FitOptions,
) -> Result<Vec<Run>> {
    let mut until = first_round(local.data.steps());
    let mut racing = parallel::map(restarts, |restart| {
        let mut run = Run::new(starts.model(restart)?, local, true)?;
        run.restart = restart;
        run.advance(until, local, options).map(|()| run)
    })?;
    let advance =
        |runs: &mut [Run], until| parallel::map(runs, |run| run.advance(until, local, options));
    let (mut finished, mut dropped) = (Vec::new(), Vec::new());
    loop {
        // A finished run takes no place in the race, or an easy optimum would crowd out a better one.
        finished.extend(
            racing.extract_if(.., |run| run.converged || run.history.len() > options.max_iter),
        );
        if racing.is_empty() {
            break;
        }
        rank(&mut racing);
        dropped.extend(racing.drain(racing.len().div_ceil(2).max(FINALISTS).min(racing.len())..));
        let leader = finished
            .iter()
            .filter(|run| run.collapsed.is_empty())
            .map(Run::log_likelihood)
            .fold(f64::NEG_INFINITY, f64::max);
        dropped.extend(racing.extract_if(.., |run| run.hope() < leader));
        until = until.saturating_mul(2);
        advance(&mut racing, until)?;
    }
    rank(&mut finished);
    rank(&mut dropped);
    // A collapse often shows only late, so those that dropped out get their turn until one is sound.
    while let count @ 1.. = dropped
        .iter()
        .take(2 * FINALISTS)
        .take_while(|run| run.collapsed.len() < finished[0].collapsed.len())
        .count()
    {
        advance(&mut dropped[..count], usize::MAX)?;
        finished.extend(dropped.drain(..count));
        rank(&mut finished);
    }
    Ok(finished)
}
