//! From scores to probabilities.

use pulp::Simd;

use super::neighborhoods::Moves;
use crate::kernel::{Lanes, Row};

/// Rows whose scores are computed together, in the first-level cache.
pub(super) const STRIP: usize = u32::BITS as usize;

/// A smaller probability counts as 0, or its products would become slow subnormal numbers.
const NEGLIGIBLE: f32 = 1e-15;

/// How probabilities move.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// The share of the way to their update.
    pub(super) step: f32,
    /// Rows with no larger update stay.
    pub(super) least: f32,
}

/// Moves the probabilities of `rows` towards the softmax of their scores. Returns the sum of each
/// moved row's largest difference between the two.
///
/// Each loop runs over all rows, so that their long chains of dependent steps overlap.
#[inline(always)]
pub(super) fn blend_softmax<S: Simd>(
    simd: S,
    scores: &mut [[Row<f32>; STRIP]],
    probabilities: &mut [&mut [Row<f32>]],
    rows: std::ops::Range<usize>,
    pace: Pace,
    moves: &mut Moves,
) -> f32 {
    // Less than e⁻⁴⁰ counts as 0.
    let (zero, floor, step) = (
        Lanes::zero(simd),
        Lanes::splat(simd, -40.0),
        Lanes::splat(simd, pace.step),
    );
    let count = rows.len().min(STRIP);
    let mut per_row = [0.0; STRIP];
    for r in 0..count {
        let mut top = Lanes::load(simd, &scores[0][r]);
        for panel in &scores[1..] {
            top = top.max(Lanes::load(simd, &panel[r]));
        }
        per_row[r] = top.largest();
    }
    for panel in scores.iter_mut() {
        for r in 0..count {
            let x = Lanes::load(simd, &panel[r]) - Lanes::splat(simd, per_row[r]);
            panel[r] = x.if_less(floor, zero, x.max(floor).exp()).row();
        }
    }
    for r in 0..count {
        let mut sum = zero;
        for panel in scores.iter() {
            sum = sum + Lanes::load(simd, &panel[r]);
        }
        per_row[r] = sum.sum().recip();
    }
    let mut updates = [0.0; STRIP];
    for r in 0..count {
        let mut largest = zero;
        for (scores, panel) in scores.iter_mut().zip(probabilities.iter()) {
            let old = Lanes::load(simd, &panel[rows.start + r]);
            let update = zero.add_scaled(per_row[r], &scores[r]) - old;
            (scores[r], largest) = (update.row(), largest.max(update.max(zero - update)));
        }
        updates[r] = largest.largest();
    }
    let mut moving = (0..count).fold(0u32, |bits, r| {
        bits | u32::from(updates[r] > pace.least) << r
    });
    let mut change = 0.0;
    while moving != 0 {
        let r = moving.trailing_zeros() as usize;
        moving &= moving - 1;
        let is_noted = moves.note(rows.start + r);
        for (updates, panel) in scores.iter().zip(probabilities.iter_mut()) {
            let old = Lanes::load(simd, &panel[rows.start + r]);
            let moved = Lanes::load(simd, &updates[r]).mul_add(step, old);
            let new = moved.if_less(Lanes::splat(simd, NEGLIGIBLE), zero, moved);
            panel[rows.start + r] = new.row();
            if is_noted {
                moves.changes.push((new - old).row());
            }
        }
        change += updates[r];
    }
    change
}
