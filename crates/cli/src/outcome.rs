//! What the command line needs to know of each kind of input and of result.

use partita::io::{Dataset, LabelTable};
use partita::{Graph, MultiViewGraph, Partition};

pub(crate) trait Outcome<G> {
    fn edge_count(graph: &G) -> usize;
    fn table<'a>(&'a self, data: &'a Dataset<G>) -> LabelTable<'a>;
    fn main(&self) -> &Partition;
}

impl Outcome<Graph> for Partition {
    fn edge_count(graph: &Graph) -> usize {
        graph.edge_count()
    }
    fn table<'a>(&'a self, data: &'a Dataset<Graph>) -> LabelTable<'a> {
        LabelTable::new(&data.names, self)
    }
    fn main(&self) -> &Partition {
        self
    }
}

impl Outcome<MultiViewGraph> for Partition {
    fn edge_count(graph: &MultiViewGraph) -> usize {
        graph.edge_count()
    }
    fn table<'a>(&'a self, data: &'a Dataset<MultiViewGraph>) -> LabelTable<'a> {
        LabelTable::new(&data.names, self)
    }
    fn main(&self) -> &Partition {
        self
    }
}

impl Outcome<partita::SignedGraph> for Partition {
    fn edge_count(graph: &partita::SignedGraph) -> usize {
        graph.edge_count()
    }
    fn table<'a>(&'a self, data: &'a Dataset<partita::SignedGraph>) -> LabelTable<'a> {
        LabelTable::new(&data.names, self)
    }
    fn main(&self) -> &Partition {
        self
    }
}
