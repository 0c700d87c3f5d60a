//! Overlapping groups on small and on planted data.

use partita::CoClusters;
use partita::generate::PlantedGroups;
use partita::ndarray::Array2;
use partita::prelude::*;

use crate::shapes::*;

#[test]
fn a_user_of_two_groups_is_in_both_and_one_of_none_in_none() {
    let uses = Array2::from_shape_fn((10, 6), |(user, tag)| {
        f64::from(user == 8 || user / 4 == tag / 3)
    });
    for seed in SEEDS {
        let found = OverlappingGroups::new(2)
            .seed(seed)
            .fit(&bipartite(&uses))
            .unwrap()
            .partition;
        assert_eq!(found.rows.clusters(), [[0, 1, 2, 3, 8], [4, 5, 6, 7, 8]]);
        assert_eq!(found.cols.top_members(5).concat().len(), 6);
    }
}

#[test]
fn more_groups_than_edges_are_refused() {
    assert_refused(
        OverlappingGroups::new(4).fit(&bipartite(&Array2::eye(3))),
        &["`k` is 4", "3", "edges"],
    );
}

#[test]
fn disjoint_bicliques_are_recovered_exactly() {
    for count in [1, 7, 124] {
        let found = OverlappingGroups::new(count)
            .fit(&bipartite(&blocks(count, 0.0)))
            .unwrap()
            .partition;
        assert_eq!(found.rows.clusters(), groups(&vec![4; count]).clusters());
        assert_eq!(found.cols.clusters(), groups(&vec![3; count]).clusters());
    }
}

#[test]
fn planted_groups_are_recovered_as_well_as_planned() {
    let model = |k, density, overlap, noise| {
        PlantedGroups::new(1000, 1000, k)
            .density(density)
            .overlap(overlap)
            .noise(noise)
    };
    let table = [
        (model(5, 0.1, 0.2, 0.05), [0.999, 0.997]),
        (model(20, 0.3, 0.2, 0.05), [1.0, 0.999]),
        (model(50, 0.5, 0.2, 0.05), [1.0, 0.999]),
        (model(20, 0.1, 0.2, 0.05), [0.951, 0.920]),
        (model(20, 0.3, 0.2, 0.5), [0.989, 0.997]),
        (model(20, 0.3, 0.8, 0.05), [1.0, 1.0]),
        (model(20, 0.3, 0.2, 0.1).skewed(), [0.983, 0.981]),
    ];
    for (model, planned) in table {
        let score = |sweeps: usize, seed: u64| {
            let (graph, truth) = model.clone().seed(seed).graph().unwrap();
            let method = OverlappingGroups::new(truth.rows.cluster_count())
                .sweeps(sweeps)
                .seed(seed);
            let found: CoClusters<Cover> = method.fit(&graph).unwrap().partition;
            scores::cover_agreement(&found.joined(), &truth.joined())
                .unwrap()
                .nmi_max
        };
        let found = [8, 0].map(|sweeps| (0..5).map(|seed| score(sweeps, seed)).sum::<f64>() / 5.0);
        println!("{found:.3?}");
        assert_close(&found, &planned, 0.015);
    }
}

#[test]
fn linked_nodes_without_a_group_are_listed() {
    let block = |i: usize| if i < 16 { i / 8 } else { i / 2 };
    let matrix = Array2::from_shape_fn((56, 56), |(i, j)| f64::from(block(i) == block(j)));
    let fit = OverlappingGroups::new(2).fit(&bipartite(&matrix)).unwrap();
    let [rows, columns] = [&fit.partition.rows, &fit.partition.cols]
        .map(|cover| Vec::from_iter((0..56).filter(|&node| cover.primary(node).is_none())));
    assert_warns(
        &fit.diagnostics,
        &partita::Warning::Ungrouped { rows, columns },
    );
}
