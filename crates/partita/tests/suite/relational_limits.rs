//! Relational data that would give a wrong answer if it were not noticed.

use partita::prelude::*;
use partita::{Components, Dissimilarity, Linkage, NeighborClassifier, TreeMeasure, Warning};

use crate::relational::department;
use crate::shapes::*;

fn people(ages: impl Iterator<Item = f64>) -> Hypergraph {
    let mut facts = Hypergraph::builder();
    for (key, age) in ages.enumerate() {
        let person = facts.vertex("person", &key.to_string());
        facts.number(person, "age", age).unwrap();
    }
    facts.build("person").unwrap()
}

#[test]
fn the_classifier_is_judged_on_every_class() {
    // Even roots are all alike, and odd ones share their ages with a third class.
    let graph = people((0..4000).map(|at| f64::from(at % 2)));
    let labels = Vec::from_iter((0..4000).map(|at| Some(at % 2 * (at % 4))));
    let accuracy = NeighborClassifier::new()
        .train(&graph, &labels)
        .unwrap()
        .accuracy();
    assert_close(&[accuracy], &[0.75], 0.03);
}

#[test]
fn numbers_beyond_the_knots_keep_their_eigenvalues() {
    // Evenly spread ages have the same spectrum however many there are.
    let [exact, rounded] = [4000, 9001].map(|n| {
        let graph = people((0..n).map(|at| f64::from(at) + 0.5));
        Recent::new(2).embed(&graph).unwrap().eigenvalues
    });
    assert_close(&rounded, &exact, 5e-4);
}

#[test]
fn a_value_that_would_flatten_the_rest_is_refused() {
    let far = Dissimilarity::from_fn(5, |i, j| if j == 4 { f64::MAX } else { (j - i) as f64 });
    assert_refused(far, &["largest dissimilarity"]);

    let mut facts = Hypergraph::builder();
    for (key, price) in [("a", 1.0), ("b", 2.0), ("c", 4.0), ("unsold", 1e9)] {
        let item = facts.vertex("item", key);
        facts.number(item, "price", price).unwrap();
        if key != "unsold" {
            let user = facts.vertex("user", key);
            facts.edge("bought", &[user, item]).unwrap();
        }
    }
    assert_refused(
        Recent::paper(2).fit(&facts.build("user").unwrap()),
        &["outlying"],
    );
}

#[test]
fn a_tie_is_reported_despite_rounding() {
    let equal = Dissimilarity::from_fn(40, |_, _| 0.3).unwrap();
    for linkage in [Linkage::Average, Linkage::Ward] {
        for k in 2..10 {
            let fit = Agglomerative::new(k).linkage(linkage).fit(&equal).unwrap();
            assert_warns(&fit.diagnostics, &Warning::NoGap { k });
        }
    }
}

#[test]
fn levels_without_weight_cost_nothing() {
    let measure = TreeMeasure::new().depth(4).memory_limit(10);
    assert_refused(measure.profiles(&department()), &["level 2"]);
    assert!(
        measure
            .weights(Components::ATTRIBUTES)
            .profiles(&department())
            .is_ok()
    );
}

#[test]
fn the_order_within_a_symmetric_hyperedge_does_not_matter() {
    let [plain, flipped] = [false, true].map(|flip| {
        let mut facts = Hypergraph::builder();
        let people = ["a", "b", "c", "d", "e"].map(|key| facts.vertex("person", key));
        for (u, v) in [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4)] {
            let ends = if flip && u % 2 == 0 { [v, u] } else { [u, v] };
            facts
                .symmetric_edge("knows", &ends.map(|at| people[at]))
                .unwrap();
        }
        let method = Recent::new(2).hyperedges("knows");
        method.embed(&facts.build("person").unwrap()).unwrap()
    });
    assert_eq!(plain, flipped);
}
