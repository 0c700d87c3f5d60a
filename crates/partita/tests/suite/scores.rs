//! Scores at their known values and edge cases.

use partita::Partition;
use partita::scores::*;

use crate::shapes::*;

#[test]
fn graph_scores_have_their_known_values() {
    let (graph, halves) = ((barbell(5) + isolated(2)).graph(), groups(&[5, 5, 2]));
    let found =
        [cut_weight, normalized_cut, modularity].map(|score| score(&graph, &halves).unwrap());
    assert_close(&found, &[1.0, 2.0 / 21.0, 19.0 / 42.0], 1e-14);
    assert_close(
        &conductance(&graph, &halves).unwrap(),
        &[1.0 / 21.0, 1.0 / 21.0, 0.0],
        1e-14,
    );
    let found = [ratio_cut, normalized_cut, min_max_cut]
        .map(|score| score(&example().graph(), &groups(&[3, 4])).unwrap());
    assert_close(&found, &[0.2916666667, 0.1245421245, 0.1333333333], 1e-9);
    let thin = partita::Graph::from_edges(4, [(0, 1, 1e-12), (0, 2, 1.0), (2, 3, 1.0)]).unwrap();
    assert_close(
        &[min_max_cut(&thin, &groups(&[2, 2])).unwrap() / 5e11],
        &[1.0],
        1e-3,
    );
    assert_refused(modularity(&graph, &groups(&[5])), &["is 5", "expected 12"]);
    assert_eq!(modularity(&isolated(2).graph(), &groups(&[1, 1])), Ok(0.0));
}

#[test]
fn agreement_has_its_known_values() {
    let both = |a: &[u32], b: &[u32]| [nmi(a, b).unwrap(), ari(a, b).unwrap()];
    assert_eq!(both(&[3; 4], &[1; 4]), [1.0; 2]);
    assert_eq!(both(&[0, 1, 2], &[2, 1, 0]), [1.0; 2]);
    assert_close(&both(&[0, 0, 1, 1], &[0; 4]), &[0.0, 0.0], 1e-14);
    assert_close(&both(&[0, 0, 1, 1], &[0, 1, 0, 1]), &[0.0, -0.5], 1e-14);
    assert_close(
        &both(&[0, 0, 1, 2], &[0, 0, 1, 1]),
        &[0.8, 4.0 / 7.0],
        1e-14,
    );
}

#[test]
fn labels_and_counts_may_be_huge() {
    let mut labels: Vec<u32> = (0..200_000)
        .map(|i| if i % 2 == 0 { 7 } else { 4_000_000_000 })
        .collect();
    let truth = Partition::new(&labels);
    assert_eq!(ari(&labels, truth.labels()), Ok(1.0));
    labels[1] = 7;
    assert_close(&[ari(&labels, truth.labels()).unwrap()], &[0.99998], 1e-7);
}

#[test]
fn only_labelled_nodes_are_scored() {
    assert_refused(nmi(&[0, 1, 2], &[0, 1]), &["is 2", "expected 3"]);
    let scores = agreement(&[0, 0, 1, 0], &[Some(5), Some(5), Some(2), None]).unwrap();
    assert_eq!((scores.nmi, scores.nodes), (1.0, 3));
}
