//! The dissimilarity of two neighbourhood trees.

mod components;
mod index;
mod profiles;

use partita_core::toolkit::{
    Csr, DEFAULT_MEMORY_LIMIT, UNWATCHED, ensure, in_pool, normalized_weights, report,
};
use partita_core::{Monitor, Result, Stage};
use rayon::prelude::*;

pub use components::Components;
pub(crate) use index::lowest;
pub use profiles::Profiles;

use crate::Hypergraph;
use crate::trees::{
    ATTRIBUTES, Block, CONNECTION, EDGE_LABELS, Feature, NEIGHBOR_ATTRIBUTES, NEIGHBOR_IDENTITY,
    Trees, Values,
};

/// Counts grow exponentially with the depth, and this keeps them finite.
const MAX_DEPTH: usize = 20;

pub(crate) fn ensure_depth(depth: usize) -> Result<()> {
    ensure(
        depth <= MAX_DEPTH,
        "depth",
        depth,
        format_args!("at most {MAX_DEPTH}"),
    )
}

/// How two roots of a [`Hypergraph`] are compared: a weighted mean of five [`Components`], each
/// from 0 to 1 (Dumančić and Blockeel 2017).
///
/// A component compares the two trees in *blocks*: one multiset, or one mean, for each level, type
/// and attribute. Multisets are compared by half their χ² distance, and means by their difference
/// on a scale of 0 to 1. The result is symmetric, but no metric.
///
/// ```
/// # use partita_relational::{Hypergraph, TreeMeasure};
/// let mut facts = Hypergraph::builder();
/// for (name, tags) in [("Ana", ["rust", "go"]), ("Bo", ["rust", "zig"])] {
///     let person = facts.vertex("person", name);
///     facts.value(person, "likes", tags[0])?.value(person, "likes", tags[1])?;
/// }
/// let profiles = TreeMeasure::new().profiles(&facts.build("person")?)?;
/// assert_eq!(profiles.components(0, 1)?.attributes, 0.5);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TreeMeasure {
    pub(crate) paper: bool,
    pub(crate) depth: usize,
    pub(crate) weights: Option<Components>,
    pub(crate) memory_limit: u64,
}

impl Default for TreeMeasure {
    fn default() -> Self {
        Self::new()
    }
}

impl TreeMeasure {
    /// Our *balanced* form. A component is the mean of its blocks. A block that one root lacks
    /// counts 1, and one that both lack ½, so that roots without data form no false cluster. The
    /// roots' attributes weigh `√t`, for `t` values on an average root, and the other components 1.
    pub fn new() -> Self {
        Self {
            paper: false,
            depth: 1,
            weights: None,
            memory_limit: DEFAULT_MEMORY_LIMIT,
        }
    }

    /// The published form, with equal weights. A component is the sum of its blocks over the
    /// largest such sum of any pair. Above 20,000 roots that is searched for, and may be missed.
    pub fn paper() -> Self {
        Self {
            paper: true,
            ..Self::new()
        }
    }

    /// How many steps the trees reach, up to 20; at 0 only the roots' attributes count. Default: 1.
    pub fn depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// How much each component counts. One of weight 0 is not computed.
    pub fn weights(self, weights: Components) -> Self {
        Self {
            weights: Some(weights),
            ..self
        }
    }

    /// The most bytes that a matrix of all pairs, or one attribute at one level of the trees, may take. Default:
    /// 16 GiB.
    pub fn memory_limit(self, memory_limit: u64) -> Self {
        Self {
            memory_limit,
            ..self
        }
    }

    /// Summarises every root's tree, after which pairs can be compared.
    ///
    /// # Errors
    /// If a setting is out of range, all weight lies on components that the data lacks, or hubs make
    /// a level too large for the memory limit.
    pub fn profiles(&self, graph: &Hypergraph) -> Result<Profiles> {
        in_pool(|| Profiles::new(self, graph, self.wanted()?, UNWATCHED))
    }

    /// Checks the settings, and says which components have weight.
    pub(crate) fn wanted(&self) -> Result<[bool; 5]> {
        ensure_depth(self.depth)?;
        let weights = self.weights.unwrap_or(Components::EQUAL).to_array();
        normalized_weights("weights", &weights, 5)?;
        Ok(weights.map(|weight| weight > 0.0))
    }

    /// Converts each block of the `wanted` components as soon as it is known, so that few exist at once.
    pub(crate) fn survey<T: Send>(
        &self,
        graph: &Hypergraph,
        wanted: [bool; 5],
        monitor: Monitor<'_>,
        convert: impl Fn(Block) -> T + Sync,
    ) -> Result<Survey<T>> {
        report(monitor, Stage::Preparation, 0)?;
        let is_deep = [NEIGHBOR_ATTRIBUTES, NEIGHBOR_IDENTITY, EDGE_LABELS]
            .iter()
            .any(|&c| wanted[c]);
        let depth = if is_deep {
            self.depth
        } else {
            self.depth.min(1)
        };
        let trees = Trees::new(graph, depth, self.memory_limit)?;
        let block = |feature: Feature| {
            report(monitor, Stage::Preparation, 0)?;
            Ok(trees
                .block(feature)?
                .map(|block| (feature, block.value_count(), convert(block))))
        };
        let features = trees
            .features()
            .into_par_iter()
            .filter(|feature| wanted[feature.component()]);
        // In order, so that the error does not depend on which thread fails first.
        let found: Vec<Result<_>> = features.map(block).filter_map(Result::transpose).collect();
        let found = found.into_iter().collect::<Result<Vec<_>>>()?;

        report(monitor, Stage::Preparation, 0)?;
        let links = wanted[CONNECTION].then(|| trees.links()).flatten();
        let most = links.as_ref().map_or(1.0, Csr::largest);
        let mut counts = [0.0; 5];
        counts[CONNECTION] = f64::from(links.is_some());
        found
            .iter()
            .for_each(|(feature, ..)| counts[feature.component()] += 1.0);
        let own_values: usize = found
            .iter()
            .filter(|block| block.0.component() == ATTRIBUTES)
            .map(|block| block.1)
            .sum();
        let mut weights = [1.0; 5];
        if !self.paper {
            weights[ATTRIBUTES] = (own_values as f64 / graph.root_count() as f64)
                .max(1.0)
                .sqrt();
        }
        Ok(Survey {
            blocks: found
                .into_iter()
                .map(|(feature, _, block)| (feature, block))
                .collect(),
            links: links.map(|links| self.closeness(&links, most)),
            most_links: most,
            scales: Scales {
                counts,
                spans: counts,
                weights: self.weights.map_or(weights, Components::to_array),
            },
        })
    }

    /// How close these numbers of links make two roots.
    pub(crate) fn closeness(&self, links: &Csr, most: f64) -> Csr {
        links.map(|_, _, count| {
            if self.paper {
                (count / most).min(1.0)
            } else {
                1.0
            }
        })
    }

    /// The similarity in a block that one root lacks, and in one that both do.
    pub(crate) fn absent(&self, values: &Values) -> [f64; 2] {
        match (self.paper, values) {
            (false, _) => [0.0, 0.5],
            (true, Values::Frequencies(_)) => [0.5, 1.0],
            (true, Values::Numbers(_)) => [0.0, 1.0],
        }
    }
}

/// A sum of similarities that is this near 0 is 0.
pub(crate) const ROUNDING: f64 = 1e-12;

/// A frequency in single precision, large enough for the product of two not to underflow.
#[inline]
pub(crate) fn single(frequency: f64) -> f32 {
    (frequency as f32).max(1e-15)
}

impl Block {
    fn value_count(&self) -> usize {
        match &self.values {
            Values::Frequencies(frequencies) => frequencies.entry_count(),
            Values::Numbers(_) => self.present.iter().filter(|&&present| present).count(),
        }
    }
}

/// Everything that a measure compares in one hypergraph.
#[derive(Clone, Debug)]
pub(crate) struct Survey<T> {
    pub(crate) blocks: Vec<(Feature, T)>,
    /// The similarity of linked roots in the connection component.
    pub(crate) links: Option<Csr>,
    pub(crate) most_links: f64,
    pub(crate) scales: Scales,
}

/// Component `c` is `(counts[c] − Σ similarity of its blocks)/spans[c]`; it is inactive at a span of 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scales {
    pub(crate) counts: [f64; 5],
    pub(crate) spans: [f64; 5],
    pub(crate) weights: [f64; 5],
}

/// A similarity as `constant + Σ factors[component]·similarity of the block`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blend {
    pub(crate) constant: f64,
    pub(crate) factors: [f64; 5],
}

impl Scales {
    pub(crate) fn active(&self) -> impl Iterator<Item = usize> + '_ {
        (0..5).filter(|&c| self.spans[c] > 0.0)
    }

    /// The weights of the active components, scaled to sum 1; all 0 if there is none.
    pub(crate) fn shares(&self) -> [f64; 5] {
        let largest = self
            .active()
            .map(|c| self.weights[c])
            .fold(f64::MIN_POSITIVE, f64::max);
        let total: f64 = self.active().map(|c| self.weights[c] / largest).sum();
        std::array::from_fn(|c| {
            if self.spans[c] > 0.0 && total > 0.0 {
                self.weights[c] / largest / total
            } else {
                0.0
            }
        })
    }

    /// Data that shows nothing makes all roots alike, but weights that pick nothing are a mistake.
    pub(crate) fn check(&self, measure: &TreeMeasure) -> Result<()> {
        let usable = measure.weights.is_none() || self.active().any(|c| self.weights[c] > 0.0);
        ensure(
            usable,
            "weights",
            self.weights,
            "some on a component that this data has at this depth",
        )
    }

    /// The blend under its own weights.
    pub(crate) fn own_blend(&self) -> Blend {
        self.blend(self.shares())
    }

    /// One minus the mean of the components under `shares`.
    pub(crate) fn blend(&self, shares: [f64; 5]) -> Blend {
        let factors = std::array::from_fn(|c| {
            if shares[c] > 0.0 {
                shares[c] / self.spans[c]
            } else {
                0.0
            }
        });
        Blend {
            constant: 1.0
                - factors
                    .iter()
                    .zip(self.counts)
                    .map(|(factor, count)| factor * count)
                    .sum::<f64>(),
            factors,
        }
    }
}

/// Weight for one component alone.
pub(crate) fn only(component: usize) -> [f64; 5] {
    std::array::from_fn(|c| f64::from(c == component))
}
