//! How each kind of graph is embedded for a picture.

use partita::{
    BipartiteGraph, Cgbc, Eigensolver, Embedding, Graph, MultiViewGraph, PowerMean, Result,
    SignedGraph, Spectral, StarGraph,
};

pub(crate) trait Embed {
    fn embed(&self, columns: usize) -> Result<Embedding>;
}

/// The eye needs fewer digits than the solver's default.
pub(crate) fn rough_solver() -> Eigensolver {
    Eigensolver::new().tolerance(1e-3).max_iterations(10)
}

impl Embed for Graph {
    fn embed(&self, columns: usize) -> Result<Embedding> {
        Spectral::new(columns).solver(rough_solver()).embed(self)
    }
}

impl Embed for SignedGraph {
    fn embed(&self, columns: usize) -> Result<Embedding> {
        PowerMean::new(columns)
            .solver(rough_solver())
            .embed_signed(self)
    }
}

impl Embed for MultiViewGraph {
    fn embed(&self, columns: usize) -> Result<Embedding> {
        PowerMean::new(columns).solver(rough_solver()).embed(self)
    }
}

impl Embed for BipartiteGraph {
    fn embed(&self, columns: usize) -> Result<Embedding> {
        StarGraph::from(self.clone()).embed(columns)
    }
}

impl Embed for StarGraph {
    fn embed(&self, columns: usize) -> Result<Embedding> {
        Cgbc::new(columns).solver(rough_solver()).embed(self)
    }
}
