//! Allocation, and hints to the memory system.  This is the crate's only unsafe code.
#![allow(unsafe_code)]

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Real, Row};

const HUGE_PAGE: usize = 2 << 20;
/// The bytes of a cache line, and the lines that are requested at once.
const LINE: usize = 64;
const LINES: usize = 8;

/// Starts loading the cache line of `items[index]`. Any index is allowed.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Starts loading `items`, or enough of them for the processor to see where the reading goes. A
/// short slice has its last item requested again, which is cheaper than a loop of varying length.
#[inline(always)]
pub fn prefetch_all<T>(items: &[T]) {
    let last = items.len().saturating_sub(1);
    (0..LINES).for_each(|line| prefetch(items, last.min(line * LINE / size_of::<T>())));
}

// SAFETY: 16 floats take 64 or 128 bytes, so a row has no padding, and any bits are a valid row.
unsafe impl<T: Real> Pod for Row<T> {}
// SAFETY: as above.
unsafe impl<T: Real> Zeroable for Row<T> {}

/// Allocates `len` zeros, on huge pages if they are many. The system supplies the pages on first
/// touch, so whichever thread fills a part pays for it.
pub fn zeroed<T: Zeroable>(len: usize) -> Vec<T> {
    let mut items = bytemuck::zeroed_vec(len);
    prefer_huge_pages(&mut items);
    items
}

/// An empty vector with room for `capacity` items, on huge pages if they are many.
pub fn reserved<T>(capacity: usize) -> Vec<T> {
    let mut items = Vec::with_capacity(capacity);
    prefer_huge_pages(items.spare_capacity_mut());
    items
}

/// Allocates zeros, and returns them with a range of `len` that starts at a multiple of `align`
/// bytes. If it is large, it lies wholly on huge pages.
pub(super) fn aligned_zeros<T: Zeroable>(len: usize, align: usize) -> (Vec<T>, Range<usize>) {
    let align = if len * size_of::<T>() >= HUGE_PAGE {
        HUGE_PAGE
    } else {
        align
    };
    let step = align / size_of::<T>();
    let items: Vec<T> = zeroed(len.next_multiple_of(step) + step);
    let start = items.as_ptr().addr().wrapping_neg() % align / size_of::<T>();
    (items, start..start + len)
}

/// Asks for huge pages behind memory that is yet to be touched, as NumPy does. Gathering rows at
/// random otherwise misses the address cache on nearly every entry.
fn prefer_huge_pages<T>(items: &mut [T]) {
    #[cfg(target_os = "linux")]
    {
        let start = items.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE_PAGE);
        let length = size_of_val(items).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: the range lies within `items`, and this advice leaves its contents alone.
            unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = items;
}
