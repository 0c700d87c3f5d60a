//! Which slots each root has: the matrix `G`, whose entries are all 1.

use std::ops::Range;

use partita_core::toolkit::{
    Balance, LOOKAHEAD, Lanes, pieces_per_copy, prefetch, running_total, vectorized,
};
use partita_core::{Panel, Real, Row, Scratch};
use rayon::prelude::*;

/// Roots in one strip. Small strips can be merged one by one, in the memory that the last one freed.
const STRIP: usize = 512;

/// `G`, for all blocks side by side.
pub(super) struct Incidence {
    strips: Vec<Strip>,
    slot_count: usize,
}

/// One kernel's part of `G`, whose slots are numbered from 0.
pub(super) struct Part(Vec<Strip>);

/// The slots of some consecutive roots.
struct Strip {
    offsets: Vec<u32>,
    slots: Vec<u32>,
}

impl Strip {
    fn new(
        roots: Range<usize>,
        capacity: usize,
        mut fill: impl FnMut(usize, &mut Vec<u32>),
    ) -> Self {
        let (mut offsets, mut slots) = (
            Vec::with_capacity(roots.len() + 1),
            Vec::with_capacity(capacity),
        );
        offsets.push(0);
        for root in roots {
            fill(root, &mut slots);
            offsets.push(slots.len() as u32);
        }
        slots.shrink_to_fit();
        Self { offsets, slots }
    }

    fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline(always)]
    fn span(&self, root: usize) -> Range<usize> {
        self.offsets[root] as usize..self.offsets[root + 1] as usize
    }

    /// The slot of an entry, after requesting the row of `table` that will be needed soon.
    #[inline(always)]
    fn slot<T>(&self, at: usize, table: &[T]) -> usize {
        prefetch(
            table,
            self.slots
                .get(at + LOOKAHEAD)
                .map_or(0, |&soon| soon as usize),
        );
        self.slots[at] as usize
    }
}

impl Part {
    /// Lets `fill` append the slots of each root in turn.
    pub(super) fn new(roots: usize, mut fill: impl FnMut(usize, &mut Vec<u32>)) -> Self {
        let mut last = 0;
        let strip = |first: usize| {
            let strip = Strip::new(first..roots.min(first + STRIP), last + last / 8, &mut fill);
            last = strip.slots.len();
            strip
        };
        Self((0..roots).step_by(STRIP).map(strip).collect())
    }

    /// Gives each slot the number `places[slot]`.
    pub(super) fn renumber(&mut self, places: &[u32]) {
        let slots = self.0.iter_mut().flat_map(|strip| &mut strip.slots);
        slots.for_each(|slot| *slot = places[*slot as usize]);
    }
}

impl Incidence {
    /// Joins parts, each with its number of slots, and numbers their slots one after the other.
    pub(super) fn side_by_side(roots: usize, parts: Vec<(Part, usize)>) -> Self {
        let firsts = running_total(parts.iter().map(|part| part.1));
        let mut pieces: Vec<Vec<Strip>> = (0..roots).step_by(STRIP).map(|_| Vec::new()).collect();
        for (part, _) in parts {
            pieces
                .iter_mut()
                .zip(part.0)
                .for_each(|(piece, strip)| piece.push(strip));
        }
        let merge = |(at, strips): (usize, Vec<Strip>)| {
            let capacity = strips.iter().map(|strip| strip.slots.len()).sum();
            Strip::new(0..STRIP.min(roots - at * STRIP), capacity, |root, out| {
                for (strip, &first) in strips.iter().zip(&firsts) {
                    out.extend(
                        strip.slots[strip.span(root)]
                            .iter()
                            .map(|slot| first as u32 + slot),
                    );
                }
            })
        };
        Self {
            strips: pieces
                .into_par_iter()
                .finely()
                .enumerate()
                .map(merge)
                .collect(),
            slot_count: firsts[firsts.len() - 1],
        }
    }

    /// The strips that add to one copy of a table of the slots.
    fn share(&self) -> usize {
        let entries = self.strips.iter().map(|strip| strip.slots.len()).sum();
        pieces_per_copy(self.strips.len(), entries, self.slot_count)
    }

    /// Returns `Gᵀ·diag(scales)·x`. The slots are few, so scattering into them beats gathering from
    /// the roots.
    pub(super) fn sum_by_slot<T: Real>(
        &self,
        scales: &[f64],
        x: &[Row<T>],
        scratch: &mut Scratch<T>,
    ) -> Panel<T> {
        let share = self.share();
        let mut copies: Vec<Panel<T>> = self
            .strips
            .chunks(share)
            .map(|_| scratch.take(self.slot_count))
            .collect();
        let pieces = (
            &mut copies,
            self.strips.par_chunks(share),
            x.par_chunks(share * STRIP),
            scales.par_chunks(share * STRIP),
        );
        pieces
            .into_par_iter()
            .for_each(|(sums, strips, x, scales)| {
                let sums = &mut sums[..];
                sums.fill(Row::default());
                vectorized!(|simd| for (strip, (x, scales)) in
                    strips.iter().zip(x.chunks(STRIP).zip(scales.chunks(STRIP)))
                {
                    for (root, (x, &scale)) in x.iter().zip(scales).enumerate() {
                        let x = Lanes::load(simd, x) * Lanes::splat(simd, T::from_f64(scale));
                        for at in strip.span(root) {
                            let slot = strip.slot(at, sums);
                            sums[slot] = (Lanes::load(simd, &sums[slot]) + x).row();
                        }
                    }
                });
            });
        let mut table = copies.pop().expect("there is a root");
        for copy in copies {
            table.combine([(1.0, &copy)], 1.0);
            scratch.give(copy);
        }
        table
    }

    /// Sets `y ← factor·diag(scales)·G·table + keep·y`.
    pub(super) fn multiply<T: Real>(
        &self,
        factor: f64,
        scales: &[f64],
        table: &[Row<T>],
        keep: f64,
        y: &mut [Row<T>],
    ) {
        let keep = T::from_f64(keep);
        let pieces = (
            y.par_chunks_mut(STRIP),
            scales.par_chunks(STRIP),
            &self.strips,
        );
        pieces
            .into_par_iter()
            .finely()
            .for_each(|(y, scales, strip)| {
                vectorized!(
                    |simd| for (root, (y, scale)) in y.iter_mut().zip(scales).enumerate() {
                        let mut sum = Lanes::zero(simd);
                        for at in strip.span(root) {
                            sum = sum + Lanes::load(simd, &table[strip.slot(at, table)]);
                        }
                        let scale = Lanes::splat(simd, T::from_f64(factor * scale));
                        *y = (sum * scale).add_scaled(keep, y).row();
                    }
                );
            });
    }

    /// Returns `G·values`, for one vector.
    pub(super) fn times(&self, values: &[f64]) -> Vec<f64> {
        let sums = self.strips.par_iter().flat_map_iter(|strip| {
            let of_root = |root: usize| {
                strip.slots[strip.span(root)]
                    .iter()
                    .map(|&slot| values[slot as usize])
                    .sum::<f64>()
            };
            (0..strip.len()).map(of_root)
        });
        sums.collect()
    }

    /// Returns `Gᵀx`, for one vector.
    pub(super) fn transposed_times(&self, x: &[f64]) -> Vec<f64> {
        let add_up = |(strips, x): (&[Strip], &[f64])| {
            let mut sums = vec![0.0; self.slot_count];
            for (strip, x) in strips.iter().zip(x.chunks(STRIP)) {
                for (root, x) in x.iter().enumerate() {
                    strip.slots[strip.span(root)]
                        .iter()
                        .for_each(|&slot| sums[slot as usize] += x);
                }
            }
            sums
        };
        let share = self.share();
        let copies: Vec<_> = self
            .strips
            .par_chunks(share)
            .zip(x.par_chunks(share * STRIP))
            .map(add_up)
            .collect();
        (0..self.slot_count)
            .map(|slot| copies.iter().map(|sums| sums[slot]).sum())
            .collect()
    }
}
