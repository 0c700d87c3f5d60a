//! How far two covers agree.

use std::collections::BTreeMap;

use partita_core::toolkit::{Accumulator, Csr, ensure_size};
use partita_core::{Cover, Partition, Result};
use rayon::prelude::*;

/// Four scores of a cover against another. Each is 1 if they are the same, and 0 if either has no
/// cluster. Strengths do not count. By its definition, `nmi_lfk` gives no credit for a cluster of
/// all nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct CoverAgreement {
    /// The overlapping NMI of McDaid, Greene and Hurley (2011). Use this one first.
    pub nmi_max: f64,
    /// The overlapping NMI of Lancichinetti, Fortunato and Kertész (2009).
    pub nmi_lfk: f64,
    /// The omega index (Collins and Dent 1988): how many more pairs of nodes than by chance share
    /// equally many clusters in both.
    pub omega: f64,
    /// The mean F1 of each cluster with its best match in the other cover.
    pub f1: f64,
}

/// Scores two covers of the same nodes. Nodes that belong to nothing count too.
///
/// ```
/// # use partita_cocluster::cover_agreement;
/// # use partita_core::Cover;
/// let cover = Cover::new(4, 2, [(0, 0, 1.0), (1, 0, 0.5), (1, 1, 0.5), (2, 1, 1.0)])?;
/// assert_eq!(cover_agreement(&cover, &cover)?.nmi_max, 1.0);
/// # Ok::<(), partita_core::Error>(())
/// ```
///
/// # Errors
/// If the covers differ in their number of nodes.
pub fn cover_agreement(found: &Cover, truth: &Cover) -> Result<CoverAgreement> {
    ensure_size(
        "the number of nodes in the true cover",
        truth.node_count(),
        found.node_count(),
    )?;
    let [x, y] = [found, truth].map(|cover| cover.csr().map(|_, _, _| 1.0));
    if x.entry_count() == 0 || y.entry_count() == 0 {
        return Ok(CoverAgreement::default());
    }
    let shared = x.transpose().product(&y, |_, _| true);
    let (sizes, n) = ([x.column_sums(), y.column_sums()], x.row_count() as f64);
    let [a, b] = [
        Matches::new(&shared, &sizes[0], &sizes[1], n),
        Matches::new(&shared.transpose(), &sizes[1], &sizes[0], n),
    ];
    let most = a.entropy.max(b.entropy);
    Ok(CoverAgreement {
        nmi_max: if most > 0.0 {
            (a.entropy - a.unexplained).midpoint(b.entropy - b.unexplained) / most
        } else {
            1.0
        },
        nmi_lfk: 1.0 - a.mean_unexplained.midpoint(b.mean_unexplained),
        omega: omega(&x, &y),
        f1: a.mean_f1.midpoint(b.mean_f1),
    })
}

/// How well the clusters of one cover are matched in the other.
#[derive(Default)]
struct Matches {
    entropy: f64,
    /// The entropy that is left, given each cluster's best match.
    unexplained: f64,
    mean_unexplained: f64,
    mean_f1: f64,
}

impl Matches {
    /// `shared` has the number of nodes that each of the `own` clusters shares with each other one.
    fn new(shared: &Csr, own: &[f64], others: &[f64], n: f64) -> Self {
        let h = |count: f64| {
            if count > 0.0 {
                -count / n * (count / n).ln()
            } else {
                0.0
            }
        };
        let count = own.iter().filter(|&&size| size > 0.0).count() as f64;
        let mut matches = Self::default();
        for (cluster, &x) in own.iter().enumerate().filter(|(_, size)| **size > 0.0) {
            let entropy = h(x) + h(n - x);
            let (mut unexplained, mut f1) = (entropy, 0.0f64);
            for (other, both) in shared.row(cluster) {
                let y = others[other as usize];
                let (agree, differ) = (h(both) + h(n - x - y + both), h(x - both) + h(y - both));
                if agree > differ {
                    unexplained = unexplained.min((agree + differ - (h(y) + h(n - y))).max(0.0));
                }
                f1 = f1.max(2.0 * both / (x + y));
            }
            matches.entropy += entropy;
            matches.unexplained += unexplained;
            matches.mean_unexplained += if entropy > 0.0 {
                unexplained / entropy
            } else {
                1.0
            } / count;
            matches.mean_f1 += f1 / count;
        }
        matches
    }
}

/// Nodes with the same clusters in both covers are taken together, and pairs that share none are
/// never visited.
fn omega(x: &Csr, y: &Csr) -> f64 {
    /// A cluster shared in `y` counts this much, so that one sum holds both numbers.
    const Y: u64 = 1 << 26;
    let kinds =
        Partition::new((0..x.row_count()).map(|node| (x.columns_of(node), y.columns_of(node))));
    let (sizes, examples): (Vec<u64>, Vec<u32>) = kinds
        .clusters()
        .iter()
        .map(|nodes| (nodes.len() as u64, nodes[0]))
        .unzip();
    let sides = [(x, 1), (y, Y)].map(|(cover, unit)| {
        let clusters = cover.select_rows(&examples);
        (clusters.transpose(), clusters, unit as f64)
    });
    // The number of ordered pairs of nodes, for each two numbers of shared clusters.
    let count = |(mut sums, mut pairs): (Accumulator, BTreeMap<u64, u64>), kind: usize| {
        for (members, clusters, unit) in &sides {
            for &cluster in clusters.columns_of(kind) {
                sums.extend(
                    members
                        .columns_of(cluster as usize)
                        .iter()
                        .map(|&other| (other, *unit)),
                );
            }
        }
        sums.drain(|other, sum| {
            *pairs.entry(sum as u64).or_default() +=
                sizes[kind] * (sizes[other as usize] - u64::from(other as usize == kind))
        });
        (sums, pairs)
    };
    let parts = (0..sizes.len())
        .into_par_iter()
        .with_min_len(64)
        .fold(|| (Accumulator::new(sizes.len()), BTreeMap::new()), count);
    let mut pairs = BTreeMap::<u64, u64>::new();
    for (shared, count) in parts.flat_map_iter(|part| part.1).collect::<Vec<_>>() {
        *pairs.entry(shared).or_default() += count;
    }
    let all = x.row_count() as u64 * (x.row_count() as u64 - 1);
    pairs.insert(0, all - pairs.values().sum::<u64>());

    let (mut observed, mut margins) = (0.0, BTreeMap::<u64, [f64; 2]>::new());
    for (shared, count) in pairs {
        let share = count as f64 / all.max(1) as f64;
        observed += f64::from(shared % Y == shared / Y) * share;
        margins.entry(shared % Y).or_default()[0] += share;
        margins.entry(shared / Y).or_default()[1] += share;
    }
    let expected: f64 = margins.values().map(|[x, y]| x * y).sum();
    if expected >= 1.0 || all == 0 {
        1.0
    } else {
        (observed - expected) / (1.0 - expected)
    }
}
