//! sprs and ndarray matrices as input.

use std::ops::Deref;

use ndarray::{ArrayBase, Data, Ix2};
use rayon::prelude::*;
use sprs::{CsMatBase, CsMatI, CsMatViewI, SpIndex, TriMatI};

use super::assemble::ensure_node_count;
use super::{Allowed, Csr, EdgeList};
use crate::kernel::SCAN;
use crate::{Error, Result};

/// The sprs matrix that partita returns.
pub type SparseMatrix = CsMatI<f64, u32, usize>;

/// A borrowed [`SparseMatrix`].
pub type SparseView<'a> = CsMatViewI<'a, f64, u32, usize>;

/// Mirror entries may differ by this share, which covers matrices computed in single precision.
const SYMMETRY_TOLERANCE: f64 = 1e-6;

/// A matrix that a graph can be built from: sprs CSR, CSC or triplets, or an ndarray array.
pub trait Matrix {
    /// The numbers of rows and columns.
    fn size(&self) -> (usize, usize);
    /// The entries as `(row, column, value)`, in any order. Repeats add up.
    fn triplets(&self) -> impl Iterator<Item = (usize, usize, f64)>;
    /// How many entries to make room for.
    fn capacity(&self) -> usize {
        0
    }
    /// The entries other than 0, unchecked, if they are sorted already and so can be copied quickly.
    #[doc(hidden)]
    fn compressed(&self) -> Option<Csr> {
        None
    }
}

impl<I, P, Ps, Is, Vs> Matrix for CsMatBase<f64, I, Ps, Is, Vs, P>
where
    I: SpIndex,
    P: SpIndex,
    Ps: Deref<Target = [P]>,
    Is: Deref<Target = [I]>,
    Vs: Deref<Target = [f64]>,
{
    fn size(&self) -> (usize, usize) {
        self.shape()
    }
    fn compressed(&self) -> Option<Csr> {
        let offsets = Vec::from_iter(self.proper_indptr().iter().map(|offset| offset.index()));
        let (inner, values) = (self.indices(), self.data());
        let lines = Csr::build(
            self.inner_dims(),
            &offsets,
            || (),
            |(), line, out| {
                for at in (offsets[line]..offsets[line + 1]).filter(|&at| values[at] != 0.0) {
                    out.push(inner[at].index() as u32, values[at]);
                }
            },
        );
        Some(if self.is_csr() {
            lines
        } else {
            lines.transpose()
        })
    }
    fn triplets(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let by_row = self.is_csr();
        self.outer_iterator()
            .enumerate()
            .flat_map(move |(outer, line)| {
                let (inner, values) = line.into_raw_storage();
                inner.iter().zip(values).map(move |(inner, &value)| {
                    if by_row {
                        (outer, inner.index(), value)
                    } else {
                        (inner.index(), outer, value)
                    }
                })
            })
    }
}

impl<I: SpIndex> Matrix for TriMatI<f64, I> {
    fn size(&self) -> (usize, usize) {
        self.shape()
    }
    fn capacity(&self) -> usize {
        self.nnz()
    }
    fn triplets(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.triplet_iter()
            .map(|(&value, (i, j))| (i.index(), j.index(), value))
    }
}

impl<S: Data<Elem = f64>> Matrix for ArrayBase<S, Ix2> {
    fn size(&self) -> (usize, usize) {
        self.dim()
    }
    fn triplets(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.indexed_iter()
            .filter(|entry| *entry.1 != 0.0)
            .map(|((i, j), &value)| (i, j, value))
    }
}

impl Csr {
    /// Checks and copies a matrix of any shape.
    pub fn from_matrix(matrix: &impl Matrix, allowed: Allowed) -> Result<Self> {
        let (rows, columns) = matrix.size();
        ensure_node_count(rows.max(columns))?;
        let is_valid = |copy: &Csr| {
            let has_negative =
                |part: &[f64]| part.iter().fold(false, |found, &x| found | (x < 0.0));
            copy.largest().is_finite()
                && (allowed == Allowed::Any || !copy.values().par_chunks(SCAN).any(has_negative))
        };
        // The long way names the entry that is at fault.
        if let Some(copy) = matrix.compressed().filter(is_valid) {
            return Ok(copy);
        }
        let mut list = EdgeList::with_capacity(matrix.capacity());
        matrix
            .triplets()
            .for_each(|(i, j, value)| list.push((i as u32, j as u32, value)));
        Self::from_lists(rows, Some(columns), &[&list], allowed)
    }

    /// Checks and copies a square matrix.
    pub(crate) fn from_square(matrix: &impl Matrix, allowed: Allowed) -> Result<Self> {
        match matrix.size() {
            (rows, columns) if rows != columns => Err(Error::NotSquare { rows, columns }),
            _ => Self::from_matrix(matrix, allowed),
        }
    }

    /// Checks and copies a matrix that is symmetric up to rounding, and makes it exactly so.
    pub(crate) fn from_symmetric(matrix: &impl Matrix, allowed: Allowed) -> Result<Self> {
        let matrix = Self::from_square(matrix, allowed)?;
        let mirror = matrix.transpose();
        if matrix == mirror {
            return Ok(matrix);
        }
        let mut edges = Vec::with_capacity(matrix.entry_count() / 2);
        for (u, v, forward) in matrix.entries() {
            let backward = mirror.get(u as usize, v);
            if (forward - backward).abs() > SYMMETRY_TOLERANCE * forward.abs() {
                let cure = "`from_directed` adds the two directions";
                return Err(Error::Asymmetric {
                    u,
                    v,
                    forward,
                    backward,
                    cure,
                });
            }
            if u <= v {
                edges.push((u, v, forward.midpoint(backward)));
            }
        }
        Self::from_edges(matrix.row_count(), edges, allowed)
    }
}

#[test]
fn compressed_matrices_give_what_their_triplets_give() {
    let entries = |last: f64| {
        [
            (0, 1, 2.0),
            (1, 0, 0.0),
            (1, 3, 4.0),
            (2, 2, 5.0),
            (3, 0, last),
        ]
    };
    for last in [1.0, -1.0, f64::NAN, f64::INFINITY] {
        let mut triplets = TriMatI::<f64, usize>::new((5, 4));
        entries(last)
            .into_iter()
            .for_each(|(i, j, value)| triplets.add_triplet(i, j, value));
        let (by_row, by_column) = (triplets.to_csr::<usize>(), triplets.to_csc::<usize>());
        for allowed in [Allowed::Any, Allowed::NonNegative] {
            let text = |result: Result<Csr>| result.map_err(|error| error.to_string());
            let expected = text(Csr::from_matrix(&triplets, allowed));
            assert_eq!(
                expected.is_ok(),
                last == 1.0 || last == -1.0 && allowed == Allowed::Any
            );
            assert_eq!(text(Csr::from_matrix(&by_row, allowed)), expected);
            assert_eq!(text(Csr::from_matrix(&by_column, allowed)), expected);
        }
        let middle = Csr::from_matrix(&by_row.slice_outer(1..3), Allowed::Any).unwrap();
        assert!(middle.entries().eq([(0, 3, 4.0), (1, 2, 5.0)]));
    }
}
