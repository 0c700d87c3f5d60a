//! Working out an edge table's header, and which column is what.

use foldhash::HashSet;

use super::arcs::Kind;
use crate::error::{Error, ErrorKind, Result, quote};
use crate::report::{NoteKind, Report, Tally};
use crate::text::{Record, TITLE_ROWS, column_named, fold, is_number};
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
const WEIGHTS: [&str; 11] = [
    "weight",
    "weights",
    "w",
    "value",
    "score",
    "strength",
    "similarity",
    "count",
    "rating",
    "sign",
    "correlation",
];
const VIEWS: [&str; 7] = [
    "view",
    "layer",
    "relation",
    "relationship",
    "edgetype",
    "kind",
    "type",
];
const IGNORED: [&str; 11] = [
    "",
    "unnamed0",
    "index",
    "id",
    "label",
    "time",
    "timestamp",
    "date",
    "day",
    "month",
    "year",
];
/// A large value of these means far apart, the opposite of a weight.
const DISTANCES: [&str; 4] = ["distance", "dist", "cost", "length"];

/// The columns that hold an edge, counted from 0.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Roles {
    pub(super) source: usize,
    pub(super) target: usize,
    pub(super) weight: Option<usize>,
    pub(super) view: Option<usize>,
}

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

fn position(names: &[impl AsRef<str>], wanted: &str) -> Option<usize> {
    names.iter().position(|name| fold(name.as_ref()) == wanted)
}

fn endpoint_pair(names: &[impl AsRef<str>]) -> Option<(usize, usize)> {
    ENDPOINTS
        .iter()
        .find_map(|[source, target]| position(names, source).zip(position(names, target)))
}

fn is_numeric(rows: &[Record<'_>], column: usize) -> bool {
    2 * rows
        .iter()
        .filter(|row| is_number(row.field(column)))
        .count()
        > rows.len()
}

/// Whether all values look like Unix times, in seconds or milliseconds.
fn is_time(rows: &[Record<'_>], column: usize) -> bool {
    let in_range = |value: f64| (3e8..4e9).contains(&value) || (3e11..4e12).contains(&value);
    rows.iter()
        .all(|row| row.field(column).parse().is_ok_and(in_range))
}

fn distinct<'a>(rows: &'a [Record<'_>], columns: &[usize]) -> HashSet<&'a str> {
    rows.iter()
        .flat_map(|row| columns.iter().map(|&column| row.field(column)))
        .collect()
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

fn ask_for_columns(why: impl std::fmt::Display) -> Error {
    ErrorKind::Ambiguous.because(format_args!(
        "{why}; say which column is the `source`, the `target`, and any `weight` or `view`. For a \
         matrix, set the `format`"
    ))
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
            && self.has_row_index(data)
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
        Ok(Layout {
            names,
            skipped,
            width,
            roles,
        })
    }

    /// R's `write.table` numbers the rows in a column that its header leaves out. Unquoted decimal
    /// commas also make rows one field too long, but do not count upwards.
    fn has_row_index(&self, data: &[Record<'_>]) -> bool {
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
            report.tally(
                NoteKind::SkippedLines,
                Tally {
                    count: at,
                    line: Some(first.line),
                },
                "row(s) above the header were skipped",
            );
            return Ok((Some(&rows[at]), at + 1));
        }
        if let Some(comment) = self
            .comment
            .as_ref()
            .filter(|comment| is_header(comment) && comment.width() == first.width())
        {
            return Ok((Some(comment), 0));
        }
        if reader.header == Some(Header::Present) || !named.is_empty() {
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
        if (0..first.width()).any(|column| is_numeric(&rows[1..], column)) {
            report.note(
                NoteKind::Guessed,
                Some(first.line),
                format_args!("{shown} was taken for a header"),
            );
            return Ok((Some(first), 1));
        }
        Err(ErrorKind::Ambiguous.at(
            first.line,
            format_args!("{shown} may be a header or an edge; say which with `header`"),
        ))
    }

    /// `given` holds the caller's word on the weight and the view, if any.
    fn roles_by_content(
        &self,
        data: &[Record<'_>],
        width: usize,
        given: [Option<Option<usize>>; 2],
        report: &mut Report,
    ) -> Result<Roles> {
        let plain = Roles {
            source: 0,
            target: 1,
            weight: None,
            view: None,
        };
        let free: Vec<usize> = (0..width)
            .filter(|&column| !given.contains(&Some(Some(column))))
            .collect();
        if let [source, target] = free[..] {
            return Ok(Roles {
                source,
                target,
                ..plain
            });
        }
        let line = data[0].line;
        let mut guess = |roles: Roles, reading: &str| {
            report.note(
                NoteKind::Guessed,
                Some(line),
                format_args!("the columns were taken for {reading}"),
            );
            Ok(roles)
        };
        let count = |column: usize| distinct(data, &[column]).len();
        let why = match width {
            0 | 1 => {
                return Err(ErrorKind::BadRow.at(
                    line,
                    "an edge needs two fields, but rows have one; set the `delimiter`",
                ));
            }
            3 if given[0] == Some(None) && is_numeric(data, 2) => return Ok(plain),
            3 if is_time(data, 2) => "column 3 looks like a time, not a weight".to_owned(),
            3 if is_numeric(data, 2) => {
                return Ok(Roles {
                    weight: Some(2),
                    ..plain
                });
            }
            3 if distinct(data, &[2]).is_disjoint(&distinct(data, &[0, 1])) => {
                return guess(
                    Roles {
                        view: Some(2),
                        ..plain
                    },
                    "source, target and view",
                );
            }
            4 if is_numeric(data, 2) && is_time(data, 3) => {
                return guess(
                    Roles {
                        weight: Some(2),
                        ..plain
                    },
                    "source, target, weight and time",
                );
            }
            4 if self.kind == Kind::Views
                && is_numeric(data, 3)
                && count(0) <= count(1)
                && count(0) < count(2) =>
            {
                return Ok(Roles {
                    view: Some(0),
                    source: 1,
                    target: 2,
                    weight: Some(3),
                });
            }
            _ => format!("{width} columns without a header can be read in several ways"),
        };
        Err(Error {
            line: Some(line),
            ..ask_for_columns(format_args!("{why}: {}", quote(&data[0].fields.join(", "))))
        })
    }
}

fn roles_by_name(
    names: &[String],
    data: &[Record<'_>],
    given: [Option<Option<usize>>; 2],
    report: &mut Report,
) -> Result<Roles> {
    // Gephi's Type column says whether an edge is directed.
    let is_direction = |column: usize| {
        distinct(data, &[column])
            .iter()
            .all(|value| ["directed", "undirected", "mixed"].contains(&&*fold(value)))
    };
    let first_of = |known: &[&str]| {
        known
            .iter()
            .filter_map(|name| position(names, name))
            .find(|&column| !is_direction(column))
    };
    let (mut weight, view) = (
        given[0].unwrap_or_else(|| first_of(&WEIGHTS)),
        given[1].unwrap_or_else(|| first_of(&VIEWS)),
    );
    let is_free = |&column: &usize| {
        ![weight, view].contains(&Some(column))
            && !IGNORED.contains(&&*fold(&names[column]))
            && !is_direction(column)
    };
    let mut free: Vec<usize> = (0..names.len()).filter(is_free).collect();
    let is_weight = |column: usize| {
        let name = names[column].to_lowercase();
        let is_id = fold(&name).ends_with("id");
        weight.is_none()
            && given[0].is_none()
            && is_numeric(data, column)
            && !is_time(data, column)
            && !is_id
            && !DISTANCES.iter().any(|word| name.contains(word))
    };
    let pair = endpoint_pair(names);
    let (source, target) = match (pair, &free[..]) {
        (Some(pair), _) => pair,
        (None, &[source, target]) => (source, target),
        (None, &[source, target, last]) if is_weight(last) => {
            weight = Some(last);
            (source, target)
        }
        _ => {
            return Err(ask_for_columns(format_args!(
                "the columns {} name no clear pair of ends",
                quote(&names.join(", "))
            )));
        }
    };
    if pair.is_none() {
        report.note(
            NoteKind::Guessed,
            None,
            format_args!(
                "{} and {} were taken for the ends",
                quote(&names[source]),
                quote(&names[target])
            ),
        );
    }
    free.retain(|&column| ![Some(source), Some(target), weight].contains(&Some(column)));
    for column in free {
        report.note(
            NoteKind::UnusedColumn,
            None,
            format_args!("the column {} is not used", quote(&names[column])),
        );
    }
    Ok(Roles {
        source,
        target,
        weight,
        view,
    })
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
