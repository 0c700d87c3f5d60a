//! The operator as the iteration sees it: wanted end up, and scaled to a norm of about 1.

use std::any::Any;

use ndarray::Array2;

use super::{Eigensolver, End};
use crate::Result;
use crate::fit::{Monitor, Stage, report};
use crate::kernel::{Block, LANES, Panel, Real};
use crate::operator::{Operator, Scratch, Step};

/// [`Operator`] without its type parameter, so that the solver is compiled once, in this crate.
trait AnyOperator: Sync {
    fn single(&self, x: &Panel<f32>, y: &mut Panel<f32>, step: Step, scratch: &mut Scratch<f32>);
    fn double(&self, x: &Panel<f64>, y: &mut Panel<f64>, step: Step, scratch: &mut Scratch<f64>);
}

impl<O: Operator> AnyOperator for O {
    fn single(&self, x: &Panel<f32>, y: &mut Panel<f32>, step: Step, scratch: &mut Scratch<f32>) {
        self.apply(x, y, step, scratch);
    }
    fn double(&self, x: &Panel<f64>, y: &mut Panel<f64>, step: Step, scratch: &mut Scratch<f64>) {
        self.apply(x, y, step, scratch);
    }
}

/// The operator times `factor`.
pub(super) struct Problem<'a> {
    operator: &'a dyn AnyOperator,
    scratch: (Scratch<f32>, Scratch<f64>),
    monitor: Monitor<'a>,
    pub(super) solver: &'a Eigensolver,
    pub(super) dim: usize,
    pub(super) factor: f64,
    /// The operator's own bounds, times `factor`.
    pub(super) certified: Option<(f64, f64)>,
    pub(super) rounds: usize,
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        operator: &'a impl Operator,
        end: End,
        solver: &'a Eigensolver,
        monitor: Monitor<'a>,
    ) -> Self {
        let bounds = operator
            .bounds()
            .filter(|(low, high)| low < high && (high - low).is_normal());
        let norm = bounds.map_or(1.0, |(low, high)| low.abs().max(high.abs()));
        let factor = if end == End::Largest { 1.0 } else { -1.0 } / norm;
        let certified =
            bounds.map(|(a, b)| ((a * factor).min(b * factor), (a * factor).max(b * factor)));
        let (dim, scratch) = (operator.dim(), Default::default());
        Self {
            operator,
            scratch,
            monitor,
            solver,
            dim,
            factor,
            certified,
            rounds: 0,
        }
    }

    /// Lets the next products in `f32` add this share of noise to the vectors that they multiply.
    pub(super) fn tolerate(&mut self, noise: f64) {
        self.scratch.0.tolerance = noise;
    }

    /// One product, after asking the monitor whether to go on.
    pub(super) fn apply<T: Real>(
        &mut self,
        x: &Panel<T>,
        y: &mut Panel<T>,
        step: Step,
    ) -> Result<()> {
        report(self.monitor, Stage::Eigenvectors, self.rounds)?;
        let step = Step {
            alpha: step.alpha * self.factor,
            ..step
        };
        let (x, y): (&dyn Any, &mut dyn Any) = (x, y);
        if let (Some(x), Some(y)) = (x.downcast_ref(), y.downcast_mut()) {
            self.operator.single(x, y, step, &mut self.scratch.0);
        } else if let (Some(x), Some(y)) = (x.downcast_ref(), y.downcast_mut()) {
            self.operator.double(x, y, step, &mut self.scratch.1);
        }
        Ok(())
    }

    /// Writes the operator out, by applying it to the identity.
    pub(super) fn write_out(&mut self) -> Result<Array2<f64>> {
        let mut image = Block::<f64>::zeros(self.dim, self.dim);
        for (p, y) in image.panels_mut().iter_mut().enumerate() {
            let mut x = Panel::zeros(self.dim);
            for (lane, row) in x[p * LANES..].iter_mut().take(LANES).enumerate() {
                row.0[lane] = 1.0;
            }
            self.apply(&x, y, Step::PLAIN)?;
        }
        Ok(image.to_array(self.dim))
    }
}
