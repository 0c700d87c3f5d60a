//! Awkward signed graphs, under default settings.

use partita::Warning;
use partita::prelude::*;

use crate::shapes::*;

fn foes() -> Shape {
    Shape::of(30, |u, v| u / 10 != v / 10).times(-1.0)
}

fn factions() -> Shape {
    clique(10).copies(3).with(foes().edges)
}

#[track_caller]
fn splits_into(shape: &Shape, sizes: &[usize], warnings: &[Warning]) {
    let graph = SignedGraph::from_edges(shape.nodes as usize, shape.edges.clone()).unwrap();
    for seed in SEEDS {
        let fit = PowerMean::new(sizes.len()).seed(seed).fit(&graph).unwrap();
        assert_groups(&fit.partition, sizes);
        assert_eq!(fit.diagnostics.warnings, warnings);
    }
}

#[test]
fn factions_are_found_whatever_the_weight_of_enmity() {
    splits_into(&factions(), &[10; 3], &[]);
    splits_into(
        &clique(10).copies(3).with(foes().times(1e6).edges),
        &[10; 3],
        &[],
    );
}

#[test]
fn one_sign_is_enough() {
    splits_into(&caves(3, 10), &[10; 3], &[Warning::OnlyPositiveEdges]);
    splits_into(&foes(), &[10; 3], &[Warning::OnlyNegativeEdges]);
}

#[test]
fn a_stranger_is_placed_and_a_foe_of_all_stands_alone() {
    splits_into(
        &(factions() + isolated(1)),
        &[10; 3],
        &[Warning::IsolatedNodes { nodes: vec![30] }],
    );
    splits_into(
        &(caves(3, 10) + isolated(1)).with((0..30).map(|node| (node, 30, -1.0))),
        &[10, 10, 10, 1],
        &[],
    );
}

#[test]
fn opposite_weights_cancel_in_a_list_but_not_across_layers() {
    let list = Shape::of(30, |u, v| u / 10 == v / 10 && v > 1)
        .with(foes().edges)
        .with([(0, 1, 2.0), (1, 0, -2.0)]);
    splits_into(&list, &[10; 3], &[Warning::CancelledPairs { count: 1 }]);
    assert_eq!(
        SignedGraph::from_layers(clique(2).graph(), clique(2).graph())
            .unwrap()
            .edge_count(),
        2
    );
    assert_refused(Graph::from_edges(2, [(0, 1, -1.0)]), &["magnitudes"]);
}

#[test]
fn two_factions_that_no_edge_contradicts_are_found() {
    let rivals = |size: u32| {
        clique(2 * size)
            .edges
            .into_iter()
            .map(move |(u, v, _)| (u, v, if u / size == v / size { 1.0 } else { -1.0 }))
    };
    let apart = isolated(20).with(rivals(10)) + isolated(8).with(rivals(4));
    let signed = |shape: Shape, side: &dyn Fn(u32) -> u32| {
        let sign =
            |&(u, v, _): &(u32, u32, f64)| (u, v, if side(u) == side(v) { 1.0 } else { -1.0 });
        isolated(shape.nodes).with(shape.edges.iter().map(sign))
    };
    let grid = Shape::of(900, |u, v| {
        u.abs_diff(v) == 30 || u.abs_diff(v) == 1 && u / 30 == v / 30
    });
    for shape in [
        apart.clone().with([(0, 20, 1.0)]),
        apart,
        clique(2).copies(6).times(-1.0),
        signed(path(100), &|node| node / 10 % 2),
        signed(path(500), &|node| u32::from(node % 50 == 7)),
        signed(grid.clone(), &|node| u32::from(node * node % 11 == 0)),
        signed(grid, &|node| (node / 150 + node % 30 / 5) % 2),
    ] {
        let graph = SignedGraph::from_edges(shape.nodes as usize, shape.edges).unwrap();
        for seed in SEEDS {
            let found = PowerMean::new(2).seed(seed).fit(&graph).unwrap().partition;
            assert_close(
                &[partita::scores::frustration(&graph, &found).unwrap()],
                &[0.0],
                1e-12,
            );
        }
    }
}
