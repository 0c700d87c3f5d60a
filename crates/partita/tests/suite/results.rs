//! Results by name: summaries, tables of labels, new nodes and pictures.

use partita::generate::Planted;
use partita::io::{Clustered, Dataset, Picture};
use partita::prelude::*;
use partita::{Diagnostics, Linkage};

use crate::files::text;
use crate::relational::department;
use crate::shapes::*;

fn csv(result: &Clustered<'_>) -> String {
    let mut bytes = Vec::new();
    result.write_labels(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn given(partition: Partition) -> Fit<Partition> {
    Fit {
        partition,
        diagnostics: Diagnostics::default(),
    }
}

#[test]
fn a_spreadsheet_export_gives_its_teams() {
    let data = Reader::new()
        .multiview(sample("own/office-contacts.csv"))
        .unwrap();
    let truth = Reader::new()
        .node_table(sample("own/office-teams.tsv"), &data.names)
        .unwrap();
    for fit in [
        PowerMean::new(4).fit(&data.graph).unwrap(),
        Dml::new(4).fit(&data.graph).unwrap(),
    ] {
        let result = data.clustered(&fit).unwrap();
        assert_eq!(
            result.score(&truth).unwrap().to_string(),
            "ARI 1.00, NMI 1.00, on 48 labelled nodes"
        );
        assert_eq!(result.summary().views[1].0, "lunch");
    }
}

#[test]
fn the_summary_has_the_conductances_and_puts_hubs_first() {
    let graph = (star(5) + star(8) + path(4))
        .with([(0, 6, 1.0), (3, 16, 0.5)])
        .graph();
    let (data, fit) = (
        Dataset::new(graph, NodeNames::numbered(19)),
        given(groups(&[6, 9, 4])),
    );
    let clusters = data.clustered(&fit).unwrap().summary().clusters;
    assert_close(
        clusters.iter().flat_map(|cluster| &cluster.conductance),
        &scores::conductance(&data.graph, &fit.partition).unwrap(),
        1e-12,
    );
    assert_eq!(
        (
            clusters[1].members[0].size,
            &*clusters[1].members[0].central[0]
        ),
        (9, "6")
    );
    assert_refused(
        data.clustered(&given(groups(&[3]))),
        &["is 3", "expected 19"],
    );
}

#[test]
fn names_stay_text_and_are_read_back() {
    let names = ["=1+1", "'=1+1", "<b>", "a\"b", "-5", "@x, y"];
    let (data, fit) = (
        Dataset::new(path(6).graph(), NodeNames::new(names)),
        given(Partition::new(0..6)),
    );
    let result = data.clustered(&fit).unwrap();
    assert_eq!(
        csv(&result),
        "node,cluster\n'=1+1,0\n''=1+1,1\n<b>,2\n\"a\"\"b\",3\n-5,4\n\"'@x, y\",5\n"
    );
    assert_eq!(
        Reader::new()
            .node_table(text(&csv(&result)), &data.names)
            .unwrap()
            .labels()
            .unwrap(),
        [0, 1, 2, 3, 4, 5].map(Some)
    );

    let merges = Agglomerative::new(1)
        .dendrogram(&partita::Dissimilarity::from_fn(6, |i, j| (j - i) as f64).unwrap())
        .unwrap();
    let picture = Picture::dendrogram(&merges, &data.names, 2)
        .unwrap()
        .to_string();
    for picture in [picture, result.matrix().to_string()] {
        assert!(picture.contains(">&lt;b&gt;<") && !picture.contains("<b>"));
    }
}

#[test]
fn a_name_that_looks_like_a_comment_is_read_back() {
    let (data, fit) = (
        Dataset::new(path(2).graph(), NodeNames::new(["%a", "# b"])),
        given(groups(&[1, 1])),
    );
    let table = csv(&data.clustered(&fit).unwrap());
    assert_eq!(
        Reader::new()
            .node_table(text(&table), &data.names)
            .unwrap()
            .labels()
            .unwrap(),
        [Some(0), Some(1)]
    );
}

#[test]
fn both_sides_and_new_rows_are_listed() {
    let data = Reader::new()
        .bipartite(text("row,col\na,x\na,y\nb,x\nb,y\nc,w\nc,z\nd,w\nd,z\n"))
        .unwrap();
    let fit = Cocluster::new(2).fit(&data.graph).unwrap();
    let result = data.clustered(&fit).unwrap();
    assert_eq!(
        csv(&result),
        "type,node,cluster\nrow,a,0\nrow,b,0\nrow,c,1\nrow,d,1\ncol,w,1\ncol,x,0\ncol,y,0\ncol,z,1\n"
    );
    assert_eq!(result.leaf_groups(0).unwrap(), [["x", "y"], ["w", "z"]]);
    let result = result
        .with_new_nodes(
            &Reader::new()
                .bipartite(text("row,col\na,z\ne,z\ne,unknown\n"))
                .unwrap(),
        )
        .unwrap();
    assert!(
        csv(&result)
            .lines()
            .last()
            .unwrap()
            .starts_with("row,e,1,0.")
            && result.new_nodes().len() == 1
    );

    let fit = OverlappingGroups::new(2).fit(&data.graph).unwrap();
    assert!(
        csv(&data.clustered(&fit).unwrap())
            .starts_with("type,node,cluster,strength\nrow,a,0,1.0\n")
    );
}

#[test]
fn relational_clusters_are_described_by_their_values() {
    let data = Dataset::new(department(), department().root_names());
    let fit = Recent::new(2).fit(&data.graph).unwrap();
    assert!(
        data.clustered(&fit)
            .unwrap()
            .summary()
            .to_string()
            .contains("1 × role: \"prof\"")
    );
    let merges = Recent::new(2)
        .linkage(Linkage::Ward)
        .dendrogram(&data.graph)
        .unwrap();
    assert_refused(Picture::dendrogram(&merges, &data.names, 6), &["`k` is 6"]);
}

#[test]
fn pictures_of_a_million_edges_stay_under_a_megabyte() {
    let (graph, truth) = Planted::new(100_000, 10).mixing(0.9).graph().unwrap();
    let embedding = Spectral::new(3)
        .solver(partita::Eigensolver::new().max_iterations(1))
        .embed(&graph)
        .unwrap();
    let data = Dataset::new(
        MultiViewGraph::new([graph.clone(), graph]).unwrap(),
        NodeNames::numbered(100_000),
    );
    for partition in [truth, Partition::new(0..100_000)] {
        let pictures = [
            Picture::embedding(&embedding, &partition).unwrap(),
            data.clustered(&given(partition)).unwrap().matrix(),
        ];
        assert!(
            pictures
                .iter()
                .all(|picture| (10_000..1_000_000).contains(&picture.to_string().len()))
        );
    }
}

#[test]
fn a_new_name_that_looks_like_a_comment_is_quoted() {
    let read = |rows: &'static str| Reader::new().graph(text(rows)).unwrap();
    let data = read("source,target\na,b\nc,d\n");
    let fit = Spectral::new(2).fit(&data.graph).unwrap();
    let result = data.clustered(&fit).unwrap();
    let result = result
        .with_new_nodes(&read("source,target\na,%n\n"))
        .unwrap();
    assert!(csv(&result).contains("\n\"%n\","));
}
