//! Sixteen vectors side by side.

use std::ops::{Deref, DerefMut, Range};

use rand::Rng;
use rayon::prelude::*;

use super::memory::aligned_zeros;
use super::{CHUNK, LANES, Lanes, Real, Row, map_chunks};
use crate::random::stream;
use crate::vectorized;

/// Sixteen vectors side by side, as a slice of rows. A sparse product on a panel costs about as
/// much as on one vector, since both fetch one cache line per entry.
#[derive(Debug)]
pub struct Panel<T> {
    storage: Vec<T>,
    /// The aligned part of `storage`.
    used: Range<usize>,
}

impl<T: Real> Panel<T> {
    /// A panel of zeros.
    pub fn zeros(rows: usize) -> Self {
        let (storage, used) = aligned_zeros(rows * LANES, align_of::<Row<T>>());
        Self { storage, used }
    }

    /// Builds the rows in parallel.
    pub fn from_fn(rows: usize, row: impl Fn(usize) -> Row<T> + Sync) -> Self {
        let mut panel = Self::zeros(rows);
        panel
            .par_iter_mut()
            .enumerate()
            .with_min_len(CHUNK)
            .for_each(|(i, out)| *out = row(i));
        panel
    }

    /// Sets `self ← a·x + b·self`.
    pub fn combine(&mut self, a: f64, x: &[Row<T>], b: f64) {
        let (a, b) = (T::from_f64(a), T::from_f64(b));
        self.par_chunks_mut(4 * CHUNK)
            .zip(x.par_chunks(4 * CHUNK))
            .for_each(|(y, x)| {
                vectorized!(|simd| for (y, x) in y.iter_mut().zip(x) {
                    *y = Lanes::zero(simd).add_scaled(b, y).add_scaled(a, x).row();
                });
            });
    }

    /// The dot product of each column with the same column of `other`.
    pub fn dots(&self, other: &[Row<T>]) -> [f64; LANES] {
        let parts = map_chunks(self.len(), CHUNK, |rows| {
            vectorized!(|simd| {
                let mut sum = Lanes::zero(simd);
                for (x, y) in self[rows.clone()].iter().zip(&other[rows]) {
                    sum = Lanes::load(simd, x).mul_add(Lanes::load(simd, y), sum);
                }
                sum.row()
            })
        });
        std::array::from_fn(|lane| parts.iter().map(|part| part.0[lane].to_f64()).sum())
    }

    /// Fills the columns `lanes` with uniform numbers between −1 and 1.
    pub fn randomize(&mut self, lanes: Range<usize>, seed: u64) {
        self.par_chunks_mut(4 * CHUNK)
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
        bytemuck::cast_slice(&self.storage[self.used.clone()])
    }
}

impl<T: Real> DerefMut for Panel<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Row<T>] {
        bytemuck::cast_slice_mut(&mut self.storage[self.used.clone()])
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
