//! A parallel counting sort of entries by row. Each thread sees all entries, and takes those of its
//! own rows, so their order within a row is kept.

use rayon::prelude::*;

use super::running_total;
use crate::kernel::{Real, prefetch, split_by, zeroed};

/// Entries that are gathered before they are placed, so that their cache misses overlap.
const BATCH: usize = 256;
/// More threads would spend most of their time on the entries of others.
const MAX_PARTS: usize = 8;
/// Fewer entries are not worth a thread.
const LEAST_SHARE: usize = 100_000;

/// Takes entries for some consecutive rows, and ignores the rest.
pub(super) struct Sieve<'a, T> {
    first: u32,
    /// For each row, its next free place; or its count, while `columns` is empty.
    next: &'a mut [usize],
    columns: &'a mut [u32],
    values: &'a mut [T],
    batch: [(u32, u32, T); BATCH],
    len: usize,
}

impl<'a, T: Real> Sieve<'a, T> {
    fn run(
        first: usize,
        next: &'a mut [usize],
        (columns, values): (&'a mut [u32], &'a mut [T]),
        entries: &impl Fn(&mut Sieve<'_, T>),
    ) {
        let mut sieve = Self {
            first: first as u32,
            next,
            columns,
            values,
            batch: [Default::default(); BATCH],
            len: 0,
        };
        entries(&mut sieve);
        sieve.flush();
    }

    /// Takes `(row, column, value)` triples.
    #[inline]
    pub(super) fn extend(&mut self, entries: impl Iterator<Item = (u32, u32, T)>) {
        let (first, rows, mut len) = (self.first, self.next.len(), self.len);
        entries.for_each(|(row, column, value)| {
            // Whose row it is cannot be predicted, so this avoids a branch on it.
            let row = row.wrapping_sub(first);
            self.batch[len % BATCH] = (row, column, value);
            len += usize::from((row as usize) < rows);
            if len == BATCH {
                self.len = std::mem::take(&mut len);
                self.flush();
            }
        });
        self.len = len;
    }

    #[inline(never)]
    fn flush(&mut self) {
        let (batch, mut places) = (&self.batch[..std::mem::take(&mut self.len)], [0; BATCH]);
        if self.columns.is_empty() {
            return batch
                .iter()
                .for_each(|entry| self.next[entry.0 as usize] += 1);
        }
        for (place, entry) in places.iter_mut().zip(batch) {
            *place = self.next[entry.0 as usize];
            self.next[entry.0 as usize] += 1;
            prefetch(self.columns, *place);
        }
        places
            .iter()
            .zip(batch)
            .for_each(|(&place, entry)| self.columns[place] = entry.1);
        if !self.values.is_empty() {
            places
                .iter()
                .zip(batch)
                .for_each(|(&place, entry)| self.values[place] = entry.2);
        }
    }
}

/// Returns where each row starts, with the columns and the values of about `count` entries. The
/// values stay 0 unless they are `wanted`.
pub(super) fn scatter<T: Real>(
    rows: usize,
    count: usize,
    wanted: bool,
    entries: impl Fn(&mut Sieve<'_, T>) + Sync,
) -> (Vec<usize>, (Vec<u32>, Vec<T>)) {
    let parts = rayon::current_num_threads()
        .min(MAX_PARTS)
        .min(1 + count / LEAST_SHARE);
    let (mut next, share) = (zeroed(rows), rows.div_ceil(parts).max(1));
    next.par_chunks_mut(share)
        .enumerate()
        .for_each(|(part, counts)| Sieve::run(part * share, counts, (&mut [], &mut []), &entries));
    let offsets = running_total(next.iter().copied());

    let total = offsets[rows];
    let bounds = Vec::from_iter(
        (0..=parts).map(|part| offsets.partition_point(|&offset| offset < total * part / parts)),
    );
    let lengths = |wanted: bool| {
        bounds
            .windows(2)
            .map(|ends| offsets[ends[1]] - offsets[ends[0]])
            .map(move |length| length * usize::from(wanted))
    };
    let (mut columns, mut values) = (zeroed(total), zeroed(total));
    let pieces = (
        &bounds[..parts],
        split_by(&mut next, bounds.windows(2).map(|ends| ends[1] - ends[0])),
        split_by(&mut columns, lengths(true)),
        split_by(&mut values, lengths(wanted)),
    );
    pieces
        .into_par_iter()
        .for_each(|(&first, next, columns, values)| {
            next.iter_mut()
                .zip(&offsets[first..])
                .for_each(|(next, offset)| *next = offset - offsets[first]);
            Sieve::run(first, next, (columns, values), &entries);
        });
    (offsets, (columns, values))
}
