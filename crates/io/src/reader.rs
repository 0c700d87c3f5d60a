//! The options of reading.

use crate::{Delimiter, Format};

/// Reads graphs and tables from files, as people and programs really save them.
///
/// It works out the format, the delimiter, the header and the roles of the columns, and says in a
/// [`Report`](crate::Report) what it found. Where a file can be read in two ways it does not
/// choose: the error names the line, and the option here that settles it.
///
/// ```
/// use partita_io::{Reader, Source};
///
/// let text = "Survey 2024\nFrom;To;Weight\nAna;Bo;1,5\nBo;Cy;2\n";
/// let data = Reader::new().graph(Source::stream("survey.csv", text.as_bytes()))?;
/// assert_eq!(data.graph.degrees(), [1.5, 3.5, 2.0]);
/// assert_eq!(data.names.name(1), Some("Bo"));
/// # Ok::<(), partita_io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reader {
    pub(crate) format: Option<Format>,
    pub(crate) delimiter: Option<Delimiter>,
    pub(crate) header: Option<Header>,
    pub(crate) skip_rows: usize,
    pub(crate) decimal: Option<char>,
    pub(crate) encoding: String,
    pub(crate) skip_bad_weights: bool,
    pub(crate) keep_self_loops: bool,
    pub(crate) source: Option<Column>,
    pub(crate) target: Option<Column>,
    pub(crate) weight: Option<Column>,
    pub(crate) view: Option<Column>,
    pub(crate) nodes: Option<std::path::PathBuf>,
    pub(crate) root_type: Option<String>,
    pub(crate) max_bytes: u64,
    pub(crate) max_isolated: u64,
}

/// Whether a table's first row names its columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    /// It does.
    Present,
    /// It is data.
    Absent,
}

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    /// By its name, which implies a header. Case, blanks and punctuation do not matter.
    Name(String),
    /// By its position, counted from 1.
    Position(usize),
    /// No column: the table has no weights, or no views.
    None,
}

impl From<&str> for Column {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<usize> for Column {
    fn from(position: usize) -> Self {
        Self::Position(position)
    }
}

impl Default for Reader {
    fn default() -> Self {
        Self::new()
    }
}

impl Reader {
    /// A reader that works everything out by itself.
    pub fn new() -> Self {
        Self {
            format: None,
            delimiter: None,
            header: None,
            skip_rows: 0,
            decimal: None,
            encoding: "utf-8".to_owned(),
            skip_bad_weights: false,
            keep_self_loops: false,
            source: None,
            target: None,
            weight: None,
            view: None,
            nodes: None,
            root_type: None,
            max_bytes: 4 << 30,
            max_isolated: 1_000_000,
        }
    }

    /// The format of graph files.
    pub fn format(self, format: Format) -> Self {
        Self {
            format: Some(format),
            ..self
        }
    }

    /// What separates the fields.
    pub fn delimiter(self, delimiter: Delimiter) -> Self {
        Self {
            delimiter: Some(delimiter),
            ..self
        }
    }

    /// Whether the first row is a header.
    pub fn header(self, header: Header) -> Self {
        Self {
            header: Some(header),
            ..self
        }
    }

    /// Ignores this many lines at the top.
    pub fn skip_rows(self, skip_rows: usize) -> Self {
        Self { skip_rows, ..self }
    }

    /// The decimal mark, `'.'` or `','`. By default only tables with semicolons may use commas.
    pub fn decimal(self, mark: char) -> Self {
        Self {
            decimal: Some(mark),
            ..self
        }
    }

    /// The encoding, by its usual label, such as `windows-1252`. Default: UTF-8. A byte-order mark
    /// overrides it.
    pub fn encoding(self, label: impl Into<String>) -> Self {
        Self {
            encoding: label.into(),
            ..self
        }
    }

    /// Drops edges whose weight is not a number, and keeps their nodes.
    pub fn skip_bad_weights(self) -> Self {
        Self {
            skip_bad_weights: true,
            ..self
        }
    }

    /// Keeps edges from a node to itself.
    pub fn keep_self_loops(self) -> Self {
        Self {
            keep_self_loops: true,
            ..self
        }
    }

    /// The column of each edge's first end. With both ends given, no other role is guessed.
    pub fn source(self, column: impl Into<Column>) -> Self {
        Self {
            source: Some(column.into()),
            ..self
        }
    }

    /// The column of each edge's second end.
    pub fn target(self, column: impl Into<Column>) -> Self {
        Self {
            target: Some(column.into()),
            ..self
        }
    }

    /// The column of the weights.
    pub fn weight(self, column: impl Into<Column>) -> Self {
        Self {
            weight: Some(column.into()),
            ..self
        }
    }

    /// The column that names each edge's view.
    pub fn view(self, column: impl Into<Column>) -> Self {
        Self {
            view: Some(column.into()),
            ..self
        }
    }

    /// A table whose first column names further nodes, which need not have an edge. For bipartite
    /// and star graphs they are rows.
    pub fn nodes(self, path: impl Into<std::path::PathBuf>) -> Self {
        Self {
            nodes: Some(path.into()),
            ..self
        }
    }

    /// Forgets the table of [`nodes`](Self::nodes), to read other files in the same way.
    pub fn without_nodes(self) -> Self {
        Self {
            nodes: None,
            ..self
        }
    }

    /// The type of entity to cluster in relational data. Default: the schema's `target` or, in a
    /// facts file, the type that the most predicates speak of.
    pub fn root_type(self, name: impl Into<String>) -> Self {
        Self {
            root_type: Some(name.into()),
            ..self
        }
    }

    /// The most bytes that a file may hold once unpacked. Default: 4 GiB.
    pub fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    /// How many nodes a Matrix Market file may declare beyond 100 for each entry. Default: a
    /// million.
    pub fn max_isolated(self, max_isolated: u64) -> Self {
        Self {
            max_isolated,
            ..self
        }
    }

    /// The options that also suit the tables beside a graph file.
    pub(crate) fn for_side_tables(&self) -> Self {
        Self {
            encoding: self.encoding.clone(),
            max_bytes: self.max_bytes,
            ..Self::new()
        }
    }
}
