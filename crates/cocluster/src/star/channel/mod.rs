//! One relation's part of the mixture.
//!
//! An edge of cluster `c` goes to leaf `j` with a chance proportional to `size_j·max(x_jc, floor)`.
//! Here `size_j` is the leaf's weight plus `α`, and `x_jc = (α + W·N_jc/W_c)/size_j` is its *lift*
//! in the cluster, from the weight `N_jc` between the two, that of the cluster and that of all.

mod calibration;

use std::ops::Range;

use partita_core::ndarray::aview1;
use partita_core::toolkit::{Balance, Block, CHUNK, Csr, Lanes, Update, into_rows, vectorized};
use partita_core::{LANES, Row};
use rayon::prelude::*;

use super::counts::Move;
use super::{Counts, Relation};

/// `α` for each cluster.
pub(super) const SMOOTHING: f64 = 0.3;

/// One relation's part of the model.
#[derive(Clone, Debug)]
pub(super) struct Channel {
    links: Csr,
    transposed: Csr,
    single: Csr<f32>,
    degrees: Vec<f64>,
    /// Each leaf's size; 0 without an edge.
    sizes: Vec<f32>,
    alpha: f32,
    pub(super) counts: Counts,
    /// Lifts below this are taken for chance.
    pub(super) floor: f32,
    /// How much an edge counts: less where a row's edges repeat one another.
    pub(super) weight: f64,
    /// The logarithm of each floored lift,
    pub(super) gains: Block<f32>,
    /// and of each cluster's normalising sum.
    pub(super) costs: Vec<f64>,
    /// How much better the clusters explained this relation than one cluster would, when all rows
    /// were last scored.
    pub(super) information: f64,
}

/// Some rows of a relation.
struct Batch {
    links: Csr<f32>,
    labels: Vec<u32>,
    degrees: Vec<f64>,
}

impl Channel {
    /// Learns the floor and the weight from `labels`, for a relation with damped weights.
    pub(super) fn new(
        Relation {
            links, transposed, ..
        }: &Relation,
        labels: &[u32],
        k: usize,
    ) -> Self {
        let alpha = SMOOTHING * k as f64;
        let counts = Counts::new(transposed, labels, k);
        let size = |sum: f32| if sum > 0.0 { sum + alpha as f32 } else { 0.0 };
        let mut channel = Self {
            links: links.clone(),
            transposed: transposed.clone(),
            single: links.cast::<f32>(),
            degrees: links.row_sums(),
            sizes: counts.leaf_sums().into_iter().map(size).collect(),
            alpha: alpha as f32,
            counts,
            floor: 0.0,
            weight: 0.0,
            gains: Block::zeros(links.column_count(), k),
            costs: Vec::new(),
            information: 0.0,
        };
        (channel.floor, channel.weight) = channel.calibrate(labels);
        channel
    }

    pub(super) fn apply(&mut self, moves: &[Move]) {
        self.counts.apply(&self.links, &self.transposed, moves);
    }

    /// The weight of all edges, since damping gives them a mean of 1.
    fn total(&self) -> f64 {
        self.links.entry_count() as f64
    }

    fn batch(&self, rows: &[u32], labels: &[u32]) -> Batch {
        let (labels, degrees) = rows
            .par_iter()
            .with_min_len(CHUNK)
            .map(|&i| (labels[i as usize], self.degrees[i as usize]))
            .unzip();
        Batch {
            links: self.single.select_rows(rows),
            labels,
            degrees,
        }
    }

    /// The factor that takes a count to the scale of all edges, for a cluster of weight `own`.
    fn stretch(&self, own: f64) -> f32 {
        if own > 1e-9 * self.total() {
            (self.total() / own) as f32
        } else {
            0.0
        }
    }

    /// Hands `reduce` each row's weights, and the logarithms of its edges' lifts in its own cluster
    /// with the row left out. `size` makes their divisor of the leaf's size and the edge's weight.
    fn map_own_logs<R: Send>(
        &self,
        batch: &Batch,
        floor: f32,
        size: impl Fn(f32, f32) -> f32 + Sync,
        reduce: impl Fn(usize, &[f32], &[f32]) -> R + Sync,
    ) -> Vec<R> {
        let (links, alpha) = (&batch.links, self.alpha);
        let piece = |buffers: &mut [Vec<Row<f32>>; 3], rows: &Range<usize>| {
            let [first, end] = [rows.start, rows.end].map(|i| links.offsets()[i]);
            let own = |i: usize| links.span(i).start - first..links.span(i).end - first;
            let [cells, sizes, stretches] = buffers.each_mut().map(|buffer| {
                buffer.resize((end - first).div_ceil(LANES), Row::default());
                Row::flatten(buffer)
            });
            // This loop only copies, so that many of its reads can wait for memory at once.
            for i in rows.clone() {
                let cluster = batch.labels[i] as usize;
                let stretch = self.stretch(self.counts.totals[cluster] - batch.degrees[i]);
                let ((counts, lane), of_leaves) =
                    (self.counts.cells.column(cluster), &self.sizes[..]);
                let places = cells[own(i)]
                    .iter_mut()
                    .zip(&mut sizes[own(i)])
                    .zip(&mut stretches[own(i)]);
                for (((cell, size), out), (j, _)) in places.zip(links.row_requesting(i, counts)) {
                    (*cell, *size, *out) =
                        (counts[j as usize].0[lane], of_leaves[j as usize], stretch);
                }
            }
            vectorized!(|_simd| {
                let edges = links.values()[first..end].iter().zip(sizes).zip(stretches);
                for (cell, ((&weight, leaf), stretch)) in cells.iter_mut().zip(edges) {
                    *cell = (alpha + *stretch * (*cell - weight).max(0.0)) / size(*leaf, weight);
                }
            });
            let logs = &mut buffers[0];
            vectorized!(|simd| {
                let floor = Lanes::splat(simd, floor.max(f32::MIN_POSITIVE));
                for lifts in logs.iter_mut() {
                    *lifts = Lanes::load(simd, lifts).max(floor).ln().row();
                }
            });
            let logs = &*Row::flatten(logs);
            Vec::from_iter(
                rows.clone()
                    .map(|i| reduce(i, links.values_of(i), &logs[own(i)])),
            )
        };
        links
            .work_ranges()
            .par_iter()
            .map_reusing(Default::default, piece)
            .flatten_iter()
            .collect()
    }

    /// Returns the costs under a floor, from the current counts, and writes any `gains`.
    fn estimate(&self, floor: f32, gains: Option<&mut Block<f32>>) -> Vec<f64> {
        let stretches = into_rows(
            self.counts
                .totals
                .iter()
                .map(|&own| f64::from(self.stretch(own))),
            0.0,
        );
        let mut gains = gains.map_or_else(Vec::new, Block::chunks_mut);
        gains.resize_with(self.sizes.len().div_ceil(CHUNK), Vec::new);
        let sum_chunk = |(chunk, mut gains): (usize, Vec<&mut [Row<f32>]>)| {
            let sizes = &self.sizes[chunk * CHUNK..self.sizes.len().min((chunk + 1) * CHUNK)];
            let mut sums = vec![Row::default(); stretches.len()];
            vectorized!(
                |simd| for (p, cells) in self.counts.cells.panels().iter().enumerate() {
                    let (alpha, floor) =
                        (Lanes::splat(simd, self.alpha), Lanes::splat(simd, floor));
                    let (stretch, mut sum) = (Lanes::load(simd, &stretches[p]), Lanes::zero(simd));
                    for (at, (cell, &size)) in cells[chunk * CHUNK..].iter().zip(sizes).enumerate()
                    {
                        let count = Lanes::load(simd, cell).mul_add(stretch, alpha);
                        let lift =
                            (count * Lanes::splat(simd, size.max(self.alpha).recip())).max(floor);
                        sum = sum.add_scaled(size, &lift.row());
                        if let Some(gains) = gains.get_mut(p) {
                            gains[at] = lift.ln().row();
                        }
                    }
                    sums[p] = sum.row();
                }
            );
            sums
        };
        let sums: Vec<_> = gains
            .into_par_iter()
            .finely()
            .enumerate()
            .map(sum_chunk)
            .collect();
        let cost = |cluster: usize| {
            let parts = sums
                .iter()
                .map(|sums| f64::from(sums[cluster / LANES].0[cluster % LANES]));
            // Dividing by the total weight shifts all costs alike, and keeps them small.
            (parts.sum::<f64>() / self.total()).ln()
        };
        (0..self.counts.totals.len()).map(cost).collect()
    }

    /// Adds the weighted log-likelihood of each of `rows` in each cluster to the first rows of
    /// `scores`, less a constant of the row.
    pub(super) fn add_scores(&mut self, rows: &[u32], labels: &[u32], scores: &mut Block<f32>) {
        let mut gains = std::mem::replace(&mut self.gains, Block::zeros(0, 0));
        self.costs = self.estimate(self.floor, Some(&mut gains));
        self.gains = gains;

        let batch = self.batch(rows, labels);
        let own = self.map_own_logs(
            &batch,
            self.floor,
            |size, _| size,
            |i, weights, logs| {
                let likelihood = aview1(weights).dot(&aview1(logs));
                let before = scores.get(i, batch.labels[i] as usize);
                (
                    likelihood,
                    (before + self.weight * f64::from(likelihood)) as f32,
                )
            },
        );
        if rows.len() == labels.len() {
            self.information = self.information(own.iter().map(|own| f64::from(own.0)).sum());
        }
        let update = Update {
            scale: self.weight,
            keep: 1.0,
            ..Update::PLAIN
        };
        for (gains, scores) in self.gains.panels().iter().zip(scores.panels_mut()) {
            batch
                .links
                .multiply(gains, &mut scores[..rows.len()], update);
        }
        let costs = into_rows(self.costs.iter().map(|cost| -self.weight * cost), 0.0);
        let mut chunks = scores.chunks_mut();
        chunks.truncate(rows.len().div_ceil(CHUNK));
        (
            chunks,
            batch.labels.par_chunks(CHUNK),
            batch.degrees.par_chunks(CHUNK),
            own.par_chunks(CHUNK),
        )
            .into_par_iter()
            .finely()
            .for_each(|(mut panels, labels, degrees, own)| {
                for (at, (&label, own)) in labels.iter().zip(own).enumerate() {
                    panels[label as usize / LANES][at].0[label as usize % LANES] = own.1;
                }
                vectorized!(|simd| for (panel, cost) in panels.iter_mut().zip(&costs) {
                    for (score, &degree) in panel.iter_mut().zip(degrees) {
                        *score = Lanes::load(simd, score)
                            .add_scaled(degree as f32, cost)
                            .row();
                    }
                });
            });
    }

    /// Turns the sum of all edges' weighted own gains into the information.
    fn information(&self, gains: f64) -> f64 {
        let costs: f64 = self
            .costs
            .iter()
            .zip(&self.counts.totals)
            .map(|(cost, own)| cost * own)
            .sum();
        let one_cluster =
            (self.sizes.iter().map(|&size| f64::from(size)).sum::<f64>() / self.total()).ln();
        self.weight * (gains - costs + one_cluster * self.total()).max(0.0)
    }
}
