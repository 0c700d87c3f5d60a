//! The subcommands: each is its own flags, and the library calls that they stand for.

mod one_graph;
mod relational;
mod two_sided;
mod views;

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::Failure;
use crate::options::{Common, Modelling};
use crate::reading::Reading;
use crate::run::Run;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// One graph, by spectral clustering
    #[command(after_help = "Example:\n  partita spectral friends.csv -k 4 -o groups.csv")]
    Spectral(one_graph::SpectralFlags),
    /// One graph or several views, by modularity; finds the number of clusters
    #[command(after_help = "Example:\n  partita leiden calls.csv mail.csv --resolution 2")]
    Leiden(one_graph::LeidenFlags),
    /// Positive and negative edges, by the power mean or an earlier operator
    #[command(after_help = "Example:\n  partita signed votes.csv -k 3 --plot votes.svg")]
    Signed(views::SignedFlags),
    /// Several views, by the power mean
    #[command(after_help = "Example:\n  partita multiview contacts.csv -k 4 --truth teams.tsv")]
    Multiview(views::MultiviewFlags),
    /// Several views or one, by distance dynamics
    #[command(after_help = "Example:\n  partita dml follows.csv mentions.csv")]
    Dml(views::DmlFlags),
    /// The rows and the columns of a bipartite graph together
    #[command(after_help = "Example:\n  partita cocluster ratings.csv -k 5 --confidence")]
    Cocluster(two_sided::CoclusterFlags),
    /// One kind of node with several kinds of leaf
    #[command(after_help = "Example:\n  partita cgbc authors.csv terms.csv venues.csv -k 3")]
    Cgbc(two_sided::CgbcFlags),
    /// Overlapping groups of users and tags
    #[command(
        after_help = "Example:\n  partita overlap bookmarks.csv -k 20 --source user --target tag"
    )]
    Overlap(two_sided::OverlapFlags),
    /// One type of entity in related tables
    #[command(after_help = "Example:\n  partita relational shop/ -k 5 --depth 2")]
    Relational(relational::RelationalFlags),
}

impl Command {
    pub(crate) fn run(self) -> Result<(), Failure> {
        match self {
            Self::Spectral(flags) => flags.run(),
            Self::Leiden(flags) => flags.run(),
            Self::Signed(flags) => flags.run(),
            Self::Multiview(flags) => flags.run(),
            Self::Dml(flags) => flags.run(),
            Self::Cocluster(flags) => flags.run(),
            Self::Cgbc(flags) => flags.run(),
            Self::Overlap(flags) => flags.run(),
            Self::Relational(flags) => flags.run(),
        }
    }
}

/// The flags of every command that gives each node of a graph one cluster.
#[derive(Args, Debug)]
struct Shared {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    modelling: Modelling,
    #[command(flatten)]
    reading: Reading,
}

impl Shared {
    fn on(self, files: impl Into<Vec<PathBuf>>) -> Run {
        Run {
            files: files.into(),
            reader: self.reading.reader(),
            common: self.common,
            modelling: self.modelling,
        }
    }
}
