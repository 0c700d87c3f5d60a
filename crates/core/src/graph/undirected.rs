//! The plain weighted graph.

use std::ops::Range;

use rayon::prelude::*;

use super::{Allowed, Csr, Matrix, SparseView, components};
use crate::{Partition, Result};

/// An undirected graph whose weights are similarities: finite and above 0.
///
/// A self-loop is stored and counts once in its node's degree, in every Laplacian and score. The
/// default methods ignore it, since it says nothing about which nodes belong together. Cloning a
/// graph copies nothing.
///
/// ```
/// # use partita_core::Graph;
/// let graph = Graph::from_edges(3, [(0, 1, 0.5), (1, 0, 1.5), (1, 2, 1.0)])?;
/// assert_eq!((graph.edge_count(), graph.degrees()), (2, vec![2.0, 3.0, 1.0]));
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    adjacency: Csr,
    loops: usize,
}

impl Graph {
    /// Builds a graph on the nodes `0..nodes` from `(u, v, weight)` triples, in time linear in
    /// their number. Repeats of an edge add up, in either direction, and zeros are dropped.
    ///
    /// # Errors
    /// If an endpoint is out of range, a weight is negative or not finite, or there are more than
    /// [`MAX_NODES`](crate::MAX_NODES) nodes.
    pub fn from_edges(
        nodes: usize,
        edges: impl IntoIterator<Item = (u32, u32, f64)>,
    ) -> Result<Self> {
        Csr::from_edges(nodes, edges, Allowed::NonNegative).map(Self::from_csr)
    }

    /// Builds a graph from its adjacency matrix.
    ///
    /// # Errors
    /// As [`from_edges`](Self::from_edges), and if the matrix is not square, or not symmetric to a
    /// relative 1e-6.
    pub fn from_matrix(adjacency: &impl Matrix) -> Result<Self> {
        Csr::from_symmetric(adjacency, Allowed::NonNegative).map(Self::from_csr)
    }

    /// Builds a graph from a directed or triangular matrix, by adding the two directions.
    ///
    /// # Errors
    /// As [`from_edges`](Self::from_edges), and if the matrix is not square.
    pub fn from_directed(adjacency: &impl Matrix) -> Result<Self> {
        let arcs = Csr::from_square(adjacency, Allowed::NonNegative)?;
        Self::from_edges(arcs.row_count(), arcs.entries())
    }

    /// Wraps a symmetric matrix with sorted rows and finite entries above 0, unchecked.
    #[doc(hidden)]
    pub fn from_csr(adjacency: Csr) -> Self {
        let count_loops = |rows: &Range<usize>| {
            let has_loop = |&i: &usize| {
                // A plain scan streams through memory, where a bisection would wait for it.
                adjacency
                    .columns_of(i)
                    .iter()
                    .fold(false, |found, &j| found | (j as usize == i))
            };
            rows.clone().filter(has_loop).count()
        };
        let loops = adjacency.work_ranges().par_iter().map(count_loops).sum();
        Self { adjacency, loops }
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.adjacency.row_count()
    }

    /// The number of edges, each counted once.
    pub fn edge_count(&self) -> usize {
        (self.adjacency.entry_count() + self.loops) / 2
    }

    /// Every edge once, as `(u, v, weight)` with `u ≤ v`, in rising order.
    pub fn edges(&self) -> impl Iterator<Item = (u32, u32, f64)> + '_ {
        self.adjacency.entries().filter(|(u, v, _)| u <= v)
    }

    /// The neighbours of `node` in rising order, each with the edge's weight.
    pub fn neighbors(&self, node: u32) -> impl Iterator<Item = (u32, f64)> + '_ {
        self.adjacency.row_or_empty(node)
    }

    /// The sum of the weights at each node.
    pub fn degrees(&self) -> Vec<f64> {
        self.adjacency.row_sums()
    }

    /// The adjacency matrix, in CSR form.
    pub fn adjacency(&self) -> SparseView<'_> {
        self.adjacency.view()
    }

    /// The connected components.
    pub fn components(&self) -> Partition {
        Partition::new(components(&self.adjacency).0)
    }

    /// The same graph without its self-loops.
    pub fn without_loops(&self) -> Self {
        if self.loops == 0 {
            return self.clone();
        }
        let adjacency = self
            .adjacency
            .filter_map(|i, j, weight| (i != j as usize).then_some(weight));
        Self {
            adjacency,
            loops: 0,
        }
    }

    /// The adjacency matrix as the kernels take it.
    #[doc(hidden)]
    pub fn csr(&self) -> &Csr {
        &self.adjacency
    }
}
