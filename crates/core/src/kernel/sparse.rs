//! The sparse matrix times panel product.

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::{Lanes, Real, Row, prefetch, split_by};
use crate::graph::Csr;
use crate::vectorized;

/// How many entries ahead the row of `x` is requested. On a panel of 64 MB, 32 takes 60% longer.
pub const LOOKAHEAD: usize = 96;

/// A panel smaller than this stays in the second-level cache, where prefetching only costs.
const CACHED_BYTES: usize = 1 << 20;

/// Rows this long are summed in several chains, to hide the latency of the additions.
const LONG_ROW: usize = 32;

/// What is fused into a product: `y ← scale·(A + diag)·x + Σ weight·z + keep·y`.
#[derive(Clone, Copy, Debug)]
pub struct Update<'a, T> {
    /// The factor of the product.
    pub scale: f64,
    /// A diagonal that is added to a square `A`.
    pub diagonal: Option<&'a [T]>,
    /// Further panels `z`, each with its weight.
    pub terms: &'a [(f64, &'a [Row<T>])],
    /// The factor of the old `y`. At 0, `y` is not read.
    pub keep: f64,
}

impl<T> Update<'_, T> {
    /// `y ← A·x`.
    pub const PLAIN: Self = Self {
        scale: 1.0,
        diagonal: None,
        terms: &[],
        keep: 0.0,
    };
}

impl<V: Real> Csr<V> {
    /// Multiplies by the panel `x` and stores the result in `y`, as `update` says.
    ///
    /// One thread sums each row in a fixed order, so the bits do not depend on the thread count.
    pub fn multiply<T: Real>(&self, x: &[Row<T>], y: &mut [Row<T>], update: Update<'_, T>) {
        assert_eq!((y.len(), x.len()), (self.row_count(), self.column_count()));
        let ranges = self.work_ranges();
        let pieces = split_by(y, ranges.iter().map(Range::len));
        pieces.into_par_iter().zip(ranges).for_each(|(y, rows)| {
            vectorized!(|simd| if size_of_val(x) > CACHED_BYTES {
                self.multiply_rows::<_, _, true>(simd, rows.start, x, y, update);
            } else {
                self.multiply_rows::<_, _, false>(simd, rows.start, x, y, update);
            });
        });
    }

    #[inline(always)]
    fn multiply_rows<T: Real, S: Simd, const PREFETCH: bool>(
        &self,
        simd: S,
        first: usize,
        x: &[Row<T>],
        y: &mut [Row<T>],
        update: Update<'_, T>,
    ) {
        let (columns, values) = (self.columns(), self.values());
        let scale = Lanes::splat(simd, T::from_f64(update.scale));
        let keep = T::from_f64(update.keep);
        for ((i, y), span) in (first..).zip(y).zip(self.offsets()[first..].windows(2)) {
            let span = span[0]..span[1];
            let own = &columns[span.clone()];
            let ahead = columns
                .get(span.start + LOOKAHEAD..span.end + LOOKAHEAD)
                .unwrap_or(own);
            let mut sum = row_product::<V, T, S, PREFETCH>(simd, own, &values[span], ahead, x);
            if let Some(diagonal) = update.diagonal {
                sum = sum.add_scaled(diagonal[i], &x[i]);
            }
            sum = sum * scale;
            for &(weight, z) in update.terms {
                sum = sum.add_scaled(T::from_f64(weight), &z[i]);
            }
            *y = if update.keep == 0.0 {
                sum
            } else {
                sum.add_scaled(keep, y)
            }
            .row();
        }
    }
}

/// Returns `Σ values[p]·x[columns[p]]`, and requests the rows `ahead` meanwhile.
#[inline(always)]
fn row_product<V: Real, T: Real, S: Simd, const PREFETCH: bool>(
    simd: S,
    columns: &[u32],
    values: &[V],
    ahead: &[u32],
    x: &[Row<T>],
) -> Lanes<T, S> {
    let mut sum = Lanes::zero(simd);
    let mut done = 0;
    if columns.len() >= LONG_ROW {
        let mut sums = [sum; 4];
        let quads = columns
            .as_chunks::<4>()
            .0
            .iter()
            .zip(values.as_chunks::<4>().0);
        for ((columns, values), ahead) in quads.zip(ahead.as_chunks::<4>().0) {
            for r in 0..4 {
                if PREFETCH {
                    request(x, ahead[r]);
                }
                sums[r] =
                    sums[r].add_scaled(T::from_f64(values[r].to_f64()), &x[columns[r] as usize]);
            }
        }
        sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        done = columns.len() / 4 * 4;
    }
    for ((&column, &value), &next) in columns[done..]
        .iter()
        .zip(&values[done..])
        .zip(&ahead[done..])
    {
        if PREFETCH {
            request(x, next);
        }
        sum = sum.add_scaled(T::from_f64(value.to_f64()), &x[column as usize]);
    }
    sum
}

/// Prefetches a row, which in `f64` is two cache lines.
#[inline(always)]
fn request<T: Real>(x: &[Row<T>], row: u32) {
    prefetch(x, row as usize);
    if !T::SINGLE
        && let Some(first) = x.first()
    {
        prefetch(&first.0, row as usize * super::LANES + super::LANES / 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Planted;
    use crate::kernel::{LANES, Panel};

    #[test]
    fn the_fused_product_matches_a_literal_loop() {
        for (n, degree) in [(50, 3.0), (300, 60.0), (20_000, 5.0)] {
            let (graph, _) = Planted::new(n, 2).degree(degree).graph().unwrap();
            let matrix = graph.csr().map(|i, j, _| (i + 2 * j) as f64 / n as f64);
            let [x, z, old] = [1, 2, 3].map(|seed| {
                let mut panel = Panel::<f64>::zeros(n);
                panel.randomize(0..LANES, seed);
                panel
            });
            let (mut y, diagonal) = (old.clone(), vec![0.25; n]);
            let terms = &[(3.0, &z[..])];
            matrix.multiply(
                &x,
                &mut y,
                Update {
                    scale: 2.0,
                    diagonal: Some(&diagonal),
                    terms,
                    keep: -1.0,
                },
            );
            for (i, lane) in (0..n).zip((0..LANES).cycle()) {
                let product: f64 = matrix.row(i).map(|(j, a)| a * x[j as usize].0[lane]).sum();
                let literal =
                    2.0 * (product + 0.25 * x[i].0[lane]) + 3.0 * z[i].0[lane] - old[i].0[lane];
                approx::assert_abs_diff_eq!(y[i].0[lane], literal, epsilon = 1e-11);
            }
        }
    }
}
