//! The kinds of covariance.

use std::str::FromStr;

use crate::error::invalid;
use crate::{Error, Result};

/// The constraint on covariances, which re-estimation keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Covariance {
    /// Any positive definite matrix for each state.
    Full,
    /// One variance for each state and feature.
    Diagonal,
    /// One variance for each state, stored once for each feature.
    Spherical,
    /// One matrix for all states, stored once for each.
    Tied,
}

const NAMES: [(Covariance, &str); 4] = [
    (Covariance::Full, "full"),
    (Covariance::Diagonal, "diag"),
    (Covariance::Spherical, "spherical"),
    (Covariance::Tied, "tied"),
];

impl FromStr for Covariance {
    type Err = Error;
    fn from_str(name: &str) -> Result<Self> {
        let found = NAMES.iter().find(|entry| entry.1 == name);
        found.map(|entry| entry.0).ok_or_else(|| {
            invalid!("covariance must be full, diag, spherical or tied, not {name:?}")
        })
    }
}

impl Covariance {
    pub(super) fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// The shape of one state's covariance.
    pub(super) fn shape(self, features: usize) -> Vec<usize> {
        vec![features; if matches!(self, Self::Full | Self::Tied) { 2 } else { 1 }]
    }
}
