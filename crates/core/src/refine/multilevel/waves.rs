//! Moving the nodes of a large level in parallel waves, to raise modularity.
//!
//! Each run of a wave sees its own moves, and the rest of the graph as it was before the wave. The
//! result thus does not depend on the number of threads. Whatever changes at scattered places, each
//! thread keeps for itself: passing those cache lines between distant cores would eat up the gain.

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;

use super::level::{Clustering, Level};
use super::links::{Links, Tally};
use super::moves::{Move, NEW_CLUSTER};
use super::objective::{Mass, Objective};
use crate::graph::CACHED_LABELS;
use crate::kernel::{Balance, prefetch};

pub(super) struct Waves<'a> {
    level: &'a Level,
    /// The most clusters that there may be.
    room: usize,
    workers: Vec<Mutex<Worker>>,
    /// Each cluster that has changed with its new volume, in order.
    changes: Vec<(u32, f64)>,
}

/// One thread's memory, on cache lines of its own.
#[repr(align(128))]
struct Worker {
    links: Links,
    /// The volumes of the links are those after so many of the changes.
    changes_seen: usize,
    /// The nodes that its moves have woken since their last wave.
    woken: Vec<bool>,
}

impl<'a> Waves<'a> {
    pub(super) fn new(level: &'a Level, clustering: &Clustering, room: usize) -> Self {
        let worker = |_| {
            Mutex::new(Worker {
                links: Links::with_volumes(room, &clustering.clusters),
                changes_seen: 0,
                woken: vec![false; level.nodes.len()],
            })
        };
        let workers = (0..rayon::current_num_threads())
            .into_par_iter()
            .map(worker)
            .collect();
        Self {
            level,
            room,
            workers,
            changes: Vec::new(),
        }
    }

    /// Visits the awake nodes of `runs`, and returns how many moved.
    pub(super) fn run(
        &mut self,
        objective: impl Objective,
        clustering: &mut Clustering,
        awake: &mut [bool],
        runs: &[Range<usize>],
    ) -> usize {
        for worker in &mut self.workers {
            let woken = &mut worker.get_mut().expect("nothing panics").woken;
            for run in runs {
                let nodes = awake[run.clone()].iter_mut().zip(&mut woken[run.clone()]);
                nodes.for_each(|(awake, woken)| *awake |= std::mem::take(woken));
            }
        }
        let plan = |run: &Range<usize>| {
            let thread = rayon::current_thread_index().unwrap_or(0) % self.workers.len();
            let worker = &mut self.workers[thread].lock().expect("nothing panics");
            worker.catch_up(&self.changes);
            worker.plan(self.level, objective, clustering, awake, run.clone())
        };
        let plans: Vec<Vec<Move>> = runs.par_iter().finely().map(plan).collect();
        runs.iter().for_each(|run| awake[run.clone()].fill(false));
        for &step in plans.iter().flatten() {
            let from = clustering.labels[step.node as usize];
            self.level.apply(step, clustering, self.room);
            let changed = [from, clustering.labels[step.node as usize]];
            self.changes.extend(
                changed.map(|cluster| (cluster, clustering.clusters[cluster as usize].volume)),
            );
        }
        plans.iter().map(Vec::len).sum()
    }
}

impl Worker {
    fn catch_up(&mut self, changes: &[(u32, f64)]) {
        for &(cluster, volume) in &changes[self.changes_seen..] {
            *self.links.volume_mut(cluster) = volume;
        }
        self.changes_seen = changes.len();
    }

    fn plan(
        &mut self,
        level: &Level,
        objective: impl Objective,
        clustering: &Clustering,
        awake: &[bool],
        run: Range<usize>,
    ) -> Vec<Move> {
        let labels = &clustering.labels[..];
        let (mut own, mut steps) = (labels[run.clone()].to_vec(), Vec::new());
        for i in run.clone().filter(|&i| awake[i]) {
            self.look_ahead(level, i, clustering);
            // Waves serve modularity only, which reads nothing but the volume.
            let mass = |_, Tally { volume, .. }| Mass {
                volume,
                ..Mass::default()
            };
            let (near, first) = (&own[..], run.start);
            let label = move |j: usize| *near.get(j.wrapping_sub(first)).unwrap_or(&labels[j]);
            if let Some(step) = level.best_move(objective, mass, i, label, &mut self.links) {
                if step.to != NEW_CLUSTER {
                    own[i - run.start] = step.to;
                }
                steps.push(step);
                level.wake_outsiders(i, step.to, &self.links, &mut self.woken);
            }
        }
        steps
    }

    /// Requests what the next nodes will need, once the level has outgrown the caches.
    #[inline(always)]
    fn look_ahead(&self, level: &Level, i: usize, Clustering { labels, clusters }: &Clustering) {
        if i + 2 >= labels.len() {
            return;
        }
        if labels.len() > CACHED_LABELS {
            let later = level.graph.columns_of(i + 2);
            later.iter().for_each(|&j| prefetch(labels, j as usize));
        }
        if clusters.len() > CACHED_LABELS / 4 {
            let next = level.graph.columns_of(i + 1);
            next.iter()
                .for_each(|&j| self.links.request(labels[j as usize]));
        }
    }
}
