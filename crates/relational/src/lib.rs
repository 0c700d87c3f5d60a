//! Clustering and classifying one kind of entity in relational data, by comparing the neighbourhood
//! trees of its members (Dumančić and Blockeel 2017). The `partita` crate re-exports all of it.
//!
//! ```
//! use partita_core::Partitioner;
//! use partita_relational::{Hypergraph, Recent};
//!
//! let mut shop = Hypergraph::builder();
//! for (name, age, bought) in [("Ana", 23., "tent"), ("Bo", 67., "seeds"), ("Cy", 31., "tent"), ("Dev", 58., "seeds")] {
//!     let (customer, item) = (shop.vertex("customer", name), shop.vertex("item", bought));
//!     shop.number(customer, "age", age)?.edge("bought", &[customer, item])?;
//! }
//! let fit = Recent::new(2).fit(&shop.build("customer")?)?;
//! assert_eq!(fit.partition.labels(), [0, 1, 0, 1]);
//! # Ok::<(), partita_core::Error>(())
//! ```
//!
//! The modules follow the data: `hypergraph` → `trees` → `measure`, whose dissimilarities go to
//! `hierarchy` and `classifier`, while `spectral` applies them without ever writing them out.

mod classifier;
mod hierarchy;
mod hypergraph;
mod measure;
mod recent;
mod spectral;
mod trees;

pub use classifier::{NeighborClassifier, TrainedClassifier};
pub use hierarchy::{Agglomerative, Dendrogram, Dissimilarity, Linkage, Merge};
pub use hypergraph::{Hypergraph, HypergraphBuilder, Vertex};
pub use measure::{Components, Profiles, TreeMeasure};
pub use recent::Recent;
pub use trees::{NeighborhoodTree, TreeLevel};
