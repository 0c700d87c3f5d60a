//! The pull on every edge: from the edge itself, from common neighbours and from exclusive ones.
//!
//! For a target `v`, one pass over the panels of its neighbours leaves in a dense array how like
//! `v` each node two steps away is. A second pass over the same panels reads off the pull of each
//! neighbour. Every likeness is thus computed once, and no pair is ever stored.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use partita_core::toolkit::{Csr, LOOKAHEAD, prefetch, prefetch_all, report, reserved, zeroed};
use partita_core::{Error, Monitor, Real, Result, Stage};
use rayon::prelude::*;

use super::Rule;
use super::topology::Topology;

/// Set in [`Slot::target`] for the target and its neighbours. No node's number reaches it.
const ADJACENT: u32 = 1 << 31;

/// More slots come mostly from beyond the second-level cache.
const CACHED_BYTES: usize = 2 << 20;

/// The first request for a panel waits for its address to be translated. So many are made together,
/// so that they wait together.
pub(super) const BURST: usize = 16;

/// The neighbours through which each node passes on influence, in precision `T`.
pub(super) struct Panels<T> {
    offsets: Vec<usize>,
    /// Their arcs in the union.
    arcs: Vec<usize>,
    members: Vec<Member<T>>,
}

/// One neighbour in a panel, with the fused strength and the force of the arc to it.
#[derive(Clone, Copy)]
struct Member<T> {
    node: u32,
    strength: T,
    force: T,
}

/// What a target needs to know of another node.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Slot<T> {
    likeness: T,
    /// The sum of the node's fused strengths.
    total: T,
    /// The chance that a random unit of force ends at the node.
    popularity: T,
    /// The target for which `likeness` holds, so that nothing needs clearing.
    target: u32,
}

impl<T: Real> Slot<T> {
    #[inline(always)]
    fn likeness_to(&self, target: u32) -> T {
        self.likeness.masked(self.target == target)
    }
}

impl<T: Real> Panels<T> {
    pub(super) fn new((offsets, arcs): (Vec<usize>, Vec<usize>)) -> Self {
        Self {
            offsets,
            members: reserved(arcs.len()),
            arcs,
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
        let member = |&arc: &usize| Member {
            node: fused.columns()[arc],
            strength: T::from_f64(fused.values()[arc]),
            force: T::from_f64(forces.values()[arc]),
        };
        self.arcs
            .par_iter()
            .with_min_len(1 << 14)
            .map(member)
            .collect_into_vec(&mut self.members);
        let mut attracted = zeroed::<f64>(fused.row_count());
        for (at, member) in self.members.iter().enumerate() {
            prefetch(
                &attracted,
                self.members
                    .get(at + LOOKAHEAD)
                    .map_or(0, |soon| soon.node as usize),
            );
            attracted[member.node as usize] += member.force.to_f64();
        }
        let all_force = attracted.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        // The least total keeps two nodes without any strength from dividing 0 by 0.
        let blank = |(total, force): (f64, f64)| Slot {
            likeness: T::default(),
            total: T::from_f64(total.max(1e-30)),
            popularity: T::from_f64(force / all_force),
            target: u32::MAX,
        };
        let slots: Vec<Slot<T>> = fused
            .row_sums()
            .into_iter()
            .zip(attracted)
            .map(blank)
            .collect();

        let cancelled = AtomicBool::new(false);
        let copy = || {
            let mut copy = reserved(slots.len());
            copy.extend_from_slice(&slots);
            copy
        };
        let pulls = fused.refill(copy, |slots, v, out| {
            if v % 256 == 0 && report(monitor, Stage::Dynamics, sweep).is_err() {
                cancelled.store(true, Relaxed);
            }
            if cancelled.load(Relaxed) || !active(v) {
                return;
            }
            let reverse = &topology.reverse[fused.span(v)];
            reverse
                .iter()
                .for_each(|&arc| prefetch(forces.values(), arc));
            let expected = self.spread_likeness(fused, v, slots);
            // The direct influence.
            out.iter_mut()
                .zip(reverse)
                .for_each(|(out, &arc)| *out = forces.values()[arc]);
            match rule {
                Rule::Adaptive => {
                    slots[v].likeness = expected;
                    self.add_indirect(fused.columns_of(v), slots, out, |slot| {
                        slot.likeness - expected
                    });
                }
                Rule::Attractor(cohesion) => {
                    let repelled = |slot: &Slot<T>| {
                        f64::from((slot.target < ADJACENT) & (slot.likeness.to_f64() < cohesion))
                    };
                    self.add_indirect(fused.columns_of(v), slots, out, |slot| {
                        slot.likeness - T::from_f64(repelled(slot) * cohesion)
                    });
                }
            }
        });
        if cancelled.into_inner() {
            Err(Error::Cancelled)
        } else {
            Ok(pulls)
        }
    }

    fn panel(&self, u: u32) -> &[Member<T>] {
        &self.members[self.offsets[u as usize]..self.offsets[u as usize + 1]]
    }

    /// Fills in how like `v` the nodes near it are, and returns how like it a random node is.
    fn spread_likeness(&self, fused: &Csr, v: usize, slots: &mut [Slot<T>]) -> T {
        let (target, own_total, mut expected) = (v as u32, slots[v].total, 0.0);
        let is_large = size_of_val(slots) > CACHED_BYTES;
        for (arc, (y, link)) in fused.span(v).zip(fused.row(v)) {
            // These reach into the next targets' rows.
            let ahead = |arcs: usize| fused.columns().get(arc + arcs).copied().unwrap_or(0);
            if arc % BURST == 0 {
                for arcs in BURST..2 * BURST {
                    prefetch(&self.offsets, ahead(arcs + BURST) as usize);
                    prefetch(self.panel(ahead(arcs)), 0);
                }
            }
            prefetch_all(self.panel(ahead(8)));
            prefetch(slots, y as usize);

            if is_large {
                self.panel(ahead(3))
                    .iter()
                    .for_each(|soon| prefetch(slots, soon.node as usize));
            }

            let (link, mut part) = (T::from_f64(link), T::default());
            for member in self.panel(y) {
                let slot = &mut slots[member.node as usize];
                let term = (link + member.strength) / (own_total + slot.total);
                part += slot.popularity * term;
                (slot.likeness, slot.target) = (slot.likeness_to(target) + term, target);
            }
            expected += part.to_f64();
        }
        // A neighbour is as like `v` as their edge is strong, and `v` itself does not count.
        for (x, strength) in fused.row(v).chain([(target, 0.0)]) {
            let (slot, strength) = (&mut slots[x as usize], T::from_f64(strength));
            expected += (slot.popularity * (strength - slot.likeness_to(target))).to_f64();
            (slot.likeness, slot.target) = (strength, target | ADJACENT);
        }
        T::from_f64(expected)
    }

    fn add_indirect(
        &self,
        neighbors: &[u32],
        slots: &[Slot<T>],
        pulls: &mut [f64],
        influence: impl Fn(&Slot<T>) -> T,
    ) {
        for (pull, &u) in pulls.iter_mut().zip(neighbors) {
            let terms = self
                .panel(u)
                .iter()
                .map(|member| member.force * influence(&slots[member.node as usize]));
            *pull += terms.fold(T::default(), |sum, term| sum + term).to_f64();
        }
    }
}
