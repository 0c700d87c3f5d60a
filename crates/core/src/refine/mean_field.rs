//! Mean-field inference in a degree-corrected block model with a rate matrix for each layer.
//!
//! Every node holds a probability for each cluster. A sweep estimates from them how densely each
//! pair of clusters is joined in each layer, and then updates them from the neighbours'. The rates
//! learn how far to trust each layer, and about which pairs of clusters.

use ndarray::{Array1, Array2, Axis};
use pulp::Simd;
use rayon::prelude::*;

use super::doubt::is_settled;
use super::{Layer, Sign};
use crate::fit::{Monitor, Stage, report};
use crate::graph::Csr;
use crate::kernel::{Block, CHUNK, LANES, Lanes, Row, SmallMatrix, Update, into_rows};
use crate::{Result, vectorized};

const MAX_SWEEPS: usize = 50;

/// Sweeps end when the mean of each node's largest change falls below this.
const TOLERANCE: f64 = 1e-3;

/// The share of the way to their update that probabilities move. All move at once, so whole steps
/// can swing for ever. The bold one saves a quarter of the sweeps, and is taken until an update grows.
const CAREFUL_STEP: f32 = 0.5;
const BOLD_STEP: f32 = 0.8;
/// Neighbours that swap clusters, as on a grid, settle within this many careful steps.
const CAREFUL_SWEEPS: usize = 3;
/// A smaller probability counts as 0, or its products would become slow subnormal numbers.
const NEGLIGIBLE: f32 = 1e-15;

/// Pulls the rate of a pair of clusters with few expected edges towards one rate for inside and
/// one for between. Without it, small clusters drift into roles.
const PRIOR_EDGES: f64 = 30.0;

/// Rows whose scores are computed together, in the first-level cache.
const STRIP: usize = 32;

/// The layers, prepared once for any number of starts.
pub(super) struct MeanField {
    layers: Vec<Scaled>,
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

impl MeanField {
    pub(super) fn new(layers: &[Layer]) -> Self {
        let scale = |layer: &Layer| {
            let factor = layer.graph.entry_count() as f64 / layer.volume();
            // The floor keeps products with small probabilities from being slow subnormal numbers.
            let graph = layer
                .graph
                .map(|_, _, weight| ((weight * factor) as f32).max(1e-12));
            let degrees = layer
                .degrees
                .iter()
                .map(|degree| (degree * factor) as f32)
                .collect();
            Scaled {
                graph,
                degrees,
                sign: layer.sign,
                weight: layer.weight,
            }
        };
        let signed = layers.iter().any(|layer| layer.sign == Sign::Negative);
        Self {
            layers: layers
                .iter()
                .filter(|layer| layer.graph.entry_count() > 0)
                .map(scale)
                .collect(),
            signed,
        }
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
            let change = self.sweep(&mut state, step);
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

    /// Moves the probabilities by a `step` to their update, and returns the size of that update.
    fn sweep(
        &self,
        State {
            probabilities,
            neighborhoods,
            prior,
        }: &mut State,
        step: f32,
    ) -> f64 {
        let terms =
            self.layers
                .iter()
                .zip(neighborhoods.iter_mut())
                .map(|(layer, neighborhood)| {
                    for (p, z) in probabilities.panels().iter().zip(neighborhood.panels_mut()) {
                        layer.graph.multiply(p, z, Update::PLAIN);
                    }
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
            let (rows, mut change) = (chunk[0].len(), 0.0);
            let mut scores = vec![[Row::default(); STRIP]; chunk.len()];
            vectorized!(|simd| for start in (0..rows).step_by(STRIP) {
                let nodes = index * CHUNK + start..index * CHUNK + rows.min(start + STRIP);
                for (q, scores) in scores.iter_mut().enumerate() {
                    let scores = &mut scores[..nodes.len()];
                    scores.fill(prior[q]);
                    for ((layer, terms), z) in
                        self.layers.iter().zip(&terms).zip(neighborhoods.iter())
                    {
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
                    step,
                );
            });
            f64::from(change)
        };
        let changes: Vec<f64> = probabilities
            .chunks_mut()
            .into_par_iter()
            .enumerate()
            .map(update_chunk)
            .collect();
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
    /// Each layer times the probabilities.
    neighborhoods: Vec<Block<f32>>,
    /// The logarithm of each cluster's size at the start; hopeless in the lanes past the last.
    prior: Vec<Row<f32>>,
}

impl State {
    fn new(model: &MeanField, start: &[u32], k: usize) -> Self {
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
        let neighborhoods = model
            .layers
            .iter()
            .map(|_| Block::zeros(start.len(), k))
            .collect();
        Self {
            probabilities,
            neighborhoods,
            prior,
        }
    }
}

/// Moves the probabilities of `rows` by a `step` to the softmax of their scores. Returns the sum of each
/// row's largest difference between the two.
///
/// Each loop runs over all rows, so that their long chains of dependent steps overlap.
#[inline(always)]
fn blend_softmax<S: Simd>(
    simd: S,
    scores: &mut [[Row<f32>; STRIP]],
    probabilities: &mut [&mut [Row<f32>]],
    rows: std::ops::Range<usize>,
    step: f32,
) -> f32 {
    // Less than e⁻⁴⁰ counts as 0.
    let (zero, floor, step) = (
        Lanes::zero(simd),
        Lanes::splat(simd, -40.0),
        Lanes::splat(simd, step),
    );
    let count = rows.len().min(STRIP);
    let mut per_row = [0.0; STRIP];
    for r in 0..count {
        let mut top = Lanes::load(simd, &scores[0][r]);
        for panel in &scores[1..] {
            top = top.max(Lanes::load(simd, &panel[r]));
        }
        per_row[r] = top.largest();
    }
    for panel in scores.iter_mut() {
        for r in 0..count {
            let x = Lanes::load(simd, &panel[r]) - Lanes::splat(simd, per_row[r]);
            panel[r] = x.if_less(floor, zero, x.max(floor).exp()).row();
        }
    }
    for r in 0..count {
        let mut sum = zero;
        for panel in scores.iter() {
            sum = sum + Lanes::load(simd, &panel[r]);
        }
        per_row[r] = sum.sum().recip();
    }
    let mut change = 0.0;
    for r in 0..count {
        let mut largest = zero;
        for (scores, panel) in scores.iter().zip(probabilities.iter_mut()) {
            let old = Lanes::load(simd, &panel[rows.start + r]);
            let new = zero.add_scaled(per_row[r], &scores[r]);
            largest = largest.max((new - old).max(old - new));
            let moved = (new - old).mul_add(step, old);
            panel[rows.start + r] = moved
                .if_less(Lanes::splat(simd, NEGLIGIBLE), zero, moved)
                .row();
        }
        change += largest.largest();
    }
    change
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::refine::tests::example;
    use crate::{Graph, SignedGraph};

    fn one_sweep(layers: &[Layer], start: &[u32], k: usize) -> Array2<f64> {
        let model = MeanField::new(layers);
        let mut state = State::new(&model, start, k);
        model.sweep(&mut state, CAREFUL_STEP);
        state.probabilities.to_array(k)
    }

    #[test]
    fn one_sweep_gives_the_golden_probabilities() {
        let p = one_sweep(&[Layer::of(&example())], &[0, 0, 0, 0, 1, 1, 1], 2);
        let golden = [
            0.9469679123,
            0.9469679123,
            0.9651908200,
            0.6072956849,
            0.1511371015,
            0.0673774432,
            0.1620074350,
        ];
        assert_abs_diff_eq!(p.column(0).to_vec()[..], golden[..], epsilon = 1e-6);
    }

    #[test]
    fn bold_steps_end_where_careful_ones_do() {
        let planted = crate::generate::Planted::new(3000, 4)
            .degree(8.0)
            .mixing(0.35);
        let (graph, truth) = planted.graph().unwrap();
        let spoil = |(node, &label): (u32, &u32)| if node % 3 == 0 { node % 4 } else { label };
        let start = Vec::from_iter((0..).zip(truth.labels()).map(spoil));
        let model = MeanField::new(&[Layer::of(&graph)]);
        let mut state = State::new(&model, &start, 4);
        assert!((0..200).any(|_| model.sweep(&mut state, CAREFUL_STEP) < 1e-5));
        let bold = model.refine(&start, 4, crate::fit::UNWATCHED).unwrap();
        let careful = state.probabilities.argmax_rows();
        assert!(bold.iter().zip(careful).filter(|(a, b)| *a != b).count() <= 6);
    }

    #[test]
    fn the_rates_are_the_golden_ones() {
        let observed = ndarray::array![[7.0, 2.0], [2.0, 6.0]] * (16.0 / 17.0);
        let rates =
            MeanField::new(&[]).rates(&observed, &observed.sum_axis(Axis(1)), Sign::Positive);
        let golden = [1.4664764761, 0.5241459177, 0.5241459177, 1.4795651497];
        assert_abs_diff_eq!(rates.flatten().to_vec()[..], golden[..], epsilon = 1e-9);
    }

    #[test]
    fn one_signed_sweep_gives_the_golden_probabilities() {
        let friends = [
            (0, 1, 2.0),
            (0, 2, 1.0),
            (1, 2, 1.0),
            (2, 3, 1.0),
            (3, 4, 1.0),
            (4, 5, 3.0),
        ];
        let foes = [
            (0, 3, -1.0),
            (0, 4, -1.0),
            (1, 4, -2.0),
            (1, 3, -1.0),
            (2, 4, -1.0),
        ];
        let graph = SignedGraph::from_edges(6, friends.into_iter().chain(foes)).unwrap();
        let layers = [
            Layer::of(graph.positive()),
            Layer {
                sign: Sign::Negative,
                ..Layer::of(graph.negative())
            },
        ];
        let p = one_sweep(&layers, &[0, 0, 0, 1, 1, 1], 2);
        let golden = [
            0.9997047691,
            0.9999627550,
            0.9798110470,
            0.0078249963,
            0.0000015673,
            0.0179146256,
        ];
        assert_abs_diff_eq!(p.column(0).to_vec()[..], golden[..], epsilon = 1e-6);
    }

    #[test]
    fn a_sweep_over_several_panels_matches_the_formulas() {
        let (n, k) = (150, 21);
        let (graph, truth): (Graph, _) = crate::generate::Planted::new(n, k)
            .degree(8.0)
            .graph()
            .unwrap();
        let fast = one_sweep(&[Layer::of(&graph)], truth.labels(), k);

        let p = Array2::from_shape_fn((n, k), |(i, c)| f64::from(truth.labels()[i] == c as u32));
        let z = graph.adjacency().to_dense().dot(&p);
        let between = p.t().dot(&z);
        let volumes = between.sum_axis(Axis(1));
        let rates = MeanField::new(&[]).rates(&between, &volumes, Sign::Positive);
        let costs =
            z.sum_axis(Axis(1)).insert_axis(Axis(1)) * (rates.dot(&volumes) / volumes.sum());
        let odds = (z.dot(&rates.ln()) - costs + p.sum_axis(Axis(0)).ln()).exp();
        let literal = (&odds / &odds.sum_axis(Axis(1)).insert_axis(Axis(1)) + p) / 2.0;
        assert!((&fast - literal).iter().all(|error| error.abs() < 1e-5));
        assert!(
            fast.sum_axis(Axis(1))
                .iter()
                .all(|sum| (sum - 1.0).abs() < 1e-6)
        );
    }
}
