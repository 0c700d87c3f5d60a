//! What the roots touch directly, as plain graphs.

use partita_core::toolkit::Csr;
use partita_core::{BipartiteGraph, Graph, NodeNames};

use super::Hypergraph;

impl Hypergraph {
    /// The graph of the roots, weighted by the number of arcs between each two.
    pub fn links(&self) -> Graph {
        let none = || {
            Csr::from_parts(
                self.root_count(),
                vec![0; self.root_count() + 1],
                Vec::new(),
                Vec::new(),
            )
        };
        // Every arc has one back, but repeats can collapse in one direction only.
        let symmetric = |arcs: &Csr| match arcs.largest() {
            1.0 => arcs.clone(),
            _ => arcs.with_values(
                arcs.values()
                    .iter()
                    .zip(arcs.transpose().values())
                    .map(|(there, back)| there.max(*back))
                    .collect(),
            ),
        };
        Graph::from_csr(
            self.roots()
                .arcs_to(self.target)
                .map_or_else(none, symmetric),
        )
    }

    /// A table with a row for each root, for each of their discrete attributes and for each other
    /// type among their neighbours. Each comes with its name and those of its columns.
    #[doc(hidden)]
    pub fn tables(&self) -> impl Iterator<Item = (&str, NodeNames, BipartiteGraph)> {
        let attributes = self
            .roots()
            .discrete
            .iter()
            .map(|(name, (values, has))| (&**name, values, has));
        let neighbors = self
            .roots()
            .arcs
            .iter()
            .filter(|arcs| arcs.0 != self.target);
        let neighbors =
            neighbors.map(|(kind, arcs)| (self.kind_name(*kind), &self.kinds[*kind].keys, arcs));
        attributes.chain(neighbors).map(|(name, columns, links)| {
            (
                name,
                columns.clone(),
                BipartiteGraph::from_csr(links.clone()),
            )
        })
    }
}
