//! From numbered arcs to the edges of a graph, with a note on everything that is combined.

use partita_core::{BipartiteGraph, Graph, SignedGraph};
use rayon::prelude::*;

use super::arcs::Arc;
use crate::Format;
use crate::error::Result;
use crate::report::{NoteKind, Report, Tally};

type Edge = (u32, u32, f64);

/// An undirected graph that a file can hold.
pub(super) trait Undirected: Sized {
    fn build(nodes: usize, edges: Vec<Edge>) -> partita_core::Result<Self>;
    fn edge_count(&self) -> usize;
}

impl Undirected for Graph {
    fn build(nodes: usize, edges: Vec<Edge>) -> partita_core::Result<Self> {
        Self::from_edges(nodes, edges)
    }
    fn edge_count(&self) -> usize {
        self.edge_count()
    }
}

impl Undirected for SignedGraph {
    fn build(nodes: usize, edges: Vec<Edge>) -> partita_core::Result<Self> {
        Self::from_edges(nodes, edges)
    }
    fn edge_count(&self) -> usize {
        self.edge_count()
    }
}

/// What was combined while building the graphs of one file.
#[derive(Debug, Default)]
pub(super) struct Findings {
    duplicates: Tally,
    mirrored: Tally,
    directed: Tally,
    sign_conflicts: Tally,
}

impl Findings {
    pub(super) fn add_to(self, report: &mut Report) {
        report.tally(
            NoteKind::Duplicates,
            self.duplicates,
            "row(s) repeat an edge, and were added to it",
        );
        if matches!(report.format, Format::Table | Format::Konect) {
            report.tally(
                NoteKind::Mirrored,
                self.mirrored,
                "edge(s) are listed in both directions, and count once",
            );
        }
        report.tally(
            NoteKind::Directed,
            self.directed,
            "pair(s) occur in both directions, which were added up",
        );
        report.tally(
            NoteKind::SignConflict,
            self.sign_conflicts,
            "pair(s) have weights of both signs, which were added up",
        );
    }
}

fn edges_of(pieces: &[Vec<Arc>]) -> Vec<Edge> {
    let mut edges = partita_core::toolkit::zeroed(pieces.iter().map(Vec::len).sum());
    let slots = partita_core::toolkit::split_by(&mut edges, pieces.iter().map(Vec::len));
    slots.into_par_iter().zip(pieces).for_each(|(slots, arcs)| {
        slots
            .iter_mut()
            .zip(arcs)
            .for_each(|(slot, arc)| *slot = (arc.u, arc.v, arc.weight));
    });
    edges
}

/// Builds one view. If every arc has a reverse of equal weight, each edge was listed twice and
/// counts once; otherwise the two directions add up.
pub(super) fn undirected<G: Undirected>(
    nodes: usize,
    pieces: Vec<Vec<Arc>>,
    findings: &mut Findings,
) -> Result<G> {
    let graph = G::build(nodes, edges_of(&pieces))?;
    if graph.edge_count() == pieces.iter().map(Vec::len).sum::<usize>() {
        return Ok(graph);
    }
    let mut arcs = pieces.concat();
    drop(pieces);
    let pair = |arc: &Arc| (arc.u.min(arc.v), arc.u.max(arc.v));
    arcs.par_sort_unstable_by_key(|arc| (pair(arc), arc.u, arc.line));
    let (mut both_ways, mut mirrored) = (Tally::default(), true);
    for arcs in arcs.chunk_by(|a, b| pair(a) == pair(b)) {
        let (forward, backward) = arcs.split_at(arcs.partition_point(|arc| arc.u <= arc.v));
        for repeat in forward.iter().skip(1).chain(backward.iter().skip(1)) {
            findings.duplicates.add(repeat.line as usize);
        }
        if let (Some(there), Some(back)) = (forward.first(), backward.first()) {
            both_ways.add(there.line.max(back.line) as usize);
        }
        if let Some(other) = arcs
            .iter()
            .find(|arc| (arc.weight < 0.0) != (arcs[0].weight < 0.0))
        {
            findings
                .sign_conflicts
                .add(other.line.max(arcs[0].line) as usize);
        }
        let [there, back] =
            [forward, backward].map(|arcs| arcs.iter().map(|arc| arc.weight).sum::<f64>());
        mirrored &= arcs[0].u == arcs[0].v || (there - back).abs() <= 1e-9 * there.abs();
    }
    if !mirrored || both_ways.count == 0 {
        findings.directed.merge(both_ways);
        return Ok(graph);
    }
    findings.mirrored.merge(both_ways);
    drop(graph);
    Ok(G::build(
        nodes,
        arcs.iter()
            .filter(|arc| arc.u <= arc.v)
            .map(|arc| (arc.u, arc.v, arc.weight))
            .collect(),
    )?)
}

pub(super) fn bipartite(
    rows: usize,
    cols: usize,
    pieces: Vec<Vec<Arc>>,
    findings: &mut Findings,
) -> Result<BipartiteGraph> {
    let graph = BipartiteGraph::from_edges(rows, cols, edges_of(&pieces))?;
    if graph.edge_count() < pieces.iter().map(Vec::len).sum() {
        let mut arcs = pieces.concat();
        arcs.par_sort_unstable_by_key(|arc| (arc.u, arc.v, arc.line));
        let repeats = arcs
            .windows(2)
            .filter(|pair| (pair[0].u, pair[0].v) == (pair[1].u, pair[1].v));
        repeats.for_each(|pair| findings.duplicates.add(pair[1].line as usize));
    }
    Ok(graph)
}
