//! Clustering of graphs with several kinds of node: bipartite co-clustering, CGBC for star-shaped
//! data, and overlapping user-tag groups. The `partita` crate re-exports all of it.
//!
//! ```
//! use partita_cocluster::Cocluster;
//! use partita_core::{BipartiteGraph, Partitioner, ndarray::array};
//!
//! // Five documents, and how often each uses four words.
//! let counts = array![[3., 2., 0., 0.], [2., 3., 1., 0.], [1., 2., 0., 0.], [0., 1., 2., 3.], [0., 0., 3., 1.]];
//! let fit = Cocluster::new(2).fit(&BipartiteGraph::from_matrix(&counts)?)?;
//! assert_eq!(fit.partition.rows.labels(), [0, 0, 0, 1, 1]);
//! assert_eq!(fit.partition.cols.labels(), [0, 0, 1, 1]);
//! # Ok::<(), partita_core::Error>(())
//! ```

mod cgbc;
mod co_clusters;
mod cocluster;
mod exact;
mod overlap;
mod star;

pub use cgbc::{Cgbc, StarClusters};
pub use co_clusters::CoClusters;
pub use cocluster::Cocluster;
pub use exact::CgbcOptimum;
pub use overlap::{
    CoverAgreement, EdgeClusters, EdgeWeights, Learner, Membership, OverlappingGroups,
    PlantedGroups, cover_agreement,
};
pub use star::RowModel;
