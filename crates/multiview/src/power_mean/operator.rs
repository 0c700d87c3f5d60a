//! The power mean without its matrix: a polynomial in each sparse layer.

use partita_core::toolkit::{Layer, regularized_adjacency};
use partita_core::{Operator, Panel, Real, ScaledMatrix, Scratch, Step};

use super::scalar::Gain;
use crate::polynomial::Polynomial;

/// A layer's `S = ±(D + τ)^-½·W·(D + τ)^-½`, with its share of the mean.
#[derive(Debug)]
pub(super) struct Term {
    pub(super) matrix: ScaledMatrix,
    pub(super) weight: f64,
    /// No eigenvalue of `S` is larger in magnitude.
    pub(super) radius: f64,
}

impl Term {
    /// One `τ` serves all layers, or a sparse layer of noise would win the eigenvectors. It is
    /// `regularization` times their mean degree.
    pub(super) fn all(layers: &[Layer], regularization: f64) -> Vec<Self> {
        let degrees = layers
            .iter()
            .map(|layer| layer.volume() / layer.degrees.len() as f64);
        let tau = (regularization * degrees.sum::<f64>() / layers.len() as f64).min(1e100);
        let total: f64 = layers.iter().map(|layer| layer.weight).sum();
        let term = |layer: &Layer| {
            let matrix =
                regularized_adjacency(&layer.graph, &layer.degrees, tau).times(layer.sign.factor());
            let radius = matrix.bounds().map_or(1.0, |(_, high)| high).max(1e-6);
            Self {
                matrix,
                weight: layer.weight / total,
                radius,
            }
        };
        layers.iter().map(term).collect()
    }
}

/// `Σ w·g(S)` to within a given error. The degrees are fixed, so it is exactly linear and
/// symmetric.
#[derive(Debug)]
pub(super) struct MeanOperator<'a> {
    terms: &'a [Term],
    form: Form,
    bounds: (f64, f64),
}

#[derive(Debug)]
enum Form {
    /// At `p = 1`, `g` is the identity and the sum is one sparse matrix.
    Average(ScaledMatrix),
    /// One for each term.
    Polynomials(Vec<Polynomial>),
}

impl<'a> MeanOperator<'a> {
    /// Returns `None` if a layer needs too high a degree.
    pub(super) fn new(terms: &'a [Term], gain: Gain, error: f64) -> Option<Self> {
        let fit = |term: &Term| Polynomial::fit(|s| gain.at(s), term.radius, error * term.radius);
        let form = match gain.power {
            1.0 => Form::Average(ScaledMatrix::sum(
                terms.iter().map(|term| (term.weight, &term.matrix)),
            )),
            _ => Form::Polynomials(terms.iter().map(fit).collect::<Option<_>>()?),
        };
        let end = |side: f64| {
            terms
                .iter()
                .map(|term| {
                    term.weight * (gain.at(side * term.radius) + side * error * term.radius)
                })
                .sum()
        };
        Some(Self {
            terms,
            form,
            bounds: (end(-1.0), end(1.0)),
        })
    }
}

impl Operator for MeanOperator<'_> {
    fn dim(&self) -> usize {
        self.terms[0].matrix.dim()
    }

    fn apply<T: Real>(&self, x: &Panel<T>, y: &mut Panel<T>, step: Step, scratch: &mut Scratch<T>) {
        let polynomials = match &self.form {
            Form::Average(matrix) => return matrix.apply(x, y, step, scratch),
            Form::Polynomials(polynomials) => polynomials,
        };
        let mut rest = step;
        for (term, polynomial) in self.terms.iter().zip(polynomials) {
            polynomial.apply(
                &term.matrix,
                x,
                y,
                Step {
                    alpha: step.alpha * term.weight,
                    ..rest
                },
                scratch,
            );
            rest = Step {
                beta: 0.0,
                gamma: 1.0,
                ..step
            };
        }
    }

    fn bounds(&self) -> Option<(f64, f64)> {
        Some(self.bounds)
    }
}

#[cfg(test)]
mod tests {
    use partita_core::Eigensolver;
    use partita_core::ndarray::Array2;
    use partita_core::toolkit::{Block, UNWATCHED};

    use super::super::spectrum::Spectrum;
    use super::*;
    use crate::BlockModel;
    use crate::signed_layers::signed_layers;

    #[test]
    fn the_operator_is_symmetric_and_within_its_error_of_the_dense_definition() {
        let n = 40;
        let graph = BlockModel::new(n, 2)
            .layer(0.4, 0.1)
            .layer(0.05, 0.2)
            .signed()
            .unwrap();
        let terms = Term::all(&signed_layers(&graph, Clone::clone).unwrap().0, 0.3);
        let solver = Eigensolver::new();
        for (power, error) in [
            (-10.0, 0.03),
            (-10.0, 1e-8),
            (-0.5, 1e-5),
            (0.0, 1e-8),
            (1.0, 1e-8),
            (2.0, 1e-8),
            (3.0, 1e-8),
        ] {
            let gain = Gain { power, shift: 0.7 };
            let operator = MeanOperator::new(&terms, gain, error).unwrap();
            let identity = Block::<f64>::from_array(Array2::eye(n).view());
            let mut image = identity.clone();
            for (x, y) in identity.panels().iter().zip(image.panels_mut()) {
                operator.apply(
                    x,
                    y,
                    Step {
                        alpha: 2.0,
                        beta: 3.0,
                        gamma: -3.0,
                    },
                    &mut Scratch::default(),
                );
            }
            let fast = image.to_array(n) / 2.0;
            let dense = Spectrum {
                terms: &terms,
                gain,
                solver: &solver,
                monitor: UNWATCHED,
            }
            .dense_sum()
            .unwrap();
            assert!(
                (&fast - &fast.t())
                    .iter()
                    .all(|difference| difference.abs() < 1e-12)
            );
            assert!(
                solver
                    .dense((fast - dense).view())
                    .unwrap()
                    .0
                    .iter()
                    .all(|value| value.abs() <= error)
            );
        }
    }
}
