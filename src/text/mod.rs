//! Chinese word segmentation, and tagging.
//!
//! [`Segmenter::embedded`] works at once. Both it and the [`Tagger`] are hidden Markov models whose
//! emission scores are sums of hash-map look-ups, learned by either [`Method`].

mod bits;
mod learn;
mod lookup;
mod model;
mod padded;
mod rules;
mod segmenter;
mod tagger;
mod train;

pub use learn::{Method, Progress};
pub use segmenter::{
    Entry, Evaluation, Format, Job, LineCutter, MAX_USER_WORD, Mode, Part, Segmenter, Span, Text,
    labels,
};
pub use tagger::{MAX_TAGS, Tagger};
pub use train::classical::Probabilities;
pub use train::{Training, WordList};
