//! Splitting a table into records and fields.
//!
//! The csv crate cannot split at runs of blanks, keeps a quote after `, ` as text, and lets an
//! unclosed quote swallow the rest of the file. One splitter here serves every dialect.

use std::borrow::Cow;
use std::fmt;

use unicode_normalization::UnicodeNormalization;

use super::is_number;
use crate::error::{ErrorKind, Result};
use crate::report::Tally;

/// Bytes of text in one piece of parallel work.
const PIECE: usize = 4 << 20;

/// How many rows of titles may stand above a header.
pub(crate) const TITLE_ROWS: usize = 20;

/// What separates the fields of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delimiter {
    /// Runs of spaces and tabs.
    Blanks,
    /// One ASCII character.
    Byte(u8),
}

impl Delimiter {
    /// Makes each line one field.
    pub(crate) const NONE: Self = Self::Byte(b'\n');
}

impl fmt::Display for Delimiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Blanks => f.write_str("blanks"),
            Self::NONE => f.write_str("line ends"),
            Self::Byte(b'\t') => f.write_str("tabs"),
            Self::Byte(byte) => write!(f, "'{}'", byte.escape_ascii()),
        }
    }
}

/// A row with its fields cleaned.
#[derive(Clone, Debug)]
pub(crate) struct Record<'a> {
    pub(crate) line: usize,
    pub(crate) fields: Vec<Cow<'a, str>>,
}

impl Record<'_> {
    /// The number of fields, without empty ones at the end.
    pub(crate) fn width(&self) -> usize {
        self.fields
            .iter()
            .rposition(|field| !field.is_empty())
            .map_or(0, |last| last + 1)
    }

    /// A field; empty if the row is shorter.
    pub(crate) fn field(&self, column: usize) -> &str {
        self.fields.get(column).map_or("", |field| field)
    }
}

/// The rows of a table, without comments, blank lines and rows of empty fields.
#[derive(Clone, Debug)]
pub(crate) struct Records<'a> {
    rest: &'a str,
    /// The line on which `rest` starts.
    line: usize,
    delimiter: Delimiter,
    /// The comments that were passed since the last call of [`Self::take_comments`].
    comments: Tally,
}

impl<'a> Records<'a> {
    pub(crate) fn new(text: &'a str, delimiter: Delimiter) -> Self {
        let (rest, line) = declared_delimiter(text).map_or((text, 1), |(_, rest)| (rest, 2));
        Self {
            rest,
            line,
            delimiter,
            comments: Tally::default(),
        }
    }

    /// The comments that were passed since the last call. Among the rows, one may be meant as data.
    pub(crate) fn take_comments(&mut self) -> Tally {
        std::mem::take(&mut self.comments)
    }

    /// Cuts the remaining rows into pieces for several threads, unless a quote may span lines.
    pub(crate) fn pieces(mut self) -> Vec<Self> {
        let mut pieces = Vec::new();
        while let Some(ahead) = self.rest.as_bytes().get(PIECE..)
            && let Some(end) = memchr::memchr(b'\n', ahead)
        {
            let (piece, rest) = self.rest.split_at(PIECE + end + 1);
            if memchr::memchr(b'"', piece.as_bytes()).is_some()
                && piece.lines().any(|line| line.matches('"').count() % 2 == 1)
            {
                break;
            }
            pieces.push(Self {
                rest: piece,
                ..self
            });
            self.line += memchr::memchr_iter(b'\n', piece.as_bytes()).count();
            self.rest = rest;
        }
        pieces.push(self);
        pieces
    }

    /// Passes the comments and blank lines before the next row.
    pub(crate) fn skip_comments(&mut self) {
        while let Some((first, rest)) = self.rest.split_once('\n')
            && (first.trim().is_empty() || comment(first).is_some())
        {
            (self.rest, self.line) = (rest, self.line + 1);
        }
    }

    /// At least the number of rows that are left.
    pub(crate) fn line_count(&self) -> usize {
        memchr::memchr_iter(b'\n', self.rest.as_bytes()).count() + 1
    }

    /// Writes the next row's fields as they stand, quotes included, and returns its line.
    #[inline]
    pub(crate) fn next_raw(&mut self, fields: &mut Vec<&'a str>) -> Result<Option<usize>> {
        while let Some(&first) = self.rest.as_bytes().first() {
            let line = self.line;
            if !first.is_ascii_digit() && comment(self.rest).is_some() {
                self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
                self.comments.add(line);
                self.line += 1;
                continue;
            }
            self.split(fields)?;
            if first.is_ascii_digit() || fields.iter().any(|field| !clean(field).is_empty()) {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    #[inline]
    fn split(&mut self, fields: &mut Vec<&'a str>) -> Result<()> {
        let (text, bytes) = (self.rest, self.rest.as_bytes());
        let (blanks, ends) = match self.delimiter {
            Delimiter::Blanks => (true, [b' ', b'\t']),
            Delimiter::Byte(byte) => (false, [byte; 2]),
        };
        let is_padding = |byte: u8| (byte == b' ' || byte == b'\t') && (blanks || byte != ends[0]);
        let is_end = |byte: u8| byte == ends[0] || byte == ends[1] || byte == b'\n';
        let skip = |mut at: usize, passes: &dyn Fn(u8) -> bool| {
            while at < bytes.len() && passes(bytes[at]) {
                at += 1;
            }
            at
        };
        fields.clear();
        let mut at = 0;
        loop {
            at = skip(at, &is_padding);
            let start = at;
            if bytes.get(at) == Some(&b'"') {
                at = closing_quote(bytes, at)
                    .ok_or_else(|| ErrorKind::BadRow.at(self.line, "a quote is never closed"))?;
                let lines = text[start..at].matches('\n').count();
                if lines > 0
                    && !(blanks
                        || bytes
                            .get(skip(at, &is_padding))
                            .is_none_or(|&byte| is_end(byte)))
                {
                    return Err(ErrorKind::BadRow
                        .at(self.line, "a quote is not closed before the next one opens"));
                }
                self.line += lines;
            }
            while at < bytes.len() && !is_end(bytes[at]) {
                at += 1;
            }
            if !(blanks && at == start) {
                fields.push(&text[start..at]);
            }
            if bytes.get(at).is_none_or(|&byte| byte == b'\n') {
                self.rest = text.get(at + 1..).unwrap_or("");
                self.line += 1;
                return Ok(());
            }
            at += 1;
        }
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut fields = Vec::new();
        let line = self
            .next_raw(&mut fields)
            .inspect_err(|_| self.rest = "")
            .transpose()?;
        Some(line.map(|line| Record {
            line,
            fields: fields.into_iter().map(clean).collect(),
        }))
    }
}

/// The position after the quote that closes the one at `open`. A doubled quote is text.
fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut at = open;
    while bytes.get(at) == Some(&b'"') {
        at += 2 + memchr::memchr(b'"', &bytes[at + 1..])?;
    }
    Some(at)
}

/// If `text` starts with a comment, what follows its mark. `#rust` is a name.
pub(crate) fn comment(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(' ');
    let hash = text
        .strip_prefix('#')
        .filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '#', '\n']));
    hash.or_else(|| text.strip_prefix('%'))
        .or_else(|| text.strip_prefix("```"))
}

/// A field's value: without quotes and padding, with plain spaces, in Unicode's composed form.
pub(crate) fn clean(raw: &str) -> Cow<'_, str> {
    fn trim(text: &str) -> &str {
        text.trim_matches(|c: char| {
            c.is_whitespace() || matches!(c, '\0' | '\u{FEFF}' | '\u{200B}')
        })
    }
    let text = trim(raw);
    let quoted = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    let text = quoted.map_or(text, trim);
    let text: Cow<'_, str> = if quoted.is_some() && text.contains('"') {
        text.replace("\"\"", "\"").into()
    } else {
        text.into()
    };
    if text.is_ascii() {
        text
    } else {
        text.nfc()
            .map(|c| if c == '\u{A0}' { ' ' } else { c })
            .collect()
    }
}

/// A column's name as it is compared: letters and digits only, in lower case.
pub(crate) fn fold(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// The column called exactly `name` or, failing that, the first that compares equal to it.
pub(crate) fn column_named(header: &[impl AsRef<str>], name: &str) -> Option<usize> {
    let (names, folded) = (|| header.iter().map(AsRef::as_ref), fold(name));
    names()
        .position(|other| other == name)
        .or_else(|| names().position(|other| fold(other) == folded))
}

/// Excel's first line `sep=;`, and the text after it.
fn declared_delimiter(text: &str) -> Option<(Delimiter, &str)> {
    let (first, rest) = text.split_once('\n')?;
    match first.trim_matches('"').strip_prefix("sep=")?.as_bytes() {
        &[byte] => Some((Delimiter::Byte(byte), rest)),
        _ => None,
    }
}

/// Judges the delimiter on the first 100 rows, and gives `otherwise` if none shows.
pub(crate) fn sniff_delimiter(text: &str, otherwise: Delimiter) -> Delimiter {
    if let Some((declared, _)) = declared_delimiter(text) {
        return declared;
    }
    let lines: Vec<&str> = text
        .lines()
        .filter(|line| !line.trim().is_empty() && comment(line).is_none())
        .take(100)
        .collect();
    let numeric = |lines: &[&str]| {
        let is_numbers = |line: &&str| {
            line.split_ascii_whitespace().nth(1).is_some()
                && line.split_ascii_whitespace().all(is_number)
        };
        (!lines.is_empty() && lines.iter().all(is_numbers)).then_some(Delimiter::Blanks)
    };
    let common = |byte: u8| {
        let holds = |line: &&&str| {
            line.split('"')
                .step_by(2)
                .any(|unquoted| unquoted.as_bytes().contains(&byte))
        };
        (2 * lines.iter().filter(holds).count() > lines.len()).then_some(Delimiter::Byte(byte))
    };
    // Numbers with decimal commas under a header of words are still split at blanks.
    let under_header = || numeric(lines.get(1..).unwrap_or_default());
    let found = numeric(&lines)
        .or_else(|| common(b'\t'))
        .or_else(|| common(b';'))
        .or_else(under_header);
    found
        .or_else(|| common(b','))
        .or_else(|| common(b'|'))
        .unwrap_or(otherwise)
}
