//! Moving single nodes of a level.

use std::ops::Range;

use super::level::{Clustering, Level, Order};
use super::links::{Links, Tally};
use super::objective::{Mass, Objective};
use super::waves::Waves;
use crate::Result;
use crate::fit::{Monitor, Stage, report};

/// Gains below this are rounding errors.
const LEAST_GAIN: f64 = 1e-15;
/// Waves in a sweep. The runs of one wave do not see each other's moves, so there must be many.
const WAVES: usize = 32;
/// The fewest nodes, and entries, for which waves pay.
const WAVE_NODES: usize = 2048;
const WAVE_ENTRIES: usize = 200_000;
/// With fewer, a sweep takes some 0.1 ms.
const TINY_ENTRIES: usize = 20_000;
/// Stands for a cluster that is yet to be founded.
pub(super) const NEW_CLUSTER: u32 = u32::MAX;

/// A node's better cluster, with its links to the old one and to that.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub(super) node: u32,
    pub(super) to: u32,
    links: [f64; 2],
}

impl Level {
    /// Moves each awake node to the adjacent cluster that raises the objective most. A visited
    /// node falls asleep, and one that moves wakes its neighbours outside its new cluster.
    pub(super) fn moves<O: Objective>(
        &self,
        objective: O,
        clustering: &mut Clustering,
        mut awake: Vec<bool>,
        order: &Order,
        max_sweeps: usize,
        monitor: Monitor<'_>,
    ) -> Result<()> {
        let (runs, room) = (
            Vec::from_iter(order.runs()),
            clustering.clusters.len() + self.nodes.len(),
        );
        // Simultaneous moves leave the cuts slightly off, which only modularity can bear: its gains
        // need none, and its total, off by about 1%, only steers the passes.
        let in_waves = O::FREE_COUNT
            && self.nodes.len() >= WAVE_NODES
            && self.graph.entry_count() >= WAVE_ENTRIES;
        let mut waves = in_waves.then(|| Waves::new(self, clustering, room));
        let mut links = Links::with_volumes(if in_waves { 0 } else { room }, &[]);
        // The sweep of a tiny level takes no longer than some questions to the monitor would.
        let is_tiny = self.graph.entry_count() < TINY_ENTRIES;
        let per_wave = runs.len().div_ceil(if is_tiny { 1 } else { WAVES }).max(1);

        for sweep in 0..max_sweeps {
            let mut moved = 0;
            for wave in runs.chunks(per_wave) {
                report(monitor, Stage::Multilevel, sweep)?;
                moved += match &mut waves {
                    Some(waves) => waves.run(objective, clustering, &mut awake, wave),
                    None => {
                        self.move_in_turn(objective, clustering, &mut awake, wave, &mut links, room)
                    }
                };
            }
            if moved == 0 {
                break;
            }
        }
        Ok(())
    }

    fn move_in_turn(
        &self,
        objective: impl Objective,
        clustering: &mut Clustering,
        awake: &mut [bool],
        runs: &[Range<usize>],
        links: &mut Links,
        room: usize,
    ) -> usize {
        let mut moved = 0;
        for i in runs.iter().cloned().flatten() {
            if std::mem::take(&mut awake[i])
                && let Some(step) = self.best_move(
                    objective,
                    |cluster, _| clustering.clusters[cluster as usize],
                    i,
                    |j| clustering.labels[j],
                    links,
                )
            {
                self.apply(step, clustering, room);
                self.wake_outsiders(i, step.to, links, awake);
                moved += 1;
            }
        }
        moved
    }

    /// The move of node `i` that gains most, if any does.
    #[inline(always)]
    pub(super) fn best_move<O: Objective>(
        &self,
        objective: O,
        mass: impl Fn(u32, Tally) -> Mass,
        i: usize,
        label: impl Fn(usize) -> u32,
        links: &mut Links,
    ) -> Option<Move> {
        let (node, own) = (self.nodes[i], label(i));
        let home = mass(own, links.get(own));
        if !O::FREE_COUNT && home.size == node.size {
            return None;
        }
        links.gather(
            self.graph
                .row(i)
                .map(|(j, weight)| (label(j as usize), weight)),
        );
        let inside = links.get(own).link;
        let staying = objective.gain(home.without(node, inside), node, inside);
        let least = staying + LEAST_GAIN + 1e-12 * staying.abs();
        // A cluster of its own gains 0.
        let leaves = O::FREE_COUNT && least < 0.0;
        let (to, link) = links.take_best(own, if leaves { 0.0 } else { least }, |other, tally| {
            objective.gain(mass(other, tally), node, tally.link)
        });
        let to = if leaves && to == own { NEW_CLUSTER } else { to };
        (to != own).then_some(Move {
            node: i as u32,
            to,
            links: [inside, link],
        })
    }

    /// There may be `room` clusters at most.
    #[inline(always)]
    pub(super) fn apply(
        &self,
        Move {
            node,
            mut to,
            links,
        }: Move,
        Clustering { labels, clusters }: &mut Clustering,
        room: usize,
    ) {
        if to == NEW_CLUSTER {
            if clusters.len() == room {
                return;
            }
            to = clusters.len() as u32;
            clusters.push(Mass::default());
        }
        let (from, mass) = (
            std::mem::replace(&mut labels[node as usize], to),
            self.nodes[node as usize],
        );
        clusters[from as usize] = clusters[from as usize].without(mass, links[0]);
        clusters[to as usize] = clusters[to as usize].joined(mass, links[1]);
    }

    /// Wakes the neighbours of `i`, whose `links` were just gathered, that are outside the cluster `own`.
    #[inline(always)]
    pub(super) fn wake_outsiders(&self, i: usize, own: u32, links: &Links, awake: &mut [bool]) {
        for (&j, &cluster) in self.graph.columns_of(i).iter().zip(links.clusters()) {
            awake[j as usize] |= cluster != own;
        }
    }
}
