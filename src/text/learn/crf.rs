//! The discriminative trainer: a linear-chain conditional random field, by AdaGrad on the
//! forward-backward gradient, with a margin and dropout.
//!
//! A feature is a row of weights for every state at [`WINDOW`] steps: the one before the step where
//! it is found, that step, and the two after.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::Progress;
use super::chain::ChainWeights;
use crate::inference::{LogScores, Trellis};
use crate::simd::dispatch;
use crate::{Result, interrupt, memory, parallel};

pub const WINDOW: usize = 4;
/// This many runs, in different orders, are averaged. It is fixed so that the number of threads
/// never changes the result.
const RUNS: u64 = 2;
/// Gradients smaller than this are not worth the memory traffic.
const NEGLIGIBLE: f32 = 0.01;
/// Keeps the first steps of AdaGrad in proportion to their gradients.
const DAMPING: f32 = 0.05;
/// How many sequences share one call of forward-backward.
const BATCH: usize = 16;
const EXAMPLES_BETWEEN_REPORTS: usize = 256;
/// The row width of the four-state model, which gets its own compiled loop.
const NARROW: usize = 16;

/// A labelled sequence and its features.
#[derive(Default)]
pub struct Example {
    rows: Vec<u32>,
    /// For each step, where its rows end and its right state.
    steps: Vec<(u32, u16)>,
    /// Scores that the new weights are added to, a row of states for each step; or empty.
    pub prior: Vec<f32>,
}

impl Example {
    pub fn push(&mut self, state: usize, rows: impl IntoIterator<Item = u32>) {
        self.rows.extend(rows);
        self.steps.push((self.rows.len() as u32, state as u16));
    }
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub epochs: usize,
    pub rate: f32,
    /// Added to the score of every wrong state, so that the right one must win by this much.
    pub margin: f32,
    /// The share of features hidden at each visit.
    pub dropout: f32,
    pub seed: u64,
}

/// Learns `rows` rows of weights, starting from zero, and the chain, starting from `chain`.
pub fn train(
    examples: &[Example],
    rows: usize,
    chain: &ChainWeights,
    settings: Settings,
    progress: Progress,
) -> Result<(Vec<f32>, ChainWeights)> {
    let runs = parallel::map(0..RUNS, |run| {
        // Runs that take turns on one thread each report their own share.
        let turns = if parallel::threads() > 1 { 1 } else { RUNS };
        let report = |done: f64| {
            if run < turns { progress((run as f64 + done) / turns as f64) } else { Ok(()) }
        };
        let mut learner = Learner::new(rows, chain.clone(), settings, run)?;
        learner.run(examples, &report)?;
        Ok((learner.weights, learner.chain))
    })?;
    let mut runs = runs.into_iter();
    let Some((mut weights, mut chain)) = runs.next() else { unreachable!("RUNS is positive") };
    for (other_weights, mut other_chain) in runs {
        weights.iter_mut().zip(other_weights).for_each(|(sum, weight)| *sum += weight);
        chain
            .weights_mut()
            .zip(other_chain.weights_mut())
            .for_each(|(sum, weight)| *sum += *weight);
    }
    weights.iter_mut().for_each(|weight| *weight /= RUNS as f32);
    chain.weights_mut().for_each(|weight| *weight /= RUNS as f64);
    Ok((weights, chain))
}

struct Learner {
    settings: Settings,
    random: Xoshiro256PlusPlus,
    weights: Vec<f32>,
    /// The sum of squared gradients of each weight.
    squares: Vec<f32>,
    chain: ChainWeights,
    chain_squares: Vec<f64>,
    /// For the whole batch: the rows that dropout left, and the bounds of each step's.
    kept: Vec<u32>,
    kept_bounds: Vec<usize>,
    scores: Vec<f64>,
    posterior: Vec<f64>,
    /// One sequence's scores or gradients, with one blank step before and two after.
    padded: Vec<f32>,
}

impl Learner {
    fn new(rows: usize, mut chain: ChainWeights, settings: Settings, run: u64) -> Result<Self> {
        let shape = [rows, WINDOW, chain.states()];
        let mut random = Xoshiro256PlusPlus::seed_from_u64(settings.seed);
        (0..run).for_each(|_| random.jump());
        Ok(Self {
            settings,
            random,
            weights: memory::zeros(&shape, "the weights")?,
            squares: memory::zeros(&shape, "the weights")?,
            chain_squares: vec![0.0; chain.weights_mut().count()],
            chain,
            kept: Vec::new(),
            kept_bounds: Vec::new(),
            padded: Vec::new(),
            scores: Vec::new(),
            posterior: Vec::new(),
        })
    }

    fn run(&mut self, examples: &[Example], progress: Progress) -> Result<()> {
        let mut order: Vec<&Example> =
            examples.iter().filter(|example| !example.steps.is_empty()).collect();
        let (states, visits) =
            (self.chain.states(), self.settings.epochs as f64 * order.len() as f64);
        let mut visited = 0;
        for _ in 0..self.settings.epochs {
            order.shuffle(&mut self.random);
            for group in order.chunks(EXAMPLES_BETWEEN_REPORTS) {
                interrupt::check()?;
                for batch in group.chunks(BATCH) {
                    dispatch!(_simd => match states * WINDOW {
                        NARROW => self.visit(batch, NARROW / WINDOW),
                        _ => self.visit(batch, states),
                    })?;
                }
                visited += group.len();
                progress(visited as f64 / visits)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn visit(&mut self, batch: &[&Example], states: usize) -> Result<()> {
        self.kept_bounds.clear();
        self.kept_bounds.push(0);
        self.scores.clear();
        let mut bounds = vec![0];
        for example in batch {
            self.drop_out(example);
            self.score(example, bounds[bounds.len() - 1], states);
            bounds.push(self.kept_bounds.len() - 1);
        }
        self.posterior.resize(self.scores.len(), 0.0);
        let (chain, scores) = (self.chain.prepare()?, LogScores::new(&self.scores, states));
        let mut moves =
            Trellis::new(&chain, &scores, &bounds).marginals(&mut self.posterior)?.pairs;
        snap(&mut self.posterior);
        snap(&mut moves);
        for (example, &first) in batch.iter().zip(&bounds) {
            self.update_rows(example, first, states);
        }
        self.update_chain(batch, &bounds, &moves);
        Ok(())
    }

    #[inline(always)]
    fn drop_out(&mut self, example: &Example) {
        let threshold = (self.settings.dropout * 256.0) as u8;
        let (mut start, mut count) = (0, self.kept_bounds[self.kept_bounds.len() - 1]);
        if self.kept.len() <= count + example.rows.len() {
            self.kept.resize(count + example.rows.len() + 1, 0);
        }
        let kept = &mut self.kept[..];
        for &(end, _) in &example.steps {
            for rows in example.rows[start..end as usize].chunks(8) {
                let mut draws = self.random.next_u64();
                for &row in rows {
                    kept[count] = row;
                    count += usize::from(draws as u8 >= threshold);
                    draws >>= 8;
                }
            }
            self.kept_bounds.push(count);
            start = end as usize;
        }
    }

    /// Appends the scores of an example that begins at step `first` of the batch.
    #[inline(always)]
    fn score(&mut self, example: &Example, first: usize, states: usize) {
        let (width, steps) = (states * WINDOW, example.steps.len());
        self.padded.clear();
        self.padded.resize((steps + WINDOW - 1) * states, 0.0);
        for (step, &[start, end]) in self.kept_bounds[first..].array_windows().enumerate() {
            let rows = self.kept[start..end]
                .iter()
                .map(|&row| &self.weights[row as usize * width..][..width]);
            let window = &mut self.padded[step * states..][..width];
            if width == NARROW {
                let mut sum = [0.0; NARROW];
                rows.for_each(|row| add(&mut sum, row));
                add(window, &sum);
            } else {
                rows.for_each(|row| add(window, row));
            }
        }
        let Settings { margin, dropout, .. } = self.settings;
        let scores = &mut self.padded[states..][..steps * states];
        let restore = 1.0 / (1.0 - dropout);
        scores.iter_mut().for_each(|score| *score *= restore);
        add(scores, &example.prior);
        for (row, &(_, state)) in scores.chunks_exact_mut(states).zip(&example.steps) {
            row[usize::from(state)] -= margin;
        }
        self.scores.extend(scores.iter().map(|&score| f64::from(score)));
    }

    #[inline(always)]
    fn update_rows(&mut self, example: &Example, first: usize, states: usize) {
        let (width, steps, rate) = (states * WINDOW, example.steps.len(), self.settings.rate);
        self.padded.clear();
        self.padded.resize(states, 0.0);
        self.padded.extend(
            self.posterior[first * states..][..steps * states]
                .iter()
                .map(|&expected| -expected as f32),
        );
        self.padded.resize((steps + WINDOW - 1) * states, 0.0);
        for (row, &(_, state)) in self.padded[states..].chunks_exact_mut(states).zip(&example.steps)
        {
            row[usize::from(state)] += 1.0;
        }
        for (step, &[start, end]) in
            self.kept_bounds[first..=first + steps].array_windows().enumerate()
        {
            let gradient = &self.padded[step * states..][..width];
            if gradient.iter().fold(false, |any, &value| any | (value > NEGLIGIBLE)) {
                for &row in &self.kept[start..end] {
                    let at = row as usize * width;
                    descend(
                        &mut self.weights[at..][..width],
                        &mut self.squares[at..][..width],
                        gradient,
                        rate,
                    );
                }
            }
        }
    }

    fn update_chain(&mut self, batch: &[&Example], bounds: &[usize], moves: &[f64]) {
        let states = self.chain.states();
        let mut gradient = ChainWeights::free(states);
        gradient
            .transition
            .iter_mut()
            .zip(moves)
            .for_each(|(gradient, expected)| *gradient -= expected);
        for (example, bounds) in batch.iter().zip(bounds.windows(2)) {
            let state = |step: usize| usize::from(example.steps[step - bounds[0]].1);
            for (gradient, step) in
                [(&mut gradient.start, bounds[0]), (&mut gradient.end, bounds[1] - 1)]
            {
                let expected = &self.posterior[step * states..];
                gradient
                    .iter_mut()
                    .zip(expected)
                    .for_each(|(gradient, expected)| *gradient -= expected);
                gradient[state(step)] += 1.0;
            }
            for step in bounds[0] + 1..bounds[1] {
                gradient.transition[state(step - 1) * states + state(step)] += 1.0;
            }
        }
        let weights = self.chain.weights_mut().zip(&mut self.chain_squares);
        for ((weight, square), &mut gradient) in weights.zip(gradient.weights_mut()) {
            *square += gradient * gradient;
            *weight +=
                f64::from(self.settings.rate) * gradient / (*square + f64::from(DAMPING)).sqrt();
        }
    }
}

/// Rounds expectations to a grid. Their last bits depend on the processor, and would otherwise grow
/// into a different model.
#[inline(always)]
fn snap(values: &mut [f64]) {
    // Adding this pushes every bit below 2^-16 out of the number.
    const SHIFT: f64 = (1u64 << 36) as f64;
    values.iter_mut().for_each(|value| *value = *value + SHIFT - SHIFT);
}

#[inline(always)]
fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

#[inline(always)]
fn descend(weights: &mut [f32], squares: &mut [f32], gradient: &[f32], rate: f32) {
    for ((weight, square), gradient) in weights.iter_mut().zip(squares).zip(gradient) {
        *square += gradient * gradient;
        *weight += rate * gradient / (*square + DAMPING).sqrt();
    }
}

/// Rounds one step's weights to whole units. Only their differences matter, so they are centred.
pub fn quantise(weights: &[f32], scale: f32) -> impl Iterator<Item = i16> {
    let (low, high) = weights
        .iter()
        .fold((f32::MAX, f32::MIN), |(low, high), &weight| (low.min(weight), high.max(weight)));
    weights.iter().map(move |weight| ((weight - (low + high) / 2.0) * scale).round() as i16)
}
