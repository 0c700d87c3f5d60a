//! The pull on every edge: from the edge itself, from common neighbours and from exclusive ones.
//!
//! The likeness of the ends of a lone path follows from that path alone, so each node sums those
//! that cross it within its own row, sixteen targets at a time. For the shared paths of a target,
//! one pass leaves in a dense array how like it each end is, and a second reads off the pulls. No
//! pair is ever stored.

use partita_core::toolkit::{
    Balance, Csr, LOOKAHEAD, Lanes, prefetch, reserved, vectorized, zeroed,
};
use partita_core::{LANES, Monitor, Real, Result, Row, Stage};
use rayon::prelude::*;

use super::Rule;
use super::panels::{Panels, visit_targets};
use super::topology::Topology;

/// Set in [`Slot::target`] for the target and those of its neighbours that have a fan.
/// No node's number reaches it.
const ADJACENT: u32 = 1 << 31;

/// A larger table of the nodes does not stay in the second-level cache beside the members.
const CACHED_BYTES: usize = 256 << 10;

/// How many fans ahead the members are requested. Their slots follow at half the distance.
const FANS_AHEAD: usize = 16;

/// Computes the pulls in precision `T`, in memory that serves all sweeps.
pub(super) struct Puller<'a, T> {
    topology: &'a Topology,
    rule: Rule,
    panels: Panels,
    members: Vec<Member<T>>,
    /// For each arc `(u, v)`, sums over the lone paths from `v` through `u`: the pull before any
    /// cohesion, the force on which that acts, and the likeness weighted by popularity. A fourth
    /// number keeps them within one cache line.
    lone_sums: Vec<[T; 4]>,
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

impl<'a, T: Real> Puller<'a, T> {
    pub(super) fn new(topology: &'a Topology, rule: Rule, panels: Panels) -> Self {
        Self {
            topology,
            rule,
            members: reserved(panels.arcs.len()),
            lone_sums: zeroed(topology.union.entry_count()),
            panels,
        }
    }

    /// Writes, at each arc `(v, u)` of the union, the pull of `u` towards `v`. It is 0 for targets
    /// that are not `active`.
    pub(super) fn pull(
        &mut self,
        [fused, forces]: [&Csr<T>; 2],
        active: impl Fn(usize) -> bool + Sync + Send,
        (monitor, sweep): (Monitor<'_>, usize),
        pulls: &mut [T],
    ) -> Result<()> {
        let member = |&arc: &usize| Member {
            node: fused.columns()[arc],
            strength: fused.values()[arc],
            force: forces.values()[arc],
        };
        let members = self
            .panels
            .arcs
            .par_iter()
            .finely()
            .with_min_len(1 << 14)
            .map(member);
        members.collect_into_vec(&mut self.members);
        let (slots, progress) = (self.blank_slots(fused), (monitor, Stage::Dynamics, sweep));

        let mut sums = std::mem::take(&mut self.lone_sums);
        visit_targets(
            fused,
            &mut sums,
            progress,
            || (),
            |(), u, out| {
                self.sum_lone_paths([fused, forces], &slots, u, out);
            },
        )?;
        self.lone_sums = sums;

        let workspace = || {
            let mut copy = reserved(slots.len());
            copy.extend_from_slice(&slots);
            copy
        };
        visit_targets(
            fused,
            pulls,
            progress,
            workspace,
            |slots, v, out| match active(v) {
                true => vectorized!(|_simd| self.pull_towards(fused, v, slots, out)),
                false => out.fill(T::default()),
            },
        )
    }

    fn blank_slots(&self, fused: &Csr<T>) -> Vec<Slot<T>> {
        let attract = || {
            let mut attracted = zeroed::<f64>(fused.row_count());
            for (at, member) in self.members.iter().enumerate() {
                let soon = self.members.get(at + LOOKAHEAD);
                prefetch(&attracted, soon.map_or(0, |soon| soon.node as usize));
                attracted[member.node as usize] += member.force.to_f64();
            }
            attracted
        };
        let (attracted, totals) = rayon::join(attract, || fused.row_sums());
        let all_force = attracted.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        // The least total keeps two nodes without any strength from dividing 0 by 0.
        let blank = |(total, force): (f64, f64)| Slot {
            likeness: T::default(),
            total: T::from_f64(total.max(1e-30)),
            popularity: T::from_f64(force / all_force),
            target: u32::MAX,
        };
        totals.into_iter().zip(attracted).map(blank).collect()
    }

    fn panel(&self, u: usize) -> &[Member<T>] {
        &self.members[self.panels.span(u)]
    }

    fn sum_lone_paths(
        &self,
        [fused, forces]: [&Csr<T>; 2],
        slots: &[Slot<T>],
        u: usize,
        out: &mut [[T; 4]],
    ) {
        let repelled_below = match self.rule {
            Rule::Adaptive => f64::INFINITY,
            Rule::Attractor(cohesion) => cohesion,
        };
        vectorized!(|simd| for (first, out) in
            fused.span(u).step_by(LANES).zip(out.chunks_mut(LANES))
        {
            let (mut links, mut totals) = (Row::default(), Row::default());
            let mut masks = [[0; LANES]; 2];
            for (lane, arc) in (first..first + out.len()).enumerate() {
                prefetch(slots, fused.column_ahead(arc));
                links.0[lane] = fused.values()[arc];
                totals.0[lane] = slots[fused.columns()[arc] as usize].total;
                let mask = self.panels.lone[arc];
                (masks[0][lane], masks[1][lane]) = (mask as u32, (mask >> 32) as u32);
            }
            let (links, totals) = (Lanes::load(simd, &links), Lanes::load(simd, &totals));
            let (zero, bound) = (
                Lanes::zero(simd),
                Lanes::splat(simd, T::from_f64(repelled_below)),
            );
            // `u` itself is as like a target as their edge is strong.
            let mut sums = [zero, zero, links * Lanes::splat(simd, slots[u].popularity)];
            let halves = masks.iter().zip(self.panel(u).chunks(32));
            for (masks, members) in halves.filter(|half| *half.0 != [0; LANES]) {
                for (bit, member) in members.iter().enumerate() {
                    let end = &slots[member.node as usize];
                    let likeness = (links + Lanes::splat(simd, member.strength))
                        / (totals + Lanes::splat(simd, end.total));
                    let force = Lanes::splat(simd, member.force).where_set(masks, bit);
                    let popularity = Lanes::splat(simd, end.popularity).where_set(masks, bit);
                    sums = [
                        force.mul_add(likeness, sums[0]),
                        sums[1] + likeness.if_less(bound, force, zero),
                        popularity.mul_add(likeness, sums[2]),
                    ];
                }
            }
            let [pull, force, expected] = [sums[0].row(), sums[1].row(), sums[2].row()];
            for (lane, (out, direct)) in out.iter_mut().zip(&forces.values()[first..]).enumerate() {
                *out = [
                    pull.0[lane] + *direct,
                    force.0[lane],
                    expected.0[lane],
                    T::default(),
                ];
            }
        });
    }

    #[inline(always)]
    fn pull_towards(&self, fused: &Csr<T>, v: usize, slots: &mut [Slot<T>], pulls: &mut [T]) {
        let (reverse, arcs) = (&self.topology.reverse[..], fused.span(v));
        let mut expected = self.spread_likeness(fused, v, slots);
        for arc in arcs.clone() {
            prefetch(
                &self.lone_sums,
                reverse.get(arc + LOOKAHEAD / 2).map_or(0, |&soon| soon),
            );
            expected += self.lone_sums[reverse[arc]][2].to_f64();
        }
        let cohesion = T::from_f64(match self.rule {
            Rule::Adaptive => expected,
            Rule::Attractor(cohesion) => cohesion,
        });
        for (pull, &arc) in pulls.iter_mut().zip(&reverse[arcs]) {
            let [lone, force, ..] = self.lone_sums[arc];
            *pull = lone - cohesion * force;
        }
        if self.rule == Rule::Adaptive {
            slots[v].likeness = cohesion;
            self.add_shared(v, pulls, |x| slots[x].likeness - cohesion);
        } else {
            self.add_shared(v, pulls, |x| {
                let Slot {
                    likeness, target, ..
                } = slots[x];
                likeness - cohesion.masked((target < ADJACENT) & (likeness < cohesion))
            });
        }
    }

    /// Fills in how like `v` the ends of its shared paths are, and returns what those that are not
    /// its neighbours add to the likeness of a random node.
    #[inline(always)]
    fn spread_likeness(&self, fused: &Csr<T>, v: usize, slots: &mut [Slot<T>]) -> f64 {
        let (panels, members, links) = (&self.panels, &self.members[..], fused.values_of(v));
        let (target, own_total, mut expected) = (v as u32, slots[v].total, 0.0);
        for at in panels.fans_of(v) {
            self.look_ahead(at, slots);
            let fan = &panels.fans[at];
            let (link, mut part) = (links[fan.place as usize], T::default());
            panels.for_each_end(
                fan,
                members,
                #[inline(always)]
                |member| {
                    let slot = &mut slots[member.node as usize];
                    let term = (link + member.strength) / (own_total + slot.total);
                    (slot.likeness, slot.target) = (slot.likeness_to(target) + term, target);
                    part += slot.popularity * term;
                },
            );
            expected += part.to_f64();
        }
        // A neighbour is as like `v` as their edge is strong, and `v` itself does not count.
        let mut replace = |x: u32, strength: T| {
            let slot = &mut slots[x as usize];
            expected -= (slot.popularity * slot.likeness_to(target)).to_f64();
            (slot.likeness, slot.target) = (strength, target | ADJACENT);
        };
        for fan in &panels.fans[panels.fans_of(v)] {
            replace(fan.neighbor, links[fan.place as usize]);
        }
        replace(target, T::default());
        expected
    }

    /// Requests what the fans soon after the one `at` will need.
    #[inline(always)]
    fn look_ahead(&self, at: usize, slots: &[Slot<T>]) {
        let (panels, members) = (&self.panels, &self.members[..]);
        let Some(later) = panels.fans.get(at + FANS_AHEAD) else {
            return;
        };
        prefetch(&panels.fans, at + 4 * FANS_AHEAD);
        panels.request_ends(later, members);
        prefetch(slots, later.neighbor as usize);
        if size_of_val(slots) > CACHED_BYTES {
            let soon = &panels.fans[at + FANS_AHEAD / 2];
            panels.for_each_end(soon, members, |end| prefetch(slots, end.node as usize));
        }
    }

    /// Adds to each pull the `influence` of the ends of its shared paths.
    #[inline(always)]
    fn add_shared(&self, v: usize, pulls: &mut [T], influence: impl Fn(usize) -> T) {
        for fan in &self.panels.fans[self.panels.fans_of(v)] {
            let mut sum = T::default();
            self.panels.for_each_end(fan, &self.members, |member| {
                sum += member.force * influence(member.node as usize);
            });
            pulls[fan.place as usize] += sum;
        }
    }
}
