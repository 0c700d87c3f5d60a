//! The similarity `1 − D` of all pairs of roots, with a diagonal of 0, as an operator.

use std::sync::Arc;

use partita_core::toolkit::{Csr, Update, running_total, split_by};
use partita_core::{LANES, Operator, Panel, Real, Row, Scratch, Step};
use rayon::prelude::*;

use super::incidence::Incidence;
use super::slots::{Kernel, Slotted};
use crate::measure::{Blend, ROUNDING, Survey};
use crate::trees::CONNECTION;

/// Fewer slots are not worth a second thread.
const FEW_SLOTS: usize = 4096;

/// `G·M·Gᵀ + pairs − diag(diagonal) + constant·11ᵀ`.
#[derive(Clone)]
pub(crate) struct Similarity {
    factors: Arc<Factors>,
    /// What links and rare columns add. Rows are unsorted, and may repeat a column.
    pairs: Csr<f32>,
    negated_diagonal: Vec<f64>,
    constant: f64,
}

struct Factors {
    /// `G`.
    slots: Incidence,
    /// `M`: each kernel with its weight and its number of slots.
    kernels: Vec<(Kernel, f64, usize)>,
}

/// A [`Similarity`] with its rows and columns scaled, so that a product needs no further panel.
pub(super) struct ScaledSimilarity {
    factors: Arc<Factors>,
    scales: Vec<f64>,
    pairs: Csr<f32>,
    negated_diagonal: Vec<f64>,
    /// As a matrix of rank 1, unless it is 0.
    constant: Option<[Vec<f64>; 2]>,
}

impl Similarity {
    pub(super) fn new(n: usize, survey: Survey<Slotted>, blend: Blend) -> Self {
        let constant = if blend.constant.abs() > ROUNDING {
            blend.constant
        } else {
            0.0
        };
        let (mut kernels, mut parts, mut rare, mut negated) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (feature, block) in survey.blocks {
            let factor = blend.factors[feature.component()];
            if factor > 0.0 {
                for (kernel, slots) in block.parts {
                    let diagonal = kernel.diagonal();
                    negated.extend(diagonal.iter().map(|entry| -factor * entry));
                    parts.push((slots, diagonal.len()));
                    kernels.push((kernel, factor, diagonal.len()));
                }
                rare.extend(block.rare.map(|rare| (rare, factor as f32)));
            }
        }
        let slots = Incidence::side_by_side(n, parts);
        // No root has two slots that a kernel relates.
        let mut negated_diagonal = slots.times(&negated);
        negated_diagonal
            .iter_mut()
            .for_each(|entry| *entry -= constant);

        let links = survey.links.filter(|_| blend.factors[CONNECTION] > 0.0);
        let pairs = explicit_pairs(n, &rare, links.as_ref(), blend.factors[CONNECTION]);

        Self {
            factors: Arc::new(Factors { slots, kernels }),
            pairs,
            negated_diagonal,
            constant,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.negated_diagonal.len()
    }

    /// For each root, what must be added to its diagonal to make the matrix positive semidefinite;
    /// `None` where that is not known.
    pub(super) fn deficits(&self) -> Option<Vec<f64>> {
        let indefinite = self
            .factors
            .kernels
            .iter()
            .any(|kernel| matches!(kernel.0, Kernel::Absence([one, _]) if one > 0.0));
        let known = !indefinite && self.constant >= 0.0;
        known.then(|| {
            self.pairs
                .row_sums()
                .iter()
                .zip(&self.negated_diagonal)
                .map(|(pairs, diagonal)| pairs - diagonal)
                .collect()
        })
    }

    /// The product with one vector, in full precision and without a panel of the roots.
    pub(super) fn times(&self, x: &[f64]) -> Vec<f64> {
        let slots = &self.factors.slots;
        let sums = slots.transposed_times(x);
        let mut table = Panel::from_fn(sums.len(), |slot| Row([sums[slot]; LANES]));
        self.factors.mix(&mut table);
        let mut y = slots.times(&Vec::from_iter(table.iter().map(|row| row.0[0])));
        let constant = self.constant * x.iter().sum::<f64>();
        for (root, (y, pairs)) in y.iter_mut().zip(self.pairs.times(x)).enumerate() {
            *y += pairs + self.negated_diagonal[root] * x[root] + constant;
        }
        y
    }

    /// `diag(scales)·S·diag(scales)`.
    pub(super) fn scaled(mut self, scales: Vec<f64>) -> ScaledSimilarity {
        for (entry, scale) in self.negated_diagonal.iter_mut().zip(&scales) {
            *entry *= scale * scale;
        }
        let times = |factor: f64| scales.iter().map(|scale| factor * scale).collect();
        ScaledSimilarity {
            factors: self.factors,
            pairs: self.pairs.into_scaled(&scales),
            negated_diagonal: self.negated_diagonal,
            constant: (self.constant != 0.0).then(|| [self.constant, 1.0].map(times)),
            scales,
        }
    }
}

impl Operator for ScaledSimilarity {
    fn dim(&self) -> usize {
        self.scales.len()
    }

    fn apply<T: Real>(&self, x: &Panel<T>, y: &mut Panel<T>, step: Step, scratch: &mut Scratch<T>) {
        let slots = &self.factors.slots;
        let mut table = slots.sum_by_slot(&self.scales, x, scratch);
        self.factors.mix(&mut table);
        slots.multiply(step.alpha, &self.scales, &table, step.gamma, y);
        scratch.give(table);
        let diagonal = Vec::from_iter(
            self.negated_diagonal
                .iter()
                .map(|&entry| T::from_f64(entry)),
        );
        let update = Update {
            scale: step.alpha,
            keep: 1.0,
            diagonal: Some(&diagonal),
            terms: &[(step.beta, x)],
            ..Update::PLAIN
        };
        self.pairs.multiply(x, y, update);
        if let Some(constant) = &self.constant {
            y.add_low_rank(step.alpha, std::slice::from_ref(constant), x);
        }
    }
}

impl Factors {
    /// Sets `table ← M·table`.
    fn mix<T: Real>(&self, table: &mut [Row<T>]) {
        let together = if table.len() < FEW_SLOTS {
            usize::MAX
        } else {
            1
        };
        split_by(table, self.kernels.iter().map(|kernel| kernel.2))
            .into_par_iter()
            .zip(&self.kernels)
            .with_min_len(together)
            .for_each(|(slots, (kernel, weight, _))| kernel.apply(*weight, slots));
    }
}

fn explicit_pairs(
    n: usize,
    rare: &[([Csr<f32>; 2], f32)],
    links: Option<&Csr>,
    link_factor: f64,
) -> Csr<f32> {
    let mut counts: Vec<usize> = links.map_or(vec![0; n], |links| {
        links.map_rows(|root| links.span(root).len())
    });
    for ([by_root, by_column], _) in rare {
        for (root, terms) in by_root.product_work(by_column).into_iter().enumerate() {
            // A root is no pair with itself.
            counts[root] += terms - by_root.span(root).len();
        }
    }
    Csr::build(
        n,
        &running_total(counts.into_iter()),
        || (),
        |(), root, out| {
            for (other, closeness) in links.into_iter().flat_map(|links| links.row(root)) {
                out.push(other, (link_factor * closeness) as f32);
            }
            for ([by_root, by_column], factor) in rare {
                for (at, (column, a)) in by_root.span(root).zip(by_root.row(root)) {
                    by_root.prefetch_product(at, by_column);
                    for (other, b) in by_column
                        .row(column as usize)
                        .filter(|entry| entry.0 as usize != root)
                    {
                        out.push(other, factor * (2.0 * (a * b) / (a + b)));
                    }
                }
            }
        },
    )
}
