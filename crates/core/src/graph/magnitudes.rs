//! The range of a matrix's entries, and copies at another scale or precision.

use rayon::prelude::*;

use super::Csr;
use crate::kernel::{Balance, Real, SCAN, get_or_make, zeroed};
use crate::vectorized;

impl<T: Real> Csr<T> {
    /// The same matrix in another precision.
    pub fn cast<U: Real>(&self) -> Csr<U> {
        let mut values = zeroed(self.entry_count());
        values
            .par_chunks_mut(SCAN)
            .zip(self.values().par_chunks(SCAN))
            .for_each(|(out, values)| {
                out.iter_mut()
                    .zip(values)
                    .for_each(|(out, &value)| *out = U::from_f64(value.to_f64()));
            });
        self.with_values(values)
    }
}

impl Csr {
    /// The least and the largest magnitude of an entry, or zeros.
    pub fn magnitudes(&self) -> [f64; 2] {
        // The bits of magnitudes sort as they do, and integer comparisons vectorise.
        let span =
            |[least, most]: [u64; 2], [low, high]: [u64; 2]| [least.min(low), most.max(high)];
        let of_part = |values: &[f64]| {
            vectorized!(|_simd| {
                let mut ends = [u64::MAX, 0];
                for value in values {
                    ends = span(ends, [value.abs().to_bits(); 2]);
                }
                ends
            })
        };
        *get_or_make(self.known_magnitudes(), || {
            let ends = self
                .values()
                .par_chunks(SCAN)
                .finely()
                .map(of_part)
                .reduce_with(span);
            ends.unwrap_or_default().map(f64::from_bits)
        })
    }

    /// The largest magnitude of an entry, or 0.
    pub fn largest(&self) -> f64 {
        self.magnitudes()[1]
    }

    /// Divides magnitudes by `unit`. None drops below 1e-100, so that no edge vanishes and no
    /// product of three underflows.
    pub fn divided_by(&self, unit: f64) -> Self {
        if unit == 1.0 && self.magnitudes() == [1.0; 2] {
            return self.clone();
        }
        self.map(|_, _, value| (value / unit).max(1e-100))
    }

    /// Divides entries of any sign by the largest magnitude, and returns that too.
    pub(crate) fn with_unit(&self) -> (Self, f64) {
        match self.largest().max(f64::MIN_POSITIVE) {
            1.0 => (self.clone(), 1.0),
            unit => (self.map(|_, _, value| value / unit), unit),
        }
    }

    /// Scales magnitudes so that the largest is 1, after which sums cannot overflow.
    pub fn unit_scaled(&self) -> Self {
        match self.magnitudes() {
            [1.0, 1.0] => self.clone(),
            [_, largest] => self.divided_by(largest),
        }
    }
}

#[test]
fn magnitudes_follow_a_change_of_the_values() {
    let mut matrix = Csr::from_parts(2, vec![0, 2], vec![0, 1], vec![-3.0, 2.0]);
    let copy = matrix.clone();
    assert_eq!(matrix.magnitudes(), [2.0, 3.0]);
    matrix.values_mut()[1] = 5.0;
    assert_eq!(
        [matrix.magnitudes(), copy.magnitudes()],
        [[3.0, 5.0], [2.0, 3.0]]
    );
    assert_eq!(matrix.into_scaled(&[2.0, 1.0]).magnitudes(), [10.0, 12.0]);
}
