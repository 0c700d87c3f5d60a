//! How large the numbers of a panel are, which decides how coarsely they can be rounded.

use pulp::Simd;

use super::memory::prefetch_after;
use super::{CHUNK, LANES, Lanes, Real, Row, map_chunks};
use crate::random::derive_seed;
use crate::vectorized;

/// The rows of a sample, and how many of them are fainter than the one that counts as faint.
const SAMPLE: usize = 1024;
const FAINT: usize = 2;

/// A number for each column.
pub(super) type Columns = [f64; LANES];

/// Each column's largest magnitude, and its root mean square.
pub(super) struct Extent {
    pub(super) peaks: Columns,
    pub(super) sizes: Columns,
}

impl Extent {
    /// `None` if a number is not finite.
    pub(super) fn of<T: Real>(x: &[Row<T>]) -> Option<Self> {
        let parts = map_chunks(x.len(), CHUNK, |rows| {
            vectorized!(|simd| {
                let mut squares = Squares::new(simd);
                for row in &x[rows] {
                    squares.add(simd, row);
                }
                squares.rows()
            })
        });
        Self::from_squares(&parts, x.len())
    }

    /// As [`of`](Self::of), from the [`Squares`] of the parts of so many rows.
    pub(super) fn from_squares<T: Real>(parts: &[[Row<T>; 2]], rows: usize) -> Option<Self> {
        let column =
            |at: usize, lane: usize| parts.iter().map(move |part| part[at].0[lane].to_f64());
        let peaks = std::array::from_fn(|lane| column(0, lane).fold(0.0, f64::max).sqrt());
        let sizes: Columns =
            std::array::from_fn(|lane| (column(1, lane).sum::<f64>() / rows as f64).sqrt());
        sizes
            .iter()
            .all(|size| size.is_finite())
            .then_some(Self { peaks, sizes })
    }
}

/// The largest square in each column during a pass over rows, and the sum of them.
pub(super) struct Squares<T, S>([Lanes<T, S>; 2]);

impl<T: Real, S: Simd> Squares<T, S> {
    #[inline(always)]
    pub(super) fn new(simd: S) -> Self {
        Self([Lanes::zero(simd); 2])
    }

    #[inline(always)]
    pub(super) fn add(&mut self, simd: S, row: &Row<T>) {
        prefetch_after(row);
        let ([largest, sums], row) = (self.0, Lanes::load(simd, row));
        self.0 = [largest.max(row * row), sums + row * row];
    }

    #[inline(always)]
    pub(super) fn rows(self) -> [Row<T>; 2] {
        [self.0[0].row(), self.0[1].row()]
    }
}

/// The highest ratio of a column's peak to its size. Columns of zeros do not count.
pub(super) fn crest(peaks: Columns, sizes: Columns) -> f64 {
    let columns = peaks.into_iter().zip(sizes).filter(|&(_, size)| size > 0.0);
    columns.map(|(peak, size)| peak / size).fold(1.0, f64::max)
}

/// Some rows of a panel, the same ones each time.
pub(super) struct Sample(Vec<Columns>);

impl Sample {
    pub(super) fn of<T: Real>(x: &[Row<T>]) -> Self {
        let row = |at: usize| {
            x[derive_seed(0, at as u64) as usize % x.len()]
                .0
                .map(T::to_f64)
        };
        Self((0..SAMPLE).map(row).collect())
    }

    /// The root mean square of each column.
    pub(super) fn sizes(&self) -> Columns {
        std::array::from_fn(|lane| {
            let squares = self.0.iter().map(|row| row[lane] * row[lane]);
            (squares.sum::<f64>() / SAMPLE as f64).sqrt()
        })
    }

    /// The ratio of the `peaks` to the root mean square of a faint row. Zeros lose nothing.
    pub(super) fn faint_crest(&self, peaks: Columns) -> f64 {
        let crest = |row: &Columns| {
            let shares = row.iter().zip(peaks).map(|(value, peak)| value / peak);
            let (count, sum) = shares
                .filter(|&share| share != 0.0)
                .fold((0.0, 1e-60), |(count, sum), share| {
                    (count + 1.0, sum + share * share)
                });
            f64::sqrt(count / sum)
        };
        let mut crests = Vec::from_iter(self.0.iter().map(crest));
        *crests
            .select_nth_unstable_by(FAINT, |a, b| b.total_cmp(a))
            .1
    }
}
