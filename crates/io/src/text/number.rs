//! Numbers as people write them. Thousands separators are never guessed.

use super::{Delimiter, clean};
use crate::Reader;
use crate::error::{ErrorKind, Result};
use crate::report::Tally;

/// Whether `text` is a finite decimal number, with a point or a comma between digits.
pub(crate) fn is_number(text: &str) -> bool {
    !text.starts_with(',') && !text.ends_with(',') && finite(&text.replacen(',', ".", 1)).is_some()
}

fn finite(text: &str) -> Option<f64> {
    // Typeset text has a minus sign of its own.
    let (sign, text) = text
        .strip_prefix('−')
        .map_or((1.0, text), |rest| (-1.0, rest));
    text.parse::<f64>()
        .ok()
        .filter(|value| value.is_finite())
        .map(|value| sign * value)
}

/// Parses the numbers of one file, and sees to it that they share one decimal mark.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decimals {
    allows_comma: bool,
    allows_point: bool,
    commas: Tally,
    points: Tally,
}

impl Decimals {
    /// Without the option, only a table with semicolons may have decimal commas.
    pub(crate) fn new(reader: &Reader, delimiter: Delimiter) -> Self {
        let allows_comma = reader
            .decimal
            .map_or(delimiter == Delimiter::Byte(b';'), |mark| mark == ',');
        let (commas, points) = Default::default();
        Self {
            allows_comma,
            allows_point: reader.decimal != Some(','),
            commas,
            points,
        }
    }

    /// The value of a raw field, if it is a finite number.
    #[inline(always)]
    pub(crate) fn parse(&mut self, raw: &str, line: usize) -> Option<f64> {
        if let &[digit @ b'0'..=b'9'] = raw.as_bytes() {
            return Some(f64::from(digit - b'0'));
        }
        self.parse_long(raw, line)
    }

    fn parse_long(&mut self, raw: &str, line: usize) -> Option<f64> {
        if !self.allows_comma
            && let Some(value) = finite(raw)
        {
            return Some(value);
        }
        let text = clean(raw);
        if text.contains(',') {
            let value = finite(&text.replacen(',', ".", 1))
                .filter(|_| self.allows_comma && is_number(&text));
            return value.inspect(|_| self.commas.add(line));
        }
        let has_point = text.contains('.');
        finite(&text)
            .filter(|_| self.allows_point || !has_point)
            .inspect(|_| {
                if has_point {
                    self.points.add(line);
                }
            })
    }

    /// What is wrong with a field that [`parse`](Self::parse) refused.
    pub(crate) fn complaint(raw: &str) -> String {
        let text = clean(raw);
        let hint = if is_number(&text.replace([',', '.', ' ', '\''], ""))
            && text.contains([',', '.', ' ', '\''])
        {
            " (`decimal` sets the decimal mark; remove any thousands separators)"
        } else {
            ""
        };
        if text.is_empty() {
            "is empty".to_owned()
        } else {
            format!(
                "{} is not a finite number{hint}",
                crate::error::quote(&text)
            )
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.commas.merge(other.commas);
        self.points.merge(other.points);
    }

    /// Refuses a file with both marks, in which one of them probably groups thousands.
    pub(crate) fn finish(self) -> Result<()> {
        match (self.points.line, self.commas.line) {
            (Some(point), Some(comma)) => Err(ErrorKind::BadNumber.at(
                point,
                format_args!("this number has a point, but line {comma} has a decimal comma; use one mark, and no thousands separators"),
            )),
            _ => Ok(()),
        }
    }
}
