//! The command line.

use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::reading::Reading;

/// Clusters graphs with more than one kind of edge or node.
///
/// Labels go to standard output as CSV. How the input was read, warnings and a summary go to
/// standard error. The exit status is 1 for bad input and 2 for bad usage.
#[derive(Debug, Parser)]
#[command(name = "partita", version)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) method: Method,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Method {
    /// One graph, by spectral clustering
    #[command(after_help = "Example:\n  partita spectral friends.csv -k 4 -o groups.csv")]
    Spectral(Spectral),
    /// One graph or several views, by modularity; finds the number of clusters
    #[command(after_help = "Example:\n  partita leiden calls.csv mail.csv --resolution 2")]
    Leiden(Leiden),
    /// Positive and negative edges, by the power mean or an earlier operator
    #[command(after_help = "Example:\n  partita signed votes.csv -k 3")]
    Signed(Signed),
    /// Several views, by the power mean
    #[command(after_help = "Example:\n  partita multiview contacts.csv -k 4 --truth teams.tsv")]
    Multiview(Multiview),
    /// Several views or one, by distance dynamics
    #[command(after_help = "Example:\n  partita dml follows.csv mentions.csv")]
    Dml(Dml),
}

impl Method {
    pub(crate) fn common(&self) -> &Common {
        match self {
            Self::Signed(Signed { common, .. })
            | Self::Multiview(Multiview { common, .. })
            | Self::Dml(Dml { common, .. })
            | Self::Spectral(Spectral { common, .. })
            | Self::Leiden(Leiden { common, .. }) => common,
        }
    }
}

#[derive(Args, Debug)]
#[command(next_help_heading = "Running and output")]
pub(crate) struct Common {
    /// Seeds every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(crate) seed: u64,
    /// The result is the same for any number [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(crate) threads: Option<u16>,
    /// A table of names and true labels, to score the result against
    #[arg(long, value_name = "FILE")]
    pub(crate) truth: Option<PathBuf>,
    /// Write the labels here instead of to standard output
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    /// Write sizes, times, scores and warnings as JSON
    #[arg(long, value_name = "FILE")]
    pub(crate) report: Option<PathBuf>,
    /// Do not put a ' before names that a spreadsheet would run as formulas
    #[arg(long)]
    pub(crate) raw_names: bool,
    #[command(flatten)]
    pub(crate) reading: Reading,
}

#[derive(Args, Debug)]
pub(crate) struct Spectral {
    /// An edge table, a labelled matrix, or a Matrix Market or METIS file
    pub(crate) file: PathBuf,
    /// The number of clusters [default: counted from the spectrum]
    #[arg(short)]
    pub(crate) k: Option<usize>,
    /// Shi and Malik's method as published
    #[arg(long, requires = "k")]
    pub(crate) paper: bool,
    /// Minimise this cut
    #[arg(long)]
    pub(crate) objective: Option<CutName>,
    /// Added to each degree, as a share of the mean degree [default: 0.1]
    #[arg(long, value_name = "SHARE")]
    pub(crate) regularization: Option<f64>,
    /// The most clusters to count [default: 64]
    #[arg(long, value_name = "K", conflicts_with = "k")]
    pub(crate) max_k: Option<usize>,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum CutName {
    Ratio,
    Normalized,
    MinMax,
}

#[derive(Args, Debug)]
pub(crate) struct Leiden {
    /// One graph, one table with a view column, or one file for each view
    #[arg(required = true)]
    pub(crate) files: Vec<PathBuf>,
    /// Higher values give more and smaller clusters [default: 1]
    #[arg(long)]
    pub(crate) resolution: Option<f64>,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args, Debug)]
pub(crate) struct Mean {
    /// The number of clusters
    #[arg(short)]
    pub(crate) k: usize,
    /// Mercado, Tudisco and Hein's method as published
    #[arg(long)]
    pub(crate) paper: bool,
    /// Use this power alone: a number, inf or -inf
    #[arg(long, value_name = "P", allow_hyphen_values = true)]
    pub(crate) power: Option<f64>,
    /// Added to the diagonal of each Laplacian [default: ln(1 + |P|) for P ≤ 0]
    #[arg(long)]
    pub(crate) shift: Option<f64>,
    /// Added to each degree, as a share of the mean degree [default: 0.5 signed, 0.1 views]
    #[arg(long, value_name = "SHARE")]
    pub(crate) regularization: Option<f64>,
    /// How much each view counts, or the positive and the negative edges
    #[arg(long, value_name = "W,W,...", value_delimiter = ',')]
    pub(crate) weights: Option<Vec<f64>>,
}

#[derive(Args, Debug)]
pub(crate) struct Signed {
    /// A graph whose weights have signs
    pub(crate) file: PathBuf,
    #[command(flatten)]
    pub(crate) mean: Mean,
    /// Use this operator instead of the power mean
    #[arg(long, conflicts_with_all = ["power", "shift", "regularization", "weights"])]
    pub(crate) operator: Option<OperatorName>,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum OperatorName {
    SignedRatio,
    SignedNormalized,
    BalanceRatio,
    BalanceNormalized,
    BetheHessian,
    Sponge,
    SymmetricSponge,
}

#[derive(Args, Debug)]
pub(crate) struct Multiview {
    /// One table with a view column, or one file for each view
    #[arg(required = true)]
    pub(crate) files: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) mean: Mean,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args, Debug)]
pub(crate) struct Dml {
    /// One graph, one table with a view column, or one file for each view
    #[arg(required = true)]
    pub(crate) files: Vec<PathBuf>,
    /// The number of clusters [default: found by modularity]
    #[arg(short)]
    pub(crate) k: Option<usize>,
    /// Use Attractor's published rule with this cohesion, usually 0.5
    #[arg(long)]
    pub(crate) cohesion: Option<f64>,
    /// Through how many neighbours a node passes on influence [default: 64]
    #[arg(long, value_name = "N", conflicts_with = "cohesion")]
    pub(crate) panel: Option<usize>,
    /// Higher values give more and smaller clusters [default: 1]
    #[arg(long, conflicts_with_all = ["k", "cohesion"])]
    pub(crate) resolution: Option<f64>,
    #[command(flatten)]
    pub(crate) common: Common,
}

/// Rewrites each `` `setter` `` that has a flag as that flag.
pub(crate) fn spell_as_flags(message: &str) -> String {
    if !message.contains('`') {
        return message.to_owned();
    }
    let command = Arguments::command();
    let options = command
        .get_subcommands()
        .flat_map(|method| method.get_arguments());
    options.fold(message.to_owned(), |message, option| {
        let short = option.get_short().map(|short| format!("-{short}"));
        match option.get_long().map(|long| format!("--{long}")).or(short) {
            Some(flag) => message.replace(&format!("`{}`", option.get_id()), &flag),
            None => message,
        }
    })
}
