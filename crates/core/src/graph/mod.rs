//! Validated inputs. A graph that exists is finite and, where it must be, symmetric.

mod accumulator;
mod algebra;
mod assemble;
mod bipartite;
mod build;
mod components;
mod csr;
mod magnitudes;
mod matrix;
mod multiview;
mod names;
mod neighbors;
#[cfg(feature = "petgraph")]
mod petgraph;
mod scatter;
mod signed;
mod transpose;
mod undirected;

pub use accumulator::Accumulator;
pub(crate) use algebra::CACHED_LABELS;
pub use algebra::{Groups, Loops};
pub use assemble::{Allowed, EdgeList, MAX_NODES};
pub use bipartite::{BipartiteGraph, StarGraph};
pub use build::RowWriter;
pub(crate) use components::{ORDERED_NODES, components_within, local_order};
pub use components::{components, root};
pub use csr::{Csr, running_total};
pub use matrix::{Matrix, SparseMatrix, SparseView};
pub use multiview::MultiViewGraph;
pub use names::NodeNames;
pub use neighbors::nearest_neighbor_graph;
pub use signed::SignedGraph;
pub use undirected::Graph;
