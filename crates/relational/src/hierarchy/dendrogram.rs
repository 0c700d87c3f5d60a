//! The merges of an agglomerative clustering.

use partita_core::toolkit::{ensure, ensure_k};
use partita_core::{Partition, Result};

use super::{Dissimilarity, Linkage};

/// Two clusters that became one. Of `n` objects, cluster `i` is object `i`, and cluster `n + i` the
/// result of merge `i`, as in SciPy.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Merge {
    /// The two clusters, the lower first.
    pub clusters: [usize; 2],
    /// How far apart they were.
    pub height: f64,
    /// The number of objects in both.
    pub size: usize,
}

/// All merges from single objects to one cluster, by rising height.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Vec<Merge>", into = "Vec<Merge>"))]
pub struct Dendrogram {
    merges: Vec<Merge>,
}

impl Dendrogram {
    /// There must be an object. kodama overwrites the values.
    pub(crate) fn new(mut dissimilarity: Dissimilarity, linkage: Linkage) -> Self {
        let method = match linkage {
            Linkage::Single => kodama::Method::Single,
            Linkage::Complete => kodama::Method::Complete,
            Linkage::Average => kodama::Method::Average,
            Linkage::Ward => kodama::Method::Ward,
        };
        let steps = kodama::linkage(&mut dissimilarity.values, dissimilarity.len, method);
        let merge = |step: &kodama::Step<f32>| Merge {
            clusters: [step.cluster1, step.cluster2],
            height: (f64::from(step.dissimilarity) * dissimilarity.unit).min(f64::MAX),
            size: step.size,
        };
        Self {
            merges: steps.steps().iter().map(merge).collect(),
        }
    }

    /// The merges, one fewer than there are objects.
    pub fn merges(&self) -> &[Merge] {
        &self.merges
    }

    /// The number of objects.
    pub fn object_count(&self) -> usize {
        self.merges.len() + 1
    }

    /// Undoes the last `k − 1` merges.
    ///
    /// # Errors
    /// If `k` is not in 1 to the number of objects.
    pub fn cut(&self, k: usize) -> Result<Partition> {
        let n = self.object_count();
        ensure_k(k, n, "objects")?;
        let mut tops: Vec<usize> = (0..2 * n - k).collect();
        for (at, merge) in self.merges[..n - k].iter().enumerate().rev() {
            merge
                .clusters
                .iter()
                .for_each(|&cluster| tops[cluster] = tops[n + at]);
        }
        Ok(Partition::new(&tops[..n]))
    }
}

impl From<Dendrogram> for Vec<Merge> {
    fn from(dendrogram: Dendrogram) -> Self {
        dendrogram.merges
    }
}

/// Checks that every merge joins two clusters that exist, and have not been merged before.
impl TryFrom<Vec<Merge>> for Dendrogram {
    type Error = partita_core::Error;

    fn try_from(merges: Vec<Merge>) -> Result<Self> {
        let mut sizes = vec![1; merges.len() + 1];
        for merge in &merges {
            let parts = merge
                .clusters
                .map(|cluster| sizes.get_mut(cluster).map_or(0, std::mem::take));
            let usable = !parts.contains(&0)
                && parts[0] + parts[1] == merge.size
                && merge.height.is_finite();
            ensure(
                usable,
                "merge",
                merge,
                "two unmerged clusters, with their total size",
            )?;
            sizes.push(merge.size);
        }
        Ok(Self { merges })
    }
}
