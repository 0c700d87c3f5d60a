//! Weights as counts of evidence.

use std::f64::consts::LN_2;

use rayon::prelude::*;

use crate::graph::Csr;
use crate::kernel::{Balance, SCAN, zeroed};

/// Weights are often counts. Those below this have their logarithm looked up.
const COUNTS: usize = 32;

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
        let (values, [least, largest]) = (matrix.values(), matrix.magnitudes());
        if least == largest {
            let median = if values.is_empty() { 1.0 } else { least };
            return (
                Self {
                    median,
                    factor: 1.0,
                },
                matrix.divided_by(median),
            );
        }
        let mut damping = Self {
            median: median(values, least),
            factor: 1.0,
        };
        let of_counts: [f64; COUNTS] = std::array::from_fn(|count| damping.log(count as f64));
        let log = |weight: f64| match weight as u32 {
            count if f64::from(count) == weight && (count as usize) < COUNTS => {
                of_counts[count as usize]
            }
            _ => damping.log(weight),
        };
        let mut logs = zeroed(values.len());
        let fill = |(logs, values): (&mut [f64], &[f64])| {
            logs.iter_mut()
                .zip(values)
                .map(|(out, &weight)| {
                    *out = log(weight);
                    *out
                })
                .sum::<f64>()
        };
        let sums: Vec<f64> = logs
            .par_chunks_mut(SCAN)
            .finely()
            .zip(values.par_chunks(SCAN))
            .map(fill)
            .collect();
        damping.factor = values.len() as f64 / sums.iter().sum::<f64>();
        logs.par_chunks_mut(SCAN)
            .finely()
            .for_each(|logs| logs.iter_mut().for_each(|log| *log *= damping.factor));
        (damping, matrix.with_values(logs))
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

fn median(values: &[f64], least: f64) -> f64 {
    // In counts most values are the least one, and nothing needs sorting.
    let copies = |part: &[f64]| part.iter().filter(|&&value| value == least).count();
    if 2 * values.par_chunks(SCAN).map(copies).sum::<usize>() > values.len() {
        return least;
    }
    let mut values = values.to_vec();
    let count = values.len();
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    match below.iter().copied().reduce(f64::max) {
        Some(lower) if count.is_multiple_of(2) => lower.midpoint(upper),
        _ => upper,
    }
}
