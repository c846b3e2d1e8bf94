//! Every recursion against a naive one in log space, at every SIMD level.

use std::assert_matches;

use hmmrs::inference::{Chain, LogScores, Trellis};
use hmmrs::{Error, parallel, simd};
use rand::RngExt;

const NEVER: f64 = f64::NEG_INFINITY;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Dense,
    Sticky,
    LeftRight,
    Skipping,
    Banded,
    Scattered,
}

struct Problem {
    states: usize,
    start: Vec<f64>,
    moves: Vec<f64>,
    end: Vec<f64>,
    scores: Vec<f64>,
    bounds: Vec<usize>,
}

fn each(count: usize, value: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..count).map(value).collect()
}

fn largest(terms: &[f64]) -> f64 {
    terms.iter().copied().fold(NEVER, f64::max)
}

fn log_sum(terms: &[f64]) -> f64 {
    let top = largest(terms);
    if top == NEVER {
        top
    } else {
        top + terms.iter().map(|term| (term - top).exp()).sum::<f64>().ln()
    }
}

fn shares(logs: &[f64]) -> Vec<f64> {
    let total = log_sum(logs);
    logs.iter().map(|log| (log - total).exp()).collect()
}

impl Problem {
    fn new(states: usize, shape: Shape, spread: f64, lengths: &[usize]) -> Self {
        let mut random = hmmrs::random::generator(states as u64, lengths.len());
        let mut noise = |size: f64| size * (random.random::<f64>() - 0.5);
        let moves = (0..states * states).map(|at| {
            let (from, to) = (at / states, at % states);
            noise(2.0)
                + match shape {
                    Shape::Sticky if from != to => -9.0,
                    Shape::LeftRight if to < from || to > from + 1 => NEVER,
                    Shape::Skipping if to < from => NEVER,
                    Shape::Banded if from.abs_diff(to) > 2 => NEVER,
                    Shape::Scattered
                        if to != (from + 1) % states && to != from * 7 % states && to != 0 =>
                    {
                        NEVER
                    }
                    _ => 0.0,
                }
        });
        let moves = moves.collect();
        let start = (0..states)
            .map(|state| if shape == Shape::LeftRight && state > 0 { NEVER } else { noise(2.0) })
            .collect();
        let end = (0..states).map(|_| noise(2.0)).collect();
        let bounds: Vec<usize> =
            (0..=lengths.len()).map(|count| lengths[..count].iter().sum()).collect();
        let scores =
            (0..bounds[lengths.len()] * states).map(|_| noise(spread) - 0.3 * spread).collect();
        Self { states, start, moves, end, scores, bounds }
    }

    /// A naive recursion in log space. Each row has its largest value taken out, and the second
    /// table holds what was taken out so far, so that long sequences cost no precision.
    fn table(&self, forward: bool, total: fn(&[f64]) -> f64) -> (Vec<Vec<f64>>, Vec<f64>) {
        let n = self.states;
        let steps = self.scores.len() / n;
        let (mut rows, mut offsets) = (vec![Vec::new(); steps], vec![0.0; steps]);
        for pair in self.bounds.windows(2) {
            let (mut previous, mut rounded_away) = (None::<usize>, 0.0);
            for t in (pair[0]..pair[1]).map(|t| if forward { t } else { pair[0] + pair[1] - 1 - t })
            {
                let value = |i: usize| match (previous, forward) {
                    (None, true) => self.start[i] + self.scores[t * n + i],
                    (None, false) => self.end[i],
                    (Some(p), true) => {
                        self.scores[t * n + i]
                            + total(&each(n, |j| rows[p][j] + self.moves[j * n + i]))
                    }
                    (Some(p), false) => total(&each(n, |j| {
                        self.moves[i * n + j] + self.scores[p * n + j] + rows[p][j]
                    })),
                };
                let row = each(n, value);
                let top = largest(&row);
                let before = previous.map_or(0.0, |p| offsets[p]);
                offsets[t] = before + (top + rounded_away);
                rounded_away = (top + rounded_away) - (offsets[t] - before);
                rows[t] = each(n, |i| row[i] - top);
                previous = Some(t);
            }
        }
        (rows, offsets)
    }

    fn check(&self, label: &str) {
        let (n, steps) = (self.states, self.scores.len() / self.states);
        let (past, future, best) =
            (self.table(true, log_sum), self.table(false, log_sum), self.table(true, largest));
        let whole = |(rows, offsets): &(Vec<Vec<f64>>, Vec<f64>)| {
            each(steps * n, |at| rows[at / n][at % n] + offsets[at / n])
        };
        let (alpha, beta) = (whole(&past), whole(&future));
        let (mut totals, mut bests) = (Vec::new(), Vec::new());
        let (mut gamma, mut filtered, mut pairs) = (Vec::new(), Vec::new(), vec![0.0; n * n]);
        for pair in self.bounds.windows(2) {
            let last = (pair[0]..pair[1]).last();
            totals.push(
                last.map_or(0.0, |t| past.1[t] + log_sum(&each(n, |j| past.0[t][j] + self.end[j]))),
            );
            bests.push(
                last.map_or(0.0, |t| best.1[t] + largest(&each(n, |j| best.0[t][j] + self.end[j]))),
            );
            for t in pair[0]..pair[1] {
                filtered.extend(shares(&past.0[t]));
                gamma.extend(shares(&each(n, |j| past.0[t][j] + future.0[t][j])));
                if t + 1 < pair[1] {
                    let ahead = each(n, |j| self.scores[(t + 1) * n + j] + future.0[t + 1][j]);
                    let step = shares(&each(n * n, |at| {
                        past.0[t][at / n] + self.moves[at] + ahead[at % n]
                    }));
                    pairs = each(n * n, |at| pairs[at] + step[at]);
                }
            }
        }
        // A state far behind has a large logarithm in the reference, and loses digits with it.
        let size = past
            .0
            .iter()
            .chain(&future.0)
            .flatten()
            .filter(|log| log.is_finite())
            .fold(0.0, |size, log| log.abs().max(size));

        let chain = Chain::from_log_weights(&self.start, &self.moves, &self.end).unwrap();
        let scores = LogScores::new(&self.scores, n);
        let trellis = Trellis::new(&chain, &scores, &self.bounds);
        for level in simd::supported() {
            simd::set_level(level.name()).unwrap();
            let same = |what: &str, ours: &[f64], naive: &[f64]| {
                assert_eq!(ours.len(), naive.len());
                for (at, (a, b)) in ours.iter().zip(naive).enumerate() {
                    assert!(
                        a == b || (a - b).abs() <= (1e-11 + 1e-13 * size) * b.abs().max(1.0),
                        "{what}[{at}] of {label} at {level:?}: {a} against {b}"
                    );
                }
            };
            let mut out = vec![f64::NAN; steps * n];
            same("likelihood", &trellis.log_likelihood().unwrap(), &totals);
            trellis.forward(&mut out).unwrap();
            same("forward", &out, &alpha);
            trellis.backward(&mut out).unwrap();
            same("backward", &out, &beta);
            same("filter's total", &trellis.filter(&mut out).unwrap(), &totals);
            same("filter", &out, &filtered);
            same("posterior's total", &trellis.posterior(&mut out).unwrap(), &totals);
            same("posterior", &out, &gamma);
            same("pairs", &trellis.marginals(&mut out).unwrap().pairs, &pairs);
            let mut path = vec![usize::MAX; steps];
            same("viterbi", &trellis.viterbi(&mut path).unwrap(), &bests);
            same("path", &trellis.path_log_weight(&path).unwrap(), &bests);

            let bits = [1, 3].map(|threads| {
                parallel::set_threads(threads).unwrap();
                (
                    trellis.marginals(&mut out).unwrap().pairs,
                    out.clone(),
                    trellis.log_likelihood().unwrap(),
                )
            });
            assert!(bits[0] == bits[1], "{label} at {level:?} depends on the number of threads");
        }
    }
}

/// One test, because the SIMD level and the thread count belong to the whole process.
#[test]
fn recursions_match_the_naive_ones() {
    let shapes = [
        Shape::Dense,
        Shape::Sticky,
        Shape::LeftRight,
        Shape::Skipping,
        Shape::Banded,
        Shape::Scattered,
    ];
    for shape in shapes {
        for spread in [1.0, 30.0, 3000.0] {
            let check = |states, lengths: &[usize]| {
                Problem::new(states, shape, spread, lengths).check(&format!(
                    "{states} states, {shape:?}, spread {spread}, lengths {lengths:?}"
                ));
            };
            for states in [1, 2, 3, 4, 5, 8, 9, 16, 17, 31, 57] {
                [1, 2, 13, 32, 33].into_iter().for_each(|steps| check(states, &[steps]));
                check(states, &[0, 5, 1, 0, 40, 2, 17, 17, 3, 29, 0]);
            }
            for states in 1..=4 {
                check(states, &[&[128, 0, 1][..], &[90; 14], &[0; 8], &[77; 4]].concat());
            }
            check(2, &[70_000]);
            check(3, &[9_000, 3, 0, 2_500]);
            check(7, &[700; 9]);
            check(20, &[1_500]);
        }
    }
    Problem::new(20, Shape::LeftRight, 30.0, &[12_000])
        .check("a left-right chain with exact boundaries");
    Problem::new(130, Shape::Dense, 3.0, &[300]).check("many states");

    // Evidence that lets the chain forget at first, and then none, so that the first margin fails.
    let mut fading = Problem::new(3, Shape::Sticky, 30.0, &[40_000]);
    fading.scores[30_000..].fill(0.0);
    fading.check("fading evidence");

    for shape in shapes {
        let mut problem = Problem::new(3, shape, 30.0, &[7, 50_000]);
        problem.scores[3 * 30_007..][..3].fill(NEVER);
        let chain = Chain::from_log_weights(&problem.start, &problem.moves, &problem.end).unwrap();
        let scores = LogScores::new(&problem.scores, 3);
        let trellis = Trellis::new(&chain, &scores, &problem.bounds);
        let totals = trellis.log_likelihood().unwrap();
        assert!(totals[0].is_finite() && totals[1] == NEVER);
        for result in
            [trellis.posterior(&mut vec![0.0; 3 * 50_007]), trellis.viterbi(&mut vec![0; 50_007])]
        {
            assert_matches!(result, Err(Error::Impossible { sequence: Some(1), step: 30_000 }));
        }
    }
}
