//! The five ways in which two roots can differ.

/// One number for each of the five components of the dissimilarity: their values for a pair of
/// roots, or their weights.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Components {
    /// The roots' own attributes.
    pub attributes: f64,
    /// The attributes of their neighbours.
    pub neighbor_attributes: f64,
    /// Whether the two are linked.
    pub connection: f64,
    /// Who their neighbours are.
    pub neighbor_identity: f64,
    /// The labels of the arcs in their trees.
    pub edge_labels: f64,
}

impl Components {
    /// All five alike.
    pub const EQUAL: Self = Self::new([1.0; 5]);
    /// The roots' attributes alone, as if the data were one table.
    pub const ATTRIBUTES: Self = Self::new([1.0, 0.0, 0.0, 0.0, 0.0]);
    /// Their attributes and their neighbours', after Witsenburg and Blockeel.
    pub const HYBRID: Self = Self::new([1.0, 1.0, 0.0, 0.0, 0.0]);
    /// Those and the edge labels, after RIBL.
    pub const RELATIONAL: Self = Self::new([1.0, 1.0, 0.0, 0.0, 1.0]);
    /// Links and shared neighbours, as in community detection.
    pub const PROXIMITY: Self = Self::new([0.0, 0.0, 1.0, 1.0, 0.0]);
    /// The edge labels alone, which groups roots by their role.
    pub const STRUCTURAL: Self = Self::new([0.0, 0.0, 0.0, 0.0, 1.0]);

    /// From five numbers in the order of the fields.
    pub const fn new(
        [
            attributes,
            neighbor_attributes,
            connection,
            neighbor_identity,
            edge_labels,
        ]: [f64; 5],
    ) -> Self {
        Self {
            attributes,
            neighbor_attributes,
            connection,
            neighbor_identity,
            edge_labels,
        }
    }

    /// The five numbers in the order of the fields.
    pub const fn to_array(self) -> [f64; 5] {
        [
            self.attributes,
            self.neighbor_attributes,
            self.connection,
            self.neighbor_identity,
            self.edge_labels,
        ]
    }
}
