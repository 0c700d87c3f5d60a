//! Overlapping clusters.

use super::Partition;
use crate::Result;
use crate::graph::{Allowed, Csr};

/// Clusters that may overlap. A node belongs to any number of them, none included, each with a
/// strength.
///
/// ```
/// # use partita_core::Cover;
/// let cover = Cover::new(3, 2, [(0, 0, 1.0), (1, 0, 0.4), (1, 1, 0.6)])?;
/// assert_eq!(cover.clusters(), [vec![0, 1], vec![1]]);
/// assert_eq!([cover.primary(1), cover.primary(2)], [Some(1), None]);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(
    feature = "serde",
    serde(try_from = "super::stored::Cover", into = "super::stored::Cover")
)]
pub struct Cover {
    strengths: Csr,
    /// The weight that each node's strengths are shares of.
    pub(super) activity: Vec<f64>,
}

impl Cover {
    /// Builds a cover from `(node, cluster, strength)` triples. Repeats add up.
    ///
    /// # Errors
    /// If a node or cluster is out of range, or a strength is negative or not finite.
    pub fn new(
        nodes: usize,
        clusters: usize,
        memberships: impl IntoIterator<Item = (u32, u32, f64)>,
    ) -> Result<Self> {
        let strengths = Csr::from_entries(nodes, clusters, memberships, Allowed::NonNegative)?;
        Ok(Self::with_activity(strengths, vec![1.0; nodes]))
    }

    /// Wraps sorted rows of strengths, which are shares of each node's `activity`.
    #[doc(hidden)]
    pub fn with_activity(strengths: Csr, activity: Vec<f64>) -> Self {
        Self {
            strengths,
            activity,
        }
    }

    /// The number of nodes, members of something or not.
    pub fn node_count(&self) -> usize {
        self.strengths.row_count()
    }

    /// The number of clusters.
    pub fn cluster_count(&self) -> usize {
        self.strengths.column_count()
    }

    /// The clusters of `node` in rising order, each with its strength.
    pub fn memberships(&self, node: u32) -> impl Iterator<Item = (u32, f64)> + '_ {
        self.strengths.row_or_empty(node)
    }

    /// The cluster to which `node` belongs most strongly; the lowest on a tie.
    pub fn primary(&self, node: u32) -> Option<u32> {
        let strongest = self.memberships(node).min_by(|a, b| b.1.total_cmp(&a.1));
        strongest.map(|(cluster, _)| cluster)
    }

    /// Each cluster's nodes, in rising order.
    pub fn clusters(&self) -> Vec<Vec<u32>> {
        let members = self.strengths.transpose();
        (0..members.row_count())
            .map(|cluster| members.columns_of(cluster).to_vec())
            .collect()
    }

    /// The `count` members that put the most weight into each cluster, heaviest first: for
    /// user-tag groups, each group's top tags.
    pub fn top_members(&self, count: usize) -> Vec<Vec<u32>> {
        let members = self.strengths.transpose();
        members.map_rows(|cluster| {
            let weigh =
                |(node, strength): (u32, f64)| (node, strength * self.activity[node as usize]);
            heaviest(members.row(cluster).map(weigh).collect(), count)
        })
    }

    /// The strengths, with a row for each node.
    #[doc(hidden)]
    pub fn csr(&self) -> &Csr {
        &self.strengths
    }
}

impl From<&Partition> for Cover {
    fn from(partition: &Partition) -> Self {
        let strengths = Csr::indicator(partition.labels(), partition.cluster_count());
        Self::with_activity(strengths, vec![1.0; partition.node_count()])
    }
}

/// The `count` items of the largest weight, heaviest first; the lowest on a tie.
pub fn heaviest(mut items: Vec<(u32, f64)>, count: usize) -> Vec<u32> {
    let order = |a: &(u32, f64), b: &(u32, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if items.len() > count {
        items.select_nth_unstable_by(count, order);
        items.truncate(count);
    }
    items.sort_unstable_by(order);
    items.iter().map(|item| item.0).collect()
}
