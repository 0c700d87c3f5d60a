//! The eigenproblem of a star, on its centre nodes alone.
//!
//! With `C = diag(c + τ·mean(c))`, a relation contributes `K = (A − d·cᵀ)·C⁻¹·(A − d·cᵀ)ᵀ`.
//! Subtracting `d·cᵀ` removes the trivial solution exactly, also from a disconnected graph.

use std::sync::Arc;

use partita_core::ndarray::{Array1, aview1, azip};
use partita_core::toolkit::inverse_roots;
use partita_core::{Operator, Panel, Real, ScaledMatrix, Scratch, Step};

use super::relation::{Relation, contiguous};

/// A relation's part `weight·K − penalty·d·dᵀ` of a [`Pencil`].
pub(crate) struct Term<'a> {
    pub(crate) relation: &'a Relation,
    pub(crate) weight: f64,
    pub(crate) penalty: f64,
}

/// `Δ^-½·M·Δ^-½`, where `M` is a sum of [`Term`]s and `Δ` is diagonal.
pub(crate) struct Pencil {
    /// `Δ^-½`, which takes an eigenvector to a solution of `M·y = s·Δ·y`.
    pub(crate) roots: Array1<f64>,
    /// The operator is the sum of `F·Fᵀ` over these `F` and `Fᵀ`,
    factors: Vec<[ScaledMatrix; 2]>,
    /// less the sum of `a·bᵀ` over these `a` and `b`.
    corrections: Vec<[Vec<f64>; 2]>,
    bounds: (f64, f64),
}

impl Pencil {
    pub(crate) fn new(terms: &[Term<'_>], tau: f64, diagonal: &Array1<f64>) -> Self {
        let roots = diagonal.mapv(|entry| entry.sqrt().recip());
        let (mut factors, mut corrections) = (Vec::new(), Vec::new());
        let (mut low, mut ceilings) = (0.0, Array1::<f64>::zeros(roots.len()));
        for &Term {
            relation,
            weight,
            penalty,
        } in terms
        {
            let c = &relation.leaf_shares;
            let shift = tau / relation.linked_leaf_count() as f64;
            let left = Arc::new(into_vec(&roots * (weight.sqrt() / relation.total)));
            let right = Arc::new(inverse_roots(&contiguous(c.view()), shift));
            factors.push([
                ScaledMatrix::new(relation.links.clone(), left.clone(), right.clone()),
                ScaledMatrix::new(relation.transposed.clone(), right.clone(), left),
            ]);
            let d = &relation.row_shares * &roots;
            low -= penalty * d.dot(&d);
            // K never exceeds diag(d).
            azip!((ceiling in &mut ceilings, d in &d, root in &roots) *ceiling += weight * d * root);
            if tau == 0.0 {
                corrections.push([&d * (weight + penalty), d]);
            } else {
                let shrunk = c * &aview1(&right) * aview1(&right);
                let g = relation.times(shrunk.view()) * &roots * weight;
                corrections.push([d.clone(), &d * (penalty - weight * c.dot(&shrunk)) + &g]);
                corrections.push([g, d]);
            }
        }
        let bounds = (low, ceilings.fold(0.0, |top, ceiling| ceiling.max(top)));
        let corrections = corrections
            .into_iter()
            .map(|pair| pair.map(into_vec))
            .collect();
        Self {
            roots,
            factors,
            corrections,
            bounds,
        }
    }
}

fn into_vec(whole: Array1<f64>) -> Vec<f64> {
    whole.into_raw_vec_and_offset().0
}

impl Operator for Pencil {
    fn dim(&self) -> usize {
        self.roots.len()
    }

    fn apply<T: Real>(&self, x: &Panel<T>, y: &mut Panel<T>, step: Step, scratch: &mut Scratch<T>) {
        for (at, [forward, backward]) in self.factors.iter().enumerate() {
            let mut leaves = scratch.take(forward.shape().1);
            backward.multiply_within(scratch, 1.0, x, &[], 0.0, &mut leaves);
            let (terms, keep): (&[_], _) = match at {
                0 => (&[(step.beta, &x[..])], step.gamma),
                _ => (&[], 1.0),
            };
            forward.multiply_within(scratch, step.alpha, &leaves, terms, keep, y);
            scratch.give(leaves);
        }
        y.add_low_rank(-step.alpha, &self.corrections, x);
    }

    fn bounds(&self) -> Option<(f64, f64)> {
        Some(self.bounds)
    }
}
