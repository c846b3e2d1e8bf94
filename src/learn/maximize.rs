//! The M-step: the parameters that best explain some counts.

use super::Counts;
use crate::Result;
use crate::emission::probabilities::estimate_row;
use crate::emission::{Estimate, Update, UpdateOptions};
use crate::error::ensure;
use crate::hmm::stationary::Stationary;
use crate::hmm::{Hmm, MarkovChain};
use crate::inference::Matrix;
use crate::simd::dispatch;

/// One M-step from the counts that `model` made. Zeros stay zero, and a state without data keeps
/// its parameters.
pub fn maximize(model: &Hmm, counts: &Counts, options: &UpdateOptions) -> Result<Hmm> {
    options.check(&**model.emission())?;
    ensure!(counts.weight > 0.0, "these counts hold no data");
    counts.check(model)?;
    Ok(step(model, counts, options, false)?.0)
}

/// The next model, and its collapsed states.
pub(super) fn step(
    model: &Hmm,
    counts: &Counts,
    options: &UpdateOptions,
    is_checked: bool,
) -> Result<(Hmm, Vec<usize>)> {
    let update =
        Update { options, scales: &counts.scales, step_weight: counts.step_weight(), is_checked };
    let Estimate { emission, collapsed } = match options.is_frozen("emission") {
        true => Estimate { emission: model.emission().clone(), collapsed: Vec::new() },
        false => model.emission().maximize(&counts.statistics, &update)?,
    };
    let chain = estimate_chain(model.chain(), &counts.start, &counts.transitions, &update)?;
    Ok((Hmm::from_parts(chain, emission)?, collapsed))
}

/// The chain that best explains counts of first states and of the stored transitions.
pub(super) fn estimate_chain(
    old: &MarkovChain,
    starts: &[f64],
    moves: &[f64],
    update: &Update,
) -> Result<MarkovChain> {
    let (options, states) = (update.options, old.states());
    let (old_start, old, least) = (old.start(), old.transition(), update.least_weight());
    let (extra_start, extra_move) =
        (options.extra_count("start"), options.extra_count("transition"));
    let start_count = |state: usize| starts[state] + extra_start(state);
    let move_count =
        |from: usize, at: usize| moves[at] + extra_move(from * states + old.columns()[at] as usize);
    let matrix = if options.is_frozen("transition") {
        old.clone()
    } else if options.stationary {
        let starts: Vec<f64> = (0..states).map(start_count).collect();
        let moves = old.entries().enumerate().map(|(at, (from, ..))| move_count(from, at));
        estimate_stationary(old.clone(), &starts, &moves.collect::<Vec<_>>(), least)?
    } else {
        estimate_rows(old, least, move_count)
    };
    let mut start = old_start.to_vec();
    if options.stationary {
        start = Stationary::of(&matrix)?.shares;
    } else if !options.is_frozen("start") {
        estimate_row(old_start, least, start_count, &mut start);
    }
    MarkovChain::new(start, matrix)
}

/// Each row as the shares of `count(row, position)`.
fn estimate_rows(old: &Matrix, least: f64, count: impl Fn(usize, usize) -> f64) -> Matrix {
    let mut values = old.values().to_vec();
    dispatch!(_simd => for row in 0..old.size() {
        let span = old.span(row);
        let count = |index| count(row, span.start + index);
        estimate_row(&old.values()[span.clone()], least, count, &mut values[span.clone()]);
    });
    old.with_values(values)
}

/// Maximises `Σ moves ln A + Σ starts ln δ(A)`, where δ is the stationary distribution.
///
/// There is no closed form. Each round moves to the fixed point of the first-order condition, and
/// backs off until the objective has risen.
fn estimate_stationary(
    mut matrix: Matrix,
    starts: &[f64],
    moves: &[f64],
    least: f64,
) -> Result<Matrix> {
    let score = |counts: &[f64], shares: &[f64]| -> f64 {
        counts.iter().zip(shares).map(|(count, share)| count * share.max(1e-300).ln()).sum()
    };
    let evaluate = |matrix: &Matrix| {
        Stationary::of(matrix)
            .map(|solved| (score(moves, matrix.values()) + score(starts, &solved.shares), solved))
    };
    let (mut best, mut solved) = evaluate(&matrix)?;
    for _ in 0..200 {
        let gains = solved.sensitivity(starts);
        let floor = gains.iter().copied().fold(f64::INFINITY, f64::min);
        let pull = |row: usize, at: usize| {
            matrix.values()[at]
                * solved.shares[row]
                * (gains[matrix.columns()[at] as usize] - floor)
        };
        let target = estimate_rows(&matrix, least, |row, at| moves[at] + pull(row, at));
        let better = (0..20).find_map(|halvings| {
            let share = 0.5f64.powi(halvings);
            let blend = matrix
                .values()
                .iter()
                .zip(target.values())
                .map(|(old, new)| (1.0 - share) * old + share * new);
            let trial = matrix.with_values(blend.collect());
            evaluate(&trial)
                .ok()
                .filter(|(value, _)| *value >= best)
                .map(|(value, solved)| (trial, value, solved))
        });
        let Some((trial, value, next)) = better else { break };
        let gain = value - best;
        (matrix, best, solved) = (trial, value, next);
        if gain <= 1e-13 * best.abs() {
            break;
        }
    }
    Ok(matrix)
}
