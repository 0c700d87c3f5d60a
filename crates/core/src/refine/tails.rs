//! Small, long trees that dangle from a graph. Each has an eigenvalue above those of weak clusters,
//! and a block model takes them all for one more cluster. So they are set aside.

use std::collections::VecDeque;

use super::Layer;

/// A shorter tree's eigenvalue stays well within the noise.
const LEAST_HEIGHT: u32 = 3;

/// What has been peeled off with a node, the node included.
#[derive(Clone, Copy)]
struct Tree {
    height: u32,
    volume: f64,
}

/// The nodes of the long dangling trees with less than `most_volume`, each with the neighbour that
/// it hangs from. A node comes after that neighbour.
pub(super) fn tails(layers: &[Layer], most_volume: f64) -> Vec<[u32; 2]> {
    let peeled = peel(layers);
    if peeled.is_empty() {
        return peeled;
    }
    let mut trees = vec![None::<Tree>; layers[0].degrees.len()];
    let volume = |node: u32| -> f64 {
        layers
            .iter()
            .map(|layer| layer.weight * layer.degrees[node as usize])
            .sum()
    };
    for &[node, _] in &peeled {
        trees[node as usize] = Some(Tree {
            height: 1,
            volume: volume(node),
        });
    }
    for &[node, parent] in &peeled {
        if let (Some(child), Some(tree)) = (trees[node as usize], &mut trees[parent as usize]) {
            tree.height = tree.height.max(child.height + 1);
            tree.volume += child.volume;
        }
    }
    let mut is_tail = vec![false; trees.len()];
    let from_the_roots = peeled.into_iter().rev().filter(|&[node, parent]| {
        let is_long = |tree: Tree| tree.height >= LEAST_HEIGHT && tree.volume < most_volume;
        is_tail[node as usize] = match trees[parent as usize] {
            Some(_) => is_tail[parent as usize],
            None => trees[node as usize].is_some_and(is_long),
        };
        is_tail[node as usize]
    });
    from_the_roots.collect()
}

/// Removes nodes with one neighbour in all layers together, until none is left. Returns them in that
/// order, each with that neighbour.
fn peel(layers: &[Layer]) -> Vec<[u32; 2]> {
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
    peeled
}

#[test]
fn only_long_and_light_trees_are_tails() {
    let layer = |edges: &[(u32, u32)]| {
        Layer::of(&crate::Graph::from_edges(13, edges.iter().map(|&(u, v)| (u, v, 1.0))).unwrap())
    };
    let triangle = [(0, 1), (1, 2), (2, 0)];
    let (long, short) = (
        [(0, 3), (3, 4), (4, 5), (5, 6), (4, 7)],
        [(0, 8), (8, 9), (8, 10)],
    );
    let all = layer(&[&triangle[..], &long, &short, &[(11, 12)]].concat());
    let expected = [[3, 0], [4, 3], [5, 4], [7, 4], [6, 5]];
    assert_eq!(tails(std::slice::from_ref(&all), 10.0), expected);
    assert!(tails(std::slice::from_ref(&all), 9.0).is_empty());
    assert_eq!(tails(&[all.clone(), layer(&long[1..])], 99.0), expected);
    assert!(tails(&[all, layer(&[(5, 1)])], 99.0).is_empty());
}
