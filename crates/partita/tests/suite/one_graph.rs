//! Graphs on which other tools go wrong, under default settings.

use partita::generate::Planted;
use partita::prelude::*;
use partita::{Cut, Warning};

use crate::shapes::*;

fn fits(shape: &Shape, k: usize) -> impl Iterator<Item = Fit<Partition>> {
    let graph = shape.graph();
    SEEDS.map(move |seed| Spectral::new(k).seed(seed).fit(&graph).unwrap())
}

/// Checks every seed, and also the same graph with its nodes renumbered.
#[track_caller]
fn splits_into(shape: &Shape, sizes: &[usize]) {
    fits(shape, sizes.len()).for_each(|fit| assert_groups(&fit.partition, sizes));
    let moved = |node: u32| (u64::from(node) * 1009 + 3) as u32 % shape.nodes;
    let renumbered =
        isolated(shape.nodes).with(shape.edges.iter().map(|&(u, v, w)| (moved(u), moved(v), w)));
    let found = Spectral::new(sizes.len())
        .fit(&renumbered.graph())
        .unwrap()
        .partition;
    assert_groups(
        &Partition::new((0..shape.nodes).map(|node| found.labels()[moved(node) as usize])),
        sizes,
    );
}

#[test]
fn components_are_clusters_whatever_their_size() {
    splits_into(&(clique(3) + clique(5) + clique(40)), &[3, 5, 40]);
    splits_into(&(barbell(5) + clique(6)), &[5, 5, 6]);
    splits_into(&ring(25).copies(40), &[25; 40]);
}

#[test]
fn specks_never_take_a_cluster_and_are_never_split() {
    let cliques = clique(20).copies(2) + clique(3).copies(2) + clique(2);
    for (shape, size, components) in [
        (cliques, 20, 5),
        (barbell(50) + clique(2).copies(30), 50, 31),
    ] {
        for fit in fits(&shape, 2) {
            assert_groups(&fit.partition, &[size, size]);
            let labels = fit.partition.labels();
            assert!(
                shape.edges.iter().all(|&(u, v, _)| (v as usize) < 2 * size
                    || labels[u as usize] == labels[v as usize])
            );
            let nodes = (2 * size as u32..shape.nodes).collect();
            assert_warns(
                &fit.diagnostics,
                &Warning::Disconnected { components, nodes },
            );
        }
    }
}

#[test]
fn a_small_component_gives_way_to_clear_clusters_only() {
    for k in [2, 3, 10] {
        let clusters = caves(k as u32, 30);
        for fit in fits(&(clusters.clone() + clique(13)), k) {
            assert_groups(&fit.partition, &vec![30; k]);
        }
        splits_into(&(clusters + clique(13)), &[vec![30; k], vec![13]].concat());
    }
    splits_into(&(ring(200) + ring(20)), &[200, 20]);
    splits_into(&(barbell(30) + clique(10)), &[30, 30, 10]);
    splits_into(&(clique(40) + clique(12)), &[40, 12]);
    for fit in fits(&(barbell(30) + clique(6).copies(40)), 2) {
        assert_groups(&fit.partition, &[30, 30]);
    }
}

#[test]
fn isolated_nodes_are_placed_and_listed() {
    for fit in fits(&(barbell(5) + isolated(3)), 2) {
        assert_groups(&fit.partition, &[5, 5]);
        assert_warns(
            &fit.diagnostics,
            &Warning::IsolatedNodes {
                nodes: vec![10, 11, 12],
            },
        );
    }
    for fit in fits(&isolated(5), 2) {
        assert_eq!(fit.partition.cluster_count(), 2);
        assert_warns(
            &fit.diagnostics,
            &Warning::IsolatedNodes {
                nodes: (0..5).collect(),
            },
        );
    }
    assert_refused(Spectral::new(2).fit(&isolated(0).graph()), &["empty"]);
}

#[test]
fn an_arbitrary_split_is_called_one() {
    for (shape, k) in [
        (clique(12), 3),
        (star(20), 2),
        (clique(150), 3),
        (star(2000), 2),
    ] {
        for fit in fits(&shape, k) {
            assert_eq!(fit.partition.cluster_count(), k);
            assert_warns(&fit.diagnostics, &Warning::NoGap { k });
        }
    }
}

#[test]
fn rings_paths_and_grids_are_cut_evenly() {
    for fit in fits(&ring(60), 3) {
        assert_eq!(
            scores::cut_weight(&ring(60).graph(), &fit.partition),
            Ok(3.0)
        );
        assert!(
            fit.partition
                .sizes()
                .iter()
                .all(|size| (18..=22).contains(size))
        );
    }
    for fit in fits(&path(1000), 2) {
        let first = fit.partition.sizes()[0];
        assert!((490..=510).contains(&first), "{first}");
        assert_groups(&fit.partition, &[first, 1000 - first]);
    }
    splits_into(
        &Shape::of(800, |u, v| v - u == 20 || v - u == 1 && v % 20 > 0),
        &[400, 400],
    );
}

#[test]
fn hubs_and_two_sided_graphs_do_not_mislead() {
    splits_into(&star(20).copies(2).with([(0, 21, 1.0)]), &[21, 21]);
    splits_into(
        &Shape::of(12, |u, v| u < 6 && v >= 6)
            .copies(2)
            .with([(0, 12, 1.0)]),
        &[12, 12],
    );
    splits_into(
        &(caves(4, 8) + isolated(1)).with((0..32).map(|node| (node, 32, 1.0))),
        &[8; 4],
    );
}

#[test]
fn many_small_cliques_are_all_found() {
    splits_into(&caves(30, 5), &[5; 30]);
}

#[test]
fn a_small_clique_is_a_cluster_but_a_dangling_path_is_not() {
    let across = (0..30).flat_map(|i| (0..5).map(move |j| (i, 30 + (i + j) % 30, 1.0)));
    splits_into(
        &(clique(30).copies(2) + path(12))
            .with(across)
            .with([(0, 60, 1.0)]),
        &[30, 30],
    );
    splits_into(
        &(clique(200) + clique(5)).with([(199, 200, 1.0)]),
        &[200, 5],
    );
}

#[test]
fn many_dangling_paths_follow_the_nodes_that_they_hang_from() {
    let planted = Planted::new(2000, 5).degree(14.0).mixing(0.32);
    let (core, truth) = planted.graph().unwrap();
    for (paths, length) in [(100, 6), (30, 20), (300, 2)] {
        let nodes = 2000 + paths * length;
        let anchor = |node: u32| node.checked_sub(2000).map_or(node, |at| at / length * 6);
        let edge = |node: u32| match (node - 2000) % length {
            0 => (anchor(node), node, 1.0),
            _ => (node - 1, node, 1.0),
        };
        let edges = core.edges().chain((2000..nodes).map(edge));
        let graph = Graph::from_edges(nodes as usize, edges).unwrap();
        let views = MultiViewGraph::new(vec![graph.clone(); 2]).unwrap();
        let truth = Partition::new((0..nodes).map(|node| truth.labels()[anchor(node) as usize]));
        for fit in [
            Spectral::new(5).fit(&graph),
            Spectral::auto().fit(&graph),
            PowerMean::new(5).fit(&views),
        ] {
            let found = fit.unwrap().partition;
            assert!(
                partita::scores::ari(found.labels(), truth.labels()).unwrap() > 0.95,
                "{paths} of {length}"
            );
        }
    }
}

#[test]
fn a_hub_with_many_leaves_is_a_cluster() {
    let leaves = (61..110).map(|leaf| (60, leaf, 1.0));
    let bridges = [(0, 30, 1.0), (1, 60, 1.0), (31, 60, 1.0)];
    let cliques = clique(30).copies(2).graph();
    let graph = Graph::from_edges(110, cliques.edges().chain(leaves).chain(bridges)).unwrap();
    let fit = Spectral::new(3).fit(&graph).unwrap();
    assert_eq!(fit.partition.sizes(), [30, 30, 50]);
}

#[test]
fn weights_may_have_any_magnitude() {
    for factor in [1e-300, 1e300, 1e308, 5e-324] {
        splits_into(&barbell(5).times(factor), &[5, 5]);
    }
    let graded = clique(5).times(1e6) + clique(5) + clique(5).times(1e-6);
    splits_into(&graded.with([(4, 5, 1e-3), (9, 10, 1e-9)]), &[5; 3]);
    splits_into(
        &clique(5).copies(3).with([(4, 5, 1e-18), (9, 10, 1e-18)]),
        &[5; 3],
    );
    splits_into(&barbell(5).with([(0, 0, 1000.0)]), &[5, 5]);
}

#[test]
fn k_may_be_anything_from_one_to_the_number_of_nodes() {
    let graph = barbell(5).graph();
    assert_refused(Spectral::new(0).fit(&graph), &["`k` is 0", "1 to 10"]);
    assert_refused(Spectral::new(11).fit(&graph), &["`k` is 11", "1 to 10"]);
    for k in 1..=10 {
        assert!(fits(&barbell(5), k).all(|fit| fit.partition.cluster_count() == k));
        assert_eq!(
            Spectral::paper(k)
                .fit(&graph)
                .unwrap()
                .partition
                .cluster_count(),
            k
        );
    }
    splits_into(&isolated(1), &[1]);
}

#[test]
fn the_number_of_clusters_is_counted() {
    for seed in SEEDS {
        let auto = Spectral::auto().seed(seed);
        assert_eq!(
            auto.fit(&caves(30, 5).graph()).unwrap().partition,
            groups(&[5; 30])
        );
        assert_eq!(
            auto.fit(&barbell(5).graph()).unwrap().partition,
            groups(&[5, 5])
        );
        let short = auto.max_k(20).fit(&caves(30, 5).graph()).unwrap();
        assert_warns(
            &short.diagnostics,
            &Warning::UncountedClusters { max_k: 20 },
        );
    }
    let in_the_weights = clique(20)
        .times(0.1)
        .with(clique(10).copies(2).edges)
        .graph();
    assert_eq!(
        Spectral::auto().fit(&in_the_weights).unwrap().partition,
        groups(&[10, 10])
    );
}

#[test]
fn a_large_planted_graph_is_recovered() {
    let (graph, truth) = Planted::new(100_000, 10).mixing(0.2).graph().unwrap();
    let found = Spectral::new(10).fit(&graph).unwrap().partition;
    assert!(scores::ari(found.labels(), truth.labels()).unwrap() >= 0.99);
}

#[test]
fn the_example_has_the_golden_spectrum_and_cuts() {
    let graph = example().graph();
    let spectrum = |method: Spectral| method.embed(&graph).unwrap().eigenvalues;
    assert_close(
        &spectrum(Spectral::new(3).regularization(0.0)),
        &[1.0, 0.9020208342, 0.1445312820],
        1e-9,
    );
    assert_close(
        &spectrum(Spectral::new(3)),
        &[0.9108201366, 0.8148034506, 0.1227165341],
        1e-9,
    );
    assert_close(
        &spectrum(Spectral::paper(2)),
        &[0.0, 1.0 - 0.9020208342],
        1e-9,
    );
    for (cut, value) in [
        (Cut::Ratio, 0.2916666667),
        (Cut::Normalized, 0.1245421245),
        (Cut::MinMax, 0.1333333333),
    ] {
        let fit = Spectral::new(2).objective(cut).fit(&graph).unwrap();
        assert_eq!(fit.partition, groups(&[3, 4]));
        assert_close(&fit.diagnostics.objective, &[value], 1e-9);
    }
    let hollow = Spectral::new(6).objective(Cut::MinMax).fit(&graph).unwrap();
    assert_eq!(hollow.diagnostics.objective, None);
    assert_eq!(
        Spectral::paper(2).fit(&graph).unwrap().partition,
        groups(&[3, 4])
    );
    splits_into(&example(), &[3, 4]);
    assert!(
        fits(&(example() + isolated(2)), 2)
            .all(|fit| fit.partition.labels() == [0, 0, 0, 1, 1, 1, 1, 0, 0])
    );
}

#[test]
fn an_objective_is_minimised_even_against_good_sense() {
    let graph = (barbell(6) + path(40)).with([(0, 12, 1.0)]).graph();
    let cut_by = |method: Spectral| {
        scores::ratio_cut(&graph, &method.fit(&graph).unwrap().partition).unwrap()
    };
    approx::assert_abs_diff_eq!(
        cut_by(Spectral::new(2).objective(Cut::Ratio)),
        2.0 / 26.0,
        epsilon = 1e-12
    );
}

#[test]
fn leiden_finds_the_golden_communities_and_leaves_isolated_nodes_alone() {
    for seed in SEEDS {
        let fit = Leiden::new()
            .seed(seed)
            .fit(&(example() + isolated(2)).graph())
            .unwrap();
        assert_eq!(fit.partition, groups(&[3, 4, 1, 1]));
        assert_close(&fit.diagnostics.objective, &[0.4134948097], 1e-9);
    }
    assert_eq!(
        Leiden::new()
            .resolution(4.0)
            .fit(&caves(30, 5).graph())
            .unwrap()
            .partition,
        groups(&[5; 30])
    );
}

#[test]
fn leiden_does_not_fuse_large_sparse_communities() {
    let (graph, truth) = Planted::new(40_000, 40).mixing(0.4).graph().unwrap();
    let found = Leiden::new().fit(&graph).unwrap().partition;
    assert!(scores::ari(found.labels(), truth.labels()).unwrap() > 0.99);
}

#[test]
fn leiden_communities_are_connected() {
    for seed in SEEDS {
        let (graph, _) = Planted::new(500, 5)
            .degree(3.0)
            .skew(0.5)
            .seed(seed)
            .graph()
            .unwrap();
        let found = Leiden::new().fit(&graph).unwrap().partition;
        let inside = graph
            .edges()
            .filter(|&(u, v, _)| found.labels()[u as usize] == found.labels()[v as usize]);
        assert_eq!(Graph::from_edges(500, inside).unwrap().components(), found);
    }
}

#[test]
fn a_long_graph_is_cut_at_its_neck_with_or_without_a_foe() {
    let chain = path(20_000)
        .copies(2)
        .with([(19_999, 20_000, 0.01)])
        .graph();
    let fit = Spectral::new(2).fit(&chain).unwrap();
    assert_eq!(
        (fit.partition, fit.diagnostics.warnings),
        (groups(&[20_000; 2]), vec![])
    );
    let signed =
        SignedGraph::from_layers(chain, isolated(40_000).with([(0, 39_999, 1.0)]).graph()).unwrap();
    let found = PowerMean::new(2).fit(&signed).unwrap().partition;
    assert!(scores::ari(found.labels(), groups(&[20_000; 2]).labels()).unwrap() > 0.9);
}

#[test]
fn one_mistyped_weight_takes_no_cluster() {
    let (graph, truth) = Planted::new(200, 2).mixing(0.1).graph().unwrap();
    for weight in [500.0, 1e9] {
        let shape = isolated(200).with(graph.edges()).with([(0, 2, weight)]);
        for fit in fits(&shape, 2) {
            assert_eq!(fit.partition, truth);
            let cut = partita::scores::normalized_cut(&shape.graph(), &truth).unwrap();
            assert_close(&fit.diagnostics.objective, &[cut], 1e-9);
        }
    }
}

#[test]
fn a_large_mesh_is_cut_at_its_seam() {
    // The seam is neither in the middle nor along the order of the nodes.
    let (width, left) = (250, |node: u32| node % 250 < 100);
    let steps = (0..width * 160).flat_map(|u| [(u, u + 1), (u, u + width)]);
    let inside = steps.filter(|&(u, v)| v < width * 160 && (v % width > 0 || v == u + width));
    let edges = inside.map(|(u, v)| (u, v, if left(u) == left(v) { 1.0 } else { 0.01 }));
    let truth = Partition::new((0..width * 160).map(|node| u32::from(!left(node))));
    fits(&isolated(width * 160).with(edges), 2).for_each(|fit| assert!(fit.partition == truth));
}

#[test]
fn one_mistyped_weight_makes_no_component_minor() {
    splits_into(&(barbell(8) + clique(8)).with([(16, 17, 1e6)]), &[8; 3]);
}
