//! CGBC: the exact optimum with its certificate, and the default on stars.

use partita::ndarray::{Array2, array};
use partita::prelude::*;
use partita::{CgbcOptimum, Warning};
use rand::RngExt;

use crate::shapes::*;

fn star_of(matrices: &[Array2<f64>]) -> StarGraph {
    StarGraph::new(matrices.iter().map(bipartite)).unwrap()
}

fn exact(star: &StarGraph, beta: &[f64]) -> CgbcOptimum {
    Cgbc::paper(2)
        .beta(beta)
        .tolerance(1e-11)
        .optimum(star)
        .unwrap()
}

/// The objective by its definition, after checking every relation's two constraints.
fn literal_objective(star: &StarGraph, beta: &[f64], optimum: &CgbcOptimum) -> f64 {
    let each =
        star.relations()
            .iter()
            .zip(&optimum.leaves)
            .zip(beta)
            .map(|((relation, x), beta)| {
                let total: f64 = relation.edges().map(|edge| edge.2).sum();
                let mean = |term: fn(f64, f64) -> f64| {
                    relation
                        .edges()
                        .map(|(i, j, w)| {
                            w / total * term(optimum.centre[i as usize], x[j as usize])
                        })
                        .sum::<f64>()
                };
                assert_close(
                    &[mean(|y, x| y + x), mean(|y, x| y * y + x * x)],
                    &[0.0, 1.0],
                    1e-9,
                );
                beta * mean(|y, x| (y - x).powi(2))
            });
    each.sum()
}

#[test]
fn the_sweep_over_beta_is_the_golden_one() {
    let relation = |p: [f64; 4]| {
        let rows = p
            .into_iter()
            .zip([8, 2, 2, 8])
            .flat_map(|(p, size)| vec![[p, 10.0 - p]; size]);
        Array2::from(rows.collect::<Vec<_>>())
    };
    let star = star_of(&[relation([9., 4., 1., 1.]), relation([9., 9., 6., 1.])]);
    let golden = [
        (0.0, 0.2412130894, 12),
        (0.2, 0.2584482554, 10),
        (0.4, 0.2672178380, 10),
        (0.5, 0.2683214262, 10),
        (0.6, 0.2672178380, 10),
        (0.8, 0.2584482554, 10),
        (1.0, 0.2412130894, 8),
    ];
    for (beta, objective, first) in golden {
        let fit = Cgbc::paper(2)
            .beta([beta, 1.0 - beta])
            .tolerance(1e-11)
            .fit(&star)
            .unwrap();
        assert_close(&fit.diagnostics.objective, &[objective], 1e-9);
        assert_eq!(
            fit.partition.centre,
            groups(&[first, 20 - first]),
            "β = {beta}"
        );
        assert_eq!(
            fit.partition.leaves,
            [groups(&[1, 1]), groups(&[1, 1])],
            "β = {beta}"
        );
    }
}

#[test]
fn the_cut_that_no_weighting_of_edges_finds_is_found() {
    let star = star_of(&[
        array![
            [1., 1., 1., 0.],
            [1., 1., 0., 0.],
            [1., 0., 1., 1.],
            [0., 1., 0., 1.]
        ],
        array![
            [0., 1., 0., 0.],
            [1., 1., 0., 0.],
            [0., 0., 0., 1.],
            [1., 0., 1., 1.]
        ],
    ]);
    let optimum = exact(&star, &[0.5, 0.5]);
    assert_close([&optimum.objective], &[0.3237864903], 1e-9);
    assert_close(&optimum.multipliers, &[0.276300, 0.399913], 1e-5);
    let found = Cgbc::paper(2).fit(&star).unwrap().partition;
    assert!(
        found
            .leaves
            .iter()
            .chain([&found.centre])
            .all(|side| *side == groups(&[2, 2]))
    );
    let default = Cgbc::new(2)
        .beta([0.5, 0.5])
        .fit(&star)
        .unwrap()
        .diagnostics;
    assert_close(
        &default.eigenvalues,
        &[0.1200106570, 0.0626489561, 0.0140669123],
        1e-9,
    );
}

#[test]
fn where_eigenvalues_cross_the_optimum_mixes_both() {
    let star = star_of(&[
        array![[3., 1.], [3., 1.], [1., 3.], [1., 3.]],
        array![[2., 1.], [1., 2.], [2., 1.], [1., 2.]],
    ]);
    let optimum = exact(&star, &[0.5, 0.5]);
    assert_close(
        [&optimum.objective, &optimum.lower_bound],
        &[1.0 - 13f64.sqrt() / 12.0; 2],
        1e-9,
    );
    assert_close(&optimum.multipliers, &[0.208013, 0.092450], 1e-5);
}

#[test]
fn three_relations_can_leave_a_gap_which_is_reported() {
    let relation = |t: usize| {
        Array2::from_shape_fn(
            (3, 2),
            |(i, j)| if (i == t) == (j == 0) { 4.0 } else { 1.0 },
        )
    };
    let star = star_of(&[0, 1, 2].map(relation));
    let optimum = exact(&star, &[1.0; 3]);
    assert_close(
        [&optimum.lower_bound, &optimum.objective],
        &[0.5917517095, 0.6150998205],
        1e-8,
    );
    let warnings = Cgbc::paper(2).fit(&star).unwrap().diagnostics.warnings;
    std::assert_matches!(warnings[..], [Warning::DualityGap { .. }]);
}

#[test]
fn the_certificate_holds_on_random_stars() {
    for seed in 0..24 {
        let (mut random, count) = (random(seed), 1 + seed as usize % 3);
        let rows = if seed < 18 { 9 } else { 120 };
        let mut matrix = |_| {
            Array2::from_shape_simple_fn((rows, 8), || f64::from(random.random_range(-3..4).max(0)))
        };
        let mut matrices: Vec<_> = (0..count).map(&mut matrix).collect();
        let beta = [&[1.0][..], &[0.3, 0.7], &[0.2, 0.3, 0.5]][count - 1];
        let star = star_of(&matrices);
        let optimum = exact(&star, beta);
        assert_close(
            [&optimum.objective],
            &[literal_objective(&star, beta, &optimum)],
            1e-8,
        );
        assert!(
            count > 2 || optimum.objective - optimum.lower_bound < 1e-8,
            "seed {seed}: {optimum:?}"
        );
        let alone = |relation| {
            1.0 - Cocluster::paper(1)
                .embed(relation)
                .unwrap()
                .rows
                .eigenvalues[0]
                .sqrt()
        };
        let floor: f64 = star
            .relations()
            .iter()
            .zip(beta)
            .map(|(relation, beta)| beta * alone(relation))
            .sum();
        assert!(
            optimum.lower_bound >= floor - 1e-8 && (count > 1 || optimum.objective <= floor + 1e-8)
        );

        matrices[0] *= 1e9;
        matrices.reverse();
        let reversed = exact(
            &star_of(&matrices),
            &Vec::from_iter(beta.iter().rev().copied()),
        );
        assert_close([&reversed.lower_bound], &[optimum.lower_bound], 1e-8);
    }
}

#[test]
fn units_empty_relations_and_copies_change_nothing() {
    let plain = blocks(2, 0.01);
    let fit = |other: Array2<f64>, seed| {
        Cgbc::new(2)
            .seed(seed)
            .fit(&star_of(&[plain.clone(), other]))
            .unwrap()
    };
    for seed in SEEDS {
        let [heavy, empty] = [fit(&plain * 1e6, seed), fit(Array2::zeros((8, 3)), seed)];
        assert_eq!(
            [&heavy.partition.centre, &empty.partition.centre],
            [&groups(&[4, 4]); 2]
        );
        assert_warns(&empty.diagnostics, &Warning::EmptyView { view: 1 });
        assert_close(
            &heavy.diagnostics.eigenvalues,
            &empty.diagnostics.eigenvalues,
            1e-9,
        );
    }
}

#[test]
fn a_relation_of_noise_is_silenced() {
    let (signal, truth) = partita::generate::PlantedGroups::new(600, 120, 4)
        .density(0.2)
        .overlap(0.0)
        .noise(0.3)
        .graph()
        .unwrap();
    let mut random = random(0);
    let noise = Array2::from_shape_simple_fn((600, 50), || f64::from(random.random_bool(0.15)));
    let fit = Cgbc::new(4)
        .fit(&StarGraph::new([signal, bipartite(&noise)]).unwrap())
        .unwrap();
    let truth: Vec<_> = (0..600).map(|row| truth.rows.primary(row)).collect();
    assert!(
        scores::agreement(fit.partition.centre.labels(), &truth)
            .unwrap()
            .ari
            > 0.9
    );
    assert!(fit.diagnostics.view_weights[0] > 0.95);
}

#[test]
fn mismatched_relations_and_bad_weights_are_named() {
    assert_refused(
        StarGraph::new([8, 9].map(|rows| bipartite(&Array2::ones((rows, 2))))),
        &["relation 1", "9", "8"],
    );
    let star = star_of(&[blocks(2, 0.0), blocks(2, 0.1)]);
    for beta in [&[1.0][..], &[0.0, 0.0], &[-1.0, 2.0]] {
        assert_refused(Cgbc::new(2).beta(beta).fit(&star), &["`beta`"]);
    }
}

#[test]
fn leaves_that_only_one_cluster_touches_join_it() {
    let late = Array2::from_shape_fn((8, 2), |(i, j)| f64::from(i >= 4 && i % 2 == j));
    let found = Cgbc::new(2)
        .fit(&star_of(&[blocks(2, 0.0), late]))
        .unwrap()
        .partition;
    assert_eq!(
        (found.centre, found.leaves[1].labels()),
        (groups(&[4, 4]), &[1, 1][..])
    );
}
