//! How well labels explain the layers, and the score that chooses between candidates.

use super::multilevel::{Mass, Modularity, Objective};
use super::{Layer, Sign};
use crate::fit::Diagnostics;
use crate::graph::Loops;
use crate::scores::Cut;

/// A cluster keeps at least this share of its weight inside, beyond what chance would give it. A
/// piece of a clique or a star keeps none.
const LEAST_COHESION: f64 = 0.1;

/// What labels amount to, from one contraction of each layer.
#[derive(Clone, Debug)]
pub(super) struct Evidence {
    /// The clusters in the weighted sum of the layers.
    clusters: Vec<Mass>,
    /// Each layer's gain in log-likelihood under the degree-corrected block model (Karrer and
    /// Newman 2011), with its mean weight taken as 1. It is 0 for a layer that opposes the labels.
    information: Vec<f64>,
    modularities: Vec<f64>,
}

impl Evidence {
    pub(super) fn new(layers: &[Layer], labels: &[u32], k: usize) -> Self {
        let mut clusters = vec![Mass::default(); k];
        labels
            .iter()
            .for_each(|&label| clusters[label as usize].size += 1.0);
        let mut weigh = |layer: &Layer| {
            let between = layer.graph.contract(labels, k, Loops::Keep);
            let volumes = between.row_sums();
            let total: f64 = volumes.iter().sum();
            let (mut information, mut surplus) = (
                0.0,
                -volumes
                    .iter()
                    .map(|v| v * (v / total.max(f64::MIN_POSITIVE)))
                    .sum::<f64>(),
            );
            for (a, b, weight) in between.entries() {
                let (a, b) = (a as usize, b as usize);
                information += weight * (weight / volumes[a] * (total / volumes[b])).ln() / 2.0;
                clusters[a].volume += layer.weight * weight;
                if a == b {
                    surplus += weight;
                } else {
                    clusters[a].cut += layer.weight * weight;
                }
            }
            let agrees = if layer.sign == Sign::Positive {
                surplus > 0.0
            } else {
                surplus < 0.0
            };
            let per_weight = if total > 0.0 { total.recip() } else { 0.0 };
            let in_edges = information.max(0.0) * (layer.graph.entry_count() as f64 * per_weight);
            (
                if agrees { layer.weight * in_edges } else { 0.0 },
                surplus * per_weight,
            )
        };
        let (information, modularities) = layers.iter().map(&mut weigh).unzip();
        Self {
            clusters,
            information,
            modularities,
        }
    }

    pub(super) fn information(&self) -> f64 {
        self.information.iter().sum()
    }

    pub(super) fn score(&self) -> f64 {
        score(self.information(), self.cut(Cut::Normalized))
    }

    pub(super) fn cut(&self, cut: Cut) -> f64 {
        cut.of(&self.clusters)
    }

    /// What a search for a low `cut` raises.
    pub(super) fn merit(&self, cut: Cut) -> f64 {
        cut.total(&self.clusters)
    }

    pub(super) fn modularity(&self, resolution: f64) -> f64 {
        Modularity::new(resolution, self.volume()).total(&self.clusters)
    }

    /// Whether every cluster holds together.
    pub(super) fn is_cohesive(&self) -> bool {
        let total = self.volume();
        let beyond_chance =
            |cluster: &Mass| 1.0 - cluster.cut / cluster.volume - cluster.volume / total;
        self.clusters
            .iter()
            .all(|cluster| beyond_chance(cluster) >= LEAST_COHESION)
    }

    fn volume(&self) -> f64 {
        self.clusters.iter().map(|cluster| cluster.volume).sum()
    }

    /// Reports each layer's share of the information, or equal shares if there is none.
    pub(super) fn weigh_views(&self, diagnostics: &mut Diagnostics) {
        let total = self.information();
        let share = |part: &f64| {
            if total > 0.0 {
                part / total
            } else {
                1.0 / self.information.len() as f64
            }
        };
        diagnostics.view_weights = self.information.iter().map(share).collect();
        diagnostics.view_modularities.clone_from(&self.modularities);
    }
}

/// Information alone prefers even volumes to a far thinner cut, and the normalised cut alone one
/// giant cluster and some specks. Exponents from 0.15 to 0.35 do about equally well.
pub(super) fn score(information: f64, normalized_cut: f64) -> f64 {
    information / normalized_cut.max(1e-300).powf(0.25)
}
