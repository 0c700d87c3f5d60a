//! The Laplacians of a graph.

use std::sync::Arc;

use super::{Operator, ScaledMatrix, inverse_roots};
use crate::Result;
use crate::error::{ensure, ensure_non_negative};
use crate::graph::{Csr, Graph, SparseMatrix};

/// A Laplacian of the graph with adjacency matrix `A` and diagonal degree matrix `D`.
///
/// A self-loop counts once in `D`. Where a degree is 0 its inverse is taken as 0, so an isolated
/// node has 1 on the diagonal of the normalised forms.
///
/// ```
/// # use partita_core::{Eigensolver, Graph, Laplacian};
/// let path = Graph::from_edges(3, [(0, 1, 1.0), (1, 2, 1.0)])?;
/// assert_eq!(Laplacian::Combinatorial.matrix(&path)?.get(1, 1), Some(&2.0));
/// let lowest = Eigensolver::new().smallest(&Laplacian::Symmetric.operator(&path)?, 2)?;
/// assert!((lowest.values[1] - 1.0).abs() < 1e-8);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Laplacian {
    /// `D − A`.
    Combinatorial,
    /// `I − D^-½ A D^-½`.
    Symmetric,
    /// `I − D⁻¹A`. It has the eigenvalues of `Symmetric`, and its eigenvectors times `D^-½`.
    RandomWalk,
    /// `D + A`.
    Signless,
    /// `I + D^-½ A D^-½`.
    SymmetricSignless,
    /// `I − (D + τI)^-½ A (D + τI)^-½` (Qin and Rohe 2013), with this `τ` in the weights' unit.
    Regularized(f64),
}

impl Laplacian {
    /// Returns the Laplacian as a sprs matrix, in time linear in the edges.
    ///
    /// # Errors
    /// If `τ` is negative or not finite, or a degree overflows in an unnormalised form.
    pub fn matrix(self, graph: &Graph) -> Result<SparseMatrix> {
        Ok(self.build(graph)?.to_sparse())
    }

    /// Returns the Laplacian as an [`Operator`] that shares the graph's pattern.
    ///
    /// # Errors
    /// As [`matrix`](Self::matrix), and for `RandomWalk`, which is not symmetric: see
    /// [`apply`](Self::apply).
    pub fn operator(self, graph: &Graph) -> Result<ScaledMatrix> {
        let cure = "a symmetric one: `Symmetric` has the same eigenvalues, and its eigenvectors \
                    divided by the root of the degrees are those of `RandomWalk`";
        ensure(self != Self::RandomWalk, "laplacian", self, cure)?;
        self.build(graph)
    }

    /// Returns the Laplacian times the columns of `x`, without writing the matrix out.
    ///
    /// # Errors
    /// As [`matrix`](Self::matrix), and if `x` does not have a row for each node.
    pub fn apply(
        self,
        graph: &Graph,
        x: ndarray::ArrayView2<'_, f64>,
    ) -> Result<ndarray::Array2<f64>> {
        crate::error::ensure_size("the number of rows", x.nrows(), graph.node_count())?;
        let (matrix, x) = (
            self.build(graph)?,
            crate::kernel::Block::<f64>::from_array(x),
        );
        let mut y = x.clone();
        for (x, y) in x.panels().iter().zip(y.panels_mut()) {
            matrix.multiply(1.0, x, &[], 0.0, y);
        }
        Ok(y.to_array(y.width()))
    }

    fn build(self, graph: &Graph) -> Result<ScaledMatrix> {
        let unit = if graph.edge_count() == 0 {
            1.0
        } else {
            graph.csr().largest()
        };
        let adjacency = graph.csr().unit_scaled();
        let degrees = adjacency.row_sums();
        let ones = vec![1.0; degrees.len()];
        let sign = if matches!(self, Self::Signless | Self::SymmetricSignless) {
            1.0
        } else {
            -1.0
        };
        let signed = |scales: &[f64]| Vec::from_iter(scales.iter().map(|scale| sign * scale));
        let tau = match self {
            Self::Combinatorial | Self::Signless => {
                let matrix = combinatorial_laplacian(&adjacency, &degrees, sign).times(unit);
                let finite = matrix.bounds().is_some_and(|(_, top)| top.is_finite());
                ensure(finite, "weight", unit, "degrees that do not overflow")?;
                return Ok(matrix);
            }
            Self::Regularized(tau) => ensure_non_negative("tau", tau).map(|()| tau / unit)?,
            _ => 0.0,
        };
        let roots = inverse_roots(&degrees, tau);
        let matrix = if self == Self::RandomWalk {
            ScaledMatrix::new(
                adjacency,
                Vec::from_iter(roots.iter().map(|root| -root * root)),
                ones.clone(),
            )
        } else {
            ScaledMatrix::new(adjacency, signed(&roots), roots)
        };
        Ok(matrix.plus_diagonal(ones).within(0.0, 2.0))
    }
}

/// Returns `D + sign·A` for a unit-scaled `A` with the given degrees.
pub(crate) fn combinatorial_laplacian(adjacency: &Csr, degrees: &[f64], sign: f64) -> ScaledMatrix {
    // The row sums of D⁻¹(D + A)D bound the spectrum; beside a hub, twice as tightly as Gershgorin.
    let row_sum = |i: usize| {
        degrees[i]
            + adjacency
                .row(i)
                .map(|(j, w)| w / degrees[i] * degrees[j as usize])
                .sum::<f64>()
    };
    let top = adjacency.map_rows(row_sum).into_iter().fold(0.0, f64::max);
    let matrix = ScaledMatrix::new(
        adjacency.clone(),
        vec![sign; degrees.len()],
        vec![1.0; degrees.len()],
    );
    matrix.plus_diagonal(degrees.to_vec()).within(0.0, top)
}

/// Returns `(D + τI)^-½ A (D + τI)^-½` for a unit-scaled `A` with the given degrees.
pub fn regularized_adjacency(adjacency: &Csr, degrees: &[f64], tau: f64) -> ScaledMatrix {
    let roots = Arc::new(inverse_roots(degrees, tau));
    let largest = degrees.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let radius = largest / (largest + tau);
    ScaledMatrix::new(adjacency.clone(), roots.clone(), roots).within(-radius, radius)
}
