//! From a file's bytes to its text.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use flate2::read::MultiGzDecoder;
use rayon::prelude::*;

use crate::Reader;
use crate::error::{ErrorKind, Result, quote};

/// Bytes of a file that one thread reads at a time.
const PART: usize = 4 << 20;

/// Something to read: any path, or a named stream. A name that ends in `.gz` is unpacked.
pub struct Source<'a> {
    name: String,
    stream: std::io::Result<Box<dyn Read + 'a>>,
    /// The path and the size, if it is a file.
    file: Option<(PathBuf, u64)>,
}

impl<'a> Source<'a> {
    /// A stream. The `name` stands in messages, and its ending counts as a file's would.
    pub fn stream(name: impl Into<String>, stream: impl Read + 'a) -> Self {
        Self {
            name: name.into(),
            stream: Ok(Box::new(stream)),
            file: None,
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The name without folders, `.gz` and extension, and that extension in lower case.
    pub(crate) fn stem_and_extension(&self) -> (String, String) {
        let path = Path::new(&self.name[..self.name.len() - if self.is_packed() { 3 } else { 0 }]);
        let part = |part: Option<&std::ffi::OsStr>| {
            part.unwrap_or_default().to_string_lossy().into_owned()
        };
        (
            part(path.file_stem()),
            part(path.extension()).to_lowercase(),
        )
    }

    fn is_packed(&self) -> bool {
        self.name.to_ascii_lowercase().ends_with(".gz")
    }

    /// Returns the text after the skipped rows, which become blank lines. All lines end in LF.
    pub(crate) fn read(self, reader: &Reader) -> Result<String> {
        let label = &reader.encoding;
        let encoding = Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            ErrorKind::Encoding.because(format_args!("the `encoding` {} is unknown", quote(label)))
        })?;
        let bytes = self.bytes(reader.max_bytes)?;
        refuse_other_formats(&bytes)?;
        let (mut text, used, malformed) = match String::from_utf8(bytes) {
            // The usual case, which needs no copy.
            Ok(text) if encoding == encoding_rs::UTF_8 && !text.starts_with('\u{FEFF}') => {
                (text, encoding, false)
            }
            other => {
                let bytes = other.map_or_else(|error| error.into_bytes(), String::into_bytes);
                let (text, used, malformed) = encoding.decode(&bytes);
                (text.into_owned(), used, malformed)
            }
        };
        if text
            .as_bytes()
            .par_chunks(PART)
            .any(|part| memchr::memchr(b'\r', part).is_some())
        {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        if malformed {
            let line = text
                .split('\n')
                .position(|line| line.contains('\u{FFFD}'))
                .unwrap_or(0)
                + 1;
            let cure = "name its `encoding`, which for a file from Excel or Windows is usually windows-1252";
            return Err(ErrorKind::Encoding.at(
                line,
                format_args!("the text is not {}; {cure}", used.name()),
            ));
        }
        let skipped: Vec<usize> = text
            .split_inclusive('\n')
            .take(reader.skip_rows)
            .map(str::len)
            .collect();
        text.replace_range(..skipped.iter().sum::<usize>(), &"\n".repeat(skipped.len()));
        Ok(text)
    }

    fn bytes(self, limit: u64) -> Result<Vec<u8>> {
        let too_large = || {
            ErrorKind::TooLarge.because(format_args!(
                "it is over the limit of {limit} bytes; raise `max_bytes`"
            ))
        };
        let packed = self.is_packed();
        let stream = self.stream.map_err(|error| ErrorKind::Io.because(error))?;
        match &self.file {
            Some((_, size)) if *size > limit => return Err(too_large()),
            Some((path, size)) if *size > PART as u64 && !packed => {
                return read_in_parts(path, *size as usize)
                    .map_err(|error| ErrorKind::Io.because(error));
            }
            _ => {}
        }
        let stream = if packed {
            Box::new(MultiGzDecoder::new(stream))
        } else {
            stream
        };
        let mut bytes = Vec::new();
        let context = if packed {
            "the gzip data is cut short or damaged: "
        } else {
            ""
        };
        let read = stream.take(limit.saturating_add(1)).read_to_end(&mut bytes);
        read.map_err(|error| ErrorKind::Io.because(format_args!("{context}{error}")))?;
        if bytes.len() as u64 > limit {
            Err(too_large())
        } else {
            Ok(bytes)
        }
    }
}

/// Copying a large file into fresh memory takes as long as parsing it, so threads share that too.
fn read_in_parts(path: &Path, size: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = partita_core::toolkit::zeroed(size);
    bytes
        .par_chunks_mut(PART)
        .enumerate()
        .try_for_each(|(at, part)| {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start((at * PART) as u64))?;
            file.read_exact(part)
        })?;
    Ok(bytes)
}

impl<P: AsRef<Path>> From<P> for Source<'_> {
    fn from(path: P) -> Self {
        let file = File::open(&path);
        let size = std::fs::metadata(&path).map_or(0, |metadata| metadata.len());
        Self {
            name: path.as_ref().display().to_string(),
            stream: file.map(|file| Box::new(file) as _),
            file: Some((path.as_ref().to_owned(), size)),
        }
    }
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name).finish()
    }
}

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

fn refuse_other_formats(bytes: &[u8]) -> Result<()> {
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
