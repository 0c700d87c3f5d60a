//! One block's similarity as `G·M·Gᵀ`, which can be applied in time linear in the block. This is
//! our own design.
//!
//! `G` sends each root to a few *slots*, and `M` is the kernel between slots. For a multiset, a slot
//! is a column together with one frequency. For a number, slots are knots that it lies between.

use foldhash::HashMap;
use partita_core::toolkit::{Csr, Lanes, vectorized};
use partita_core::{Real, Row};

use crate::trees::{Block, Values};

/// Terms of the feature map of `2ab/(a + b)`. It is exact for this many distinct frequencies.
const PIVOTS: usize = 8;
/// A column that at most this many roots use is cheaper as explicit pairs.
const RARE: u32 = 8;
/// Numbers are exact up to this many roots, and then interpolated to 1/4,096 or better.
const KNOTS: usize = 2048;

/// A block, ready to be stacked with others.
pub(super) struct Slotted {
    /// Each kernel, with its part of `G`.
    pub(super) parts: Vec<(Kernel, Csr<f32>)>,
    /// The frequencies in the rare columns, and their transpose.
    pub(super) rare: Option<[Csr<f32>; 2]>,
    /// The diagonal of `G·M·Gᵀ`.
    pub(super) diagonal: Vec<f32>,
}

/// The matrix `M` of some consecutive slots.
#[derive(Debug)]
pub(super) enum Kernel {
    /// Within each column, the dot product of the slots' features.
    Harmonic {
        column_sizes: Vec<u32>,
        features: Vec<[f64; PIVOTS]>,
    },
    /// `1 − |x − y|` between sorted knots.
    Line(Vec<f64>),
    /// Between the roots with a value and those without: where one lacks it, and where both do.
    Absence([f64; 2]),
}

impl Slotted {
    pub(super) fn new(block: Block, when_absent: [f64; 2]) -> Self {
        let mut slotted = match &block.values {
            Values::Frequencies(frequencies) => Self::of_frequencies(frequencies),
            Values::Numbers(numbers) => Self::of_numbers(numbers, &block.present),
        };
        if block.present.contains(&false) {
            let room: Vec<usize> = (0..=block.present.len()).collect();
            let slots = Csr::build(
                2,
                &room,
                || (),
                |(), root, out| {
                    if !block.present[root] || when_absent[0] > 0.0 {
                        out.push(u32::from(!block.present[root]), 1.0);
                    }
                },
            );
            slotted.parts.push((Kernel::Absence(when_absent), slots));
            slotted
                .diagonal
                .iter_mut()
                .zip(block.present)
                .filter(|(_, present)| !present)
                .for_each(|(entry, _)| *entry = when_absent[1] as f32);
        }
        slotted
    }

    fn of_frequencies(frequencies: &Csr) -> Self {
        let mut users = vec![0u32; frequencies.column_count()];
        frequencies
            .columns()
            .iter()
            .for_each(|&column| users[column as usize] += 1);
        let part = |keep: &(dyn Fn(u32) -> bool + Sync)| {
            Csr::build(
                users.len(),
                frequencies.offsets(),
                || (),
                |(), root, out| {
                    frequencies
                        .row(root)
                        .filter(|entry| keep(users[entry.0 as usize]))
                        .for_each(|(column, share)| out.push(column, (share as f32).max(1e-15)));
                },
            )
        };
        let is_rare = |users: u32| (2..=RARE).contains(&users);
        let rare = users
            .iter()
            .any(|&users| is_rare(users))
            .then(|| part(&is_rare))
            .map(|rare| [rare.clone(), rare.transpose()]);
        let common: Csr<f32> = part(&|users| users > RARE);

        // Number the slots as they come, and then by column.
        let (mut numbers, mut slots) = (HashMap::default(), Vec::new());
        let mut entries: Vec<u32> = common
            .columns()
            .iter()
            .zip(common.values())
            .map(|(&column, &share)| {
                let slot = *numbers
                    .entry(u64::from(column) << 32 | u64::from(share.to_bits()))
                    .or_insert_with(|| {
                        slots.push((column, f64::from(share), 0.0));
                        slots.len() as u32 - 1
                    });
                slots[slot as usize].2 += 1.0;
                slot
            })
            .collect();
        let mut order: Vec<u32> = (0..slots.len() as u32).collect();
        order.sort_by_key(|&slot| slots[slot as usize].0);
        let mut places = vec![0; slots.len()];
        order
            .iter()
            .zip(0..)
            .for_each(|(&slot, place)| places[slot as usize] = place);
        entries
            .iter_mut()
            .for_each(|slot| *slot = places[*slot as usize]);
        let slots: Vec<(u32, f64, f64)> =
            order.into_iter().map(|slot| slots[slot as usize]).collect();

        let features = feature_map(&slots);
        let squares: Vec<f32> = features
            .iter()
            .map(|feature| feature.iter().map(|x| x * x).sum::<f64>() as f32)
            .collect();
        let ones = vec![1.0; entries.len()];
        let pattern = Csr::from_parts(slots.len(), common.offsets().to_vec(), entries, ones);
        let diagonal = pattern.map_rows(|root| {
            pattern
                .columns_of(root)
                .iter()
                .map(|&slot| squares[slot as usize])
                .sum()
        });
        let column_sizes = slots
            .chunk_by(|a, b| a.0 == b.0)
            .map(|column| column.len() as u32)
            .collect();
        Self {
            parts: vec![(
                Kernel::Harmonic {
                    column_sizes,
                    features,
                },
                pattern,
            )],
            rare,
            diagonal,
        }
    }

    /// The kernel is linear between knots, so only pairs between the same two knots are inexact.
    fn of_numbers(numbers: &[f64], present: &[bool]) -> Self {
        let n = numbers.len();
        let mut knots: Vec<f64> = numbers
            .iter()
            .copied()
            .step_by(n.div_ceil(KNOTS))
            .chain([0.0, 1.0])
            .collect();
        knots.extend(
            (0..KNOTS)
                .filter(|_| n > KNOTS)
                .map(|at| at as f64 / KNOTS as f64),
        );
        knots.sort_unstable_by(f64::total_cmp);
        knots.dedup();
        let room: Vec<usize> = (0..=n).map(|root| 2 * root).collect();
        let slots: Csr<f32> = Csr::build(
            knots.len(),
            &room,
            || (),
            |(), root, out| {
                if present[root] {
                    let above = knots
                        .partition_point(|&knot| knot <= numbers[root])
                        .min(knots.len() - 1);
                    let along = ((numbers[root] - knots[above - 1])
                        / (knots[above] - knots[above - 1])) as f32;
                    out.push(above as u32 - 1, 1.0 - along);
                    out.push(above as u32, along);
                }
            },
        );
        let diagonal =
            slots.map_rows(
                |root| match (slots.columns_of(root), slots.values_of(root)) {
                    (&[below, above], &[a, b]) => {
                        1.0 - 2.0 * a * b * (knots[above as usize] - knots[below as usize]) as f32
                    }
                    _ => 0.0,
                },
            );
        Self {
            parts: vec![(Kernel::Line(knots), slots)],
            rare: None,
            diagonal,
        }
    }
}

/// Features whose dot product is `2ab/(a + b)`, for slots of `(column, frequency, roots)`. This is a
/// Cholesky factorisation of the kernel, each step pivoting on the frequency that is worst served.
fn feature_map(slots: &[(u32, f64, f64)]) -> Vec<[f64; PIVOTS]> {
    let (mut features, mut rests) = (vec![[0.0; PIVOTS]; slots.len()], vec![1.0; slots.len()]);
    for step in 0..PIVOTS {
        let errors = slots
            .iter()
            .zip(&rests)
            .map(|(&(_, a, roots), rest): (_, &f64)| (a * roots * rest * rest, a));
        let (error, pivot) = errors.fold(
            (0.0, 0.0),
            |worst, other| if other.0 > worst.0 { other } else { worst },
        );
        if error == 0.0 {
            break;
        }
        for ((feature, rest), &(_, a, _)) in features.iter_mut().zip(&mut rests).zip(slots) {
            feature[step] = 2.0 * pivot.sqrt() * a * (*rest / (a + pivot));
            *rest = (a - pivot) * (*rest / (a + pivot));
        }
    }
    features
}

impl Kernel {
    /// Sets `slots ← weight·M·slots`.
    pub(super) fn apply<T: Real>(&self, weight: f64, slots: &mut [Row<T>]) {
        let number = |x: f64| T::from_f64(x);
        vectorized!(|simd| match self {
            Self::Harmonic {
                column_sizes,
                features,
            } => {
                let mut first = 0;
                for &size in column_sizes {
                    let column = first..first + size as usize;
                    let mut sums = [Lanes::zero(simd); PIVOTS];
                    for (slot, feature) in
                        slots[column.clone()].iter().zip(&features[column.clone()])
                    {
                        for p in 0..PIVOTS {
                            sums[p] = sums[p].add_scaled(number(weight * feature[p]), slot);
                        }
                    }
                    for (slot, feature) in slots[column.clone()]
                        .iter_mut()
                        .zip(&features[column.clone()])
                    {
                        let mut sum = Lanes::zero(simd);
                        for p in 0..PIVOTS {
                            sum = sum.add_scaled(number(feature[p]), &sums[p].row());
                        }
                        *slot = sum.row();
                    }
                    first = column.end;
                }
            }
            Self::Line(knots) => {
                // Between two knots the result is linear, with the slope of what is ahead less what is behind.
                let (mut value, mut slope) = (Lanes::zero(simd), Lanes::zero(simd));
                for (slot, knot) in slots.iter().zip(knots) {
                    value = value.add_scaled(number(weight * (1.0 - knot)), slot);
                    slope = slope.add_scaled(number(weight), slot);
                }
                let mut before = 0.0;
                for (slot, &knot) in slots.iter_mut().zip(knots) {
                    value = value.add_scaled(number(knot - before), &slope.row());
                    slope = slope.add_scaled(number(-2.0 * weight), slot);
                    (*slot, before) = (value.row(), knot);
                }
            }
            Self::Absence([one, both]) => {
                let [present, absent] = [slots[0], slots[1]];
                slots[0] = Lanes::zero(simd)
                    .add_scaled(number(weight * one), &absent)
                    .row();
                slots[1] = Lanes::zero(simd)
                    .add_scaled(number(weight * one), &present)
                    .add_scaled(number(weight * both), &absent)
                    .row();
            }
        });
    }
}
