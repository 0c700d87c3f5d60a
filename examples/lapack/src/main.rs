//! Runs the eigensolver and a spectral method on both dense backends, and checks that they agree.

use partita_core::generate::Planted;
use partita_core::{Eigensolver, Lapack, Laplacian, Partitioner, Result, Spectral};

fn main() -> Result<()> {
    let (faer, lapack) = (Eigensolver::new(), Eigensolver::new().backend(Lapack));
    // The first size is solved densely, and the second by iteration.
    for nodes in [60, 3000] {
        let (graph, _) = Planted::new(nodes, 4).mixing(0.1).graph()?;
        let laplacian = Laplacian::Symmetric.operator(&graph)?;
        let (ours, theirs) = (
            faer.smallest(&laplacian, 4)?,
            lapack.smallest(&laplacian, 4)?,
        );
        assert!(
            ours.values
                .iter()
                .zip(&theirs.values)
                .all(|(a, b)| (a - b).abs() < 1e-10)
        );

        let fit = |solver: &Eigensolver| Spectral::new(4).solver(solver.clone()).fit(&graph);
        assert_eq!(fit(&faer)?.partition, fit(&lapack)?.partition);
        println!("{nodes} nodes: both backends find {:.6?}", theirs.values);
    }
    Ok(())
}
