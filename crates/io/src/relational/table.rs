//! The named columns of one table.

use std::borrow::Cow;

use partita_relational::Vertex;
use rayon::prelude::*;

use crate::error::{ErrorKind, Result, quote};
use crate::report::{NoteKind, Report, Tally};
use crate::text::{
    Decimals, Record, Records, TITLE_ROWS, checked_name, clean, column_named, sniff_delimiter,
};
use crate::{Delimiter, Reader};

/// Rows whose keys are looked up together. That can be done in parallel, and in a loop so tight
/// that its waits for memory overlap.
const BATCH: usize = 8192;

/// Takes the rows of one table.
pub(super) trait Rows: Sync {
    /// How many of the first columns hold keys that [`find`](Self::find) may know.
    fn key_count(&self) -> usize;
    fn find(&self, column: usize, key: &str) -> Option<Vertex>;
    fn add(&mut self, row: &mut Row<'_>) -> Result<()>;
}

/// One row, in the order in which its columns were asked for.
pub(super) struct Row<'a> {
    pub(super) line: usize,
    names: &'a [&'a str],
    cells: &'a [Cow<'a, str>],
    /// The vertices that the first cells were known to name before this batch of rows.
    pub(super) known: &'a [Option<Vertex>],
    decimals: &'a mut Decimals,
    missing: &'a mut Tally,
}

impl Row<'_> {
    /// A cell that must not be empty.
    pub(super) fn key(&self, column: usize) -> Result<&str> {
        let cell = &*self.cells[column];
        checked_name(cell.into(), self.names[column], self.line).map(|_| cell)
    }

    /// A cell, unless it is empty.
    pub(super) fn value(&self, column: usize) -> Option<&str> {
        self.cells
            .get(column)
            .map(|cell| &**cell)
            .filter(|cell| !cell.is_empty())
    }

    /// A number, unless the cell is empty or holds R's word for that.
    pub(super) fn number(&mut self, column: usize) -> Result<Option<f64>> {
        match &*self.cells[column] {
            "" => Ok(None),
            "NA" => {
                self.missing.add(self.line);
                Ok(None)
            }
            cell => self
                .decimals
                .parse(cell, self.line)
                .map(Some)
                .ok_or_else(|| {
                    let (name, complaint) = (quote(self.names[column]), Decimals::complaint(cell));
                    ErrorKind::BadNumber.at(
                        self.line,
                        format_args!("in column {name}, {complaint}; leave a missing value empty"),
                    )
                }),
        }
    }
}

/// Hands `rows` each row under the header that has all of `names`.
pub(super) fn for_each_row(
    text: &str,
    names: &[&str],
    reader: &Reader,
    report: &mut Report,
    rows: &mut impl Rows,
) -> Result<()> {
    let delimiter =
        reader
            .delimiter
            .unwrap_or_else(|| match sniff_delimiter(text, Delimiter::Blanks) {
                // A table of one column may have blanks in its cells.
                Delimiter::Blanks if names.len() == 1 => Delimiter::Byte(b','),
                found => found,
            });
    let mut records = Records::new(text, delimiter);
    let (header, mut columns) = find_header(&mut records, names, report)?;
    let mut width = header.fields.len();
    // R's `write.table` quotes all names, and numbers the rows in a column that its header leaves out.
    let mut top = records.clone().take(TITLE_ROWS).flatten().zip(1..);
    if text.starts_with('"')
        && top.all(|(row, number)| {
            row.fields.len() == width + 1 && row.field(0).parse() == Ok(number)
        })
    {
        width += 1;
        columns.iter_mut().for_each(|column| *column += 1);
    }
    let least = width - (header.fields.len() - header.width());

    let (mut decimals, mut missing) = (Decimals::new(reader, delimiter), Tally::default());
    let (mut lines, mut cells, mut known) = (Vec::new(), Vec::new(), Vec::new());
    let mut flush = |lines: &mut Vec<usize>, cells: &mut Vec<Cow<'_, str>>| {
        let (keys, width) = (rows.key_count(), names.len());
        known.resize(lines.len() * keys, None);
        for column in 0..keys {
            let places = known.par_chunks_mut(keys).zip(cells.par_chunks(width));
            places.for_each(|(known, cells)| known[column] = rows.find(column, &cells[column]));
        }
        for (at, (line, cells)) in lines.drain(..).zip(cells.chunks(width)).enumerate() {
            let (known, decimals, missing) =
                (&known[at * keys..][..keys], &mut decimals, &mut missing);
            let mut row = Row {
                line,
                names,
                cells,
                known,
                decimals,
                missing,
            };
            rows.add(&mut row).map_err(|error| crate::Error {
                line: Some(line),
                ..error
            })?;
        }
        cells.clear();
        Ok::<_, crate::Error>(())
    };
    let (mut fields, mut repeats) = (Vec::new(), Tally::default());
    let mut next_row = |fields: &mut Vec<_>| {
        let line = records.next_raw(fields)?;
        let fits =
            fields.len() >= least && fields[least..].iter().all(|field| clean(field).is_empty());
        match line {
            Some(line) if !fits => Err(ErrorKind::BadRow.at(
                line,
                format_args!(
                    "this row has {} fields, but the table has {least}",
                    fields.len()
                ),
            )),
            _ => Ok(line),
        }
    };
    // Rows that come before a bad one have their errors first.
    while let Some(line) =
        next_row(&mut fields).or_else(|error| flush(&mut lines, &mut cells).and(Err(error)))?
    {
        if fields
            .iter()
            .zip(&header.fields)
            .all(|(field, name)| clean(field) == *name)
        {
            repeats.add(line);
            continue;
        }
        lines.push(line);
        cells.extend(columns.iter().map(|&column| clean(fields[column])));
        report.rows += 1;
        if lines.len() == BATCH {
            flush(&mut lines, &mut cells)?;
        }
    }
    flush(&mut lines, &mut cells)?;
    report
        .layout
        .push(format!("fields are separated by {delimiter}"));

    report.tally(
        NoteKind::MissingValues,
        missing,
        "number(s) are NA, and count as missing",
    );
    report.note_skipped(repeats, records.take_comments());
    decimals.finish()
}

/// Skips any titles, and returns the header with the place of each name in it.
fn find_header<'a>(
    records: &mut Records<'a>,
    names: &[&str],
    report: &mut Report,
) -> Result<(Record<'a>, Vec<usize>)> {
    let top = records
        .clone()
        .take(TITLE_ROWS)
        .collect::<Result<Vec<_>>>()?;
    let matches = |row: &Record<'_>| {
        names
            .iter()
            .filter(|name| column_named(&row.fields, name).is_some())
            .count()
    };
    let (above, header) = top
        .iter()
        .enumerate()
        .rev()
        .max_by_key(|(_, row)| matches(row))
        .ok_or_else(|| ErrorKind::Empty.because("there is no header"))?;
    let find = |name: &&str| match column_named(&header.fields, name) {
        Some(column) if header.fields[column + 1..].contains(&header.fields[column]) => {
            Err(ErrorKind::Ambiguous.at(
                header.line,
                format_args!("two columns are called {}", quote(name)),
            ))
        }
        found => found
            .filter(|&column| column < header.width())
            .ok_or_else(|| {
                ErrorKind::MissingColumn.at(
                    header.line,
                    format_args!(
                        "there is no column {} among {}",
                        quote(name),
                        quote(&header.fields.join(", "))
                    ),
                )
            }),
    };
    let columns = names.iter().map(find).collect::<Result<_>>()?;
    report.note_titles(above, &top);
    records.nth(above);
    records.take_comments();
    Ok((header.clone(), columns))
}
