//! Whether labels leave enough doubt for the mean field to be worth its sweeps.

use std::ops::Range;

use super::multilevel::Level;
use crate::graph::{Accumulator, Csr};
use crate::kernel::{map_chunks, prefetch};
use crate::random::derive_seed;

/// Where borders are thin, a node with less of its weight outside its cluster stays there.
const TORN: f64 = 0.25;
/// With a smaller share of such nodes, the search has left next to nothing to correct.
const WORTH_MOVING: f64 = 0.005;

/// A cluster with less than this share of the weight to a node's own is no rival for it.
const RIVAL: f64 = 0.8;
/// The nodes that are sampled, of which one in a thousand may have a rival: the sweeps' own tolerance.
const SAMPLE: usize = 8000;
const MOST_CONTESTED: usize = SAMPLE / 1000;

/// Whether enough nodes lie on the borders that a search has drawn.
pub(super) fn can_move(level: &Level, labels: &[u32]) -> bool {
    let outward = level.outward(labels).into_iter().zip(&level.nodes);
    let torn = outward.filter(|(weight, node)| *weight > TORN * node.volume);
    torn.count() as f64 >= WORTH_MOVING * labels.len() as f64
}

/// Whether next to no node of a large graph has a rival for its cluster, however many edges stray.
pub(super) fn is_settled(graph: &Csr, labels: &[u32], k: usize) -> bool {
    let is_contested = |links: &mut Accumulator, node: usize| {
        links.extend(
            graph
                .row(node)
                .map(|(j, weight)| (labels[j as usize], weight)),
        );
        let (mut own, mut rival) = (0.0, 0.0f64);
        links.drain(|cluster, link| match cluster == labels[node] {
            true => own = link,
            false => rival = rival.max(link),
        });
        rival > RIVAL * own
    };
    let node = |at: usize| derive_seed(0, at as u64) as usize % labels.len();
    let contested = |part: Range<usize>| {
        let mut links = Accumulator::new(k);
        let found = part.filter(|&at| {
            graph.prefetch_row(node(at + 4));
            graph
                .columns_of(node(at + 1))
                .iter()
                .for_each(|&j| prefetch(labels, j as usize));
            is_contested(&mut links, node(at))
        });
        found.take(MOST_CONTESTED + 1).count()
    };
    // On fewer nodes, a sweep costs little more than the sample.
    labels.len() > 4 * SAMPLE
        && map_chunks(SAMPLE, SAMPLE / 8, contested)
            .iter()
            .sum::<usize>()
            <= MOST_CONTESTED
}

#[test]
fn only_clear_clusters_are_settled() {
    let settled = |mixing: f64, wrong: usize| {
        let planted = crate::generate::Planted::new(33_000, 50).degree(30.0);
        let (graph, truth) = planted.mixing(mixing).graph().unwrap();
        let mut labels = truth.labels().to_vec();
        labels[..wrong]
            .iter_mut()
            .for_each(|label| *label = (*label + 1) % 50);
        is_settled(graph.csr(), &labels, 50)
    };
    assert!(settled(0.4, 0) && !settled(0.4, 160) && !settled(0.8, 0));
}
