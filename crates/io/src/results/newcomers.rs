//! Confidence, and labels for new nodes, by name.

use partita_core::{Error, Prediction, Result};

use super::{Clustered, Model, Network};
use crate::Dataset;

impl Clustered<'_> {
    /// Works out how sure each label is, by a [`ClusterModel`](partita_core::ClusterModel) or a
    /// [`RowModel`](partita_cocluster::RowModel). The table of labels gains a column for it.
    ///
    /// # Errors
    /// For overlapping groups, which have strengths instead, and for relational data.
    pub fn with_confidence(mut self) -> Result<Self> {
        if self.nodes.cover.is_some() {
            return Err(Error::Unsupported {
                what: "a model of the clusters",
                of: "overlapping groups, which have strengths instead",
            });
        }
        if self.model.is_none() {
            self.model = Some(self.network.model(&self.nodes.partition)?);
        }
        Ok(self)
    }

    /// For each node, the probability of its label; after [`with_confidence`](Self::with_confidence).
    pub fn confidence(&self) -> Option<&[f64]> {
        self.model.as_ref().map(Model::confidence)
    }

    /// Labels the nodes that only `new` has, from their edges to known ones and without a refit.
    /// Nodes are matched by name, and so are views, unless all are new and as many: then by order.
    /// The table of labels gains their rows.
    ///
    /// # Errors
    /// As [`with_confidence`](Self::with_confidence), and if `new` has a view that is not known.
    pub fn with_new_nodes(self, new: &Dataset<impl Network>) -> Result<Self> {
        let mut result = self.with_confidence()?;
        let (relations, known) = (new.graph.relations(&new.views), &result.relations);
        let is_known = |name: &str| known.iter().any(|(relation, _)| relation.name == name);
        let by_order = relations.len() == known.len()
            && !relations.iter().any(|relation| is_known(&relation.name));
        let mut layers = Vec::new();
        for (at, relation) in relations.iter().enumerate() {
            let is_same = |place: usize| {
                if by_order {
                    place == at
                } else {
                    known.len() == 1 || known[place].0.name == relation.name
                }
            };
            let alike =
                |&place: &usize| known[place].0.columns == relation.columns && is_same(place);
            let place = (0..known.len())
                .find(alike)
                .ok_or_else(|| Error::UnknownName {
                    what: "view of this kind".to_owned(),
                    name: relation.name.clone(),
                })?;
            let positions: Vec<Option<u32>> = match &known[place].1 {
                Some(leaves) => new
                    .leaf_names(at, relation)
                    .iter()
                    .map(|name| leaves.find(name))
                    .collect(),
                None => new
                    .names
                    .iter()
                    .map(|name| result.nodes.find(name))
                    .collect(),
            };
            layers.push((place, &relation.links, positions));
        }
        let model = result.model.as_ref().expect("it was just fitted");
        for (node, name) in (0..)
            .zip(new.names.iter())
            .filter(|(_, name)| result.nodes.find(name).is_none())
        {
            let edges = layers.iter().flat_map(|(place, links, positions)| {
                links.row_or_empty(node).filter_map(|(other, weight)| {
                    Some((*place, (*positions.get(other as usize)?)?, weight))
                })
            });
            result
                .newcomers
                .push((name.to_owned(), model.predict(edges)?));
        }
        Ok(result)
    }

    /// The nodes that [`with_new_nodes`](Self::with_new_nodes) labelled.
    pub fn new_nodes(&self) -> &[(String, Prediction)] {
        &self.newcomers
    }
}
