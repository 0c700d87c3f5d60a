//! Counting clusters with the Bethe Hessian (Saade, Krzakala and Zdeborová 2014).

use crate::Result;
use crate::eigen::{Eigensolver, Goal, Ritz, Stop};
use crate::fit::Monitor;
use crate::operator::regularized_adjacency;
use crate::refine::{Backbone, Layer, is_dense};

/// A Ritz value errs by about the square of its residual, so this places it well enough.
const TOLERANCE: f64 = 5e-3;

/// Counts the negative eigenvalues of `(r² − 1)·I − r·A + D` on the unweighted backbone, where
/// `r² = Σd²/Σd − 1`. They are as many as the eigenvalues above `1/r` of the adjacency matrix
/// regularised by `τ = r² − 1`.
///
/// Returns `None` where the count says nothing: it passes `max_k`, as on meshes, or the clusters
/// can only be in the weights.
pub(super) fn count_clusters(
    layer: &Layer,
    max_k: usize,
    solver: &Eigensolver,
    monitor: Monitor<'_>,
) -> Result<Option<usize>> {
    let layers = std::slice::from_ref(layer);
    let backbone = Backbone::major(layers, max_k);
    let pattern = Layer::new(backbone.restrict(&layer.graph).map(|_, _, _| 1.0));
    let weighted = layer.graph.values().iter().any(|&weight| weight != 1.0);
    let r_squared =
        pattern.degrees.iter().map(|d| d * d).sum::<f64>() / pattern.volume().max(1.0) - 1.0;
    if r_squared <= 1.0 || weighted && is_dense(layers) {
        return Ok(None);
    }
    let operator = regularized_adjacency(&pattern.graph, &pattern.degrees, r_squared - 1.0);
    let n = pattern.degrees.len();
    let (mut wanted, mut start) = (10, None);
    loop {
        wanted = wanted.min(max_k.saturating_add(1)).min(n);
        let ritz: Ritz<f32> = solver.iterate(
            &operator,
            Goal::new(wanted, n, Stop::Residual(TOLERANCE)),
            start,
            monitor,
        )?;
        let count = ritz
            .values
            .iter()
            .filter(|&&value| value * r_squared.sqrt() > 1.0)
            .count();
        if count > max_k || count <= 1 && weighted {
            return Ok(None);
        }
        if count < wanted || wanted == n {
            return Ok(Some(count.max(backbone.component_count())));
        }
        (wanted, start) = (2 * wanted + 1, Some(ritz.vectors));
    }
}
