//! k-means on awkward points.

use partita::Warning;
use partita::generate::blobs;
use partita::ndarray::{Array2, array};
use partita::prelude::*;

use crate::shapes::*;

const SIX: [f64; 6] = [0.0, 1.0, 2.0, 10.0, 11.0, 12.0];

fn line(values: impl IntoIterator<Item = f64>) -> Array2<f64> {
    let values: Vec<f64> = values.into_iter().collect();
    Array2::from_shape_vec((values.len(), 1), values).unwrap()
}

fn three_spots() -> Array2<f64> {
    Array2::from_shape_fn((30, 2), |(i, _)| [0.0, 1.0, 5.0][i / 10])
}

#[track_caller]
fn splits_into(points: &Array2<f64>, sizes: &[usize], inertia: Option<f64>) {
    for seed in SEEDS {
        let fit = KMeans::new(sizes.len()).seed(seed).fit(points).unwrap();
        assert_eq!(fit.partition.sizes(), sizes);
        assert_groups(&fit.partition, sizes);
        assert_close(&fit.diagnostics.objective, inertia.as_slice(), 1e-6);
    }
}

#[test]
fn repeated_points_give_as_many_clusters_as_there_are_distinct_ones() {
    splits_into(&three_spots(), &[10; 3], Some(0.0));
    for (points, requested, found) in [(three_spots(), 5, 3), (line([0.1; 10]), 2, 1)] {
        let fit = KMeans::new(requested).fit(&points).unwrap();
        assert_close(&fit.diagnostics.objective, &[0.0], 1e-20);
        assert_warns(
            &fit.diagnostics,
            &Warning::FewerClusters { requested, found },
        );
    }
}

#[test]
fn offsets_and_magnitudes_lose_no_digits() {
    splits_into(&line(SIX.map(|x| x + 1e9)), &[3, 3], Some(4.0));
    splits_into(
        &line(SIX.into_iter().chain(SIX.map(|x| x + 1e12))),
        &[3; 4],
        Some(8.0),
    );
    splits_into(&line(SIX.map(|x| x * 1e200)), &[3, 3], None);
    splits_into(&line(SIX.map(|x| x * 1e-200)), &[3, 3], None);
}

#[test]
fn a_hundred_crosses_are_all_found() {
    let arms = [[0.0, 0.0], [1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]];
    let points = Array2::from_shape_fn((500, 2), |(i, j)| {
        6.0 * [i / 50, i / 5 % 10][j] as f64 + arms[i % 5][j]
    });
    splits_into(&points, &[5; 100], Some(400.0));
}

#[test]
fn far_single_points_are_found_even_when_the_starts_see_only_a_sample() {
    for (n, far) in [(1000, 100.0), (50_000, 1000.0)] {
        let even = (0..n).map(|i| i as f64 / (n - 1) as f64);
        splits_into(&line(even.chain([far, 2.0 * far])), &[n, 1, 1], None);
    }
}

#[test]
fn weights_act_like_copies() {
    let fit = KMeans::new(1)
        .weights([3.0, 1.0])
        .train(line([0.0, 4.0]).view())
        .unwrap();
    assert_close(fit.partition.centres(), &[1.0], 1e-6);
    assert_close(&fit.diagnostics.objective, &[12.0], 1e-6);
}

#[test]
fn bad_points_are_named() {
    assert_refused(
        KMeans::new(1).fit(&array![[0.0, 0.0], [0.0, f64::NAN]]),
        &["row 1", "column 1", "NaN"],
    );
    assert_refused(KMeans::new(1).fit(&Array2::zeros((0, 2))), &["empty"]);
    let model = KMeans::new(2)
        .train(three_spots().view())
        .unwrap()
        .partition;
    assert_refused(
        model.predict(Array2::zeros((1, 3)).view()),
        &["is 3", "expected 2"],
    );
}

#[test]
fn prediction_repeats_the_fit_and_breaks_ties_downwards() {
    let points = blobs(6000, 3, 7, 1.0, 0).unwrap().0.round();
    let model = KMeans::new(7).train(points.view()).unwrap().partition;
    assert_eq!(
        model.predict(points.view()).unwrap(),
        model.partition().labels()
    );
    let model = KMeans::new(2).train(line(SIX).view()).unwrap().partition;
    assert_eq!(model.predict(line([6.0, 6.1]).view()), Ok(vec![0, 1]));
}

#[test]
fn no_cluster_of_many_in_many_dimensions_is_split_or_fused() {
    let (points, truth) = blobs(6000, 64, 60, 0.7, 0).unwrap();
    assert_eq!(
        KMeans::new(60).starts(1).fit(&points).unwrap().partition,
        truth
    );
}
