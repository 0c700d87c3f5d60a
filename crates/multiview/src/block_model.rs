//! Stochastic block models with several layers.

use std::ops::Range;

use partita_core::toolkit::{
    DEFAULT_MEMORY_LIMIT, Random, ensure, ensure_k, ensure_memory, ensure_size, stream,
};
use partita_core::{Graph, MultiViewGraph, Partition, Result, SignedGraph};
use rand::RngExt;
use rand_distr::Geometric;

/// Layers drawn independently on `k` equal clusters of consecutive nodes. In each, a pair has an
/// edge of weight 1 with one chance inside a cluster, and another between two.
///
/// ```
/// # use partita_multiview::BlockModel;
/// let rivals = BlockModel::new(20, 2).layer(1.0, 0.0).layer(0.0, 1.0).signed()?;
/// assert_eq!((rivals.positive().edge_count(), rivals.negative().edge_count()), (90, 100));
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BlockModel {
    nodes: usize,
    k: usize,
    layers: Vec<[f64; 2]>,
    expected: bool,
    seed: u64,
}

impl BlockModel {
    /// A model without layers yet.
    pub fn new(nodes: usize, k: usize) -> Self {
        Self {
            nodes,
            k,
            layers: Vec::new(),
            expected: false,
            seed: 0,
        }
    }

    /// Adds a layer by its chances of an edge inside a cluster and between two.
    pub fn layer(mut self, inside: f64, between: f64) -> Self {
        self.layers.push([inside, between]);
        self
    }

    /// Adds a layer by its mean degree, and the ratio of the chance inside to that between.
    pub fn layer_of_degree(self, degree: f64, ratio: f64) -> Self {
        let between = degree * self.k as f64 / (self.nodes as f64 * (ratio + self.k as f64 - 1.0));
        self.layer(ratio * between, between)
    }

    /// Gives the expectation instead of a sample, as recovery theorems take it: every pair, and
    /// every node with itself, has its chance as its weight.
    pub fn expected(self) -> Self {
        Self {
            expected: true,
            ..self
        }
    }

    /// Seeds the edges. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The clusters.
    ///
    /// # Errors
    /// If `k` is not in 1 to the number of nodes, or those are too many.
    pub fn truth(&self) -> Result<Partition> {
        self.check_size()?;
        Ok(Partition::new(
            (0..self.nodes).map(|node| self.cluster(node)),
        ))
    }

    /// Draws each layer as a view, in time linear in its edges.
    ///
    /// # Errors
    /// If there is no layer, a setting is out of range, or a layer would take more than 16 GiB.
    pub fn multiview(&self) -> Result<MultiViewGraph> {
        MultiViewGraph::new(
            (0..self.layers.len())
                .map(|layer| self.draw(layer))
                .collect::<Result<Vec<_>>>()?,
        )
    }

    /// Draws the first layer as positive edges and the second as negative ones.
    ///
    /// # Errors
    /// As [`multiview`](Self::multiview), and unless there are two layers.
    pub fn signed(&self) -> Result<SignedGraph> {
        ensure_size("the number of layers", self.layers.len(), 2)?;
        SignedGraph::from_layers(self.draw(0)?, self.draw(1)?)
    }

    fn check_size(&self) -> Result<()> {
        ensure_k(self.k, self.nodes, "nodes")?;
        ensure_memory("the nodes", 56.0 * self.nodes as f64, DEFAULT_MEMORY_LIMIT)
    }

    fn cluster(&self, node: usize) -> usize {
        node * self.k / self.nodes
    }

    fn draw(&self, layer: usize) -> Result<Graph> {
        self.check_size()?;
        let chances @ [inside, between] = self.layers[layer];
        ensure(
            chances.iter().all(|chance| (0.0..=1.0).contains(chance)),
            "layer",
            chances,
            "chances from 0 to 1",
        )?;
        let density = if self.expected {
            1.0
        } else {
            between + (inside - between) / self.k as f64
        };
        ensure_memory(
            "a layer",
            28.0 * density * (self.nodes as f64).powi(2),
            DEFAULT_MEMORY_LIMIT,
        )?;
        let (mut random, mut edges) = (stream(self.seed, layer as u64), Vec::new());
        for u in 0..self.nodes {
            let end = ((self.cluster(u) + 1) * self.nodes).div_ceil(self.k);
            for (others, chance) in [
                (u + usize::from(!self.expected)..end, inside),
                (end..self.nodes, between),
            ] {
                match self.expected {
                    true => edges.extend(others.map(|v| (u as u32, v as u32, chance))),
                    false => edges.extend(
                        sample(others, chance, &mut random).map(|v| (u as u32, v as u32, 1.0)),
                    ),
                }
            }
        }
        Graph::from_edges(self.nodes, edges)
    }
}

/// Keeps each index with the given chance, by jumping straight to the next one kept.
fn sample(
    mut range: Range<usize>,
    chance: f64,
    random: &mut Random,
) -> impl Iterator<Item = usize> {
    let skipped = Geometric::new(chance).expect("the chance was checked");
    std::iter::from_fn(move || range.nth(random.sample(skipped).try_into().ok()?))
}
