//! Moving whole communities between k clusters, to raise the score that candidates are chosen by.
//! Greedy merging alone leaves some of them on the wrong side, and which ones depends on the seed.

use ndarray::{Array1, Array2};

use super::evidence::score;
use super::multilevel::Level;
use crate::fit::renumber;

const MAX_SWEEPS: usize = 10;
/// A sweep takes up to `communities·k³` logarithms. Beyond this many, few communities share a
/// cluster anyway.
const MAX_WORK: usize = 200_000;

/// The score of the weights between all pairs of clusters.
fn value(between: &Array2<f64>) -> f64 {
    let volumes = Array1::from_iter(between.rows().into_iter().map(|row| row.sum()));
    let entropy = |&weight: &f64| {
        if weight > 0.0 {
            weight * weight.ln()
        } else {
            0.0
        }
    };
    let information = between.iter().map(entropy).sum::<f64>()
        - 2.0 * volumes.iter().map(entropy).sum::<f64>()
        + entropy(&volumes.sum());
    score(information, (1.0 - &between.diag() / &volumes).sum())
}

pub(super) fn polish(level: &Level, mut labels: Vec<u32>, k: usize) -> Vec<u32> {
    if labels.len().saturating_mul(k.saturating_pow(3)) > MAX_WORK {
        return labels;
    }
    let (mut between, mut sizes) = (Array2::zeros((k, k)), vec![0; k]);
    for (i, (&own, node)) in labels.iter().zip(&level.nodes).enumerate() {
        level
            .graph
            .row(i)
            .for_each(|(j, weight)| between[[own as usize, labels[j as usize] as usize]] += weight);
        between[[own as usize; 2]] += node.volume - node.cut;
        sizes[own as usize] += 1;
    }
    let mut best = value(&between);
    for _ in 0..MAX_SWEEPS {
        let before = best;
        for (i, node) in level.nodes.iter().enumerate() {
            let mut links = Array1::<f64>::zeros(k);
            level
                .graph
                .row(i)
                .for_each(|(j, weight)| links[labels[j as usize] as usize] += weight);
            for other in (0..k).filter(|&other| links[other] > 0.0) {
                let (own, mut moved) = (labels[i] as usize, between.clone());
                for (cluster, sign) in [(own, -1.0), (other, 1.0)] {
                    moved.row_mut(cluster).scaled_add(sign, &links);
                    moved.column_mut(cluster).scaled_add(sign, &links);
                    moved[[cluster; 2]] += sign * (node.volume - node.cut);
                }
                if other != own && sizes[own] > 1 && value(&moved) > best * (1.0 + 1e-9) {
                    (best, labels[i], sizes[own], sizes[other]) = (
                        value(&moved),
                        other as u32,
                        sizes[own] - 1,
                        sizes[other] + 1,
                    );
                    between = moved;
                }
            }
        }
        if best == before {
            break;
        }
    }
    renumber(&mut labels);
    labels
}

#[test]
fn its_score_is_twice_that_of_the_candidates() {
    let (graph, truth) = crate::generate::Planted::new(200, 4).graph().unwrap();
    let between = graph
        .csr()
        .contract(truth.labels(), 4, crate::graph::Loops::Keep);
    let evidence = super::Evidence::new(&[super::Layer::of(&graph)], truth.labels(), 4);
    approx::assert_relative_eq!(
        value(&between.view().to_dense()),
        2.0 * evidence.score(),
        max_relative = 1e-9
    );
}
