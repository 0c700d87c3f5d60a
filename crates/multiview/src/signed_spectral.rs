//! The signed operators that came before the power mean.

use partita_core::toolkit::{Csr, Layer, UNWATCHED, inverse_roots, label_linked_nodes};
use partita_core::{
    Eigenpairs, Eigensolver, Embedding, End, Fit, Graph, Monitor, Partition, Partitioner, Result,
    ScaledMatrix, SignedGraph,
};

use crate::signed_layers::{ensure_k_linked, sign_warnings, signed_layers};
use crate::sponge::Pencil;

/// An operator on a signed graph `A = W⁺ − W⁻`, with degrees `D⁺`, `D⁻` and `D̄ = D⁺ + D⁻`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum SignedOperator {
    /// `D̄ − A` (Kunegis et al. 2010), with `k − 1` eigenvectors.
    SignedRatio,
    /// The same, scaled by `D̄^-½` on both sides.
    SignedNormalized,
    /// `D⁺ − A` (Chiang, Whang and Dhillon 2012), with `k` eigenvectors.
    BalanceRatio,
    /// The same, scaled by `D̄^-½` on both sides.
    BalanceNormalized,
    /// `(a − 1)·I − √a·A + D̄` for the mean degree `a` (Saade et al. 2015), with `k − 1`
    /// eigenvectors. It is meant for weights ±1, and depends on their unit.
    BetheHessian,
    /// The pencil of `L⁺ + D⁻` and `L⁻ + D⁺` (Cucuringu et al. 2019), with `k − 1` eigenvectors,
    /// each divided by its eigenvalue.
    Sponge,
    /// The same for the pencil of `L⁺_sym + I` and `L⁻_sym + I`.
    SymmetricSponge,
}

/// Clusters a signed graph by k-means on the lowest eigenvectors of a [`SignedOperator`], as
/// published and with nothing added. It is here for comparison: [`PowerMean`](crate::PowerMean) is
/// faster, and more accurate on nearly every graph.
///
/// ```
/// # use partita_core::Partitioner;
/// # use partita_multiview::{BlockModel, SignedOperator, SignedSpectral};
/// let model = BlockModel::new(60, 3).layer(0.8, 0.1).layer(0.1, 0.8);
/// let fit = SignedSpectral::new(3, SignedOperator::Sponge).fit(&model.signed()?)?;
/// assert_eq!(fit.partition, model.truth()?);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct SignedSpectral {
    k: usize,
    operator: SignedOperator,
    solver: Eigensolver,
    seed: u64,
}

impl SignedSpectral {
    /// Looks for `k` clusters with `operator`.
    pub fn new(k: usize, operator: SignedOperator) -> Self {
        Self {
            k,
            operator,
            solver: Eigensolver::new(),
            seed: 0,
        }
    }

    /// The eigensolver, for its tolerance, backend and limits.
    pub fn solver(self, solver: Eigensolver) -> Self {
        Self { solver, ..self }
    }

    /// Seeds every random choice. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Returns the coordinates that k-means would see, for all nodes, with the lowest eigenvalues.
    ///
    /// # Errors
    /// As `fit`.
    pub fn embed(&self, graph: &SignedGraph) -> Result<Embedding> {
        let (layers, unit) = self.prepare(graph)?;
        Ok(self.eigenpairs(&layers, unit, UNWATCHED)?.into())
    }

    fn prepare(&self, graph: &SignedGraph) -> Result<([Layer; 2], f64)> {
        let (layers, unit) = signed_layers(graph, Graph::clone)?;
        ensure_k_linked(self.k, &layers)?;
        self.solver.check()?;
        Ok((layers, unit))
    }

    /// `layers` are the positive and the negative one, divided by `unit`.
    fn eigenpairs(&self, layers: &[Layer], unit: f64, monitor: Monitor<'_>) -> Result<Eigenpairs> {
        use SignedOperator::*;
        let solver = self.solver.clone().seed(self.seed);
        let count = if matches!(self.operator, BalanceRatio | BalanceNormalized) {
            self.k
        } else {
            (self.k - 1).max(1)
        };
        let friends = layers[0].degrees.to_vec();
        let degrees: Vec<f64> = friends
            .iter()
            .zip(layers[1].degrees.iter())
            .map(|(plus, minus)| plus + minus)
            .collect();
        let (n, roots) = (degrees.len(), inverse_roots(&degrees, 0.0));
        let negated = || Csr::weighted_sum(&[(-1.0, &layers[0].graph), (1.0, &layers[1].graph)]);
        let plain = |factor: f64, diagonal| {
            ScaledMatrix::new(negated(), vec![factor; n], vec![1.0; n]).plus_diagonal(diagonal)
        };
        let normalized = |diagonal| {
            ScaledMatrix::new(negated(), roots.clone(), roots.clone()).plus_diagonal(diagonal)
        };
        // The eigenvalues are those of `matrix`, times `factor`, plus `offset`.
        let (matrix, factor, offset) = match self.operator {
            Sponge => {
                return Pencil::plain(layers, &degrees, solver.current_tolerance())
                    .lowest(count, &solver, monitor);
            }
            SymmetricSponge => {
                return Pencil::symmetric(layers, solver.current_tolerance())
                    .lowest(count, &solver, monitor);
            }
            SignedRatio => (plain(1.0, degrees), unit, 0.0),
            BalanceRatio => (plain(1.0, friends), unit, 0.0),
            SignedNormalized => (normalized(vec![1.0; n]).within(0.0, 2.0), 1.0, 0.0),
            BalanceNormalized => {
                let shares = friends
                    .iter()
                    .zip(&roots)
                    .map(|(degree, root)| degree * root * root);
                (normalized(shares.collect()).within(-1.0, 2.0), 1.0, 0.0)
            }
            BetheHessian => {
                let mean = degrees.iter().sum::<f64>() / n as f64;
                let root = mean.sqrt() * unit.sqrt();
                let scale = root.max(1.0);
                let diagonal = degrees
                    .iter()
                    .map(|degree| (degree + mean) / scale)
                    .collect();
                (
                    plain(root / scale, diagonal),
                    (unit * scale).min(f64::MAX),
                    -1.0,
                )
            }
        };
        let mut pairs = solver.solve(&matrix, count, End::Smallest, monitor)?;
        pairs
            .values
            .iter_mut()
            .for_each(|value| *value = (*value * factor + offset).clamp(f64::MIN, f64::MAX));
        Ok(pairs)
    }
}

impl Partitioner<SignedGraph> for SignedSpectral {
    type Output = Partition;

    fn fit_with(&self, graph: &SignedGraph, monitor: Monitor<'_>) -> Result<Fit<Partition>> {
        let (layers, unit) = self.prepare(graph)?;
        let mut fit = label_linked_nodes(&layers, self.k, self.seed, monitor, |linked| {
            self.eigenpairs(linked, unit, monitor)
        })?;
        fit.diagnostics.warnings.extend(sign_warnings(graph));
        Ok(fit)
    }
}
