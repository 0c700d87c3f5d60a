//! Points stored sixteen to a register, and their distances to a few others.

use std::slice::ChunksMut;

use pulp::Simd;
use rayon::prelude::*;

use crate::kernel::{Balance, Block, CHUNK, LANES, Lanes, Panel, Real, Row};
use crate::vectorized;

/// A shorter row is 0 but for underflow. Any other keeps its direction, since the rows of a thin
/// part of a graph can be tiny and still right.
const UNDERFLOW: f64 = 1e-30;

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
    /// Builds `len` points in parallel. `fill` gets the number of a point, and writes the coordinates
    /// and the weights of the groups from there on.
    fn from_groups(
        len: usize,
        dim: usize,
        fill: impl Fn(usize, ChunksMut<'_, Row<T>>) + Sync,
    ) -> Self {
        let stride = dim + 2;
        let mut rows = Panel::<T>::zeros(len.div_ceil(LANES) * stride);
        rows.par_chunks_mut(CHUNK / LANES * stride)
            .finely()
            .enumerate()
            .for_each(|(chunk, rows)| {
                fill(chunk * CHUNK, rows.chunks_mut(stride));
                vectorized!(|simd| for group in rows.chunks_mut(stride) {
                    let mut squares = Lanes::zero(simd);
                    for row in &group[..dim] {
                        squares = squares + Lanes::load(simd, row) * Lanes::load(simd, row);
                    }
                    group[dim] = squares.row();
                });
            });
        Self { rows, len, dim }
    }

    /// Builds `len` points in parallel. `point` writes the coordinates and returns the weight.
    pub(crate) fn from_fn(
        len: usize,
        dim: usize,
        point: impl Fn(usize, &mut [f64]) -> f64 + Sync,
    ) -> Self {
        Self::from_groups(len, dim, |first, groups| {
            let mut x = vec![0.0; dim];
            for (first, group) in (first..).step_by(LANES).zip(groups) {
                for (lane, i) in (first..len).take(LANES).enumerate() {
                    group[dim + 1].0[lane] = T::from_f64(point(i, &mut x));
                    for (row, &value) in group.iter_mut().zip(&x) {
                        row.0[lane] = T::from_f64(value);
                    }
                }
            }
        })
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

impl Points<f32> {
    /// The first columns of `vectors` times `scales`, with each row scaled to length 1.
    pub(super) fn directions(vectors: &Block<f32>, scales: &[f64]) -> Self {
        let (len, dim) = (vectors.rows(), scales.len());
        Self::from_groups(len, dim, |first, groups| {
            vectorized!(
                |simd| for (first, group) in (first..).step_by(LANES).zip(groups) {
                    let count = LANES.min(len - first);
                    group[dim + 1].0[..count].fill(1.0);
                    for (rows, panel) in group[..dim].chunks_mut(LANES).zip(vectors.panels()) {
                        for (lane, point) in panel[first..first + count].iter().enumerate() {
                            for (row, value) in rows.iter_mut().zip(point.0) {
                                row.0[lane] = value;
                            }
                        }
                    }
                    // The squares of a tiny row would underflow in single precision.
                    let mut squares = [0.0; LANES];
                    for (row, scale) in group.iter().zip(scales) {
                        for (square, x) in squares.iter_mut().zip(row.0) {
                            *square += (f64::from(x) * scale).powi(2);
                        }
                    }
                    let mut stretches = Row::default();
                    for (stretch, square) in stretches.0.iter_mut().zip(squares) {
                        let length = square.sqrt();
                        *stretch = if length > UNDERFLOW {
                            length.recip() as f32
                        } else {
                            0.0
                        };
                    }
                    for (row, &scale) in group.iter_mut().zip(scales) {
                        let stretches =
                            Lanes::load(simd, &stretches) * Lanes::splat(simd, scale as f32);
                        *row = (Lanes::load(simd, row) * stretches).row();
                    }
                }
            );
        })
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
