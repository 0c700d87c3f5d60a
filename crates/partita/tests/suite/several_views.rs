//! Awkward sets of views, for every method that takes them, under default settings.

use partita::Warning;
use partita::prelude::*;

use crate::shapes::*;

fn views(shapes: &[Shape]) -> MultiViewGraph {
    MultiViewGraph::new(shapes.iter().map(Shape::graph)).unwrap()
}

/// No view shows all three clusters.
fn partial_views() -> MultiViewGraph {
    views(&[0, 1, 2].map(|apart| Shape::of(18, |u, v| (u / 6 == apart) == (v / 6 == apart))))
}

fn caves_within(nodes: std::ops::Range<u32>) -> Shape {
    isolated(18).with(
        caves(3, 6)
            .edges
            .into_iter()
            .filter(|(u, v, _)| nodes.contains(u) && nodes.contains(v)),
    )
}

#[track_caller]
fn finds_three_sixes(graph: &MultiViewGraph, warnings: &[Warning]) {
    for seed in SEEDS {
        let methods: [Box<dyn Partitioner<MultiViewGraph, Output = Partition>>; 2] = [
            Box::new(PowerMean::new(3).seed(seed)),
            Box::new(Dml::new(3).seed(seed)),
        ];
        for method in methods {
            let fit = method.fit(graph).unwrap();
            assert_groups(&fit.partition, &[6; 3]);
            warnings
                .iter()
                .for_each(|warning| assert_warns(&fit.diagnostics, warning));
            assert_eq!(fit.diagnostics.view_weights.len(), graph.views().len());
            assert_close(&[fit.diagnostics.view_weights.iter().sum()], &[1.0], 1e-12);
        }
    }
}

#[test]
fn views_that_each_show_a_part_add_up() {
    finds_three_sixes(&partial_views(), &[]);
    finds_three_sixes(&views(&[caves_within(0..12), caves_within(6..18)]), &[]);
}

#[test]
fn empty_views_and_isolated_nodes_are_named() {
    let empty = Warning::EmptyView { view: 0 };
    finds_three_sixes(
        &views(&[isolated(18), caves(3, 6)]),
        std::slice::from_ref(&empty),
    );
    finds_three_sixes(
        &views(&[isolated(19), caves(3, 6) + isolated(1)]),
        &[empty, Warning::IsolatedNodes { nodes: vec![18] }],
    );
}

#[test]
fn the_unit_of_a_view_carries_no_vote() {
    finds_three_sixes(&views(&[caves(3, 6), clique(18).times(1e6)]), &[]);
    let outvoted = views(&[
        caves(3, 6),
        caves(3, 6),
        Shape::of(18, |u, v| u % 3 == v % 3).times(1000.0),
    ]);
    finds_three_sixes(&outvoted, &[]);
    assert_eq!(
        Leiden::new().fit(&outvoted).unwrap().partition,
        groups(&[6; 3])
    );
}

#[test]
fn views_may_repeat_and_come_in_any_order() {
    finds_three_sixes(&views(&[caves(3, 6)]), &[]);
    finds_three_sixes(&views(&[caves(3, 6), caves(3, 6), caves(3, 6)]), &[]);
    finds_three_sixes(&views(&[caves_within(6..18), caves_within(0..12)]), &[]);
}

#[test]
fn named_views_are_aligned_by_name() {
    let named = |shape: Shape| {
        shape
            .edges
            .into_iter()
            .rev()
            .map(|(u, v, weight)| (v.to_string(), u.to_string(), weight))
    };
    let (graph, _) =
        MultiViewGraph::from_named_edges([caves_within(6..18), caves_within(0..12)].map(named))
            .unwrap();
    finds_three_sixes(&graph, &[]);
}

#[test]
fn any_power_works() {
    for power in [-50.0, -1e-9, 0.0, 1.0] {
        assert_eq!(
            PowerMean::new(3)
                .power(power)
                .fit(&partial_views())
                .unwrap()
                .partition,
            groups(&[6; 3])
        );
    }
}

#[test]
fn bad_views_and_weights_are_named() {
    assert_refused(
        MultiViewGraph::new([clique(18).graph(), clique(10).graph()]),
        &["view 1", "is 10", "expected 18"],
    );
    assert_refused(MultiViewGraph::new([]), &["no views"]);
    assert_refused(PowerMean::new(2).fit(&views(&[isolated(4)])), &["no edges"]);
    assert_refused(Dml::new(2).fit(&views(&[isolated(4)])), &["no edges"]);
    let weighted = |weights: &[f64]| PowerMean::new(3).weights(weights).fit(&partial_views());
    assert_refused(weighted(&[1.0, -1.0, 1.0]), &["`weights`", "negative"]);
    assert_refused(weighted(&[0.0; 3]), &["`weights`", "above 0"]);
    assert_refused(weighted(&[1.0; 2]), &["length", "is 2", "expected 3"]);
    assert_eq!(
        weighted(&[1.0, 0.0, 1.0]).unwrap().diagnostics.view_weights[1],
        0.0
    );
}
