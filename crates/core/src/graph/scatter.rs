//! A parallel, stable counting sort of entries by row.
//!
//! Sending each entry straight to its row would miss the cache every time. So entries are first
//! dealt into a few hundred bins of consecutive rows, and each bin is then sorted within the cache.

use std::ops::Range;

use rayon::prelude::*;

use super::running_total;
use crate::kernel::{Balance, Real, split_by, zeroed};

/// With more bins, the places at which they are being filled no longer stay in the cache.
const BINS: usize = 256;
/// Fewer entries are not worth a bin.
const LEAST_BIN: usize = 4096;
/// Fewer entries are not worth a thread.
const LEAST_SHARE: usize = 100_000;

/// `(row, column, value)` triples that can be walked through in stretches.
pub(super) trait Entries<T>: Sync {
    /// The number of items, each of which gives an entry or two.
    fn len(&self) -> usize;
    /// Hands over the entries of some items, in order.
    fn for_each(&self, items: Range<usize>, visit: impl FnMut(u32, u32, T));
}

/// Consecutive entries, with rows counted from the first of their bin.
struct Bin<'a, T> {
    rows: &'a mut [u16],
    columns: &'a mut [u32],
    /// Empty unless the values are wanted.
    values: &'a mut [T],
}

impl<T: Real> Bin<'_, T> {
    fn split(&mut self, sizes: impl Iterator<Item = usize> + Clone) -> Vec<Bin<'_, T>> {
        let per_entry = usize::from(!self.values.is_empty());
        let values = split_by(self.values, sizes.clone().map(|size| size * per_entry));
        let parts = split_by(self.rows, sizes.clone())
            .into_iter()
            .zip(split_by(self.columns, sizes));
        parts
            .zip(values)
            .map(|((rows, columns), values)| Bin {
                rows,
                columns,
                values,
            })
            .collect()
    }

    /// Sorts by row, and writes where each row ends, given that the bin starts at `first`.
    fn sort(self, first: usize, ends: &mut [usize], (columns, values): &mut (Vec<u32>, Vec<T>)) {
        self.rows.iter().for_each(|&row| ends[row as usize] += 1);
        let mut total = 0;
        ends.iter_mut()
            .for_each(|next| total += std::mem::replace(next, total));
        self.columns[..].clone_into(columns);
        self.values[..].clone_into(values);
        for (at, (&row, &column)) in self.rows.iter().zip(&*columns).enumerate() {
            let next = &mut ends[row as usize];
            self.columns[*next] = column;
            if let Some(&value) = values.get(at) {
                self.values[*next] = value;
            }
            *next += 1;
        }
        ends.iter_mut().for_each(|end| *end += first);
    }
}

/// Returns where each row starts, with the columns and the values. The values stay 0 unless they
/// are `wanted`.
pub(super) fn scatter<T: Real>(
    rows: usize,
    entries: &impl Entries<T>,
    wanted: bool,
) -> (Vec<usize>, (Vec<u32>, Vec<T>)) {
    let count = entries.len();
    let parts = rayon::current_num_threads().min(1 + count / LEAST_SHARE);
    let share = |part: usize| count * part / parts..count * (part + 1) / parts;
    let height = rows
        .div_ceil((count / LEAST_BIN).clamp(1, BINS))
        .next_power_of_two()
        .min(1 << u16::BITS);
    let (shift, bins) = (height.ilog2(), rows.div_ceil(height));

    let count_share = |part: usize| {
        let mut sizes = vec![0; bins];
        entries.for_each(share(part), |row, _, _| sizes[row as usize >> shift] += 1);
        sizes
    };
    let sizes: Vec<Vec<usize>> = (0..parts).into_par_iter().map(count_share).collect();
    let of_bin = |bin: usize| sizes.iter().map(move |sizes| sizes[bin]);
    let firsts = running_total((0..bins).map(|bin| of_bin(bin).sum()));

    let total = firsts[bins];
    let (mut local_rows, mut columns, mut values) = (zeroed(total), zeroed(total), zeroed(total));
    let mut all = Bin {
        rows: &mut local_rows,
        columns: &mut columns,
        values: &mut values[..total * usize::from(wanted)],
    };
    let mut by_part: Vec<Vec<_>> = (0..parts).map(|_| Vec::new()).collect();
    for (at, bin) in all
        .split((0..bins).flat_map(of_bin))
        .into_iter()
        .enumerate()
    {
        by_part[at % parts].push((0, bin));
    }
    by_part
        .into_par_iter()
        .enumerate()
        .for_each(|(part, mut bins)| {
            entries.for_each(share(part), |row, column, value| {
                let (next, bin) = &mut bins[row as usize >> shift];
                let at = std::mem::replace(next, *next + 1);
                (bin.rows[at], bin.columns[at]) = ((row as usize & (height - 1)) as u16, column);
                if let Some(place) = bin.values.get_mut(at) {
                    *place = value;
                }
            });
        });

    let mut offsets = zeroed(rows + 1);
    let whole_bins = all.split(firsts.windows(2).map(|ends| ends[1] - ends[0]));
    (
        whole_bins,
        &firsts[..bins],
        offsets[1..].par_chunks_mut(height),
    )
        .into_par_iter()
        // Where frequent columns come first, as words do, a few bins hold most of the work.
        .with_max_len(1)
        .for_each_reusing(Default::default, |scratch, (bin, &first, ends)| {
            bin.sort(first, ends, scratch)
        });
    (offsets, (columns, values))
}

#[test]
fn both_sorts_of_many_entries_match_a_stable_sort() {
    use super::{Allowed, Csr};
    let draw = |at: u64, below: u64| (crate::random::derive_seed(1, at) % below) as u32;
    for (n, count) in [(7, 30), (300, 250_000), (70_000, 250_000), (200_000, 50)] {
        let edges = Vec::from_iter(
            (0..count).map(|at| (draw(at, n), draw(!at, n), f64::from(1 + draw(at, 3)))),
        );
        let mut literal = std::collections::BTreeMap::new();
        edges
            .iter()
            .for_each(|&(u, v, weight)| *literal.entry((v, u)).or_insert(0.0) += weight);
        let matrix = Csr::from_entries(n as usize, n as usize, edges, Allowed::Any).unwrap();
        assert!(
            matrix
                .transpose()
                .entries()
                .eq(literal.into_iter().map(|((v, u), sum)| (v, u, sum)))
        );
    }
}
