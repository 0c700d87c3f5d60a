//! How a fit went.

use super::Stage;

/// What a method reports beside its clusters. Fields that do not apply to it are empty.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Diagnostics {
    /// Whether the method's main iteration met its tolerance.
    pub converged: bool,
    /// The rounds that it took.
    pub iterations: usize,
    /// The value of the objective that the method's documentation names, unless it is infinite.
    pub objective: Option<f64>,
    /// The eigenvalues behind the embedding, most important first.
    pub eigenvalues: Vec<f64>,
    /// How much each view or relation counted, in input order. They sum to 1.
    pub view_weights: Vec<f64>,
    /// The modularity of the clusters in each view, as the method scaled it.
    pub view_modularities: Vec<f64>,
    /// Which of several candidate partitions won.
    pub start: Option<Start>,
    /// Whether a co-clustering gave its columns clusters of their own, which do not correspond to
    /// those of the rows.
    pub separate_columns: bool,
    /// Reasons to doubt the answer or a part of it.
    pub warnings: Vec<Warning>,
}

impl Default for Diagnostics {
    fn default() -> Self {
        Self {
            converged: true,
            iterations: 0,
            objective: None,
            eigenvalues: Vec::new(),
            view_weights: Vec::new(),
            view_modularities: Vec::new(),
            start: None,
            separate_columns: false,
            warnings: Vec::new(),
        }
    }
}

impl Diagnostics {
    /// Eigenvalues, and how the solve behind them ended.
    pub(crate) fn of_solve(
        values: &[f64],
        residuals: &[f64],
        iterations: usize,
        converged: bool,
    ) -> Self {
        let mut diagnostics = Self {
            eigenvalues: values.to_vec(),
            ..Self::default()
        };
        diagnostics.record(
            Stage::Eigenvectors,
            iterations,
            converged,
            residuals.iter().copied().fold(0.0, f64::max),
        );
        diagnostics
    }

    /// Drops the figures for views, which say nothing of a single graph.
    pub(crate) fn forget_views(&mut self) {
        (self.view_weights, self.view_modularities) = Default::default();
    }

    /// Records how the main iteration ended, with a warning if it stopped short.
    #[doc(hidden)]
    pub fn record(&mut self, stage: Stage, iterations: usize, converged: bool, residual: f64) {
        self.iterations = iterations;
        if !converged {
            self.converged = false;
            self.warnings.push(Warning::NotConverged {
                stage,
                iterations,
                residual,
            });
        }
    }
}

/// Where a candidate partition came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Start {
    /// k-means on more than k eigenvectors, weighted by their eigenvalues.
    Wide,
    /// k-means on the leading k eigenvectors.
    Narrow,
    /// Communities merged by modularity, which favours even volumes.
    Modularity,
    /// Communities merged by a cut objective, which follows thin necks.
    Cut,
    /// Whole connected components.
    Components,
    /// Labels spread from node to node, to friends and away from foes.
    Spread,
}

/// A reason to doubt a usable answer. The library never prints one.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Warning {
    /// The data says nothing about these nodes.
    #[error("{} node(s) have no edge, so their labels carry no information", nodes.len())]
    IsolatedNodes { nodes: Vec<u32> },
    /// These nodes have edges, but none to the part of the graph that was clustered.
    #[error(
        "the graph has {components} connected components; those holding {} node(s) were placed \
         whole, to even out the cluster sizes",
        nodes.len()
    )]
    Disconnected { components: usize, nodes: Vec<u32> },
    /// An iteration reached its limit before its tolerance.
    #[error("{stage} stopped after {iterations} round(s) at residual {residual:.1e}")]
    NotConverged {
        stage: Stage,
        iterations: usize,
        residual: f64,
    },
    /// Other partitions fit the data just as well.
    #[error("there is no gap after cluster {k}: other splits into {k} clusters are as good")]
    NoGap { k: usize },
    /// The data does not support as many clusters as were asked for.
    #[error("{requested} clusters were asked for, but the data has only {found} distinct group(s)")]
    FewerClusters { requested: usize, found: usize },
    /// The spectrum did not settle the number of clusters, so modularity chose it.
    #[error("the spectrum shows no number of clusters up to {max_k}, so modularity chose it")]
    UncountedClusters { max_k: usize },
    /// A view or relation was left out because it holds no information.
    #[error("view {view} has no edges that tell nodes apart, and was left out")]
    EmptyView { view: usize },
    /// A signed graph has no foes.
    #[error("the graph has no negative edge")]
    OnlyPositiveEdges,
    /// A signed graph has no friends.
    #[error("the graph has no positive edge")]
    OnlyNegativeEdges,
    /// Pairs were given with both signs.
    #[error("the weights of {count} pair(s) added up to 0, which is no edge")]
    CancelledPairs { count: usize },
    /// The data says nothing about these columns, or leaves of relation number `relation`.
    #[error("{} column(s) of relation {relation} have no edge, so their labels carry no information", nodes.len())]
    IsolatedLeaves { relation: usize, nodes: Vec<u32> },
    /// These rows and columns have edges, but lie apart from every overlapping group.
    #[error("{} row(s) and {} column(s) have edges but no group; a larger k may give them one", rows.len(), columns.len())]
    Ungrouped { rows: Vec<u32>, columns: Vec<u32> },
    /// A relaxation has a better value than any solution that was found.
    #[error("the objective is {gap:.1e} above its lower bound, so it is not proven optimal")]
    DualityGap { gap: f64 },
}
