//! The core of partita: graph types, Laplacians, eigensolvers, k-means, refinement and scores, and
//! the methods for a single graph. Most programs depend on the `partita` crate, which re-exports it.
//!
//! ```
//! use partita_core::{Graph, Partitioner, Spectral, scores};
//!
//! // Two triangles and a weak bridge.
//! let triangles = [(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5)].map(|(u, v)| (u, v, 1.0));
//! let graph = Graph::from_edges(6, triangles.into_iter().chain([(2, 3, 0.5)]))?;
//!
//! let fit = Spectral::new(2).fit(&graph)?;
//! assert_eq!(fit.partition.labels(), [0, 0, 0, 1, 1, 1]);
//! assert_eq!(scores::cut_weight(&graph, &fit.partition)?, 0.5);
//! # Ok::<(), partita_core::Error>(())
//! ```
//!
//! The modules follow the data: `graph` → `operator` → `eigen` → `kmeans` → `refine` → `scores`,
//! all on the loops in `kernel`.

mod eigen;
mod error;
mod fit;
pub mod generate;
mod graph;
mod kernel;
mod kmeans;
mod methods;
mod model;
mod operator;
mod random;
mod refine;
pub mod scores;

pub use {ndarray, sprs};

#[cfg(feature = "lapack")]
pub use eigen::Lapack;
pub use eigen::{DenseBackend, Eigenpairs, Eigensolver, End, Faer, RectangularOperator, Svd};
pub use error::{Error, Result};
pub use fit::{
    Cover, Diagnostics, Fit, Monitor, Partition, Partitioner, Progress, Stage, Start, Warning,
};
pub use graph::{
    BipartiteGraph, Graph, MAX_NODES, Matrix, MultiViewGraph, NodeNames, SignedGraph, SparseMatrix,
    SparseView, StarGraph, nearest_neighbor_graph,
};
pub use kernel::{LANES, Panel, Real, Row};
pub use kmeans::{KMeans, KMeansModel};
pub use methods::{Embedding, Leiden, Spectral};
pub use model::{ClusterModel, Layered, Prediction};
pub use operator::{FnOperator, Laplacian, Operator, ScaledMatrix, Scratch, Step};
pub use scores::Cut;

/// The building blocks that partita's method crates share. They check nothing that the public
/// types have checked already, and may change in any release.
#[doc(hidden)]
pub mod toolkit {
    pub use pulp;

    pub use crate::eigen::{Goal, Gram, Ritz, Stop, TwoSided, invert_definite};
    pub use crate::error::*;
    pub use crate::fit::{UNASSIGNED, UNWATCHED, heaviest, place_the_rest, renumber, report};
    pub use crate::graph::{
        Accumulator, Allowed, Csr, EdgeList, Groups, Loops, RowWriter, components, root,
        running_total,
    };
    pub use crate::kernel::*;
    pub use crate::kmeans::{cluster_directions, ensure_k_clusters};
    pub use crate::methods::{label_linked_nodes, label_points, regularized_starts};
    pub use crate::model::{Damping, check_edge, confidence_in};
    pub use crate::operator::{inverse_roots, regularized_adjacency};
    pub use crate::random::{Random, derive_seed, draw_at, stream};
    pub use crate::refine::*;
    pub use crate::vectorized;
}
