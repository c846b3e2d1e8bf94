//! What the posterior expects, summed over all sequences.

use smallvec::SmallVec;

use super::chain::Chain;
use super::drive::{Output, Pass, Window};
use super::form::Form;
use super::kernel::count_pairs;
use super::lattice::Parts;
use super::packing::Direction::Forward;
use super::short::{Tables, Wanted};
use super::smoothing::{Kept, Posterior, Smoothed};
use super::trellis::{Goal, Totals, Trellis};
use crate::simd::math::add;
use crate::{Result, memory};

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
        count_pairs(form, layout, &packed.weights, alpha, ahead, &mut self.moves)
    }
}

impl Smoothed {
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

impl Trellis<'_> {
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
