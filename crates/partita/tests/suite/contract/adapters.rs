//! Every kind of input from an edge list, and every kind of result as a partition.

use std::fmt::Debug;

use partita::ndarray::Array2;
use partita::prelude::*;
use partita::{CoClusters, Dissimilarity, StarClusters};

use crate::shapes::*;

/// An input that can be made from an edge list, keeping its nodes and its clusters.
pub(super) trait Input: Sync {
    fn from_shape(shape: &Shape) -> Self;
}

impl Input for Graph {
    fn from_shape(shape: &Shape) -> Self {
        shape.graph()
    }
}

impl Input for MultiViewGraph {
    fn from_shape(shape: &Shape) -> Self {
        let some = shape
            .edges
            .iter()
            .copied()
            .filter(|(u, v, _)| (u + v) % 3 > 0);
        Self::new([shape.graph(), isolated(shape.nodes).with(some).graph()]).unwrap()
    }
}

/// A tenth of the edges turn into foes of another node.
impl Input for SignedGraph {
    fn from_shape(shape: &Shape) -> Self {
        let graph = shape.graph();
        let foes = graph
            .edges()
            .filter(|(u, v, _)| (u + v) % 10 == 3)
            .map(|(u, v, weight)| (u, (v + 1) % shape.nodes, weight));
        Self::from_layers(graph.clone(), isolated(shape.nodes).with(foes).graph()).unwrap()
    }
}

/// Each node's weight to the nodes of each residue class.
impl Input for Array2<f64> {
    fn from_shape(shape: &Shape) -> Self {
        let mut points = Self::zeros((shape.nodes as usize, 8));
        for (u, v, weight) in shape.graph().edges() {
            points[[u as usize, v as usize % 8]] += weight / 64.0;
            points[[v as usize, u as usize % 8]] += weight / 64.0;
        }
        points
    }
}

/// The adjacency matrix, with row `i` and column `i` as different nodes.
impl Input for BipartiteGraph {
    fn from_shape(shape: &Shape) -> Self {
        Self::from_matrix(&shape.graph().adjacency()).unwrap()
    }
}

impl Input for StarGraph {
    fn from_shape(shape: &Shape) -> Self {
        let views = MultiViewGraph::from_shape(shape);
        Self::new(
            views
                .views()
                .iter()
                .map(|view| BipartiteGraph::from_matrix(&view.adjacency()).unwrap()),
        )
        .unwrap()
    }
}

/// Each edge is a link, and gives each end the other as a tag. The degrees are an attribute.
impl Input for Hypergraph {
    fn from_shape(shape: &Shape) -> Self {
        let (graph, mut facts) = (shape.graph(), Self::builder());
        let roots: Vec<_> = (0..shape.nodes.max(1))
            .map(|node| facts.vertex("node", &node.to_string()))
            .collect();
        for (u, v, _) in graph.edges() {
            let ends = [roots[u as usize], roots[v as usize]];
            facts
                .symmetric_edge("link", &ends)
                .unwrap()
                .value(ends[0], "tag", &v.to_string())
                .unwrap();
        }
        for (&root, degree) in roots.iter().zip(graph.degrees()).step_by(2) {
            facts.number(root, "degree", degree).unwrap();
        }
        facts.build("node").unwrap()
    }
}

impl Input for Dissimilarity {
    fn from_shape(shape: &Shape) -> Self {
        let graph = shape.graph();
        Self::from_fn(graph.node_count(), |i, j| {
            f64::from(graph.adjacency().get(i, j).is_none())
        })
        .unwrap()
    }
}

/// A result that labels the nodes of the shape.
pub(super) trait Output: Debug + PartialEq + Send {
    fn partition(&self) -> Partition;
}

impl Output for Partition {
    fn partition(&self) -> Partition {
        self.clone()
    }
}

impl Output for CoClusters<Partition> {
    fn partition(&self) -> Partition {
        self.rows.clone()
    }
}

impl Output for StarClusters {
    fn partition(&self) -> Partition {
        self.centre.clone()
    }
}

impl Output for CoClusters<Cover> {
    fn partition(&self) -> Partition {
        let nodes = 0..self.rows.node_count() as u32;
        assert!(
            nodes
                .clone()
                .flat_map(|node| self.rows.memberships(node))
                .all(|(_, strength)| strength > 0.0 && strength <= 1.0)
        );
        Partition::new(nodes.map(|node| self.rows.primary(node)))
    }
}
