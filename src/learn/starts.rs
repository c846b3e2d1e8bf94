//! Starting models: a guess of each step's state, counted as if it were known.

use rand::RngExt;

use super::cluster::Standardized;
use super::counts::weight_of;
use super::em::Local;
use super::maximize::estimate_chain;
use super::{FitOptions, Topology};
use crate::Result;
use crate::emission::{Assignment, Observations, Update, UpdateOptions};
use crate::hmm::{Hmm, MarkovChain};
use crate::inference::Matrix;
use crate::random::{Generator, generator};

/// Even probabilities over all that a topology allows.
pub(super) fn even_chain(states: usize, topology: Topology) -> Result<MarkovChain> {
    let left_right = topology == Topology::LeftRight;
    if !left_right {
        Matrix::require_room_if_dense(states)?;
    }
    let targets = |from: usize| if left_right { from..states.min(from + 2) } else { 0..states };
    let matrix = Matrix::from_rows((0..states).map(|from| targets(from).map(|to| (to, 1.0))));
    MarkovChain::checked(
        (0..states).map(|state| f64::from(state == 0 || !left_right)).collect(),
        matrix,
        true,
    )
}

/// Makes the starting model of each restart.
pub(super) struct Starts<'a> {
    local: &'a Local<'a>,
    template: &'a Hmm,
    options: &'a FitOptions,
    /// None for a left-right model, whose states follow time instead.
    standardized: Option<Standardized>,
}

impl<'a> Starts<'a> {
    pub fn new(
        local: &'a Local<'a>,
        template: &'a Hmm,
        topology: Topology,
        options: &'a FitOptions,
    ) -> Result<Self> {
        let standardized = (topology == Topology::Ergodic)
            .then(|| Standardized::new(local.data, &**template.emission()));
        Ok(Self { local, template, options, standardized: standardized.transpose()? })
    }

    pub fn model(&self, restart: usize) -> Result<Hmm> {
        let (data, states) = (self.local.data, self.template.states());
        let mut random = generator(self.options.seed, restart);
        let mut guess = match (&self.standardized, restart % 4) {
            (None, _) => {
                follow_time(data, states, if restart == 0 { 0.0 } else { 1.0 }, &mut random)
            }
            (Some(points), 0) => points.guess(states, 1, 10, &mut random),
            (Some(points), 2) => points.guess(states, 1, random.random_range(0..2), &mut random),
            (Some(points), _) => {
                let widest = (data.steps() as f64 / (4 * states) as f64)
                    .clamp(3.0, if restart % 4 == 1 { 16.0 } else { 500.0 });
                points.guess(
                    states,
                    random.random_range(2.0f64.ln()..widest.ln()).exp().round() as usize,
                    5,
                    &mut random,
                )
            }
        };
        // Blurring keeps every probability off zero, from where it could never move.
        let is_symbolic =
            (0..data.features()).all(|feature| self.template.emission().is_symbolic(feature));
        let mut blur = if is_symbolic {
            random.random_range(0.1..0.6)
        } else if restart % 8 < 4 {
            1e-6
        } else {
            random.random_range(0.0..0.2) + 1e-6
        };
        if let Some(labels) = data.labels() {
            blur *= follow_labels(&mut guess, labels, states, restart % 4 == 1);
        }
        let moves_per_row =
            weight_of(data) / self.template.chain().transition().values().len() as f64;
        let chain_noise = if self.standardized.is_some() {
            moves_per_row * (0.02 + blur)
        } else {
            moves_per_row.min(1.0)
        };
        let (start, _) = count(
            self.local,
            self.template,
            &guess,
            (blur, chain_noise),
            &self.options.update,
            &mut random,
        )?;
        Ok(start)
    }
}

/// The model that counting gives when `states` are taken as known, and its collapsed states. `noise`
/// is the emission's blur, and a count added to each start and move.
pub(super) fn count(
    local: &Local,
    template: &Hmm,
    states: &[i32],
    noise: (f64, f64),
    options: &UpdateOptions,
    random: &mut Generator,
) -> Result<(Hmm, Vec<usize>)> {
    let (data, matrix) = (local.data, template.chain().transition());
    let (mut starts, mut moves) =
        (vec![noise.1; matrix.size()], vec![noise.1; matrix.values().len()]);
    for (sequence, span) in data.spans().enumerate() {
        let (path, weight) = (&states[span], data.weight(sequence));
        path.first()
            .filter(|&&first| first >= 0)
            .into_iter()
            .for_each(|&first| starts[first as usize] += weight);
        let known = path.array_windows().filter(|&&[from, to]| from >= 0 && to >= 0);
        known
            .filter_map(|&[from, to]| matrix.position(from as usize, to as usize))
            .for_each(|at| moves[at] += weight);
    }
    let update = Update {
        options,
        scales: &local.scales,
        step_weight: weight_of(data) / data.steps() as f64,
        is_checked: false,
    };
    let assignment =
        Assignment { data, states, blur: noise.0, columns: 0..data.features(), update };
    let estimate = template.emission().start(&assignment, random)?;
    Ok((
        Hmm::from_parts(
            estimate_chain(template.chain(), &starts, &moves, &update)?,
            estimate.emission,
        )?,
        estimate.collapsed,
    ))
}

/// Cuts each sequence into one stretch for each state, at the same shares of every sequence.
fn follow_time(
    data: &Observations,
    states: usize,
    unevenness: f64,
    random: &mut Generator,
) -> Vec<i32> {
    let widths: Vec<f64> =
        (0..states).map(|_| (unevenness * random.random_range(-1.0..1.0f64)).exp()).collect();
    let total: f64 = widths.iter().sum();
    let mut guess = Vec::with_capacity(data.steps());
    for span in data.spans() {
        let (mut state, mut end) = (0, widths[0]);
        for step in 0..span.len() {
            if step > 0
                && state + 1 < states
                && (step as f64 + 0.5) / span.len() as f64 * total > end
            {
                state += 1;
                end += widths[state];
            }
            guess.push(state as i32);
        }
    }
    guess
}

/// Renames the guessed states to agree with the labels as far as they can, then imposes the labels.
/// With `labels_alone`, other steps are left out. Returns the share of steps that keep a state.
fn follow_labels(guess: &mut [i32], labels: &[i32], states: usize, labels_alone: bool) -> f64 {
    let mut overlap = rustc_hash::FxHashMap::<(i32, i32), usize>::default();
    guess
        .iter()
        .zip(labels)
        .filter(|(_, label)| **label >= 0)
        .for_each(|(&state, &label)| *overlap.entry((state, label)).or_default() += 1);
    let mut pairs: Vec<_> = overlap.into_iter().collect();
    pairs.sort_unstable_by_key(|&(pair, count)| (std::cmp::Reverse(count), pair));
    let labelled: usize = pairs.iter().map(|pair| pair.1).sum();
    let (mut names, mut taken) = (vec![None; states], vec![false; states]);
    for ((state, label), _) in pairs {
        if names[state as usize].is_none() && !std::mem::replace(&mut taken[label as usize], true) {
            names[state as usize] = Some(label);
        }
    }
    let mut free = (0..states as i32).filter(|&label| !taken[label as usize]);
    let names: Vec<i32> =
        names.into_iter().map(|name| name.or_else(|| free.next()).unwrap_or(0)).collect();
    let labels_alone = labels_alone && labelled > 0;
    for (state, &label) in guess.iter_mut().zip(labels) {
        *state = if label >= 0 || labels_alone { label } else { names[*state as usize] };
    }
    if labels_alone { labelled as f64 / labels.len() as f64 } else { 1.0 }
}
