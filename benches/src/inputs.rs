//! Seeded inputs of every kind, of a given shape and size.

use std::sync::OnceLock;

use partita::generate::{Planted, blobs};
use partita::ndarray::Array2;
use partita::prelude::*;
use partita::{Result, nearest_neighbor_graph};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// The shapes that [`Inputs::new`] knows.
pub const SHAPES: [&str; 11] = [
    "planted",
    "power-law",
    "hub",
    "path",
    "grid",
    "components",
    "dense",
    "neighbours",
    "k2",
    "k200",
    "views10",
];

/// One graph, and the other kinds of input that are derived from it on first use.
#[derive(Debug)]
pub struct Inputs {
    /// The graph.
    pub graph: Graph,
    /// Its clusters.
    pub truth: Partition,
    view_count: usize,
    views: OnceLock<MultiViewGraph>,
    signed: OnceLock<SignedGraph>,
    star: OnceLock<StarGraph>,
    shop: OnceLock<(Hypergraph, Partition)>,
    points: OnceLock<(Array2<f64>, Partition)>,
    text: OnceLock<String>,
}

fn shaped(shape: &str, edges: usize) -> Result<(Graph, Partition)> {
    let nodes = (edges / 10).max(30);
    let k = if edges < 1000 { 2 } else { 10 };
    let runs = |nodes: usize, k: usize| Partition::new((0..nodes).map(|node| node * k / nodes));
    let unit = |(u, v): (usize, usize)| (u as u32, v as u32, 1.0);
    let planted =
        |k: usize| Planted::new(nodes, k.min(nodes / 10)).degree(2.0 * edges as f64 / nodes as f64);
    match shape {
        "power-law" => planted(k).skew(0.7).graph(),
        "hub" => {
            let (graph, truth) = planted(k).graph()?;
            Ok((
                Graph::from_edges(nodes, graph.edges().chain((1..nodes).map(|v| unit((0, v)))))?,
                truth,
            ))
        }
        "path" => Ok((
            Graph::from_edges(edges + 1, (0..edges).map(|u| unit((u, u + 1))))?,
            runs(edges + 1, 2),
        )),
        "grid" => {
            let (side, nodes) = ((edges / 4).isqrt(), 2 * (edges / 4).isqrt().pow(2));
            let links = (0..nodes).flat_map(|u| {
                [
                    (u, u + side),
                    (u, if (u + 1) % side > 0 { u + 1 } else { nodes }),
                ]
            });
            Ok((
                Graph::from_edges(nodes, links.filter(|link| link.1 < nodes).map(unit))?,
                runs(nodes, 2),
            ))
        }
        "components" => {
            let (graph, truth) = planted(nodes / 20).mixing(0.0).graph()?;
            Ok((
                graph,
                Partition::new(truth.labels().iter().map(|label| label % k as u32)),
            ))
        }
        "dense" => {
            let nodes = (2 * edges).isqrt();
            let weight = |(u, v): (usize, usize)| {
                ((u * v + u + v) % 7 + 1 + 3 * usize::from(u % k == v % k)) as f64
            };
            Ok((
                Graph::from_matrix(&Array2::from_shape_fn((nodes, nodes), weight))?,
                Partition::new((0..nodes).map(|node| node % k)),
            ))
        }
        "neighbours" => {
            let (points, truth) = blobs(edges / 6, 4, k, 0.25, 1)?;
            Ok((nearest_neighbor_graph(points.view(), 10)?, truth))
        }
        "k2" => planted(2).graph(),
        "k200" => planted(200).graph(),
        _ => planted(k).graph(),
    }
}

impl Inputs {
    /// About `edges` edges in one of the [`SHAPES`].
    pub fn new(shape: &str, edges: usize) -> Self {
        let (graph, truth) = shaped(shape, edges).expect("the sizes are in range");
        let (views, signed, star, shop, points, text) = Default::default();
        Self {
            graph,
            truth,
            view_count: if shape == "views10" { 10 } else { 2 },
            views,
            signed,
            star,
            shop,
            points,
            text,
        }
    }

    /// The number of clusters.
    pub fn k(&self) -> usize {
        self.truth.cluster_count()
    }

    /// The edges, dealt out to two views or ten.
    pub fn views(&self) -> &MultiViewGraph {
        let dealt = self
            .graph
            .edges()
            .enumerate()
            .map(|(at, (u, v, weight))| (at % self.view_count, u, v, weight));
        self.views.get_or_init(|| {
            MultiViewGraph::from_edges(self.graph.node_count(), self.view_count, dealt)
                .expect("they were valid")
        })
    }

    /// Edges between clusters are negative, but for one in ten.
    pub fn signed(&self) -> &SignedGraph {
        let labels = self.truth.labels();
        let sign = |(u, v, weight): (u32, u32, f64)| {
            (
                u,
                v,
                if labels[u as usize] == labels[v as usize] || (u + v) % 10 == 0 {
                    weight
                } else {
                    -weight
                },
            )
        };
        self.signed.get_or_init(|| {
            SignedGraph::from_edges(labels.len(), self.graph.edges().map(sign))
                .expect("they were valid")
        })
    }

    /// The adjacency matrix of each view.
    pub fn star(&self) -> &StarGraph {
        let relation =
            |view: &Graph| BipartiteGraph::from_matrix(&view.adjacency()).expect("it was valid");
        self.star.get_or_init(|| {
            StarGraph::new(self.views().views().iter().map(relation)).expect("the views agree")
        })
    }

    /// The first relation of the star, which has as many entries as the graph has edges.
    pub fn bipartite(&self) -> &BipartiteGraph {
        &self.star().relations()[0]
    }

    /// A [`shop`] with as many hyperedges as the graph has edges.
    pub fn shop(&self) -> &(Hypergraph, Partition) {
        self.shop.get_or_init(|| {
            shop((self.graph.edge_count() / 70).max(5) * 10).expect("the facts are valid")
        })
    }

    /// A point in ten dimensions for each node.
    pub fn points(&self) -> &(Array2<f64>, Partition) {
        self.points.get_or_init(|| {
            blobs(self.graph.node_count(), 10, self.k(), 0.5, 0).expect("the sizes are in range")
        })
    }

    /// The graph as CSV, with names that are not numbers.
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| {
            self.graph
                .edges()
                .map(|(u, v, weight)| format!("n{u},n{v},{weight}\n"))
                .collect()
        })
    }
}

/// Users in five classes, with five attributes, five purchases and two friends each. Half of their
/// choices follow their class.
///
/// # Errors
/// None for 50 users or more.
pub fn shop(users: usize) -> Result<(Hypergraph, Partition)> {
    let (mut random, mut facts) = (Xoshiro256PlusPlus::seed_from_u64(0), Hypergraph::builder());
    let pick = |random: &mut Xoshiro256PlusPlus, owner: usize, count: usize| match random.random() {
        true => owner % 5 + 5 * random.random_range(0..count / 5),
        false => random.random_range(0..count),
    };
    let [people, items] = [("user", users), ("item", users / 10)].map(|(kind, count)| {
        Vec::from_iter((0..count).map(|key| facts.vertex(kind, &key.to_string())))
    });
    for (key, &item) in items.iter().enumerate() {
        facts.value(item, "kind", &pick(&mut random, key, 20).to_string())?;
    }
    for (key, &user) in people.iter().enumerate() {
        for attribute in ["a", "b", "c", "d"] {
            facts.value(user, attribute, &pick(&mut random, key, 10).to_string())?;
        }
        let nearly_normal = (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0;
        facts.number(user, "age", (key % 5) as f64 / 2.0 + nearly_normal)?;
        for _ in 0..5 {
            facts.edge(
                "bought",
                &[user, items[pick(&mut random, key, items.len())]],
            )?;
        }
        for _ in 0..2 {
            facts.symmetric_edge("friend", &[user, people[pick(&mut random, key, users)]])?;
        }
    }
    Ok((
        facts.build("user")?,
        Partition::new((0..users).map(|key| key % 5)),
    ))
}
