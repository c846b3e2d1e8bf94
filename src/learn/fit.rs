//! A whole fit, from data to a model and an honest account of it.

use super::counts::{check_labels, weight_of, weighted_total};
use super::em::{Expect, Local, Run};
use super::search::search;
use super::starts::{count, even_chain};
use super::subsample::Subsample;
use super::{FitOptions, Topology};
use crate::Result;
use crate::emission::{Observations, Shared, UpdateOptions};
use crate::error::ensure;
use crate::hmm::{Hmm, MarkovChain};
use crate::random::generator;

/// Where a fit begins.
pub enum Start {
    /// From exactly this model, once.
    Given(Hmm),
    /// From several guesses. The emission gives the family and its shape; its values do not matter.
    Fresh(Shared, Topology),
}

/// The result of a fit.
pub struct Fit {
    /// The fitted model.
    pub model: Hmm,
    /// The log-likelihood of the starting model, then after each iteration, ending with `model`'s.
    /// With labels, it is that of the data and the labels together.
    pub history: Vec<f64>,
    /// False if it ran out of iterations.
    pub converged: bool,
    /// How many steps each state is expected to take.
    pub occupancy: Vec<f64>,
    /// States that explain next to nothing, and so kept the parameters that they had.
    pub unused: Vec<usize>,
    /// States whose spread shrank onto a few values. Such a fit is returned only if all were so.
    pub collapsed: Vec<usize>,
    /// The number of free parameters.
    pub parameters: usize,
    /// The number of steps, each times the weight of its sequence.
    pub weight: f64,
    /// How many starts were tried.
    pub restarts: usize,
}

/// Fits a model to `data`, with its labels and weights.
pub fn fit(data: &Observations, start: Start, options: &FitOptions) -> Result<Fit> {
    let template = prepare(Some(data), &start, options)?;
    let local = Local::new(data);
    let Start::Fresh(_, topology) = start else {
        return finish(&template, [template.clone()], &local, options, None);
    };
    if let Some(labels) = data.labels().filter(|labels| labels.iter().all(|&label| label >= 0)) {
        return from_labels(&local, &template, labels, options);
    }
    let fit = match Subsample::of(data, template.states(), topology == Topology::LeftRight)? {
        Some(sample) => {
            let (models, restarts) = search_sample(&sample, data, &template, topology, options)?;
            finish(&template, models, &local, options, Some(restarts))?
        }
        None => {
            let (mut runs, restarts) = search(&local, &template, topology, options, true)?;
            Fit::of(runs.swap_remove(0), &template, &options.update, restarts)
        }
    };
    if topology == Topology::Ergodic && data.labels().is_none() {
        fit.in_canonical_order()
    } else {
        Ok(fit)
    }
}

/// Runs the same loop as [`fit`] from a given model, with the E-step done by `expect`.
pub fn fit_elsewhere(expect: &dyn Expect, model: Hmm, options: &FitOptions) -> Result<Fit> {
    let model = prepare(None, &Start::Given(model), options)?;
    finish(&model, [model.clone()], expect, options, None)
}

/// The best of the restarts on `sample`, smoothed so that it can go on to more data of the same kind.
pub fn starting_model(
    sample: &Observations,
    emission: Shared,
    topology: Topology,
    options: &FitOptions,
) -> Result<Hmm> {
    let template = prepare(Some(sample), &Start::Fresh(emission, topology), options)?;
    let model = match Subsample::of(sample, template.states(), topology == Topology::LeftRight)? {
        Some(smaller) => {
            search_sample(&smaller, sample, &template, topology, options)?.0.swap_remove(0)
        }
        None => search_smoothed(sample, &template, topology, options)?.0.swap_remove(0),
    };
    if topology == Topology::Ergodic && sample.labels().is_none() {
        model.reordered(&canonical_order(&model)?)
    } else {
        Ok(model)
    }
}

/// Checks a request, and returns the given model or one of the right shape.
fn prepare(data: Option<&Observations>, start: &Start, options: &FitOptions) -> Result<Hmm> {
    let update = &options.update;
    let model = match start {
        Start::Given(model) if update.stationary => {
            let chain =
                MarkovChain::new(model.chain().stationary()?, model.chain().transition().clone())?;
            Hmm::from_parts(chain, model.emission().clone())?
        }
        Start::Given(model) => model.clone(),
        Start::Fresh(emission, topology) => {
            ensure!(
                update.freeze.is_empty(),
                "freeze needs init=, the model whose parameters are to be kept"
            );
            ensure!(
                !update.stationary || *topology == Topology::Ergodic,
                "a left-right model cannot be stationary: it ends in its last state"
            );
            Hmm::from_parts(even_chain(emission.states(), *topology)?, emission.clone())?
        }
    };
    options.check()?;
    update.check(&**model.emission())?;
    if let Some(data) = data {
        ensure!(
            weight_of(data) > 0.0,
            "there is nothing to fit: the data is empty, or all its weights are zero"
        );
        model.infer(data, |_| check_labels(data, model.states()))?;
        for feature in (0..data.features()).filter(|_| matches!(start, Start::Fresh(..))) {
            let is_present = |step| !data.value(step, feature).is_nan();
            ensure!(
                (0..data.steps()).any(is_present),
                "there is nothing to fit: every value of feature {feature} is missing"
            );
        }
    }
    Ok(model)
}

/// Fully labelled data is counted. Only what counting cannot settle is then iterated.
fn from_labels(local: &Local, template: &Hmm, labels: &[i32], options: &FitOptions) -> Result<Fit> {
    let (model, collapsed) = count(
        local,
        template,
        labels,
        (0.0, 0.0),
        &options.update,
        &mut generator(options.seed, 0),
    )?;
    if template.emission().has_latent_variables() || local.data.has_missing()? {
        return finish(template, [model], local, options, Some(1));
    }
    let mut occupancy = vec![0.0; model.states()];
    for (sequence, span) in local.data.spans().enumerate() {
        labels[span]
            .iter()
            .for_each(|&label| occupancy[label as usize] += local.data.weight(sequence));
    }
    let path: Vec<usize> = labels.iter().map(|&label| label as usize).collect();
    let totals = model.infer(local.data, |trellis| {
        trellis
            .path_log_weight(&path)
            .and_then(|totals| trellis.require_possible(&totals).map(|()| totals))
    })?;
    Ok(Fit {
        history: vec![weighted_total(local.data, &totals)],
        converged: true,
        unused: (0..model.states()).filter(|&state| occupancy[state] == 0.0).collect(),
        collapsed: distinct(collapsed),
        parameters: free_parameters(template, &options.update),
        weight: weight_of(local.data),
        restarts: 1,
        occupancy,
        model,
    })
}

fn search_sample(
    sample: &Subsample,
    data: &Observations,
    template: &Hmm,
    topology: Topology,
    options: &FitOptions,
) -> Result<(Vec<Hmm>, usize)> {
    // A bad value is reported at its place in the data, not at its place in the sample.
    search_smoothed(&sample.observations()?, template, topology, options)
        .or_else(|error| template.log_likelihood(data).and(Err(error)))
}

/// Searches with a little smoothing, since what a sample lacks must stay possible.
fn search_smoothed(
    sample: &Observations,
    template: &Hmm,
    topology: Topology,
    options: &FitOptions,
) -> Result<(Vec<Hmm>, usize)> {
    let mut options = options.clone();
    let little = 1e-3 * weight_of(sample) / sample.steps() as f64;
    options.update.pseudocount = options.update.pseudocount.max(little);
    options.update.priors.entry("rates".into()).or_insert(vec![little]);
    // Closer than the sample's own noise is wasted effort.
    options.tol = options.tol.max(0.01 / sample.steps() as f64);
    let (runs, restarts) = search(&Local::new(sample), template, topology, &options, false)?;
    Ok((runs.into_iter().map(|run| run.model).collect(), restarts))
}

/// Runs the first of `models` to the end, and the next ones only while the result is collapsed.
/// Without `restarts`, the model is the caller's own, and gets plain iterations.
fn finish(
    template: &Hmm,
    models: impl IntoIterator<Item = Hmm>,
    expect: &dyn Expect,
    options: &FitOptions,
    restarts: Option<usize>,
) -> Result<Fit> {
    let mut best: Option<Run> = None;
    for model in models {
        let mut run = Run::new(model, expect, restarts.is_some())?;
        ensure!(
            run.counts.weight > 0.0,
            "there is nothing to fit: the data is empty, or all its weights are zero"
        );
        run.advance(usize::MAX, expect, options)?;
        if best.as_ref().is_none_or(|best| run.collapsed.len() < best.collapsed.len())
            && best.insert(run).collapsed.is_empty()
        {
            break;
        }
    }
    Ok(Fit::of(
        best.expect("there is a model to run"),
        template,
        &options.update,
        restarts.unwrap_or(1),
    ))
}

fn distinct(mut states: Vec<usize>) -> Vec<usize> {
    states.sort_unstable();
    states.dedup();
    states
}

/// Zeros of the starting chain are structure, not parameters.
fn free_parameters(start: &Hmm, options: &UpdateOptions) -> usize {
    let non_zero = |values: &[f64]| values.iter().filter(|&&value| value > 0.0).count();
    let mut arrays =
        vec![("transition", non_zero(start.chain().transition().values()) - start.states())];
    arrays.extend((!options.stationary).then(|| ("start", non_zero(start.chain().start()) - 1)));
    arrays.extend(
        start.emission().free_parameters().into_iter().filter(|_| !options.is_frozen("emission")),
    );
    arrays.into_iter().filter(|(name, _)| !options.is_frozen(name)).map(|(_, count)| count).sum()
}

/// By rising mean of the first feature in which the states differ.
fn canonical_order(model: &Hmm) -> Result<Vec<usize>> {
    let (emission, mut order) = (model.emission(), (0..model.states()).collect::<Vec<_>>());
    let history = vec![0.0; emission.look_back() * emission.features()];
    let mut means = vec![vec![0.0; emission.features()]; model.states()];
    means
        .iter_mut()
        .enumerate()
        .try_for_each(|(state, mean)| emission.mean(state, &history, mean))?;
    let differs = |&feature: &usize| {
        means
            .iter()
            .any(|mean| (mean[feature] - means[0][feature]).abs() > 1e-14 * mean[feature].abs())
    };
    if let Some(feature) = (0..emission.features()).find(differs).filter(|_| emission.can_reorder())
    {
        order.sort_by(|&a, &b| means[a][feature].total_cmp(&means[b][feature]));
    }
    Ok(order)
}

impl Fit {
    fn of(run: Run, template: &Hmm, options: &UpdateOptions, restarts: usize) -> Self {
        let Run { model, counts, history, converged, collapsed, .. } = run;
        let unused = (0..model.states())
            .filter(|&state| counts.occupancy[state] < 1e-6 * counts.step_weight())
            .collect();
        let parameters = free_parameters(template, options);
        Self {
            model,
            history,
            converged,
            occupancy: counts.occupancy,
            unused,
            collapsed: distinct(collapsed),
            parameters,
            weight: counts.weight,
            restarts,
        }
    }

    fn in_canonical_order(self) -> Result<Self> {
        let order = canonical_order(&self.model)?;
        let renumber = |states: &[usize]| {
            (0..order.len()).filter(|&new| states.contains(&order[new])).collect()
        };
        Ok(Self {
            model: self.model.reordered(&order)?,
            occupancy: order.iter().map(|&state| self.occupancy[state]).collect(),
            unused: renumber(&self.unused),
            collapsed: renumber(&self.collapsed),
            ..self
        })
    }
}
