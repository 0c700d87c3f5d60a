//! How far two labelings agree.

use crate::error::ensure_size;
use crate::{Error, Partition, Result};

/// The agreement of found labels with true ones.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Agreement {
    /// See [`nmi`].
    pub nmi: f64,
    /// See [`ari`].
    pub ari: f64,
    /// The number of nodes that were compared.
    pub nodes: usize,
}

/// Scores `found` on the nodes that have a true label, in `O(n log n)` time. Only the equality of
/// labels matters, not their values.
///
/// ```
/// # use partita_core::scores::agreement;
/// let scores = agreement(&[0, 0, 1, 1], &[Some(7), Some(7), Some(3), None])?;
/// assert_eq!((scores.ari, scores.nodes), (1.0, 3));
/// # Ok::<(), partita_core::Error>(())
/// ```
///
/// # Errors
/// If the lengths differ, or no node has a true label.
pub fn agreement<L: Copy + Into<Option<u32>>>(found: &[u32], truth: &[L]) -> Result<Agreement> {
    ensure_size("the number of true labels", truth.len(), found.len())?;
    let mut pairs: Vec<(u32, u32)> = found
        .iter()
        .zip(truth)
        .filter_map(|(&a, &b)| Some((a, b.into()?)))
        .collect();
    if pairs.is_empty() {
        return Err(Error::Empty {
            what: "labelled nodes",
        });
    }
    pairs.sort_unstable();
    let joint: Vec<usize> = pairs.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
    let left = Partition::new(pairs.iter().map(|pair| pair.0)).sizes();
    let right = Partition::new(pairs.iter().map(|pair| pair.1)).sizes();
    let nodes = pairs.len();
    if joint.len() == left.len() && joint.len() == right.len() {
        return Ok(Agreement {
            nmi: 1.0,
            ari: 1.0,
            nodes,
        });
    }

    let n = nodes as f64;
    let entropy = |sizes: &[usize]| {
        sizes
            .iter()
            .map(|&s| s as f64 / n * (n / s as f64).ln())
            .sum::<f64>()
    };
    let nmi = 2.0 - 2.0 * entropy(&joint) / (entropy(&left) + entropy(&right));
    let pairs_in = |sizes: &[usize]| {
        sizes
            .iter()
            .map(|&s| s as f64 * (s as f64 - 1.0) / 2.0)
            .sum::<f64>()
    };
    let expected = pairs_in(&left) / pairs_in(&[nodes]) * pairs_in(&right);
    let ari =
        (pairs_in(&joint) - expected) / (pairs_in(&left).midpoint(pairs_in(&right)) - expected);
    Ok(Agreement {
        nmi: nmi.clamp(0.0, 1.0),
        ari,
        nodes,
    })
}

/// The mutual information of two labelings over the mean of their entropies: 0 if they are
/// independent, 1 if they are the same. It grows with the number of clusters even by chance.
///
/// # Errors
/// If the lengths differ or are 0.
pub fn nmi(found: &[u32], truth: &[u32]) -> Result<f64> {
    Ok(agreement(found, truth)?.nmi)
}

/// The adjusted Rand index (Hubert and Arabie 1985): the agreement on pairs of nodes, 0 by chance
/// and 1 if the labelings are the same.
///
/// # Errors
/// If the lengths differ or are 0.
pub fn ari(found: &[u32], truth: &[u32]) -> Result<f64> {
    Ok(agreement(found, truth)?.ari)
}
