//! Communities by modularity.

use crate::Result;
use crate::error::{ensure_k, ensure_positive};
use crate::fit::{Fit, Monitor, Partition, Partitioner};
use crate::graph::{Graph, MultiViewGraph};
use crate::refine::{Layer, Refinement, UsedViews};

/// Finds connected communities, and how many there are, by raising modularity.
///
/// It follows Leiden (Traag, Waltman and van Eck 2019), and repeats its cycles until modularity
/// stops rising. Our additions are a last pass under a block model, which corrects the nodes at
/// the borders, and a start from eigenvectors where a large graph has just a few communities and no
/// triangles to find them by. Several views are first balanced, so that their units carry no vote.
/// Time and memory are linear in the edges.
///
/// Modularity joins small clusters of a large graph, and finds clusters even in noise. Raise the
/// [`resolution`](Self::resolution) against the first; [`Spectral::auto`](crate::Spectral::auto)
/// tests against the second. Each isolated node is a cluster of its own. The objective is the
/// modularity.
///
/// ```
/// # use partita_core::{Leiden, Partitioner, generate::Planted};
/// let (graph, truth) = Planted::new(300, 5).mixing(0.1).graph()?;
/// assert_eq!(Leiden::new().fit(&graph)?.partition, truth);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Leiden {
    resolution: f64,
    seed: u64,
}

impl Default for Leiden {
    fn default() -> Self {
        Self::new()
    }
}

impl Leiden {
    /// The default settings.
    pub fn new() -> Self {
        Self {
            resolution: 1.0,
            seed: 0,
        }
    }

    /// Higher values give more and smaller communities. Default: 1.
    pub fn resolution(self, resolution: f64) -> Self {
        Self { resolution, ..self }
    }

    /// Seeds the order of the moves. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    fn check(&self, nodes: usize) -> Result<()> {
        ensure_k(1, nodes, "nodes")?;
        ensure_positive("resolution", self.resolution)
    }

    fn communities(&self, layers: &[Layer], monitor: Monitor<'_>) -> Result<Fit<Partition>> {
        Refinement {
            layers,
            seed: self.seed,
            monitor,
        }
        .communities(self.resolution)
    }
}

impl Partitioner<Graph> for Leiden {
    type Output = Partition;

    fn fit_with(&self, graph: &Graph, monitor: Monitor<'_>) -> Result<Fit<Partition>> {
        self.check(graph.node_count())?;
        let mut fit = self.communities(&[Layer::of(graph)], monitor)?;
        fit.diagnostics.forget_views();
        Ok(fit)
    }
}

impl Partitioner<MultiViewGraph> for Leiden {
    type Output = Partition;

    fn fit_with(&self, graph: &MultiViewGraph, monitor: Monitor<'_>) -> Result<Fit<Partition>> {
        self.check(graph.node_count())?;
        let layers: Vec<Layer> = graph.views().iter().map(Layer::of).collect();
        let used = UsedViews::new(&layers, None)?;
        let mut layers = used.keep(&layers);
        if layers.len() > 1 {
            layers = layers.iter().map(Layer::balanced).collect();
        }
        let mut fit = self.communities(&layers, monitor)?;
        used.annotate(&mut fit.diagnostics);
        Ok(fit)
    }
}
