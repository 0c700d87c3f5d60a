//! Hard clusters.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};

/// One cluster for every node. Clusters are numbered from 0 by their first member, so equal
/// partitions have equal labels. Only the columns or leaves of a co-clustering differ: they carry
/// the numbers of the rows that they belong with.
///
/// ```
/// # use partita_core::Partition;
/// let partition = Partition::new(["b", "b", "a", "b"]);
/// assert_eq!(partition.labels(), [0, 0, 1, 0]);
/// assert_eq!(partition.clusters(), [vec![0, 1, 3], vec![2]]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(
    feature = "serde",
    serde(
        try_from = "super::stored::Partition",
        into = "super::stored::Partition"
    )
)]
pub struct Partition {
    labels: Vec<u32>,
    cluster_count: usize,
}

impl Partition {
    /// Groups the nodes that have equal labels, of any type.
    pub fn new<L: Hash + Eq>(labels: impl IntoIterator<Item = L>) -> Self {
        let mut numbers = HashMap::new();
        let number = |label| {
            let next = numbers.len() as u32;
            *numbers.entry(label).or_insert(next)
        };
        let labels = labels.into_iter().map(number).collect();
        Self {
            labels,
            cluster_count: numbers.len(),
        }
    }

    /// Labels below `cluster_count` that keep their numbers, because they follow those of another
    /// kind of node. Clusters may be empty.
    #[doc(hidden)]
    pub fn aligned(labels: Vec<u32>, cluster_count: usize) -> Self {
        Self {
            labels,
            cluster_count,
        }
    }

    /// Each node's cluster.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.labels.len()
    }

    /// The number of clusters.
    pub fn cluster_count(&self) -> usize {
        self.cluster_count
    }

    /// The number of nodes in each cluster.
    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.cluster_count];
        for &label in &self.labels {
            sizes[label as usize] += 1;
        }
        sizes
    }

    /// Each cluster's nodes, in rising order.
    pub fn clusters(&self) -> Vec<Vec<u32>> {
        let mut clusters = vec![Vec::new(); self.cluster_count];
        for (node, &label) in self.labels.iter().enumerate() {
            clusters[label as usize].push(node as u32);
        }
        clusters
    }
}

/// The label of a node that has no cluster yet.
pub const UNASSIGNED: u32 = u32::MAX;

/// Numbers small labels by first appearance, and returns the old label of each new one.
/// [`UNASSIGNED`] stays.
pub fn renumber(labels: &mut [u32]) -> Vec<u32> {
    let bound = labels
        .iter()
        .map(|label| label.wrapping_add(1))
        .max()
        .unwrap_or(0);
    let mut numbers = vec![UNASSIGNED; bound as usize];
    let mut old = Vec::new();
    for label in labels.iter_mut().filter(|label| **label != UNASSIGNED) {
        let number = &mut numbers[*label as usize];
        if *number == UNASSIGNED {
            *number = old.len() as u32;
            old.push(*label);
        }
        *label = *number;
    }
    old
}

/// The rule for nodes that the data does not place: each of `groups` in turn goes whole to that
/// of the `k` clusters which has the fewest nodes.
pub fn place_the_rest<'a>(labels: &mut [u32], k: usize, groups: impl Iterator<Item = &'a [u32]>) {
    let mut sizes = vec![0; k];
    for &label in labels.iter().filter(|&&label| label != UNASSIGNED) {
        sizes[label as usize] += 1;
    }
    let mut smallest: BinaryHeap<_> = sizes.into_iter().zip(0u32..).map(Reverse).collect();
    for group in groups {
        let mut top = smallest.peek_mut().expect("k is at least 1");
        let Reverse((size, cluster)) = &mut *top;
        *size += group.len();
        for &node in group {
            labels[node as usize] = *cluster;
        }
    }
}
