//! Seeded fuzzing: damaged files are read or refused, and what is read can be clustered and drawn.
//! `PARTITA_FUZZ_SECONDS` makes each test run that long instead.

use std::time::{Duration, Instant};

use partita::io::{Clusters, Dataset, Delimiter, Header, Network, Result, Source};
use partita::prelude::*;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::relational_files::{FACTS, TABLES, read};
use crate::shapes::*;

const TOKENS: [&str; 30] = [
    "\"",
    ",",
    ";",
    "\t",
    " ",
    "\n",
    "\r",
    "\n\n",
    "%",
    "# ",
    "-",
    "0",
    "1",
    "1e308",
    "5e-324",
    "4294967296",
    "18446744073709551615",
    ".0",
    "é",
    "\0",
    "(",
    ")",
    "[",
    "{}",
    "sep=",
    "source",
    "'",
    "=",
    "% sym x\n",
    "type,node,cluster\n",
];

fn mutated(original: &[u8], seed: u64) -> Vec<u8> {
    let (mut random, mut bytes) = (random(seed), original.to_vec());
    for _ in 0..random.random_range(1..6) {
        let start = random.random_range(0..=bytes.len());
        let span = start
            ..bytes
                .len()
                .min(start + [0, 1, 3, 20, 500].choose(&mut random).unwrap());
        let new = match random.random_range(0..8) {
            0 => Vec::new(),
            1 => bytes[span.clone()].repeat(2),
            2 => vec![random.random()],
            _ => TOKENS.choose(&mut random).unwrap().as_bytes().to_vec(),
        };
        bytes.splice(span, new);
    }
    bytes
}

fn fuzz(quick: u64, case: impl Fn(u64)) {
    let limit = std::env::var("PARTITA_FUZZ_SECONDS")
        .ok()
        .map(|seconds| Duration::from_secs(seconds.parse().unwrap()));
    let start = Instant::now();
    let mut seed = 0;
    while limit.map_or(seed < quick, |limit| start.elapsed() < limit) {
        assert!(
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| case(seed))).is_ok(),
            "seed {seed}"
        );
        seed += 1;
    }
    println!("{seed} cases");
}

fn follow<G: Network>(data: Result<Dataset<G>>, method: &impl Partitioner<G, Output: Clusters>) {
    let Ok(data) = data.inspect_err(|error| {
        assert!(
            !error.file.is_empty() && error.message.len() < 2000,
            "{error}"
        )
    }) else {
        return;
    };
    if data.names.len() < 100
        && let Ok(fit) = method.fit(&data.graph)
    {
        let result = data.clustered(&fit).unwrap();
        result.write_labels(std::io::sink()).unwrap();
        assert!(
            result
                .summary()
                .clusters
                .iter()
                .flat_map(|cluster| cluster.conductance)
                .all(|value| (0.0..=1.0).contains(&value))
        );
        assert!(!result.matrix().to_string().contains("NaN\""));
        if let Ok(result) = result.with_confidence() {
            assert!(
                result
                    .confidence()
                    .unwrap()
                    .iter()
                    .all(|value| (0.0..=1.0).contains(value))
            );
        }
    }
}

fn fuzz_graphs(wanted: fn(&str) -> bool) {
    let files = ["own", "bad"]
        .into_iter()
        .flat_map(|folder| sample(folder).read_dir().unwrap())
        .map(|entry| entry.unwrap().path());
    let mut files = Vec::from_iter(
        files
            .map(|path| (path.display().to_string(), std::fs::read(path).unwrap()))
            .filter(|file| wanted(&file.0) && file.1.len() < 2000),
    );
    files.sort();
    fuzz(1500, |seed| {
        let (name, original) = &files[seed as usize % files.len()];
        let bytes = mutated(original, seed);
        let source = || Source::stream(name, &bytes[..]);
        let reader = match random(!seed).random_range(0..8) {
            0 => Reader::new().header(Header::Present).keep_self_loops(),
            1 => Reader::new()
                .source(2)
                .target(1)
                .weight(3)
                .skip_bad_weights(),
            2 => Reader::new()
                .delimiter(Delimiter::Blanks)
                .decimal(',')
                .skip_rows(1),
            _ => Reader::new(),
        }
        .max_isolated(1000);
        follow(reader.graph(source()), &Spectral::new(2));
        follow(reader.signed(source()), &PowerMean::new(2));
        follow(reader.views([source()]), &Dml::auto());
        follow(reader.bipartite(source()), &Cocluster::new(2));
        _ = reader
            .node_table(source(), &NodeNames::new(["1", "Ana", "Bo"]))
            .map(|table| table.labels());
    });
}

fn fuzz_relational(files: &[(&str, &str)]) {
    fuzz(500, |seed| {
        let (name, original) = files[seed as usize % files.len()];
        let content = String::from_utf8_lossy(&mutated(original.as_bytes(), seed)).into_owned();
        follow(
            read(files.iter().copied().chain([(name, &*content)])),
            &Recent::new(2),
        );
    });
}

#[test]
fn edge_and_node_tables() {
    fuzz_graphs(|name| !name.ends_with(".mtx") && !name.ends_with(".graph"));
}

#[test]
fn matrix_market() {
    fuzz_graphs(|name| name.ends_with(".mtx"));
}

#[test]
fn metis() {
    fuzz_graphs(|name| name.ends_with(".graph"));
}

#[test]
fn relational_tables() {
    fuzz_relational(&TABLES);
}

#[test]
fn facts() {
    fuzz_relational(&FACTS);
}
