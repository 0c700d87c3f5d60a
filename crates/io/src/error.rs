//! Why a file was refused.

use std::fmt;

/// A result whose error is a file's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file could not be read or written. The message says what to change.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}{message}", place(file, *line))]
#[non_exhaustive]
pub struct Error {
    /// What went wrong.
    pub kind: ErrorKind,
    /// The file's name.
    pub file: String,
    /// The physical line, counted from 1.
    pub line: Option<usize>,
    /// The cause and the cure. Options of the [`Reader`](crate::Reader) stand in backticks.
    pub message: String,
}

fn place(file: &str, line: Option<usize>) -> String {
    match line {
        Some(line) => format!("{file}, line {line}: "),
        None if file.is_empty() => String::new(),
        None => format!("{file}: "),
    }
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system could not read, unpack or write the file.
    Io,
    /// The bytes are not text in the chosen encoding.
    Encoding,
    /// The format is one that partita does not read.
    Unsupported,
    /// There is no data.
    Empty,
    /// The file can be read in several ways, and an option must choose.
    Ambiguous,
    /// A column that was asked for does not exist.
    MissingColumn,
    /// A row has the wrong shape.
    BadRow,
    /// A name is empty, repeated or holds a control character.
    BadName,
    /// A number is missing, malformed or not finite.
    BadNumber,
    /// An index is outside the declared size.
    BadIndex,
    /// A weight is negative in a graph that is not signed.
    Negative,
    /// The file holds another kind of graph than was asked for.
    WrongKind,
    /// An edge is listed at only one of its ends.
    Asymmetric,
    /// A declared count is not the one found.
    Count,
    /// The file, or a size that it declares, is over a limit.
    TooLarge,
    /// A schema, or the declarations of a facts file, is malformed.
    Schema,
    /// The data was read, but is not valid as a whole.
    Invalid,
}

impl ErrorKind {
    /// An error about a whole file, whose name [`Error::in_file`] adds.
    pub(crate) fn because(self, message: impl fmt::Display) -> Error {
        Error {
            kind: self,
            file: String::new(),
            line: None,
            message: message.to_string(),
        }
    }

    /// An error about one line.
    pub(crate) fn at(self, line: usize, message: impl fmt::Display) -> Error {
        Error {
            line: Some(line),
            ..self.because(message)
        }
    }
}

impl Error {
    /// Names the file, unless one is named already.
    pub(crate) fn in_file(self, file: impl fmt::Display) -> Self {
        if self.file.is_empty() {
            Self {
                file: file.to_string(),
                ..self
            }
        } else {
            self
        }
    }
}

impl From<partita_core::Error> for Error {
    fn from(error: partita_core::Error) -> Self {
        ErrorKind::Invalid.because(error)
    }
}

/// Quotes at most 80 characters of input, with control characters escaped.
pub(crate) fn quote(text: &str) -> String {
    let escape = |c: char| {
        if c.is_control() {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    let shown: String = text.chars().take(80).map(escape).collect();
    format!(
        "\"{shown}{}\"",
        if text.chars().nth(80).is_some() {
            "…"
        } else {
            ""
        }
    )
}
