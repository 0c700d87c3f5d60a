//! sprs and ndarray matrices as input.

use std::ops::Deref;

use ndarray::{ArrayBase, Data, Ix2};
use sprs::{CsMatBase, CsMatI, CsMatViewI, SpIndex, TriMatI};

use super::assemble::ensure_node_count;
use super::{Allowed, Csr, EdgeList};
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
    fn capacity(&self) -> usize {
        self.nnz()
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
