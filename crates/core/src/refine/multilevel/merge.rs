//! Greedy merging of clusters down to a given number.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use super::{Level, Mass, Objective};
use crate::fit::renumber;

/// While more clusters than this and than `2k` are left, gains are not brought up to date. Beside
/// a hub that would take time quadratic in their number.
const EXACT_BELOW: usize = 1024;

/// Joins the pair of nodes of `level` that leaves the objective highest, the lowest pair on a tie,
/// until `k` are left. Returns each node's cluster, numbered by first member.
///
/// Pairs must be adjacent, except that modularity may also join the two smallest volumes, which is
/// the best of all other pairs.
pub(crate) fn merge<O: Objective>(level: &Level, k: usize, objective: O) -> Vec<u32> {
    let n = level.nodes.len();
    let mut state = Merger {
        objective,
        masses: level.nodes.clone(),
        links: (0..n).map(|i| level.graph.row(i).collect()).collect(),
        parents: (0..n as u32).collect(),
        by_volume: level
            .nodes
            .iter()
            .zip(0..)
            .map(|(node, i)| (ordered(node.volume), i))
            .collect(),
        pairs: BinaryHeap::new(),
    };
    state.offer_all();
    let exact_below = EXACT_BELOW.max(2 * k);
    if n > exact_below {
        while state.by_volume.len() > exact_below
            && let Some((_, Reverse((a, b)))) = state.pairs.pop()
        {
            let (a, b) = (state.root(a), state.root(b));
            if a != b {
                state.join(a, b);
            }
        }
        state.offer_all();
    }
    while state.by_volume.len() > k {
        let (a, b) = state.best_pair();
        let joined = state.join(a, b);
        state.offer(joined);
    }
    let mut labels: Vec<u32> = (0..n as u32).map(|i| state.root(i)).collect();
    renumber(&mut labels);
    labels
}

/// A gain, and the pair that it belongs to.
type Pair = (i64, Reverse<(u32, u32)>);

struct Merger<O> {
    objective: O,
    masses: Vec<Mass>,
    links: Vec<BTreeMap<u32, f64>>,
    parents: Vec<u32>,
    by_volume: BTreeSet<(i64, u32)>,
    /// Holds every adjacent pair at its current gain, among outdated entries.
    pairs: BinaryHeap<Pair>,
}

impl<O: Objective> Merger<O> {
    fn pair(&self, a: u32, b: u32) -> Pair {
        let (a, b) = (a.min(b), a.max(b));
        let link = self.links[a as usize].get(&b).copied().unwrap_or(0.0);
        let gain = self
            .objective
            .gain(self.masses[a as usize], self.masses[b as usize], link);
        (ordered(gain), Reverse((a, b)))
    }

    fn offer(&mut self, a: u32) {
        let pairs: Vec<Pair> = self.links[a as usize]
            .keys()
            .map(|&b| self.pair(a, b))
            .collect();
        self.pairs.extend(pairs);
    }

    fn offer_all(&mut self) {
        let above = |a: u32| self.links[a as usize].range(a..).map(move |(&b, _)| (a, b));
        self.pairs = (0..self.links.len() as u32)
            .flat_map(above)
            .map(|(a, b)| self.pair(a, b))
            .collect();
    }

    fn best_pair(&mut self) -> (u32, u32) {
        while let Some(&top @ (_, Reverse((a, b)))) = self.pairs.peek()
            && (self.parents[a as usize] != a
                || self.parents[b as usize] != b
                || self.pair(a, b) != top)
        {
            self.pairs.pop();
        }
        let smallest: Vec<u32> = self.by_volume.iter().take(2).map(|&(_, i)| i).collect();
        let apart = self.pair(smallest[0], smallest[1]);
        let best =
            self.pairs.peek().map_or(
                apart,
                |&top| if O::FREE_COUNT { top.max(apart) } else { top },
            );
        best.1.0
    }

    /// Returns the surviving name: that of the cluster with more neighbours, so that few move.
    fn join(&mut self, a: u32, b: u32) -> u32 {
        let (kept, gone) = if self.links[a as usize].len() >= self.links[b as usize].len() {
            (a, b)
        } else {
            (b, a)
        };
        for i in [kept, gone] {
            self.by_volume
                .remove(&(ordered(self.masses[i as usize].volume), i));
        }
        let link = self.links[kept as usize].remove(&gone).unwrap_or(0.0);
        for (other, weight) in std::mem::take(&mut self.links[gone as usize]) {
            if other != kept {
                self.links[other as usize].remove(&gone);
                *self.links[other as usize].entry(kept).or_default() += weight;
                *self.links[kept as usize].entry(other).or_default() += weight;
            }
        }
        self.masses[kept as usize] =
            self.masses[kept as usize].joined(self.masses[gone as usize], link);
        self.by_volume
            .insert((ordered(self.masses[kept as usize].volume), kept));
        self.parents[gone as usize] = kept;
        kept
    }

    fn root(&mut self, node: u32) -> u32 {
        crate::graph::root(&mut self.parents, node)
    }
}

/// An integer that sorts as `value` does.
#[inline(always)]
pub(super) fn ordered(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}
