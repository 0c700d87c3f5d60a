//! From numbered arcs to the edges of a graph, with a note on everything that is combined.

use std::num::Wrapping;

use partita_core::toolkit::{Allowed, Csr, EdgeList, derive_seed};
use partita_core::{BipartiteGraph, Graph, SignedGraph};
use rayon::prelude::*;

use super::arcs::{Arc, Arcs};
use crate::Format;
use crate::error::Result;
use crate::report::{NoteKind, Report, Tally};

/// An undirected graph that a file can hold.
pub(super) trait Undirected: Sized {
    fn build(nodes: usize, lists: &[&EdgeList]) -> partita_core::Result<Self>;
    fn edge_count(&self) -> usize;
}

impl Undirected for Graph {
    fn build(nodes: usize, lists: &[&EdgeList]) -> partita_core::Result<Self> {
        Csr::from_lists(nodes, None, lists, Allowed::NonNegative).map(Self::from_csr)
    }
    fn edge_count(&self) -> usize {
        self.edge_count()
    }
}

impl Undirected for SignedGraph {
    fn build(nodes: usize, lists: &[&EdgeList]) -> partita_core::Result<Self> {
        Self::from_lists(nodes, lists)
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

fn lists(pieces: &[Arcs]) -> Vec<&EdgeList> {
    pieces.iter().map(|arcs| &arcs.edges).collect()
}

fn count(pieces: &[Arcs]) -> usize {
    pieces.iter().map(Arcs::len).sum()
}

/// Whether each arc has a reverse of exactly its weight, by a checksum that all such pairs cancel in.
fn is_mirrored(pieces: &[Arcs]) -> bool {
    let signed_hash = |(u, v, weight): (u32, u32, f64)| {
        let hash = derive_seed(
            derive_seed(0, u64::from(u.min(v)) << 32 | u64::from(u.max(v))),
            weight.to_bits(),
        );
        Wrapping(hash.wrapping_mul(u.cmp(&v) as i64 as u64))
    };
    // One search for the reverse of the first arc settles it for most files.
    let has_reverse = |&[u, v]: &[u32; 2]| {
        pieces
            .par_iter()
            .any(|arcs| arcs.edges.ends.contains(&[v, u]))
    };
    pieces
        .iter()
        .find_map(|arcs| arcs.edges.ends.first())
        .is_some_and(has_reverse)
        && pieces
            .par_iter()
            .map(|arcs| arcs.edges.iter().map(signed_hash).sum::<Wrapping<u64>>())
            .sum::<Wrapping<u64>>()
            .0
            == 0
}

/// Builds one view. If every arc has a reverse of equal weight, each edge was listed twice and
/// counts once; otherwise the two directions add up.
pub(super) fn undirected<G: Undirected>(
    nodes: usize,
    pieces: Vec<Arcs>,
    findings: &mut Findings,
) -> Result<G> {
    let forward = || {
        pieces
            .par_iter()
            .map(|arcs| arcs.filter(|arc| arc.u <= arc.v))
            .collect::<Vec<_>>()
    };
    let halved = is_mirrored(&pieces).then(forward);
    let used = halved.as_deref().unwrap_or(&pieces);
    let graph = G::build(nodes, &lists(used))?;
    let (is_mirrored, second_listings) = match graph.edge_count() == count(used) {
        true => (
            halved.is_some(),
            Tally {
                count: count(&pieces) - count(used),
                line: None,
            },
        ),
        false => note_repeats(&pieces, findings),
    };
    if is_mirrored {
        &mut findings.mirrored
    } else {
        &mut findings.directed
    }
    .merge(second_listings);
    if is_mirrored && halved.is_none() {
        return Ok(G::build(nodes, &lists(&forward()))?);
    }
    Ok(graph)
}

/// Notes repeats and conflicts of sign. Returns whether the two directions agree up to rounding,
/// and the pairs that have both.
fn note_repeats(pieces: &[Arcs], findings: &mut Findings) -> (bool, Tally) {
    let mut arcs = Vec::from_iter(pieces.iter().flat_map(Arcs::iter));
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
    (mirrored && both_ways.count > 0, both_ways)
}

pub(super) fn bipartite(
    rows: usize,
    cols: usize,
    pieces: Vec<Arcs>,
    findings: &mut Findings,
) -> Result<BipartiteGraph> {
    let graph = BipartiteGraph::from_csr(Csr::from_lists(
        rows,
        Some(cols),
        &lists(&pieces),
        Allowed::NonNegative,
    )?);
    if graph.edge_count() < count(&pieces) {
        let mut arcs = Vec::from_iter(pieces.iter().flat_map(Arcs::iter));
        arcs.par_sort_unstable_by_key(|arc| (arc.u, arc.v, arc.line));
        let repeats = arcs
            .windows(2)
            .filter(|pair| (pair[0].u, pair[0].v) == (pair[1].u, pair[1].v));
        repeats.for_each(|pair| findings.duplicates.add(pair[1].line as usize));
    }
    Ok(graph)
}
