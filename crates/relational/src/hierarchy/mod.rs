//! Agglomerative clustering of a matrix of dissimilarities.

mod dendrogram;
mod dissimilarity;

use partita_core::toolkit::{DEFAULT_MEMORY_LIMIT, ensure_k, report};
use partita_core::{Diagnostics, Fit, Monitor, Partition, Partitioner, Result, Stage, Warning};

pub use dendrogram::{Dendrogram, Merge};
pub use dissimilarity::Dissimilarity;

/// Heights are rounded to single precision at every merge, and this close they are equal.
const TIE: f64 = 1e-5;

/// How far apart two clusters are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Linkage {
    /// As their nearest pair.
    Single,
    /// As their farthest pair.
    #[default]
    Complete,
    /// The mean over their pairs.
    Average,
    /// By the rise in the sum of squares, taking dissimilarities for Euclidean distances.
    Ward,
}

/// Merges the two nearest clusters until `k` are left, with the kodama crate (Müllner 2011).
///
/// It takes quadratic time and a copy of the matrix, and cannot be cancelled while it merges. The
/// objective is the height of the last merge.
///
/// ```
/// # use partita_core::Partitioner;
/// # use partita_relational::{Agglomerative, Dissimilarity};
/// let points = [0.0f64, 1.0, 7.0, 9.0, 30.0];
/// let distances = Dissimilarity::from_fn(5, |i, j| (points[i] - points[j]).abs())?;
/// assert_eq!(Agglomerative::new(3).fit(&distances)?.partition.labels(), [0, 0, 1, 1, 2]);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Agglomerative {
    k: usize,
    linkage: Linkage,
    memory_limit: u64,
}

impl Agglomerative {
    /// Looks for `k` clusters.
    pub fn new(k: usize) -> Self {
        Self {
            k,
            linkage: Linkage::default(),
            memory_limit: DEFAULT_MEMORY_LIMIT,
        }
    }

    /// How far apart two clusters are. Default: `Complete`.
    pub fn linkage(self, linkage: Linkage) -> Self {
        Self { linkage, ..self }
    }

    /// The most bytes that the copy of the matrix may take. Default: 16 GiB.
    pub fn memory_limit(self, memory_limit: u64) -> Self {
        Self {
            memory_limit,
            ..self
        }
    }

    /// Returns all merges, which can be cut at any number of clusters.
    ///
    /// # Errors
    /// If there is no object, or the copy would pass the memory limit.
    pub fn dendrogram(&self, dissimilarity: &Dissimilarity) -> Result<Dendrogram> {
        ensure_k(1, dissimilarity.len(), "objects")?;
        Dissimilarity::ensure_fits(dissimilarity.len(), self.memory_limit)?;
        Ok(Dendrogram::new(dissimilarity.clone(), self.linkage))
    }
}

impl Dendrogram {
    /// The cut into `k` clusters, with a warning if the next merge is no higher than the last.
    pub(crate) fn fit(&self, k: usize) -> Result<Fit<Partition>> {
        let (partition, mut diagnostics) = (self.cut(k)?, Diagnostics::default());
        let (done, left) = self.merges().split_at(self.object_count() - k);
        diagnostics.iterations = done.len();
        diagnostics.objective = done.last().map(|merge| merge.height);
        if let (Some(last), Some(next)) = (done.last(), left.first())
            && next.height - last.height <= TIE * next.height
        {
            diagnostics.warnings.push(Warning::NoGap { k });
        }
        Ok(Fit {
            partition,
            diagnostics,
        })
    }
}

impl Partitioner<Dissimilarity> for Agglomerative {
    type Output = Partition;

    fn fit_with(
        &self,
        dissimilarity: &Dissimilarity,
        monitor: Monitor<'_>,
    ) -> Result<Fit<Partition>> {
        ensure_k(self.k, dissimilarity.len(), "objects")?;
        report(monitor, Stage::Dissimilarities, 0)?;
        self.dendrogram(dissimilarity)?.fit(self.k)
    }
}
