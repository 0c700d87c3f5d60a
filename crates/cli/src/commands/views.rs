//! `signed`, `multiview` and `dml`.

use std::path::PathBuf;

use clap::Args;
use partita::io::Reader;
use partita::{Dml, PowerMean, SignedOperator, SignedSpectral};

use super::Shared;
use crate::Failure;
use crate::options::{Optional, one_of};

const OPERATORS: &[(&str, SignedOperator)] = &[
    ("signed-ratio", SignedOperator::SignedRatio),
    ("signed-normalized", SignedOperator::SignedNormalized),
    ("balance-ratio", SignedOperator::BalanceRatio),
    ("balance-normalized", SignedOperator::BalanceNormalized),
    ("bethe-hessian", SignedOperator::BetheHessian),
    ("sponge", SignedOperator::Sponge),
    ("symmetric-sponge", SignedOperator::SymmetricSponge),
];

#[derive(Args, Debug)]
struct Mean {
    /// The number of clusters
    #[arg(short)]
    k: usize,
    /// Mercado, Tudisco and Hein's method as published
    #[arg(long)]
    paper: bool,
    /// Use this power alone: a number, inf or -inf
    #[arg(long, value_name = "P", allow_hyphen_values = true)]
    power: Option<f64>,
    /// Added to the diagonal of each Laplacian [default: ln(1 + |P|) for P ≤ 0; --paper has its own]
    #[arg(long)]
    shift: Option<f64>,
    /// Added to each degree, as a share of the mean degree [default: 0.5 signed, 0.1 views]
    #[arg(long, value_name = "SHARE")]
    regularization: Option<f64>,
    /// How much each view counts, or the positive and the negative edges
    #[arg(long, value_name = "W,W,...", value_delimiter = ',')]
    weights: Option<Vec<f64>>,
}

impl Mean {
    fn method(self, seed: u64) -> PowerMean {
        let start = if self.paper {
            PowerMean::paper
        } else {
            PowerMean::new
        };
        start(self.k)
            .given(self.power, PowerMean::power)
            .given(self.shift, PowerMean::shift)
            .given(self.regularization, PowerMean::regularization)
            .given(self.weights, PowerMean::weights)
            .seed(seed)
    }
}

#[derive(Args, Debug)]
pub(crate) struct SignedFlags {
    /// A graph whose weights have signs
    file: PathBuf,
    #[command(flatten)]
    mean: Mean,
    /// Use this operator instead of the power mean
    #[arg(long, value_parser = one_of(OPERATORS), conflicts_with_all = ["power", "shift", "regularization", "weights"])]
    operator: Option<SignedOperator>,
    #[command(flatten)]
    shared: Shared,
}

impl SignedFlags {
    pub(super) fn run(self) -> Result<(), Failure> {
        let (seed, run) = (self.shared.common.seed, self.shared.on([self.file]));
        let read = |reader: &Reader, files: &[PathBuf]| reader.signed(&files[0]);
        match self.operator {
            Some(operator) => run.fit(read, &SignedSpectral::new(self.mean.k, operator).seed(seed)),
            None => run.fit(read, &self.mean.method(seed)),
        }
    }
}

#[derive(Args, Debug)]
pub(crate) struct MultiviewFlags {
    /// One table with a view column, or one file for each view
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    mean: Mean,
    #[command(flatten)]
    shared: Shared,
}

impl MultiviewFlags {
    pub(super) fn run(self) -> Result<(), Failure> {
        let method = self.mean.method(self.shared.common.seed);
        // Views that the reader cannot find must not be pooled silently.
        let read = |reader: &Reader, files: &[PathBuf]| match files {
            [file] => reader.multiview(file),
            _ => reader.views(files),
        };
        self.shared.on(self.files).fit(read, &method)
    }
}

#[derive(Args, Debug)]
pub(crate) struct DmlFlags {
    /// One graph, one table with a view column, or one file for each view
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The number of clusters [default: found by modularity]
    #[arg(short)]
    k: Option<usize>,
    /// Use Attractor's published rule with this cohesion, usually 0.5
    #[arg(long)]
    cohesion: Option<f64>,
    /// Through how many neighbours a node passes on influence [default: 64]
    #[arg(long, value_name = "N", conflicts_with = "cohesion")]
    panel: Option<usize>,
    /// Higher values give more and smaller clusters [default: 1]
    #[arg(long, conflicts_with_all = ["k", "cohesion"])]
    resolution: Option<f64>,
    #[command(flatten)]
    shared: Shared,
}

impl DmlFlags {
    pub(super) fn run(self) -> Result<(), Failure> {
        let method = self
            .cohesion
            .map_or_else(Dml::auto, Dml::attractor)
            .given(self.k, Dml::k)
            .given(self.panel, Dml::panel)
            .given(self.resolution, Dml::resolution)
            .seed(self.shared.common.seed);
        self.shared
            .on(self.files)
            .fit(|reader, files| reader.views(files), &method)
    }
}
