//! The candidate partitions of the default.

use partita_core::toolkit::{
    Backbone, Block, Layer, Ritz, Sign, Starts, Trust, narrow_start, wide_start,
};
use partita_core::{Monitor, Result, Start};

use super::spectrum::Spectrum;
use super::spreading::{frustration, spread_labels};
use super::{POWER, PowerMean};

/// How many times the usual budget a solve gets if it has no search to fall back on.
const PATIENCE: usize = 4;
/// With fewer, the block spans so much of the spectrum that its gaps vouch for nothing.
const ROWS_PER_VECTOR: usize = 4;

/// On noisy signs the first start is the best, and the score can be misled by others. They compete
/// only if they break less than this share of the weight that it breaks.
const CHALLENGE: f64 = 0.5;

/// A smaller share of the nodes is a speck, and setting it apart is no answer even if it breaks nothing.
const LEAST_FACTION: f64 = 0.01;

impl PowerMean {
    pub(super) fn starts(
        &self,
        backbone: &Backbone,
        layers: &[Layer],
        monitor: Monitor<'_>,
    ) -> Result<Starts> {
        let has_foes = layers.iter().any(|layer| layer.sign == Sign::Negative);
        if let Some(starts) = backbone
            .too_long_for(self.k)
            .filter(|_| !has_foes && self.power.is_none())
        {
            return Ok(starts);
        }
        let layers = backbone.restrict_layers(layers);
        let mut starts = self.spectral_starts(&layers, has_foes, monitor)?;
        if !has_foes || self.power.is_some() {
            return Ok(starts);
        }
        // In a long graph a few foes can make a clear gap, with vectors that see nothing else.
        if !backbone.is_small_world(self.k) {
            starts.trust = starts.trust.min(Trust::Fair);
        }
        if starts.trust < Trust::Sure || backbone.component_count() > 1 {
            starts
                .labels
                .extend(spread_labels(&layers, self.k).map(|labels| (Start::Spread, labels)));
            keep_plausible(&mut starts, &layers, self.k);
        }
        Ok(starts)
    }

    fn spectral_starts(
        &self,
        layers: &[Layer],
        signed: bool,
        monitor: Monitor<'_>,
    ) -> Result<Starts> {
        let (k, seed) = (self.k, self.seed);
        let (terms, solver) = (&self.terms(layers, signed), &self.solver.clone().seed(seed));
        let patience = if signed || self.power.is_some() {
            PATIENCE
        } else {
            1
        };
        let solve = |power: f64, start: Option<Block<f32>>| {
            let columns = self.columns(power, layers);
            let spectrum = Spectrum {
                terms,
                gain: self.gain_for(power, layers, signed),
                solver,
                monitor,
            };
            let (ritz, eigenvalues) = spectrum.rough(columns, patience, start)?;
            let mut diagnostics = ritz.diagnostics(columns);
            diagnostics.eigenvalues = eigenvalues;
            // Foes alone show the clusters in one vector fewer.
            let shown_earlier = signed && columns == k && ritz.gap_warning(k - 1, k).is_none();
            diagnostics
                .warnings
                .extend(ritz.gap_warning(columns, k).filter(|_| !shown_earlier));
            Ok((ritz, columns, diagnostics))
        };
        let narrow =
            |ritz: &Ritz<f32>, columns: usize| narrow_start(ritz, columns, k, seed, monitor);
        if let Some(power) = self.power {
            let (ritz, columns, diagnostics) = solve(power, None)?;
            return Ok(Starts {
                labels: vec![narrow(&ritz, columns)?],
                trust: Trust::Asked,
                diagnostics,
            });
        }

        let (average, columns, diagnostics) = solve(1.0, None)?;
        let trust = average.trust(columns);
        let first = || {
            if signed {
                narrow(&average, columns)
            } else {
                wide_start(&average, k, seed, monitor)
            }
        };
        // Clusters that stand out of the average also stand out of every lower mean, and a graph
        // too stiff for the average is stiffer still for those.
        if trust != Trust::Fair
            && average.vectors.rows() > ROWS_PER_VECTOR * average.vectors.width()
        {
            return Ok(Starts {
                labels: vec![first()?],
                trust,
                diagnostics,
            });
        }
        // The other columns start at random, since the wanted vectors can be invisible at p = 1.
        let warm = Block::from_fn(average.vectors.rows(), columns, |i, j| {
            average.vectors.get(i, j)
        });
        let (ritz, columns, diagnostics) = solve(POWER, Some(warm))?;
        let labels = vec![narrow(&ritz, columns)?, first()?];
        Ok(Starts {
            labels,
            trust: trust.max(Trust::Fair),
            diagnostics,
        })
    }
}

/// Keeps a start that no edge contradicts if there is one, and otherwise the first and its challengers.
fn keep_plausible(starts: &mut Starts, layers: &[Layer], k: usize) {
    let broken = Vec::from_iter(
        starts
            .labels
            .iter()
            .map(|(_, labels)| frustration(layers, labels)),
    );
    let is_exact = |&at: &usize| {
        let (labels, mut sizes) = (&starts.labels[at].1, vec![0.0; k]);
        labels
            .iter()
            .for_each(|&label| sizes[label as usize] += 1.0);
        broken[at] == 0.0
            && sizes
                .iter()
                .all(|&size| size >= LEAST_FACTION * labels.len() as f64 && size > 1.0)
    };
    if let Some(exact) = (0..broken.len()).find(is_exact) {
        (starts.labels, starts.trust) = (vec![starts.labels.swap_remove(exact)], Trust::Exact);
        return;
    }
    let mut kept = (0..broken.len()).map(|at| at == 0 || broken[at] < CHALLENGE * broken[0]);
    starts.labels.retain(|_| kept.next() == Some(true));
}
