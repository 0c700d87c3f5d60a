//! Eigenvalues and singular values, by the dense path and by the iterative one.

use std::f64::consts::PI;

use partita::generate::{Planted, blobs};
use partita::ndarray::{Array1, Array2};
use partita::{
    Eigenpairs, Eigensolver, FnOperator, Laplacian, Operator, ScaledMatrix, Stage, Warning,
};

use crate::shapes::*;

fn iterative(seed: u64) -> Eigensolver {
    Eigensolver::new().dense_limit(0).seed(seed)
}

fn solvers() -> impl Iterator<Item = Eigensolver> {
    SEEDS.map(iterative).chain([Eigensolver::new()])
}

#[track_caller]
fn assert_orthonormal(vectors: &Array2<f64>) {
    assert_close(
        &vectors.t().dot(vectors),
        Array2::eye(vectors.ncols()).as_slice().unwrap(),
        1e-8,
    );
}

#[track_caller]
fn lowest_are(operator: &impl Operator, expected: &[f64]) -> Vec<Eigenpairs> {
    let all: Vec<_> = solvers()
        .map(|solver| solver.smallest(operator, expected.len()).unwrap())
        .collect();
    for pairs in &all {
        assert!(pairs.converged, "{:?}", pairs.residuals);
        assert_close(&pairs.values, expected, 1e-8);
        assert_orthonormal(&pairs.vectors);
    }
    all
}

#[track_caller]
fn spectrum_starts(shape: &Shape, expected: &[f64]) {
    let matrix = Laplacian::Symmetric.matrix(&shape.graph()).unwrap();
    for pairs in lowest_are(
        &Laplacian::Symmetric.operator(&shape.graph()).unwrap(),
        expected,
    ) {
        let residuals = &matrix * &pairs.vectors - &pairs.vectors * &Array1::from(pairs.values);
        let lengths: Vec<f64> = residuals
            .columns()
            .into_iter()
            .map(|r| r.dot(&r).sqrt())
            .collect();
        assert_close(&pairs.residuals, &lengths, 1e-12);
    }
}

#[test]
fn a_whole_spectrum_can_be_asked_for() {
    let expected = [
        0.0,
        0.072600582465,
        1.05,
        1.25,
        1.25,
        1.25,
        1.25,
        1.25,
        1.25,
        1.377399417535,
    ];
    spectrum_starts(&barbell(5), &expected);
}

#[test]
fn every_copy_of_a_repeated_eigenvalue_is_found() {
    let after_zero = |value: f64, copies: usize| [vec![0.0], vec![value; copies]].concat();
    spectrum_starts(
        &Shape::of(256, |u, v| (u ^ v).is_power_of_two()),
        &after_zero(0.25, 8),
    );
    let torus = isolated(400).with((0..400).flat_map(|i| {
        [
            (i, (i + 20) % 400, 1.0),
            (i, i / 20 * 20 + (i + 1) % 20, 1.0),
        ]
    }));
    spectrum_starts(&torus, &after_zero(0.024471741852, 4));
    spectrum_starts(&ring(25).copies(40), &[0.0; 40]);
}

#[test]
fn a_request_may_end_inside_a_repeated_eigenvalue() {
    spectrum_starts(
        &ring(60),
        &[0.0, 0.005478104632, 0.005478104632, 0.021852399266],
    );
    spectrum_starts(&clique(12), &[0.0, 12.0 / 11.0, 12.0 / 11.0]);
    spectrum_starts(&star(20), &[0.0, 1.0, 1.0]);
    spectrum_starts(&star(3000), &[0.0, 1.0, 1.0]);
    spectrum_starts(&ring(10).copies(200), &[0.0; 3]);
}

#[test]
fn tiny_gaps_are_resolved_or_reported() {
    spectrum_starts(&path(1000), &[0.0, 1.0 - (PI / 999.0).cos()]);
    let operator = Laplacian::Symmetric.operator(&path(1000).graph()).unwrap();
    let short = Eigensolver::new()
        .max_iterations(2)
        .smallest(&operator, 2)
        .unwrap();
    assert!(!short.converged);
    let warnings = short.diagnostics().warnings;
    std::assert_matches!(
        warnings[..],
        [Warning::NotConverged {
            stage: Stage::Eigenvectors,
            iterations: 2,
            ..
        }]
    );
}

#[test]
fn operators_without_bounds_work_at_any_scale() {
    lowest_are(
        &FnOperator::new(100, |x, y| y.copy_from_slice(x)),
        &[1.0; 3],
    );
    lowest_are(&FnOperator::new(50, |_, _| {}), &[0.0; 3]);
    for scale in [1e-150, 1e150] {
        let diagonal = FnOperator::new(200, |x, y| {
            (0..200).for_each(|i| y[i] = scale * (i as f64 - 50.0) * x[i])
        });
        let top = Eigensolver::new().largest(&diagonal, 2).unwrap().values;
        assert_close(&[top[0] / scale, top[1] / scale], &[149.0, 148.0], 1e-6);
    }
    assert_refused(
        Eigensolver::new().largest(&FnOperator::new(200, |_, y| y.fill(f64::NAN)), 2),
        &["not finite"],
    );
}

#[test]
fn an_outlying_eigenvalue_at_the_far_end_does_no_harm() {
    for outlier in [-1.05, -1.3, -30.0] {
        let entry = |i: usize| {
            if i == 0 {
                outlier
            } else {
                (i as f64 / 2500.0 - 1.0).min(0.9) + f64::from(i > 4997) * 0.1
            }
        };
        let diagonal = FnOperator::new(5000, |x, y| (0..5000).for_each(|i| y[i] = entry(i) * x[i]));
        let pairs = Eigensolver::new().largest(&diagonal, 2).unwrap();
        assert!(pairs.converged);
        assert_close(&pairs.values, &[1.0, 1.0], 1e-8);
    }
}

#[test]
fn the_iteration_matches_the_dense_solver_on_random_matrices() {
    for seed in SEEDS {
        let (graph, _) = Planted::new(150, 3)
            .degree(5.0)
            .skew(0.6)
            .seed(seed)
            .graph()
            .unwrap();
        let operator = ScaledMatrix::from_symmetric(&graph.adjacency()).unwrap();
        let k = 1 + 3 * seed as usize;
        let dense = Eigensolver::new()
            .dense_limit(150)
            .largest(&operator, k)
            .unwrap();
        assert_close(
            &iterative(seed).largest(&operator, k).unwrap().values,
            &dense.values,
            1e-8,
        );
    }
}

#[test]
fn the_svd_handles_full_and_deficient_rank() {
    for solver in solvers() {
        let svd = solver.svd(&Array2::ones((6, 4)), 4).unwrap();
        assert_close(&svd.values, &[24f64.sqrt(), 0.0, 0.0, 0.0], 1e-7);
        assert_orthonormal(&svd.left);
        assert_orthonormal(&svd.right);
    }
}

#[test]
fn singular_triplets_satisfy_their_equations() {
    let tall = blobs(300, 90, 4, 0.5, 1).unwrap().0;
    for matrix in [tall.view(), tall.t()] {
        let svd = iterative(0).svd(&matrix, 6).unwrap();
        let exact = Eigensolver::new().dense_limit(90).svd(&matrix, 6).unwrap();
        assert!(svd.converged);
        assert_close(&svd.values, &exact.values, 1e-7);
        let error = matrix.t().dot(&svd.left) - &svd.right * &Array1::from(svd.values.clone());
        assert!(error.iter().all(|error| error.abs() < 1e-7 * svd.values[0]));
    }
}

#[test]
fn a_solve_past_the_memory_limit_is_refused() {
    let operator = Laplacian::Symmetric.operator(&path(1000).graph()).unwrap();
    assert_refused(
        Eigensolver::new().memory_limit(1000).smallest(&operator, 2),
        &["448000 bytes", "1000"],
    );
}

#[test]
fn eigenvalues_below_the_bulk_do_not_pass_for_the_largest() {
    // Nearly bipartite: one eigenvalue lies close to −1, far outside the semicircle.
    let graph = partita::generate::BlockModel::new(6000, 2)
        .layer_of_degree(30.0, 0.02)
        .multiview()
        .unwrap();
    let laplacian = Laplacian::Symmetric.operator(&graph.views()[0]).unwrap();
    let unbounded = partita::ScaledMatrix::from_symmetric(
        &Laplacian::Symmetric.matrix(&graph.views()[0]).unwrap(),
    )
    .unwrap();
    let [fast, plain] =
        [laplacian, unbounded].map(|operator| Eigensolver::new().smallest(&operator, 2).unwrap());
    assert!(fast.converged);
    assert_close(&fast.values, &plain.values, 1e-8);
}

#[test]
fn a_loose_bound_costs_no_accuracy() {
    use partita::{Panel, Real, RectangularOperator, Scratch};
    struct Diagonal;
    impl RectangularOperator for Diagonal {
        fn shape(&self) -> (usize, usize) {
            (300, 300)
        }
        fn apply<T: Real>(&self, scale: f64, x: &Panel<T>, y: &mut Panel<T>, _: &mut Scratch<T>) {
            for (i, (x, y)) in x.iter().zip(y.iter_mut()).enumerate() {
                y.0 = x.0.map(|x| x * T::from_f64(scale / (1 + i) as f64));
            }
        }
        fn apply_transposed<T: Real>(
            &self,
            scale: f64,
            x: &Panel<T>,
            y: &mut Panel<T>,
            scratch: &mut Scratch<T>,
        ) {
            self.apply(scale, x, y, scratch);
        }
        fn norm_bound(&self) -> f64 {
            1e5
        }
    }
    let svd = iterative(0)
        .svd_of(&Diagonal, 2, &|_| std::ops::ControlFlow::Continue(()))
        .unwrap();
    assert_close(&svd.values, &[1.0, 0.5], 1e-8);
}
