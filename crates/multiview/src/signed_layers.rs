//! A signed graph as two layers in a common unit.

use partita_core::toolkit::{Backbone, Layer, Sign, ensure_k};
use partita_core::{Error, Graph, Result, SignedGraph, Warning};

/// The positive and the negative layer, and the weight by which both were divided.
pub(crate) fn signed_layers(
    graph: &SignedGraph,
    prepare: impl Fn(&Graph) -> Graph,
) -> Result<([Layer; 2], f64)> {
    ensure_k(1, graph.node_count(), "nodes")?;
    let [positive, negative] = [graph.positive(), graph.negative()].map(prepare);
    let unit = positive.csr().largest().max(negative.csr().largest());
    if unit == 0.0 {
        return Err(Error::Empty { what: "edges" });
    }
    let layer = |graph: Graph| Layer::new(graph.csr().divided_by(unit));
    Ok((
        [
            layer(positive),
            Layer {
                sign: Sign::Negative,
                ..layer(negative)
            },
        ],
        unit,
    ))
}

/// What a fit should say of a signed graph.
pub(crate) fn sign_warnings(graph: &SignedGraph) -> impl Iterator<Item = Warning> {
    let count = graph.cancelled_pairs();
    let warnings = [
        (
            graph.negative().edge_count() == 0,
            Warning::OnlyPositiveEdges,
        ),
        (
            graph.positive().edge_count() == 0,
            Warning::OnlyNegativeEdges,
        ),
        (count > 0, Warning::CancelledPairs { count }),
    ];
    warnings
        .into_iter()
        .filter_map(|(applies, warning)| applies.then_some(warning))
}

/// Refuses a `k` that the nodes with an edge cannot fill.
pub(crate) fn ensure_k_linked(k: usize, layers: &[Layer]) -> Result<()> {
    ensure_k(k, Backbone::linked_count(layers), "nodes with an edge")
}
