//! The factorised k-means against explicit edge vectors, and the golden numbers of its stages.

use approx::assert_abs_diff_eq;
use partita_core::ndarray::{Array1, Array2, Axis, array};
use partita_core::toolkit::{Allowed, UNASSIGNED};

use super::*;

const P: &str = "000000000001111111111";
const Q: &str = "000100000001111111111";

fn toy() -> Edges {
    let tags: [&[u32]; 7] = [
        &[0, 1, 2, 5],
        &[0, 1, 2],
        &[0, 2],
        &[0, 1, 3, 4],
        &[3, 4, 5],
        &[3, 4, 5],
        &[4, 5],
    ];
    let entries = (0..)
        .zip(tags)
        .flat_map(|(user, tags)| tags.iter().map(move |&tag| (user, tag, 1.0)));
    Edges::new(Csr::from_entries(7, 6, entries, Allowed::NonNegative).unwrap())
}

fn latent(edges: &Edges, dimensions: usize, paper: bool, alpha: f64) -> Latent<'_> {
    Latent::new(
        edges,
        dimensions,
        paper,
        alpha,
        &Eigensolver::new(),
        UNWATCHED,
    )
    .unwrap()
}

fn latent_vectors(space: &Latent<'_>) -> Array2<f64> {
    Array2::from_shape_fn(
        (space.edges.count(), 2 * space.dimensions()),
        |(edge, j)| space.entry(space.edges.ends(edge), j),
    )
}

fn one_hot_vectors(edges: &Edges, space: &OneHot<'_>) -> Array2<f64> {
    let users = edges.user_degrees.len();
    let mut vectors = Array2::zeros((edges.count(), users + edges.tag_degrees.len()));
    for edge in 0..edges.count() {
        let [user, tag] = edges.ends(edge);
        [vectors[[edge, user]], vectors[[edge, users + tag]]] = space.entries(user, tag);
    }
    vectors
}

fn kmeans<S: Space>(
    space: &S,
    start: &[u32],
    k: usize,
    max_iterations: usize,
) -> (Vec<u32>, S::Centroids, f64) {
    let (limits, mut diagnostics) = (
        Limits {
            k,
            max_iterations,
            tolerance: 0.0,
            monitor: UNWATCHED,
        },
        Diagnostics::default(),
    );
    let (labels, centroids) =
        edge_kmeans::run(space, space.centroids(start, k).0, limits, &mut diagnostics).unwrap();
    (labels, centroids, diagnostics.objective.unwrap())
}

fn toy_start() -> Vec<u32> {
    let mut start = vec![UNASSIGNED; 21];
    (start[4], start[16]) = (0, 1);
    start
}

#[track_caller]
fn assert_golden(
    space: &impl Space,
    vectors: &Array2<f64>,
    similarities: [f64; 3],
    labels: &str,
    objective: f64,
) {
    let found = [1, 7, 20].map(|edge| vectors.row(0).dot(&vectors.row(edge)));
    assert_abs_diff_eq!(found[..], similarities[..], epsilon = 1e-5);
    let found = kmeans(space, &toy_start(), 2, 30);
    assert_eq!(
        found.0.iter().map(u32::to_string).collect::<String>(),
        labels
    );
    assert_abs_diff_eq!(found.2, objective, epsilon = 1e-5);
}

#[test]
fn each_learner_gives_the_golden_numbers() {
    let edges = toy();
    for (learner, similarities, labels, objective) in [
        (Learner::Independent, [0.5, 0.5, 0.0], Q, 11.3081774699),
        (
            Learner::Normalized,
            [0.4242640687, 0.3162277660, 0.0],
            P,
            11.0644484162,
        ),
    ] {
        let space = OneHot::new(&edges, learner, 0.5);
        assert_golden(
            &space,
            &one_hot_vectors(&edges, &space),
            similarities,
            labels,
            objective,
        );
    }
    for (dimensions, regularization, similarities, labels, objective) in [
        (
            2,
            0.0,
            [0.9977952644, 0.9688339739, 0.3481261782],
            P,
            20.1886009665,
        ),
        (
            2,
            1.0,
            [0.9969988751, 0.9695717312, 0.3166221232],
            Q,
            20.2363665909,
        ),
        (
            6,
            1.0,
            [0.9163624193, 0.8535533906, 0.2778904389],
            P,
            18.6602505070,
        ),
    ] {
        let space = latent(&edges, dimensions, regularization == 0.0, 0.5);
        assert_golden(
            &space,
            &latent_vectors(&space),
            similarities,
            labels,
            objective,
        );
    }
}

#[test]
fn refinement_gives_the_golden_counts_and_members() {
    let edges = toy();
    let space = latent(&edges, 6, false, 0.5);
    let (labels, centroids, _) = kmeans(&space, &toy_start(), 2, 30);
    let (labels, counts) = refine::refine(&space, &centroids, labels, 8, UNWATCHED).unwrap();
    let clusters = EdgeClusters::new(
        labels,
        counts,
        Membership::Significant,
        &edges,
        Diagnostics::default(),
    )
    .partition;
    let CoClusters { rows, cols } = clusters.counts();
    let users = [
        3.4110458670,
        2.9815106250,
        1.9847704356,
        1.9303857188,
        0.0291952178,
        0.0291952178,
        0.0429494171,
    ];
    let tags = [
        3.8417157475,
        2.7481936152,
        2.9746050064,
        0.1705152275,
        0.1158387241,
        0.5581841787,
    ];
    assert_abs_diff_eq!(
        rows.to_dense().column(0).to_vec()[..],
        users[..],
        epsilon = 1e-5
    );
    assert_abs_diff_eq!(
        cols.to_dense().column(0).to_vec()[..],
        tags[..],
        epsilon = 1e-5
    );
    assert_eq!(
        clusters.groups.rows.clusters(),
        [[0, 1, 2, 3], [3, 4, 5, 6]]
    );
    assert_eq!(clusters.groups.cols.clusters(), [[0, 1, 2], [3, 4, 5]]);
}

#[test]
fn the_filter_gives_the_golden_members() {
    let counts = array![
        [9., 1., 0.],
        [5., 4., 0.],
        [0., 8., 0.],
        [1., 0., 7.],
        [0., 2., 6.],
        [0., 0., 0.]
    ];
    let strengths = Membership::Significant
        .strengths(&Csr::from_matrix(&counts, Allowed::NonNegative).unwrap())
        .0;
    let expected: [&[u32]; 6] = [&[0], &[0, 1], &[1], &[2], &[2], &[]];
    assert!((0..6).map(|node| strengths.columns_of(node)).eq(expected));
}

/// Follows the fast path one iteration at a time, since a near tie may go either way.
fn assert_matches_explicit_vectors(space: &impl Space, edges: &Edges, vectors: &Array2<f64>) {
    let k = 19;
    let (mut labels, mut before): (Vec<u32>, f64) = (
        (0..edges.count() as u32)
            .map(|edge| edge % k as u32)
            .collect(),
        0.0,
    );
    for _ in 0..8 {
        let mut sums = Array2::zeros((k, vectors.ncols()));
        for ((vector, &label), &weight) in vectors
            .rows()
            .into_iter()
            .zip(&labels)
            .zip(edges.by_user.values())
        {
            sums.row_mut(label as usize).scaled_add(weight, &vector);
        }
        let lengths: Array1<f64> = sums.pow2().sum_axis(Axis(1)).sqrt();
        let cosines = vectors.dot(&sums.t()) / lengths.mapv(|length| length.max(1e-300));
        let (centroids, objective) = space.centroids(&labels, k);
        approx::assert_relative_eq!(objective, lengths.sum(), max_relative = 1e-6);
        assert!(objective >= std::mem::replace(&mut before, objective) * (1.0 - 1e-6));
        let assignment = space.assign(&centroids);
        for ((row, &label), &cosine) in cosines
            .rows()
            .into_iter()
            .zip(&assignment.labels)
            .zip(&assignment.cosines)
        {
            assert_abs_diff_eq!(
                row[label as usize],
                row.fold(-1.0, |top, x| x.max(top)),
                epsilon = 1e-6
            );
            assert_abs_diff_eq!(row[label as usize], f64::from(cosine), epsilon = 1e-6);
        }
        labels = assignment.labels;
    }
}

fn weighted_sample() -> Csr {
    let (graph, _) = PlantedGroups::new(150, 90, 6).noise(0.3).graph().unwrap();
    graph
        .csr()
        .map(|user, tag, _| 0.3 + ((user * 37 + tag * 101) % 97) as f64 / 50.0)
}

#[test]
fn the_factorised_kmeans_matches_explicit_edge_vectors() {
    let edges = Edges::new(weighted_sample());
    for learner in [Learner::Independent, Learner::Normalized] {
        let space = OneHot::new(&edges, learner, 0.3);
        assert_matches_explicit_vectors(&space, &edges, &one_hot_vectors(&edges, &space));
    }
    let space = latent(&edges, 21, false, 0.3);
    assert_matches_explicit_vectors(&space, &edges, &latent_vectors(&space));
}

#[test]
fn exchanging_users_and_tags_with_alpha_keeps_the_labels() {
    let (edges, mirror) = (
        Edges::new(weighted_sample()),
        Edges::new(weighted_sample().transpose()),
    );
    let by_ends = |edges: &Edges, side: usize, alpha: f64| {
        let ends = || {
            (0..edges.count())
                .map(|edge| edges.ends(edge))
                .map(|ends| (ends[side], ends[1 - side]))
        };
        let start: Vec<u32> = ends()
            .map(|(user, tag)| (user / 25 + tag % 2) as u32 % 6)
            .collect();
        let labels = kmeans(
            &OneHot::new(edges, Learner::Normalized, alpha),
            &start,
            6,
            10,
        )
        .0;
        ends()
            .zip(labels)
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    assert_eq!(by_ends(&edges, 0, 0.25), by_ends(&mirror, 1, 0.75));
}
