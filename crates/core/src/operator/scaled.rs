//! A sparse matrix with scaled rows and columns: the shape of every Laplacian.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::bands::{Bands, Part, flush};
use super::{Operator, Scratch, Step};
use crate::Result;
use crate::graph::{Allowed, Csr, Matrix, SparseMatrix};
use crate::kernel::{CHUNK, Panel, Real, Row, Update, collected, get_or_make};

/// The matrix `unit·(diag(left)·A·diag(right) + diag(diagonal))`, for a sparse `A`.
///
/// It shares the pattern of `A`, and rounds its entries to a precision on first use in it.
#[derive(Clone, Debug)]
pub struct ScaledMatrix {
    /// One, unless this is a sum.
    parts: Vec<Part>,
    diagonal: Option<Vec<f64>>,
    /// Kept apart so that the entries fit `f32` at any scale of the weights.
    unit: f64,
    bounds: Option<(f64, f64)>,
    single: OnceLock<Rounded<f32>>,
    double: OnceLock<Rounded<f64>>,
}

#[derive(Clone, Debug)]
struct Rounded<T> {
    entries: Bands<T>,
    diagonal: Option<Vec<T>>,
}

impl ScaledMatrix {
    /// Wraps a symmetric matrix, with entries of any sign.
    ///
    /// # Errors
    /// If the matrix is not square, finite and symmetric to a relative 1e-6.
    pub fn from_symmetric(matrix: &impl Matrix) -> Result<Self> {
        Ok(Self::unscaled(&Csr::from_symmetric(matrix, Allowed::Any)?))
    }

    /// The matrix `source` itself.
    pub(crate) fn unscaled(source: &Csr) -> Self {
        let (entries, unit) = source.with_unit();
        let (left, right) = (
            vec![1.0; source.row_count()],
            vec![1.0; source.column_count()],
        );
        Self {
            double: Rounded {
                entries: entries.clone().into(),
                diagonal: None,
            }
            .into(),
            single: Rounded {
                entries: entries.map(|_, _, value| flush(value)).into(),
                diagonal: None,
            }
            .into(),
            ..Self::new(entries, left, right)
        }
        .times(unit)
    }

    /// The matrix `diag(left)·source·diag(right)`, whose entries should be at most about 1.
    #[doc(hidden)]
    pub fn new(
        source: Csr,
        left: impl Into<Arc<Vec<f64>>>,
        right: impl Into<Arc<Vec<f64>>>,
    ) -> Self {
        let scales = [left.into(), right.into()];
        Self::from_parts(vec![Part {
            source,
            scales,
            factor: 1.0,
        }])
    }

    /// The weighted sum of matrices of one shape and without diagonals, whose entries should be at
    /// most about 1. It multiplies in one pass, where they would take one each, but cannot be
    /// written out.
    #[doc(hidden)]
    pub fn sum<'a>(terms: impl Iterator<Item = (f64, &'a Self)>) -> Self {
        let parts = terms.flat_map(|(weight, matrix)| {
            debug_assert!(matrix.diagonal.is_none());
            matrix.parts.iter().map(move |part| Part {
                factor: weight * matrix.unit * part.factor,
                ..part.clone()
            })
        });
        Self::from_parts(parts.collect())
    }

    fn from_parts(parts: Vec<Part>) -> Self {
        let (single, double) = (OnceLock::new(), OnceLock::new());
        Self {
            parts,
            diagonal: None,
            unit: 1.0,
            bounds: None,
            single,
            double,
        }
    }

    /// Adds a diagonal, in the unit of the entries.
    #[doc(hidden)]
    pub fn plus_diagonal(self, diagonal: Vec<f64>) -> Self {
        Self {
            diagonal: Some(diagonal),
            single: OnceLock::new(),
            double: OnceLock::new(),
            ..self
        }
    }

    /// States an interval that holds the spectrum, in the unit of the entries.
    #[doc(hidden)]
    pub fn within(self, low: f64, high: f64) -> Self {
        Self {
            bounds: Some((low, high)),
            ..self
        }
    }

    /// Multiplies the whole matrix by `factor`.
    #[doc(hidden)]
    pub fn times(self, factor: f64) -> Self {
        Self {
            unit: self.unit * factor,
            ..self
        }
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        let source = &self.parts[0].source;
        (source.row_count(), source.column_count())
    }

    fn round<T: Real>(&self) -> Rounded<T> {
        Rounded {
            entries: Bands::new(&self.parts),
            diagonal: self
                .diagonal
                .as_ref()
                .map(|diagonal| diagonal.iter().map(|&d| flush(d)).collect()),
        }
    }

    fn rounded<T: Real>(&self) -> &Rounded<T> {
        let slot: &dyn Any = if T::SINGLE {
            &self.single
        } else {
            &self.double
        };
        let slot: &OnceLock<Rounded<T>> = slot.downcast_ref().expect("`Real` is f32 or f64");
        get_or_make(slot, || self.round())
    }

    /// Sets `y ← scale·self·x + Σ weight·z + keep·y` in one pass, for the `(weight, z)` of `terms`.
    #[doc(hidden)]
    pub fn multiply<T: Real>(
        &self,
        scale: f64,
        x: &[Row<T>],
        terms: &[(f64, &[Row<T>])],
        keep: f64,
        y: &mut [Row<T>],
    ) {
        self.multiply_within(&mut Scratch::default(), scale, x, terms, keep, y);
    }

    /// As [`multiply`](Self::multiply), but only as exactly as the solver that owns `scratch`
    /// needs. That suits an operator which does not amplify the errors of its products.
    #[doc(hidden)]
    pub fn multiply_within<T: Real>(
        &self,
        scratch: &mut Scratch<T>,
        scale: f64,
        x: &[Row<T>],
        terms: &[(f64, &[Row<T>])],
        keep: f64,
        y: &mut [Row<T>],
    ) {
        let Rounded { entries, diagonal } = self.rounded();
        let Scratch {
            rounder, tolerance, ..
        } = scratch;
        let update = Update {
            scale: scale * self.unit,
            diagonal: diagonal.as_deref(),
            terms,
            keep,
            coarse: rounder.copy(x, entries.entry_count(), *tolerance),
        };
        entries.multiply(x, y, update);
    }

    /// Writes the matrix out, in CSR form.
    pub fn to_sparse(&self) -> SparseMatrix {
        let mut matrix = self.parts[0].entries::<f64>().view().to_owned();
        if let Some(diagonal) = &self.diagonal {
            let n = diagonal.len();
            let (offsets, columns) = ((0..=n).collect(), (0..n as u32).collect());
            matrix = &matrix + &SparseMatrix::new((n, n), offsets, columns, diagonal.clone());
        }
        matrix.scale(self.unit);
        matrix
    }
}

impl Operator for ScaledMatrix {
    fn dim(&self) -> usize {
        self.shape().0
    }

    fn apply<T: Real>(&self, x: &Panel<T>, y: &mut Panel<T>, step: Step, scratch: &mut Scratch<T>) {
        self.multiply_within(scratch, step.alpha, x, &[(step.beta, x)], step.gamma, y);
    }

    fn bounds(&self) -> Option<(f64, f64)> {
        let (a, b) = self
            .bounds
            .map(|(low, high)| (low * self.unit, high * self.unit))?;
        Some((a.min(b), a.max(b)))
    }
}

/// Returns `(d + shift)^-½` for each degree `d`, and 0 where that sum is 0.
pub fn inverse_roots(degrees: &[f64], shift: f64) -> Vec<f64> {
    let root = |d: &f64| {
        if d + shift > 0.0 {
            (d + shift).sqrt().recip()
        } else {
            0.0
        }
    };
    collected(degrees.par_iter().with_min_len(4 * CHUNK).map(root))
}
