//! The spectrum and the embedding.

use std::collections::BTreeMap;

use partita_core::ndarray::ArrayView1;
use partita_core::toolkit::{ensure_size, ensure_some, heaviest};
use partita_core::{Embedding, Partition, Result};

use super::Picture;
use super::canvas::{BLUE, Canvas, FAINT, Scale, colour};

/// The most dots in one picture.
const MAX_DOTS: usize = 6000;
/// The clusters whose colours fit in a line under an embedding.
const LEGEND: usize = 14;

impl Picture {
    /// Draws eigenvalues in their order. A gap after the k-th speaks for k clusters.
    pub fn spectrum(eigenvalues: &[f64]) -> Self {
        let values = &eigenvalues[..eigenvalues.len().min(MAX_DOTS)];
        let mut canvas = Canvas::new(640.0, 400.0, "Eigenvalues, most important first");
        let across = Scale::new([0.5, values.len() as f64 + 0.5].into_iter(), [70.0, 620.0]);
        let up = Scale::new(values.iter().copied(), [350.0, 50.0]);
        for (y, text) in up.ticks() {
            canvas.path(format_args!("M70 {y:.1}H620"), FAINT, 0.5);
            canvas.text([64.0, y + 4.0], "end", &text);
        }
        for (at, &value) in values.iter().enumerate() {
            let x = across.at(at as f64 + 1.0);
            canvas.path(format_args!("M{x:.1} {:.1}h0", up.at(value)), BLUE, 7.0);
            if at % values.len().div_ceil(20) == 0 {
                canvas.text([x, 378.0], "middle", &(at + 1).to_string());
            }
        }
        canvas.finish()
    }

    /// Draws nodes in the colours of their clusters, at the two coordinates that separate the
    /// clusters best. Of more than 6,000 nodes it takes an even sample.
    ///
    /// # Errors
    /// If `partition` does not label exactly the rows of the embedding, or that has no column.
    pub fn embedding(embedding: &Embedding, partition: &Partition) -> Result<Self> {
        let points = &embedding.coordinates;
        ensure_size(
            "the number of labels",
            partition.node_count(),
            points.nrows(),
        )?;
        ensure_some("columns", points.ncols())?;
        let best = heaviest(
            (0..)
                .zip(
                    points
                        .columns()
                        .into_iter()
                        .map(|column| separation(column, partition)),
                )
                .collect(),
            2,
        );
        let axes = [best[0], best[best.len() - 1]].map(|column| column as usize);
        let mut canvas = Canvas::new(
            600.0,
            636.0,
            &format!(
                "Embedding: coordinate {} across, {} upwards",
                axes[0] + 1,
                axes[1] + 1
            ),
        );
        canvas.rectangle([20.0, 40.0], [560.0; 2], "none", FAINT);
        let shown = || (0..points.nrows()).step_by(points.nrows().div_ceil(MAX_DOTS).max(1));
        let scale = |axis: usize, pixels| {
            Scale::new(shown().map(|node| points[[node, axes[axis]]]), pixels)
        };
        let (across, up, mut dots) = (
            scale(0, [32.0, 568.0]),
            scale(1, [588.0, 52.0]),
            BTreeMap::<u32, String>::new(),
        );
        for node in shown() {
            let (x, y) = (
                across.at(points[[node, axes[0]]]),
                up.at(points[[node, axes[1]]]),
            );
            *dots.entry(partition.labels()[node]).or_default() += &format!("M{x:.1} {y:.1}h0");
        }
        let size = if points.nrows() > 500 { 3.0 } else { 7.0 };
        dots.iter()
            .for_each(|(&cluster, dots)| canvas.path(dots, &colour(cluster), size));
        for (&cluster, at) in dots.keys().zip(0..).take(LEGEND) {
            let x = 28.0 + 40.0 * f64::from(at);
            canvas.path(format_args!("M{x} 616h0"), &colour(cluster), 9.0);
            canvas.text([x + 8.0, 620.0], "start", &cluster.to_string());
        }
        Ok(canvas.finish())
    }
}

/// The variance between the clusters' means, as a share of the mean square. It is 0 for a constant.
fn separation(column: ArrayView1<'_, f64>, partition: &Partition) -> f64 {
    let (mean, mut sums) = (
        column.mean().unwrap_or(0.0),
        vec![0.0; partition.cluster_count()],
    );
    partition
        .labels()
        .iter()
        .zip(column)
        .for_each(|(&label, x)| sums[label as usize] += x - mean);
    let between: f64 = sums
        .iter()
        .zip(partition.sizes())
        .map(|(sum, size)| sum * sum / size.max(1) as f64)
        .sum();
    between / column.dot(&column).max(f64::MIN_POSITIVE)
}
