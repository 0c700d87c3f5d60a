//! The flags that say how to read a file.

use std::path::PathBuf;

use clap::Args;
use partita::io::{Column, Delimiter, Format, Header, Reader};

use crate::options::{Optional, one_of};

const READING: &str = "Reading (each is worked out unless given)";

/// For any table.
#[derive(Args, Debug)]
#[command(next_help_heading = READING)]
pub(crate) struct Text {
    /// A table whose first column names further nodes, which need not have an edge
    #[arg(long, value_name = "FILE")]
    nodes: Option<PathBuf>,
    /// One character, "tab" or "blanks"
    #[arg(long, value_parser = delimiter)]
    delimiter: Option<Delimiter>,
    /// The decimal mark
    #[arg(long, value_parser = one_of(&[(".", '.'), (",", ',')]))]
    decimal: Option<char>,
    /// Such as windows-1252 [default: utf-8]
    #[arg(long)]
    encoding: Option<String>,
    /// The most bytes in one unpacked file [default: 4 GiB]
    #[arg(long, value_name = "N")]
    max_bytes: Option<u64>,
}

const FORMATS: &[(&str, Format)] = &[
    ("table", Format::Table),
    ("konect", Format::Konect),
    ("matrix", Format::LabelledMatrix),
    ("mtx", Format::MatrixMarket),
    ("metis", Format::Metis),
];

/// For graph files.
#[derive(Args, Debug)]
#[command(next_help_heading = READING)]
pub(crate) struct Reading {
    /// The format of the files
    #[arg(long, value_parser = one_of(FORMATS))]
    format: Option<Format>,
    /// Whether the first row names the columns
    #[arg(long, value_parser = one_of(&[("yes", Header::Present), ("no", Header::Absent)]))]
    header: Option<Header>,
    /// Ignore this many lines at the top
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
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
    /// How many nodes a Matrix Market file may declare beyond 100 an entry [default: 1000000]
    #[arg(long, value_name = "N")]
    max_isolated: Option<u64>,
    #[command(flatten)]
    text: Text,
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

impl Text {
    pub(crate) fn reader(self) -> Reader {
        Reader::new()
            .given(self.nodes, Reader::nodes)
            .given(self.delimiter, Reader::delimiter)
            .given(self.decimal, Reader::decimal)
            .given(self.encoding, Reader::encoding)
            .given(self.max_bytes, Reader::max_bytes)
    }
}

impl Reading {
    pub(crate) fn reader(self) -> Reader {
        self.text
            .reader()
            .given(self.format, Reader::format)
            .given(self.header, Reader::header)
            .given(self.skip_rows, Reader::skip_rows)
            .given(self.source, Reader::source)
            .given(self.target, Reader::target)
            .given(self.weight, Reader::weight)
            .given(self.view, Reader::view)
            .flagged(self.skip_bad_weights, Reader::skip_bad_weights)
            .flagged(self.keep_self_loops, Reader::keep_self_loops)
            .given(self.max_isolated, Reader::max_isolated)
    }
}
