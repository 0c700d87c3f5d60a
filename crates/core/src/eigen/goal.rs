//! What a solve is asked for, and the block that it returns.

use std::any::Any;

use super::{Eigenpairs, End};
use crate::fit::Diagnostics;
use crate::kernel::{Block, LANES, Real};

/// What a solve must deliver.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// How many pairs must be accurate.
    pub wanted: usize,
    /// How many vectors the block holds.
    pub width: usize,
    /// Which end of the spectrum.
    pub end: End,
    /// What accurate means.
    pub stop: Stop,
    /// After this many products per panel, no further round starts. A spectrum like a random
    /// graph's gets half as many again.
    pub budget: usize,
    /// Whether to give up at once when the budget is clearly too small.
    pub impatient: bool,
}

/// A stopping rule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// Every wanted residual is at most this share of the operator's norm.
    Residual(f64),
    /// The root mean square of the wanted residuals is at most this share of the wanted values'
    /// distance to the end of the block. That is what an embedding needs, and it runs in `f32`.
    Gap(f64),
}

impl Goal {
    /// The `wanted` largest pairs of an operator of dimension `dim`, at the usual block width.
    pub fn new(wanted: usize, dim: usize, stop: Stop) -> Self {
        Self {
            wanted,
            width: block_width(wanted, dim),
            end: End::Largest,
            stop,
            budget: usize::MAX,
            impatient: true,
        }
    }
}

/// The `wanted` vectors and half as many guards, or a quarter if they are many, filled up to whole
/// panels.
fn block_width(wanted: usize, dim: usize) -> usize {
    let guards = wanted.div_ceil(2).clamp(4, LANES.max(wanted / 4));
    let width = (wanted + guards).next_multiple_of(LANES);
    width.min((wanted + 1).max(dim / 2)).min(dim)
}

/// A whole block of approximate eigenpairs, most extreme first.
#[derive(Clone, Debug)]
pub struct Ritz<T: Real> {
    /// The Ritz values.
    pub values: Vec<f64>,
    /// Their residuals.
    pub residuals: Vec<f64>,
    /// Their orthonormal vectors.
    pub vectors: Block<T>,
    /// Whether the goal was met.
    pub converged: bool,
    /// Whether the solve was given up so early that the vectors are little better than noise.
    pub abandoned: bool,
    /// The rounds that it took.
    pub iterations: usize,
}

impl<T: Real> Ritz<T> {
    /// The leading `k` values and how the solve ended, as a fit reports them.
    pub fn diagnostics(&self, k: usize) -> Diagnostics {
        Diagnostics::of_solve(
            &self.values[..k],
            &self.residuals[..k],
            self.iterations,
            self.converged,
        )
    }

    /// The leading `k` pairs, each vector with its largest entry positive.
    pub fn into_pairs(self, k: usize) -> Eigenpairs {
        let mut vectors = self.vectors.to_array(k);
        let mut extremes = ndarray::Array1::<f64>::zeros(k);
        for row in vectors.rows() {
            extremes.zip_mut_with(&row, |top, &x| {
                *top = if x.abs() > top.abs() { x } else { *top }
            });
        }
        vectors *= &extremes.signum();
        let (values, residuals) = (self.values[..k].to_vec(), self.residuals[..k].to_vec());
        Eigenpairs {
            values,
            vectors,
            residuals,
            converged: self.converged,
            iterations: self.iterations,
        }
    }

    pub(super) fn cast<U: Real>(self) -> Ritz<U> {
        let Self {
            values,
            residuals,
            vectors,
            converged,
            abandoned,
            iterations,
        } = self;
        let mut vectors = Some(vectors);
        let same = (&mut vectors as &mut dyn Any)
            .downcast_mut()
            .and_then(Option::take);
        let vectors = same
            .or_else(|| vectors.map(|block| block.cast()))
            .expect("one of the two holds it");
        Ritz {
            values,
            residuals,
            vectors,
            converged,
            abandoned,
            iterations,
        }
    }
}
