//! Scores of a partition: against known labels, or on the graph itself.

mod agreement;
mod quality;

pub use agreement::{Agreement, agreement, ari, nmi};
pub use quality::{
    Cut, conductance, cut_weight, min_max_cut, modularity, normalized_cut, ratio_cut,
};
