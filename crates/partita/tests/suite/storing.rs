//! The optional features: settings and results through serde, and graphs from petgraph.

use partita::prelude::*;

use crate::shapes::*;

#[test]
fn a_petgraph_keeps_its_indices_and_loses_its_directions() {
    let mut arcs =
        petgraph::graph::DiGraph::<(), f64>::from_edges([(0, 1, 1.0), (1, 0, 2.0), (2, 1, -4.0)]);
    arcs.add_node(());
    let graph = SignedGraph::from_petgraph(&arcs, |edge| *edge.weight()).unwrap();
    assert_eq!(
        graph,
        SignedGraph::from_edges(4, [(0, 1, 3.0), (1, 2, -4.0)]).unwrap()
    );
    assert_refused(
        Graph::from_petgraph(&arcs, |edge| *edge.weight()),
        &["negative"],
    );
}

#[cfg(feature = "serde")]
#[test]
fn settings_and_results_come_back_whole_and_damaged_ones_do_not() {
    #[track_caller]
    fn comes_back<T: serde::Serialize + serde::de::DeserializeOwned + std::fmt::Debug>(value: &T) {
        let back: T = serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap();
        assert_eq!(format!("{back:?}"), format!("{value:?}"));
    }
    comes_back(&(
        Spectral::paper(2).seed(7),
        PowerMean::new(3).power(f64::NEG_INFINITY),
        Dml::attractor(0.5),
        Leiden::new(),
        KMeans::new(2),
    ));
    comes_back(&(
        Cocluster::new(2).col_k(3),
        Cgbc::paper(2).beta([1.0, 2.0]),
        OverlappingGroups::paper(4),
        Recent::paper(2),
        Agglomerative::new(2),
    ));
    comes_back(
        &Spectral::new(2)
            .fit(&(barbell(5) + isolated(1)).graph())
            .unwrap(),
    );
    comes_back(&Cocluster::new(2).fit(&bipartite(&blocks(2, 0.1))).unwrap());
    comes_back(
        &OverlappingGroups::new(2)
            .fit(&bipartite(&blocks(2, 0.1)))
            .unwrap(),
    );
    comes_back(
        &Recent::new(2)
            .dendrogram(&crate::relational::department())
            .unwrap(),
    );

    assert_refused(
        serde_json::from_str::<Partition>(r#"{"labels": [0, 2], "cluster_count": 2}"#),
        &["cluster_count"],
    );
    assert_refused(
        serde_json::from_str::<partita::Dendrogram>(
            r#"[{"clusters": [0, 0], "height": 1, "size": 2}]"#,
        ),
        &["merge"],
    );
}
