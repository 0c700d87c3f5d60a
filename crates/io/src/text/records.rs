//! Splitting a table into records and fields.
//!
//! The csv crate cannot split at runs of blanks, keeps a quote after `, ` as text, and lets an
//! unclosed quote swallow the rest of the file. One splitter here serves every dialect.

use std::borrow::Cow;

use foldhash::HashSet;
use rayon::prelude::*;
use wide::u8x16;

use super::clean;
use super::delimiter::{Delimiter, declared_delimiter};
use super::names::leading_integer;
use crate::error::{ErrorKind, Result};
use crate::report::Tally;

/// The fewest bytes of text in one piece of parallel work.
const LEAST_PIECE: usize = 1 << 20;
/// Each piece has a table of names of its own, so they are few.
const MAX_PIECES: usize = 8;

/// The bytes of a short row, one for each bit of a mask.
const WINDOW: usize = 32;

/// How many rows of titles may stand above a header.
pub(crate) const TITLE_ROWS: usize = 20;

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

/// The different values in some columns.
pub(crate) fn distinct<'a>(rows: &'a [Record<'_>], columns: &[usize]) -> HashSet<&'a str> {
    rows.iter()
        .flat_map(|row| columns.iter().map(|&column| row.field(column)))
        .collect()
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
        let (mut pieces, size) = (
            Vec::new(),
            LEAST_PIECE.max(self.rest.len() / rayon::current_num_threads().min(MAX_PIECES)),
        );
        while let Some(ahead) = self.rest.as_bytes().get(size..)
            && let Some(end) = memchr::memchr(b'\n', ahead)
        {
            let (piece, rest) = self.rest.split_at(size + end + 1);
            if quotes_span_lines(piece, self.delimiter) {
                break;
            }
            pieces.push(Self {
                rest: piece,
                ..self
            });
            self.line += line_ends(piece);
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
        line_ends(self.rest) + 1
    }

    /// Writes the next row's fields as they stand, quotes included, and returns its line.
    #[inline(always)]
    pub(crate) fn next_raw(&mut self, fields: &mut Vec<&'a str>) -> Result<Option<usize>> {
        while let Some(&first) = self.rest.as_bytes().first() {
            let line = self.line;
            if !first.is_ascii_digit() && comment(self.rest).is_some() {
                self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
                self.comments.add(line);
                self.line += 1;
                continue;
            }
            if !self.split_plain(fields) {
                self.split(fields)?;
            }
            if first.is_ascii_digit() || fields.iter().any(|field| !clean(field).is_empty()) {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// Takes the next row if it is short, and holds two small integers, and one further field just if
    /// there is `more`. Most large files have only such rows. Returns the fields and the line.
    #[inline(always)]
    pub(crate) fn next_numbered(&mut self, more: bool) -> Option<([u32; 2], &'a str, usize)> {
        let (text, (_, ends)) = (self.rest, self.ends());
        let window: &[u8; WINDOW + 8] = text.as_bytes().first_chunk()?;
        let halves = window.as_chunks::<16>().0;
        let places = |byte: u8| {
            let half = |at: usize| {
                u8x16::from_array(halves[at])
                    .simd_eq(u8x16::splat(byte))
                    .to_bitmask()
            };
            half(0) | half(1) << 16
        };
        let line_ends = places(b'\n');
        let in_line = line_ends ^ line_ends.wrapping_sub(1);
        let first = (places(ends[0]) | places(ends[1]) | places(b'"') | line_ends) & in_line;
        let second = first & first.wrapping_sub(1);
        let last = if more {
            second & second.wrapping_sub(1)
        } else {
            second
        };
        if last == 0 || last != line_ends & in_line {
            return None;
        }
        let [a, b, end] =
            [first, second, line_ends].map(|stops| stops.trailing_zeros() as usize % WINDOW);
        if window[a] == b'"' || window[b] == b'"' || end == b + 1 {
            return None;
        }
        let word =
            |at: usize| u64::from_le_bytes(*window[at..].first_chunk().expect("8 bytes are spare"));
        let pair = [
            leading_integer(word(0), a)?,
            leading_integer(word(a + 1), b - a - 1)?,
        ];
        let (line, further) = (self.line, text.get(b + 1..end).unwrap_or(""));
        (self.rest, self.line) = (&text[end + 1..], line + 1);
        Some((pair, further, line))
    }

    /// Whether fields are split at runs, and the bytes that end one.
    #[inline(always)]
    fn ends(&self) -> (bool, [u8; 2]) {
        match self.delimiter {
            Delimiter::Blanks => (true, *b" \t"),
            Delimiter::Byte(byte) => (false, [byte; 2]),
        }
    }

    /// Splits a line without quotes, 16 bytes at a time. Says `false` for any other, and near the end.
    #[inline(always)]
    fn split_plain(&mut self, fields: &mut Vec<&'a str>) -> bool {
        let (text, (blanks, ends), mut start) = (self.rest, self.ends(), 0);
        fields.clear();
        for (chunk, bytes) in text.as_bytes().as_chunks::<16>().0.iter().enumerate() {
            let places = |byte: u8| {
                u8x16::from_array(*bytes)
                    .simd_eq(u8x16::splat(byte))
                    .to_bitmask()
            };
            let line_ends = places(b'\n');
            let in_line = line_ends ^ line_ends.wrapping_sub(1);
            if places(b'"') & in_line != 0 {
                return false;
            }
            let mut stops = (places(ends[0]) | places(ends[1]) | line_ends) & in_line;
            while stops != 0 {
                let end = 16 * chunk + stops.trailing_zeros() as usize;
                if !(blanks && end == start) {
                    fields.push(&text[start..end]);
                }
                (start, stops) = (end + 1, stops & (stops - 1));
            }
            if line_ends != 0 {
                (self.rest, self.line) = (&text[start..], self.line + 1);
                return true;
            }
        }
        false
    }

    fn split(&mut self, fields: &mut Vec<&'a str>) -> Result<()> {
        let (text, bytes, (blanks, ends)) = (self.rest, self.rest.as_bytes(), self.ends());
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

fn line_ends(text: &str) -> usize {
    text.as_bytes()
        .par_chunks(LEAST_PIECE)
        .map(|bytes| memchr::memchr_iter(b'\n', bytes).count())
        .sum()
}

fn quotes_span_lines(text: &str, delimiter: Delimiter) -> bool {
    let stays_open = |fields: &mut Vec<_>, rest| {
        Records {
            rest,
            line: 0,
            delimiter,
            comments: Tally::default(),
        }
        .split(fields)
        .is_err()
    };
    text.as_bytes()
        .par_chunks(LEAST_PIECE)
        .any(|bytes| memchr::memchr(b'"', bytes).is_some())
        && text
            .par_lines()
            .map_init(Vec::new, stays_open)
            .any(|open| open)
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

#[test]
fn plain_lines_are_split_as_any_other() {
    let text = "a,b\n, ,\n  12\t 7  é,\na long line, which spans several chunks\t,x\n\n".repeat(17)
        + &" ".repeat(16);
    for delimiter in [
        Delimiter::Blanks,
        Delimiter::Byte(b','),
        Delimiter::Byte(b'\t'),
        Delimiter::NONE,
    ] {
        let [mut fast, mut slow] = [(); 2].map(|()| (Records::new(&text, delimiter), Vec::new()));
        for _ in text.matches('\n') {
            assert!(fast.0.split_plain(&mut fast.1) && slow.0.split(&mut slow.1).is_ok());
            assert!(
                fast.1
                    .iter()
                    .map(|raw| clean(raw))
                    .eq(slow.1.iter().map(|raw| clean(raw)))
                    && fast.0.rest == slow.0.rest
            );
        }
    }
}

#[test]
fn numbered_rows_are_split_as_any_other() {
    let cells = [
        "",
        "0",
        "7",
        "07",
        "12345678",
        "123456789",
        "1.5",
        "\"3\"",
        "é",
        " 4",
        "#",
    ];
    let mut taken = 0;
    for (delimiter, mark) in [(Delimiter::Blanks, " "), (Delimiter::Byte(b','), ",")] {
        for (at, width) in
            (0..cells.len().pow(4)).flat_map(|at| [1, 2, 3, 4].map(|width| (at, width)))
        {
            let row = [0, 1, 2, 3].map(|place| cells[at / cells.len().pow(place) % cells.len()]);
            let text = row[..width].join(mark) + &"\n".repeat(2 * WINDOW);
            for more in [false, true] {
                let [mut fast, mut slow] = [(); 2].map(|()| Records::new(&text, delimiter));
                let Some(([u, v], further, line)) = fast.next_numbered(more) else {
                    continue;
                };
                let mut fields = Vec::new();
                assert_eq!(slow.next_raw(&mut fields).unwrap(), Some(line));
                assert_eq!(
                    fields,
                    [&u.to_string(), &v.to_string(), further][..2 + usize::from(more)]
                );
                assert_eq!(fast.rest, slow.rest);
                taken += 1;
            }
        }
    }
    assert!(taken > 100);
}
