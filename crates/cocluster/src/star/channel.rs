//! One relation's part of the mixture.
//!
//! An edge of cluster `c` goes to leaf `j` with a chance proportional to `size_j·max(x_jc, floor)`.
//! Here `size_j` is the leaf's weight plus `α`, and `x_jc = (α + W·N_jc/W_c)/size_j` is its *lift*
//! in the cluster, from the weight `N_jc` between the two, that of the cluster and that of all.

use partita_core::toolkit::{Block, CHUNK, Csr, Lanes, Update, into_rows, vectorized};
use partita_core::{LANES, Row};
use rayon::prelude::*;

use super::Counts;

/// `α` for each cluster.
pub(super) const SMOOTHING: f64 = 0.3;
/// The floors that are tried. Text gets 0, background noise up to 1, and pure noise more.
const FLOORS: [f32; 7] = [0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.5];

/// One relation's part of the model.
#[derive(Clone, Debug)]
pub(super) struct Channel {
    pub(super) links: Csr,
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
}

impl Channel {
    /// Learns the floor and the weight from `labels`, for damped `links`.
    pub(super) fn new(links: &Csr, labels: &[u32], k: usize) -> Self {
        let alpha = SMOOTHING * k as f64;
        let size = |sum: f64| if sum > 0.0 { (sum + alpha) as f32 } else { 0.0 };
        let (counts, sizes) = rayon::join(
            || Counts::new(links, labels, k),
            || links.column_sums().into_iter().map(size).collect(),
        );
        let mut channel = Self {
            links: links.clone(),
            single: links.map(|_, _, weight| weight as f32),
            degrees: links.row_sums(),
            sizes,
            alpha: alpha as f32,
            counts,
            floor: 0.0,
            weight: 0.0,
            gains: Block::zeros(links.column_count(), k),
            costs: Vec::new(),
        };
        channel.calibrate(labels);
        channel
    }

    /// The factor that takes a count to the scale of all edges, for a cluster of weight `own`.
    fn stretch(&self, own: f64) -> f32 {
        let total = self.links.entry_count() as f64;
        if own > 1e-9 * total {
            (total / own) as f32
        } else {
            0.0
        }
    }

    /// Hands `reduce` each row's weights, and the logarithms of its edges' lifts in its own cluster
    /// with the row left out. `lift` gets the numerator, the leaf's size and the edge's weight.
    fn map_own_logs<R: Send>(
        &self,
        labels: &[u32],
        lift: impl Fn(f32, f32, f32) -> f32 + Sync,
        reduce: impl Fn(usize, &[f32], &[f32]) -> R + Sync,
    ) -> Vec<R> {
        let offsets = self.single.offsets();
        let piece = |logs: &mut Vec<f32>, rows: &std::ops::Range<usize>| {
            logs.clear();
            for i in rows.clone() {
                let stretch =
                    self.stretch(self.counts.totals[labels[i] as usize] - self.degrees[i]);
                let (panel, lane) = self.counts.cells.column(labels[i] as usize);
                let sizes = self
                    .single
                    .row_requesting(i, &self.sizes)
                    .map(|(j, _)| self.sizes[j as usize]);
                logs.extend(self.single.row_requesting(i, panel).zip(sizes).map(
                    |((j, weight), size)| {
                        let others = (panel[j as usize].0[lane] - weight).max(0.0);
                        lift(self.alpha + stretch * others, size, weight)
                    },
                ));
            }
            logs.resize(logs.len().next_multiple_of(LANES), 1.0);
            vectorized!(|simd| for values in logs.as_chunks_mut::<LANES>().0 {
                *values = Lanes::load(simd, &Row(*values)).ln().row().0;
            });
            let own = |i: usize| {
                &logs[offsets[i] - offsets[rows.start]..offsets[i + 1] - offsets[rows.start]]
            };
            rows.clone()
                .map(|i| reduce(i, self.single.values_of(i), own(i)))
                .collect::<Vec<_>>()
        };
        self.single
            .work_ranges()
            .par_iter()
            .map_init(Vec::new, piece)
            .flatten_iter()
            .collect()
    }

    /// Sets the gains and costs for a floor, from the current counts.
    fn estimate(&mut self, floor: f32) {
        let stretches = into_rows(
            self.counts
                .totals
                .iter()
                .map(|&own| f64::from(self.stretch(own))),
            0.0,
        );
        self.costs.clear();
        for ((gains, cells), stretch) in self
            .gains
            .panels_mut()
            .iter_mut()
            .zip(self.counts.cells.panels())
            .zip(&stretches)
        {
            let chunks = (
                gains.par_chunks_mut(CHUNK),
                cells.par_chunks(CHUNK),
                self.sizes.par_chunks(CHUNK),
            );
            let sum_chunk = |(gains, cells, sizes): (&mut [Row<f32>], &[Row<f32>], &[f32])| {
                vectorized!(|simd| {
                    let (alpha, floor) =
                        (Lanes::splat(simd, self.alpha), Lanes::splat(simd, floor));
                    let mut sum = Lanes::zero(simd);
                    for ((gain, cell), &size) in gains.iter_mut().zip(cells).zip(sizes) {
                        let count =
                            Lanes::load(simd, cell).mul_add(Lanes::load(simd, stretch), alpha);
                        let lift =
                            (count * Lanes::splat(simd, size.max(self.alpha).recip())).max(floor);
                        sum = sum.add_scaled(size, &lift.row());
                        *gain = lift.ln().row();
                    }
                    sum.row()
                })
            };
            let sums: Vec<Row<f32>> = chunks.into_par_iter().map(sum_chunk).collect();
            // Dividing by the total weight shifts all costs alike, and keeps them small.
            let total = self.links.entry_count() as f64;
            self.costs.extend((0..LANES).map(|lane| {
                (sums.iter().map(|sum| f64::from(sum.0[lane])).sum::<f64>() / total).ln()
            }));
        }
        self.costs.truncate(self.counts.totals.len());
    }

    fn calibrate(&mut self, labels: &[u32]) {
        let unfloored = self.learn_floor(labels);
        self.learn_weight(labels, &unfloored);
    }

    /// How much likelier a leaf is in a row's own cluster, without that row's edge.
    fn lift(&self) -> impl Fn(f32, f32, f32) -> f32 + Copy + Sync + use<> {
        let alpha = self.alpha;
        move |count, size, weight| count / (size - weight).max(alpha)
    }

    /// Chooses the floor by leave-one-out likelihood. Returns each row's under the first floor.
    fn learn_floor(&mut self, labels: &[u32]) -> Vec<f32> {
        let log_floors = FLOORS.map(f32::ln);
        let likelihoods = self.map_own_logs(labels, self.lift(), |_, weights, logs| {
            let mut sums = [0.0; FLOORS.len()];
            for (weight, &log) in weights.iter().zip(logs) {
                sums.iter_mut().zip(log_floors).for_each(|(sum, floor)| {
                    *sum += weight * if log > floor { log } else { floor }
                });
            }
            sums
        });
        let total = self.links.entry_count() as f64;
        let (mut best, mut floor) = (f64::NEG_INFINITY, 0.0);
        for (at, tried) in FLOORS.into_iter().enumerate() {
            self.estimate(tried);
            let cost: f64 = self
                .costs
                .iter()
                .zip(&self.counts.totals)
                .map(|(cost, own)| cost * own)
                .sum();
            let likelihood = likelihoods
                .iter()
                .map(|sums| f64::from(sums[at]))
                .sum::<f64>()
                - cost;
            if likelihood > best + 1e-6 * total {
                (best, floor) = (likelihood, tried);
            }
        }
        // Half way to no floor, on the logarithmic scale; the full one loses accuracy on text.
        self.floor = floor.sqrt();

        likelihoods.iter().map(|sums| sums[0]).collect()
    }

    /// Weighs the relation by `√(2/φ)`, where `φ` is how much more rows vary than independent edges
    /// would make them. Edges that repeat each other then count less.
    fn learn_weight(&mut self, labels: &[u32], likelihoods: &[f32]) {
        let mut means = vec![0.0; self.counts.totals.len()];
        for (&label, &sum) in labels
            .iter()
            .zip(likelihoods)
            .filter(|(_, sum)| **sum != 0.0)
        {
            means[label as usize] += f64::from(sum) / self.counts.totals[label as usize];
        }
        let squares = self.map_own_logs(labels, self.lift(), |i, weights, logs| {
            let residuals = weights.iter().zip(logs).map(|(&weight, &log)| {
                f64::from(weight) * (f64::from(log) - means[labels[i] as usize])
            });
            let (sum, square) =
                residuals.fold((0.0, 0.0), |(sum, square), r| (sum + r, square + r * r));
            (sum * sum, square)
        });
        let (of_rows, of_edges) = squares
            .iter()
            .fold((1e-9, 1e-9), |all, row| (all.0 + row.0, all.1 + row.1));
        self.weight = (2.0 / f64::max(of_rows / of_edges, 1e-6)).sqrt();
    }

    /// Maps each row with the log-likelihood of its edges in its own cluster.
    fn map_own_likelihoods<R: Send>(
        &self,
        labels: &[u32],
        map: impl Fn(usize, f64) -> R + Sync,
    ) -> Vec<R> {
        let floor = self.floor;
        self.map_own_logs(
            labels,
            |count, size, _| (count / size).max(floor),
            |i, weights, logs| {
                map(
                    i,
                    weights
                        .iter()
                        .zip(logs)
                        .map(|(weight, log)| weight * log)
                        .sum::<f32>()
                        .into(),
                )
            },
        )
    }

    /// Adds each row's weighted log-likelihood in each cluster to `scores`, less a constant of the
    /// row.
    pub(super) fn add_scores(&mut self, labels: &[u32], scores: &mut Block<f32>) {
        self.estimate(self.floor);
        let own = self.map_own_likelihoods(labels, |i, likelihood| {
            (scores.get(i, labels[i] as usize) + self.weight * likelihood) as f32
        });
        for (gains, scores) in self.gains.panels().iter().zip(scores.panels_mut()) {
            self.single.multiply(
                gains,
                scores,
                Update {
                    scale: self.weight,
                    keep: 1.0,
                    ..Update::PLAIN
                },
            );
        }
        let costs = into_rows(self.costs.iter().map(|cost| -self.weight * cost), 0.0);
        scores
            .chunks_mut()
            .into_par_iter()
            .enumerate()
            .for_each(|(chunk, mut panels)| {
                let rows = chunk * CHUNK..chunk * CHUNK + panels[0].len();
                for (at, (&label, &own)) in labels[rows.clone()]
                    .iter()
                    .zip(&own[rows.clone()])
                    .enumerate()
                {
                    panels[label as usize / LANES][at].0[label as usize % LANES] = own;
                }
                vectorized!(|simd| for (panel, cost) in panels.iter_mut().zip(&costs) {
                    for (score, &degree) in panel.iter_mut().zip(&self.degrees[rows.clone()]) {
                        *score = Lanes::load(simd, score)
                            .add_scaled(degree as f32, cost)
                            .row();
                    }
                });
            });
    }

    /// How much better the clusters explain this relation than one cluster would.
    pub(super) fn information(&self, labels: &[u32]) -> f64 {
        let gains = self.map_own_likelihoods(labels, |i, likelihood| {
            likelihood - self.degrees[i] * self.costs[labels[i] as usize]
        });
        let one_cluster = (self.sizes.iter().map(|&size| f64::from(size)).sum::<f64>()
            / self.links.entry_count() as f64)
            .ln();
        self.weight
            * (gains.iter().sum::<f64>() + one_cluster * self.links.entry_count() as f64).max(0.0)
    }
}
