//! What every partitioner owes its caller. A new one gets a test here.

mod adapters;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use partita::generate::Planted;
use partita::ndarray::Array2;
use partita::prelude::*;
use partita::{
    Cut, Diagnostics, Dissimilarity, Eigensolver, Error, Learner, Linkage, SignedOperator,
    SignedSpectral, TreeMeasure, Warning,
};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::shapes::*;
use adapters::{Input, Output};

/// Enough nodes for every parallel path to run.
const LARGE: usize = 50_000;

/// Whether a method returns as many clusters as it is told.
#[derive(Clone, Copy, PartialEq)]
enum Count {
    Given,
    Found,
}

fn planted(nodes: usize, seed: u64) -> Shape {
    let (graph, _) = Planted::new(nodes, 3)
        .degree(12.0)
        .mixing(0.1)
        .seed(seed)
        .graph()
        .unwrap();
    isolated(nodes as u32).with(
        graph
            .edges()
            .map(|(u, v, _)| (u, v, f64::from(1 + (u ^ v) % 2))),
    )
}

fn obeys_the_contract<I: Input, P: Partitioner<I, Output: Output>>(
    count: Count,
    large: usize,
    method: impl Fn(usize) -> P,
) {
    survives_degenerate_input(count, &method);
    ignores_order_and_unit(&method(3));
    can_be_cancelled_at_any_step(&method(3));
    gives_the_same_bits_on_any_threads(&method(3), large);
    let input = I::from_shape(&planted(60, 0));
    for k in [0, usize::MAX]
        .into_iter()
        .filter(|_| count == Count::Given)
    {
        std::assert_matches!(
            method(k).fit(&input),
            Err(Error::InvalidParameter { name: "k", .. })
        );
    }
}

/// The answer is a clean refusal, or finite and complete.
fn survives_degenerate_input<I: Input, P: Partitioner<I, Output: Output>>(
    count: Count,
    method: impl Fn(usize) -> P,
) {
    let mut random = random(0);
    let mut shapes = vec![
        isolated(0),
        isolated(1),
        isolated(4),
        clique(2),
        clique(7),
        star(90),
        path(80),
        clique(2).copies(40),
    ];
    shapes.push(isolated(3).with([(0, 0, 1.0), (1, 1, 2.0)]));
    shapes.extend((2..60).map(|nodes: u32| {
        let weights = &[1.0, 3.0, 1e-30, 1e30, 1e-300, 1e300][..1 + nodes as usize % 6];
        let nodes = if nodes.is_multiple_of(5) {
            3 * nodes
        } else {
            2 + nodes / 3
        };
        let edges = random.random_range(1..3 * nodes);
        let mut edge = |_| {
            (
                random.random_range(0..nodes),
                random.random_range(0..nodes),
                weights[random.random_range(0..weights.len())],
            )
        };
        isolated(nodes).with((0..edges).map(&mut edge))
    }));
    for shape in shapes {
        let (input, nodes) = (I::from_shape(&shape), shape.nodes as usize);
        for k in [1, 2, 3, nodes.saturating_sub(1), nodes] {
            let fit = match method(k).fit(&input) {
                Err(Error::InvalidParameter { name: "k", .. } | Error::Empty { .. }) => continue,
                other => other.unwrap_or_else(|error| panic!("{error}: k = {k}, {shape:?}")),
            };
            let Diagnostics {
                objective,
                eigenvalues,
                view_weights,
                warnings,
                ..
            } = &fit.diagnostics;
            assert!(
                objective
                    .iter()
                    .chain(eigenvalues)
                    .chain(view_weights)
                    .all(|x| x.is_finite()),
                "{fit:?} {shape:?}"
            );
            let partition = fit.partition.partition();
            assert_eq!(partition.node_count(), nodes.max(1));
            assert_eq!(partition, Partition::new(partition.labels()));
            let explained = warnings
                .iter()
                .any(|warning| matches!(warning, Warning::FewerClusters { .. }));
            assert!(
                count == Count::Found || partition.cluster_count() == k || explained,
                "k = {k}: {fit:?} {shape:?}"
            );
        }
    }
}

fn ignores_order_and_unit<I: Input>(method: &impl Partitioner<I, Output: Output>) {
    let shape = planted(300, 1);
    let fit = |shape: &Shape| method.fit(&I::from_shape(shape)).unwrap();
    let mut shuffled = isolated(300).with(shape.edges.iter().map(|&(u, v, weight)| (v, u, weight)));
    shuffled.edges.shuffle(&mut random(1));
    assert_eq!(fit(&shuffled), fit(&shape));
    for factor in [1e-9, 7e12] {
        assert_eq!(
            fit(&shape.clone().times(factor)).partition.partition(),
            fit(&shape).partition.partition()
        );
    }
}

fn can_be_cancelled_at_any_step<I: Input>(method: &impl Partitioner<I, Output: Output>) {
    let input = I::from_shape(&planted(300, 2));
    let calls = AtomicUsize::new(0);
    let run = |allowed: usize| {
        calls.store(0, Ordering::Relaxed);
        let monitor = |_| {
            if calls.fetch_add(1, Ordering::Relaxed) < allowed {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        method
            .fit_with(&input, &monitor)
            .map(|_| calls.load(Ordering::Relaxed))
    };
    let steps = run(usize::MAX).unwrap();
    for allowed in [0, steps / 2, steps - 1] {
        assert_eq!(run(allowed), Err(Error::Cancelled));
    }
}

fn gives_the_same_bits_on_any_threads<I: Input>(
    method: &impl Partitioner<I, Output: Output>,
    nodes: usize,
) {
    let shape = planted(nodes, 3);
    let fit = |threads: usize| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| method.fit(&I::from_shape(&shape)).unwrap())
    };
    let alone = fit(1);
    assert!(alone == fit(2) && alone == fit(7));
}

#[test]
fn spectral() {
    obeys_the_contract::<Graph, _>(Count::Given, LARGE, Spectral::new);
    obeys_the_contract::<Graph, _>(Count::Given, LARGE, Spectral::paper);
    obeys_the_contract::<Graph, _>(Count::Found, LARGE, |_| Spectral::auto());
}

#[test]
fn spectral_with_an_objective() {
    for (cut, large) in [
        (Cut::Normalized, LARGE),
        (Cut::Ratio, 5000),
        (Cut::MinMax, 5000),
    ] {
        obeys_the_contract::<Graph, _>(Count::Given, large, |k| Spectral::new(k).objective(cut));
    }
}

#[test]
fn leiden() {
    obeys_the_contract::<Graph, _>(Count::Found, LARGE, |_| Leiden::new());
    obeys_the_contract::<MultiViewGraph, _>(Count::Found, LARGE, |_| Leiden::new());
}

#[test]
fn power_mean() {
    obeys_the_contract::<MultiViewGraph, _>(Count::Given, LARGE, PowerMean::new);
    obeys_the_contract::<SignedGraph, _>(Count::Given, LARGE, PowerMean::new);
    obeys_the_contract::<MultiViewGraph, _>(Count::Given, 10_000, PowerMean::paper);
    obeys_the_contract::<SignedGraph, _>(Count::Given, 10_000, PowerMean::paper);
}

#[test]
fn power_mean_at_other_powers() {
    for (power, large) in [
        (f64::NEG_INFINITY, 2000),
        (-1.0, LARGE),
        (0.0, 10_000),
        (2.0, 10_000),
        (f64::INFINITY, 100),
    ] {
        obeys_the_contract::<SignedGraph, _>(Count::Given, large, |k| {
            PowerMean::new(k).power(power)
        });
    }
}

#[test]
fn signed_spectral() {
    use SignedOperator::*;
    for operator in [
        SignedRatio,
        SignedNormalized,
        BalanceRatio,
        BalanceNormalized,
        Sponge,
        SymmetricSponge,
    ] {
        obeys_the_contract::<SignedGraph, _>(Count::Given, 5000, |k| {
            SignedSpectral::new(k, operator)
        });
    }
    // Its weights are counts, so their unit matters.
    let bethe = |k| SignedSpectral::new(k, BetheHessian);
    survives_degenerate_input::<SignedGraph, _>(Count::Given, bethe);
    can_be_cancelled_at_any_step::<SignedGraph>(&bethe(3));
    gives_the_same_bits_on_any_threads::<SignedGraph>(&bethe(3), LARGE);
}

#[test]
fn dml() {
    obeys_the_contract::<MultiViewGraph, _>(Count::Given, LARGE, Dml::new);
    obeys_the_contract::<Graph, _>(Count::Found, 10_000, |_| Dml::auto());
    obeys_the_contract::<MultiViewGraph, _>(Count::Found, 5000, |_| Dml::attractor(0.5));
}

#[test]
fn cocluster() {
    obeys_the_contract::<BipartiteGraph, _>(Count::Given, LARGE, Cocluster::new);
    obeys_the_contract::<BipartiteGraph, _>(Count::Given, 10_000, Cocluster::paper);
}

#[test]
fn cgbc() {
    obeys_the_contract::<StarGraph, _>(Count::Given, LARGE, Cgbc::new);
    obeys_the_contract::<StarGraph, _>(Count::Given, 5000, Cgbc::paper);
}

#[test]
fn overlapping_groups() {
    let raw = |k| OverlappingGroups::new(k).edge_weights(partita::EdgeWeights::Raw);
    obeys_the_contract::<BipartiteGraph, _>(Count::Found, LARGE, raw);
    obeys_the_contract::<BipartiteGraph, _>(Count::Found, 10_000, OverlappingGroups::paper);
    obeys_the_contract::<BipartiteGraph, _>(Count::Found, 10_000, |k| {
        raw(k).learner(Learner::Normalized)
    });
    survives_degenerate_input::<BipartiteGraph, _>(Count::Found, OverlappingGroups::new);
}

#[test]
fn recent() {
    obeys_the_contract::<Hypergraph, _>(Count::Given, LARGE, Recent::new);
    obeys_the_contract::<Hypergraph, _>(Count::Given, 3000, Recent::paper);
    survives_degenerate_input::<Hypergraph, _>(Count::Given, |k| {
        Recent::new(k)
            .learn_weights(2)
            .measure(TreeMeasure::new().depth(3))
    });
    survives_degenerate_input::<Hypergraph, _>(Count::Given, |k| {
        Recent::new(k).linkage(Linkage::Ward)
    });
}

#[test]
fn agglomerative() {
    obeys_the_contract::<Dissimilarity, _>(Count::Given, 1000, Agglomerative::new);
}

#[test]
fn kmeans() {
    obeys_the_contract::<Array2<f64>, _>(Count::Given, LARGE, KMeans::new);
}

#[test]
fn a_solver_that_stops_short_says_so() {
    let hasty = Eigensolver::new().max_iterations(1);
    let methods: [Box<dyn Partitioner<Graph, Output = Partition>>; 2] = [
        Box::new(Spectral::new(2).solver(hasty.clone())),
        Box::new(Spectral::paper(2).solver(hasty)),
    ];
    for method in methods {
        let diagnostics = method.fit(&path(1000).graph()).unwrap().diagnostics;
        assert!(!diagnostics.converged);
        std::assert_matches!(
            diagnostics.warnings[0],
            Warning::NotConverged { iterations: 1, .. }
        );
    }
}
