//! Lloyd's iteration.

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::points::{Points, Targets};
use crate::fit::{Monitor, Stage, UNASSIGNED, report};
use crate::kernel::{Balance, CHUNK, LANES, Lanes, Real, zeroed};
use crate::{Result, vectorized};

/// Centres, and the points assigned to them.
#[derive(Clone, Debug)]
pub(super) struct Solution {
    /// The coordinates of one centre after the other.
    pub(super) centres: Vec<f64>,
    pub(super) labels: Vec<u32>,
    /// Each point's squared distance to its centre.
    pub(super) distances: Vec<f64>,
    pub(super) inertia: f64,
    pub(super) steps: usize,
    /// The share by which the last step lowered the inertia.
    pub(super) gain: f64,
    /// For each cluster: the weighted sum of its points, their weight and their number.
    totals: Vec<f64>,
}

/// When to stop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) max_iterations: usize,
    pub(super) tolerance: f64,
}

impl Solution {
    /// Assigns `points` to `centres`.
    pub(super) fn new<T: Real>(points: &Points<T>, centres: Vec<f64>) -> Self {
        let totals = vec![0.0; centres.len() / points.dim() * (points.dim() + 2)];
        let (labels, distances) = (vec![UNASSIGNED; points.len()], zeroed(points.len()));
        let mut solution = Self {
            centres,
            labels,
            distances,
            inertia: 0.0,
            steps: 0,
            gain: 1.0,
            totals,
        };
        solution.assign(points);
        solution
    }

    /// Alternates between moving the centres and assigning the points.
    pub(super) fn improve<T: Real>(
        mut self,
        points: &Points<T>,
        limits: Limits,
        monitor: Monitor<'_>,
    ) -> Result<Self> {
        while self.steps < limits.max_iterations && self.gain > limits.tolerance {
            report(monitor, Stage::KMeans, self.steps)?;
            let before = self.inertia;
            self.fill_empty_clusters(points);
            self.centres = self.means(points.dim());
            let moved = self.assign(points);
            self.gain = if moved && before > 0.0 {
                1.0 - self.inertia / before
            } else {
                0.0
            };
            self.steps += 1;
        }
        Ok(self)
    }

    /// The weight of each cluster.
    pub(super) fn masses(&self, dim: usize) -> impl Iterator<Item = f64> {
        self.totals.chunks(dim + 2).map(move |total| total[dim])
    }

    /// The mean of each cluster. An empty one keeps its centre.
    pub(super) fn means(&self, dim: usize) -> Vec<f64> {
        let mut centres = self.centres.clone();
        for (centre, total) in centres.chunks_mut(dim).zip(self.totals.chunks(dim + 2)) {
            if total[dim + 1] > 0.0 && total[dim] > 0.0 {
                centre
                    .iter_mut()
                    .zip(total)
                    .for_each(|(x, sum)| *x = sum / total[dim]);
            }
        }
        centres
    }

    /// Gives each empty cluster the farthest point of a cluster that has two or more.
    fn fill_empty_clusters<T: Real>(&mut self, points: &Points<T>) {
        let stride = points.dim() + 2;
        let size = |totals: &[f64], cluster: u32| totals[(cluster as usize + 1) * stride - 1];
        for cluster in 0..(self.totals.len() / stride) as u32 {
            if size(&self.totals, cluster) > 0.0 {
                continue;
            }
            let spare = (0..points.len())
                .filter(|&i| self.distances[i] > 0.0 && size(&self.totals, self.labels[i]) > 1.0);
            let Some(i) = spare.min_by(|&a, &b| self.distances[b].total_cmp(&self.distances[a]))
            else {
                return;
            };
            self.totals[cluster as usize * stride..][..stride].fill(0.0);
            transfer(points, i, &mut self.labels[i], cluster, &mut self.totals);
        }
    }

    /// Moves every point to its nearest centre, and says whether any moved.
    fn assign<T: Real>(&mut self, points: &Points<T>) -> bool {
        let k = self.centres.len() / points.dim();
        // A tile of 8 hides the latency of the arithmetic where 16 lanes are one register.
        if k > 12 && T::SINGLE && vectorized!(|simd| is_one_register::<T, _>(simd)) {
            self.assign_in_tiles::<T, 8>(points, k)
        } else {
            self.assign_in_tiles::<T, 4>(points, k)
        }
    }

    fn assign_in_tiles<T: Real, const TILE: usize>(
        &mut self,
        points: &Points<T>,
        k: usize,
    ) -> bool {
        let targets = Targets::<T, TILE>::new(&self.centres, points.dim());
        // With many clusters, longer chunks keep their totals smaller than the points.
        let chunk = CHUNK.max(k * LANES);
        let chunks = self
            .labels
            .par_chunks_mut(chunk)
            .finely()
            .zip(self.distances.par_chunks_mut(chunk));
        let assign_chunk = |(index, (labels, distances)): (usize, (&mut [u32], &mut [f64]))| {
            let range = index * chunk..index * chunk + labels.len();
            let mut change = Vec::new();
            let inertia = vectorized!(|simd| nearest(
                simd,
                points,
                range,
                &targets,
                distances,
                #[inline(always)]
                |i, new| {
                    let label = &mut labels[i - index * chunk];
                    if *label != new {
                        change.resize(self.totals.len(), 0.0);
                        transfer(points, i, label, new, &mut change);
                    }
                }
            ));
            (inertia, change)
        };
        let parts: Vec<(f64, Vec<f64>)> = chunks.enumerate().map(assign_chunk).collect();
        self.inertia = parts.iter().map(|part| part.0).sum();
        for (_, change) in &parts {
            self.totals
                .iter_mut()
                .zip(change)
                .for_each(|(total, change)| *total += change);
        }
        parts.iter().any(|part| !part.1.is_empty())
    }
}

#[inline(always)]
fn is_one_register<T: Real, S: Simd>(_: S) -> bool {
    Lanes::<T, S>::REGISTERS == 1
}

/// Tells `found` the nearest centre of each point of `range`, the lowest on a tie. Writes the
/// squared distances, and returns their weighted sum.
#[inline(always)]
fn nearest<T: Real, S: Simd, const TILE: usize>(
    simd: S,
    points: &Points<T>,
    range: Range<usize>,
    targets: &Targets<T, TILE>,
    distances: &mut [f64],
    mut found: impl FnMut(usize, u32),
) -> f64 {
    let one = Lanes::splat(simd, T::from_f64(1.0));
    let mut inertia = Lanes::zero(simd);
    for (first, distances) in range.step_by(LANES).zip(distances.chunks_mut(LANES)) {
        let group = points.group(first / LANES);
        let mut least = Lanes::splat(simd, T::from_f64(f64::INFINITY));
        let (mut best, mut centre) = (Lanes::zero(simd), Lanes::zero(simd));
        for tile in targets.tiles() {
            for distance in group.distances(simd, tile) {
                best = distance.if_less(least, centre, best);
                least = least.min(distance);
                centre = centre + one;
            }
        }
        inertia = least.mul_add(Lanes::load(simd, group.weights), inertia);
        let (best, least) = (best.row(), least.row());
        for (lane, distance) in distances.iter_mut().enumerate() {
            *distance = least.0[lane].to_f64();
            found(first + lane, best.0[lane].to_f64() as u32);
        }
    }
    inertia.sum().to_f64()
}

/// Moves point `i` to cluster `new`. Updating the totals by the moves alone makes late steps cheap.
#[inline(always)]
fn transfer<T: Real>(points: &Points<T>, i: usize, label: &mut u32, new: u32, totals: &mut [f64]) {
    let (dim, weight) = (points.dim(), points.weight(i));
    for (cluster, sign) in [(std::mem::replace(label, new), -1.0), (new, 1.0)] {
        if cluster != UNASSIGNED {
            let total = &mut totals[cluster as usize * (dim + 2)..][..dim + 2];
            total
                .iter_mut()
                .zip(points.point(i))
                .for_each(|(sum, x)| *sum += sign * weight * x);
            total[dim] += sign * weight;
            total[dim + 1] += sign;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::blobs;

    fn matches_a_literal_search<T: Real>() {
        for (n, dim, k) in [(5, 1, 1), (100, 3, 7), (CHUNK + 9, 20, 19)] {
            let (x, _) = blobs(n, dim, 3, 1.0, 0).unwrap();
            let points = Points::<T>::from_fn(n, dim, |i, out| {
                out.iter_mut().zip(x.row(i)).for_each(|(out, x)| *out = *x);
                2.0
            });
            let solution = Solution::new(&points, x.iter().take(k * dim).copied().collect());
            let distance = |i: usize, c: usize| (&x.row(i) - &x.row(c)).pow2().sum();
            let mut inertia = 0.0;
            for (i, &label) in solution.labels.iter().enumerate() {
                let least = (0..k).map(|c| distance(i, c)).fold(f64::INFINITY, f64::min);
                assert!(distance(i, label as usize) <= least + 1e3 * T::EPSILON);
                inertia += 2.0 * least;
            }
            approx::assert_relative_eq!(solution.inertia, inertia, max_relative = 1e3 * T::EPSILON);
        }
    }

    #[test]
    fn assignment_matches_a_literal_search_in_both_precisions() {
        matches_a_literal_search::<f32>();
        matches_a_literal_search::<f64>();
    }
}
