//! Room for large buffers.
//!
//! The allocator maps a large buffer afresh each time, and faulting it in 4 kB at a time costs
//! nearly as much as the work done in it.

/// From this many bytes on, a buffer asks for huge pages.
const LARGE: usize = 2 << 20;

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
    fn keeps_the_items_whether_or_not_there_is_room() {
        let mut items = vec![1u32, 2, 3];
        make_room(&mut items, LARGE);
        assert!(items.capacity() >= LARGE + 3);
        make_room(&mut items, usize::MAX / 2);
        assert_eq!(items, [1, 2, 3]);
    }
}
