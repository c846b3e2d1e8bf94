//! State probabilities given the past (filtering) or everything (smoothing).

use std::ops::Range;

use smallvec::SmallVec;

use super::chain::Chain;
use super::drive::{Output, Pass, Piece, Window};
use super::form::Form;
use super::kernel::{LOCKSTEP, Sweep, combine};
use super::lattice::{Lattice, Parts, Run};
use super::packing::Direction::Backward;
use super::short::{Tables, Wanted};
use super::trellis::{Goal, Totals, Trellis};
use crate::Result;
use crate::memory::Scratch;

/// State probabilities for consecutive steps, each times the weight of its sequence.
pub struct Posterior<'a> {
    /// The steps, which may span several sequences.
    pub steps: Range<usize>,
    /// One row for each step, then at least seven more of no meaning.
    pub rows: &'a [f64],
    /// The distance between rows: 4, or a multiple of 8. The states come first.
    pub stride: usize,
}

/// A window after its backward pass. The lattice now holds α, and score times β.
pub(super) struct Smoothed {
    pub lattice: Lattice,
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
    pub(super) fn of(
        chain: &Chain,
        window: Window,
        weights: Option<&[f64]>,
    ) -> Result<(Self, Kept)> {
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
    pub(super) fn posterior(&self, steps: Range<usize>, row: usize) -> Posterior<'_> {
        Posterior {
            steps,
            rows: &self.gamma[row * self.lattice.stride..],
            stride: self.lattice.stride,
        }
    }
}

/// Stretches of kept steps, each with its first row.
pub(super) type Kept = SmallVec<(Range<usize>, usize), LOCKSTEP>;

/// The rows of a piece that a counted move leaves from.
fn moving_rows(run: &Run, piece: &Piece) -> Range<usize> {
    let rows = run.rows_of(&piece.keep);
    rows.start..rows.end - usize::from(!piece.cut[1])
}

impl Posterior<'_> {
    /// Copies the rows into `out`, without their padding.
    #[inline(always)]
    pub(super) fn write(&self, out: &mut [f64]) {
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
    pub(super) fn short_posterior<'a>(&self, tables: &'a Tables) -> Posterior<'a> {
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
}
