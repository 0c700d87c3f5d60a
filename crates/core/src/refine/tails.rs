//! Small trees that dangle from a graph. A deep one has an eigenvalue above those of weak clusters,
//! and a block model takes many of any depth for one more cluster. So they are set aside.

use std::collections::VecDeque;

use super::Layer;

/// Fewer single leaves than one in so many nodes do no harm, and are not worth a copy of the graph.
const NODES_PER_LEAF: usize = 100;

/// The nodes of dangling trees, each with the node that its tree hangs from. Trees stay if those of
/// one node together have `most_volume`, since they may be a cluster, and so do whole components.
pub(super) fn tails(layers: &[Layer], most_volume: f64) -> Vec<[u32; 2]> {
    let (mut tails, left) = peel(layers);
    let is_deep = tails.iter().any(|&[_, parent]| left[parent as usize] == 0);
    if !is_deep && tails.len() * NODES_PER_LEAF < left.len() {
        return Vec::new();
    }
    let mut anchors = Vec::from_iter(0..left.len() as u32);
    let mut carried = vec![0.0; left.len()];
    for [node, parent] in tails.iter_mut().rev() {
        *parent = anchors[*parent as usize];
        anchors[*node as usize] = *parent;
        let volume = |layer: &Layer| layer.weight * layer.degrees[*node as usize];
        carried[*parent as usize] += layers.iter().map(volume).sum::<f64>();
    }
    tails
        .retain(|&[_, anchor]| left[anchor as usize] > 0 && carried[anchor as usize] < most_volume);
    tails
}

/// Removes nodes with one neighbour in all layers together, until none is left. Returns them in that
/// order, each with that neighbour, and the entries that all nodes have left.
fn peel(layers: &[Layer]) -> (Vec<[u32; 2]>, Vec<usize>) {
    let entries = |node: usize| {
        layers
            .iter()
            .map(|layer| layer.graph.span(node).len())
            .sum()
    };
    let is_thin = |entries: usize| (1..=layers.len()).contains(&entries);
    let mut left: Vec<usize> = layers[0].graph.map_rows(entries);
    let mut queue = VecDeque::from_iter((0..left.len()).filter(|&node| is_thin(left[node])));
    let mut peeled = Vec::new();
    while let Some(node) = queue.pop_front() {
        if left[node] == 0 {
            continue;
        }
        let rows = layers.iter().flat_map(|layer| layer.graph.columns_of(node));
        let mut neighbors = rows.filter(|&&other| left[other as usize] > 0);
        let Some(&parent) = neighbors.next() else {
            continue;
        };
        if neighbors.all(|&other| other == parent) {
            left[parent as usize] -= std::mem::take(&mut left[node]);
            queue.extend(Some(parent as usize).filter(|&parent| is_thin(left[parent])));
            peeled.push([node as u32, parent]);
        }
    }
    (peeled, left)
}

#[test]
fn only_light_trees_on_a_cycle_are_tails() {
    let layer = |edges: &[(u32, u32)]| {
        Layer::of(&crate::Graph::from_edges(12, edges.iter().map(|&(u, v)| (u, v, 1.0))).unwrap())
    };
    let (triangle, deep) = ([(0, 1), (1, 2), (2, 0)], [(0, 3), (3, 4), (4, 5), (3, 6)]);
    let all = layer(
        &[
            &triangle[..],
            &deep,
            &[(1, 7), (1, 8)],
            &[(9, 10), (10, 11)],
        ]
        .concat(),
    );
    let sorted = |layers: &[Layer], most_volume: f64| {
        let mut tails = tails(layers, most_volume);
        tails.sort_unstable();
        tails
    };
    let (one, expected) = (
        std::slice::from_ref(&all),
        [[3, 0], [4, 0], [5, 0], [6, 0], [7, 1], [8, 1]],
    );
    assert_eq!(sorted(one, 8.0), expected);
    assert_eq!(sorted(one, 7.0), expected[4..]);
    assert!(sorted(one, 2.0).is_empty());
    assert_eq!(sorted(&[all.clone(), layer(&deep[1..])], 99.0), expected);
    assert_eq!(
        sorted(&[all.clone(), layer(&[(5, 6)])], 99.0),
        expected[4..]
    );
}
