//! Allocations that fail with an error instead of aborting, reusable working space, and values built
//! on first use.

mod pages;

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};

use crate::{Error, Result};

pub(crate) use pages::{HugePages, make_room};

/// A zeroed array with the product of `shape` entries. `what` names it in the error.
#[inline]
pub fn zeros<T: Zeroable>(shape: &[usize], what: &str) -> Result<Vec<T>> {
    shape
        .iter()
        .try_fold(1usize, |count, &side| count.checked_mul(side))
        .and_then(try_zeroed)
        .ok_or_else(|| too_large::<T>(shape, what))
}

/// The same for an array that is no larger than some that exists already.
#[inline]
pub(crate) fn zeroed<T: Zeroable>(count: usize) -> Vec<T> {
    try_zeroed(count).expect("there is memory for it")
}

#[inline]
fn try_zeroed<T: Zeroable>(count: usize) -> Option<Vec<T>> {
    if count.saturating_mul(size_of::<T>()) > 1024 {
        let mut items = bytemuck::try_zeroed_vec(count).ok()?;
        pages::advise(&mut items);
        return Some(items);
    }
    // In glibc, `calloc` passes by the cache of small blocks, so the compiler must not make one of this.
    let mut items = std::hint::black_box(Vec::with_capacity(count));
    items.resize_with(count, T::zeroed);
    Some(items)
}

fn too_large<T>(shape: &[usize], what: &str) -> Error {
    let entries: f64 = shape.iter().map(|&side| side as f64).product();
    let gigabytes = entries * size_of::<T>() as f64 / 1e9;
    Error::TooLarge(format!("not enough memory for {what}: it needs {gigabytes:.1} GB"))
}

/// Like `get_or_init`, but it holds no lock while it builds, which a `fork` could leave held.
#[inline(always)]
pub(crate) fn cached<T>(cell: &OnceLock<T>, build: impl FnOnce() -> Result<T>) -> Result<&T> {
    #[cold]
    #[inline(never)]
    fn fill<T>(cell: &OnceLock<T>, build: impl FnOnce() -> Result<T>) -> Result<&T> {
        build().map(|value| cell.get_or_init(|| value))
    }
    cell.get().map_or_else(|| fill(cell, build), Ok)
}

/// One cache line, and one AVX-512 vector.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f64; 8]);

/// Numbers that start on a cache line.
#[derive(Clone, Default)]
pub(crate) struct Aligned {
    /// They hold at least `len` numbers.
    lines: Box<[Line]>,
    len: usize,
}

impl Aligned {
    pub(crate) fn zeros(len: usize) -> Result<Self> {
        let (mut lines, count) = (Vec::new(), len.div_ceil(8));
        lines
            .try_reserve_exact(count)
            .map_err(|_| too_large::<f64>(&[len], "the working space"))?;
        pages::advise(&mut lines);
        lines.resize(count, Line::zeroed());
        Ok(Self { lines: lines.into(), len })
    }
}

impl Deref for Aligned {
    type Target = [f64];
    #[inline(always)]
    fn deref(&self) -> &[f64] {
        // SAFETY: lines are numbers with nothing between them, and there are enough.
        unsafe { std::slice::from_raw_parts(self.lines.as_ptr().cast(), self.len) }
    }
}

impl DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.lines.as_mut_ptr().cast(), self.len) }
    }
}

/// Aligned working space with arbitrary contents. Each thread reuses its own, since touching a
/// fresh page costs more than a recursion spends on it.
pub(crate) struct Scratch(Aligned);

/// Larger working space goes back to the system.
const KEPT_BYTES: usize = 32 << 20;

thread_local! {
    static SPARE: RefCell<Vec<Box<[Line]>>> = const { RefCell::new(Vec::new()) };
}

impl Scratch {
    #[inline(always)]
    pub(crate) fn new(len: usize) -> Result<Self> {
        let spare = SPARE.with_borrow_mut(Vec::pop).filter(|lines| lines.len() * 8 >= len);
        let fresh = || Aligned::zeros(len.saturating_add(len / 8)).map(|all| all.lines);
        Ok(Self(Aligned { lines: spare.map_or_else(fresh, Ok)?, len }))
    }
}

impl Drop for Scratch {
    /// No call sees its address, so whatever holds it can stay in registers.
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn keep(lines: Box<[Line]>) {
            if size_of_val(&*lines) <= KEPT_BYTES {
                // This fails only while the thread ends, when freeing is right.
                let _ = SPARE.try_with(|spare| spare.borrow_mut().push(lines));
            }
        }
        keep(std::mem::take(&mut self.0).lines);
    }
}

impl Deref for Scratch {
    type Target = [f64];
    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl DerefMut for Scratch {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.0
    }
}
