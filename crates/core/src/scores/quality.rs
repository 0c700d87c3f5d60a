//! Scores that need no true labels. Each takes time linear in the edges.

use crate::error::ensure_size;
use crate::refine::multilevel::{Level, Mass, Modularity, Objective};
use crate::{Graph, Partition, Result};

/// A sum over the clusters of the weight that leaves each, divided by a measure of its size.
/// Lower is better, and a cluster that nothing leaves adds 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Cut {
    /// Divided by its number of nodes (Hagen and Kahng 1992).
    Ratio,
    /// Divided by the sum of its degrees (Shi and Malik 2000).
    Normalized,
    /// Divided by the weight inside it, counted in both directions (Ding et al. 2001).
    MinMax,
}

impl Cut {
    /// Its value. A search lowers a version of it that is never infinite.
    pub(crate) fn of(self, clusters: &[Mass]) -> f64 {
        match self {
            Self::MinMax => {
                let left = clusters.iter().filter(|c| c.cut > 0.0);
                left.fold(0.0, |sum, c| sum + c.cut / (c.volume - c.cut).max(0.0))
            }
            _ => self.total(clusters).abs(),
        }
    }
}

/// The clusters, with weights divided by the largest.
fn weigh(graph: &Graph, partition: &Partition) -> Result<Vec<Mass>> {
    ensure_size(
        "the number of labels",
        partition.node_count(),
        graph.node_count(),
    )?;
    let level = Level::new(&graph.csr().unit_scaled());
    Ok(level
        .clustering(partition.labels().to_vec(), partition.cluster_count())
        .clusters)
}

/// The total weight of the edges between clusters.
///
/// # Errors
/// If `partition` does not label exactly the nodes of `graph`; so for all scores here.
pub fn cut_weight(graph: &Graph, partition: &Partition) -> Result<f64> {
    Ok(weigh(graph, partition)?
        .iter()
        .map(|cluster| cluster.cut / 2.0)
        .sum::<f64>()
        * graph.csr().largest())
}

/// The value of [`Cut::Ratio`].
///
/// # Errors
/// As [`cut_weight`].
pub fn ratio_cut(graph: &Graph, partition: &Partition) -> Result<f64> {
    Ok(Cut::Ratio.of(&weigh(graph, partition)?) * graph.csr().largest())
}

/// The value of [`Cut::Normalized`].
///
/// # Errors
/// As [`cut_weight`].
pub fn normalized_cut(graph: &Graph, partition: &Partition) -> Result<f64> {
    Ok(Cut::Normalized.of(&weigh(graph, partition)?))
}

/// The value of [`Cut::MinMax`]: infinite if a cluster has edges, but none inside.
///
/// # Errors
/// As [`cut_weight`].
pub fn min_max_cut(graph: &Graph, partition: &Partition) -> Result<f64> {
    Ok(Cut::MinMax.of(&weigh(graph, partition)?))
}

/// For each cluster, the weight that leaves it over its volume, or over the volume of the rest if
/// that is smaller. It runs from 0, for a cluster that nothing leaves, to 1.
///
/// # Errors
/// As [`cut_weight`].
pub fn conductance(graph: &Graph, partition: &Partition) -> Result<Vec<f64>> {
    let clusters = weigh(graph, partition)?;
    let total: f64 = clusters.iter().map(|cluster| cluster.volume).sum();
    let score = |c: &Mass| {
        if c.cut > 0.0 {
            c.cut / c.volume.min(total - c.volume).max(c.cut)
        } else {
            0.0
        }
    };
    Ok(clusters.iter().map(score).collect())
}

/// The share of the weight that lies inside clusters, less what chance would put there (Newman and
/// Girvan 2004). Higher is better; a graph without edges scores 0.
///
/// # Errors
/// As [`cut_weight`].
pub fn modularity(graph: &Graph, partition: &Partition) -> Result<f64> {
    let clusters = weigh(graph, partition)?;
    Ok(Modularity::new(1.0, clusters.iter().map(|cluster| cluster.volume).sum()).total(&clusters))
}
