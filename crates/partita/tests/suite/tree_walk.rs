//! The relational fast paths against trees that are really built, on random hypergraphs.

use std::collections::{BTreeMap, BTreeSet};

use partita::ndarray::{Array2, Axis};
use partita::prelude::*;
use partita::{Eigensolver, ScaledMatrix, TreeMeasure};
use rand::RngExt;

use crate::relational::all_pairs;
use crate::shapes::*;

/// Vertices below `roots` are people, and the five after them places.
struct World {
    roots: usize,
    tags: Vec<BTreeSet<usize>>,
    numbers: Vec<Option<f64>>,
    /// Parent, child and label.
    arcs: BTreeSet<(usize, usize, usize)>,
    graph: Hypergraph,
}

/// The multisets of one tree.
type Blocks = BTreeMap<[usize; 4], Vec<f64>>;

impl World {
    fn new(roots: usize, seed: u64) -> Self {
        let (mut random, mut facts) = (random(seed), Hypergraph::builder());
        let vertices: Vec<_> = (0..roots + 5)
            .map(|v| facts.vertex(["person", "place"][usize::from(v >= roots)], &v.to_string()))
            .collect();
        let (mut tags, mut numbers, mut arcs) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (v, &vertex) in vertices.iter().enumerate() {
            tags.push(BTreeSet::from_iter(
                (0..random.random_range(0..4)).map(|_| random.random_range(0..6)),
            ));
            tags[v]
                .iter()
                .for_each(|tag| _ = facts.value(vertex, "tag", &tag.to_string()).unwrap());
            // Each type has a 0 and a 1, so that its numbers need no scaling.
            numbers.push(
                [0, 1, roots, roots + 1]
                    .iter()
                    .position(|&fixed| fixed == v)
                    .map(|at| (at % 2) as f64)
                    .or_else(|| random.random_bool(0.7).then(|| random.random())),
            );
            numbers[v]
                .iter()
                .for_each(|&number| _ = facts.number(vertex, "size", number).unwrap());
        }
        for edge in 0..roots {
            let ends = [
                random.random_range(0..roots),
                random.random_range(0..roots),
                roots + random.random_range(0..5),
            ];
            let (ends, symmetric) = (&ends[..2 + edge % 2], edge % 2 == 0);
            let members = Vec::from_iter(ends.iter().map(|&v| vertices[v]));
            if symmetric {
                facts.symmetric_edge("knows", &members)
            } else {
                facts.edge("met", &members)
            }
            .unwrap();
            for (position, &parent) in ends.iter().enumerate() {
                arcs.extend(
                    ends.iter()
                        .filter(|&&child| child != parent)
                        .map(|&child| (parent, child, if symmetric { 9 } else { position })),
                );
            }
        }
        Self {
            roots,
            tags,
            numbers,
            arcs,
            graph: facts.build("person").unwrap(),
        }
    }

    /// The keys are component, level, type, and whether the values are numbers.
    fn blocks(&self, root: usize, depth: usize) -> Blocks {
        let (mut blocks, mut occurrences) = (Blocks::new(), vec![root]);
        for level in 0..=depth {
            let mut next = Vec::new();
            for v in occurrences {
                let mut add = |component, kind, numeric, value| {
                    blocks
                        .entry([component, level, kind, numeric])
                        .or_default()
                        .push(value)
                };
                let kind = usize::from(v >= self.roots);
                self.tags[v]
                    .iter()
                    .for_each(|&tag| add(level.min(1), kind, 0, tag as f64));
                self.numbers[v]
                    .iter()
                    .for_each(|&number| add(level.min(1), kind, 1, number));
                if level > 0 {
                    add(3, kind, 0, v as f64);
                }
                for &(_, child, label) in self.arcs.iter().filter(|arc| arc.0 == v && level < depth)
                {
                    add(4, 0, 0, label as f64);
                    next.extend((child != root).then_some(child));
                }
            }
            occurrences = next;
        }
        blocks
    }
}

fn distance(a: Option<&Vec<f64>>, b: Option<&Vec<f64>>, numeric: bool) -> f64 {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let share = |values: &[f64], x: u64| {
        values.iter().filter(|&&value| value as u64 == x).count() as f64 / values.len() as f64
    };
    match (a, b) {
        (Some(a), Some(b)) if numeric => (mean(a) - mean(b)).abs(),
        (Some(a), Some(b)) => {
            let values = BTreeSet::from_iter(a.iter().chain(b).map(|&value| value as u64));
            values
                .into_iter()
                .map(|x| (share(a, x) - share(b, x)).powi(2) / (share(a, x) + share(b, x)) / 2.0)
                .sum()
        }
        (None, None) => 0.5,
        _ => 1.0,
    }
}

#[test]
fn the_components_are_those_of_literal_trees() {
    for seed in 0..12 {
        let (world, depth) = (World::new(14, seed), 1 + seed as usize % 3);
        let trees: Vec<Blocks> = (0..world.roots)
            .map(|root| world.blocks(root, depth))
            .collect();
        let keys = BTreeSet::from_iter(trees.iter().flat_map(Blocks::keys));
        let profiles = TreeMeasure::new()
            .depth(depth)
            .profiles(&world.graph)
            .unwrap();
        for (u, v) in (0..world.roots).flat_map(|u| (0..u).map(move |v| (u, v))) {
            let component = |c: usize| {
                let each = Vec::from_iter(
                    keys.iter()
                        .filter(|key| key[0] == c)
                        .map(|&key| distance(trees[u].get(key), trees[v].get(key), key[3] == 1)),
                );
                each.iter().sum::<f64>() / each.len() as f64
            };
            let unlinked = f64::from(!world.arcs.iter().any(|arc| (arc.0, arc.1) == (u, v)));
            let literal = [
                component(0),
                component(1),
                unlinked,
                component(3),
                component(4),
            ];
            assert_close(
                &profiles.components(u as u32, v as u32).unwrap().to_array(),
                &literal,
                1e-9,
            );
        }
        let shown = world.graph.tree("0", depth).unwrap().levels[depth]
            .vertices
            .values()
            .sum::<f64>();
        assert_eq!(
            shown as usize,
            trees[0]
                .iter()
                .filter(|(key, _)| key[..2] == [3, depth])
                .map(|(_, all)| all.len())
                .sum::<usize>()
        );
    }
}

#[test]
fn the_matrix_the_neighbours_and_the_operator_agree_with_single_pairs() {
    for (seed, measure) in (0..).zip([
        TreeMeasure::new(),
        TreeMeasure::paper(),
        TreeMeasure::new().depth(2),
        TreeMeasure::paper().depth(2),
    ]) {
        let graph = World::new(150, seed).graph;
        let profiles = measure.profiles(&graph).unwrap();
        let matrix = profiles.matrix().unwrap();
        assert_close(
            &Vec::from_iter(matrix.condensed()),
            &all_pairs(&measure, &graph),
            5e-5,
        );

        let matrix = matrix.to_array();
        for (root, nearest) in profiles.nearest(4).unwrap().iter().enumerate() {
            let mut others = Vec::from_iter(
                (0..150)
                    .filter(|&other| other != root)
                    .map(|other| matrix[[root, other]]),
            );
            others.sort_by(f64::total_cmp);
            assert_close(
                nearest.iter().map(|neighbor| &neighbor.1),
                &others[..4],
                1e-5,
            );
        }

        let similarity = 1.0 - matrix - Array2::<f64>::eye(150);
        let roots = similarity.sum_axis(Axis(0)).sqrt().recip();
        let normalized = ScaledMatrix::from_symmetric(
            &(similarity * &roots * roots.view().insert_axis(Axis(1))),
        )
        .unwrap();
        let literal = Eigensolver::new().largest(&normalized, 5).unwrap().values;
        assert_close(
            &Recent::new(4)
                .measure(measure)
                .embed(&graph)
                .unwrap()
                .eigenvalues,
            &literal[1..],
            1e-4,
        );
    }
}
