//! Times one building block for `peers/blocks.py`: `blocks NAME K FILE...`.
//!
//! Matrices come as Matrix Market files. It prints the best time, and numbers to judge the result by.

use std::error::Error;
use std::time::Instant;

use partita::prelude::*;
use partita::{Eigensolver, Laplacian, TreeMeasure, nearest_neighbor_graph};

fn timed<T>(
    job: impl Fn() -> partita::Result<T>,
    figures: impl FnOnce(T) -> Vec<f64>,
) -> Result<(), Box<dyn Error>> {
    let (first, mut best) = (Instant::now(), f64::INFINITY);
    for run in 1.. {
        let start = Instant::now();
        let result = job()?;
        best = best.min(start.elapsed().as_secs_f64());
        if run >= 3 && first.elapsed().as_secs_f64() > 1.0 {
            println!(
                "{}",
                serde_json::json!({ "seconds": best, "figures": figures(result) })
            );
            break;
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let [name, k, files @ ..] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: blocks NAME K FILE...".into());
    };
    let (k, reader, solver) = (k.parse()?, Reader::new(), Eigensolver::new());
    let points = || {
        reader
            .bipartite(&files[0])
            .map(|data| data.graph.matrix().to_dense())
    };
    match &**name {
        "eigensolver" => {
            let graph = reader.graph(&files[0])?.graph;
            timed(
                || solver.smallest(&Laplacian::Symmetric.operator(&graph)?, k),
                |pairs| pairs.values,
            )
        }
        "svd" => {
            let graph = reader.bipartite(&files[0])?.graph;
            let matrix = graph.matrix();
            timed(|| solver.svd(&matrix, k), |svd| svd.values)
        }
        "kmeans" => {
            let points = points()?;
            timed(
                || KMeans::new(k).fit(&points),
                |fit| Vec::from_iter(fit.diagnostics.objective),
            )
        }
        "neighbours" => {
            let points = points()?;
            timed(
                || nearest_neighbor_graph(points.view(), k),
                |graph| vec![graph.edge_count() as f64],
            )
        }
        "chi2" => {
            let graph = reader.relational(&files[0])?.graph;
            timed(
                || TreeMeasure::new().profiles(&graph)?.matrix(),
                |matrix| vec![matrix.condensed().sum()],
            )
        }
        "cgbc" => {
            let star = reader.star(files)?.graph;
            timed(
                || Cgbc::paper(k).optimum(&star),
                |optimum| vec![optimum.objective],
            )
        }
        "reader" => timed(
            || Ok(reader.graph(&files[0])),
            |data| Vec::from_iter(data.map(|data| data.graph.edge_count() as f64)),
        ),
        _ => Err("there is no such block".into()),
    }
}
