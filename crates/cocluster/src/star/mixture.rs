//! A mixture of multinomials over each relation's leaves, which refines the labels of the centre.
//! It is our own design.
//!
//! An edge of cluster `c` goes to leaf `j` with a chance proportional to `size_j·max(x_jc, floor)`.
//! Here `size_j` is the leaf's weight plus `α`, and `x_jc = (α + W·N_jc/W_c)/size_j` is its *lift*
//! in the cluster, from the weight `N_jc` between the two, that of the cluster and that of all.

use partita_core::toolkit::{
    Block, CHUNK, Csr, Lanes, Update, into_rows, map_chunks, report, vectorized,
};
use partita_core::{LANES, Monitor, Result, Row, Stage};
use rayon::prelude::*;

use super::Counts;

/// `α` for each cluster.
const SMOOTHING: f64 = 0.3;
/// The floors that are tried. Text gets 0, background noise up to 1, and pure noise more.
const FLOORS: [f32; 7] = [0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.5];
/// No objective is certain to rise and a few rows may swap for ever, so reaching this is normal.
const MAX_SWEEPS: usize = 12;
/// A row moves only for more than the rounding error of its scores.
const LEAST_GAIN: f32 = 1e-4;

/// One relation's part of the model.
#[derive(Clone, Debug)]
pub(super) struct Channel {
    links: Csr,
    single: Csr<f32>,
    degrees: Vec<f64>,
    /// Each leaf's size; 0 without an edge.
    sizes: Vec<f32>,
    alpha: f32,
    pub(super) counts: Counts,
    /// Lifts below this are taken for chance.
    floor: f32,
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
                logs.extend(self.single.row(i).map(|(j, weight)| {
                    let others = (panel[j as usize].0[lane] - weight).max(0.0);
                    lift(
                        self.alpha + stretch * others,
                        self.sizes[j as usize],
                        weight,
                    )
                }));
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
        let alpha = self.alpha;
        let lift = move |count: f32, size: f32, weight: f32| count / (size - weight).max(alpha);
        let log_floors = FLOORS.map(f32::ln);
        let likelihoods = self.map_own_logs(labels, lift, |_, weights, logs| {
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

        let mut means = vec![0.0; self.counts.totals.len()];
        for (&label, sums) in labels
            .iter()
            .zip(&likelihoods)
            .filter(|(_, sums)| sums[0] != 0.0)
        {
            means[label as usize] += f64::from(sums[0]) / self.counts.totals[label as usize];
        }
        let squares = self.map_own_logs(labels, lift, |i, weights, logs| {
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

    /// Adds each row's weighted log-likelihood in each cluster to `scores`, less a constant of the
    /// row.
    fn add_scores(&mut self, labels: &[u32], scores: &mut Block<f32>) {
        self.estimate(self.floor);
        let floor = self.floor;
        let own = self.map_own_logs(
            labels,
            |count, size, _| (count / size).max(floor),
            |i, weights, logs| {
                let before = scores.get(i, labels[i] as usize);
                (before
                    + self.weight
                        * f64::from(
                            weights
                                .iter()
                                .zip(logs)
                                .map(|(weight, log)| weight * log)
                                .sum::<f32>(),
                        )) as f32
            },
        );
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
    fn information(&self, labels: &[u32]) -> f64 {
        let floor = self.floor;
        let gains = self.map_own_logs(
            labels,
            |count, size, _| (count / size).max(floor),
            |i, weights, logs| {
                f64::from(
                    weights
                        .iter()
                        .zip(logs)
                        .map(|(weight, log)| weight * log)
                        .sum::<f32>(),
                ) - self.degrees[i] * self.costs[labels[i] as usize]
            },
        );
        let one_cluster = (self.sizes.iter().map(|&size| f64::from(size)).sum::<f64>()
            / self.links.entry_count() as f64)
            .ln();
        self.weight
            * (gains.iter().sum::<f64>() + one_cluster * self.links.entry_count() as f64).max(0.0)
    }
}

/// The model of all relations, and the labels that it was built from.
pub(super) struct Mixture {
    pub(super) channels: Vec<Channel>,
    pub(super) labels: Vec<u32>,
    pub(super) sizes: Vec<usize>,
    pub(super) scores: Block<f32>,
}

impl Mixture {
    pub(super) fn new<'a>(
        relations: impl Iterator<Item = &'a Csr>,
        labels: Vec<u32>,
        k: usize,
    ) -> Self {
        let channels = relations
            .map(|links| Channel::new(links, &labels, k))
            .collect();
        let mut sizes = vec![0; k];
        labels.iter().for_each(|&label| sizes[label as usize] += 1);
        Self {
            channels,
            scores: Block::zeros(labels.len(), k),
            labels,
            sizes,
        }
    }

    /// Sets `scores` to the logarithm of each row's odds of each cluster.
    pub(super) fn score(&mut self) {
        let priors = into_rows(self.sizes.iter().map(|&size| (size as f64).ln()), f32::MIN);
        for (panel, prior) in self.scores.panels_mut().iter_mut().zip(priors) {
            panel
                .par_chunks_mut(4 * CHUNK)
                .for_each(|rows| rows.fill(prior));
        }
        self.channels
            .iter_mut()
            .for_each(|channel| channel.add_scores(&self.labels, &mut self.scores));
    }

    /// Moves all rows to their best clusters at once, again and again. Returns the sweeps.
    pub(super) fn refine(&mut self, monitor: Monitor<'_>) -> Result<usize> {
        for sweep in 0..MAX_SWEEPS {
            report(monitor, Stage::Refinement, sweep)?;
            self.score();
            let best = self.scores.argmax_rows();
            let gains = |&i: &usize| {
                let [new, old] = [best[i], self.labels[i]].map(|cluster| cluster as usize);
                new != old
                    && self.scores.get(i, new) > self.scores.get(i, old) + f64::from(LEAST_GAIN)
            };
            let mut movers: Vec<usize> = map_chunks(best.len(), 4 * CHUNK, |rows| {
                rows.filter(gains).collect::<Vec<_>>()
            })
            .concat();
            let mut staying = self.sizes.clone();
            movers
                .iter()
                .for_each(|&i| staying[self.labels[i] as usize] -= 1);
            movers.retain(|&i| staying[self.labels[i] as usize] > 0);
            self.channels
                .par_iter_mut()
                .for_each(|Channel { counts, links, .. }| {
                    for &i in &movers {
                        counts.add(links, i, self.labels[i], -1.0);
                        counts.add(links, i, best[i], 1.0);
                    }
                });
            for &i in &movers {
                self.sizes[std::mem::replace(&mut self.labels[i], best[i]) as usize] -= 1;
                self.sizes[best[i] as usize] += 1;
            }
            if movers.len() <= best.len() / 1000 {
                return Ok(sweep + 1);
            }
        }
        Ok(MAX_SWEEPS)
    }

    /// Each relation's share of what the clusters explain, or equal shares if that is nothing.
    pub(super) fn shares(&self) -> Vec<f64> {
        if self.channels.len() == 1 {
            return vec![1.0];
        }
        let parts: Vec<f64> = self
            .channels
            .iter()
            .map(|channel| channel.information(&self.labels) + 1e-9)
            .collect();
        parts
            .iter()
            .map(|part| part / parts.iter().sum::<f64>())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use partita_core::ndarray::{Array1, Array2, Axis, array};
    use partita_core::toolkit::{Damping, Signs, UNWATCHED};

    use super::*;
    use crate::PlantedGroups;

    fn damped(matrix: &Array2<f64>) -> Csr {
        Damping::of(&Csr::from_matrix(matrix, Signs::NonNegative).unwrap()).1
    }

    /// The log-likelihood of row `i` in each cluster, straight from the formulas.
    fn literal_scores(
        b: &Array2<f64>,
        labels: &[u32],
        k: usize,
        floor: f64,
        i: usize,
    ) -> Array1<f64> {
        let (alpha, leaves) = (SMOOTHING * k as f64, b.sum_axis(Axis(0)));
        let chances = |c: usize, left_out: usize| {
            let members: Vec<usize> = (0..labels.len())
                .filter(|&r| labels[r] as usize == c && r != left_out)
                .collect();
            let counts = b.select(Axis(0), &members).sum_axis(Axis(0));
            Array1::from_shape_fn(leaves.len(), |j| {
                f64::max(
                    alpha + b.sum() * counts[j] / counts.sum(),
                    floor * (leaves[j] + alpha),
                )
            })
        };
        Array1::from_shape_fn(k, |c| {
            b.row(i).dot(&chances(c, i).ln()) - b.row(i).sum() * chances(c, usize::MAX).sum().ln()
        })
    }

    #[test]
    fn the_small_example_gives_the_golden_numbers() {
        let links = damped(&array![
            [3., 2., 0., 0.],
            [2., 3., 1., 0.],
            [1., 2., 0., 0.],
            [0., 1., 2., 3.],
            [0., 0., 3., 1.]
        ]);
        let mut mixture = Mixture::new([&links].into_iter(), vec![0, 1, 0, 1, 1], 2);
        let Channel { floor, weight, .. } = mixture.channels[0];
        assert_abs_diff_eq!(floor, 0.5f32.sqrt());
        assert_abs_diff_eq!(weight, 1.2353464471, epsilon = 1e-5);
        let scores = literal_scores(
            &links.view().to_dense(),
            &mixture.labels,
            2,
            0.5f64.sqrt(),
            2,
        );
        assert_abs_diff_eq!(
            scores.to_vec()[..],
            [-1.6681556236, -2.5311105327][..],
            epsilon = 1e-9
        );
        mixture.refine(UNWATCHED).unwrap();
        assert_eq!(mixture.labels, [0, 0, 0, 1, 1]);
    }

    #[test]
    fn scores_match_the_formulas_and_no_cluster_is_emptied() {
        let (graph, _) = PlantedGroups::new(120, 60, 6)
            .density(0.6)
            .noise(0.5)
            .graph()
            .unwrap();
        let links = Damping::of(&graph.csr().map(|i, j, _| 1.0 + ((i + j) % 4) as f64)).1;
        let (k, dense) = (20, links.view().to_dense());
        let mut mixture = Mixture::new([&links].into_iter(), (0..120).map(|i| i / 6).collect(), k);
        mixture.score();
        let Channel { floor, weight, .. } = mixture.channels[0];
        for (i, fast) in mixture.scores.to_array(k).rows().into_iter().enumerate() {
            let difference =
                &fast - literal_scores(&dense, &mixture.labels, k, f64::from(floor), i) * weight;
            assert!(difference.std(0.0) < 1e-4, "row {i}: {difference}");
        }
        mixture.refine(UNWATCHED).unwrap();
        assert!(mixture.sizes.iter().all(|&size| size > 0));
    }

    #[test]
    fn one_edge_for_each_row_has_the_weight_of_independent_edges() {
        let links = Csr::indicator(&[0, 0, 1, 2, 2, 1, 0], 3);
        assert_abs_diff_eq!(
            Channel::new(&links, &[0, 0, 0, 1, 1, 1, 1], 2).weight,
            2f64.sqrt(),
            epsilon = 1e-6
        );
    }
}
