//! The dissimilarities of all pairs.

use partita_core::ndarray::{Array2, ArrayView2};
use partita_core::toolkit::{
    DEFAULT_MEMORY_LIMIT, UNWATCHED, ensure, ensure_memory, ensure_size, report, split_by, zeroed,
};
use partita_core::{Error, Monitor, Result, Stage};
use rayon::prelude::*;

/// Over a wider range, the squares that Ward's linkage takes would underflow in single precision.
const WIDEST: f64 = 1e15;

/// How unlike each two of `n` objects are: finite, not negative and symmetric. It is the opposite
/// of a graph's weights, and so a type of its own.
///
/// Each pair is held once in single precision, which takes `2n²` bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Dissimilarity {
    pub(super) len: usize,
    /// The upper triangle, row by row, divided by `unit` so that it fits.
    pub(super) values: Vec<f32>,
    pub(super) unit: f64,
}

impl Dissimilarity {
    /// Lets `fill` write each object's dissimilarities with the later ones, in parallel.
    pub(crate) fn from_rows<W: Default>(
        len: usize,
        memory_limit: u64,
        monitor: Monitor<'_>,
        fill: impl Fn(&mut W, usize, &mut [f32]) + Sync,
    ) -> Result<Self> {
        Self::ensure_fits(len, memory_limit)?;
        let mut values = zeroed(len * len.saturating_sub(1) / 2);
        let rows = split_by(&mut values, (1..len).rev())
            .into_par_iter()
            .enumerate();
        rows.with_min_len(16).with_max_len(64).try_for_each_init(
            W::default,
            |scratch, (row, out)| {
                fill(scratch, row, out);
                report(monitor, Stage::Dissimilarities, 0)
            },
        )?;
        Ok(Self {
            len,
            values,
            unit: 1.0,
        })
    }

    pub(crate) fn ensure_fits(len: usize, memory_limit: u64) -> Result<()> {
        ensure_memory(
            format_args!("a matrix of all pairs of {len} objects"),
            2.0 * (len as f64).powi(2),
            memory_limit,
        )
    }

    /// Takes `value(i, j)` for every `i < j`. It is called twice for each.
    ///
    /// # Errors
    /// If a value is negative, not finite, or so huge that the others would vanish beside it, or if
    /// the matrix would take more than 16 GiB.
    pub fn from_fn(len: usize, value: impl Fn(usize, usize) -> f64 + Sync) -> Result<Self> {
        Self::ensure_fits(len, DEFAULT_MEMORY_LIMIT)?;
        let widen =
            |[least, most]: [f64; 2], [low, high]: [f64; 2]| [least.min(low), most.max(high)];
        let nothing = [f64::MAX, f64::MIN_POSITIVE];
        let range_of = |row: usize| {
            (row + 1..len).try_fold(nothing, |range, column| match value(row, column) {
                0.0 => Ok(range),
                value if value.is_finite() && value > 0.0 => Ok(widen(range, [value; 2])),
                value => Err(Error::InvalidEntry {
                    row,
                    column,
                    value,
                    expected: "a finite number of at least 0",
                }),
            })
        };
        let rows: Vec<Result<[f64; 2]>> = (0..len).into_par_iter().map(range_of).collect();
        let [least, largest] = rows
            .into_iter()
            .try_fold(nothing, |range, row| row.map(|row| widen(range, row)))?;
        // Values near 0 beside ordinary ones are rounding errors, and may be lost.
        ensure(
            largest / WIDEST <= least.max(1.0),
            "the largest dissimilarity",
            largest,
            format_args!("at most {WIDEST:e} times the least, which is {least}"),
        )?;
        // A power of two, so that dividing by it rounds nothing.
        let unit = largest.log2().floor().min(1023.0).exp2();
        let matrix = Self::from_rows(len, DEFAULT_MEMORY_LIMIT, UNWATCHED, |(), row, out| {
            out.iter_mut()
                .zip(row + 1..)
                .for_each(|(out, column)| *out = (value(row, column) / unit) as f32);
        });
        Ok(Self { unit, ..matrix? })
    }

    /// Takes the upper triangle row by row, as SciPy's `pdist` gives it.
    ///
    /// # Errors
    /// As [`from_fn`](Self::from_fn), and if there are not `len·(len − 1)/2` values.
    pub fn from_condensed(len: usize, values: &[f64]) -> Result<Self> {
        Self::ensure_fits(len, DEFAULT_MEMORY_LIMIT)?;
        ensure_size(
            "the number of values",
            values.len(),
            len * len.saturating_sub(1) / 2,
        )?;
        Self::from_fn(len, |i, j| values[position(len, i, j)])
    }

    /// Takes a whole matrix.
    ///
    /// # Errors
    /// As [`from_fn`](Self::from_fn), and unless it is square, 0 on its diagonal, and symmetric to
    /// a relative 1e-6.
    pub fn from_matrix(matrix: ArrayView2<'_, f64>) -> Result<Self> {
        let (rows, columns) = matrix.dim();
        if rows != columns {
            return Err(Error::NotSquare { rows, columns });
        }
        let upper = Self::from_fn(rows, |i, j| matrix[[i, j]])?;
        for ((row, column), &value) in matrix
            .indexed_iter()
            .filter(|((row, column), _)| row >= column)
        {
            let forward = if row == column {
                0.0
            } else {
                matrix[[column, row]]
            };
            if (value - forward).abs() <= 1e-6 * forward + 1e-7 * upper.unit {
                continue;
            }
            return Err(match row == column {
                true => Error::InvalidEntry {
                    row,
                    column,
                    value,
                    expected: "0; are these similarities?",
                },
                false => Error::Asymmetric {
                    u: column as u32,
                    v: row as u32,
                    forward,
                    backward: value,
                    cure: "fill in both triangles",
                },
            });
        }
        Ok(upper)
    }

    /// The number of objects.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no object.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The dissimilarity of two objects; `None` if one is out of range.
    pub fn get(&self, i: usize, j: usize) -> Option<f64> {
        let value = || {
            if i == j {
                0.0
            } else {
                f64::from(self.values[position(self.len, i.min(j), i.max(j))]) * self.unit
            }
        };
        (i.max(j) < self.len).then(value)
    }

    /// The upper triangle, row by row.
    pub fn condensed(&self) -> impl ExactSizeIterator<Item = f64> + '_ {
        self.values
            .iter()
            .map(|&value| f64::from(value) * self.unit)
    }

    /// The whole matrix, in `8n²` bytes.
    pub fn to_array(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.len, self.len), |(i, j)| {
            self.get(i, j).unwrap_or_default()
        })
    }
}

fn position(len: usize, i: usize, j: usize) -> usize {
    len * i - i * (i + 1) / 2 + j - i - 1
}
