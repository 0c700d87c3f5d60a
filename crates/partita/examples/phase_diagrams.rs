//! Redraws the phase diagrams of Mercado, Tudisco and Hein (2019): for which signed block models
//! each power mean recovers two clusters. The argument is the SVG file to write.

use partita::generate::BlockModel;
use partita::io::Picture;
use partita::ndarray::Array2;
use partita::prelude::*;

const POWERS: [f64; 5] = [-10.0, -1.0, 0.0, 1.0, 10.0];
const STEPS: usize = 20;
const SAMPLES: u64 = 5;

/// In each layer the chances inside and between clusters sum to 0.1. Their difference runs from
/// −0.1 to 0.1: across for the positive layer, and upwards for the negative one.
fn model(nodes: usize, (row, column): (usize, usize)) -> BlockModel {
    let inside = |step: usize, offset: f64| 0.1 * (step as f64 + offset) / STEPS as f64;
    // Unequal offsets keep the cells off the exact boundaries.
    let [plus, minus] = [inside(column, 0.5), inside(STEPS - 1 - row, 0.6)];
    BlockModel::new(nodes, 2)
        .layer(plus, 0.1 - plus)
        .layer(minus, 0.1 - minus)
}

/// Whether the true split lies in the span of the lowest eigenvectors.
fn in_expectation(power: f64, cell: (usize, usize)) -> partita::Result<f64> {
    let method = PowerMean::new(2).regularization(0.0).power(power);
    let vectors = method
        .embed_signed(&model(10, cell).expected().signed()?)?
        .coordinates;
    let split =
        partita::ndarray::Array1::from_shape_fn(10, |node| if node < 5 { 1.0 } else { -1.0 });
    Ok(f64::from(split.dot(&vectors).pow2().sum() > 10.0 - 1e-6))
}

fn sampled(power: f64, cell: (usize, usize)) -> partita::Result<f64> {
    let score = |seed: u64| {
        let model = model(200, cell).seed(seed);
        let found = PowerMean::paper(2)
            .power(power)
            .fit(&model.signed()?)?
            .partition;
        Ok(scores::ari(found.labels(), model.truth()?.labels())? / SAMPLES as f64)
    };
    (0..SAMPLES).map(score).sum()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut grids = Vec::new();
    for (name, measure) in [
        ("expected", in_expectation as fn(_, _) -> _),
        ("sampled", sampled),
    ] {
        for power in POWERS {
            let mut grid = Array2::zeros((STEPS, STEPS));
            for (cell, value) in grid.indexed_iter_mut() {
                *value = measure(power, cell)?.max(0.0);
            }
            println!(
                "{name}, p = {power}: mean recovery {:.2}",
                grid.sum() / grid.len() as f64
            );
            grids.push((format!("{name}, p = {power}"), grid));
        }
    }
    let title = "Blue: recovered. Chance inside less chance between, from −0.1 to 0.1: positive edges across, negative edges upwards";
    let path = std::env::args()
        .nth(1)
        .unwrap_or("phase-diagrams.svg".into());
    Ok(Picture::heatmaps(title, grids, POWERS.len()).save(path)?)
}
