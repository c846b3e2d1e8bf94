//! The places between units: what the rules say of each, and which are cut in the end.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x32, u8x32, u8x64};

use super::units::Units;
use crate::simd::close_up;
use crate::text::bits::{WORD, lowest, next_set, previous_set, word_from};
use crate::text::model::alphabet::Class;
use crate::text::padded::Padded;

/// What the rules say about the place before a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Free,
    Cut,
    Join,
}

/// What the user's words ask of the gaps before 64 code points. A join overrules a cut.
#[derive(Clone, Copy, Default)]
pub struct Forced {
    pub cut: u64,
    pub joined: u64,
}

/// A bit for each of 64 gaps in each set. A gap that is neither free nor cut is joined.
#[derive(Clone, Copy, Default)]
struct Sets {
    /// Left to the model.
    free: u64,
    /// By the rules, and later by the model too.
    cut: u64,
    /// The ends of the stretches that the model reads apart: both sides of white space, and after a
    /// full stop, unless a user's word holds it.
    wall: u64,
}

impl Sets {
    #[inline(always)]
    fn impose(&mut self, cut: u64, joined: u64) {
        self.free &= !(cut | joined);
        self.cut = (self.cut | cut) & !joined;
        self.wall &= !joined;
    }
}

/// The gap before each unit of a text, and the one at its end.
#[derive(Default)]
pub struct Gaps(Padded<Sets>);

impl Gaps {
    /// Cuts on both sides of whatever stands alone, and at both ends.
    #[inline(always)]
    pub fn read<S: Simd>(&mut self, simd: S, units: &Units) {
        let (len, words) = (units.len(), units.len() / WORD + 1);
        let classes = &bytemuck::cast_slice(units.classes.padded()).as_chunks().0[..words];
        let (mut after_alone, mut after_closing, mut left) = (1, 1, len + 1);
        for (sets, classes) in self.0.resize(words).iter_mut().zip(classes) {
            let classes = u8x64::load_array_ref(simd, classes);
            let spaces = classes.simd_eq(Class::Space as u8).to_bitmask();
            let closing = classes.simd_le(Class::FullStop as u8).to_bitmask();
            let alone = classes.simd_le(Class::Alone as u8).to_bitmask();
            let (cut, in_text) = (alone | alone << 1 | after_alone, lowest(left));
            let wall = spaces | closing << 1 | after_closing;
            *sets = Sets { free: !cut & in_text, cut: cut & in_text, wall: wall & in_text };
            (after_alone, after_closing) = (alone >> (WORD - 1), closing >> (WORD - 1));
            left = left.wrapping_sub(WORD);
        }
        if units.is_spelled_out {
            self.0.iter_mut().zip(&*units.inner).for_each(|(sets, &inner)| sets.impose(0, inner));
        }
    }

    /// Lets the user's words overrule the rest.
    #[inline(always)]
    pub fn force<S: Simd>(&mut self, simd: S, forced: &[Forced], units: &Units) {
        let (sets, mut first) = (self.0.padded_mut(), 0);
        for (forced, &inner) in forced.iter().zip(&*units.inner) {
            let dropped = if units.is_spelled_out { 0 } else { inner };
            let [cut, joined] = close_up(simd, [forced.cut, forced.joined], dropped);
            let [cut, joined] = [cut, joined].map(|bits| u128::from(bits) << (first % WORD));
            sets[first / WORD].impose(cut as u64, joined as u64);
            sets[first / WORD + 1].impose((cut >> WORD) as u64, (joined >> WORD) as u64);
            first += dropped.count_zeros() as usize;
        }
    }

    #[inline]
    pub fn get(&self, gap: usize) -> Gap {
        let Sets { free, cut, .. } = self.0[gap / WORD];
        match [free, cut].map(|set| set >> (gap % WORD) & 1 != 0) {
            [true, _] => Gap::Free,
            [_, true] => Gap::Cut,
            _ => Gap::Join,
        }
    }

    /// The numbers of 32 [`Gap`]s from `first` on.
    #[inline(always)]
    pub fn vector<S: Simd>(&self, simd: S, first: usize) -> u8x32<S> {
        let free =
            mask8x32::from_bitmask(simd, word_from(self.0.padded(), |sets| sets.free, first));
        let cut = mask8x32::from_bitmask(simd, word_from(self.0.padded(), |sets| sets.cut, first));
        let fixed =
            cut.select(u8x32::splat(simd, Gap::Cut as u8), u8x32::splat(simd, Gap::Join as u8));
        free.select(u8x32::splat(simd, Gap::Free as u8), fixed)
    }

    /// The first stretch between two walls that has a free gap at or after `from`.
    #[inline(always)]
    pub fn next_stretch(&self, from: usize) -> Option<[usize; 2]> {
        let (sets, walls) = (&self.0[..], |sets: &Sets| sets.wall);
        let free = next_set(sets, |sets| sets.free, from)?;
        Some([previous_set(sets, walls, free)?, next_set(sets, walls, free)?])
    }

    /// Cuts where `len` bits of `source` from `from` on say, from the gap `first` on.
    #[inline(always)]
    pub fn add_cuts(&mut self, first: usize, (source, from): (&[u64], usize), len: usize) {
        let mut done = 0;
        while done < len {
            let (gap, bits) = (first + done, word_from(source, |&bits| bits, from + done));
            self.0[gap / WORD].cut |= (bits & lowest(len - done)) << (gap % WORD);
            done += WORD - gap % WORD;
        }
    }

    /// Cuts one gap.
    pub fn cut(&mut self, gap: usize) {
        self.0[gap / WORD].cut |= 1 << (gap % WORD);
    }

    /// A bit for each gap that is cut.
    #[inline(always)]
    pub fn cuts(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|sets| sets.cut)
    }
}
