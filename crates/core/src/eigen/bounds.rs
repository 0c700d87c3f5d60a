//! Estimating the ends of a spectrum, for operators that state no bounds.

use ndarray::Array2;

use super::problem::Problem;
use crate::kernel::{LANES, Panel};
use crate::operator::Step;
use crate::{Error, Result};

/// Ten steps find each end to about 1% of the range.
const LANCZOS_STEPS: usize = 10;

/// What is added to each end, as a share of the range.
const MARGIN: f64 = 0.03;

/// Rescales `problem` to a norm of about 1, and returns an interval that very likely holds its
/// spectrum. Runs Lanczos on one panel, taken as a single long vector.
pub(super) fn estimate(problem: &mut Problem<'_>) -> Result<(f64, f64)> {
    let dot = |x: &Panel<f64>, y: &Panel<f64>| x.dots(y).iter().sum::<f64>();
    let (mut x, mut y) = (Panel::<f64>::zeros(problem.dim), Panel::zeros(problem.dim));
    x.randomize(0..LANES, !problem.solver.seed);
    problem.apply(&x, &mut y, Step::PLAIN)?;
    let entries = || y.iter().flat_map(|row| row.0);
    if !entries().all(f64::is_finite) {
        return Err(Error::Numerical {
            stage: "the operator",
        });
    }
    let size = entries().fold(0.0, |top, entry| entry.abs().max(top));
    if size < f64::MIN_POSITIVE {
        return Ok((-1.0, 1.0));
    }
    problem.factor /= size;

    // `x` and `y` hold the current and the previous Lanczos vector, each times its length.
    let mut tridiagonal = Array2::zeros((LANCZOS_STEPS, LANCZOS_STEPS));
    let (mut length, mut previous_length) = (dot(&x, &x).sqrt(), f64::INFINITY);
    let mut steps = 0;
    while steps < LANCZOS_STEPS && length > 1e-8 {
        let step = Step {
            alpha: 1.0 / length,
            beta: 0.0,
            gamma: -length / previous_length,
        };
        problem.apply(&x, &mut y, step)?;
        let diagonal = dot(&x, &y) / length;
        y.combine([(-diagonal / length, &x)], 1.0);
        tridiagonal[[steps, steps]] = diagonal;
        if steps > 0 {
            (
                tridiagonal[[steps, steps - 1]],
                tridiagonal[[steps - 1, steps]],
            ) = (length, length);
        }
        (previous_length, length) = (length, dot(&y, &y).sqrt());
        std::mem::swap(&mut x, &mut y);
        steps += 1;
    }
    let (values, vectors) = problem
        .solver
        .dense(tridiagonal.slice(ndarray::s![..steps, ..steps]))?;
    let residual = |j: usize| (length * vectors[[steps - 1, j]]).abs();
    let (low, high) = (
        values[steps - 1] - residual(steps - 1),
        values[0] + residual(0),
    );
    let norm = low.abs().max(high.abs());
    let margin = MARGIN * (high - low).max(1e-6 * norm);
    problem.factor /= norm;
    Ok(((low - margin) / norm, (high + margin) / norm))
}
