//! One root against all others in one block, sixteen at a time.

use partita_core::toolkit::{Csr, Lanes, into_rows, vectorized};
use partita_core::{LANES, Row};

use crate::trees::{Block, Values};

/// A column that more than one root in this many uses is kept dense, where one vector division
/// serves 16 roots.
const DENSE_ONE_IN: usize = 16;
/// Stands for a missing number: so far from all others that its similarity is cut off at 0.
const MISSING: f64 = -2.0;

/// A block turned around: the roots for each column.
#[derive(Clone, Debug)]
pub(crate) struct Index {
    postings: Csr<f32>,
    /// For each column, a value for every root or none at all. Numbers are the only column.
    dense: Vec<Vec<Row<f32>>>,
    /// 1 for each root without a value; empty if all have one.
    absent: Vec<Row<f32>>,
    /// The similarity where one root has no value, and where neither has.
    pub(super) when_absent: [f64; 2],
}

impl Index {
    pub(super) fn new(block: &Block, when_absent: [f64; 2]) -> Self {
        let n = block.present.len();
        let absent = if block.present.contains(&false) {
            into_rows(
                block.present.iter().map(|&present| f64::from(!present)),
                0.0,
            )
        } else {
            Vec::new()
        };
        let (postings, dense) = match &block.values {
            Values::Frequencies(frequencies) => {
                let postings = frequencies
                    .map(|_, _, share| super::single(share))
                    .transpose();
                let spread = |column: usize| {
                    let mut rows = Vec::new();
                    if postings.span(column).len() * DENSE_ONE_IN > n {
                        rows.resize(n.div_ceil(LANES), Row::default());
                        postings.row(column).for_each(|(root, share)| {
                            rows[root as usize / LANES].0[root as usize % LANES] = share
                        });
                    }
                    rows
                };
                let dense = postings.map_rows(spread);
                (postings, dense)
            }
            Values::Numbers(numbers) => {
                let values = numbers
                    .iter()
                    .zip(&block.present)
                    .map(|(&number, &present)| if present { number } else { MISSING });
                (
                    Csr::from_parts(0, vec![0], Vec::new(), Vec::new()),
                    vec![into_rows(values, 0.0)],
                )
            }
        };
        Self {
            postings,
            dense,
            absent,
            when_absent,
        }
    }

    /// Adds `factor` times the similarity of root `root` of `query` to `sums`, which start at row
    /// `first` of 16 roots. Returns what must still be added to all of them.
    pub(super) fn add_similarities(
        &self,
        query: &Block,
        root: usize,
        factor: f64,
        first: usize,
        sums: &mut [Row<f32>],
    ) -> f64 {
        let ([one, both], present) = (self.when_absent, query.present[root]);
        let for_absent = (factor * if present { one } else { both - one }) as f32;
        let weight = factor as f32;
        vectorized!(|simd| {
            if for_absent != 0.0 && !self.absent.is_empty() {
                for (sum, absent) in sums.iter_mut().zip(&self.absent[first..]) {
                    *sum = Lanes::load(simd, sum).add_scaled(for_absent, absent).row();
                }
            }
            match &query.values {
                _ if !present => {}
                Values::Numbers(numbers) => {
                    let (own, unit) = (
                        Lanes::splat(simd, numbers[root] as f32),
                        Lanes::splat(simd, 1.0),
                    );
                    for (sum, other) in sums.iter_mut().zip(&self.dense[0][first..]) {
                        let other = Lanes::load(simd, other);
                        let similarity =
                            (unit - (own - other).max(other - own)).max(Lanes::zero(simd));
                        *sum = Lanes::load(simd, sum)
                            .add_scaled(weight, &similarity.row())
                            .row();
                    }
                }
                Values::Frequencies(frequencies) => {
                    for (column, a) in frequencies.row(root) {
                        let (column, a) = (column as usize, super::single(a));
                        if self.dense[column].is_empty() {
                            let skipped = self
                                .postings
                                .columns_of(column)
                                .partition_point(|&other| (other as usize) < first * LANES);
                            for (other, b) in self.postings.row(column).skip(skipped) {
                                sums[other as usize / LANES - first].0[other as usize % LANES] +=
                                    2.0 * weight * a * (b / (a + b));
                            }
                            continue;
                        }
                        for (sum, b) in sums.iter_mut().zip(&self.dense[column][first..]) {
                            let b = Lanes::load(simd, b);
                            *sum = Lanes::load(simd, sum)
                                .add_scaled(
                                    2.0 * weight * a,
                                    &(b / (Lanes::splat(simd, a) + b)).row(),
                                )
                                .row();
                        }
                    }
                }
            }
        });
        if present { 0.0 } else { factor * one }
    }
}

/// Writes the places of the `count` lowest `values` with them, lowest first; the earlier on a tie.
/// Infinite values are left out.
pub(crate) fn lowest(values: &[f32], count: usize, found: &mut Vec<(u32, f32)>) {
    found.clear();
    let mut worst = if count == 0 {
        f32::NEG_INFINITY
    } else {
        f32::INFINITY
    };
    for (first, chunk) in (0..).step_by(LANES).zip(values.chunks(LANES)) {
        if !chunk
            .iter()
            .fold(false, |any, &value| any | (value < worst))
        {
            continue;
        }
        for (place, &value) in (first..).zip(chunk) {
            if value < worst {
                found.truncate(count - 1);
                found.insert(
                    found.partition_point(|kept| kept.1 <= value),
                    (place, value),
                );
                worst = if found.len() == count {
                    found[count - 1].1
                } else {
                    worst
                };
            }
        }
    }
}
