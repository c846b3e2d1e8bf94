//! The settings of a fit.

use std::sync::Arc;

use crate::Result;
use crate::emission::UpdateOptions;
use crate::error::ensure;

/// Which moves a new model may make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    /// From any state to any.
    Ergodic,
    /// From the first state on, staying or moving to the next.
    LeftRight,
}

/// Hears the log-likelihood after each iteration of any restart, on any thread. An error stops the fit.
pub type Progress = Arc<dyn Fn(f64) -> Result<()> + Send + Sync>;

/// The settings of a fit.
#[derive(Clone)]
pub struct FitOptions {
    /// How many starts to try; by default more for small data.
    pub restarts: Option<usize>,
    /// The most iterations of any one run.
    pub max_iter: usize,
    /// A run has converged when an iteration gains less log-likelihood than this for each step.
    pub tol: f64,
    /// Seeds the starts.
    pub seed: u64,
    /// How each iteration re-estimates.
    pub update: UpdateOptions,
    /// Hears of each iteration.
    pub progress: Option<Progress>,
}

impl Default for FitOptions {
    fn default() -> Self {
        Self {
            restarts: None,
            max_iter: 2000,
            tol: 1e-8,
            seed: 0,
            update: UpdateOptions::default(),
            progress: None,
        }
    }
}

impl FitOptions {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(!self.tol.is_nan(), "tol must be a number, not NaN");
        let restarts = self.restarts.unwrap_or(1);
        ensure!(
            (1..=100_000).contains(&restarts),
            "restarts must be from 1 to 100000, not {restarts}"
        );
        Ok(())
    }
}
