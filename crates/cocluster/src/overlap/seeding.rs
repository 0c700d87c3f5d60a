//! Starting centroids from a sample of the edges: seed too many, settle them, and merge down to k.
//! Plain k-means++ splits one group and fuses two others too often. This is our own design.
//!
//! It cannot use `KMeans`: it merges by the loss in summed cosines, so it needs each cluster's sum.

use partita_core::ndarray::{Array2, Axis};
use partita_core::toolkit::{
    Block, Csr, Lanes, Random, SmallMatrix, draw_at, map_chunks, renumber, report, vectorized,
};
use partita_core::{LANES, Monitor, Result, Row, Stage};
use rand::RngExt;
use rayon::prelude::*;

use super::edge_kmeans::Space;
use super::latent::{Latent, normalize, weighted_sums};
use super::table::{Largest, STRIP, Table, multiply_strip};

const LEAST_SAMPLE: usize = 4000;
const SAMPLE_PER_CLUSTER: usize = 20;
/// There are three seeds a cluster, but at most this many beyond two: merging them costs their square.
const MOST_SPARE: usize = 200;
/// Seeds are drawn in this many batches.
const BATCHES: usize = 32;
const LLOYD_STEPS: usize = 5;
/// An edge this close to a seed's direction is the same vector.
const SAME: f64 = 1e-5;

/// Returns `k` unit centroids, of which the last are 0 if there are fewer distinct edges.
pub(super) fn centroids(
    space: &Latent<'_>,
    k: usize,
    random: &mut Random,
    monitor: Monitor<'_>,
) -> Result<Array2<f64>> {
    let (all, size) = (
        space.edges.by_user.values(),
        LEAST_SAMPLE.max(SAMPLE_PER_CLUSTER * k),
    );
    let (edges, weight): (Vec<usize>, &dyn Fn(usize) -> f64) = match all.len() <= size {
        true => ((0..all.len()).collect(), &|edge| all[edge]),
        false => (draw(all, size, random), &|_| 1.0),
    };
    let edges: Vec<usize> = edges
        .into_par_iter()
        .filter(|&edge| !space.is_zero(edge))
        .collect();
    let ends: Vec<[usize; 2]> = edges
        .par_iter()
        .map(|&edge| space.edges.ends(edge))
        .collect();
    let vectors = Block::from_fn(edges.len(), 2 * space.dimensions(), |i, j| {
        space.entry(ends[i], j)
    });
    let sample = Sample {
        vectors,
        weights: edges.into_iter().map(weight).collect(),
    };

    let mut sums = sample.seeds(2 * k + k.min(MOST_SPARE), random, monitor)?;
    for step in 0..LLOYD_STEPS {
        report(monitor, Stage::KMeans, step)?;
        normalize(&mut sums);
        sums = sample.lloyd_step(&sums);
    }
    let mut centroids = merge(sums, k);
    normalize(&mut centroids);
    centroids
        .append(
            Axis(0),
            Array2::zeros((k - centroids.nrows(), centroids.ncols())).view(),
        )
        .expect("the widths agree");
    Ok(centroids)
}

/// Draws `count` indices in proportion to `chances`, with replacement, and sorts them. If all
/// chances are 0, it draws none.
fn draw(chances: &[f64], count: usize, random: &mut Random) -> Vec<usize> {
    let mut shares: Vec<f64> = random.random_iter().take(count).collect();
    shares.sort_unstable_by(f64::total_cmp);
    draw_at(chances.len(), |at| chances[at], &shares).0
}

struct Sample {
    vectors: Block<f32>,
    weights: Vec<f64>,
}

impl Sample {
    /// Each vector's nearest centroid, with their cosine.
    fn nearest(&self, centroids: &Array2<f64>) -> Vec<(u32, f32)> {
        let (count, stride) = (centroids.nrows(), centroids.nrows().div_ceil(LANES));
        // Copies of the last centroid fill its row, and lose every tie.
        let padded = Array2::from_shape_fn((centroids.ncols(), stride * LANES), |(j, c)| {
            centroids[[c.min(count - 1), j]]
        });
        let factor = SmallMatrix::new(padded.view());
        let nearest = map_chunks(self.weights.len(), 8 * STRIP, |rows| {
            let (mut found, mut strip) = (
                Vec::with_capacity(rows.len()),
                vec![Row::default(); STRIP * stride],
            );
            vectorized!(|simd| for first in rows.clone().step_by(STRIP) {
                let rows = first..rows.end.min(first + STRIP);
                multiply_strip(simd, &self.vectors, rows.clone(), &factor, &mut strip);
                for cosines in strip.chunks(stride).take(rows.len()) {
                    let mut best = Largest::new(simd);
                    for (panel, row) in cosines.iter().enumerate() {
                        best.consider(panel, Lanes::load(simd, row));
                    }
                    found.push(best.get());
                }
            });
            found
        });
        nearest.concat()
    }

    fn rows(&self, rows: &[usize]) -> Array2<f64> {
        Array2::from_shape_fn((rows.len(), self.vectors.width()), |(at, j)| {
            self.vectors.get(rows[at], j)
        })
    }

    /// Draws up to `count` vectors, each batch by its distance from the seeds so far.
    fn seeds(
        &self,
        count: usize,
        random: &mut Random,
        monitor: Monitor<'_>,
    ) -> Result<Array2<f64>> {
        let (mut seeds, mut chances) = (Vec::new(), self.weights.clone());
        while seeds.len() < count {
            report(monitor, Stage::KMeans, 0)?;
            let wanted = if seeds.is_empty() {
                1
            } else {
                count.div_ceil(BATCHES).min(count - seeds.len())
            };
            let mut batch = draw(&chances, wanted, random);
            batch.dedup();
            if batch.is_empty() {
                break;
            }
            for ((chance, weight), (_, cosine)) in chances
                .iter_mut()
                .zip(&self.weights)
                .zip(self.nearest(&self.rows(&batch)))
            {
                let gap = 1.0 - f64::from(cosine);
                let new = if gap > SAME { weight * gap } else { 0.0 };
                *chance = if seeds.is_empty() {
                    new
                } else {
                    chance.min(new)
                };
            }
            batch.iter().for_each(|&seed| chances[seed] = 0.0);
            seeds.extend(batch);
        }
        Ok(self.rows(&seeds))
    }

    /// The sum of the vectors nearest to each centroid, for those that have any.
    fn lloyd_step(&self, centroids: &Array2<f64>) -> Array2<f64> {
        if centroids.is_empty() {
            return centroids.clone();
        }
        let mut labels: Vec<u32> = self
            .nearest(centroids)
            .into_iter()
            .map(|nearest| nearest.0)
            .collect();
        let count = renumber(&mut labels).len();
        weighted_sums(
            &Csr::indicator(&labels, count)
                .with_values(self.weights.clone())
                .transpose(),
            &self.vectors,
        )
    }
}

/// Merges the two sums that lose the least length together, until at most `k` are left.
fn merge(mut sums: Array2<f64>, k: usize) -> Array2<f64> {
    let count = sums.nrows();
    if count <= k {
        return sums;
    }
    let products = Table::product(&Block::from_array(sums.view()), &SmallMatrix::new(sums.t()));
    let mut gram = Array2::from_shape_fn((count, count), |(i, j)| {
        products.get(i)[j / LANES].0[j % LANES]
    });
    let mut lengths = gram.diag().sqrt().to_vec();
    let mut alive: Vec<usize> = (0..count).collect();
    let loss = |gram: &Array2<f32>, lengths: &[f32], i: usize, j: usize| {
        let (a, b) = (lengths[i], lengths[j]);
        a + b - (a * a + b * b + 2.0 * gram[[i, j]]).max(0.0).sqrt()
    };
    let partner = |gram: &Array2<f32>, lengths: &[f32], alive: &[usize], i: usize| {
        let losses = alive
            .iter()
            .filter(|&&j| j != i)
            .map(|&j| (loss(gram, lengths, i, j), j));
        losses.fold(
            (f32::MAX, i),
            |best, other| if other.0 < best.0 { other } else { best },
        )
    };
    let mut partners: Vec<(f32, usize)> = (0..count)
        .map(|i| partner(&gram, &lengths, &alive, i))
        .collect();
    while alive.len() > k {
        let kept = alive
            .iter()
            .copied()
            .min_by(|&a, &b| partners[a].0.total_cmp(&partners[b].0))
            .expect("k is at least 1");
        let gone = partners[kept].1;
        lengths[kept] += lengths[gone] - partners[kept].0;
        alive.retain(|&i| i != gone);
        let added = sums.row(gone).to_owned();
        sums.row_mut(kept).scaled_add(1.0, &added);
        for &i in &alive {
            gram[[kept, i]] += gram[[gone, i]];
            gram[[i, kept]] = gram[[kept, i]];
        }
        for &i in &alive {
            let with_merged = (loss(&gram, &lengths, kept, i), kept);
            if i == kept || [kept, gone].contains(&partners[i].1) {
                partners[i] = partner(&gram, &lengths, &alive, i);
            } else if with_merged.0 < partners[i].0 {
                partners[i] = with_merged;
            }
        }
    }
    sums.select(Axis(0), &alive)
}
