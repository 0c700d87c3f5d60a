//! A short cut to a few large communities in a sparse graph. It is our addition to Leiden.
//!
//! Such a graph has next to no triangles, so the first groups that moves form are chance. The
//! multilevel search then takes many levels that hardly shrink, and misses weak communities
//! altogether. One panel of eigenvectors shows them at a fraction of the cost.

use super::starts::{Trust, embedding_goal, wide_start};
use super::{Communities, Evidence, Layer, Refinement};
use crate::Result;
use crate::eigen::{Eigensolver, Ritz};
use crate::graph::Csr;
use crate::kernel::{CHUNK, LANES, map_chunks, prefetch_all};
use crate::methods::REGULARIZATION;
use crate::operator::regularized_adjacency;
use crate::random::derive_seed;

/// Triangles over those of a random graph are the sum of the cubed eigenvalues that stand out. With
/// more, those seldom fit one panel.
const MOST_EXCESS: f64 = 8.0;
/// The sample ends when a random graph would have shown this many triangles.
const EXPECTED_TRIANGLES: f64 = 8.0;

/// Noise reaches to two standard deviations of the spectrum, and a little more if degrees vary.
const BULK_EDGE: f64 = 2.1;
/// The vector of one of a dozen even communities lives on 8% of the nodes, and that of a clique on few.
const LEAST_SPREAD: f64 = 0.02;
/// Rows that tell the deviation of the spectrum to about 1%.
const SAMPLED_ROWS: u64 = 1000;

impl Refinement<'_> {
    /// Returns the communities, if a few eigenvalues stand clear and all others are noise.
    pub(super) fn large_communities(self, layer: &Layer) -> Result<Option<Communities>> {
        let graph = &layer.graph;
        if !has_few_triangles(graph) {
            return Ok(None);
        }
        let tau = REGULARIZATION * layer.mean_linked_degree();
        let operator = regularized_adjacency(graph, &layer.degrees, tau);
        let (solver, goal) = (
            Eigensolver::new().seed(self.seed),
            embedding_goal(2, graph.row_count()),
        );
        let ritz: Ritz<f32> = solver.iterate(&operator, goal, None, self.monitor)?;
        let deviation = spectral_deviation(layer, tau);
        let noise = BULK_EDGE * deviation;
        let k = ritz.values.iter().filter(|&&value| value > noise).count();
        if !(2..LANES).contains(&k) || ritz.trust(k) != Trust::Sure {
            return Ok(None);
        }
        let labels = wide_start(&ritz, k, self.seed, self.monitor)?.1;
        // Small cliques stand clear too, and hide the communities behind them. And moves reach a
        // modularity of about that deviation in mere noise (Reichardt and Bornholdt 2006).
        let evidence = Evidence::new(std::slice::from_ref(layer), &labels, k);
        let is_sound = evidence.modularity(1.0) > deviation && is_spread(&ritz, k);
        Ok(is_sound.then_some(Communities {
            labels,
            count: k,
            evidence: Some(evidence),
        }))
    }
}

/// Whether each of the first `k` vectors lives on a good share of the nodes, by its participation ratio.
fn is_spread(ritz: &Ritz<f32>, k: usize) -> bool {
    let (vectors, n) = (&ritz.vectors, ritz.vectors.rows());
    let fourths = map_chunks(n, CHUNK, |rows| {
        let mut sums = [0.0; LANES];
        for row in &vectors.panels()[0][rows] {
            sums.iter_mut()
                .zip(row.0)
                .for_each(|(sum, x)| *sum += (x * x) * (x * x));
        }
        sums
    });
    let fourth = |lane: usize| {
        fourths
            .iter()
            .map(|sums| f64::from(sums[lane]))
            .sum::<f64>()
    };
    (0..k).all(|lane| fourth(lane).recip() >= LEAST_SPREAD * n as f64)
}

/// The same nodes for every seed, spread over the graph.
fn sample(graph: &Csr, size: u64) -> impl Iterator<Item = usize> {
    (0..size).map(|at| (derive_seed(0, at) % graph.row_count() as u64) as usize)
}

/// Compares the triangles around some nodes with what their degrees would give by chance.
fn has_few_triangles(graph: &Csr) -> bool {
    let others = |node: usize| graph.span(node).len().saturating_sub(1) as f64;
    let entries = graph.entry_count() as f64;
    let branching: f64 = (0..graph.row_count())
        .map(|node| (others(node) + 1.0) * others(node))
        .sum();
    let (mut found, mut expected, mut work) = (0, 0.0, 0);
    let mut is_neighbor = vec![false; graph.row_count()];
    for u in sample(graph, graph.row_count() as u64) {
        for &v in graph.columns_of(u) {
            is_neighbor[v as usize] = true;
            prefetch_all(graph.columns_of(v as usize));
        }
        for &v in graph.columns_of(u) {
            let onward = graph.columns_of(v as usize);
            found += onward.iter().filter(|&&w| is_neighbor[w as usize]).count();
            expected += others(u) * others(v as usize) * branching / (entries * entries);
            work += onward.len();
        }
        graph
            .columns_of(u)
            .iter()
            .for_each(|&v| is_neighbor[v as usize] = false);
        // Each triangle is found from both of its other corners.
        if found as f64 > MOST_EXCESS * expected.max(2.0 * EXPECTED_TRIANGLES) {
            return false;
        }
        if expected >= 2.0 * EXPECTED_TRIANGLES || work > graph.entry_count() {
            break;
        }
    }
    true
}

/// The root of the mean squared eigenvalue, which is that of the mean squared row.
fn spectral_deviation(Layer { graph, degrees, .. }: &Layer, tau: f64) -> f64 {
    let square = |i: usize| {
        let entries = graph
            .row(i)
            .map(|(j, weight)| weight * weight / (degrees[j as usize] + tau));
        entries.sum::<f64>() / (degrees[i] + tau)
    };
    (sample(graph, SAMPLED_ROWS).map(square).sum::<f64>() / SAMPLED_ROWS as f64).sqrt()
}
