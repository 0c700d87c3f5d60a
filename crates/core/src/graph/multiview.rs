//! Several graphs on the same nodes.

use foldhash::HashSet;

use super::{Graph, NodeNames};
use crate::error::ensure_size;
use crate::{Error, Result};

/// Several views, or layers, of the same nodes. Each may have its own unit, and may leave nodes
/// without edges.
///
/// ```
/// # use partita_core::MultiViewGraph;
/// let calls = [("ann", "bo", 3.0)];
/// let mail = [("cy", "bo", 1.0)];
/// let (graph, names) = MultiViewGraph::from_named_edges([calls, mail])?;
/// assert_eq!((graph.node_count(), names.index("cy")), (3, Some(2)));
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct MultiViewGraph {
    views: Vec<Graph>,
}

impl MultiViewGraph {
    /// Joins graphs whose nodes correspond by index.
    ///
    /// # Errors
    /// If there is no view, or the views differ in their number of nodes.
    pub fn new(views: impl IntoIterator<Item = Graph>) -> Result<Self> {
        let views: Vec<Graph> = views.into_iter().collect();
        let nodes = views
            .first()
            .ok_or(Error::Empty { what: "views" })?
            .node_count();
        for (index, view) in views.iter().enumerate() {
            ensure_size(
                format_args!("the number of nodes in view {index}"),
                view.node_count(),
                nodes,
            )?;
        }
        Ok(Self { views })
    }

    /// Builds the views from `(view, u, v, weight)` tuples.
    ///
    /// # Errors
    /// As [`Graph::from_edges`], and if `views` is 0 or a view is out of range.
    pub fn from_edges(
        nodes: usize,
        views: usize,
        edges: impl IntoIterator<Item = (usize, u32, u32, f64)>,
    ) -> Result<Self> {
        crate::error::ensure(
            views <= MAX_VIEWS,
            "views",
            views,
            format_args!("at most {MAX_VIEWS}"),
        )?;
        let mut lists = vec![Vec::new(); views];
        for (view, u, v, weight) in edges {
            crate::error::ensure(
                view < views,
                "view",
                view,
                format_args!("less than {views}"),
            )?;
            lists[view].push((u, v, weight));
        }
        let views = lists
            .into_iter()
            .map(|edges| Graph::from_edges(nodes, edges));
        Self::new(views.collect::<Result<Vec<_>>>()?)
    }

    /// Builds each view from `(name, name, weight)` triples. The nodes are all names in any view,
    /// numbered as [`NodeNames::sorted`] does.
    ///
    /// # Errors
    /// If there is no view, or a weight is negative or not finite.
    pub fn from_named_edges<S: AsRef<str>>(
        views: impl IntoIterator<Item = impl IntoIterator<Item = (S, S, f64)>>,
    ) -> Result<(Self, NodeNames)> {
        let lists: Vec<Vec<_>> = views.into_iter().map(Vec::from_iter).collect();
        let ends = lists
            .iter()
            .flatten()
            .flat_map(|(u, v, _)| [u.as_ref(), v.as_ref()]);
        let names = NodeNames::sorted(ends.collect::<HashSet<_>>());
        let node = |name: &S| {
            names
                .index(name.as_ref())
                .expect("every endpoint was named")
        };
        let views = lists.iter().map(|edges| {
            Graph::from_edges(
                names.len(),
                edges.iter().map(|(u, v, w)| (node(u), node(v), *w)),
            )
        });
        Ok((Self::new(views.collect::<Result<Vec<_>>>()?)?, names))
    }

    /// The views, in input order.
    pub fn views(&self) -> &[Graph] {
        &self.views
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.views[0].node_count()
    }

    /// The number of edges, summed over the views.
    pub fn edge_count(&self) -> usize {
        self.views.iter().map(Graph::edge_count).sum()
    }
}

/// Every view costs memory for every node, so an absurd count is refused.
const MAX_VIEWS: usize = 10_000;

impl From<Graph> for MultiViewGraph {
    fn from(graph: Graph) -> Self {
        Self { views: vec![graph] }
    }
}

impl Graph {
    /// Builds a graph from `(name, name, weight)` triples, with nodes numbered as
    /// [`NodeNames::sorted`] does.
    ///
    /// # Errors
    /// If a weight is negative or not finite.
    pub fn from_named_edges<S: AsRef<str>>(
        edges: impl IntoIterator<Item = (S, S, f64)>,
    ) -> Result<(Self, NodeNames)> {
        let (mut graph, names) = MultiViewGraph::from_named_edges([edges])?;
        Ok((graph.views.swap_remove(0), names))
    }
}
