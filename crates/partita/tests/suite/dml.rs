//! The distance dynamics: golden numbers and invariants.

use partita::LearnedMetric;
use partita::generate::Planted;
use partita::ndarray::Array2;
use partita::prelude::*;

use crate::shapes::*;

/// Edges as `uv` or `uv:weight`.
fn view(text: &str) -> Graph {
    let edge = |edge: &str| {
        let digit = |at: usize| {
            edge.chars()
                .nth(at)
                .map_or(1, |digit| digit.to_digit(10).unwrap())
        };
        (digit(0), digit(1), f64::from(digit(3)))
    };
    Graph::from_edges(8, text.split(' ').map(edge)).unwrap()
}

fn example_views(count: usize) -> MultiViewGraph {
    let views = [
        "01 02 03 12 13 23 34 45 46 47 56 57 67",
        "01:2 02 12:3 23 25 45:2 46 56 67:4",
        "04 15 23 26 37",
    ];
    MultiViewGraph::new(views[..count].iter().copied().map(view)).unwrap()
}

fn strengths(metric: &LearnedMetric, view: usize) -> Vec<f64> {
    metric.strengths(view).map(|edge| edge.2).collect()
}

fn learn(method: Dml, views: &[&Graph]) -> LearnedMetric {
    method
        .learn(&MultiViewGraph::new(views.iter().copied().cloned()).unwrap())
        .unwrap()
}

#[test]
fn the_adaptive_rule_passes_through_the_golden_states() {
    let golden = [
        (
            Dml::auto().max_iterations(0),
            0,
            [0.25, 0.2, 0.7777777778, 0.75, 0.2],
        ),
        (
            Dml::auto().max_iterations(1),
            1,
            [
                0.3728149981,
                0.3964883076,
                0.9242727695,
                0.5971969032,
                0.1179533036,
            ],
        ),
        (
            Dml::auto(),
            4,
            [
                0.2866545850,
                0.4102750862,
                0.9096004846,
                0.7243036565,
                0.2048344386,
            ],
        ),
        (
            Dml::auto().panel(2),
            5,
            [0.0, 0.1342148680, 0.9990990589, 0.8038179547, 0.2117394362],
        ),
    ];
    for (method, sweeps, values) in golden {
        let metric = method.learn(&example_views(3)).unwrap();
        let state = [
            metric.strength(0, 3, 4),
            metric.strength(1, 2, 5),
            metric.strength(1, 0, 2),
            metric.coupling(2, 0, 1),
            metric.coupling(3, 0, 2),
        ];
        assert_close(state.iter().flatten(), &values, 1e-9);
        assert_eq!(metric.sweeps(), sweeps);
    }
}

#[test]
fn the_steady_state_gives_the_golden_graph_and_clusters() {
    let graph = example_views(3);
    let metric = Dml::auto().learn(&graph).unwrap();
    assert_close(
        &[0, 1, 2].map(|view| metric.reliability(2, view).unwrap()),
        &[1.0, 1.0, 0.2983010133],
        1e-9,
    );
    let sharp = metric.sharp().adjacency().to_dense();
    assert_close(
        &[sharp[[2, 3]], sharp[[3, 4]]],
        &[0.4688291023, 0.0533316669],
        1e-9,
    );
    for method in [Dml::new(2), Dml::auto()] {
        assert_eq!(method.fit(&graph).unwrap().partition, groups(&[4, 4]));
    }
}

#[test]
fn the_fixed_cohesion_rule_gives_the_golden_strengths() {
    let after_one = |views| {
        Dml::attractor(0.5)
            .max_iterations(1)
            .learn(&example_views(views))
            .unwrap()
    };
    let found = [
        after_one(2).strength(0, 3, 4),
        after_one(2).strength(1, 2, 5),
        after_one(1).strength(0, 3, 4),
    ];
    assert_close(
        found.iter().flatten(),
        &[0.0941280792, 0.0, 0.0429942405],
        1e-9,
    );
    let fit = Dml::attractor(0.5).fit(&example_views(1)).unwrap();
    assert_eq!(
        (fit.partition, fit.diagnostics.iterations),
        (groups(&[4, 4]), 3)
    );
}

#[test]
fn a_sweep_matches_the_formulas() {
    let planted = |n: usize, degree: f64| {
        Planted::new(n, 3)
            .degree(degree)
            .skew(0.4)
            .graph()
            .unwrap()
            .0
    };
    compare_one_sweep(&planted(40, 5.0), None, 64);
    // Panels that fill the second half of their masks, and one that outgrows them.
    let spokes = (1..90)
        .map(|v| (0, v, 1.0))
        .chain((2..50).map(|v| (1, 2 * v, 1.0)));
    let hubs = Graph::from_edges(120, planted(120, 3.0).edges().chain(spokes)).unwrap();
    let hubs = Graph::from_edges(120, hubs.edges().map(|(u, v, _)| (u, v, 1.0))).unwrap();
    for (cohesion, panel) in [(None, 120), (None, 64), (None, 4), (Some(0.3), 120)] {
        compare_one_sweep(&hubs, cohesion, panel);
    }
}

/// One sweep on one unweighted view, straight from the formulas: adaptive, or with a `fixed` cohesion.
fn compare_one_sweep(graph: &Graph, fixed: Option<f64>, size: usize) {
    let (n, a) = (graph.node_count(), &graph.adjacency().to_dense());
    let method = fixed.map_or(Dml::auto().panel(size), Dml::attractor);
    let after = |sweeps: usize| learn(method.clone().max_iterations(sweeps), &[graph]);
    let initial = after(0);
    let near = |u: usize| (0..n).filter(move |&x| a[[u, x]] > 0.0);
    let s = |u: usize, v: usize| initial.strength(0, u as u32, v as u32).unwrap_or(0.0);
    let total = |u: usize| near(u).map(|x| s(u, x)).sum::<f64>();
    let force = |u: usize, x: usize| s(u, x).sin() / near(u).count() as f64;
    let panels = Vec::from_iter((0..n).map(|u| {
        let mut panel = Vec::from_iter(near(u));
        panel.sort_by(|&x, &y| (s(u, y) as f32).total_cmp(&(s(u, x) as f32)));
        panel.truncate(size);
        panel
    }));
    let through = |x: usize| Vec::from_iter((0..n).filter(|&y| panels[y].contains(&x)));
    let likeness = Array2::from_shape_fn((n, n), |(v, x)| match a[[v, x]] > 0.0 {
        true => s(v, x),
        false => near(v)
            .filter(|&y| panels[y].contains(&x))
            .map(|y| (s(v, y) + s(y, x)) / (total(v) + total(x)))
            .sum(),
    });
    let popularity: Vec<f64> = (0..n)
        .map(|x| through(x).into_iter().map(|u| force(u, x)).sum())
        .collect();
    let expected = Vec::from_iter((0..n).map(|v| {
        let terms = (0..n)
            .filter(|&x| x != v)
            .map(|x| popularity[x] * likeness[[v, x]]);
        terms.sum::<f64>() / popularity.iter().sum::<f64>()
    }));
    let cohesion = |v: usize, x: usize| match fixed {
        Some(fixed) => fixed * f64::from(a[[v, x]] == 0.0 && likeness[[v, x]] < fixed),
        None => expected[v],
    };
    let pull = |u: usize, v: usize| {
        let others = panels[u].iter().filter(|&&x| x != v);
        force(u, v)
            + others
                .map(|&x| force(u, x) * (likeness[[v, x]] - cohesion(v, x)))
                .sum::<f64>()
    };
    let relative = |u: usize, v: usize| {
        pull(u, v).max(0.0) * near(u).count() as f64
            / near(u).map(|x| pull(u, x).max(0.0)).sum::<f64>()
    };
    let literal = graph.edges().map(|(u, v, _)| {
        let (u, v) = (u as usize, v as usize);
        match fixed {
            Some(_) => (s(u, v) + pull(u, v) + pull(v, u)).clamp(0.0, 1.0),
            None => relative(u, v).midpoint(relative(v, u)).min(1.0),
        }
    });
    assert_close(
        &strengths(&after(1), 0),
        &literal.collect::<Vec<_>>(),
        1e-12,
    );
}

#[test]
fn strengths_ignore_units_empty_views_isolated_nodes_and_numbering() {
    for seed in 0..4 {
        let shapes = [0, 100].map(|offset| {
            let graph = Planted::new(60, 3)
                .degree(6.0)
                .seed(seed + offset)
                .graph()
                .unwrap()
                .0;
            isolated(60).with(
                graph
                    .edges()
                    .map(|(u, v, _)| (u, v, f64::from(1 + (u + v) % 3))),
            )
        });
        let [a, b] = shapes.each_ref().map(Shape::graph);
        let metric = learn(Dml::auto(), &[&a, &b]);
        let expected = strengths(&metric, 0);
        assert!(
            metric
                .strengths(0)
                .all(|(u, v, s)| (0.0..=1.0).contains(&s) && metric.strength(0, v, u) == Some(s))
        );
        assert!((0..60).all(|u| (0.0..=1.0).contains(&metric.coupling(u, 0, 1).unwrap())));
        assert!((0..60).all(|u| {
            a.neighbors(u).count() == 0
                || a.neighbors(u)
                    .any(|(v, _)| metric.strength(0, u, v) >= Some(0.5))
        }));

        let same = |method, views: &[&Graph]| {
            assert_close(&strengths(&learn(method, views), 0), &expected, 1e-10)
        };
        same(
            Dml::auto(),
            &[
                &a,
                &shapes[1].clone().times(1e9).graph(),
                &isolated(60).graph(),
            ],
        );
        same(Dml::auto().panel(1000), &[&a, &b]);
        let padded = shapes.clone().map(|shape| (isolated(3) + shape).graph());
        same(Dml::auto(), &[&padded[0], &padded[1]]);
        let flipped = shapes.map(|shape| {
            isolated(60)
                .with(shape.edges.iter().map(|&(u, v, w)| (59 - u, 59 - v, w)))
                .graph()
        });
        let flipped = learn(Dml::auto(), &[&flipped[0], &flipped[1]]);
        assert!(
            metric
                .strengths(0)
                .all(|(u, v, s)| (flipped.strength(0, 59 - u, 59 - v).unwrap() - s).abs() < 1e-10)
        );

        let twice = learn(Dml::auto(), &[&a, &a]);
        assert_close(
            &strengths(&twice, 1),
            &strengths(&learn(Dml::auto(), &[&a]), 0),
            1e-10,
        );
        assert_close(
            &twice.coupling(a.edges().next().unwrap().0, 0, 1),
            &[1.0],
            1e-10,
        );
    }
}

#[test]
fn strengths_are_the_same_when_node_numbers_share_their_low_bits() {
    let planted = Planted::new(400, 4).degree(8.0).graph().unwrap().0;
    let far = |node: u32| node % 200 + ((node / 200) << 16);
    let edges = planted.edges().map(|(u, v, w)| (far(u), far(v), w));
    let spread = Graph::from_edges(2 << 16, edges).unwrap();
    let adaptive = [64, 3].map(|size| Dml::auto().panel(size));
    for method in adaptive.into_iter().chain([Dml::attractor(0.5)]) {
        let learned = |graph| strengths(&learn(method.clone().max_iterations(3), &[graph]), 0);
        assert_close(&learned(&spread), &learned(&planted), 1e-10);
    }
}

#[test]
fn uniform_graphs_keep_full_strength_and_a_huge_hub_is_cheap() {
    for shape in [ring(9), star(7), clique(2), clique(6), star(100_000)] {
        let found = strengths(&learn(Dml::auto(), &[&shape.graph()]), 0);
        assert!(
            found.len() == shape.edges.len()
                && found.iter().all(|&s| s > 1.0 - 1e-9 || shape.nodes > 64)
        );
    }
}

#[test]
fn settings_out_of_range_are_named() {
    let graph = example_views(1);
    assert_refused(Dml::attractor(1.5).fit(&graph), &["`cohesion` is 1.5"]);
    assert_refused(Dml::auto().panel(0).fit(&graph), &["`panel` is 0"]);
    assert_refused(
        Dml::auto().tolerance(0.0).fit(&graph),
        &["`tolerance` is 0"],
    );
    assert_refused(
        Dml::new(3).fit(&(clique(2) + isolated(5)).graph()),
        &["`k` is 3", "nodes with an edge"],
    );
}
