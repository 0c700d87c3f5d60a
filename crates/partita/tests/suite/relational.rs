//! Relational data: golden numbers, laws, and awkward input.

use partita::ndarray::array;
use partita::prelude::*;
use partita::{
    Components, Dissimilarity, HypergraphBuilder, Linkage, NeighborClassifier, TreeMeasure,
};

use crate::shapes::*;

/// Five people and two courses. `years` maps each number, and `role` goes before each role.
fn department_with(years: impl Fn(f64) -> f64, role: &str) -> HypergraphBuilder {
    let mut facts = Hypergraph::builder();
    let [a, b, c, d, _] = ["a", "b", "c", "d", "e"].map(|key| facts.vertex("person", key));
    let [x, y] = ["x", "y"].map(|key| facts.vertex("course", key));
    for (vertex, attribute, value) in [
        (a, "role", "prof"),
        (b, "role", "prof"),
        (c, "role", "phd"),
        (x, "level", "intro"),
        (y, "level", "advanced"),
    ] {
        facts
            .value(vertex, attribute, &format!("{role}{value}"))
            .unwrap();
    }
    for (vertex, number) in [(a, 10.0), (b, 6.0), (c, 2.0), (d, 3.0)] {
        facts.number(vertex, "years", years(number)).unwrap();
    }
    for (relation, ends) in [
        ("advised", [c, a]),
        ("advised", [d, a]),
        ("advised", [d, b]),
        ("taught", [x, a]),
        ("taught", [x, b]),
        ("taught", [y, b]),
    ] {
        facts.edge(relation, &ends).unwrap();
    }
    facts
}

pub(crate) fn department() -> Hypergraph {
    department_with(|years| years, "").build("person").unwrap()
}

pub(crate) fn all_pairs(measure: &TreeMeasure, graph: &Hypergraph) -> Vec<f64> {
    let (profiles, n) = (measure.profiles(graph).unwrap(), graph.root_count() as u32);
    (0..n)
        .flat_map(|u| (u + 1..n).map(move |v| (u, v)))
        .map(|(u, v)| profiles.dissimilarity(u, v).unwrap())
        .collect()
}

fn linked(shape: &Shape) -> Hypergraph {
    let mut facts = Hypergraph::builder();
    let roots: Vec<_> = (0..shape.nodes)
        .map(|node| facts.vertex("node", &node.to_string()))
        .collect();
    for &(u, v, _) in &shape.edges {
        facts
            .symmetric_edge("link", &[roots[u as usize], roots[v as usize]])
            .unwrap();
    }
    facts.build("node").unwrap()
}

#[test]
fn both_forms_give_the_golden_dissimilarities() {
    let golden = [
        (
            TreeMeasure::new(),
            [0.25, 0.4652777778, 1.0, 0.3333333333, 0.1111111111],
            [
                0.4255130849,
                0.8030502024,
                0.7727052714,
                1.0,
                0.9348916467,
                0.7116163017,
                0.9678449310,
                0.4499572585,
                0.9196123275,
                0.8625427415,
            ],
        ),
        (
            TreeMeasure::new().depth(2),
            [0.25, 0.3993055556, 1.0, 0.5416666667, 0.0755555556],
            [
                0.4461191249,
                0.7849629761,
                0.7666761960,
                0.9598061638,
                0.9348916467,
                0.7236744526,
                0.9437286293,
                0.4888878599,
                0.9437286293,
                0.9027365777,
            ],
        ),
        (
            TreeMeasure::paper(),
            [0.25, 0.3675213675, 1.0, 0.4444444444, 0.1111111111],
            [
                0.4346153846,
                0.8,
                0.7169871795,
                0.7474358974,
                0.9038461538,
                0.6208333333,
                0.7064102564,
                0.3274572650,
                0.6397435897,
                0.5897435897,
            ],
        ),
    ];
    for (measure, components, pairs) in golden {
        let profiles = measure.profiles(&department()).unwrap();
        assert_close(
            &profiles.components(0, 1).unwrap().to_array(),
            &components,
            1e-9,
        );
        assert_close(&all_pairs(&measure, &department()), &pairs, 1e-9);
        assert_close(
            &Vec::from_iter(profiles.matrix().unwrap().condensed()),
            &pairs,
            1e-6,
        );
    }
}

#[test]
fn the_clusterings_are_the_golden_ones() {
    let graph = department();
    assert_close(
        &Recent::new(2).embed(&graph).unwrap().eigenvalues,
        &[0.2791219038, -0.1308555114],
        1e-6,
    );
    assert_eq!(
        Recent::new(2).fit(&graph).unwrap().partition,
        groups(&[2, 3])
    );

    let average = Recent::new(2).linkage(Linkage::Average);
    let heights = Vec::from_iter(
        average
            .dendrogram(&graph)
            .unwrap()
            .merges()
            .iter()
            .map(|merge| merge.height),
    );
    assert_close(
        &heights,
        &[0.4255130849, 0.4499572585, 0.8055658556, 0.9375],
        1e-6,
    );
    assert_eq!(average.fit(&graph).unwrap().partition, groups(&[4, 1]));

    let learned = Recent::new(2)
        .learn_weights(1)
        .fit(&graph)
        .unwrap()
        .diagnostics;
    let unsettled = |warning: &partita::Warning| {
        matches!(
            warning,
            partita::Warning::NotConverged {
                stage: partita::Stage::Weights,
                ..
            }
        )
    };
    assert!(!learned.converged && learned.warnings.iter().any(unsettled));
    assert_close(
        &learned.view_weights,
        &[
            0.1688385120,
            0.1390649039,
            0.0686666829,
            0.2218895445,
            0.4015403568,
        ],
        1e-5,
    );
}

#[test]
fn units_names_repeats_and_the_scale_of_the_weights_change_nothing() {
    let mut repeated = department_with(|years| -years, "");
    let ends = [
        repeated.get("person", "c").unwrap(),
        repeated.get("person", "a").unwrap(),
    ];
    repeated.edge("advised", &ends).unwrap();
    for facts in [
        department_with(|years| years * 1e9, ""),
        department_with(|years| years + 1e6, "other "),
        repeated,
    ] {
        let graph = facts.build("person").unwrap();
        let scaled = TreeMeasure::paper()
            .depth(2)
            .weights(Components::new([7.0; 5]));
        assert_close(
            &all_pairs(&scaled, &graph),
            &all_pairs(&TreeMeasure::paper().depth(2), &department()),
            1e-9,
        );
    }
}

#[test]
fn roots_that_are_all_alike_differ_in_nothing_and_still_give_k_clusters() {
    let mut facts = Hypergraph::builder();
    for key in 0..80 {
        let root = facts.vertex("thing", &key.to_string());
        facts
            .value(root, "colour", "red")
            .unwrap()
            .number(root, "size", 3.0)
            .unwrap();
    }
    for graph in [facts.build("thing").unwrap(), linked(&isolated(80))] {
        for measure in [TreeMeasure::new(), TreeMeasure::paper()] {
            assert!(
                all_pairs(&measure, &graph)
                    .iter()
                    .all(|&value| value == 0.0)
            );
            assert_eq!(
                Recent::new(3)
                    .measure(measure)
                    .fit(&graph)
                    .unwrap()
                    .partition
                    .cluster_count(),
                3
            );
        }
    }
}

#[test]
fn two_empty_neighbourhoods_are_equal_as_published_and_half_apart_by_default() {
    let graph = linked(&(path(3) + isolated(2)));
    let identity = |measure: TreeMeasure, u, v| {
        measure
            .profiles(&graph)
            .unwrap()
            .components(u, v)
            .unwrap()
            .neighbor_identity
    };
    assert_eq!(
        [
            identity(TreeMeasure::paper(), 3, 4),
            identity(TreeMeasure::new(), 3, 4)
        ],
        [0.0, 0.5]
    );
    assert_eq!(
        [
            identity(TreeMeasure::new(), 0, 4),
            identity(TreeMeasure::new(), 4, 0)
        ],
        [1.0, 1.0]
    );
}

#[test]
fn deep_trees_and_hubs_are_counted_and_never_built() {
    assert!(
        all_pairs(&TreeMeasure::new().depth(10), &linked(&clique(30)))
            .iter()
            .all(|value| (0.0..=1.0).contains(value))
    );
    let hub = linked(&star(100_000));
    assert_eq!(
        Recent::new(2).fit(&hub).unwrap().partition.cluster_count(),
        2
    );
    assert_refused(
        TreeMeasure::new().depth(2).profiles(&hub),
        &["hubs", "\"node\"", "bytes"],
    );
    assert_refused(
        Recent::new(2).linkage(Linkage::Single).fit(&hub),
        &["20000400002 bytes", "`memory_limit`"],
    );
}

#[test]
fn bad_facts_and_settings_are_named() {
    let mut facts = department_with(|years| years, "");
    let e = facts.get("person", "e").unwrap();
    assert_refused(
        facts.number(e, "years", f64::INFINITY),
        &["person \"e\"", "years", "inf"],
    );
    assert_eq!(facts.get("person", "zed"), None);
    assert_refused(facts.build("robot"), &["robot"]);
    for weights in [[0.0; 5], [1.0, -1.0, 0.0, 0.0, 0.0], [f64::NAN; 5]] {
        assert_refused(
            TreeMeasure::new()
                .weights(Components::new(weights))
                .profiles(&department()),
            &["`weights`"],
        );
    }
    assert_refused(
        TreeMeasure::new()
            .weights(Components::ATTRIBUTES)
            .profiles(&linked(&path(3))),
        &["`weights`", "component"],
    );
}

#[test]
fn given_dissimilarities_are_checked_and_ties_are_broken_alike() {
    assert_refused(
        Dissimilarity::from_matrix(array![[0.0, 0.0], [2.0, 0.0]].view()),
        &["(1, 0) is 2"],
    );
    for bad in [f64::NAN, -1.0] {
        assert_refused(
            Dissimilarity::from_condensed(3, &[1.0, bad, 1.0]),
            &["row 0, column 2"],
        );
    }
    let equal = Dissimilarity::from_fn(6, |_, _| 1.0).unwrap();
    assert_eq!(
        Agglomerative::new(3).fit(&equal).unwrap().partition,
        groups(&[4, 1, 1])
    );
}

#[test]
fn ward_merges_at_the_heights_that_scipy_gives() {
    let points = [0.0f64, 1.0, 3.0, 7.0];
    let distances = Dissimilarity::from_fn(4, |i, j| points[j] - points[i]).unwrap();
    let dendrogram = Agglomerative::new(1)
        .linkage(Linkage::Ward)
        .dendrogram(&distances)
        .unwrap();
    assert_close(
        dendrogram.merges().iter().map(|merge| &merge.height),
        &[1.0, 2.8867513459, 6.9402209379],
        1e-6,
    );
}

#[test]
fn hyperedges_are_clustered_by_their_vertices() {
    let graph = linked(&clique(6).copies(2));
    let method = Recent::new(2).hyperedges("link");
    for method in [method.clone(), method.linkage(Linkage::Average)] {
        assert_eq!(method.fit(&graph).unwrap().partition, groups(&[15, 15]));
    }
}

#[test]
fn the_classifier_learns_what_tells_and_labels_roots_that_it_has_not_seen() {
    let shop = |keys: std::ops::Range<u32>| {
        let mut facts = Hypergraph::builder();
        for key in keys {
            let (user, item) = (
                facts.vertex("user", &key.to_string()),
                facts.vertex("item", &format!("{}/{key}", key % 2)),
            );
            for noise in 1..30 {
                facts
                    .value(user, "noise", &(key / 2 * noise % 41).to_string())
                    .unwrap();
            }
            facts
                .value(item, "kind", &(key % 2).to_string())
                .unwrap()
                .edge("bought", &[user, item])
                .unwrap();
        }
        facts.build("user").unwrap()
    };
    let trained = NeighborClassifier::new()
        .train(
            &shop(0..60),
            &Vec::from_iter((0..60).map(|key| Some(key % 2))),
        )
        .unwrap();
    assert_eq!(trained.accuracy(), 1.0);
    assert_eq!(trained.predict(&shop(101..105)).unwrap(), [1, 0, 1, 0]);
}
