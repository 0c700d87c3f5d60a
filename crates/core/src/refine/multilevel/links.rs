//! The weight from one node to each cluster around it.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::merge::ordered;
use super::objective::Mass;
use crate::kernel::{prefetch, zeroed};

/// What a move needs to know of a cluster. Side by side, the two cost one wait for memory.
#[derive(Clone, Copy, Zeroable)]
#[repr(align(16))]
pub(super) struct Tally {
    pub(super) link: f64,
    /// Whoever needs it keeps it up to date.
    pub(super) volume: f64,
}

/// Unlike an [`Accumulator`](crate::graph::Accumulator) it lists a cluster once for each edge, and
/// never branches on the data. That takes half the time.
pub(super) struct Links {
    tallies: Vec<Tally>,
    /// The first `len` are those of the node at hand.
    keys: Vec<u32>,
    len: usize,
}

impl Links {
    /// With `room` for so many clusters, the first of which have the volumes of `clusters`.
    pub(super) fn with_volumes(room: usize, clusters: &[Mass]) -> Self {
        let mut tallies = zeroed::<Tally>(room);
        let known = tallies.iter_mut().zip(clusters);
        known.for_each(|(tally, cluster)| tally.volume = cluster.volume);
        Self {
            tallies,
            keys: Vec::new(),
            len: 0,
        }
    }

    /// Starts loading the tally of `cluster`.
    #[inline(always)]
    pub(super) fn request(&self, cluster: u32) {
        prefetch(&self.tallies, cluster as usize);
    }

    /// Adds up the `(cluster, weight)` of each edge of a node.
    #[inline(always)]
    pub(super) fn gather(&mut self, edges: impl ExactSizeIterator<Item = (u32, f64)>) {
        self.len = edges.len();
        if self.keys.len() < self.len {
            self.keys.resize(self.len, 0);
        }
        let tallies = &mut self.tallies[..];
        for (key, (cluster, weight)) in self.keys.iter_mut().zip(edges) {
            tallies[cluster as usize].link += weight;
            *key = cluster;
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, cluster: u32) -> Tally {
        self.tallies[cluster as usize]
    }

    #[inline(always)]
    pub(super) fn volume_mut(&mut self, cluster: u32) -> &mut f64 {
        &mut self.tallies[cluster as usize].volume
    }

    /// The cluster of each edge that was last gathered.
    #[inline(always)]
    pub(super) fn clusters(&self) -> &[u32] {
        &self.keys[..self.len]
    }

    /// Clears the links, and returns the cluster whose `gain` is highest, with its link; the first on
    /// a tie, and `own` unless another gains more than `least`. Gains must rise with the link, since
    /// a cluster comes again with a link of 0.
    #[inline(always)]
    pub(super) fn take_best(
        &mut self,
        own: u32,
        least: f64,
        gain: impl Fn(u32, Tally) -> f64,
    ) -> (u32, f64) {
        let (tallies, mut best) = (&mut self.tallies[..], (ordered(least), own, 0));
        for &cluster in &self.keys[..self.len] {
            let tally = &mut tallies[cluster as usize];
            let gain = ordered(gain(cluster, *tally));
            let link = std::mem::take(&mut tally.link);
            let gain = select_unpredictable(cluster == own, i64::MIN, gain);
            best = select_unpredictable(gain > best.0, (gain, cluster, link.to_bits()), best);
        }
        (best.1, f64::from_bits(best.2))
    }
}
