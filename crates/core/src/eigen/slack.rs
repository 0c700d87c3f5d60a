//! How much noise the products of a round may add, which lets large ones gather from a coarse copy.
//!
//! Noise is spread over the whole spectrum, and the filter damps it like the unwanted part that the
//! block has anyway. So it is harmless while it stays well below that part.

use crate::kernel::{Real, Row};

/// Noise may be this share of the unwanted part, which it then lengthens by 12%.
const HARMLESS: f64 = 0.5;
/// Noise adds up over the degrees, so no product has more.
const MOST: f64 = 0.25;
/// A random block is a rough guess even after its first round, and can bear this much throughout.
const FIRST_ROUND: f64 = 0.03;
/// Rows that tell a panel's length closely enough.
const SAMPLE: usize = 256;

/// What is known of the unwanted part of a block, as a share of its length.
#[derive(Clone, Copy, Debug)]
pub(super) enum Slack {
    /// It is all of the block at first, and the block's growth shows how it falls.
    Random,
    /// It is `unwanted` at first, and its logarithm falls by `rate` a degree. The goal is `enough`.
    Known {
        unwanted: f64,
        rate: f64,
        enough: f64,
    },
}

impl Slack {
    /// No noise at all.
    pub(super) const NONE: Self = Self::below(0.0);
    /// For the first round of a block that is not random.
    pub(super) const STARTED: Self = Self::below(FIRST_ROUND / HARMLESS);

    const fn below(enough: f64) -> Self {
        Self::Known {
            unwanted: 0.0,
            rate: 0.0,
            enough,
        }
    }

    /// The noise for a block that has been filtered to `degree`, and has thereby grown by `growth`
    /// against what the filter damps.
    pub(super) fn at(self, degree: usize, growth: f64) -> f64 {
        let noise = match self {
            Self::Random => HARMLESS / growth,
            Self::Known { unwanted, rate, .. } => {
                // The slower the filter, the more degrees' noise adds up.
                let own_share = (1.0 - (-2.0 * rate).exp()).sqrt();
                HARMLESS * own_share * unwanted * (-rate * degree as f64).exp()
            }
        };
        noise.max(self.last()).min(MOST)
    }

    /// The noise before any filter.
    pub(super) fn first(self) -> f64 {
        self.at(0, 1.0)
    }

    /// The noise for the product that measures the residuals.
    pub(super) fn last(self) -> f64 {
        match self {
            Self::Random => FIRST_ROUND,
            Self::Known { enough, .. } => (HARMLESS * enough).min(FIRST_ROUND),
        }
    }
}

/// The root mean square length of some rows of `x`, the same ones each time.
pub(super) fn sampled_length<T: Real>(x: &[Row<T>]) -> f64 {
    let rows = x.iter().step_by(x.len().div_ceil(SAMPLE));
    let count = rows.len() as f64;
    let squares = rows.flat_map(|row| row.0).map(|x| x.to_f64().powi(2));
    (squares.sum::<f64>() / count).sqrt()
}
