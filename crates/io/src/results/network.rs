//! Every kind of input as a list of matrices, and every kind of result as a list of labellings.

use partita_cocluster::{CoClusters, RowModel, StarClusters};
use partita_core::toolkit::Csr;
use partita_core::{
    BipartiteGraph, ClusterModel, Cover, Error, Graph, MultiViewGraph, NodeNames, Partition,
    Prediction, Result, SignedGraph, StarGraph,
};
use partita_relational::Hypergraph;

/// An input that has a [`Clustered`](crate::Clustered) form: any of partita's graphs.
pub trait Network: Sync {
    /// The number of edges of all kinds.
    fn edge_count(&self) -> usize;

    /// Its matrices, given the names of its views.
    #[doc(hidden)]
    fn relations(&self, views: &[String]) -> Vec<Relation>;

    /// What a table of labels calls the nodes, where there are other kinds too.
    #[doc(hidden)]
    fn node_kind(&self) -> &str {
        "node"
    }

    /// Whether its relations are what methods cut, and what their view weights are of.
    #[doc(hidden)]
    fn is_clustered_by_edges(&self) -> bool {
        true
    }

    /// What the view weights of a fit stand for.
    #[doc(hidden)]
    fn view_names(&self, relations: &[Relation]) -> Vec<String> {
        relations
            .iter()
            .map(|relation| relation.name.clone())
            .collect()
    }

    #[doc(hidden)]
    fn model(&self, partition: &Partition) -> Result<Model>;
}

/// A matrix with a row for each node.
#[derive(Clone, Debug)]
pub struct Relation {
    pub(crate) name: String,
    pub(crate) links: Csr,
    pub(crate) columns: Columns,
}

/// What the columns of a [`Relation`] are.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Columns {
    /// The nodes again.
    Friends,
    /// The nodes again, and the edges repel.
    Foes,
    /// Another kind of node, which methods cluster too.
    Leaves,
    /// Things that only describe the nodes.
    Traits(NodeNames),
}

impl Relation {
    fn new(name: impl Into<String>, links: &Csr, columns: Columns) -> Self {
        Self {
            name: name.into(),
            links: links.clone(),
            columns,
        }
    }

    fn each<'a>(
        matrices: impl Iterator<Item = &'a Csr>,
        names: &[String],
        columns: &Columns,
    ) -> Vec<Self> {
        let name = |at: usize| {
            names
                .get(at)
                .cloned()
                .unwrap_or_else(|| format!("view {at}"))
        };
        matrices
            .enumerate()
            .map(|(at, links)| Self::new(name(at), links, columns.clone()))
            .collect()
    }

    pub(crate) fn sign(&self) -> f64 {
        if self.columns == Columns::Foes {
            -1.0
        } else {
            1.0
        }
    }
}

/// Either model of finished clusters.
#[derive(Debug)]
pub enum Model {
    Nodes(ClusterModel),
    Rows(RowModel),
}

impl Model {
    pub(super) fn confidence(&self) -> &[f64] {
        match self {
            Self::Nodes(model) => model.confidence(),
            Self::Rows(model) => model.confidence(),
        }
    }

    pub(super) fn predict(
        &self,
        edges: impl Iterator<Item = (usize, u32, f64)>,
    ) -> Result<Prediction> {
        match self {
            Self::Nodes(model) => model.predict_in_views(edges),
            Self::Rows(model) => model.predict_in_relations(edges),
        }
    }
}

impl Network for Graph {
    fn edge_count(&self) -> usize {
        self.edge_count()
    }

    fn relations(&self, _: &[String]) -> Vec<Relation> {
        vec![Relation::new("edges", self.csr(), Columns::Friends)]
    }

    fn model(&self, partition: &Partition) -> Result<Model> {
        ClusterModel::new(self, partition).map(Model::Nodes)
    }
}

impl Network for SignedGraph {
    fn edge_count(&self) -> usize {
        self.edge_count()
    }

    fn relations(&self, _: &[String]) -> Vec<Relation> {
        vec![
            Relation::new("positive", self.positive().csr(), Columns::Friends),
            Relation::new("negative", self.negative().csr(), Columns::Foes),
        ]
    }

    fn model(&self, partition: &Partition) -> Result<Model> {
        ClusterModel::new(self, partition).map(Model::Nodes)
    }
}

impl Network for MultiViewGraph {
    fn edge_count(&self) -> usize {
        self.edge_count()
    }

    fn relations(&self, views: &[String]) -> Vec<Relation> {
        Relation::each(
            self.views().iter().map(Graph::csr),
            views,
            &Columns::Friends,
        )
    }

    fn model(&self, partition: &Partition) -> Result<Model> {
        ClusterModel::new(self, partition).map(Model::Nodes)
    }
}

impl Network for BipartiteGraph {
    fn edge_count(&self) -> usize {
        self.edge_count()
    }

    fn relations(&self, _: &[String]) -> Vec<Relation> {
        vec![Relation::new("col", self.csr(), Columns::Leaves)]
    }

    fn node_kind(&self) -> &str {
        "row"
    }

    fn model(&self, partition: &Partition) -> Result<Model> {
        RowModel::new(self, partition).map(Model::Rows)
    }
}

impl Network for StarGraph {
    fn edge_count(&self) -> usize {
        self.edge_count()
    }

    fn relations(&self, views: &[String]) -> Vec<Relation> {
        Relation::each(
            self.relations().iter().map(BipartiteGraph::csr),
            views,
            &Columns::Leaves,
        )
    }

    fn node_kind(&self) -> &str {
        "centre"
    }

    fn model(&self, partition: &Partition) -> Result<Model> {
        RowModel::of_star(self, partition).map(Model::Rows)
    }
}

impl Network for Hypergraph {
    fn edge_count(&self) -> usize {
        self.edge_count()
    }

    fn relations(&self, _: &[String]) -> Vec<Relation> {
        let tables = self.tables().map(|(name, columns, table)| {
            Relation::new(name, table.csr(), Columns::Traits(columns))
        });
        std::iter::once(Relation::new("links", self.links().csr(), Columns::Friends))
            .chain(tables)
            .collect()
    }

    fn node_kind(&self) -> &str {
        self.target()
    }

    fn is_clustered_by_edges(&self) -> bool {
        false
    }

    fn view_names(&self, _: &[Relation]) -> Vec<String> {
        [
            "attributes",
            "neighbour attributes",
            "connection",
            "neighbour identity",
            "edge labels",
        ]
        .map(String::from)
        .into()
    }

    fn model(&self, _: &Partition) -> Result<Model> {
        Err(Error::Unsupported {
            what: "a model of the clusters",
            of: "relational data, where `NeighborClassifier` labels new roots",
        })
    }
}

/// The result of any of partita's methods.
pub trait Clusters {
    /// The labels of the nodes, and then of each kind of leaf.
    #[doc(hidden)]
    fn sides(&self) -> Vec<Labels<'_>>;
}

/// The clusters of one kind of node.
#[derive(Clone, Copy, Debug)]
pub enum Labels<'a> {
    Hard(&'a Partition),
    Overlapping(&'a Cover),
}

impl Clusters for Partition {
    fn sides(&self) -> Vec<Labels<'_>> {
        vec![Labels::Hard(self)]
    }
}

impl Clusters for Cover {
    fn sides(&self) -> Vec<Labels<'_>> {
        vec![Labels::Overlapping(self)]
    }
}

impl<T: Clusters> Clusters for CoClusters<T> {
    fn sides(&self) -> Vec<Labels<'_>> {
        [self.rows.sides(), self.cols.sides()].concat()
    }
}

impl Clusters for StarClusters {
    fn sides(&self) -> Vec<Labels<'_>> {
        std::iter::once(&self.centre)
            .chain(&self.leaves)
            .map(Labels::Hard)
            .collect()
    }
}
