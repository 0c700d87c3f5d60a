//! Recognising the formats that partita does not read, so as to refuse them by name.

use crate::error::{ErrorKind, Result};

/// How files of other formats begin.
const OPENINGS: [(&[u8], &str); 16] = [
    (b"PK\x03\x04", "a zip archive, such as xlsx or npz"),
    (b"\xD0\xCF\x11\xE0", "an xls workbook"),
    (b"\x1F\x8B", "gzip data without .gz in its name"),
    (b"MATLAB 5", "a MATLAB file"),
    (b"MATLAB 7", "a MATLAB file"),
    (b"\x93NUMPY", "a NumPy array"),
    (b"<?xml", "XML"),
    (b"<graphml", "GraphML, which is XML"),
    (b"<gexf", "GEXF, which is XML"),
    (b"<!DOCTYPE", "a web page"),
    (b"<html", "a web page"),
    (b"{\"", "JSON"),
    (b"[{", "JSON"),
    (b"[[", "JSON"),
    (b"version https://git-lfs", "a Git LFS pointer"),
    (b"PAR1", "a Parquet file"),
];

/// Lines near the top that give other formats away.
const LINES: [(&str, &str); 8] = [
    ("graph [", "GML"),
    ("graph", "GML"),
    ("{", "JSON"),
    ("[", "JSON"),
    ("#TYPE", "a sectioned mpx file"),
    ("#LAYERS", "a sectioned mpx file"),
    ("#ACTORS", "a sectioned mpx file"),
    ("#EDGES", "a sectioned mpx file"),
];

pub(super) fn refuse_other_formats(bytes: &[u8]) -> Result<()> {
    let top = &bytes[..bytes.len().min(4096)];
    let top = top
        .strip_prefix(b"\xEF\xBB\xBF")
        .unwrap_or(top)
        .trim_ascii_start();
    let by_line = |line: &str| {
        let pajek = line
            .to_lowercase()
            .starts_with("*vertices")
            .then_some("a Pajek file");
        LINES
            .iter()
            .find(|known| line.trim() == known.0)
            .map(|known| known.1)
            .or(pajek)
    };
    let by_opening = OPENINGS
        .iter()
        .find(|known| top.starts_with(known.0))
        .map(|known| known.1);
    match by_opening.or_else(|| {
        String::from_utf8_lossy(top)
            .lines()
            .take(20)
            .find_map(by_line)
    }) {
        Some(format) => Err(ErrorKind::Unsupported.because(format_args!(
            "this is {format}, which partita does not read; export an edge list as CSV"
        ))),
        None => Ok(()),
    }
}
