//! A start for signed graphs that follows the signs from node to node. It is our addition.
//!
//! Eigenvectors gather on the densest part of a graph, and say little of thin parts and other
//! components. Where no edge contradicts two factions, this finds them wherever they are.

use std::collections::VecDeque;

use partita_core::toolkit::{Layer, UNASSIGNED};

/// Each neighbour of `node`, with a weight above 0 for a friend and below for a foe.
fn ties(layers: &[Layer], node: usize) -> impl Iterator<Item = (usize, f64)> {
    layers.iter().flat_map(move |layer| {
        let factor = layer.weight * layer.sign.factor();
        layer
            .graph
            .row(node)
            .map(move |(other, weight)| (other as usize, factor * weight))
    })
}

/// In breadth-first order, puts each node where its placed neighbours want it most; on a tie, in
/// the smallest cluster. Returns `None` if that leaves a cluster empty.
pub(super) fn spread_labels(layers: &[Layer], k: usize) -> Option<Vec<u32>> {
    let n = layers[0].degrees.len();
    let (mut labels, mut seen) = (vec![UNASSIGNED; n], vec![false; n]);
    let (mut sizes, mut votes, mut queue) = (vec![0usize; k], vec![0.0; k], VecDeque::new());
    for first in 0..n {
        queue.extend((!std::mem::replace(&mut seen[first], true)).then_some(first));
        while let Some(node) = queue.pop_front() {
            votes.fill(0.0);
            for (other, weight) in ties(layers, node) {
                if let Some(vote) = votes.get_mut(labels[other] as usize) {
                    *vote += weight;
                } else if !std::mem::replace(&mut seen[other], true) {
                    queue.push_back(other);
                }
            }
            let best =
                (0..k).min_by(|&a, &b| votes[b].total_cmp(&votes[a]).then(sizes[a].cmp(&sizes[b])));
            labels[node] = best.expect("there is a cluster") as u32;
            sizes[labels[node] as usize] += 1;
        }
    }
    (!sizes.contains(&0)).then_some(labels)
}

/// The weight of the friends that `labels` part, and of the foes that they join.
pub(super) fn frustration(layers: &[Layer], labels: &[u32]) -> f64 {
    let broken = |node: usize| {
        ties(layers, node)
            .filter(move |&(other, weight)| (labels[other] == labels[node]) != (weight > 0.0))
    };
    (0..labels.len())
        .flat_map(broken)
        .map(|tie| tie.1.abs())
        .sum()
}
