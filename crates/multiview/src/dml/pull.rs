//! The pull on every edge: from the edge itself, from common neighbours and from exclusive ones.
//!
//! The likeness of the ends of a lone path follows from that path alone, so each node sums those
//! that cross it within its own row, sixteen targets at a time. For the shared paths of a target,
//! one pass leaves in a dense array how like it each end is, and a second reads off the pulls. No
//! pair is ever stored.

use partita_core::toolkit::{
    Csr, LOOKAHEAD, Lanes, prefetch, prefetch_all, reserved, vectorized, zeroed,
};
use partita_core::{LANES, Monitor, Real, Result, Row, Stage};
use rayon::prelude::*;

use super::Rule;
use super::panels::{Panels, Paths, visit_targets};
use super::topology::{CACHED_BYTES, Topology};

/// Set in [`Slot::target`] for the target and its neighbours. No node's number reaches it.
const ADJACENT: u32 = 1 << 31;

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

/// One thread's memory.
struct Workspace<T> {
    slots: Vec<Slot<T>>,
    /// Of the target at hand, and of the next, whose memory is requested meanwhile.
    paths: [Paths; 2],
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
        [fused, forces]: [&Csr; 2],
        active: impl Fn(usize) -> bool + Sync + Send,
        (monitor, sweep): (Monitor<'_>, usize),
        pulls: &mut [f64],
    ) -> Result<()> {
        let member = |&arc: &usize| Member {
            node: fused.columns()[arc],
            strength: T::from_f64(fused.values()[arc]),
            force: T::from_f64(forces.values()[arc]),
        };
        let members = self
            .panels
            .arcs
            .par_iter()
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
            Workspace {
                slots: copy,
                paths: Default::default(),
            }
        };
        visit_targets(
            fused,
            pulls,
            progress,
            workspace,
            |work, v, out| match active(v) {
                true => self.pull_towards(fused, v, work, out),
                false => out.fill(0.0),
            },
        )
    }

    fn blank_slots(&self, fused: &Csr) -> Vec<Slot<T>> {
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
        [fused, forces]: [&Csr; 2],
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
                links.0[lane] = T::from_f64(fused.values()[arc]);
                totals.0[lane] = slots[fused.columns()[arc] as usize].total;
                let mask = self.panels.lone[arc];
                (masks[0][lane], masks[1][lane]) = (mask as u32, (mask >> 32) as u32);
            }
            let (links, totals) = (Lanes::load(simd, &links), Lanes::load(simd, &totals));
            let (zero, bound) = (
                Lanes::zero(simd),
                Lanes::splat(simd, T::from_f64(repelled_below)),
            );
            let mut sums = [zero; 3];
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
                    pull.0[lane] + T::from_f64(*direct),
                    force.0[lane],
                    expected.0[lane],
                    T::default(),
                ];
            }
        });
    }

    /// Lists the shared paths from `v`, and requests what its arcs will need.
    fn prepare(&self, fused: &Csr, v: usize, slots: &[Slot<T>], paths: &mut Paths) {
        prefetch_all(fused.values_of(v));
        for (arc, &u) in fused.span(v).zip(fused.columns_of(v)) {
            prefetch(&self.lone_sums, self.topology.reverse[arc]);
            prefetch(slots, u as usize);
        }
        vectorized!(|_simd| self.panels.list_shared(fused, v, paths));
        paths
            .whole
            .iter()
            .for_each(|(_, panel)| prefetch(&self.members, panel.start));
    }

    fn pull_towards(&self, fused: &Csr, v: usize, work: &mut Workspace<T>, out: &mut [f64]) {
        work.paths.reverse();
        for (paths, target) in work.paths.iter_mut().zip(v..fused.row_count()) {
            if paths.target != Some(target) {
                self.prepare(fused, target, &work.slots, paths);
            }
        }
        let expected = self.spread_likeness(fused, v, work);
        match self.rule {
            Rule::Adaptive => {
                work.slots[v].likeness = expected;
                self.read_pulls(v, expected, work, out, |slot| slot.likeness - expected);
            }
            Rule::Attractor(cohesion) => {
                let cohesion = T::from_f64(cohesion);
                self.read_pulls(v, cohesion, work, out, |slot| {
                    slot.likeness
                        - cohesion.masked((slot.target < ADJACENT) & (slot.likeness < cohesion))
                });
            }
        }
    }

    /// Fills in how like `v` the ends of its shared paths are, and returns how like it a random node is.
    fn spread_likeness(&self, fused: &Csr, v: usize, work: &mut Workspace<T>) -> T {
        let (slots, [paths, next]) = (&mut work.slots[..], &work.paths);
        let (members, links) = (&self.members[..], fused.values_of(v));
        let (target, own_total, mut expected) = (v as u32, slots[v].total, 0.0);
        if size_of_val(slots) > CACHED_BYTES {
            let whole = paths.whole.iter().flat_map(|(_, panel)| panel.clone());
            let ends = whole.chain(paths.single().iter().map(|path| path.1));
            ends.for_each(|end| prefetch(slots, members[end].node as usize));
        }
        let mut follow = |link: T, member: &Member<T>| {
            let slot = &mut slots[member.node as usize];
            let term = (link + member.strength) / (own_total + slot.total);
            (slot.likeness, slot.target) = (slot.likeness_to(target) + term, target);
            slot.popularity * term
        };
        let mut soon = next.whole.iter().map(|(_, panel)| &members[panel.clone()]);
        for (place, panel) in &paths.whole {
            prefetch_all(soon.next().unwrap_or_default());
            let (link, mut part) = (T::from_f64(links[*place]), T::default());
            members[panel.clone()]
                .iter()
                .for_each(|member| part += follow(link, member));
            expected += part.to_f64();
        }
        soon.for_each(prefetch_all);
        let mut soon = next.single().iter().map(|path| path.1);
        for &(place, end) in paths.single() {
            prefetch(members, soon.next().unwrap_or(0));
            expected += follow(T::from_f64(links[place]), &members[end]).to_f64();
        }
        soon.for_each(|end| prefetch(members, end));

        for &arc in &self.topology.reverse[fused.span(v)] {
            expected += self.lone_sums[arc][2].to_f64();
        }
        // A neighbour is as like `v` as their edge is strong, and `v` itself does not count.
        for (x, strength) in fused.row(v).chain([(target, 0.0)]) {
            let (slot, strength) = (&mut slots[x as usize], T::from_f64(strength));
            expected += (slot.popularity * (strength - slot.likeness_to(target))).to_f64();
            (slot.likeness, slot.target) = (strength, target | ADJACENT);
        }
        T::from_f64(expected)
    }

    fn read_pulls(
        &self,
        v: usize,
        cohesion: T,
        work: &Workspace<T>,
        pulls: &mut [f64],
        influence: impl Fn(&Slot<T>) -> T,
    ) {
        let (slots, members, paths) = (&work.slots[..], &self.members[..], &work.paths[0]);
        let add = |sum: T, member: &Member<T>| {
            sum + member.force * influence(&slots[member.node as usize])
        };
        pulls.fill(0.0);
        for (place, panel) in &paths.whole {
            pulls[*place] = members[panel.clone()]
                .iter()
                .fold(T::default(), add)
                .to_f64();
        }
        // Writing each arc's sum again and again is cheaper than a loop for each arc.
        let (mut last, mut sum) = (0, T::default());
        for &(place, end) in paths.single() {
            sum = add(sum.masked(place == last), &members[end]);
            (pulls[place], last) = (sum.to_f64(), place);
        }
        for (pull, &arc) in pulls
            .iter_mut()
            .zip(&self.topology.reverse[self.topology.union.span(v)])
        {
            let [lone, force, ..] = self.lone_sums[arc];
            *pull += (lone - cohesion * force).to_f64();
        }
    }
}
