//! The flags that all commands share, and how flags become settings.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

pub(crate) const RUNNING: &str = "Running and output";

#[derive(Args, Debug)]
#[command(next_help_heading = RUNNING)]
pub(crate) struct Common {
    /// Seeds every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(crate) seed: u64,
    /// A table of names and true labels, to score the result against
    #[arg(long, value_name = "FILE")]
    pub(crate) truth: Option<PathBuf>,
    /// Write the labels here instead of to standard output
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    /// Write sizes, times, scores, warnings and the summary as JSON
    #[arg(long, value_name = "FILE")]
    pub(crate) report: Option<PathBuf>,
    /// Draw a picture as SVG
    #[arg(long, value_name = "FILE.svg", value_parser = picture_path)]
    pub(crate) plot: Option<PathBuf>,
    /// Which picture
    #[arg(long, requires = "plot", default_value = "matrix")]
    pub(crate) picture: Subject,
    /// Do not put a ' before names that a spreadsheet would run as formulas
    #[arg(long)]
    pub(crate) raw_names: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Subject {
    /// The input, sorted by cluster
    Matrix,
    /// The nodes at two of their spectral coordinates
    Embedding,
    /// The leading eigenvalues, whose gaps suggest a number of clusters
    Spectrum,
    /// The last merges; for relational data with --linkage
    Dendrogram,
}

/// The flags of the commands whose clusters have a statistical model.
#[derive(Args, Debug, Default)]
#[command(next_help_heading = RUNNING)]
pub(crate) struct Modelling {
    /// Add a column that says how sure each label is, from 0 to 1
    #[arg(long)]
    pub(crate) confidence: bool,
    /// Also label the new nodes in these edges, without a refit; once for each input file
    #[arg(long, value_name = "FILE")]
    pub(crate) new: Vec<PathBuf>,
}

/// Parses one of some words into the value beside it.
pub(crate) fn one_of<T: Clone + Send + Sync + 'static>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let value = |word: String| {
        choices
            .iter()
            .find(|choice| choice.0 == word)
            .expect("clap checked it")
            .1
            .clone()
    };
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).map(value)
}

/// Lets a chain of setters skip the options that were not given.
pub(crate) trait Optional: Sized {
    fn given<V>(self, value: Option<V>, set: impl FnOnce(Self, V) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }

    fn flagged(self, flag: bool, set: impl FnOnce(Self) -> Self) -> Self {
        if flag { set(self) } else { self }
    }
}

impl<T> Optional for T {}

fn picture_path(text: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    match path.extension() {
        Some(extension) if !extension.eq_ignore_ascii_case("svg") => {
            Err("pictures are SVG; end the name in .svg")
        }
        _ => Ok(path),
    }
}
