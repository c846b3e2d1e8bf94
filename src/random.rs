//! Seeded random numbers that stay the same across releases, threads and instruction sets.

use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// The generator behind every draw.
pub type Generator = Xoshiro256PlusPlus;

/// An independent generator for each `stream` of a seed.
pub fn generator(seed: u64, stream: usize) -> Generator {
    let mixed = SplitMix64::seed_from_u64(seed).next_u64();
    Generator::seed_from_u64(SplitMix64::seed_from_u64(mixed ^ stream as u64).next_u64())
}
