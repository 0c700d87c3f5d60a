//! Learning a relation's floor and weight from the first labels.

use partita_core::toolkit::derive_seed;

use super::{Batch, Channel};

/// The floors that are tried. Text gets 0, background noise up to 1, and pure noise more.
const FLOORS: [f32; 7] = [0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.5];
/// A higher floor must gain more than rounding errors: this much for each unit of weight.
const LEAST_GAIN: f64 = 1e-6;
/// A sample of this many edges and rows gives the floor and the weight closely enough.
const ENOUGH_EDGES: usize = 1 << 17;
const ENOUGH_ROWS: usize = 1 << 12;

impl Channel {
    /// Returns the floor and the weight.
    pub(super) fn calibrate(&self, labels: &[u32]) -> (f32, f64) {
        let linked =
            Vec::from_iter((0..labels.len() as u32).filter(|&i| self.degrees[i as usize] > 0.0));
        let stride = (self.links.entry_count() / ENOUGH_EDGES)
            .min(linked.len() / ENOUGH_ROWS)
            .max(1);
        let draw = |rows: &[u32]| rows[derive_seed(0, rows[0].into()) as usize % rows.len()];
        self.calibrate_on(&Vec::from_iter(linked.chunks(stride).map(draw)), labels)
    }

    fn calibrate_on(&self, rows: &[u32], labels: &[u32]) -> (f32, f64) {
        let batch = self.batch(rows, labels);
        let log_floors = FLOORS.map(f32::ln);
        let likelihoods = self.map_left_out(&batch, |_, weights, logs| {
            let mut sums = [0.0; FLOORS.len()];
            for (weight, &log) in weights.iter().zip(logs) {
                sums.iter_mut().zip(log_floors).for_each(|(sum, floor)| {
                    *sum += weight * if log > floor { log } else { floor }
                });
            }
            sums
        });
        let mut totals = vec![0.0; self.counts.totals.len()];
        for (&label, degree) in batch.labels.iter().zip(&batch.degrees) {
            totals[label as usize] += degree;
        }
        let mut means = vec![0.0; totals.len()];
        for (&label, sums) in batch.labels.iter().zip(&likelihoods) {
            means[label as usize] += f64::from(sums[0]) / totals[label as usize];
        }
        (
            self.best_floor(&likelihoods, &totals),
            self.independence(&batch, &means),
        )
    }

    /// As `map_own_logs`, without a floor, and with each edge left out of its leaf's size too.
    fn map_left_out<R: Send>(
        &self,
        batch: &Batch,
        reduce: impl Fn(usize, &[f32], &[f32]) -> R + Sync,
    ) -> Vec<R> {
        self.map_own_logs(
            batch,
            0.0,
            |size, weight| (size - weight).max(self.alpha),
            reduce,
        )
    }

    /// Chooses by leave-one-out likelihood, for rows that weigh `totals` in the clusters.
    fn best_floor(&self, likelihoods: &[[f32; FLOORS.len()]], totals: &[f64]) -> f32 {
        let margin = LEAST_GAIN * totals.iter().sum::<f64>();
        let (mut best, mut floor) = (f64::NEG_INFINITY, 0.0);
        for (at, tried) in FLOORS.into_iter().enumerate() {
            let costs = self.estimate(tried, None);
            let cost: f64 = costs.iter().zip(totals).map(|(cost, own)| cost * own).sum();
            let likelihood = likelihoods
                .iter()
                .map(|sums| f64::from(sums[at]))
                .sum::<f64>()
                - cost;
            if likelihood > best + margin {
                (best, floor) = (likelihood, tried);
            }
        }
        // Half way to no floor, on the logarithmic scale; the full one loses accuracy on text.
        floor.sqrt()
    }

    /// `√(2/φ)`, where `φ` is how much more rows vary about their cluster's mean than independent
    /// edges would make them. Edges that repeat each other then count less.
    fn independence(&self, batch: &Batch, means: &[f64]) -> f64 {
        let squares = self.map_left_out(batch, |i, weights, logs| {
            let mean = means[batch.labels[i] as usize];
            let residuals = weights
                .iter()
                .zip(logs)
                .map(|(&weight, &log)| f64::from(weight) * (f64::from(log) - mean));
            let (sum, square) =
                residuals.fold((0.0, 0.0), |(sum, square), r| (sum + r, square + r * r));
            (sum * sum, square)
        });
        let (of_rows, of_edges) = squares
            .iter()
            .fold((1e-9, 1e-9), |all, row| (all.0 + row.0, all.1 + row.1));
        (2.0 / f64::max(of_rows / of_edges, 1e-6)).sqrt()
    }
}

#[test]
fn a_sample_gives_the_floor_and_the_weight_of_all_rows() {
    let planted = partita_core::generate::Planted::new(40_000, 8).mixing(0.5);
    let (graph, truth) = planted.degree(16.0).graph().unwrap();
    let channel = Channel::new(
        &super::Relation::new(graph.csr().clone()),
        truth.labels(),
        8,
    );
    let (floor, weight) = channel.calibrate_on(&Vec::from_iter(0..40_000), truth.labels());
    assert!(channel.floor == floor && floor > 0.0 && channel.weight != weight);
    approx::assert_relative_eq!(channel.weight, weight, max_relative = 0.03);
}
