//! `cocluster`, `cgbc` and `overlap`.

use std::path::PathBuf;

use clap::Args;
use partita::{Cgbc, Cocluster, EdgeWeights, Learner, Membership, OverlappingGroups};

use super::Shared;
use crate::Failure;
use crate::options::{Common, Modelling, Optional, one_of};
use crate::reading::Reading;

const LEARNERS: &[(&str, Learner)] = &[
    ("independent", Learner::Independent),
    ("normalized", Learner::Normalized),
    ("correlational", Learner::Correlational),
];
const WEIGHTS: &[(&str, EdgeWeights)] = &[
    ("log", EdgeWeights::Log),
    ("binary", EdgeWeights::Binary),
    ("raw", EdgeWeights::Raw),
];

#[derive(Args, Debug)]
pub(crate) struct CoclusterFlags {
    /// Links between rows and columns: an edge table, a labelled matrix or a Matrix Market file
    file: PathBuf,
    /// The number of clusters
    #[arg(short)]
    k: usize,
    /// Dhillon's method as published
    #[arg(long)]
    paper: bool,
    /// Give the columns this many clusters of their own
    #[arg(long, value_name = "K")]
    col_k: Option<usize>,
    #[command(flatten)]
    shared: Shared,
}

impl CoclusterFlags {
    pub(super) fn run(self) -> Result<(), Failure> {
        let start = if self.paper {
            Cocluster::paper
        } else {
            Cocluster::new
        };
        let method = start(self.k)
            .given(self.col_k, Cocluster::col_k)
            .seed(self.shared.common.seed);
        self.shared
            .on([self.file])
            .fit(|reader, files| reader.bipartite(&files[0]), &method)
    }
}

#[derive(Args, Debug)]
pub(crate) struct CgbcFlags {
    /// Links from the centre to each kind of leaf, which is named by its file's stem
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The number of clusters
    #[arg(short)]
    k: usize,
    /// Cut the exact optimum of Gao and others' programme, as published
    #[arg(long)]
    paper: bool,
    /// How much each file counts [default: by its number of edges]
    #[arg(long, value_name = "W,W,...", value_delimiter = ',')]
    beta: Option<Vec<f64>>,
    #[command(flatten)]
    shared: Shared,
}

impl CgbcFlags {
    pub(super) fn run(self) -> Result<(), Failure> {
        let start = if self.paper { Cgbc::paper } else { Cgbc::new };
        let method = start(self.k)
            .given(self.beta, Cgbc::beta)
            .seed(self.shared.common.seed);
        self.shared
            .on(self.files)
            .fit(|reader, files| reader.star(files), &method)
    }
}

#[derive(Args, Debug)]
pub(crate) struct OverlapFlags {
    /// Links between users and tags
    file: PathBuf,
    /// The number of groups
    #[arg(short)]
    k: usize,
    /// Wang, Tang, Gao and Liu's method as published
    #[arg(long)]
    paper: bool,
    /// What makes two edges alike [default: correlational]
    #[arg(long, value_parser = one_of(LEARNERS))]
    learner: Option<Learner>,
    /// The users' share in that, from 0 to 1 [default: 0.5]
    #[arg(long)]
    alpha: Option<f64>,
    /// How much an edge counts [default: log]
    #[arg(long, value_parser = one_of(WEIGHTS))]
    weights: Option<EdgeWeights>,
    /// The size of the latent space [default: k + 4, at most 128]
    #[arg(long, value_name = "N")]
    dimensions: Option<usize>,
    /// Sweeps of refinement [default: 8]
    #[arg(long, value_name = "N")]
    sweeps: Option<usize>,
    /// The share of its weight that makes a node a member [default: a significance test]
    #[arg(long, value_name = "SHARE")]
    membership: Option<f64>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    reading: Reading,
}

impl OverlapFlags {
    pub(super) fn run(self) -> Result<(), Failure> {
        let start = if self.paper {
            OverlappingGroups::paper
        } else {
            OverlappingGroups::new
        };
        let method = start(self.k)
            .given(self.learner, OverlappingGroups::learner)
            .given(self.alpha, OverlappingGroups::alpha)
            .given(self.weights, OverlappingGroups::edge_weights)
            .given(self.dimensions, OverlappingGroups::dimensions)
            .given(self.sweeps, OverlappingGroups::sweeps)
            .given(
                self.membership.map(Membership::Strength),
                OverlappingGroups::membership,
            )
            .seed(self.common.seed);
        let shared = Shared {
            common: self.common,
            modelling: Modelling::default(),
            reading: self.reading,
        };
        shared
            .on([self.file])
            .fit(|reader, files| reader.bipartite(&files[0]), &method)
    }
}
