//! How a file was read.

use std::fmt;

use partita_core::NodeNames;

use crate::error::quote;
use crate::text::{Record, similar_names};

/// How one file was read, so that a wrong guess is seen. Its `Display` is for people.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The file's name.
    pub file: String,
    /// Its format.
    pub format: Format,
    /// The number of data rows or entries.
    pub rows: usize,
    /// The delimiter, the header, the role of each column, the first edge and the range of the
    /// weights, in words.
    pub layout: Vec<String>,
    /// Whatever was guessed, skipped or combined.
    pub notes: Vec<Note>,
}

/// A format of graph files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A table with one edge in each row.
    Table,
    /// An edge table under KONECT's two comment lines.
    Konect,
    /// A table that is a matrix, with names in its first row and column.
    LabelledMatrix,
    /// Matrix Market coordinates.
    MatrixMarket,
    /// The adjacency lists of METIS.
    Metis,
    /// Lines such as `Advises(Ana, Bo)`, which only [`Reader::relational`](crate::Reader::relational) reads.
    Facts,
}

/// Something about a file that the reader settled by itself.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Note {
    /// What it is about.
    pub kind: NoteKind,
    /// How often it occurs.
    pub count: usize,
    /// The first line concerned.
    pub line: Option<usize>,
    /// The same in words.
    pub message: String,
}

/// The kinds of [`Note`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoteKind {
    /// The header or the roles of the columns were inferred.
    Guessed,
    /// Titles or repeated headers were skipped.
    SkippedLines,
    /// A column has no role.
    UnusedColumn,
    /// The first row may be a count of nodes and edges.
    CountLine,
    /// A comment states another number of edges than there are.
    CountMismatch,
    /// Rows with a bad weight were dropped, on request.
    BadWeights,
    /// Edges of weight 0 were dropped.
    Zeros,
    /// Self-loops were dropped.
    SelfLoops,
    /// Repeated rows were added up.
    Duplicates,
    /// Every edge was listed in both directions, and counts once.
    Mirrored,
    /// Some pairs occur in both directions, which were added up.
    Directed,
    /// Weights of opposite sign were added up.
    SignConflict,
    /// Several views were pooled into one graph.
    ViewsMerged,
    /// Distinct names differ only in case, blanks or a final full stop.
    SimilarNames,
    /// Cells of a numeric attribute say `NA`, and count as missing.
    MissingValues,
    /// Names of a node table are not in the graph, or keys of a relation not in their entity table.
    Unmatched,
}

impl Report {
    pub(crate) fn new(file: &str, format: Format) -> Self {
        Self {
            file: file.to_owned(),
            format,
            rows: 0,
            layout: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Whether there is a note of this kind.
    pub fn has(&self, kind: NoteKind) -> bool {
        self.notes.iter().any(|note| note.kind == kind)
    }

    pub(crate) fn note(&mut self, kind: NoteKind, line: Option<usize>, message: impl fmt::Display) {
        self.notes.push(Note {
            kind,
            count: 1,
            line,
            message: message.to_string(),
        });
    }

    pub(crate) fn note_similar(&mut self, names: &NodeNames) {
        let pairs = similar_names(names);
        let examples: Vec<String> = pairs
            .iter()
            .take(3)
            .map(|(a, b)| format!("{} and {}", quote(a), quote(b)))
            .collect();
        let message = format!(
            "pair(s) of names look alike but were kept apart: {}",
            examples.join("; ")
        );
        self.tally(
            NoteKind::SimilarNames,
            Tally {
                count: pairs.len(),
                line: None,
            },
            &message,
        );
    }

    /// Notes that the first `count` of `rows` stand above the header.
    pub(crate) fn note_titles(&mut self, count: usize, rows: &[Record<'_>]) {
        self.tally(
            NoteKind::SkippedLines,
            Tally {
                count,
                line: rows.first().map(|row| row.line),
            },
            "row(s) above the header were skipped",
        );
    }

    /// Notes the lines among the rows that were no data.
    pub(crate) fn note_skipped(&mut self, headers: Tally, comments: Tally) {
        self.tally(
            NoteKind::SkippedLines,
            headers,
            "repeat(s) of the header were skipped",
        );
        self.tally(
            NoteKind::SkippedLines,
            comments,
            "comment(s) among the rows were skipped; quote a name that starts with % or \"# \"",
        );
    }

    /// Notes what was counted, if anything was. The message follows the count.
    pub(crate) fn tally(&mut self, kind: NoteKind, tally: Tally, message: &str) {
        if let Tally {
            count: count @ 1..,
            line,
        } = tally
        {
            self.notes.push(Note {
                kind,
                count,
                line,
                message: format!("{count} {message}"),
            });
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format = match self.format {
            Format::Table => "table",
            Format::Konect => "KONECT table",
            Format::LabelledMatrix => "labelled matrix",
            Format::MatrixMarket => "Matrix Market file",
            Format::Metis => "METIS file",
            Format::Facts => "facts",
        };
        write!(f, "{}: {format}, {} rows", self.file, self.rows)?;
        self.layout
            .iter()
            .try_for_each(|fact| write!(f, "\n  {fact}"))?;
        for note in &self.notes {
            let line = note
                .line
                .map(|line| format!(" (from line {line})"))
                .unwrap_or_default();
            write!(f, "\n  note: {}{line}", note.message)?;
        }
        Ok(())
    }
}

/// How often something occurred, and on which line first.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) count: usize,
    pub(crate) line: Option<usize>,
}

impl Tally {
    pub(crate) fn add(&mut self, line: usize) {
        self.merge(Self {
            count: 1,
            line: Some(line),
        });
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.line = self.line.into_iter().chain(other.line).min();
    }
}
