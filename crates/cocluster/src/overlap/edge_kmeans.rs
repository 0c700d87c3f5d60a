//! Spherical k-means on edges whose vectors are `[a·p_user ; b·q_tag]`, without building them.

use partita_core::toolkit::{
    Accumulator, Balance, Csr, Random, UNASSIGNED, gather, report, zeroed,
};
use partita_core::{Diagnostics, Monitor, Result, Stage};
use rayon::prelude::*;

/// The edges, seen from both sides. An edge's number is its place in row-major order.
pub(super) struct Edges {
    pub(super) by_user: Csr,
    pub(super) by_tag: Csr,
    /// The number of each entry of `by_tag`.
    numbers: Vec<usize>,
    pub(super) user_degrees: Vec<f64>,
    pub(super) tag_degrees: Vec<f64>,
}

/// Each edge's cluster, and its cosine with that centroid. An edge that scores 0 has no cluster.
pub(super) struct Assignment {
    pub(super) labels: Vec<u32>,
    pub(super) cosines: Vec<f32>,
}

impl Edges {
    pub(super) fn new(by_user: Csr) -> Self {
        let (pattern, numbers) = by_user.transposed_places();
        let by_tag = pattern.with_values(gather(by_user.values(), &numbers));
        Self {
            user_degrees: by_user.row_sums(),
            tag_degrees: by_tag.row_sums(),
            by_user,
            by_tag,
            numbers,
        }
    }

    pub(super) fn count(&self) -> usize {
        self.by_user.entry_count()
    }

    /// The user and the tag of an edge.
    pub(super) fn ends(&self, edge: usize) -> [usize; 2] {
        [
            self.by_user
                .offsets()
                .partition_point(|&start| start <= edge)
                - 1,
            self.by_user.columns()[edge] as usize,
        ]
    }

    /// Labels that give one random edge to each cluster.
    pub(super) fn random_labels(&self, k: usize, random: &mut Random) -> Vec<u32> {
        let mut labels = vec![UNASSIGNED; self.count()];
        rand::seq::index::sample(random, self.count(), k)
            .into_iter()
            .zip(0..)
            .for_each(|(edge, cluster)| labels[edge] = cluster);
        labels
    }

    /// The weight of each user and of each tag in each cluster. `factors(user, tag)` scales an
    /// edge's weight at its two ends.
    pub(super) fn counts(
        &self,
        labels: &[u32],
        k: usize,
        factors: impl Fn(usize, usize) -> [f64; 2] + Sync,
    ) -> [Csr; 2] {
        [
            count(&self.by_user, k, labels, |user, tag| factors(user, tag)[0]),
            count(
                &self.by_tag,
                k,
                &gather(labels, &self.numbers),
                |tag, user| factors(user, tag)[1],
            ),
        ]
    }

    /// Lets `assign` fill in the edges of each range of users, in parallel.
    pub(super) fn assign(
        &self,
        assign: impl Fn(std::ops::Range<usize>, &mut [u32], &mut [f32]) + Sync,
    ) -> Assignment {
        let (mut labels, mut cosines) = (zeroed(self.count()), zeroed(self.count()));
        (
            self.by_user.work_ranges(),
            self.by_user.split_entries(&mut labels),
            self.by_user.split_entries(&mut cosines),
        )
            .into_par_iter()
            .finely()
            .for_each(|(users, labels, cosines)| assign(users.clone(), labels, cosines));
        Assignment { labels, cosines }
    }
}

fn count(side: &Csr, k: usize, labels: &[u32], factor: impl Fn(usize, usize) -> f64 + Sync) -> Csr {
    Csr::build(
        k,
        side.offsets(),
        || Accumulator::new(k),
        |sums, node, out| {
            let terms = side
                .span(node)
                .zip(side.row(node))
                .map(|(at, (other, weight))| (labels[at], weight * factor(node, other as usize)));
            sums.extend(terms.filter(|term| term.0 != UNASSIGNED));
            sums.sort();
            sums.drain(|cluster, sum| out.push(cluster, sum));
        },
    )
}

/// The vectors of the edges.
pub(super) trait Space {
    /// Unit vectors, or 0 for an empty cluster.
    type Centroids;

    /// The direction of each cluster's weighted sum, and the total length of those sums.
    fn centroids(&self, labels: &[u32], k: usize) -> (Self::Centroids, f64);

    /// Gives each edge its nearest centroid; the lowest on a tie.
    fn assign(&self, centroids: &Self::Centroids) -> Assignment;

    /// Whether the vector of `edge` is 0.
    fn is_zero(&self, edge: usize) -> bool;
}

#[derive(Clone, Copy)]
pub(super) struct Limits<'a> {
    pub(super) k: usize,
    pub(super) max_iterations: usize,
    pub(super) tolerance: f64,
    pub(super) monitor: Monitor<'a>,
}

/// Alternates between assigning the edges and moving the centroids.
pub(super) fn run<S: Space>(
    space: &S,
    mut centroids: S::Centroids,
    limits: Limits<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<(Vec<u32>, S::Centroids)> {
    let (mut labels, mut objective, mut gain, mut iterations) = (Vec::new(), 0.0, f64::INFINITY, 0);
    while iterations < limits.max_iterations && gain > limits.tolerance {
        report(limits.monitor, Stage::KMeans, iterations)?;
        iterations += 1;
        let mut assignment = space.assign(&centroids);
        fill_empty_clusters(space, &mut assignment, limits.k);
        if assignment.labels == labels {
            gain = 0.0;
            break;
        }
        report(limits.monitor, Stage::KMeans, iterations)?;
        let before = objective;
        labels = assignment.labels;
        (centroids, objective) = space.centroids(&labels, limits.k);
        gain = 1.0 - before / objective.max(f64::MIN_POSITIVE);
    }
    diagnostics.objective = Some(objective);
    diagnostics.record(Stage::KMeans, iterations, gain <= limits.tolerance, gain);
    Ok((labels, centroids))
}

/// Gives each empty cluster the edge that fits its own centroid worst, unless that fits perfectly
/// or is the last of its cluster.
fn fill_empty_clusters(
    space: &impl Space,
    Assignment { labels, cosines }: &mut Assignment,
    k: usize,
) {
    let mut sizes = vec![0usize; k + 1];
    let slot = |label: u32| k.min(label as usize);
    let mut unseen = k;
    for &label in labels.iter() {
        unseen -= usize::from(label != UNASSIGNED && sizes[slot(label)] == 0);
        sizes[slot(label)] += 1;
        if unseen == 0 {
            return;
        }
    }
    let empty: Vec<usize> = (0..k).filter(|&cluster| sizes[cluster] == 0).collect();
    let mut misfits: Vec<usize> = (0..labels.len())
        .filter(|&edge| cosines[edge] < 1.0 - 1e-5)
        .collect();
    misfits.par_sort_by(|&a, &b| cosines[a].total_cmp(&cosines[b]));
    let mut misfits = misfits.into_iter().filter(|&edge| !space.is_zero(edge));
    for cluster in empty {
        let Some(edge) =
            misfits.find(|&edge| labels[edge] == UNASSIGNED || sizes[slot(labels[edge])] > 1)
        else {
            return;
        };
        sizes[slot(std::mem::replace(&mut labels[edge], cluster as u32))] -= 1;
    }
}
