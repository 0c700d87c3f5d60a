//! Candidate partitions from eigenvectors.

use crate::Result;
use crate::eigen::{Goal, Ritz, Stop};
use crate::fit::{Diagnostics, Monitor, Start, Warning};
use crate::kmeans::{cluster_directions, ensure_k_clusters};

/// Residuals of this share of the gap are enough for labels: 0.01 costs 40% more and changes
/// little, while 0.2 loses accuracy.
pub const EMBEDDING_TOLERANCE: f64 = 0.05;

/// Products per panel. Gaps that need more belong to meshes and nearest-neighbour graphs, which the
/// multilevel starts solve.
const EMBEDDING_BUDGET: usize = 40;
/// Seedings of each k-means.
const KMEANS_STARTS: usize = 10;
/// A guard below this share of the last wanted vector's scale adds a hundredth to squared distances.
const NEGLIGIBLE_GUARD: f64 = 0.1;
/// Values this close, as a share of the block's spread, are equal as far as `f32` can tell.
const TIE: f64 = 1e-5;

/// A method's own candidate partitions of the backbone.
#[derive(Clone, Debug)]
pub struct Starts {
    /// At least one candidate, each with exactly k clusters.
    pub labels: Vec<(Start, Vec<u32>)>,
    /// How far they can be trusted.
    pub trust: Trust,
    /// How the eigensolver fared.
    pub diagnostics: Diagnostics,
}

impl Starts {
    /// What a fit reports if the `winner` is chosen.
    pub(super) fn into_diagnostics(self, winner: Start) -> Diagnostics {
        let mut diagnostics = Diagnostics {
            start: Some(winner),
            ..self.diagnostics
        };
        // A solve that was given up in favour of the multilevel search had no part in the result.
        if self.trust == Trust::Poor && matches!(winner, Start::Modularity | Start::Cut) {
            (diagnostics.converged, diagnostics.eigenvalues) = (true, Vec::new());
            diagnostics
                .warnings
                .retain(|warning| !matches!(warning, Warning::NotConverged { .. }));
        }
        diagnostics
    }
}

/// How far a method's own starts can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// They count only if the multilevel search finds nothing.
    Poor,
    /// They compete with the multilevel search.
    Fair,
    /// The user asked for just these, so no multilevel search competes with them.
    Asked,
    /// A clear gap vouches for them, so no multilevel search is needed.
    Sure,
    /// They fit every edge, and are not even refined.
    Exact,
}

/// The goal of a solve whose leading `k` vectors become labels.
///
/// On a small graph, ten times the products and the accuracy still take only milliseconds.
pub fn embedding_goal(k: usize, nodes: usize) -> Goal {
    let effort = (10_000.0 / nodes as f64).clamp(1.0, 10.0);

    Goal {
        budget: (EMBEDDING_BUDGET as f64 * effort) as usize,
        ..Goal::new(k, nodes, Stop::Gap(EMBEDDING_TOLERANCE / effort))
    }
}

/// The wide start and, where it is in doubt, the narrow one.
pub(crate) fn spectral_starts(
    ritz: &Ritz<f32>,
    k: usize,
    seed: u64,
    monitor: Monitor<'_>,
) -> Result<Starts> {
    let trust = ritz.trust(k);
    let (wide, narrow) = rayon::join(
        || wide_start(ritz, k, seed, monitor),
        || {
            (trust == Trust::Fair)
                .then(|| narrow_start(ritz, k, k, seed, monitor))
                .transpose()
        },
    );
    let mut diagnostics = ritz.diagnostics(k);
    diagnostics.warnings.extend(ritz.gap_warning(k, k));
    Ok(Starts {
        labels: std::iter::once(wide?).chain(narrow?).collect(),
        trust,
        diagnostics,
    })
}

/// k-means on the whole block, each vector weighted by its value's distance from the last. The
/// guard vectors thus count where no gap follows eigenvalue `k`, and vanish where one does, which
/// is just when they converge slowly.
pub fn wide_start(
    ritz: &Ritz<f32>,
    k: usize,
    seed: u64,
    monitor: Monitor<'_>,
) -> Result<(Start, Vec<u32>)> {
    if ritz.abandoned {
        // The vectors are noise, and the multilevel search takes over.
        return Ok(even_runs(ritz.vectors.rows(), k));
    }
    let last = ritz.values[ritz.values.len() - 1];
    let top = (ritz.values[0] - last).abs().max(f64::MIN_POSITIVE);
    let mut scales: Vec<f64> = ritz
        .values
        .iter()
        .map(|value| (value - last).abs() / top)
        .collect();
    let negligible = NEGLIGIBLE_GUARD * scales[k - 1];
    scales.truncate(
        k + scales[k..]
            .iter()
            .take_while(|&&scale| scale > negligible)
            .count(),
    );
    Ok((Start::Wide, exactly_k(ritz, &scales, k, seed, monitor)?))
}

/// Stands in for a start that counts only if the multilevel search finds nothing.
pub(super) fn even_runs(nodes: usize, k: usize) -> (Start, Vec<u32>) {
    (
        Start::Wide,
        (0..nodes).map(|node| (node * k / nodes) as u32).collect(),
    )
}

fn exactly_k(
    ritz: &Ritz<f32>,
    scales: &[f64],
    k: usize,
    seed: u64,
    monitor: Monitor<'_>,
) -> Result<Vec<u32>> {
    let mut labels = cluster_directions(&ritz.vectors, scales, k, KMEANS_STARTS, seed, monitor)?;
    ensure_k_clusters(&mut labels, k);
    Ok(labels)
}

/// k-means on the leading `columns` vectors, unweighted.
pub fn narrow_start(
    ritz: &Ritz<f32>,
    columns: usize,
    k: usize,
    seed: u64,
    monitor: Monitor<'_>,
) -> Result<(Start, Vec<u32>)> {
    Ok((
        Start::Narrow,
        exactly_k(ritz, &vec![1.0; columns], k, seed, monitor)?,
    ))
}

impl<T: crate::Real> Ritz<T> {
    /// Starts from this block are sure if the gap after value `k` is *clear*: wider than the
    /// whole spread of at least four guards.
    pub fn trust(&self, k: usize) -> Trust {
        let (values, m) = (&self.values, self.values.len());
        if self.abandoned {
            Trust::Poor
        } else if m >= k + 4
            && (values[k - 1] - values[k]).abs() > (values[k] - values[m - 1]).abs()
        {
            Trust::Sure
        } else {
            Trust::Fair
        }
    }

    /// Warns if the last of the `columns` values that make `k` clusters is repeated by the next.
    pub fn gap_warning(&self, columns: usize, k: usize) -> Option<Warning> {
        let (values, next) = (&self.values, *self.values.get(columns)?);
        let spread = (values[0] - values[values.len() - 1]).abs();
        ((values[columns - 1] - next).abs() <= TIE * spread).then_some(Warning::NoGap { k })
    }
}
