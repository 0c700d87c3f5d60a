//! Each layer times the probabilities, kept up to date as those move.

use rayon::prelude::*;

use super::Scaled;
use crate::kernel::{Block, CHUNK, LANES, Lanes, Rounder, Row, Update, prefetch};
use crate::vectorized;

/// The share of noise that the neighbours' probabilities may have, on a large graph.
const NOISE: f64 = 0.02;
/// Sending a change along an edge runs on one thread, and costs more than gathering along it. So it
/// pays for one entry in so many.
const ENTRIES_PER_PUSH: usize = 8;
/// Where more rows of a chunk move, their entries are seldom that few.
const MOST_MOVES: usize = CHUNK / 2;

/// The rows of one chunk that moved in a sweep.
pub(super) struct Moves {
    first: usize,
    nodes: Vec<usize>,
    /// A row for each node and panel.
    pub(super) changes: Vec<Row<f32>>,
}

impl Moves {
    pub(super) fn new(first: usize) -> Self {
        Self {
            first,
            nodes: Vec::new(),
            changes: Vec::new(),
        }
    }

    /// Notes that a row of the chunk moves, and returns whether its changes are wanted.
    #[inline(always)]
    pub(super) fn note(&mut self, row: usize) -> bool {
        let is_wanted = self.is_whole();
        if is_wanted {
            self.nodes.push(self.first + row);
        }
        is_wanted
    }

    fn is_whole(&self) -> bool {
        self.nodes.len() < MOST_MOVES
    }
}

pub(super) struct Neighborhoods {
    sums: Vec<Block<f32>>,
    /// What `sums` has yet to hear of, unless it must be computed anew.
    pending: Option<Vec<Moves>>,
    rounder: Rounder,
}

impl Neighborhoods {
    pub(super) fn new(layers: usize, nodes: usize, k: usize) -> Self {
        Self {
            sums: (0..layers).map(|_| Block::zeros(nodes, k)).collect(),
            pending: None,
            rounder: Rounder::default(),
        }
    }

    /// Takes note of a sweep's moves, if they are few.
    pub(super) fn follow(&mut self, layers: &[Scaled], moves: Vec<Moves>) {
        let are_few = |Scaled { graph, .. }: &Scaled| {
            let nodes = moves.iter().flat_map(|moves| &moves.nodes);
            let entries: usize = nodes.map(|&node| graph.span(node).len()).sum();
            ENTRIES_PER_PUSH * entries <= graph.entry_count()
        };
        let pays = moves.iter().all(Moves::is_whole) && layers.iter().all(are_few);
        self.pending = pays.then_some(moves);
    }

    /// Returns each layer times the `probabilities`.
    pub(super) fn update(
        &mut self,
        layers: &[Scaled],
        probabilities: &Block<f32>,
    ) -> &[Block<f32>] {
        match self.pending.take() {
            Some(moves) => {
                let pairs = layers.par_iter().zip(&mut self.sums);
                pairs.for_each(|(layer, sums)| push(layer, &moves, sums));
            }
            None => self.multiply(layers, probabilities),
        }
        &self.sums
    }

    fn multiply(&mut self, layers: &[Scaled], probabilities: &Block<f32>) {
        let gathers = layers.iter().map(|layer| layer.graph.entry_count()).sum();
        for (at, panel) in probabilities.panels().iter().enumerate() {
            let update = Update {
                coarse: self.rounder.copy(panel, gathers, NOISE),
                ..Update::PLAIN
            };
            for (layer, sums) in layers.iter().zip(&mut self.sums) {
                layer
                    .graph
                    .multiply(panel, &mut sums.panels_mut()[at], update);
            }
        }
    }
}

/// Adds each move to the sums of the node's neighbours. Layers are symmetric.
fn push(Scaled { graph, .. }: &Scaled, moves: &[Moves], sums: &mut Block<f32>) {
    let stride = sums.width().div_ceil(LANES);
    sums.panels_mut()
        .par_iter_mut()
        .enumerate()
        .for_each(|(panel, sums)| {
            let sums = &mut sums[..];
            vectorized!(|simd| for Moves { nodes, changes, .. } in moves {
                for (at, &node) in nodes.iter().enumerate() {
                    if let (Some(&next), Some(&later)) = (nodes.get(at + 2), nodes.get(at + 6)) {
                        graph.prefetch_row(later);
                        graph
                            .columns_of(next)
                            .iter()
                            .for_each(|&j| prefetch(sums, j as usize));
                    }
                    let change = &changes[at * stride + panel];
                    for (j, weight) in graph.row(node) {
                        let sum = &mut sums[j as usize];
                        *sum = Lanes::load(simd, sum).add_scaled(weight, change).row();
                    }
                }
            });
        });
}
