//! Splitting work between threads. Pieces depend on the input alone and are combined in order, so
//! results do not depend on the number of threads.

use std::ops::Range;

use rayon::prelude::*;

/// Rows in one piece of dense work. Few enough to be summed in `f32` and to stay in cache.
pub const CHUNK: usize = 2048;

/// Entries in one piece of sparse work: some 50 µs, well above the cost of handing it over.
const WORK: usize = 1 << 15;

/// Runs `job` on a worker of the current pool. From outside the pool, every parallel loop would
/// put the caller to sleep and wake it again.
pub fn in_pool<R: Send>(job: impl FnOnce() -> R + Send) -> R {
    rayon::scope(|_| job())
}

/// Maps consecutive ranges of `size` indices below `len` in parallel.
pub fn map_chunks<R: Send>(
    len: usize,
    size: usize,
    job: impl Fn(Range<usize>) -> R + Sync,
) -> Vec<R> {
    let piece = |index: usize| job(index * size..len.min((index + 1) * size));
    (0..len.div_ceil(size)).into_par_iter().map(piece).collect()
}

/// Cuts rows into ranges of about equal work, given the running total of their entries.
pub fn work_ranges(offsets: &[usize]) -> Vec<Range<usize>> {
    let rows = offsets.len() - 1;
    let mut ranges = Vec::new();
    let mut start = 0;
    while start < rows {
        let ahead = &offsets[start..rows.min(start + WORK / 4)];
        let end = start + ahead.partition_point(|&offset| offset < offsets[start] + WORK);
        ranges.push(start..end);
        start = end;
    }
    ranges
}

/// Splits `items` into consecutive slices of the given lengths.
pub fn split_by<T>(mut items: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lengths
        .map(|len| {
            items
                .split_off_mut(..len)
                .expect("the lengths fit the slice")
        })
        .collect()
}

/// How many of `pieces` of work add to one copy of a table of `rows` rows, given `additions` in all.
/// Each copy can have a thread, but must be cleared and added up. It depends on the input alone.
pub fn pieces_per_copy(pieces: usize, additions: usize, rows: usize) -> usize {
    let copies = (additions / (8 * rows.max(1))).clamp(2, 16);
    pieces.div_ceil(1 << copies.ilog2()).max(1)
}
