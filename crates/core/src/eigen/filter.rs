//! The Chebyshev filter, and two ways to multiply a panel by it.

use rayon::prelude::*;

use super::problem::Problem;
use super::slack::{Slack, sampled_length};
use crate::kernel::{Balance, CHUNK, LANES, Panel, Real};
use crate::operator::Step;
use crate::{Result, vectorized};

/// What the panels of [`Filter::correct`] take for each row.
pub(super) const CORRECTION_BYTES: usize = 3 * LANES * size_of::<f32>();
/// No later round has a lower degree.
pub(super) const LEAST_DEGREE: usize = 2;
/// What has emerged from a random block makes an embedding once it is about so many times the rest.
const EMERGED: f64 = 60.0;
/// A smaller share of the rest cannot be told from it.
const VISIBLE: f64 = 0.5;

/// The Chebyshev polynomial that is small from `low` to `cut`, and 1 at `high`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Filter {
    pub(super) low: f64,
    pub(super) cut: f64,
    pub(super) high: f64,
    pub(super) degree: usize,
    /// Up to so many more degrees follow, until enough has emerged from a random block. Its first
    /// panel settles the degree for the others.
    pub(super) spare: usize,
    pub(super) slack: Slack,
    /// Whether [`correct`](Self::correct) is exact enough.
    pub(super) corrects: bool,
}

impl Filter {
    /// The logarithm of the growth at `x` for each degree.
    pub(super) fn rate(&self, x: f64) -> f64 {
        (1.0 + 2.0 * (x - self.cut) / (self.cut - self.low))
            .max(1.0)
            .acosh()
    }

    /// The first step of the recurrence, and the others. Each of those comes with the factor by which
    /// the one before it has shrunk the damped part.
    fn steps(&self) -> (Step, impl Iterator<Item = (f64, Step)> + use<>) {
        let (centre, radius) = (self.cut.midpoint(self.low), (self.cut - self.low) / 2.0);
        let first = radius / (self.high - centre);
        let step = move |alpha: f64, gamma: f64| Step {
            alpha,
            beta: -alpha * centre,
            gamma,
        };
        let later = (1..self.degree + self.spare).scan(first, move |next, _| {
            let sigma = std::mem::replace(next, 1.0 / (2.0 / first - *next));
            Some((sigma, step(2.0 * *next / radius, -sigma * *next)))
        });
        (step(first / radius, 0.0), later)
    }

    /// Multiplies `x` by the filter. It uses up `y = (Op − shift)·x`, which makes the first degree free.
    pub(super) fn apply<T: Real>(
        &mut self,
        problem: &mut Problem<'_>,
        [x, y]: [&mut Panel<T>; 2],
        shift: f64,
    ) -> Result<()> {
        let ((first, later), mut damped) = (self.steps(), sampled_length(x));
        y.combine([(first.alpha * shift + first.beta, x)], first.alpha);
        std::mem::swap(x, y);
        let mut growth = 1.0;
        for (degree, (shrinking, step)) in (1..).zip(later) {
            damped *= shrinking;
            if degree == self.degree {
                // All rows count, since an eigenvector on a few of them would drown the rest unseen.
                let length = (x.dots(x).iter().sum::<f64>() / x.len() as f64).sqrt();
                if is_emerging([growth, length / damped]) {
                    break;
                }
                self.degree += 1;
            }
            if matches!(self.slack, Slack::Random) {
                growth = sampled_length(x) / damped;
            }
            problem.tolerate(self.slack.at(degree, growth));
            problem.apply(x, y, step)?;
            std::mem::swap(x, y);
        }
        self.spare = 0;
        Ok(())
    }

    /// As [`apply`](Self::apply), for columns that are nearly eigenvectors with these `values`.
    ///
    /// The result is a multiple of each column plus a small correction, which follows from its
    /// residual (Kodali, Ramakrishnan and Motamarri 2025). Rounding errors are a share of that
    /// correction, so its products run in `f32`, in half the time.
    pub(super) fn correct<T: Real>(
        &self,
        problem: &mut Problem<'_>,
        [x, y]: [&mut Panel<T>; 2],
        shift: f64,
        values: &[f64],
    ) -> Result<()> {
        let values: Factors = std::array::from_fn(|lane| *values.get(lane).unwrap_or(&self.cut));
        let [mut residual, mut correction, mut older] =
            [(); 3].map(|()| Panel::<f32>::zeros(x.len()));
        mix(y, ONES, x, values.map(|value| shift - value));
        mix(&mut residual, ONES, y, ONES);

        let (first, later) = self.steps();
        mix(&mut correction, ONES, &residual, [first.alpha; LANES]);
        let mut multiples = [ONES, values.map(|value| first.alpha * value + first.beta)];
        problem.tolerate(0.0);
        for (_, step) in later {
            let [before, now] = multiples;
            problem.apply(&correction, &mut older, step)?;
            mix(&mut older, ONES, &residual, now.map(|now| step.alpha * now));
            std::mem::swap(&mut correction, &mut older);
            let next =
                |j: usize| (step.alpha * values[j] + step.beta) * now[j] + step.gamma * before[j];
            multiples = [now, std::array::from_fn(next)];
        }
        mix(x, multiples[1], &correction, ONES);
        Ok(())
    }
}

/// Whether the shortest second round will do, given a block's growth at the last two degrees. If not,
/// its Ritz values would be mostly noise, and the round that is planned from them too long.
fn is_emerging(growths: [f64; 2]) -> bool {
    let [before, now] = growths.map(|growth| (growth * growth - 1.0).max(VISIBLE * VISIBLE).sqrt());
    now * (now / before).powi(LEAST_DEGREE as i32) > EMERGED
}

/// One for each column of a panel.
type Factors = [f64; LANES];
const ONES: Factors = [1.0; LANES];

/// Sets `y ← y·diag(keep) + x·diag(add)`, in the precision of `y`.
fn mix<T: Real, U: Real>(y: &mut Panel<T>, keep: Factors, x: &Panel<U>, add: Factors) {
    let [keep, add] = [keep, add].map(|factors| factors.map(T::from_f64));
    let pieces = y.par_chunks_mut(CHUNK).zip(x.par_chunks(CHUNK));
    pieces.finely().for_each(|(y, x)| {
        vectorized!(|_simd| for (y, x) in y.iter_mut().zip(x) {
            for lane in 0..LANES {
                y.0[lane] = keep[lane] * y.0[lane] + add[lane] * T::from_f64(x.0[lane].to_f64());
            }
        });
    });
}

#[test]
fn corrections_in_single_precision_give_the_filter_of_double() {
    use crate::fit::UNWATCHED;
    use crate::{Eigensolver, End, FnOperator};

    let (n, shift, solver) = (200, 0.3, Eigensolver::new());
    let value = |i: usize| 1.0 - i as f64 / n as f64;
    let operator = FnOperator::new(n, |x, y| (0..n).for_each(|i| y[i] = value(i) * x[i]));
    let mut problem = Problem::new(&operator, End::Largest, &solver, UNWATCHED);
    let mut filter = Filter {
        low: 0.0,
        cut: 0.9,
        high: 1.0,
        degree: 9,
        spare: 0,
        slack: Slack::NONE,
        corrects: true,
    };

    let [mut noise, mut x, mut y] = [(); 3].map(|()| Panel::<f64>::zeros(n));
    noise.randomize(0..LANES, 1);
    (0..LANES).for_each(|lane| x[lane].0[lane] = 1.0);
    x.combine([(1e-6, &noise)], 1.0);
    problem
        .apply(
            &x,
            &mut y,
            Step {
                beta: -shift,
                ..Step::PLAIN
            },
        )
        .unwrap();
    let (mut plain, mut corrected, values) =
        (x.clone(), x.clone(), Vec::from_iter((0..LANES).map(value)));
    filter
        .apply(&mut problem, [&mut plain, &mut y.clone()], shift)
        .unwrap();
    filter
        .correct(&mut problem, [&mut corrected, &mut y], shift, &values)
        .unwrap();

    let chebyshev = |value: f64| match value / 0.45 - 1.0 {
        t if t > 1.0 => (9.0 * t.acosh()).cosh(),
        t => (9.0 * t.acos()).cos(),
    };
    for (i, lane) in (0..n).flat_map(|i| (0..LANES).map(move |lane| (i, lane))) {
        let literal = x[i].0[lane] * chebyshev(value(i)) / chebyshev(1.0);
        approx::assert_abs_diff_eq!(plain[i].0[lane], literal, epsilon = 1e-13);
        approx::assert_abs_diff_eq!(corrected[i].0[lane], literal, epsilon = 1e-11);
    }
}

#[test]
fn a_first_filter_goes_on_until_an_eigenvector_emerges_even_one_on_a_single_row() {
    use crate::fit::UNWATCHED;
    use crate::{Eigensolver, End, FnOperator};

    let (n, solver) = (10_000, Eigensolver::new());
    let degree = |top: f64| {
        let value = |i: usize| if i == 1 { top } else { 0.3 * (i as f64).sin() };
        let operator = FnOperator::new(n, |x, y| (0..n).for_each(|i| y[i] = value(i) * x[i]));
        let mut problem = Problem::new(&operator, End::Largest, &solver, UNWATCHED);
        let [mut x, mut y] = [(); 2].map(|()| Panel::<f32>::zeros(n));
        x.randomize(0..LANES, 1);
        problem.apply(&x, &mut y, Step::PLAIN).unwrap();
        let mut filter = Filter {
            low: -0.3,
            cut: 0.3,
            high: 1.0,
            degree: 4,
            spare: 6,
            slack: Slack::Random,
            corrects: false,
        };
        filter.apply(&mut problem, [&mut x, &mut y], 0.0).unwrap();
        assert_eq!(filter.spare, 0);
        filter.degree
    };
    assert_eq!([1.0, 0.5, 0.3].map(degree), [4, 6, 10]);
}
