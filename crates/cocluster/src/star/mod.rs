//! The engine behind `Cocluster` and `Cgbc`. A bipartite graph is a star with one relation.

mod channel;
mod counts;
mod default;
mod mixture;
mod pencil;
mod relation;
mod row_model;

use partita_core::ndarray::Array2;
use partita_core::toolkit::{
    Csr, UNASSIGNED, UsedViews, ensure, ensure_k, normalized_weights, place_the_rest, renumber,
};
use partita_core::{BipartiteGraph, Diagnostics, Error, Fit, Partition, Result, Warning};

use rayon::prelude::*;

pub(crate) use counts::Counts;
pub(crate) use default::Search;
pub(crate) use pencil::{Pencil, Term};
pub(crate) use relation::Relation;
pub use row_model::RowModel;

use crate::StarClusters;

/// The part of a star that holds information: the relations with edges to two or more leaves, and
/// the centre nodes that have an edge in one of them.
pub(crate) struct Star {
    /// Every relation on all centre nodes, with the method's own weights.
    pub(crate) all: Vec<Csr>,
    pub(crate) used: UsedViews,
    pub(crate) centres: Vec<u32>,
    /// The used relations, with a row for each of `centres`.
    pub(crate) relations: Vec<Relation>,
}

impl Star {
    /// A relation whose `beta` is 0 is left out too.
    pub(crate) fn new(all: Vec<Csr>, beta: Option<&[f64]>) -> Result<Self> {
        let is_empty = |links: &Csr| {
            links
                .columns()
                .iter()
                .all(|leaf| *leaf == links.columns()[0])
        };
        let empty: Vec<bool> = all.iter().map(is_empty).collect();
        let mut used = UsedViews::without(&empty, None).map_err(|_| Error::Empty {
            what: "edges that lead to two different columns",
        })?;
        if let Some(beta) = beta {
            ensure_informed(&used, beta)?;
            used = UsedViews::without(&empty, Some(beta))?;
        }
        let kept = used.keep(&all);
        let is_linked = |&i: &u32| kept.iter().any(|links| !links.span(i as usize).is_empty());
        let centres: Vec<u32> = (0..all[0].row_count() as u32).filter(is_linked).collect();
        let relations = kept
            .par_iter()
            .map(|links| Relation::new(links.select_rows(&centres)))
            .collect();
        Ok(Self {
            all,
            used,
            centres,
            relations,
        })
    }

    /// The star with its weights as they are, but for their unit.
    pub(crate) fn unchanged(relations: &[BipartiteGraph]) -> Result<Self> {
        Self::new(
            relations
                .iter()
                .map(|relation| relation.csr().unit_scaled())
                .collect(),
            None,
        )
    }

    pub(crate) fn ensure_k(&self, k: usize) -> Result<()> {
        ensure_k(k, self.centres.len(), "rows with an edge")
    }

    /// The weight of the edges whose two ends differ in cluster, if each leaf follows its edges.
    pub(crate) fn strays(&self, labels: &[u32], k: usize) -> f64 {
        let of_relation = |Relation {
                               links, transposed, ..
                           }: &Relation| {
            let leaves = Counts::new(transposed, labels, k).leaf_labels();
            let strays = links
                .entries()
                .filter(|&(i, j, _)| labels[i as usize] != leaves[j as usize]);
            strays.map(|entry| entry.2).sum::<f64>()
        };
        self.relations.iter().map(of_relation).sum()
    }

    /// The used relations' shares of `beta`, or of their edges.
    pub(crate) fn shares(&self, beta: Option<&[f64]>) -> Result<Vec<f64>> {
        let edges = || {
            self.relations
                .iter()
                .map(|relation| relation.links.entry_count() as f64)
                .collect()
        };
        beta.map_or(Ok(()), |beta| ensure_informed(&self.used, beta))?;
        let weights: Vec<f64> = beta.map_or_else(edges, |beta| self.used.keep(beta));
        normalized_weights("beta", &weights, weights.len())
    }

    /// Extends rows for `centres` to all centre nodes, with zeros.
    pub(crate) fn spread_rows(&self, linked: &Array2<f64>) -> Array2<f64> {
        let mut rows = Array2::zeros((self.all[0].row_count(), linked.ncols()));
        self.centres
            .iter()
            .zip(linked.rows())
            .for_each(|(&i, row)| rows.row_mut(i as usize).assign(&row));
        rows
    }

    /// Extends labels of `centres`, which are numbered without gaps, to every node. A relation's
    /// leaves take the labels that `given` has for it, and otherwise follow their edges.
    pub(crate) fn complete(
        &self,
        labels: &[u32],
        mut given: Vec<Vec<u32>>,
        k: usize,
        mut diagnostics: Diagnostics,
    ) -> Fit<StarClusters> {
        let found = labels.iter().max().map_or(1, |&last| last as usize + 1);
        let mut centre = vec![UNASSIGNED; self.all[0].row_count()];
        self.centres
            .iter()
            .zip(labels)
            .for_each(|(&node, &label)| centre[node as usize] = label);
        let nodes = place_unlabelled(&mut centre, found);

        let count = given
            .iter()
            .flatten()
            .map(|label| label.wrapping_add(1) as usize)
            .fold(found, usize::max);
        let mut numbers: Vec<u32> = (0..count as u32).collect();
        renumber(&mut centre)
            .into_iter()
            .zip(0..)
            .for_each(|(old, new)| numbers[old as usize] = new);
        given
            .iter_mut()
            .flatten()
            .filter(|label| **label != UNASSIGNED)
            .for_each(|label| *label = numbers[*label as usize]);

        self.used.annotate(&mut diagnostics);
        let warnings = &mut diagnostics.warnings;
        warnings.retain(|warning| found >= k || !matches!(warning, Warning::NoGap { .. }));
        warnings.extend((found < k).then_some(Warning::FewerClusters {
            requested: k,
            found,
        }));
        warnings.extend((!nodes.is_empty()).then_some(Warning::IsolatedNodes { nodes }));
        let mut leaves = Vec::new();
        for (relation, links) in self.all.iter().enumerate() {
            let own = self
                .used
                .indices
                .iter()
                .position(|&used| used == relation)
                .and_then(|at| given.get_mut(at));
            let mut labels = own.map_or_else(
                || Counts::new(&links.transpose(), &centre, found).leaf_labels(),
                std::mem::take,
            );
            let nodes = place_unlabelled(&mut labels, count);
            warnings
                .extend((!nodes.is_empty()).then_some(Warning::IsolatedLeaves { relation, nodes }));
            leaves.push(Partition::aligned(labels, count));
        }
        Fit {
            partition: StarClusters {
                centre: Partition::aligned(centre, found),
                leaves,
            },
            diagnostics,
        }
    }
}

/// The memory of a model with `k` numbers for every node.
fn model_bytes(relations: &[BipartiteGraph], k: usize) -> f64 {
    let leaves: usize = relations.iter().map(BipartiteGraph::column_count).sum();
    8.0 * (relations[0].row_count() + leaves) as f64 * k as f64
}

fn ensure_informed(used: &UsedViews, beta: &[f64]) -> Result<()> {
    let informed = used.keep(beta).iter().any(|&share| share > 0.0);
    ensure(
        informed,
        "beta",
        beta,
        "some weight on a relation with two or more leaves",
    )
}

/// Places the nodes without a label by the shared rule, and returns them.
pub(crate) fn place_unlabelled(labels: &mut [u32], k: usize) -> Vec<u32> {
    let nodes: Vec<u32> = (0..labels.len() as u32)
        .filter(|&i| labels[i as usize] == UNASSIGNED)
        .collect();
    place_the_rest(labels, k, nodes.chunks(1));
    nodes
}
