//! Scores of a partition of a signed graph.

use partita_core::scores::{cut_weight, modularity};
use partita_core::{Graph, Partition, Result, SignedGraph};

/// Each sign's layer in a unit in which sums cannot overflow, with its share of the total weight.
fn shares(graph: &SignedGraph) -> [(Graph, f64); 2] {
    let layers = [graph.positive(), graph.negative()];
    let unit = layers[0].csr().largest().max(layers[1].csr().largest());
    let layers = layers.map(|layer| Graph::from_csr(layer.csr().divided_by(unit)));
    let volume = |layer: &Graph| layer.degrees().iter().sum::<f64>();
    let total = (volume(&layers[0]) + volume(&layers[1])).max(f64::MIN_POSITIVE);
    layers.map(|layer| {
        (
            Graph::from_csr(layer.csr().divided_by(total)),
            volume(&layer) / total,
        )
    })
}

/// The modularity of the positive edges less that of the negative ones, each weighted by its share
/// of the total weight (Gómez, Jensen and Arenas 2009). Higher is better.
///
/// # Errors
/// If `partition` does not label exactly the nodes of `graph`.
pub fn signed_modularity(graph: &SignedGraph, partition: &Partition) -> Result<f64> {
    let [(positive, friends), (negative, foes)] = shares(graph);
    Ok(friends * modularity(&positive, partition)? - foes * modularity(&negative, partition)?)
}

/// The share of the weight that contradicts the clusters: positive between them, or negative
/// inside one. Lower is better, but where foes are few, one single cluster scores well.
///
/// # Errors
/// If `partition` does not label exactly the nodes of `graph`.
pub fn frustration(graph: &SignedGraph, partition: &Partition) -> Result<f64> {
    let [(positive, _), (negative, foes)] = shares(graph);
    Ok(2.0 * cut_weight(&positive, partition)?
        + (foes - 2.0 * cut_weight(&negative, partition)?).max(0.0))
}
