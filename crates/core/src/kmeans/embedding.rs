//! k-means as the step from eigenvectors to labels.

use super::lloyd::Limits;
use super::points::Points;
use super::search::Search;
use crate::Result;
use crate::fit::{Monitor, renumber};
use crate::kernel::Block;

/// Refinement follows, so a few steps on all rows are enough.
const LIMITS: Limits = Limits {
    max_iterations: 3,
    tolerance: 1e-3,
};

/// Scales the first columns of `vectors` by `scales` and each row to length 1, and returns up to
/// `k` clusters of the rows, numbered by first member. A row of zeros stays.
pub fn cluster_directions(
    vectors: &Block<f32>,
    scales: &[f64],
    k: usize,
    starts: usize,
    seed: u64,
    monitor: Monitor<'_>,
) -> Result<Vec<u32>> {
    let points = Points::directions(vectors, scales);
    let mut labels = Search {
        k,
        starts,
        seed,
        monitor,
    }
    .run(&points, LIMITS)?
    .labels;
    renumber(&mut labels);
    Ok(labels)
}

/// Where there are fewer than `k` clusters, as when rows coincide, splits the last nodes off their
/// clusters until there are `k`. Numbers the clusters by first member.
pub fn ensure_k_clusters(labels: &mut [u32], k: usize) {
    let mut sizes = vec![0usize; renumber(labels).len()];
    if sizes.len() >= k {
        return;
    }
    labels.iter().for_each(|&label| sizes[label as usize] += 1);
    for label in labels.iter_mut().rev() {
        if sizes.len() < k && sizes[*label as usize] > 1 {
            sizes[*label as usize] -= 1;
            *label = sizes.len() as u32;
            sizes.push(1);
        }
    }
    renumber(labels);
}
