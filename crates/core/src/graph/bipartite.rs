//! Graphs between different kinds of node.

use super::{Allowed, Csr, Matrix, SparseView};
use crate::error::ensure_size;
use crate::{Error, Result};

/// Links between two kinds of node, the rows and the columns of a matrix: documents and words, or
/// users and tags. Row `i` and column `i` are different nodes.
///
/// ```
/// # use partita_core::BipartiteGraph;
/// let graph = BipartiteGraph::from_edges(2, 3, [(0, 0, 2.0), (1, 2, 1.0)])?;
/// assert_eq!((graph.row_count(), graph.column_count(), graph.edge_count()), (2, 3, 2));
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct BipartiteGraph {
    links: Csr,
}

impl BipartiteGraph {
    /// Builds a graph from `(row, column, weight)` triples. Repeats add up, and zeros are dropped.
    ///
    /// # Errors
    /// If an endpoint is out of range, or a weight is negative or not finite.
    pub fn from_edges(
        rows: usize,
        cols: usize,
        edges: impl IntoIterator<Item = (u32, u32, f64)>,
    ) -> Result<Self> {
        Ok(Self {
            links: Csr::from_entries(rows, cols, edges, Allowed::NonNegative)?,
        })
    }

    /// Builds a graph from a matrix of any shape.
    ///
    /// # Errors
    /// If an entry is negative or not finite.
    pub fn from_matrix(matrix: &impl Matrix) -> Result<Self> {
        Ok(Self {
            links: Csr::from_matrix(matrix, Allowed::NonNegative)?,
        })
    }

    /// Wraps a matrix with sorted rows and finite entries above 0, unchecked.
    #[doc(hidden)]
    pub fn from_csr(links: Csr) -> Self {
        Self { links }
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.links.row_count()
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        self.links.column_count()
    }

    /// The number of links.
    pub fn edge_count(&self) -> usize {
        self.links.entry_count()
    }

    /// Every link as `(row, column, weight)`, in row-major order.
    pub fn edges(&self) -> impl Iterator<Item = (u32, u32, f64)> + '_ {
        self.links.entries()
    }

    /// The matrix, in CSR form.
    pub fn matrix(&self) -> SparseView<'_> {
        self.links.view()
    }

    /// The same links with rows and columns exchanged.
    pub fn transpose(&self) -> Self {
        Self {
            links: self.links.transpose(),
        }
    }

    /// The matrix as the kernels take it.
    #[doc(hidden)]
    pub fn csr(&self) -> &Csr {
        &self.links
    }
}

/// One kind of node at the centre, linked to several kinds of leaf: papers with their authors,
/// terms and venues. Each relation has a row for every centre node.
#[derive(Clone, Debug, PartialEq)]
pub struct StarGraph {
    relations: Vec<BipartiteGraph>,
}

impl StarGraph {
    /// Joins relations whose rows correspond by index.
    ///
    /// # Errors
    /// If there is no relation, or they differ in their number of rows.
    pub fn new(relations: impl IntoIterator<Item = BipartiteGraph>) -> Result<Self> {
        let relations: Vec<_> = relations.into_iter().collect();
        let centres = relations
            .first()
            .ok_or(Error::Empty { what: "relations" })?
            .row_count();
        for (index, relation) in relations.iter().enumerate() {
            let what = format_args!("the number of centre nodes in relation {index}");
            ensure_size(what, relation.row_count(), centres)?;
        }
        Ok(Self { relations })
    }

    /// The relations, one for each kind of leaf.
    pub fn relations(&self) -> &[BipartiteGraph] {
        &self.relations
    }

    /// The number of centre nodes.
    pub fn centre_count(&self) -> usize {
        self.relations[0].row_count()
    }

    /// The number of links, summed over the relations.
    pub fn edge_count(&self) -> usize {
        self.relations.iter().map(BipartiteGraph::edge_count).sum()
    }
}

impl From<BipartiteGraph> for StarGraph {
    fn from(relation: BipartiteGraph) -> Self {
        Self {
            relations: vec![relation],
        }
    }
}
