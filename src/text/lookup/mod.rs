//! Hash tables built for text that is looked up at every position.
//!
//! Cache misses set the pace, so no look-up depends on another, and each has a prefetch.

pub mod table;
pub mod words;
