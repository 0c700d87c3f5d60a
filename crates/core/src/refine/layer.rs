//! The input of refinement: graphs on the same nodes, each with a sign and a weight.

use std::sync::Arc;

use crate::fit::Warning;
use crate::graph::{Csr, Graph, MultiViewGraph};
use crate::operator::inverse_roots;
use crate::{Error, Result};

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
    pub degrees: Arc<[f64]>,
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
        let graph = self
            .graph
            .map(|i, j, weight| weight * (roots[i] * roots[j]));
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
    /// Keeps the views that are not `empty` and have a weight above 0.
    ///
    /// # Errors
    /// If none is left.
    pub fn new(empty: &[bool], weights: Option<&[f64]>) -> Result<Self> {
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

    /// Keeps the views of `graph` that have an edge between two nodes, each as [`Layer::of`] it.
    ///
    /// # Errors
    /// If there is none.
    pub fn layers(graph: &MultiViewGraph) -> Result<(Self, Vec<Layer>)> {
        let mut layers: Vec<Layer> = graph.views().iter().map(Layer::of).collect();
        let used = Self::new(
            &layers
                .iter()
                .map(|layer| layer.graph.entry_count() == 0)
                .collect::<Vec<_>>(),
            None,
        )?;
        layers.retain(|layer| layer.graph.entry_count() > 0);
        Ok((used, layers))
    }

    /// Adds the warnings to `diagnostics`, and gives its view weights a 0 for each view left out.
    pub fn annotate(&self, diagnostics: &mut crate::Diagnostics) {
        let mut weights = vec![0.0; self.total];
        self.indices
            .iter()
            .zip(&diagnostics.view_weights)
            .for_each(|(&view, &weight)| weights[view] = weight);
        diagnostics.view_weights = weights;
        diagnostics.warnings.extend_from_slice(&self.warnings);
    }
}
