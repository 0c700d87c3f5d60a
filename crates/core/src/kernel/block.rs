//! Tall dense matrices, stored as panels of 16 columns.

use ndarray::{Array2, ArrayView2};
use pulp::Simd;
use rayon::prelude::*;

use super::{Balance, CHUNK, LANES, Lanes, Panel, Real, Row, map_chunks, split_by, tile, zeroed};
use crate::vectorized;

/// Rows of a dense product that stay in the first-level cache together.
const STRIP: usize = 64;

/// A small matrix laid out to be the right-hand factor of a product with a [`Block`].
#[derive(Clone, Debug)]
pub struct SmallMatrix<T: Real>(Block<T>);

impl<T: Real> SmallMatrix<T> {
    /// Rounds `matrix` to this precision.
    pub fn new(matrix: ArrayView2<'_, f64>) -> Self {
        Self(Block::from_array(matrix))
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.0.width
    }

    /// Adds panel `panel` of `x·self` to `out`. `x(p)` gives the same rows of the left factor's
    /// panel `p`.
    #[inline(always)]
    pub fn add_product<'a, S: Simd>(
        &self,
        simd: S,
        x: impl Fn(usize) -> &'a [Row<T>],
        panel: usize,
        out: &mut [Row<T>],
    ) {
        for (p, c) in self.0.panels[panel].chunks(LANES).enumerate() {
            tile::add_product(simd, x(p), c, out);
        }
    }
}

/// A tall matrix of any width. Lanes beyond the width hold zeros.
#[derive(Clone, Debug)]
pub struct Block<T: Real> {
    panels: Vec<Panel<T>>,
    rows: usize,
    width: usize,
}

impl<T: Real> Block<T> {
    /// A block of zeros.
    pub fn zeros(rows: usize, width: usize) -> Self {
        let panels = (0..width.div_ceil(LANES))
            .map(|_| Panel::zeros(rows))
            .collect();
        Self {
            panels,
            rows,
            width,
        }
    }

    /// Builds each entry from its row and column, in parallel.
    pub fn from_fn(rows: usize, width: usize, entry: impl Fn(usize, usize) -> f64 + Sync) -> Self {
        let panel = |first: usize| {
            Panel::from_fn(rows, |i| {
                let mut row = Row::default();
                for (value, j) in row.0.iter_mut().zip(first..width) {
                    *value = T::from_f64(entry(i, j));
                }
                row
            })
        };
        Self {
            panels: (0..width).step_by(LANES).map(panel).collect(),
            rows,
            width,
        }
    }

    /// Copies an array.
    pub fn from_array(array: ArrayView2<'_, f64>) -> Self {
        Self::from_fn(array.nrows(), array.ncols(), |i, j| array[[i, j]])
    }

    /// Copies the first `width` columns into an array.
    pub fn to_array(&self, width: usize) -> Array2<f64> {
        let mut entries = zeroed(self.rows * width);
        entries
            .par_chunks_mut(width.max(1))
            .with_min_len(CHUNK)
            .enumerate()
            .for_each(|(i, row)| self.read_row(i, row));
        Array2::from_shape_vec((self.rows, width), entries).expect("the shape fits")
    }

    /// The same numbers in another precision.
    pub fn cast<U: Real>(&self) -> Block<U> {
        Block::from_fn(self.rows, self.width, |i, j| self.get(i, j))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// One entry.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.panels[column / LANES][row].0[column % LANES].to_f64()
    }

    /// One entry, to be changed.
    #[inline]
    pub fn get_mut(&mut self, row: usize, column: usize) -> &mut T {
        &mut self.panels[column / LANES][row].0[column % LANES]
    }

    /// The panel that holds `column`, and its lane there.
    #[inline]
    pub fn column(&self, column: usize) -> (&[Row<T>], usize) {
        (&self.panels[column / LANES], column % LANES)
    }

    /// Copies the first entries of a row.
    #[inline]
    pub fn read_row(&self, row: usize, out: &mut [f64]) {
        for (out, panel) in out.chunks_mut(LANES).zip(&self.panels) {
            for (out, value) in out.iter_mut().zip(panel[row].0) {
                *out = value.to_f64();
            }
        }
    }

    /// Scales the first columns by `scales`, drops the rest, and gives each row a length of 1. A row
    /// that is negligible beside the longest becomes 0.
    pub fn directions(&self, scales: &[f64]) -> Self {
        let mut scaled = Self::zeros(self.rows, scales.len());
        let factors = Block::<T>::from_fn(1, scales.len(), |_, j| scales[j]);
        let mut squares = vec![0.0; self.rows];
        let chunks = scaled
            .chunks_mut()
            .into_par_iter()
            .finely()
            .zip(squares.par_chunks_mut(CHUNK));
        chunks
            .enumerate()
            .for_each(|(chunk, (mut panels, squares))| {
                vectorized!(|simd| for (at, square) in squares.iter_mut().enumerate() {
                    let mut sum = Lanes::zero(simd);
                    for ((out, x), factor) in
                        panels.iter_mut().zip(&self.panels).zip(&factors.panels)
                    {
                        let x = Lanes::load(simd, &x[chunk * CHUNK + at])
                            * Lanes::load(simd, &factor[0]);
                        (out[at], sum) = (x.row(), x.mul_add(x, sum));
                    }
                    *square = sum.sum().to_f64();
                });
            });
        let negligible = 1e-14 * squares.iter().copied().fold(0.0, f64::max);
        let chunks = scaled
            .chunks_mut()
            .into_par_iter()
            .finely()
            .zip(squares.par_chunks(CHUNK));
        chunks.for_each(|(mut panels, squares)| {
            vectorized!(|simd| for (at, &square) in squares.iter().enumerate() {
                let stretch = T::from_f64(if square > negligible {
                    square.sqrt().recip()
                } else {
                    0.0
                });
                for panel in &mut panels {
                    panel[at] = Lanes::zero(simd).add_scaled(stretch, &panel[at]).row();
                }
            });
        });
        scaled
    }

    /// The column of a row's largest entry; the lowest on a tie.
    #[inline]
    pub fn argmax(&self, row: usize) -> u32 {
        let mut best = (self.panels[0][row].0[0], 0);
        for (first, panel) in (0..).step_by(LANES).zip(&self.panels) {
            for (column, value) in (first..self.width as u32).zip(panel[row].0) {
                best = if value > best.0 {
                    (value, column)
                } else {
                    best
                };
            }
        }
        best.1
    }

    /// [`argmax`](Self::argmax) of every row.
    pub fn argmax_rows(&self) -> Vec<u32> {
        let rows = (0..self.rows).into_par_iter().finely().with_min_len(CHUNK);
        rows.map(|row| self.argmax(row)).collect()
    }

    /// The panels, left to right.
    pub fn panels(&self) -> &[Panel<T>] {
        &self.panels
    }

    /// The panels, to be changed.
    pub fn panels_mut(&mut self) -> &mut [Panel<T>] {
        &mut self.panels
    }

    /// For each chunk of [`CHUNK`] rows, its slice of every panel.
    pub fn chunks_mut(&mut self) -> Vec<Vec<&mut [Row<T>]>> {
        let rows = self.rows;
        self.split_mut(
            (0..rows)
                .step_by(CHUNK)
                .map(|first| CHUNK.min(rows - first)),
        )
    }

    /// For consecutive parts with the given numbers of rows, each one's slice of every panel.
    pub fn split_mut(
        &mut self,
        lengths: impl Iterator<Item = usize> + Clone,
    ) -> Vec<Vec<&mut [Row<T>]>> {
        let mut parts = Vec::from_iter(lengths.clone().map(|_| Vec::new()));
        for panel in &mut self.panels {
            for (part, rows) in parts.iter_mut().zip(split_by(panel, lengths.clone())) {
                part.push(rows);
            }
        }
        parts
    }

    /// Replaces the columns from `first` to `width` by random ones, widening the block if needed.
    pub(crate) fn randomize_from(&mut self, first: usize, width: usize, seed: u64) {
        self.width = self.width.max(width);
        self.panels
            .resize_with(self.width.div_ceil(LANES), || Panel::zeros(self.rows));
        for (p, panel) in self.panels.iter_mut().enumerate().skip(first / LANES) {
            let lanes = first.saturating_sub(p * LANES)..width.saturating_sub(p * LANES);
            panel.randomize(lanes, crate::random::derive_seed(seed, p as u64));
        }
    }

    /// Returns `selfᵀ·other`, which the caller knows to be symmetric: half of it is mirrored.
    pub(crate) fn symmetric_product(&self, other: &Self) -> Array2<f64> {
        let count = self.panels.len();
        let pairs: Vec<_> = (0..count)
            .flat_map(|p| (0..=p).map(move |q| (p, q)))
            .collect();
        // A wide block takes longer chunks, so that their results stay smaller than it is.
        let parts = map_chunks(self.rows, CHUNK.max(8 * self.width), |rows| {
            let mut tiles = vec![[Row::<T>::default(); LANES]; pairs.len()];
            vectorized!(|simd| for start in rows.clone().step_by(STRIP) {
                let strip = start..rows.end.min(start + STRIP);
                for (&(p, q), sum) in pairs.iter().zip(&mut tiles) {
                    let (x, y) = (
                        &self.panels[p][strip.clone()],
                        &other.panels[q][strip.clone()],
                    );
                    tile::add_cross(simd, x, y, self.width - p * LANES, sum);
                }
            });
            tiles
        });
        let mut product = Array2::zeros((self.width, self.width));
        for (pair, &(p, q)) in pairs.iter().enumerate() {
            for i in p * LANES..self.width.min((p + 1) * LANES) {
                for j in q * LANES..(i + 1).min((q + 1) * LANES) {
                    let terms = parts
                        .iter()
                        .map(|tiles| tiles[pair][i % LANES].0[j % LANES]);
                    product[[i, j]] = terms.map(T::to_f64).sum();
                    product[[j, i]] = product[[i, j]];
                }
            }
        }
        product
    }

    /// Sets `self ← self·c` for a square `c`.
    pub(crate) fn rotate(&mut self, c: &SmallMatrix<T>) {
        self.chunks_mut()
            .into_par_iter()
            .finely()
            .for_each(|mut panels| {
                let rows = panels[0].len();
                let mut rotated = vec![Row::default(); STRIP.min(rows) * panels.len()];
                vectorized!(|simd| for start in (0..rows).step_by(STRIP) {
                    let strip = start..rows.min(start + STRIP);
                    let rotated = &mut rotated[..strip.len() * panels.len()];
                    rotated.fill(Row::default());
                    for (q, out) in rotated.chunks_mut(strip.len()).enumerate() {
                        c.add_product(simd, |p| &panels[p][strip.clone()], q, out);
                    }
                    for (panel, out) in panels.iter_mut().zip(rotated.chunks(strip.len())) {
                        panel[strip.clone()].copy_from_slice(out);
                    }
                });
            });
    }

    /// The length of each column of `image − self·diag(values)`.
    pub(crate) fn residual_norms(&self, image: &Self, values: &[f64]) -> Vec<f64> {
        let mut norms = Vec::with_capacity(self.width);
        for ((x, w), values) in self
            .panels
            .iter()
            .zip(&image.panels)
            .zip(values.chunks(LANES))
        {
            let minus = Row(std::array::from_fn(|j| {
                T::from_f64(-values.get(j).unwrap_or(&0.0))
            }));
            let parts = map_chunks(self.rows, CHUNK, |rows| {
                vectorized!(|simd| {
                    let (minus, mut sum) = (Lanes::load(simd, &minus), Lanes::zero(simd));
                    for (x, w) in x[rows.clone()].iter().zip(&w[rows]) {
                        let residual = minus.mul_add(Lanes::load(simd, x), Lanes::load(simd, w));
                        sum = residual.mul_add(residual, sum);
                    }
                    sum.row()
                })
            });
            let norm = |j: usize| {
                parts
                    .iter()
                    .map(|part| part.0[j].to_f64())
                    .sum::<f64>()
                    .sqrt()
            };
            norms.extend((0..values.len()).map(norm));
        }
        norms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random(rows: usize, width: usize) -> Block<f64> {
        let mut block = Block::zeros(rows, 0);
        block.randomize_from(0, width, rows as u64);
        block
    }

    #[test]
    fn tiled_products_match_ndarray_at_awkward_sizes() {
        for (rows, width) in [(1, 1), (7, 3), (67, 16), (130, 21), (CHUNK + 5, 35)] {
            let (mut x, c) = (random(rows, width), random(width, width).to_array(width));
            let dense = x.to_array(width);
            let error = |a: Array2<f64>, b: Array2<f64>| (a - b).fold(0.0, |m, e| e.abs().max(m));
            assert!(error(x.symmetric_product(&x), dense.t().dot(&dense)) < 1e-9);
            let single = x.cast::<f32>();
            assert!(error(single.symmetric_product(&single), dense.t().dot(&dense)) < 1e-3);
            x.rotate(&SmallMatrix::new(c.view()));
            assert!(error(x.to_array(width), dense.dot(&c)) < 1e-12);
        }
    }
}
