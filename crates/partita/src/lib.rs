//! Clusters graphs with more than one kind of edge or node.
//!
//! Every method is a plain value of settings that implements [`Partitioner`]. `X::new(k)` is our
//! best default, and `X::paper(k)` the method as published.
//!
//! ```
//! use partita::prelude::*;
//!
//! let friends = [("Ana", "Bo"), ("Bo", "Cy"), ("Cy", "Ana"), ("Cy", "Dev"), ("Dev", "Eli"), ("Eli", "Fay"), ("Fay", "Dev")];
//! let (graph, names) = Graph::from_named_edges(friends.map(|(a, b)| (a, b, 1.0)))?;
//! let fit = Spectral::new(2).fit(&graph)?;
//! assert_eq!(names.iter().collect::<Vec<_>>(), ["Ana", "Bo", "Cy", "Dev", "Eli", "Fay"]);
//! assert_eq!(fit.partition.labels(), [0, 0, 0, 1, 1, 1]);
//! # Ok::<(), partita::Error>(())
//! ```
//!
//! Build with `--release`: without optimisation the kernels run about 100 times slower.

pub use partita_cocluster::{
    Cgbc, CgbcOptimum, CoClusters, Cocluster, EdgeClusters, EdgeWeights, Learner, Membership,
    OverlappingGroups, RowModel, StarClusters,
};
pub use partita_core::*;
pub use partita_io as io;
pub use partita_multiview::{Dml, LearnedMetric, PowerMean, SignedOperator, SignedSpectral};
pub use partita_relational::*;

/// Seeded random inputs whose true clusters are known.
pub mod generate {
    pub use partita_cocluster::PlantedGroups;
    pub use partita_core::generate::*;
    pub use partita_multiview::BlockModel;
}

/// Scores of clusters: against known ones, or on the graph itself.
pub mod scores {
    pub use partita_cocluster::{CoverAgreement, cover_agreement};
    pub use partita_core::scores::*;
    pub use partita_multiview::{frustration, signed_modularity};
}

/// The methods, their inputs and the reader, for one glob import.
pub mod prelude {
    pub use crate::io::Reader;
    pub use crate::{
        Agglomerative, BipartiteGraph, Cgbc, ClusterModel, Cocluster, Cover, Dml, Fit, Graph,
        Hypergraph, KMeans, Leiden, MultiViewGraph, NodeNames, OverlappingGroups, Partition,
        Partitioner, PowerMean, Recent, RowModel, SignedGraph, Spectral, StarGraph, scores,
    };
}
