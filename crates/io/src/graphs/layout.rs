//! Working out an edge table's header, and with it the layout.

use foldhash::HashSet;

use super::arcs::Kind;
use super::roles::{Roles, ask_for_columns, check_ends, check_signs, note_unasked, roles_by_name};
use crate::error::{ErrorKind, Result, quote};
use crate::report::{NoteKind, Report};
use crate::text::{Record, TITLE_ROWS, column_named, distinct, fold, is_number};
use crate::{Column, Header, Reader};

const ENDPOINTS: [[&str; 2]; 9] = [
    ["source", "target"],
    ["from", "to"],
    ["src", "dst"],
    ["node1", "node2"],
    ["id1", "id2"],
    ["fromnodeid", "tonodeid"],
    ["row", "col"],
    ["row", "column"],
    ["u", "v"],
];

/// Two of these are a header, with or without `id` at their end.
const KINDS_OF_NODE: [&str; 13] = [
    "user", "customer", "item", "product", "movie", "tag", "document", "term", "word", "keyword",
    "author", "paper", "venue",
];

/// The shape of an edge table.
#[derive(Debug)]
pub(super) struct Layout {
    /// The names of the columns; none without a header.
    pub(super) names: Vec<String>,
    /// The number of rows before the data.
    pub(super) skipped: usize,
    pub(super) width: usize,
    pub(super) roles: Roles,
}

/// The top of a table, and what the caller has said of it.
pub(super) struct Sample<'a> {
    pub(super) rows: &'a [Record<'a>],
    /// The last comment before the first row, split like one.
    pub(super) comment: Option<Record<'a>>,
    pub(super) reader: &'a Reader,
    pub(super) kind: Kind,
}

pub(super) fn position(names: &[impl AsRef<str>], wanted: &str) -> Option<usize> {
    names.iter().position(|name| fold(name.as_ref()) == wanted)
}

pub(super) fn endpoint_pair(names: &[impl AsRef<str>]) -> Option<(usize, usize)> {
    ENDPOINTS
        .iter()
        .find_map(|[source, target]| position(names, source).zip(position(names, target)))
}

pub(super) fn is_numeric(rows: &[Record<'_>], column: usize) -> bool {
    2 * rows
        .iter()
        .filter(|row| is_number(row.field(column)))
        .count()
        > rows.len()
}

/// Whether the first row is pandas' default header `0,1,…`, and cannot be an edge like those below.
fn is_numbered_header(rows: &[Record<'_>]) -> bool {
    let [first, body @ ..] = rows else {
        return false;
    };
    let corner = usize::from(first.field(0).is_empty());
    let is_text = |row: &Record<'_>| !is_number(row.field(0)) && !is_number(row.field(1));
    first.width() >= corner + 2
        && (corner..first.width()).all(|column| first.field(column).parse() == Ok(column - corner))
        && !body.is_empty()
        && (corner == 1 || body.iter().all(is_text))
}

fn commonest_width(rows: &[Record<'_>]) -> usize {
    let widths: Vec<usize> = rows.iter().map(Record::width).collect();
    let frequency = |&width: &usize| {
        (
            widths.iter().filter(|&&other| other == width).count(),
            width,
        )
    };
    widths.iter().copied().max_by_key(frequency).unwrap_or(0)
}

impl<'a> Sample<'a> {
    pub(super) fn layout(&self, report: &mut Report) -> Result<Layout> {
        let (header, skipped) = self.header(report)?;
        let data = &self.rows[skipped..];
        if data.is_empty() {
            return Err(ErrorKind::Empty.because("there are no edges"));
        }
        let mut names: Vec<String> = header.map_or(Vec::new(), |row| {
            row.fields[..row.width()]
                .iter()
                .map(|name| name.to_string())
                .collect()
        });
        if !names.is_empty()
            && data.iter().all(|row| row.width() == names.len() + 1)
            && distinct(data, &[0]).len() == data.len()
            && self.has_unheaded_index(data)
        {
            names.insert(0, String::new());
        }
        let width = if names.is_empty() {
            commonest_width(data)
        } else {
            names.len()
        };
        let find = |column: &Option<Column>| {
            column
                .as_ref()
                .map(|column| locate(column, &names, width))
                .transpose()
        };
        let reader = self.reader;
        let mut roles = match (
            find(&reader.source)?.flatten(),
            find(&reader.target)?.flatten(),
        ) {
            (Some(source), Some(target)) => Roles {
                source,
                target,
                ..Roles::default()
            },
            (None, None) => {
                let (weight, view) = (find(&reader.weight)?, find(&reader.view)?);
                match names.is_empty() {
                    true => self.roles_by_content(data, width, [weight, view], report)?,
                    false => roles_by_name(&names, data, [weight, view], report)?,
                }
            }
            _ => {
                return Err(
                    ErrorKind::Ambiguous.because("give both `source` and `target`, or neither")
                );
            }
        };
        roles.weight = find(&reader.weight)?.unwrap_or(roles.weight);
        roles.view = find(&reader.view)?.unwrap_or(roles.view);
        let used: Vec<usize> = [
            Some(roles.source),
            Some(roles.target),
            roles.weight,
            roles.view,
        ]
        .into_iter()
        .flatten()
        .collect();
        if used.iter().collect::<HashSet<_>>().len() < used.len() {
            return Err(ask_for_columns("one column has two roles"));
        }
        if self.kind == Kind::Signed && reader.weight.is_none() {
            check_signs(&names, data, roles)?;
        }
        if reader.source.is_some() {
            note_unasked(&names, &used, reader, report);
        } else {
            check_ends(&names, data, roles)?;
        }
        Ok(Layout {
            names,
            skipped,
            width,
            roles,
        })
    }

    /// R's `write.table` numbers the rows in a column that its header leaves out. Unquoted decimal
    /// commas also make rows one field too long, but do not count upwards.
    fn has_unheaded_index(&self, data: &[Record<'_>]) -> bool {
        let numbers: Option<Vec<u64>> = data.iter().map(|row| row.field(0).parse().ok()).collect();
        numbers.is_some_and(|numbers| numbers.is_sorted() || self.reader.header.is_some())
    }

    /// The header, and the number of rows before the data.
    fn header(&self, report: &mut Report) -> Result<(Option<&Record<'a>>, usize)> {
        let Self { rows, reader, .. } = *self;
        let named: Vec<String> = [&reader.source, &reader.target, &reader.weight, &reader.view]
            .into_iter()
            .filter_map(|column| {
                if let Some(Column::Name(name)) = column {
                    Some(fold(name))
                } else {
                    None
                }
            })
            .collect();
        let is_header = |row: &Record<'_>| match named.is_empty() {
            true => endpoint_pair(&row.fields).is_some(),
            false => named
                .iter()
                .all(|name| position(&row.fields, name).is_some()),
        };
        let Some(first) = rows
            .first()
            .filter(|_| reader.header != Some(Header::Absent))
        else {
            return Ok((None, 0));
        };
        // Nodes can be called u and v, so below the top row a header's names must not recur.
        let recurs = |at: usize| {
            rows.iter().enumerate().any(|(other, row)| {
                other != at
                    && row.fields != rows[at].fields
                    && row.fields.iter().take(2).any(|field| {
                        !field.is_empty()
                            && rows[at].fields[..2.min(rows[at].fields.len())].contains(field)
                    })
            })
        };
        let is_short = |at: usize| {
            rows[at]
                .fields
                .iter()
                .all(|field| field.len() <= 1 || is_number(field))
        };
        if let Some(at) = (0..rows.len().min(TITLE_ROWS))
            .find(|&at| is_header(&rows[at]) && !((at > 0 || is_short(at)) && recurs(at)))
        {
            report.note_titles(at, rows);
            return Ok((Some(&rows[at]), at + 1));
        }
        if let Some(comment) = self
            .comment
            .as_ref()
            .filter(|comment| is_header(comment) && comment.width() == first.width())
        {
            return Ok((Some(comment), 0));
        }
        if reader.header == Some(Header::Present) || !named.is_empty() || is_numbered_header(rows) {
            return Ok((Some(first), 1));
        }
        let ends = distinct(&rows[1..], &[0, 1]);
        if rows.len() == 1
            || first.fields.iter().any(|field| is_number(field))
            || (0..2).any(|end| ends.contains(first.field(end)))
        {
            return Ok((None, 0));
        }
        let shown = quote(&first.fields.join(", "));
        let is_kind = |column: usize| {
            KINDS_OF_NODE.contains(&fold(first.field(column)).trim_end_matches("id"))
        };
        if (0..2).all(is_kind) || (0..first.width()).any(|column| is_numeric(&rows[1..], column)) {
            report.note(
                NoteKind::Guessed,
                Some(first.line),
                format_args!("{shown} was taken for a header"),
            );
            return Ok((Some(first), 1));
        }
        let matrix = if first.width() > 3 {
            ". For a matrix, set the `format` to matrix"
        } else {
            ""
        };
        Err(ErrorKind::Ambiguous.at(
            first.line,
            format_args!("{shown} may be a header or an edge; say which with `header`{matrix}"),
        ))
    }
}

fn locate(column: &Column, names: &[String], width: usize) -> Result<Option<usize>> {
    let missing = |message: String| ErrorKind::MissingColumn.because(message);
    match column {
        Column::None => Ok(None),
        Column::Position(at) if (1..=width).contains(at) => Ok(Some(at - 1)),
        Column::Position(at) => Err(missing(format!(
            "there is no column {at}: they are numbered 1 to {width}"
        ))),
        Column::Name(name) => column_named(names, name).map(Some).ok_or_else(|| {
            missing(format!(
                "there is no column {} among {}",
                quote(name),
                quote(&names.join(", "))
            ))
        }),
    }
}
