//! The weight from one node to each cluster around it.

use std::hint::select_unpredictable;

use super::merge::ordered;
use crate::kernel::{prefetch, zeroed};

/// Unlike an [`Accumulator`](crate::graph::Accumulator) it lists a cluster once for each edge, and
/// never branches on the data. That takes half the time.
pub(super) struct Links {
    sums: Vec<f64>,
    keys: Vec<u32>,
}

impl Links {
    pub(super) fn new(clusters: usize) -> Self {
        Self {
            sums: zeroed(clusters),
            keys: Vec::new(),
        }
    }

    /// Starts loading the sum of `cluster`.
    #[inline(always)]
    pub(super) fn request(&self, cluster: u32) {
        prefetch(&self.sums, cluster as usize);
    }

    /// Adds up the `(cluster, weight)` of each edge of a node.
    #[inline(always)]
    pub(super) fn gather(&mut self, edges: impl Iterator<Item = (u32, f64)>) {
        let sums = &mut self.sums[..];
        self.keys.clear();
        self.keys.extend(edges.map(|(cluster, weight)| {
            sums[cluster as usize] += weight;
            cluster
        }));
    }

    #[inline(always)]
    pub(super) fn get(&self, cluster: u32) -> f64 {
        self.sums[cluster as usize]
    }

    /// The cluster of each edge that was last gathered.
    #[inline(always)]
    pub(super) fn clusters(&self) -> &[u32] {
        &self.keys
    }

    /// Clears the sums, and returns the cluster whose `gain` is highest, with its link; the first on
    /// a tie, and `own` unless another gains more than `least`. Gains must rise with the link, since
    /// a cluster comes again with a link of 0.
    #[inline(always)]
    pub(super) fn take_best(
        &mut self,
        own: u32,
        least: f64,
        gain: impl Fn(u32, f64) -> f64,
    ) -> (u32, f64) {
        let (sums, mut best) = (&mut self.sums[..], (ordered(least), own, 0));
        for &cluster in &self.keys {
            let link = std::mem::take(&mut sums[cluster as usize]);
            let gain = select_unpredictable(cluster == own, i64::MIN, ordered(gain(cluster, link)));
            best = select_unpredictable(gain > best.0, (gain, cluster, link.to_bits()), best);
        }
        (best.1, f64::from_bits(best.2))
    }
}
