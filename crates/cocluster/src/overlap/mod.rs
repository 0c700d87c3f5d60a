//! Overlapping groups of users and tags, by clustering the edges between them.

mod edge_kmeans;
mod latent;
mod membership;
mod one_hot;
mod planted;
mod refine;
mod scores;
mod seeding;
mod table;
#[cfg(test)]
mod tests;

use partita_core::toolkit::{
    Csr, UNWATCHED, ensure, ensure_k, ensure_non_negative, ensure_some, in_pool, report, stream,
};
use partita_core::{
    BipartiteGraph, Cover, Diagnostics, Eigensolver, Fit, Monitor, Partitioner, Result, Stage,
};

pub use membership::{EdgeClusters, Membership};
pub use planted::PlantedGroups;
pub use scores::{CoverAgreement, cover_agreement};

use crate::CoClusters;
use edge_kmeans::{Edges, Limits, Space};
use latent::Latent;
use one_hot::OneHot;

/// The most latent dimensions that the default takes.
const MAX_DIMENSIONS: usize = 128;

/// What makes two edges alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Learner {
    /// They share their user, or their tag.
    Independent,
    /// The same, but the end with fewer edges counts more.
    Normalized,
    /// Their users are alike, and their tags, in a latent space of singular vectors.
    Correlational,
}

/// How much an edge of weight `w` counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum EdgeWeights {
    /// `ln(1 + w)`, which takes weights for counts.
    Log,
    /// All alike.
    Binary,
    /// `w`.
    Raw,
}

/// Finds groups that hold both users (rows) and tags (columns), and may overlap (Wang, Tang, Gao
/// and Liu 2010).
///
/// It runs spherical k-means on the edges, and a node belongs to the groups of its edges. The
/// edges' vectors are never built: an iteration takes `O(nodes·dimensions·k + edges·k)` time, and
/// memory is `O(edges + nodes·dimensions + tags·k)`. The regularised latent space, the seeding, a
/// leave-one-out refinement and the [`Membership`] test are our additions.
///
/// A membership's strength is the share of the node's weight that lies in the group, and
/// [`Cover::top_members`] gives each group's top tags. The objective is the weighted sum of the
/// cosines between the edges and their centroids, before refinement.
///
/// ```
/// # use partita_cocluster::OverlappingGroups;
/// # use partita_core::{BipartiteGraph, Partitioner, ndarray::Array2};
/// // Users 0 to 3 use tags 0 to 2, users 4 to 7 the other three, and user 8 all six.
/// let uses = Array2::from_shape_fn((9, 6), |(user, tag)| f64::from(user == 8 || user / 4 == tag / 3));
/// let groups = OverlappingGroups::new(2).fit(&BipartiteGraph::from_matrix(&uses)?)?.partition;
/// assert_eq!(groups.rows.clusters(), [[0, 1, 2, 3, 8], [4, 5, 6, 7, 8]]);
/// assert_eq!(groups.cols.clusters(), [[0, 1, 2], [3, 4, 5]]);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct OverlappingGroups {
    k: usize,
    paper: bool,
    learner: Learner,
    alpha: f64,
    weights: EdgeWeights,
    dimensions: Option<usize>,
    sweeps: usize,
    membership: Membership,
    max_iterations: usize,
    tolerance: f64,
    solver: Eigensolver,
    seed: u64,
}

impl OverlappingGroups {
    /// Our best method for `k` groups.
    pub fn new(k: usize) -> Self {
        Self {
            k,
            paper: false,
            learner: Learner::Correlational,
            alpha: 0.5,
            weights: EdgeWeights::Log,
            dimensions: None,
            sweeps: 8,
            membership: Membership::Significant,
            max_iterations: 30,
            tolerance: 1e-3,
            solver: Eigensolver::new(),
            seed: 0,
        }
    }

    /// The method as published, as far as we could reconstruct it: binary weights, `k` singular
    /// vectors of the plain matrix, random starting edges, no refinement, and one edge makes a
    /// member.
    pub fn paper(k: usize) -> Self {
        Self {
            paper: true,
            weights: EdgeWeights::Binary,
            sweeps: 0,
            membership: Membership::AnyEdge,
            ..Self::new(k)
        }
    }

    /// What makes two edges alike. Default: `Correlational`. The others are the paper's baselines,
    /// and are never refined.
    pub fn learner(self, learner: Learner) -> Self {
        Self { learner, ..self }
    }

    /// The users' share in the similarity of two edges, from 0 to 1; the tags have the rest.
    /// Default: 0.5.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// How much an edge counts. Default: `Log`.
    pub fn edge_weights(self, weights: EdgeWeights) -> Self {
        Self { weights, ..self }
    }

    /// The size of the latent space. Default: `k + 4`, but at most 128.
    pub fn dimensions(self, dimensions: usize) -> Self {
        Self {
            dimensions: Some(dimensions),
            ..self
        }
    }

    /// Sweeps of refinement, up to 1,000. Default: 8; many more drift away from real categories.
    pub fn sweeps(self, sweeps: usize) -> Self {
        Self { sweeps, ..self }
    }

    /// What makes a node a member. Default: `Significant`.
    pub fn membership(self, membership: Membership) -> Self {
        Self { membership, ..self }
    }

    /// The most iterations of k-means. Default: 30.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self {
            max_iterations,
            ..self
        }
    }

    /// k-means stops once an iteration raises the objective by less than this share. Default: 1e-3.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The eigensolver, for its backend. Its memory limit also covers the tags-by-groups tables.
    pub fn solver(self, solver: Eigensolver) -> Self {
        Self { solver, ..self }
    }

    /// Seeds every random choice. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// As `fit`, but also keeps each edge's group and each node's weight in every group.
    ///
    /// # Errors
    /// If `k` is not in 1 to the number of edges, a setting is out of range, or the tables would
    /// pass the memory limit.
    pub fn cluster_edges(&self, graph: &BipartiteGraph) -> Result<Fit<EdgeClusters>> {
        self.run(graph, UNWATCHED)
    }

    fn check(&self, graph: &BipartiteGraph) -> Result<()> {
        ensure_k(self.k, graph.edge_count(), "edges")?;
        ensure(
            (0.0..=1.0).contains(&self.alpha),
            "alpha",
            self.alpha,
            "0 to 1",
        )?;
        ensure_some("dimensions", self.dimensions.unwrap_or(1))?;
        ensure(self.sweeps <= 1000, "sweeps", self.sweeps, "at most 1000")?;
        ensure_some("max_iterations", self.max_iterations)?;
        ensure_non_negative("tolerance", self.tolerance)?;
        self.membership.check()?;
        self.solver.check()?;
        let (tags, k) = (graph.column_count(), self.k as f64);
        // The seeding compares up to 3k clusters with each other.
        let bytes = if self.learner == Learner::Correlational {
            32.0 * tags as f64 * k + 36.0 * k * k
        } else {
            0.0
        };
        self.solver
            .ensure_memory(format_args!("holding {k} groups of {tags} tags"), bytes)
    }

    /// The edges' weights, with a mean of 1.
    fn weigh(&self, graph: &BipartiteGraph) -> Csr {
        let weights = graph.csr().map(|_, _, weight| match self.weights {
            EdgeWeights::Log if weight == 1.0 => std::f64::consts::LN_2,
            EdgeWeights::Log => weight.ln_1p(),
            EdgeWeights::Binary => 1.0,
            EdgeWeights::Raw => weight,
        });
        let largest = weights.largest();
        let weights = weights.map(|_, _, weight| (weight / largest).max(1e-12));
        weights.divided_by(weights.row_sums().iter().sum::<f64>() / weights.entry_count() as f64)
    }

    fn run(&self, graph: &BipartiteGraph, monitor: Monitor<'_>) -> Result<Fit<EdgeClusters>> {
        self.check(graph)?;
        in_pool(|| {
            report(monitor, Stage::Preparation, 0)?;
            let (edges, k) = (Edges::new(self.weigh(graph)), self.k);
            report(monitor, Stage::Preparation, 1)?;
            let limits = Limits {
                k,
                max_iterations: self.max_iterations,
                tolerance: self.tolerance,
                monitor,
            };
            let (mut random, mut diagnostics) = (stream(self.seed, 0), Diagnostics::default());
            let (labels, counts) = if self.learner == Learner::Correlational {
                let dimensions = self.dimensions.unwrap_or(if self.paper {
                    k
                } else {
                    MAX_DIMENSIONS.min(k + 4)
                });

                let space = Latent::new(
                    &edges,
                    dimensions,
                    self.paper,
                    self.alpha,
                    &self.solver.clone().seed(self.seed),
                    monitor,
                )?;
                diagnostics.clone_from(&space.diagnostics);
                let start = match self.paper {
                    true => space.centroids(&edges.random_labels(k, &mut random), k).0,
                    false => seeding::centroids(&space, k, &mut random, monitor)?,
                };
                let (labels, centroids) =
                    edge_kmeans::run(&space, start, limits, &mut diagnostics)?;
                refine::refine(&space, &centroids, labels, self.sweeps, monitor)?
            } else {
                let space = OneHot::new(&edges, self.learner, self.alpha);
                let start = space.centroids(&edges.random_labels(k, &mut random), k).0;
                let labels = edge_kmeans::run(&space, start, limits, &mut diagnostics)?.0;
                let counts = edges.counts(&labels, k, |_, _| [1.0; 2]);
                (labels, counts)
            };
            report(monitor, Stage::Refinement, self.sweeps)?;
            Ok(EdgeClusters::new(
                labels,
                counts,
                self.membership,
                &edges,
                diagnostics,
            ))
        })
    }
}

impl Partitioner<BipartiteGraph> for OverlappingGroups {
    type Output = CoClusters<Cover>;

    fn fit_with(&self, graph: &BipartiteGraph, monitor: Monitor<'_>) -> Result<Fit<Self::Output>> {
        Ok(self.run(graph, monitor)?.map(|clusters| clusters.groups))
    }
}
