//! The flags that say how to read a file.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use partita::io::{Column, Delimiter, Format, Header, Reader};

#[derive(Args, Debug)]
#[command(next_help_heading = "Reading (each is worked out unless given)")]
pub(crate) struct Reading {
    /// A table whose first column names further nodes, which need not have an edge
    #[arg(long, value_name = "FILE")]
    nodes: Option<PathBuf>,
    /// The format of the files
    #[arg(long)]
    format: Option<FormatName>,
    /// One character, "tab" or "blanks"
    #[arg(long, value_parser = delimiter)]
    delimiter: Option<Delimiter>,
    /// Whether the first row names the columns
    #[arg(long)]
    header: Option<Answer>,
    /// Ignore this many lines at the top
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// The decimal mark
    #[arg(long, value_parser = [".", ","])]
    decimal: Option<String>,
    /// Such as windows-1252 [default: utf-8]
    #[arg(long)]
    encoding: Option<String>,
    /// The column of each edge's first end, by name or by position from 1
    #[arg(long, value_name = "COLUMN", value_parser = column, requires = "target")]
    source: Option<Column>,
    /// The column of each edge's second end
    #[arg(long, value_name = "COLUMN", value_parser = column, requires = "source")]
    target: Option<Column>,
    /// The column of the weights, or "none"
    #[arg(long, value_name = "COLUMN", value_parser = column)]
    weight: Option<Column>,
    /// The column that names the views, or "none"
    #[arg(long, value_name = "COLUMN", value_parser = column)]
    view: Option<Column>,
    /// Drop edges whose weight is not a number
    #[arg(long)]
    skip_bad_weights: bool,
    /// Keep edges from a node to itself
    #[arg(long)]
    keep_self_loops: bool,
    /// The most bytes in one unpacked file [default: 4 GiB]
    #[arg(long, value_name = "N")]
    max_bytes: Option<u64>,
    /// How many nodes a Matrix Market file may declare beyond 100 an entry [default: 1000000]
    #[arg(long, value_name = "N")]
    max_isolated: Option<u64>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum FormatName {
    Table,
    Konect,
    Matrix,
    Mtx,
    Metis,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Answer {
    Yes,
    No,
}

fn delimiter(text: &str) -> Result<Delimiter, &'static str> {
    match text.as_bytes() {
        b"blanks" | b" " => Ok(Delimiter::Blanks),
        b"tab" | b"\\t" => Ok(Delimiter::Byte(b'\t')),
        &[byte] => Ok(Delimiter::Byte(byte)),
        _ => Err("expected one ASCII character, \"tab\" or \"blanks\""),
    }
}

fn column(text: &str) -> Result<Column, std::convert::Infallible> {
    Ok(if text == "none" {
        Column::None
    } else {
        text.parse().map_or_else(|_| text.into(), Column::Position)
    })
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

impl Reading {
    pub(crate) fn reader(&self) -> Reader {
        let format = self.format.map(|name| match name {
            FormatName::Table => Format::Table,
            FormatName::Konect => Format::Konect,
            FormatName::Matrix => Format::LabelledMatrix,
            FormatName::Mtx => Format::MatrixMarket,
            FormatName::Metis => Format::Metis,
        });
        let header = self.header.map(|answer| match answer {
            Answer::Yes => Header::Present,
            Answer::No => Header::Absent,
        });
        Reader::new()
            .given(self.nodes.clone(), Reader::nodes)
            .given(format, Reader::format)
            .given(self.delimiter, Reader::delimiter)
            .given(header, Reader::header)
            .given(self.skip_rows, Reader::skip_rows)
            .given(
                self.decimal.as_ref().and_then(|mark| mark.chars().next()),
                Reader::decimal,
            )
            .given(self.encoding.clone(), Reader::encoding)
            .given(self.source.clone(), Reader::source)
            .given(self.target.clone(), Reader::target)
            .given(self.weight.clone(), Reader::weight)
            .given(self.view.clone(), Reader::view)
            .flagged(self.skip_bad_weights, Reader::skip_bad_weights)
            .flagged(self.keep_self_loops, Reader::keep_self_loops)
            .given(self.max_bytes, Reader::max_bytes)
            .given(self.max_isolated, Reader::max_isolated)
    }
}
