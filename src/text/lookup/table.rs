//! A hash table whose look-up, hit or miss, reads one cache line and takes no unpredictable branch.

use fearless_simd::prelude::*;
use fearless_simd::{u32x4, u32x8};

use crate::memory::HugePages;
use crate::simd::{prefetch, read_lane};
use crate::text::bits::set_bits;

const SLOTS: usize = 7;
/// How many entries ten buckets hold on average, at first and at most. Few buckets then overflow.
const ROOMY: usize = 20;
const CROWDED: usize = 26;
const OVERFLOWED: u32 = u32::MAX;

/// The halves of its slots, which fill from the front. An empty slot is zero.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Bucket {
    high: [u32; SLOTS + 1],
    /// After the last slot comes what a key that is not here reads: zero, or [`OVERFLOWED`].
    low: [u32; SLOTS + 1],
}

impl Bucket {
    #[inline(always)]
    fn slot(&self, at: usize) -> u64 {
        u64::from(self.high[at]) << 32 | u64::from(self.low[at])
    }
}

/// A slot is the high bits of a hash, which stand for the key, above `BITS` bits of value. A missing
/// key has the value zero.
#[derive(Clone)]
pub struct Table<const BITS: u32> {
    buckets: Vec<Bucket, HugePages>,
    len: usize,
}

impl<const BITS: u32> Table<BITS> {
    const VALUE: u64 = (1 << BITS) - 1;

    pub fn with_capacity(capacity: usize) -> Self {
        Self { buckets: HugePages::table(capacity * 10 / ROOMY + 2, Bucket::default), len: 0 }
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
        let (home, (bucket, at)) = (self.reader().home(hash), self.reader().find(hash));
        if bucket != home {
            self.buckets[home].low[SLOTS] = OVERFLOWED;
        }
        let bucket = &mut self.buckets[bucket];
        let is_new = bucket.slot(at) == 0;
        let slot = hash & !Self::VALUE | bucket.slot(at) & Self::VALUE & !mask | value;
        (bucket.high[at], bucket.low[at]) = ((slot >> 32) as u32, slot as u32);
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
        let slots = self.buckets.iter().flat_map(|bucket| (0..SLOTS).map(|at| bucket.slot(at)));
        slots.filter(|&slot| slot != 0).map(|slot| (slot & !Self::VALUE, slot & Self::VALUE))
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
    fn home_bucket(&self, hash: u64) -> &Bucket {
        // SAFETY: `home` scales a number below 2^32 by the length over 2^32, which is never zero.
        unsafe { self.buckets.get_unchecked(self.home(hash)) }
    }

    /// Whether the halves of a slot hold this hash.
    #[inline(always)]
    fn holds(high: u32, low: u32, hash: u64) -> bool {
        (high ^ (hash >> 32) as u32) | (low ^ hash as u32) & !Self::VALUE as u32 == 0
    }

    /// The bucket and slot that hold this hash, or else the free ones where it belongs.
    #[inline]
    fn find(self, hash: u64) -> (usize, usize) {
        let mut bucket = self.home(hash);
        loop {
            let Bucket { high, low } = &self.buckets[bucket];
            let is_usable =
                |at: usize| (high[at] | low[at] == 0) | Self::holds(high[at], low[at], hash);
            let usable: u32 = (0..=SLOTS).map(|at| u32::from(is_usable(at)) << at).sum();
            match usable.trailing_zeros() as usize {
                at @ ..SLOTS => return (bucket, at),
                _ => bucket = (bucket + 1) % self.buckets.len(),
            }
        }
    }

    #[inline(always)]
    fn get(self, hash: u64) -> u64 {
        let Bucket { high, low } = self.home_bucket(hash);
        if low[SLOTS] == OVERFLOWED {
            return self.get_overflowed(hash);
        }
        let own =
            |at: usize| low[at] & u32::from(Self::holds(high[at], low[at], hash)).wrapping_neg();
        u64::from((0..=SLOTS).fold(0, |found, at| found | own(at))) & Self::VALUE
    }

    #[cold]
    #[inline(never)]
    fn get_overflowed(self, hash: u64) -> u64 {
        let (bucket, at) = self.find(hash);
        self.buckets[bucket].slot(at) & Self::VALUE
    }

    #[inline(always)]
    pub fn prefetch(self, hash: u64) {
        prefetch(self.buckets.as_ptr().wrapping_add(self.home(hash)));
    }
}

impl Reader<'_, 32> {
    /// The values of eight keys of 32 bits.
    #[inline(always)]
    pub fn get_eight<S: Simd>(self, simd: S, keys: &[u32; 8]) -> u32x8<S> {
        macro_rules! four {
            ($($lane:literal)*) => {
                u32x4::load_array(simd, [$(self.value_at_home(simd, keys, $lane)),*])
            };
        }
        let mut values = four!(0 1 2 3).combine(four!(4 5 6 7));
        for lane in set_bits(values.simd_eq(OVERFLOWED).to_bitmask()) {
            let value = self.get_overflowed(u64::from(keys[lane % 8]) << 32) as u32;
            let is_lane = u32x8::from_fn(simd, |lane| lane as u32).simd_eq(lane as u32);
            values = is_lane.select(u32x8::splat(simd, value), values);
        }
        values
    }

    #[inline(always)]
    fn value_at_home<S: Simd>(self, simd: S, keys: &[u32; 8], lane: usize) -> u32 {
        // Read twice, so that it goes straight from memory into every lane.
        let Bucket { high, low } = self.home_bucket(u64::from(read_lane(keys, lane)) << 32);
        let matches = u32x8::load_array_ref(simd, high).simd_eq(keys[lane]).to_bitmask();
        low[(matches | 1 << SLOTS).trailing_zeros() as usize]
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
    fn looking_up_eight_at_once_agrees() {
        // Small keys crowd one bucket, and one of them has the value that marks that.
        let keys: Vec<u32> =
            (0..64).chain((1..=4096u32).map(|key| key.pow(2).wrapping_mul(0x9E37_79B1))).collect();
        let mut table = Table::<32>::with_capacity(0);
        for &key in keys.iter().skip(1).step_by(2) {
            table.set(u64::from(key) << 32, u64::MAX, u64::from(key.wrapping_sub(2)));
        }
        at_every_level(|| {
            for keys in keys.as_chunks().0 {
                let found = dispatch!(simd => table.reader().get_eight(simd, keys).to_array());
                assert_eq!(found, keys.map(|key| table.get(u64::from(key) << 32) as u32));
            }
        });
    }
}
