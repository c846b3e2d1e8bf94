//! A hash table whose look-up, hit or miss, reads one cache line and takes no unpredictable branch.

use fearless_simd::prelude::*;
use fearless_simd::{u32x16, u64x2, u64x8};

use crate::memory::make_room;
use crate::simd::prefetch;
use crate::text::bits::set_bits;

const SLOTS: usize = 8;
/// How many entries ten buckets hold on average, at first and at most. Few buckets then overflow.
const ROOMY: usize = 20;
const CROWDED: usize = 26;

/// Slots fill from the front, and an empty one is zero.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket([u64; SLOTS]);

/// A slot is the high bits of a hash, which stand for the key, above `BITS` bits of value. A missing
/// key has the value zero.
#[derive(Clone)]
pub struct Table<const BITS: u32> {
    buckets: Vec<Bucket>,
    len: usize,
}

impl<const BITS: u32> Table<BITS> {
    const VALUE: u64 = (1 << BITS) - 1;

    pub fn with_capacity(capacity: usize) -> Self {
        let (mut buckets, count) = (Vec::new(), capacity * 10 / ROOMY + 2);
        make_room(&mut buckets, count);
        buckets.resize(count, Bucket::default());
        Self { buckets, len: 0 }
    }

    #[inline(always)]
    pub fn reader(&self) -> Reader<'_, BITS> {
        Reader { buckets: &self.buckets }
    }

    #[inline(always)]
    pub fn get(&self, hash: u64) -> u64 {
        self.reader().get(hash)
    }

    /// Replaces the bits of a value that `mask` picks, and tells whether the key is new.
    #[inline]
    pub fn set(&mut self, hash: u64, mask: u64, value: u64) -> bool {
        if self.len * 10 >= self.buckets.len() * CROWDED {
            self.grow();
        }
        let (bucket, slot) = self.reader().find(hash);
        let slot = &mut self.buckets[bucket].0[slot];
        let is_new = *slot == 0;
        *slot = hash & !Self::VALUE | *slot & Self::VALUE & !mask | value;
        self.len += usize::from(is_new);
        is_new
    }

    #[cold]
    fn grow(&mut self) {
        let mut larger = Self::with_capacity(self.len + self.len / 4);
        for (hash, value) in self.iter() {
            larger.set(hash, Self::VALUE, value);
        }
        *self = larger;
    }

    /// The kept bits of every hash, and its value, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (u64, u64)> {
        let slots = self.buckets.iter().flat_map(|bucket| bucket.0).filter(|&slot| slot != 0);
        slots.map(|slot| (slot & !Self::VALUE, slot & Self::VALUE))
    }
}

/// A table's address and size, which a loop can keep in registers.
#[derive(Clone, Copy)]
pub struct Reader<'a, const BITS: u32> {
    buckets: &'a [Bucket],
}

impl<const BITS: u32> Reader<'_, BITS> {
    const VALUE: u64 = Table::<BITS>::VALUE;

    #[inline(always)]
    fn home(self, hash: u64) -> usize {
        (((hash >> 32) * self.buckets.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn home_bucket(&self, hash: u64) -> &[u64; SLOTS] {
        // SAFETY: `home` scales a number below 2^32 by the length over 2^32, which is never zero.
        unsafe { &self.buckets.get_unchecked(self.home(hash)).0 }
    }

    /// The bucket and slot that hold this hash, or else the free ones where it belongs.
    #[inline]
    fn find(self, hash: u64) -> (usize, usize) {
        let mut bucket = self.home(hash);
        loop {
            let slots = self.buckets[bucket].0.iter().enumerate();
            let usable = slots
                .map(|(at, &slot)| u32::from((slot == 0) | (slot ^ hash <= Self::VALUE)) << at);
            match usable.sum::<u32>() {
                0 => bucket = (bucket + 1) % self.buckets.len(),
                usable => return (bucket, usable.trailing_zeros() as usize),
            }
        }
    }

    #[inline(always)]
    fn get(self, hash: u64) -> u64 {
        let (slots, key) = (self.home_bucket(hash), hash & !Self::VALUE);
        let nearest = slots.iter().fold(u64::MAX, |nearest, slot| nearest.min(slot ^ key));
        if nearest.min(slots[SLOTS - 1]) > Self::VALUE {
            return self.get_overflowed(hash);
        }
        std::hint::select_unpredictable(nearest <= Self::VALUE, nearest, 0)
    }

    #[cold]
    #[inline(never)]
    fn get_overflowed(self, hash: u64) -> u64 {
        let (bucket, slot) = self.find(hash);
        self.buckets[bucket].0[slot] & Self::VALUE
    }

    #[inline(always)]
    pub fn prefetch(self, hash: u64) {
        prefetch(self.buckets.as_ptr().wrapping_add(self.home(hash)));
    }
}

impl Reader<'_, 32> {
    /// The first half of looking up eight keys of 32 bits: the slot of each, if it is at home.
    #[inline(always)]
    pub fn fetch<S: Simd>(self, simd: S, keys: &[u32; 8]) -> u64x8<S> {
        macro_rules! two {
            ($($lane:literal)*) => {
                u64x2::load_array(simd, [$(self.slot_at_home(simd, keys[$lane])),*])
            };
        }
        two!(0 1).combine(two!(2 3)).combine(two!(4 5).combine(two!(6 7)))
    }

    #[inline(always)]
    fn slot_at_home<S: Simd>(self, simd: S, key: u32) -> u64 {
        let bucket = self.home_bucket(u64::from(key) << 32);
        // A value that equals the key only sends it the slow way.
        let halves = u32x16::from_slice(simd, bytemuck::cast_slice(bucket));
        let matches = halves.simd_eq(key).to_bitmask() | 1 << (2 * SLOTS - 1);
        bucket[matches.trailing_zeros() as usize / 2 % SLOTS]
    }

    /// The second half: the values of sixteen keys. A key of zero needs no slot, and has none.
    #[inline(always)]
    pub fn settle<S: Simd>(self, simd: S, keys: &[u32; 16], slots: &[u64; 16]) -> u32x16<S> {
        let (low, high) = bytemuck::cast_slice(slots).split_at(16);
        let (values, found) =
            u32x16::from_slice(simd, low).deinterleave(u32x16::from_slice(simd, high));
        let wanted = u32x16::load_array_ref(simd, keys);
        let is_found = found.simd_eq(wanted);
        let overflowed = (!is_found & found.simd_ne(0) & wanted.simd_ne(0)).to_bitmask();
        let mut values = is_found.select(values, u32x16::splat(simd, 0));
        for lane in set_bits(overflowed) {
            let value = self.get_overflowed(u64::from(keys[lane % 16]) << 32) as u32;
            values = wanted.simd_eq(keys[lane % 16]).select(u32x16::splat(simd, value), values);
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{at_every_level, dispatch};

    #[test]
    fn finds_what_was_put_in_and_nothing_else() {
        let mut table = Table::<20>::with_capacity(0);
        let hash = |key: u64| (key * key).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        for key in (1..100_000).step_by(2) {
            assert!(table.set(hash(key), u64::MAX, key + 1));
            assert!(!table.set(hash(key), u64::MAX, key));
        }
        for key in 1..100_000 {
            assert_eq!(table.get(hash(key)), key * (key % 2));
        }
    }

    #[test]
    fn looking_up_in_halves_agrees() {
        // Small keys crowd one bucket, and equal the values of others.
        let keys: Vec<u32> =
            (0..64).chain((1..=4096u32).map(|key| key.pow(2).wrapping_mul(0x9E37_79B1))).collect();
        let mut table = Table::<32>::with_capacity(0);
        for &key in keys.iter().skip(1).step_by(2) {
            table.set(u64::from(key) << 32, u64::MAX, u64::from(key + 2));
        }
        at_every_level(|| {
            for keys in keys.as_chunks::<16>().0 {
                let mut slots = [0; 16];
                for (keys, slots) in keys.as_chunks().0.iter().zip(slots.as_chunks_mut().0) {
                    *slots = dispatch!(simd => table.reader().fetch(simd, keys).to_array());
                }
                let found = dispatch!(simd => table.reader().settle(simd, keys, &slots).to_array());
                assert_eq!(found, keys.map(|key| table.get(u64::from(key) << 32) as u32));
            }
        });
    }
}
