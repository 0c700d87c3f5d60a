//! How far each two views agree at each node.

use partita_core::toolkit::{Csr, prefetch};
use rayon::prelude::*;

use super::topology::{CACHED_BYTES, Topology};

/// What a view keeps of its say at a node where no other view agrees with it.
const RELIABILITY_FLOOR: f64 = 0.02;

/// A number from 0 to 1 for each node and pair of views; 0 unless both link the node.
#[derive(Clone, Debug)]
pub(super) struct Couplings {
    values: Vec<f64>,
    pairs: usize,
}

fn pair(a: usize, b: usize) -> usize {
    a.max(b) * (a.max(b) - 1) / 2 + a.min(b)
}

impl Couplings {
    /// The Jaccard similarity of each node's neighbourhoods.
    pub(super) fn new(topology: &Topology) -> Self {
        let views = topology.views.len();
        let pairs = views * (views - 1) / 2;
        let none = Self {
            values: vec![0.0; topology.node_count() * pairs],
            pairs,
        };
        let ones: Vec<Csr> = topology
            .views
            .iter()
            .map(|view| view.layer.graph.map(|_, _, _| 1.0))
            .collect();
        none.revise(topology, &ones, |_, own, _| own).0
    }

    pub(super) fn get(&self, u: usize, a: usize, b: usize) -> f64 {
        self.values[u * self.pairs + pair(a, b)]
    }

    /// Moves each coupling by the share `rate` towards the mean of what the node's own edges and
    /// its neighbours' couplings say. Returns the mean change too.
    pub(super) fn updated(&self, topology: &Topology, strengths: &[Csr], rate: f64) -> (Self, f64) {
        self.revise(topology, strengths, |old, own, near| {
            old + rate * (own.midpoint(near) - old)
        })
    }

    fn revise(
        &self,
        topology: &Topology,
        strengths: &[Csr],
        combine: impl Fn(f64, f64, f64) -> f64 + Sync,
    ) -> (Self, f64) {
        let mut values = self.values.clone();
        let revise_node = |(present, by_slot): &mut (Vec<usize>, Vec<f64>),
                           (u, couplings): (usize, &mut [f64])| {
            if size_of_val(&self.values[..]) > CACHED_BYTES {
                for arc in topology.union.span(u) {
                    prefetch(&self.values, topology.union.column_ahead(arc) * self.pairs);
                }
            }
            present.clear();
            present.extend((0..strengths.len()).filter(|&a| topology.views[a].degree(u) > 0));
            let own_arcs = |a: usize| topology.views[a].slots_of(u).zip(strengths[a].values_of(u));
            by_slot.resize(by_slot.len().max(topology.union.span(u).len()), 0.0);
            let (mut change, mut count) = (0.0, 0);
            for (at, &a) in present.iter().enumerate() {
                own_arcs(a).for_each(|(slot, &strength)| by_slot[slot] = strength);
                for &b in &present[..at] {
                    let least: f64 = own_arcs(b)
                        .map(|(slot, &strength)| {
                            if strength < by_slot[slot] {
                                strength
                            } else {
                                by_slot[slot]
                            }
                        })
                        .sum();
                    let (mut total, mut near) = (0.0, 0.0);
                    for view in [a, b] {
                        for (x, strength) in strengths[view].row(u) {
                            total += strength;
                            near += strength * self.get(x as usize, a, b);
                        }
                    }
                    let coupling = &mut couplings[pair(a, b)];
                    let new = if total > 0.0 {
                        combine(*coupling, least / (total - least), near / total).min(1.0)
                    } else {
                        *coupling
                    };
                    change += (new - std::mem::replace(coupling, new)).abs();
                    count += 1;
                }
                own_arcs(a).for_each(|(slot, _)| by_slot[slot] = 0.0);
            }
            (change, count)
        };
        let nodes = values
            .par_chunks_mut(self.pairs.max(1))
            .enumerate()
            .with_min_len(256);
        let changes: Vec<(f64, usize)> = nodes.map_init(Default::default, revise_node).collect();
        let count: usize = changes.iter().map(|change| change.1).sum();
        (
            Self { values, ..*self },
            changes.iter().map(|change| change.0).sum::<f64>() / count.max(1) as f64,
        )
    }

    /// Writes how far each view is trusted at `u`: 1 for the view that another backs best, and 0
    /// for one that does not link the node.
    pub(super) fn reliabilities(&self, topology: &Topology, u: usize, out: &mut [f64]) {
        for (a, out) in out.iter_mut().enumerate() {
            let backing = (0..topology.views.len())
                .filter(|&b| b != a)
                .map(|b| self.get(u, a, b));
            *out = if topology.views[a].degree(u) > 0 {
                RELIABILITY_FLOOR + backing.fold(0.0, f64::max)
            } else {
                0.0
            };
        }
        let best = out.iter().copied().fold(RELIABILITY_FLOOR, f64::max);
        out.iter_mut().for_each(|reliability| *reliability /= best);
    }
}
