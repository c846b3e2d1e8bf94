//! The M-step: the parameters that best explain some counts.

use super::Counts;
use crate::Result;
use crate::emission::probabilities::estimate_rows;
use crate::emission::{Estimate, Update, UpdateOptions};
use crate::error::ensure;
use crate::hmm::stationary::Stationary;
use crate::hmm::{Hmm, MarkovChain};
use crate::inference::Matrix;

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
    let (mut start, mut moves) = (starts.to_vec(), moves.to_vec());
    options.add_extra_counts("start", 0.., &mut start);
    let places = old.entries().map(|(from, to, _)| from * states + to);
    options.add_extra_counts("transition", places, &mut moves);
    let is_frozen = options.is_frozen("transition");
    if options.stationary {
        let matrix = if is_frozen {
            old.clone()
        } else {
            estimate_stationary(old.clone(), &start, &moves, least)?
        };
        return MarkovChain::new(Stationary::of(&matrix)?.shares, matrix);
    }
    if options.is_frozen("start") {
        start.copy_from_slice(old_start);
    } else {
        estimate_rows(old_start, [states], least, &mut start);
    }
    let matrix = if is_frozen { old.clone() } else { estimate_moves(old, least, moves) };
    Ok(MarkovChain::of_shares(start, matrix))
}

/// Each row as the shares of the `counts` of its stored moves.
fn estimate_moves(old: &Matrix, least: f64, mut counts: Vec<f64>) -> Matrix {
    estimate_rows(old.values(), old.offsets()[1..].iter().copied(), least, &mut counts);
    old.with_values(counts)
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
        let pulled = matrix.entries().zip(moves).map(|((from, to, value), count)| {
            count + value * solved.shares[from] * (gains[to] - floor)
        });
        let target = estimate_moves(&matrix, least, pulled.collect());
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
