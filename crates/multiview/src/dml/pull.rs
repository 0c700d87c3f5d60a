//! The pull on every edge: from the edge itself, from common neighbours and from exclusive ones.
//!
//! For a target `v`, one pass over the panels of its neighbours leaves in a dense array how like
//! `v` each node two steps away is. A second pass over the same panels reads off the pull of each
//! neighbour. Every likeness is thus computed once, and no pair is ever stored.

use partita_core::toolkit::{Csr, prefetch, report};
use partita_core::{Monitor, Result, Stage};
use rayon::prelude::*;

use super::Rule;
use super::topology::Topology;

/// The neighbours through which each node passes on influence.
pub(super) struct Panels {
    offsets: Vec<usize>,
    /// Their arcs in the union.
    arcs: Vec<usize>,
    nodes: Vec<u32>,
    /// The fused strength of each arc, and its force.
    strengths: Vec<f64>,
    forces: Vec<f64>,
}

/// What a target needs to know of another node, in half a cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Slot {
    likeness: f64,
    /// The sum of the node's fused strengths.
    total: f64,
    /// The chance that a random unit of force ends at the node.
    popularity: f64,
    /// The target for which `likeness` holds, so that nothing needs clearing.
    target: u32,
    exclusive: bool,
}

impl Panels {
    pub(super) fn new(topology: &Topology, (offsets, arcs): (Vec<usize>, Vec<usize>)) -> Self {
        let nodes = arcs
            .iter()
            .map(|&arc| topology.union.columns()[arc])
            .collect();
        Self {
            offsets,
            arcs,
            nodes,
            strengths: Vec::new(),
            forces: Vec::new(),
        }
    }

    /// Returns, at each arc `(v, u)` of the union, the pull of `u` towards `v`. Targets that are
    /// not `active` are skipped.
    pub(super) fn pulls(
        &mut self,
        topology: &Topology,
        rule: Rule,
        [fused, forces]: [&Csr; 2],
        active: impl Fn(usize) -> bool + Sync,
        (monitor, sweep): (Monitor<'_>, usize),
    ) -> Result<Csr> {
        for (packed, source) in [(&mut self.strengths, fused), (&mut self.forces, forces)] {
            self.arcs
                .par_iter()
                .with_min_len(1 << 14)
                .map(|&arc| source.values()[arc])
                .collect_into_vec(packed);
        }
        let blank = |total| Slot {
            likeness: 0.0,
            total,
            popularity: 0.0,
            target: u32::MAX,
            exclusive: true,
        };
        let mut slots: Vec<Slot> = fused.row_sums().into_iter().map(blank).collect();
        let all_force = self.forces.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        self.nodes
            .iter()
            .zip(&self.forces)
            .for_each(|(&x, force)| slots[x as usize].popularity += force / all_force);

        let cancelled = std::sync::atomic::AtomicBool::new(false);
        let pulls = fused.refill(
            || slots.clone(),
            |slots, v, out| {
                use std::sync::atomic::Ordering::Relaxed;
                if v % 1024 == 0 && report(monitor, Stage::Dynamics, sweep).is_err() {
                    cancelled.store(true, Relaxed);
                }
                if cancelled.load(Relaxed) || !active(v) {
                    return;
                }
                // The direct influence. These loads miss the cache, and are started first.
                out.iter_mut()
                    .zip(&topology.reverse[fused.span(v)])
                    .for_each(|(out, &arc)| *out = forces.values()[arc]);
                let expected = self.spread_likeness(fused, v, slots);
                let own = &mut slots[v];
                match rule {
                    Rule::Adaptive => {
                        own.likeness = expected;
                        self.add_indirect(fused.columns_of(v), slots, out, |slot| {
                            slot.likeness - expected
                        });
                    }
                    Rule::Attractor(cohesion) => {
                        (own.likeness, own.exclusive) = (0.0, false);
                        let repelled =
                            |slot: &Slot| f64::from(slot.exclusive & (slot.likeness < cohesion));
                        self.add_indirect(fused.columns_of(v), slots, out, |slot| {
                            slot.likeness - repelled(slot) * cohesion
                        });
                    }
                }
            },
        );
        if cancelled.into_inner() {
            Err(partita_core::Error::Cancelled)
        } else {
            Ok(pulls)
        }
    }

    fn span(&self, u: u32) -> std::ops::Range<usize> {
        self.offsets[u as usize]..self.offsets[u as usize + 1]
    }

    /// Fills in how like `v` the nodes near it are, and returns how like it a random node is.
    fn spread_likeness(&self, fused: &Csr, v: usize, slots: &mut [Slot]) -> f64 {
        let (target, own_total) = (v as u32, slots[v].total + f64::MIN_POSITIVE);
        let mut expected = 0.0;
        let neighbors = fused.columns_of(v);
        for (at, (y, link)) in fused.row(v).enumerate() {
            let soon = neighbors.get(at + 2).map_or(0..0, |&soon| self.span(soon));
            for entry in soon.take(64).step_by(8) {
                prefetch(&self.nodes, entry);
                prefetch(&self.strengths, entry);
                prefetch(&self.forces, entry);
            }
            let mut part = 0.0;
            for (&x, strength) in self.nodes[self.span(y)]
                .iter()
                .zip(&self.strengths[self.span(y)])
            {
                let slot = &mut slots[x as usize];
                let term = (link + strength) / (own_total + slot.total);
                part += slot.popularity * term;
                slot.likeness = slot.likeness * f64::from(slot.target == target) + term;
                (slot.target, slot.exclusive) = (target, true);
            }
            expected += part;
        }
        // A neighbour is as like `v` as their edge is strong, and `v` itself does not count.
        for (x, strength) in fused.row(v).chain([(target, 0.0)]) {
            let slot = &mut slots[x as usize];
            expected +=
                slot.popularity * (strength - slot.likeness * f64::from(slot.target == target));
            (slot.likeness, slot.target, slot.exclusive) = (strength, target, false);
        }
        expected
    }

    fn add_indirect(
        &self,
        neighbors: &[u32],
        slots: &[Slot],
        pulls: &mut [f64],
        influence: impl Fn(&Slot) -> f64,
    ) {
        for (pull, &u) in pulls.iter_mut().zip(neighbors) {
            let panel = self.nodes[self.span(u)]
                .iter()
                .zip(&self.forces[self.span(u)]);
            *pull += panel
                .map(|(&x, force)| force * influence(&slots[x as usize]))
                .sum::<f64>();
        }
    }
}
