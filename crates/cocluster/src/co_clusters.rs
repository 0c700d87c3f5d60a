//! Clusters of both sides of a bipartite graph.

use partita_core::toolkit::{
    Csr, DEFAULT_MEMORY_LIMIT, Damping, ensure_k, ensure_memory, ensure_size,
};
use partita_core::{BipartiteGraph, Cover, Partition, Result};

use crate::star::{Counts, place_unlabelled};

/// One result for the rows of a bipartite graph, and one for its columns.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct CoClusters<T> {
    /// For the rows.
    pub rows: T,
    /// For the columns. Their cluster `c` belongs with the rows' cluster `c`, and may be empty.
    pub cols: T,
}

impl CoClusters<Cover> {
    /// One cover of the rows followed by the columns, to score both at once.
    pub fn joined(&self) -> Cover {
        let (rows, cols) = (self.rows.csr(), self.cols.csr());
        let offsets = rows.offsets().iter().copied().chain(
            cols.offsets()[1..]
                .iter()
                .map(|offset| offset + rows.entry_count()),
        );
        let clusters = rows.column_count().max(cols.column_count());
        let strengths = Csr::from_parts(
            clusters,
            offsets.collect(),
            [rows.columns(), cols.columns()].concat(),
            [rows.values(), cols.values()].concat(),
        );
        Cover::with_activity(strengths, vec![1.0; rows.row_count() + cols.row_count()])
    }
}

impl CoClusters<Partition> {
    /// Extends clusters of the rows, from any method, to the columns: each joins the cluster to
    /// which it has the most weight beyond chance.
    ///
    /// # Errors
    /// If `rows` does not label exactly the rows, there are none, or the counts would pass 16 GiB.
    pub fn from_rows(graph: &BipartiteGraph, rows: Partition) -> Result<Self> {
        ensure_k(1, graph.row_count(), "rows")?;
        ensure_size("the number of labels", rows.node_count(), graph.row_count())?;
        let k = rows.cluster_count();
        ensure_memory(
            format_args!("counting {k} clusters"),
            4.0 * graph.column_count() as f64 * k as f64,
            DEFAULT_MEMORY_LIMIT,
        )?;
        let mut labels =
            Counts::new(&Damping::of(graph.csr()).1.transpose(), rows.labels(), k).leaf_labels();
        place_unlabelled(&mut labels, k);
        Ok(Self {
            rows,
            cols: Partition::aligned(labels, k),
        })
    }
}
