//! The input of refinement: graphs on the same nodes, each with a sign and a weight.

use std::sync::Arc;

use crate::fit::{Diagnostics, Warning};
use crate::graph::{Csr, Graph};
use crate::operator::inverse_roots;
use crate::{Error, Result};

/// At most one edge in so many can be an outlier.
const EDGES_PER_OUTLIER: usize = 200;
/// Fewer edges do not show what a usual weight is.
const LEAST_EDGES: usize = 30;
/// The tails of real counts seldom reach this far beyond the rest.
const OUTLYING: f64 = 30.0;

/// Whether a layer's edges attract or repel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// They belong inside clusters.
    Positive,
    /// They belong between clusters.
    Negative,
}

impl Sign {
    /// 1 or −1.
    pub fn factor(self) -> f64 {
        if self == Self::Positive { 1.0 } else { -1.0 }
    }
}

/// One layer of a graph, scaled so that its sums cannot overflow.
#[derive(Clone, Debug)]
pub struct Layer {
    /// The magnitudes. Refinement needs them without loops.
    pub graph: Csr,
    /// Its row sums.
    pub degrees: Arc<Vec<f64>>,
    /// What its edges mean.
    pub sign: Sign,
    /// How much it counts; 1 on average.
    pub weight: f64,
}

impl Layer {
    /// A positive layer of weight 1.
    pub fn new(graph: Csr) -> Self {
        Self {
            degrees: graph.row_sums().into(),
            graph,
            sign: Sign::Positive,
            weight: 1.0,
        }
    }

    /// The only layer of `graph`: without loops, and with a largest weight of 1.
    pub fn of(graph: &Graph) -> Self {
        Self::new(graph.without_loops().csr().unit_scaled())
    }

    /// The sum of the degrees.
    pub fn volume(&self) -> f64 {
        self.degrees.iter().sum()
    }

    /// The mean degree of the nodes that have an edge.
    pub fn mean_linked_degree(&self) -> f64 {
        self.volume()
            / self
                .degrees
                .iter()
                .filter(|&&degree| degree > 0.0)
                .count()
                .max(1) as f64
    }

    /// The layer with weights `w/√((d_u + d̄)(d_v + d̄))`. Whatever their units and densities, the
    /// views of a graph then have about the same say in their sum.
    pub fn balanced(&self) -> Self {
        let roots = inverse_roots(&self.degrees, self.mean_linked_degree());
        self.with_graph(self.graph.scaled(&roots, &roots, |weight| weight))
    }

    /// Lowers each weight to 30 times what is left after its layer's few heaviest; `None` if that
    /// changes nothing. One mistyped weight would otherwise take a cluster for its two ends.
    pub fn without_outliers(layers: &[Self]) -> Option<Vec<Self>> {
        let caps = Vec::from_iter(layers.iter().map(Self::cap));
        let capped = |(layer, cap): (&Self, &Option<f64>)| match *cap {
            Some(cap) => layer.with_graph(layer.graph.map(|_, _, weight| weight.min(cap))),
            None => layer.clone(),
        };
        caps.iter()
            .any(Option::is_some)
            .then(|| layers.iter().zip(&caps).map(capped).collect())
    }

    fn cap(&self) -> Option<f64> {
        let (weights, largest) = (self.graph.values(), self.graph.largest());
        // Each edge has two entries.
        let few = 2 * (weights.len() / 2).div_ceil(EDGES_PER_OUTLIER);
        let heavy = weights
            .iter()
            .filter(|&&weight| weight * OUTLYING >= largest);
        (weights.len() >= 2 * LEAST_EDGES && heavy.take(few + 1).count() <= few).then(|| {
            OUTLYING
                * *weights
                    .to_vec()
                    .select_nth_unstable_by(few, |a, b| b.total_cmp(a))
                    .1
        })
    }

    pub(super) fn with_graph(&self, graph: Csr) -> Self {
        Self {
            degrees: graph.row_sums().into(),
            graph,
            ..*self
        }
    }

    /// The weighted sum of the magnitudes of `layers`.
    pub fn sum(layers: &[Self]) -> Csr {
        match layers {
            [only] => only.graph.clone(),
            _ => Csr::weighted_sum(
                &layers
                    .iter()
                    .map(|layer| (layer.weight, &layer.graph))
                    .collect::<Vec<_>>(),
            ),
        }
    }
}

/// Which of an input's views take part in a fit.
#[derive(Clone, Debug)]
pub struct UsedViews {
    /// Their indices in the input.
    pub indices: Vec<usize>,
    /// A warning for each view without edges.
    pub warnings: Vec<Warning>,
    total: usize,
}

impl UsedViews {
    /// Keeps the layers that have an edge, and a weight above 0.
    ///
    /// # Errors
    /// If none is left.
    pub fn new(layers: &[Layer], weights: Option<&[f64]>) -> Result<Self> {
        Self::without(
            &layers
                .iter()
                .map(|layer| layer.graph.entry_count() == 0)
                .collect::<Vec<_>>(),
            weights,
        )
    }

    /// Keeps the views that are not `empty` and have a weight above 0.
    ///
    /// # Errors
    /// If none is left.
    pub fn without(empty: &[bool], weights: Option<&[f64]>) -> Result<Self> {
        let views = 0..empty.len();
        let counts =
            |&view: &usize| !empty[view] && weights.is_none_or(|weights| weights[view] > 0.0);
        let indices: Vec<usize> = views.clone().filter(counts).collect();
        if indices.is_empty() {
            return Err(Error::Empty { what: "edges" });
        }
        let warnings = views
            .filter(|&view| empty[view])
            .map(|view| Warning::EmptyView { view })
            .collect();
        Ok(Self {
            indices,
            warnings,
            total: empty.len(),
        })
    }

    /// The items that belong to the used views.
    pub fn keep<T: Clone>(&self, items: &[T]) -> Vec<T> {
        self.indices
            .iter()
            .map(|&view| items[view].clone())
            .collect()
    }

    /// Adds the warnings to `diagnostics`, and gives its figures a 0 for each view left out.
    pub fn annotate(&self, diagnostics: &mut Diagnostics) {
        for figures in [
            &mut diagnostics.view_weights,
            &mut diagnostics.view_modularities,
        ] {
            let mut all = vec![0.0; if figures.is_empty() { 0 } else { self.total }];
            self.indices
                .iter()
                .zip(figures.iter())
                .for_each(|(&view, &figure)| all[view] = figure);
            *figures = all;
        }
        diagnostics.warnings.extend_from_slice(&self.warnings);
    }
}
