//! Seeded, portable random streams, and draws by chance.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::kernel::{CHUNK, map_chunks};

/// The generator behind every random choice.
pub type Random = Xoshiro256PlusPlus;

/// Derives the seed of independent task number `index`, so that tasks can run in any order.
pub fn derive_seed(seed: u64, index: u64) -> u64 {
    // The SplitMix64 output function (Steele, Lea and Flood 2014).
    let z = seed
        .wrapping_add(index)
        .wrapping_add(1)
        .wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

/// Returns stream number `index` of `seed`.
pub fn stream(seed: u64, index: u64) -> Random {
    Random::seed_from_u64(derive_seed(derive_seed(seed, 0), index))
}

/// Lays the `chance` of each index below `len` end to end, and returns the index at each of the
/// rising `shares` of their total, with that total. If it is 0, there are none.
pub fn draw_at(
    len: usize,
    chance: impl Fn(usize) -> f64 + Sync,
    shares: &[f64],
) -> (Vec<usize>, f64) {
    let mut ends = vec![0.0];
    for sum in map_chunks(len, CHUNK, |chunk| chunk.map(&chance).sum::<f64>()) {
        ends.push(ends[ends.len() - 1] + sum);
    }
    let total = ends[ends.len() - 1];
    let place = |share: f64| (share * total).min(total.next_down()).max(0.0);
    let drawn = map_chunks(len, CHUNK, |chunk| {
        let [start, end] = [0, 1].map(|side| ends[chunk.start / CHUNK + side]);
        let [first, last] = [start, end].map(|at| shares.partition_point(|&s| place(s) < at));
        // These are the additions that gave `end`, so the walk stays within the chunk.
        let (mut next, mut sum) = (chunk.start, 0.0);
        let walk = |&share: &f64| {
            while start + sum <= place(share) {
                (sum, next) = (sum + chance(next), next + 1);
            }
            next - 1
        };
        Vec::from_iter(shares[first..last].iter().map(walk))
    });
    (drawn.concat(), total)
}

#[test]
fn draws_match_a_walk_through_all_chances() {
    let chance = |i: usize| (derive_seed(3, i as u64) % 4 * u64::from(i / CHUNK != 1)) as f64;
    let (len, shares) = (
        3 * CHUNK + 5,
        Vec::from_iter((0..=512).map(|i| i as f64 / 512.0)),
    );
    let tickets = Vec::from_iter((0..len).flat_map(|i| vec![i; chance(i) as usize]));
    let total = tickets.len() as f64;
    let literal = |share: &f64| tickets[(share * total).min(total - 1.0) as usize];
    let expected = (shares.iter().map(literal).collect(), total);
    assert_eq!(draw_at(len, chance, &shares), expected);
    assert_eq!(draw_at(len, |_| 0.0, &shares), (Vec::new(), 0.0));
}
