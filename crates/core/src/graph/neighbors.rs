//! The k-nearest-neighbour graph of points.

use std::ops::Range;

use ndarray::{ArrayView2, Axis};
use pulp::Simd;
use rayon::prelude::*;

use super::{Allowed, Csr, EdgeList, Graph};
use crate::error::{DEFAULT_MEMORY_LIMIT, ensure, ensure_memory};
use crate::kernel::{Balance, LANES, Lanes, Row, zeroed};
use crate::kmeans::{Points, Targets, squared_distance, unit_of};
use crate::{Error, Result, vectorized};

/// Points in a leaf of the tree: whole groups of 16.
const LEAF: usize = 2 * LANES;

/// Points whose distances to sixteen queries are computed together.
const TILE: usize = 8;

/// Joins each row of `points` to its `neighbors` nearest rows by Euclidean distance, with weight 1.
/// An edge exists if either end picks it, and a tie goes to the lower index.
///
/// The search is exact. It takes about `O(n log n)` time in a few dimensions, and approaches
/// `O(n²·d)` where the points fill more than about 15.
///
/// ```
/// # use partita_core::{nearest_neighbor_graph, ndarray::array};
/// let graph = nearest_neighbor_graph(array![[0.0], [1.0], [9.0], [7.0]].view(), 1)?;
/// assert_eq!(graph.edges().collect::<Vec<_>>(), [(0, 1, 1.0), (2, 3, 1.0)]);
/// # Ok::<(), partita_core::Error>(())
/// ```
///
/// # Errors
/// If an entry is not finite, `neighbors` is 0 or not below the number of points, or the graph
/// would take more than 16 GiB.
pub fn nearest_neighbor_graph(points: ArrayView2<'_, f64>, neighbors: usize) -> Result<Graph> {
    let n = points.nrows();
    if n == 0 {
        return Err(Error::Empty { what: "points" });
    }
    let expected = format_args!("1 to {}, the number of other points", n - 1);
    ensure(
        (1..n).contains(&neighbors),
        "neighbors",
        neighbors,
        expected,
    )?;
    ensure_memory(
        format_args!("a graph of {neighbors} neighbours for {n} points"),
        48.0 * n as f64 * neighbors as f64,
        DEFAULT_MEMORY_LIMIT,
    )?;
    let tree = Tree::new((&points / unit_of(points)?).view());
    let mut edges = EdgeList::default();
    edges.ends = zeroed(n * neighbors);
    edges
        .ends
        .par_chunks_mut(LANES * neighbors)
        .finely()
        .enumerate()
        .for_each_init(Vec::new, |nearest, (group, ends)| {
            nearest.clear();
            nearest.resize(ends.len(), (f64::INFINITY, u32::MAX));
            vectorized!(|simd| tree.search(simd, group, neighbors, nearest));
            for (at, (ends, &(_, v))) in ends.iter_mut().zip(nearest.iter()).enumerate() {
                *ends = [tree.order[group * LANES + at / neighbors], v];
            }
        });
    let counted = Csr::from_lists(n, None, &[&edges], Allowed::NonNegative)?;
    Ok(Graph::from_csr(counted.map(|_, _, _| 1.0)))
}

/// A k-d tree over points that are stored in its order.
struct Tree {
    /// One point after the other, for the distances that decide.
    exact: Vec<f64>,
    /// The same in groups, to be compared with cells.
    groups: Points<f64>,
    /// Centred and in single precision, as queries and as their targets, to rule out most pairs.
    rough: (Points<f32>, Targets<f32, TILE>),
    order: Vec<u32>,
    root: Cell,
}

struct Cell {
    span: Range<usize>,
    /// The least and the greatest value of each coordinate.
    bounds: Vec<(f64, f64)>,
    lowest_index: u32,
    halves: Option<Box<(Cell, Cell)>>,
}

impl Cell {
    fn new(x: ArrayView2<'_, f64>, order: &mut [u32], start: usize) -> Self {
        let mut bounds = vec![(f64::INFINITY, f64::NEG_INFINITY); x.ncols()];
        for &i in order.iter() {
            for ((low, high), &value) in bounds.iter_mut().zip(x.row(i as usize)) {
                (*low, *high) = (low.min(value), high.max(value));
            }
        }
        let (span, lowest_index) = (
            start..start + order.len(),
            order.iter().copied().min().unwrap_or(0),
        );
        let halves = (order.len() > LEAF).then(|| {
            let extent = |j: usize| bounds[j].1 - bounds[j].0;
            let widest = x.column(
                (0..x.ncols())
                    .max_by(|&a, &b| extent(a).total_cmp(&extent(b)))
                    .unwrap_or(0),
            );
            let middle = (order.len() / 2).next_multiple_of(LEAF);
            order.select_nth_unstable_by(middle, |&a, &b| {
                widest[a as usize]
                    .total_cmp(&widest[b as usize])
                    .then(a.cmp(&b))
            });
            let (left, right) = order.split_at_mut(middle);
            Box::new(rayon::join(
                || Self::new(x, left, start),
                || Self::new(x, right, start + middle),
            ))
        });
        Self {
            span,
            bounds,
            lowest_index,
            halves,
        }
    }

    /// The squared distance from each of sixteen points to the cell's box.
    #[inline(always)]
    fn reach<S: Simd>(&self, simd: S, queries: &[Row<f64>]) -> Lanes<f64, S> {
        let mut sum = Lanes::zero(simd);
        for (&(low, high), x) in self.bounds.iter().zip(queries) {
            let x = Lanes::load(simd, x);
            let gap = (Lanes::splat(simd, low) - x)
                .max(x - Lanes::splat(simd, high))
                .max(Lanes::zero(simd));
            sum = gap.mul_add(gap, sum);
        }
        // The factor allows for rounding.
        sum * Lanes::splat(simd, 1.0 - 1e-12)
    }
}

impl Tree {
    fn new(x: ArrayView2<'_, f64>) -> Self {
        let (n, dim) = x.dim();
        let mut order: Vec<u32> = (0..n as u32).collect();
        let root = Cell::new(x, &mut order, 0);
        let exact: Vec<f64> = order
            .iter()
            .flat_map(|&i| x.row(i as usize))
            .copied()
            .collect();
        let mean = x.sum_axis(Axis(0)) / n as f64;
        let centred: Vec<f64> = exact
            .iter()
            .zip(mean.iter().cycle())
            .map(|(x, mean)| x - mean)
            .collect();
        let rough = (
            Points::from_rows(&centred, dim),
            Targets::new(&centred, dim),
        );
        Self {
            groups: Points::from_rows(&exact, dim),
            exact,
            rough,
            order,
            root,
        }
    }

    /// Finds the neighbours of one group of sixteen points, which walk the tree together. Each has
    /// `count` places in `nearest`, for `(squared distance, index)` in rising order.
    #[inline(always)]
    fn search<S: Simd>(&self, simd: S, group: usize, count: usize, nearest: &mut [(f64, u32)]) {
        let queries = self.groups.group(group).coordinates;
        let mut pending = vec![(&self.root, Row::default())];
        while let Some((cell, reach)) = pending.pop() {
            if !nearest
                .chunks(count)
                .zip(reach.0)
                .any(|(own, reach)| (reach, cell.lowest_index) < own[count - 1])
            {
                continue;
            }
            let Some((left, right)) = cell.halves.as_deref() else {
                self.scan(simd, cell.span.clone(), group, count, nearest);
                continue;
            };
            let reaches = [left.reach(simd, queries), right.reach(simd, queries)];
            let halves = [(left, reaches[0].row()), (right, reaches[1].row())];
            let nearer = usize::from(reaches[1].sum() < reaches[0].sum());
            pending.extend([halves[1 - nearer], halves[nearer]]);
        }
    }

    #[inline(always)]
    fn scan<S: Simd>(
        &self,
        simd: S,
        span: Range<usize>,
        group: usize,
        count: usize,
        nearest: &mut [(f64, u32)],
    ) {
        let (dim, queries) = (self.groups.dim(), self.rough.0.group(group));
        // A rough distance errs by at most `slack·(‖x‖² + ‖y‖²)`, and `‖y‖² ≤ 2‖x‖² + 2‖x − y‖²`.
        let slack = 2.0 * (dim + 8) as f32 * f32::EPSILON;
        let limit = |lane: usize, worst: f64| {
            (1.0 + 2.0 * slack) * worst as f32
                + 3.0 * slack * queries.squares.0[lane]
                + f32::MIN_POSITIVE
        };
        let mut limits = Row([-1.0; LANES]);
        for (lane, own) in nearest.chunks(count).enumerate() {
            limits.0[lane] = limit(lane, own[count - 1].0);
        }
        for first in span.clone().step_by(TILE) {
            let distances: [Lanes<f32, S>; TILE] =
                queries.distances(simd, self.rough.1.tile(first / TILE));
            for (at, distances) in (first..span.end).zip(distances) {
                let mut close = distances.below(Lanes::load(simd, &limits));
                while close != 0 {
                    let lane = close.trailing_zeros() as usize;
                    close &= close - 1;
                    let (query, own) =
                        (group * LANES + lane, &mut nearest[lane * count..][..count]);
                    let candidate = (
                        squared_distance(
                            &self.exact[query * dim..][..dim],
                            &self.exact[at * dim..][..dim],
                        ),
                        self.order[at],
                    );
                    if candidate < own[count - 1] && at != query {
                        insert(own, candidate);
                        limits.0[lane] = limit(lane, own[count - 1].0);
                    }
                }
            }
        }
    }
}

/// Puts `candidate` in its place in a sorted list, and drops the last.
#[inline(always)]
fn insert(sorted: &mut [(f64, u32)], candidate: (f64, u32)) {
    let mut place = sorted.len() - 1;
    while place > 0 && candidate < sorted[place - 1] {
        sorted[place] = sorted[place - 1];
        place -= 1;
    }
    sorted[place] = candidate;
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::generate::blobs;

    #[test]
    fn the_tree_matches_a_literal_search_even_with_ties() {
        for (n, dim, count) in [(2, 1, 1), (70, 1, 9), (400, 2, 5), (301, 12, 40)] {
            let x = blobs(n, dim, 2, 1.0, 5)
                .unwrap()
                .0
                .mapv(|x| (3.0 * x).round() + 1e7 * f64::from(x > 1.0));
            let mut literal = BTreeSet::new();
            for u in 0..n {
                let mut others: Vec<usize> = (0..n).filter(|&v| v != u).collect();
                others.sort_by_key(|&v| (&x.row(u) - &x.row(v)).pow2().sum() as u64);
                literal.extend(
                    others[..count]
                        .iter()
                        .map(|&v| (u.min(v) as u32, u.max(v) as u32)),
                );
            }
            let graph = nearest_neighbor_graph(x.view(), count).unwrap();
            assert!(graph.edges().map(|(u, v, _)| (u, v)).eq(literal));
        }
    }
}
