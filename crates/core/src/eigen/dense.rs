//! Dense symmetric eigenproblems. No other module names faer or LAPACK.

use std::fmt::Debug;

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{
    self,
    factor::{cholesky_in_place, cholesky_in_place_scratch},
};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::{Mat, Par};
use ndarray::{Array1, Array2, ArrayView2, s};

use crate::{Error, Result};

const FAILED: Error = Error::Numerical {
    stage: "the dense eigendecomposition",
};

/// Solves the small dense eigenproblems inside the [`Eigensolver`](crate::Eigensolver).
pub trait DenseBackend: Debug + Send + Sync {
    /// Returns the eigenvalues of `matrix` in rising order, and its eigenvectors as columns.
    /// `matrix` is symmetric, finite, not empty, and scaled to entries of at most 1.
    ///
    /// # Errors
    /// If the iteration fails.
    fn decompose(&self, matrix: ArrayView2<'_, f64>) -> Result<(Array1<f64>, Array2<f64>)>;
}

/// Returns all eigenvalues of a symmetric matrix, largest first, with the eigenvectors as columns.
pub(super) fn eigh(
    backend: &dyn DenseBackend,
    matrix: ArrayView2<'_, f64>,
) -> Result<(Vec<f64>, Array2<f64>)> {
    if matrix.is_empty() {
        return Ok(Default::default());
    }
    if !matrix.iter().all(|x| x.is_finite()) {
        return Err(FAILED);
    }
    // faer silently loses its accuracy on entries far from 1.
    let unit = matrix.fold(f64::MIN_POSITIVE, |top, x| top.max(x.abs()));
    let symmetric = |(i, j)| (matrix[[i, j]] / unit).midpoint(matrix[[j, i]] / unit);
    let (values, vectors) =
        backend.decompose(Array2::from_shape_fn(matrix.dim(), symmetric).view())?;
    Ok((
        values.iter().rev().map(|value| value * unit).collect(),
        vectors.slice_move(s![.., ..;-1]),
    ))
}

/// Returns the inverse of a small symmetric matrix, or `None` unless it is positive definite.
pub fn invert_definite(matrix: ArrayView2<'_, f64>) -> Option<Array2<f64>> {
    let n = matrix.nrows();
    let (mut factor, mut inverse) = (Mat::from_fn(n, n, |i, j| matrix[[i, j]]), Mat::zeros(n, n));
    // faer's shorter methods read a process-wide number of threads.
    let (serial, tuning) = (Par::Seq, Default::default());
    let room = cholesky_in_place_scratch::<f64>(n, serial, tuning)
        .or(llt::inverse::inverse_scratch::<f64>(n, serial));
    let mut scratch = MemBuffer::new(room);
    cholesky_in_place(
        factor.as_mut(),
        Default::default(),
        serial,
        MemStack::new(&mut scratch),
        tuning,
    )
    .ok()?;
    llt::inverse::inverse(
        inverse.as_mut(),
        factor.as_ref(),
        serial,
        MemStack::new(&mut scratch),
    );
    let inverse = Array2::from_shape_fn((n, n), |(i, j)| inverse[(i.max(j), i.min(j))]);
    inverse
        .iter()
        .all(|entry| entry.is_finite())
        .then_some(inverse)
}

/// The default backend: faer, in pure Rust.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faer;

impl DenseBackend for Faer {
    fn decompose(&self, matrix: ArrayView2<'_, f64>) -> Result<(Array1<f64>, Array2<f64>)> {
        let n = matrix.nrows();
        let matrix = Mat::from_fn(n, n, |i, j| matrix[[i, j]]);
        let (mut values, mut vectors) = (Diag::<f64>::zeros(n), Mat::zeros(n, n));
        // On several threads faer's bits would depend on how many there are.
        let (serial, tuning) = (Par::Seq, Default::default());
        let mut scratch = MemBuffer::new(self_adjoint_evd_scratch::<f64>(
            n,
            ComputeEigenvectors::Yes,
            serial,
            tuning,
        ));
        let stack = MemStack::new(&mut scratch);
        self_adjoint_evd(
            matrix.as_ref(),
            values.as_mut(),
            Some(vectors.as_mut()),
            serial,
            stack,
            tuning,
        )
        .map_err(|_| FAILED)?;
        Ok((
            Array1::from_shape_fn(n, |i| values[i]),
            Array2::from_shape_fn((n, n), |at| vectors[at]),
        ))
    }
}

/// LAPACK through ndarray-linalg, behind the feature `lapack`.
///
/// The application chooses and links the library. Nothing calls it unless it is handed to
/// [`Eigensolver::backend`](crate::Eigensolver::backend).
#[cfg(feature = "lapack")]
#[derive(Clone, Copy, Debug, Default)]
pub struct Lapack;

#[cfg(feature = "lapack")]
impl DenseBackend for Lapack {
    // Compiled only into programs that use it, so that others link without a LAPACK.
    #[inline]
    fn decompose(&self, matrix: ArrayView2<'_, f64>) -> Result<(Array1<f64>, Array2<f64>)> {
        use ndarray_linalg::{Eigh, UPLO};
        matrix.eigh(UPLO::Lower).map_err(|_| FAILED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Graph, Laplacian};

    #[test]
    fn badly_scaled_matrices_keep_their_accuracy() {
        for scale in [1e-20, 1.0, 1e8] {
            let path = Graph::from_edges(200, (1..200).map(|i| (i - 1, i, scale))).unwrap();
            let matrix = Laplacian::Combinatorial.matrix(&path).unwrap().to_dense();
            let (values, vectors) = eigh(&Faer, matrix.view()).unwrap();
            let residual = matrix.dot(&vectors) - &vectors * &Array1::from(values);
            assert!(residual.iter().all(|r| r.abs() < 1e-12 * scale));
        }
    }

    #[test]
    fn nan_is_refused_and_nothing_is_not() {
        assert_eq!(eigh(&Faer, ndarray::array![[f64::NAN]].view()), Err(FAILED));
        assert!(
            eigh(&Faer, Array2::zeros((0, 0)).view())
                .unwrap()
                .0
                .is_empty()
        );
    }
}
