//! Run-time choice of vector instructions, and vector maths.
//!
//! A kernel is an `#[inline(always)]` function generic over [`fearless_simd::Simd`], entered
//! through `dispatch!`. Every function between the two must be inlined as well, or it is compiled
//! without the wide instructions.

mod bits;
pub(crate) mod math;
mod memory;
mod tile;

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::Result;
use crate::error::invalid;

pub(crate) use bits::{close_up, list_bits};
pub(crate) use memory::{gather, load_partial, prefetch, read_lane};
pub use tile::Tile;

/// A set of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::CheckedBitPattern)]
#[repr(u8)]
pub enum Level {
    /// Portable code for any processor.
    Scalar,
    /// 128-bit vectors on Arm.
    Neon,
    /// 256-bit vectors with fused multiply-add on x86-64.
    Avx2,
    /// 512-bit vectors on x86-64, from Ice Lake and Zen 4 on.
    Avx512,
}

const LEVELS: [Level; 4] = [Level::Scalar, Level::Neon, Level::Avx2, Level::Avx512];

/// A supported level, or none until first use.
static CHOSEN: AtomicU8 = AtomicU8::new(u8::MAX);

impl Level {
    /// The lower-case name that [`set_level`] takes.
    pub fn name(self) -> &'static str {
        ["scalar", "neon", "avx2", "avx512"][self as usize]
    }

    fn is_supported(self) -> bool {
        match self {
            Self::Scalar => true,
            #[cfg(target_arch = "aarch64")]
            Self::Neon => fearless_simd::Level::new().as_neon().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => fearless_simd::Level::new().as_avx2().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => fearless_simd::Level::new().as_avx512().is_some(),
            _ => false,
        }
    }
}

/// The levels that this processor runs, narrowest first.
pub fn supported() -> impl Iterator<Item = Level> {
    LEVELS.into_iter().filter(|level| level.is_supported())
}

/// The level in use: the widest supported, unless [`set_level`] lowered it.
#[inline]
pub fn level() -> Level {
    bytemuck::checked::try_cast(CHOSEN.load(Relaxed)).unwrap_or_else(|_| choose(Level::Avx512))
}

/// Uses the widest supported level that is no wider than the one named, in the whole process.
pub fn set_level(name: &str) -> Result<Level> {
    let limit = LEVELS.into_iter().find(|level| level.name().eq_ignore_ascii_case(name));
    limit.map(choose).ok_or_else(|| {
        invalid!("the SIMD level must be avx512, avx2, neon or scalar, not {name:?}")
    })
}

#[cold]
fn choose(limit: Level) -> Level {
    let level = supported().filter(|&level| level as u8 <= limit as u8).last();
    let level = level.unwrap_or(Level::Scalar);
    CHOSEN.store(level as u8, Relaxed);
    level
}

/// Runs a check at every level. Checks take turns, since the level is the whole process's.
#[cfg(test)]
pub(crate) fn at_every_level(mut check: impl FnMut()) {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    for level in supported() {
        choose(level);
        check();
    }
}

/// Evaluates `dispatch!(simd => kernel(simd, ...))` with the instructions of [`level`].
macro_rules! dispatch {
    ($simd:ident => $body:expr) => {
        match $crate::simd::level() {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx512 => $crate::simd::dispatch!(@chosen Avx512, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx2 => $crate::simd::dispatch!(@chosen Avx2, $simd => $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Level::Neon => $crate::simd::dispatch!(@chosen Neon, $simd => $body),
            _ => $crate::simd::dispatch!(@run fearless_simd::Fallback::new(), $simd => $body),
        }
    };
    (@chosen $level:ident, $simd:ident => $body:expr) => {{
        // SAFETY: `level` only ever gives one that this processor supports.
        let token = unsafe { fearless_simd::$level::assume_supported() };
        $crate::simd::dispatch!(@run token, $simd => $body)
    }};
    (@run $token:expr, $simd:ident => $body:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
    }};
}

pub(crate) use dispatch;
