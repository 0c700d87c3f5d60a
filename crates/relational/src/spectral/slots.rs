//! One block's similarity as `G·M·Gᵀ`, which can be applied in time linear in the block. This is
//! our own design.
//!
//! `G` sends each root to a few *slots*, and `M` is the kernel between slots. For a multiset, a slot
//! is a column together with one frequency. For a number, it is the nearest of some knots.

use foldhash::HashMap;
use partita_core::toolkit::{Csr, Lanes, vectorized};
use partita_core::{Real, Row};

use super::incidence::Part;
use crate::measure::single;
use crate::trees::{Block, Values};

/// Terms of the feature map of `2ab/(a + b)`. It is exact for this many distinct frequencies.
const PIVOTS: usize = 8;
/// A column that at most this many roots use is cheaper as explicit pairs.
const RARE: u32 = 8;
/// Numbers are exact up to this many roots. Beyond, each moves by at most 1/8,192 of their range.
const KNOTS: usize = 4096;

/// A block, ready to be stacked with others.
pub(super) struct Slotted {
    /// Each kernel, with its part of `G`.
    pub(super) parts: Vec<(Kernel, Part)>,
    /// The frequencies in the rare columns, and their transpose.
    pub(super) rare: Option<[Csr<f32>; 2]>,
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

/// A column with one frequency.
#[derive(Clone, Copy)]
struct Slot {
    column: u32,
    frequency: f64,
    /// How many roots have it.
    roots: f64,
}

impl Slotted {
    pub(super) fn new(block: Block, when_absent: [f64; 2]) -> Self {
        let mut slotted = match &block.values {
            Values::Frequencies(frequencies) => Self::of_frequencies(frequencies),
            Values::Numbers(numbers) => Self::of_numbers(numbers, &block.present),
        };
        if block.present.contains(&false) {
            let slots = Part::new(block.present.len(), |root, out| {
                let absent = !block.present[root];
                out.extend((absent || when_absent[0] > 0.0).then_some(u32::from(absent)));
            });
            slotted.parts.push((Kernel::Absence(when_absent), slots));
        }
        slotted
    }

    fn of_frequencies(frequencies: &Csr) -> Self {
        let mut users = vec![0u32; frequencies.column_count()];
        frequencies
            .columns()
            .iter()
            .for_each(|&column| users[column as usize] += 1);
        let is_rare = |users: u32| (2..=RARE).contains(&users);
        let rare = users.iter().any(|&users| is_rare(users)).then(|| {
            let rare = Csr::build(
                users.len(),
                frequencies.offsets(),
                || (),
                |(), root, out| {
                    frequencies
                        .row_requesting(root, &users)
                        .filter(|entry| is_rare(users[entry.0 as usize]))
                        .for_each(|(column, frequency)| out.push(column, single(frequency)));
                },
            );
            [rare.clone(), rare.transpose()]
        });
        let common = Vec::from_iter(users.iter().map(|&users| users > RARE));
        let (slots, part) = number_slots(frequencies, &common);
        let columns = slots.chunk_by(|a, b| a.column == b.column);
        let kernel = Kernel::Harmonic {
            column_sizes: columns.map(|column| column.len() as u32).collect(),
            features: feature_map(&slots),
        };
        Self {
            parts: vec![(kernel, part)],
            rare,
        }
    }

    /// The knots are a sample of the numbers, so that they are close where those are, and a grid.
    fn of_numbers(numbers: &[f64], present: &[bool]) -> Self {
        let n = numbers.len();
        let grid = (0..=KNOTS)
            .filter(|_| n > KNOTS)
            .map(|at| at as f64 / KNOTS as f64);
        let mut knots = Vec::from_iter(
            numbers
                .iter()
                .copied()
                .step_by(n.div_ceil(KNOTS))
                .chain(grid),
        );
        knots.sort_unstable_by(f64::total_cmp);
        knots.dedup();
        let borders = Vec::from_iter(knots.windows(2).map(|pair| pair[0].midpoint(pair[1])));
        let slots = Part::new(n, |root, out| {
            out.extend(
                present[root]
                    .then(|| borders.partition_point(|&border| border < numbers[root]) as u32),
            );
        });
        Self {
            parts: vec![(Kernel::Line(knots), slots)],
            rare: None,
        }
    }
}

/// The slots in the columns that are `common`, in the order of the columns, and who has which.
fn number_slots(frequencies: &Csr, common: &[bool]) -> (Vec<Slot>, Part) {
    let (mut numbers, mut keys, mut roots) = (HashMap::default(), Vec::new(), Vec::new());
    // With many columns the hash table leaves the cache, but a column then mostly has one frequency.
    // So each keeps its latest, with the slot. No frequency is 0.
    let mut latest = vec![(0, 0); common.len()];
    let mut part = Part::new(frequencies.row_count(), |root, out| {
        let entries = frequencies.row_requesting(root, common);
        for (column, frequency) in entries.filter(|entry| common[entry.0 as usize]) {
            let key = (column, single(frequency).to_bits());
            let (bits, slot) = &mut latest[column as usize];
            if *bits != key.1 {
                *bits = key.1;
                *slot = *numbers.entry(key).or_insert_with(|| {
                    keys.push(key);
                    roots.push(0u32);
                    keys.len() as u32 - 1
                });
            }
            roots[*slot as usize] += 1;
            out.push(*slot);
        }
    });
    let mut order = Vec::from_iter(0..keys.len());
    order.sort_by_key(|&slot| keys[slot].0);
    let mut places = vec![0; keys.len()];
    order
        .iter()
        .zip(0..)
        .for_each(|(&slot, place)| places[slot] = place);
    part.renumber(&places);
    let slots = order.into_iter().map(|slot| Slot {
        column: keys[slot].0,
        frequency: f32::from_bits(keys[slot].1).into(),
        roots: roots[slot].into(),
    });
    (slots.collect(), part)
}

/// Features whose dot product is `2ab/(a + b)`, for slots of frequencies `a` and `b`. This is a
/// Cholesky factorisation of the kernel, each step pivoting on the frequency that is worst served.
fn feature_map(slots: &[Slot]) -> Vec<[f64; PIVOTS]> {
    let (mut features, mut rests) = (vec![[0.0; PIVOTS]; slots.len()], vec![1.0; slots.len()]);
    for step in 0..PIVOTS {
        let errors = slots.iter().zip(&rests).map(|(slot, rest): (_, &f64)| {
            (slot.frequency * slot.roots * rest * rest, slot.frequency)
        });
        let (error, pivot) = errors.fold(
            (0.0, 0.0),
            |worst, other| if other.0 > worst.0 { other } else { worst },
        );
        if error == 0.0 {
            break;
        }
        for ((feature, rest), &Slot { frequency: a, .. }) in
            features.iter_mut().zip(&mut rests).zip(slots)
        {
            feature[step] = 2.0 * pivot.sqrt() * a * (*rest / (a + pivot));
            *rest = (a - pivot) * (*rest / (a + pivot));
        }
    }
    features
}

impl Kernel {
    pub(super) fn diagonal(&self) -> Vec<f64> {
        match self {
            Self::Harmonic { features, .. } => features
                .iter()
                .map(|feature| feature.iter().map(|x| x * x).sum())
                .collect(),
            Self::Line(knots) => vec![1.0; knots.len()],
            Self::Absence([_, both]) => vec![0.0, *both],
        }
    }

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
