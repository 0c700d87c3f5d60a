//! What each cluster is like.

use std::fmt;

use partita_core::Real;
use partita_core::toolkit::{Groups, heaviest};
use rayon::prelude::*;

use super::{Clustered, Columns, Relation, Side};
use crate::error::quote;

/// How many members stand for a cluster.
const CENTRAL: usize = 5;
/// How many clusters, and how many kinds of node, are shown to people.
const SHOWN: [usize; 2] = [12, 4];

/// The clusters at a glance. Its `Display` is for people, and shows the largest ones.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Summary {
    /// One for each cluster, in the order of their numbers.
    pub clusters: Vec<ClusterSummary>,
    /// Each view's name and how much it counted; empty for a single graph.
    pub views: Vec<(String, f64)>,
}

/// One cluster of a [`Summary`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ClusterSummary {
    /// Its nodes, and then the columns, leaves or attribute values that belong with them.
    pub members: Vec<Members>,
    /// The share of its weight that leaves it, as in
    /// [`conductance`](partita_core::scores::conductance): lower is better. Views count by their
    /// weights, and negative edges not at all. Relational data and overlapping groups have none.
    pub conductance: Option<f64>,
}

/// A cluster's nodes of one kind.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Members {
    /// The kind.
    pub kind: String,
    /// How many there are.
    pub size: usize,
    /// Up to five that have the most weight inside the cluster beyond chance, the best first.
    pub central: Vec<String>,
}

/// For each node at one end of a relation: its share of the weight, and of that inside its cluster.
type Shares = Vec<[f64; 2]>;

fn by_cluster(shares: &Shares, labels: &[u32], k: usize) -> Shares {
    let mut sums = vec![[0.0; 2]; k];
    for (&label, [all, inside]) in labels.iter().zip(shares) {
        sums[label as usize][0] += all;
        sums[label as usize][1] += inside;
    }
    sums
}

impl Relation {
    /// The shares of the rows and, unless they are the same nodes, of the columns.
    fn shares(&self, rows: &[u32], columns: Option<&[u32]>) -> (Shares, Option<Shares>) {
        let links = self.links.unit_scaled();
        let (of_columns, per_weight) = (
            columns.unwrap_or(rows),
            links.row_sums().iter().sum::<f64>().recip(),
        );
        let add = |[all, inside]: [f64; 2], i: usize, j: u32, weight: f64| {
            [
                all + weight * per_weight,
                inside + (weight * per_weight).masked(rows[i] == of_columns[j as usize]),
            ]
        };
        let by_column = |columns: &[u32]| {
            let mut shares = vec![[0.0; 2]; columns.len()];
            links.entries().for_each(|(i, j, weight)| {
                shares[j as usize] = add(shares[j as usize], i as usize, j, weight)
            });
            shares
        };
        rayon::join(
            || {
                links.map_rows(|i| {
                    links
                        .row(i)
                        .fold([0.0; 2], |sum, (j, weight)| add(sum, i, j, weight))
                })
            },
            || columns.map(by_column),
        )
    }
}

impl Side<'_> {
    fn members(&self, centrality: &[f64], k: usize) -> Vec<Members> {
        let describe = |size: usize, central: Vec<u32>| Members {
            kind: self.kind.clone(),
            size,
            central: central
                .into_iter()
                .map(|node| self.name(node).to_owned())
                .collect(),
        };
        if let Some(cover) = self.cover {
            return cover
                .clusters()
                .iter()
                .zip(cover.top_members(CENTRAL))
                .map(|(all, top)| describe(all.len(), top))
                .collect();
        }
        let groups = Groups::new(self.aligned().labels(), k);
        let members = |cluster: usize| {
            let nodes = groups.get(cluster);
            describe(
                nodes.len(),
                heaviest(
                    nodes
                        .iter()
                        .map(|&node| (node, centrality[node as usize]))
                        .collect(),
                    CENTRAL,
                ),
            )
        };
        (0..k).into_par_iter().map(members).collect()
    }
}

impl Clustered<'_> {
    /// Each cluster's size, conductance and most central members, and each view's weight. Takes
    /// time linear in the edges.
    pub fn summary(&self) -> Summary {
        let sides = self
            .relations
            .iter()
            .flat_map(|(_, side)| side)
            .chain([&self.nodes]);
        let k = sides
            .map(|side| side.aligned().cluster_count())
            .max()
            .unwrap_or(0);
        let (labels, weights) = (self.partition().labels(), &self.diagnostics.view_weights);
        let is_relational = !self.network.is_clustered_by_edges();
        let (mut centrality, mut volumes, mut others) =
            (vec![0.0; labels.len()], vec![[0.0; 2]; k], Vec::new());
        for (at, (relation, columns)) in self.relations.iter().enumerate() {
            // Even a view that did not count must leave conductance defined.
            let weight = weights
                .get(at)
                .filter(|_| !is_relational)
                .map_or(1.0, |weight| weight.max(1e-9));
            let column_labels = columns.as_ref().map(|side| side.aligned().labels());
            let (of_rows, of_columns) = relation.shares(labels, column_labels);
            let near = by_cluster(&of_rows, labels, k);
            let far = of_columns.as_ref().zip(column_labels).map_or_else(
                || near.clone(),
                |(shares, labels)| by_cluster(shares, labels, k),
            );
            let surplus = |[all, inside]: [f64; 2], partners: [f64; 2]| inside - all * partners[0];
            for ((sum, &shares), &label) in centrality.iter_mut().zip(&of_rows).zip(labels) {
                *sum += relation.sign() * weight * surplus(shares, far[label as usize]);
            }
            if let Some((side, shares)) = columns.as_ref().zip(of_columns) {
                let surpluses = shares
                    .into_iter()
                    .zip(side.aligned().labels())
                    .map(|(shares, &label)| surplus(shares, near[label as usize]));
                others.push(side.members(&surpluses.collect::<Vec<_>>(), k));
            }
            if relation.columns != Columns::Foes {
                for (volume, (near, far)) in volumes.iter_mut().zip(near.iter().zip(&far)) {
                    *volume = [0, 1].map(|part| volume[part] + weight * (near[part] + far[part]));
                }
            }
        }
        let total: f64 = volumes.iter().map(|volume| volume[0]).sum();
        let conductance = |[all, inside]: [f64; 2]| {
            if all > inside {
                (all - inside) / all.min(total - all).max(all - inside)
            } else {
                0.0
            }
        };
        let describe = |(cluster, own): (usize, Members)| ClusterSummary {
            members: std::iter::once(own)
                .chain(
                    others
                        .iter()
                        .filter_map(|members| members.get(cluster).cloned()),
                )
                .collect(),
            conductance: (!is_relational && self.nodes.cover.is_none())
                .then(|| conductance(volumes[cluster])),
        };
        let views = self
            .view_names
            .iter()
            .cloned()
            .zip(weights.iter().copied())
            .filter(|_| weights.len() > 1);
        Summary {
            clusters: self
                .nodes
                .members(&centrality, k)
                .into_iter()
                .enumerate()
                .map(describe)
                .collect(),
            views: views.collect(),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = self
            .clusters
            .iter()
            .map(|cluster| cluster.members.first().map_or(0.0, |own| own.size as f64));
        let mut shown = heaviest((0..).zip(sizes).collect(), SHOWN[0]);
        shown.sort_unstable();
        let mut lines = Vec::new();
        for &number in &shown {
            let ClusterSummary {
                members,
                conductance,
            } = &self.clusters[number as usize];
            lines.push(format!(
                "cluster {number}{}",
                conductance
                    .map(|value| format!(", conductance {value:.2}"))
                    .unwrap_or_default()
            ));
            for Members {
                kind,
                size,
                central,
            } in members
                .iter()
                .filter(|members| members.size > 0)
                .take(SHOWN[1])
            {
                let names: Vec<String> = central.iter().map(|name| quote(name)).collect();
                let rest = if *size > names.len() { ", …" } else { "" };
                lines.push(format!(
                    "  {size} × {}: {}{rest}",
                    kind.escape_debug(),
                    names.join(", ")
                ));
            }
        }
        if self.clusters.len() > shown.len() {
            lines.push(format!(
                "and {} smaller clusters",
                self.clusters.len() - shown.len()
            ));
        }
        if !self.views.is_empty() {
            let views: Vec<String> = self
                .views
                .iter()
                .map(|(name, weight)| format!("{} {weight:.2}", quote(name)))
                .collect();
            lines.push(format!("weights: {}", views.join(", ")));
        }
        f.write_str(&lines.join("\n"))
    }
}
