//! The forms in which clusters are serialised. They are checked on the way back in.

use serde::{Deserialize, Serialize};

use crate::error::{ensure, ensure_non_negative};
use crate::{Error, MAX_NODES, Result};

#[derive(Deserialize, Serialize)]
pub(super) struct Partition {
    labels: Vec<u32>,
    cluster_count: usize,
}

impl From<crate::Partition> for Partition {
    fn from(partition: crate::Partition) -> Self {
        Self {
            labels: partition.labels().to_vec(),
            cluster_count: partition.cluster_count(),
        }
    }
}

impl TryFrom<Partition> for crate::Partition {
    type Error = Error;

    fn try_from(
        Partition {
            labels,
            cluster_count,
        }: Partition,
    ) -> Result<Self> {
        let usable = cluster_count <= MAX_NODES
            && labels.iter().all(|&label| (label as usize) < cluster_count);
        ensure(
            usable,
            "cluster_count",
            cluster_count,
            format_args!("more than every label, and at most {MAX_NODES}"),
        )?;
        Ok(Self::aligned(labels, cluster_count))
    }
}

#[derive(Deserialize, Serialize)]
pub(super) struct Cover {
    /// `(node, cluster, strength)`.
    memberships: Vec<(u32, u32, f64)>,
    cluster_count: usize,
    /// For each node, the weight that its strengths are shares of.
    activity: Vec<f64>,
}

impl From<crate::Cover> for Cover {
    fn from(cover: crate::Cover) -> Self {
        Self {
            memberships: cover.csr().entries().collect(),
            cluster_count: cover.cluster_count(),
            activity: cover.activity,
        }
    }
}

impl TryFrom<Cover> for crate::Cover {
    type Error = Error;

    fn try_from(
        Cover {
            memberships,
            cluster_count,
            activity,
        }: Cover,
    ) -> Result<Self> {
        activity
            .iter()
            .try_for_each(|&weight| ensure_non_negative("activity", weight))?;
        let strengths = Self::new(activity.len(), cluster_count, memberships)?
            .csr()
            .clone();
        Ok(Self::with_activity(strengths, activity))
    }
}
