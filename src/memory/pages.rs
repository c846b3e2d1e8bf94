//! Room for large buffers.
//!
//! The allocator maps a large buffer afresh each time, and faulting it in 4 kB at a time costs
//! nearly as much as the work done in it.

use std::alloc::{AllocError, Allocator, Global, Layout};
use std::ptr::NonNull;

/// The size of a huge page. From this many bytes on, a buffer asks for them.
const LARGE: usize = 2 << 20;

/// For tables that are read here and there. On small pages, most such reads also miss the
/// processor's cache of pages, so from half a huge page on, a table gets whole ones.
#[derive(Clone, Copy)]
pub struct HugePages;

impl HugePages {
    /// A table of `len` items.
    pub fn table<T>(len: usize, item: impl FnMut() -> T) -> Vec<T, Self> {
        let mut items = Vec::with_capacity_in(len, Self);
        items.resize_with(len, item);
        items
    }

    fn whole(layout: Layout) -> Option<Layout> {
        (layout.size() >= LARGE / 2).then_some(layout.align_to(LARGE).ok()?.pad_to_align())
    }
}

// SAFETY: every block is one of the global allocator's, with a layout that depends only on the one
// asked for and is at least as large and as aligned.
unsafe impl Allocator for HugePages {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let Some(whole) = Self::whole(layout) else { return Global.allocate(layout) };
        let start = Global.allocate(whole)?.cast();
        prefer_huge_pages(start.as_ptr(), whole.size());
        Ok(NonNull::slice_from_raw_parts(start, layout.size()))
    }

    unsafe fn deallocate(&self, start: NonNull<u8>, layout: Layout) {
        // SAFETY: `allocate` gave the size that was asked for, so this is the layout that it used.
        unsafe { Global.deallocate(start, Self::whole(layout).unwrap_or(layout)) }
    }
}

/// Makes room for `more` items if it can. If it cannot, growing the vector later reports that.
#[inline]
pub fn make_room<T>(items: &mut Vec<T>, more: usize) {
    if items.capacity() - items.len() < more {
        grow(items, more);
    }
}

#[cold]
fn grow<T>(items: &mut Vec<T>, more: usize) {
    if items.try_reserve(more).is_ok() {
        advise(items);
    }
}

/// Asks for huge pages, if it is large.
pub(super) fn advise<T>(items: &mut Vec<T>) {
    if items.capacity() * size_of::<T>() >= LARGE {
        prefer_huge_pages(items.as_mut_ptr().cast(), items.capacity() * size_of::<T>());
    }
}

#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: *mut u8, len: usize) {
    use std::ffi::{c_int, c_void};

    const MADV_HUGEPAGE: c_int = 14;
    unsafe extern "C" {
        safe fn getpagesize() -> c_int;
        fn madvise(start: *mut c_void, len: usize, advice: c_int) -> c_int;
    }
    // Advising part of a mapping would split it, and then it could not grow without a copy.
    let before = start.addr() % getpagesize() as usize;
    // SAFETY: the range is the pages that a live allocation touches, and this advice changes neither
    // their contents nor their access. A refusal leaves ordinary pages.
    unsafe { madvise(start.wrapping_sub(before).cast(), before + len, MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_: *mut u8, _: usize) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_keeps_its_items_as_it_grows_onto_huge_pages() {
        let mut table = HugePages::table(1, || 0);
        (1..LARGE).for_each(|item| table.push(item));
        assert!(table.as_ptr().addr().is_multiple_of(LARGE));
        assert!(table.clone().into_iter().eq(0..LARGE));
    }

    #[test]
    fn keeps_the_items_whether_or_not_there_is_room() {
        let mut items = vec![1u32, 2, 3];
        make_room(&mut items, LARGE);
        assert!(items.capacity() >= LARGE + 3);
        make_room(&mut items, usize::MAX / 2);
        assert_eq!(items, [1, 2, 3]);
    }
}
