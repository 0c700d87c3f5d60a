//! Progress reports and cancellation.

use std::fmt;
use std::ops::ControlFlow;

use crate::{Error, Result};

/// Hears of a fit's progress, possibly from several threads. `Break` cancels the fit.
pub type Monitor<'a> = &'a (dyn Fn(Progress) -> ControlFlow<()> + Sync);

/// The monitor that never cancels.
pub const UNWATCHED: Monitor<'static> = &|_| ControlFlow::Continue(());

/// Where a fit stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The kind of work under way. Stages can repeat and overlap.
    pub stage: Stage,
    /// How many rounds of it are done.
    pub step: usize,
}

/// A kind of work within a fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Stage {
    /// Checking and scaling the input.
    Preparation,
    /// Finding eigenvectors or singular vectors.
    Eigenvectors,
    /// Running k-means.
    KMeans,
    /// Moving nodes and groups of nodes between clusters.
    Multilevel,
    /// Refining labels under a statistical model.
    Refinement,
    /// Learning the strengths of edges.
    Dynamics,
    /// Comparing pairs of objects.
    Dissimilarities,
    /// Learning how much each part of a dissimilarity counts.
    Weights,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Preparation => "preparation",
            Self::Eigenvectors => "the eigensolver",
            Self::KMeans => "k-means",
            Self::Multilevel => "the multilevel search",
            Self::Refinement => "refinement",
            Self::Dynamics => "the distance dynamics",
            Self::Dissimilarities => "the dissimilarities",
            Self::Weights => "learning the weights",
        })
    }
}

/// Tells `monitor` of a step, and turns its `Break` into [`Error::Cancelled`].
pub fn report(monitor: Monitor<'_>, stage: Stage, step: usize) -> Result<()> {
    match monitor(Progress { stage, step }) {
        ControlFlow::Continue(()) => Ok(()),
        ControlFlow::Break(()) => Err(Error::Cancelled),
    }
}
