//! Weights as counts of evidence.

use std::f64::consts::LN_2;

use rayon::prelude::*;

use crate::graph::Csr;
use crate::kernel::SCAN;

/// The map `w ↦ ln(1 + w/median)`, scaled to a mean of 1. It removes the unit of the weights and
/// tames outliers, and leaves equal weights at 1.
#[derive(Clone, Copy, Debug)]
pub struct Damping {
    median: f64,
    factor: f64,
}

impl Damping {
    /// Fits the map to the magnitudes in `matrix`, and applies it to them.
    pub fn of(matrix: &Csr) -> (Self, Csr) {
        let values = matrix.values();
        let mut damping = Self {
            median: median(values),
            factor: 1.0,
        };
        if matrix.largest() == damping.median
            && values
                .par_iter()
                .with_min_len(SCAN)
                .all(|&weight| weight == damping.median)
        {
            return (damping, matrix.divided_by(damping.median));
        }
        let logs = matrix.map(|_, _, weight| damping.log(weight));
        if !values.is_empty() {
            damping.factor = values.len() as f64 / logs.row_sums().iter().sum::<f64>();
        }
        (damping, logs.map(|_, _, log| log * damping.factor))
    }

    /// The damped value of a weight above 0.
    pub fn apply(self, weight: f64) -> f64 {
        self.log(weight) * self.factor
    }

    /// In base 2, so that the commonest weight gives exactly 1. The limits suit `f32`.
    #[inline]
    fn log(self, weight: f64) -> f64 {
        if weight == self.median {
            return 1.0;
        }
        (weight / self.median).clamp(1e-12, 1e300).ln_1p() / LN_2
    }
}

fn median(values: &[f64]) -> f64 {
    // In counts and in unweighted data most values are the least one, and nothing needs sorting.
    let parts = || values.par_chunks(SCAN);
    let Some(least) = parts()
        .filter_map(|part| part.iter().map(|v| v.to_bits()).min())
        .min()
    else {
        return 1.0;
    };
    let copies: usize = parts()
        .map(|part| part.iter().filter(|v| v.to_bits() == least).count())
        .sum();
    if 2 * copies > values.len() {
        return f64::from_bits(least);
    }
    let mut values = values.to_vec();
    let count = values.len();
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    match below.iter().copied().reduce(f64::max) {
        Some(lower) if count.is_multiple_of(2) => lower.midpoint(upper),
        _ => upper,
    }
}
