//! Typed vertices with attributes, and labelled hyperedges between them.

mod builder;
mod flat;

use std::sync::Arc;

use partita_core::toolkit::Csr;
use partita_core::{Error, NodeNames, Result};

pub use builder::{HypergraphBuilder, Vertex};

/// Values under names, in the order in which they came.
pub(crate) type Named<T> = indexmap::IndexMap<Box<str>, T, foldhash::fast::RandomState>;

/// Relational data: vertices of several types, their attributes, and hyperedges that join two or
/// more of them. The vertices of the *target* type are the *roots*, which methods cluster.
///
/// A hyperedge gives an arc from each of its vertices to each other one, labelled by the relation
/// and the position of the first. Repeated arcs count once. Cloning a hypergraph copies nothing.
#[derive(Clone, Debug)]
pub struct Hypergraph {
    pub(crate) kinds: Arc<Named<Kind>>,
    pub(crate) relations: Arc<Named<Relation>>,
    /// The labels of arcs: a relation's name, and a position unless it is symmetric.
    pub(crate) labels: Arc<NodeNames>,
    pub(crate) target: usize,
}

/// The vertices of one type. Every matrix has a row for each.
#[derive(Debug)]
pub(crate) struct Kind {
    pub(crate) keys: NodeNames,
    /// The values of each discrete attribute, and which vertex has which.
    pub(crate) discrete: Named<(NodeNames, Csr)>,
    /// NaN where a value is missing.
    pub(crate) continuous: Named<Vec<f64>>,
    /// The types that arcs lead to, each with the number of arcs to each of its vertices.
    pub(crate) arcs: Vec<(usize, Csr)>,
    /// The number of arcs that leave with each label.
    pub(crate) labels: Csr,
}

#[derive(Clone, Debug)]
pub(crate) struct Relation {
    /// The type at each position.
    pub(crate) kinds: Vec<usize>,
    pub(crate) symmetric: bool,
    /// The vertices of one hyperedge after the other.
    pub(crate) members: Vec<u32>,
}

impl Relation {
    pub(crate) fn hyperedges(&self) -> std::slice::ChunksExact<'_, u32> {
        self.members.chunks_exact(self.kinds.len())
    }
}

impl Kind {
    pub(crate) fn arcs_to(&self, kind: usize) -> Option<&Csr> {
        self.arcs
            .iter()
            .find(|arcs| arcs.0 == kind)
            .map(|arcs| &arcs.1)
    }
}

pub(crate) fn unknown(what: impl Into<String>, name: &str) -> Error {
    Error::UnknownName {
        what: what.into(),
        name: name.to_owned(),
    }
}

impl Hypergraph {
    /// Starts an empty hypergraph.
    pub fn builder() -> HypergraphBuilder {
        HypergraphBuilder::default()
    }

    /// The same data with the vertices of another type as its roots.
    ///
    /// # Errors
    /// If no vertex has that type.
    pub fn with_target(&self, target: &str) -> Result<Self> {
        let target = self
            .kinds
            .get_index_of(target)
            .ok_or_else(|| unknown("type of vertex", target))?;
        Ok(Self {
            target,
            ..self.clone()
        })
    }

    /// The type of the roots.
    pub fn target(&self) -> &str {
        self.kind_name(self.target)
    }

    /// The number of roots.
    pub fn root_count(&self) -> usize {
        self.roots().keys.len()
    }

    /// The keys of the roots, in the order in which they were added.
    pub fn root_names(&self) -> NodeNames {
        self.roots().keys.clone()
    }

    /// The number of the root with this key.
    pub fn root(&self, key: &str) -> Option<u32> {
        self.roots().keys.index(key)
    }

    /// The number of vertices of all types.
    pub fn vertex_count(&self) -> usize {
        self.kinds.values().map(|kind| kind.keys.len()).sum()
    }

    /// The number of hyperedges of all relations, repeats included.
    pub fn edge_count(&self) -> usize {
        self.relations
            .values()
            .map(|relation| relation.hyperedges().len())
            .sum()
    }

    /// The keys in each hyperedge of a relation, in the order in which they were added.
    ///
    /// # Errors
    /// If there is no such relation.
    pub fn hyperedges(&self, relation: &str) -> Result<impl ExactSizeIterator<Item = Vec<&str>>> {
        let relation = self.relation(relation)?;
        let key = |(&vertex, &kind): (&u32, &usize)| &self.kinds[kind].keys[vertex as usize];
        Ok(relation
            .hyperedges()
            .map(move |members| members.iter().zip(&relation.kinds).map(key).collect()))
    }

    pub(crate) fn roots(&self) -> &Kind {
        &self.kinds[self.target]
    }

    pub(crate) fn kind_name(&self, kind: usize) -> &str {
        self.kinds
            .get_index(kind)
            .expect("types are numbered by their place")
            .0
    }

    pub(crate) fn relation(&self, name: &str) -> Result<&Relation> {
        self.relations
            .get(name)
            .ok_or_else(|| unknown("relation", name))
    }

    /// For each position of a relation: the hypergraph rooted at its type, and each hyperedge's root.
    pub(crate) fn positions(&self, relation: &Relation) -> Vec<(Self, Vec<u32>)> {
        let mut members = relation.members.clone();
        if relation.symmetric {
            // The order within a row of the input must not matter.
            let kinds = &relation.kinds;
            for members in members.chunks_mut(kinds.len()) {
                for (a, b) in
                    (0..kinds.len()).flat_map(|a| (a + 1..kinds.len()).map(move |b| (a, b)))
                {
                    if kinds[a] == kinds[b] && members[a] > members[b] {
                        members.swap(a, b);
                    }
                }
            }
        }
        let position = |(at, &target): (usize, &usize)| {
            let roots = members
                .iter()
                .skip(at)
                .step_by(relation.kinds.len())
                .copied();
            (
                Self {
                    target,
                    ..self.clone()
                },
                roots.collect(),
            )
        };
        relation.kinds.iter().enumerate().map(position).collect()
    }
}
