//! Whether labels leave enough doubt for the mean field to be worth its sweeps.

use super::multilevel::Level;
use crate::graph::{Accumulator, Csr};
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
pub(super) fn is_settled(graph: &Csr<f32>, labels: &[u32], k: usize) -> bool {
    let mut links = Accumulator::new(k);
    let is_contested = |&node: &usize| {
        links.extend(
            graph
                .row(node)
                .map(|(j, weight)| (labels[j as usize], weight.into())),
        );
        let (mut own, mut rival) = (0.0, 0.0f64);
        links.drain(|cluster, link| match cluster == labels[node] {
            true => own = link,
            false => rival = rival.max(link),
        });
        rival > RIVAL * own
    };
    let sample = (0..SAMPLE as u64).map(|at| derive_seed(0, at) as usize % labels.len());
    labels.len() > SAMPLE && sample.filter(is_contested).nth(MOST_CONTESTED).is_none()
}

#[test]
fn only_clear_clusters_are_settled() {
    let settled = |mixing: f64, wrong: usize| {
        let planted = crate::generate::Planted::new(10_000, 50).degree(30.0);
        let (graph, truth) = planted.mixing(mixing).graph().unwrap();
        let mut labels = truth.labels().to_vec();
        labels[..wrong]
            .iter_mut()
            .for_each(|label| *label = (*label + 1) % 50);
        is_settled(&graph.csr().rounded(), &labels, 50)
    };
    assert!(settled(0.4, 0) && !settled(0.4, 50) && !settled(0.8, 0));
}
