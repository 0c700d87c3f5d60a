//! Scoring a result against a table of true labels.

use std::fmt;

use partita_cocluster::cover_agreement;
use partita_core::scores::agreement;
use partita_core::{Cover, Partition};

use super::Clustered;
use crate::{NodeTable, Result};

/// How far a result agrees with true labels. Its `Display` is for people.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Scores {
    /// ARI and NMI or, for overlapping groups, NMI_max, NMI_LFK, omega and F1.
    pub values: Vec<(&'static str, f64)>,
    /// The number of nodes that have a true label.
    pub nodes: usize,
}

impl Clustered<'_> {
    /// Scores the nodes that have a label in the second column of `truth`. For overlapping groups
    /// a node may have several rows.
    ///
    /// # Errors
    /// As [`NodeTable::labels`].
    pub fn score(&self, truth: &NodeTable) -> Result<Scores> {
        let Some(cover) = self.nodes.cover else {
            let scores = agreement(self.partition().labels(), &truth.labels()?)?;
            return Ok(Scores {
                values: vec![("ARI", scores.ari), ("NMI", scores.nmi)],
                nodes: scores.nodes,
            });
        };
        let (nodes, groups): (Vec<u32>, Vec<u32>) = truth
            .memberships()?
            .into_iter()
            .map(|(_, node, group)| (node, group))
            .unzip();
        let places = Partition::new(&nodes);
        let (count, places) = (places.cluster_count(), places.labels());
        let found = nodes.iter().zip(places).flat_map(|(&node, &place)| {
            cover
                .memberships(node)
                .map(move |(group, _)| (place, group, 1.0))
        });
        let group_count = groups.iter().max().map_or(0, |&last| last as usize + 1);
        let truth = Cover::new(
            count,
            group_count,
            places
                .iter()
                .zip(groups)
                .map(|(&place, group)| (place, group, 1.0)),
        )?;
        let scores = cover_agreement(&Cover::new(count, cover.cluster_count(), found)?, &truth)?;
        let values = vec![
            ("NMI_max", scores.nmi_max),
            ("NMI_LFK", scores.nmi_lfk),
            ("omega", scores.omega),
            ("F1", scores.f1),
        ];
        Ok(Scores {
            values,
            nodes: count,
        })
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.values
            .iter()
            .try_for_each(|(name, value)| write!(f, "{name} {value:.2}, "))?;
        write!(f, "on {} labelled nodes", self.nodes)
    }
}
