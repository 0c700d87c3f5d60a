//! Building sparse matrices: from checked lists of entries, or a row at a time.

use rayon::prelude::*;

use super::Csr;
use super::csr::running_counts;
use crate::error::ensure;
use crate::kernel::{Real, split_by, work_ranges, zeroed};
use crate::{Error, Result};

/// The most nodes that one graph, or one side of it, may have.
pub const MAX_NODES: usize = 500_000_000;

/// Which weights an input may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signs {
    /// Zero or more.
    NonNegative,
    /// Any finite number.
    Any,
}

/// Takes the entries of one row for [`Csr::build`].
#[derive(Debug)]
pub struct RowWriter<'a, T = f64> {
    columns: &'a mut [u32],
    values: &'a mut [T],
    len: usize,
}

impl<T> RowWriter<'_, T> {
    /// Appends an entry.
    #[inline]
    pub fn push(&mut self, column: u32, value: T) {
        (self.columns[self.len], self.values[self.len]) = (column, value);
        self.len += 1;
    }
}

impl<T: Real> Csr<T> {
    /// Builds the rows in parallel. `room` is the running total of the most entries that each can
    /// have, and also stands for its work.
    pub fn build<W>(
        column_count: usize,
        room: &[usize],
        scratch: impl Fn() -> W + Sync + Send,
        fill: impl Fn(&mut W, usize, &mut RowWriter<'_, T>) + Sync + Send,
    ) -> Self {
        let ranges = work_ranges(room);
        let lengths = || ranges.iter().map(|rows| room[rows.end] - room[rows.start]);
        let capacity = room[room.len() - 1];
        let (mut columns, mut values) = (zeroed(capacity), zeroed(capacity));
        let mut offsets = vec![0; room.len()];
        let pieces = (
            &ranges,
            split_by(&mut offsets[1..], ranges.iter().map(|rows| rows.len())),
            split_by(&mut columns, lengths()),
            split_by(&mut values, lengths()),
        );
        pieces
            .into_par_iter()
            .for_each_init(scratch, |scratch, (rows, ends, columns, values)| {
                let mut writer = RowWriter {
                    columns,
                    values,
                    len: 0,
                };
                for (row, end) in rows.clone().zip(ends) {
                    fill(scratch, row, &mut writer);
                    *end = writer.len;
                }
            });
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

impl Csr {
    /// Checks `(row, column, value)` triples, adds up repeats, drops zeros and sorts the rows.
    pub fn from_entries(
        rows: usize,
        columns: usize,
        entries: impl IntoIterator<Item = (u32, u32, f64)>,
        signs: Signs,
    ) -> Result<Self> {
        assemble([rows, columns], entries.into_iter().collect(), signs, false)
    }

    /// As [`from_entries`](Self::from_entries), with each edge stored in both directions.
    pub fn from_edges(
        nodes: usize,
        edges: impl IntoIterator<Item = (u32, u32, f64)>,
        signs: Signs,
    ) -> Result<Self> {
        assemble([nodes, nodes], edges.into_iter().collect(), signs, true)
    }
}

pub(super) fn ensure_node_count(nodes: usize) -> Result<()> {
    ensure(
        nodes <= MAX_NODES,
        "nodes",
        nodes,
        format_args!("at most {MAX_NODES}"),
    )
}

fn check((u, v, weight): (u32, u32, f64), shape: [usize; 2], signs: Signs) -> Result<()> {
    for (node, nodes) in [(u as usize, shape[0]), (v as usize, shape[1])] {
        if node >= nodes {
            return Err(Error::NodeOutOfRange { node, nodes });
        }
    }
    if !weight.is_finite() {
        return Err(Error::NonFiniteWeight { u, v, weight });
    }
    if weight < 0.0 && signs == Signs::NonNegative {
        return Err(Error::NegativeWeight { u, v, weight });
    }
    Ok(())
}

fn assemble(
    shape: [usize; 2],
    entries: Vec<(u32, u32, f64)>,
    signs: Signs,
    mirror: bool,
) -> Result<Csr> {
    shape.into_iter().try_for_each(ensure_node_count)?;
    entries
        .iter()
        .try_for_each(|&entry| check(entry, shape, signs))?;
    let (offsets, by_row) = sort_by_row(shape[0], &entries, mirror);
    drop(entries);
    let matrix: Csr = Csr::build(
        shape[1],
        &offsets,
        Vec::new,
        |row: &mut Vec<(u32, f64)>, i, out| {
            row.clear();
            row.extend(&by_row[offsets[i]..offsets[i + 1]]);
            row.sort_unstable_by_key(|entry| entry.0);
            for repeats in row.chunk_by_mut(|a, b| a.0 == b.0) {
                // Adding in order of size makes the sum independent of the order of the input.
                repeats.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
                let sum: f64 = repeats.iter().map(|entry| entry.1).sum();
                if sum != 0.0 {
                    out.push(repeats[0].0, sum);
                }
            }
        },
    );
    if !matrix.largest().is_finite() {
        matrix
            .entries()
            .try_for_each(|entry| check(entry, shape, signs))?;
    }
    Ok(matrix)
}

/// A counting sort. Each thread reads all entries and places those of its own rows.
fn sort_by_row(
    rows: usize,
    entries: &[(u32, u32, f64)],
    mirror: bool,
) -> (Vec<usize>, Vec<(u32, f64)>) {
    let mirrored = entries
        .iter()
        .filter(|(u, v, _)| mirror && u != v)
        .map(|entry| entry.1);
    let offsets = running_counts(rows, entries.iter().map(|entry| entry.0).chain(mirrored));
    let total = offsets[rows];
    let parts = rayon::current_num_threads().min(8).min(1 + total / 100_000);
    let bound = |part: usize| offsets.partition_point(|&offset| offset < total * part / parts);
    let mut by_row = zeroed(total);
    let lengths = (0..parts).map(|part| offsets[bound(part + 1)] - offsets[bound(part)]);
    split_by(&mut by_row, lengths)
        .into_par_iter()
        .enumerate()
        .for_each(|(part, piece)| {
            let first = bound(part);
            let mut next: Vec<_> = offsets[first..bound(part + 1)]
                .iter()
                .map(|o| o - offsets[first])
                .collect();
            let mut place = |row: u32, entry| {
                if let Some(slot) = next.get_mut((row as usize).wrapping_sub(first)) {
                    piece[*slot] = entry;
                    *slot += 1;
                }
            };
            for &(u, v, weight) in entries {
                place(u, (v, weight));
                if mirror && u != v {
                    place(v, (u, weight));
                }
            }
        });
    (offsets, by_row)
}
