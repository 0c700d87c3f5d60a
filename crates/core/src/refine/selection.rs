//! Making candidate partitions, refining them, and choosing one.

use rayon::prelude::*;

use super::evidence::Evidence;
use super::mean_field::MeanField;
use super::multilevel::{Level, Modularity, merge};
use super::polish::polish;
use super::{Layer, MEAN_FIELD_CLUSTERS, Refinement, Sign, Starts, Trust, is_dense};
use crate::Result;
use crate::fit::{Start, renumber};
use crate::random::derive_seed;
use crate::scores::Cut;

/// An unrefined start competes at this share of its score. It wins where a few outlying weights
/// make the mean field destroy it.
const UNREFINED_SHARE: f64 = 0.9;
/// Moving this share of the nodes destroys nothing.
const HARMLESS_SHARE: f64 = 0.01;

/// The search for k communities raises the resolution up to this, by at most so many doublings at
/// once. A graph that has fewer even then is nearly complete.
const MAX_RESOLUTION: f64 = 1024.0;
const MAX_DOUBLINGS: u32 = 5;

/// Searches are repeated until they have covered this many entries, but only so often.
const SEARCHED_ENTRIES: usize = 50_000;
const MAX_SEARCHES: usize = 4;

pub(super) struct Candidate {
    pub(super) start: Start,
    pub(super) labels: Vec<u32>,
    pub(super) evidence: Evidence,
    score: f64,
}

/// What improves a start.
enum Refiner<'a> {
    Model(MeanField),
    Cut(Cut, &'a Level),
    Nothing,
}

impl Refinement<'_> {
    /// Refines every start and returns the best result; the earliest on a tie.
    pub(super) fn select(self, k: usize, cut: Option<Cut>, own: &Starts) -> Result<Candidate> {
        let (signed, dense) = (self.is_signed(), is_dense(self.layers));
        // Foes have no part in the search, only in the refinement, which a dense graph goes without.
        let search = if signed && dense {
            !own.diagnostics.converged
        } else {
            own.trust < Trust::Sure
        };
        let level = (search || cut.is_some()).then(|| self.friends()).flatten();
        let searched = || match level.as_ref().filter(|_| search) {
            Some(level) => self.searches(level, k, cut.unwrap_or(Cut::Normalized)),
            None => Ok(Vec::new()),
        };
        let refiner = |modelled: bool| match cut.zip(level.as_ref()) {
            Some((cut, level)) => Refiner::Cut(cut, level),
            None if modelled && !dense => Refiner::Model(MeanField::new(self.layers)),
            None => Refiner::Nothing,
        };
        let candidates = if let (Some(level), Trust::Poor, false) = (&level, own.trust, signed) {
            let found = searched()?;
            let starts = if found.is_empty() {
                &own.labels
            } else {
                &found
            };
            let can_move = |(_, labels): &(Start, Vec<u32>)| MeanField::can_move(level, labels);
            let modelled = k <= MEAN_FIELD_CLUSTERS && starts.iter().any(can_move);
            self.refine_all(starts, k, &refiner(modelled))?
        } else {
            let refiner = refiner(true);
            let (multilevel, spectral) = rayon::join(
                || self.refine_all(&searched()?, k, &refiner),
                || self.refine_all(&own.labels, k, &refiner),
            );
            spectral?.into_iter().chain(multilevel?).collect()
        };
        let best = candidates
            .into_iter()
            .min_by(|a, b| b.score.total_cmp(&a.score));
        Ok(best.expect("a method has a start"))
    }

    /// The sum of the positive layers, if there are any.
    fn friends(self) -> Option<Level> {
        let friends = self
            .layers
            .iter()
            .filter(|layer| layer.sign == Sign::Positive);
        let friends = Vec::from_iter(friends.cloned());
        (!friends.is_empty()).then(|| Level::new(&Layer::sum(&friends)))
    }

    fn refine_all(
        self,
        starts: &[(Start, Vec<u32>)],
        k: usize,
        refiner: &Refiner<'_>,
    ) -> Result<Vec<Candidate>> {
        let is_new = |&at: &usize| starts[..at].iter().all(|earlier| earlier.1 != starts[at].1);
        let refine = |at: usize| self.refine(starts[at].0, &starts[at].1, k, refiner);
        (0..starts.len())
            .into_par_iter()
            .filter(is_new)
            .map(refine)
            .collect()
    }

    fn refine(
        self,
        start: Start,
        labels: &[u32],
        k: usize,
        refiner: &Refiner<'_>,
    ) -> Result<Candidate> {
        let candidate = |labels: Vec<u32>| {
            let evidence = Evidence::new(self.layers, &labels, k);
            let score = match *refiner {
                Refiner::Cut(cut, _) => -evidence.cut(cut),
                _ if self.is_signed() => evidence.information(),
                _ => evidence.score(),
            };
            Candidate {
                start,
                labels,
                evidence,
                score,
            }
        };
        let refined = match *refiner {
            Refiner::Model(ref model) => candidate(model.refine(labels, k, self.monitor)?),
            Refiner::Cut(cut, level) => {
                return self.lower(level, cut, labels.to_vec(), k).map(candidate);
            }
            Refiner::Nothing => return Ok(candidate(labels.to_vec())),
        };
        let moved = refined
            .labels
            .iter()
            .zip(labels)
            .filter(|(new, old)| new != old);
        if self.is_signed() || moved.count() as f64 <= HARMLESS_SHARE * labels.len() as f64 {
            return Ok(refined);
        }
        let mut unrefined = candidate(labels.to_vec());
        unrefined.score *= UNREFINED_SHARE;
        Ok(if unrefined.score > refined.score {
            unrefined
        } else {
            refined
        })
    }

    /// On a small graph one search is much a matter of luck, and several cost little.
    fn searches(self, level: &Level, k: usize, cut: Cut) -> Result<Vec<(Start, Vec<u32>)>> {
        let count = (SEARCHED_ENTRIES / level.graph.entry_count().max(1)).clamp(1, MAX_SEARCHES);
        let search = |index: usize| {
            let seed = if index == 0 {
                self.seed
            } else {
                derive_seed(self.seed, index as u64)
            };
            Self { seed, ..self }.multilevel_starts(level, k, cut)
        };
        let found: Result<Vec<_>> = (0..count).into_par_iter().map(search).collect();
        Ok(found?.concat())
    }

    /// Finds at least `k` communities, and merges them down to `k` in two ways.
    fn multilevel_starts(
        self,
        level: &Level,
        k: usize,
        cut: Cut,
    ) -> Result<Vec<(Start, Vec<u32>)>> {
        let mut engine = self.engine(0);
        let mut resolution = 1.0;
        while resolution <= MAX_RESOLUTION {
            let (communities, count) = engine.communities(level, resolution, 0)?;
            if count >= k {
                let coarse = level.contract(&communities, count);
                let project = |merged: Vec<u32>| {
                    communities
                        .iter()
                        .map(|&c| merged[c as usize])
                        .collect::<Vec<_>>()
                };
                let even = || {
                    let merged = merge(&coarse, k, Modularity::new(resolution, level.volume()));
                    // The sum of several layers does not show the score that they are judged by.
                    project(if self.layers.len() == 1 {
                        polish(&coarse, merged, k)
                    } else {
                        merged
                    })
                };
                let (even, thin) = rayon::join(even, || {
                    let merged = merge(&coarse, k, cut);
                    let on_border = coarse.boundary(&merged);
                    self.lower_near_border(level, cut, project(merged), k, &communities, &on_border)
                });
                return Ok(vec![(Start::Modularity, even), (Start::Cut, thin?)]);
            }
            // The number of communities grows no faster than the resolution.
            resolution *= f64::from(1 << (k / count).ilog2().clamp(1, MAX_DOUBLINGS));
        }
        Ok(Vec::new())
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
        let mut coarse = vec![0; count];
        groups
            .iter()
            .zip(labels)
            .for_each(|(&group, label)| coarse[group as usize] = label);
        let lowered = self.lower(&level.contract(&groups, count), cut, coarse, k)?;
        Ok(groups
            .iter()
            .map(|&group| lowered[group as usize])
            .collect())
    }

    fn lower(self, level: &Level, cut: Cut, labels: Vec<u32>, k: usize) -> Result<Vec<u32>> {
        let mut clustering = level.clustering(labels, k);
        self.engine(1).cycle(level, cut, &mut clustering)?;
        renumber(&mut clustering.labels);
        Ok(clustering.labels)
    }
}
