//! Building a sparse matrix a row at a time.

use std::ops::Range;

use rayon::prelude::*;

use super::Csr;
use crate::kernel::{Balance, Real, split_by, work_ranges, zeroed};

/// Takes the entries of one row for [`Csr::build`].
#[derive(Debug)]
pub struct RowWriter<'a, T = f64> {
    columns: &'a mut [u32],
    values: &'a mut [T],
    len: usize,
    /// Where these slices start among all entries.
    first: usize,
}

impl<T> RowWriter<'_, T> {
    /// Appends an entry.
    #[inline]
    pub fn push(&mut self, column: u32, value: T) {
        (self.columns[self.len], self.values[self.len]) = (column, value);
        self.len += 1;
    }

    /// Appends several entries.
    #[inline(always)]
    pub(crate) fn extend(&mut self, columns: &[u32], values: impl Iterator<Item = T>) {
        let span = self.len..self.len + columns.len();
        self.columns[span.clone()].copy_from_slice(columns);
        self.values[span.clone()]
            .iter_mut()
            .zip(values)
            .for_each(|(out, value)| *out = value);
        self.len = span.end;
    }

    /// What stood at these places before [`Csr::rebuild`], until it is written over.
    pub(super) fn old(&mut self, span: Range<usize>) -> (&mut [u32], &mut [T]) {
        let span = span.start - self.first..span.end - self.first;
        (&mut self.columns[span.clone()], &mut self.values[span])
    }

    /// Appends the entries that stand at these places.
    pub(super) fn keep(&mut self, span: Range<usize>)
    where
        T: Copy,
    {
        let span = span.start - self.first..span.end - self.first;
        if span.start != self.len {
            self.columns.copy_within(span.clone(), self.len);
            self.values.copy_within(span.clone(), self.len);
        }
        self.len += span.len();
    }
}

impl<T: Real> Csr<T> {
    /// Builds the rows in parallel. `room` is the running total of the most entries that each can
    /// have, and also stands for its work.
    pub fn build<W: Send>(
        column_count: usize,
        room: &[usize],
        scratch: impl Fn() -> W + Sync + Send,
        fill: impl Fn(&mut W, usize, &mut RowWriter<'_, T>) + Sync + Send,
    ) -> Self {
        let capacity = room[room.len() - 1];
        Self::rebuild(
            column_count,
            room,
            (zeroed(capacity), zeroed(capacity)),
            scratch,
            fill,
        )
    }

    /// As [`build`](Self::build), in arrays that exist already.
    pub(super) fn rebuild<W: Send>(
        column_count: usize,
        room: &[usize],
        (mut columns, mut values): (Vec<u32>, Vec<T>),
        scratch: impl Fn() -> W + Sync + Send,
        fill: impl Fn(&mut W, usize, &mut RowWriter<'_, T>) + Sync + Send,
    ) -> Self {
        let ranges = work_ranges(room);
        let lengths = || ranges.iter().map(|rows| room[rows.end] - room[rows.start]);

        let mut offsets = zeroed(room.len());
        let pieces = (
            &ranges,
            split_by(&mut offsets[1..], ranges.iter().map(|rows| rows.len())),
            split_by(&mut columns, lengths()),
            split_by(&mut values, lengths()),
        );
        pieces.into_par_iter().for_each_reusing(
            scratch,
            |scratch, (rows, ends, columns, values)| {
                let mut writer = RowWriter {
                    columns,
                    values,
                    len: 0,
                    first: room[rows.start],
                };
                for (row, end) in rows.clone().zip(ends) {
                    fill(scratch, row, &mut writer);
                    *end = writer.len;
                }
            },
        );
        // Close the gaps between the pieces.
        let mut total = 0;
        for rows in ranges {
            let (start, len) = (room[rows.start], offsets[rows.end]);
            if start != total {
                columns.copy_within(start..start + len, total);
                values.copy_within(start..start + len, total);
            }
            offsets[rows.start + 1..=rows.end]
                .iter_mut()
                .for_each(|end| *end += total);
            total += len;
        }
        columns.truncate(total);
        values.truncate(total);
        columns.shrink_to_fit();
        values.shrink_to_fit();
        Self::from_parts(column_count, offsets, columns, values)
    }
}
