//! The paths of two steps that carry influence: from a target, over a neighbour, into its panel.
//!
//! A path is *lone* if it is the only way from the target to its end, and *shared* otherwise. That
//! never changes, and in a sparse graph most paths are lone.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::Zeroable;
use partita_core::toolkit::{
    Balance, Csr, gather, prefetch, prefetch_all, report, running_total, split_by, zeroed,
};
use partita_core::{Error, Monitor, Real, Result, Stage};
use rayon::prelude::*;

use super::marks::Marks;
use super::topology::{BURST, Topology};

/// Stands for a whole panel of any size, whose lone paths are then treated as shared ones.
const ALL: u64 = u64::MAX;
/// Where more than this share of the paths through a panel are shared, it is quicker to take all.
const MOSTLY: f64 = 0.6;

/// Targets between two questions to the monitor.
const TARGETS_PER_REPORT: usize = 256;

/// The neighbours through which each node passes on influence.
pub(super) struct Panels {
    offsets: Vec<usize>,
    /// Their arcs in the union, in rising order.
    pub(super) arcs: Vec<usize>,
    /// Those of one target after another.
    pub(super) fans: Vec<Fan>,
    fan_offsets: Vec<usize>,
    /// For each arc `(u, v)`: the members of `u`'s panel to which the path from `v` is lone.
    pub(super) lone: Vec<u64>,
}

/// The shared paths from a target over one neighbour. A neighbour at which a path ends has one too.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Fan {
    pub(super) neighbor: u32,
    /// The neighbour's place in the target's row.
    pub(super) place: u32,
    /// Where its panel starts.
    start: usize,
    /// A bit for each member of the panel at which such a path ends.
    ends: u64,
}

impl Panels {
    pub(super) fn new(
        topology: &Topology,
        (offsets, arcs): (Vec<usize>, Vec<usize>),
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        let union = &topology.union;
        let mut panels = Self {
            offsets,
            arcs,
            fans: Vec::new(),
            fan_offsets: Vec::new(),
            lone: Vec::new(),
        };
        let (nodes, mut shared) = (
            gather(union.columns(), &panels.arcs),
            zeroed(union.entry_count()),
        );
        let paths = union.entry_count() as f64 * nodes.len() as f64;
        let blank = || {
            Marks::new(
                union.row_count(),
                paths / (union.row_count() as f64).powi(2),
            )
        };
        let progress = (monitor, Stage::Preparation, 4);
        visit_targets(union, &mut shared, progress, blank, |marks, v, out| {
            panels.find_shared(union, &nodes, v, marks, out);
        })?;
        let mut lone = gather(&shared, &topology.reverse);
        union.visit_rows(
            &mut lone,
            || (),
            |(), u, masks| {
                masks.iter_mut().for_each(|mask| *mask = !*mask);
                for (at, arc) in panels.arcs[panels.span(u)].iter().enumerate() {
                    masks[arc - union.offsets()[u]] &= !1u64.unbounded_shl(at as u32);
                }
            },
        );
        (panels.fan_offsets, panels.fans) = panels.list_fans(union, &shared);
        panels.lone = lone;
        Ok(panels)
    }

    #[inline]
    pub(super) fn span(&self, u: usize) -> Range<usize> {
        self.offsets[u]..self.offsets[u + 1]
    }

    #[inline]
    pub(super) fn fans_of(&self, v: usize) -> Range<usize> {
        self.fan_offsets[v]..self.fan_offsets[v + 1]
    }

    /// Visits the ends of a fan among `members`, which has an item for each of [`arcs`](Self::arcs).
    #[inline(always)]
    pub(super) fn for_each_end<M>(&self, fan: &Fan, members: &[M], mut visit: impl FnMut(&M)) {
        if fan.ends == ALL {
            for member in &members[self.span(fan.neighbor as usize)] {
                visit(member);
            }
            return;
        }
        let (panel, mut bits) = (&members[fan.start..], fan.ends);
        while bits != 0 {
            visit(&panel[bits.trailing_zeros() as usize]);
            bits &= bits - 1;
        }
    }

    /// Starts loading the members from a fan's first end to its last.
    #[inline(always)]
    pub(super) fn request_ends<M>(&self, fan: &Fan, members: &[M]) {
        let first = fan.start + fan.ends.trailing_zeros() as usize;
        if fan.ends.is_power_of_two() {
            return prefetch(members, first);
        }
        let end = match fan.ends {
            ALL => self.offsets[fan.neighbor as usize + 1],
            ends => fan.start + ends.bit_width() as usize,
        };
        prefetch_all(&members[first..end]);
    }

    fn list_fans(&self, union: &Csr, shared: &[u64]) -> (Vec<usize>, Vec<Fan>) {
        let count = |v: usize| {
            shared[union.span(v)]
                .iter()
                .filter(|&&ends| ends != 0)
                .count()
        };
        let offsets = running_total(union.map_rows(count).into_iter());
        let (mut fans, ranges) = (
            zeroed::<Fan>(offsets[union.row_count()]),
            union.work_ranges(),
        );
        let lengths = ranges
            .iter()
            .map(|rows| offsets[rows.end] - offsets[rows.start]);
        let pieces = split_by(&mut fans, lengths)
            .into_par_iter()
            .finely()
            .zip(ranges);
        pieces.for_each(|(fans, rows)| {
            for v in rows.clone() {
                let own =
                    &mut fans[offsets[v] - offsets[rows.start]..][..offsets[v + 1] - offsets[v]];
                let arcs = (0..).zip(union.columns_of(v)).zip(&shared[union.span(v)]);
                for (fan, ((place, &neighbor), &ends)) in
                    own.iter_mut().zip(arcs.filter(|arc| *arc.1 != 0))
                {
                    let start = self.offsets[neighbor as usize];
                    *fan = Fan {
                        neighbor,
                        place,
                        start,
                        ends,
                    };
                }
                // Loops of like lengths end where the processor expects it.
                own.sort_by_key(|fan| fan.ends.count_ones());
            }
        });
        (offsets, fans)
    }

    /// Writes the [`Fan::ends`] of each arc of `v`, or 0 if it needs no fan.
    fn find_shared(
        &self,
        union: &Csr,
        nodes: &[u32],
        v: usize,
        marks: &mut Marks,
        out: &mut [u64],
    ) {
        let (panel, mut round) = (|u: u32| &nodes[self.span(u as usize)], marks.next_round());
        for (arc, &u) in union.span(v).zip(union.columns_of(v)) {
            // These reach into the next targets' rows.
            let ahead = |arcs: usize| union.columns().get(arc + arcs).copied().unwrap_or(0);
            if arc % BURST == 0 {
                for arcs in BURST..2 * BURST {
                    prefetch(&self.offsets, ahead(arcs + BURST) as usize);
                    prefetch(panel(ahead(arcs)), 0);
                }
            }
            prefetch_all(panel(ahead(8)));
            panel(u).iter().for_each(|&x| _ = round.mark(x));
        }
        // The edge to a neighbour is one more way to it.
        for (is_end, &x) in out.iter_mut().zip(union.columns_of(v)) {
            *is_end = u64::from(round.mark(x));
        }
        for (out, &u) in out.iter_mut().zip(union.columns_of(v)) {
            let (panel, bit) = (panel(u), |&x: &u32| {
                u64::from(round.is_repeated(x) & (x != v as u32))
            });
            let bits = panel
                .iter()
                .rev()
                .map(bit)
                .fold(0, |bits, bit| bits << 1 | bit);
            let few = f64::from(bits.count_ones()) <= MOSTLY * panel.len() as f64;
            // A whole panel is always right, and gives such a neighbour its fan.
            let lacks_fan = (*out == 1) & (bits == 0);
            *out = if few && !lacks_fan && panel.len() <= u64::BITS as usize {
                bits
            } else {
                ALL
            };
        }
    }
}

/// As [`Csr::visit_rows`], for rows that take so long that it must be possible to cancel.
pub(super) fn visit_targets<U: Send, W: Send>(
    union: &Csr<impl Real>,
    items: &mut [U],
    (monitor, stage, step): (Monitor<'_>, Stage, usize),
    scratch: impl Fn() -> W + Sync + Send,
    visit: impl Fn(&mut W, usize, &mut [U]) + Sync + Send,
) -> Result<()> {
    let cancelled = AtomicBool::new(false);
    union.visit_rows(items, scratch, |scratch, v, out| {
        if v % TARGETS_PER_REPORT == 0 && report(monitor, stage, step).is_err() {
            cancelled.store(true, Relaxed);
        }
        if !cancelled.load(Relaxed) {
            visit(scratch, v, out);
        }
    });
    if cancelled.into_inner() {
        Err(Error::Cancelled)
    } else {
        Ok(())
    }
}
