//! The crate's one error type.

use std::path::PathBuf;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter, observation or file is not acceptable. The text names the value and its place.
    #[error("{0}")]
    Invalid(String),
    /// The call conditions on a sequence of probability zero.
    #[error("{} is impossible under this model: no state can produce step {step}", name(.sequence))]
    Impossible {
        /// Which sequence of a batch.
        sequence: Option<usize>,
        /// The first step that no path reaches.
        step: usize,
    },
    /// The result or its working space does not fit in memory.
    #[error("{0}")]
    TooLarge(String),
    /// The poll given to [`crate::interrupt::watch`] asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// Reading or writing a file failed.
    #[error("{}: {source}", .path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// A caller's own code, such as a custom emission, failed.
    #[error(transparent)]
    External(Box<dyn std::error::Error + Send + Sync>),
}

fn name(sequence: &Option<usize>) -> String {
    sequence.map_or_else(|| "the sequence".into(), |index| format!("sequence {index}"))
}

/// The crate's result type.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Builds an [`Error::Invalid`] from a format string.
macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Invalid(format!($($message)*)) };
}

/// Returns an [`Error::Invalid`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid!($($message)*).into());
        }
    };
}

pub(crate) use {ensure, invalid};
