//! Reading memory early, in part, or here and there.
//!
//! The loads avoid writing the lanes one by one and reading them together, which waits for every
//! write to reach the cache.

use bytemuck::NoUninit;
use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u32x4, u32x16, u64x2};

/// The first 64 bytes of some items, with zeros for any that are missing.
#[inline(always)]
pub fn load_partial<S: Simd, T: NoUninit>(simd: S, items: &[T]) -> u8x64<S> {
    let bytes: &[u8] = bytemuck::cast_slice(items);
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        let loaded: u8x64<_> = load_masked(avx512, bytes).simd_into(avx512);
        return u8x64::load_array(simd, loaded.to_array());
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2().filter(|_| size_of::<T>().is_multiple_of(4)) {
        return u8x64::load_array(simd, bytemuck::cast(load_words(avx2, bytes)));
    }
    if let Some(whole) = bytes.first_chunk() {
        return u8x64::load_array_ref(simd, whole);
    }
    let mut padded = [0; 64];
    padded[..bytes.len()].copy_from_slice(bytes);
    u8x64::load_array(simd, padded)
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn load_masked(avx512: Avx512, bytes: &[u8]) -> std::arch::x86_64::__m512i {
        use std::arch::x86_64::{_bzhi_u64, _mm512_maskz_loadu_epi8};
        let present = _bzhi_u64(u64::MAX, bytes.len().min(64) as u32);
        // SAFETY: the instruction reads only the bytes in the mask, which are those of the slice.
        unsafe { _mm512_maskz_loadu_epi8(present, bytes.as_ptr().cast()) }
    }
);

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn load_words(avx2: Avx2, bytes: &[u8]) -> [std::arch::x86_64::__m256i; 2] {
        let (start, words) = (bytes.as_ptr().cast::<i32>(), (bytes.len() / 4).min(16) as i32);
        let lanes = fearless_simd::i32x16::from_fn(avx2, |lane| lane as i32);
        let (low, high) = (lanes - words).split();
        // SAFETY: the instruction reads only the words whose lane is negative, which are in the slice.
        unsafe {
            [
                std::arch::x86_64::_mm256_maskload_epi32(start, low.into()),
                std::arch::x86_64::_mm256_maskload_epi32(start.wrapping_add(8), high.into()),
            ]
        }
    }
);

/// One of some numbers, read by itself. Otherwise the lanes would be taken out of a vector, or used
/// in a gather instruction, which many processors run slowly.
#[inline(always)]
pub fn read_lane(numbers: &[u32], lane: usize) -> u32 {
    // SAFETY: it reads through a reference.
    unsafe { std::ptr::read_volatile(&numbers[lane]) }
}

/// The entries of a table that the highest bits of some hashes pick, as a vector for each of their one
/// or two parts. Unless its length is a power of two, the table's end goes unused.
#[inline(always)]
pub fn gather<S: Simd, const PARTS: usize>(
    simd: S,
    table: &[[u32; PARTS]],
    hashes: &[u32; 16],
) -> [u32x16<S>; PARTS] {
    let shift = u32::BITS - 1 - (table.len() as u32 / 2).ilog2();
    // SAFETY: a place has no more bits than the highest power of two in the table's length.
    let entry = |lane| unsafe { *table.get_unchecked((read_lane(hashes, lane) >> shift) as usize) };
    macro_rules! join {
        ($quarter:ident, $([$($lane:literal)*])*) => {{
            let [a, b, c, d] = [$($quarter::load_array(simd, [$(bytemuck::cast(entry($lane))),*])),*];
            a.combine(b).combine(c.combine(d)).bitcast::<u32x16<S>>()
        }};
    }
    if PARTS == 1 {
        return [join!(u32x4, [0 1 2 3] [4 5 6 7] [8 9 10 11] [12 13 14 15]); PARTS];
    }
    let (first, second) = join!(u64x2, [0 1] [2 3] [4 5] [6 7])
        .deinterleave(join!(u64x2, [8 9] [10 11] [12 13] [14 15]));
    std::array::from_fn(|part| [first, second][part])
}

/// Starts bringing an address into the cache.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults on any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the instruction never faults on any address, and changes no state.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags));
    }
    let _ = address;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{at_every_level, dispatch};

    #[test]
    fn a_partial_load_ends_in_zeros() {
        let bytes: Vec<u8> = (1..=70).collect();
        at_every_level(|| {
            for len in 0..=bytes.len() {
                let expected =
                    std::array::from_fn(|at| bytes[..len].get(at).map_or(0, |&byte| byte));
                assert_eq!(
                    dispatch!(simd => load_partial(simd, &bytes[..len]).to_array()),
                    expected
                );
                if let (words, []) = bytes[..len].as_chunks::<4>() {
                    assert_eq!(dispatch!(simd => load_partial(simd, words).to_array()), expected);
                }
            }
        });
    }

    #[test]
    fn gathering_goes_by_the_highest_bits() {
        let hashes: [u32; 16] = std::array::from_fn(|lane| lane as u32 * 0x1111_1111);
        at_every_level(|| {
            for bits in [1, 4, 11] {
                let table: Vec<u32> = (7..).take(2 << bits).collect();
                let (singles, doubles) =
                    (table[..1 << bits].as_chunks::<1>().0, table.as_chunks::<2>().0);
                let found = dispatch!(simd => {
                    let ([only], [first, second]) = (gather(simd, singles, &hashes), gather(simd, doubles, &hashes));
                    [only.to_array(), first.to_array(), second.to_array()]
                });
                let places = hashes.map(|hash| hash >> (32 - bits));
                assert_eq!(
                    found,
                    [(7, 1), (7, 2), (8, 2)]
                        .map(|(base, step)| places.map(|place| base + step * place))
                );
            }
        });
    }
}
