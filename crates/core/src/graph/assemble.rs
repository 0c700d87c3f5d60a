//! Building a sparse matrix from unchecked lists of entries.

use std::ops::Range;

use rayon::prelude::*;

use super::csr::running_counts;
use super::scatter::{Entries, scatter};
use super::{Csr, RowWriter};
use crate::error::ensure;
use crate::kernel::{reserved, zeroed};
use crate::{Error, Result};

/// The most nodes that one graph, or one side of it, may have.
pub const MAX_NODES: usize = 500_000_000;

/// Which weights an input may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowed {
    /// Zero or more.
    NonNegative,
    /// Any finite number.
    Any,
}

/// `(row, column, value)` triples, which take half the memory while all values are 1.
#[derive(Clone, Debug, Default)]
pub struct EdgeList {
    /// The rows and the columns.
    pub ends: Vec<[u32; 2]>,
    /// Empty, or one for each entry.
    weights: Vec<f64>,
}

impl EdgeList {
    /// An empty list with room for `capacity` entries.
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            ends: reserved(capacity),
            weights: Vec::new(),
        }
    }

    /// Appends an entry.
    #[inline(always)]
    pub fn push(&mut self, (u, v, weight): (u32, u32, f64)) {
        if !self.weights.is_empty() {
            self.weights.push(weight);
        } else if weight != 1.0 {
            self.start_weights(weight);
        }
        self.ends.push([u, v]);
    }

    #[cold]
    fn start_weights(&mut self, first: f64) {
        self.weights = reserved(self.ends.capacity());
        self.weights
            .extend(std::iter::repeat_n(1.0, self.ends.len()).chain([first]));
    }

    /// As [`scatter`], for entries that come row by row.
    fn in_rows(&self, rows: usize) -> (Vec<usize>, (Vec<u32>, Vec<f64>)) {
        let offsets = running_counts(rows, self.ends.iter().map(|ends| ends[0]));
        let (mut columns, mut values) = (reserved(self.ends.len()), zeroed(self.ends.len()));
        columns.extend(self.ends.iter().map(|ends| ends[1]));
        values[..self.weights.len()].copy_from_slice(&self.weights);
        (offsets, (columns, values))
    }

    /// The least and the greatest value.
    pub fn weight_range(&self) -> (f64, f64) {
        let unstored = (self.weights.len() < self.ends.len()).then_some(&1.0);
        self.weights
            .iter()
            .chain(unstored)
            .fold((f64::MAX, f64::MIN), |(least, most), &weight| {
                (least.min(weight), most.max(weight))
            })
    }

    /// The entries, in the order in which they came.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32, f64)> + '_ {
        self.stretch(0..self.ends.len())
    }

    #[inline]
    fn stretch(&self, places: Range<usize>) -> impl Iterator<Item = (u32, u32, f64)> + '_ {
        self.ends[places.clone()]
            .iter()
            .zip(places)
            .map(|(&[u, v], at)| (u, v, self.weights.get(at).copied().unwrap_or(1.0)))
    }
}

impl FromIterator<(u32, u32, f64)> for EdgeList {
    fn from_iter<I: IntoIterator<Item = (u32, u32, f64)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let mut list = Self::with_capacity(entries.size_hint().0);
        entries.for_each(|entry| list.push(entry));
        list
    }
}

/// Lists one after the other, with each entry's mirror image too if they are `mirrored`.
struct Listed<'a> {
    lists: &'a [&'a EdgeList],
    mirrored: bool,
}

impl Entries<f64> for Listed<'_> {
    fn len(&self) -> usize {
        self.lists.iter().map(|list| list.ends.len()).sum()
    }

    #[inline(always)]
    fn for_each(&self, items: Range<usize>, mut visit: impl FnMut(u32, u32, f64)) {
        let mut first = 0;
        for list in self.lists {
            let own = |item: usize| item.saturating_sub(first).min(list.ends.len());
            // In this order, a sorted triangle gives sorted rows.
            for (u, v, weight) in list.stretch(own(items.start)..own(items.end)) {
                visit(u, v, weight);
                if self.mirrored && u != v {
                    visit(v, u, weight);
                }
            }
            first += list.ends.len();
        }
    }
}

impl Csr {
    /// Checks `(row, column, value)` triples, adds up repeats, drops zeros and sorts the rows.
    pub fn from_entries(
        rows: usize,
        columns: usize,
        entries: impl IntoIterator<Item = (u32, u32, f64)>,
        allowed: Allowed,
    ) -> Result<Self> {
        Self::from_lists(
            rows,
            Some(columns),
            &[&entries.into_iter().collect()],
            allowed,
        )
    }

    /// As [`from_entries`](Self::from_entries), with each edge stored in both directions.
    pub fn from_edges(
        nodes: usize,
        edges: impl IntoIterator<Item = (u32, u32, f64)>,
        allowed: Allowed,
    ) -> Result<Self> {
        Self::from_lists(nodes, None, &[&edges.into_iter().collect()], allowed)
    }

    /// As [`from_entries`](Self::from_entries) or, without a number of `columns`, as
    /// [`from_edges`](Self::from_edges).
    pub fn from_lists(
        rows: usize,
        columns: Option<usize>,
        lists: &[&EdgeList],
        allowed: Allowed,
    ) -> Result<Self> {
        let shape = [rows, columns.unwrap_or(rows)];
        shape.into_iter().try_for_each(ensure_node_count)?;
        lists
            .par_iter()
            .map(|list| {
                list.iter()
                    .try_for_each(|entry| check(entry, shape, allowed))
            })
            .find_first(Result::is_err)
            .transpose()?;

        let weighted = lists.iter().any(|list| !list.weights.is_empty());
        let (offsets, arrays) = match (lists, columns) {
            ([list], Some(_)) if list.ends.is_sorted_by_key(|ends| ends[0]) => list.in_rows(rows),
            _ => scatter(
                rows,
                &Listed {
                    lists,
                    mirrored: columns.is_none(),
                },
                weighted,
            ),
        };
        let matrix = Self::rebuild(shape[1], &offsets, arrays, Vec::new, |row, i, out| {
            tidy(offsets[i]..offsets[i + 1], weighted, row, out)
        });
        if weighted && !matrix.largest().is_finite() {
            matrix
                .entries()
                .try_for_each(|entry| check(entry, shape, allowed))?;
        }
        Ok(matrix)
    }
}

/// Sorts the row that stands at `span`, adds up its repeats and drops its zeros.
fn tidy(span: Range<usize>, weighted: bool, row: &mut Vec<(u32, f64)>, out: &mut RowWriter<'_>) {
    let (columns, values) = out.old(span.clone());
    let rises = |columns: &[u32]| {
        columns
            .windows(2)
            .fold(true, |rises, pair| rises & (pair[0] < pair[1]))
    };
    if !weighted {
        values.fill(1.0);
        if !rises(columns) {
            columns.sort_unstable();
        }
    }
    if rises(columns) && !(weighted && values.contains(&0.0)) {
        return out.keep(span);
    }
    row.clear();
    row.extend(columns.iter().copied().zip(values.iter().copied()));
    row.sort_unstable_by_key(|entry| entry.0);
    for repeats in row.chunk_by_mut(|a, b| a.0 == b.0) {
        // Adding in order of size makes the sum independent of the order of the input.
        repeats.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        let sum: f64 = repeats.iter().map(|entry| entry.1).sum();
        if sum != 0.0 {
            out.push(repeats[0].0, sum);
        }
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

#[inline]
fn check((u, v, weight): (u32, u32, f64), shape: [usize; 2], allowed: Allowed) -> Result<()> {
    for (node, nodes) in [(u as usize, shape[0]), (v as usize, shape[1])] {
        if node >= nodes {
            return Err(Error::NodeOutOfRange { node, nodes });
        }
    }
    if !weight.is_finite() {
        return Err(Error::NonFiniteWeight { u, v, weight });
    }
    if weight < 0.0 && allowed == Allowed::NonNegative {
        return Err(Error::NegativeWeight { u, v, weight });
    }
    Ok(())
}
