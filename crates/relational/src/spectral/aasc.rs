//! Weights without labels: affinity aggregation for spectral clustering (Huang, Chuang and Chen
//! 2012), with each component as one view.

use partita_core::ndarray::Array1;
use partita_core::toolkit::{Goal, Stop, report};
use partita_core::{Diagnostics, Eigensolver, Monitor, Result, Stage};

use super::{LEAST_DEGREE, Normalized, Term};
use crate::{Components, Hypergraph, TreeMeasure};

/// Rounds end once no amplitude, the square root of a weight, moves by more than this.
const TOLERANCE: f64 = 1e-6;
/// Each round's cut is solved to this. The weights depend on its eigenvalue, which errs by the square.
const RESIDUAL: f64 = 1e-5;

/// Alternates between the first cut of the weighted views, and the weights that suit it best.
/// Returns `None` if the data has no view to weigh, and tells `diagnostics` if the rounds ran out.
pub(crate) fn learn_weights(
    measure: &TreeMeasure,
    graph: &Hypergraph,
    rounds: usize,
    solver: &Eigensolver,
    monitor: Monitor<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Option<Components>> {
    let (wanted, unweighted) = (
        measure.wanted()?,
        TreeMeasure {
            weights: None,
            ..measure.clone()
        },
    );
    let mut views = Vec::new();
    for component in (0..5).filter(|&c| wanted[c]) {
        let (similarity, scales) =
            unweighted.similarity(graph, std::array::from_fn(|c| c == component), monitor)?;
        let term = Term::new(1.0, similarity, None);
        let degrees = term.degrees();
        if scales.active().next().is_some() && degrees.iter().any(|&degree| degree > LEAST_DEGREE) {
            views.push((component, term, degrees));
        }
    }
    let mut amplitudes = vec![1.0 / views.len() as f64; views.len()];
    for round in (0..rounds).filter(|_| views.len() > 1) {
        report(monitor, Stage::Weights, round)?;
        let terms = views
            .iter()
            .zip(&amplitudes)
            .map(|((_, term, _), amplitude)| {
                let mut term = term.clone();
                term.weight = amplitude * amplitude;
                term
            });
        let mut operator = Normalized::new(terms.collect());
        let ritz = operator.solve::<f64>(
            Goal::new(1, graph.root_count(), Stop::Residual(RESIDUAL)),
            solver,
            monitor,
        )?;
        let f = operator.coordinates(&ritz, 1).column(0).to_owned();
        let measure = |(_, term, degrees): &(usize, Term, Array1<f64>)| {
            let spread = degrees.dot(&f.pow2()).max(1e-30);
            (spread, 1.0 - term.times(&f.to_vec()).dot(&f) / spread)
        };
        let next = best_amplitudes(&views.iter().map(measure).collect::<Vec<_>>());
        let changes = next
            .iter()
            .zip(&amplitudes)
            .map(|(new, old)| (new - old).abs());
        let change = changes.fold(0.0, f64::max);
        amplitudes = next;
        if change < TOLERANCE {
            break;
        }
        if round + 1 == rounds {
            diagnostics.record(Stage::Weights, rounds, false, change);
        }
    }
    let (mut weights, total) = (
        [0.0; 5],
        amplitudes
            .iter()
            .map(|amplitude| amplitude * amplitude)
            .sum::<f64>(),
    );
    views
        .iter()
        .zip(amplitudes)
        .for_each(|(view, amplitude)| weights[view.0] = amplitude * amplitude / total);
    Ok((!views.is_empty()).then_some(Components::new(weights)))
}

/// Given each view's spread `α` and cut `γ`: the `v ∝ 1/(α·(γ − λ))` of sum 1 with `Σ α·v² = 1`.
fn best_amplitudes(views: &[(f64, f64)]) -> Vec<f64> {
    let least = views
        .iter()
        .map(|view| view.1)
        .fold(f64::INFINITY, f64::min);
    let amplitudes = |log_distance: f64| {
        let raw: Vec<f64> = views
            .iter()
            .map(|(spread, cut)| (spread * (cut - least + log_distance.exp())).recip())
            .collect();
        raw.iter()
            .map(|amplitude| amplitude / raw.iter().sum::<f64>())
            .collect::<Vec<_>>()
    };
    let (mut near, mut far) = (-30.0f64, 30.0);
    for _ in 0..60 {
        let middle = near.midpoint(far);
        let sum: f64 = amplitudes(middle)
            .iter()
            .zip(views)
            .map(|(amplitude, view)| view.0 * amplitude * amplitude)
            .sum();
        *(if sum > 1.0 { &mut near } else { &mut far }) = middle;
    }
    amplitudes(near.midpoint(far))
}
