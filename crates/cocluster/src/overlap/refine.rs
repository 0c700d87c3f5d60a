//! Refinement by the link-community model of Ball, Karrer and Newman (2011), with each edge's own
//! share left out so that it cannot vote for itself. Leaving it out is our addition.

use std::ops::Range;

use partita_core::ndarray::Array2;
use partita_core::toolkit::pulp::Simd;
use partita_core::toolkit::{
    Balance, CHUNK, Csr, Lanes, UNASSIGNED, map_chunks, pieces_per_copy, report, running_total,
    vectorized,
};
use partita_core::{LANES, Monitor, Result, Row, Stage};
use rayon::prelude::*;

use super::latent::Latent;
use super::table::{Largest, STRIP, Table, multiply_strip, request_ahead};

/// What is added to every count.
const PRIOR: f32 = 0.1;
/// A user's edges may go to the clusters that they are in, and to this many of the nearest others,
const NEAREST: usize = 16;
/// where the user's part of the cosine is at least this.
const LEAST_COSINE: f32 = 0.01;
/// The count that marks a candidate which holds no edge yet.
const TRACE: f32 = 1e-20;

/// Some consecutive users, with their counts in the rows of 16 clusters that hold a candidate.
/// Lanes that are no candidate hold 0.
#[derive(Default)]
struct Users<'a> {
    range: Range<usize>,
    /// Where each user's rows start, and the last one's end.
    offsets: Vec<usize>,
    /// Which 16 clusters each row is for.
    panels: Vec<usize>,
    counts: Vec<Row<f32>>,
    /// The labels of their edges.
    labels: &'a mut [u32],
}

/// Returns the labels after `sweeps` sweeps, with each user's and each tag's weight in each cluster.
pub(super) fn refine(
    space: &Latent<'_>,
    centroids: &Array2<f64>,
    mut labels: Vec<u32>,
    sweeps: usize,
    monitor: Monitor<'_>,
) -> Result<(Vec<u32>, [Csr; 2])> {
    let (links, k) = (&space.edges.by_user, centroids.nrows());
    report(monitor, Stage::Refinement, 0)?;
    let hard = space.edges.counts(&labels, k, |_, _| [1.0; 2]);
    if sweeps == 0 {
        return Ok((labels, hard));
    }
    report(monitor, Stage::Refinement, 0)?;
    let mut users = candidates(space, centroids, &hard[0], &mut labels);
    report(monitor, Stage::Refinement, 0)?;
    let mut tags = Table::zeros(links.column_count(), k);
    for (tag, cluster, count) in hard[1].entries() {
        tags.rows[tag as usize * tags.stride + cluster as usize / LANES].0
            [cluster as usize % LANES] = count as f32;
    }
    let per_part = pieces_per_copy(users.len(), links.entry_count(), links.column_count());
    let mut sums: Vec<Table> = users
        .chunks(per_part)
        .map(|_| Table::zeros(links.column_count(), k))
        .collect();
    let linked_tags = space
        .edges
        .tag_degrees
        .iter()
        .filter(|&&degree| degree > 0.0)
        .count();

    for sweep in 0..sweeps {
        let inverse_totals = inverse_totals(&tags, linked_tags);
        let model = Model {
            links,
            tags: &tags,
            inverse_totals: &inverse_totals,
            relabel: sweep + 1 == sweeps,
        };
        users
            .par_chunks_mut(per_part)
            .finely()
            .zip(&mut sums)
            .try_for_each(|(part, sum)| {
                part.iter_mut().try_for_each(|users| {
                    vectorized!(|simd| model.sweep(simd, users, &mut sum.rows));
                    report(monitor, Stage::Refinement, sweep)
                })
            })?;
        tags.rows.take_sum(sums.iter_mut().map(|sum| &mut sum.rows));
    }

    let of_user = |user: usize| {
        let own = &users[users.partition_point(|users| users.range.end <= user)];
        let span = own.offsets[user - own.range.start]..own.offsets[user - own.range.start + 1];
        own.panels[span.clone()]
            .iter()
            .copied()
            .zip(&own.counts[span])
    };
    let counts = [
        sparse(links.row_count(), k, of_user),
        sparse(links.column_count(), k, |tag| {
            tags.get(tag).iter().enumerate()
        }),
    ];
    Ok((labels, counts))
}

/// Fixes the clusters that each user's edges may go to, and starts them at their hard counts.
fn candidates<'a>(
    space: &Latent<'_>,
    centroids: &Array2<f64>,
    hard: &Csr,
    labels: &'a mut [u32],
) -> Vec<Users<'a>> {
    let (links, factor, stride) = (
        &space.edges.by_user,
        space.factor(centroids, 0),
        centroids.nrows().div_ceil(LANES),
    );
    let gather = |(range, labels): (&Range<usize>, &'a mut [u32])| {
        let mut users = Users {
            range: range.clone(),
            offsets: vec![0],
            labels,
            ..Users::default()
        };
        let (mut strip, mut near) = (
            vec![Row::default(); STRIP * stride],
            vec![(0.0f32, 0); stride * LANES + 1],
        );
        for first in range.clone().step_by(STRIP) {
            let some = first..range.end.min(first + STRIP);
            vectorized!(|simd| multiply_strip(
                simd,
                &space.sides[0],
                some.clone(),
                &factor,
                &mut strip
            ));
            for (user, rows) in some.zip(strip.chunks_mut(stride)) {
                let mut count = 0;
                for (cluster, cosine) in rows.iter().flat_map(|row| row.0).enumerate() {
                    near[count] = (cosine, cluster);
                    count += usize::from(cosine > LEAST_COSINE);
                }
                if count > NEAREST {
                    near[..count].select_nth_unstable_by(NEAREST, |a, b| {
                        b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
                    });
                }
                rows.fill(Row::default());
                let marks = near[..count.min(NEAREST)]
                    .iter()
                    .map(|&(_, cluster)| (cluster, TRACE));
                for (cluster, count) in marks.chain(
                    hard.row(user)
                        .map(|(cluster, count)| (cluster as usize, count as f32)),
                ) {
                    rows[cluster / LANES].0[cluster % LANES] = count;
                }
                for (panel, row) in rows
                    .iter()
                    .enumerate()
                    .filter(|(_, row)| **row != Row::default())
                {
                    users.panels.push(panel);
                    users.counts.push(*row);
                }
                users.offsets.push(users.counts.len());
            }
        }
        users
    };
    (links.work_ranges(), links.split_entries(labels))
        .into_par_iter()
        .finely()
        .map(gather)
        .collect()
}

/// One over each cluster's total count, prior included.
fn inverse_totals(tags: &Table, linked_tags: usize) -> Vec<Row<f32>> {
    let parts = map_chunks(tags.rows.len(), CHUNK * tags.stride, |rows| {
        let mut sums = vec![Row::default(); tags.stride];
        vectorized!(|simd| for tag in tags.rows[rows].chunks(tags.stride) {
            for (sum, row) in sums.iter_mut().zip(tag) {
                *sum = (Lanes::load(simd, sum) + Lanes::load(simd, row)).row();
            }
        });
        sums
    });
    let total = |panel: usize, lane: usize| {
        parts.iter().map(|sums| sums[panel].0[lane]).sum::<f32>() + PRIOR * linked_tags as f32
    };
    (0..tags.stride)
        .map(|panel| Row(std::array::from_fn(|lane| total(panel, lane).recip())))
        .collect()
}

/// The counts above a trace, from each node's rows and their panels.
fn sparse<'a, R: Iterator<Item = (usize, &'a Row<f32>)>>(
    nodes: usize,
    k: usize,
    rows: impl Fn(usize) -> R + Sync,
) -> Csr {
    let present = |node: usize| {
        rows(node)
            .map(|(_, row)| row.0.iter().filter(|&&count| count > TRACE).count())
            .sum()
    };
    let room = running_total(
        map_chunks(nodes, CHUNK, |nodes| {
            nodes.map(present).collect::<Vec<usize>>()
        })
        .into_iter()
        .flatten(),
    );
    Csr::build(
        k,
        &room,
        || (),
        |(), node, out| {
            for (panel, row) in rows(node) {
                for (cluster, count) in (panel * LANES..)
                    .zip(row.0)
                    .filter(|&(_, count)| count > TRACE)
                {
                    out.push(cluster as u32, f64::from(count));
                }
            }
        },
    )
}

/// What a sweep reads.
#[derive(Clone, Copy)]
struct Model<'a> {
    links: &'a Csr,
    tags: &'a Table,
    inverse_totals: &'a [Row<f32>],
    relabel: bool,
}

/// One row of the user at hand.
#[derive(Clone, Copy, Default)]
struct Slot {
    panel: usize,
    count: Row<f32>,
    /// The inverse totals, and 0 in the lanes that are no candidate.
    scale: Row<f32>,
    /// The share of the edge at hand, up to a factor.
    share: Row<f32>,
    sum: Row<f32>,
}

impl Model<'_> {
    /// Shares each edge out among its user's candidates, replaces the users' counts by those shares,
    /// and adds them to `tag_sums`.
    #[inline(always)]
    fn sweep<S: Simd>(self, simd: S, users: &mut Users<'_>, tag_sums: &mut [Row<f32>]) {
        let (zero, prior) = (Lanes::zero(simd), Lanes::splat(simd, PRIOR));
        let (tag_counts, stride) = (&self.tags.rows[..], self.tags.stride);
        let (tags, weights) = (self.links.columns(), self.links.values());
        let (mut labels, mut slots) = (users.labels.iter_mut(), Vec::with_capacity(stride));
        for (user, span) in users.range.clone().zip(users.offsets.windows(2)) {
            slots.clear();
            for (&panel, &count) in users.panels[span[0]..span[1]]
                .iter()
                .zip(&users.counts[span[0]..])
            {
                let scale = zero.if_less(
                    Lanes::load(simd, &count),
                    Lanes::load(simd, &self.inverse_totals[panel]),
                    zero,
                );
                slots.push(Slot {
                    panel,
                    count,
                    scale: scale.row(),
                    ..Slot::default()
                });
            }
            for (edge, label) in self
                .links
                .span(user)
                .zip(&mut labels)
                .filter(|(_, label)| **label != UNASSIGNED)
            {
                request_ahead(tag_counts, stride, tags, edge);
                request_ahead(tag_sums, stride, tags, edge);
                let (first, weight) = (tags[edge] as usize * stride, weights[edge] as f32);
                let mut total = zero;
                for slot in &mut slots {
                    let share = Lanes::load(simd, &slot.count)
                        * Lanes::load(simd, &slot.scale)
                        * Lanes::load(simd, &tag_counts[first + slot.panel]);
                    (slot.share, total) = (share.row(), total + share);
                }
                let minus = -weight / total.sum().max(1e-25);
                total = zero;
                for slot in &mut slots {
                    let of_user = Lanes::load(simd, &slot.count)
                        .add_scaled(minus, &slot.share)
                        .max(zero)
                        + prior;
                    let of_tag = Lanes::load(simd, &tag_counts[first + slot.panel])
                        .add_scaled(minus, &slot.share)
                        .max(zero)
                        + prior;
                    let share = of_user * of_tag * Lanes::load(simd, &slot.scale);
                    (slot.share, total) = (share.row(), total + share);
                }
                let factor = weight / total.sum().max(1e-25);
                for slot in &mut slots {
                    let tag_sum = &mut tag_sums[first + slot.panel];
                    *tag_sum = Lanes::load(simd, tag_sum)
                        .add_scaled(factor, &slot.share)
                        .row();
                    slot.sum = Lanes::load(simd, &slot.sum)
                        .add_scaled(factor, &slot.share)
                        .row();
                }
                if self.relabel {
                    let mut best = Largest::new(simd);
                    for slot in &slots {
                        best.consider(slot.panel, Lanes::load(simd, &slot.share));
                    }
                    *label = best.get().0;
                }
            }
            for (count, slot) in users.counts[span[0]..].iter_mut().zip(&slots) {
                *count = slot.sum;
            }
        }
    }
}
