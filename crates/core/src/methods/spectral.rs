//! Spectral clustering of one graph.

use ndarray::{Array1, Axis};

use super::cluster_count::{Count, beats_chance, count_clusters};
use super::literal::{Embedding, label_linked_nodes};
use crate::Result;
use crate::eigen::{Eigenpairs, Eigensolver, End};
use crate::error::{ensure, ensure_k, ensure_non_negative, ensure_some};
use crate::fit::{Fit, Monitor, Partition, Partitioner, UNWATCHED, Warning};
use crate::graph::Graph;
use crate::operator::{
    ScaledMatrix, combinatorial_laplacian, inverse_roots, regularized_adjacency,
};
use crate::refine::{Layer, Refinement, Starts, Trust, embedding_goal, spectral_starts};
use crate::scores::Cut;

/// The default `τ`, as a share of the mean degree. At 0, dangling paths take the eigenvectors; at
/// the textbook 1, small dense clusters are lost.
pub(crate) const REGULARIZATION: f64 = 0.1;

/// Splits a graph into `k` clusters by the eigenvectors of its normalised adjacency matrix.
///
/// The default sets tiny components and dangling trees aside, embeds the rest with
/// `(D + τI)^-½ A (D + τI)^-½` (Qin and Rohe 2013) and runs k-means. Unless a clear gap in the
/// spectrum vouches for that, it adds candidates from a multilevel search. It refines each under a
/// block model and keeps the best.
/// Time is `O(edges·k + n·k²)`, and memory `O(edges + n·k)`.
///
/// The reported eigenvalues are the largest of that matrix, and the objective is the normalised
/// cut, which the default does not try to minimise; [`objective`](Self::objective) does.
///
/// ```
/// # use partita_core::{Graph, Partitioner, Spectral};
/// let graph = Graph::from_edges(6, [(0, 1, 1.0), (1, 2, 1.0), (3, 4, 1.0), (4, 5, 1.0)])?;
/// let fit = Spectral::new(2).seed(7).fit(&graph)?;
/// assert_eq!(fit.partition.labels(), [0, 0, 0, 1, 1, 1]);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Spectral {
    k: Option<usize>,
    max_k: usize,
    paper: bool,
    objective: Option<Cut>,
    regularization: Option<f64>,
    solver: Eigensolver,
    seed: u64,
}

impl Spectral {
    /// Our best method for `k` clusters.
    pub fn new(k: usize) -> Self {
        Self {
            k: Some(k),
            ..Self::auto()
        }
    }

    /// Shi and Malik (2000) as published: k-means on the `k` lowest solutions of `L·q = λ·D·q`,
    /// whose `λ` it reports. On real graphs it often cuts off specks.
    pub fn paper(k: usize) -> Self {
        Self {
            paper: true,
            ..Self::new(k)
        }
    }

    /// As [`new`](Self::new), with `k` counted by the Bethe Hessian (Saade, Krzakala and Zdeborová
    /// 2014). Where that gives no answer, as on meshes and graphs of up to 20 nodes, it returns what
    /// [`Leiden`](crate::Leiden) finds, with a warning. It does so too where only the weights hold
    /// clusters, if those beat what redrawn weights give.
    pub fn auto() -> Self {
        let solver = Eigensolver::new();
        Self {
            k: None,
            max_k: 64,
            paper: false,
            objective: None,
            regularization: None,
            solver,
            seed: 0,
        }
    }

    /// The most clusters that [`auto`](Self::auto) counts. Default: 64.
    pub fn max_k(self, max_k: usize) -> Self {
        Self { max_k, ..self }
    }

    /// Minimises this cut, by multilevel moves on every candidate. Tiny components are still set
    /// aside. [`Cut::Ratio`] embeds with the combinatorial Laplacian, which has no regularisation,
    /// and reports its lowest eigenvalues.
    pub fn objective(self, cut: Cut) -> Self {
        Self {
            objective: Some(cut),
            ..self
        }
    }

    /// `τ` as a share of the mean degree. Default: 0.1, or 0 for `paper` and with an objective.
    pub fn regularization(self, share: f64) -> Self {
        Self {
            regularization: Some(share),
            ..self
        }
    }

    /// The eigensolver, for its backend and limits.
    pub fn solver(self, solver: Eigensolver) -> Self {
        Self { solver, ..self }
    }

    /// Seeds every random choice. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Returns the `k` leading eigenvectors of the whole graph, at the solver's full accuracy.
    ///
    /// # Errors
    /// If `k` is missing or out of range, or a setting is.
    pub fn embed(&self, graph: &Graph) -> Result<Embedding> {
        self.check(graph)?;
        ensure(self.k.is_some(), "k", "automatic", "a number of columns")?;
        let mut pairs = self.eigenpairs(&self.layer(graph), self.k.unwrap_or(1), UNWATCHED)?;
        self.restore_unit(graph, &mut pairs.values);
        Ok(pairs.into())
    }

    fn check(&self, graph: &Graph) -> Result<()> {
        ensure_k(self.k.unwrap_or(1), graph.node_count(), "nodes")?;
        ensure_some("max_k", self.max_k)?;
        ensure_non_negative("regularization", self.regularization.unwrap_or(0.0))?;
        let has_no_paper = self.paper && self.objective == Some(Cut::MinMax);
        ensure(
            !has_no_paper,
            "objective",
            Cut::MinMax,
            "`Ratio` or `Normalized` for `paper`",
        )?;
        self.solver.check()
    }

    fn layer(&self, graph: &Graph) -> Layer {
        if self.paper {
            Layer::new(graph.csr().unit_scaled())
        } else {
            Layer::of(graph)
        }
    }

    fn seeded_solver(&self) -> Eigensolver {
        self.solver.clone().seed(self.seed)
    }

    fn share(&self) -> f64 {
        self.regularization
            .unwrap_or(if self.paper || self.objective.is_some() {
                0.0
            } else {
                REGULARIZATION
            })
    }

    /// The operator whose largest eigenvectors embed `layer`.
    fn operator(&self, layer: &Layer) -> ScaledMatrix {
        match self.objective {
            Some(Cut::Ratio) => {
                combinatorial_laplacian(&layer.graph, &layer.degrees, -1.0).times(-1.0)
            }
            _ => regularized_adjacency(
                &layer.graph,
                &layer.degrees,
                self.share() * layer.mean_linked_degree(),
            ),
        }
    }

    fn eigenpairs(&self, layer: &Layer, k: usize, monitor: Monitor<'_>) -> Result<Eigenpairs> {
        let mut pairs =
            self.seeded_solver()
                .solve(&self.operator(layer), k, End::Largest, monitor)?;
        if self.paper && self.objective != Some(Cut::Ratio) {
            pairs.vectors *= &Array1::from(inverse_roots(&layer.degrees, 0.0)).insert_axis(Axis(1));
            pairs
                .values
                .iter_mut()
                .for_each(|value| *value = 1.0 - *value);
        }
        Ok(pairs)
    }

    /// The ratio cut and its eigenvalues scale with the weights, which were divided by the largest.
    fn restore_unit(&self, graph: &Graph, values: &mut [f64]) {
        if self.objective == Some(Cut::Ratio) {
            let unit = if self.paper {
                graph.csr().largest()
            } else {
                graph.without_loops().csr().largest()
            };
            values
                .iter_mut()
                .for_each(|value| *value = (value.abs() * unit).min(f64::MAX));
        }
    }

    fn starts(&self, layer: &Layer, k: usize, monitor: Monitor<'_>) -> Result<Starts> {
        let goal = embedding_goal(k, layer.degrees.len());
        let ritz = self
            .seeded_solver()
            .iterate(&self.operator(layer), goal, None, monitor)?;
        let mut starts = spectral_starts(&ritz, k, self.seed, monitor)?;
        if self.objective.is_some() {
            starts.trust = starts.trust.min(Trust::Fair);
        }
        Ok(starts)
    }

    fn partition(&self, k: usize, refinement: Refinement<'_>) -> Result<Fit<Partition>> {
        let Refinement {
            layers,
            seed,
            monitor,
        } = refinement;
        if self.paper {
            return label_linked_nodes(layers, k, seed, monitor, |linked| {
                self.eigenpairs(&linked[0], k, monitor)
            });
        }
        refinement.partition(k, self.objective, |backbone, layers| {
            backbone
                .too_long_for(k)
                .map_or_else(|| self.starts(&layers[0], k, monitor), Ok)
        })
    }

    fn count_and_partition(&self, refinement: Refinement<'_>) -> Result<Fit<Partition>> {
        let capped = Layer::without_outliers(refinement.layers);
        let counting = Refinement {
            layers: capped.as_deref().unwrap_or(refinement.layers),
            ..refinement
        };
        let count = count_clusters(
            &counting.layers[0],
            self.max_k,
            &self.seeded_solver(),
            refinement.monitor,
        )?;
        if let Count::Shown(k, more) = count {
            let fit = self.partition(k, refinement)?;
            let finer = more
                .map(|more| self.partition(more, refinement))
                .transpose()?;
            let saved = |fit: &Fit<Partition>| refinement.compression(&fit.partition);
            return Ok(finer
                .filter(|finer| saved(finer) > saved(&fit))
                .unwrap_or(fit));
        }
        let mut fit = counting.communities(1.0)?;
        let modularity = fit.diagnostics.objective.take().unwrap_or(0.0);
        if let Count::UnlessWeighted(k) = count
            && !beats_chance(modularity, counting)?
        {
            return self.partition(k, refinement);
        }
        fit.diagnostics
            .warnings
            .push(Warning::UncountedClusters { max_k: self.max_k });
        Ok(fit)
    }
}

impl Partitioner<Graph> for Spectral {
    type Output = Partition;

    fn fit_with(&self, graph: &Graph, monitor: Monitor<'_>) -> Result<Fit<Partition>> {
        self.check(graph)?;
        let refinement = Refinement {
            layers: &[self.layer(graph)],
            seed: self.seed,
            monitor,
        };
        let mut fit = match self.k {
            Some(k) => self.partition(k, refinement),
            None => self.count_and_partition(refinement),
        }?;
        let diagnostics = &mut fit.diagnostics;
        diagnostics.forget_views();
        self.restore_unit(graph, &mut diagnostics.eigenvalues);
        self.restore_unit(graph, diagnostics.objective.as_mut_slice());
        Ok(fit)
    }
}

/// The default's own starts on `layer`, for methods that first turn their input into one graph.
pub fn regularized_starts(
    layer: &Layer,
    k: usize,
    solver: &Eigensolver,
    seed: u64,
    monitor: Monitor<'_>,
) -> Result<Starts> {
    Spectral::new(k)
        .solver(solver.clone())
        .seed(seed)
        .starts(layer, k, monitor)
}
