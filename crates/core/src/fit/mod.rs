//! What every method is asked and what it answers.

mod cover;
mod diagnostics;
mod partition;
mod progress;
#[cfg(feature = "serde")]
mod stored;

use std::fmt::Debug;

pub use cover::{Cover, heaviest};
pub use diagnostics::{Diagnostics, Start, Warning};
pub use partition::{Partition, UNASSIGNED, place_the_rest, renumber};
pub use progress::{Monitor, Progress, Stage, UNWATCHED, report};

use crate::Result;

/// A clustering method: a plain value that holds settings only, and can fit many inputs.
///
/// Every implementation labels every node, numbers clusters by their first member, and gives the
/// same bits for the same input and seed on any number of threads. Work runs in the caller's
/// rayon pool.
pub trait Partitioner<Input>: Debug + Send + Sync {
    /// The clusters: a [`Partition`] for most methods.
    type Output;

    /// Clusters `input`, telling `monitor` how far the work has come.
    ///
    /// # Errors
    /// [`Error::Cancelled`](crate::Error::Cancelled) once `monitor` breaks; otherwise as
    /// [`fit`](Self::fit).
    fn fit_with(&self, input: &Input, monitor: Monitor<'_>) -> Result<Fit<Self::Output>>;

    /// Clusters `input`.
    ///
    /// # Errors
    /// If a setting is out of range, or the input has nothing to cluster.
    fn fit(&self, input: &Input) -> Result<Fit<Self::Output>> {
        self.fit_with(input, UNWATCHED)
    }
}

/// The clusters that a method found, and how it went.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Fit<T> {
    /// The clusters.
    pub partition: T,
    /// Convergence, objective and warnings.
    pub diagnostics: Diagnostics,
}

impl<T> Fit<T> {
    /// Converts the clusters and keeps the diagnostics.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Fit<U> {
        Fit {
            partition: convert(self.partition),
            diagnostics: self.diagnostics,
        }
    }
}
