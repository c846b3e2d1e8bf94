//! Picking out set bits, which takes one instruction with AVX-512 and a short loop without.

use fearless_simd::prelude::*;

/// Writes `base` plus the position of each set bit, and tells how many there are.
#[inline(always)]
pub fn list_bits<S: Simd>(_simd: S, mut bits: u64, base: u16, list: &mut [u16; 64]) -> usize {
    /// There are seldom more, so listing this many takes no branch that is hard to predict.
    const AT_ONCE: usize = 4;
    let count = bits.count_ones() as usize;
    #[cfg(target_arch = "x86_64")]
    if _simd.level().as_avx512().is_some() {
        let lanes = fearless_simd::u8x64::from_fn(_simd, |lane| lane as u8);
        let (low, high) =
            lanes.compress(fearless_simd::mask8x64::from_bitmask(_simd, bits)).widen();
        (low + base).store_slice(&mut list[..32]);
        (high + base).store_slice(&mut list[32..]);
        return count;
    }
    for slots in list.as_chunks_mut::<AT_ONCE>().0 {
        for slot in slots {
            *slot = base + bits.trailing_zeros() as u16;
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
    count
}

/// Takes the places in `dropped` out of each set, and moves the later ones down.
#[inline(always)]
pub fn close_up<S: Simd>(_simd: S, mut sets: [u64; 2], mut dropped: u64) -> [u64; 2] {
    // Some processors with only AVX2 take hundreds of cycles over this instruction.
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = _simd.level().as_avx512() {
        return [extract(avx512, sets[0], !dropped), extract(avx512, sets[1], !dropped)];
    }
    while dropped != 0 {
        let first = dropped.trailing_zeros();
        let (kept, run) = ((1 << first) - 1, (dropped >> first).trailing_ones());
        for set in &mut sets {
            *set = *set & kept | *set >> 1 >> (run - 1) & !kept;
        }
        dropped = dropped >> 1 >> (run - 1) & !kept;
    }
    sets
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn extract(avx512: Avx512, bits: u64, kept: u64) -> u64 {
        std::arch::x86_64::_pext_u64(bits, kept)
    }
);

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::generator;
    use crate::simd::{at_every_level, dispatch};

    #[test]
    fn both_agree_with_testing_each_bit() {
        let random = &mut generator(0, 0);
        at_every_level(|| {
            for _ in 0..200 {
                let [a, b, c]: [u64; 3] = random.random();
                for bits in [0, u64::MAX, a, a & b & c, a | b | c] {
                    let (mut list, places) = ([0; 64], (0..64).filter(|at| bits >> at & 1 != 0));
                    let count = dispatch!(simd => list_bits(simd, bits, 7, &mut list));
                    assert!(list[..count].iter().copied().eq(places.clone().map(|at| at + 7)));
                    let pick = |set: u64| {
                        places.clone().rfold(0, |picked, at| picked << 1 | set >> at & 1)
                    };
                    assert_eq!(dispatch!(simd => close_up(simd, [b, c], !bits)), [b, c].map(pick));
                }
            }
        });
    }
}
