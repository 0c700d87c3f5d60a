//! A panel rounded to eight or four bits a number. Where a product's gathers would come from main
//! memory, a quarter or an eighth of the bytes may still fit the last cache.

use bytemuck::Pod;
use pulp::Simd;
use rayon::prelude::*;

use super::extent::{Columns, Extent, Sample, Squares, crest};
use super::{Balance, CHUNK, LANES, Lanes, Real, Row, zeroed};
use crate::vectorized;

/// A copy repays its making from this size of panel, if each row is gathered so often.
const UNCACHED_BYTES: usize = 16 << 20;
const GATHERS: usize = 8;

/// Labels come from the directions of rows, even of faint ones such as those of dangling paths. Nearly
/// all rows may be off by only so many times the tolerance.
const FAINT_ERROR: f64 = 4.0;

/// A panel's crest is seldom so many times that of the one before.
const HEADROOM: f64 = 1.3;
/// A guess may pass the tolerance by this factor, since a sample tells sizes no better.
const SAMPLING: f64 = 1.08;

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
            bytes[lane] = high.wrapping_mul(16).wrapping_add(low) as i8;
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
pub(crate) struct Rounder {
    memory: Vec<i8>,
    /// That of the last panel, from which the peaks of the next are guessed.
    crest: Option<f64>,
}

/// How a copy is rounded.
#[derive(Clone, Copy)]
struct Grid {
    has_nibbles: bool,
    /// The largest magnitude that each column can hold.
    reach: Columns,
}

impl Grid {
    /// The coarsest grid that reaches so far and keeps to `tolerance`, for columns of these `sizes`.
    fn new(reach: Columns, sizes: Columns, sample: &Sample, tolerance: f64) -> Option<Self> {
        let reach = reach.map(|reach| if reach > 0.0 { reach } else { 1.0 });
        let crest = crest(reach, sizes).max(sample.faint_crest(reach) / FAINT_ERROR);
        let has_nibbles = crest <= highest_crest::<Nibbles>(tolerance);
        (crest <= highest_crest::<Bytes>(tolerance)).then_some(Self { has_nibbles, reach })
    }

    /// A grid for a panel like the last one, whose crest was `last`.
    fn guess(last: f64, sample: &Sample, tolerance: f64) -> Option<Self> {
        let limits = [highest_crest::<Nibbles>, highest_crest::<Bytes>].map(|of| of(tolerance));
        let limit = limits.into_iter().find(|&limit| last <= limit)?;
        let (sizes, crest) = (sample.sizes(), limit.min(HEADROOM * last));
        Self::new(
            sizes.map(|size| crest * size),
            sizes,
            sample,
            SAMPLING * tolerance,
        )
    }

    fn suits(&self, Extent { peaks, sizes }: &Extent, tolerance: f64) -> bool {
        let limit = match self.has_nibbles {
            true => highest_crest::<Nibbles>(SAMPLING * tolerance),
            false => highest_crest::<Bytes>(SAMPLING * tolerance),
        };
        peaks
            .iter()
            .zip(self.reach)
            .all(|(&peak, reach)| peak <= reach)
            && crest(self.reach, *sizes) <= limit
    }
}

impl Rounder {
    /// The coarsest copy of `x` with no column off by more than about `tolerance` of its length, if
    /// there is one and so many `gathers` repay it.
    pub(crate) fn copy<T: Real>(
        &mut self,
        x: &[Row<T>],
        gathers: usize,
        tolerance: f64,
    ) -> Option<Coarse<'_, T>> {
        let pays = T::SINGLE && size_of_val(x) > UNCACHED_BYTES && gathers >= GATHERS * x.len();
        (pays && highest_crest::<Bytes>(tolerance) >= 1.0).then(|| self.round(x, tolerance))?
    }

    /// Takes one pass over `x` if its peaks are guessed well, and otherwise two.
    fn round<T: Real>(&mut self, x: &[Row<T>], tolerance: f64) -> Option<Coarse<'_, T>> {
        let sample = Sample::of(x);
        let guess = self
            .crest
            .and_then(|last| Grid::guess(last, &sample, tolerance));
        let extent = match guess {
            Some(grid) => self.fill(x, grid),
            None => Extent::of(x),
        }?;
        self.crest = Some(crest(extent.peaks, extent.sizes));
        let grid = guess
            .filter(|grid| grid.suits(&extent, tolerance))
            .or_else(|| {
                let grid = Grid::new(extent.peaks, extent.sizes, &sample, tolerance)?;
                self.fill(x, grid).map(|_| grid)
            })?;
        Some(match grid.has_nibbles {
            true => self.view(x.len(), grid.reach, Rows::Nibbles),
            false => self.view(x.len(), grid.reach, Rows::Bytes),
        })
    }

    fn fill<T: Real>(&mut self, x: &[Row<T>], grid: Grid) -> Option<Extent> {
        match grid.has_nibbles {
            true => self.pack::<T, Nibbles>(x, grid.reach),
            false => self.pack::<T, Bytes>(x, grid.reach),
        }
    }

    /// Numbers beyond `reach` come out wrong, which the returned extent shows.
    fn pack<T: Real, P: Packed>(&mut self, x: &[Row<T>], reach: Columns) -> Option<Extent> {
        if self.memory.len() < x.len() * LANES {
            self.memory = zeroed(x.len() * LANES);
        }
        let rows: &mut [P] = bytemuck::cast_slice_mut(&mut self.memory[..x.len() * size_of::<P>()]);
        let factors = Row(reach.map(|reach| T::from_f64(P::LEVELS / reach)));
        let pieces = rows.par_chunks_mut(CHUNK).finely().zip(x.par_chunks(CHUNK));
        let squares = pieces.map(|(rows, x)| {
            vectorized!(|simd| {
                let mut squares = Squares::new(simd);
                for (packed, x) in rows.iter_mut().zip(x) {
                    squares.add(simd, x);
                    *packed = P::pack(single(Lanes::load(simd, x) * Lanes::load(simd, &factors)));
                }
                squares.rows()
            })
        });
        Extent::from_squares(&squares.collect::<Vec<_>>(), x.len())
    }

    fn view<'a, T: Real, P: Packed>(
        &'a self,
        rows: usize,
        reach: Columns,
        wrap: fn(&'a [P]) -> Rows<'a>,
    ) -> Coarse<'a, T> {
        let unit = |lane: usize| T::from_f64(reach[lane] / P::LEVELS / P::unit(lane));
        Coarse {
            rows: wrap(bytemuck::cast_slice(&self.memory[..rows * size_of::<P>()])),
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

/// The highest ratio of a column's reach to its root mean square at which it is off by `tolerance` of
/// its length. Rounding errors are spread evenly over one step.
fn highest_crest<P: Packed>(tolerance: f64) -> f64 {
    tolerance * P::LEVELS * 12f64.sqrt()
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
    fn a_guess_serves_a_like_panel_and_is_dropped_for_a_higher_peak() {
        let (mut x, mut rounder) = (uneven_panel(5000), Rounder::default());
        let mut step = |x: &Panel<f32>| {
            let copy = rounder.round(x, 0.03).unwrap();
            let step = copy.units.0[8];
            assert!((0..5000).all(|i| (rounded(copy, i, 8) - x[i].0[8]).abs() <= 0.501 * step));
            127.0 * step
        };
        approx::assert_relative_eq!(step(&x), 1.0, max_relative = 0.01);
        approx::assert_relative_eq!(step(&x), HEADROOM as f32, max_relative = 0.06);
        x[77].0[8] = 5.0;
        approx::assert_relative_eq!(step(&x), 5.0, max_relative = 0.01);
        for wild in [1e15, f32::NAN] {
            rounder.round(&uneven_panel(5000), 0.15).unwrap();
            x[77].0[8] = wild;
            assert!(rounder.round(&x, 0.15).is_none());
        }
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
