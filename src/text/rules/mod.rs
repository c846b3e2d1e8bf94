//! What is settled before the model runs: which characters stay together, and which stay apart.

mod atoms;
pub mod forcing;
pub mod gaps;
pub mod phrases;
pub mod unicode;
pub mod units;
