//! The two trainers, for any number of states and any features.

pub mod chain;
pub mod counts;
pub mod crf;

/// Told what share of a training run is done. An error stops the run.
pub type Progress<'a> = &'a (dyn Fn(f64) -> crate::Result<()> + Sync);

/// How the weights of a segmenter or tagger are learned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Discriminatively, as a linear-chain conditional random field.
    #[default]
    Crf,
    /// By counting: the classical generative hidden Markov model.
    Counts,
}
