//! Every setting at its extremes gives an answer or an error, and never a panic, a hang or a NaN.

use partita::generate::{BlockModel, Planted, PlantedGroups, blobs};
use partita::prelude::*;
use partita::{
    Components, Eigensolver, Laplacian, Membership, TreeMeasure, nearest_neighbor_graph,
};

use crate::relational::department;
use crate::shapes::*;

const REALS: [f64; 11] = [
    f64::NAN,
    f64::NEG_INFINITY,
    f64::MIN,
    -1.0,
    -5e-324,
    0.0,
    5e-324,
    1e-300,
    1.0,
    f64::MAX,
    f64::INFINITY,
];
const COUNTS: [usize; 4] = [0, 1, 1 << 40, usize::MAX];

#[track_caller]
fn survives<I, M: Partitioner<I, Output: std::fmt::Debug>>(
    input: &I,
    methods: impl IntoIterator<Item = M>,
) {
    for method in methods {
        println!("{method:?}");
        if let Ok(fit) = method.fit(input) {
            assert!(
                !["NaN", "inf"]
                    .iter()
                    .any(|bad| format!("{fit:?}").contains(bad)),
                "{method:?}: {fit:?}"
            );
        }
    }
}

/// A dense solve and an iterative one.
fn inputs() -> impl Iterator<Item = (MultiViewGraph, SignedGraph, StarGraph)> {
    [30, 240].into_iter().map(|nodes| {
        let model = BlockModel::new(nodes, 3)
            .layer_of_degree(8.0, 9.0)
            .layer_of_degree(6.0, 0.3);
        let views = model.multiview().unwrap();
        let star = StarGraph::new(
            views
                .views()
                .iter()
                .map(|view| BipartiteGraph::from_matrix(&view.adjacency()).unwrap()),
        );
        (views, model.signed().unwrap(), star.unwrap())
    })
}

#[test]
fn real_settings() {
    for ((views, signed, star), x) in inputs().flat_map(|inputs| REALS.map(|x| (inputs.clone(), x)))
    {
        let (solver, mean, groups) = (
            Eigensolver::new().tolerance(x),
            PowerMean::new(3),
            OverlappingGroups::new(3),
        );
        survives(
            &views.views()[0],
            [
                Spectral::new(3).regularization(x),
                Spectral::paper(3).regularization(x),
                Spectral::paper(3).solver(solver.clone()),
            ],
        );
        survives(&views, [Leiden::new().resolution(x)]);
        let means = [
            mean.clone().power(x),
            mean.clone().shift(x),
            mean.clone().regularization(x),
            mean.weights([x, 1.0]),
            PowerMean::paper(3).shift(x),
            PowerMean::paper(3).solver(solver),
        ];
        survives(&views, means.clone());
        survives(&signed, means);
        survives(
            &views,
            [
                Dml::auto().resolution(x),
                Dml::new(3).tolerance(x),
                Dml::attractor(x),
            ],
        );
        survives(
            &star,
            [
                Cgbc::new(3).beta([x, 1.0]),
                Cgbc::paper(3).beta([x, 1.0]),
                Cgbc::paper(2).tolerance(x),
            ],
        );
        survives(
            &star.relations()[0],
            [
                groups.clone().alpha(x),
                groups.clone().tolerance(x),
                groups.membership(Membership::Strength(x)),
            ],
        );
        survives(
            &department(),
            [Recent::new(2)
                .measure(TreeMeasure::new().weights(Components::new([x, 1.0, x, 0.0, 0.0])))],
        );
        survives(
            &blocks(2, 0.1),
            [
                KMeans::new(2).tolerance(x),
                KMeans::new(2).weights([x, 1.0, 1.0, 1.0, x, x, 1.0, 1.0]),
            ],
        );
        _ = Laplacian::Regularized(x).matrix(&views.views()[0]);
    }
}

#[test]
fn whole_settings() {
    for ((views, _, star), n) in inputs().flat_map(|inputs| COUNTS.map(|n| (inputs.clone(), n))) {
        let (solver, groups) = (Eigensolver::new(), OverlappingGroups::new(3));
        let solvers = [
            solver.clone().max_iterations(n),
            solver.clone().dense_limit(n),
            solver.memory_limit(n as u64),
        ];
        survives(
            &views.views()[0],
            solvers.map(|solver| Spectral::paper(3).solver(solver)),
        );
        survives(
            &views.views()[0],
            [Spectral::auto().max_k(n), Spectral::new(3).seed(n as u64)],
        );
        survives(
            &views,
            [Dml::new(3).panel(n), Dml::new(3).max_iterations(n)],
        );
        survives(&star.relations()[0], [Cocluster::new(3).col_k(n)]);
        survives(
            &star.relations()[0],
            [
                groups.clone().dimensions(n),
                groups.clone().sweeps(n),
                groups.max_iterations(n),
            ],
        );
        let measures = [
            TreeMeasure::new().depth(n),
            TreeMeasure::paper().memory_limit(n as u64),
        ];
        survives(
            &department(),
            measures
                .map(|measure| Recent::new(2).measure(measure))
                .into_iter()
                .chain([Recent::new(2).learn_weights(n)]),
        );
        survives(
            &blocks(2, 0.1),
            [KMeans::new(2).starts(n), KMeans::new(2).max_iterations(n)],
        );
    }
}

#[test]
fn absurd_sizes_are_refused_before_anything_is_allocated() {
    for n in [1 << 40, usize::MAX] {
        assert!(
            Graph::from_edges(n, []).is_err()
                && SignedGraph::from_edges(n, []).is_err()
                && BipartiteGraph::from_edges(1, n, []).is_err()
        );
        assert!(MultiViewGraph::from_edges(1, n, []).is_err() && Cover::new(1, n, []).is_err());
        assert!(
            Planted::new(n, 2).graph().is_err()
                && PlantedGroups::new(n, n, 2).graph().is_err()
                && blobs(n, n, 2, 1.0, 0).is_err()
        );
        assert!(
            BlockModel::new(n, 2).layer(0.0, 0.0).multiview().is_err()
                && partita::Dissimilarity::from_fn(n, |_, _| 0.0).is_err()
        );
        assert!(nearest_neighbor_graph(blocks(2, 0.1).view(), n).is_err());
    }
}
