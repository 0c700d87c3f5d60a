//! Mean-field inference in a degree-corrected block model with a rate matrix for each layer.
//!
//! Every node holds a probability for each cluster. A sweep estimates from them how densely each
//! pair of clusters is joined in each layer, and then updates them from the neighbours'. The rates
//! learn how far to trust each layer, and about which pairs of clusters.

mod neighborhoods;
mod softmax;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use super::doubt::is_settled;
use super::{Layer, Sign};
use crate::fit::{Monitor, Stage, report};
use crate::graph::Csr;
use crate::kernel::{
    Balance, Block, CHUNK, LANES, Lanes, Row, SmallMatrix, get_or_make, into_rows,
};
use crate::{Result, vectorized};
use neighborhoods::{Moves, Neighborhoods};
use softmax::{Pace, STRIP, blend_softmax};

const MAX_SWEEPS: usize = 50;

/// Sweeps end when the mean of each node's largest change falls below this.
const TOLERANCE: f64 = 1e-3;

/// The share of the way to their update that probabilities move. All move at once, so whole steps
/// can swing for ever. The bold one saves a quarter of the sweeps, and is taken until an update grows.
const CAREFUL_STEP: f32 = 0.5;
const BOLD_STEP: f32 = 0.8;
/// Neighbours that swap clusters, as on a grid, settle within this many careful steps.
const CAREFUL_SWEEPS: usize = 3;
/// A node stays as it is while its update is smaller. Most do, and then cost their neighbours nothing.
const LEAST_UPDATE: f32 = 3e-4;

/// Pulls the rate of a pair of clusters with few expected edges towards one rate for inside and
/// one for between. Without it, small clusters drift into roles.
const PRIOR_EDGES: f64 = 30.0;

/// The layers, prepared once for any number of starts.
pub(super) struct MeanField<'a> {
    layers: Vec<&'a Layer>,
    /// Made on first use, since settled labels need none.
    scaled: OnceLock<Vec<Scaled>>,
    signed: bool,
}

/// A layer with a mean weight of 1.
struct Scaled {
    graph: Csr<f32>,
    degrees: Vec<f32>,
    sign: Sign,
    weight: f64,
}

/// A layer's part of the scores: `Z·gains − degree·costs`, where `Z` is the layer times the
/// probabilities.
struct Terms {
    gains: SmallMatrix<f32>,
    costs: Vec<Row<f32>>,
}

/// Observed over expected weight within all clusters, and between them.
pub(crate) fn overall_rates(observed_inside: f64, expected_inside: f64, total: f64) -> [f64; 2] {
    let outside = |inside: f64| (total - inside).max(0.0);
    [
        (observed_inside + 1.0) / (expected_inside + 1.0),
        (outside(observed_inside) + 1.0) / (outside(expected_inside) + 1.0),
    ]
}

impl Scaled {
    fn new(layer: &Layer) -> Self {
        let factor = layer.graph.entry_count() as f64 / layer.volume();
        // The floor keeps products with small probabilities from being slow subnormal numbers.
        let scaled = |_, _, weight: f64| ((weight * factor) as f32).max(1e-12);
        let degrees = layer.degrees.iter().map(|degree| (degree * factor) as f32);
        Self {
            graph: layer.graph.map(scaled),
            degrees: degrees.collect(),
            sign: layer.sign,
            weight: layer.weight,
        }
    }
}

impl<'a> MeanField<'a> {
    pub(super) fn new(layers: &'a [Layer]) -> Self {
        Self {
            layers: Vec::from_iter(layers.iter().filter(|layer| layer.graph.entry_count() > 0)),
            scaled: OnceLock::new(),
            signed: layers.iter().any(|layer| layer.sign == Sign::Negative),
        }
    }

    fn scaled(&self) -> &[Scaled] {
        get_or_make(&self.scaled, || {
            Vec::from_iter(self.layers.iter().copied().map(Scaled::new))
        })
        .as_slice()
    }

    /// Refines labels that use all of `0..k`, and leaves no cluster empty.
    pub(super) fn refine(&self, start: &[u32], k: usize, monitor: Monitor<'_>) -> Result<Vec<u32>> {
        if let [only] = &self.layers[..]
            && !self.signed
            && is_settled(&only.graph, start, k)
        {
            return Ok(start.to_vec());
        }
        let mut state = State::new(self, start, k);
        let (mut previous, mut shrinking, mut step) = (f64::INFINITY, true, CAREFUL_STEP);
        for sweep in 0..MAX_SWEEPS {
            report(monitor, Stage::Refinement, sweep)?;
            let change = self.sweep(
                &mut state,
                Pace {
                    step,
                    least: LEAST_UPDATE,
                },
            );
            if change < TOLERANCE {
                break;
            }
            shrinking &= change < std::mem::replace(&mut previous, change);
            let is_bold = shrinking && sweep + 1 >= CAREFUL_SWEEPS;
            step = if is_bold { BOLD_STEP } else { CAREFUL_STEP };
        }
        let mut labels = state.probabilities.argmax_rows();
        loop {
            let mut used = vec![false; k];
            labels.iter().for_each(|&label| used[label as usize] = true);
            let Some(empty) = used.iter().position(|&used| !used) else {
                return Ok(labels);
            };
            labels
                .iter_mut()
                .zip(start)
                .filter(|(_, old)| **old == empty as u32)
                .for_each(|(new, old)| *new = *old);
        }
    }

    /// Moves the probabilities towards their update, and returns the size of that update.
    fn sweep(
        &self,
        State {
            probabilities,
            neighborhoods,
            prior,
        }: &mut State,
        pace: Pace,
    ) -> f64 {
        let layers = self.scaled();
        let sums = neighborhoods.update(layers, probabilities);
        let terms = layers.iter().zip(sums).map(|(layer, neighborhood)| {
            let between = probabilities.symmetric_product(neighborhood);
            let volumes = between.sum_axis(Axis(1));
            let rates = self.rates(&between, &volumes, layer.sign);
            let costs = rates.dot(&volumes) * (layer.weight / volumes.sum());
            Terms {
                gains: SmallMatrix::new((rates.ln() * layer.weight).view()),
                costs: into_rows(-costs, 0.0),
            }
        });
        let terms: Vec<Terms> = terms.collect();
        let n = probabilities.rows();
        let update_chunk = |(index, mut chunk): (usize, Vec<&mut [Row<f32>]>)| {
            let (rows, mut change, mut moves) = (chunk[0].len(), 0.0, Moves::new(index * CHUNK));
            let mut scores = vec![[Row::default(); STRIP]; chunk.len()];
            vectorized!(|simd| for start in (0..rows).step_by(STRIP) {
                let nodes = index * CHUNK + start..index * CHUNK + rows.min(start + STRIP);
                for (q, scores) in scores.iter_mut().enumerate() {
                    let scores = &mut scores[..nodes.len()];
                    scores.fill(prior[q]);
                    for ((layer, terms), z) in layers.iter().zip(&terms).zip(sums) {
                        for (score, &degree) in scores.iter_mut().zip(&layer.degrees[nodes.clone()])
                        {
                            *score = Lanes::load(simd, score)
                                .add_scaled(degree, &terms.costs[q])
                                .row();
                        }
                        terms
                            .gains
                            .add_product(simd, |p| &z.panels()[p][nodes.clone()], q, scores);
                    }
                }
                change += blend_softmax(
                    simd,
                    &mut scores,
                    &mut chunk,
                    start..start + nodes.len(),
                    pace,
                    &mut moves,
                );
            });
            (f64::from(change), moves)
        };
        let (changes, moves): (Vec<f64>, _) = probabilities
            .chunks_mut()
            .into_par_iter()
            .finely()
            .enumerate()
            .map(update_chunk)
            .unzip();
        neighborhoods.follow(layers, moves);
        changes.iter().sum::<f64>() / n as f64
    }

    /// The ratio of observed to expected weight between every two clusters.
    fn rates(&self, observed: &Array2<f64>, volumes: &Array1<f64>, sign: Sign) -> Array2<f64> {
        let total = volumes.sum();
        let [inside, between] =
            overall_rates(observed.diag().sum(), volumes.dot(volumes) / total, total);
        let rate = |a: usize, b: usize| {
            let prior = if a == b { inside } else { between };
            (observed[[a, b]] + PRIOR_EDGES * prior)
                / (volumes[a] * volumes[b] / total + PRIOR_EDGES)
        };
        // Signs have a meaning: friends are never likelier between clusters, nor foes within.
        Array2::from_shape_fn(observed.dim(), |(a, b)| match (self.signed, sign) {
            (false, _) => rate(a, b),
            (true, Sign::Positive) => rate(a, b).min(rate(a, a)).min(rate(b, b)),
            (true, Sign::Negative) => rate(a, b).max(rate(a, a)).max(rate(b, b)),
        })
    }
}

struct State {
    probabilities: Block<f32>,
    neighborhoods: Neighborhoods,
    /// The logarithm of each cluster's size at the start; hopeless in the lanes past the last.
    prior: Vec<Row<f32>>,
}

impl State {
    fn new(model: &MeanField<'_>, start: &[u32], k: usize) -> Self {
        let mut probabilities = Block::zeros(start.len(), k);
        let mut sizes = Array1::<f64>::zeros(k);
        start.iter().for_each(|&label| sizes[label as usize] += 1.0);
        let chunks = probabilities.chunks_mut().into_par_iter();
        chunks
            .zip(start.par_chunks(CHUNK))
            .for_each(|(mut panels, labels)| {
                for (at, &label) in labels.iter().enumerate() {
                    panels[label as usize / LANES][at].0[label as usize % LANES] = 1.0;
                }
            });
        let prior = into_rows(
            if model.signed {
                Array1::zeros(k)
            } else {
                sizes.ln()
            },
            f32::MIN,
        );
        let neighborhoods = Neighborhoods::new(model.layers.len(), start.len(), k);
        Self {
            probabilities,
            neighborhoods,
            prior,
        }
    }
}
