//! Two experiments on exact CGBC: how β moves the cut, and a star that no weighting of edges solves.

use partita::Result;
use partita::ndarray::{Array2, Axis, array, concatenate};
use partita::prelude::*;

fn star(relations: [&Array2<f64>; 2]) -> Result<StarGraph> {
    StarGraph::new([
        BipartiteGraph::from_matrix(relations[0])?,
        BipartiteGraph::from_matrix(relations[1])?,
    ])
}

/// Twenty objects in groups of 8, 2, 2 and 8. Each gives `p` of its ten edges to the first leaf.
fn relation(p: [f64; 4]) -> Array2<f64> {
    let rows = p
        .into_iter()
        .zip([8, 2, 2, 8])
        .flat_map(|(p, size)| vec![[p, 10.0 - p]; size]);
    rows.collect::<Vec<_>>().into()
}

fn main() -> Result<()> {
    println!("Alone, each relation cuts off another end. Together they agree on the middle.");
    let graph = star([&relation([9., 4., 1., 1.]), &relation([9., 9., 6., 1.])])?;
    for beta in [0.0, 0.2, 0.4, 0.5, 0.6, 0.8, 1.0] {
        let method = Cgbc::paper(2).beta([beta, 1.0 - beta]);
        let (optimum, sizes) = (
            method.optimum(&graph)?,
            method.fit(&graph)?.partition.centre.sizes(),
        );
        println!(
            "β = {beta:.1}: cut {sizes:?}, objective {:.6}, lower bound {:.6}",
            optimum.objective, optimum.lower_bound
        );
    }

    let first = array![
        [1., 1., 1., 0.],
        [1., 1., 0., 0.],
        [1., 0., 1., 1.],
        [0., 1., 0., 1.]
    ];
    let second = array![
        [0., 1., 0., 0.],
        [1., 1., 0., 0.],
        [0., 0., 0., 1.],
        [1., 0., 1., 1.]
    ];
    let best = Cgbc::paper(2).fit(&star([&first, &second])?)?.partition;
    println!(
        "\nThe best cut of this star labels the first leaves {:?}, and CGBC finds it.",
        best.leaves[0].labels()
    );
    let mut hits = 0;
    for step in -400..=400 {
        let joined = concatenate![
            Axis(1),
            first,
            &second * 10f64.powf(f64::from(step) / 100.0)
        ];
        let found = Cocluster::paper(2)
            .fit(&BipartiteGraph::from_matrix(&joined)?)?
            .partition;
        hits += usize::from(
            found.rows == best.centre && found.cols.labels()[..4] == *best.leaves[0].labels(),
        );
    }
    println!("Joining the two relations finds it for {hits} of 801 weightings from 1e-4 to 1e4.");
    Ok(())
}
