//! What the methods as published share: eigenvectors, k-means on their rows, and nothing else.

use ndarray::{Array2, ArrayView2};

use crate::Result;
use crate::eigen::Eigenpairs;
use crate::fit::{Diagnostics, Fit, Monitor, Partition, Stage, Warning, report};
use crate::kmeans::{KMeans, ensure_k_clusters};
use crate::refine::{Backbone, Layer};

/// Coordinates for nodes, with the eigenvalues behind them.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Embedding {
    /// One row for each node, and one column for each eigenvalue.
    pub coordinates: Array2<f64>,
    /// The eigenvalues, most important first.
    pub eigenvalues: Vec<f64>,
    /// Whether the eigensolver met its tolerance.
    pub converged: bool,
}

impl Embedding {
    /// Coordinates, with what `diagnostics` says of the solve behind them.
    #[doc(hidden)]
    pub fn new(coordinates: Array2<f64>, diagnostics: &Diagnostics) -> Self {
        Self {
            coordinates,
            eigenvalues: diagnostics.eigenvalues.clone(),
            converged: diagnostics.converged,
        }
    }
}

impl From<Eigenpairs> for Embedding {
    fn from(pairs: Eigenpairs) -> Self {
        Self {
            coordinates: pairs.vectors,
            eigenvalues: pairs.values,
            converged: pairs.converged,
        }
    }
}

/// Runs k-means on the rows that `embed` gives for the nodes with an edge, and places the others.
pub fn label_linked_nodes(
    layers: &[Layer],
    k: usize,
    seed: u64,
    monitor: Monitor<'_>,
    embed: impl FnOnce(&[Layer]) -> Result<Eigenpairs>,
) -> Result<Fit<Partition>> {
    report(monitor, Stage::Preparation, 0)?;
    let backbone = Backbone::linked(layers);
    let size = backbone.nodes().len();
    let mut labels: Vec<u32> = (0..size as u32)
        .map(|node| if k == 1 { 0 } else { node })
        .collect();
    let mut diagnostics = Diagnostics::default();
    if (2..size).contains(&k) {
        let pairs = embed(&backbone.restrict_layers(layers))?;
        diagnostics = pairs.diagnostics();
        labels = label_points(pairs.vectors.view(), k, seed, monitor, &mut diagnostics)?;
    }
    let (partition, warnings) = backbone.complete(&labels, k);
    diagnostics.warnings.extend(warnings);
    Ok(Fit {
        partition,
        diagnostics,
    })
}

/// Exactly `k` clusters of the rows of an embedding, by k-means. Its doubts go to `diagnostics`.
pub fn label_points(
    points: ArrayView2<'_, f64>,
    k: usize,
    seed: u64,
    monitor: Monitor<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<u32>> {
    let model = KMeans::new(k).seed(seed).train_with(points, monitor)?;
    for warning in model.diagnostics.warnings {
        let warning = match warning {
            Warning::FewerClusters { .. } => Warning::NoGap { k },
            other => other,
        };
        if !diagnostics.warnings.contains(&warning) {
            diagnostics.warnings.push(warning);
        }
    }
    let mut labels = model.partition.partition().labels().to_vec();
    ensure_k_clusters(&mut labels, k);
    Ok(labels)
}
