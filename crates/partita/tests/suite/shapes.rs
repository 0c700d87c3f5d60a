//! Small graphs with known clusters, and the checks that the tests share.

use std::fmt::{Debug, Display};
use std::ops::{Add, Range};
use std::path::PathBuf;

use partita::ndarray::Array2;
use partita::{BipartiteGraph, Diagnostics, Graph, Partition, Warning};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

/// A case holds only if it does for every one of these.
pub(crate) const SEEDS: Range<u64> = 0..10;

/// An edge list under construction. `a + b` is the disjoint union.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub(crate) nodes: u32,
    pub(crate) edges: Vec<(u32, u32, f64)>,
}

impl Shape {
    /// Joins every pair `u < v` for which `joined` holds.
    pub(crate) fn of(nodes: u32, joined: impl Fn(u32, u32) -> bool) -> Self {
        let pairs = (0..nodes).flat_map(|v| (0..v).map(move |u| (u, v, 1.0)));
        Self {
            nodes,
            edges: pairs.filter(|&(u, v, _)| joined(u, v)).collect(),
        }
    }

    pub(crate) fn with(mut self, edges: impl IntoIterator<Item = (u32, u32, f64)>) -> Self {
        self.edges.extend(edges);
        self
    }

    pub(crate) fn times(mut self, factor: f64) -> Self {
        self.edges.iter_mut().for_each(|edge| edge.2 *= factor);
        self
    }

    pub(crate) fn copies(self, count: usize) -> Self {
        std::iter::repeat_n(self, count).fold(Self::default(), Add::add)
    }

    pub(crate) fn graph(&self) -> Graph {
        Graph::from_edges(self.nodes as usize, self.edges.iter().copied()).unwrap()
    }
}

impl Add for Shape {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let shift = self.nodes;
        let shifted = other
            .edges
            .into_iter()
            .map(|(u, v, weight)| (u + shift, v + shift, weight));
        Self {
            nodes: shift + other.nodes,
            ..self
        }
        .with(shifted)
    }
}

pub(crate) fn isolated(nodes: u32) -> Shape {
    Shape {
        nodes,
        edges: Vec::new(),
    }
}

pub(crate) fn clique(nodes: u32) -> Shape {
    Shape::of(nodes, |_, _| true)
}

pub(crate) fn path(nodes: u32) -> Shape {
    isolated(nodes).with((1..nodes).map(|v| (v - 1, v, 1.0)))
}

pub(crate) fn ring(nodes: u32) -> Shape {
    path(nodes).with([(0, nodes - 1, 1.0)])
}

pub(crate) fn star(leaves: u32) -> Shape {
    isolated(leaves + 1).with((1..=leaves).map(|leaf| (0, leaf, 1.0)))
}

/// Two cliques and one edge between them.
pub(crate) fn barbell(size: u32) -> Shape {
    clique(size).copies(2).with([(size - 1, size, 1.0)])
}

/// A ring of cliques.
pub(crate) fn caves(count: u32, size: u32) -> Shape {
    let bridges = (1..=count).map(|cave| (cave * size - 1, cave * size % (count * size), 1.0));
    clique(size).copies(count as usize).with(bridges)
}

/// Two weighted triangles, a weak bridge and a leaf: the graph of the golden numbers.
pub(crate) fn example() -> Shape {
    clique(3)
        .copies(2)
        .add(isolated(1))
        .with([(2, 3, 0.5), (4, 5, 1.0), (5, 6, 1.0)])
}

/// A matrix with 1 on `count` diagonal blocks of 4 by 3, and `rest` elsewhere.
pub(crate) fn blocks(count: usize, rest: f64) -> Array2<f64> {
    Array2::from_shape_fn((4 * count, 3 * count), |(i, j)| {
        if i / 4 == j / 3 { 1.0 } else { rest }
    })
}

pub(crate) fn bipartite(matrix: &Array2<f64>) -> BipartiteGraph {
    BipartiteGraph::from_matrix(matrix).unwrap()
}

pub(crate) fn random(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// A sample file.
pub(crate) fn sample(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "files", name]
        .iter()
        .collect()
}

/// Consecutive groups of these sizes.
pub(crate) fn groups(sizes: &[usize]) -> Partition {
    Partition::new(
        sizes
            .iter()
            .enumerate()
            .flat_map(|(group, &size)| std::iter::repeat_n(group, size)),
    )
}

/// Asserts that the first nodes form consecutive groups of these sizes.
#[track_caller]
pub(crate) fn assert_groups(found: &Partition, sizes: &[usize]) {
    let expected = groups(sizes);
    assert_eq!(&found.labels()[..expected.node_count()], expected.labels());
}

/// Asserts a refusal whose message holds all of `facts`.
#[track_caller]
pub(crate) fn assert_refused<T: Debug>(result: Result<T, impl Display>, facts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(
        facts.iter().all(|fact| message.contains(fact)),
        "{message:?} lacks one of {facts:?}"
    );
}

#[track_caller]
pub(crate) fn assert_warns(diagnostics: &Diagnostics, warning: &Warning) {
    assert!(
        diagnostics.warnings.contains(warning),
        "{:?} lacks {warning:?}",
        diagnostics.warnings
    );
}

/// Asserts that `found` starts with `expected`, each to within `tolerance`.
#[track_caller]
pub(crate) fn assert_close<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: &[f64],
    tolerance: f64,
) {
    let found: Vec<f64> = found.into_iter().copied().take(expected.len()).collect();
    approx::assert_abs_diff_eq!(found[..], expected[..], epsilon = tolerance);
}
