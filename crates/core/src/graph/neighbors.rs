//! The k-nearest-neighbour graph of points.

use std::ops::Range;

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::Graph;
use crate::error::ensure;
use crate::kernel::{LANES, Lanes, Row};
use crate::kmeans::{Points, Targets, unit_of};
use crate::{Error, Result, vectorized};

/// Points in a leaf of the tree: whole groups of 16.
const LEAF: usize = 2 * LANES;

/// Queries that walk the tree together, and share each load of a leaf.
const TILE: usize = 4;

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
/// If an entry is not finite, or `neighbors` is 0 or not below the number of points.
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
    let tree = Tree::new((&points / unit_of(points)?).view());
    let edges = (0..n.div_ceil(TILE)).into_par_iter().flat_map_iter(|tile| {
        let queries = tile * TILE..n.min((tile + 1) * TILE);
        let found = tree
            .search(queries.clone(), neighbors)
            .into_iter()
            .zip(&tree.order[queries]);
        found.flat_map(|(nearest, &u)| nearest.into_iter().map(move |(_, v)| (u, v, 1.0)))
    });
    let counted = Graph::from_edges(n, edges.collect::<Vec<_>>())?;
    Ok(Graph::from_csr(counted.csr().map(|_, _, _| 1.0)))
}

/// A k-d tree over points that are stored in its order.
struct Tree {
    points: Points<f64>,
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

/// The nearest points so far as `(squared distance, index)`, in rising order.
type Nearest = Vec<(f64, u32)>;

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

    /// What no point of the cell can beat for `query`. The factor allows for rounding.
    fn reach(&self, query: &[f64]) -> (f64, u32) {
        let gap =
            |(&(low, high), &x): (&(f64, f64), &f64)| (low - x).max(x - high).max(0.0).powi(2);
        (
            self.bounds.iter().zip(query).map(gap).sum::<f64>() * (1.0 - 1e-12),
            self.lowest_index,
        )
    }
}

impl Tree {
    fn new(x: ArrayView2<'_, f64>) -> Self {
        let mut order: Vec<u32> = (0..x.nrows() as u32).collect();
        let root = Cell::new(x, &mut order, 0);
        let points = Points::from_fn(x.nrows(), x.ncols(), |at, out| {
            out.iter_mut()
                .zip(x.row(order[at] as usize))
                .for_each(|(out, value)| *out = *value);
            1.0
        });
        Self {
            points,
            order,
            root,
        }
    }

    fn search(&self, queries: Range<usize>, count: usize) -> Vec<Nearest> {
        let dim = self.points.dim();
        let coordinates: Vec<f64> = queries
            .clone()
            .flat_map(|at| self.points.point(at))
            .collect();
        let targets = Targets::<f64, TILE>::new(&coordinates, dim);
        let mut found = vec![vec![(f64::INFINITY, u32::MAX); count]; queries.len()];
        let mut pending = vec![&self.root];
        while let Some(cell) = pending.pop() {
            let mut each = coordinates.chunks(dim).zip(&found);
            if !each.any(|(query, nearest)| cell.reach(query) < nearest[count - 1]) {
                continue;
            }
            match cell.halves.as_deref() {
                Some((left, right))
                    if right.reach(&coordinates[..dim]) < left.reach(&coordinates[..dim]) =>
                {
                    pending.extend([left, right]);
                }
                Some((left, right)) => pending.extend([right, left]),
                None => self.scan(cell.span.clone(), queries.start, &targets, &mut found),
            }
        }
        found
    }

    fn scan(
        &self,
        span: Range<usize>,
        first_query: usize,
        targets: &Targets<f64, TILE>,
        found: &mut [Nearest],
    ) {
        let tile = targets.tiles().next().expect("there is a query");
        for first in span.clone().step_by(LANES) {
            let mut distances = [Row::default(); TILE];
            vectorized!(|simd| {
                let lanes: [Lanes<f64, _>; TILE] =
                    self.points.group(first / LANES).distances(simd, tile);
                for r in 0..TILE {
                    distances[r] = lanes[r].row();
                }
            });
            for ((query, nearest), distances) in
                (first_query..).zip(found.iter_mut()).zip(distances)
            {
                for (at, distance) in (first..span.end).zip(distances.0) {
                    let candidate = (distance, self.order[at]);
                    if candidate < nearest[nearest.len() - 1] && at != query {
                        nearest.pop();
                        nearest
                            .insert(nearest.partition_point(|&kept| kept < candidate), candidate);
                    }
                }
            }
        }
    }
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
                .mapv(|x| (3.0 * x).round());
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
