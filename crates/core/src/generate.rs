//! Seeded random inputs whose true clusters are known.

use ndarray::Array2;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::error::{
    DEFAULT_MEMORY_LIMIT, ensure, ensure_k, ensure_memory, ensure_non_negative, ensure_some,
};
use crate::graph::Groups;
use crate::random::{Random, stream};
use crate::{Graph, Partition, Result};

/// A graph with `k` planted clusters of equal size, whose nodes are shuffled and whose edges have
/// weight 1.
///
/// Each edge joins a random node to another of its cluster or, with the chance `mixing`, to any
/// node. Loops and repeats are dropped, so the mean degree falls a little short.
///
/// ```
/// # use partita_core::generate::Planted;
/// let (graph, truth) = Planted::new(1000, 4).degree(10.0).mixing(0.0).graph()?;
/// assert_eq!(partita_core::scores::cut_weight(&graph, &truth)?, 0.0);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Planted {
    nodes: usize,
    k: usize,
    degree: f64,
    mixing: f64,
    skew: f64,
    seed: u64,
}

impl Planted {
    /// A model of `nodes` nodes in `k` clusters.
    pub fn new(nodes: usize, k: usize) -> Self {
        Self {
            nodes,
            k,
            degree: 20.0,
            mixing: 0.3,
            skew: 0.0,
            seed: 0,
        }
    }

    /// The mean degree. Default: 20.
    pub fn degree(self, degree: f64) -> Self {
        Self { degree, ..self }
    }

    /// The share of the edges that ignore the clusters, from 0 to 1. Default: 0.3.
    pub fn mixing(self, mixing: f64) -> Self {
        Self { mixing, ..self }
    }

    /// Makes the degrees follow a power law with exponent `1 + 1/skew`. From 0, the default, which
    /// makes all nodes alike, to below 1.
    pub fn skew(self, skew: f64) -> Self {
        Self { skew, ..self }
    }

    /// Seeds the clusters and the edges. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Draws the graph, and returns it with its clusters.
    ///
    /// # Errors
    /// If a setting is out of range, or the graph would take more than 16 GiB.
    pub fn graph(&self) -> Result<(Graph, Partition)> {
        ensure_non_negative("degree", self.degree)?;
        ensure(
            (0.0..=1.0).contains(&self.mixing),
            "mixing",
            self.mixing,
            "0 to 1",
        )?;
        ensure(
            (0.0..1.0).contains(&self.skew),
            "skew",
            self.skew,
            "0 to below 1",
        )?;
        let count = self.nodes as f64 * self.degree / 2.0;
        ensure_memory(
            "the graph",
            56.0 * (count + self.nodes as f64),
            DEFAULT_MEMORY_LIMIT,
        )?;
        let mut random = stream(self.seed, 0);
        let truth = shuffled_clusters(self.nodes, self.k, &mut random)?;
        let clusters = Groups::new(truth.labels(), self.k);
        let member = |cluster: usize, random: &mut Random| {
            let members = clusters.get(cluster);
            let place = random.random::<f64>().powf(1.0 / (1.0 - self.skew));
            members[((place * members.len() as f64) as usize).min(members.len() - 1)]
        };
        let edges = (0..count as usize).map(|_| {
            let home = random.random_range(0..self.k);
            let away = if random.random_bool(self.mixing) {
                random.random_range(0..self.k)
            } else {
                home
            };
            (member(home, &mut random), member(away, &mut random), 1.0)
        });
        let counted = Graph::from_edges(self.nodes, edges.filter(|(u, v, _)| u != v))?;
        Ok((Graph::from_csr(counted.csr().map(|_, _, _| 1.0)), truth))
    }
}

fn shuffled_clusters(nodes: usize, k: usize, random: &mut Random) -> Result<Partition> {
    ensure_k(k, nodes, "nodes")?;
    let mut labels: Vec<u32> = (0..nodes).map(|i| (i % k) as u32).collect();
    labels.shuffle(random);
    Ok(Partition::new(labels))
}

/// Draws `points` points in `dim` dimensions around `k` centres, and returns them with their
/// clusters. Each coordinate of a centre is standard normal, and a point's differs from it by
/// normal noise of deviation `spread`.
///
/// # Errors
/// If a setting is out of range, or the points would take more than 16 GiB.
pub fn blobs(
    points: usize,
    dim: usize,
    k: usize,
    spread: f64,
    seed: u64,
) -> Result<(Array2<f64>, Partition)> {
    ensure_some("dim", dim)?;
    ensure_non_negative("spread", spread)?;
    ensure_memory(
        "the array",
        8.0 * points as f64 * dim as f64,
        DEFAULT_MEMORY_LIMIT,
    )?;
    let mut random = stream(seed, 0);
    let truth = shuffled_clusters(points, k, &mut random)?;
    let mut normal = || random.sample::<f64, _>(rand_distr::StandardNormal);
    let centres = Array2::from_shape_simple_fn((k, dim), &mut normal);
    let point =
        |(i, j): (usize, usize)| centres[[truth.labels()[i] as usize, j]] + spread * normal();
    Ok((Array2::from_shape_fn((points, dim), point), truth))
}
