//! The default for stars: damp the weights, embed the centre, run k-means, and refine.

use partita_core::ndarray::Array1;
use partita_core::toolkit::{
    Damping, EMBEDDING_TOLERANCE, Goal, Ritz, Stop, cluster_directions, in_pool, report,
};
use partita_core::{
    BipartiteGraph, Diagnostics, Eigensolver, Embedding, End, Fit, LANES, Monitor, Result, Stage,
};

use super::mixture::Mixture;
use super::{Pencil, Star, Term, model_bytes};
use crate::StarClusters;

/// Each leaf's weight is raised by this many times the mean, so that rare leaves take no vector.
const REGULARIZATION: f64 = 1.0;
/// Seedings of the k-means.
const KMEANS_STARTS: usize = 4;
/// Vectors beyond the `k − 1` wanted ones, without which those converge slowly.
const LEAST_SPARES: usize = 4;
/// Products per panel after which the embedding is left as it is.
const BUDGET: usize = 30;
/// Below this leading eigenvalue, `f32` would see mostly rounding errors.
const FAINT: f64 = 1e-4;
/// Below this one, all rows are alike.
const NOTHING: f64 = 1e-12;

/// Above this scale, the spare vectors may be overtones of the wanted ones, as in a banded matrix.
const FLAT: f64 = 0.8;
/// The start without them is then taken if it leaves less than this share of the stray weight.
const CLEANER: f64 = 0.75;

/// The settings of one search.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub(crate) k: usize,
    pub(crate) beta: Option<&'a [f64]>,
    pub(crate) solver: &'a Eigensolver,
    pub(crate) seed: u64,
    pub(crate) monitor: Monitor<'a>,
}

impl Search<'_> {
    pub(crate) fn run(self, relations: &[BipartiteGraph]) -> Result<(Star, Fit<StarClusters>)> {
        in_pool(|| {
            report(self.monitor, Stage::Preparation, 0)?;
            let star = self.damped(relations)?;
            report(self.monitor, Stage::Preparation, 1)?;
            self.solver.ensure_memory(
                format_args!("a model of {} clusters", self.k),
                model_bytes(relations, self.k),
            )?;

            let (start, mut diagnostics) = self.start(&star)?;
            let found = start.iter().max().map_or(1, |&last| last as usize + 1);
            report(self.monitor, Stage::Refinement, 0)?;
            let mut mixture = Mixture::new(&star.relations, start, found);
            diagnostics.iterations = mixture.refine(self.monitor)?;
            report(self.monitor, Stage::Refinement, diagnostics.iterations)?;
            diagnostics.view_weights = mixture.shares();
            let leaves = mixture
                .channels
                .iter()
                .map(|channel| channel.counts.leaf_labels())
                .collect();
            let fit = star.complete(&mixture.labels, leaves, self.k, diagnostics);
            Ok((star, fit))
        })
    }

    pub(crate) fn embed(self, relations: &[BipartiteGraph]) -> Result<Embedding> {
        let star = self.damped(relations)?;
        let pencil = pencil(&star, star.shares(self.beta)?);
        let pairs = self.solver.clone().seed(self.seed).solve(
            &pencil,
            self.k,
            End::Largest,
            self.monitor,
        )?;
        Ok(Embedding::new(
            star.spread_rows(&pairs.vectors),
            &pairs.diagnostics(),
        ))
    }

    fn damped(self, relations: &[BipartiteGraph]) -> Result<Star> {
        let star = Star::new(
            relations
                .iter()
                .map(|relation| Damping::of(relation.csr()).1)
                .collect(),
            self.beta,
        )?;
        star.ensure_k(self.k)?;
        Ok(star)
    }

    /// k-means on about `1.5k` to `2k − 1` vectors, as many as fill their panels, each weighted by
    /// the square of its eigenvalue.
    fn start(self, star: &Star) -> Result<(Vec<u32>, Diagnostics)> {
        let (n, k) = (star.centres.len(), self.k);
        let beta = star.shares(self.beta)?;
        if k == 1 {
            return Ok((vec![0; n], Diagnostics::default()));
        }
        let pencil = pencil(star, beta);
        report(self.monitor, Stage::Preparation, 2)?;
        let solver = self.solver.clone().seed(self.seed);
        // Widening the block to hold all `2k − 1` costs up to twice the products, for the same mean accuracy.
        let width = (k - 1 + (k / 2).max(LEAST_SPARES))
            .next_multiple_of(LANES)
            .min(n);
        let columns = width.min(2 * k) - 1;
        let goal = Goal {
            width,
            budget: BUDGET,
            impatient: false,
            ..Goal::new(k - 1, n, Stop::Gap(EMBEDDING_TOLERANCE))
        };
        let mut ritz: Ritz<f32> = solver.iterate(&pencil, goal, None, self.monitor)?;
        if ritz.values[0] < FAINT {
            let strict = Goal {
                stop: Stop::Residual(0.1 * NOTHING),
                budget: usize::MAX,
                ..goal
            };
            ritz = solver.iterate(&pencil, strict, None, self.monitor)?;
        }
        let mut diagnostics = ritz.diagnostics(k - 1);
        diagnostics.eigenvalues = ritz.values[..columns].to_vec();
        if ritz.values[0] <= NOTHING {
            return Ok((vec![0; n], diagnostics));
        }
        diagnostics.warnings.extend(ritz.gap_warning(k - 1, k));
        let scales: Vec<f64> = ritz.values[..columns]
            .iter()
            .map(|value| (value / ritz.values[0]).powi(2))
            .collect();
        let cluster = |scales: &[f64]| {
            cluster_directions(
                &ritz.vectors,
                scales,
                k,
                KMEANS_STARTS,
                self.seed,
                self.monitor,
            )
        };
        let mut labels = cluster(&scales)?;
        if scales.get(k - 1).is_some_and(|&spare| spare > FLAT) {
            let narrow = cluster(&scales[..k - 1])?;
            if star.strays(&narrow, k) < CLEANER * star.strays(&labels, k) {
                labels = narrow;
            }
        }
        Ok((labels, diagnostics))
    }
}

/// The relations together, each with its share of `beta`.
fn pencil(star: &Star, beta: Vec<f64>) -> Pencil {
    let n = star.centres.len();
    let terms: Vec<Term<'_>> = star
        .relations
        .iter()
        .zip(beta)
        .map(|(relation, weight)| Term {
            relation,
            weight,
            penalty: 0.0,
        })
        .collect();
    let mut diagonal = Array1::from_elem(n, 1.0 / n as f64);
    terms
        .iter()
        .for_each(|term| diagonal.scaled_add(term.weight, &term.relation.row_shares));
    Pencil::new(&terms, REGULARIZATION, &diagonal)
}
