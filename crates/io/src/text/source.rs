//! From a file's bytes to its text.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use flate2::read::MultiGzDecoder;
use memmap2::Mmap;

use super::foreign::refuse_other_formats;
use crate::error::{ErrorKind, Result, quote};
use crate::{Delimiter, Reader};

/// Larger files are mapped into memory, since copying them would take a third of the time.
const LARGE: u64 = 8 << 20;

/// Something to read: any path, or a named stream. A name that ends in `.gz` is unpacked.
///
/// A file over 8 MiB is mapped into memory, and must not be changed while it is being read.
pub struct Source<'a> {
    name: String,
    origin: Origin<'a>,
}

enum Origin<'a> {
    Path(PathBuf),
    Stream(Box<dyn Read + 'a>),
}

impl<'a> Source<'a> {
    /// A stream. The `name` stands in messages, and its ending counts as a file's would.
    pub fn stream(name: impl Into<String>, stream: impl Read + 'a) -> Self {
        Self {
            name: name.into(),
            origin: Origin::Stream(Box::new(stream)),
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

    /// Hands `parse` the text, in which all lines end in LF and the skipped rows are blank. Any error
    /// names this source.
    pub(crate) fn read<T>(
        self,
        reader: &Reader,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        let name = self.name.clone();
        let parsed = self
            .bytes(reader.max_bytes)
            .and_then(|bytes| parse(&decode(&bytes, reader)?));
        parsed.map_err(|error| error.in_file(name))
    }

    fn bytes(self, limit: u64) -> Result<Box<dyn Deref<Target = [u8]>>> {
        let too_large = || {
            ErrorKind::TooLarge.because(format_args!(
                "it is over the limit of {limit} bytes; raise `max_bytes`"
            ))
        };
        let (packed, failed) = (self.is_packed(), |error| ErrorKind::Io.because(error));
        let stream = match self.origin {
            Origin::Stream(stream) => stream,
            Origin::Path(path) => {
                let file = File::open(path).map_err(failed)?;
                match file.metadata().map_err(failed)?.len() {
                    size if size > limit => return Err(too_large()),
                    // SAFETY: the map is only read, and `Source` asks that the file be left alone meanwhile.
                    #[allow(unsafe_code)]
                    size if size > LARGE && !packed => {
                        return Ok(Box::new(unsafe { Mmap::map(&file) }.map_err(failed)?));
                    }
                    _ => Box::new(file),
                }
            }
        };
        let stream = if packed {
            Box::new(MultiGzDecoder::new(stream))
        } else {
            stream
        };
        let (mut bytes, context) = (
            Vec::new(),
            if packed {
                "the gzip data is cut short or damaged: "
            } else {
                ""
            },
        );
        let read = stream.take(limit.saturating_add(1)).read_to_end(&mut bytes);
        read.map_err(|error| ErrorKind::Io.because(format_args!("{context}{error}")))?;
        if bytes.len() as u64 > limit {
            Err(too_large())
        } else {
            Ok(Box::new(bytes))
        }
    }
}

fn decode<'a>(bytes: &'a [u8], reader: &Reader) -> Result<Cow<'a, str>> {
    if let Some(Delimiter::Byte(byte)) = reader.delimiter
        && (!byte.is_ascii() || byte.is_ascii_alphanumeric() || byte == b'"')
    {
        return Err(ErrorKind::Unsupported.because(
            "the `delimiter` must be an ASCII character other than a letter, a digit or a quote",
        ));
    }
    let label = &reader.encoding;
    let encoding = Encoding::for_label(label.as_bytes()).ok_or_else(|| {
        ErrorKind::Encoding.because(format_args!("the `encoding` {} is unknown", quote(label)))
    })?;
    refuse_other_formats(bytes)?;
    let ((mut text, used, malformed), has_returns) = rayon::join(
        || encoding.decode(bytes),
        || memchr::memchr(b'\r', bytes).is_some(),
    );
    if has_returns {
        text = with_plain_line_ends(&text).into();
    }
    if malformed {
        let line = text
            .split('\n')
            .position(|line| line.contains('\u{FFFD}'))
            .unwrap_or(0)
            + 1;
        let cure =
            "name its `encoding`, which for a file from Excel or Windows is usually windows-1252";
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
    if !skipped.is_empty() {
        text.to_mut()
            .replace_range(..skipped.iter().sum::<usize>(), &"\n".repeat(skipped.len()));
    }
    Ok(text)
}

fn with_plain_line_ends(text: &str) -> String {
    let (mut plain, mut start) = (String::with_capacity(text.len()), 0);
    for end in memchr::memchr_iter(b'\r', text.as_bytes()) {
        plain += &text[start..end];
        start = end + 1;
        if !text[start..].starts_with('\n') {
            plain.push('\n');
        }
    }
    plain + &text[start..]
}

impl<P: AsRef<Path>> From<P> for Source<'_> {
    fn from(path: P) -> Self {
        Self {
            name: path.as_ref().display().to_string(),
            origin: Origin::Path(path.as_ref().to_owned()),
        }
    }
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name).finish()
    }
}
