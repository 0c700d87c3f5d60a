//! The paths of two steps that carry influence: from a target, over a neighbour, into its panel.
//!
//! A path is *lone* if it is the only way from the target to its end, and *shared* otherwise. That
//! never changes, and in a sparse graph most paths are lone.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use partita_core::toolkit::{Csr, gather, prefetch, prefetch_all, report, zeroed};
use partita_core::{Error, Monitor, Result, Stage};

use super::topology::{BURST, CACHED_BYTES, Topology};

/// Stands for a whole panel of any size, whose lone paths are then treated as shared ones.
const ALL: u64 = u64::MAX;
/// Where more than this share of the paths through a panel are shared, it is quicker to take all.
const MOSTLY: f64 = 0.6;
/// Paths are listed this many at a time, needed or not, to spare branches that cannot be predicted.
const TOGETHER: usize = 8;

/// Targets between two questions to the monitor.
const TARGETS_PER_REPORT: usize = 256;

/// The neighbours through which each node passes on influence.
pub(super) struct Panels {
    offsets: Vec<usize>,
    /// Their arcs in the union, in rising order.
    pub(super) arcs: Vec<usize>,
    /// For each arc `(v, u)`: the members of `u`'s panel to which the path from `v` is shared.
    shared: Vec<u64>,
    /// For each arc `(u, v)`: the members to which it is lone. `v` itself is in neither set.
    pub(super) lone: Vec<u64>,
}

/// The shared paths from one target. An arc is given by its place in the target's row.
#[derive(Default)]
pub(super) struct Paths {
    pub(super) target: Option<usize>,
    /// Arcs, each with a whole panel.
    pub(super) whole: Vec<(usize, Range<usize>)>,
    /// Arcs, each with one member of a panel, and room for more.
    room: Vec<(usize, usize)>,
    single_count: usize,
}

impl Paths {
    pub(super) fn single(&self) -> &[(usize, usize)] {
        &self.room[..self.single_count]
    }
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
            shared: Vec::new(),
            lone: Vec::new(),
        };
        let (nodes, mut shared) = (
            gather(union.columns(), &panels.arcs),
            zeroed(union.entry_count()),
        );
        let blank = || vec![u32::MAX; union.row_count()];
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
        (panels.shared, panels.lone) = (shared, lone);
        Ok(panels)
    }

    #[inline]
    pub(super) fn span(&self, u: usize) -> Range<usize> {
        self.offsets[u]..self.offsets[u + 1]
    }

    #[inline(always)]
    pub(super) fn list_shared(&self, union: &Csr, v: usize, paths: &mut Paths) {
        const WIDEST: usize = u64::BITS as usize;
        let mut count = 0;
        paths.whole.clear();
        for (place, (arc, &u)) in union.span(v).zip(union.columns_of(v)).enumerate() {
            prefetch(&self.offsets, union.column_ahead(arc));
            let (panel, mut bits) = (self.span(u as usize), self.shared[arc]);
            if bits == ALL {
                paths.whole.push((place, panel));
                continue;
            }
            if paths.room.len() < count + WIDEST {
                paths.room.resize(2 * count + WIDEST, (0, 0));
            }
            let room = &mut paths.room[count..][..WIDEST];
            count += bits.count_ones() as usize;
            for group in room.as_chunks_mut::<TOGETHER>().0 {
                for path in group {
                    *path = (place, panel.start + bits.trailing_zeros() as usize);
                    bits &= bits.wrapping_sub(1);
                }
                if bits == 0 {
                    break;
                }
            }
        }
        (paths.target, paths.single_count) = (Some(v), count);
    }

    /// `marks` has `2v` for a node with one path from `v`, and `2v + 1` for one with more.
    fn find_shared(
        &self,
        union: &Csr,
        nodes: &[u32],
        v: usize,
        marks: &mut [u32],
        out: &mut [u64],
    ) {
        let (once, panel) = (2 * v as u32, |u: u32| &nodes[self.span(u as usize)]);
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
            if size_of_val(marks) > CACHED_BYTES {
                panel(ahead(3))
                    .iter()
                    .for_each(|&soon| prefetch(marks, soon as usize));
            }
            for &x in panel(u) {
                let mark = &mut marks[x as usize];
                *mark = once + u32::from(*mark & !1 == once);
            }
        }
        union
            .columns_of(v)
            .iter()
            .for_each(|&x| marks[x as usize] = once + 1);
        marks[v] = once;
        for (out, &u) in out.iter_mut().zip(union.columns_of(v)) {
            let (panel, bit) = (panel(u), |&x: &u32| u64::from(marks[x as usize] & 1));
            let bits = panel
                .iter()
                .rev()
                .map(bit)
                .fold(0, |bits, bit| bits << 1 | bit);
            let few = f64::from(bits.count_ones()) <= MOSTLY * panel.len() as f64;
            *out = if few && panel.len() <= u64::BITS as usize {
                bits
            } else {
                ALL
            };
        }
    }
}

/// As [`Csr::visit_rows`], for rows that take so long that it must be possible to cancel.
pub(super) fn visit_targets<U: Send, W>(
    union: &Csr,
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
