//! One level of the hierarchy, and the moves on it.

use rand::seq::SliceRandom;

use super::links::{Links, Tally};
use super::objective::{Mass, Objective};
use crate::Real;
use crate::fit::{UNASSIGNED, renumber};
use crate::graph::{Csr, Loops};
use crate::random::Random;

/// So many runs still make an order as good as a random one.
const LEAST_RUNS: usize = 1024;
/// Reading is no faster in longer runs.
const LONGEST_RUN: usize = 256;

/// An edge is strong from this share of its node's mean weight. At 0.5, patches cross mild borders.
const STRONG: f64 = 0.9;

/// A graph without loops whose nodes stand for sets of the original nodes.
#[derive(Clone, Debug)]
pub(crate) struct Level {
    pub(crate) graph: Csr,
    pub(crate) nodes: Vec<Mass>,
}

/// Labels, with the mass of each cluster.
#[derive(Clone, Debug)]
pub(crate) struct Clustering {
    pub(crate) labels: Vec<u32>,
    pub(crate) clusters: Vec<Mass>,
}

impl Clustering {
    /// The number of clusters that are not empty.
    pub(super) fn count(&self) -> usize {
        self.clusters
            .iter()
            .filter(|cluster| cluster.size > 0.0)
            .count()
    }

    /// Drops the empty clusters and numbers the rest by first member.
    pub(super) fn compact(&mut self) {
        self.clusters = renumber(&mut self.labels)
            .iter()
            .map(|&old| self.clusters[old as usize])
            .collect();
    }
}

/// The order in which nodes are visited: runs of consecutive nodes, shuffled. On a large graph
/// the runs keep reading sequential.
pub(super) struct Order {
    starts: Vec<u32>,
    run: usize,
    nodes: usize,
}

impl Order {
    pub(super) fn new(nodes: usize, random: &mut Random) -> Self {
        let run = (nodes / LEAST_RUNS).clamp(1, LONGEST_RUN);
        let mut starts: Vec<u32> = (0..nodes as u32).step_by(run).collect();
        starts.shuffle(random);
        Self { starts, run, nodes }
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = std::ops::Range<usize>> + '_ {
        self.starts
            .iter()
            .map(|&start| start as usize..self.nodes.min(start as usize + self.run))
    }
}

impl Level {
    /// The finest level. `graph` has no loops.
    pub(crate) fn new(graph: &Csr) -> Self {
        let nodes = graph
            .row_sums()
            .into_iter()
            .map(|d| Mass {
                volume: d,
                cut: d,
                size: 1.0,
            })
            .collect();
        Self {
            graph: graph.clone(),
            nodes,
        }
    }

    pub(crate) fn volume(&self) -> f64 {
        self.nodes.iter().map(|node| node.volume).sum()
    }

    pub(crate) fn singletons(&self) -> Clustering {
        Clustering {
            labels: (0..self.nodes.len() as u32).collect(),
            clusters: self.nodes.clone(),
        }
    }

    /// The weight of each node's edges to other clusters.
    pub(crate) fn outward(&self, labels: &[u32]) -> Vec<f64> {
        self.graph.map_rows(|i| {
            let own = labels[i];
            self.graph
                .row(i)
                .map(|(j, weight)| weight.masked(labels[j as usize] != own))
                .sum()
        })
    }

    /// Which nodes have a neighbour in another cluster.
    pub(crate) fn boundary(&self, labels: &[u32]) -> Vec<bool> {
        self.graph.map_rows(|i| {
            self.graph
                .columns_of(i)
                .iter()
                .any(|&j| labels[j as usize] != labels[i])
        })
    }

    /// Weighs the `count` clusters of `labels`.
    pub(crate) fn clustering(&self, labels: Vec<u32>, count: usize) -> Clustering {
        let clusters = self.add_up(&labels, count, self.outward(&labels));
        Clustering { labels, clusters }
    }

    fn add_up(
        &self,
        labels: &[u32],
        count: usize,
        cuts: impl IntoIterator<Item = f64>,
    ) -> Vec<Mass> {
        let mut sums = vec![Mass::default(); count];
        for ((&label, &node), cut) in labels.iter().zip(&self.nodes).zip(cuts) {
            sums[label as usize] = sums[label as usize] + Mass { cut, ..node };
        }
        sums
    }

    /// Makes one node of each of the `count` groups.
    pub(crate) fn contract(&self, groups: &[u32], count: usize) -> Self {
        let graph = self.graph.contract(groups, count, Loops::Drop);
        let mut nodes = self.add_up(groups, count, std::iter::repeat(0.0));
        nodes
            .iter_mut()
            .zip(graph.row_sums())
            .for_each(|(node, cut)| node.cut = cut);
        Self { graph, nodes }
    }

    /// Forms small groups without looking at any objective, as aggregation multigrid does (Vaněk,
    /// Mandel and Brezina 1996): a node whose strong neighbours are all free takes them, and every
    /// other node then joins its heaviest neighbour that has a group. Returns their number too.
    pub(crate) fn patches(&self) -> (Vec<u32>, usize) {
        let (mut groups, mut count) = (vec![UNASSIGNED; self.nodes.len()], 0);
        for (i, node) in self.nodes.iter().enumerate() {
            let least = STRONG * node.volume / self.graph.span(i).len() as f64;
            let strong = self
                .graph
                .row(i)
                .filter(|edge| edge.1 >= least)
                .map(|edge| edge.0 as usize);
            let patch = std::iter::once(i).chain(strong);
            if patch.clone().all(|j| groups[j] == UNASSIGNED) {
                patch.for_each(|j| groups[j] = count);
                count += 1;
            }
        }
        let joined = self.graph.map_rows(|i| match groups[i] {
            UNASSIGNED => {
                let pull = |(j, weight): (u32, f64)| {
                    (weight.masked(groups[j as usize] != UNASSIGNED).to_bits(), j)
                };
                let (_, heaviest) = self
                    .graph
                    .row(i)
                    .map(pull)
                    .max()
                    .expect("a neighbour was taken");
                groups[heaviest as usize]
            }
            own => own,
        });
        (joined, count as usize)
    }

    /// Forms connected groups within the clusters, as Leiden's refinement phase does: each node
    /// that is still alone joins the adjacent group that suits it best. Returns their number too.
    pub(super) fn aggregate<O: Objective>(
        &self,
        objective: O,
        labels: &[u32],
        order: &Order,
    ) -> (Vec<u32>, usize) {
        let n = self.nodes.len();
        let mut groups: Vec<u32> = (0..n as u32).collect();
        let (mut alone, mut links) = (vec![true; n], Links::with_volumes(n, &self.nodes));
        for i in order.runs().flatten() {
            if !alone[i] {
                continue;
            }
            links.gather(self.graph.row(i).map(|(j, weight)| {
                let is_inside = labels[j as usize] == labels[i];
                (groups[j as usize], weight.masked(is_inside))
            }));
            let (best, _) = links.take_best(i as u32, 0.0, |_, Tally { link, volume }| {
                objective.affinity(volume, self.nodes[i], link)
            });
            if best as usize != i {
                (groups[i], alone[best as usize]) = (best, false);
                *links.volume_mut(best) += self.nodes[i].volume;
            }
        }
        let count = renumber(&mut groups).len();
        (groups, count)
    }
}
