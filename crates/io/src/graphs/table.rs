//! Edge tables and KONECT files.

use rayon::prelude::*;

use super::arcs::{Arcs, BATCH, Kind, Parsed, Piece, RawArc};
use super::labelled::{is_matrix, parse_matrix, title_count};
use super::layout::{Layout, Sample};
use super::roles::Roles;
use crate::error::{ErrorKind, Result, quote};
use crate::report::{NoteKind, Report};
use crate::text::{Decimals, Record, Records, clean, comment, fold, sniff_delimiter};
use crate::{Delimiter, Format, Reader};

/// Rows from which the layout is judged.
pub(super) const SAMPLE_ROWS: usize = 120;

pub(super) fn parse(text: &str, reader: &Reader, kind: Kind, mut report: Report) -> Result<Parsed> {
    let delimiter = reader
        .delimiter
        .unwrap_or_else(|| sniff_delimiter(text, Delimiter::Blanks));
    let mut records = Records::new(text, delimiter);
    let mut rows = records
        .clone()
        .take(SAMPLE_ROWS)
        .collect::<Result<Vec<_>>>()?;
    let comments: Vec<&str> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map_while(comment)
        .map(str::trim)
        .collect();
    let fresh = || Piece::new(reader, kind, Decimals::new(reader, delimiter));
    report
        .layout
        .push(format!("fields are separated by {delimiter}"));
    let (titles, mut below) = (title_count(&rows), records.clone());
    below.by_ref().take(titles).for_each(drop);
    let top = below
        .clone()
        .take(SAMPLE_ROWS)
        .collect::<Result<Vec<_>>>()?;
    if reader.format.map_or_else(
        || reader.source.is_none() && is_matrix(&top, kind),
        |format| format == Format::LabelledMatrix,
    ) {
        report.note_titles(titles, &rows);
        return parse_matrix(
            below,
            fresh(),
            kind,
            reader.format.is_some(),
            Report {
                format: Format::LabelledMatrix,
                ..report
            },
        );
    }
    if delimiter == Delimiter::Blanks {
        rows.iter_mut()
            .try_for_each(|row| drop_attributes(&mut row.fields, row.line))?;
    }

    let konect = konect_layout(&comments, &rows, reader, kind)?;
    report.format = if konect.is_some() {
        Format::Konect
    } else {
        Format::Table
    };
    let comment = comments
        .last()
        .and_then(|last| Records::new(last, delimiter).next()?.ok());
    let layout = konect.map_or_else(
        || {
            Sample {
                rows: &rows,
                comment,
                reader,
                kind,
            }
            .layout(&mut report)
        },
        Ok,
    )?;
    records.by_ref().take(layout.skipped).for_each(drop);
    if layout.skipped == 0 {
        records.skip_comments();
    }
    records.take_comments();
    let table = Table {
        layout: &layout,
        delimiter,
        ragged: report.format == Format::Konect,
    };
    let pieces: Vec<Result<Piece>> = records
        .pieces()
        .into_par_iter()
        .map(|rows| table.parse(rows, fresh()))
        .collect();
    let pieces = pieces.into_iter().collect::<Result<Vec<_>>>()?;

    report.rows = pieces
        .iter()
        .map(|piece| piece.arcs.len() + piece.bad_weights.count + piece.zeros.count)
        .sum();
    report.layout.push(layout.describe());
    if let Some(claimed) = claimed_rows(&comments, report.format)
        .filter(|&claimed| claimed != report.rows && Some(report.rows) != claimed.checked_mul(2))
    {
        report.note(
            NoteKind::CountMismatch,
            None,
            format_args!("a comment announces {claimed} edges; the file may be cut short"),
        );
    }
    if let Some(first) = rows.first().filter(|row| {
        layout.names.is_empty()
            && layout.width == 2
            && row.field(1).parse() == Ok(report.rows - 1)
            && report.rows > 2
    }) {
        report.note(
            NoteKind::CountLine,
            Some(first.line),
            "the first row was read as an edge; if it counts the nodes and edges, use `skip_rows`",
        );
    }
    Ok(Parsed {
        pieces,
        report,
        has_views: layout.roles.view.is_some(),
        ends: (!layout.names.is_empty()).then(|| {
            [layout.roles.source, layout.roles.target].map(|column| fold(&layout.names[column]))
        }),
    })
}

struct Table<'a> {
    layout: &'a Layout,
    delimiter: Delimiter,
    /// Whether rows may leave out their last fields, or add more.
    ragged: bool,
}

impl Table<'_> {
    fn parse(&self, mut rows: Records<'_>, mut piece: Piece) -> Result<Piece> {
        let Layout { width, roles, .. } = self.layout;
        piece.arcs = Arcs::with_capacity(rows.line_count());
        let weighted = roles.weight == Some(2) && *width == 3;
        let is_simple = (roles.source, roles.target, roles.view) == (0, 1, None)
            && (weighted || *width == 2 && roles.weight.is_none());
        let (mut fields, mut batch) = (Vec::new(), Vec::with_capacity(BATCH));
        loop {
            while is_simple && let Some(([u, v], weight, line)) = rows.next_numbered(weighted) {
                let keys = [piece.nodes.integer(u), piece.targets().integer(v), 0];
                piece.push(keys, weighted.then_some(weight), line)?;
            }
            let is_last = self.fill(&mut batch, &mut rows, &mut fields, &mut piece);
            // Rows that come before a bad one have their errors first.
            piece.push_all(&mut batch)?;
            if is_last? {
                piece.comments = rows.take_comments();
                return Ok(piece);
            }
        }
    }

    /// Splits rows into `batch` until it is full, and says whether they ran out.
    fn fill<'a>(
        &self,
        batch: &mut Vec<RawArc<'a>>,
        rows: &mut Records<'a>,
        fields: &mut Vec<&'a str>,
        piece: &mut Piece,
    ) -> Result<bool> {
        let Layout {
            names,
            width,
            roles,
            ..
        } = self.layout;
        while batch.len() < BATCH {
            let Some(line) = rows.next_raw(fields)? else {
                return Ok(true);
            };
            if fields.len() != *width {
                self.check_width(fields, line)?;
            }
            let ends = [fields[roles.source], fields[roles.target]];
            let is_header = |column: usize| *clean(fields[column]) == names[column];
            if !names.is_empty()
                && !ends[0].as_bytes().first().is_some_and(u8::is_ascii_digit)
                && is_header(roles.source)
                && is_header(roles.target)
            {
                piece.repeated_headers.add(line);
                continue;
            }
            let [view, weight] =
                [roles.view, roles.weight].map(|column| fields.get(column?).copied());
            batch.push(RawArc {
                ends,
                view,
                weight,
                line,
            });
        }
        Ok(false)
    }

    fn check_width(&self, fields: &mut Vec<&str>, line: usize) -> Result<()> {
        if self.delimiter == Delimiter::Blanks {
            drop_attributes(fields, line)?;
        }
        let width = self.layout.width;
        while fields.len() > width && fields.last().is_some_and(|last| clean(last).is_empty()) {
            fields.pop();
        }
        if fields.len() == width || self.ragged && fields.len() >= 2 {
            return Ok(());
        }
        let cure = match (line, fields.len() > width) {
            (1, _) => "; if it is a title or a count, use `skip_rows`",
            (_, true) => "; quote any name or number that holds the delimiter",
            _ => "",
        };
        Err(ErrorKind::BadRow.at(
            line,
            format_args!(
                "this row has {} fields, but the table has {width}{cure}",
                fields.len()
            ),
        ))
    }
}

/// NetworkX ends each row with its attributes. None can be dropped; any other would be lost.
fn drop_attributes(fields: &mut Vec<impl AsRef<str>>, line: usize) -> Result<()> {
    match fields.get(2).map(AsRef::as_ref) {
        Some("{}") => fields.truncate(2),
        Some(field) if field.starts_with('{') => {
            return Err(ErrorKind::Unsupported.at(
                line,
                "NetworkX attributes are not read; save with write_weighted_edgelist",
            ));
        }
        _ => {}
    }
    Ok(())
}

impl Layout {
    fn describe(&self) -> String {
        let Roles {
            source,
            target,
            weight,
            view,
        } = self.roles;
        let roles = [
            ("source", Some(source)),
            ("target", Some(target)),
            ("weight", weight),
            ("view", view),
        ];
        let name = |column: usize| {
            self.names
                .get(column)
                .map_or_else(|| format!("column {}", column + 1), |name| quote(name))
        };
        let roles: Vec<String> = roles
            .iter()
            .filter_map(|(role, column)| Some(format!("{role} = {}", name((*column)?))))
            .collect();
        format!(
            "{}: {}",
            if self.names.is_empty() {
                "no header"
            } else {
                "header"
            },
            roles.join(", ")
        )
    }
}

/// KONECT's first line is `% sym|asym|bip <kind of weights>`, and its rows are `u v [weight [time]]`.
fn konect_layout(
    comments: &[&str],
    rows: &[Record<'_>],
    reader: &Reader,
    kind: Kind,
) -> Result<Option<Layout>> {
    let banner: Vec<&str> = comments
        .first()
        .map_or(Vec::new(), |first| first.split_whitespace().collect());
    let announced =
        matches!(banner[..], ["sym" | "asym" | "bip", _, ..]) && reader.source.is_none();
    match banner[..] {
        _ if !reader
            .format
            .map_or(announced, |format| format == Format::Konect) =>
        {
            Ok(None)
        }
        ["bip", ..] if kind != Kind::Bipartite => Err(ErrorKind::WrongKind.at(
            1,
            "both sides are numbered from 1: read the file as a bipartite graph",
        )),
        [_, "dynamic", ..] => Err(ErrorKind::Unsupported.at(
            1,
            "rows add and remove edges over time; export one state as an edge list",
        )),
        _ => {
            let weighted = reader.weight != Some(crate::Column::None);
            let roles = Roles {
                source: 0,
                target: 1,
                weight: weighted.then_some(2),
                view: None,
            };
            Ok(Some(Layout {
                names: Vec::new(),
                skipped: 0,
                width: rows.first().map_or(2, |row| row.width().max(2)),
                roles,
            }))
        }
    }
}

/// The number of edges in KONECT's second line, or in SNAP's `# Nodes: 5 Edges: 8`.
fn claimed_rows(comments: &[&str], format: Format) -> Option<usize> {
    let claim = match format {
        Format::Konect => comments.get(1).copied(),
        _ => comments
            .iter()
            .find_map(|comment| Some(comment.split_once("Edges:")?.1)),
    };
    claim?.split_whitespace().next()?.parse().ok()
}
