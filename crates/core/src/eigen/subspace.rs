//! The two steps of a round: filtering a block, and extracting Ritz pairs from it.

use ndarray::{Array1, Array2, Axis};

use super::filter::Filter;
use super::problem::Problem;
use crate::Result;
use crate::kernel::{Block, LANES, Panel, Real, SmallMatrix};
use crate::operator::Step;
use crate::random::derive_seed;

/// The largest condition number of `XᵀX` at which Ritz pairs are extracted.
const WELL_CONDITIONED: f64 = 100.0;

/// A block `X` with what is known about it.
pub(super) struct Subspace<T: Real> {
    pub(super) vectors: Block<T>,
    /// `(Op − shift)·X`. Shifting by the top of the spectrum keeps the digits of small gaps.
    image: Block<T>,
    shift: f64,
    pub(super) values: Vec<f64>,
    pub(super) residuals: Vec<f64>,
}

impl<T: Real> Subspace<T> {
    /// Starts from `vectors`, at the cost of one product.
    pub(super) fn new(problem: &mut Problem<'_>, vectors: Block<T>) -> Result<Self> {
        let image = Block::zeros(vectors.rows(), vectors.width());
        let mut subspace = Self {
            vectors,
            image,
            shift: 0.0,
            values: Vec::new(),
            residuals: Vec::new(),
        };
        subspace.update_image(problem, 0.0)?;
        Ok(subspace)
    }

    /// Takes over the Ritz values that a solve in another precision found, and measures their residuals.
    pub(super) fn adopt(&mut self, values: Vec<f64>) {
        let shifted = Vec::from_iter(values.iter().map(|value| value - self.shift));
        self.residuals = self.vectors.residual_norms(&self.image, &shifted);
        self.values = values;
    }

    fn update_image(&mut self, problem: &mut Problem<'_>, shift: f64) -> Result<()> {
        self.shift = shift;
        let step = Step {
            beta: -shift,
            ..Step::PLAIN
        };
        let mut panels = self.vectors.panels().iter().zip(self.image.panels_mut());
        panels.try_for_each(|(x, y)| problem.apply(x, y, step))
    }

    /// The mean and the standard deviation of the spectrum, as the last panel sees it if random.
    pub(super) fn moments(&self) -> (f64, f64) {
        let last = self.vectors.panels().len() - 1;
        let (x, y) = (&self.vectors.panels()[last], &self.image.panels()[last]);
        let [xy, xx, yy] =
            Panel::dots_of([[x, y], [x, x], [y, y]]).map(|dots| dots.iter().sum::<f64>());
        (
            xy / xx + self.shift,
            (yy / xx - (xy / xx).powi(2)).max(0.0).sqrt(),
        )
    }

    /// Multiplies the block by `Op − centre`, at the cost of one product.
    pub(super) fn advance(&mut self, problem: &mut Problem<'_>, centre: f64) -> Result<()> {
        for (x, y) in self
            .vectors
            .panels_mut()
            .iter_mut()
            .zip(self.image.panels())
        {
            x.combine([(1.0, y)], self.shift - centre);
        }
        self.update_image(problem, self.shift)
    }

    /// Multiplies the block by `filter`, finishing one panel before the next to stay in cache.
    pub(super) fn filter(&mut self, problem: &mut Problem<'_>, filter: &mut Filter) -> Result<()> {
        let panels = self
            .vectors
            .panels_mut()
            .iter_mut()
            .zip(self.image.panels_mut());
        for (first, (x, y)) in (0..).step_by(LANES).zip(panels) {
            match filter.corrects {
                true => filter.correct(problem, [x, y], self.shift, &self.values[first..])?,
                false => filter.apply(problem, [x, y], self.shift)?,
            }
        }
        Ok(())
    }

    /// The Rayleigh–Ritz step: rotates the block to the best eigenvectors that it spans.
    pub(super) fn extract(&mut self, problem: &mut Problem<'_>, shift: f64) -> Result<()> {
        let whitener = self.condition(problem)?;
        self.update_image(problem, shift)?;
        let projected = whitener
            .t()
            .dot(&self.vectors.symmetric_product(&self.image))
            .dot(&whitener);
        let (shifted, rotation) = problem.solver.dense(projected.view())?;
        let rotation = SmallMatrix::new(whitener.dot(&rotation).view());
        self.vectors.rotate(&rotation);
        self.image.rotate(&rotation);
        self.residuals = self.vectors.residual_norms(&self.image, &shifted);
        self.values = shifted.iter().map(|value| value + shift).collect();
        Ok(())
    }

    /// Makes the columns clearly independent, and returns `C` such that `X·C` is orthonormal.
    fn condition(&mut self, problem: &Problem<'_>) -> Result<Array2<f64>> {
        let width = self.vectors.width();
        for attempt in 0.. {
            let gram = self.vectors.symmetric_product(&self.vectors);
            let scales = gram.diag().mapv(|square| square.max(1e-60).sqrt().recip());
            let by_row = scales.view().insert_axis(Axis(1));
            let (values, vectors) = problem.solver.dense((gram * &scales * by_row).view())?;
            let floor = T::EPSILON * values[0].max(1.0);
            let stretch: Array1<f64> = values
                .iter()
                .map(|value| value.max(floor).sqrt().recip())
                .collect();
            let whitener = vectors * &stretch * by_row;
            if values[0] < WELL_CONDITIONED * values[width - 1] || attempt == 8 {
                return Ok(whitener);
            }
            self.vectors.rotate(&SmallMatrix::new(whitener.view()));
            // Rounding errors usually grow into the lost directions; exact zeros cannot.
            let rank = values.iter().filter(|&&value| value > floor).count();
            if attempt > 0 && rank < width {
                let seed = derive_seed(problem.solver.seed, (problem.rounds << 8 | attempt) as u64);
                self.vectors.randomize_from(rank, width, seed);
            }
        }
        unreachable!("the last attempt returns")
    }

    /// Replaces the columns from `first` on by random ones, up to a width of `width`.
    pub(super) fn redraw(
        &mut self,
        problem: &mut Problem<'_>,
        first: usize,
        width: usize,
    ) -> Result<()> {
        let seed = derive_seed(problem.solver.seed, !(problem.rounds as u64));
        self.vectors.randomize_from(first, width, seed);
        if width > self.image.width() {
            self.image = Block::zeros(problem.dim, width);
        }
        problem.tolerate(0.0);
        self.extract(problem, self.shift)
    }
}
