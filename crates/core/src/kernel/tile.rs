//! Dense products on slices of rows, in tiles that stay in registers.

use pulp::Simd;

use super::{LANES, Lanes, Real, Row};

/// Adds `xᵀy` to `sum`, for the first `width` columns of `x`.
#[inline(always)]
pub(super) fn add_cross<T: Real, S: Simd>(
    simd: S,
    x: &[Row<T>],
    y: &[Row<T>],
    width: usize,
    sum: &mut [Row<T>; LANES],
) {
    if width > 4 && Lanes::<T, S>::REGISTERS * 16 <= S::REGISTER_COUNT {
        add_cross_tiles::<T, S, 8>(simd, x, y, width, sum);
    } else {
        add_cross_tiles::<T, S, 4>(simd, x, y, width, sum);
    }
}

#[inline(always)]
fn add_cross_tiles<T: Real, S: Simd, const TILE: usize>(
    simd: S,
    x: &[Row<T>],
    y: &[Row<T>],
    width: usize,
    sum: &mut [Row<T>; LANES],
) {
    for tile in 0..width.min(LANES).div_ceil(TILE) {
        let mut sums = [Lanes::zero(simd); TILE];
        for (x, y) in x.iter().zip(y) {
            for (r, sum) in sums.iter_mut().enumerate() {
                *sum = sum.add_scaled(x.0[tile * TILE + r], y);
            }
        }
        for (total, part) in sum[tile * TILE..].iter_mut().zip(sums) {
            *total = (Lanes::load(simd, total) + part).row();
        }
    }
}

/// Adds `x·c` to `out`, where `c` has a row for each used column of `x`.
#[inline(always)]
pub(super) fn add_product<T: Real, S: Simd>(
    simd: S,
    x: &[Row<T>],
    c: &[Row<T>],
    out: &mut [Row<T>],
) {
    let done = if Lanes::<T, S>::REGISTERS * 16 <= S::REGISTER_COUNT {
        add_product_tiles::<T, S, 8>(simd, x, c, out)
    } else {
        add_product_tiles::<T, S, 4>(simd, x, c, out)
    };
    add_product_tiles::<T, S, 1>(simd, &x[done..], c, &mut out[done..]);
}

/// Handles whole tiles only, and returns how many rows they held.
#[inline(always)]
fn add_product_tiles<T: Real, S: Simd, const TILE: usize>(
    simd: S,
    x: &[Row<T>],
    c: &[Row<T>],
    out: &mut [Row<T>],
) -> usize {
    let tiles = x.as_chunks::<TILE>().0;
    for (x, out) in tiles.iter().zip(out.as_chunks_mut::<TILE>().0) {
        let mut sums = [Lanes::zero(simd); TILE];
        for r in 0..TILE {
            sums[r] = Lanes::load(simd, &out[r]);
        }
        for (lane, c) in c[..c.len().min(LANES)].iter().enumerate() {
            for r in 0..TILE {
                sums[r] = sums[r].add_scaled(x[r].0[lane], c);
            }
        }
        for r in 0..TILE {
            out[r] = sums[r].row();
        }
    }
    tiles.len() * TILE
}
