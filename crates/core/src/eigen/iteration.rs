//! Steering the subspace iteration: which filter comes next, in which precision, and when to stop.

use std::any::Any;

use super::problem::Problem;
use super::subspace::{Filter, Subspace};
use super::{Eigenpairs, End, bounds};
use crate::Result;
use crate::fit::{Diagnostics, Stage};
use crate::kernel::{Block, LANES, Real};

/// The degree of the first filter, which works from a guess of the cut.
const FIRST_DEGREE: usize = 10;

/// Bounds the work of one round, and with the round limit that of a solve.
const MAX_DEGREE: usize = 1000;

/// The relative residual below which `f32` stops making progress.
const SINGLE_REACH: f64 = 3e-6;

/// How many panels a block may gain when a cluster of eigenvalues reaches past its end.
const SPARE_PANELS: usize = 8;

/// A solve on a budget is given up if it is this many times off its goal and cannot reach it.
const HOPELESS: f64 = 25.0;

/// What a solve must deliver.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// How many pairs must be accurate.
    pub wanted: usize,
    /// How many vectors the block holds.
    pub width: usize,
    /// Which end of the spectrum.
    pub end: End,
    /// What accurate means.
    pub stop: Stop,
    /// After this many products per panel, no further round starts.
    pub budget: usize,
    /// Whether to give up at once when the budget is clearly too small.
    pub impatient: bool,
}

/// A stopping rule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// Every wanted residual is at most this share of the operator's norm.
    Residual(f64),
    /// The root mean square of the wanted residuals is at most this share of the wanted values'
    /// distance to the end of the block. That is what an embedding needs, and it runs in `f32`.
    Gap(f64),
}

impl Goal {
    /// The `wanted` largest pairs of an operator of dimension `dim`, at the usual block width.
    pub fn new(wanted: usize, dim: usize, stop: Stop) -> Self {
        Self {
            wanted,
            width: block_width(wanted, dim),
            end: End::Largest,
            stop,
            budget: usize::MAX,
            impatient: true,
        }
    }
}

/// The `wanted` vectors and half as many guards, or a quarter if they are many, filled up to whole
/// panels.
pub fn block_width(wanted: usize, dim: usize) -> usize {
    let guards = wanted.div_ceil(2).clamp(4, LANES.max(wanted / 4));
    let width = (wanted + guards).next_multiple_of(LANES);
    width.min((wanted + 1).max(dim / 2)).min(dim)
}

/// A whole block of approximate eigenpairs, most extreme first.
#[derive(Clone, Debug)]
pub struct Ritz<T: Real> {
    /// The Ritz values.
    pub values: Vec<f64>,
    /// Their residuals.
    pub residuals: Vec<f64>,
    /// Their orthonormal vectors.
    pub vectors: Block<T>,
    /// Whether the goal was met.
    pub converged: bool,
    /// Whether the solve was given up so early that the vectors are little better than noise.
    pub abandoned: bool,
    /// The rounds that it took.
    pub iterations: usize,
}

impl<T: Real> Ritz<T> {
    /// The leading `k` values and how the solve ended, as a fit reports them.
    pub fn diagnostics(&self, k: usize) -> Diagnostics {
        let mut diagnostics = Diagnostics {
            eigenvalues: self.values[..k].to_vec(),
            ..Diagnostics::default()
        };
        let residual = self.residuals[..k].iter().copied().fold(0.0, f64::max);
        diagnostics.record(
            Stage::Eigenvectors,
            self.iterations,
            self.converged,
            residual,
        );
        diagnostics
    }

    /// The leading `k` pairs, each vector with its largest entry positive.
    pub fn into_pairs(self, k: usize) -> Eigenpairs {
        let mut vectors = self.vectors.to_array(k);
        let mut extremes = ndarray::Array1::<f64>::zeros(k);
        for row in vectors.rows() {
            extremes.zip_mut_with(&row, |top, &x| {
                *top = if x.abs() > top.abs() { x } else { *top }
            });
        }
        vectors *= &extremes.signum();
        let (values, residuals) = (self.values[..k].to_vec(), self.residuals[..k].to_vec());
        Eigenpairs {
            values,
            vectors,
            residuals,
            converged: self.converged,
            iterations: self.iterations,
        }
    }

    fn cast<U: Real>(self) -> Ritz<U> {
        let Self {
            values,
            residuals,
            vectors,
            converged,
            abandoned,
            iterations,
        } = self;
        let mut vectors = Some(vectors);
        let same = (&mut vectors as &mut dyn Any)
            .downcast_mut()
            .and_then(Option::take);
        let vectors = same
            .or_else(|| vectors.map(|block| block.cast()))
            .expect("one of the two holds it");
        Ritz {
            values,
            residuals,
            vectors,
            converged,
            abandoned,
            iterations,
        }
    }
}

/// The result of a solve, in the precision in which it ended.
pub(super) enum Solved {
    Single(Ritz<f32>),
    Double(Ritz<f64>),
}

impl Solved {
    pub(super) fn cast<T: Real>(self) -> Ritz<T> {
        match self {
            Self::Single(ritz) => ritz.cast(),
            Self::Double(ritz) => ritz.cast(),
        }
    }
}

/// Writes the operator out and hands it to the dense backend.
pub(super) fn solve_densely(mut problem: Problem<'_>, goal: Goal) -> Result<Solved> {
    let matrix = problem.write_out()?;
    let (mut values, vectors) = problem.solver.dense(matrix.view())?;
    values.truncate(goal.width);
    let vectors = vectors.slice(ndarray::s![.., ..goal.width]);
    let (image, vectors) = (
        Block::from_array(matrix.dot(&vectors).view()),
        Block::from_array(vectors),
    );
    let residuals = vectors.residual_norms(&image, &values);
    Ok(Solved::Double(finish(
        &problem,
        vectors,
        &values,
        &residuals,
        Ending::Converged,
    )))
}

/// Iterates in `f32` while that makes progress, and then in `f64` if the goal needs it.
pub(super) fn solve(
    mut problem: Problem<'_>,
    goal: Goal,
    start: Option<Block<f32>>,
) -> Result<Solved> {
    let (low, high) = match problem.certified {
        Some(bounds) => bounds,
        None => bounds::estimate(&mut problem)?,
    };
    let mut vectors = start.unwrap_or_else(|| Block::zeros(problem.dim, 0));
    vectors.randomize_from(vectors.width(), goal.width, problem.solver.seed);
    let mut single = Subspace::new(&mut problem, vectors)?;

    // The bulk of a random graph's spectrum ends two standard deviations above its mean.
    let (mean, deviation) = single.moments();
    let cut = (mean + 1.9 * deviation)
        .min(mean + 0.7 * (high - mean))
        .clamp(low + 0.01 * (high - low), high);
    let mut steering = Steering {
        goal,
        filter: Filter {
            low,
            cut,
            high,
            degree: 0,
        },
        longest: 0,
        products: 0,
        crowded: 0,
    };
    steering.filter.degree = steering.safe_degree::<f32>().min(FIRST_DEGREE);
    steering.round(&mut problem, &mut single)?;

    let ending = steering.iterate(&mut problem, &mut single)?;
    if ending != Ending::NeedsPrecision {
        let Subspace {
            vectors,
            values,
            residuals,
            ..
        } = single;
        return Ok(Solved::Single(finish(
            &problem, vectors, &values, &residuals, ending,
        )));
    }
    let vectors = single.vectors.cast::<f64>();
    let (values, residuals) = (single.values, single.residuals);
    drop(single.vectors);
    let mut double = Subspace::new(&mut problem, vectors)?;
    (double.values, double.residuals) = (values, residuals);
    steering.plan(&double);
    steering.round(&mut problem, &mut double)?;
    let ending = steering.iterate(&mut problem, &mut double)?;
    Ok(Solved::Double(finish(
        &problem,
        double.vectors,
        &double.values,
        &double.residuals,
        ending,
    )))
}

/// Undoes the problem's scaling.
fn finish<T: Real>(
    problem: &Problem<'_>,
    vectors: Block<T>,
    values: &[f64],
    residuals: &[f64],
    ending: Ending,
) -> Ritz<T> {
    Ritz {
        values: values.iter().map(|value| value / problem.factor).collect(),
        residuals: residuals
            .iter()
            .map(|residual| residual / problem.factor.abs())
            .collect(),
        vectors,
        converged: ending == Ending::Converged,
        abandoned: ending == Ending::Hopeless,
        iterations: problem.rounds,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Converged,
    OutOfRounds,
    Hopeless,
    NeedsPrecision,
}

struct Steering {
    goal: Goal,
    filter: Filter,
    /// The highest degree so far.
    longest: usize,
    products: usize,
    /// For how many rounds the last wanted value has not stood clear of the end of the block.
    crowded: usize,
}

impl Steering {
    fn iterate<T: Real>(
        &mut self,
        problem: &mut Problem<'_>,
        subspace: &mut Subspace<T>,
    ) -> Result<Ending> {
        let mut previous = f64::INFINITY;
        loop {
            let worst = subspace.residuals[..self.goal.wanted]
                .iter()
                .copied()
                .fold(0.0, f64::max);
            let at_rounding = worst <= 10.0 * T::EPSILON;
            // After one round the guards may still be noise, which inflates the gap.
            let met = self.progress(subspace).0 <= 1.0 && (problem.rounds > 1 || self.is_strict());
            let needs_double = matches!(self.goal.stop, Stop::Residual(tolerance) if T::SINGLE && tolerance < 3.0 * SINGLE_REACH);
            if (met || at_rounding) && !needs_double {
                return Ok(Ending::Converged);
            }
            if problem.rounds >= problem.solver.max_iterations || self.products >= self.goal.budget
            {
                return Ok(Ending::OutOfRounds);
            }
            let stalled = worst > 0.7 * previous && worst < 100.0 * SINGLE_REACH;
            if T::SINGLE
                && self.is_strict()
                && (stalled || worst <= 10.0 * SINGLE_REACH && needs_double)
            {
                return Ok(Ending::NeedsPrecision);
            }
            previous = worst;
            self.widen_if_crowded(problem, subspace)?;
            let needed = self.plan(subspace);
            if self.goal.impatient
                && needed > self.goal.budget
                && self.progress(subspace).0 > HOPELESS
            {
                return Ok(Ending::Hopeless);
            }
            self.round(problem, subspace)?;
        }
    }

    fn is_strict(&self) -> bool {
        matches!(self.goal.stop, Stop::Residual(_))
    }

    /// The factor by which the error must still fall, and the value whose convergence decides it.
    fn progress<T: Real>(&self, subspace: &Subspace<T>) -> (f64, f64) {
        let (values, k) = (&subspace.values, self.goal.wanted);
        let residuals = subspace.residuals[..k].iter().copied();
        match self.goal.stop {
            Stop::Residual(tolerance) => (residuals.fold(0.0, f64::max) / tolerance, values[k - 1]),
            Stop::Gap(tolerance) => {
                // The first value is often trivial and far above the rest.
                let last = values[values.len() - 1];
                let gap = root_mean_square(
                    values[usize::from(k > 1)..k]
                        .iter()
                        .map(|value| value - last),
                );
                (
                    root_mean_square(residuals) / (tolerance * gap).max(f64::MIN_POSITIVE),
                    last + gap,
                )
            }
        }
    }

    /// The highest degree after which the block still has full rank in precision `T`.
    fn safe_degree<T: Real>(&self) -> usize {
        let growth: f64 = if T::SINGLE { 2e4 } else { 2e8 };
        ((growth.ln() / self.filter.rate(self.filter.high)).ceil() as usize).clamp(1, MAX_DEGREE)
    }

    /// Chooses the next filter, and returns the degree that would reach the goal at once.
    fn plan<T: Real>(&mut self, subspace: &Subspace<T>) -> usize {
        let (mut excess, decisive) = self.progress(subspace);
        if let Stop::Residual(tolerance) = self.goal.stop
            && T::SINGLE
        {
            excess *= tolerance / tolerance.max(SINGLE_REACH);
        }
        let (low, high) = (self.filter.low, self.filter.high);
        let above_low = |cut: f64| cut.max(low + 1e-3 * (high - low));
        self.filter.cut = above_low(subspace.values[subspace.values.len() - 1]);
        let enough = ((3.0 * excess.max(1.0)).ln() / self.filter.rate(decisive)).ceil() as usize;
        let degree = enough
            .max(2)
            .min(FIRST_DEGREE.max(2 * self.longest).min(self.goal.budget / 2))
            .min(self.safe_degree::<T>());
        // Where the block ends inside a repeated eigenvalue, a cut at its end would damp nothing.
        // This one leaves the decisive value a growth of at least cosh 2.
        let clearance = (decisive - low) * (1.0 / degree as f64).tanh().powi(2);
        if self.is_strict() {
            self.filter.cut = above_low(self.filter.cut.min(decisive - clearance));
        }
        self.filter.degree = degree.min(self.safe_degree::<T>());
        enough
    }

    fn round<T: Real>(
        &mut self,
        problem: &mut Problem<'_>,
        subspace: &mut Subspace<T>,
    ) -> Result<()> {
        subspace.filter(problem, self.filter)?;
        subspace.extract(problem, self.filter.high)?;
        problem.rounds += 1;
        self.products += self.filter.degree;
        self.longest = self.longest.max(self.filter.degree);

        let Filter { low, high, .. } = self.filter;
        let width = subspace.values.len();
        // An estimated bound can miss a localised eigenvalue, which the filter then amplifies.
        let floor = subspace.values[width - 1] - subspace.residuals[width - 1];
        if problem.certified.is_none()
            && subspace.values[width - 1] < low + 0.5 * subspace.residuals[width - 1]
        {
            self.filter.low = floor.min(low) - 0.1 * (high - low);
        }
        // A loose upper bound would hold the degree down.
        let top = subspace.values[0] + 2.0 * subspace.residuals[0];
        let top = top.max(self.filter.low + 2e-3 * (high - self.filter.low));
        self.filter.high = problem
            .certified
            .map_or(top, |(_, certain)| top.min(certain));
        Ok(())
    }

    /// A tight cluster of eigenvalues converges quickly only once the block holds all of it.
    fn widen_if_crowded<T: Real>(
        &mut self,
        problem: &mut Problem<'_>,
        subspace: &mut Subspace<T>,
    ) -> Result<()> {
        let (last, width) = (self.goal.wanted - 1, subspace.values.len());
        let crowded =
            subspace.values[last] - subspace.values[width - 1] <= subspace.residuals[last];
        self.crowded = if crowded && self.is_strict() {
            self.crowded + 1
        } else {
            0
        };
        let wider = (width + LANES)
            .min(problem.dim)
            .min(self.goal.width + SPARE_PANELS * LANES);
        if self.crowded >= 6 && wider > width {
            self.crowded = 4;
            subspace.redraw(problem, width, wider)?;
        }
        Ok(())
    }
}

fn root_mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(|value| value * value).sum::<f64>() / count).sqrt()
}
