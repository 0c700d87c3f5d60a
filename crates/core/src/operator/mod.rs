//! Symmetric linear maps, known only by what they do to a panel of vectors.

mod bands;
mod laplacian;
mod scaled;

use std::fmt;

use rayon::prelude::*;

pub(crate) use laplacian::combinatorial_laplacian;
pub use laplacian::{Laplacian, regularized_adjacency};

pub use scaled::{ScaledMatrix, inverse_roots};

use crate::kernel::{LANES, Panel, Real, Rounder, Row};

/// A symmetric linear map for the [`Eigensolver`](crate::Eigensolver).
///
/// [`Laplacian::operator`] and [`ScaledMatrix`] cover sparse matrices, and [`FnOperator`] wraps a
/// function on one vector. Implement the trait yourself to work on 16 vectors at once.
pub trait Operator: Sync {
    /// The length of the vectors.
    fn dim(&self) -> usize;

    /// Sets `y ← alpha·Op·x + beta·x + gamma·y`. The map must be exactly linear, so an inner
    /// iteration needs a fixed number of steps.
    ///
    /// A large [`ScaledMatrix`] that is handed `scratch` may add noise, as far as the solve can
    /// bear it. An operator that amplifies such errors should hand it a `Scratch` of its own.
    fn apply<T: Real>(&self, x: &Panel<T>, y: &mut Panel<T>, step: Step, scratch: &mut Scratch<T>);

    /// An interval that is certain to hold every eigenvalue. Without one the solver estimates it,
    /// which beats a very loose bound.
    fn bounds(&self) -> Option<(f64, f64)> {
        None
    }
}

/// The coefficients of [`Operator::apply`]: one step of a three-term recurrence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// The factor of `Op·x`.
    pub alpha: f64,
    /// The factor of `x`.
    pub beta: f64,
    /// The factor of the old `y`.
    pub gamma: f64,
}

impl Step {
    /// `y ← Op·x`.
    pub const PLAIN: Self = Self {
        alpha: 1.0,
        beta: 0.0,
        gamma: 0.0,
    };
}

/// Panels that an operator borrows for intermediate results, so that it allocates them once.
#[derive(Debug, Default)]
pub struct Scratch<T> {
    panels: Vec<Panel<T>>,
    rounder: Rounder,
    /// The share of noise that the solver can bear in the product at hand.
    pub(crate) tolerance: f64,
}

impl<T: Real> Scratch<T> {
    /// Borrows a panel of `rows` rows with any finite contents.
    pub fn take(&mut self, rows: usize) -> Panel<T> {
        let found = self.panels.iter().position(|panel| panel.len() == rows);
        found.map_or_else(|| Panel::zeros(rows), |at| self.panels.swap_remove(at))
    }

    /// Returns a panel for later use.
    pub fn give(&mut self, panel: Panel<T>) {
        self.panels.push(panel);
    }
}

/// An [`Operator`] given as a function that writes `Op·x` into its second argument.
///
/// ```
/// # use partita_core::{Eigensolver, FnOperator};
/// let diagonal = FnOperator::new(500, |x, y| {
///     (0..500).for_each(|i| y[i] = i as f64 * x[i]);
/// });
/// let top = Eigensolver::new().largest(&diagonal, 1)?;
/// assert!((top.values[0] - 499.0).abs() < 1e-6);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone)]
pub struct FnOperator<F> {
    dim: usize,
    map: F,
}

impl<F: Fn(&[f64], &mut [f64]) + Sync> FnOperator<F> {
    /// Wraps `map`, which acts on vectors of length `dim`. Its output starts as zeros.
    pub fn new(dim: usize, map: F) -> Self {
        Self { dim, map }
    }
}

impl<F> fmt::Debug for FnOperator<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FnOperator")
            .field("dim", &self.dim)
            .finish_non_exhaustive()
    }
}

impl<F: Fn(&[f64], &mut [f64]) + Sync> Operator for FnOperator<F> {
    fn dim(&self) -> usize {
        self.dim
    }

    fn apply<T: Real>(&self, x: &Panel<T>, y: &mut Panel<T>, step: Step, _: &mut Scratch<T>) {
        let image = |lane: usize| {
            let column: Vec<f64> = x.iter().map(|row| row.0[lane].to_f64()).collect();
            let mut image = vec![0.0; self.dim];
            (self.map)(&column, &mut image);
            image
        };
        let images: Vec<Vec<f64>> = (0..LANES).into_par_iter().map(image).collect();
        for (i, (y, x)) in y.iter_mut().zip(x.iter()).enumerate() {
            *y = Row(std::array::from_fn(|lane| {
                let rest = step.beta * x.0[lane].to_f64() + step.gamma * y.0[lane].to_f64();
                T::from_f64(step.alpha * images[lane][i] + rest)
            }));
        }
    }
}
