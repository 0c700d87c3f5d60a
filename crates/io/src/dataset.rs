//! A graph together with its names.

use partita_core::NodeNames;

use crate::Report;

/// A graph with its names, and how it was read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dataset<G> {
    /// The graph.
    pub graph: G,
    /// The names of its nodes: of the rows of a bipartite graph, the centre of a star, or the roots
    /// of a hypergraph.
    pub names: NodeNames,
    /// The names of its views, or of its kinds of leaf.
    pub views: Vec<String>,
    /// The names of a bipartite graph's columns, or of a star's leaves of each kind.
    pub leaf_names: Vec<NodeNames>,
    /// One report for each file.
    pub reports: Vec<Report>,
}

impl<G> Dataset<G> {
    /// Names the nodes of a graph that was built in memory. Views and leaves go by their numbers
    /// unless those fields are set.
    pub fn new(graph: G, names: NodeNames) -> Self {
        Self {
            graph,
            names,
            views: Vec::new(),
            leaf_names: Vec::new(),
            reports: Vec::new(),
        }
    }

    pub(crate) fn map<H>(self, convert: impl FnOnce(G) -> H) -> Dataset<H> {
        let Self {
            graph,
            names,
            views,
            leaf_names,
            reports,
        } = self;
        Dataset {
            graph: convert(graph),
            names,
            views,
            leaf_names,
            reports,
        }
    }
}
