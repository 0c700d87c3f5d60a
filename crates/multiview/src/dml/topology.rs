//! What stays fixed while the dynamics run: the views, their union, and how the two line up.

use partita_core::toolkit::{
    Csr, LOOKAHEAD, Layer, prefetch, prefetch_all, report, running_total, split_by, zeroed,
};
use partita_core::{Monitor, Real, Result, Stage};
use rayon::prelude::*;

use super::Rule;
/// The first request for a row waits for its address to be translated. So many are made together,
/// so that they wait together.
pub(super) const BURST: usize = 16;

/// How many arcs ahead the row of a neighbour is requested.
const ROWS_AHEAD: usize = 8;

/// One view, tied to the union graph.
#[derive(Clone, Debug)]
pub(super) struct View {
    pub(super) layer: Layer,
    /// For each arc, its place within the same row of the union.
    pub(super) slots: Vec<u32>,
}

/// The views and their union.
#[derive(Clone, Debug)]
pub(super) struct Topology {
    pub(super) views: Vec<View>,
    pub(super) union: Csr,
    /// For each arc of the union, the arc in the other direction.
    pub(super) reverse: Vec<usize>,
}

impl Topology {
    /// `layers` have sorted rows and no loops.
    pub(super) fn new(layers: Vec<Layer>, monitor: Monitor<'_>) -> Result<Self> {
        let union = Layer::sum(&layers);
        report(monitor, Stage::Preparation, 0)?;
        let reverse = union.transposed_places().1;
        report(monitor, Stage::Preparation, 0)?;
        let tie = |layer: Layer| {
            let mut slots = zeroed(layer.graph.entry_count());
            layer.graph.visit_rows(
                &mut slots,
                || (),
                |(), u, slots| {
                    let (own, mut found) = (layer.graph.columns_of(u), 0);
                    for (slot, v) in (0..).zip(union.columns_of(u)) {
                        let Some(next) = own.get(found) else { break };
                        slots[found] = slot;
                        found += usize::from(next == v);
                    }
                },
            );
            View { layer, slots }
        };
        let views = layers.into_iter().map(tie).collect();
        Ok(Self {
            views,
            union,
            reverse,
        })
    }

    /// The union with a 0 at each arc.
    pub(super) fn blank<T: Real>(&self) -> Csr<T> {
        self.union.with_values(zeroed(self.union.entry_count()))
    }

    pub(super) fn node_count(&self) -> usize {
        self.union.row_count()
    }

    /// For each node, the union arcs to the `size` neighbours that matter most to it. Only these
    /// pass on influence, so that a hub costs no more than any other node.
    pub(super) fn panels(
        &self,
        rule: Rule,
        strengths: &[Csr],
        size: usize,
    ) -> (Vec<usize>, Vec<usize>) {
        let offsets =
            running_total((0..self.node_count()).map(|u| self.union.span(u).len().min(size)));
        let choose = |(u, out): (usize, &mut [usize])| {
            out.iter_mut()
                .zip(self.union.span(u))
                .for_each(|(out, arc)| *out = arc);
            if self.union.span(u).len() > size {
                let mut arcs: Vec<usize> = self.union.span(u).collect();
                let mut importance = vec![0.0; arcs.len()];
                for (view, strengths) in self.views.iter().zip(strengths) {
                    for ((slot, share), strength) in view.arcs(rule, u).zip(strengths.values_of(u))
                    {
                        importance[slot] += share * strength;
                    }
                }
                // Rounding makes ties exact, whatever the order of the views.
                let (first, key) = (arcs[0], |slot: usize| importance[slot] as f32);
                arcs.select_nth_unstable_by(size, |a, b| {
                    key(b - first).total_cmp(&key(a - first)).then(a.cmp(b))
                });
                out.copy_from_slice(&arcs[..size]);
                out.sort_unstable();
            }
        };
        let mut arcs = zeroed(offsets[self.node_count()]);
        let panels = split_by(&mut arcs, offsets.windows(2).map(|ends| ends[1] - ends[0]));
        panels.into_par_iter().enumerate().for_each(choose);
        (offsets, arcs)
    }
}

impl View {
    pub(super) fn degree(&self, u: usize) -> usize {
        self.layer.graph.span(u).len()
    }

    /// As [`Csr::request_rows_after`], for the slots too.
    #[inline(always)]
    pub(super) fn request_after<T: Real>(&self, u: usize, strengths: &Csr<T>) {
        strengths.request_rows_after(u);
        prefetch(&self.slots, strengths.offsets()[u] + 2 * LOOKAHEAD);
    }

    pub(super) fn slots_of(&self, u: usize) -> impl Iterator<Item = usize> {
        self.slots[self.layer.graph.span(u)]
            .iter()
            .map(|&slot| slot as usize)
    }

    /// The arcs of `u`: each one's slot in the union, and its share of the node's attention.
    pub(super) fn arcs(&self, rule: Rule, u: usize) -> impl Iterator<Item = (usize, f64)> {
        let (even, per_weight) = (1.0 / self.degree(u) as f64, 1.0 / self.layer.degrees[u]);
        let share = move |&weight: &f64| {
            if rule == Rule::Adaptive {
                weight * per_weight
            } else {
                even
            }
        };
        self.slots_of(u)
            .zip(self.layer.graph.values_of(u).iter().map(share))
    }

    /// The Jaccard similarity of the two ends of each edge, weighted if the weights differ.
    pub(super) fn jaccard(&self, monitor: Monitor<'_>) -> Result<Csr> {
        report(monitor, Stage::Preparation, 1)?;
        let Layer { graph, degrees, .. } = &self.layer;
        let uniform = graph.values().iter().all(|&weight| weight == 1.0);
        // Each edge is measured from its busier end, which makes a star linear.
        let is_below = |v: usize, u: usize| (self.degree(v), v) < (self.degree(u), u);
        let half: Csr = graph.refill(
            || {
                (
                    vec![0.0; if uniform { 0 } else { graph.row_count() }],
                    vec![0u64; graph.row_count().div_ceil(64)],
                )
            },
            |(weights, marks), u, out| {
                for (x, weight) in graph.row(u) {
                    if !uniform {
                        weights[x as usize] = weight;
                    }
                    marks[x as usize / 64] |= 1 << (x % 64);
                }
                for (arc, (out, (v, weight))) in graph.span(u).zip(out.iter_mut().zip(graph.row(u)))
                {
                    if arc % BURST == 0 {
                        for &soon in graph.columns().iter().skip(arc + BURST).take(BURST) {
                            prefetch(graph.columns_of(soon as usize), 0);
                            if !uniform {
                                prefetch(graph.values_of(soon as usize), 0);
                            }
                        }
                    }
                    prefetch(graph.offsets(), graph.column_ahead(arc));
                    let soon = graph
                        .columns()
                        .get(arc + ROWS_AHEAD)
                        .map_or(0, |&soon| soon as usize);
                    prefetch_all(graph.columns_of(soon));
                    if !uniform {
                        prefetch_all(graph.values_of(soon));
                        prefetch(degrees, soon);
                    }
                    if !is_below(v as usize, u) {
                        continue;
                    }
                    // The marks stay in the cache, and keep all but shared neighbours from the weights.
                    let mark = |x: u32| marks[x as usize / 64] >> (x % 64) & 1;
                    *out = if uniform {
                        let others = graph.columns_of(v as usize);
                        let shared = others.iter().map(|&x| mark(x)).sum::<u64>() as f64;
                        (shared + 2.0) / ((self.degree(u) + others.len()) as f64 - shared)
                    } else {
                        let both = |(x, own): (u32, f64)| {
                            (own + weights[x as usize * mark(x) as usize]).masked(mark(x) == 1)
                        };
                        let shared: f64 = graph.row(v as usize).map(both).sum();
                        (2.0 * weight + shared) / (degrees[u] + degrees[v as usize])
                    }
                    .min(1.0);
                }
                graph
                    .columns_of(u)
                    .iter()
                    .for_each(|&x| marks[x as usize / 64] = 0);
            },
        );
        report(monitor, Stage::Preparation, 1)?;
        let mirror = half.transpose();
        Ok(half.with_values(
            half.values()
                .par_iter()
                .zip(mirror.values())
                .map(|(a, b)| a + b)
                .collect(),
        ))
    }
}
