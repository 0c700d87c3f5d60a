//! Functions of a sparse matrix, as Chebyshev series of fixed degree.

use std::f64::consts::PI;

use partita_core::{Panel, Real, Row, ScaledMatrix, Scratch, Step};

/// Beyond this degree a dense solve, or another shift, is the better way.
const MAX_DEGREE: usize = 200;

/// Points at which a function is sampled: enough that no kept coefficient is aliased.
const SAMPLES: usize = 4 * MAX_DEGREE;

/// A polynomial `Σ c_j·T_j(x/radius)` of degree 1 or more.
#[derive(Clone, Debug)]
pub(crate) struct Polynomial {
    coefficients: Vec<f64>,
    radius: f64,
}

impl Polynomial {
    /// The shortest series within `error` of `function` from `−radius` to `radius`, if there is
    /// one of moderate degree.
    pub(crate) fn fit(function: impl Fn(f64) -> f64, radius: f64, error: f64) -> Option<Self> {
        // Smooth functions need few samples, and on small graphs the fit is most of the work.
        [32, 128, SAMPLES].into_iter().find_map(|samples| {
            let cosines: Vec<f64> = (0..4 * samples)
                .map(|i| (PI * i as f64 / (2 * samples) as f64).cos())
                .collect();
            let chebyshev = |j: usize, i: usize| cosines[j * (2 * i + 1) % (4 * samples)];
            let values: Vec<f64> = (0..samples)
                .map(|i| function(radius * chebyshev(1, i)))
                .collect();
            let coefficient = |j| {
                values
                    .iter()
                    .enumerate()
                    .map(|(i, value)| value * chebyshev(j, i))
                    .sum::<f64>()
            };
            let mut coefficients: Vec<f64> = (0..samples / 2)
                .map(|j| 2.0 * coefficient(j) / samples as f64)
                .collect();
            coefficients[0] /= 2.0;
            let mut dropped = 0.0;
            let last = coefficients.iter().rposition(|c| {
                dropped += c.abs();
                dropped > error
            });
            coefficients.truncate(last.unwrap_or(0).max(1) + 1);
            (coefficients.len() <= samples / 4).then_some(Self {
                coefficients,
                radius,
            })
        })
    }

    pub(crate) fn degree(&self) -> usize {
        self.coefficients.len() - 1
    }

    /// Sets `y ← alpha·p(matrix)·x + beta·x + gamma·y` by Clenshaw's recurrence, in one pass over
    /// the matrix for each degree.
    pub(crate) fn apply<T: Real>(
        &self,
        matrix: &ScaledMatrix,
        x: &[Row<T>],
        y: &mut [Row<T>],
        step: Step,
        scratch: &mut Scratch<T>,
    ) {
        let (c, degree) = (&self.coefficients, self.degree());
        if degree == 1 {
            return matrix.multiply(
                step.alpha * c[1] / self.radius,
                x,
                &[(step.alpha * c[0] + step.beta, x)],
                step.gamma,
                y,
            );
        }
        // b_j = c_j·x + 2·matrix·b_{j+1} − b_{j+2}. The first, c_degree·x, is never stored.
        let own = |j: usize| {
            if j + 2 == degree {
                c[j] - c[degree]
            } else {
                c[j]
            }
        };
        let stored = |j: usize| if j + 2 < degree { -1.0 } else { 0.0 };
        let [mut next, mut after]: [Panel<T>; 2] = [scratch.take(x.len()), scratch.take(x.len())];
        matrix.multiply(
            2.0 * c[degree] / self.radius,
            x,
            &[(c[degree - 1], x)],
            0.0,
            &mut next,
        );
        for j in (1..degree - 1).rev() {
            matrix.multiply(
                2.0 / self.radius,
                &next,
                &[(own(j), x)],
                stored(j),
                &mut after,
            );
            std::mem::swap(&mut next, &mut after);
        }
        let terms = [
            (step.alpha * own(0) + step.beta, x),
            (step.alpha * stored(0), &after[..]),
        ];
        matrix.multiply(step.alpha / self.radius, &next, &terms, step.gamma, y);
        scratch.give(next);
        scratch.give(after);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_power_has_the_golden_coefficients() {
        let a = 1.0 + 11f64.ln();
        let fitted =
            Polynomial::fit(|s| a * (1.0 - (1.0 - s / a).powi(-10)) / -10.0, 0.8, 0.03).unwrap();
        let golden = [
            0.9145580237,
            1.9463333018,
            1.0691699008,
            0.4635756515,
            0.1693629080,
            0.0543418449,
        ];
        approx::assert_abs_diff_eq!(fitted.coefficients[..], golden[..], epsilon = 1e-9);
    }
}
