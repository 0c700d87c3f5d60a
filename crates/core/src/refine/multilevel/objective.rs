//! Objectives that are sums over clusters.

use std::ops::{Add, Sub};

use crate::scores::Cut;

/// What an objective needs to know of a set of nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Mass {
    /// The sum of the degrees.
    pub(crate) volume: f64,
    /// The weight of the edges that leave the set.
    pub(crate) cut: f64,
    /// The number of nodes.
    pub(crate) size: f64,
}

impl Mass {
    /// The union with `other`, to which edges of weight `link` lead.
    #[inline]
    pub(crate) fn joined(self, other: Self, link: f64) -> Self {
        let sum = self + other;
        Self {
            cut: sum.cut - 2.0 * link,
            ..sum
        }
    }

    /// What is left without `part`, which edges of weight `link` join to the rest.
    #[inline]
    pub(crate) fn without(self, part: Self, link: f64) -> Self {
        let rest = self - part;
        if rest.size == 0.0 {
            Self::default()
        } else {
            Self {
                cut: rest.cut + 2.0 * link,
                ..rest
            }
        }
    }
}

impl Add for Mass {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            volume: self.volume + other.volume,
            cut: self.cut + other.cut,
            size: self.size + other.size,
        }
    }
}

impl Sub for Mass {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self {
            volume: self.volume - other.volume,
            cut: self.cut - other.cut,
            size: self.size - other.size,
        }
    }
}

/// A sum over clusters that the engine raises.
pub(crate) trait Objective: Copy + Sync {
    /// Whether clusters may appear and vanish.
    const FREE_COUNT: bool;

    /// One cluster's term.
    fn value(self, cluster: Mass) -> f64;

    /// By how much the sum rises when two sets, linked by the weight `link`, become one.
    #[inline]
    fn gain(self, a: Mass, b: Mass, link: f64) -> f64 {
        self.value(a.joined(b, link)) - self.value(a) - self.value(b)
    }

    /// How well `node` fits a group of its own cluster. It joins the best one above 0.
    fn affinity(self, group_volume: f64, node: Mass, link: f64) -> f64;

    /// The whole sum.
    fn total(self, clusters: &[Mass]) -> f64 {
        clusters.iter().map(|&cluster| self.value(cluster)).sum()
    }
}

/// Modularity at a resolution, on a graph of a given volume.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Modularity {
    per_volume: f64,
    penalty: f64,
}

impl Modularity {
    pub(crate) fn new(resolution: f64, volume: f64) -> Self {
        let per_volume = if volume > 0.0 { volume.recip() } else { 0.0 };
        Self {
            per_volume,
            penalty: resolution * per_volume,
        }
    }
}

impl Objective for Modularity {
    const FREE_COUNT: bool = true;

    fn value(self, Mass { volume, cut, .. }: Mass) -> f64 {
        (volume - cut - self.penalty * volume * volume) * self.per_volume
    }

    #[inline]
    fn gain(self, a: Mass, b: Mass, link: f64) -> f64 {
        2.0 * self.per_volume * self.affinity(a.volume, b, link)
    }

    #[inline]
    fn affinity(self, group_volume: f64, node: Mass, link: f64) -> f64 {
        link - self.penalty * node.volume * group_volume
    }
}

impl Objective for Cut {
    const FREE_COUNT: bool = false;

    #[inline]
    fn value(self, Mass { volume, cut, size }: Mass) -> f64 {
        if cut <= 0.0 {
            return 0.0;
        }
        -cut / match self {
            Cut::Ratio => size,
            Cut::Normalized => volume.max(cut),
            // A cluster without an inner edge costs very much, but leaves gains comparable.
            Cut::MinMax => (volume - cut).max(1e-9 * cut),
        }
    }

    #[inline]
    fn affinity(self, group_volume: f64, _: Mass, link: f64) -> f64 {
        link / group_volume
    }
}
