//! Moving single nodes of a level: one after the other or, on a large level, in parallel waves.

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;

use super::level::{Clustering, Level, Order};
use super::links::Links;
use super::objective::{Mass, Objective};
use crate::Result;
use crate::fit::{Monitor, Stage, report};

use crate::graph::CACHED_LABELS;
use crate::kernel::prefetch;

/// Gains below this are rounding errors.
const LEAST_GAIN: f64 = 1e-15;
/// Waves in a sweep. The runs of one wave do not see each other's moves, so there must be many.
const WAVES: usize = 32;
/// The fewest nodes, and entries, for which waves pay.
const WAVE_NODES: usize = 2048;
const WAVE_ENTRIES: usize = 200_000;
/// Stands for a cluster that is yet to be founded.
const NEW_CLUSTER: u32 = u32::MAX;

/// A node's better cluster, with its links to the old one and to that.
#[derive(Clone, Copy)]
struct Move {
    node: u32,
    to: u32,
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
        let workers = if in_waves {
            rayon::current_num_threads()
        } else {
            1
        };
        let scratch = Vec::from_iter((0..workers).map(|_| Mutex::new(Links::new(room))));

        for sweep in 0..max_sweeps {
            let mut moved = 0;
            for wave in runs.chunks(runs.len().div_ceil(WAVES).max(1)) {
                report(monitor, Stage::Multilevel, sweep)?;
                moved += match in_waves {
                    true => {
                        self.move_together(objective, clustering, &mut awake, wave, &scratch, room)
                    }
                    false => self.move_in_turn(
                        objective,
                        clustering,
                        &mut awake,
                        wave,
                        &mut scratch[0].lock().expect("nothing panics"),
                        room,
                    ),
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
                    &clustering.clusters,
                    i,
                    |j| clustering.labels[j],
                    links,
                )
            {
                self.apply(step, clustering, room);
                self.unsettled(i, step.to, links, |j, wake| awake[j as usize] |= wake);
                moved += 1;
            }
        }
        moved
    }

    /// Each run sees its own moves, and the rest of the graph as it was before the wave. The result
    /// thus does not depend on the number of threads.
    fn move_together(
        &self,
        objective: impl Objective,
        clustering: &mut Clustering,
        awake: &mut [bool],
        runs: &[Range<usize>],
        scratch: &[Mutex<Links>],
        room: usize,
    ) -> usize {
        let Clustering { labels, clusters } = &*clustering;
        let plan = |run: &Range<usize>| {
            let links = &mut scratch[rayon::current_thread_index().unwrap_or(0) % scratch.len()]
                .lock()
                .expect("nothing panics");
            let (mut own, mut steps, mut woken) =
                (labels[run.clone()].to_vec(), Vec::new(), Vec::new());
            let label =
                |own: &[u32], j: usize| *own.get(j.wrapping_sub(run.start)).unwrap_or(&labels[j]);
            for i in run.clone().filter(|&i| awake[i]) {
                self.look_ahead(i, labels, clusters, links);
                if let Some(step) =
                    self.best_move(objective, clusters, i, |j| label(&own, j), links)
                {
                    if step.to != NEW_CLUSTER {
                        own[i - run.start] = step.to;
                    }
                    steps.push(step);
                    let mut count = woken.len();
                    woken.resize(count + self.graph.span(i).len() + 1, 0);
                    self.unsettled(i, step.to, links, |j, wake| {
                        woken[count] = j;
                        count += usize::from(wake);
                    });
                    woken.truncate(count);
                }
            }
            (steps, woken)
        };
        let plans: Vec<(Vec<Move>, Vec<u32>)> = runs.par_iter().map(plan).collect();
        runs.iter().for_each(|run| awake[run.clone()].fill(false));
        rayon::join(
            || {
                plans
                    .iter()
                    .flat_map(|plan| &plan.0)
                    .for_each(|&step| self.apply(step, clustering, room))
            },
            || {
                plans
                    .iter()
                    .for_each(|plan| plan.1.iter().for_each(|&j| awake[j as usize] = true))
            },
        );
        plans.iter().map(|plan| plan.0.len()).sum()
    }

    /// Requests what the next nodes will need, once the level has outgrown the caches.
    #[inline(always)]
    fn look_ahead(&self, i: usize, labels: &[u32], clusters: &[Mass], links: &Links) {
        if labels.len() <= CACHED_LABELS || i + 2 >= labels.len() {
            return;
        }
        self.graph
            .columns_of(i + 2)
            .iter()
            .for_each(|&j| prefetch(labels, j as usize));
        if clusters.len() > CACHED_LABELS / 4 {
            for &j in self.graph.columns_of(i + 1) {
                prefetch(clusters, labels[j as usize] as usize);
                links.request(labels[j as usize]);
            }
        }
    }

    /// The move of node `i` that gains most, if any does.
    #[inline(always)]
    fn best_move<O: Objective>(
        &self,
        objective: O,
        clusters: &[Mass],
        i: usize,
        label: impl Fn(usize) -> u32,
        links: &mut Links,
    ) -> Option<Move> {
        let (node, own) = (self.nodes[i], label(i));
        if !O::FREE_COUNT && clusters[own as usize].size == node.size {
            return None;
        }
        links.gather(
            self.graph
                .row(i)
                .map(|(j, weight)| (label(j as usize), weight)),
        );
        let inside = links.get(own);
        let staying = objective.gain(clusters[own as usize].without(node, inside), node, inside);
        let least = staying + LEAST_GAIN + 1e-12 * staying.abs();
        // A cluster of its own gains 0.
        let leaves = O::FREE_COUNT && least < 0.0;
        let (to, link) = links.take_best(own, if leaves { 0.0 } else { least }, |other, link| {
            objective.gain(clusters[other as usize], node, link)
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
    fn apply(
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

    /// Tells `visit` of each neighbour of `i`, whose `links` were just gathered, and whether it is
    /// outside the cluster `own`.
    #[inline(always)]
    fn unsettled(&self, i: usize, own: u32, links: &Links, mut visit: impl FnMut(u32, bool)) {
        for (&j, &cluster) in self.graph.columns_of(i).iter().zip(links.clusters()) {
            visit(j, cluster != own);
        }
    }
}
