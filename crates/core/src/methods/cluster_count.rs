//! Counting clusters with the Bethe Hessian (Saade, Krzakala and Zdeborová 2014).

use super::spectral::REGULARIZATION;
use crate::Result;
use crate::eigen::{Eigensolver, Goal, Ritz, Stop};
use crate::fit::Monitor;
use crate::graph::Csr;
use crate::operator::regularized_adjacency;
use crate::random::derive_seed;
use crate::refine::{Backbone, Layer, Refinement, Trust, embedding_goal, is_dense};

/// A Ritz value errs by about the square of its residual, so this places it well enough.
const TOLERANCE: f64 = 5e-3;
/// The values that are sought at first; with their guards they fill one panel.
const FIRST_WANTED: usize = 10;
/// How many further clusters a gap can add. Below 6 counted ones, they cost no further panel.
const UNCOUNTED: usize = 6;
/// How far the noise of a small dense graph can reach past its expected edge.
const DENSE_MARGIN: f64 = 1.2;
/// A nearly complete graph has no noise, but a few missing edges make no clusters.
const LEAST_NOISE: f64 = 0.25;
/// On this few nodes even disjoint cliques with a bridge look like chance to the Bethe Hessian.
const TINY: usize = 20;
/// Weights are redrawn until that has cost this many entries, and at least twice.
const REDRAWN_ENTRIES: usize = 200_000;
/// Chance then beats all draws once in twenty times, and seldom by the margin.
const MOST_DRAWS: usize = 20;
/// The modularity by which real weights must beat redrawn ones.
const MARGIN: f64 = 0.01;

/// What the pattern of the edges says of the clusters.
pub(super) enum Count {
    /// This many, or the second number: small thin clusters escape the count, but can leave a gap.
    Shown(usize, Option<usize>),
    /// It shows only this many components, but the weights may hold more clusters.
    UnlessWeighted(usize),
    /// It shows too many, as on meshes, or the graph is too thin or too small to tell.
    Unknown,
}

/// Counts the clusters in the components that a fit of that many would not set aside.
pub(super) fn count_clusters(
    layer: &Layer,
    max_k: usize,
    solver: &Eigensolver,
    monitor: Monitor<'_>,
) -> Result<Count> {
    let layers = std::slice::from_ref(layer);
    let weighted = layer.graph.values().iter().any(|&weight| weight != 1.0);
    let mut backbone = Backbone::major(layers, max_k);
    if backbone.nodes().len() <= TINY {
        return Ok(Count::Unknown);
    }
    if weighted && is_dense(layers) {
        return Ok(Count::UnlessWeighted(1));
    }
    loop {
        let pattern = Layer::new(backbone.restrict(&layer.graph).map(|_, _, _| 1.0));
        let Some(count) = negative_eigenvalues(&pattern, max_k, solver, monitor)? else {
            return Ok(Count::Unknown);
        };
        let k = count.max(backbone.component_count());
        let fitted = Backbone::major(layers, k.min(max_k));
        if fitted.nodes().len() >= backbone.nodes().len() {
            return Ok(match k {
                _ if k > max_k => Count::Unknown,
                _ if weighted && count <= 1 => Count::UnlessWeighted(k),
                _ => Count::Shown(k, later_gap(&pattern, k, max_k, solver, monitor)?),
            });
        }
        backbone = fitted;
    }
}

/// Counts those of `(r² − 1)·I − r·A + D`, where `r² = Σd²/Σd − 1`. They are as many as the
/// eigenvalues above `1/r` of the adjacency matrix regularised by `τ = r² − 1`.
///
/// Returns `None` if they are more than `most`, or the graph is too thin to have any.
fn negative_eigenvalues(
    pattern: &Layer,
    most: usize,
    solver: &Eigensolver,
    monitor: Monitor<'_>,
) -> Result<Option<usize>> {
    let r_squared =
        pattern.degrees.iter().map(|d| d * d).sum::<f64>() / pattern.volume().max(1.0) - 1.0;
    if r_squared <= 1.0 {
        return Ok(None);
    }
    let operator = regularized_adjacency(&pattern.graph, &pattern.degrees, r_squared - 1.0);
    let n = pattern.degrees.len();
    // Edges that are mostly certain are less noisy than the sparse ones of the theory.
    let density = pattern.volume() / (n * (n - 1)) as f64;
    let threshold =
        (DENSE_MARGIN * (1.0 - density).sqrt()).clamp(LEAST_NOISE, 1.0) / r_squared.sqrt();
    let (mut wanted, mut start) = (FIRST_WANTED, None);
    loop {
        wanted = wanted.min(most.saturating_add(1)).min(n);
        let goal = Goal::new(wanted, n, Stop::Residual(TOLERANCE));
        let ritz: Ritz<f32> = solver.iterate(&operator, goal, start, monitor)?;
        let count = ritz
            .values
            .iter()
            .filter(|&&value| value > threshold)
            .count();
        if count > most || count < wanted || wanted == n {
            return Ok((count <= most).then_some(count));
        }
        (wanted, start) = (2 * wanted + 1, Some(ritz.vectors));
    }
}

/// The most clusters, a few beyond `k`, that a clear gap follows in the spectrum that embeds a graph.
fn later_gap(
    pattern: &Layer,
    k: usize,
    max_k: usize,
    solver: &Eigensolver,
    monitor: Monitor<'_>,
) -> Result<Option<usize>> {
    let (n, shift) = (
        pattern.degrees.len(),
        REGULARIZATION * pattern.mean_linked_degree(),
    );
    let most = (k + UNCOUNTED).min(max_k).min(n);
    let goal = Goal {
        impatient: false,
        ..embedding_goal(most, n)
    };
    let operator = regularized_adjacency(&pattern.graph, &pattern.degrees, shift);
    let ritz: Ritz<f32> = solver.iterate(&operator, goal, None, monitor)?;
    Ok((k + 1..=most).rfind(|&count| ritz.trust(count) == Trust::Sure))
}

/// Whether `modularity` is more than the same edges reach with their weights redrawn from all. Each
/// node keeps its mean weight, roughly. This test is our addition.
pub(super) fn beats_chance(modularity: f64, real: Refinement<'_>) -> Result<bool> {
    let Layer { graph, degrees, .. } = &real.layers[0];
    let scales = graph.map_rows(|i| degrees[i] / graph.span(i).len().max(1) as f64);
    let rests: Csr = graph.map(|i, j, weight| weight / (scales[i] * scales[j]));
    for draw in 0..(REDRAWN_ENTRIES / graph.entry_count()).clamp(2, MOST_DRAWS) {
        let seed = derive_seed(real.seed, draw as u64);
        let redrawn = graph.map(|i, j, _| {
            let pair = (i.min(j) as u64) << 32 | i.max(j) as u64;
            rests.values()[derive_seed(seed, pair) as usize % graph.entry_count()]
                * (scales[i] * scales[j])
        });
        let layers = &[Layer::new(redrawn.unit_scaled())];
        let chance = Refinement { layers, ..real }
            .communities(1.0)?
            .diagnostics
            .objective;
        if chance.is_some_and(|chance| modularity < chance + MARGIN) {
            return Ok(false);
        }
    }
    Ok(true)
}
