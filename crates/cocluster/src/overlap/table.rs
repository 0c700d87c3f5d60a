//! Dense tables that keep a node's values for all clusters side by side.

use std::ops::Range;

use partita_core::toolkit::pulp::Simd;
use partita_core::toolkit::{Balance, Block, LOOKAHEAD, Lanes, SmallMatrix, prefetch, vectorized};
use partita_core::{LANES, Panel, Row};
use rayon::prelude::*;

/// Nodes whose products are computed together, in the first-level cache.
pub(super) const STRIP: usize = 32;

/// `stride` rows of 16 values for each node. Unlike in a [`Block`], one node's are contiguous, which
/// suits visiting nodes at random.
pub(super) struct Table {
    pub(super) rows: Panel<f32>,
    pub(super) stride: usize,
}

impl Table {
    pub(super) fn zeros(nodes: usize, width: usize) -> Self {
        let stride = width.div_ceil(LANES);
        Self {
            rows: Panel::zeros(nodes * stride),
            stride,
        }
    }

    /// The product of a tall and a small matrix.
    pub(super) fn product(vectors: &Block<f32>, factor: &SmallMatrix<f32>) -> Self {
        let mut table = Self::zeros(vectors.rows(), factor.width());
        let strips = table
            .rows
            .par_chunks_mut(STRIP * table.stride)
            .finely()
            .enumerate()
            .with_min_len(8);
        strips.for_each(|(strip, out)| {
            let nodes = strip * STRIP..vectors.rows().min((strip + 1) * STRIP);
            vectorized!(|simd| multiply_strip(simd, vectors, nodes, factor, out));
        });
        table
    }

    #[inline(always)]
    pub(super) fn get(&self, node: usize) -> &[Row<f32>] {
        &self.rows[node * self.stride..][..self.stride]
    }
}

/// Writes the product of at most [`STRIP`] rows of `vectors` with `factor`, laid out as a [`Table`].
#[inline(always)]
pub(super) fn multiply_strip<S: Simd>(
    simd: S,
    vectors: &Block<f32>,
    nodes: Range<usize>,
    factor: &SmallMatrix<f32>,
    out: &mut [Row<f32>],
) {
    let stride = factor.width().div_ceil(LANES);
    for panel in 0..stride {
        let mut sums = [Row::default(); STRIP];
        factor.add_product(
            simd,
            |p| &vectors.panels()[p][nodes.clone()],
            panel,
            &mut sums[..nodes.len()],
        );
        for (out, sum) in out.chunks_exact_mut(stride).zip(&sums[..nodes.len()]) {
            out[panel] = *sum;
        }
    }
}

/// Requests the first rows of the node that `nodes` holds a little after `at`.
#[inline(always)]
pub(super) fn request_ahead(rows: &[Row<f32>], stride: usize, nodes: &[u32], at: usize) {
    if let Some(&soon) = nodes.get(at + LOOKAHEAD / 2 / stride.min(8)) {
        for panel in 0..stride.min(8) {
            prefetch(rows, soon as usize * stride + panel);
        }
    }
}

/// The place and the value of the largest number in some rows; the first on a tie.
#[derive(Clone, Copy)]
pub(super) struct Largest<S> {
    simd: S,
    values: Lanes<f32, S>,
    places: Lanes<f32, S>,
}

impl<S: Simd> Largest<S> {
    #[inline(always)]
    pub(super) fn new(simd: S) -> Self {
        Self {
            simd,
            values: Lanes::splat(simd, f32::MIN),
            places: Lanes::zero(simd),
        }
    }

    /// Considers the values of row number `panel`. Rows must come in rising order.
    #[inline(always)]
    pub(super) fn consider(&mut self, panel: usize, values: Lanes<f32, S>) {
        self.places = self.values.if_less(
            values,
            Lanes::splat(self.simd, (panel * LANES) as f32),
            self.places,
        );
        self.values = self.values.max(values);
    }

    #[inline(always)]
    pub(super) fn get(self) -> (u32, f32) {
        const BACKWARDS: Row<f32> = Row([
            0., -1., -2., -3., -4., -5., -6., -7., -8., -9., -10., -11., -12., -13., -14., -15.,
        ]);
        let (simd, value) = (self.simd, self.values.largest());
        let negated = Lanes::load(simd, &BACKWARDS) - self.places;
        let place = -self
            .values
            .if_less(
                Lanes::splat(simd, value),
                Lanes::splat(simd, f32::MIN),
                negated,
            )
            .largest();
        (place as u32, value)
    }
}
