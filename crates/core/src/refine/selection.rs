//! Making candidate partitions, refining them, and choosing one.

use rayon::prelude::*;

use super::doubt::can_move;
use super::evidence::Evidence;
use super::mean_field::MeanField;
use super::multilevel::Level;
use super::{Layer, MEAN_FIELD_CLUSTERS, Refinement, Sign, Starts, Trust, is_dense};
use crate::Result;
use crate::fit::Start;
use crate::scores::Cut;

/// An unrefined start competes at this share of its score. It wins where a few outlying weights
/// make the mean field destroy it.
const UNREFINED_SHARE: f64 = 0.9;
/// Moving this share of the nodes destroys nothing.
const HARMLESS_SHARE: f64 = 0.01;

pub(super) struct Candidate {
    pub(super) start: Start,
    pub(super) labels: Vec<u32>,
    pub(super) evidence: Evidence,
    score: f64,
}

/// What improves a start.
enum Refiner<'a> {
    Model(MeanField<'a>),
    Cut(Cut, &'a Level),
    Nothing,
}

impl Refinement<'_> {
    /// Refines every start and returns the best result; the earliest on a tie.
    pub(super) fn select(self, k: usize, cut: Option<Cut>, own: &Starts) -> Result<Candidate> {
        if own.trust == Trust::Exact {
            return self.refine(own.labels[0].0, &own.labels[0].1, k, &Refiner::Nothing);
        }
        let (signed, dense) = (self.is_signed(), is_dense(self.layers));
        // Foes have no part in the search, only in the refinement, which a dense graph goes without.
        let search = if signed && dense {
            !own.diagnostics.converged
        } else {
            own.trust <= Trust::Fair
        };
        let level = (search || cut.is_some()).then(|| self.friends()).flatten();
        let searched = || match level.as_ref().filter(|_| search) {
            Some(level) => self.searches(level, k, cut.unwrap_or(Cut::Normalized), own.trust),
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

            let modelled =
                k <= MEAN_FIELD_CLUSTERS && starts.iter().any(|start| can_move(level, &start.1));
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
                Refiner::Cut(cut, _) => evidence.merit(cut),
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
}
