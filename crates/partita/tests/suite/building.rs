//! Building graphs in memory.

use partita::ndarray::{Array2, ShapeBuilder, s};
use partita::prelude::*;
use partita::sprs::TriMat;
use partita::{Eigensolver, Laplacian};

use crate::shapes::*;

#[test]
fn bad_edges_are_named() {
    assert_refused(Graph::from_edges(4, [(2, 3, f64::NAN)]), &["(2, 3)", "NaN"]);
    assert_refused(
        Graph::from_edges(4, [(2, 3, f64::INFINITY)]),
        &["(2, 3)", "inf"],
    );
    assert_refused(
        Graph::from_edges(4, [(2, 3, 1e308), (3, 2, 1e308)]),
        &["(2, 3)", "inf"],
    );
    assert_refused(
        Graph::from_edges(10, [(0, 9, -1.0)]),
        &["(0, 9)", "-1", "signed"],
    );
    assert_refused(Graph::from_edges(4, [(0, 7, 1.0)]), &["7", "4 nodes"]);
    assert_refused(Graph::from_edges(usize::MAX, []), &["at most"]);
    assert_refused(
        Graph::from_matrix(&Array2::ones((3, 4))),
        &["3 rows", "4 columns"],
    );
}

#[test]
fn symmetry_is_required_up_to_rounding() {
    let graph = barbell(5).graph();
    let mut matrix = graph.adjacency().to_dense();
    let upper = Array2::from_shape_fn((10, 10), |(i, j)| if i < j { matrix[[i, j]] } else { 0.0 });
    assert_refused(
        Graph::from_matrix(&upper),
        &["(0, 1) is 1", "(1, 0) is 0", "from_directed"],
    );
    assert_eq!(Graph::from_directed(&upper), Ok(graph));
    matrix[[0, 1]] = 1.0 + 1e-15;
    let rounded = Graph::from_matrix(&matrix).unwrap().adjacency().to_dense();
    assert_eq!(rounded, rounded.t());
}

#[test]
fn repeats_add_up_in_any_order_and_zeros_are_no_edges() {
    let graph = Graph::from_edges(2, [(0, 1, 0.5), (1, 0, 1.5)]).unwrap();
    assert_eq!(graph.edges().collect::<Vec<_>>(), [(0, 1, 2.0)]);
    let sum_of = |weights: [f64; 3]| Graph::from_edges(2, weights.map(|weight| (0, 1, weight)));
    assert_eq!(sum_of([0.1, 0.2, 0.3]), sum_of([0.3, 0.2, 0.1]));
    let graph = clique(2).copies(2).with([(1, 2, 0.0)]).graph();
    assert_eq!(
        (graph.edge_count(), graph.components().cluster_count()),
        (2, 2)
    );
}

#[test]
fn every_kind_of_matrix_gives_the_same_graph() {
    let graph = example().with([(1, 1, 3.0)]).graph();
    let dense = graph.adjacency().to_dense();
    let mut triplets = TriMat::new((7, 7));
    dense
        .indexed_iter()
        .collect::<Vec<_>>()
        .into_iter()
        .rev()
        .for_each(|((i, j), &w)| triplets.add_triplet(i, j, w));
    let by_columns = Array2::from_shape_fn((7, 7).f(), |at| dense[at]);
    let spaced = Array2::from_shape_fn((14, 14), |(i, j)| dense[[i / 2, j / 2]]);
    let built = [
        Graph::from_matrix(&graph.adjacency()),
        Graph::from_matrix(&triplets),
        Graph::from_matrix(&triplets.to_csc::<usize>()),
        Graph::from_matrix(&dense.t()),
        Graph::from_matrix(&by_columns),
        Graph::from_matrix(&spaced.slice(s![..;2, ..;2])),
    ];
    assert!(built.iter().all(|other| other.as_ref() == Ok(&graph)));
}

#[test]
fn names_are_not_indices() {
    let (graph, names) = Graph::from_named_edges([("5000001", "5000000", 1.0)]).unwrap();
    assert_eq!((graph.node_count(), names.name(0)), (2, Some("5000000")));
}

#[test]
fn every_laplacian_is_its_formula_with_loops_counted_once() {
    let graph = (example() + isolated(1)).with([(0, 0, 7.0)]).graph();
    let (a, d) = (graph.adjacency().to_dense(), graph.degrees());
    assert_eq!(d[0], 9.0);
    let inverse = |x: f64| if x > 0.0 { x.recip() } else { 0.0 };
    let forms = [
        Laplacian::Combinatorial,
        Laplacian::Signless,
        Laplacian::Symmetric,
        Laplacian::SymmetricSignless,
        Laplacian::RandomWalk,
        Laplacian::Regularized(0.7),
    ];
    for form in forms {
        let literal = Array2::from_shape_fn((8, 8), |(i, j)| {
            let (one, scaled) = (f64::from(i == j), |tau: f64| {
                a[[i, j]] * inverse((d[i] + tau) * (d[j] + tau)).sqrt()
            });
            match form {
                Laplacian::Combinatorial => one * d[i] - a[[i, j]],
                Laplacian::Signless => one * d[i] + a[[i, j]],
                Laplacian::Symmetric => one - scaled(0.0),
                Laplacian::SymmetricSignless => one + scaled(0.0),
                Laplacian::Regularized(tau) => one - scaled(tau),
                _ => one - a[[i, j]] * inverse(d[i]),
            }
        });
        let literal = literal.as_slice().unwrap();
        assert_close(&form.matrix(&graph).unwrap().to_dense(), literal, 1e-13);
        assert_close(
            &form.apply(&graph, Array2::eye(8).view()).unwrap(),
            literal,
            1e-13,
        );
    }
    assert_refused(Laplacian::RandomWalk.operator(&graph), &["Symmetric"]);
    assert_refused(
        Laplacian::Combinatorial.matrix(&barbell(5).times(1e308).graph()),
        &["overflow"],
    );
    let tiny = Laplacian::Combinatorial
        .operator(&ring(300).times(1e-200).graph())
        .unwrap();
    assert_close(
        &[Eigensolver::new().largest(&tiny, 1).unwrap().values[0] * 1e200],
        &[4.0],
        1e-8,
    );
}
