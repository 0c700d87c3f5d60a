//! Points stored sixteen to a register, and their distances to a few others.

use pulp::Simd;
use rayon::prelude::*;

use crate::kernel::{CHUNK, LANES, Lanes, Panel, Real, Row};

/// Weighted points. Each group of 16 is stored coordinate by coordinate, so that finding the
/// nearest centre needs no operation across lanes and is as efficient for k = 2 as for 200.
#[derive(Clone, Debug)]
pub(crate) struct Points<T: Real> {
    /// For each group: `dim` rows of coordinates, the squared lengths, and the weights.
    rows: Panel<T>,
    len: usize,
    dim: usize,
}

/// Sixteen points. Those past the end of the data have weight 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group<'a, T> {
    pub(crate) coordinates: &'a [Row<T>],
    pub(crate) squares: &'a Row<T>,
    pub(crate) weights: &'a Row<T>,
}

/// Centres, rounded for [`Group::distances`].
#[derive(Clone, Debug)]
pub(crate) struct Targets<T, const TILE: usize> {
    /// For each tile of centres: their coordinates, one after the other, and the squared lengths.
    values: Vec<[T; TILE]>,
    dim: usize,
}

impl<T: Real> Points<T> {
    /// Builds `len` points in parallel. `point` writes the coordinates and returns the weight.
    pub(crate) fn from_fn(
        len: usize,
        dim: usize,
        point: impl Fn(usize, &mut [f64]) -> f64 + Sync,
    ) -> Self {
        let stride = dim + 2;
        let mut rows = Panel::<T>::zeros(len.div_ceil(LANES) * stride);
        rows.par_chunks_mut(CHUNK / LANES * stride)
            .enumerate()
            .for_each(|(chunk, rows)| {
                let mut x = vec![0.0; dim];
                for (at, i) in (chunk * CHUNK..len).take(CHUNK).enumerate() {
                    let (group, lane) = (&mut rows[at / LANES * stride..][..stride], at % LANES);
                    group[dim + 1].0[lane] = T::from_f64(point(i, &mut x));
                    for (row, &value) in group.iter_mut().zip(&x) {
                        row.0[lane] = T::from_f64(value);
                    }
                }
                for group in rows.chunks_mut(stride) {
                    let (coordinates, rest) = group.split_at_mut(dim);
                    for row in coordinates {
                        rest[0]
                            .0
                            .iter_mut()
                            .zip(row.0)
                            .for_each(|(square, x)| *square += x * x);
                    }
                }
            });
        Self { rows, len, dim }
    }

    /// Takes points of weight 1, one after the other.
    pub(crate) fn from_rows(coordinates: &[f64], dim: usize) -> Self {
        Self::from_fn(coordinates.len() / dim, dim, |i, out| {
            out.copy_from_slice(&coordinates[i * dim..][..dim]);
            1.0
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn dim(&self) -> usize {
        self.dim
    }

    pub(crate) fn group_count(&self) -> usize {
        self.len.div_ceil(LANES)
    }

    #[inline(always)]
    pub(crate) fn group(&self, index: usize) -> Group<'_, T> {
        let rows = &self.rows[index * (self.dim + 2)..][..self.dim + 2];
        Group {
            coordinates: &rows[..self.dim],
            squares: &rows[self.dim],
            weights: &rows[self.dim + 1],
        }
    }

    #[inline]
    pub(crate) fn point(&self, i: usize) -> impl Iterator<Item = f64> + '_ {
        self.group(i / LANES)
            .coordinates
            .iter()
            .map(move |row| row.0[i % LANES].to_f64())
    }

    #[inline]
    pub(crate) fn weight(&self, i: usize) -> f64 {
        self.group(i / LANES).weights.0[i % LANES].to_f64()
    }
}

impl<T: Real, const TILE: usize> Targets<T, TILE> {
    /// Takes centres one after the other. The last tile is filled up with copies of the last.
    pub(crate) fn new(centres: &[f64], dim: usize) -> Self {
        let count = centres.len() / dim;
        let factor = if T::SINGLE { -2.0 } else { 1.0 };
        let mut values = Vec::with_capacity(count.div_ceil(TILE) * (dim + 1));
        for first in (0..count).step_by(TILE) {
            let tile: [&[f64]; TILE] =
                std::array::from_fn(|r| &centres[(first + r).min(count - 1) * dim..][..dim]);
            values.extend((0..dim).map(|j| tile.map(|centre| T::from_f64(factor * centre[j]))));
            values.push(tile.map(|centre| T::from_f64(centre.iter().map(|x| x * x).sum())));
        }
        Self { values, dim }
    }

    #[inline(always)]
    pub(crate) fn tile(&self, index: usize) -> &[[T; TILE]] {
        &self.values[index * (self.dim + 1)..][..self.dim + 1]
    }

    #[inline(always)]
    pub(crate) fn tiles(&self) -> impl Iterator<Item = &[[T; TILE]]> {
        self.values.chunks_exact(self.dim + 1)
    }
}

impl<T: Real> Group<'_, T> {
    /// The squared distances to each centre of a tile of [`Targets`].
    ///
    /// `f32` is for speed, and expands the square. `f64` is for accuracy, and subtracts first.
    #[inline(always)]
    pub(crate) fn distances<S: Simd, const TILE: usize>(
        self,
        simd: S,
        tile: &[[T; TILE]],
    ) -> [Lanes<T, S>; TILE] {
        let mut sums = [Lanes::zero(simd); TILE];
        for (row, centres) in self.coordinates.iter().zip(tile) {
            for r in 0..TILE {
                sums[r] = if T::SINGLE {
                    sums[r].add_scaled(centres[r], row)
                } else {
                    let difference = Lanes::load(simd, row) - Lanes::splat(simd, centres[r]);
                    difference.mul_add(difference, sums[r])
                };
            }
        }
        if T::SINGLE {
            let squares = &tile[self.coordinates.len()];
            for r in 0..TILE {
                let lengths = Lanes::load(simd, self.squares) + Lanes::splat(simd, squares[r]);
                sums[r] = (sums[r] + lengths).max(Lanes::zero(simd));
            }
        }
        sums
    }
}

#[inline(always)]
pub(crate) fn squared_distance(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| (x - y) * (x - y)).sum()
}
