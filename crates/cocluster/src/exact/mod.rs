//! The exact optimum of CGBC. The problem is the paper's; the way to solve it is ours.
//!
//! For a given embedding `y` of the centre the best leaves are known, which leaves a dual with one
//! multiplier `λ` for each relation: maximise `1 − Σλ` subject to
//! `Σ [λ·D + (2β + λ)·d·dᵀ − (β²/λ)·K] ⪰ 0`. Each round finds the vectors that violate this most,
//! which also gives a lower bound, and solves the dual on all vectors so far.

mod bisect;
mod reduced;

use partita_core::ndarray::{Array1, ArrayView1};
use partita_core::toolkit::{Block, Goal, Ritz, Stop, derive_seed, report};
use partita_core::{Eigensolver, Monitor, Operator, Result, Stage};

use crate::star::{Pencil, Relation, Star, Term};
use reduced::Reduced;

const MAX_ROUNDS: usize = 50;
/// The first multipliers lie half way from `β` to this, so that none starts at its bound of 0.
const OFF_THE_EDGE: f64 = 0.01;
/// Vectors that each round adds. Where two eigenvalues cross, the optimum mixes both.
const VECTORS_PER_ROUND: usize = 2;

/// The solution of CGBC's relaxation, with its certificate.
///
/// Scale each relation to a total weight of 1. The embedding minimises the `β`-weighted sum of the
/// squared lengths of all edges, such that in every relation the ends of the edges have mean 0 and
/// a mean sum of squares of 1.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct CgbcOptimum {
    /// The coordinate of each centre node; 0 without an edge.
    pub centre: Vec<f64>,
    /// The coordinate of each leaf of each relation; 0 without an edge.
    pub leaves: Vec<Vec<f64>>,
    /// The value of the embedding.
    pub objective: f64,
    /// No embedding has a lower value. With three or more relations a gap can remain.
    pub lower_bound: f64,
    /// The dual variable of each relation; 0 for one that was left out.
    pub multipliers: Vec<f64>,
    /// The number of eigenproblems that it took.
    pub iterations: usize,
}

impl CgbcOptimum {
    /// Extends a solution on the part of `star` that holds information to all of it.
    pub(crate) fn spread(self, star: &Star) -> Self {
        let mut centre = vec![0.0; star.all[0].row_count()];
        star.centres
            .iter()
            .zip(self.centre)
            .for_each(|(&node, y)| centre[node as usize] = y);
        let mut leaves: Vec<Vec<f64>> = star
            .all
            .iter()
            .map(|links| vec![0.0; links.column_count()])
            .collect();
        let mut multipliers = vec![0.0; leaves.len()];
        for ((&relation, x), lambda) in star
            .used
            .indices
            .iter()
            .zip(self.leaves)
            .zip(self.multipliers)
        {
            (leaves[relation], multipliers[relation]) = (x, lambda);
        }
        Self {
            centre,
            leaves,
            multipliers,
            ..self
        }
    }
}

/// The settings of one solve.
#[derive(Clone, Copy)]
pub(crate) struct Programme<'a> {
    /// For every relation, used or not.
    pub(crate) beta: &'a [f64],
    pub(crate) tolerance: f64,
    pub(crate) solver: &'a Eigensolver,
    pub(crate) seed: u64,
    pub(crate) monitor: Monitor<'a>,
}

impl Programme<'_> {
    /// Solves the programme on the used relations and their centre nodes.
    pub(crate) fn solve(self, star: &Star) -> Result<CgbcOptimum> {
        let beta = star.shares(Some(self.beta))?;
        let mut reduced = Reduced::new(&star.relations, &beta);
        let mut multipliers: Vec<f64> = beta
            .iter()
            .map(|beta| beta.midpoint(OFF_THE_EDGE))
            .collect();
        let (mut lower_bound, mut gap, mut iterations) = (f64::NEG_INFINITY, 1.0, 0);
        let mut previous: Option<(Ritz<f64>, Array1<f64>)> = None;
        while iterations < MAX_ROUNDS {
            report(self.monitor, Stage::Eigenvectors, iterations)?;
            let pencil = violation(&star.relations, &beta, &multipliers);
            // The gap falls about quadratically, and only the last bound needs every digit.
            let accuracy = f64::min(1e-2, gap * gap).max(0.25 * self.tolerance);
            let ritz = self.most_violated(&pencil, accuracy, previous.take(), iterations)?;
            iterations += 1;
            let sum: f64 = multipliers.iter().sum();
            lower_bound =
                lower_bound.max(1.0 - (ritz.values[0] + ritz.residuals[0]).max(1.0).sqrt() * sum);
            if iterations > 1 {
                gap = 1.0 - sum - lower_bound;
            }
            if gap <= 0.5 * self.tolerance {
                break;
            }
            let vectors = ritz
                .vectors
                .to_array(VECTORS_PER_ROUND.min(ritz.values.len()));
            let added = vectors
                .columns()
                .into_iter()
                .filter(|u| reduced.extend(u * &pencil.roots))
                .count();
            if added > 0 {
                multipliers = reduced.solve(self.tolerance);
            } else if accuracy > 0.25 * self.tolerance {
                gap = 0.0;
            } else {
                break;
            }
            previous = Some((ritz, pencil.roots));
        }

        let (mut centre, objective) = reduced.recover(self.solver)?;
        let largest = centre.fold(0.0, |top, y| y.abs().max(top));
        centre *= centre
            .iter()
            .find(|y| y.abs() > 1e-6 * largest)
            .map_or(1.0, |y| y.signum());
        let leaves = star
            .relations
            .iter()
            .map(|relation| best_leaves(relation, centre.view()))
            .collect();
        let lower_bound = lower_bound.clamp(0.0, objective);
        Ok(CgbcOptimum {
            centre: centre.to_vec(),
            leaves,
            objective,
            lower_bound,
            multipliers,
            iterations,
        })
    }

    /// The top of `pencil`, with a residual of at most `accuracy`.
    fn most_violated(
        self,
        pencil: &Pencil,
        accuracy: f64,
        previous: Option<(Ritz<f64>, Array1<f64>)>,
        round: usize,
    ) -> Result<Ritz<f64>> {
        let norm = pencil
            .bounds()
            .map_or(1.0, |(low, high)| high.max(-low).max(1.0));
        let goal = Goal::new(
            1,
            pencil.dim(),
            Stop::Residual((accuracy / norm).max(1e-14)),
        );
        // Half of the block starts at random, or an eigenvalue that has just crossed would be missed.
        let start = previous.map(|(ritz, roots)| {
            Block::from_fn(pencil.dim(), goal.width / 2, |i, j| {
                ritz.vectors.get(i, j) * roots[i] / pencil.roots[i]
            })
        });
        self.solver
            .clone()
            .seed(derive_seed(self.seed, round as u64))
            .iterate(pencil, goal, start, self.monitor)
    }
}

/// The pencil whose eigenvalues are at most 1 just where `multipliers` are feasible.
fn violation(relations: &[Relation], beta: &[f64], multipliers: &[f64]) -> Pencil {
    let mut diagonal = Array1::zeros(relations[0].row_shares.len());
    let terms = relations
        .iter()
        .zip(beta)
        .zip(multipliers)
        .map(|((relation, beta), &lambda)| {
            diagonal.scaled_add(lambda, &relation.row_shares);
            Term {
                relation,
                weight: beta * beta / lambda,
                penalty: 2.0 * beta + lambda,
            }
        });
    let terms: Vec<Term<'_>> = terms.collect();
    Pencil::new(&terms, 0.0, &diagonal)
}

/// The leaves that meet the relation's constraints with the shortest edges to the centre `y`.
fn best_leaves(relation: &Relation, y: ArrayView1<'_, f64>) -> Vec<f64> {
    let shares = &relation.leaf_shares;
    let mean = relation.row_shares.dot(&y);
    let room = (1.0 - relation.row_shares.dot(&y.pow2()) - mean * mean).max(0.0);
    let mut direction = relation.leaf_means(y);
    if shares.dot(&direction.pow2()) < 1e-24 {
        // The centre pulls no leaf anywhere, so any direction will do.
        let heaviest = (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b]));
        direction = Array1::from_shape_fn(shares.len(), |j| f64::from(Some(j) != heaviest));
    }
    direction -= shares.dot(&direction);
    let stretch = (room / shares.dot(&direction.pow2())).sqrt();
    direction
        .iter()
        .zip(shares)
        .map(|(x, &share)| if share > 0.0 { x * stretch - mean } else { 0.0 })
        .collect()
}
