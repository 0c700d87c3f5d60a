//! Clusters by name: groups, a summary, scores, confidence and a table of labels.

mod labels;
mod network;
mod newcomers;
mod scores;
mod summary;

use std::borrow::Cow;
use std::fmt;

use partita_cocluster::CoClusters;
use partita_core::toolkit::ensure_size;
use partita_core::{
    BipartiteGraph, Cover, Diagnostics, Fit, NodeNames, Partition, Prediction, Result, Warning,
};

pub use network::{Clusters, Network};
pub(crate) use network::{Columns, Relation};
pub use scores::Scores;
pub use summary::{ClusterSummary, Members, Summary};

use crate::Dataset;
use crate::error::quote;
use crate::text::find_name;
use network::{Labels, Model};

/// The result of any method together with its input, so that it can speak in names.
///
/// See the crate's front page for an example.
pub struct Clustered<'a> {
    network: &'a dyn Network,
    diagnostics: &'a Diagnostics,
    pub(crate) nodes: Side<'a>,
    /// Each matrix, with its columns unless those are the nodes.
    pub(crate) relations: Vec<(Relation, Option<Side<'a>>)>,
    view_names: Vec<String>,
    model: Option<Model>,
    newcomers: Vec<(String, Prediction)>,
    raw_names: bool,
}

/// One kind of node.
pub(crate) struct Side<'a> {
    pub(crate) kind: String,
    pub(crate) names: Cow<'a, NodeNames>,
    /// Each node's cluster, or its strongest. A node outside a cover has the one after the last.
    pub(crate) partition: Cow<'a, Partition>,
    pub(crate) cover: Option<&'a Cover>,
    /// The clusters of the rows that columns belong with, where those are not their own.
    companions: Option<Partition>,
}

impl<'a> Side<'a> {
    fn new(
        kind: &str,
        names: Cow<'a, NodeNames>,
        labels: Labels<'a>,
        count: usize,
    ) -> Result<Self> {
        let (partition, cover) = match labels {
            Labels::Hard(partition) => (Cow::Borrowed(partition), None),
            Labels::Overlapping(cover) => {
                let outside = cover.cluster_count();
                let primaries = (0..cover.node_count() as u32)
                    .map(|node| cover.primary(node).unwrap_or(outside as u32));
                (
                    Cow::Owned(Partition::aligned(primaries.collect(), outside + 1)),
                    Some(cover),
                )
            }
        };
        ensure_size(
            format_args!("the number of {kind} labels"),
            partition.node_count(),
            count,
        )?;
        ensure_size(
            format_args!("the number of {kind} names"),
            names.len(),
            count,
        )?;
        Ok(Self {
            kind: kind.to_owned(),
            names,
            partition,
            cover,
            companions: None,
        })
    }

    fn name(&self, node: u32) -> &str {
        self.names.name(node).unwrap_or_default()
    }

    fn find(&self, name: &str) -> Option<u32> {
        find_name(name, |name| self.names.index(name))
    }

    /// The labels in the numbering of the rows.
    fn aligned(&self) -> &Partition {
        self.companions.as_ref().unwrap_or(&self.partition)
    }

    fn clusters(&self) -> Vec<Vec<u32>> {
        self.cover
            .map_or_else(|| self.partition.clusters(), Cover::clusters)
    }

    fn groups(&self) -> Vec<Vec<&str>> {
        self.clusters()
            .into_iter()
            .map(|members| members.into_iter().map(|node| self.name(node)).collect())
            .collect()
    }
}

impl<G: Network> Dataset<G> {
    /// Joins a fit of this graph with its names.
    ///
    /// # Errors
    /// If the graph, the names and the labels differ in their numbers of nodes.
    pub fn clustered<'a>(&'a self, fit: &'a Fit<impl Clusters>) -> Result<Clustered<'a>> {
        let (relations, sides) = (self.graph.relations(&self.views), fit.partition.sides());
        let leaf_kinds = relations
            .iter()
            .filter(|relation| relation.columns == Columns::Leaves)
            .count();
        ensure_size(
            "the number of kinds of node with labels",
            sides.len(),
            1 + leaf_kinds,
        )?;
        let nodes = Side::new(
            self.graph.node_kind(),
            Cow::Borrowed(&self.names),
            sides[0],
            relations[0].links.row_count(),
        )?;
        let view_names = self.graph.view_names(&relations);
        let with_columns = |(at, relation): (usize, Relation)| {
            let follow_rows = || {
                let graph = BipartiteGraph::from_csr(relation.links.clone());
                CoClusters::from_rows(&graph, nodes.partition.clone().into_owned())
                    .map(|both| both.cols)
            };
            let columns = match &relation.columns {
                Columns::Friends | Columns::Foes => None,
                Columns::Leaves => {
                    let side = Side::new(
                        &relation.name,
                        self.leaf_names(at, &relation),
                        sides[1 + at],
                        relation.links.column_count(),
                    )?;
                    let companions = fit
                        .diagnostics
                        .separate_columns
                        .then(follow_rows)
                        .transpose()?;
                    Some(Side { companions, ..side })
                }
                Columns::Traits(names) => Some(Side {
                    kind: relation.name.clone(),
                    names: Cow::Owned(names.clone()),
                    partition: Cow::Owned(follow_rows()?),
                    cover: None,
                    companions: None,
                }),
            };
            Ok((relation, columns))
        };
        let relations = relations
            .into_iter()
            .enumerate()
            .map(with_columns)
            .collect::<Result<_>>()?;
        Ok(Clustered {
            network: &self.graph,
            diagnostics: &fit.diagnostics,
            nodes,
            relations,
            view_names,
            model: None,
            newcomers: Vec::new(),
            raw_names: false,
        })
    }

    fn leaf_names(&self, at: usize, relation: &Relation) -> Cow<'_, NodeNames> {
        let numbers = || Cow::Owned(NodeNames::numbered(relation.links.column_count()));
        self.leaf_names.get(at).map_or_else(numbers, Cow::Borrowed)
    }
}

impl Clustered<'_> {
    /// The number of clusters of the nodes.
    pub fn cluster_count(&self) -> usize {
        self.nodes
            .cover
            .map_or(self.nodes.partition.cluster_count(), Cover::cluster_count)
    }

    /// The cluster of each node, row or centre node; in a cover, its strongest.
    pub fn partition(&self) -> &Partition {
        &self.nodes.partition
    }

    /// The names in each cluster: of the nodes, the rows or the centre.
    pub fn groups(&self) -> Vec<Vec<&str>> {
        self.nodes.groups()
    }

    /// The names in each cluster of the columns, or of kind number `relation` of leaf.
    pub fn leaf_groups(&self, relation: usize) -> Option<Vec<Vec<&str>>> {
        self.leaves().nth(relation).map(Side::groups)
    }

    /// The fit's warnings, with the names of the views and of the first nodes concerned.
    pub fn warnings(&self) -> Vec<String> {
        let list = |side: &Side<'_>, nodes: &[u32]| {
            let names: Vec<String> = nodes
                .iter()
                .take(3)
                .map(|&node| quote(side.name(node)))
                .collect();
            names.join(", ") + if nodes.len() > 3 { ", …" } else { "" }
        };
        let describe = |warning: &Warning| {
            let names = match warning {
                Warning::IsolatedNodes { nodes } | Warning::Disconnected { nodes, .. } => {
                    Some(list(&self.nodes, nodes))
                }
                Warning::IsolatedLeaves { relation, nodes } => {
                    self.leaves().nth(*relation).map(|side| list(side, nodes))
                }
                Warning::Ungrouped { rows, .. } if !rows.is_empty() => {
                    Some(list(&self.nodes, rows))
                }
                Warning::Ungrouped { columns, .. } => {
                    self.leaves().next().map(|side| list(side, columns))
                }
                Warning::EmptyView { view } => self.view_names.get(*view).map(|name| quote(name)),
                _ => None,
            };
            names.map_or_else(
                || warning.to_string(),
                |names| format!("{warning}: {names}"),
            )
        };
        self.diagnostics.warnings.iter().map(describe).collect()
    }

    /// The other kinds of node that the method clustered.
    fn leaves(&self) -> impl Iterator<Item = &Side<'_>> {
        self.relations
            .iter()
            .filter(|(relation, _)| relation.columns == Columns::Leaves)
            .flat_map(|(_, side)| side)
    }
}

impl fmt::Debug for Clustered<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clustered")
            .field("clusters", &self.cluster_count())
            .finish_non_exhaustive()
    }
}
