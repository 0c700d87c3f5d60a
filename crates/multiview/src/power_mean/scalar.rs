//! The scalar function behind a power mean.

/// For a finite power `p` and `a = 1 + shift`, the function `g(s) = a·(1 − (1 − s/a)^p)/p`.
///
/// The lowest eigenvectors of `(Σ w·(a − S)^p)^(1/p)` are the highest of `Σ w·g(S)`. `g` rises,
/// with `g(0) = 0` and `g′(0) = 1` for every `p`, so one absolute accuracy suits all.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gain {
    pub(super) power: f64,
    pub(super) shift: f64,
}

impl Gain {
    pub(super) fn at(self, s: f64) -> f64 {
        let a = 1.0 + self.shift;
        // Rounding must not turn an eigenvalue of 0 into one that a small power blows up.
        let log = if a - s < 1e-14 && self.power > 0.0 {
            f64::NEG_INFINITY
        } else {
            (-s.min(1.0) / a).ln_1p()
        };
        if self.is_geometric() {
            -a * log
        } else {
            -a * (self.power * log).exp_m1() / self.power
        }
    }

    /// The eigenvalue of the mean that belongs to the eigenvalue `gain` of `Σ w·g(S)`.
    pub(super) fn eigenvalue(self, gain: f64) -> f64 {
        let a = 1.0 + self.shift;
        let log = if self.is_geometric() {
            -gain / a
        } else {
            (-self.power * gain / a).max(-1.0).ln_1p() / self.power
        };
        (a * log.exp()).clamp(self.shift, 2.0 + self.shift)
    }

    fn is_geometric(self) -> bool {
        self.power.abs() < 1e-100
    }
}

/// Stores a power as text, since JSON would turn an infinite one into none.
#[cfg(feature = "serde")]
pub(super) mod as_text {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(crate) fn serialize<S: Serializer>(power: &Option<f64>, out: S) -> Result<S::Ok, S::Error> {
        power.map(|power| power.to_string()).serialize(out)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
        Option::<String>::deserialize(from)?
            .map(|text| text.parse().map_err(serde::de::Error::custom))
            .transpose()
    }
}
