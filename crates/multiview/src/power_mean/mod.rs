//! Clustering by power means of Laplacians.

mod operator;
mod scalar;
mod spectrum;
mod spreading;
mod starts;

use partita_core::toolkit::{
    Layer, Refinement, Sign, UNWATCHED, UsedViews, ensure, ensure_non_negative, label_linked_nodes,
    normalized_weights,
};
use partita_core::{
    Eigenpairs, Eigensolver, Embedding, Fit, Graph, Monitor, MultiViewGraph, Partition,
    Partitioner, Result, SignedGraph,
};

use crate::signed_layers::{ensure_k_linked, sign_warnings, signed_layers};
use operator::Term;
use scalar::Gain;
use spectrum::Spectrum;

/// The papers' power: near enough to the minimum that one informative layer suffices.
const POWER: f64 = -10.0;
/// What is added to each degree of a view, as a share of the mean: as much as `Spectral` adds.
const VIEW_REGULARIZATION: f64 = 0.1;
/// Foes are usually few, and would otherwise give the eigenvectors to the nodes that have just one.
const SIGNED_REGULARIZATION: f64 = 0.5;

/// Clusters a signed or multi-view graph by the power mean of its layers' Laplacians (Mercado,
/// Gautier, Tudisco and Hein 2018; Mercado, Tudisco and Hein 2019).
///
/// The mean is `L_p = (Σ w·(L + εI)^p)^(1/p)`, over the normalised Laplacian of each view and the
/// signless one of negative edges. At `p = 1` the layers are averaged, and one can cancel another.
/// As `p` falls, a cluster needs to show in only one of them. `L_p` is dense, and is applied
/// through polynomials in the sparse layers: time and memory are linear in the edges.
///
/// The default regularises the layers, and solves at `p = 1`. Unless that shows a clear gap, it
/// also solves at `p = −10`. It then refines under a block model that learns how far to trust each
/// layer, and reports that as the view weights (for a signed graph: positive, negative). The
/// eigenvalues are the lowest of the last mean that it solved.
///
/// ```
/// # use partita_core::{Partitioner, SignedGraph};
/// # use partita_multiview::PowerMean;
/// let graph = SignedGraph::from_edges(4, [(0, 1, 1.0), (2, 3, 1.0), (1, 2, -1.0), (0, 3, -1.0)])?;
/// assert_eq!(PowerMean::new(2).fit(&graph)?.partition.labels(), [0, 0, 1, 1]);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct PowerMean {
    k: usize,
    paper: bool,
    #[cfg_attr(feature = "serde", serde(with = "scalar::as_text"))]
    power: Option<f64>,
    shift: Option<f64>,
    regularization: Option<f64>,
    weights: Option<Vec<f64>>,
    solver: Eigensolver,
    seed: u64,
}

/// An input reduced to the layers that count.
struct Prepared {
    layers: Vec<Layer>,
    used: UsedViews,
    signed: bool,
}

impl PowerMean {
    /// Our best method for `k` clusters.
    pub fn new(k: usize) -> Self {
        let solver = Eigensolver::new();
        Self {
            k,
            paper: false,
            power: None,
            shift: None,
            regularization: None,
            weights: None,
            solver,
            seed: 0,
        }
    }

    /// The method as published: k-means on the lowest eigenvectors at `p = −10`, with the shift of
    /// the authors' code, and nothing else. A layer is neutral about a node that it does not link.
    pub fn paper(k: usize) -> Self {
        Self {
            paper: true,
            ..Self::new(k)
        }
    }

    /// Uses this power alone: any real number, or ±∞. At 0 the mean is the log-Euclidean one.
    ///
    /// The limits are for analysis, since they jump with small changes of the input. +∞, and powers
    /// near 0 with a tiny shift and no regularisation, need dense matrices and at most 3,000 nodes.
    pub fn power(self, power: f64) -> Self {
        Self {
            power: Some(power),
            ..self
        }
    }

    /// The shift `ε`. Default: `ln(1 + |p|)`, but at least 1e-6, for finite `p ≤ 0`; otherwise 0.
    /// `paper` follows the authors' code: `log₁₀(1 + |p|) + 1e-6` if signed, else `ln(1 + |p|) + 1`.
    pub fn shift(self, shift: f64) -> Self {
        Self {
            shift: Some(shift),
            ..self
        }
    }

    /// What is added to every degree, as a share of the mean degree. Default: 0.5 for signed
    /// graphs, 0.1 for views, and 0 for `paper`. A fit takes a graph without foes for one view.
    pub fn regularization(self, share: f64) -> Self {
        Self {
            regularization: Some(share),
            ..self
        }
    }

    /// How much each layer counts: one number for each view, or two for positive and negative
    /// edges. Default: all alike.
    pub fn weights(self, weights: impl Into<Vec<f64>>) -> Self {
        Self {
            weights: Some(weights.into()),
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

    /// Returns the lowest `k` eigenpairs of the mean of the views, at the solver's full accuracy.
    ///
    /// # Errors
    /// As `fit`.
    pub fn embed(&self, graph: &MultiViewGraph) -> Result<Embedding> {
        let Prepared { layers, signed, .. } = self.prepare_views(graph, Graph::clone)?;
        Ok(self.eigenpairs(&layers, signed, UNWATCHED)?.into())
    }

    /// As [`embed`](Self::embed) for a signed graph. For `p ≥ 1`, and without positive edges, the
    /// clusters show in `k − 1` eigenvectors, and those are returned.
    ///
    /// # Errors
    /// As `fit`.
    pub fn embed_signed(&self, graph: &SignedGraph) -> Result<Embedding> {
        let Prepared { layers, signed, .. } = self.prepare_signed(graph, Graph::clone)?;
        Ok(self.eigenpairs(&layers, signed, UNWATCHED)?.into())
    }

    fn prepare_signed(
        &self,
        graph: &SignedGraph,
        prepare: impl Fn(&Graph) -> Graph,
    ) -> Result<Prepared> {
        let mut prepared = self.keep_used(signed_layers(graph, prepare)?.0.into(), true)?;
        prepared.used.warnings = sign_warnings(graph).collect();
        Ok(prepared)
    }

    /// Gives each view a mean weight of 1, so that its unit carries no vote.
    fn prepare_views(
        &self,
        graph: &MultiViewGraph,
        prepare: impl Fn(&Graph) -> Graph,
    ) -> Result<Prepared> {
        let scale = |view: &Graph| {
            let layer = Layer::new(prepare(view).csr().unit_scaled());
            let mean = layer.volume() / layer.graph.entry_count() as f64;
            if mean < 1.0 {
                Layer::new(layer.graph.divided_by(mean))
            } else {
                layer
            }
        };
        self.keep_used(graph.views().iter().map(scale).collect(), false)
    }

    fn keep_used(&self, all: Vec<Layer>, signed: bool) -> Result<Prepared> {
        let power = self.power.unwrap_or(POWER);
        ensure(!power.is_nan(), "power", power, "a number")?;
        let shift = self.gain(power, signed).shift;
        ensure(
            (0.0..=1e6).contains(&shift),
            "shift",
            shift,
            "0 to a million",
        )?;
        ensure(
            shift > 0.0 || power > 0.0 || power.is_infinite(),
            "shift",
            shift,
            "more than 0 for a power of at most 0",
        )?;
        ensure_non_negative("regularization", self.regularization.unwrap_or(0.0))?;
        self.solver.check()?;
        let weights = normalized_weights(
            "weights",
            self.weights.as_ref().unwrap_or(&vec![1.0; all.len()]),
            all.len(),
        )?;
        let used = UsedViews::new(&all, Some(&weights))?;
        let mean =
            used.indices.iter().map(|&t| weights[t]).sum::<f64>() / used.indices.len() as f64;
        let layers: Vec<Layer> = used
            .indices
            .iter()
            .map(|&t| Layer {
                weight: (weights[t] / mean).max(1e-30),
                ..all[t].clone()
            })
            .collect();
        ensure_k_linked(self.k, &layers)?;
        Ok(Prepared {
            layers,
            used,
            signed,
        })
    }

    fn gain(&self, power: f64, signed: bool) -> Gain {
        let usual = match (self.paper, signed) {
            _ if power > 0.0 || power.is_infinite() => 0.0,
            (true, true) => (1.0 + power.abs()).log10() + 1e-6,
            (true, false) => power.abs().ln_1p() + 1.0,
            (false, _) => power.abs().ln_1p().max(1e-6),
        };
        Gain {
            power,
            shift: self.shift.unwrap_or(usual),
        }
    }

    /// The mean of one layer is that layer, whatever the power.
    fn gain_for(&self, power: f64, layers: &[Layer], signed: bool) -> Gain {
        Gain {
            power: if layers.len() == 1 { 1.0 } else { power },
            ..self.gain(power, signed)
        }
    }

    fn terms(&self, layers: &[Layer], signed: bool) -> Vec<Term> {
        let usual = match (self.paper, signed) {
            (true, _) => 0.0,
            (false, true) => SIGNED_REGULARIZATION,
            (false, false) => VIEW_REGULARIZATION,
        };
        Term::all(layers, self.regularization.unwrap_or(usual))
    }

    /// How many eigenvectors show the clusters: `k`, unless negative edges lift the constant one
    /// out of the lowest.
    fn columns(&self, power: f64, layers: &[Layer]) -> usize {
        let negative = layers
            .iter()
            .filter(|layer| layer.sign == Sign::Negative)
            .count();
        (self.k - usize::from(negative == layers.len() || negative > 0 && power >= 1.0)).max(1)
    }

    fn eigenpairs(
        &self,
        layers: &[Layer],
        signed: bool,
        monitor: Monitor<'_>,
    ) -> Result<Eigenpairs> {
        let (power, solver) = (
            self.power.unwrap_or(POWER),
            &self.solver.clone().seed(self.seed),
        );
        let spectrum = Spectrum {
            terms: &self.terms(layers, signed),
            gain: self.gain_for(power, layers, signed),
            solver,
            monitor,
        };
        spectrum.lowest(self.columns(power, layers))
    }

    fn partition(
        &self,
        Prepared {
            layers,
            used,
            signed,
        }: Prepared,
        monitor: Monitor<'_>,
    ) -> Result<Fit<Partition>> {
        let mut fit = if self.paper {
            let mut fit = label_linked_nodes(&layers, self.k, self.seed, monitor, |linked| {
                self.eigenpairs(linked, signed, monitor)
            })?;
            fit.diagnostics.view_weights = layers
                .iter()
                .map(|layer| layer.weight / layers.len() as f64)
                .collect();
            fit
        } else {
            let layers = Layer::without_outliers(&layers).unwrap_or(layers);
            let refined: Vec<Layer> = layers
                .iter()
                .map(|layer| {
                    if signed {
                        layer.clone()
                    } else {
                        layer.balanced()
                    }
                })
                .collect();
            let refinement = Refinement {
                layers: &refined,
                seed: self.seed,
                monitor,
            };
            refinement.partition(self.k, None, |backbone, _| {
                self.starts(backbone, &layers, monitor)
            })?
        };
        fit.diagnostics.objective = None;
        used.annotate(&mut fit.diagnostics);
        Ok(fit)
    }

    /// The published method keeps self-loops; refinement cannot use them.
    fn with_or_without_loops(&self, graph: &Graph) -> Graph {
        if self.paper {
            graph.clone()
        } else {
            graph.without_loops()
        }
    }
}

impl Partitioner<SignedGraph> for PowerMean {
    type Output = Partition;

    fn fit_with(&self, graph: &SignedGraph, monitor: Monitor<'_>) -> Result<Fit<Partition>> {
        self.partition(
            self.prepare_signed(graph, |layer| self.with_or_without_loops(layer))?,
            monitor,
        )
    }
}

impl Partitioner<MultiViewGraph> for PowerMean {
    type Output = Partition;

    fn fit_with(&self, graph: &MultiViewGraph, monitor: Monitor<'_>) -> Result<Fit<Partition>> {
        self.partition(
            self.prepare_views(graph, |view| self.with_or_without_loops(view))?,
            monitor,
        )
    }
}
