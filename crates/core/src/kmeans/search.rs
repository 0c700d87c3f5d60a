//! Finding good centres: greedy k-means++ seeding (Arthur and Vassilvitskii 2007), several starts,
//! and a sample that makes the starts cheap.

use rand::RngExt;
use rayon::prelude::*;

use super::lloyd::{Limits, Solution};
use super::points::{Points, Targets, squared_distance};
use crate::fit::{Monitor, Stage, report};
use crate::kernel::{LANES, Lanes, Real, Row};
use crate::random::{Random, draw_at, stream};
use crate::{Result, vectorized};

/// Sampled points for each cluster, and the least in all.
const SAMPLE_PER_CLUSTER: usize = 128;
const LEAST_SAMPLE: usize = 2048;

/// Starts run in batches of this size, until `AGREEING` have found the best solution.
const BATCH: usize = 4;
const AGREEING: usize = 3;

/// Starts can also agree on a poor solution. Up to this many operations a step, all are run.
const CHEAP: usize = 100_000;
/// A split rarely saves more than this share of a cluster's cost.
const WORTH_A_TRY: f64 = 0.5;
/// A start with fewer distances is over before another thread could take it.
const FEW_DISTANCES: usize = 4096;
/// Starts agree if their inertias are as close as single precision allows.
const SAME_INERTIA: f64 = 1e-5;
/// A twin centre starts this share of the way to the farthest point, so the two halve the cluster.
const NUDGE: f64 = 0.01;
/// A start only has to show its basin.
const START_LIMITS: Limits = Limits {
    max_iterations: 100,
    tolerance: 1e-4,
};

/// The settings of one search.
#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub(super) k: usize,
    pub(super) starts: usize,
    pub(super) seed: u64,
    pub(super) monitor: Monitor<'a>,
}

impl Search<'_> {
    /// Returns the best of the starts, improved on all points within `limits`.
    pub(super) fn run<T: Real>(self, points: &Points<T>, limits: Limits) -> Result<Solution> {
        let size = LEAST_SAMPLE.max(SAMPLE_PER_CLUSTER * self.k);
        let best = if points.len() <= 2 * size {
            self.best_start(points)?
        } else {
            self.best_start(&self.sample(points, size)?)?
        };
        Solution::new(points, best.centres).improve(points, limits, self.monitor)
    }

    fn best_start<T: Real>(self, points: &Points<T>) -> Result<Solution> {
        let start = |index: usize| {
            let centres = self.seed_centres(points, &mut stream(self.seed, index as u64))?;
            self.relocate(points, self.settle(points, centres)?)
        };

        let together = if points.len() * self.k < FEW_DISTANCES {
            BATCH
        } else {
            1
        };
        let mut best: Vec<Solution> = Vec::new();
        for first in (0..self.starts).step_by(BATCH) {
            let batch = (first..self.starts.min(first + BATCH))
                .into_par_iter()
                .with_min_len(together);
            best.extend(batch.map(start).collect::<Result<Vec<_>>>()?);
            best.sort_by(|a, b| a.inertia.total_cmp(&b.inertia));
            best.truncate(AGREEING);
            if points.len() * points.dim() * self.k > CHEAP
                && best[best.len() - 1].inertia <= best[0].inertia * (1.0 + SAME_INERTIA)
            {
                break;
            }
        }
        Ok(best.swap_remove(0))
    }

    fn settle<T: Real>(self, points: &Points<T>, centres: Vec<f64>) -> Result<Solution> {
        Solution::new(points, centres).improve(points, START_LIMITS, self.monitor)
    }

    /// With many clusters, nearly every seeding puts two centres in one cluster and one between two.
    /// This joins the pair that costs least to join, and splits the costliest cluster, while that pays.
    fn relocate<T: Real>(self, points: &Points<T>, mut best: Solution) -> Result<Solution> {
        let dim = points.dim();
        for _ in 2..self.k {
            // For each cluster: its weight, its cost, and its farthest point.
            let mut clusters = vec![(0.0, 0.0, None); self.k];
            for (i, (&label, &distance)) in best.labels.iter().zip(&best.distances).enumerate() {
                let (weight, cost, farthest): &mut (f64, f64, Option<usize>) =
                    &mut clusters[label as usize];
                (*weight, *cost) = (
                    *weight + points.weight(i),
                    *cost + points.weight(i) * distance,
                );
                *farthest = farthest
                    .filter(|&other| best.distances[other] >= distance)
                    .or(Some(i));
            }
            let split = (0..self.k)
                .max_by(|&a, &b| clusters[a].1.total_cmp(&clusters[b].1))
                .unwrap_or(0);
            let centre = |c: usize| &best.centres[c * dim..][..dim];
            let joining = |(a, b): (usize, usize)| {
                let square = squared_distance(centre(a), centre(b));
                (square / (clusters[a].0.recip() + clusters[b].0.recip()), a)
            };
            let pairs = (0..self.k)
                .flat_map(|a| (0..a).map(move |b| (a, b)))
                .filter(|&(a, b)| a != split && b != split);
            let cheapest = pairs.map(joining).min_by(|a, b| a.0.total_cmp(&b.0));
            let Some(((_, freed), farthest)) = cheapest
                .filter(|pair| pair.0 < WORTH_A_TRY * clusters[split].1)
                .zip(clusters[split].2)
            else {
                break;
            };

            let mut centres = best.centres.clone();
            for (j, far) in points.point(farthest).enumerate() {
                centres[freed * dim + j] = centre(split)[j] + NUDGE * (far - centre(split)[j]);
            }
            let tried = self.settle(points, centres)?;
            if tried.inertia >= best.inertia * (1.0 - START_LIMITS.tolerance) {
                break;
            }
            best = tried;
        }
        Ok(best)
    }

    /// Draws half of the points evenly from the clusters of a first solution, and half by their cost
    /// under it, so that a tiny far cluster is not missed (after Feldman and Langberg 2011). Each is
    /// weighted by the inverse of its chance.
    fn sample<T: Real>(self, points: &Points<T>, size: usize) -> Result<Points<T>> {
        let mut random = stream(self.seed, u64::MAX);
        let uniform = draw_points(points, size, |i| points.weight(i), &mut random);
        let first = Solution::new(
            points,
            self.seed_centres(&uniform, &mut stream(self.seed, u64::MAX - 1))?,
        );
        let masses = first.masses(points.dim());
        let evenly = Vec::from_iter(masses.map(|mass| (self.k as f64 * mass).recip()));
        let per_cost = first.inertia.max(f64::MIN_POSITIVE).recip();
        let chance = |i: usize| {
            points.weight(i) * (evenly[first.labels[i] as usize] + first.distances[i] * per_cost)
        };
        Ok(draw_points(points, size, chance, &mut random))
    }

    /// Draws each centre as the best of a few candidates, themselves drawn by their cost so far.
    fn seed_centres<T: Real>(self, points: &Points<T>, random: &mut Random) -> Result<Vec<f64>> {
        // The usual number of candidates is 2 + ln k; a whole tile costs no more.
        if self.k < 20 {
            self.seed_centres_from::<T, 4>(points, random)
        } else {
            self.seed_centres_from::<T, 8>(points, random)
        }
    }

    fn seed_centres_from<T: Real, const TILE: usize>(
        self,
        points: &Points<T>,
        random: &mut Random,
    ) -> Result<Vec<f64>> {
        let (groups, dim) = (points.group_count(), points.dim());
        // Each point's weight times its squared distance to the centres so far.
        let mut costs: Vec<Row<T>> = (0..groups).map(|g| *points.group(g).weights).collect();
        let mut trials = vec![[Row::default(); TILE]; groups];
        let mut centres = Vec::with_capacity(self.k * dim);
        let mut running = vec![0.0; groups];
        for chosen in 0..self.k {
            report(self.monitor, Stage::KMeans, 0)?;
            let mut total = 0.0;
            vectorized!(
                |simd| for (running, costs) in running.iter_mut().zip(&costs) {
                    total += Lanes::load(simd, costs).sum().to_f64();
                    *running = total;
                }
            );
            let count = if chosen == 0 { 1 } else { TILE };
            let drawn =
                (0..count).map(|_| draw_point(&running, &costs, random).min(points.len() - 1));
            let candidates: Vec<f64> = drawn.flat_map(|i| points.point(i)).collect();
            let targets = Targets::<T, TILE>::new(&candidates, dim);
            let tile = targets.tile(0);
            let mut potentials = [0.0; TILE];
            vectorized!(|simd| {
                let mut sums = [Lanes::zero(simd); TILE];
                for (g, (trial, costs)) in trials.iter_mut().zip(&costs).enumerate() {
                    let group = points.group(g);
                    let distances = group.distances(simd, tile);
                    for r in 0..TILE {
                        let cost = distances[r] * Lanes::load(simd, group.weights);
                        let cost = if chosen == 0 {
                            cost
                        } else {
                            cost.min(Lanes::load(simd, costs))
                        };
                        (trial[r], sums[r]) = (cost.row(), sums[r] + cost);
                    }
                }
                for r in 0..TILE {
                    potentials[r] = sums[r].sum().to_f64();
                }
            });
            let best = (0..count)
                .min_by(|&a, &b| potentials[a].total_cmp(&potentials[b]))
                .unwrap_or(0);
            costs
                .iter_mut()
                .zip(&trials)
                .for_each(|(costs, trial)| *costs = trial[best]);
            centres.extend(&candidates[best * dim..][..dim]);
        }
        Ok(centres)
    }
}

/// Draws one point from each of `size` strata of equal `chance`, weighted by the inverse of that.
fn draw_points<T: Real>(
    points: &Points<T>,
    size: usize,
    chance: impl Fn(usize) -> f64 + Sync,
    random: &mut Random,
) -> Points<T> {
    let share = |stratum: usize| (stratum as f64 + random.random::<f64>()) / size as f64;
    let (drawn, total) = draw_at(points.len(), &chance, &Vec::from_iter((0..size).map(share)));
    Points::from_fn(drawn.len(), points.dim(), |at, out| {
        out.iter_mut()
            .zip(points.point(drawn[at]))
            .for_each(|(out, x)| *out = x);
        points.weight(drawn[at]) * total / (size as f64 * chance(drawn[at]))
    })
}

/// Draws a point in proportion to its cost, given the running total of the groups' costs. If all
/// costs are 0, any point will do.
fn draw_point<T: Real>(running: &[f64], costs: &[Row<T>], random: &mut Random) -> usize {
    let target = random.random::<f64>() * running[running.len() - 1];
    let group = running
        .partition_point(|&total| total <= target)
        .min(running.len() - 1);
    let mut rest = target - if group > 0 { running[group - 1] } else { 0.0 };
    let lane = costs[group].0.iter().position(|cost| {
        rest -= cost.to_f64();
        rest < 0.0
    });
    group * LANES + lane.unwrap_or(0)
}
