//! The methods for one graph.

mod cluster_count;
mod leiden;
mod literal;
mod spectral;

pub use leiden::Leiden;
pub use literal::{Embedding, label_linked_nodes, label_points};
pub(crate) use spectral::REGULARIZATION;
pub use spectral::{Spectral, regularized_starts};
