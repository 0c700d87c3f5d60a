//! Co-clustering: golden numbers, and matrices on which other tools fail.

use partita::Warning;
use partita::ndarray::{Array2, Axis, array, concatenate, s};
use partita::prelude::*;

use crate::shapes::*;

fn documents() -> BipartiteGraph {
    bipartite(&array![
        [3., 2., 0., 0.],
        [2., 3., 1., 0.],
        [1., 2., 0., 0.],
        [0., 1., 2., 3.],
        [0., 0., 3., 1.]
    ])
}

/// Asserts that the first rows and columns form `count` blocks of this shape.
#[track_caller]
fn finds_blocks(matrix: &Array2<f64>, count: usize, [height, width]: [usize; 2]) {
    for seed in SEEDS {
        let found = Cocluster::new(count)
            .seed(seed)
            .fit(&bipartite(matrix))
            .unwrap()
            .partition;
        assert_groups(&found.rows, &vec![height; count]);
        assert_groups(&found.cols, &vec![width; count]);
    }
}

#[test]
fn the_small_example_gives_the_golden_numbers() {
    let fit = Cocluster::new(2).fit(&documents()).unwrap();
    assert_close(
        &fit.diagnostics.eigenvalues,
        &[0.1610651762, 0.0178390815, 0.0062879159],
        1e-9,
    );
    let paper = Cocluster::paper(2).fit(&documents()).unwrap();
    assert_close(
        &paper.diagnostics.eigenvalues,
        &[0.8537056254f64.powi(2)],
        1e-9,
    );
    for found in [fit.partition, paper.partition] {
        assert_eq!((found.rows, found.cols), (groups(&[3, 2]), groups(&[2, 2])));
    }
    let exact = Cgbc::paper(2)
        .tolerance(1e-11)
        .optimum(&documents().into())
        .unwrap();
    assert_close([&exact.objective], &[0.1462943746], 1e-9);
}

#[test]
fn blocks_are_found_whether_or_not_they_are_connected() {
    finds_blocks(&blocks(2, 0.0), 2, [4, 3]);
    finds_blocks(&blocks(16, 0.01), 16, [4, 3]);
    finds_blocks(&blocks(30, 0.0), 30, [4, 3]);
}

#[test]
fn empty_rows_and_columns_are_listed_and_change_nothing() {
    let mut matrix = Array2::zeros((9, 7));
    matrix.slice_mut(s![..8, ..6]).assign(&blocks(2, 0.01));
    finds_blocks(&matrix, 2, [4, 3]);
    for method in [Cocluster::new(2), Cocluster::paper(2)] {
        let [padded, plain] = [&matrix, &blocks(2, 0.01)]
            .map(|matrix| method.fit(&bipartite(matrix)).unwrap().diagnostics);
        assert_warns(&padded, &Warning::IsolatedNodes { nodes: vec![8] });
        assert_warns(
            &padded,
            &Warning::IsolatedLeaves {
                relation: 0,
                nodes: vec![6],
            },
        );
        assert_close(&padded.eigenvalues, &plain.eigenvalues, 1e-9);
    }
}

#[test]
fn a_stop_word_a_heavy_row_and_private_columns_take_no_cluster() {
    finds_blocks(
        &concatenate![Axis(1), blocks(3, 0.0), Array2::from_elem((12, 1), 1000.0)],
        3,
        [4, 3],
    );
    let mut heavy = blocks(2, 0.01);
    heavy.row_mut(0).mapv_inplace(|weight| weight * 1e6);
    finds_blocks(&heavy, 2, [4, 3]);
    let specks = Array2::from_shape_fn((70, 55), |(i, j)| match (i < 60, j < 45) {
        (true, true) if i / 20 == j / 15 => 1.0,
        (true, true) => 0.01,
        (false, false) => f64::from(i - 60 == j - 45),
        _ => 0.0,
    });
    finds_blocks(&specks, 3, [20, 15]);
}

#[test]
fn a_row_and_the_column_of_its_number_are_different_things() {
    let crossed = Array2::from_shape_fn((8, 8), |(i, j)| f64::from(i / 4 != j / 4));
    let found = Cocluster::new(2)
        .fit(&bipartite(&crossed))
        .unwrap()
        .partition;
    assert_eq!(
        (found.rows, found.cols.labels()),
        (groups(&[4, 4]), &[1, 1, 1, 1, 0, 0, 0, 0][..])
    );
}

#[test]
fn limits_and_bad_entries_are_named() {
    finds_blocks(&blocks(2, 0.01), 1, [8, 6]);
    let mut matrix = blocks(2, 0.01);
    assert_refused(
        Cocluster::new(9).fit(&bipartite(&matrix)),
        &["`k` is 9", "8", "rows"],
    );
    assert_refused(
        Cocluster::new(2).col_k(7).fit(&bipartite(&matrix)),
        &["`col_k` is 7", "6"],
    );
    matrix[[2, 5]] = -5.0;
    assert_refused(BipartiteGraph::from_matrix(&matrix), &["(2, 5)", "-5"]);
}

#[test]
fn a_matrix_without_structure_says_so() {
    let fit = Cocluster::new(2)
        .fit(&bipartite(&Array2::ones((6, 4))))
        .unwrap();
    assert_warns(
        &fit.diagnostics,
        &Warning::FewerClusters {
            requested: 2,
            found: 1,
        },
    );
}

#[test]
fn a_checkerboard_has_its_own_number_of_column_clusters() {
    let pattern = array![[9., 1., 5.], [1., 9., 5.]];
    let board = Array2::from_shape_fn((20, 30), |(i, j)| pattern[[i / 10, j / 10]]);
    let found = Cocluster::new(2)
        .col_k(3)
        .fit(&bipartite(&board))
        .unwrap()
        .partition;
    assert_eq!(
        (found.rows, found.cols),
        (groups(&[10; 2]), groups(&[10; 3]))
    );
}

#[test]
fn a_band_is_cut_once() {
    let band = Array2::from_shape_fn((400, 407), |(i, j)| f64::from((i..i + 8).contains(&j)));
    for seed in SEEDS {
        let rows = Cocluster::new(2)
            .seed(seed)
            .fit(&bipartite(&band))
            .unwrap()
            .partition
            .rows;
        assert!(
            rows.labels().is_sorted() && rows.sizes()[0].abs_diff(200) < 100,
            "{rows:?}"
        );
    }
}
