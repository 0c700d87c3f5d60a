//! The last stage of every default method on graphs: refine several candidate partitions, and
//! keep the one that explains the graph best. All of it is our own design.

mod backbone;
mod doubt;
mod evidence;
mod known_count;
mod large_communities;
mod layer;
mod mean_field;
pub(crate) mod multilevel;
mod polish;
mod search;
mod selection;
mod starts;
mod tails;

pub use backbone::Backbone;
pub use layer::{Layer, Sign, UsedViews};
pub(crate) use mean_field::overall_rates;
pub(crate) use starts::spectral_starts;
pub use starts::{EMBEDDING_TOLERANCE, Starts, Trust, embedding_goal, narrow_start, wide_start};

use crate::Result;
use crate::fit::{Diagnostics, Fit, Monitor, Partition, Stage, report};
use crate::kernel::in_pool;
use crate::random::stream;
use evidence::Evidence;
use mean_field::MeanField;
use multilevel::{Engine, Level, connected_parts};

/// Without an embedding, the mean field runs on at most this many clusters, since a sweep costs `n·k²`.
const MEAN_FIELD_CLUSTERS: usize = 128;

/// The most cycles in a search; it usually ends by itself after one to three.
const MAX_CYCLES: usize = 10;

/// Labels below `count`, and what they amount to on the sum of the layers if that is known.
struct Communities {
    labels: Vec<u32>,
    count: usize,
    evidence: Option<Evidence>,
}

/// The settings of one refinement.
#[derive(Clone, Copy)]
pub struct Refinement<'a> {
    /// The graph. At least one layer, none with loops.
    pub layers: &'a [Layer],
    /// Seeds the multilevel search.
    pub seed: u64,
    /// Hears of the progress.
    pub monitor: Monitor<'a>,
}

impl std::fmt::Debug for Refinement<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Refinement")
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}

impl Refinement<'_> {
    /// Finds connected communities at a resolution, without being told how many. Layers must be
    /// positive. The objective is the modularity on the sum of the layers.
    pub fn communities(self, resolution: f64) -> Result<Fit<Partition>> {
        in_pool(|| {
            report(self.monitor, Stage::Preparation, 0)?;
            let backbone = Backbone::linked(self.layers);
            let layers = backbone.restrict_layers(self.layers);
            let sum = match &layers[..] {
                [only] => only.clone(),
                _ => Layer::new(Layer::sum(&layers)),
            };
            let is_plain = resolution == 1.0 && backbone.is_small_world(2);
            let large = is_plain
                .then(|| self.large_communities(&sum))
                .transpose()?
                .flatten();
            let search = || {
                let level = Level::new(&sum.graph);
                let (labels, count) = self.engine(0).communities(&level, resolution, MAX_CYCLES)?;
                Ok(Communities {
                    labels,
                    count,
                    evidence: None,
                })
            };
            let Communities {
                mut labels,
                mut count,
                mut evidence,
            } = large.map_or_else(search, Ok)?;
            if (2..=MEAN_FIELD_CLUSTERS).contains(&count) && !is_dense(&layers) {
                let refined = MeanField::new(&layers).refine(&labels, count, self.monitor)?;
                let parts = connected_parts(&sum.graph, &refined);
                evidence = evidence.filter(|_| parts.0 == labels);
                (labels, count) = parts;
            }
            let evidence = evidence
                .filter(|_| layers.len() == 1)
                .unwrap_or_else(|| Evidence::new(&layers, &labels, count));
            let (partition, warnings) = backbone.complete_with_singletons(&labels);
            let objective = Some(evidence.modularity(resolution));
            let mut diagnostics = Diagnostics {
                objective,
                warnings,
                ..Diagnostics::default()
            };
            evidence.weigh_views(&mut diagnostics);
            Ok(Fit {
                partition,
                diagnostics,
            })
        })
    }

    /// Reports how far each layer supports a partition that was found by other means.
    pub fn weigh_views(self, partition: &Partition, diagnostics: &mut Diagnostics) {
        Evidence::new(self.layers, partition.labels(), partition.cluster_count())
            .weigh_views(diagnostics);
    }

    /// How much shorter a partition makes the description of the first layer's edges, in nats, less
    /// the cost of its labels and its rates (after Peixoto 2013). Splitting noise makes it fall.
    pub(crate) fn compression(self, partition: &Partition) -> f64 {
        let pattern = Layer::new(self.layers[0].graph.map(|_, _, _| 1.0));
        let (n, k) = (partition.node_count() as f64, partition.cluster_count());
        let sizes = partition.sizes().into_iter().map(|size| size as f64);
        let labels: f64 = sizes.map(|size| size * (n / size).ln()).sum();
        let rates = (k * (k + 1)) as f64 / 4.0 * (pattern.volume() / 2.0).ln();
        Evidence::new(&[pattern], partition.labels(), k).information() - labels - rates
    }

    fn node_count(self) -> usize {
        self.layers[0].degrees.len()
    }

    fn is_signed(self) -> bool {
        self.layers.iter().any(|layer| layer.sign == Sign::Negative)
    }

    fn engine(&self, index: u64) -> Engine<'_> {
        Engine {
            random: stream(!self.seed, index),
            monitor: self.monitor,
        }
    }
}

/// Whether more than half of all pairs have an edge. The block model takes weights for counts of
/// independent edges, which those of a correlation or similarity matrix are not.
pub(crate) fn is_dense(layers: &[Layer]) -> bool {
    let n = layers[0].degrees.len();
    let over_half = |entries: usize| 2 * entries > n * n.saturating_sub(1);
    over_half(layers.iter().map(|layer| layer.graph.entry_count()).sum())
        && over_half(Layer::sum(layers).entry_count())
}

#[cfg(test)]
pub(crate) mod tests {
    use approx::assert_abs_diff_eq;

    use super::multilevel::{Modularity, merge};
    use super::*;
    use crate::Graph;
    use crate::scores::Cut;

    pub(crate) fn example() -> Graph {
        let triangles = [
            (0, 1, 1.0),
            (0, 2, 1.0),
            (1, 2, 1.0),
            (3, 4, 1.0),
            (3, 5, 1.0),
            (4, 5, 2.0),
        ];
        Graph::from_edges(7, triangles.into_iter().chain([(2, 3, 0.5), (5, 6, 1.0)])).unwrap()
    }

    #[test]
    fn modularity_and_score_are_the_golden_ones() {
        let golden = [
            ([0, 0, 0, 0, 1, 1, 1], 0.2629757785, 1.4124113056),
            ([0, 0, 0, 1, 1, 1, 1], 0.4134948097, 5.9693715138),
        ];
        for (labels, modularity, score) in golden {
            let evidence = Evidence::new(&[Layer::of(&example())], &labels, 2);
            assert_abs_diff_eq!(evidence.modularity(1.0), modularity, epsilon = 1e-9);
            assert_abs_diff_eq!(evidence.score(), score, epsilon = 1e-9);
        }
    }

    #[test]
    fn merging_gives_the_golden_clusters_for_both_objectives() {
        let level = Level::new(example().csr());
        assert_eq!(
            merge(&level, 3, Modularity::new(1.0, level.volume())),
            [0, 0, 0, 1, 1, 1, 2]
        );
        assert_eq!(merge(&level, 3, Cut::Normalized), [0, 0, 0, 1, 1, 1, 2]);
    }

    #[test]
    fn merging_the_many_leaves_of_a_hub_leaves_exactly_k() {
        let star = Graph::from_edges(20_000, (1..20_000).map(|leaf| (0, leaf, 1.0))).unwrap();
        let labels = merge(&Level::new(star.csr()), 5, Cut::Normalized);
        assert_eq!(labels.iter().max(), Some(&4));
    }
}
