//! Confidence predicts the errors, and new nodes are labelled about as well as by a refit.

use partita::generate::{BlockModel, Planted, PlantedGroups};
use partita::prelude::*;
use partita::{Layered, Prediction};

use crate::shapes::*;

const NODES: u32 = 3000;

/// One node in ten is held out.
fn is_new(node: u32) -> bool {
    node.is_multiple_of(10)
}

fn without_new(graph: &Graph) -> Graph {
    isolated(NODES)
        .with(graph.edges().filter(|&(u, v, _)| !is_new(u) && !is_new(v)))
        .graph()
}

/// Whether each label is the one whose cluster has most of the node's true group.
fn are_right(labels: &[u32], truth: &[u32]) -> Vec<bool> {
    let mut counts = [[0; 8]; 8];
    labels
        .iter()
        .zip(truth)
        .for_each(|(&label, &group)| counts[group as usize][label as usize] += 1);
    labels
        .iter()
        .zip(truth)
        .map(|(&label, &group)| {
            counts[group as usize].iter().max() == Some(&counts[group as usize][label as usize])
        })
        .collect()
}

#[track_caller]
fn judge(
    truth: &[u32],
    refit: &Partition,
    confidence: &[f64],
    old: &Partition,
    predict: impl Fn(u32) -> Prediction,
) {
    let right = are_right(refit.labels(), truth);
    let of = |wanted: bool| {
        Vec::from_iter(
            confidence
                .iter()
                .zip(&right)
                .filter(|pair| *pair.1 == wanted)
                .map(|pair| *pair.0),
        )
    };
    let (errors, hits) = (of(false), of(true));
    let ordered: usize = errors
        .iter()
        .map(|error| hits.iter().filter(|&hit| hit > error).count())
        .sum();
    let area = ordered as f64 / (errors.len() * hits.len()) as f64;

    let labels = Vec::from_iter((0..NODES).map(|node| {
        if is_new(node) {
            predict(node).cluster
        } else {
            old.labels()[node as usize]
        }
    }));
    let accuracy = |right: &[bool]| {
        right.iter().step_by(10).filter(|&&right| right).count() as f64 / f64::from(NODES / 10)
    };
    let (predicted, refitted) = (accuracy(&are_right(&labels, truth)), accuracy(&right));
    println!(
        "{} errors, area under the curve {area:.3}, predicted {predicted:.3}, refitted {refitted:.3}",
        errors.len()
    );
    assert!(errors.len() > 20 && area > 0.85 && predicted >= refitted - 0.03);
}

#[track_caller]
fn judge_layers<G: Layered>(
    method: &impl Partitioner<G, Output = Partition>,
    truth: &Partition,
    layers: &[Graph],
    build: impl Fn(Vec<Graph>) -> G,
) {
    let [whole, old] = [layers.to_vec(), layers.iter().map(without_new).collect()].map(build);
    let [refit, partition] = [&whole, &old].map(|graph| method.fit(graph).unwrap().partition);
    let model = ClusterModel::new(&old, &partition).unwrap();
    judge(
        truth.labels(),
        &refit,
        ClusterModel::new(&whole, &refit).unwrap().confidence(),
        &partition,
        |node| {
            let edges = layers.iter().enumerate().flat_map(|(at, layer)| {
                layer
                    .neighbors(node)
                    .map(move |(other, weight)| (at, other, weight))
            });
            model
                .predict_in_views(edges.filter(|edge| !is_new(edge.1)))
                .unwrap()
        },
    );
}

#[test]
fn one_graph() {
    let (graph, truth) = Planted::new(NODES as usize, 4)
        .degree(14.0)
        .mixing(0.45)
        .graph()
        .unwrap();
    judge_layers(&Spectral::new(4), &truth, &[graph], |mut layers| {
        layers.remove(0)
    });
}

#[test]
fn a_signed_graph() {
    let model = BlockModel::new(NODES as usize, 3)
        .layer_of_degree(7.0, 5.0)
        .layer_of_degree(9.0, 0.15);
    let build = |layers: Vec<Graph>| {
        SignedGraph::from_layers(layers[0].clone(), layers[1].clone()).unwrap()
    };
    judge_layers(
        &PowerMean::new(3),
        &model.truth().unwrap(),
        model.multiview().unwrap().views(),
        build,
    );
}

#[test]
fn several_views_of_which_one_is_noise() {
    let model = BlockModel::new(NODES as usize, 4)
        .layer_of_degree(9.0, 6.0)
        .layer_of_degree(20.0, 1.0)
        .layer_of_degree(7.0, 4.0);
    judge_layers(
        &PowerMean::new(4),
        &model.truth().unwrap(),
        model.multiview().unwrap().views(),
        |layers| MultiViewGraph::new(layers).unwrap(),
    );
}

#[test]
fn a_bipartite_graph() {
    let (whole, truth) = PlantedGroups::new(NODES as usize, 400, 4)
        .density(0.06)
        .overlap(0.0)
        .noise(1.0)
        .graph()
        .unwrap();
    let old = BipartiteGraph::from_edges(
        NODES as usize,
        400,
        whole.edges().filter(|edge| !is_new(edge.0)),
    )
    .unwrap();
    let [refit, rows] =
        [&whole, &old].map(|graph| Cocluster::new(4).fit(graph).unwrap().partition.rows);
    let (truth, model) = (
        Vec::from_iter((0..NODES).flat_map(|row| truth.rows.primary(row))),
        RowModel::new(&old, &rows).unwrap(),
    );
    judge(
        &truth,
        &refit,
        RowModel::new(&whole, &refit).unwrap().confidence(),
        &rows,
        |row| {
            model
                .predict(
                    whole
                        .edges()
                        .filter(|edge| edge.0 == row)
                        .map(|(_, column, weight)| (column, weight)),
                )
                .unwrap()
        },
    );
}

#[test]
fn edges_that_cannot_exist_are_refused() {
    let model = ClusterModel::new(&barbell(5).graph(), &groups(&[5, 5])).unwrap();
    assert_refused(model.predict([(10, 1.0)]), &["node 10"]);
    assert_refused(model.predict([(0, -1.0)]), &["`weight` is -1"]);
    assert_refused(model.predict_in_views([(1, 0, 1.0)]), &["`view` is 1"]);
}
