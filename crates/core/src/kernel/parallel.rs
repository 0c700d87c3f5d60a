//! Splitting work between threads. Pieces depend on the input alone and are combined in order, so
//! results do not depend on the number of threads.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use bytemuck::Pod;
use rayon::prelude::*;

use super::{LOOKAHEAD, prefetch, zeroed};

/// Rows in one piece of dense work. Few enough to be summed in `f32` and to stay in cache.
pub const CHUNK: usize = 2048;

/// Numbers in one piece of a plain scan, which takes a fraction of a nanosecond for each.
pub(crate) const SCAN: usize = 1 << 16;

/// Entries in one piece of sparse work: some 50 µs, well above the cost of handing it over.
const WORK: usize = 1 << 15;

/// A further copy of a table must take this many additions a row, to pay for clearing and merging it.
const ADDITIONS_PER_ROW: usize = 32;
/// More copies than this cost memory that few machines have the threads to repay.
const MAX_COPIES: usize = 16;

/// A thread that runs out of work then waits for at most one of these.
const TASKS_PER_THREAD: usize = 32;

/// Parallel loops that keep every thread busy to their end.
pub trait Balance: IndexedParallelIterator {
    /// Left alone, rayon makes about two tasks for each thread, and one that has begun cannot be
    /// shared. Cores seldom run equally fast, so the faster ones would idle for much of each loop.
    fn finely(self) -> impl IndexedParallelIterator<Item = Self::Item> {
        let most = self.len() / (TASKS_PER_THREAD * rayon::current_num_threads());
        self.with_max_len(most.max(1))
    }

    /// As `map_init` for large pieces of work, but [`finely`](Self::finely), and with no more
    /// scratch than is in use at once.
    fn map_reusing<W: Send, R: Send>(
        self,
        scratch: impl Fn() -> W + Sync + Send,
        job: impl Fn(&mut W, Self::Item) -> R + Sync + Send,
    ) -> impl IndexedParallelIterator<Item = R> {
        let spares = Mutex::new(Vec::new());
        self.finely().map(move |item| {
            let spares = || spares.lock().expect("nothing panics");
            let spare = spares().pop();
            let mut own = spare.unwrap_or_else(&scratch);
            let result = job(&mut own, item);
            spares().push(own);
            result
        })
    }

    /// As [`map_reusing`](Self::map_reusing), for jobs without a result.
    fn for_each_reusing<W: Send>(
        self,
        scratch: impl Fn() -> W + Sync + Send,
        job: impl Fn(&mut W, Self::Item) + Sync + Send,
    ) {
        self.map_reusing(scratch, job).collect()
    }
}

impl<I: IndexedParallelIterator> Balance for I {}

/// Runs `job` on a worker of the current pool. From outside the pool, every parallel loop would
/// put the caller to sleep and wake it again.
pub fn in_pool<R: Send>(job: impl FnOnce() -> R + Send) -> R {
    rayon::scope(|_| job())
}

/// As `get_or_init`, but without a lock: a worker that waits inside `make` could be handed a second
/// caller. At worst, `make` runs twice.
pub(crate) fn get_or_make<T>(slot: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    if slot.get().is_none() {
        _ = slot.set(make());
    }
    slot.get().expect("the slot was just filled")
}

/// Maps consecutive ranges of `size` indices below `len` in parallel.
pub fn map_chunks<R: Send>(
    len: usize,
    size: usize,
    job: impl Fn(Range<usize>) -> R + Sync,
) -> Vec<R> {
    let piece = |index: usize| job(index * size..len.min((index + 1) * size));
    (0..len.div_ceil(size))
        .into_par_iter()
        .finely()
        .map(piece)
        .collect()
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

/// Returns `values[place]` for each of `places`, which may lie far apart.
pub fn gather<T: Pod + Send + Sync>(values: &[T], places: &[usize]) -> Vec<T> {
    let mut all = zeroed(places.len());
    gather_into(values, places, &mut all);
    all
}

/// As [`gather`], in memory that exists already.
pub fn gather_into<T: Pod + Send + Sync>(values: &[T], places: &[usize], all: &mut [T]) {
    all.par_chunks_mut(WORK)
        .zip(places.par_chunks(WORK))
        .finely()
        .for_each(|(out, places)| {
            for (at, out) in out.iter_mut().enumerate() {
                prefetch(values, places.get(at + LOOKAHEAD).copied().unwrap_or(0));
                *out = values[places[at]];
            }
        });
}

/// How many of `pieces` of work add to one copy of a table of `rows` rows, given `additions` in all.
/// Each copy can have a thread, but must be cleared and added up. It depends on the input alone.
pub fn pieces_per_copy(pieces: usize, additions: usize, rows: usize) -> usize {
    let copies = (additions / (ADDITIONS_PER_ROW * rows.max(1))).clamp(2, MAX_COPIES);
    pieces.div_ceil(1 << copies.ilog2()).max(1)
}
