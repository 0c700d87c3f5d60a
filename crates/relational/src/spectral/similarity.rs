//! The similarity `1 − D` of all pairs of roots, with a diagonal of 0, as an operator.

use partita_core::toolkit::{
    Csr, Lanes, Update, pieces_per_copy, prefetch, release_freed, running_total, split_by,
    vectorized,
};
use partita_core::{Panel, Real, Row, Scratch};
use rayon::prelude::*;

use super::slots::{Kernel, Slotted};
use crate::measure::{Blend, Survey};
use crate::trees::CONNECTION;

/// With more roots, what the blocks leave behind is a fifth of the peak memory.
const LARGE: usize = 300_000;

/// `G·M·Gᵀ + pairs − diag(diagonal) + constant·11ᵀ`.
pub(crate) struct Similarity {
    /// `G`, for all blocks side by side.
    slots: Csr<f32>,
    /// `M`: each kernel with its weight and its number of slots.
    kernels: Vec<(Kernel, f64, usize)>,
    /// What links and rare columns add. Rows are unsorted, and may repeat a column.
    pairs: Csr<f32>,
    negated_diagonal: Vec<f64>,
    /// The constant as a matrix of rank 1, unless it is 0.
    constant: Option<[Vec<f64>; 2]>,
}

impl Similarity {
    pub(super) fn new(n: usize, survey: Survey<Slotted>, blend: Blend) -> Self {
        let constant = if blend.constant.abs() > 1e-12 {
            blend.constant
        } else {
            0.0
        };
        let (mut parts, mut rare, mut negated_diagonal) =
            (Vec::new(), Vec::new(), vec![-constant; n]);
        for (feature, block) in survey.blocks {
            let factor = blend.factors[feature.component()];
            if factor > 0.0 {
                negated_diagonal
                    .iter_mut()
                    .zip(block.diagonal)
                    .for_each(|(sum, entry)| *sum -= factor * f64::from(entry));
                parts.extend(
                    block
                        .parts
                        .into_iter()
                        .map(|(kernel, slots)| (kernel, factor, slots)),
                );
                rare.extend(block.rare.map(|rare| (rare, factor as f32)));
            }
        }
        if n > LARGE {
            release_freed();
        }
        let slots = side_by_side(n, &parts.iter().map(|part| &part.2).collect::<Vec<_>>());
        let kernels = parts
            .into_iter()
            .map(|(kernel, factor, slots)| (kernel, factor, slots.column_count()))
            .collect();
        let links = survey.links.filter(|_| blend.factors[CONNECTION] > 0.0);
        let pairs = explicit_pairs(n, &rare, links.as_ref(), blend.factors[CONNECTION]);
        drop((rare, links));
        if n > LARGE {
            release_freed();
        }
        Self {
            slots,
            kernels,
            pairs,
            negated_diagonal,
            constant: (constant != 0.0).then(|| [vec![constant; n], vec![1.0; n]]),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.negated_diagonal.len()
    }

    /// For each root, what must be added to its diagonal to make the matrix positive semidefinite;
    /// `None` where that is not known.
    pub(super) fn deficits(&self) -> Option<Vec<f64>> {
        let indefinite = self
            .kernels
            .iter()
            .any(|kernel| matches!(kernel.0, Kernel::Absence([one, _]) if one > 0.0));
        let known = !indefinite
            && self
                .constant
                .as_ref()
                .is_none_or(|constant| constant[0][0] > 0.0);
        known.then(|| {
            self.pairs
                .row_sums()
                .iter()
                .zip(&self.negated_diagonal)
                .map(|(pairs, diagonal)| pairs - diagonal)
                .collect()
        })
    }

    /// Sets `y ← scale·S·x + keep·y`.
    pub(super) fn apply<T: Real>(
        &self,
        scale: f64,
        x: &[Row<T>],
        keep: f64,
        y: &mut Panel<T>,
        scratch: &mut Scratch<T>,
    ) {
        let mut table = self.sum_by_slot(x, scratch);
        let pieces = split_by(&mut table, self.kernels.iter().map(|kernel| kernel.2));
        let together = if self.slots.column_count() < 4096 {
            usize::MAX
        } else {
            1
        };
        pieces
            .into_par_iter()
            .zip(&self.kernels)
            .with_min_len(together)
            .for_each(|(slots, (kernel, weight, _))| kernel.apply(*weight, slots));
        self.slots.multiply(
            &table,
            y,
            Update {
                scale,
                keep,
                ..Update::PLAIN
            },
        );
        scratch.give(table);
        let diagonal: Vec<T> = self
            .negated_diagonal
            .iter()
            .map(|&entry| T::from_f64(entry))
            .collect();
        self.pairs.multiply(
            x,
            y,
            Update {
                scale,
                keep: 1.0,
                diagonal: Some(&diagonal),
                terms: &[],
            },
        );
        if let Some(constant) = &self.constant {
            y.add_low_rank(scale, std::slice::from_ref(constant), x);
        }
    }

    /// Returns `Gᵀx`. The slots are few, so scattering into them beats gathering from the roots.
    fn sum_by_slot<T: Real>(&self, x: &[Row<T>], scratch: &mut Scratch<T>) -> Panel<T> {
        let (ranges, count) = (self.slots.work_ranges(), self.slots.column_count());
        let per_copy = pieces_per_copy(ranges.len(), self.slots.entry_count(), count);
        let mut copies: Vec<Panel<T>> = ranges
            .chunks(per_copy)
            .map(|_| scratch.take(count))
            .collect();
        copies
            .par_iter_mut()
            .zip(ranges.par_chunks(per_copy))
            .for_each(|(sums, ranges)| {
                sums.fill(Row::default());
                let (sums, slots, weights) =
                    (&mut sums[..], self.slots.columns(), self.slots.values());
                vectorized!(|simd| for root in ranges.iter().cloned().flatten() {
                    for at in self.slots.span(root) {
                        prefetch(sums, slots.get(at + 96).map_or(0, |&soon| soon as usize));
                        let sum = &mut sums[slots[at] as usize];
                        *sum = Lanes::load(simd, sum)
                            .add_scaled(T::from_f64(f64::from(weights[at])), &x[root])
                            .row();
                    }
                });
            });
        let mut table = scratch.take(count);
        table.take_sum(copies.iter_mut());
        copies.into_iter().for_each(|copy| scratch.give(copy));
        table
    }
}

fn side_by_side(n: usize, parts: &[&Csr<f32>]) -> Csr<f32> {
    let firsts = running_total(parts.iter().map(|part| part.column_count()));
    let mut room = vec![0; n + 1];
    parts.iter().for_each(|part| {
        room.iter_mut()
            .zip(part.offsets())
            .for_each(|(room, offset)| *room += offset)
    });
    Csr::build(
        firsts[parts.len()],
        &room,
        || (),
        |(), root, out| {
            for (part, &first) in parts.iter().zip(&firsts) {
                part.row(root)
                    .for_each(|(slot, weight)| out.push(first as u32 + slot, weight));
            }
        },
    )
}

fn explicit_pairs(
    n: usize,
    rare: &[([Csr<f32>; 2], f32)],
    links: Option<&Csr>,
    link_factor: f64,
) -> Csr<f32> {
    let mut counts: Vec<usize> = links.map_or(vec![0; n], |links| {
        links.map_rows(|root| links.span(root).len())
    });
    for ([by_root, by_column], _) in rare {
        let others = by_root.map_rows(|root| {
            by_root
                .columns_of(root)
                .iter()
                .map(|&column| by_column.span(column as usize).len() - 1)
                .sum::<usize>()
        });
        counts
            .iter_mut()
            .zip(others)
            .for_each(|(count, others)| *count += others);
    }
    Csr::build(
        n,
        &running_total(counts.into_iter()),
        || (),
        |(), root, out| {
            for (other, closeness) in links.into_iter().flat_map(|links| links.row(root)) {
                out.push(other, (link_factor * closeness) as f32);
            }
            for ([by_root, by_column], factor) in rare {
                for (at, (column, a)) in by_root.span(root).zip(by_root.row(root)) {
                    let ahead = |entries: usize| {
                        by_root
                            .columns()
                            .get(at + entries)
                            .map_or(0, |&soon| soon as usize)
                    };
                    prefetch(by_column.offsets(), ahead(48));
                    by_column.prefetch_start(ahead(24));
                    for (other, b) in by_column
                        .row(column as usize)
                        .filter(|entry| entry.0 as usize != root)
                    {
                        out.push(other, factor * (2.0 * (a * b) / (a + b)));
                    }
                }
            }
        },
    )
}
