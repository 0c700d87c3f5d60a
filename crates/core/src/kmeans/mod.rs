//! k-means, for points of the caller's and for embeddings.

mod embedding;
mod lloyd;
mod points;
mod search;

use ndarray::{Array2, ArrayBase, ArrayView2, Axis, Data, Ix2};

pub use embedding::{cluster_directions, ensure_k_clusters};
pub(crate) use points::{Points, Targets, squared_distance};

use crate::error::{ensure, ensure_k, ensure_non_negative, ensure_size, ensure_some};
use crate::fit::{
    Diagnostics, Fit, Monitor, Partition, Partitioner, Stage, UNWATCHED, Warning, renumber,
};
use crate::kernel::{Real, in_pool};
use crate::{Error, Result};
use lloyd::{Limits, Solution};
use search::Search;

/// Below this ratio of the mean squared distance to a centre and the squared spread of the data,
/// `f32` cannot tell the centres apart reliably.
const SINGLE_RESOLUTION: f64 = 1e-5;

/// Far more seedings than ever help.
const MAX_STARTS: usize = 100_000;

/// Splits the rows of an array into `k` clusters with the least sum of squared distances to their
/// means, the *inertia*.
///
/// Seeding is greedy k-means++ (Arthur and Vassilvitskii 2007). Each start then moves centres from
/// split clusters to fused ones, which is our addition. On large input the starts run on a
/// weighted sample, and only the best goes on with all points. A step costs `O(n·k·d)`. The search
/// runs in `f32` where that resolves the clusters, and the result is settled in `f64`.
///
/// The objective is the inertia, unless that overflows.
///
/// ```
/// # use partita_core::{KMeans, ndarray::array};
/// let model = KMeans::new(2).train(array![[0.0], [1.0], [10.0], [11.0]].view())?.partition;
/// assert_eq!(model.partition().labels(), [0, 0, 1, 1]);
/// assert_eq!(model.predict(array![[8.0]].view())?, [1]);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct KMeans {
    k: usize,
    starts: usize,
    max_iterations: usize,
    tolerance: f64,
    seed: u64,
    weights: Option<Vec<f64>>,
}

/// Fitted centres, which can label new points.
#[derive(Clone, Debug, PartialEq)]
pub struct KMeansModel {
    partition: Partition,
    centres: Array2<f64>,
}

impl KMeans {
    /// Looks for `k` clusters.
    pub fn new(k: usize) -> Self {
        Self {
            k,
            starts: 10,
            max_iterations: 300,
            tolerance: 1e-5,
            seed: 0,
            weights: None,
        }
    }

    /// The most seedings to try; on large input, fewer once three agree on the best. Default: 10.
    pub fn starts(self, starts: usize) -> Self {
        Self { starts, ..self }
    }

    /// The most steps that improve the best start. Each start has had up to 100 of its own. Default: 300.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self {
            max_iterations,
            ..self
        }
    }

    /// Stops once a step lowers the inertia by no more than this share. Default: 1e-5.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Seeds the random choices. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// How much each point counts, above 0. Default: all alike.
    pub fn weights(self, weights: impl Into<Vec<f64>>) -> Self {
        Self {
            weights: Some(weights.into()),
            ..self
        }
    }

    /// As `fit`, but keeps the centres.
    ///
    /// # Errors
    /// If there are no rows or columns, an entry is not finite, or a setting is out of range.
    pub fn train(&self, points: ArrayView2<'_, f64>) -> Result<Fit<KMeansModel>> {
        self.train_with(points, UNWATCHED)
    }

    /// As [`train`](Self::train), and can be cancelled.
    ///
    /// # Errors
    /// As [`train`](Self::train).
    pub fn train_with(
        &self,
        points: ArrayView2<'_, f64>,
        monitor: Monitor<'_>,
    ) -> Result<Fit<KMeansModel>> {
        ensure_k(self.k, points.nrows(), "points")?;
        ensure(
            (1..=MAX_STARTS).contains(&self.starts),
            "starts",
            self.starts,
            format_args!("1 to {MAX_STARTS}"),
        )?;
        ensure_some("max_iterations", self.max_iterations)?;
        ensure_non_negative("tolerance", self.tolerance)?;
        if let Some(weights) = &self.weights {
            ensure_size("the length of `weights`", weights.len(), points.nrows())?;
            let bad = weights.iter().find(|w| !(w.is_finite() && **w > 0.0));
            ensure(
                bad.is_none(),
                "weights",
                bad.unwrap_or(&0.0),
                "finite numbers above 0",
            )?;
        }
        let unit = unit_of(points)?;
        in_pool(|| self.solve(points, unit, monitor))
    }

    fn solve(
        &self,
        x: ArrayView2<'_, f64>,
        unit: f64,
        monitor: Monitor<'_>,
    ) -> Result<Fit<KMeansModel>> {
        let dim = x.ncols();
        let heaviest = self
            .weights
            .iter()
            .flatten()
            .copied()
            .reduce(f64::max)
            .unwrap_or(1.0);
        let weight = |i: usize| {
            self.weights
                .as_ref()
                .map_or(1.0, |weights| (weights[i] / heaviest).max(1e-30))
        };
        let search = Search {
            k: self.k,
            starts: self.starts,
            seed: self.seed,
            monitor,
        };
        let limits = Limits {
            max_iterations: self.max_iterations,
            tolerance: self.tolerance,
        };

        let origin = x.fold_axis(Axis(0), 0.0, |sum, value| sum + value / unit) / x.nrows() as f64;
        let spread = ndarray::Zip::from(x)
            .and_broadcast(&origin)
            .fold(0.0, |top, v, o| (v / unit - o).abs().max(top));
        let spread = spread.max(f64::MIN_POSITIVE);
        let rough: Points<f32> = gather(x, |j, value| (value / unit - origin[j]) / spread, weight);
        let mut found = search.run(&rough, limits)?;
        drop(rough);

        let exact: Points<f64> = gather(x, |_, value| value / unit, weight);
        if found.inertia > SINGLE_RESOLUTION * (0..x.nrows()).map(weight).sum::<f64>() {
            let restore = |(at, value): (usize, f64)| value * spread + origin[at % dim];
            found.centres = found
                .means(dim)
                .into_iter()
                .enumerate()
                .map(restore)
                .collect();
        } else {
            found = search.run(&exact, limits)?;
        }

        let settled = number_centres(&exact, found.centres, found.labels);

        let mut diagnostics = Diagnostics::default();
        diagnostics.record(
            Stage::KMeans,
            found.steps,
            found.gain <= self.tolerance,
            found.gain,
        );
        diagnostics.objective =
            Some(settled.inertia * heaviest * unit * unit).filter(|inertia| inertia.is_finite());
        let partition = Partition::new(settled.labels);
        let found = partition.cluster_count();
        if found < self.k {
            diagnostics.warnings.push(Warning::FewerClusters {
                requested: self.k,
                found,
            });
        }
        let centres =
            Array2::from_shape_fn((found, dim), |(c, j)| settled.centres[c * dim + j] * unit);
        Ok(Fit {
            partition: KMeansModel { partition, centres },
            diagnostics,
        })
    }
}

/// Numbers the centres by first member and assigns the points as `predict` would. A tie goes to
/// the lower number, so numbering can move a point, and is repeated until it does not.
fn number_centres(points: &Points<f64>, mut centres: Vec<f64>, mut labels: Vec<u32>) -> Solution {
    let mut order = renumber(&mut labels);
    loop {
        let sorted = order
            .iter()
            .flat_map(|&c| &centres[c as usize * points.dim()..][..points.dim()]);
        let mut solution = Solution::new(points, sorted.copied().collect());
        order = renumber(&mut solution.labels);
        if order.iter().copied().eq(0..order.len() as u32) {
            return solution;
        }
        centres = solution.centres;
    }
}

fn gather<T: Real>(
    x: ArrayView2<'_, f64>,
    coordinate: impl Fn(usize, f64) -> f64 + Sync,
    weight: impl Fn(usize) -> f64 + Sync,
) -> Points<T> {
    Points::from_fn(x.nrows(), x.ncols(), |i, out| {
        for (j, (out, &value)) in out.iter_mut().zip(x.row(i)).enumerate() {
            *out = coordinate(j, value);
        }
        weight(i)
    })
}

/// Checks the points, and returns a power of two near their largest magnitude. Dividing by it is
/// exact, and keeps squares in range.
pub(crate) fn unit_of(points: ArrayView2<'_, f64>) -> Result<f64> {
    if points.ncols() == 0 {
        return Err(Error::Empty { what: "columns" });
    }
    let largest = f64::from_bits(points.fold(0, |top, x| x.abs().to_bits().max(top)));
    if !largest.is_finite()
        && let Some(((row, column), &value)) =
            points.indexed_iter().find(|entry| !entry.1.is_finite())
    {
        return Err(Error::InvalidEntry {
            row,
            column,
            value,
            expected: "a finite number",
        });
    }
    Ok(f64::from_bits(
        largest.max(f64::MIN_POSITIVE).to_bits() >> 52 << 52,
    ))
}

impl KMeansModel {
    /// The clusters of the training points.
    pub fn partition(&self) -> &Partition {
        &self.partition
    }

    /// The centres, one row for each cluster.
    pub fn centres(&self) -> ArrayView2<'_, f64> {
        self.centres.view()
    }

    /// Returns the nearest centre of each row; the lowest on a tie.
    ///
    /// # Errors
    /// If the width is not that of the training points, or an entry is not finite.
    pub fn predict(&self, points: ArrayView2<'_, f64>) -> Result<Vec<u32>> {
        ensure_size(
            "the number of columns",
            points.ncols(),
            self.centres.ncols(),
        )?;
        let unit = unit_of(points)?.max(unit_of(self.centres())?);
        let points: Points<f64> = gather(points, |_, value| value / unit, |_| 1.0);
        Ok(Solution::new(
            &points,
            self.centres.iter().map(|value| value / unit).collect(),
        )
        .labels)
    }
}

impl<S: Data<Elem = f64>> Partitioner<ArrayBase<S, Ix2>> for KMeans {
    type Output = Partition;

    fn fit_with(&self, points: &ArrayBase<S, Ix2>, monitor: Monitor<'_>) -> Result<Fit<Partition>> {
        Ok(self
            .train_with(points.view(), monitor)?
            .map(|model| model.partition))
    }
}
