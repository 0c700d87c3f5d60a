//! What separates the fields of a table, and how to tell.

use std::fmt;

use super::{comment, is_number};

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

/// Excel's first line `sep=;`, and the text after it.
pub(super) fn declared_delimiter(text: &str) -> Option<(Delimiter, &str)> {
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
