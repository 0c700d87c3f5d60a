//! The merges of an agglomerative clustering.

use partita_core::toolkit::ensure_k;
use partita_core::{Partition, Result};

use super::{Dissimilarity, Linkage};

/// Two clusters that became one. Of `n` objects, cluster `i` is object `i`, and cluster `n + i` the
/// result of merge `i`, as in SciPy.
#[derive(Clone, Copy, Debug, PartialEq)]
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
