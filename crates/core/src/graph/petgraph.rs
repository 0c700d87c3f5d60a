//! petgraph's graphs as input, behind the feature `petgraph`.

use petgraph::visit::{EdgeRef, IntoEdgeReferences, NodeIndexable};

use crate::{Graph, Result, SignedGraph};

fn edges<G: IntoEdgeReferences + NodeIndexable>(
    graph: G,
    mut weight: impl FnMut(G::EdgeRef) -> f64,
) -> impl Iterator<Item = (u32, u32, f64)> {
    // An index that does not fit means too many nodes, which is refused first.
    let index = move |node| graph.to_index(node) as u32;
    graph
        .edge_references()
        .map(move |edge| (index(edge.source()), index(edge.target()), weight(edge)))
}

impl Graph {
    /// Builds a graph from any of petgraph's, with the same node indices. Directions are ignored,
    /// and parallel edges add up.
    ///
    /// ```
    /// let path = petgraph::graph::UnGraph::<(), f64>::from_edges([(0, 1, 2.0), (1, 2, 0.5)]);
    /// let graph = partita_core::Graph::from_petgraph(&path, |edge| *edge.weight())?;
    /// assert_eq!(graph.degrees(), [2.0, 2.5, 0.5]);
    /// # Ok::<(), partita_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`from_edges`](Self::from_edges).
    pub fn from_petgraph<G: IntoEdgeReferences + NodeIndexable>(
        graph: G,
        weight: impl FnMut(G::EdgeRef) -> f64,
    ) -> Result<Self> {
        Self::from_edges(graph.node_bound(), edges(graph, weight))
    }
}

impl SignedGraph {
    /// As [`Graph::from_petgraph`], with weights of either sign.
    ///
    /// # Errors
    /// As [`from_edges`](Self::from_edges).
    pub fn from_petgraph<G: IntoEdgeReferences + NodeIndexable>(
        graph: G,
        weight: impl FnMut(G::EdgeRef) -> f64,
    ) -> Result<Self> {
        Self::from_edges(graph.node_bound(), edges(graph, weight))
    }
}
