//! Finding the number of clusters: `Spectral::auto` and `Leiden`.

use partita::generate::Planted;
use partita::prelude::*;
use rand::RngExt;

use crate::shapes::*;

/// Two blocks of `size` nodes, with `weight(inside, uniform draw)` between each two.
fn two_blocks(size: u32, weight: impl Fn(bool, f64) -> f64) -> Graph {
    let mut random = random(1);
    let pairs = clique(2 * size).edges.into_iter();
    let edges = pairs.map(|(u, v, _)| (u, v, weight(u / size == v / size, random.random())));
    Graph::from_edges(2 * size as usize, edges).unwrap()
}

fn counted(graph: &Graph) -> Partition {
    Spectral::auto().fit(graph).unwrap().partition
}

#[test]
fn dense_communities_are_not_dissolved() {
    let links = two_blocks(60, |inside, draw| {
        f64::from(draw < if inside { 0.9 } else { 0.6 })
    });
    let similarities = two_blocks(60, |inside, draw| 0.4 * (f64::from(inside) + draw + 0.5));
    for graph in [links, similarities] {
        for seed in SEEDS {
            assert_groups(
                &Leiden::new().seed(seed).fit(&graph).unwrap().partition,
                &[60, 60],
            );
        }
        assert_groups(&counted(&graph), &[60, 60]);
    }
}

#[test]
fn a_small_thin_cluster_is_counted_beside_large_ones() {
    let (sizes, mut random) = ([60, 60, 62, 18], random(2));
    let group = |node: u32| [60, 120, 182].partition_point(|&start| start <= node);
    let chance = |u: u32, v: u32| if group(u) == group(v) { 0.3 } else { 0.01 };
    let pairs = clique(200).edges.into_iter();
    let graph = Graph::from_edges(
        200,
        pairs.filter(|&(u, v, _)| random.random_bool(chance(u, v))),
    );
    assert_groups(&counted(&graph.unwrap()), &sizes);
}

#[test]
fn specks_are_not_counted() {
    let (graph, truth) = Planted::new(150, 3).mixing(0.1).graph().unwrap();
    let planted = isolated(150).with(graph.edges());
    for specks in [clique(2).copies(5), clique(4).copies(3)] {
        let found = counted(&(planted.clone() + specks).graph());
        assert_eq!(found.cluster_count(), 3);
        assert_eq!(Partition::new(found.labels()[..150].iter().copied()), truth);
    }
}

#[test]
fn weights_give_clusters_only_if_they_hold_some() {
    let sparse = |weight: &dyn Fn(bool, f64) -> f64| {
        two_blocks(100, |inside, draw| {
            f64::from(draw < 0.1) * weight(inside, 10.0 * draw)
        })
    };
    for noise in [
        sparse(&|_, draw| 1.0 + f64::from(draw < 0.002)),
        sparse(&|_, draw| 1.0 + draw),
        two_blocks(40, |_, draw| 1.0 + draw),
        two_blocks(40, |_, draw| f64::from(draw < 0.5)),
        two_blocks(60, |_, draw| f64::from(draw < 0.9)),
    ] {
        assert_eq!(counted(&noise).cluster_count(), 1);
    }
    assert_groups(
        &counted(&sparse(&|inside, _| if inside { 10.0 } else { 1.0 })),
        &[100, 100],
    );
}

#[test]
fn toy_graphs_have_the_clusters_that_one_sees() {
    assert_groups(&counted(&barbell(3).graph()), &[3, 3]);
    assert_groups(&counted(&caves(3, 4).graph()), &[4; 3]);
    assert_groups(&counted(&clique(8).graph()), &[8]);
}

#[test]
fn leiden_finds_a_few_weak_communities_in_a_large_graph() {
    let (graph, truth) = Planted::new(40_000, 5)
        .degree(20.0)
        .mixing(0.6)
        .graph()
        .unwrap();
    let found = Leiden::new().fit(&graph).unwrap().partition;
    assert!(partita::scores::ari(found.labels(), truth.labels()).unwrap() > 0.7);
}

#[test]
fn small_cliques_do_not_hide_the_communities_of_a_large_graph() {
    let (graph, _) = Planted::new(40_000, 100)
        .degree(8.0)
        .mixing(0.6)
        .graph()
        .unwrap();
    let shape = isolated(40_000).with(graph.edges()) + clique(6).copies(3);
    let modularity = Leiden::new()
        .fit(&shape.graph())
        .unwrap()
        .diagnostics
        .objective;
    assert!(modularity.unwrap() > 0.3, "{modularity:?}");
}
