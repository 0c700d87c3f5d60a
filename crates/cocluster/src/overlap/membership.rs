//! From each node's weight in each cluster of edges to the groups that it belongs to.

use partita_core::toolkit::{Balance, CHUNK, Csr, UNASSIGNED, ensure};
use partita_core::{Cover, Diagnostics, Fit, Result, SparseMatrix, Warning};
use rayon::prelude::*;

use super::edge_kmeans::Edges;
use crate::CoClusters;

/// What makes a node a member of a group, besides that in which it has the most weight.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Membership {
    /// Its weight there is likelier under "as active as in its main group" than under "stray edges
    /// only", by a Poisson likelihood ratio. The test has no parameter, and tightens on noisy data.
    Significant,
    /// Any weight at all, as in the paper. Use it without refinement, which leaves traces everywhere.
    AnyEdge,
    /// At least this share of its weight, from 0 to 1.
    Strength(f64),
}

impl Membership {
    pub(super) fn check(self) -> Result<()> {
        let usable = !matches!(self, Self::Strength(least) if !(0.0..=1.0).contains(&least));
        ensure(usable, "membership", self, "a strength from 0 to 1")
    }

    /// The strengths of the memberships of one side, and each node's total count.
    pub(super) fn strengths(self, counts: &Csr) -> (Csr, Vec<f64>) {
        let totals = counts.row_sums();
        let primaries = counts.map_rows(|node| {
            counts.row(node).fold((UNASSIGNED, 0.0), |best, other| {
                if other.1 > best.1 { other } else { best }
            })
        });
        let all: f64 = totals.iter().sum();
        let shares: Vec<f64> = counts.column_sums().iter().map(|sum| sum / all).collect();
        let (mut stray, mut expected) = (1.0, 1.0);
        for (total, &(primary, count)) in totals
            .iter()
            .zip(&primaries)
            .filter(|(total, _)| **total > 0.0)
        {
            stray += total - count;
            expected += total * (1.0 - shares[primary as usize]);
        }
        let prior_odds = (counts.column_count() as f64 - 1.0).ln();
        let strengths = counts.filter_map(|node, cluster, count| {
            let (total, (primary, main)) = (totals[node], primaries[node]);
            let belongs = match self {
                Self::AnyEdge => true,
                Self::Strength(least) => count >= least * total,
                Self::Significant => {
                    let chance = stray / expected * total * shares[cluster as usize];
                    // A count below that of chance fails the test, and needs no logarithm.
                    chance < main.min(count)
                        && count * (main / chance).ln() - (main - chance) > prior_odds
                }
            };
            (belongs || cluster == primary).then_some(count / total)
        });
        (strengths, totals)
    }
}

/// Overlapping groups, with the clusters of edges behind them.
#[derive(Clone, Debug, PartialEq)]
pub struct EdgeClusters {
    /// The members of each group. Groups are numbered by their first user.
    pub groups: CoClusters<Cover>,
    labels: Vec<u32>,
    /// By cluster of edges,
    counts: [Csr; 2],
    /// and the group that each of those became.
    numbers: Vec<u32>,
}

impl EdgeClusters {
    /// Drops the clusters without a member, and numbers the rest.
    pub(super) fn new(
        mut labels: Vec<u32>,
        counts: [Csr; 2],
        membership: Membership,
        edges: &Edges,
        mut diagnostics: Diagnostics,
    ) -> Fit<Self> {
        let sides = rayon::join(
            || membership.strengths(&counts[0]),
            || membership.strengths(&counts[1]),
        );
        let requested = counts[0].column_count();
        let (mut numbers, mut found) = (vec![UNASSIGNED; requested], 0);
        for &cluster in sides.0.0.columns().iter().chain(sides.1.0.columns()) {
            if found == requested {
                break;
            } else if numbers[cluster as usize] == UNASSIGNED {
                numbers[cluster as usize] = found as u32;
                found += 1;
            }
        }
        labels
            .par_iter_mut()
            .finely()
            .with_min_len(CHUNK)
            .filter(|label| **label != UNASSIGNED)
            .for_each(|label| *label = numbers[*label as usize]);
        let [rows, cols] = [sides.0, sides.1].map(|(strengths, totals)| {
            Cover::with_activity(strengths.rename_columns(&numbers, found), totals)
        });

        let isolated = |degrees: &[f64]| {
            Some(
                (0..degrees.len() as u32)
                    .filter(|&node| degrees[node as usize] == 0.0)
                    .collect::<Vec<_>>(),
            )
            .filter(|nodes| !nodes.is_empty())
        };
        let ungrouped = |cover: &Cover, degrees: &[f64]| {
            let is_left = |&node: &u32| {
                degrees[node as usize] > 0.0 && cover.memberships(node).next().is_none()
            };
            (0..degrees.len() as u32)
                .into_par_iter()
                .finely()
                .with_min_len(4 * CHUNK)
                .filter(is_left)
                .collect::<Vec<_>>()
        };
        let left = [
            ungrouped(&rows, &edges.user_degrees),
            ungrouped(&cols, &edges.tag_degrees),
        ];
        let warnings = &mut diagnostics.warnings;
        if left.iter().any(|nodes| !nodes.is_empty()) {
            let [rows, columns] = left;
            warnings.push(Warning::Ungrouped { rows, columns });
        }
        warnings.extend((found < requested).then_some(Warning::FewerClusters { requested, found }));
        warnings
            .extend(isolated(&edges.user_degrees).map(|nodes| Warning::IsolatedNodes { nodes }));
        warnings.extend(
            isolated(&edges.tag_degrees)
                .map(|nodes| Warning::IsolatedLeaves { relation: 0, nodes }),
        );
        Fit {
            partition: Self {
                groups: CoClusters { rows, cols },
                labels,
                counts,
                numbers,
            },
            diagnostics,
        }
    }

    /// The group of each edge, in the order of [`BipartiteGraph::edges`](partita_core::BipartiteGraph::edges).
    /// An edge has none if it is unrelated to all, as in a small component of its own.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = Option<u32>> + '_ {
        self.labels
            .iter()
            .map(|&label| (label != UNASSIGNED).then_some(label))
    }

    /// The weight of each user and of each tag in every group, member or not, with edge weights
    /// scaled to a mean of 1. These make good features for a classifier.
    pub fn counts(&self) -> CoClusters<SparseMatrix> {
        let groups = self.groups.rows.cluster_count();
        let [rows, cols] = self.counts.each_ref().map(|counts| {
            counts
                .rename_columns(&self.numbers, groups)
                .view()
                .to_owned()
        });
        CoClusters { rows, cols }
    }
}
