//! A panel rounded to eight or four bits a number. Where a product's gathers would come from main
//! memory, a quarter or an eighth of the bytes may still fit the last cache.

use bytemuck::Pod;
use pulp::Simd;
use rayon::prelude::*;

use super::memory::prefetch_after;
use super::{Balance, CHUNK, LANES, Lanes, Real, Row, map_chunks, zeroed};
use crate::random::derive_seed;
use crate::vectorized;

/// A copy repays its two passes from this size of panel, if each row is gathered so often.
const UNCACHED_BYTES: usize = 16 << 20;
const GATHERS: usize = 8;

/// Labels come from the directions of rows, even of faint ones such as those of dangling paths. All
/// but `FAINT` of `SAMPLE` rows may be off by only so many times the tolerance.
const FAINT_ERROR: f64 = 4.0;
const FAINT: usize = 2;
const SAMPLE: usize = 1024;

const HALF: usize = LANES / 2;

/// One row, with each column as a multiple of its own step.
pub(super) trait Packed: Pod + Send + Sync {
    /// The largest multiple.
    const LEVELS: f64;
    fn pack(multiples: [f32; LANES]) -> Self;
    fn unpack(&self) -> [i32; LANES];
    /// What [`unpack`](Self::unpack) returns for one step in `lane`.
    fn unit(lane: usize) -> f64;
}

pub(super) type Bytes = [i8; LANES];

impl Packed for Bytes {
    const LEVELS: f64 = i8::MAX as f64;

    #[inline(always)]
    fn pack(multiples: [f32; LANES]) -> Self {
        let mut bytes = [0; LANES];
        for lane in 0..LANES {
            bytes[lane] = nearest(multiples[lane]) as i8;
        }
        bytes
    }

    #[inline(always)]
    fn unpack(&self) -> [i32; LANES] {
        let mut row = [0; LANES];
        for lane in 0..LANES {
            row[lane] = self[lane].into();
        }
        row
    }

    fn unit(_: usize) -> f64 {
        1.0
    }
}

/// A byte's low half is one lane, and the whole byte another: its high half is chosen to make up
/// for the low one. Unpacking then needs no mask.
pub(super) type Nibbles = [i8; HALF];

impl Packed for Nibbles {
    const LEVELS: f64 = 7.4;

    #[inline(always)]
    fn pack(multiples: [f32; LANES]) -> Self {
        let mut bytes = [0; HALF];
        for lane in 0..HALF {
            let low = nearest(multiples[HALF + lane]);
            let high = nearest(multiples[lane] - low as f32 / 16.0);
            bytes[lane] = (16 * high + low) as i8;
        }
        bytes
    }

    #[inline(always)]
    fn unpack(&self) -> [i32; LANES] {
        let mut row = [0; LANES];
        for lane in 0..HALF {
            row[lane] = self[lane].into();
            row[HALF + lane] = row[lane] << 28;
        }
        row
    }

    fn unit(lane: usize) -> f64 {
        f64::from(if lane < HALF { 16 } else { 1 << 28 })
    }
}

/// Adding 1.5·2²³ leaves the nearest integer in the low bits. Unlike a cast, that vectorises.
#[inline(always)]
fn nearest(value: f32) -> i32 {
    const ROUNDER: f32 = 12_582_912.0;
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}

/// The rows of a copy.
#[derive(Clone, Copy, Debug)]
pub(super) enum Rows<'a> {
    Bytes(&'a [Bytes]),
    Nibbles(&'a [Nibbles]),
}

/// A rounded copy of a panel.
#[derive(Clone, Copy, Debug)]
pub struct Coarse<'a, T> {
    pub(super) rows: Rows<'a>,
    /// What an unpacked 1 stands for, in each lane.
    pub(super) units: Row<T>,
}

/// Memory that serves one copy after another.
#[derive(Debug, Default)]
pub(crate) struct Rounder(Vec<i8>);

impl Rounder {
    /// The coarsest copy of `x` with no column off by more than `tolerance` of its length, if there is
    /// one and so many `gathers` repay it.
    pub(crate) fn copy<T: Real>(
        &mut self,
        x: &[Row<T>],
        gathers: usize,
        tolerance: f64,
    ) -> Option<Coarse<'_, T>> {
        let pays = T::SINGLE && size_of_val(x) > UNCACHED_BYTES && gathers >= GATHERS * x.len();
        (pays && error::<Bytes>(1.0) <= tolerance).then(|| self.round(x, tolerance))?
    }

    fn round<T: Real>(&mut self, x: &[Row<T>], tolerance: f64) -> Option<Coarse<'_, T>> {
        let (peaks, crest) = peaks(x)?;
        let crest = crest.max(faint_crest(x, peaks) / FAINT_ERROR);
        if error::<Nibbles>(crest) <= tolerance {
            Some(self.pack(x, peaks, Rows::Nibbles))
        } else {
            (error::<Bytes>(crest) <= tolerance).then(|| self.pack(x, peaks, Rows::Bytes))
        }
    }

    fn pack<'a, T: Real, P: Packed>(
        &'a mut self,
        x: &[Row<T>],
        peaks: [f64; LANES],
        wrap: fn(&'a [P]) -> Rows<'a>,
    ) -> Coarse<'a, T> {
        if self.0.len() < x.len() * LANES {
            self.0 = zeroed(x.len() * LANES);
        }
        let rows: &mut [P] = bytemuck::cast_slice_mut(&mut self.0[..x.len() * size_of::<P>()]);
        let factors = Row(peaks.map(|peak| T::from_f64(P::LEVELS / peak)));
        let pieces = rows.par_chunks_mut(CHUNK).finely().zip(x.par_chunks(CHUNK));
        pieces.for_each(|(rows, x)| {
            vectorized!(|simd| for (packed, x) in rows.iter_mut().zip(x) {
                prefetch_after(x);
                *packed = P::pack(single(Lanes::load(simd, x) * Lanes::load(simd, &factors)));
            });
        });
        let unit = |lane: usize| T::from_f64(peaks[lane] / P::LEVELS / P::unit(lane));
        Coarse {
            rows: wrap(rows),
            units: Row(std::array::from_fn(unit)),
        }
    }
}

#[inline(always)]
fn single<T: Real, S: Simd>(lanes: Lanes<T, S>) -> [f32; LANES] {
    let mut values = [0.0; LANES];
    for (value, lane) in values.iter_mut().zip(lanes.row().0) {
        *value = lane.to_f64() as f32;
    }
    values
}

/// The share of its length by which a column is off, if its peak is `crest` times its root mean
/// square. Rounding errors are spread evenly over one step.
fn error<P: Packed>(crest: f64) -> f64 {
    crest / P::LEVELS / 12f64.sqrt()
}

/// Each column's largest magnitude, or 1 for zeros, and the highest ratio of one to its column's root
/// mean square. `None` if a number is not finite.
fn peaks<T: Real>(x: &[Row<T>]) -> Option<([f64; LANES], f64)> {
    let parts = map_chunks(x.len(), CHUNK, |rows| {
        vectorized!(|simd| {
            let [mut peaks, mut sums] = [Lanes::zero(simd); 2];
            for row in &x[rows] {
                prefetch_after(row);
                let squares = Lanes::load(simd, row) * Lanes::load(simd, row);
                (peaks, sums) = (peaks.max(squares), sums + squares);
            }
            [peaks.row(), sums.row()]
        })
    });
    let (mut peaks, mut crest) = ([1.0; LANES], 1f64);
    for (lane, peak) in peaks.iter_mut().enumerate() {
        let column = |at: usize| parts.iter().map(move |part| part[at].0[lane].to_f64());
        let (top, sum) = (column(0).fold(0.0, f64::max), column(1).sum::<f64>());
        if !sum.is_finite() {
            return None;
        } else if top > 0.0 {
            *peak = top.sqrt();
            crest = crest.max((top * x.len() as f64 / sum).sqrt());
        }
    }
    Some((peaks, crest))
}

/// The ratio of the `peaks` to the root mean square of a faint row. Zeros lose nothing.
fn faint_crest<T: Real>(x: &[Row<T>], peaks: [f64; LANES]) -> f64 {
    let crest = |at: usize| {
        let row = x[derive_seed(0, at as u64) as usize % x.len()].0;
        let shares = (0..LANES).map(|lane| row[lane].to_f64() / peaks[lane]);
        let (count, sum) = shares
            .filter(|&share| share != 0.0)
            .fold((0.0, 1e-60), |(count, sum), share| {
                (count + 1.0, sum + share * share)
            });
        f64::sqrt(count / sum)
    };
    let mut crests: [f64; SAMPLE] = std::array::from_fn(crest);
    *crests
        .select_nth_unstable_by(FAINT, |a, b| b.total_cmp(a))
        .1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Planted;
    use crate::kernel::{Panel, Update};

    /// Columns of very different sizes, and one of zeros.
    fn uneven_panel(n: usize) -> Panel<f32> {
        let mut x = Panel::<f32>::zeros(n);
        x.randomize(1..LANES, 5);
        Panel::from_fn(n, |i| {
            Row(std::array::from_fn(|lane| {
                x[i].0[lane] * 10f32.powi(lane as i32 - 8)
            }))
        })
    }

    fn rounded(copy: Coarse<'_, f32>, row: usize, lane: usize) -> f32 {
        let row = match copy.rows {
            Rows::Bytes(rows) => rows[row].unpack(),
            Rows::Nibbles(rows) => rows[row].unpack(),
        };
        row[lane] as f32 * copy.units.0[lane]
    }

    #[test]
    fn a_product_through_the_copy_is_that_of_the_rounded_panel() {
        for (n, degree) in [(300, 60.0), (70_000, 5.0)] {
            let (graph, _) = Planted::new(n, 2).degree(degree).graph().unwrap();
            let (matrix, x) = (graph.csr().cast::<f32>(), uneven_panel(n));
            for (tolerance, levels) in [(0.03, 127.0), (0.2, 7.4)] {
                let mut rounder = Rounder::default();
                let copy = rounder.round(&x, tolerance).unwrap();
                let mut y = Panel::zeros(n);
                let update = Update {
                    coarse: Some(copy),
                    terms: &[(2.0, &x[..])],
                    ..Update::PLAIN
                };
                matrix.multiply(&x, &mut y, update);
                for (i, lane) in (0..n).zip((0..LANES).cycle()) {
                    let step = 10f32.powi(lane as i32 - 8) / levels;
                    let rounded = |j: usize| rounded(copy, j, lane);
                    let step = if lane == 0 { 1.0 / levels } else { step };
                    assert!((rounded(i) - x[i].0[lane]).abs() <= 0.501 * step);
                    let product: f32 = matrix.row(i).map(|(j, a)| a * rounded(j as usize)).sum();
                    let literal = product + 2.0 * x[i].0[lane];
                    approx::assert_abs_diff_eq!(y[i].0[lane], literal, epsilon = 0.01 * step);
                }
            }
        }
    }

    #[test]
    fn many_faint_rows_are_refused_unless_they_are_zeros() {
        let is_copied = |faint: usize, factor: f32| {
            let mut x = uneven_panel(5000);
            x[..faint]
                .iter_mut()
                .for_each(|row| row.0 = row.0.map(|x| x * factor));
            Rounder::default().round(&x, 0.03).is_some()
        };
        assert!(!is_copied(100, 0.01));
        assert!(is_copied(1, 0.01) && is_copied(100, 0.0) && is_copied(100, 0.2));
    }

    #[test]
    fn a_higher_peak_takes_more_bits_or_is_refused() {
        let bits = |peak: f32, tolerance: f64| {
            let mut x = uneven_panel(5000);
            x[77].0[8] = peak;
            let mut rounder = Rounder::default();
            rounder.round(&x, tolerance).map(|copy| match copy.rows {
                Rows::Bytes(_) => 8,
                Rows::Nibbles(_) => 4,
            })
        };
        assert_eq!([bits(2.0, 0.2), bits(5.0, 0.2)], [Some(4), Some(8)]);
        assert_eq!([bits(5.0, 0.03), bits(10.0, 0.03)], [Some(8), None]);
        assert_eq!(bits(f32::NAN, 0.2), None);
    }
}
