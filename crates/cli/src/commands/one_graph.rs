//! `spectral` and `leiden`.

use std::path::PathBuf;

use clap::Args;
use partita::{Cut, Leiden, Spectral};

use super::Shared;
use crate::Failure;
use crate::options::{Optional, one_of};

const CUTS: &[(&str, Cut)] = &[
    ("ratio", Cut::Ratio),
    ("normalized", Cut::Normalized),
    ("min-max", Cut::MinMax),
];

#[derive(Args, Debug)]
pub(crate) struct SpectralFlags {
    /// An edge table, a labelled matrix, or a Matrix Market or METIS file
    file: PathBuf,
    /// The number of clusters [default: counted from the spectrum]
    #[arg(short)]
    k: Option<usize>,
    /// Shi and Malik's method as published
    #[arg(long, requires = "k")]
    paper: bool,
    /// Minimise this cut
    #[arg(long, value_parser = one_of(CUTS))]
    objective: Option<Cut>,
    /// Added to each degree, as a share of the mean degree [default: 0.1]
    #[arg(long, value_name = "SHARE")]
    regularization: Option<f64>,
    /// The most clusters to count [default: 64]
    #[arg(long, value_name = "K", conflicts_with = "k")]
    max_k: Option<usize>,
    #[command(flatten)]
    shared: Shared,
}

impl SpectralFlags {
    pub(super) fn run(self) -> Result<(), Failure> {
        let method = self
            .k
            .map_or_else(
                Spectral::auto,
                if self.paper {
                    Spectral::paper
                } else {
                    Spectral::new
                },
            )
            .given(self.objective, Spectral::objective)
            .given(self.regularization, Spectral::regularization)
            .given(self.max_k, Spectral::max_k)
            .seed(self.shared.common.seed);
        self.shared
            .on([self.file])
            .fit(|reader, files| reader.graph(&files[0]), &method)
    }
}

#[derive(Args, Debug)]
pub(crate) struct LeidenFlags {
    /// One graph, one table with a view column, or one file for each view
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Higher values give more and smaller clusters [default: 1]
    #[arg(long)]
    resolution: Option<f64>,
    #[command(flatten)]
    shared: Shared,
}

impl LeidenFlags {
    pub(super) fn run(self) -> Result<(), Failure> {
        let method = Leiden::new()
            .given(self.resolution, Leiden::resolution)
            .seed(self.shared.common.seed);
        self.shared
            .on(self.files)
            .fit(|reader, files| reader.views(files), &method)
    }
}
