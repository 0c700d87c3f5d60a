//! SPONGE's generalised eigenproblem as an ordinary one.
//!
//! Both forms ask for the lowest `λ` of `A·x = λ·B·x`. `B` can be singular, but after scaling
//! `C = A + B` is `2I − T` with `‖T‖ ≤ 1`. So we solve `A·x = ν·C·x`, where `ν = λ/(1 + λ)`, as the
//! eigenproblem of `C^-½·A·C^-½`, with `C^-½` a short polynomial in `T`. This reduction is ours.

use partita_core::ndarray::{Array1, Axis};
use partita_core::toolkit::{Block, Csr, Layer, inverse_roots};
use partita_core::{
    Eigenpairs, Eigensolver, End, Monitor, Operator, Panel, Real, Result, ScaledMatrix, Scratch,
    Step,
};

use crate::polynomial::Polynomial;

pub(crate) struct Pencil {
    a: ScaledMatrix,
    t: ScaledMatrix,
    inverse_root: Polynomial,
    /// Takes a solution of the scaled problem to one of the original.
    row_scales: Vec<f64>,
}

impl Pencil {
    /// `(L⁺ + D⁻)·x = λ·(L⁻ + D⁺)·x`, scaled by the total degrees.
    pub(crate) fn plain(layers: &[Layer], degrees: &[f64], error: f64) -> Self {
        let roots = inverse_roots(degrees, 0.0);
        let [positive, negative] =
            [0, 1].map(|t| layers[t].graph.scaled(&roots, &roots, |weight| weight));
        Self::new(&positive, &negative, roots, error)
    }

    /// `(L⁺_sym + I)·x = λ·(L⁻_sym + I)·x`, divided by 2.
    pub(crate) fn symmetric(layers: &[Layer], error: f64) -> Self {
        let [positive, negative] = [0, 1].map(|t| {
            let roots = inverse_roots(&layers[t].degrees, 0.0);
            layers[t]
                .graph
                .scaled(&roots, &roots, |weight| weight / 2.0)
        });
        Self::new(
            &positive,
            &negative,
            vec![0.5f64.sqrt(); positive.row_count()],
            error,
        )
    }

    /// The pencil `A = I − positive`, `B = I − negative`.
    fn new(positive: &Csr, negative: &Csr, row_scales: Vec<f64>, error: f64) -> Self {
        let ones = || vec![1.0; row_scales.len()];
        let a = ScaledMatrix::new(positive.clone(), vec![-1.0; row_scales.len()], ones())
            .plus_diagonal(ones());
        let t = ScaledMatrix::new(
            Csr::weighted_sum(&[(1.0, positive), (1.0, negative)]),
            ones(),
            ones(),
        );
        let inverse_root = Polynomial::fit(
            |t| (2.0 - t).sqrt().recip(),
            1.0,
            (0.1 * error).clamp(1e-13, 1e-3),
        );
        Self {
            a,
            t,
            inverse_root: inverse_root.expect("the function is smooth"),
            row_scales,
        }
    }

    /// The lowest `λ`, each with its `x` scaled to `xᵀBx = 1` and then divided by `λ`.
    pub(crate) fn lowest(
        &self,
        count: usize,
        solver: &Eigensolver,
        monitor: Monitor<'_>,
    ) -> Result<Eigenpairs> {
        let mut pairs = solver.solve(self, count, End::Smallest, monitor)?;
        let solutions = Block::<f64>::from_array(pairs.vectors.view());
        let mut x = solutions.clone();
        for (u, x) in solutions.panels().iter().zip(x.panels_mut()) {
            self.inverse_root
                .apply(&self.t, u, x, Step::PLAIN, &mut Scratch::default());
        }
        // A graph with one sign only has λ = 0 or λ = ∞.
        let nu: Array1<f64> = pairs
            .values
            .iter()
            .map(|nu| nu.clamp(1e-9, 1.0 - 1e-9))
            .collect();
        let lambda = &nu / (1.0 - &nu);
        let by_row = Array1::from(self.row_scales.clone()).insert_axis(Axis(1));
        pairs.vectors = x.to_array(count) * by_row / ((1.0 - nu).sqrt() * &lambda);
        pairs.values = lambda.to_vec();
        Ok(pairs)
    }
}

impl Operator for Pencil {
    fn dim(&self) -> usize {
        self.row_scales.len()
    }

    fn apply<T: Real>(&self, x: &Panel<T>, y: &mut Panel<T>, step: Step, scratch: &mut Scratch<T>) {
        let (mut inner, mut outer) = (scratch.take(x.len()), scratch.take(x.len()));
        self.inverse_root
            .apply(&self.t, x, &mut inner, Step::PLAIN, scratch);
        self.a.multiply(1.0, &inner, &[], 0.0, &mut outer);
        self.inverse_root
            .apply(&self.t, &outer, y, Step { beta: 0.0, ..step }, scratch);
        y.combine([(step.beta, x)], 1.0);
        scratch.give(inner);
        scratch.give(outer);
    }

    fn bounds(&self) -> Option<(f64, f64)> {
        Some((-0.01, 1.01))
    }
}
