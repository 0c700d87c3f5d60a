//! Co-clustering of a bipartite graph.

use partita_core::ndarray::{Array1, Array2, Axis, concatenate};
use partita_core::toolkit::{
    UNASSIGNED, UNWATCHED, ensure, ensure_k, ensure_some, renumber, report,
};
use partita_core::{
    BipartiteGraph, Diagnostics, Eigensolver, Embedding, End, Fit, KMeans, Monitor, Partition,
    Partitioner, Result, Stage, Warning,
};

use crate::star::{Counts, Pencil, Search, Star, Term, place_unlabelled};
use crate::{CoClusters, StarClusters};

/// Squared singular values below this are 0.
const NEGLIGIBLE: f64 = 1e-12;

/// Clusters the rows and the columns of a matrix together: documents and words, or users and items.
///
/// The default is [`Cgbc`](crate::Cgbc)'s on one relation. It damps the weights, embeds the rows by
/// up to `2k − 1` regularised singular vectors, runs k-means, and refines under a mixture of
/// multinomials. Each column then joins the cluster to which it has the most weight beyond chance.
/// Time is `O(edges·k + rows·k²)`, and memory `O(edges + nodes·k)`.
///
/// The reported eigenvalues are the squares of those singular values, without the trivial one.
///
/// ```
/// # use partita_cocluster::Cocluster;
/// # use partita_core::{BipartiteGraph, Partitioner};
/// let likes = [(0, 2), (1, 2), (1, 3), (2, 0), (2, 1), (3, 1)].map(|(user, film)| (user, film, 1.0));
/// let fit = Cocluster::new(2).fit(&BipartiteGraph::from_edges(4, 4, likes)?)?;
/// assert_eq!(fit.partition.rows.labels(), [0, 0, 1, 1]);
/// assert_eq!(fit.partition.cols.labels(), [1, 1, 0, 0]);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Cocluster {
    k: usize,
    paper: bool,
    col_k: Option<usize>,
    solver: Eigensolver,
    seed: u64,
}

impl Cocluster {
    /// Our best method for `k` co-clusters.
    pub fn new(k: usize) -> Self {
        Self {
            k,
            paper: false,
            col_k: None,
            solver: Eigensolver::new(),
            seed: 0,
        }
    }

    /// Dhillon (2001) and Zha et al. (2001) as published: one k-means on rows and columns together,
    /// embedded by `⌈log₂ k⌉` singular vectors. A cluster may end up with columns only.
    pub fn paper(k: usize) -> Self {
        Self {
            paper: true,
            ..Self::new(k)
        }
    }

    /// Gives the columns this many clusters of their own, as for a checkerboard. They then no
    /// longer correspond to those of the rows.
    pub fn col_k(self, col_k: usize) -> Self {
        Self {
            col_k: Some(col_k),
            ..self
        }
    }

    /// The eigensolver, for its backend and limits.
    pub fn solver(self, solver: Eigensolver) -> Self {
        Self { solver, ..self }
    }

    /// Seeds every random choice. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Returns Dhillon's embedding of both sides in `k` columns, with the squared singular values.
    /// A node without edges lies at the origin.
    ///
    /// # Errors
    /// As `fit`.
    pub fn embed(&self, graph: &BipartiteGraph) -> Result<CoClusters<Embedding>> {
        let star = Star::unchanged(std::slice::from_ref(graph))?;
        star.ensure_k(self.k)?;
        let mut diagnostics = Diagnostics::default();
        let [linked, cols] = self.coordinates(&star, self.k, &mut diagnostics, UNWATCHED)?;
        let [rows, cols] = [star.spread_rows(&linked), cols]
            .map(|coordinates| Embedding::new(coordinates, &diagnostics));
        Ok(CoClusters { rows, cols })
    }

    fn coordinates(
        &self,
        star: &Star,
        count: usize,
        diagnostics: &mut Diagnostics,
        monitor: Monitor<'_>,
    ) -> Result<[Array2<f64>; 2]> {
        let relation = &star.relations[0];
        let pencil = Pencil::new(
            &[Term {
                relation,
                weight: 1.0,
                penalty: 0.0,
            }],
            0.0,
            &relation.row_shares,
        );
        let pairs =
            self.solver
                .clone()
                .seed(self.seed)
                .solve(&pencil, count, End::Largest, monitor)?;
        *diagnostics = pairs.diagnostics();
        let present = Array1::from_iter(
            pairs
                .values
                .iter()
                .map(|&value| f64::from(value >= NEGLIGIBLE)),
        );
        let rows = pairs.vectors * present * pencil.roots.insert_axis(Axis(1));
        let mut cols = Array2::zeros((relation.leaf_shares.len(), count));
        for (j, value) in pairs.values.iter().enumerate() {
            cols.column_mut(j)
                .assign(&(relation.leaf_means(rows.column(j)) / value.max(NEGLIGIBLE).sqrt()));
        }
        Ok([rows, cols])
    }

    fn as_published(
        &self,
        graph: &BipartiteGraph,
        monitor: Monitor<'_>,
    ) -> Result<(Star, Fit<StarClusters>)> {
        report(monitor, Stage::Preparation, 0)?;
        let star = Star::unchanged(std::slice::from_ref(graph))?;
        star.ensure_k(self.k)?;
        let (count, mut diagnostics) = (
            self.k.next_power_of_two().ilog2().max(1) as usize,
            Diagnostics::default(),
        );
        let [rows, cols] = self.coordinates(&star, count, &mut diagnostics, monitor)?;
        let linked: Vec<usize> = (0..cols.nrows())
            .filter(|&j| star.relations[0].leaf_shares[j] > 0.0)
            .collect();
        let points = concatenate![Axis(0), rows, cols.select(Axis(0), &linked)];
        let both = KMeans::new(self.k)
            .seed(self.seed)
            .fit_with(&points, monitor)?
            .partition;
        let (row_labels, linked_labels) = both.labels().split_at(rows.nrows());
        let mut col_labels = vec![UNASSIGNED; cols.nrows()];
        linked
            .iter()
            .zip(linked_labels)
            .for_each(|(&j, &label)| col_labels[j] = label);
        let fit = star.complete(row_labels, vec![col_labels], self.k, diagnostics);
        Ok((star, fit))
    }

    fn separate_columns(
        &self,
        k: usize,
        star: &Star,
        fit: &mut Fit<StarClusters>,
        monitor: Monitor<'_>,
    ) -> Result<()> {
        let StarClusters { centre, leaves } = &mut fit.partition;
        let counts = Counts::new(
            &star.all[0].transpose(),
            centre.labels(),
            centre.cluster_count(),
        );
        let mut labels = counts.leaf_clusters(k, self.seed, monitor)?;
        let found = renumber(&mut labels).len();
        place_unlabelled(&mut labels, found);
        leaves[0] = Partition::new(labels);
        fit.diagnostics.separate_columns = true;
        fit.diagnostics
            .warnings
            .extend((found < k).then_some(Warning::FewerClusters {
                requested: k,
                found,
            }));
        Ok(())
    }
}

impl Partitioner<BipartiteGraph> for Cocluster {
    type Output = CoClusters<Partition>;

    fn fit_with(&self, graph: &BipartiteGraph, monitor: Monitor<'_>) -> Result<Fit<Self::Output>> {
        ensure_k(self.k, graph.row_count(), "rows")?;
        self.solver.check()?;
        if let Some(col_k) = self.col_k {
            let linked = graph
                .csr()
                .column_sums()
                .into_iter()
                .filter(|&sum| sum > 0.0)
                .count();
            ensure_some("col_k", col_k)?;
            ensure(
                col_k <= linked,
                "col_k",
                col_k,
                format_args!("at most {linked}, the number of columns with an edge"),
            )?;
        }
        let (star, mut fit) = if self.paper {
            self.as_published(graph, monitor)?
        } else {
            Search {
                k: self.k,
                beta: None,
                solver: &self.solver,
                seed: self.seed,
                monitor,
            }
            .run(std::slice::from_ref(graph))?
        };
        if let Some(col_k) = self.col_k {
            self.separate_columns(col_k, &star, &mut fit, monitor)?;
        }
        fit.diagnostics.view_weights.clear();
        Ok(fit.map(|mut clusters| CoClusters {
            rows: clusters.centre,
            cols: clusters.leaves.swap_remove(0),
        }))
    }
}
