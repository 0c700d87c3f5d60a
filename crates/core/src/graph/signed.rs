//! Graphs of friends and foes.

use super::{Allowed, Csr, EdgeList, Graph, Matrix};
use crate::Result;
use crate::error::ensure_size;

/// An undirected graph with positive edges, which attract, and negative ones, which repel.
///
/// It is held as two layers of magnitudes in a common unit.
///
/// ```
/// # use partita_core::SignedGraph;
/// let graph = SignedGraph::from_edges(3, [(0, 1, 2.0), (1, 2, -1.0)])?;
/// assert_eq!(graph.negative().edges().collect::<Vec<_>>(), [(1, 2, 1.0)]);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SignedGraph {
    positive: Graph,
    negative: Graph,
    cancelled_pairs: usize,
}

impl SignedGraph {
    /// Builds a graph from `(u, v, weight)` triples. Repeats of a pair add up, and may cancel.
    ///
    /// # Errors
    /// If an endpoint is out of range or a weight is not finite.
    pub fn from_edges(
        nodes: usize,
        edges: impl IntoIterator<Item = (u32, u32, f64)>,
    ) -> Result<Self> {
        Self::from_lists(nodes, &[&edges.into_iter().collect()])
    }

    /// As [`from_edges`](Self::from_edges), from several lists.
    #[doc(hidden)]
    pub fn from_lists(nodes: usize, lists: &[&EdgeList]) -> Result<Self> {
        let matrix = Csr::from_lists(nodes, None, lists, Allowed::Any)?;
        let count: usize = lists.iter().map(|list| list.ends.len()).sum();
        let suspects = lists
            .iter()
            .filter(|_| matrix.entry_count() < 2 * count)
            .flat_map(|list| list.iter());
        let cancelled =
            suspects.filter(|&(u, v, weight)| weight < 0.0 && matrix.get(u as usize, v) == 0.0);
        let mut negative: Vec<_> = cancelled.map(|(u, v, _)| (u.min(v), u.max(v))).collect();
        negative.sort_unstable();
        negative.dedup();
        Ok(Self {
            cancelled_pairs: negative.len(),
            ..Self::split(&matrix)
        })
    }

    /// Builds a graph from its signed adjacency matrix, such as a correlation matrix.
    ///
    /// # Errors
    /// If the matrix is not square, finite and symmetric to a relative 1e-6.
    pub fn from_matrix(adjacency: &impl Matrix) -> Result<Self> {
        Ok(Self::split(&Csr::from_symmetric(adjacency, Allowed::Any)?))
    }

    /// Builds a graph from a directed or triangular matrix, by adding the two directions.
    ///
    /// # Errors
    /// If the matrix is not square and finite.
    pub fn from_directed(adjacency: &impl Matrix) -> Result<Self> {
        let arcs = Csr::from_square(adjacency, Allowed::Any)?;
        Self::from_edges(arcs.row_count(), arcs.entries())
    }

    /// Builds a graph from two layers of magnitudes, which may both hold the same pair.
    ///
    /// # Errors
    /// If the layers differ in their number of nodes.
    pub fn from_layers(positive: Graph, negative: Graph) -> Result<Self> {
        let what = "the number of nodes in the negative layer";
        ensure_size(what, negative.node_count(), positive.node_count())?;
        Ok(Self {
            positive,
            negative,
            cancelled_pairs: 0,
        })
    }

    fn split(matrix: &Csr) -> Self {
        let layer = |sign: f64| {
            Graph::from_csr(matrix.filter_map(|_, _, w| (sign * w > 0.0).then_some(sign * w)))
        };
        Self {
            positive: layer(1.0),
            negative: layer(-1.0),
            cancelled_pairs: 0,
        }
    }

    /// The positive edges.
    pub fn positive(&self) -> &Graph {
        &self.positive
    }

    /// The negative edges, as magnitudes.
    pub fn negative(&self) -> &Graph {
        &self.negative
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.positive.node_count()
    }

    /// The number of edges of both signs.
    pub fn edge_count(&self) -> usize {
        self.positive.edge_count() + self.negative.edge_count()
    }

    /// How many pairs of the edge list had weights that added up to 0.
    pub fn cancelled_pairs(&self) -> usize {
        self.cancelled_pairs
    }
}
