//! Confidence, and labels for new rows, of a finished co-clustering.

use partita_core::toolkit::{
    Balance, Block, CHUNK, DEFAULT_MEMORY_LIMIT, Damping, check_edge, confidence_in, ensure,
    ensure_k, ensure_memory, ensure_size,
};
use partita_core::{BipartiteGraph, Partition, Prediction, Result, StarGraph};
use rayon::prelude::*;

use super::Relation;
use super::mixture::Mixture;

/// Says how sure each label of the rows of a bipartite graph, or of the centre of a star, is, and
/// labels new rows without a refit.
///
/// It is the model that [`Cocluster`](crate::Cocluster) refines under: each cluster has its own
/// distribution over the columns. For the columns, build one from the transposed graph. As with
/// [`ClusterModel`](partita_core::ClusterModel), use the confidence to rank rather than as a
/// calibrated chance.
///
/// ```
/// # use partita_cocluster::{Cocluster, PlantedGroups, RowModel};
/// # use partita_core::Partitioner;
/// let (graph, _) = PlantedGroups::new(100, 60, 2).overlap(0.0).graph()?;
/// let rows = Cocluster::new(2).fit(&graph)?.partition.rows;
/// let new = RowModel::new(&graph, &rows)?.predict([(57, 1.0), (58, 1.0), (59, 1.0)])?;
/// assert!(new.cluster == rows.labels()[99] && new.confidence > 0.9);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RowModel {
    relations: Vec<Leaves>,
    log_sizes: Vec<f64>,
    confidence: Vec<f64>,
}

/// An edge to leaf `j` adds `weight·(gains[j, c] − costs[c])` times its damped weight to cluster `c`.
#[derive(Clone, Debug)]
struct Leaves {
    damping: Damping,
    weight: f64,
    gains: Block<f32>,
    costs: Vec<f64>,
}

impl RowModel {
    /// Fits the model to a graph and the clusters of its rows.
    ///
    /// # Errors
    /// If `rows` does not label exactly the rows, there are none, or the model would pass 16 GiB.
    pub fn new(graph: &BipartiteGraph, rows: &Partition) -> Result<Self> {
        Self::of_star(&graph.clone().into(), rows)
    }

    /// Fits the model to a star and the clusters of its centre.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn of_star(star: &StarGraph, centre: &Partition) -> Result<Self> {
        ensure_k(1, star.centre_count(), "rows")?;
        ensure_size(
            "the number of labels",
            centre.node_count(),
            star.centre_count(),
        )?;
        let k = centre.cluster_count();
        ensure_memory(
            format_args!("a model of {k} clusters"),
            super::model_bytes(star.relations(), k),
            DEFAULT_MEMORY_LIMIT,
        )?;

        let (dampings, damped): (Vec<_>, Vec<_>) = star
            .relations()
            .iter()
            .map(|relation| Damping::of(relation.csr()))
            .unzip();
        let linked = damped.iter().filter(|links| links.entry_count() > 0);
        let mut mixture = Mixture::new(
            &Vec::from_iter(linked.cloned().map(Relation::new)),
            centre.labels().to_vec(),
            k,
        );
        mixture.score(&Vec::from_iter(0..centre.node_count() as u32));
        let confidence = centre
            .labels()
            .par_iter()
            .finely()
            .enumerate()
            .with_min_len(CHUNK)
            .map_init(Vec::new, |scores, (row, &own)| {
                scores.clear();
                scores.extend(
                    (0..k).map(|cluster| (cluster as u32, mixture.scores.get(row, cluster))),
                );
                confidence_in(own, scores)
            });
        let confidence = confidence.collect();

        let mut channels = mixture.channels.into_iter();
        let relations = dampings.into_iter().zip(&damped).map(|(damping, links)| {
            match (links.entry_count() > 0).then(|| channels.next()).flatten() {
                Some(channel) => Leaves {
                    damping,
                    weight: channel.weight,
                    gains: channel.gains,
                    costs: channel.costs,
                },
                None => Leaves {
                    damping,
                    weight: 0.0,
                    gains: Block::zeros(links.column_count(), k),
                    costs: vec![0.0; k],
                },
            }
        });
        let log_sizes = mixture
            .sizes
            .iter()
            .map(|&size| (size as f64).ln())
            .collect();
        Ok(Self {
            relations: relations.collect(),
            log_sizes,
            confidence,
        })
    }

    /// For each row, the probability of its label given those of all other rows.
    pub fn confidence(&self) -> &[f64] {
        &self.confidence
    }

    /// Labels a new row from its `(column, weight)` edges in the first relation. Without edges, it
    /// gets the largest cluster.
    ///
    /// # Errors
    /// If a column is out of range, or a weight is negative or not finite.
    pub fn predict(&self, edges: impl IntoIterator<Item = (u32, f64)>) -> Result<Prediction> {
        self.predict_in_relations(
            edges
                .into_iter()
                .map(|(column, weight)| (0, column, weight)),
        )
    }

    /// Labels a new centre node from its `(relation, leaf, weight)` edges.
    ///
    /// # Errors
    /// As [`predict`](Self::predict), and if a relation is out of range.
    pub fn predict_in_relations(
        &self,
        edges: impl IntoIterator<Item = (usize, u32, f64)>,
    ) -> Result<Prediction> {
        let mut scores: Vec<(u32, f64)> = (0..).zip(self.log_sizes.iter().copied()).collect();
        for (relation, leaf, weight) in edges {
            let count = self.relations.len();
            ensure(
                relation < count,
                "relation",
                relation,
                format_args!("less than {count}"),
            )?;
            let leaves = &self.relations[relation];
            check_edge(leaf, weight, leaves.gains.rows())?;
            let evidence = leaves.weight * leaves.damping.apply(weight);
            for ((cluster, score), cost) in scores.iter_mut().zip(&leaves.costs) {
                *score += evidence * (leaves.gains.get(leaf as usize, *cluster as usize) - cost);
            }
        }
        Ok(Prediction::from_scores(&scores))
    }
}
