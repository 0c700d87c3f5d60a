//! The part of a graph that is clustered, and the placing of the rest.

use super::starts::even_runs;
use super::tails::tails;
use super::{Layer, Starts, Trust};
use crate::fit::{Partition, UNASSIGNED, Warning, place_the_rest, renumber};
use crate::graph::{Csr, Groups, ORDERED_NODES, components_within, local_order};

/// A component is *major* if it has this share of the volume of an average cluster.
const MAJOR_SHARE: f64 = 0.05;
/// Below this share, a major component still gives way to clusters that stand clear without it. The
/// value is a judgement: a group of a quarter of the usual size may well be one that is wanted.
const DOMINANT_SHARE: f64 = 0.25;

/// A well-knit cluster of a large graph is crossed in about five steps; a long one takes this many.
const LONG_CLUSTER: usize = 12;

/// The major connected components of a graph. Methods see only these, because the specks of a
/// real graph would otherwise each take a cluster.
#[derive(Clone, Debug)]
pub struct Backbone {
    component_of: Vec<u32>,
    members: Groups,
    volumes: Vec<f64>,
    major: Vec<bool>,
    /// The backbone's nodes, in the order in which methods see them.
    nodes: Vec<u32>,
    /// The inverse of `nodes`, unless that is all nodes in their own order.
    positions: Option<Vec<u32>>,
    /// Nodes that are left out, each with the node whose cluster it takes.
    tails: Vec<[u32; 2]>,
    /// The steps that it takes to cross its middle half; 0 if it is small, or a small world.
    length: usize,
}

impl Backbone {
    /// The components that are major for `k` clusters, or all with an edge if those are too few.
    pub fn major(layers: &[Layer], k: usize) -> Self {
        Self::new(layers, k, MAJOR_SHARE)
    }

    /// This major backbone without its small components. `None` if it has none, or if the large
    /// ones would be the `k` clusters anyway.
    pub(super) fn dominant(&self, layers: &[Layer], k: usize) -> Option<Self> {
        let least = least_volume(&self.volumes, k, DOMINANT_SHARE);
        let count = self
            .volumes
            .iter()
            .filter(|&&volume| volume >= least)
            .count();
        (count < k.min(self.component_count()))
            .then(|| Self::new(layers, k, DOMINANT_SHARE))
            .filter(|dominant| dominant.nodes.len() < self.nodes.len())
    }

    /// This backbone without its small dangling trees, unless they are most of it.
    pub(super) fn without_tails(mut self, layers: &[Layer], k: usize) -> Self {
        let mut tails = tails(layers, least_volume(&self.volumes, k, MAJOR_SHARE));
        tails.retain(|&[node, _]| self.major[self.component_of[node as usize] as usize]);
        if tails.is_empty() || self.nodes.len() - tails.len() <= k.max(tails.len()) {
            return self;
        }
        let mut is_tail = vec![false; self.component_of.len()];
        tails
            .iter()
            .for_each(|&[node, _]| is_tail[node as usize] = true);
        self.nodes.retain(|&node| !is_tail[node as usize]);
        Self {
            positions: Some(positions(&self.nodes, is_tail.len())),
            tails,
            ..self
        }
    }

    /// All nodes that have an edge.
    pub fn linked(layers: &[Layer]) -> Self {
        // At a share of 0, the number of clusters plays no part.
        Self::new(layers, 1, 0.0)
    }

    /// The number of nodes that have an edge.
    pub fn linked_count(layers: &[Layer]) -> usize {
        (0..layers[0].degrees.len())
            .filter(|&i| layers.iter().any(|layer| layer.degrees[i] > 0.0))
            .count()
    }

    fn new(layers: &[Layer], k: usize, share: f64) -> Self {
        let graphs: Vec<&Csr> = layers.iter().map(|layer| &layer.graph).collect();
        let (component_of, count) = components_within(&graphs, |_| 0);
        let (members, volumes) = rayon::join(
            || Groups::new(&component_of, count),
            || volumes(layers, &component_of, count),
        );
        let at_least = |least: f64| {
            volumes
                .iter()
                .map(|&v| v > 0.0 && v >= least)
                .collect::<Vec<_>>()
        };
        let size = |major: &[bool]| -> usize {
            (0..count)
                .filter(|&c| major[c])
                .map(|c| members.get(c).len())
                .sum()
        };
        let major = Some(at_least(least_volume(&volumes, k, share)))
            .filter(|major| size(major) > k)
            .unwrap_or_else(|| at_least(0.0));

        let n = component_of.len();
        let nodes: Vec<u32> = (0..n as u32)
            .filter(|&i| major[component_of[i as usize] as usize])
            .collect();
        let (reordered, length) = local_order(&graphs, &nodes).unzip();
        let unchanged = reordered.is_none() && nodes.len() == n;
        let nodes = reordered.unwrap_or(nodes);
        let positions = (!unchanged).then(|| positions(&nodes, n));
        Self {
            component_of,
            members,
            volumes,
            major,
            nodes,
            positions,
            tails: Vec::new(),
            length: length.unwrap_or(0),
        }
    }

    /// The backbone's nodes, in the order in which methods see them.
    pub fn nodes(&self) -> &[u32] {
        &self.nodes
    }

    /// Leaves everything to the multilevel search if even its `k` clusters must be long, as in a mesh
    /// or the neighbour graph of points in few dimensions. No gap would show within the solver's budget.
    pub fn too_long_for(&self, k: usize) -> Option<Starts> {
        (2 * self.length >= LONG_CLUSTER * (k + 1)).then(|| Starts {
            labels: vec![even_runs(self.nodes.len(), k)],
            trust: Trust::Poor,
            diagnostics: Default::default(),
        })
    }

    /// Whether it is known to be large, and yet crossed in a few steps.
    pub fn is_small_world(&self, k: usize) -> bool {
        self.nodes.len() > ORDERED_NODES && self.too_long_for(k).is_none()
    }

    /// The number of components in the backbone.
    pub fn component_count(&self) -> usize {
        self.major.iter().filter(|&&major| major).count()
    }

    /// The number of components with an edge, in the whole graph.
    pub(super) fn linked_component_count(&self) -> usize {
        self.volumes.iter().filter(|&&volume| volume > 0.0).count()
    }

    /// The part of a matrix on all nodes that lies in the backbone. Rows come out unsorted.
    pub fn restrict(&self, matrix: &Csr) -> Csr {
        match &self.positions {
            Some(positions) => matrix.select(&self.nodes, positions, self.nodes.len()),
            None => matrix.clone(),
        }
    }

    /// The backbone's part of each layer.
    pub fn restrict_layers(&self, layers: &[Layer]) -> Vec<Layer> {
        if self.positions.is_none() {
            return layers.to_vec();
        }
        let restrict = |layer: &Layer| layer.with_graph(self.restrict(&layer.graph));
        layers.iter().map(restrict).collect()
    }

    /// Extends labels of the backbone's nodes, or of none if `labels` is empty, to `k` clusters of
    /// all nodes. Each other component goes whole to the cluster that has the fewest nodes: major
    /// ones first, then by falling size.
    pub fn complete(&self, labels: &[u32], k: usize) -> (Partition, Vec<Warning>) {
        let mut all = self.spread(labels);
        let members = |component: usize| self.members.get(component);
        let mut rest: Vec<usize> = (0..self.major.len())
            .filter(|&c| labels.is_empty() || !self.major[c])
            .collect();
        rest.sort_by_key(|&c| (!self.major[c], std::cmp::Reverse(members(c).len())));
        place_the_rest(&mut all, k, rest.iter().map(|&c| members(c)));

        // Components that found an empty cluster did not join anything.
        let shared = rest.iter().skip(if labels.is_empty() { k } else { 0 });
        let mut nodes: Vec<u32> = shared
            .filter(|&&c| self.volumes[c] > 0.0)
            .flat_map(|&c| members(c))
            .copied()
            .collect();
        nodes.sort_unstable();
        let components = self.major.len();
        let disconnected =
            (!nodes.is_empty()).then_some(Warning::Disconnected { components, nodes });
        let count = renumber(&mut all).len();
        (
            Partition::aligned(all, count),
            disconnected.into_iter().chain(self.isolated()).collect(),
        )
    }

    /// Extends labels of the backbone's nodes to all nodes, with a cluster for each other node.
    pub(super) fn complete_with_singletons(&self, labels: &[u32]) -> (Partition, Vec<Warning>) {
        let mut all = self.spread(labels);
        let alone = all.iter_mut().filter(|label| **label == UNASSIGNED);
        alone
            .zip(labels.len() as u32..)
            .for_each(|(label, own)| *label = own);
        let count = renumber(&mut all).len();
        let partition = Partition::aligned(all, count);
        (partition, self.isolated().into_iter().collect())
    }

    fn spread(&self, labels: &[u32]) -> Vec<u32> {
        let mut all = vec![UNASSIGNED; self.component_of.len()];
        self.nodes
            .iter()
            .zip(labels)
            .for_each(|(&node, &label)| all[node as usize] = label);
        for &[node, anchor] in &self.tails {
            all[node as usize] = all[anchor as usize];
        }
        renumber(&mut all);
        all
    }

    /// Lists the nodes without an edge, if there are any.
    pub fn isolated(&self) -> Option<Warning> {
        let edgeless = (0..self.volumes.len()).filter(|&c| self.volumes[c] == 0.0);
        let nodes: Vec<u32> = edgeless.map(|c| self.members.get(c)[0]).collect();
        (!nodes.is_empty()).then_some(Warning::IsolatedNodes { nodes })
    }
}

/// Where each of `count` nodes stands in `nodes`.
fn positions(nodes: &[u32], count: usize) -> Vec<u32> {
    let mut positions = vec![UNASSIGNED; count];
    (nodes.iter().zip(0..)).for_each(|(&node, at)| positions[node as usize] = at);
    positions
}

/// The weighted sum of the degrees in each of the `count` components.
fn volumes(layers: &[Layer], component_of: &[u32], count: usize) -> Vec<f64> {
    let mut volumes = vec![0.0; count];
    let mut start = 0;
    for run in component_of.chunk_by(PartialEq::eq) {
        let nodes = start..start + run.len();
        let volume =
            |layer: &Layer| layer.weight * layer.degrees[nodes.clone()].iter().sum::<f64>();
        volumes[run[0] as usize] += layers.iter().map(volume).sum::<f64>();
        start = nodes.end;
    }
    volumes
}

/// That `share` of the volume of an average cluster.
fn least_volume(volumes: &[f64], k: usize, share: f64) -> f64 {
    share * volumes.iter().sum::<f64>() / k as f64
}
