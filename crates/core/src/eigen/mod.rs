//! Eigenpairs of symmetric operators, by Chebyshev-filtered subspace iteration (Zhou and Saad
//! 2007). The rules for the degree, the cut, the precision and stopping are ours.

mod bounds;
mod dense;
mod filter;
mod goal;
mod iteration;
mod problem;
mod slack;
mod steering;
mod subspace;
mod svd;

use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

#[cfg(feature = "lapack")]
pub use dense::Lapack;
pub use dense::{DenseBackend, Faer, invert_definite};
pub use goal::{Goal, Ritz, Stop};
pub use svd::{Gram, RectangularOperator, Svd, TwoSided};

use crate::error::{DEFAULT_MEMORY_LIMIT, ensure_k, ensure_memory, ensure_positive, ensure_some};
use crate::fit::{Diagnostics, Monitor, UNWATCHED};
use crate::kernel::{Block, LANES, Real, in_pool};
use crate::{Operator, Result};
use problem::Problem;

/// Finds a few extreme eigenpairs of a large symmetric [`Operator`], with every copy of a repeated
/// eigenvalue.
///
/// It iterates on a block of about `1.5·k` vectors, first in `f32` and then in `f64`. A round costs
/// some sparse products and `O(n·k²)` dense work, and the memory is two blocks. The number of
/// products grows as one over the root of the relative gap behind the block, so the low end of a
/// long path or a fine mesh is slow.
///
/// ```
/// # use partita_core::{Eigensolver, Graph, Laplacian};
/// let ring = Graph::from_edges(600, (0..600).map(|i| (i, (i + 1) % 600, 1.0)))?;
/// let pairs = Eigensolver::new().smallest(&Laplacian::Symmetric.operator(&ring)?, 3)?;
/// let twice = 1.0 - (std::f64::consts::TAU / 600.0).cos();
/// assert!(pairs.converged && pairs.values[1..].iter().all(|v| (v - twice).abs() < 1e-8));
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Eigensolver {
    tolerance: f64,
    max_iterations: usize,
    seed: u64,
    dense_limit: Option<usize>,
    memory_limit: u64,
    /// Not stored: a solver that is read back has the default one.
    #[cfg_attr(feature = "serde", serde(skip, default = "default_backend"))]
    backend: Arc<dyn DenseBackend>,
}

fn default_backend() -> Arc<dyn DenseBackend> {
    Arc::new(Faer)
}

/// Eigenvalues with their vectors, most extreme first.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Eigenpairs {
    /// The eigenvalues.
    pub values: Vec<f64>,
    /// Orthonormal eigenvectors as columns, each with its largest entry positive.
    pub vectors: Array2<f64>,
    /// `‖Op·x − λ·x‖` of each pair.
    pub residuals: Vec<f64>,
    /// Whether all residuals met the tolerance.
    pub converged: bool,
    /// The rounds that it took.
    pub iterations: usize,
}

impl Eigenpairs {
    /// Pairs from a direct method, which has no residual to speak of.
    #[doc(hidden)]
    pub fn exact(values: Vec<f64>, vectors: Array2<f64>) -> Self {
        Self {
            residuals: vec![0.0; values.len()],
            values,
            vectors,
            converged: true,
            iterations: 0,
        }
    }

    /// The eigenvalues and how the solve ended, as a fit reports them.
    pub fn diagnostics(&self) -> Diagnostics {
        Diagnostics::of_solve(
            &self.values,
            &self.residuals,
            self.iterations,
            self.converged,
        )
    }
}

/// An end of the spectrum, in the algebraic sense.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum End {
    /// The largest eigenvalues.
    Largest,
    /// The smallest, which may be negative.
    Smallest,
}

impl Default for Eigensolver {
    fn default() -> Self {
        Self::new()
    }
}

impl Eigensolver {
    /// A solver with the default settings.
    pub fn new() -> Self {
        Self {
            tolerance: 1e-8,
            max_iterations: 100,
            seed: 0,
            dense_limit: None,
            memory_limit: DEFAULT_MEMORY_LIMIT,
            backend: default_backend(),
        }
    }

    /// The largest residual allowed, as a share of the operator's norm. Default: 1e-8.
    ///
    /// The default clustering methods need far less, and stop by a rule of their own.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most rounds of filtering. Default: 100.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self {
            max_iterations,
            ..self
        }
    }

    /// Seeds the starting vectors. Default: 0. A clustering method sets it to its own seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Operators up to this dimension are written out and solved densely. Default: 64, or three
    /// times the width of the block if that is more.
    pub fn dense_limit(self, dense_limit: usize) -> Self {
        Self {
            dense_limit: Some(dense_limit),
            ..self
        }
    }

    /// The most bytes that the vectors may take. Default: 16 GiB.
    pub fn memory_limit(self, memory_limit: u64) -> Self {
        Self {
            memory_limit,
            ..self
        }
    }

    /// Who solves the dense eigenproblems. Default: [`Faer`].
    pub fn backend(self, backend: impl DenseBackend + 'static) -> Self {
        Self {
            backend: Arc::new(backend),
            ..self
        }
    }

    /// Returns the `k` algebraically largest eigenpairs, in falling order.
    ///
    /// # Errors
    /// As [`solve`](Self::solve).
    pub fn largest(&self, operator: &impl Operator, k: usize) -> Result<Eigenpairs> {
        self.solve(operator, k, End::Largest, UNWATCHED)
    }

    /// Returns the `k` algebraically smallest eigenpairs, in rising order.
    ///
    /// # Errors
    /// As [`solve`](Self::solve).
    pub fn smallest(&self, operator: &impl Operator, k: usize) -> Result<Eigenpairs> {
        self.solve(operator, k, End::Smallest, UNWATCHED)
    }

    /// Returns the `k` eigenpairs at one end of the spectrum, and can be cancelled. Running out of
    /// rounds is no error: see [`Eigenpairs::converged`].
    ///
    /// # Errors
    /// If `k` is not in 1 to the dimension, a setting is out of range, the vectors would pass the
    /// memory limit, or the operator returns a number that is not finite.
    pub fn solve(
        &self,
        operator: &impl Operator,
        k: usize,
        end: End,
        monitor: Monitor<'_>,
    ) -> Result<Eigenpairs> {
        ensure_k(k, operator.dim(), "rows")?;
        let goal = Goal {
            end,
            ..Goal::new(k, operator.dim(), Stop::Residual(self.tolerance))
        };
        let ritz: Ritz<f64> = self.iterate(operator, goal, None, monitor)?;
        Ok(ritz.into_pairs(k))
    }

    /// Iterates on a whole block until `goal` is met, from `start` where it has columns.
    #[doc(hidden)]
    pub fn iterate<T: Real>(
        &self,
        operator: &impl Operator,
        goal: Goal,
        start: Option<Block<f32>>,
        monitor: Monitor<'_>,
    ) -> Result<Ritz<T>> {
        self.check()?;
        let n = operator.dim();
        let dense = n <= self.dense_limit.unwrap_or(DENSE_LIMIT.max(3 * goal.width));
        let numbers = if dense {
            6 * n
        } else {
            2 * goal.width.next_multiple_of(LANES)
        };
        let row_bytes = match (dense, T::SINGLE) {
            (false, true) => numbers * size_of::<f32>(),
            (false, false) => numbers * size_of::<f64>() + filter::CORRECTION_BYTES,
            (true, _) => numbers * size_of::<f64>(),
        };
        let bytes = n as f64 * row_bytes as f64;
        self.ensure_memory(
            format_args!("finding {} eigenvectors of length {n}", goal.wanted),
            bytes,
        )?;
        let problem = Problem::new(operator, goal.end, self, monitor);
        let solved = match dense {
            true => iteration::solve_densely(problem, goal),
            false => in_pool(|| iteration::solve(problem, goal, start)),
        };
        Ok(solved?.cast())
    }

    /// The tolerance, for operators that are themselves approximations.
    #[doc(hidden)]
    pub fn current_tolerance(&self) -> f64 {
        self.tolerance
    }

    /// Refuses settings that are out of range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        ensure_positive("tolerance", self.tolerance)?;
        ensure_some("max_iterations", self.max_iterations)
    }

    /// Refuses work that passes this solver's memory limit.
    #[doc(hidden)]
    pub fn ensure_memory(&self, what: impl std::fmt::Display, bytes: f64) -> Result<()> {
        ensure_memory(what, bytes, self.memory_limit)
    }

    /// All eigenpairs of a dense symmetric matrix, largest first, from this solver's backend.
    #[doc(hidden)]
    pub fn dense(&self, matrix: ArrayView2<'_, f64>) -> Result<(Vec<f64>, Array2<f64>)> {
        dense::eigh(&*self.backend, matrix)
    }
}

/// Up to here one dense solve is faster than the few rounds that an embedding takes.
const DENSE_LIMIT: usize = 64;
