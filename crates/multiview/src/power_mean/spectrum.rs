//! The lowest eigenpairs of a power mean, by whichever route suits the power and the size.

use partita_core::ndarray::{Array1, Array2, Axis, s};
use partita_core::toolkit::{Block, Ritz, embedding_goal, ensure, report};
use partita_core::{Eigenpairs, Eigensolver, End, Monitor, Operator, Result, Stage};

use super::operator::{MeanOperator, Term};
use super::scalar::Gain;

/// The error of the polynomials that is enough for labels. It is absolute: relative to the largest
/// gain it would drown the wanted eigenvalues.
const LABEL_ERROR: f64 = 0.03;

/// What rounding costs a polynomial in each precision, relative to the largest gain.
const SINGLE_ERROR: f64 = 1e-6;
const DOUBLE_ERROR: f64 = 1e-15;

/// Two digits are left between what is asked for and what can be reached.
const SLACK: f64 = 100.0;

/// Up to this size, decomposing each layer beats accurate polynomials.
const SMALL: usize = 200;

/// Up to this size, it is the way out when polynomials fail.
const DENSE: usize = 3000;

/// Higher powers crowd the wanted eigenvalues so that iterations crawl.
const CROWDING_POWER: f64 = 5.0;

/// One eigenproblem.
#[derive(Clone, Copy)]
pub(super) struct Spectrum<'a> {
    pub(super) terms: &'a [Term],
    pub(super) gain: Gain,
    pub(super) solver: &'a Eigensolver,
    pub(super) monitor: Monitor<'a>,
}

impl Spectrum<'_> {
    fn dim(self) -> usize {
        self.terms[0].matrix.dim()
    }

    /// The largest magnitude of the gain, which decides how many digits the wanted values keep.
    fn range(self) -> f64 {
        self.terms
            .iter()
            .flat_map(|term| [term.radius, -term.radius])
            .map(|s| self.gain.at(s).abs())
            .fold(1.0, f64::max)
    }

    /// A block of the operator's leading pairs, good enough for labels. Its values are gains, or
    /// minus the eigenvalues where no gain exists; the second result has the eigenvalues.
    pub(super) fn rough(
        self,
        count: usize,
        patience: usize,
        start: Option<Block<f32>>,
    ) -> Result<(Ritz<f32>, Vec<f64>)> {
        let fits_single = self.gain.power.is_finite()
            && self.gain.power <= CROWDING_POWER
            && SINGLE_ERROR * self.range() <= LABEL_ERROR;
        if fits_single && let Some(operator) = MeanOperator::new(self.terms, self.gain, LABEL_ERROR)
        {
            let mut goal = embedding_goal(count, self.dim());
            goal.budget *= patience;
            let ritz: Ritz<f32> = self.solver.iterate(&operator, goal, start, self.monitor)?;
            let eigenvalues = ritz.values[..count]
                .iter()
                .map(|&gain| self.gain.eigenvalue(gain))
                .collect();
            return Ok((ritz, eigenvalues));
        }
        let Eigenpairs {
            values,
            vectors,
            residuals,
            converged,
            iterations,
            ..
        } = self.lowest(count)?;
        let (vectors, negated) = (
            Block::from_array(vectors.view()),
            values.iter().map(|value| -value).collect(),
        );
        Ok((
            Ritz {
                values: negated,
                residuals,
                vectors,
                converged,
                abandoned: false,
                iterations,
            },
            values,
        ))
    }

    /// The `count` lowest eigenpairs of the mean, at the solver's accuracy.
    pub(super) fn lowest(self, count: usize) -> Result<Eigenpairs> {
        let Gain { power, shift } = self.gain;
        if power.is_infinite() {
            return self.limit(count);
        }
        let range = self.range();
        let cure = format_args!(
            "one nearer 0, which with the shift {shift} loses every digit; a larger shift or an infinite power also works"
        );
        ensure(DOUBLE_ERROR * range <= LABEL_ERROR, "power", power, cure)?;
        let tolerance = self.solver.current_tolerance();
        let error = tolerance.max(SLACK * DOUBLE_ERROR * range).min(LABEL_ERROR);
        let wants_dense = self.dim() <= SMALL || power > CROWDING_POWER && self.dim() <= DENSE;
        let mut pairs = match (!wants_dense)
            .then(|| MeanOperator::new(self.terms, self.gain, error))
            .flatten()
        {
            // The solver's tolerance is relative to the range, and the wanted values lie far below it.
            Some(operator) => {
                let solver = self
                    .solver
                    .clone()
                    .tolerance(tolerance.min((SLACK * tolerance / range).max(10.0 * DOUBLE_ERROR)));
                solver.solve(&operator, count, End::Largest, self.monitor)?
            }
            None => {
                let cure = format_args!(
                    "at least 0.01, or some regularization, for the power {power} on more than {DENSE} nodes"
                );
                ensure(self.dim() <= DENSE, "shift", shift, cure)?;
                let (gains, vectors) = self.solver.dense(self.dense_sum()?.view())?;
                Eigenpairs::exact(
                    gains[..count].to_vec(),
                    vectors.slice(s![.., ..count]).to_owned(),
                )
            }
        };
        pairs
            .values
            .iter_mut()
            .for_each(|value| *value = self.gain.eigenvalue(*value));
        Ok(pairs)
    }

    fn decompose(self, term: &Term) -> Result<(Vec<f64>, Array2<f64>)> {
        report(self.monitor, Stage::Eigenvectors, 0)?;
        self.solver.dense(term.matrix.to_sparse().to_dense().view())
    }

    /// `Σ w·g(S)`, by its definition.
    pub(super) fn dense_sum(self) -> Result<Array2<f64>> {
        let mut sum = Array2::zeros((self.dim(), self.dim()));
        for term in self.terms {
            let (values, vectors) = self.decompose(term)?;
            let gains: Array1<f64> = values
                .iter()
                .map(|&s| term.weight * self.gain.at(s))
                .collect();
            sum += &(&vectors * &gains).dot(&vectors.t());
        }
        Ok(sum)
    }

    /// The limits are no entrywise minimum or maximum. The eigenpairs of all layers are taken from
    /// that end of the spectrum inwards, each made orthogonal to those before; the ones that
    /// survive are the limit's. For −∞ the lowest of each layer suffice.
    fn limit(self, count: usize) -> Result<Eigenpairs> {
        let (n, is_minimum) = (self.dim(), self.gain.power < 0.0);
        ensure(
            is_minimum || n <= DENSE,
            "power",
            self.gain.power,
            format_args!("a finite one on more than {DENSE} nodes"),
        )?;
        let (mut pool, mut converged) = (Vec::new(), true);
        for term in self.terms {
            let (values, vectors) = if is_minimum && n > SMALL {
                let pairs = self.solver.clone().tolerance(1e-12).solve(
                    &term.matrix,
                    count,
                    End::Largest,
                    self.monitor,
                )?;
                converged &= pairs.converged;
                (pairs.values, pairs.vectors)
            } else {
                self.decompose(term)?
            };
            let eigenvalues = values
                .into_iter()
                .map(|s| (1.0 - s).max(0.0) + self.gain.shift);
            pool.extend(
                eigenvalues.zip(
                    vectors
                        .columns()
                        .into_iter()
                        .map(|column| column.to_owned()),
                ),
            );
        }
        pool.sort_by(|a, b| {
            if is_minimum {
                a.0.total_cmp(&b.0)
            } else {
                b.0.total_cmp(&a.0)
            }
        });
        let (mut values, mut basis) = (Vec::new(), Array2::zeros((0, n)));
        for (value, mut vector) in pool {
            if values.len() == if is_minimum { count } else { n } {
                break;
            }
            report(self.monitor, Stage::Eigenvectors, 1)?;
            for _ in 0..2 {
                vector -= &basis.t().dot(&basis.dot(&vector));
            }
            let length = vector.dot(&vector).sqrt();
            if length > 1e-8 {
                values.push(value);
                basis
                    .push_row((vector / length).view())
                    .expect("all vectors have one length");
            }
        }
        if !is_minimum {
            values.reverse();
            basis.invert_axis(Axis(0));
        }
        let mut pairs = Eigenpairs::exact(
            values[..count].to_vec(),
            basis.slice(s![..count, ..]).t().to_owned(),
        );
        pairs.converged = converged;
        Ok(pairs)
    }
}
