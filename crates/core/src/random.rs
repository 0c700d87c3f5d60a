//! Seeded, portable random streams.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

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
