//! `relational`.

use std::path::PathBuf;

use clap::Args;
use partita::io::{Picture, Reader};
use partita::{Components, Linkage, Recent, TreeMeasure};

use crate::Failure;
use crate::embed::rough_solver;
use crate::options::{Common, Modelling, Optional, Subject, one_of};
use crate::reading::Text;
use crate::run::{Run, spectral_picture};

const LINKAGES: &[(&str, Linkage)] = &[
    ("single", Linkage::Single),
    ("complete", Linkage::Complete),
    ("average", Linkage::Average),
    ("ward", Linkage::Ward),
];
/// Rounds of AASC, as in its authors' code.
const AASC_ROUNDS: usize = 20;

#[derive(Args, Debug)]
pub(crate) struct RelationalFlags {
    /// A folder with a schema.toml, or a facts file
    path: PathBuf,
    /// The number of clusters
    #[arg(short)]
    k: usize,
    /// The type of entity to cluster [default: the schema's target]
    #[arg(long = "target", value_name = "TYPE")]
    root_type: Option<String>,
    /// Dumančić and Blockeel's dissimilarity as published
    #[arg(long)]
    paper: bool,
    /// How many steps the neighbourhood trees reach [default: 1]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// How much these count: attributes, neighbours' attributes, links, neighbours, edge labels
    #[arg(long, value_name = "W,W,W,W,W", value_parser = components)]
    weights: Option<Components>,
    /// Learn those weights by AASC, which often does harm
    #[arg(long)]
    learn_weights: bool,
    /// Merge clusters by this rule instead, in quadratic time and memory
    #[arg(long, value_parser = one_of(LINKAGES), required_if_eq("picture", "dendrogram"))]
    linkage: Option<Linkage>,
    /// The most bytes for a matrix of all pairs, or one attribute at one level of the trees [default: 16 GiB]
    #[arg(long, value_name = "N")]
    memory_limit: Option<u64>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    text: Text,
}

fn components(text: &str) -> Result<Components, &'static str> {
    let numbers: Option<Vec<f64>> = text
        .split(',')
        .map(|number| number.trim().parse().ok())
        .collect();
    numbers
        .and_then(|numbers| numbers.try_into().ok())
        .map(Components::new)
        .ok_or("expected five numbers")
}

impl RelationalFlags {
    pub(super) fn run(self) -> Result<(), Failure> {
        let measure = if self.paper {
            TreeMeasure::paper()
        } else {
            TreeMeasure::new()
        };
        let measure = measure
            .given(self.depth, TreeMeasure::depth)
            .given(self.weights, TreeMeasure::weights)
            .given(self.memory_limit, TreeMeasure::memory_limit);
        let seed = self.common.seed;
        let method = |k: usize| {
            Recent::new(k)
                .measure(measure.clone())
                .given(self.linkage, Recent::linkage)
                .given(
                    self.learn_weights.then_some(AASC_ROUNDS),
                    Recent::learn_weights,
                )
                .seed(seed)
        };
        let reader = self.text.reader().given(self.root_type, Reader::root_type);
        // The reader finds these by itself, and they must not be overwritten either.
        let beside = ["def", "decl", "dcl"].map(|extension| self.path.with_extension(extension));
        let files = [self.path.clone(), self.path.join("schema.toml")]
            .into_iter()
            .chain(beside)
            .collect();
        let run = Run {
            files,
            reader,
            common: self.common,
            modelling: Modelling::default(),
        };
        run.fit_and_draw(
            |reader, paths| reader.relational(&paths[0]),
            &method(self.k),
            |data, result, subject| match subject {
                Subject::Dendrogram => Picture::dendrogram(
                    &method(self.k).dendrogram(&data.graph)?,
                    &data.names,
                    self.k,
                ),
                _ => spectral_picture(subject, result, |columns| {
                    method(columns).solver(rough_solver()).embed(&data.graph)
                }),
            },
        )
    }
}
