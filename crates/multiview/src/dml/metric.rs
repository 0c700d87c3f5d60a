//! The result of the dynamics.

use partita_core::toolkit::{Csr, Layer};
use partita_core::{Graph, MultiViewGraph, Partition};

use super::couplings::Couplings;
use super::dynamics::fuse;
use super::topology::Topology;

/// What is added to each strength in the learned graphs, so that no input edge is lost. The low
/// floor suits eigenvectors, and the high one refinement.
const SHARP_FLOOR: f64 = 0.1;
pub(super) const SOFT_FLOOR: f64 = 1.0;

/// What [`Dml`](super::Dml) learns: a strength for every edge of every view, and how far the views
/// agree at every node. Any other partitioner can run on its graphs.
///
/// ```
/// # use partita_core::{Partitioner, Spectral};
/// # use partita_multiview::{BlockModel, Dml};
/// let model = BlockModel::new(90, 3).layer(0.5, 0.1).layer(0.5, 0.1);
/// let metric = Dml::auto().learn(&model.multiview()?)?;
/// assert_eq!(Spectral::new(3).fit(&metric.sharp())?.partition, model.truth()?);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LearnedMetric {
    topology: Topology,
    strengths: Vec<Csr>,
    couplings: Couplings,
    /// For each node, that of each view.
    reliabilities: Vec<f64>,
    sweeps: usize,
    change: f64,
    converged: bool,
}

impl LearnedMetric {
    pub(super) fn new(
        topology: Topology,
        strengths: Vec<Csr>,
        couplings: Couplings,
        sweeps: usize,
        change: f64,
        converged: bool,
    ) -> Self {
        let mut reliabilities = vec![0.0; topology.node_count() * strengths.len()];
        reliabilities
            .chunks_mut(strengths.len())
            .enumerate()
            .for_each(|(u, out)| couplings.reliabilities(&topology, u, out));
        Self {
            topology,
            strengths,
            couplings,
            reliabilities,
            sweeps,
            change,
            converged,
        }
    }

    /// The strength of an edge in a view, from 0 to 1; its distance is 1 minus that. `None` if the
    /// view has no such edge.
    pub fn strength(&self, view: usize, u: u32, v: u32) -> Option<f64> {
        let strengths = self
            .strengths
            .get(view)
            .filter(|_| (u as usize) < self.topology.node_count())?;
        Some(
            strengths.values_of(u as usize)
                [strengths.columns_of(u as usize).binary_search(&v).ok()?],
        )
    }

    /// Every edge of a view once, as `(u, v, strength)`.
    pub fn strengths(&self, view: usize) -> impl Iterator<Item = (u32, u32, f64)> + '_ {
        self.strengths
            .get(view)
            .into_iter()
            .flat_map(Csr::entries)
            .filter(|(u, v, _)| u < v)
    }

    /// How far two different views agree at `node`, from 0 to 1; 0 unless both link it.
    pub fn coupling(&self, node: u32, a: usize, b: usize) -> Option<f64> {
        (a != b && self.reliability(node, a.max(b)).is_some())
            .then(|| self.couplings.get(node as usize, a, b))
    }

    /// How far a view is trusted at `node`: 1 for the best there, and 0 if it does not link it.
    pub fn reliability(&self, node: u32, view: usize) -> Option<f64> {
        self.reliabilities
            .chunks(self.strengths.len())
            .nth(node as usize)?
            .get(view)
            .copied()
    }

    /// Each view with its weights raised where the strength and the reliability are high, and
    /// balanced so that its unit and its density carry no vote.
    pub fn views(&self) -> MultiViewGraph {
        let views = self
            .layers(SHARP_FLOOR)
            .into_iter()
            .map(|layer| Graph::from_csr(layer.graph));
        MultiViewGraph::new(views).expect("the input had such views")
    }

    /// The sum of [`views`](Self::views): the graph to give to a spectral method.
    pub fn sharp(&self) -> Graph {
        Graph::from_csr(Layer::sum(&self.layers(SHARP_FLOOR)))
    }

    /// The connected components of the edges that keep some strength: Attractor's own read-out.
    pub fn components(&self) -> Partition {
        let mut fused = self.topology.blank();
        fuse(&self.topology, &self.strengths, &mut fused);
        let kept = fused.filter_map(|_, _, strength| (strength > 0.0).then_some(strength));
        Graph::from_csr(kept).components()
    }

    /// The number of sweeps that ran.
    pub fn sweeps(&self) -> usize {
        self.sweeps
    }

    /// The mean change in the last sweep, of the strengths or the couplings, whichever is more.
    /// Single edges may still be moving when it is small.
    pub fn last_change(&self) -> f64 {
        self.change
    }

    /// Whether the sweeps ended by themselves. The default's do, since their steps shrink.
    pub fn converged(&self) -> bool {
        self.converged
    }

    pub(super) fn layers(&self, floor: f64) -> Vec<Layer> {
        let learned = |(a, strengths): (usize, &Csr)| {
            let layer = &self.topology.views[a].layer;
            let mean = layer.mean_linked_degree().max(f64::MIN_POSITIVE);
            let reliabilities = self
                .reliabilities
                .iter()
                .skip(a)
                .step_by(self.strengths.len());
            let scales: Vec<f64> = reliabilities
                .zip(layer.degrees.iter())
                .map(|(r, degree)| (r / (degree + mean)).sqrt())
                .collect();
            Layer::new(strengths.refill(
                || (),
                |(), u, out| {
                    for ((out, (v, weight)), strength) in out
                        .iter_mut()
                        .zip(layer.graph.row_requesting(u, &scales))
                        .zip(strengths.values_of(u))
                    {
                        *out = weight * (floor + strength) * (scales[u] * scales[v as usize]);
                    }
                },
            ))
        };
        self.strengths.iter().enumerate().map(learned).collect()
    }
}
