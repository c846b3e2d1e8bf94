//! State probabilities given the past (filtering) or everything (smoothing), and their sums.

use std::ops::Range;

use smallvec::SmallVec;

use super::chain::Chain;
use super::drive::{Output, Pass, Piece, Window};
use super::form::Form;
use super::kernel::{LOCKSTEP, Sweep, combine, count_pairs};
use super::lattice::{Lattice, Parts, Run};
use super::packing::Direction::{Backward, Forward};
use super::short::{Tables, Wanted};
use super::trellis::{Goal, Totals, Trellis};
use crate::Result;
use crate::memory::{self, Scratch};
use crate::simd::math::add;

/// State probabilities for consecutive steps, each times the weight of its sequence.
pub struct Posterior<'a> {
    /// The steps, which may span several sequences.
    pub steps: Range<usize>,
    /// One row for each step, then at least seven more of no meaning.
    pub rows: &'a [f64],
    /// The distance between rows: 4, or a multiple of 8. The states come first.
    pub stride: usize,
}

/// Sums over all sequences of what the posterior expects.
pub struct Expectations<Sum> {
    /// Each sequence's log weight.
    pub log_likelihoods: Totals,
    /// How often each state comes first.
    pub start: Vec<f64>,
    /// How often each stored transition is taken, in the order of the matrix's values.
    pub transitions: Vec<f64>,
    /// What the caller accumulated, in parts that follow the order of the steps.
    pub parts: SmallVec<Sum, 1>,
}

/// What [`Trellis::marginals`] returns.
pub struct Marginals {
    /// Each sequence's log weight: log Z.
    pub log_totals: Totals,
    /// How often each move is expected over all sequences, as a dense matrix.
    pub pairs: Vec<f64>,
}

/// A window after its backward pass. The lattice now holds α, and score times β.
pub(super) struct Smoothed {
    lattice: Lattice,
    gamma: Scratch,
}

impl Smoothed {
    /// Runs backward over `runs`, which were swept forward and closed. `weight` takes a run's index.
    #[inline(always)]
    pub fn new(
        chain: &Chain,
        mut lattice: Lattice,
        runs: &[Run],
        weight: impl Fn(usize) -> f64,
    ) -> Result<Self> {
        let (form, stride, rows) = (lattice.form, lattice.stride, lattice.rows);
        let (layout, packed) = chain.packed(Backward, form)?;
        let mut gamma = Scratch::new((rows + 8) * stride)?;
        let Parts { scores, predicted, spare, .. } = lattice.parts();
        for (index, run) in runs.iter().enumerate() {
            let last = &mut gamma[(run.rows().end - 1) * stride..][..stride];
            run.until.expect("a closed run").write(form, &packed.first, &packed.flat, last);
            if form == Form::Scaled {
                last.iter_mut().for_each(|beta| *beta *= weight(index));
            }
        }
        // The forward pass left its rescaling in the scores, which makes α times β total one.
        Sweep {
            form,
            direction: Backward,
            layout,
            packed,
            scores,
            offsets: None,
            predicted: &mut gamma,
            spare,
        }
        .run(runs.iter().map(Run::rows));
        let mut join = |rows: Range<usize>, weight| {
            let at = rows.start * stride..rows.end * stride;
            combine(
                form,
                layout.width,
                weight,
                [&mut predicted[at.clone()], &mut scores[at.clone()], &mut gamma[at]],
            );
        };
        match form {
            Form::Scaled => join(0..rows.next_multiple_of(2), 1.0),
            _ => runs.iter().enumerate().for_each(|(index, run)| join(run.rows(), weight(index))),
        }
        Ok(Self { lattice, gamma })
    }

    #[inline(always)]
    fn of(chain: &Chain, window: Window, weights: Option<&[f64]>) -> Result<(Self, Kept)> {
        let Window { lattice, runs, pieces, verdicts } = window;
        let weight = |index: usize| weights.map_or(1.0, |weights| weights[pieces[index].sequence]);
        let smoothed = Self::new(chain, lattice, runs, weight)?;
        let mut kept = Kept::new();
        for (run, piece) in runs.iter().zip(pieces) {
            let rows = run.rows_of(&piece.keep);
            if piece.is_cut() {
                let scale =
                    weights.map_or(1.0, |weights| weights[piece.sequence].max(f64::MIN_POSITIVE));
                verdicts.push(piece.verdicts(run, |row| {
                    smoothed.gamma(row).iter().map(|gamma| gamma / scale).collect()
                }));
            }
            match kept.last_mut() {
                Some((steps, row)) if *row + steps.len() == rows.start => {
                    steps.end = piece.keep.end
                }
                _ => kept.push((piece.keep.clone(), rows.start)),
            }
        }
        Ok((smoothed, kept))
    }

    #[inline(always)]
    pub fn gamma(&self, row: usize) -> &[f64] {
        &self.gamma[row * self.lattice.stride..][..self.lattice.states]
    }

    #[inline(always)]
    fn posterior(&self, steps: Range<usize>, row: usize) -> Posterior<'_> {
        Posterior {
            steps,
            rows: &self.gamma[row * self.lattice.stride..],
            stride: self.lattice.stride,
        }
    }

    /// Adds the moves out of the `kept` steps to `tally`. `lasts` are the rows at which sequences end.
    #[inline(always)]
    fn count_moves<Sum>(
        &mut self,
        chain: &Chain,
        kept: &Kept,
        lasts: impl Iterator<Item = usize>,
        tally: &mut Tally<Sum>,
    ) -> Result<()> {
        let (form, stride, rows) = (self.lattice.form, self.lattice.stride, self.lattice.rows);
        // With no weight on its last step, a sequence can run on into the next in one product.
        let Parts { scores, predicted: alpha, .. } = self.lattice.parts();
        lasts.for_each(|row| form.fill(&mut alpha[row * stride..][..stride], 0.0));
        kept.iter().try_for_each(|(steps, row)| {
            let from = row * stride..(row + steps.len()).min(rows - 1) * stride;
            tally.add_moves(chain, form, &alpha[from.clone()], &scores[stride..][from])
        })
    }
}

/// Stretches of kept steps, each with its first row.
type Kept = SmallVec<(Range<usize>, usize), LOCKSTEP>;

/// The rows of a piece that a counted move leaves from.
fn moving_rows(run: &Run, piece: &Piece) -> Range<usize> {
    let rows = run.rows_of(&piece.keep);
    rows.start..rows.end - usize::from(!piece.cut[1])
}

impl Posterior<'_> {
    /// Copies the rows into `out`, without their padding.
    #[inline(always)]
    fn write(&self, out: &mut [f64]) {
        fn copy<const STATES: usize>(rows: &[f64], stride: usize, out: &mut [f64]) {
            for (out, row) in
                out.as_chunks_mut::<STATES>().0.iter_mut().zip(rows.chunks_exact(stride))
            {
                out.copy_from_slice(&row[..STATES]);
            }
        }
        let (rows, stride) = (self.rows, self.stride);
        match out.len() / self.steps.len() {
            states if states == stride => out.copy_from_slice(&rows[..out.len()]),
            2 => copy::<2>(rows, stride, out),
            3 => copy::<3>(rows, stride, out),
            states => out
                .chunks_exact_mut(states)
                .zip(rows.chunks_exact(stride))
                .for_each(|(out, row)| out.copy_from_slice(&row[..states])),
        }
    }
}

#[derive(Default)]
struct Tally<Sum> {
    start: Vec<f64>,
    /// In the chain's forward layout.
    moves: Vec<f64>,
    sum: Sum,
}

impl<Sum> Tally<Sum> {
    /// Adds the moves from each row of `alpha` to the same row of scores times β.
    #[inline(always)]
    fn add_moves(&mut self, chain: &Chain, form: Form, alpha: &[f64], ahead: &[f64]) -> Result<()> {
        let (layout, packed) = chain.packed(Forward, form)?;
        if self.moves.is_empty() {
            self.moves =
                memory::zeros(&[layout.sources.len(), layout.lanes()], "transition counts")?;
        }
        count_pairs(form, layout, &packed.weights, alpha, ahead, &mut self.moves);
        Ok(())
    }
}

impl Trellis<'_> {
    /// Runs a pass that sums over paths and writes `per_step` values a step.
    fn write(
        &self,
        two_way: bool,
        per_step: usize,
        out: &mut [f64],
        consume: impl Fn(Window, &mut (), &mut Output<f64>) -> Result<()> + Sync,
    ) -> Result<Totals> {
        let pass = Pass { goal: Goal::Sum, two_way, per_step, sum_size: &|| 0, consume: &consume };
        let (_, totals) = self.drive::<f64, ()>(&pass, out)?;
        self.require_possible(&totals)?;
        Ok(totals)
    }

    /// Writes each state's probability given the steps so far. Returns each sequence's log weight.
    pub fn filter(&self, out: &mut [f64]) -> Result<Totals> {
        let states = self.chain.states();
        self.write(false, states, out, |window, (), out| {
            for (run, piece) in window.runs.iter().zip(window.pieces) {
                let rows =
                    run.rows_of(&piece.keep).zip(out.at(&piece.keep).chunks_exact_mut(states));
                rows.for_each(|(row, out)| window.lattice.write_filtered(row, out));
            }
            Ok(())
        })
    }

    /// Writes each state's probability given its whole sequence. Returns each sequence's log weight.
    #[inline(always)]
    pub fn posterior(&self, out: &mut [f64]) -> Result<Totals> {
        let states = self.chain.states();
        self.check_output(out, states)?;
        let write = |tables: &Tables| {
            self.short_posterior(tables).write(out);
            Ok(())
        };
        Ok(match self.sum_short(Wanted::Smoothed(1.0), write)? {
            Some(total) => [total].into(),
            None => self.write(true, states, out, |window, (), out| {
                let (smoothed, kept) = Smoothed::of(self.chain, window, None)?;
                for &(ref steps, row) in &kept {
                    smoothed.posterior(steps.clone(), row).write(out.at(steps));
                }
                Ok(())
            })?,
        })
    }

    #[inline(always)]
    fn short_posterior<'a>(&self, tables: &'a Tables) -> Posterior<'a> {
        Posterior { steps: 0..self.steps(), rows: &tables.backward, stride: self.chain.width() }
    }

    /// Writes, for each step, the matrix of probabilities of its state and the next step's. The
    /// matrix of each sequence's last step is zero.
    pub fn pair_posterior(&self, out: &mut [f64]) -> Result<Totals> {
        let states = self.chain.states();
        self.write(true, states * states, out, |window, (), out| {
            let pieces = window.runs.iter().zip(window.pieces);
            let moves: Vec<_> =
                pieces.map(|(run, piece)| (moving_rows(run, piece), piece.keep.clone())).collect();
            let lattice = Smoothed::of(self.chain, window, None)?.0.lattice;
            for (rows, steps) in moves {
                let out = out.at(&steps);
                out.fill(0.0);
                for (row, pairs) in rows.zip(out.chunks_exact_mut(states * states)) {
                    let (alpha, ahead) = (lattice.predicted(row), lattice.scores(row + 1));
                    for (from, pairs) in pairs.chunks_exact_mut(states).enumerate() {
                        for (to, weight) in self.chain.transition().row(from) {
                            pairs[to] = lattice.form.product(alpha, from, weight, ahead, to);
                        }
                    }
                }
            }
            Ok(())
        })
    }

    /// Sums the posterior over all sequences, each times its weight. `accumulate` sees every step's
    /// state probabilities once for the parts that are returned, each of which holds `sum_size()` numbers.
    pub fn expectations<Sum: Default + Send>(
        &self,
        weights: Option<&[f64]>,
        sum_size: impl Fn() -> usize + Sync,
        accumulate: impl Fn(&mut Sum, &Posterior) -> Result<()> + Sync,
    ) -> Result<Expectations<Sum>> {
        self.tally(weights, sum_size, 0, &mut [], |sum, posterior, _| accumulate(sum, posterior))
    }

    /// Writes the posterior and sums the moves: all that the gradient of a random field needs.
    pub fn marginals(&self, posterior: &mut [f64]) -> Result<Marginals> {
        let sums = self.tally(
            None,
            || 0,
            self.chain.states(),
            posterior,
            |(), posterior, out| {
                posterior.write(out);
                Ok(())
            },
        )?;
        let pairs = self.chain.transition().with_values(sums.transitions).to_dense()?;
        Ok(Marginals { log_totals: sums.log_likelihoods, pairs })
    }

    fn tally<Sum: Default + Send>(
        &self,
        weights: Option<&[f64]>,
        sum_size: impl Fn() -> usize + Sync,
        per_step: usize,
        out: &mut [f64],
        visit: impl Fn(&mut Sum, &Posterior, &mut [f64]) -> Result<()> + Sync,
    ) -> Result<Expectations<Sum>> {
        let states = self.chain.states();
        let pass = Pass {
            goal: Goal::Sum,
            two_way: true,
            per_step,
            sum_size: &|| sum_size() + self.chain.transition().values().len(),
            consume: &|window: Window, tally: &mut Tally<Sum>, out: &mut Output<f64>| {
                let pieces = window.runs.iter().zip(window.pieces);
                let (mut smoothed, kept) = Smoothed::of(self.chain, window, weights)?;
                if tally.start.is_empty() {
                    tally.start = memory::zeroed(states);
                }
                for (run, _) in pieces.clone().filter(|(_, piece)| !piece.cut[0]) {
                    add(&mut tally.start, smoothed.gamma(run.row));
                }
                let lasts =
                    pieces.filter(|(_, piece)| !piece.cut[1]).map(|(run, _)| run.rows().end - 1);
                smoothed.count_moves(self.chain, &kept, lasts, tally)?;
                kept.iter().try_for_each(|&(ref steps, row)| {
                    visit(&mut tally.sum, &smoothed.posterior(steps.clone(), row), out.at(steps))
                })
            },
        };
        self.check_output(out, per_step)?;
        let mut only = Tally::default();
        let count = |tables: &Tables| {
            let posterior = self.short_posterior(tables);
            let (stride, moves) = (posterior.stride, posterior.steps.len() - 1);
            let (alpha, ahead) = (&tables.forward, &tables.scores[stride..]);
            only.start = posterior.rows[..states].to_vec();
            only.add_moves(
                self.chain,
                Form::Scaled,
                &alpha[..moves * stride],
                &ahead[..moves * stride],
            )?;
            visit(&mut only.sum, &posterior, out)
        };
        let weight = weights.and_then(<[_]>::first).map_or(1.0, |&weight| weight);
        let (mut tallies, log_likelihoods) =
            match self.sum_short(Wanted::Smoothed(weight), count)? {
                Some(total) => ([only].into(), [total].into()),
                None => self.drive(&pass, out)?,
            };
        self.require_possible(&log_likelihoods)?;
        let slots = &self.chain.layout(Forward)?.slots;
        let Some((total, others)) = tallies.split_first_mut() else {
            let (start, transitions) = (vec![0.0; states], vec![0.0; slots.len()]);
            return Ok(Expectations {
                log_likelihoods,
                start,
                transitions,
                parts: SmallVec::new(),
            });
        };
        let mut parts = SmallVec::from([std::mem::take(&mut total.sum)]);
        for other in others {
            add(&mut total.start, &other.start);
            add(&mut total.moves, &other.moves);
            parts.push(std::mem::take(&mut other.sum));
        }
        let (start, moves) = (std::mem::take(&mut total.start), &total.moves[..]);
        let transitions = slots.iter().map(|&slot| moves[slot]).collect();
        Ok(Expectations { log_likelihoods, start, transitions, parts })
    }
}
