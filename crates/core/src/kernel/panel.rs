//! Sixteen vectors side by side.

use std::ops::{Deref, DerefMut, Range};

use rand::Rng;
use rayon::prelude::*;

use super::memory::Rows;
use super::{Balance, CHUNK, LANES, Lanes, Real, Row, map_chunks};
use crate::random::stream;
use crate::vectorized;

/// Sixteen vectors side by side, as a slice of rows. A sparse product on a panel costs about as
/// much as on one vector, since both fetch one cache line per entry.
#[derive(Debug)]
pub struct Panel<T>(Rows<T>);

impl<T: Real> Panel<T> {
    /// A panel of zeros.
    pub fn zeros(rows: usize) -> Self {
        Self(Rows::zeros(rows))
    }

    /// Builds the rows in parallel.
    pub fn from_fn(rows: usize, row: impl Fn(usize) -> Row<T> + Sync) -> Self {
        let mut panel = Self::zeros(rows);
        panel
            .par_iter_mut()
            .finely()
            .enumerate()
            .with_min_len(CHUNK)
            .for_each(|(i, out)| *out = row(i));
        panel
    }

    /// Sets `self ← Σ weight·x + keep·self`, for the `(weight, x)` of `terms`.
    pub fn combine<const N: usize>(&mut self, terms: [(f64, &Self); N], keep: f64) {
        let keep = T::from_f64(keep);
        self.par_chunks_mut(4 * CHUNK)
            .finely()
            .enumerate()
            .for_each(|(chunk, y)| {
                let terms = terms
                    .map(|(weight, x)| (T::from_f64(weight), &x[chunk * 4 * CHUNK..][..y.len()]));
                vectorized!(|simd| for (at, y) in y.iter_mut().enumerate() {
                    let mut sum = Lanes::zero(simd).add_scaled(keep, y);
                    for (weight, x) in terms {
                        sum = sum.add_scaled(weight, &x[at]);
                    }
                    *y = sum.row();
                });
            });
    }

    /// The dot product of each column with the same column of `other`.
    pub fn dots(&self, other: &[Row<T>]) -> [f64; LANES] {
        Self::dots_of([[self, other]])[0]
    }

    /// As [`dots`](Self::dots) for several pairs, which share what they read while it is in the cache.
    pub(crate) fn dots_of<const N: usize>(pairs: [[&[Row<T>]; 2]; N]) -> [[f64; LANES]; N] {
        let parts = map_chunks(pairs[0][0].len(), CHUNK, |rows| {
            pairs.map(|[x, y]| {
                vectorized!(|simd| {
                    let mut sum = Lanes::zero(simd);
                    for (x, y) in x[rows.clone()].iter().zip(&y[rows.clone()]) {
                        sum = Lanes::load(simd, x).mul_add(Lanes::load(simd, y), sum);
                    }
                    sum.row()
                })
            })
        });
        let total =
            |pair: usize, lane: usize| parts.iter().map(|part| part[pair].0[lane].to_f64()).sum();
        std::array::from_fn(|pair| std::array::from_fn(|lane| total(pair, lane)))
    }

    /// Sets `self ← self + scale·Σ a·(bᵀx)` over the pairs `[a, b]` of `terms`.
    pub fn add_low_rank(&mut self, scale: f64, terms: &[[Vec<f64>; 2]], x: &[Row<T>]) {
        let parts = map_chunks(x.len(), CHUNK, |rows| {
            let dot = |[_, b]: &[Vec<f64>; 2]| {
                vectorized!(|simd| {
                    let mut sum = Lanes::zero(simd);
                    for (&b, x) in b[rows.clone()].iter().zip(&x[rows.clone()]) {
                        sum = sum.add_scaled(T::from_f64(b), x);
                    }
                    sum.row()
                })
            };
            terms.iter().map(dot).collect::<Vec<_>>()
        });
        let total = |term: usize, lane: usize| {
            parts
                .iter()
                .map(|part| part[term].0[lane].to_f64())
                .sum::<f64>()
        };
        let dots: Vec<Row<T>> = (0..terms.len())
            .map(|term| {
                Row(std::array::from_fn(|lane| {
                    T::from_f64(scale * total(term, lane))
                }))
            })
            .collect();
        self.par_chunks_mut(CHUNK)
            .finely()
            .enumerate()
            .for_each(|(chunk, y)| {
                vectorized!(|simd| for ([a, _], dot) in terms.iter().zip(&dots) {
                    for (y, &a) in y.iter_mut().zip(&a[chunk * CHUNK..]) {
                        *y = Lanes::load(simd, y).add_scaled(T::from_f64(a), dot).row();
                    }
                });
            });
    }

    /// Sets `self` to the sum of `parts`, and those to 0.
    pub fn take_sum<'a>(&mut self, parts: impl Iterator<Item = &'a mut Self>) {
        let mut pieces: Vec<_> = self
            .chunks_mut(CHUNK)
            .map(|total| (total, Vec::new()))
            .collect();
        for part in parts {
            pieces
                .iter_mut()
                .zip(part.chunks_mut(CHUNK))
                .for_each(|(piece, rows)| piece.1.push(rows));
        }
        pieces
            .into_par_iter()
            .finely()
            .for_each(|(total, mut parts)| {
                vectorized!(|simd| for (at, total) in total.iter_mut().enumerate() {
                    let mut sum = Lanes::zero(simd);
                    for part in &mut parts {
                        sum = sum + Lanes::load(simd, &std::mem::take(&mut part[at]));
                    }
                    *total = sum.row();
                });
            });
    }

    /// Fills the columns `lanes` with uniform numbers between −1 and 1.
    pub fn randomize(&mut self, lanes: Range<usize>, seed: u64) {
        self.par_chunks_mut(4 * CHUNK)
            .finely()
            .enumerate()
            .for_each(|(chunk, rows)| {
                let mut random = stream(seed, chunk as u64);
                for row in rows {
                    let words: [u64; LANES / 4] = std::array::from_fn(|_| random.next_u64());
                    let draws: [i16; LANES] = bytemuck::cast(words);
                    for (lane, (value, draw)) in row.0.iter_mut().zip(draws).enumerate() {
                        let draw = T::from_f64((f64::from(draw) + 0.5) / 32768.0);
                        *value = if lanes.contains(&lane) { draw } else { *value };
                    }
                }
            });
    }
}

impl<T: Real> Clone for Panel<T> {
    fn clone(&self) -> Self {
        Self::from_fn(self.len(), |i| self[i])
    }
}

impl<T: Real> Deref for Panel<T> {
    type Target = [Row<T>];
    #[inline(always)]
    fn deref(&self) -> &[Row<T>] {
        self.0.get()
    }
}

impl<T: Real> DerefMut for Panel<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Row<T>] {
        self.0.get_mut()
    }
}

/// Packs `values` into rows, and fills the last one up with `padding`.
pub fn into_rows(values: impl IntoIterator<Item = f64>, padding: f32) -> Vec<Row<f32>> {
    let mut rows = Vec::new();
    for (at, value) in values.into_iter().enumerate() {
        rows.resize(at / LANES + 1, Row([padding; LANES]));
        rows[at / LANES].0[at % LANES] = value as f32;
    }
    rows
}

impl<T: Real> Row<T> {
    /// The values of some rows, one after the other.
    #[doc(hidden)]
    pub fn flatten(rows: &mut [Self]) -> &mut [T] {
        bytemuck::cast_slice_mut(rows)
    }
}
