//! CGBC's programme on a few vectors: its dual by a barrier method, and one embedding from that.

use partita_core::ndarray::{Array1, Array2, Axis, s};
use partita_core::toolkit::invert_definite;
use partita_core::{Eigensolver, Result};

use crate::star::Relation;

/// By how much the barrier's weight falls from one centring to the next.
const BARRIER_STEP: f64 = 0.05;
const MAX_NEWTON_STEPS: usize = 50;
/// Directions of the primal solution below this share of the largest are left by the barrier.
const RANK_TOLERANCE: f64 = 1e-7;

/// One relation on the basis `V`.
struct Part<'a> {
    relation: &'a Relation,
    beta: f64,
    /// The leaf means of each vector.
    leaves: Vec<Array1<f64>>,
    /// `μ = Vᵀd`.
    means: Array1<f64>,
    /// `VᵀDV + μμᵀ`: what the centre uses up of the relation's sum of squares.
    usage: Array2<f64>,
    /// `VᵀKV`: how hard it pulls the leaves.
    pull: Array2<f64>,
}

impl Part<'_> {
    /// The derivative of the dual's constraint by this relation's multiplier.
    fn slope(&self, lambda: f64) -> Array2<f64> {
        &self.pull * (self.beta / lambda).powi(2) + &self.usage
    }
}

pub(super) struct Reduced<'a> {
    parts: Vec<Part<'a>>,
    /// The sum of the relations' `d`, under which the basis is orthonormal.
    metric: Array1<f64>,
    basis: Vec<Array1<f64>>,
    multipliers: Array1<f64>,
    /// The primal solution, up to a factor.
    primal: Array2<f64>,
}

/// Gives a symmetric matrix one more row and column.
fn bordered(matrix: &Array2<f64>, border: &Array1<f64>) -> Array2<f64> {
    let last = matrix.nrows();
    Array2::from_shape_fn((last + 1, last + 1), |(i, j)| {
        if i.max(j) == last {
            border[i.min(j)]
        } else {
            matrix[[i, j]]
        }
    })
}

fn trace_of_product(a: &Array2<f64>, b: &Array2<f64>) -> f64 {
    a.iter().zip(b.t()).map(|(a, b)| a * b).sum()
}

impl<'a> Reduced<'a> {
    pub(super) fn new(relations: &'a [Relation], beta: &[f64]) -> Self {
        let metric = relations.iter().fold(
            Array1::zeros(relations[0].row_shares.len()),
            |sum, relation| sum + &relation.row_shares,
        );
        let part = |(relation, &beta)| {
            let (leaves, means, usage, pull) = Default::default();
            Part {
                relation,
                beta,
                leaves,
                means,
                usage,
                pull,
            }
        };
        let (basis, multipliers, primal) = Default::default();
        Self {
            parts: relations.iter().zip(beta).map(part).collect(),
            metric,
            basis,
            multipliers,
            primal,
        }
    }

    /// Adds `y` to the basis, and says whether it brought a new direction.
    pub(super) fn extend(&mut self, mut y: Array1<f64>) -> bool {
        let length = |y: &Array1<f64>| self.metric.dot(&y.pow2()).sqrt();
        y /= length(&y);
        for _ in 0..2 {
            let weighted = &y * &self.metric;
            self.basis
                .iter()
                .for_each(|v| y.scaled_add(-v.dot(&weighted), v));
        }
        if length(&y) < 1e-9 {
            return false;
        }
        y /= length(&y);
        self.basis.push(y.clone());
        for Part {
            relation,
            leaves,
            means,
            usage,
            pull,
            ..
        } in &mut self.parts
        {
            let (weighted, mean, x) = (
                &y * &relation.row_shares,
                relation.row_shares.dot(&y),
                relation.leaf_means(y.view()),
            );
            *means = means.iter().copied().chain([mean]).collect();
            *usage = bordered(
                usage,
                &(self
                    .basis
                    .iter()
                    .map(|v| v.dot(&weighted))
                    .collect::<Array1<f64>>()
                    + &*means * mean),
            );
            let weighted = &x * &relation.leaf_shares;
            leaves.push(x);
            *pull = bordered(
                pull,
                &leaves.iter().map(|other| other.dot(&weighted)).collect(),
            );
        }
        true
    }

    /// The inverse of the dual's constraint, where `lambda` is strictly feasible.
    fn inverse(&self, lambda: &Array1<f64>) -> Option<Array2<f64>> {
        let mut sum = Array2::zeros((self.basis.len(), self.basis.len()));
        for (
            Part {
                beta,
                means,
                usage,
                pull,
                ..
            },
            &lambda,
        ) in self.parts.iter().zip(lambda)
        {
            (lambda > 0.0).then_some(())?;
            for ((i, j), sum) in sum.indexed_iter_mut() {
                *sum += lambda * usage[[i, j]] + 2.0 * beta * means[i] * means[j]
                    - beta * beta / lambda * pull[[i, j]];
            }
        }
        invert_definite(sum.view())
    }

    /// Newton's step on `Σλ/η − ln det S − Σ ln λ`, and its decrement.
    fn newton(&self, eta: f64) -> Option<(Array1<f64>, f64)> {
        let (lambda, count) = (&self.multipliers, self.parts.len());
        let q: Vec<Array2<f64>> = self
            .parts
            .iter()
            .zip(lambda)
            .map(|(part, &lambda)| self.primal.dot(&part.slope(lambda)))
            .collect();
        let gradient =
            Array1::from_shape_fn(count, |t| 1.0 / eta - q[t].diag().sum() - 1.0 / lambda[t]);
        let mut hessian =
            Array2::from_shape_fn((count, count), |(t, u)| trace_of_product(&q[t], &q[u]));
        for (t, part) in self.parts.iter().enumerate() {
            hessian[[t, t]] += (2.0 * part.beta.powi(2) / lambda[t]
                * trace_of_product(&self.primal, &part.pull)
                + 1.0)
                / lambda[t].powi(2);
        }
        let scales = hessian.diag().sqrt().recip();
        let scaled = hessian * &scales * scales.view().insert_axis(Axis(1))
            + Array2::<f64>::eye(count) * 1e-14;
        let step = -invert_definite(scaled.view())?.dot(&(&gradient * &scales)) * scales;
        let decrement = (-gradient.dot(&step)).max(0.0).sqrt();
        Some((step, decrement))
    }

    /// Returns the optimal multipliers on the basis so far, well within `tolerance`.
    pub(super) fn solve(&mut self, tolerance: f64) -> Vec<f64> {
        self.multipliers = self.parts.iter().map(|part| 1.0 + part.beta).collect();
        self.primal = self.inverse(&self.multipliers).expect("K never exceeds D");
        let last = (1e-4 * tolerance).clamp(1e-13, 1e-10);
        for eta in std::iter::successors(Some(1.0), |&eta| {
            (eta > last).then(|| f64::max(eta * BARRIER_STEP, last))
        }) {
            for _ in 0..MAX_NEWTON_STEPS {
                let Some((step, decrement)) = self.newton(eta) else {
                    break;
                };
                let lengths = (0..40).map(|halvings| 0.5f64.powi(halvings) / (1.0 + decrement));
                let mut points = lengths.map(|length| &step * length + &self.multipliers);
                let Some(moved) = points.find_map(|lambda| Some((self.inverse(&lambda)?, lambda)))
                else {
                    break;
                };
                (self.primal, self.multipliers) = moved;
                if decrement < if eta > last { 0.5 } else { 0.01 } {
                    break;
                }
            }
        }
        self.multipliers.to_vec()
    }

    /// Returns a feasible embedding of the centre from the last solution, and its objective.
    pub(super) fn recover(&self, solver: &Eigensolver) -> Result<(Array1<f64>, f64)> {
        let factor = self.lowest_rank(solver)?;
        let second = factor.column(factor.ncols().min(2) - 1);
        let direction = |angle: f64| &factor.column(0) * angle.cos() + &second * angle.sin();
        let mut angle = 0.0;
        if factor.ncols() > 1 {
            let (value, sector) = (
                |angle| self.best_along(&direction(angle)).1,
                std::f64::consts::PI / 64.0,
            );
            let coarse = (0..64)
                .map(|i| f64::from(i) * sector)
                .min_by(|&a, &b| value(a).total_cmp(&value(b)))
                .unwrap_or(0.0);
            angle = golden_section(value, coarse - sector, coarse + sector);
        }
        let (length, objective) = self.best_along(&direction(angle));
        let mut y = Array1::zeros(self.metric.len());
        self.basis
            .iter()
            .zip(direction(angle))
            .for_each(|(v, weight)| y.scaled_add(length * weight, v));
        Ok((y, objective.max(0.0)))
    }

    /// Factors an equally good primal solution of a rank `p` with `p(p + 1)/2` at most the number
    /// of relations (Pataki 1998).
    fn lowest_rank(&self, solver: &Eigensolver) -> Result<Array2<f64>> {
        let mut primal = self.primal.clone();
        loop {
            let (values, vectors) = solver.dense(primal.view())?;
            let rank = values
                .iter()
                .filter(|&&value| value > RANK_TOLERANCE * values[0])
                .count()
                .max(1);
            let factor = &vectors.slice(s![.., ..rank])
                * &Array1::from_iter(
                    values[..rank]
                        .iter()
                        .map(|value| (value / values[0]).sqrt()),
                );
            let pairs: Vec<(usize, usize)> = (0..rank)
                .flat_map(|i| (0..=i).map(move |j| (i, j)))
                .take(self.parts.len() + 1)
                .collect();
            if pairs.len() <= self.parts.len() {
                return Ok(factor);
            }
            // One more unknown than constraints leaves a change that no constraint sees.
            let mut seen = Array2::zeros((self.parts.len(), pairs.len()));
            for ((part, &lambda), mut row) in self
                .parts
                .iter()
                .zip(&self.multipliers)
                .zip(seen.rows_mut())
            {
                let slope = factor.t().dot(&part.slope(lambda)).dot(&factor);
                row.assign(&Array1::from_iter(
                    pairs
                        .iter()
                        .map(|&(i, j)| slope[[i, j]] * if i == j { 1.0 } else { 2.0 }),
                ));
                row /= row.dot(&row).sqrt().max(f64::MIN_POSITIVE);
            }
            let unseen = solver.dense(seen.t().dot(&seen).view())?.1;
            let mut change = Array2::zeros((rank, rank));
            for (&(i, j), &entry) in pairs.iter().zip(unseen.column(pairs.len() - 1)) {
                (change[[i, j]], change[[j, i]]) = (entry, entry);
            }
            let ends = solver.dense(change.view())?.0;
            let extreme = if ends[0] >= -ends[rank - 1] {
                ends[0]
            } else {
                ends[rank - 1]
            };
            primal = factor
                .dot(&(Array2::eye(rank) - change / extreme))
                .dot(&factor.t());
        }
    }

    /// The best feasible length of a direction, and the objective there.
    fn best_along(&self, v: &Array1<f64>) -> (f64, f64) {
        let terms = |part: &Part<'_>| {
            [
                part.beta,
                part.means.dot(v).powi(2),
                v.dot(&part.usage.dot(v)),
                v.dot(&part.pull.dot(v)),
            ]
        };
        let terms: Vec<[f64; 4]> = self.parts.iter().map(terms).collect();
        let objective = |square: f64| {
            let each = terms.iter().map(|[beta, mean, usage, pull]| {
                beta * (1.0 + 2.0 * square * mean
                    - 2.0 * ((1.0 - square * usage) * square * pull).max(0.0).sqrt())
            });
            each.sum::<f64>()
        };
        let square = golden_section(
            objective,
            0.0,
            terms
                .iter()
                .fold(f64::MIN_POSITIVE, |top, term| top.max(term[2]))
                .recip(),
        );
        (square.sqrt(), objective(square))
    }
}

/// Where a function with one valley between `low` and `high` is least.
fn golden_section(function: impl Fn(f64) -> f64, mut low: f64, mut high: f64) -> f64 {
    for _ in 0..60 {
        let inset = (high - low) * (3.0 - 5f64.sqrt()) / 2.0;
        if function(low + inset) < function(high - inset) {
            high -= inset;
        } else {
            low += inset;
        }
    }
    low.midpoint(high)
}
