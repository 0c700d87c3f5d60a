//! Relational data as tables and as facts.

use partita::TreeMeasure;
use partita::io::{Dataset, Result};
use partita::prelude::*;

use crate::relational::{all_pairs, department};
use crate::shapes::*;

pub(crate) const TABLES: [(&str, &str); 6] = [
    (
        "schema.toml",
        r#"target = "person"
[entity.person]
key = "id"
continuous = ["years"]
[entity.course]
key = "id"
discrete = ["level"]
[tags.role]
entity = "person"
columns = ["who", "role"]
[relation.advised]
columns = ["student", "advisor"]
types = ["person", "person"]
[relation.taught]
file = "lectures.tsv"
columns = ["course", "teacher"]
types = ["course", "person"]
"#,
    ),
    (
        "person.csv",
        "Staff list;;\r\nclass;ID;Years\r\n0;a;10,0\r\n0;b;6\r\n1;c;2\r\n1;d;3\r\n1;e;\r\n",
    ),
    (
        "course.csv",
        "\"id\" \"level\"\n\"1\" \"x\" \"intro\"\n\"2\" \"y\" \"advanced\"\n",
    ),
    ("role.csv", "who,role\na,prof\nb,prof\nc,phd\nd,\n"),
    ("advised.csv", "student,advisor\nc,a\nd,a\nd,b\n"),
    ("lectures.tsv", "teacher\tcourse\na\tx\nb\tx\nb\ty\n"),
];

pub(crate) const FACTS: [(&str, &str); 3] = [
    (
        "all.db",
        "// staff\nProf(a)\nProf(b)\nPhd(c)\nYears(a,10)\nYears(b, 6).\nYears(c,2)\nYears(d,3)\nAdvised(e,e)\nLevel(x,intro)\nLevel(y,advanced)\n\
        Advised(c,a)\nAdvised(d,a)\nAdvised(d,b)\nTaught(x,a)\nTaught(x,b)\nTaught(y,b)\n",
    ),
    (
        "all.def",
        "Prof(person)\nPhd(person)\nYears(person,integer)\nLevel(course,level)\nAdvised(person,person)\nTaught(course,person)\n",
    ),
    (
        "all.decl",
        "Prof(name)\nPhd(name)\nYears(name,number)\nLevel(name,attr)\nAdvised(name,name)\nTaught(name,name)\n",
    ),
];

/// Writes the files, of which a later one replaces an earlier, and reads the first.
pub(crate) fn read<'a>(
    files: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<Dataset<Hypergraph>> {
    let (folder, files) = (tempfile::tempdir().unwrap(), Vec::from_iter(files));
    files
        .iter()
        .for_each(|(name, content)| std::fs::write(folder.path().join(name), content).unwrap());
    Reader::new().relational(folder.path().join(files[0].0))
}

#[test]
fn tables_and_facts_give_the_hypergraph_that_code_does() {
    let measure = TreeMeasure::new().depth(2);
    for data in [read(TABLES), read(FACTS)] {
        assert_close(
            &all_pairs(&measure, &data.unwrap().graph),
            &all_pairs(&measure, &department()),
            1e-12,
        );
    }
}

#[test]
fn foreign_keys_and_labels_make_relations() {
    let schema = "target = 'a'\n[entity.a]\nkey = 'id'\nreferences = { boss = 'a' }\n[relation.r]\ncolumns = ['x', 'y']\ntypes = ['a', 'a']\nlabel = 'kind'\nsymmetric = true";
    let data = read([
        ("schema.toml", schema),
        ("a.csv", "id,boss\n1,3.0\n2,\n3,\n"),
        ("r.csv", "x,y,kind\n1,2,kin\n"),
    ])
    .unwrap();
    assert_eq!(Vec::from_iter(data.names.iter()), ["1", "2", "3"]);
    assert_eq!(
        Vec::from_iter(
            data.graph.tree("1", 1).unwrap().levels[0]
                .labels
                .keys()
                .copied()
        ),
        ["a.boss[0]", "r:kin"]
    );
}

#[test]
fn long_tables_lose_no_row() {
    let schema = "target = 'a'\n[entity.a]\nkey = 'id'\n[relation.r]\ncolumns = ['x', 'y']\ntypes = ['a', 'a']";
    let pairs =
        Vec::from_iter((0..20_000).map(|at| [format!("p{}", at % 9000), format!("p{}", at / 2)]));
    let rows: String = pairs.iter().map(|pair| pair.join(",") + "\n").collect();
    let data = read([
        ("schema.toml", schema),
        ("a.csv", "id\np0\n"),
        ("r.csv", &format!("x,y\n{rows}")),
    ])
    .unwrap();
    assert!(data.graph.hyperedges("r").unwrap().eq(pairs));
}

#[test]
fn keys_that_became_floats_still_match() {
    let schema = "target = 'a'\n[entity.a]\nkey = 'id'\n[relation.r]\ncolumns = ['x', 'y']\ntypes = ['a', 'a']";
    assert_eq!(
        read([
            ("schema.toml", schema),
            ("a.csv", "id\n1.0\n2.0\n"),
            ("r.csv", "x,y\n1,2\n")
        ])
        .unwrap()
        .names
        .len(),
        2
    );
}

#[test]
fn errors_name_the_file_and_the_line() {
    let cases = [
        (
            "schema.toml",
            "target = 'person'\n[entity.person]\nkey = 'id'\ndiscreet = []",
            "line 4",
            "discreet",
        ),
        (
            "schema.toml",
            "[relation.r]\ncolumns = ['a', 'b']\ntypes = ['a']",
            "line 2",
            "2 columns and 1 types",
        ),
        ("person.csv", "id,age\na,1\n", "line 1", "years"),
        ("person.csv", "id,years\na,1\nb\n", "line 3", "1 fields"),
        ("person.csv", "id,years\na,1\na,2\n", "line 3", "twice"),
        ("person.csv", "id,years\na,1\na,2\nb\n", "line 3", "twice"),
        ("person.csv", "id,years\n,1\n", "line 2", "empty"),
        ("person.csv", "id,years\na,inf\n", "line 2", "inf"),
        ("person.csv", "id,years\na,1\nTotal,1\n", "line 3", "totals"),
        ("all.db", "Prof(a)\nDean(a)", "line 2", "Dean"),
        ("all.db", "Prof(a (sr)) Prof(b)", "line 1", "one fact"),
        ("all.db", "Prof(a,b)", "line 1", "2 arguments"),
        ("all.db", "Years(a,1)\nYears(a,2)", "line 2", "earlier"),
    ];
    for (file, content, line, cause) in cases {
        let others = if file == "all.db" {
            &FACTS[..]
        } else {
            &TABLES
        };
        assert_refused(
            read(others.iter().copied().chain([(file, content)])),
            &[file, line, cause],
        );
    }
}

/// `PARTITA_DATA` names a folder as for the table of accuracy.
#[test]
#[ignore = "needs data that is not in the repository"]
fn public_data_gives_the_known_sums_and_accuracies() {
    let folder =
        std::path::PathBuf::from(std::env::var_os("PARTITA_DATA").unwrap()).join("relational");
    let without_attributes =
        TreeMeasure::paper().weights(partita::Components::new([0.0, 1.0, 1.0, 1.0, 1.0]));
    for path in ["uwcse", "uwcse-facts/uwcse.db"] {
        let graph = Reader::new().relational(folder.join(path)).unwrap().graph;
        let measures = [
            TreeMeasure::new(),
            TreeMeasure::new().depth(2),
            TreeMeasure::paper(),
            without_attributes.clone(),
        ];
        let sums = measures.map(|measure| all_pairs(&measure, &graph).iter().sum::<f64>());
        assert_close(
            &sums,
            &[28416.4253156, 25837.8734178, 23056.3258552, 23480.5550463],
            1e-6,
        );
    }
    for (name, least) in [
        ("imdb", 1.0),
        ("uwcse", 0.99),
        ("mutagenesis", 0.79),
        ("webkb", 0.77),
        ("terror", 0.83),
    ] {
        let data = Reader::new().relational(folder.join(name)).unwrap();
        let truth = Reader::new()
            .node_table(folder.join(name).join("labels.tsv"), &data.names)
            .unwrap()
            .labels()
            .unwrap();
        let hits = |fold: usize| {
            let known = Vec::from_iter(
                truth
                    .iter()
                    .enumerate()
                    .map(|(root, label)| label.filter(|_| root % 10 != fold)),
            );
            let found = partita::NeighborClassifier::new()
                .train(&data.graph, &known)
                .unwrap()
                .predict(&data.graph)
                .unwrap();
            (fold..truth.len())
                .step_by(10)
                .filter(|&root| truth[root] == Some(found[root]))
                .count()
        };
        let accuracy = (0..10).map(hits).sum::<usize>() as f64 / truth.len() as f64;
        println!("{name}: {accuracy:.3}");
        assert!(accuracy >= least);
    }
}
