//! Consistent bipartite graph co-partitioning: clusters for every kind of node in a star.

use partita_core::toolkit::{UNWATCHED, ensure, ensure_k, in_pool, normalized_weights};
use partita_core::{
    Eigensolver, Embedding, Fit, Monitor, Partition, Partitioner, Result, StarGraph,
};

use crate::exact::{CgbcOptimum, Programme};
use crate::star::{Search, Star};

/// The clusters of a star.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct StarClusters {
    /// Of the centre nodes.
    pub centre: Partition,
    /// Of each kind of leaf. Their cluster `c` belongs with the centre's, and may be empty.
    pub leaves: Vec<Partition>,
}

/// Clusters the centre of a star and all its kinds of leaf, so that every relation agrees on the
/// centre (Gao, Liu, Zheng, Cheng and Ma 2005).
///
/// The default is our own. It damps each relation's weights and removes their unit, embeds the
/// centre by up to `2k − 1` regularised vectors that all relations share, and runs k-means. It then
/// refines under a mixture of multinomials, which silences a relation that is noise. The view
/// weights are each relation's share of what the clusters explain. Time is
/// `O(edges·k + centres·k²)`, and memory `O(edges + nodes·k)`.
///
/// ```
/// # use partita_cocluster::Cgbc;
/// # use partita_core::{BipartiteGraph, Partitioner, StarGraph, ndarray::array};
/// let terms = BipartiteGraph::from_matrix(&array![[2., 1., 0.], [3., 1., 0.], [0., 1., 2.], [0., 0., 3.]])?;
/// let venues = BipartiteGraph::from_matrix(&array![[0., 1.], [0., 1.], [1., 0.], [1., 0.]])?;
/// let papers = Cgbc::new(2).fit(&StarGraph::new([terms, venues])?)?.partition;
/// assert_eq!((papers.centre.labels(), papers.leaves[1].labels()), (&[0, 0, 1, 1][..], &[1, 0][..]));
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Cgbc {
    k: usize,
    paper: bool,
    beta: Option<Vec<f64>>,
    tolerance: f64,
    solver: Eigensolver,
    seed: u64,
}

impl Cgbc {
    /// Our best method for `k` clusters.
    pub fn new(k: usize) -> Self {
        Self {
            k,
            paper: false,
            beta: None,
            tolerance: 1e-6,
            solver: Eigensolver::new(),
            seed: 0,
        }
    }

    /// The published method: cuts the [`optimum`](Self::optimum) in two, and for more clusters cuts
    /// the largest again. The objective is that of the first cut. On real data that cut often takes
    /// off a speck.
    pub fn paper(k: usize) -> Self {
        Self {
            paper: true,
            ..Self::new(k)
        }
    }

    /// How much each relation counts in the embedding. Default: by its number of edges, or all
    /// alike for `paper`.
    pub fn beta(self, beta: impl Into<Vec<f64>>) -> Self {
        Self {
            beta: Some(beta.into()),
            ..self
        }
    }

    /// How close the exact method takes the objective to its lower bound, from 1e-12 to 0.1.
    /// Default: 1e-6.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The eigensolver, for its backend and limits.
    pub fn solver(self, solver: Eigensolver) -> Self {
        Self { solver, ..self }
    }

    /// Seeds every random choice. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Solves the paper's semidefinite programme through its dual: a few sparse eigenproblems, and
    /// no SDP solver. With one or two relations the result is the global optimum.
    ///
    /// # Errors
    /// If no relation has edges to two leaves, or a setting is out of range.
    pub fn optimum(&self, graph: &StarGraph) -> Result<CgbcOptimum> {
        let beta = self.checked_beta(graph)?;
        in_pool(|| {
            let star = Star::unchanged(graph.relations())?;
            Ok(self.programme(&beta, UNWATCHED).solve(&star)?.spread(&star))
        })
    }

    /// Returns the default's `k` leading vectors for the centre, at the solver's full accuracy. A
    /// node without edges lies at the origin.
    ///
    /// # Errors
    /// As `fit`.
    pub fn embed(&self, graph: &StarGraph) -> Result<Embedding> {
        self.search(&self.checked_beta(graph)?, UNWATCHED)
            .embed(graph.relations())
    }

    fn search<'a>(&'a self, beta: &'a [f64], monitor: Monitor<'a>) -> Search<'a> {
        Search {
            k: self.k,
            beta: self.beta.as_ref().map(|_| beta),
            solver: &self.solver,
            seed: self.seed,
            monitor,
        }
    }

    fn checked_beta(&self, graph: &StarGraph) -> Result<Vec<f64>> {
        ensure(
            (1e-12..=0.1).contains(&self.tolerance),
            "tolerance",
            self.tolerance,
            "1e-12 to 0.1",
        )?;
        self.solver.check()?;
        let count = graph.relations().len();
        normalized_weights(
            "beta",
            self.beta.as_ref().unwrap_or(&vec![1.0; count]),
            count,
        )
    }

    fn programme<'a>(&'a self, beta: &'a [f64], monitor: Monitor<'a>) -> Programme<'a> {
        Programme {
            beta,
            tolerance: self.tolerance,
            solver: &self.solver,
            seed: self.seed,
            monitor,
        }
    }
}

impl Partitioner<StarGraph> for Cgbc {
    type Output = StarClusters;

    fn fit_with(&self, graph: &StarGraph, monitor: Monitor<'_>) -> Result<Fit<StarClusters>> {
        ensure_k(self.k, graph.centre_count(), "centre nodes")?;
        let beta = self.checked_beta(graph)?;
        if self.paper {
            return in_pool(|| {
                self.programme(&beta, monitor)
                    .bisect(&Star::unchanged(graph.relations())?, self.k)
            });
        }
        Ok(self.search(&beta, monitor).run(graph.relations())?.1)
    }
}
