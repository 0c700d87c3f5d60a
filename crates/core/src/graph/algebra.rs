//! Sparse matrices from others: parts, sums, products and contractions.

use std::ops::Range;

use rayon::prelude::*;

use super::csr::running_counts;
use super::{Accumulator, Csr, RowWriter, running_total};
use crate::fit::UNASSIGNED;
use crate::kernel::{Balance, Real, pieces_per_copy, prefetch};

/// Up to this many groups, a table of all their pairs stays in the second-level cache.
const FEW_GROUPS: usize = 128;
/// Most entries of a row go to one sum. Keeping it in parts lets their additions overlap.
const STRANDS: usize = 4;

/// More labels no longer stay in the second-level cache.
pub(crate) const CACHED_LABELS: usize = 1 << 17;

/// Whether a contraction keeps the weight inside each group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loops {
    /// As the diagonal.
    Keep,
    /// Not at all.
    Drop,
}

impl<T: Real> Csr<T> {
    /// The rows `rows`, in that order.
    pub fn select_rows(&self, rows: &[u32]) -> Self {
        if rows.iter().copied().eq(0..self.row_count() as u32) {
            return self.clone();
        }
        let room = running_total(rows.iter().map(|&i| self.span(i as usize).len()));
        Self::build(
            self.column_count(),
            &room,
            || (),
            |(), at, out| {
                let row = self.listed_row(rows, at);
                out.extend(self.columns_of(row), self.values_of(row).iter().copied());
            },
        )
    }

    /// For each row, the number of terms in its product with `other`.
    pub fn product_work(&self, other: &Self) -> Vec<usize> {
        // The lengths fit a cache that the offsets may not.
        let lengths = other.map_rows(|j| other.span(j).len() as u32);
        self.map_rows(|i| {
            self.columns_of(i)
                .iter()
                .map(|&j| lengths[j as usize] as usize)
                .sum()
        })
    }

    /// Returns `rows[at]`, and requests a row that comes soon after it.
    #[inline]
    fn listed_row(&self, rows: &[u32], at: usize) -> usize {
        if let Some(&soon) = rows.get(at + 8) {
            self.prefetch_row(soon as usize);
        }
        rows[at] as usize
    }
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

    /// The rows `rows`, in that order, with column `j` renamed `position[j]`, or dropped where
    /// that is [`UNASSIGNED`].
    pub fn select(&self, rows: &[u32], position: &[u32], column_count: usize) -> Self {
        let room = running_total(rows.iter().map(|&i| self.span(i as usize).len()));
        Self::build(
            column_count,
            &room,
            || (),
            |(), at, out| {
                for (j, value) in self.row(self.listed_row(rows, at)) {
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

    /// The weighted sum of matrices of one shape. Rows come out sorted.
    pub fn weighted_sum(terms: &[(f64, &Self)]) -> Self {
        let (first, columns) = (terms[0].1, terms[0].1.column_count());
        let room = |i: usize| terms.iter().map(|(_, matrix)| matrix.offsets()[i]).sum();
        let room: Vec<usize> = (0..=first.row_count()).map(room).collect();
        Self::build(
            columns,
            &room,
            Default::default,
            |(keys, values): &mut (Vec<u64>, Vec<f64>), i, out| {
                keys.clear();
                values.clear();
                for (weight, matrix) in terms {
                    matrix.request_rows_after(i);
                    // The place in a key's low half fixes the order of the additions.
                    let columns = matrix.columns_of(i).iter().zip(values.len() as u64..);
                    keys.extend(columns.map(|(&j, at)| u64::from(j) << 32 | at));
                    values.extend(matrix.values_of(i).iter().map(|value| weight * value));
                }
                keys.sort_unstable();
                for repeats in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
                    let sum: f64 = repeats.iter().map(|&key| values[key as u32 as usize]).sum();
                    if sum != 0.0 {
                        out.push((repeats[0] >> 32) as u32, sum);
                    }
                }
            },
        )
    }

    /// The product of two matrices of magnitudes, with sorted rows, and without the entries for
    /// which `keep(row, column)` fails. It takes [`product_work`](Self::product_work) steps.
    pub fn product(&self, other: &Self, keep: impl Fn(usize, u32) -> bool + Sync) -> Self {
        let columns = other.column_count();
        let finish = |sums: &mut Accumulator, i: usize, out: &mut RowWriter<'_>| {
            sums.sort();
            sums.drain(|column, sum| {
                if keep(i, column) {
                    out.push(column, sum);
                }
            });
        };
        if other.is_indicator() {
            // One small array then holds all that is looked up at random.
            return Self::build(
                columns,
                self.offsets(),
                || Accumulator::new(columns),
                |sums, i, out| {
                    sums.extend(
                        self.row_requesting(i, other.columns())
                            .map(|(j, factor)| (other.columns()[j as usize], factor)),
                    );
                    finish(sums, i, out);
                },
            );
        }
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
                for (at, (j, factor)) in self.span(i).zip(self.row(i)) {
                    self.prefetch_product(at, other);
                    sums.extend(
                        other
                            .row(j as usize)
                            .map(|(column, value)| (column, factor * value)),
                    );
                }
                finish(sums, i, out);
            },
        )
    }

    /// Whether each row holds a single 1.
    fn is_indicator(&self) -> bool {
        self.offsets().iter().copied().eq(0..=self.row_count())
            && self.values().iter().all(|&value| value == 1.0)
    }

    /// Returns `PᵀAP` for a square matrix of magnitudes: the total weight between every two
    /// groups of nodes. Rows come out unsorted.
    pub fn contract(&self, labels: &[u32], count: usize, loops: Loops) -> Self {
        if count <= FEW_GROUPS && self.entry_count() >= STRANDS * count * count {
            return self.contract_densely(labels, count, loops);
        }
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
                    if let Some(&next) = groups
                        .members
                        .get(at + 2)
                        .filter(|_| labels.len() > CACHED_LABELS)
                    {
                        self.columns_of(next as usize)
                            .iter()
                            .for_each(|&j| prefetch(labels, j as usize));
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

    /// Reads the rows in their own order, and adds them to small dense tables.
    fn contract_densely(&self, labels: &[u32], count: usize, loops: Loops) -> Self {
        // As bytes, the labels of a million nodes stay in the second-level cache.
        let labels = &Vec::from_iter(labels.iter().map(|&label| label as u8))[..];
        let add_up = |ranges: &[Range<usize>]| {
            let mut table = vec![[0.0; STRANDS]; count * count];
            for i in ranges.iter().cloned().flatten() {
                let sums = &mut table[labels[i] as usize * count..][..count];
                self.row_requesting(i, labels)
                    .enumerate()
                    .for_each(|(at, (j, weight))| {
                        sums[labels[j as usize] as usize][at % STRANDS] += weight
                    });
            }
            table
        };
        let per_table = pieces_per_copy(
            self.work_ranges().len(),
            self.entry_count(),
            STRANDS * count * count,
        );
        let tables: Vec<_> = self
            .work_ranges()
            .par_chunks(per_table)
            .finely()
            .map(add_up)
            .collect();
        Self::build(
            count,
            &running_total((0..count).map(|_| count)),
            || (),
            |(), a, out| {
                for b in (0..count).filter(|&b| b != a || loops == Loops::Keep) {
                    let sum: f64 = tables.iter().flat_map(|table| table[a * count + b]).sum();
                    if sum > 0.0 {
                        out.push(b as u32, sum);
                    }
                }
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

#[test]
fn both_contractions_match_the_dense_product() {
    let (graph, _) = crate::generate::Planted::new(400, 4).graph().unwrap();
    let matrix = graph.csr().map(|i, j, _| (i + j) as f64);
    for count in [1, 7, 200] {
        let labels = Vec::from_iter((0..400).map(|i| i * 7 % 400 % count as u32));
        let members = Csr::indicator(&labels, count).view().to_dense();
        let mut literal = members.t().dot(&matrix.view().to_dense()).dot(&members);
        matrix
            .contract(&labels, count, Loops::Keep)
            .entries()
            .for_each(|(a, b, sum)| literal[[a as usize, b as usize]] -= sum);
        assert!(literal.iter().all(|&rest| rest == 0.0));
    }
}
