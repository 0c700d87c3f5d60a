//! Every sample file against its expected outcome, and the tables beside a graph.

use std::collections::BTreeMap;
use std::path::Path;

use partita::io::{
    Column, Dataset, Format, Header, Network, NoteKind, Reader, Report, Result, Source,
};
use partita::prelude::*;

use crate::shapes::*;

pub(crate) fn text(content: &str) -> Source<'_> {
    Source::stream("text.csv", content.as_bytes())
}

fn reader(options: &str) -> Reader {
    let column = |text: &str| {
        if text == "none" {
            Column::None
        } else {
            text.parse().map_or_else(|_| text.into(), Column::Position)
        }
    };
    options
        .split(',')
        .filter_map(|option| option.split_once('='))
        .fold(Reader::new(), |reader, (name, value)| match name {
            "header" => reader.header(if value == "yes" {
                Header::Present
            } else {
                Header::Absent
            }),
            "encoding" => reader.encoding(value),
            "skip_rows" => reader.skip_rows(value.parse().unwrap()),
            "source" => reader.source(column(value)),
            "target" => reader.target(column(value)),
            "weight" => reader.weight(column(value)),
            "view" => reader.view(column(value)),
            _ => panic!("unknown option {name}"),
        })
}

/// The nodes, views and edges as the table spells them, the total weight, and the report.
fn read(reader: &Reader, kind: &str, path: &Path) -> Result<([String; 3], f64, Report)> {
    fn facts<G: Network>(
        mut data: Dataset<G>,
        weight: impl Fn(&G) -> f64,
    ) -> ([String; 3], f64, Report) {
        let sides = Vec::from_iter(
            [&data.names]
                .into_iter()
                .chain(&data.leaf_names)
                .map(|names| names.len().to_string()),
        );
        (
            [
                sides.join("x"),
                data.views.len().max(1).to_string(),
                data.graph.edge_count().to_string(),
            ],
            weight(&data.graph),
            data.reports.remove(0),
        )
    }
    let total = |graph: &Graph| graph.edges().map(|edge| edge.2).sum::<f64>();
    Ok(match kind {
        "graph" => facts(reader.graph(path)?, total),
        "signed" => facts(reader.signed(path)?, |graph| {
            total(graph.positive()) - total(graph.negative())
        }),
        "multiview" => facts(reader.multiview(path)?, |graph| {
            graph.views().iter().map(total).sum()
        }),
        _ => facts(reader.bipartite(path)?, |graph| {
            graph.edges().map(|edge| edge.2).sum()
        }),
    })
}

/// `PARTITA_SAMPLES` may name another folder with such a table.
#[test]
fn every_sample_has_its_expected_outcome() {
    let folder = std::env::var_os("PARTITA_SAMPLES").map_or(sample(""), Into::into);
    let table = std::fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let (header, rows) = table.split_once('\n').unwrap();
    let spelled = |kind: &dyn std::fmt::Debug| format!("{kind:?}").to_lowercase();
    for line in rows.lines() {
        let row = BTreeMap::from_iter(header.split('\t').zip(line.split('\t')));
        match read(
            &reader(row["options"]),
            row["read_as"],
            &folder.join(row["file"]),
        ) {
            Ok((counts, weight, report)) => {
                assert_eq!(counts, [row["nodes"], row["views"], row["edges"]], "{line}");
                approx::assert_relative_eq!(
                    weight,
                    row["total_weight"].parse().unwrap(),
                    max_relative = 1e-9
                );
                let format = match report.format {
                    Format::LabelledMatrix => "matrix-table".to_owned(),
                    Format::MatrixMarket => "mtx".to_owned(),
                    other => spelled(&other),
                };
                let is_noted = |kind: &str| {
                    kind == "-"
                        || report
                            .notes
                            .iter()
                            .any(|note| spelled(&note.kind) == kind.replace('-', ""))
                };
                assert!(
                    format == row["format"] && row["notes"].split(',').all(is_noted),
                    "{line}: {report}"
                );
            }
            Err(error) => {
                assert_eq!(
                    spelled(&error.kind),
                    row["error"].replace('-', ""),
                    "{line}: {error}"
                );
                assert!(
                    row["line"] == "-" || error.line == row["line"].parse().ok(),
                    "{line}: {error}"
                );
                assert!(
                    row["message_names"]
                        .split('|')
                        .all(|fact| error.message.contains(fact)),
                    "{line}: {error}"
                );
            }
        }
    }
}

#[test]
fn a_file_in_several_pieces_is_read_like_one_in_a_single_piece() {
    let edges = (0..400_000).map(|at| {
        (
            format!("n{}", at % 977),
            format!("m{}", at % 1013),
            f64::from(1 + at % 7),
        )
    });
    let mut file = String::from_iter(
        edges
            .clone()
            .map(|(u, v, weight)| format!("{u},\"{v}\",{weight}\n")),
    );
    let data = Reader::new().graph(text(&file)).unwrap();
    assert_eq!(
        (data.graph, data.names),
        Graph::from_named_edges(edges).unwrap()
    );
    file += "a,b,oops\n";
    assert_refused(Reader::new().graph(text(&file)), &["line 400001", "oops"]);
}

#[test]
fn a_comment_among_the_rows_is_noted_and_one_above_them_is_not() {
    let notes = |content: &str| {
        Reader::new().graph(text(content)).unwrap().reports[0].has(NoteKind::SkippedLines)
    };
    assert!(notes("source,target\nmilk,tea\n%fat,milk\n") && !notes("% made today\n1 2\n2 3\n"));
}

#[test]
fn forms_that_hold_the_same_graph_are_read_alike() {
    let metis = |content: &str| {
        Reader::new()
            .format(Format::Metis)
            .graph(text(content))
            .unwrap()
            .graph
    };
    assert_eq!(metis("3 1\n2\n1\n"), metis("3 1\n2\n1\n\n"));
    let table = |content: &str| Reader::new().graph(text(content)).unwrap().graph;
    assert_eq!(
        table(",c,a,b\na,0,0,1\nb,2,1,0\nc,0,0,2\n"),
        table("a,b,1\nb,c,2\n")
    );
    let wide = |content: &str| {
        let data = Reader::new()
            .format(Format::LabelledMatrix)
            .bipartite(text(content))
            .unwrap();
        (data.graph, data.names, data.leaf_names)
    };
    for numbered in [
        ",user,x,y\n0,ana,1,\n1,bo,2,3\n",
        "user,x,y\n1,ana,1,0\n2,bo,2,3\n",
    ] {
        assert_eq!(wide(numbered), wide("user,x,y\nana,1,0\nbo,2,3\n"));
    }
    assert_close(
        &table("a,b,0.1\na,b,0.2\nb,a,0.3\n").degrees(),
        &[0.3, 0.3],
        1e-12,
    );
}

#[test]
fn further_nodes_are_all_kept_and_leave_the_others_alone() {
    let names = |edges: &str, nodes: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, nodes).unwrap();
        Vec::from_iter(
            Reader::new()
                .nodes(file.path())
                .graph(text(edges))
                .unwrap()
                .names
                .iter(),
        )
        .join(" ")
    };
    assert_eq!(
        names("a,b\nb,c\n", "node,age\nX,31\nY,32\na,20\n"),
        "X Y a b c"
    );
    assert_eq!(names("a,b\nb,c\n", "X,31\nY,32\n"), "X Y a b c");
    assert_eq!(names("a,b\nb,c\n", "name\nX\nKey\nb\n"), "Key X a b c");
    assert_eq!(names("1,2.0\n2,3.0\n", "1\nguest\n"), "1 2 3 guest");
}

#[test]
fn options_are_honoured_or_refused_in_every_format() {
    let market = "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 5\n";
    assert_eq!(
        Reader::new()
            .weight(Column::None)
            .graph(text(market))
            .unwrap()
            .graph
            .degrees(),
        [1.0, 1.0]
    );
    assert_refused(
        Reader::new()
            .weight(4)
            .graph(text("% sym weighted\n1 2 3 4\n")),
        &["`format`"],
    );
    assert!(
        Reader::new()
            .source("a")
            .target("b")
            .graph(text("a,b,weight\n1,2,3\n"))
            .unwrap()
            .reports[0]
            .has(NoteKind::UnusedColumn)
    );
    assert_refused(
        Reader::new().graph(text(",a,b,c\na,0,1,0\na,1,0,0\nc,0,1,0\n")),
        &["line 3", "one name"],
    );
    assert_refused(Reader::new().star([text("1,2"), text("1,3")]), &["stem"]);
}

#[test]
fn quotes_that_span_lines_are_never_cut_between_threads() {
    let file = "source,target,a,b,c\n".to_owned() + &"1,2,5\",\"xx\ny\",6\"\n".repeat(130_000);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap();
    assert_eq!(
        pool.install(|| Reader::new().graph(text(&file)).unwrap().graph.degrees()),
        [130_000.0; 2]
    );
}

#[test]
fn node_tables_are_joined_by_name() {
    let names = NodeNames::new(["Ana Ruiz", "Bo", "7"]);
    let labels = |content: &str| {
        Reader::new()
            .node_table(text(content), &names)
            .and_then(|table| table.labels())
    };
    assert_eq!(
        labels("name;team\n7.0;b\nZed;c\nAna Ruiz;a\nBo;\n"),
        Ok(vec![Some(1), None, Some(0)])
    );
    assert_eq!(
        labels("type,node,cluster\nrow,Bo,1\ncol,7,0\n"),
        Ok(vec![None, Some(0), None])
    );
    assert_refused(labels("Bo,a\nBo,b\n"), &["line 2", "differs"]);
    assert_refused(labels("Zed,a\n"), &["Zed"]);
}

#[test]
fn node_tables_of_pandas_and_gephi_give_their_classes() {
    let names = NodeNames::new(["0", "1", "2"]);
    for content in [
        ",node,club\n0,2,b\n1,0,a\n2,1,a\n",
        ",member,club\n0,2,b\n1,0,a\n2,1,a\n",
        ",club\n2,1\n0,0\n1,0\n",
        "Id,Label,timeset,club\n2,Cy,,b\n0,Ana,,a\n1,Bo,,a\n",
    ] {
        let table = Reader::new().node_table(text(content), &names).unwrap();
        assert_eq!(
            table.labels(),
            Ok(vec![Some(1), Some(1), Some(0)]),
            "{content}"
        );
    }
}

#[test]
fn plain_headers_are_no_edges() {
    for content in [
        "0,1\na,b\nb,c\n",
        ",0,1\n3,5,6\n4,6,7\n",
        ",0,1,2\n0,0,1,0\n1,1,0,1\n2,0,1,0\n",
        "user_id,item\na,b\nb,c\n",
    ] {
        let graph = Reader::new().graph(text(content)).unwrap().graph;
        assert_eq!(graph.degrees(), [1.0, 2.0, 1.0], "{content}");
    }
}

#[test]
fn tables_that_would_be_misread_are_refused() {
    let indexed = String::from_iter((0..20).map(|row| format!("{row},{},{}\n", row / 4, row + 9)));
    assert_refused(Reader::new().graph(text(&indexed)), &["row number"]);
    for signs in [
        "weight,sign\na,b,2,-1\n",
        "weight,type\na,b,2,negative\n",
        "sign\na,b,-\n",
        "weight,stance\na,b,2,foe\n",
        "relation\na,b,likes\n",
    ] {
        let content = format!("source,target,{signs}");
        assert_refused(Reader::new().signed(text(&content)), &["signs"]);
    }
    let points = String::from_iter((0..20).map(|row| format!("{row}.5,-{row}.25\n")));
    assert_refused(Reader::new().graph(text(&points)), &["points"]);
    assert!(
        Reader::new()
            .graph(text(&format!("from,to\n{points}")))
            .is_ok()
    );
    let matrices = Reader::new().format(Format::LabelledMatrix);
    assert_refused(
        matrices.graph(text(",V1,V2\n1,0,1\n2,1,0\n")),
        &["bipartite"],
    );
    let files = [
        ("terms.csv", "paper,term\n1,2\n"),
        ("authors.csv", "author,paper\n3,1\n"),
    ];
    let sources = files.map(|(name, content)| Source::stream(name, content.as_bytes()));
    assert_refused(Reader::new().star(sources), &["authors.csv", "centre"]);
}

#[test]
fn a_matrix_may_have_titles_but_no_row_without_a_column() {
    let matrix = ",a,b,c,d\na,0,1,2,0\nb,1,0,0,3\nc,2,0,0,4\nd,0,3,4,0\n";
    let edges = |reader: Reader, content: &str| {
        reader
            .graph(text(content))
            .map(|data| Vec::from_iter(data.graph.edges()))
    };
    let asked = || Reader::new().format(Format::LabelledMatrix);
    let titled = format!("Contacts,,,,\n,,,,\nMay 2026,,,,\n{matrix}");
    for reader in [Reader::new(), asked()] {
        assert_eq!(
            edges(reader, &titled).unwrap(),
            [(0, 1, 1.0), (0, 2, 2.0), (1, 3, 3.0), (2, 3, 4.0)]
        );
    }
    let summed = format!("{matrix}total,3,4,6,7\n");
    assert_refused(
        edges(Reader::new(), &summed),
        &["line 6", "\"total\" but no such column"],
    );
    assert_eq!(edges(asked(), &summed).unwrap().len(), 8);
    assert_refused(
        edges(Reader::new(), &matrix.replace("\nb,", "\nB,")),
        &["line 3", "\"B\""],
    );
}
