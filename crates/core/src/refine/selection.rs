//! Making candidate partitions, refining them, and choosing one.

use rayon::prelude::*;

use super::evidence::Evidence;
use super::mean_field::MeanField;
use super::multilevel::{Level, Modularity, merge};
use super::polish::polish;
use super::{Layer, Refinement, Sign, Starts, Trust, is_dense};
use crate::Result;
use crate::fit::Start;
use crate::scores::Cut;

/// An unrefined start competes at this share of its score. It wins where a few outlying weights
/// make the mean field destroy it.
const UNREFINED_SHARE: f64 = 0.9;

/// The search for k communities raises the resolution up to this, by at most so many doublings at
/// once. A graph that has fewer even then is nearly complete.
const MAX_RESOLUTION: f64 = 1024.0;
const MAX_DOUBLINGS: u32 = 5;

pub(super) struct Candidate {
    pub(super) start: Start,
    pub(super) labels: Vec<u32>,
    pub(super) evidence: Evidence,
    score: f64,
}

impl Refinement<'_> {
    /// Refines every start and returns the best result; the earliest on a tie.
    pub(super) fn select(self, k: usize, cut: Option<Cut>, own: &Starts) -> Result<Candidate> {
        let signed = self.is_signed();
        let dense = is_dense(self.layers);
        // Foes have no part in the search, only in the refinement, which a dense graph goes without.
        let search = if signed && dense {
            !own.diagnostics.converged
        } else {
            own.trust < Trust::Sure
        };
        let friends: Vec<Layer> = self
            .layers
            .iter()
            .filter(|layer| layer.sign == Sign::Positive)
            .cloned()
            .collect();
        let level = ((search || cut.is_some()) && !friends.is_empty())
            .then(|| Level::new(&Layer::sum(&friends)));
        let model = || (cut.is_none() && !dense).then(|| MeanField::new(self.layers));
        let candidate = |start: Start, labels: Vec<u32>, share: f64| {
            let evidence = Evidence::new(self.layers, &labels, k);
            let score = match cut {
                Some(cut) => -evidence.cut(cut),
                None if signed => evidence.information(),
                None => share * evidence.score(),
            };
            Candidate {
                start,
                labels,
                evidence,
                score,
            }
        };
        let refine = |(start, labels): &(Start, Vec<u32>), model: Option<&MeanField>| {
            let refined = match (model, cut.zip(level.as_ref())) {
                (Some(model), _) => model.refine(labels, k, self.monitor)?,
                (_, Some((cut, level))) => self.lower(level, cut, labels.clone(), k)?,
                _ => labels.clone(),
            };
            let moved = refined
                .iter()
                .zip(labels)
                .filter(|(new, old)| new != old)
                .count();
            let refined = candidate(*start, refined, 1.0);
            // Moving one node in a hundred destroys nothing.
            let contested = 100 * moved > labels.len() && model.is_some() && !signed;
            let unrefined = contested.then(|| candidate(*start, labels.clone(), UNREFINED_SHARE));
            Ok(unrefined
                .filter(|unrefined| unrefined.score > refined.score)
                .unwrap_or(refined))
        };
        let refine_all = |starts: &[(Start, Vec<u32>)], model: Option<&MeanField>| {
            let is_new = |&at: &usize| starts[..at].iter().all(|earlier| earlier.1 != starts[at].1);
            (0..starts.len())
                .into_par_iter()
                .filter(is_new)
                .map(|at| refine(&starts[at], model))
                .collect::<Result<Vec<_>>>()
        };
        let searched = || match level.as_ref().filter(|_| search) {
            Some(level) => self.multilevel_starts(level, k, cut.unwrap_or(Cut::Normalized)),
            None => Ok(Vec::new()),
        };
        let candidates = if let (Some(level), Trust::Poor, false) = (&level, own.trust, signed) {
            let found = searched()?;
            let starts = if found.is_empty() {
                &own.labels
            } else {
                &found
            };
            let can_move =
                |(_, labels): &(Start, Vec<u32>)| MeanField::can_move(&level.boundary(labels));
            let model = starts.iter().any(can_move).then(model).flatten();
            refine_all(starts, model.as_ref())?
        } else {
            let model = model();
            let (multilevel, spectral) = rayon::join(
                || refine_all(&searched()?, model.as_ref()),
                || refine_all(&own.labels, model.as_ref()),
            );
            spectral?.into_iter().chain(multilevel?).collect()
        };
        let best = candidates
            .into_iter()
            .min_by(|a, b| b.score.total_cmp(&a.score));
        Ok(best.expect("a method has a start"))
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
                    self.lower(level, cut, project(merge(&coarse, k, cut)), k)
                });
                return Ok(vec![(Start::Modularity, even), (Start::Cut, thin?)]);
            }
            // The number of communities grows no faster than the resolution.
            resolution *= f64::from(1 << (k / count).ilog2().clamp(1, MAX_DOUBLINGS));
        }
        Ok(Vec::new())
    }

    fn lower(self, level: &Level, cut: Cut, labels: Vec<u32>, k: usize) -> Result<Vec<u32>> {
        let mut clustering = level.clustering(labels, k);
        self.engine(1).cycle(level, cut, &mut clustering)?;
        crate::fit::renumber(&mut clustering.labels);
        Ok(clustering.labels)
    }
}
