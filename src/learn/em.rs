//! One run of expectation and maximisation, which can be paused and compared with others.

use super::counts::{Scales, scales_of, weighted_total};
use super::extrapolate::{extrapolate, stride};
use super::maximize::step;
use super::{Counts, FitOptions};
use crate::emission::Observations;
use crate::hmm::Hmm;
use crate::{Error, Result, interrupt};

/// From a caller's own model, this many iterations are exactly those of `maximize`.
const TEXTBOOK_ITERATIONS: usize = 20;

/// Where the E-step happens: here, or on other machines.
pub trait Expect: Sync {
    /// The counts that `model` makes of all the data.
    fn counts(&self, model: &Hmm) -> Result<Counts>;

    /// Their log-likelihood alone, if that is cheaper to find.
    fn log_likelihood(&self, model: &Hmm) -> Result<f64> {
        Ok(self.counts(model)?.log_likelihood)
    }
}

/// The E-step on data in memory.
pub(super) struct Local<'a> {
    pub data: &'a Observations<'a>,
    pub scales: Scales,
}

impl<'a> Local<'a> {
    pub fn new(data: &'a Observations<'a>) -> Self {
        Self { data, scales: scales_of(data, |_| false) }
    }
}

impl Expect for Local<'_> {
    fn counts(&self, model: &Hmm) -> Result<Counts> {
        Counts::with_scales(model, self.data, self.scales.clone())
    }

    fn log_likelihood(&self, model: &Hmm) -> Result<f64> {
        Ok(weighted_total(self.data, &model.log_likelihood(self.data)?))
    }
}

pub(super) struct Run {
    pub model: Hmm,
    /// Those of `model`; or, once the last allowed iteration is done, of the model before it.
    pub counts: Counts,
    /// The log-likelihood of each model so far, ending with that of `model`.
    pub history: Vec<f64>,
    pub converged: bool,
    pub collapsed: Vec<usize>,
    /// Which of a search's starts it came from.
    pub restart: usize,
    jumps: Option<Jumps>,
}

struct Jumps {
    /// The models before the present one, since the last jump.
    before: Vec<Hmm>,
    /// The longest stride to try; it grows with success and shrinks with failure.
    longest: f64,
}

impl Run {
    /// With `may_jump`, slow stretches are extrapolated; without, each iteration is a plain one.
    pub fn new(model: Hmm, expect: &dyn Expect, may_jump: bool) -> Result<Self> {
        let counts = expect.counts(&model)?;
        let jumps = may_jump.then(|| Jumps { before: Vec::new(), longest: 4.0 });
        Ok(Self {
            model,
            history: vec![counts.log_likelihood],
            counts,
            converged: false,
            collapsed: Vec::new(),
            restart: 0,
            jumps,
        })
    }

    pub fn log_likelihood(&self) -> f64 {
        self.history[self.history.len() - 1]
    }

    /// A generous guess of where the run may end: its latest gains, many times over.
    pub fn hope(&self) -> f64 {
        let gained = self.log_likelihood() - self.history[self.history.len() * 3 / 4];
        self.log_likelihood() + 100.0 * gained.abs()
    }

    /// Iterates until it converges or has done `until` iterations in all.
    pub fn advance(
        &mut self,
        until: usize,
        expect: &dyn Expect,
        options: &FitOptions,
    ) -> Result<()> {
        let enough = options.tol * self.counts.weight;
        while !self.converged && self.history.len() <= until.min(options.max_iter) {
            if self.jumps.as_ref().is_some_and(|jumps| jumps.before.len() == 2) {
                // Where EM is slow, small gains can add up to a lot, so only a whole cycle can end the run.
                let base = self.history[self.history.len() - 2];
                self.jump(expect, options)?;
                self.converged = (self.log_likelihood() - base).abs() < enough;
            } else {
                let is_bold = self.jumps.is_some() || self.history.len() > TEXTBOOK_ITERATIONS;
                let gain = self.iterate(
                    expect,
                    options,
                    is_bold && self.model.emission().has_latent_variables(),
                )?;
                self.converged |=
                    gain.abs() < if self.jumps.is_some() { 1e-3 * enough } else { enough };
            }
            options.progress.as_ref().map_or(Ok(()), |progress| progress(self.log_likelihood()))?;
            interrupt::check()?;
        }
        // A run that is out of iterations in the middle of a cycle is judged by its last gain.
        self.converged |= self.history.len() > options.max_iter
            && matches!(self.history[..], [.., before, last] if (last - before).abs() < enough);
        Ok(())
    }

    /// Takes a converged run much closer to its optimum, in at most as many iterations again, so
    /// that the seed and the data's units leave no visible trace.
    pub fn polish(&mut self, expect: &dyn Expect, options: &FitOptions) -> Result<()> {
        if std::mem::take(&mut self.converged) {
            self.advance(
                2 * self.history.len(),
                expect,
                &FitOptions { tol: 1e-3 * options.tol, ..options.clone() },
            )?;
            // What looked like the top may have been a plateau, with a new climb beyond it.
            self.converged |= matches!(self.history[..], [.., before, last] if (last - before).abs() < 0.1 * options.tol * self.counts.weight);
            self.advance(usize::MAX, expect, options)?;
        }
        Ok(())
    }

    /// One iteration. Returns its gain.
    fn iterate(&mut self, expect: &dyn Expect, options: &FitOptions, is_bold: bool) -> Result<f64> {
        let (model, collapsed) = step(&self.model, &self.counts, &options.update, is_bold)?;
        let counts =
            (self.history.len() < options.max_iter).then(|| expect.counts(&model)).transpose()?;
        let value = counts
            .as_ref()
            .map_or_else(|| expect.log_likelihood(&model), |counts| Ok(counts.log_likelihood))?;
        let gain = value - self.log_likelihood();
        if gain < 0.0 && is_bold {
            return self.iterate(expect, options, false);
        }
        self.collapsed = collapsed;
        // Without priors, only rounding or a floor can lower the likelihood, and then the top is
        // reached. A real fall in the first step just brings the start within the floors.
        let is_noise = self.history.len() > 1 || -gain < options.tol * self.counts.weight;
        if gain < 0.0 && is_noise && options.update.is_plain() && options.tol > 0.0 {
            self.converged = true;
            return Ok(gain);
        }
        let previous = std::mem::replace(&mut self.model, model);
        self.jumps.iter_mut().for_each(|jumps| jumps.before.push(previous.clone()));
        self.history.push(value);
        if let Some(counts) = counts {
            self.counts = counts;
        }
        Ok(gain)
    }

    /// Extrapolates the last two iterations and takes a plain one from there, if that is a gain.
    fn jump(&mut self, expect: &dyn Expect, options: &FitOptions) -> Result<()> {
        let (Some(jumps), &[.., first, second, third]) = (&mut self.jumps, &self.history[..])
        else {
            return Ok(());
        };
        let before = std::mem::take(&mut jumps.before);
        let Some(stride) = stride(second - first, third - second, jumps.longest) else {
            return Ok(());
        };
        let landing =
            extrapolate([&before[0], &before[1], &self.model], stride).and_then(|ahead| {
                let (model, collapsed) =
                    step(&ahead, &expect.counts(&ahead)?, &options.update, true)?;
                Ok((expect.counts(&model)?, model, collapsed))
            });
        jumps.longest = match landing {
            Ok((counts, model, collapsed))
                if counts.log_likelihood > third && collapsed.len() <= self.collapsed.len() =>
            {
                self.history.push(counts.log_likelihood);
                (self.counts, self.model, self.collapsed) = (counts, model, collapsed);
                jumps.longest.max(4.0 * stride)
            }
            Err(error @ (Error::Cancelled | Error::External(_))) => return Err(error),
            _ => (stride / 4.0).max(2.0),
        };
        Ok(())
    }
}
