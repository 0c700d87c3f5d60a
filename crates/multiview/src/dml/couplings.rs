//! How far each two views agree at each node.

use partita_core::Real;
use partita_core::toolkit::{Balance, Csr, prefetch};
use rayon::prelude::*;

use super::topology::Topology;

/// What a view keeps of its say at a node where no other view agrees with it.
const RELIABILITY_FLOOR: f64 = 0.02;

/// Nodes in one piece of parallel work.
const PIECE: usize = 256;

/// A number from 0 to 1 for each node and pair of views; 0 unless both link the node.
#[derive(Clone, Debug)]
pub(super) struct Couplings<T = f64> {
    values: Vec<T>,
    pairs: usize,
}

fn pair(a: usize, b: usize) -> usize {
    a.max(b) * (a.max(b) - 1) / 2 + a.min(b)
}

impl<T: Real> Couplings<T> {
    /// The Jaccard similarity of each node's neighbourhoods.
    pub(super) fn new(topology: &Topology) -> Self {
        let views = topology.views.len();
        let pairs = views * (views - 1) / 2;
        let none = Self {
            values: vec![T::default(); topology.node_count() * pairs],
            pairs,
        };
        let ones: Vec<Csr<T>> = topology
            .views
            .iter()
            .map(|view| view.layer.graph.map(|_, _, _| T::from_f64(1.0)))
            .collect();
        none.revise(topology, &ones, |_, own, _| own).0
    }

    pub(super) fn get(&self, u: usize, a: usize, b: usize) -> f64 {
        self.values[u * self.pairs + pair(a, b)].to_f64()
    }

    pub(super) fn widened(self) -> Couplings {
        Couplings {
            values: self.values.into_iter().map(T::to_f64).collect(),
            pairs: self.pairs,
        }
    }

    /// Moves each coupling by the share `rate` towards the mean of what the node's own edges and
    /// its neighbours' couplings say. Returns the mean change too.
    pub(super) fn updated(
        &self,
        topology: &Topology,
        strengths: &[Csr<T>],
        rate: f64,
    ) -> (Self, f64) {
        self.revise(topology, strengths, |old, own, near| {
            old + rate * (own.midpoint(near) - old)
        })
    }

    fn revise(
        &self,
        topology: &Topology,
        strengths: &[Csr<T>],
        combine: impl Fn(f64, f64, f64) -> f64 + Sync,
    ) -> (Self, f64) {
        let (mut values, pairs) = (self.values.clone(), self.pairs.max(1));
        let revise_piece = |(piece, couplings): (usize, &mut [T])| {
            let (mut by_slot, mut change, mut count) = (Vec::new(), 0.0, 0);
            for (u, couplings) in (piece * PIECE..).zip(couplings.chunks_mut(pairs)) {
                by_slot.resize(
                    by_slot.len().max(topology.union.span(u).len()),
                    T::default(),
                );
                for (view, strengths) in topology.views.iter().zip(strengths) {
                    view.request_after(u, strengths);
                }
                let is_present = |&a: &usize| topology.views[a].degree(u) > 0;
                let own_arcs =
                    |a: usize| topology.views[a].slots_of(u).zip(strengths[a].values_of(u));
                for a in (1..strengths.len()).filter(is_present) {
                    own_arcs(a).for_each(|(slot, &strength)| by_slot[slot] = strength);
                    for b in (0..a).filter(is_present) {
                        let lesser = |(slot, &strength): (usize, &T)| {
                            if strength < by_slot[slot] {
                                strength
                            } else {
                                by_slot[slot]
                            }
                            .to_f64()
                        };
                        let least: f64 = own_arcs(b).map(lesser).sum();
                        let [total, near] =
                            self.around(u, [&strengths[a], &strengths[b]], pair(a, b));
                        if total > 0.0 {
                            let old = couplings[pair(a, b)].to_f64();
                            let new = combine(old, least / (total - least), near / total).min(1.0);
                            couplings[pair(a, b)] = T::from_f64(new);
                            change += (new - old).abs();
                        }
                        count += 1;
                    }
                    own_arcs(a).for_each(|(slot, _)| by_slot[slot] = T::default());
                }
            }
            (change, count)
        };
        let pieces = values.par_chunks_mut(PIECE * pairs).finely().enumerate();
        let changes: Vec<(f64, usize)> = pieces.map(revise_piece).collect();
        let count: usize = changes.iter().map(|change| change.1).sum();
        (
            Self { values, ..*self },
            changes.iter().map(|change| change.0).sum::<f64>() / count.max(1) as f64,
        )
    }

    /// The strengths of `u` in two views added up: plainly, and each times that neighbour's coupling.
    #[inline(always)]
    fn around(&self, u: usize, views: [&Csr<T>; 2], pair: usize) -> [f64; 2] {
        let (values, mut total, mut near) = (&self.values[pair..], 0.0, 0.0);
        for view in views {
            for (arc, (x, strength)) in view.span(u).zip(view.row(u)) {
                prefetch(values, view.column_ahead(arc) * self.pairs);
                total += strength.to_f64();
                near += (strength * values[x as usize * self.pairs]).to_f64();
            }
        }
        [total, near]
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
