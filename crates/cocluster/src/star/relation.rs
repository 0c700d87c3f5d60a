//! One relation between the centre and a kind of leaf.

use std::borrow::Cow;

use partita_core::ndarray::{Array1, ArrayView1};
use partita_core::toolkit::Csr;

/// A matrix `A`, which the formulas take as scaled to a total weight of 1.
#[derive(Clone, Debug)]
pub(crate) struct Relation {
    pub(crate) links: Csr,
    pub(crate) transposed: Csr,
    pub(crate) total: f64,
    /// `d = A·1`.
    pub(crate) row_shares: Array1<f64>,
    /// `c = Aᵀ·1`.
    pub(crate) leaf_shares: Array1<f64>,
}

impl Relation {
    pub(crate) fn new(links: Csr) -> Self {
        let transposed = links.transpose();
        let rows = Array1::from(links.row_sums());
        let total = rows.sum();
        let leaf_shares = Array1::from(transposed.row_sums()) / total;
        Self {
            links,
            transposed,
            total,
            row_shares: rows / total,
            leaf_shares,
        }
    }

    pub(crate) fn linked_leaf_count(&self) -> usize {
        self.leaf_shares
            .iter()
            .filter(|&&share| share > 0.0)
            .count()
    }

    /// `A·x`.
    pub(crate) fn times(&self, x: ArrayView1<'_, f64>) -> Array1<f64> {
        product(&self.links, x) / self.total
    }

    /// For each leaf, the mean of `y` over its edges, less the mean over all edges; 0 if it has none.
    pub(crate) fn leaf_means(&self, y: ArrayView1<'_, f64>) -> Array1<f64> {
        let (mut means, overall) = (product(&self.transposed, y), self.row_shares.dot(&y));
        means.zip_mut_with(&self.leaf_shares, |mean, &share| {
            *mean = if share > 0.0 {
                *mean / self.total / share - overall
            } else {
                0.0
            };
        });
        means
    }
}

fn product(matrix: &Csr, x: ArrayView1<'_, f64>) -> Array1<f64> {
    matrix.times(&contiguous(x)).into()
}

/// The entries of `x`, copied only if they lie apart.
pub(super) fn contiguous(x: ArrayView1<'_, f64>) -> Cow<'_, [f64]> {
    x.to_slice().map_or_else(|| x.to_vec().into(), Cow::from)
}
