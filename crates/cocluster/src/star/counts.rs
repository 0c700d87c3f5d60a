//! The weight between each leaf and each cluster of the centre.

use std::ops::Range;

use partita_core::ndarray::{Array2, Axis, aview1};
use partita_core::toolkit::{Balance, Block, CHUNK, Csr, Lanes, UNASSIGNED, vectorized, zeroed};
use partita_core::{KMeans, LANES, Monitor, Result, Row};
use rayon::prelude::*;

/// Seedings of the k-means on leaves.
const KMEANS_STARTS: usize = 4;

/// Keeps a leaf with one tiny weight from looking unlinked.
const FLOOR: f64 = 1e-30;

/// Where a relation touches one cluster only, nothing is beyond chance, and the weight itself decides.
const TIE_BREAK: f64 = 1e-5;

/// A row that changes its cluster.
pub(super) struct Move {
    pub(super) row: usize,
    pub(super) from: usize,
    pub(super) to: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Counts {
    /// A row for each leaf, and a column for each cluster.
    pub(super) cells: Block<f32>,
    /// The sum of each column.
    pub(super) totals: Vec<f64>,
}

impl Counts {
    /// Counts the edges of `by_leaf`, which has a row for each leaf.
    pub(crate) fn new(by_leaf: &Csr, labels: &[u32], k: usize) -> Self {
        let mut cells = Block::zeros(by_leaf.row_count(), k);
        let count_chunk = |(leaves, mut panels): (&Range<usize>, Vec<&mut [Row<f32>]>)| {
            let mut totals = vec![0.0; k];
            for (at, leaf) in leaves.clone().enumerate() {
                for (row, weight) in by_leaf.row_requesting(leaf, labels) {
                    let cluster = labels[row as usize] as usize;
                    panels[cluster / LANES][at].0[cluster % LANES] += weight.max(FLOOR) as f32;
                    totals[cluster] += weight;
                }
            }
            totals
        };
        let ranges = by_leaf.work_ranges();
        let chunks = ranges
            .par_iter()
            .finely()
            .zip(cells.split_mut(ranges.iter().map(Range::len)));
        let parts: Vec<Vec<f64>> = chunks.map(count_chunk).collect();
        let total = |cluster: usize| parts.iter().map(|part| part[cluster]).sum();
        Self {
            cells,
            totals: (0..k).map(total).collect(),
        }
    }

    /// Moves the edges of some rows of `links` to other clusters. Each thread takes a share of the
    /// leaves, by the entries of `by_leaf`.
    pub(super) fn apply(&mut self, links: &Csr, by_leaf: &Csr, moves: &[Move]) {
        let ranges = by_leaf.work_ranges();
        let shares = ranges.chunks(ranges.len().div_ceil(rayon::current_num_threads()));
        let shares = Vec::from_iter(shares.map(|share| share[0].start..share[share.len() - 1].end));
        let parts = self.cells.split_mut(shares.iter().map(Range::len));
        shares
            .par_iter()
            .zip(parts)
            .for_each(|(leaves, mut panels)| {
                for &Move { row, from, to } in moves {
                    let (columns, weights) = (links.columns_of(row), links.values_of(row));
                    debug_assert!(columns.is_sorted());
                    let place = |leaf: usize| columns.partition_point(|&j| (j as usize) < leaf);
                    for at in place(leaves.start)..place(leaves.end) {
                        let leaf = columns[at] as usize - leaves.start;
                        let weight = weights[at].max(FLOOR) as f32;
                        let cell = &mut panels[from / LANES][leaf].0[from % LANES];
                        *cell = (*cell - weight).max(0.0);
                        panels[to / LANES][leaf].0[to % LANES] += weight;
                    }
                }
            });
        for &Move { row, from, to } in moves {
            let degree = aview1(links.values_of(row)).sum();
            self.totals[from] -= degree;
            self.totals[to] += degree;
        }
    }

    /// The sum of each row.
    pub(super) fn leaf_sums(&self) -> Vec<f32> {
        let mut sums = zeroed(self.cells.rows());
        sums.par_chunks_mut(CHUNK)
            .enumerate()
            .for_each(|(chunk, sums)| {
                vectorized!(|simd| for panel in self.cells.panels() {
                    for (sum, cells) in sums.iter_mut().zip(&panel[chunk * CHUNK..]) {
                        *sum += Lanes::load(simd, cells).sum();
                    }
                });
            });
        sums
    }

    /// Gives each leaf the cluster to which it has the most weight beyond chance. Leaves without an
    /// edge get no label.
    pub(crate) fn leaf_labels(&self) -> Vec<u32> {
        let total: f64 = self.totals.iter().sum();
        let label = |row: &mut Vec<f64>, leaf: usize| {
            self.cells.read_row(leaf, row);
            let chance = row.iter().sum::<f64>() / total;
            let surpluses = row
                .iter()
                .zip(&self.totals)
                .map(|(cell, own)| cell * (1.0 + TIE_BREAK) - chance * own);
            let best = (0..).zip(surpluses).min_by(|a, b| b.1.total_cmp(&a.1));
            best.filter(|_| chance > 0.0)
                .map_or(UNASSIGNED, |best| best.0)
        };
        let leaves = (0..self.cells.rows())
            .into_par_iter()
            .finely()
            .with_min_len(CHUNK);
        leaves
            .map_init(|| vec![0.0; self.totals.len()], label)
            .collect()
    }

    /// Groups the leaves that spread alike over the clusters, by k-means under the Hellinger
    /// distance. Leaves without an edge get no label.
    pub(crate) fn leaf_clusters(
        &self,
        k: usize,
        seed: u64,
        monitor: Monitor<'_>,
    ) -> Result<Vec<u32>> {
        let cells = self.cells.to_array(self.totals.len());
        let sums = cells.sum_axis(Axis(1));
        let linked: Vec<usize> = (0..sums.len()).filter(|&leaf| sums[leaf] > 0.0).collect();
        let profile = |(at, cluster): (usize, usize)| {
            (cells[[linked[at], cluster]] / sums[linked[at]]).sqrt()
        };
        let points = Array2::from_shape_fn((linked.len(), cells.ncols()), profile);
        let kmeans = KMeans::new(k)
            .starts(KMEANS_STARTS)
            .seed(seed)
            .weights(sums.select(Axis(0), &linked).to_vec());
        let model = kmeans.train_with(points.view(), monitor)?.partition;
        let mut labels = vec![UNASSIGNED; sums.len()];
        linked
            .iter()
            .zip(model.partition().labels())
            .for_each(|(&leaf, &label)| labels[leaf] = label);
        Ok(labels)
    }
}

#[test]
fn moves_give_the_counts_of_the_new_labels() {
    let planted = partita_core::generate::Planted::new(6000, 20).degree(20.0);
    let (graph, truth) = planted.graph().unwrap();
    let links = graph.csr().map(|i, j, _| 1.0 + ((i + 2 * j) % 3) as f64);
    let (by_leaf, mut labels) = (links.transpose(), truth.labels().to_vec());
    let mut counts = Counts::new(&by_leaf, &labels, 20);
    let moves = Vec::from_iter((0..6000).step_by(7).map(|row| Move {
        row,
        from: labels[row] as usize,
        to: row % 20,
    }));
    counts.apply(&links, &by_leaf, &moves);
    moves
        .iter()
        .for_each(|step| labels[step.row] = step.to as u32);
    let anew = Counts::new(&by_leaf, &labels, 20);
    assert_eq!(counts.cells.to_array(20), anew.cells.to_array(20));
    assert_eq!(counts.totals, anew.totals);
}
