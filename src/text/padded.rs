//! Buffers for texts, however long, that vectors can read past the end of.

use std::ops::{Deref, DerefMut};

use crate::memory::make_room;

/// How many items at least follow the last of a [`Padded`].
const PADDING: usize = 64;

/// A vector that straddles two cache lines is slow to write, and one across two pages much slower.
#[derive(Clone)]
#[repr(C, align(64))]
struct Aligned<T>([T; PADDING]);

/// A buffer that is reused without being cleared, and has room for a vector after its last item.
pub struct Padded<T> {
    /// They hold at least `len + PADDING` items.
    chunks: Vec<Aligned<T>>,
    len: usize,
}

impl<T: Copy + Default> Default for Padded<T> {
    fn default() -> Self {
        Self { chunks: vec![Aligned([T::default(); PADDING])], len: 0 }
    }
}

impl<T: Copy + Default> Padded<T> {
    /// Sets the length, and returns the items with their padding. New items have any values.
    #[inline(always)]
    pub fn resize(&mut self, len: usize) -> &mut [T] {
        if self.chunks.len() < len / PADDING + 2 {
            self.lengthen(len / PADDING + 2);
        }
        self.len = len;
        self.padded_mut()
    }

    /// Sets the length, and gives every item the default value.
    #[inline(always)]
    pub fn reset(&mut self, len: usize) -> &mut [T] {
        /// A fixed number takes no call.
        const FEW: usize = 8;
        let (few, rest) = self.resize(len).split_at_mut(FEW);
        few.fill(T::default());
        if len > FEW {
            rest[..len - FEW].fill(T::default());
        }
        self
    }

    #[cold]
    fn lengthen(&mut self, chunks: usize) {
        let more = chunks - self.chunks.len();
        make_room(&mut self.chunks, more);
        self.chunks.resize(chunks, Aligned([T::default(); PADDING]));
    }
}

impl<T> Padded<T> {
    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub fn capacity(&self) -> usize {
        self.chunks.len() * PADDING
    }

    /// The items and their padding.
    #[inline(always)]
    pub fn padded(&self) -> &[T] {
        // SAFETY: the chunks hold that many items, and a chunk's size is a multiple of its alignment,
        // so that nothing lies between them. No allocation is long enough for the sum to overflow.
        unsafe {
            std::slice::from_raw_parts(self.chunks.as_ptr().cast(), self.len.unchecked_add(PADDING))
        }
    }

    #[inline(always)]
    pub fn padded_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `padded`.
        unsafe {
            std::slice::from_raw_parts_mut(
                self.chunks.as_mut_ptr().cast(),
                self.len.unchecked_add(PADDING),
            )
        }
    }
}

impl<T> Deref for Padded<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.padded()[..self.len]
    }
}

impl<T> DerefMut for Padded<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        let len = self.len;
        &mut self.padded_mut()[..len]
    }
}
