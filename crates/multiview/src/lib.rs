//! Clustering of signed and multi-view graphs: power-mean Laplacians, the signed operators that
//! they are compared with, and distance dynamics. The `partita` crate re-exports all of it.
//!
//! ```
//! use partita_core::Partitioner;
//! use partita_multiview::{BlockModel, PowerMean};
//!
//! // One view shows three groups; the other has as many edges, and is noise.
//! let model = BlockModel::new(300, 3).layer(0.2, 0.01).layer(0.07, 0.07);
//! let fit = PowerMean::new(3).fit(&model.multiview()?)?;
//! assert_eq!(fit.partition, model.truth()?);
//! assert!(fit.diagnostics.view_weights[0] > 0.99);
//! # Ok::<(), partita_core::Error>(())
//! ```

mod block_model;
mod dml;
mod polynomial;
mod power_mean;
mod scores;
mod signed_layers;
mod signed_spectral;
mod sponge;

pub use block_model::BlockModel;
pub use dml::{Dml, LearnedMetric};
pub use power_mean::PowerMean;
pub use scores::{frustration, signed_modularity};
pub use signed_spectral::{SignedOperator, SignedSpectral};
