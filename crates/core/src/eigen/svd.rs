//! Truncated singular value decomposition, as the eigenproblem of `BᵀB`.

use ndarray::{Array1, Array2, Axis};

use super::{Eigensolver, End};
use crate::Result;
use crate::error::{ensure_k, ensure_non_negative};
use crate::fit::{Monitor, UNWATCHED};
use crate::graph::{Allowed, Csr, Matrix};
use crate::kernel::{Block, Panel, Real, SmallMatrix};
use crate::operator::{Operator, ScaledMatrix, Scratch, Step};

/// The tolerance is relative to the square of the norm bound. If the top eigenvalue is less than
/// this share of that, the solve is repeated without the bound.
const LOOSE: f64 = 1e-3;

/// A linear map between spaces of different dimension, for [`Eigensolver::svd_of`].
pub trait RectangularOperator: Sync {
    /// The numbers of rows and columns of `B`.
    fn shape(&self) -> (usize, usize);
    /// Sets `y ← scale·B·x`. `scratch` is as for [`Operator::apply`].
    fn apply<T: Real>(&self, scale: f64, x: &Panel<T>, y: &mut Panel<T>, scratch: &mut Scratch<T>);
    /// Sets `y ← scale·Bᵀ·x`.
    fn apply_transposed<T: Real>(
        &self,
        scale: f64,
        x: &Panel<T>,
        y: &mut Panel<T>,
        scratch: &mut Scratch<T>,
    );
    /// A number that is certain to be at least the largest singular value. A loose one costs time.
    fn norm_bound(&self) -> f64;
}

/// A sparse matrix stored together with its transpose, so that both products gather.
#[derive(Clone, Debug)]
pub struct TwoSided {
    /// The matrix.
    pub forward: ScaledMatrix,
    /// Its transpose.
    pub backward: ScaledMatrix,
    /// At least its largest singular value.
    pub norm_bound: f64,
}

impl RectangularOperator for TwoSided {
    fn shape(&self) -> (usize, usize) {
        self.forward.shape()
    }
    fn apply<T: Real>(&self, scale: f64, x: &Panel<T>, y: &mut Panel<T>, scratch: &mut Scratch<T>) {
        self.forward.multiply_within(scratch, scale, x, &[], 0.0, y);
    }
    fn apply_transposed<T: Real>(
        &self,
        scale: f64,
        x: &Panel<T>,
        y: &mut Panel<T>,
        scratch: &mut Scratch<T>,
    ) {
        self.backward
            .multiply_within(scratch, scale, x, &[], 0.0, y);
    }
    fn norm_bound(&self) -> f64 {
        self.norm_bound
    }
}

/// `BᵀB` or `BBᵀ`, whichever is smaller, divided by the square of `B`'s norm bound.
#[derive(Debug)]
pub struct Gram<'a, B>(pub &'a B);

impl<B: RectangularOperator> Gram<'_, B> {
    /// Whether the vectors are indexed by the columns of `B`.
    pub fn is_on_columns(&self) -> bool {
        self.0.shape().1 <= self.0.shape().0
    }

    fn other_dim(&self) -> usize {
        self.0.shape().0.max(self.0.shape().1)
    }

    fn half<T: Real>(
        &self,
        outward: bool,
        x: &Panel<T>,
        y: &mut Panel<T>,
        scratch: &mut Scratch<T>,
    ) {
        let scale = self.0.norm_bound().max(f64::MIN_POSITIVE).recip();
        if outward == self.is_on_columns() {
            self.0.apply(scale, x, y, scratch);
        } else {
            self.0.apply_transposed(scale, x, y, scratch);
        }
    }

    /// Maps eigenvectors to the other side, where their lengths are the scaled singular values.
    pub fn across<T: Real>(&self, vectors: &Block<T>) -> Block<T> {
        let mut image = Block::zeros(self.other_dim(), vectors.width());
        for (x, y) in vectors.panels().iter().zip(image.panels_mut()) {
            self.half(true, x, y, &mut Scratch::default());
        }
        image
    }
}

impl<B: RectangularOperator> Operator for Gram<'_, B> {
    fn dim(&self) -> usize {
        self.0.shape().0.min(self.0.shape().1)
    }

    fn apply<T: Real>(&self, x: &Panel<T>, y: &mut Panel<T>, step: Step, scratch: &mut Scratch<T>) {
        let (mut far, mut back) = (scratch.take(self.other_dim()), scratch.take(self.dim()));
        self.half(true, x, &mut far, scratch);
        self.half(false, &far, &mut back, scratch);
        y.combine([(step.alpha, &back), (step.beta, x)], step.gamma);
        scratch.give(far);
        scratch.give(back);
    }

    fn bounds(&self) -> Option<(f64, f64)> {
        Some((0.0, 1.0))
    }
}

/// An operator without its bounds, which the solver then estimates.
struct Unbounded<'a, O>(&'a O);

impl<O: Operator> Operator for Unbounded<'_, O> {
    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn apply<T: Real>(&self, x: &Panel<T>, y: &mut Panel<T>, step: Step, scratch: &mut Scratch<T>) {
        self.0.apply(x, y, step, scratch);
    }
}

/// The leading part of `B = U·diag(σ)·Vᵀ`.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Svd {
    /// The singular values `σ`, in falling order.
    pub values: Vec<f64>,
    /// The orthonormal columns of `U`.
    pub left: Array2<f64>,
    /// The orthonormal columns of `V`.
    pub right: Array2<f64>,
    /// Whether the solver met its tolerance.
    pub converged: bool,
    /// The rounds that it took.
    pub iterations: usize,
}

impl Eigensolver {
    /// Returns the `k` largest singular values of a matrix, with their vectors.
    ///
    /// The tolerance applies to `BᵀB`, so values below 1e-4 of the largest are not accurate.
    ///
    /// ```
    /// # use partita_core::{Eigensolver, ndarray::array};
    /// let svd = Eigensolver::new().svd(&array![[3.0, 0.0], [0.0, -2.0], [4.0, 0.0]], 2)?;
    /// assert!((svd.values[0] - 5.0).abs() < 1e-12 && (svd.values[1] - 2.0).abs() < 1e-12);
    /// # Ok::<(), partita_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`solve`](Self::solve), and if an entry is not finite.
    pub fn svd(&self, matrix: &impl Matrix, k: usize) -> Result<Svd> {
        let (matrix, unit) = Csr::from_matrix(matrix, Allowed::Any)?.with_unit();
        let transposed = matrix.transpose();
        // The largest row sum of |B|ᵀ|B| bounds the eigenvalues of BᵀB.
        let sums = matrix.map_rows(|i| matrix.values_of(i).iter().map(|v| v.abs()).sum::<f64>());
        let bounds = transposed.map_rows(|j| {
            transposed
                .row(j)
                .map(|(i, v)| v.abs() * sums[i as usize])
                .sum()
        });
        let norm_bound = bounds.into_iter().fold(1.0, f64::max).sqrt();
        let [forward, backward] = [&matrix, &transposed].map(ScaledMatrix::unscaled);
        let mut svd = self.svd_of(
            &TwoSided {
                forward,
                backward,
                norm_bound,
            },
            k,
            UNWATCHED,
        )?;
        svd.values.iter_mut().for_each(|value| *value *= unit);
        Ok(svd)
    }

    /// As [`svd`](Self::svd), for an operator of your own, and can be cancelled.
    ///
    /// # Errors
    /// As [`solve`](Self::solve).
    pub fn svd_of(
        &self,
        operator: &impl RectangularOperator,
        k: usize,
        monitor: Monitor<'_>,
    ) -> Result<Svd> {
        let gram = Gram(operator);
        ensure_k(k, gram.dim(), "rows or columns")?;
        ensure_non_negative("norm_bound", operator.norm_bound())?;
        let mut pairs = self.solve(&gram, k, End::Largest, monitor)?;
        if pairs.values[0] < LOOSE {
            pairs = self.solve(&Unbounded(&gram), k, End::Largest, monitor)?;
        }
        let (mut values, far) =
            orthonormalize(gram.across(&Block::from_array(pairs.vectors.view())));
        for j in 0..k {
            // Rounding can disorder values that are equal or 0.
            values[j] = (values[j] * operator.norm_bound()).min(if j > 0 {
                values[j - 1]
            } else {
                f64::MAX
            });
        }
        let (left, right) = if gram.is_on_columns() {
            (far, pairs.vectors)
        } else {
            (pairs.vectors, far)
        };
        Ok(Svd {
            values,
            left,
            right,
            converged: pairs.converged,
            iterations: pairs.iterations,
        })
    }
}

/// Scales nearly orthogonal columns of falling length to orthonormal ones, and returns the lengths.
fn orthonormalize(mut block: Block<f64>) -> (Vec<f64>, Array2<f64>) {
    let squares = block.panels().iter().flat_map(|panel| panel.dots(panel));
    let lengths = Array1::from_iter(squares.take(block.width())).sqrt();
    let stretches = lengths.mapv(|length| length.max(f64::MIN_POSITIVE).recip());
    block.rotate(&SmallMatrix::new(Array2::from_diag(&stretches).view()));
    let mut columns = block.to_array(block.width());
    // A short column is mostly error: it needs Gram–Schmidt, and a new direction if it vanishes.
    for j in (0..lengths.len()).filter(|&j| lengths[j] <= 1e-2 * lengths[0]) {
        let (done, mut rest) = columns.view_mut().split_at(Axis(1), j);
        let mut column = rest.column_mut(0);
        let mut spare = 0..column.len();
        loop {
            for _ in 0..2 {
                column -= &done.dot(&done.t().dot(&column));
            }
            let length = column.dot(&column).sqrt();
            if length > 1e-4 {
                column /= length;
                break;
            }
            column.fill(0.0);
            column[spare
                .next()
                .expect("fewer columns than rows leave a direction free")] = 1.0;
        }
    }
    (lengths.to_vec(), columns)
}
