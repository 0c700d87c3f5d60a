//! A mixture of multinomials over each relation's leaves, which refines the labels of the centre.
//! It is our own design.

use std::ops::Range;

use partita_core::toolkit::{Block, CHUNK, Lanes, into_rows, map_chunks, report, vectorized};
use partita_core::{LANES, Monitor, Result, Row, Stage};
use rayon::prelude::*;

use super::Relation;
use super::channel::Channel;
use super::counts::Move;

/// No objective is certain to rise and a few rows may swap for ever, so reaching this is normal.
const MAX_SWEEPS: usize = 12;
/// Sweeps end when only one row in so many moves, which changes no score in its third digit.
const ROWS_PER_MOVER: usize = 1000;
/// A row moves only for more than the rounding error of its scores.
const LEAST_GAIN: f32 = 1e-4;
/// A row whose cluster leads by this much, which is odds of 150 to 1, sits out the next sweeps.
const SAFE_LEAD: f32 = 5.0;
/// All rows are scored again once one in so many has moved, and in the last sweep.
const ROWS_PER_DRIFTER: usize = 30;

/// The model of all relations, and the labels that it was built from.
pub(super) struct Mixture {
    pub(super) channels: Vec<Channel>,
    pub(super) labels: Vec<u32>,
    pub(super) sizes: Vec<usize>,
    pub(super) scores: Block<f32>,
}

impl Mixture {
    pub(super) fn new(relations: &[Relation], labels: Vec<u32>, k: usize) -> Self {
        let channels = relations
            .par_iter()
            .map(|relation| Channel::new(relation, &labels, k))
            .collect();
        let mut sizes = vec![0; k];
        labels.iter().for_each(|&label| sizes[label as usize] += 1);
        Self {
            channels,
            scores: Block::zeros(labels.len(), k),
            labels,
            sizes,
        }
    }

    /// Sets the first rows of `scores` to the logarithm of the odds of each cluster, for `rows`.
    pub(super) fn score(&mut self, rows: &[u32]) {
        let priors = into_rows(self.sizes.iter().map(|&size| (size as f64).ln()), f32::MIN);
        for (panel, prior) in self.scores.panels_mut().iter_mut().zip(priors) {
            panel[..rows.len()]
                .par_chunks_mut(4 * CHUNK)
                .for_each(|rows| rows.fill(prior));
        }
        for channel in &mut self.channels {
            channel.add_scores(rows, &self.labels, &mut self.scores);
        }
    }

    /// Moves rows to their best clusters, all at once, again and again. Returns the sweeps.
    pub(super) fn refine(&mut self, monitor: Monitor<'_>) -> Result<usize> {
        let n = self.labels.len();
        let (all, mut doubtful, mut drift) = (Vec::from_iter(0..n as u32), Vec::new(), n);
        for sweep in 0..MAX_SWEEPS {
            report(monitor, Stage::Refinement, sweep)?;
            let is_whole = drift > n / ROWS_PER_DRIFTER || sweep + 1 == MAX_SWEEPS;
            let rows = if is_whole { &all } else { &doubtful };
            self.score(rows);
            report(monitor, Stage::Refinement, sweep)?;
            let leads = self.leads(rows);
            let moves = (0..rows.len()).filter(|&at| leads[at] < -LEAST_GAIN);
            let moves = moves
                .map(|at| Move {
                    row: rows[at] as usize,
                    from: self.labels[rows[at] as usize] as usize,
                    to: self.scores.argmax(at) as usize,
                })
                .collect();
            let moved = self.apply_moves(moves);
            let settled = moved <= n / ROWS_PER_MOVER;
            if settled && is_whole {
                return Ok(sweep + 1);
            }
            if is_whole {
                doubtful = Vec::from_iter((0..n as u32).filter(|&i| leads[i as usize] < SAFE_LEAD));
                drift = 0;
            }
            drift += if settled { n } else { moved };
        }
        Ok(MAX_SWEEPS)
    }

    /// By how much the own cluster of each of the scored `rows` leads the best other one.
    fn leads(&self, rows: &[u32]) -> Vec<f32> {
        let lanes = Row(std::array::from_fn(|lane| lane as f32));
        let of_chunk = |places: Range<usize>| {
            let mut leads = Vec::with_capacity(places.len());
            vectorized!(|simd| for at in places {
                let own = self.labels[rows[at] as usize] as usize;
                let mut best = Lanes::splat(simd, f32::MIN);
                for (p, panel) in self.scores.panels().iter().enumerate() {
                    let off = Lanes::load(simd, &lanes)
                        - Lanes::splat(simd, own as f32 - (p * LANES) as f32);
                    best = (off * off).if_less(
                        Lanes::splat(simd, 1.0),
                        best,
                        best.max(Lanes::load(simd, &panel[at])),
                    );
                }
                leads.push(self.scores.get(at, own) as f32 - best.largest());
            });
            leads
        };
        map_chunks(rows.len(), CHUNK, of_chunk).concat()
    }

    /// Moves each row to its cluster, unless its old one would be left empty. Returns how many did.
    fn apply_moves(&mut self, mut moves: Vec<Move>) -> usize {
        let mut staying = self.sizes.clone();
        moves.iter().for_each(|step| staying[step.from] -= 1);
        moves.retain(|step| staying[step.from] > 0);
        self.channels
            .par_iter_mut()
            .for_each(|channel| channel.apply(&moves));
        for &Move { row, from, to } in &moves {
            self.labels[row] = to as u32;
            self.sizes[from] -= 1;
            self.sizes[to] += 1;
        }
        moves.len()
    }

    /// Each relation's share of what the clusters explain, or equal shares if that is nothing.
    pub(super) fn shares(&self) -> Vec<f64> {
        let parts = || {
            self.channels
                .iter()
                .map(|channel| channel.information + 1e-9)
        };
        parts().map(|part| part / parts().sum::<f64>()).collect()
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use partita_core::ndarray::{Array1, Array2, Axis, array};
    use partita_core::toolkit::{Allowed, Csr, Damping, UNWATCHED};

    use super::super::channel::SMOOTHING;
    use super::*;
    use crate::PlantedGroups;

    fn damped(matrix: &Array2<f64>) -> Csr {
        Damping::of(&Csr::from_matrix(matrix, Allowed::NonNegative).unwrap()).1
    }

    /// The log-likelihood of row `i` in each cluster, straight from the formulas.
    fn literal_scores(
        b: &Array2<f64>,
        labels: &[u32],
        k: usize,
        floor: f64,
        i: usize,
    ) -> Array1<f64> {
        let (alpha, leaves) = (SMOOTHING * k as f64, b.sum_axis(Axis(0)));
        let chances = |c: usize, left_out: usize| {
            let members: Vec<usize> = (0..labels.len())
                .filter(|&r| labels[r] as usize == c && r != left_out)
                .collect();
            let counts = b.select(Axis(0), &members).sum_axis(Axis(0));
            Array1::from_shape_fn(leaves.len(), |j| {
                f64::max(
                    alpha + b.sum() * counts[j] / counts.sum(),
                    floor * (leaves[j] + alpha),
                )
            })
        };
        Array1::from_shape_fn(k, |c| {
            b.row(i).dot(&chances(c, i).ln()) - b.row(i).sum() * chances(c, usize::MAX).sum().ln()
        })
    }

    #[test]
    fn the_small_example_gives_the_golden_numbers() {
        let links = damped(&array![
            [3., 2., 0., 0.],
            [2., 3., 1., 0.],
            [1., 2., 0., 0.],
            [0., 1., 2., 3.],
            [0., 0., 3., 1.]
        ]);
        let mut mixture = Mixture::new(&[Relation::new(links.clone())], vec![0, 1, 0, 1, 1], 2);
        let Channel { floor, weight, .. } = mixture.channels[0];
        assert_abs_diff_eq!(floor, 0.5f32.sqrt());
        assert_abs_diff_eq!(weight, 1.2353464471, epsilon = 1e-5);
        let scores = literal_scores(
            &links.view().to_dense(),
            &mixture.labels,
            2,
            0.5f64.sqrt(),
            2,
        );
        assert_abs_diff_eq!(
            scores.to_vec()[..],
            [-1.6681556236, -2.5311105327][..],
            epsilon = 1e-9
        );
        mixture.refine(UNWATCHED).unwrap();
        assert_eq!(mixture.labels, [0, 0, 0, 1, 1]);
    }

    #[test]
    fn scores_match_the_formulas_and_no_cluster_is_emptied() {
        let (graph, _) = PlantedGroups::new(120, 60, 6)
            .density(0.6)
            .noise(0.5)
            .graph()
            .unwrap();
        let links = Damping::of(&graph.csr().map(|i, j, _| 1.0 + ((i + j) % 4) as f64)).1;
        let (k, dense) = (20, links.view().to_dense());
        let mut mixture = Mixture::new(
            &[Relation::new(links.clone())],
            (0..120).map(|i| i / 6).collect(),
            k,
        );
        mixture.score(&Vec::from_iter(0..120));
        let Channel { floor, weight, .. } = mixture.channels[0];
        for (i, fast) in mixture.scores.to_array(k).rows().into_iter().enumerate() {
            let difference =
                &fast - literal_scores(&dense, &mixture.labels, k, f64::from(floor), i) * weight;
            assert!(difference.std(0.0) < 1e-4, "row {i}: {difference}");
        }
        let (whole, some) = (mixture.scores.clone(), [3, 50, 51, 119]);
        mixture.score(&some);
        for (at, (&i, lead)) in some.iter().zip(mixture.leads(&some)).enumerate() {
            let (own, score) = (mixture.labels[i as usize] as usize, |c| {
                whole.get(i as usize, c)
            });
            assert!((0..k).all(|c| mixture.scores.get(at, c) == score(c)));
            let rival = (0..k)
                .filter(|&c| c != own)
                .map(score)
                .fold(f64::MIN, f64::max);
            assert_abs_diff_eq!(f64::from(lead), score(own) - rival, epsilon = 1e-4);
        }
        mixture.refine(UNWATCHED).unwrap();
        assert!(mixture.sizes.iter().all(|&size| size > 0));
    }

    #[test]
    fn one_edge_for_each_row_has_the_weight_of_independent_edges() {
        let links = Csr::indicator(&[0, 0, 1, 2, 2, 1, 0], 3);
        assert_abs_diff_eq!(
            Channel::new(&Relation::new(links), &[0, 0, 0, 1, 1, 1, 1], 2).weight,
            2f64.sqrt(),
            epsilon = 1e-6
        );
    }
}
