//! Sparse matrices from others: parts, sums, products and contractions.

use super::csr::running_counts;
use super::{Accumulator, Csr, running_total};
use crate::fit::UNASSIGNED;

/// Whether a contraction keeps the weight inside each group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loops {
    /// As the diagonal.
    Keep,
    /// Not at all.
    Drop,
}

impl Csr {
    /// Keeps the entries for which `change(row, column, value)` gives a new value.
    pub fn filter_map(&self, change: impl Fn(usize, u32, f64) -> Option<f64> + Sync) -> Self {
        Self::build(
            self.column_count(),
            self.offsets(),
            || (),
            |(), i, out| {
                for (j, value) in self.row(i) {
                    if let Some(value) = change(i, j, value) {
                        out.push(j, value);
                    }
                }
            },
        )
    }

    /// The rows `rows`, in that order.
    pub fn select_rows(&self, rows: &[u32]) -> Self {
        if rows.iter().copied().eq(0..self.row_count() as u32) {
            return self.clone();
        }
        let columns = self.column_count();
        self.select(rows, &Vec::from_iter(0..columns as u32), columns)
    }

    /// The rows `rows`, in that order, with column `j` renamed `position[j]`, or dropped where
    /// that is [`UNASSIGNED`].
    pub fn select(&self, rows: &[u32], position: &[u32], column_count: usize) -> Self {
        let room = running_total(rows.iter().map(|&i| self.span(i as usize).len()));
        Self::build(
            column_count,
            &room,
            || (),
            |(), at, out| {
                if let Some(&soon) = rows.get(at + 8) {
                    self.prefetch_row(soon as usize);
                }
                for (j, value) in self.row(rows[at] as usize) {
                    if position[j as usize] != UNASSIGNED {
                        out.push(position[j as usize], value);
                    }
                }
            },
        )
    }

    /// The same rows, sorted, with column `j` renamed `position[j]`, or dropped where that is
    /// [`UNASSIGNED`].
    pub fn rename_columns(&self, position: &[u32], column_count: usize) -> Self {
        Self::build(column_count, self.offsets(), Vec::new, |row, i, out| {
            row.clear();
            row.extend(
                self.row(i)
                    .map(|(j, value)| (position[j as usize], value))
                    .filter(|entry| entry.0 != UNASSIGNED),
            );
            row.sort_unstable_by_key(|entry| entry.0);
            row.iter().for_each(|&(j, value)| out.push(j, value));
        })
    }

    /// The weighted sum of matrices of magnitudes, which have one shape. Rows come out sorted.
    pub fn weighted_sum(terms: &[(f64, &Self)]) -> Self {
        let (first, columns) = (terms[0].1, terms[0].1.column_count());
        let room = |i: usize| terms.iter().map(|(_, matrix)| matrix.offsets()[i]).sum();
        let room: Vec<usize> = (0..=first.row_count()).map(room).collect();
        Self::build(
            columns,
            &room,
            || Accumulator::new(columns),
            |sums, i, out| {
                for (weight, matrix) in terms {
                    sums.extend(matrix.row(i).map(|(j, value)| (j, weight * value)));
                }
                sums.sort();
                sums.drain(|j, sum| out.push(j, sum));
            },
        )
    }

    /// The product of two matrices of magnitudes, with sorted rows, and without the entries for
    /// which `keep(row, column)` fails. It takes [`product_work`](Self::product_work) steps.
    pub fn product(&self, other: &Self, keep: impl Fn(usize, u32) -> bool + Sync) -> Self {
        let columns = other.column_count();
        let room = running_total(
            self.product_work(other)
                .into_iter()
                .map(|work| work.min(columns)),
        );
        Self::build(
            columns,
            &room,
            || Accumulator::new(columns),
            |sums, i, out| {
                for (j, factor) in self.row(i) {
                    sums.extend(
                        other
                            .row(j as usize)
                            .map(|(column, value)| (column, factor * value)),
                    );
                }
                sums.sort();
                sums.drain(|column, sum| {
                    if keep(i, column) {
                        out.push(column, sum);
                    }
                });
            },
        )
    }

    /// For each row, the number of terms in its product with `other`.
    pub fn product_work(&self, other: &Self) -> Vec<usize> {
        self.map_rows(|i| {
            self.columns_of(i)
                .iter()
                .map(|&j| other.span(j as usize).len())
                .sum()
        })
    }

    /// Returns `PᵀAP` for a square matrix of magnitudes: the total weight between every two
    /// groups of nodes. Rows come out unsorted.
    pub fn contract(&self, labels: &[u32], count: usize, loops: Loops) -> Self {
        let groups = Groups::new(labels, count);
        let entries = |g| {
            groups
                .get(g)
                .iter()
                .map(|&i| self.span(i as usize).len())
                .sum::<usize>()
        };
        let room = running_total((0..count).map(entries));
        Self::build(
            count,
            &room,
            || Accumulator::new(count),
            |sums, group, out| {
                for at in groups.offsets[group]..groups.offsets[group + 1] {
                    if let Some(&soon) = groups.members.get(at + 6) {
                        self.prefetch_row(soon as usize);
                    }
                    let row = self.row(groups.members[at] as usize);
                    sums.extend(row.map(|(j, weight)| (labels[j as usize], weight)));
                }
                sums.drain(|other, sum| {
                    if other as usize != group || loops == Loops::Keep {
                        out.push(other, sum);
                    }
                });
            },
        )
    }
}

/// The nodes of each group, in rising order.
#[derive(Clone, Debug)]
pub struct Groups {
    offsets: Vec<usize>,
    members: Vec<u32>,
}

impl Groups {
    /// Sorts nodes by their labels, which are below `count`.
    pub fn new(labels: &[u32], count: usize) -> Self {
        let offsets = running_counts(count, labels.iter().copied());
        let (mut next, mut members) = (offsets.clone(), vec![0; labels.len()]);
        for (node, &label) in labels.iter().enumerate() {
            members[next[label as usize]] = node as u32;
            next[label as usize] += 1;
        }
        Self { offsets, members }
    }

    /// Where each group starts among all nodes, and where the last one ends.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// The nodes of one group.
    pub fn get(&self, group: usize) -> &[u32] {
        &self.members[self.offsets[group]..self.offsets[group + 1]]
    }
}
