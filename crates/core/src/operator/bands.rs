//! The entries of a [`ScaledMatrix`](super::ScaledMatrix), rounded and laid out for products.
//!
//! A wide matrix is cut into bands of columns, and a product takes one after the other. It then
//! gathers from few enough rows at a time for the caches to hold them, and their addresses.

use std::ops::Range;
use std::sync::Arc;

use crate::graph::{Csr, running_total};
use crate::kernel::{NEAR_BYTES, Real, Row, Update, prefetch};

/// The columns of a band, whose rows take 8 MiB at eight bits a number. That is as far as 2,048 cached
/// addresses of small pages reach, and a hypervisor may keep pages small whatever its guest asks for.
const BAND: usize = 1 << 19;
/// Up to this width, a copy with four bits a number is nearly within that reach. So a matrix is cut
/// only if it is wider, and only into bands that are not.
const NEAR_COLUMNS: usize = 5 << 18;
/// Each band costs a pass over the result, which so many entries in each of its rows must repay.
const LEAST_ENTRIES: usize = 3;

/// How many rows ahead the scales of their columns are requested.
const ROWS_AHEAD: usize = 6;

/// `factor·diag(left)·source·diag(right)`.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub(super) source: Csr,
    pub(super) scales: [Arc<Vec<f64>>; 2],
    pub(super) factor: f64,
}

impl Part {
    pub(super) fn entries<T: Real>(&self) -> Csr<T> {
        let [left, right] = &self.scales;
        (self.source).scaled(left, right, |entry| flush(self.factor * entry))
    }
}

/// Matrices of one shape, which stand for their sum.
#[derive(Clone, Debug)]
pub(super) struct Bands<T>(Vec<Csr<T>>);

impl<T: Real> From<Csr<T>> for Bands<T> {
    fn from(whole: Csr<T>) -> Self {
        Self(vec![whole])
    }
}

/// Into how many bands a matrix is best cut.
fn band_count(rows: usize, columns: usize, entries: usize) -> usize {
    let affordable = entries / rows.max(1) / LEAST_ENTRIES;
    let count = columns.div_ceil(BAND).min(affordable).max(1);
    let pays = columns > NEAR_COLUMNS && columns / count <= NEAR_COLUMNS;
    if pays { count } else { 1 }
}

impl<T: Real> Bands<T> {
    /// The sum of `parts`. In `f64` it stays whole, since those products never gather from a copy.
    pub(super) fn new(parts: &[Part]) -> Self {
        let first = &parts[0].source;
        let entries = parts.iter().map(|part| part.source.entry_count()).sum();
        let count = band_count(first.row_count(), first.column_count(), entries);
        Self::cut(parts, if T::SINGLE { count } else { 1 })
    }

    fn cut(parts: &[Part], count: usize) -> Self {
        if let ([only], 1) = (parts, count) {
            return only.entries().into();
        }
        let edge = |band: usize| parts[0].source.column_count() * band / count;
        let band = |band: usize| side_by_side(parts, edge(band)..edge(band + 1));
        Self((0..count).map(band).collect())
    }

    pub(super) fn entry_count(&self) -> usize {
        self.0.iter().map(Csr::entry_count).sum()
    }

    /// As [`Csr::multiply`].
    pub(super) fn multiply(&self, x: &[Row<T>], y: &mut [Row<T>], mut update: Update<'_, T>) {
        for band in &self.0 {
            band.multiply(x, y, update);
            (update.diagonal, update.terms, update.keep) = (None, &[], 1.0);
        }
    }
}

/// The positions of a sorted row's entries in these columns. The bands of any row make up all of it.
#[inline(always)]
fn span_within(matrix: &Csr, row: usize, columns: &Range<usize>) -> Range<usize> {
    let span = matrix.span(row);
    let place = |column: usize| match column {
        0 => span.start,
        _ if column == matrix.column_count() => span.end,
        _ => span.start + (matrix.columns_of(row)).partition_point(|&j| (j as usize) < column),
    };
    place(columns.start)..place(columns.end)
}

/// Lists the entries that all parts have in `columns`, so a column can come more than once in a row.
fn side_by_side<T: Real>(parts: &[Part], columns: Range<usize>) -> Csr<T> {
    let first = &parts[0].source;
    let length = |i: usize| {
        let spans = parts
            .iter()
            .map(|part| span_within(&part.source, i, &columns));
        spans.map(|span| span.len() as u32).sum::<u32>()
    };
    let room = running_total(
        first
            .map_rows(length)
            .into_iter()
            .map(|length| length as usize),
    );
    Csr::build(
        first.column_count(),
        &room,
        || (),
        |(), i, out| {
            for Part {
                source,
                scales,
                factor,
            } in parts
            {
                let (left, right) = (factor * scales[0][i], &scales[1][..]);
                source.request_rows_after(i);
                if size_of_val(right) > NEAR_BYTES && i + ROWS_AHEAD < source.row_count() {
                    let soon = &source.columns()[span_within(source, i + ROWS_AHEAD, &columns)];
                    soon.iter().for_each(|&j| prefetch(right, j as usize));
                }
                let span = span_within(source, i, &columns);
                let (own, values) = (&source.columns()[span.clone()], &source.values()[span]);
                let entries = own.iter().zip(values);
                out.extend(
                    own,
                    entries.map(|(&j, value)| flush(value * (left * right[j as usize]))),
                );
            }
        },
    )
}

/// Rounds an entry. Tiny ones add nothing, and their products would be slow subnormal numbers.
pub(super) fn flush<T: Real>(x: f64) -> T {
    T::from_f64(if T::SINGLE && x.abs() < 1e-24 { 0.0 } else { x })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Planted;
    use crate::kernel::{LANES, Panel};

    #[test]
    fn any_number_of_bands_gives_the_literal_product() {
        let n = 3000;
        let part = |seed: u64, factor: f64| {
            let planted = Planted::new(n, 2).degree(12.0).skew(0.6).seed(seed);
            let source = planted
                .graph()
                .unwrap()
                .0
                .csr()
                .map(|i, j, _| 1.0 + ((i + 2 * j) % 3) as f64);
            let scales = [5, 7].map(|period| {
                Arc::new(Vec::from_iter(
                    (0..n).map(|i| 1.0 / (1 + i % period) as f64),
                ))
            });
            Part {
                source,
                scales,
                factor,
            }
        };
        let (parts, diagonal) = ([part(1, 0.5), part(2, -0.25)], vec![0.25; n]);
        let [x, old] = [1, 2].map(|seed| {
            let mut panel = Panel::<f64>::zeros(n);
            panel.randomize(0..LANES, seed);
            panel
        });
        let update = Update {
            scale: 2.0,
            diagonal: Some(&diagonal),
            terms: &[(3.0, &x[..])],
            keep: -1.0,
            coarse: None,
        };
        for (parts, count) in [(&parts[..1], 1), (&parts[..1], 3), (&parts, 1), (&parts, 7)] {
            let mut y = old.clone();
            Bands::cut(parts, count).multiply(&x, &mut y, update);
            for (i, lane) in (0..n).zip((0..LANES).cycle()) {
                let of_part = |Part {
                                   source,
                                   scales,
                                   factor,
                               }: &Part| {
                    let terms = source
                        .row(i)
                        .map(|(j, a)| a * scales[1][j as usize] * x[j as usize].0[lane]);
                    factor * scales[0][i] * terms.sum::<f64>()
                };
                let product: f64 = parts.iter().map(of_part).sum();
                let literal = 2.0 * product + 3.5 * x[i].0[lane] - old[i].0[lane];
                approx::assert_abs_diff_eq!(y[i].0[lane], literal, epsilon = 1e-11);
            }
        }
    }

    #[test]
    fn only_a_wide_matrix_with_long_enough_rows_is_cut() {
        let count = |nodes: usize, degree: usize| band_count(nodes, nodes, nodes * degree);
        assert_eq!(
            [count(0, 0), count(1_000_000, 20), count(2_000_000, 4)],
            [1; 3]
        );
        assert_eq!([count(2_000_000, 20), count(4_000_000, 20)], [4, 6]);
        assert_eq!(count(10_000_000, 20), 1);
    }
}
