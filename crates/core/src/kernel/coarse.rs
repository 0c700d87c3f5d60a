//! A panel rounded to one byte a number. Where a product's gathers would come from main memory,
//! a quarter of the bytes may still fit the last cache.

use pulp::Simd;
use rayon::prelude::*;

use super::{CHUNK, LANES, Lanes, Real, Row, map_chunks, zeroed};
use crate::vectorized;

/// No column of a copy is off by more than this share of its length.
pub(crate) const COARSE_ERROR: f64 = 0.03;

/// The largest byte.
const LEVELS: f64 = i8::MAX as f64;

/// One row, as multiples of each column's step.
pub(super) type Bytes = [i8; LANES];

/// The copy, in memory that serves one panel after another.
#[derive(Debug, Default)]
pub struct Coarse<T> {
    rows: Vec<Bytes>,
    pub(super) steps: Row<T>,
}

impl<T: Real> Coarse<T> {
    /// Becomes a copy of `x`, unless a column has a peak so high that the rest would be lost.
    pub fn round(&mut self, x: &[Row<T>]) -> Option<&Self> {
        let steps = steps(x)?;
        if self.rows.len() < x.len() {
            self.rows = zeroed(x.len());
        }
        self.steps = Row(steps.map(T::from_f64));
        let factors = Row(steps.map(|step| T::from_f64(step.recip())));
        let pieces = self.rows.par_chunks_mut(CHUNK).zip(x.par_chunks(CHUNK));
        pieces.for_each(|(rows, x)| {
            vectorized!(|simd| for (bytes, x) in rows.iter_mut().zip(x) {
                *bytes = nearest_bytes(Lanes::load(simd, x) * Lanes::load(simd, &factors));
            });
        });
        Some(self)
    }

    pub(super) fn rows(&self, len: usize) -> &[Bytes] {
        &self.rows[..len]
    }
}

/// The step that takes each column's peak to the largest byte, if all are fine enough.
fn steps<T: Real>(x: &[Row<T>]) -> Option<[f64; LANES]> {
    let parts = map_chunks(x.len(), CHUNK, |rows| {
        vectorized!(|simd| {
            let [mut peaks, mut sums] = [Lanes::zero(simd); 2];
            for row in &x[rows] {
                let squares = Lanes::load(simd, row) * Lanes::load(simd, row);
                (peaks, sums) = (peaks.max(squares), sums + squares);
            }
            [peaks.row(), sums.row()]
        })
    });
    let mut steps = [1.0; LANES];
    for (lane, step) in steps.iter_mut().enumerate() {
        let column = |at: usize| parts.iter().map(move |part| part[at].0[lane].to_f64());
        let (peak, sum) = (column(0).fold(0.0, f64::max), column(1).sum::<f64>());
        if peak > 0.0 {
            *step = peak.sqrt() / LEVELS;
            // Rounding errors are spread evenly over one step.
            let error = (x.len() as f64 / 12.0 / sum).sqrt() * *step;
            if error > COARSE_ERROR || error.is_nan() {
                return None;
            }
        }
    }
    Some(steps)
}

/// Adding 1.5·2²³ leaves the nearest integer in the low bits. Unlike a cast, that vectorises.
#[inline(always)]
fn nearest_bytes<T: Real, S: Simd>(lanes: Lanes<T, S>) -> Bytes {
    let mut bytes = [0; LANES];
    for (byte, value) in bytes.iter_mut().zip(lanes.row().0) {
        *byte = (value.to_f64() as f32 + 12_582_912.0).to_bits() as i8;
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Planted;
    use crate::kernel::{Panel, Update};

    /// Columns of very different sizes, and one of zeros.
    fn uneven_panel(n: usize) -> Panel<f32> {
        let mut x = Panel::<f32>::zeros(n);
        x.randomize(1..LANES, 5);
        Panel::from_fn(n, |i| {
            Row(std::array::from_fn(|lane| {
                x[i].0[lane] * 10f32.powi(lane as i32 - 8)
            }))
        })
    }

    #[test]
    fn a_product_through_the_copy_is_that_of_the_rounded_panel() {
        for (n, degree) in [(300, 60.0), (70_000, 5.0)] {
            let (graph, _) = Planted::new(n, 2).degree(degree).graph().unwrap();
            let (matrix, x) = (graph.csr().rounded(), uneven_panel(n));
            let mut memory = Coarse::default();
            let copy = memory.round(&x).unwrap();
            let mut y = Panel::zeros(n);
            let update = Update {
                coarse: Some(copy),
                terms: &[(2.0, &x[..])],
                ..Update::PLAIN
            };
            matrix.multiply(&x, &mut y, update);
            for (i, lane) in (0..n).zip((0..LANES).cycle()) {
                let step = copy.steps.0[lane];
                let rounded = |j: usize| f32::from(copy.rows[j][lane]) * step;
                assert!((rounded(i) - x[i].0[lane]).abs() <= 0.501 * step);
                let product: f32 = matrix.row(i).map(|(j, a)| a * rounded(j as usize)).sum();
                let literal = product + 2.0 * x[i].0[lane];
                approx::assert_abs_diff_eq!(y[i].0[lane], literal, epsilon = 0.01 * step);
            }
        }
    }

    #[test]
    fn a_column_with_a_high_peak_is_refused() {
        let mut x = uneven_panel(5000);
        x[77].0[8] = 5.0;
        assert!(Coarse::default().round(&x).is_some());
        x[77].0[8] = 10.0;
        assert!(Coarse::default().round(&x).is_none());
    }
}
