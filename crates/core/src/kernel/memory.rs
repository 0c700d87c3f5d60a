//! Allocation, and hints to the memory system and the compiler. This is the crate's only unsafe code.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::{Balance, Real, Row};

const HUGE_PAGE: usize = 2 << 20;
/// glibc may serve these sizes from freed memory, which it would clear on one thread and on small
/// pages. Larger ones are fresh, and cost nothing until they are touched.
const RECYCLED: Range<usize> = HUGE_PAGE..32 << 20;
/// The bytes of a cache line, and the lines that are requested at once.
pub(crate) const LINE: usize = 64;
const LINES: usize = 8;
/// Look-ups in a smaller table overlap well enough by themselves, and requests only cost.
pub(crate) const NEAR_BYTES: usize = 3 << 20;
/// The bytes that are on their way during one wait for memory, with room to spare.
const STREAM_AHEAD: usize = 4096;

/// Starts loading the cache line of `items[index]`. Any index is allowed.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    prefetch_byte(items, index.wrapping_mul(size_of::<T>()));
}

/// Requests what a pass over a panel reaches soon after `row`. The processor does so by itself only
/// within each small page.
#[inline(always)]
pub(super) fn prefetch_after<T>(row: &Row<T>) {
    for line in 0..size_of::<Row<T>>() / LINE {
        prefetch_byte(std::slice::from_ref(row), STREAM_AHEAD + line * LINE);
    }
}

/// As [`prefetch`], so many bytes into `items`.
#[inline(always)]
pub(super) fn prefetch_byte<T>(items: &[T], offset: usize) {
    let address = items.as_ptr().wrapping_byte_add(offset);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// All ones if `keep` holds, and otherwise 0. Where the compiler sees that such a mask chooses between
/// two floats, it makes a branch of it, since x86 has no conditional move for those.
#[inline(always)]
pub(super) fn opaque_mask(keep: bool) -> u64 {
    let mask = u64::from(keep).wrapping_neg();
    cfg_select! {
        target_arch = "x86_64" => {
            let mut mask = mask;
            // SAFETY: there is no instruction.
            unsafe {
                std::arch::asm!("/* {} */", inout(reg) mask, options(pure, nomem, nostack, preserves_flags));
            }
            mask
        }
        _ => mask,
    }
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

/// Allocates `len` zeros, on huge pages if they are many.
pub fn zeroed<T: Zeroable + Send>(len: usize) -> Vec<T> {
    if !RECYCLED.contains(&len.saturating_mul(size_of::<T>())) {
        let mut items = bytemuck::zeroed_vec(len);
        prefer_huge_pages(&mut items);
        return items;
    }
    let mut items = reserved(len);
    clear(&mut items.spare_capacity_mut()[..len]);
    // SAFETY: the first `len` items were just set to zero, which is a valid `T`.
    unsafe { items.set_len(len) };
    items
}

fn clear<T: Send>(items: &mut [MaybeUninit<T>]) {
    let parts = items
        .par_chunks_mut(HUGE_PAGE.div_ceil(size_of::<T>()))
        .finely();
    parts.for_each(|part| part.fill_with(MaybeUninit::zeroed));
}

/// An empty vector with room for `capacity` items, on huge pages if they are many.
pub fn reserved<T>(capacity: usize) -> Vec<T> {
    let mut items = Vec::with_capacity(capacity);
    prefer_huge_pages(items.spare_capacity_mut());
    items
}

/// Collects `items`, on huge pages if they are many.
pub fn collected<T: Send>(items: impl IndexedParallelIterator<Item = T>) -> Vec<T> {
    let mut all = reserved(items.len());
    items.collect_into_vec(&mut all);
    all
}

/// Rows that start as zeros. If they are many, they lie wholly on huge pages. They are cleared here,
/// on all threads, since the allocator clears such strictly aligned memory on one.
#[derive(Debug)]
pub(super) struct Rows<T> {
    storage: Vec<MaybeUninit<Row<T>>>,
    /// The part that is initialised.
    used: Range<usize>,
}

impl<T: Real> Rows<T> {
    pub(super) fn zeros(len: usize) -> Self {
        let per_page = HUGE_PAGE / size_of::<Row<T>>();
        let step = if len >= per_page { per_page } else { 1 };
        let room = len.next_multiple_of(step) + step;
        let mut storage = Box::<[Row<T>]>::new_uninit_slice(room).into_vec();
        prefer_huge_pages(&mut storage);
        let skipped = storage.as_ptr().addr().wrapping_neg() % (step * size_of::<Row<T>>());
        let start = skipped.div_ceil(size_of::<Row<T>>());
        clear(&mut storage[start..start + len]);
        Self {
            storage,
            used: start..start + len,
        }
    }

    #[inline(always)]
    pub(super) fn get(&self) -> &[Row<T>] {
        // SAFETY: `zeros` cleared this part.
        unsafe { self.storage[self.used.clone()].assume_init_ref() }
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self) -> &mut [Row<T>] {
        // SAFETY: as in `get`.
        unsafe { self.storage[self.used.clone()].assume_init_mut() }
    }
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
