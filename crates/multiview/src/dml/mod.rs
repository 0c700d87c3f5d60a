//! Multi-view distance dynamics.

mod couplings;
mod dynamics;
mod marks;
mod metric;
mod panels;
mod pull;
mod topology;

pub use metric::LearnedMetric;

use partita_core::toolkit::{
    Backbone, Layer, Refinement, UNWATCHED, UsedViews, ensure, ensure_k, ensure_positive,
    ensure_some, in_pool, regularized_starts,
};
use partita_core::{
    Diagnostics, Eigensolver, Fit, Graph, Monitor, MultiViewGraph, Partition, Partitioner, Result,
    Stage,
};

use crate::signed_layers::ensure_k_linked;

/// How the pull on an edge changes its strength.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
enum Rule {
    Adaptive,
    /// With this cohesion.
    Attractor(f64),
}

/// Learns how close the ends of every edge are by letting neighbours pull on each other, in all
/// views at once, and clusters the result.
///
/// It follows the description of discriminative metric learning by Li, Wang, Li and Lai (2018),
/// which extends Attractor (Shao, Han, Yang and Zhou 2015) to several views. **That paper's
/// equations were not available to us: this is our reconstruction, and does not reproduce its
/// numbers.** The couplings, the adaptive rule, the panels and the consensus are our own formulas.
///
/// A sweep takes `O(edges·panel)` time whatever the degrees, and memory is linear in the edges plus
/// `n·V²` for `V` views. It gains most where clusters are not far larger than neighbourhoods. The
/// iterations that it reports are the sweeps.
///
/// ```
/// # use partita_core::Partitioner;
/// # use partita_multiview::{BlockModel, Dml};
/// let model = BlockModel::new(200, 8).layer(0.4, 0.02).layer(0.3, 0.02).layer(0.05, 0.05);
/// assert_eq!(Dml::auto().fit(&model.multiview()?)?.partition, model.truth()?);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Dml {
    k: Option<usize>,
    rule: Rule,
    panel: usize,
    resolution: f64,
    tolerance: f64,
    max_iterations: usize,
    solver: Eigensolver,
    seed: u64,
}

impl Dml {
    /// Looks for `k` clusters.
    pub fn new(k: usize) -> Self {
        Self::auto().k(k)
    }

    /// Finds the number of clusters by modularity on the learned graph.
    pub fn auto() -> Self {
        let (rule, solver) = (Rule::Adaptive, Eigensolver::new());
        Self {
            k: None,
            rule,
            panel: 64,
            resolution: 1.0,
            tolerance: 0.01,
            max_iterations: 100,
            solver,
            seed: 0,
        }
    }

    /// The published rule with a fixed `cohesion` from 0 to 1, usually 0.5, which on one view is
    /// Attractor. Strengths run to 0 or 1, and without [`k`](Self::k) the clusters are the
    /// components that remain.
    ///
    /// It is here for fidelity. It often ends in one cluster, need not converge, and takes time
    /// quadratic in the degrees. It has no use for `panel` and `tolerance`.
    pub fn attractor(cohesion: f64) -> Self {
        Self {
            rule: Rule::Attractor(cohesion),
            ..Self::auto()
        }
    }

    /// Asks for exactly `k` clusters.
    pub fn k(self, k: usize) -> Self {
        Self { k: Some(k), ..self }
    }

    /// Through how many of its closest neighbours a node passes on influence. Default: 64.
    pub fn panel(self, panel: usize) -> Self {
        Self { panel, ..self }
    }

    /// Without `k`, higher values give more and smaller clusters. Default: 1.
    pub fn resolution(self, resolution: f64) -> Self {
        Self { resolution, ..self }
    }

    /// The mean change of strengths and of couplings below which sweeps end. Default: 0.01, which
    /// is reached by sweep 17 at the latest.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most sweeps; at 0 the metric is the initial Jaccard one. Default: 100.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self {
            max_iterations,
            ..self
        }
    }

    /// The eigensolver of the consensus. Its memory limit also covers the couplings.
    pub fn solver(self, solver: Eigensolver) -> Self {
        Self { solver, ..self }
    }

    /// Seeds the consensus; the dynamics are not random. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Runs the dynamics alone.
    ///
    /// # Errors
    /// If there is no edge, or a setting is out of range.
    pub fn learn(&self, graph: &MultiViewGraph) -> Result<LearnedMetric> {
        in_pool(|| dynamics::learn(self, self.prepare(graph)?.1, UNWATCHED))
    }

    fn prepare(&self, graph: &MultiViewGraph) -> Result<(UsedViews, Vec<Layer>)> {
        ensure_k(1, graph.node_count(), "nodes")?;
        if let Rule::Attractor(cohesion) = self.rule {
            ensure(
                (0.0..=1.0).contains(&cohesion),
                "cohesion",
                cohesion,
                "0 to 1",
            )?;
        }
        ensure_some("panel", self.panel)?;
        ensure_positive("resolution", self.resolution)?;
        ensure_positive("tolerance", self.tolerance)?;
        self.solver.check()?;
        let views = graph.views().len();
        let bytes = 8.0 * graph.node_count() as f64 * (views * views) as f64;
        self.solver
            .ensure_memory(format_args!("coupling {views} views at every node"), bytes)?;
        let layers: Vec<Layer> = graph.views().iter().map(Layer::of).collect();
        let used = UsedViews::new(&layers, None)?;
        ensure_k_linked(self.k.unwrap_or(1), &layers)?;
        Ok((used, layers))
    }

    fn consensus(
        &self,
        metric: &LearnedMetric,
        used: &UsedViews,
        monitor: Monitor<'_>,
    ) -> Result<Fit<Partition>> {
        let layers = used.keep(&metric.layers(metric::SOFT_FLOOR));
        let refinement = Refinement {
            layers: &layers,
            seed: self.seed,
            monitor,
        };
        match (self.k, self.rule) {
            (Some(k), _) => refinement.partition(k, None, |backbone, _| {
                if let Some(starts) = backbone.too_long_for(k) {
                    return Ok(starts);
                }
                regularized_starts(
                    &Layer::new(backbone.restrict(metric.sharp().csr())),
                    k,
                    &self.solver,
                    self.seed,
                    monitor,
                )
            }),
            (None, Rule::Adaptive) => refinement.communities(self.resolution),
            (None, Rule::Attractor(_)) => {
                let partition = metric.components();
                let mut diagnostics = Diagnostics::default();
                refinement.weigh_views(&partition, &mut diagnostics);
                diagnostics
                    .warnings
                    .extend(Backbone::linked(&layers).isolated());
                Ok(Fit {
                    partition,
                    diagnostics,
                })
            }
        }
    }
}

impl Partitioner<MultiViewGraph> for Dml {
    type Output = Partition;

    fn fit_with(&self, graph: &MultiViewGraph, monitor: Monitor<'_>) -> Result<Fit<Partition>> {
        in_pool(|| {
            let (used, layers) = self.prepare(graph)?;
            let metric = dynamics::learn(self, layers, monitor)?;
            let mut fit = self.consensus(&metric, &used, monitor)?;
            fit.diagnostics.record(
                Stage::Dynamics,
                metric.sweeps(),
                metric.converged(),
                metric.last_change(),
            );
            used.annotate(&mut fit.diagnostics);
            Ok(fit)
        })
    }
}

impl Partitioner<Graph> for Dml {
    type Output = Partition;

    fn fit_with(&self, graph: &Graph, monitor: Monitor<'_>) -> Result<Fit<Partition>> {
        self.fit_with(&MultiViewGraph::from(graph.clone()), monitor)
    }
}
