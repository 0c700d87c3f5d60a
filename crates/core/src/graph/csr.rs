//! The sparse matrix behind every graph.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::SparseView;
use crate::kernel::{
    Balance, LINE, LOOKAHEAD, NEAR_BYTES, Real, collected, prefetch, prefetch_all, reserved,
    split_by, work_ranges, zeroed,
};

/// Where the entries are. Matrices that differ only in their values share it.
#[derive(Debug, PartialEq)]
struct Pattern {
    offsets: Vec<usize>,
    columns: Vec<u32>,
    column_count: usize,
    work_ranges: Vec<Range<usize>>,
}

/// The value of every entry, and what has been found out about them, which is not compared or shown.
#[derive(Clone, Default)]
struct Values<T> {
    list: Vec<T>,
    magnitudes: OnceLock<[f64; 2]>,
}

impl<T> Values<T> {
    fn shared(list: Vec<T>) -> Arc<Self> {
        let magnitudes = OnceLock::new();
        Arc::new(Self { list, magnitudes })
    }
}

impl<T: fmt::Debug> fmt::Debug for Values<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.list.fmt(f)
    }
}

impl<T: PartialEq> PartialEq for Values<T> {
    fn eq(&self, other: &Self) -> bool {
        self.list == other.list
    }
}

/// A matrix in compressed sparse row form. It is immutable, and cloning it copies nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Csr<T = f64> {
    pattern: Arc<Pattern>,
    values: Arc<Values<T>>,
}

impl<T: Real> Csr<T> {
    /// Wraps arrays in which row `i` is the range `offsets[i]..offsets[i + 1]`.
    pub fn from_parts(
        column_count: usize,
        offsets: Vec<usize>,
        columns: Vec<u32>,
        values: Vec<T>,
    ) -> Self {
        debug_assert_eq!(
            (offsets.last(), columns.len()),
            (Some(&values.len()), values.len())
        );
        let work_ranges = work_ranges(&offsets);
        let pattern = Arc::new(Pattern {
            offsets,
            columns,
            column_count,
            work_ranges,
        });
        Self {
            pattern,
            values: Values::shared(values),
        }
    }

    /// The number of rows.
    #[inline]
    pub fn row_count(&self) -> usize {
        self.pattern.offsets.len() - 1
    }

    /// The number of columns.
    #[inline]
    pub fn column_count(&self) -> usize {
        self.pattern.column_count
    }

    /// The number of stored entries.
    #[inline]
    pub fn entry_count(&self) -> usize {
        self.values().len()
    }

    /// Where each row starts, and where the last one ends.
    #[inline]
    pub fn offsets(&self) -> &[usize] {
        &self.pattern.offsets
    }

    /// The column of every entry.
    #[inline]
    pub fn columns(&self) -> &[u32] {
        &self.pattern.columns
    }

    /// The value of every entry.
    #[inline]
    pub fn values(&self) -> &[T] {
        &self.values.list
    }

    /// The positions of a row's entries.
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.pattern.offsets[row]..self.pattern.offsets[row + 1]
    }

    /// The columns of a row's entries.
    #[inline]
    pub fn columns_of(&self, row: usize) -> &[u32] {
        &self.columns()[self.span(row)]
    }

    /// The values of a row's entries.
    #[inline]
    pub fn values_of(&self, row: usize) -> &[T] {
        &self.values()[self.span(row)]
    }

    /// A row's entries as `(column, value)`.
    #[inline]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (u32, T)> + Clone + '_ {
        self.columns_of(row)
            .iter()
            .copied()
            .zip(self.values_of(row).iter().copied())
    }

    /// As [`row`](Self::row), in a pass over the rows that looks up each column in `table`. What it
    /// will look up soon is requested meanwhile.
    #[inline(always)]
    pub fn row_requesting<'a, U>(
        &'a self,
        row: usize,
        table: &'a [U],
    ) -> impl ExactSizeIterator<Item = (u32, T)> + 'a {
        self.request_rows_after(row);
        let (own, ahead) = (
            self.row(row),
            self.columns_ahead(self.span(row), LOOKAHEAD / 2),
        );
        own.zip(ahead).map(move |(entry, &soon)| {
            if size_of_val(table) > NEAR_BYTES {
                prefetch(table, soon as usize);
            }
            entry
        })
    }

    /// Requests the entries that a pass reaches some rows after `row`. The processor does not foresee
    /// them if the pass takes turns between matrices, or goes through a row twice.
    #[inline(always)]
    pub fn request_rows_after(&self, row: usize) {
        let soon = self.offsets()[row] + 2 * LOOKAHEAD;
        prefetch(self.offsets(), row + LOOKAHEAD / 2);
        for line in 0..2 {
            prefetch(self.columns(), soon + line * LINE / size_of::<u32>());
        }
        for line in 0..size_of::<T>() / 2 {
            prefetch(self.values(), soon + line * LINE / size_of::<T>());
        }
    }

    /// The columns so many entries after `span`, or near the end those of `span` itself.
    #[inline(always)]
    pub(crate) fn columns_ahead(&self, span: Range<usize>, distance: usize) -> &[u32] {
        let ahead = self
            .columns()
            .get(span.start + distance..span.end + distance);
        ahead.unwrap_or_else(|| &self.columns()[span])
    }

    /// As [`row`](Self::row), but a row that does not exist is empty.
    pub fn row_or_empty(&self, row: u32) -> impl Iterator<Item = (u32, T)> + '_ {
        ((row as usize) < self.row_count())
            .then(|| self.row(row as usize))
            .into_iter()
            .flatten()
    }

    /// All entries as `(row, column, value)`.
    pub fn entries(&self) -> impl Iterator<Item = (u32, u32, T)> + '_ {
        (0..self.row_count()).flat_map(|i| self.row(i).map(move |(j, value)| (i as u32, j, value)))
    }

    /// The column of the entry that a pass reaches a wait for memory after the entry `at`, or 0.
    #[inline(always)]
    pub fn column_ahead(&self, at: usize) -> usize {
        self.columns()
            .get(at + LOOKAHEAD / 2)
            .map_or(0, |&soon| soon as usize)
    }

    /// Requests the start of a row that will be read soon.
    #[inline]
    pub fn prefetch_row(&self, row: usize) {
        prefetch_all(self.columns_of(row));
        prefetch_all(self.values_of(row));
    }

    /// Requests the short rows of `other` that a product will need soon after the entry `at`: first
    /// where they start, and once that has arrived, their entries.
    #[inline]
    pub fn prefetch_product(&self, at: usize, other: &Self) {
        prefetch(other.offsets(), self.column_ahead(at + LOOKAHEAD / 2));
        let span = other.span(self.column_ahead(at));
        for end in [span.start, span.end.wrapping_sub(1)] {
            prefetch(other.columns(), end);
            prefetch(other.values(), end);
        }
    }

    /// Ranges of rows with about equal work.
    pub fn work_ranges(&self) -> &[Range<usize>] {
        &self.pattern.work_ranges
    }

    /// Computes one value for each row, in parallel.
    pub fn map_rows<R: Send>(&self, value: impl Fn(usize) -> R + Sync + Send) -> Vec<R> {
        let rows_per_piece = self.row_count().div_ceil(self.work_ranges().len().max(1));
        let rows = (0..self.row_count())
            .into_par_iter()
            .finely()
            .with_min_len(rows_per_piece);
        collected(rows.map(value))
    }

    /// The same pattern with other values, which `fill` writes a row at a time, in parallel.
    pub fn refill<U: Real, W: Send>(
        &self,
        scratch: impl Fn() -> W + Sync + Send,
        fill: impl Fn(&mut W, usize, &mut [U]) + Sync + Send,
    ) -> Csr<U> {
        let mut values = zeroed(self.entry_count());
        self.visit_rows(&mut values, scratch, fill);
        self.with_values(values)
    }

    /// The values, to be changed. They are copied first if another matrix shares them.
    pub fn values_mut(&mut self) -> &mut [T] {
        let values = Arc::make_mut(&mut self.values);
        values.magnitudes.take();
        &mut values.list
    }

    /// Where the least and the largest magnitude are kept once they are known.
    pub(super) fn known_magnitudes(&self) -> &OnceLock<[f64; 2]> {
        &self.values.magnitudes
    }

    /// Splits `items`, which has one for each entry, by the [`work_ranges`](Self::work_ranges).
    pub fn split_entries<'a, U>(&self, items: &'a mut [U]) -> Vec<&'a mut [U]> {
        let entries = |rows: &Range<usize>| self.offsets()[rows.end] - self.offsets()[rows.start];
        split_by(items, self.work_ranges().iter().map(entries))
    }

    /// Hands `visit` each row's part of `items`, which has one for each entry, in parallel.
    pub fn visit_rows<U: Send, W: Send>(
        &self,
        items: &mut [U],
        scratch: impl Fn() -> W + Sync + Send,
        visit: impl Fn(&mut W, usize, &mut [U]) + Sync + Send,
    ) {
        let offsets = self.offsets();
        let pieces = self
            .split_entries(items)
            .into_par_iter()
            .zip(self.work_ranges());
        pieces.for_each_reusing(scratch, |scratch, (piece, rows)| {
            let base = offsets[rows.start];
            for i in rows.clone() {
                visit(
                    scratch,
                    i,
                    &mut piece[offsets[i] - base..offsets[i + 1] - base],
                );
            }
        });
    }

    /// The same pattern with the values of `other`, which are not copied.
    pub(super) fn sharing_values(self, other: &Self) -> Self {
        Self {
            values: Arc::clone(&other.values),
            ..self
        }
    }

    /// The same pattern with the given values.
    pub fn with_values<U>(&self, values: Vec<U>) -> Csr<U> {
        assert_eq!(values.len(), self.entry_count());
        Csr {
            pattern: Arc::clone(&self.pattern),
            values: Values::shared(values),
        }
    }

    /// The same pattern with each value replaced by `value(row, column, old)`.
    pub fn map<U: Real>(&self, value: impl Fn(usize, usize, T) -> U + Sync + Send) -> Csr<U> {
        self.refill(
            || (),
            |(), i, out| {
                for (out, (j, old)) in out.iter_mut().zip(self.row(i)) {
                    *out = value(i, j as usize, old);
                }
            },
        )
    }

    /// `diag(left)·self·diag(right)`, with `round` applied to each entry.
    pub fn scaled<U: Real>(
        &self,
        left: &[f64],
        right: &[f64],
        round: impl Fn(f64) -> U + Sync + Send,
    ) -> Csr<U> {
        self.refill(
            || (),
            |(), i, out| {
                let (left, right) = (left[i], right);
                for (out, (j, value)) in out.iter_mut().zip(self.row_requesting(i, right)) {
                    *out = round(value.to_f64() * (left * right[j as usize]));
                }
            },
        )
    }

    /// `diag(scales)·self·diag(scales)`, in place unless the values are shared.
    pub fn into_scaled(mut self, scales: &[f64]) -> Self {
        let mut values = Arc::unwrap_or_clone(std::mem::take(&mut self.values)).list;
        self.visit_rows(
            &mut values,
            || (),
            |(), i, values| {
                for (value, (at, &j)) in values.iter_mut().zip(self.span(i).zip(self.columns_of(i)))
                {
                    prefetch(scales, self.column_ahead(at));
                    *value = T::from_f64(value.to_f64() * (scales[i] * scales[j as usize]));
                }
            },
        );
        Self {
            values: Values::shared(values),
            ..self
        }
    }

    /// The sum of each row.
    pub fn row_sums(&self) -> Vec<f64> {
        self.map_rows(|i| {
            self.values_of(i)
                .iter()
                .fold(0.0, |sum, value| sum + value.to_f64())
        })
    }

    /// The sum of each column.
    pub fn column_sums(&self) -> Vec<f64> {
        let mut sums = zeroed(self.column_count());
        for (at, (&j, value)) in self.columns().iter().zip(self.values()).enumerate() {
            prefetch(&sums, self.column_ahead(at + LOOKAHEAD));
            sums[j as usize] += value.to_f64();
        }
        sums
    }

    /// The product with one vector.
    pub fn times(&self, x: &[f64]) -> Vec<f64> {
        self.map_rows(|i| {
            self.row_requesting(i, x)
                .map(|(j, value)| value.to_f64() * x[j as usize])
                .sum()
        })
    }
}

impl Csr {
    /// The matrix with a 1 in column `labels[i]` of each row `i`.
    pub fn indicator(labels: &[u32], columns: usize) -> Self {
        let n = labels.len();
        Self::from_parts(columns, (0..=n).collect(), labels.to_vec(), vec![1.0; n])
    }

    /// The entry at a position, or 0. Rows must be sorted.
    pub fn get(&self, row: usize, column: u32) -> f64 {
        self.columns_of(row)
            .binary_search(&column)
            .map_or(0.0, |at| self.values_of(row)[at])
    }

    /// Borrows the matrix as a sprs one. Rows must be sorted.
    pub fn view(&self) -> SparseView<'_> {
        let shape = (self.row_count(), self.column_count());
        SparseView::new(shape, self.offsets(), self.columns(), self.values())
    }
}

/// Returns 0 and then the sum so far after each of `lengths`.
pub fn running_total(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let totals = lengths.scan(0, |total, length| {
        *total += length;
        Some(*total)
    });
    let mut all = reserved(totals.size_hint().1.unwrap_or(0) + 1);
    all.push(0);
    all.extend(totals);
    all
}

/// Returns where each of `count` keys would start if `keys` were sorted.
pub(super) fn running_counts(count: usize, keys: impl Iterator<Item = u32>) -> Vec<usize> {
    let mut counts = vec![0; count];
    keys.for_each(|key| counts[key as usize] += 1);
    running_total(counts.into_iter())
}
