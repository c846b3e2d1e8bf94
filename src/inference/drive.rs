//! Carries out a plan: sweeps every piece forward, hands it to a pass, and checks the seams.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::advance::Lane;
use super::edge::{AGREEMENT, Boundary, Edge};
use super::kernel::LOCKSTEP;
use super::lattice::{Lattice, Run};
use super::packing::Direction;
use super::plan::Plan;
use super::trellis::{Goal, Totals, Trellis};
use crate::{Result, interrupt, parallel};

/// What a run is for: the steps whose results count, the rest being margins.
pub(super) struct Piece {
    pub keep: Range<usize>,
    pub sequence: usize,
    /// Whether the sequence goes on before `keep`, and after it.
    pub cut: [bool; 2],
}

impl Piece {
    #[inline]
    pub fn new(keep: Range<usize>, sequence: usize, whole: &Range<usize>) -> Self {
        let cut = [keep.start > whole.start, keep.end < whole.end];
        Self { keep, sequence, cut }
    }

    #[inline]
    pub fn is_cut(&self) -> bool {
        self.cut[0] | self.cut[1]
    }

    /// `verdict(row)` at each of its cuts.
    pub fn verdicts(&self, run: &Run, verdict: impl Fn(usize) -> Vec<f64>) -> [Vec<f64>; 2] {
        let rows = run.rows_of(&self.keep);
        [(self.cut[0], rows.start), (self.cut[1], rows.end)]
            .map(|(cut, row)| if cut { verdict(row) } else { Vec::new() })
    }
}

/// Pieces that have been swept forward.
pub(super) struct Window<'a> {
    pub lattice: Lattice,
    pub runs: &'a [Run<'a>],
    pub pieces: &'a [Piece],
    /// For each piece that is cut, what the pass concluded at its first kept step and at the one
    /// after its last.
    pub verdicts: &'a mut Vec<[Vec<f64>; 2]>,
}

/// The part of a per-step output that belongs to one job.
pub(super) struct Output<'a, T> {
    values: &'a mut [T],
    first: usize,
    per_step: usize,
}

impl<T> Output<'_, T> {
    #[inline]
    pub fn at(&mut self, steps: &Range<usize>) -> &mut [T] {
        &mut self.values
            [(steps.start - self.first) * self.per_step..(steps.end - self.first) * self.per_step]
    }
}

/// What to do with each window. `Sum` is what a job accumulates.
pub(super) struct Pass<'a, T, Sum> {
    pub goal: Goal,
    /// Whether the pass also looks back from each piece's end.
    pub two_way: bool,
    pub per_step: usize,
    /// How many numbers a `Sum` holds.
    pub sum_size: &'a (dyn Fn() -> usize + Sync),
    pub consume: Consume<'a, T, Sum>,
}

type Consume<'a, T, Sum> = &'a (dyn Fn(Window, &mut Sum, &mut Output<T>) -> Result<()> + Sync);

/// Each job's sum, and each sequence's log weight.
pub(super) type Outcome<Sum> = (SmallVec<Sum, 1>, Totals);

/// One side of a cut. None if the sequence is impossible anyway.
struct Seam(Option<(Edge, Vec<f64>)>);

impl Seam {
    fn fits(&self, other: &Self) -> bool {
        self.0.as_ref().zip(other.0.as_ref()).is_none_or(|(a, b)| {
            a.0.agrees_with(&b.0) && a.1.iter().zip(&b.1).all(|(a, b)| (a - b).abs() <= AGREEMENT)
        })
    }
}

#[derive(Default)]
struct Finished<Sum> {
    sum: Sum,
    /// The job's share of the log weight of each sequence from its first on.
    totals: Vec<f64>,
    entry: Option<Seam>,
    exit: Option<Seam>,
}

/// Exact edges at each cut, by step and direction.
pub(super) type Edges = FxHashMap<(usize, bool), Edge>;

impl Trellis<'_> {
    /// Runs `pass` over all sequences.
    #[inline(never)]
    pub(super) fn drive<T: Send, Sum: Default + Send>(
        &self,
        pass: &Pass<T, Sum>,
        out: &mut [T],
    ) -> Result<Outcome<Sum>> {
        if self.is_small() {
            return self.drive_small(pass, out);
        }
        if let Some(outcome) = self.drive_plan(self.plan(pass.goal)?, pass, out)? {
            return Ok(outcome);
        }
        Ok(self
            .drive_plan(self.exact_plan(pass.goal), pass, out)?
            .expect("exact boundaries always fit"))
    }

    fn drive_small<T, Sum: Default>(
        &self,
        pass: &Pass<T, Sum>,
        values: &mut [T],
    ) -> Result<Outcome<Sum>> {
        self.check_output(values, pass.per_step)?;
        let (lattice, runs, total) = Lattice::sweep_whole(self, pass.goal)?;
        let (mut sum, whole) = (Sum::default(), &runs[0].steps);
        let pieces = &[Piece::new(whole.clone(), 0, whole)];
        let window = Window { lattice, runs: &runs, pieces, verdicts: &mut Vec::new() };
        (pass.consume)(
            window,
            &mut sum,
            &mut Output { values, first: 0, per_step: pass.per_step },
        )?;
        Ok(([sum].into(), [total].into()))
    }

    /// None if the seams do not fit with any reasonable margin.
    pub(super) fn drive_plan<T: Send, Sum: Default + Send>(
        &self,
        plan: Plan,
        pass: &Pass<T, Sum>,
        out: &mut [T],
    ) -> Result<Option<Outcome<Sum>>> {
        self.check_output(out, pass.per_step)?;
        let jobs = self.jobs(plan, if pass.two_way { 3 } else { 1 }, (pass.sum_size)());
        let edges = if plan.margin.is_some() {
            Edges::default()
        } else {
            self.exact_edges(plan, pass.goal, pass.two_way)?
        };
        let mut slots: Vec<(Plan, Option<Finished<Sum>>)> =
            jobs.iter().map(|_| (plan, None)).collect();
        while slots.iter().any(|slot| slot.1.is_none()) {
            if slots.iter().any(|slot| slot.0.margin.is_some_and(|margin| margin > 3 * plan.piece))
            {
                return Ok(None);
            }
            let outputs = parallel::split(out, jobs.iter().map(|job| job.len() * pass.per_step));
            let pending =
                jobs.iter().zip(outputs).zip(&mut slots).filter(|(_, slot)| slot.1.is_none());
            parallel::map(pending, |((job, values), (plan, finished))| {
                let mut output = Output { values, first: job.start, per_step: pass.per_step };
                *finished = self.run_job(job, *plan, &edges, pass, &mut output)?;
                Ok(())
            })?;
            let misfits: Vec<usize> = (1..slots.len())
                .filter(|&job| {
                    let exit =
                        slots[job - 1].1.as_ref().and_then(|finished| finished.exit.as_ref());
                    let entry = slots[job].1.as_ref().and_then(|finished| finished.entry.as_ref());
                    exit.zip(entry).is_some_and(|(exit, entry)| !exit.fits(entry))
                })
                .collect();
            misfits
                .into_iter()
                .for_each(|job| slots[job - 1..=job].iter_mut().for_each(|slot| slot.1 = None));
            for (plan, _) in slots.iter_mut().filter(|slot| slot.1.is_none()) {
                plan.margin = plan.margin.map(|margin| 3 * margin);
            }
        }
        let mut totals: Totals =
            self.lengths().map(|steps| self.chain.log_scale_of_path(steps)).collect();
        let finished = jobs.iter().zip(slots.into_iter().filter_map(|slot| slot.1));
        let sums = finished.map(|(job, finished)| {
            totals[self.sequence_at(job.start)..]
                .iter_mut()
                .zip(finished.totals)
                .for_each(|(total, part)| *total += part);
            finished.sum
        });
        Ok(Some((sums.collect(), totals)))
    }

    /// None if a seam inside the job does not fit.
    fn run_job<T, Sum: Default>(
        &self,
        job: &Range<usize>,
        plan: Plan,
        edges: &Edges,
        pass: &Pass<T, Sum>,
        output: &mut Output<T>,
    ) -> Result<Option<Finished<Sum>>> {
        let sequences = self.sequence_at(job.start)..self.sequence_at(job.end - 1) + 1;
        let mut finished = Finished { totals: vec![0.0; sequences.len()], ..Finished::default() };
        let (enough, most) = (self.cached_rows() / 2, self.most_rows());
        let likely = sequences.len() * enough.min(job.len()) / job.len() + 2 * LOCKSTEP;
        let (mut runs, mut pieces) =
            (Vec::<Run>::with_capacity(likely), Vec::with_capacity(likely));
        let (mut step, mut sequence) = (job.start, sequences.start);
        while step < job.end {
            let mut rows = 0;
            while step < job.end
                && (rows < enough || !runs.len().is_multiple_of(LOCKSTEP))
                && rows < LOCKSTEP * most
            {
                while step >= self.bounds[sequence + 1] {
                    sequence += 1;
                }
                let whole = self.sequence(sequence);
                let keep = step..plan.cut_after(&whole, step);
                let run = widen(&keep, &whole, rows, plan.margin, edges, pass.two_way);
                (step, rows) = (keep.end, run.rows().end);
                runs.push(run);
                pieces.push(Piece::new(keep, sequence, &whole));
            }
            let lattice = Lattice::sweep(self, pass.goal, Direction::Forward, &runs)?;
            let (mut sides, mut verdicts) = (Vec::new(), Vec::new());
            for (run, piece) in runs.iter().zip(&pieces) {
                let total = &mut finished.totals[piece.sequence - sequences.start];
                if piece.is_cut() {
                    let (share, edges) = measure(&lattice, run, piece);
                    *total += share;
                    sides.extend(plan.margin.map(|_| edges));
                } else {
                    *total += lattice.log_scale(run.rows());
                }
            }
            let window = Window { lattice, runs: &runs, pieces: &pieces, verdicts: &mut verdicts };
            (pass.consume)(window, &mut finished.sum, output)?;
            verdicts.resize_with(sides.len(), Default::default);
            for ([first, last], [entry, exit]) in verdicts.into_iter().zip(sides) {
                let entry = Seam(entry.map(|edge| (edge, first)));
                match finished.exit.replace(Seam(exit.map(|edge| (edge, last)))) {
                    Some(previous) if !previous.fits(&entry) => return Ok(None),
                    Some(_) => (),
                    None => finished.entry = Some(entry),
                }
            }
            runs.clear();
            pieces.clear();
            interrupt::check()?;
        }
        Ok(Some(finished))
    }

    /// The exact edge at every cut, from a pass over each long sequence in each direction.
    pub(super) fn exact_edges(&self, plan: Plan, goal: Goal, two_way: bool) -> Result<Edges> {
        let long = (0..self.sequences())
            .map(|index| self.sequence(index))
            .filter(|steps| steps.len() > plan.piece);
        let jobs = long
            .flat_map(|steps| [(steps.clone(), true), (steps, false)])
            .filter(|job| job.1 || two_way);
        let edges = parallel::map(jobs, |(steps, forward)| {
            let count = plan.pieces(steps.len());
            let origin = if forward { steps.start } else { steps.end };
            let mut lane = Lane::new(origin..origin, None);
            let mut edges = Vec::new();
            for index in 1..count {
                let cut = plan.cut(&steps, if forward { index } else { count - index });
                lane.steps = if forward { lane.steps.end..cut } else { cut + 1..lane.steps.start };
                lane = self.finish(
                    goal,
                    if forward { Direction::Forward } else { Direction::Backward },
                    lane,
                )?;
                edges.extend(lane.edge.clone().map(|edge| ((cut, forward), edge)));
            }
            Ok(edges)
        })?;
        Ok(edges.into_iter().flatten().collect())
    }
}

/// The run that yields the steps `keep` of a sequence, and the one after them.
#[inline(always)]
pub(super) fn widen<'a>(
    keep: &Range<usize>,
    whole: &Range<usize>,
    row: usize,
    margin: Option<usize>,
    edges: &'a Edges,
    two_way: bool,
) -> Run<'a> {
    let reach = margin.unwrap_or(0);
    let start = keep.start.saturating_sub(reach).max(whole.start);
    let end = (keep.end + 1 + if two_way { reach } else { 0 }).min(whole.end);
    let boundary = |natural: bool, key| match natural {
        true => Boundary::Natural,
        false => edges.get(&key).map_or(Boundary::Flat, Boundary::Given),
    };
    let until = boundary(end == whole.end, (keep.end, false));
    Run {
        steps: start..end,
        row,
        from: boundary(start == whole.start, (start, true)),
        until: Some(until),
    }
}

/// A piece's share of its sequence's log weight, and the edges at its cuts.
pub(super) fn measure(lattice: &Lattice, run: &Run, piece: &Piece) -> (f64, [Option<Edge>; 2]) {
    let rows = run.rows_of(&piece.keep);
    let mut total = lattice.log_scale(rows.clone());
    if total + lattice.log_scale(run.row..rows.start) + lattice.log_scale(rows.end..run.rows().end)
        == f64::NEG_INFINITY
    {
        return (f64::NEG_INFINITY, [None, None]);
    }
    let edges = [(piece.cut[0], rows.start, -1.0), (piece.cut[1], rows.end, 1.0)].map(
        |(cut, row, sign)| {
            cut.then(|| {
                let mut edge = Edge::empty(lattice.states);
                total +=
                    sign * (edge.replace(lattice.form, lattice.predicted(row)) + edge.log_total());
                edge
            })
        },
    );
    (total, edges)
}
