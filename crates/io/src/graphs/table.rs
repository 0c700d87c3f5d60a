//! Edge tables, KONECT files and labelled matrices.

use foldhash::HashSet;
use rayon::prelude::*;

use super::arcs::{Arcs, Kind, Parsed, Piece};
use super::layout::{Layout, Sample};
use super::roles::Roles;
use crate::error::{ErrorKind, Result, quote};
use crate::report::{NoteKind, Report};
use crate::text::{Decimals, Record, Records, clean, comment, fold, is_number, sniff_delimiter};
use crate::{Delimiter, Format, Reader};

/// Rows from which the layout is judged.
const SAMPLE_ROWS: usize = 120;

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
    if reader.format.map_or_else(
        || reader.source.is_none() && is_matrix(&rows, kind),
        |format| format == Format::LabelledMatrix,
    ) {
        return parse_matrix(
            records,
            fresh(),
            kind,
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
        let Layout {
            names,
            width,
            roles,
            ..
        } = self.layout;
        let mut fields = Vec::new();
        piece.arcs = Arcs::with_capacity(rows.line_count());
        while let Some(line) = rows.next_raw(&mut fields)? {
            if fields.len() != *width {
                self.check_width(&mut fields, line)?;
            }
            let source = fields[roles.source];
            let is_header = |column: usize| *clean(fields[column]) == names[column];
            if !names.is_empty()
                && !source.as_bytes().first().is_some_and(u8::is_ascii_digit)
                && is_header(roles.source)
                && is_header(roles.target)
            {
                piece.repeated_headers.add(line);
                continue;
            }
            let u = piece.nodes.key(source, "source", line)?;
            let v = piece.targets().key(fields[roles.target], "target", line)?;
            let view = roles.view.map_or(Ok(0), |column| {
                piece.views.key(fields[column], "view", line)
            })?;
            piece.push(
                [u, v, view],
                roles.weight.and_then(|column| fields.get(column).copied()),
                line,
            )?;
        }
        piece.comments = rows.take_comments();
        Ok(piece)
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

/// Whether the first row names the columns of a matrix, whose rows are named by their first field.
fn is_matrix(rows: &[Record<'_>], kind: Kind) -> bool {
    let [header, body @ ..] = rows else {
        return false;
    };
    let names = column_names(header, body.first());
    let numeric = body.iter().all(|row| {
        row.fields[1..]
            .iter()
            .all(|cell| cell.is_empty() || is_number(cell) || header.field(0).is_empty())
    });
    let square = body.len() == names.len().min(SAMPLE_ROWS - 1)
        && body
            .iter()
            .all(|row| names.iter().any(|name| row.field(0) == name))
        && (body
            .iter()
            .zip(names)
            .all(|(row, name)| row.field(0) == name)
            || header.field(0).is_empty());
    // Under a number, `1 2 3`, `2 3 1`, `3 1 2` are three weighted edges.
    let corner = header.field(0).is_empty()
        || !is_number(header.field(0))
        || names.len() == header.fields.len();
    let named_rows = || {
        body.iter().all(|row| {
            !is_number(row.field(0)) && row.fields[1..].iter().all(|cell| is_number(cell))
        })
    };
    body.len() >= 2
        && (square && numeric && corner
            || kind == Kind::Bipartite && header.field(0).is_empty() && named_rows())
}

/// The header without its corner, which R's `write.table` leaves out.
fn column_names<'a>(
    header: &'a Record<'a>,
    first: Option<&Record<'_>>,
) -> &'a [std::borrow::Cow<'a, str>] {
    let has_corner = first.is_none_or(|first| first.width() <= header.width());
    &header.fields[usize::from(has_corner)..header.width()]
}

fn parse_matrix(
    mut rows: Records<'_>,
    mut piece: Piece,
    kind: Kind,
    mut report: Report,
) -> Result<Parsed> {
    let header = rows
        .next()
        .ok_or_else(|| ErrorKind::Empty.because("there are no edges"))??;
    let names = column_names(&header, rows.clone().next().transpose()?.as_ref());
    let column = |name: &std::borrow::Cow<'_, str>| {
        let name = crate::text::checked_name(name.clone(), "name of a column", header.line)?;
        Ok(piece.targets().name(&name))
    };
    let columns = names.iter().map(column).collect::<Result<Vec<_>>>()?;
    let twice = |line: usize| {
        Err(ErrorKind::BadName.at(line, "the matrix has two rows, or two columns, of one name"))
    };
    if HashSet::from_iter(&columns).len() < columns.len() {
        return twice(header.line);
    }
    let (mut fields, mut seen, mut shares_a_name) = (Vec::new(), HashSet::default(), false);
    while let Some(line) = rows.next_raw(&mut fields)? {
        if fields.len() <= columns.len()
            || fields[columns.len() + 1..]
                .iter()
                .any(|cell| !clean(cell).is_empty())
        {
            let message = format!(
                "this row has {} fields, but the matrix has {}",
                fields.len(),
                columns.len() + 1
            );
            return Err(ErrorKind::BadRow.at(line, message));
        }
        let u = piece.nodes.key(fields[0], "name of the row", line)?;
        if !seen.insert(u) {
            return twice(line);
        }
        shares_a_name = shares_a_name || names.contains(&clean(fields[0]));
        // An empty cell, as in a triangular matrix, is no edge.
        for (&v, cell) in columns
            .iter()
            .zip(&fields[1..])
            .filter(|(_, cell)| !clean(cell).is_empty())
        {
            piece.push([u, v, 0], Some(cell), line)?;
        }
        report.rows += 1;
    }
    if kind != Kind::Bipartite && !seen.is_empty() && !shares_a_name {
        return Err(ErrorKind::WrongKind.at(
            header.line,
            "no row has the name of a column; name both alike, or read the file as a bipartite graph",
        ));
    }
    // In a matrix, a 0 is no edge either.
    piece.zeros = Default::default();
    Ok(Parsed {
        pieces: vec![piece],
        report,
        has_views: false,
        ends: None,
    })
}
