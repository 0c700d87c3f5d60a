//! Neighbourhood trees, held as counts for all roots at once. No tree is ever built.
//!
//! Level 0 of a root's tree is the root. Level `l + 1` holds the child of every arc that leaves an
//! occurrence at level `l`, except the root itself.

mod inspect;
mod levels;

use partita_core::toolkit::{Csr, UNASSIGNED};
use partita_core::{NodeNames, Result};

pub use inspect::{NeighborhoodTree, TreeLevel};

use crate::hypergraph::Hypergraph;
use levels::Levels;

/// The places of the five components in an array.
pub(crate) const ATTRIBUTES: usize = 0;
pub(crate) const NEIGHBOR_ATTRIBUTES: usize = 1;
pub(crate) const CONNECTION: usize = 2;
pub(crate) const NEIGHBOR_IDENTITY: usize = 3;
pub(crate) const EDGE_LABELS: usize = 4;

/// One thing that is compared between two trees.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Feature {
    pub(crate) level: usize,
    pub(crate) subject: Subject,
}

/// Types and attributes are numbered as in the hypergraph.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Subject {
    Discrete {
        kind: usize,
        attribute: usize,
    },
    /// Scaled so that `range` becomes 0 to 1.
    Continuous {
        kind: usize,
        attribute: usize,
        range: [f64; 2],
    },
    Identity {
        kind: usize,
    },
    Labels,
}

/// A feature's value for every root.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub(crate) values: Values,
    /// Whether each root has a value at all.
    pub(crate) present: Vec<bool>,
}

#[derive(Clone, Debug)]
pub(crate) enum Values {
    /// A multiset, as sorted relative frequencies.
    Frequencies(Csr),
    /// A mean from 0 to 1.
    Numbers(Vec<f64>),
}

impl Feature {
    pub(crate) fn component(self) -> usize {
        match self.subject {
            Subject::Labels => EDGE_LABELS,
            Subject::Identity { .. } => NEIGHBOR_IDENTITY,
            _ if self.level == 0 => ATTRIBUTES,
            _ => NEIGHBOR_ATTRIBUTES,
        }
    }

    /// The names of the columns of its frequencies.
    fn columns(self, graph: &Hypergraph) -> Option<&NodeNames> {
        match self.subject {
            Subject::Discrete { kind, attribute } => Some(&graph.kinds[kind].discrete[attribute].0),
            Subject::Continuous { .. } => None,
            Subject::Identity { kind } => Some(&graph.kinds[kind].keys),
            Subject::Labels => Some(&graph.labels),
        }
    }

    /// The feature of `to` that has the same names as this one of `from`.
    fn translate(self, from: &Hypergraph, to: &Hypergraph) -> Option<Self> {
        let same = |kind: usize| to.kinds.get_index_of(from.kind_name(kind));
        let subject = match self.subject {
            Subject::Discrete { kind, attribute } => {
                let (name, kind) = (
                    from.kinds[kind].discrete.get_index(attribute)?.0,
                    same(kind)?,
                );
                Subject::Discrete {
                    kind,
                    attribute: to.kinds[kind].discrete.get_index_of(name)?,
                }
            }
            Subject::Continuous {
                kind,
                attribute,
                range,
            } => {
                let (name, kind) = (
                    from.kinds[kind].continuous.get_index(attribute)?.0,
                    same(kind)?,
                );
                Subject::Continuous {
                    kind,
                    attribute: to.kinds[kind].continuous.get_index_of(name)?,
                    range,
                }
            }
            Subject::Identity { kind } => Subject::Identity { kind: same(kind)? },
            Subject::Labels => Subject::Labels,
        };
        Some(Self { subject, ..self })
    }
}

/// The trees of all roots of a hypergraph.
pub(crate) struct Trees<'a> {
    pub(crate) graph: &'a Hypergraph,
    depth: usize,
    levels: Levels<'a>,
}

impl<'a> Trees<'a> {
    pub(crate) fn new(graph: &'a Hypergraph, depth: usize, memory_limit: u64) -> Result<Self> {
        Ok(Self {
            graph,
            depth,
            levels: Levels::new(graph, depth, memory_limit)?,
        })
    }

    /// Every feature that some root may have.
    pub(crate) fn features(&self) -> Vec<Feature> {
        let mut features = Vec::new();
        for level in 0..=self.depth {
            let mut subjects = Vec::from_iter((level < self.depth).then_some(Subject::Labels));
            for kind in self.levels.kinds(level) {
                let vertices = &self.graph.kinds[kind];
                subjects.extend((level > 0).then_some(Subject::Identity { kind }));
                subjects.extend(
                    (0..vertices.discrete.len())
                        .map(|attribute| Subject::Discrete { kind, attribute }),
                );
                for (attribute, values) in vertices.continuous.values().enumerate() {
                    let range =
                        [f64::min, f64::max].map(|end| values.iter().copied().fold(f64::NAN, end));
                    subjects.extend((range[0] < range[1]).then_some(Subject::Continuous {
                        kind,
                        attribute,
                        range,
                    }));
                }
            }
            features.extend(
                subjects
                    .into_iter()
                    .map(|subject| Feature { level, subject }),
            );
        }
        features
    }

    /// The values of a feature; `None` if no root has one.
    pub(crate) fn block(&self, Feature { level, subject }: Feature) -> Result<Option<Block>> {
        let kinds = &self.graph.kinds;
        let counts = match subject {
            Subject::Discrete { kind, attribute } => {
                self.levels
                    .times(level, kind, &kinds[kind].discrete[attribute].1)?
            }
            Subject::Continuous {
                kind,
                attribute,
                range,
            } => self.levels.times(
                level,
                kind,
                &moments(&kinds[kind].continuous[attribute], range),
            )?,
            Subject::Identity { kind } => self.levels.counts(level, kind)?,
            Subject::Labels => {
                let parts = self
                    .levels
                    .kinds(level)
                    .into_iter()
                    .map(|kind| self.levels.times(level, kind, &kinds[kind].labels));
                levels::sum(parts.filter_map(Result::transpose).collect::<Result<_>>()?)
            }
        };
        let Some(counts) = counts.filter(|counts| counts.entry_count() > 0) else {
            return Ok(None);
        };
        let present = counts
            .offsets()
            .windows(2)
            .map(|span| span[0] < span[1])
            .collect();
        let values = if let Subject::Continuous { .. } = subject {
            let mean = |root: usize| {
                if let &[count, sum] = counts.values_of(root) {
                    (sum / count - 1.0).clamp(0.0, 1.0)
                } else {
                    0.0
                }
            };
            Values::Numbers(counts.map_rows(mean))
        } else {
            let totals = counts.row_sums();
            Values::Frequencies(counts.map(|root, _, count| count / totals[root]))
        };
        Ok(Some(Block { values, present }))
    }

    /// The values of a feature of `reference`, in its columns. A value that it does not know still
    /// counts in the total.
    pub(crate) fn block_like(&self, feature: Feature, reference: &Hypergraph) -> Result<Block> {
        let own = feature.translate(reference, self.graph);
        let Some((own, mut block)) = own.zip(own.map(|own| self.block(own)).transpose()?.flatten())
        else {
            let present = vec![false; self.graph.root_count()];
            return Ok(Block {
                values: Values::Numbers(Vec::new()),
                present,
            });
        };
        if let (Values::Frequencies(frequencies), Some(from), Some(to)) = (
            &mut block.values,
            own.columns(self.graph),
            feature.columns(reference),
        ) {
            *frequencies = rename(frequencies, from, to);
        }
        Ok(block)
    }

    /// The number of arcs between each two roots, if any two are linked.
    pub(crate) fn links(&self) -> Option<Csr> {
        Some(self.graph.links().csr().clone())
            .filter(|links| self.depth > 0 && links.entry_count() > 0)
    }
}

/// Moves each column from its place in `from` to that of the same name in `to`, or drops it.
pub(crate) fn rename(matrix: &Csr, from: &NodeNames, to: &NodeNames) -> Csr {
    let positions: Vec<u32> = from
        .iter()
        .map(|name| to.index(name).unwrap_or(UNASSIGNED))
        .collect();
    matrix.rename_columns(&positions, to.len())
}

/// A row `(1, 1 + scaled value)` for each vertex that has a value: sums of those give the mean, and
/// are never 0.
fn moments(values: &[f64], [low, high]: [f64; 2]) -> Csr {
    let room: Vec<usize> = (0..=values.len()).map(|vertex| 2 * vertex).collect();
    // Halving keeps the widest range from overflowing.
    let half = if (high - low).is_finite() { 1.0 } else { 0.5 };
    Csr::build(
        2,
        &room,
        || (),
        |(), vertex, out| {
            if !values[vertex].is_nan() {
                out.push(0, 1.0);
                out.push(
                    1,
                    1.0 + ((half * values[vertex] - half * low) / (half * high - half * low))
                        .clamp(0.0, 1.0),
                );
            }
        },
    )
}
