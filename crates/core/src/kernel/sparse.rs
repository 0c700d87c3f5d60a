//! The sparse matrix times panel product.

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::coarse::{Coarse, Packed, Rows};
use super::memory::{LINE, prefetch_byte};
use super::{Balance, Lanes, Real, Row, prefetch, split_by};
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
    /// A copy of `x` that `A` multiplies in its place.
    pub coarse: Option<Coarse<'a, T>>,
}

impl<T> Update<'_, T> {
    /// `y ← A·x`.
    pub const PLAIN: Self = Self {
        scale: 1.0,
        diagonal: None,
        terms: &[],
        keep: 0.0,
        coarse: None,
    };
}

/// A row that a product gathers.
trait Gathered<T>: Sized {
    /// `sum + weight·self`.
    fn add_to<S: Simd>(&self, sum: Lanes<T, S>, weight: T) -> Lanes<T, S>;
}

impl<T: Real> Gathered<T> for Row<T> {
    #[inline(always)]
    fn add_to<S: Simd>(&self, sum: Lanes<T, S>, weight: T) -> Lanes<T, S> {
        sum.add_scaled(weight, self)
    }
}

impl<T: Real, const N: usize> Gathered<T> for [i8; N]
where
    Self: Packed,
{
    #[inline(always)]
    fn add_to<S: Simd>(&self, sum: Lanes<T, S>, weight: T) -> Lanes<T, S> {
        let mut row = Row::default();
        for (lane, multiple) in row.0.iter_mut().zip(self.unpack()) {
            *lane = T::from_f64(f64::from(multiple as f32));
        }
        sum.add_scaled(weight, &row)
    }
}

impl<V: Real> Csr<V> {
    /// Multiplies by the panel `x` and stores the result in `y`, as `update` says.
    ///
    /// One thread sums each row in a fixed order, so the bits do not depend on the thread count.
    pub fn multiply<T: Real>(&self, x: &[Row<T>], y: &mut [Row<T>], update: Update<'_, T>) {
        assert_eq!((y.len(), x.len()), (self.row_count(), self.column_count()));
        let ranges = self.work_ranges();
        let pieces = split_by(y, ranges.iter().map(Range::len));
        pieces
            .into_par_iter()
            .finely()
            .zip(ranges)
            .for_each(|(y, rows)| {
                let first = rows.start;
                vectorized!(|simd| match update.coarse.filter(|_| T::SINGLE) {
                    Some(Coarse {
                        rows: Rows::Bytes(copy),
                        units,
                    }) => {
                        let source = (copy, Some(&units));
                        self.multiply_rows::<_, _, true>(simd, first, source, x, y, update);
                    }
                    Some(Coarse {
                        rows: Rows::Nibbles(copy),
                        units,
                    }) => {
                        let source = (copy, Some(&units));
                        self.multiply_rows::<_, _, true>(simd, first, source, x, y, update);
                    }
                    None if size_of_val(x) > CACHED_BYTES => {
                        self.multiply_rows::<_, _, true>(simd, first, (x, None), x, y, update);
                    }
                    None => self.multiply_rows::<_, _, false>(simd, first, (x, None), x, y, update),
                });
            });
    }

    /// Gathers from `source`, which is `x`, or counts it in `units`.
    #[inline(always)]
    fn multiply_rows<T: Real, S: Simd, const PREFETCH: bool>(
        &self,
        simd: S,
        first: usize,
        (source, units): (&[impl Gathered<T>], Option<&Row<T>>),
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
            let ahead = self.columns_ahead(span.clone(), LOOKAHEAD);
            let mut sum = row_product::<V, T, S, PREFETCH>(simd, own, &values[span], ahead, source);
            if let Some(units) = units {
                sum = sum * Lanes::load(simd, units);
            }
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
    x: &[impl Gathered<T>],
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
                sums[r] = x[columns[r] as usize].add_to(sums[r], T::from_f64(values[r].to_f64()));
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
        sum = x[column as usize].add_to(sum, T::from_f64(value.to_f64()));
    }
    sum
}

/// Prefetches a row, which in `f64` is two cache lines.
#[inline(always)]
fn request<X>(x: &[X], row: u32) {
    prefetch(x, row as usize);
    if size_of::<X>() > LINE {
        prefetch_byte(x, row as usize * size_of::<X>() + LINE);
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
                    coarse: None,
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
