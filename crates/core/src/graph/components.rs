//! Connectivity, and an order of the nodes that keeps neighbours close in memory.

use super::Csr;
use crate::fit::renumber;
use crate::kernel::prefetch;

/// How many rows ahead the parent of the last neighbour is requested.
const ROWS_AHEAD: usize = 16;

/// Returns each node's connected component, numbered by first member, and their number.
pub fn components(graph: &Csr) -> (Vec<u32>, usize) {
    components_within(&[graph], |_| 0)
}

/// As [`components`], over the edges of any of `layers` whose ends are in one `class`.
///
/// After Afforest (Sutton, Ben-Nun and Barak 2018): two edges a node already join most of a giant
/// component, whose other edges then need no look.
pub(crate) fn components_within(
    layers: &[&Csr],
    class: impl Fn(usize) -> usize + Sync,
) -> (Vec<u32>, usize) {
    let n = layers[0].row_count();
    let is_alike = |i: usize, j: u32| class(i) == class(j as usize);
    let ends = layers[0].map_rows(|i| {
        let rows = || {
            layers
                .iter()
                .map(|layer| layer.columns_of(i).iter().copied())
        };
        let first = rows().find_map(|mut row| row.find(|&j| is_alike(i, j)));
        let last = rows()
            .rev()
            .find_map(|mut row| row.rfind(|&j| is_alike(i, j)));
        [first.unwrap_or(i as u32), last.unwrap_or(i as u32)]
    });
    // In sorted rows the first neighbour is the lowest, so this alone makes large trees.
    let mut parents = Vec::from_iter(ends.iter().zip(0..).map(|(ends, i)| ends[0].min(i)));
    flatten(&mut parents);
    for i in 0..n {
        prefetch(&parents, ends[(i + ROWS_AHEAD).min(n - 1)][1] as usize);
        link(&mut parents, i as u32, ends[i][1]);
    }
    flatten(&mut parents);
    let mut sizes = vec![0u32; n];
    parents.iter().for_each(|&root| sizes[root as usize] += 1);
    let mut giants = vec![(0, 0); (0..n).map(&class).max().map_or(0, |last| last + 1)];
    for root in (0..n).filter(|&root| sizes[root] > 0) {
        giants[class(root)] = giants[class(root)].max((sizes[root], root as u32));
    }
    let outside: Vec<usize> = (0..n)
        .filter(|&i| parents[i] != giants[class(i)].1)
        .collect();
    for i in outside {
        let neighbors = layers.iter().flat_map(|layer| layer.columns_of(i));
        neighbors
            .filter(|&&j| is_alike(i, j))
            .for_each(|&j| link(&mut parents, i as u32, j));
    }
    flatten(&mut parents);
    let count = renumber(&mut parents).len();
    (parents, count)
}

/// Joins the trees of two nodes under the lower root.
#[inline(always)]
fn link(parents: &mut [u32], a: u32, b: u32) {
    let [a, b] = [a, b].map(|node| root(parents, parents[node as usize]));
    parents[a.max(b) as usize] = a.min(b);
}

/// The root of `node` in a union-find forest, halving the path to it.
pub fn root(parents: &mut [u32], mut node: u32) -> u32 {
    while parents[node as usize] != node {
        parents[node as usize] = parents[parents[node as usize] as usize];
        node = parents[node as usize];
    }
    node
}

/// Points every node at its root. One pass does it, since a parent precedes its children.
fn flatten(parents: &mut [u32]) {
    for i in 0..parents.len() {
        parents[i] = parents[parents[i] as usize];
    }
}

/// Below this many nodes, a panel stays in the second-level cache in any order.
const CACHED_NODES: usize = 16_384;
/// Up to this many nodes, no order is looked for.
pub(crate) const ORDERED_NODES: usize = 2 * CACHED_NODES;

/// Returns `nodes`, which are whole components, in breadth-first order if that keeps neighbours
/// close, as on meshes and nearest-neighbour graphs. On a small world the frontier soon outgrows
/// the cache, and the search is given up.
///
/// Also returns the number of steps in which the search passes the middle half of the nodes.
pub(crate) fn local_order(layers: &[&Csr], nodes: &[u32]) -> Option<(Vec<u32>, usize)> {
    if nodes.len() <= ORDERED_NODES {
        return None;
    }
    let mut seen = vec![false; layers[0].row_count()];
    let mut order = vec![0; nodes.len() + 1];
    let (mut head, mut tail, mut step_end, mut steps) = (0, 0, 0, 0);
    for &start in nodes {
        order[tail] = start;
        tail += usize::from(!std::mem::replace(&mut seen[start as usize], true));
        while head < tail {
            if head == step_end {
                step_end = tail;
                steps += usize::from((nodes.len() / 4..nodes.len() / 4 * 3).contains(&head));
            }
            for layer in layers {
                layer.prefetch_row(order[(head + 8).min(tail - 1)] as usize);
                for &j in layer.columns_of(order[head] as usize) {
                    order[tail] = j;
                    tail += usize::from(!std::mem::replace(&mut seen[j as usize], true));
                }
            }
            head += 1;
            if tail - head > CACHED_NODES {
                return None;
            }
        }
    }
    order.pop();
    Some((order, steps))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Planted;

    #[test]
    fn components_match_label_propagation() {
        for seed in 0..20 {
            let (graph, _) = Planted::new(300, 3)
                .degree(0.2 * seed as f64)
                .seed(seed)
                .graph()
                .unwrap();
            let mut labels: Vec<u32> = (0..300).collect();
            for _ in 0..300 {
                for (u, v, _) in graph.csr().entries() {
                    labels[u as usize] = labels[u as usize].min(labels[v as usize]);
                }
            }
            let count = renumber(&mut labels).len();
            assert_eq!(components(graph.csr()), (labels, count));
        }
    }
}
