//! Steering the subspace iteration: which filter comes next, and when to stop.

use super::filter::{Filter, LEAST_DEGREE};
use super::problem::Problem;
use super::slack::Slack;
use super::subspace::Subspace;
use super::{Goal, Stop};
use crate::Result;
use crate::kernel::{LANES, Real};

/// The degree of the first filter, which works from a guess of the cut.
const FIRST_DEGREE: usize = 10;

/// Bounds the work of one round, and with the round limit that of a solve.
const MAX_DEGREE: usize = 1000;

/// The relative residual below which `f32` stops making progress.
const SINGLE_REACH: f64 = 3e-6;

/// A round of corrections in `f32` can shrink a residual by the gap over the error of a product, which
/// must be this much. Narrower gaps mostly mean meshes, whose products are too cheap to gain anyway.
const CORRECTED_GAP: f64 = 3000.0;

/// How many panels a block may gain when a cluster of eigenvalues reaches past its end.
const SPARE_PANELS: usize = 8;

/// A solve on a budget is given up if it is this many times off its goal and cannot reach it.
const HOPELESS: f64 = 25.0;
/// A round that leaves more than this share of the residual has stalled.
const STALLED: f64 = 0.7;
/// Rounds in a crowd before the block is widened; a new panel then gets two.
const CROWDED_ROUNDS: usize = 6;
/// The growth within one filter that leaves the weakest vector a few digits, in each precision.
const SINGLE_GROWTH: f64 = 2e4;
const DOUBLE_GROWTH: f64 = 2e8;
/// Where nothing emerges, the first filter shrinks a block about so much. `f32` still holds its squares.
const FIRST_SHRINKING: f64 = 1e9;
/// The first cut lies at most this far from the mean to the top, so that it leaves room to grow.
const HIGHEST_GUESS: f64 = 0.7;
/// Damping less of the spectrum is worth its test only if it saves this share of the range.
const LEAST_SAVING: f64 = 0.2;
/// The bulk of a random graph's spectrum is a semicircle. It ends two standard deviations from its
/// mean: a little above the first of these, and a little within the second.
const BULK_INSIDE: f64 = 1.9;
const BULK_OUTSIDE: f64 = 2.2;
/// One eigenvalue in 150 lies above the first, so with this many rows they fill a block twice.
const ROWS_PER_VECTOR: usize = 300;
/// A semicircle has a kurtosis of 2. Above this, a spectrum has long tails.
const SEMICIRCULAR: f64 = 2.4;

/// A filter cannot tell apart values within this share of its range at a low degree.
const NEAR: f64 = 0.01;
/// The damped interval is at least this share of the spectrum, so that no rate is infinite.
const NARROWEST: f64 = 1e-3;
/// An end that is only a guess is moved out by this share of the range.
const MARGIN: f64 = 0.1;
/// A filter aims this many times past the goal, since a round that just misses costs another.
const OVERSHOOT: f64 = 3.0;
/// It may fall short of that by this much of a degree. Where that matters, the gap is wide and the
/// aim is sure.
const SPARED_DEGREE: f64 = 1.0 / 3.0;
/// A residual within this factor of what the precision allows is not worth another round in it.
const CLOSE: f64 = 10.0;
/// For this many products, the end of the block may still be the noise that it started as.
const NOISY_PRODUCTS: usize = 3 * FIRST_DEGREE;

/// The filter is up to 40% faster if it damps only down to where the bulk ends, and not to the
/// certain end of the spectrum. Any eigenvalue beyond then grows, and gives itself away.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hope {
    None,
    /// It holds while the block stays above `alarm`; otherwise the filter must reach down to `low`.
    /// More eigenvalues than the block holds lie above `cut`.
    Alive {
        alarm: f64,
        low: f64,
        cut: f64,
    },
    Dashed,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Converged,
    OutOfRounds,
    Hopeless,
    NeedsPrecision,
}

pub(super) struct Steering {
    goal: Goal,
    filter: Filter,
    /// The highest degree so far.
    longest: usize,
    products: usize,
    /// For how many rounds the last wanted value has not stood clear of the end of the block.
    crowded: usize,
    /// A bound on the error of a product in `f32`, once one in `f64` has shown it.
    single_error: f64,
    pub(super) hope: Hope,
}

impl Steering {
    /// Guesses the first filter from a random block, for a spectrum between `low` and `high`.
    pub(super) fn new(
        goal: Goal,
        problem: &mut Problem<'_>,
        subspace: &mut Subspace<f32>,
        [low, high]: [f64; 2],
        hopeful: bool,
        slack: Slack,
    ) -> Result<Self> {
        let (mean, deviation) = subspace.moments();
        let cut = (mean + BULK_INSIDE * deviation)
            .min(mean + HIGHEST_GUESS * (high - mean))
            .clamp(low + NEAR * (high - low), high);
        let bulk_low = mean - BULK_OUTSIDE * deviation;
        let worthwhile = bulk_low - low > LEAST_SAVING * (cut - low)
            && deviation > NEAR * (high - low)
            && problem.dim >= ROWS_PER_VECTOR * goal.width;
        let tested = hopeful && worthwhile;
        let kurtosis = tested
            .then(|| advance_for_kurtosis(problem, subspace, mean, deviation))
            .transpose()?;
        let (hope, low) = if kurtosis.is_some_and(|kurtosis| kurtosis < SEMICIRCULAR) {
            (
                Hope::Alive {
                    alarm: mean.midpoint(bulk_low),
                    low,
                    cut,
                },
                bulk_low,
            )
        } else {
            (Hope::None, low)
        };
        let degrees_done = usize::from(tested);
        // Weak clusters take long to rise out of such a bulk, and nothing else would find them.
        let extra = if hope == Hope::None {
            0
        } else {
            goal.budget / 2
        };
        let goal = Goal {
            budget: goal.budget.saturating_add(extra),
            ..goal
        };
        let mut steering = Self {
            goal,
            filter: Filter {
                low,
                cut,
                high,
                degree: 0,
                spare: 0,
                slack,
                corrects: false,
            },
            longest: 0,
            products: degrees_done,
            crowded: 0,
            single_error: f64::INFINITY,
            hope,
        };
        let degree = steering.safe_degree::<f32>().min(FIRST_DEGREE);
        steering.filter.degree = (degree - degrees_done).max(1);
        if matches!(slack, Slack::Random) {
            let most = steering.degree_for(FIRST_SHRINKING).min(FIRST_DEGREE);
            steering.filter.spare = most - degree;
        }
        Ok(steering)
    }

    pub(super) fn iterate<T: Real>(
        &mut self,
        problem: &mut Problem<'_>,
        subspace: &mut Subspace<T>,
    ) -> Result<Ending> {
        let mut previous = f64::INFINITY;
        loop {
            let worst = self.worst_residual(subspace);
            let at_rounding = worst <= CLOSE * T::EPSILON;
            // After one round the guards may still be noise, which inflates the gap.
            let met = self.progress(subspace).0 <= 1.0 && (problem.rounds > 1 || self.is_strict());
            let needs_double = matches!(self.goal.stop, Stop::Residual(tolerance) if T::SINGLE && tolerance < OVERSHOOT * SINGLE_REACH);
            if (met || at_rounding) && !needs_double {
                return Ok(Ending::Converged);
            }
            if problem.rounds >= problem.solver.max_iterations || self.products >= self.goal.budget
            {
                return Ok(Ending::OutOfRounds);
            }
            let stalled = worst > STALLED * previous && worst < CLOSE * CLOSE * SINGLE_REACH;
            if T::SINGLE
                && self.is_strict()
                && (stalled || worst <= CLOSE * SINGLE_REACH && needs_double)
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

    /// Plans the first round in `f64`, for the block that `f32` has left.
    pub(super) fn switch_to_double(&mut self, subspace: &Subspace<f64>) {
        self.single_error = self.worst_residual(subspace).max(f32::EPSILON.into());
        self.plan(subspace);
    }

    fn worst_residual<T: Real>(&self, subspace: &Subspace<T>) -> f64 {
        let wanted = subspace.residuals[..self.goal.wanted].iter();
        wanted.copied().fold(0.0, f64::max)
    }

    fn is_strict(&self) -> bool {
        matches!(self.goal.stop, Stop::Residual(_))
    }

    /// The factor by which the error must still fall, and the value whose convergence decides it.
    fn progress<T: Real>(&self, subspace: &Subspace<T>) -> (f64, f64) {
        let (values, k) = (&subspace.values, self.goal.wanted);
        let residuals = subspace.residuals[..k].iter().copied();
        match self.goal.stop {
            Stop::Residual(tolerance) => (self.worst_residual(subspace) / tolerance, values[k - 1]),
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
        let growth = if T::SINGLE {
            SINGLE_GROWTH
        } else {
            DOUBLE_GROWTH
        };
        self.degree_for(growth)
    }

    /// The degree at which the top of the spectrum has grown so much against the damped part.
    fn degree_for(&self, growth: f64) -> usize {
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
        let gap = decisive - subspace.values[subspace.values.len() - 1];
        self.filter.corrects = gap > CORRECTED_GAP * self.single_error;
        let (low, high) = (self.filter.low, self.filter.high);
        let above_low = |cut: f64| cut.max(low + NARROWEST * (high - low));
        self.filter.cut = above_low(subspace.values[subspace.values.len() - 1]);
        if let Hope::Alive { cut, .. } = self.hope
            && self.filter.cut < cut
            && self.products < NOISY_PRODUCTS
        {
            // The end of the block is still noise, and the guess is the better cut.
            self.filter.cut = cut;
            if decisive < cut + NEAR * (cut - low) {
                self.filter.slack = Slack::STARTED;
                self.filter.degree = self.safe_degree::<T>().min(FIRST_DEGREE);
                return 0;
            }
        }
        let degrees = (OVERSHOOT * excess.max(1.0)).ln() / self.filter.rate(decisive);
        let enough = (degrees - SPARED_DEGREE).ceil() as usize;
        let degree = enough
            .max(LEAST_DEGREE)
            .min(FIRST_DEGREE.max(2 * self.longest).min(self.goal.budget / 2))
            .min(self.safe_degree::<T>());
        // Where the block ends inside a repeated eigenvalue, a cut at its end would damp nothing.
        // This one leaves the decisive value a growth of at least cosh 2.
        let clearance = (decisive - low) * (1.0 / degree as f64).tanh().powi(2);
        if self.is_strict() {
            self.filter.cut = above_low(self.filter.cut.min(decisive - clearance));
        }
        self.filter.degree = degree.min(self.safe_degree::<T>());
        self.filter.slack = self.slack(subspace, decisive);
        enough
    }

    /// Late rounds have none, so that no operator can be held up by noise.
    fn slack<T: Real>(&self, subspace: &Subspace<T>, decisive: f64) -> Slack {
        if self.products >= NOISY_PRODUCTS {
            return Slack::NONE;
        }
        let residual = root_mean_square(subspace.residuals[..self.goal.wanted].iter().copied());
        // Noise is spread over the spectrum, most of which is damped.
        let unwanted = residual / ((self.filter.cut - self.filter.low) / 2.0);
        Slack::Known {
            unwanted,
            rate: self.filter.rate(decisive),
            enough: unwanted / self.progress(subspace).0,
        }
    }

    pub(super) fn round<T: Real>(
        &mut self,
        problem: &mut Problem<'_>,
        subspace: &mut Subspace<T>,
    ) -> Result<()> {
        subspace.filter(problem, &mut self.filter)?;
        problem.tolerate(self.filter.slack.last());
        subspace.extract(problem, self.filter.high)?;
        problem.rounds += 1;
        self.products += self.filter.degree;
        self.longest = self.longest.max(self.filter.degree);

        let width = subspace.values.len();
        if let Hope::Alive { alarm, low, .. } = self.hope
            && subspace.values[width - 1] < alarm
        {
            (self.hope, self.filter.low) = (Hope::Dashed, low);
        }
        let Filter { low, high, .. } = self.filter;
        // An estimated bound can miss a localised eigenvalue, which the filter then amplifies.
        let floor = subspace.values[width - 1] - subspace.residuals[width - 1];
        if problem.certified.is_none()
            && subspace.values[width - 1] < low + 0.5 * subspace.residuals[width - 1]
        {
            self.filter.low = floor.min(low) - MARGIN * (high - low);
        }
        // A loose upper bound would hold the degree down.
        let top = subspace.values[0] + 2.0 * subspace.residuals[0];
        let top = top.max(self.filter.low + 2.0 * NARROWEST * (high - self.filter.low));
        let top = if let Hope::Alive { cut, .. } = self.hope {
            top.max(cut + MARGIN * (cut - low))
        } else {
            top
        };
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
        if self.crowded >= CROWDED_ROUNDS && wider > width {
            self.crowded = CROWDED_ROUNDS - 2;
            subspace.redraw(problem, width, wider)?;
        }
        Ok(())
    }
}

/// The kurtosis of the spectrum, which a random block shows once it is multiplied by `Op − mean`.
fn advance_for_kurtosis(
    problem: &mut Problem<'_>,
    subspace: &mut Subspace<f32>,
    mean: f64,
    deviation: f64,
) -> Result<f64> {
    subspace.advance(problem, mean)?;
    let (moved, spread) = subspace.moments();
    Ok(((moved - mean).hypot(spread) / deviation).powi(2))
}

fn root_mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(|value| value * value).sum::<f64>() / count).sqrt()
}
