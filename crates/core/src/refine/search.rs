//! Candidate partitions from the multilevel search.

use rayon::prelude::*;

use super::multilevel::{Level, Modularity, group_labels, merge, project};
use super::polish::polish;
use super::{MAX_CYCLES, Refinement, Trust};
use crate::Result;
use crate::fit::{Start, renumber};
use crate::graph::ORDERED_NODES;
use crate::random::derive_seed;
use crate::scores::Cut;

/// The search for k communities raises the resolution up to this, by at most so many doublings at
/// once. A graph that has fewer even then is nearly complete.
const MAX_RESOLUTION: f64 = 1024.0;
const MAX_DOUBLINGS: u32 = 5;

/// Searches are repeated until they have covered this many entries, but only so often.
const SEARCHED_ENTRIES: usize = 50_000;
const MAX_SEARCHES: usize = 4;

/// Clusters of this many nodes are hundreds of patches, so their borders are still fine.
const PATCHED_CLUSTER: usize = 2000;

impl Refinement<'_> {
    /// On a small graph one search is much a matter of luck, and several cost little.
    pub(super) fn searches(
        self,
        level: &Level,
        k: usize,
        cut: Cut,
        trust: Trust,
    ) -> Result<Vec<(Start, Vec<u32>)>> {
        let count = (SEARCHED_ENTRIES / level.graph.entry_count().max(1)).clamp(1, MAX_SEARCHES);
        // A graph without a gap is locally flat, and its first groups need no thought.
        let nodes = level.nodes.len();
        let patched = trust == Trust::Poor && nodes > ORDERED_NODES.max(PATCHED_CLUSTER * k);
        let search = |index: usize| {
            let seed = if index == 0 {
                self.seed
            } else {
                derive_seed(self.seed, index as u64)
            };
            Self { seed, ..self }.multilevel_starts(level, k, cut, patched)
        };
        let found: Result<Vec<_>> = (0..count).into_par_iter().map(search).collect();
        Ok(found?.concat())
    }

    /// Finds at least `k` communities, and returns them with the level that they form and the resolution.
    fn enough_communities(self, level: &Level, k: usize) -> Result<Option<(Vec<u32>, Level, f64)>> {
        let (mut engine, mut resolution) = (self.engine(0), 1.0);
        while resolution <= MAX_RESOLUTION {
            let (communities, count) = engine.communities(level, resolution, 0)?;
            if count >= k {
                let coarse = level.contract(&communities, count);
                return Ok(Some((communities, coarse, resolution)));
            }
            // The number of communities grows no faster than the resolution.
            resolution *= f64::from(1 << (k / count).ilog2().clamp(1, MAX_DOUBLINGS));
        }
        Ok(None)
    }

    /// Merges communities down to `k` in two ways.
    fn multilevel_starts(
        self,
        level: &Level,
        k: usize,
        cut: Cut,
        patched: bool,
    ) -> Result<Vec<(Start, Vec<u32>)>> {
        let found = if patched {
            let (patches, count) = level.patches();
            let found = self.enough_communities(&level.contract(&patches, count), k)?;
            found.map(|(communities, coarse, resolution)| {
                (project(&patches, &communities), coarse, resolution)
            })
        } else {
            self.enough_communities(level, k)?
        };
        let Some((communities, coarse, resolution)) = found else {
            return Ok(Vec::new());
        };
        let even = || {
            let merged = merge(&coarse, k, Modularity::new(resolution, level.volume()));
            // The sum of several layers does not show the score that they are judged by.
            let polished = if self.layers.len() == 1 {
                polish(&coarse, merged, k)
            } else {
                merged
            };
            project(&communities, &polished)
        };
        let thin = || {
            let merged = merge(&coarse, k, cut);
            let (labels, on_border) = (project(&communities, &merged), coarse.boundary(&merged));
            self.lower_near_border(level, cut, labels, k, &communities, &on_border)
        };
        let (even, thin) = rayon::join(even, thin);
        Ok(vec![(Start::Modularity, even), (Start::Cut, thin?)])
    }

    /// As [`lower`](Self::lower), but the `communities` that are not `on_border` move only whole.
    /// In a long graph that leaves a small share of the nodes.
    fn lower_near_border(
        self,
        level: &Level,
        cut: Cut,
        labels: Vec<u32>,
        k: usize,
        communities: &[u32],
        on_border: &[bool],
    ) -> Result<Vec<u32>> {
        let group = |(&community, node): (&u32, u32)| {
            if on_border[community as usize] {
                on_border.len() as u32 + node
            } else {
                community
            }
        };
        let mut groups: Vec<u32> = communities.iter().zip(0..).map(group).collect();
        let count = renumber(&mut groups).len();
        if 2 * count > groups.len() {
            return self.lower(level, cut, labels, k);
        }
        let small = level.contract(&groups, count);
        let mut lowered = group_labels(&groups, count, &labels);
        // Each cycle forms other groups, and these all cost less than half of one on the whole level.
        for cycle in 0..(groups.len() / count / 2).min(MAX_CYCLES) {
            let seed = derive_seed(self.seed, cycle as u64);
            let next = Self { seed, ..self }.lower(&small, cut, lowered.clone(), k)?;
            if next == lowered {
                break;
            }
            lowered = next;
        }
        Ok(project(&groups, &lowered))
    }

    pub(super) fn lower(
        self,
        level: &Level,
        cut: Cut,
        labels: Vec<u32>,
        k: usize,
    ) -> Result<Vec<u32>> {
        let mut clustering = level.clustering(labels, k);
        self.engine(1).cycle(level, cut, &mut clustering)?;
        renumber(&mut clustering.labels);
        Ok(clustering.labels)
    }
}
