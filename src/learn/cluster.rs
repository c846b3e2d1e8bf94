//! Rough guesses of the state at each step, from clustering steps by value or by neighbourhood.

use rand::RngExt;

use crate::Result;
use crate::emission::{Emission, Observations};
use crate::random::{Generator, generator};

/// How many points k-means learns its centres from, for each centre.
const POINTS_PER_CENTRE: usize = 100;

/// The data with its units taken out, one series for each feature. Symbols stay as they are.
pub(super) struct Standardized {
    series: Vec<(Vec<f32>, bool)>,
    steps: usize,
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(middle, f64::total_cmp).1 }
}

impl Standardized {
    pub fn new(data: &Observations, emission: &dyn Emission) -> Result<Self> {
        let mut values = crate::memory::zeros(&[data.steps()], "the starting guess")?;
        let series = (0..data.features()).map(|feature| {
            data.copy(feature, 0, &mut values);
            if emission.is_symbolic(feature) {
                return (values.iter().map(|&value| value as f32).collect(), true);
            }
            let some = values
                .iter()
                .step_by(values.len() / 1000 + 1)
                .copied()
                .filter(|value| value.is_finite());
            let centre = median(some.clone().collect());
            let spread = median(
                some.map(|value| (value - centre).abs()).filter(|&apart| apart > 0.0).collect(),
            );
            let spread = 3.0
                * if spread > 0.0 {
                    spread
                } else {
                    values
                        .iter()
                        .fold(f64::MIN_POSITIVE, |most, value| most.max((value - centre).abs()))
                };
            // Outliers are drawn in, so that they do not take the centres for themselves.
            let soften = |size: f64| {
                if size.abs() <= 1.0 { size } else { (1.0 + size.abs().ln()).copysign(size) }
            };
            (
                values
                    .iter()
                    .map(|value| soften((value - centre) / spread) as f32)
                    .map(|value| if value.is_finite() { value } else { 0.0 })
                    .collect(),
                false,
            )
        });
        Ok(Self { series: series.collect(), steps: data.steps() })
    }

    /// A state for each step. With a `window` over one, steps are grouped by the level, spread and
    /// roughness around them, which finds regimes that overlap in value.
    pub fn guess(
        &self,
        states: usize,
        window: usize,
        rounds: usize,
        random: &mut Generator,
    ) -> Vec<i32> {
        let mut axes: Vec<Vec<f32>> = Vec::new();
        for (values, is_symbolic) in &self.series {
            if *is_symbolic {
                axes.extend((0..states.min(4)).map(|_| scatter_symbols(values, random)));
                continue;
            }
            // Rough guesses ignore how far out a value is, so that no outlier can win a state in all.
            let reach = if rounds > 5 { f32::INFINITY } else { 3.0 };
            let values: Vec<f32> = values.iter().map(|value| value.clamp(-reach, reach)).collect();
            axes.push(values.clone());
            if window > 1 {
                let (spread, roughness) =
                    (random.random_range(0.0..3.0), random.random_range(0.0..2.0));
                axes.push(values.iter().map(|value| spread * value.abs()).collect());
                axes.push(
                    values
                        .iter()
                        .zip(values[..1].iter().chain(&values))
                        .map(|(value, before)| roughness * (value - before).abs())
                        .collect(),
                );
            }
        }
        if window > 1 {
            axes.iter_mut().for_each(|axis| *axis = moving_average(axis, window));
        }
        let count = self.steps.min(POINTS_PER_CENTRE * states.max(5));
        let picks: Vec<usize> = (0..count)
            .map(
                |index| {
                    if count == self.steps { index } else { random.random_range(0..self.steps) }
                },
            )
            .collect();
        let points: Vec<Vec<f32>> =
            axes.iter().map(|axis| picks.iter().map(|&step| axis[step]).collect()).collect();
        nearest(&axes, &k_means(&points, states, rounds, random)).0
    }
}

/// Gives each symbol a random place on an axis.
fn scatter_symbols(symbols: &[f32], random: &mut Generator) -> Vec<f32> {
    let mut places = generator(random.random(), 0);
    let places: Vec<f32> = (0..1021).map(|_| places.random_range(-1.0..1.0)).collect();
    symbols
        .iter()
        .map(|&symbol| if symbol.is_nan() { 0.0 } else { places[symbol as usize % places.len()] })
        .collect()
}

fn moving_average(values: &[f32], window: usize) -> Vec<f32> {
    // Running totals, held level beyond both ends, so that every window has the same width in them.
    let (before, after, mut total) = (window / 2, window.div_ceil(2), 0.0);
    let mut totals = Vec::with_capacity(values.len() + window + 1);
    totals.resize(before + 1, total);
    totals.extend(values.iter().map(|&value| {
        total += f64::from(value);
        total
    }));
    totals.resize(values.len() + window, total);
    let width = |step: usize| (step + after).min(values.len()) - step.saturating_sub(before);
    let ends = totals.iter().zip(&totals[window..]).enumerate();
    crate::simd::dispatch!(_simd => {
        let mut averages = vec![0.0; values.len()];
        for (average, (step, (first, end))) in averages.iter_mut().zip(ends) {
            *average = (end - first) as f32 / width(step) as f32;
        }
        averages
    })
}

/// Each point's nearest centre, and its squared distance. `axes` has one series for each coordinate.
fn nearest(axes: &[Vec<f32>], centres: &[Vec<f32>]) -> (Vec<i32>, Vec<f32>) {
    let count = axes[0].len();
    let (mut owners, mut least, mut distances) =
        (vec![0; count], vec![f32::INFINITY; count], vec![0.0f32; count]);
    crate::simd::dispatch!(_simd => for (index, centre) in centres.iter().enumerate() {
        distances.fill(0.0);
        for (axis, place) in axes.iter().zip(centre) {
            for (distance, value) in distances.iter_mut().zip(axis) {
                *distance += (value - place) * (value - place);
            }
        }
        for ((owner, least), &distance) in owners.iter_mut().zip(&mut least).zip(&distances) {
            (*owner, *least) = if distance < *least { (index as i32, distance) } else { (*owner, *least) };
        }
    });
    (owners, least)
}

/// Greedy k-means++ seeding, then `rounds` of Lloyd's iteration.
fn k_means(
    points: &[Vec<f32>],
    count: usize,
    rounds: usize,
    random: &mut Generator,
) -> Vec<Vec<f32>> {
    let point = |index: usize| points.iter().map(|axis| axis[index]).collect::<Vec<_>>();
    let (mut centres, mut distances) = (Vec::new(), vec![1e30f32; points[0].len()]);
    for _ in 0..count {
        let total: f64 = distances.iter().map(|&distance| f64::from(distance)).sum();
        let candidates = (0..rounds.clamp(1, 4)).map(|_| {
            let mut left = random.random::<f64>() * total;
            let pick = distances.iter().position(|&distance| {
                left -= f64::from(distance);
                left < 0.0
            });
            let centre = point(pick.unwrap_or(0));
            let closer: Vec<f32> = nearest(points, std::slice::from_ref(&centre))
                .1
                .iter()
                .zip(&distances)
                .map(|(new, old)| new.min(*old))
                .collect();
            (closer.iter().sum::<f32>(), centre, closer)
        });
        let (_, centre, closer) =
            candidates.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a candidate");
        centres.push(centre);
        distances = closer;
    }
    for _ in 0..rounds {
        let owners = nearest(points, &centres).0;
        let mut sizes = vec![0.0f32; count];
        owners.iter().for_each(|&owner| sizes[owner as usize] += 1.0);
        for (coordinate, axis) in points.iter().enumerate() {
            let mut totals = vec![0.0; count];
            owners.iter().zip(axis).for_each(|(&owner, value)| totals[owner as usize] += value);
            (0..count)
                .filter(|&index| sizes[index] > 0.0)
                .for_each(|index| centres[index][coordinate] = totals[index] / sizes[index]);
        }
    }
    centres
}
