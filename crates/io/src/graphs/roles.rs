//! Working out which column of an edge table is what.

use super::arcs::Kind;
use super::layout::{Sample, endpoint_pair, is_numeric, position};
use crate::Reader;
use crate::error::{Error, ErrorKind, Result, quote};
use crate::report::{NoteKind, Report};
use crate::text::{Record, distinct, fold, is_number};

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

const SIGNS: [&str; 12] = [
    "+", "-", "pos", "neg", "positive", "negative", "friend", "foe", "ally", "enemy", "trust",
    "distrust",
];
/// Ratings and other small counts take at most this many values.
const FEW_WEIGHTS: usize = 10;
/// In fewer rows, it means nothing that no name recurs.
const FEW_ROWS: usize = 10;

/// The columns that hold an edge, counted from 0.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Roles {
    pub(super) source: usize,
    pub(super) target: usize,
    pub(super) weight: Option<usize>,
    pub(super) view: Option<usize>,
}

/// Whether all values look like Unix times, in seconds or milliseconds.
fn is_time(rows: &[Record<'_>], column: usize) -> bool {
    let in_range = |value: f64| (3e8..4e9).contains(&value) || (3e11..4e12).contains(&value);
    rows.iter()
        .all(|row| row.field(column).parse().is_ok_and(in_range))
}

/// Whether the rows count up from 0 before two columns of ids. A path also counts up, but its
/// targets never recur, and whole weights take few values.
fn counts_its_rows(rows: &[Record<'_>]) -> bool {
    let fits = |(at, row): (usize, &Record<'_>)| {
        row.field(0).parse() == Ok(at) && row.field(2).parse::<u64>().is_ok()
    };
    rows.iter().enumerate().all(fits)
        && distinct(rows, &[1]).len() < rows.len()
        && distinct(rows, &[2]).len() > FEW_WEIGHTS
}

/// Refuses a signed table whose signs would be lost, because they stand apart from its weights.
pub(super) fn check_signs(names: &[String], data: &[Record<'_>], roles: Roles) -> Result<()> {
    let is_negative = |column: usize| {
        data.iter()
            .any(|row| row.field(column).starts_with('-') && is_number(row.field(column)))
    };
    if roles.weight.is_some_and(is_negative) {
        return Ok(());
    }
    let holds_signs = |&column: &usize| {
        let in_words = |row: &Record<'_>| SIGNS.contains(&&*row.field(column).to_lowercase());
        // Without weights, only the views could tell friends from foes.
        data.iter().all(in_words)
            || roles.weight.is_none() && roles.view == Some(column)
            || roles.weight != Some(column)
                && position(names, "sign") == Some(column)
                && is_negative(column)
    };
    match (0..data[0].width()).find(holds_signs) {
        Some(column) => Err(ErrorKind::Ambiguous.because(format_args!(
            "column {} holds the signs; give foes a negative number in the `weight` column instead",
            column + 1
        ))),
        None => Ok(()),
    }
}

/// Refuses a table of points, whose coordinates would become the names of nodes.
pub(super) fn check_ends(names: &[String], data: &[Record<'_>], roles: Roles) -> Result<()> {
    let ends = distinct(data, &[roles.source, roles.target]);
    let fractions = ends
        .iter()
        .filter(|end| end.parse().is_ok_and(|x: f64| x.fract().abs() > 0.0));
    if endpoint_pair(names).is_none() && 2 * fractions.count() > 3 * data.len().max(FEW_ROWS) {
        return Err(ErrorKind::WrongKind.because(
            "the rows look like points, not edges; link them with the library's nearest_neighbor_graph. \
             If these numbers do name nodes, say which column is the `source` and the `target`",
        ));
    }
    Ok(())
}

pub(super) fn ask_for_columns(why: impl std::fmt::Display) -> Error {
    ErrorKind::Ambiguous.because(format_args!(
        "{why}; say which column is the `source`, the `target`, and any `weight` or `view`. For a \
         matrix, set the `format` to matrix"
    ))
}

impl Sample<'_> {
    /// `given` holds the caller's word on the weight and the view, if any.
    pub(super) fn roles_by_content(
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
            3 if counts_its_rows(data) => "column 1 looks like a row number".to_owned(),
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

pub(super) fn roles_by_name(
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
        let is_id = ["Id", "ID", "_id", " id", ".id"]
            .iter()
            .any(|end| names[column].ends_with(end));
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

/// With both ends given, no other role is guessed. That must not go unnoticed.
pub(super) fn note_unasked(names: &[String], used: &[usize], reader: &Reader, report: &mut Report) {
    for (known, given, option) in [
        (&WEIGHTS[..], &reader.weight, "weight"),
        (&VIEWS[..], &reader.view, "view"),
    ] {
        let unasked = known
            .iter()
            .filter_map(|name| position(names, name))
            .find(|column| given.is_none() && !used.contains(column));
        if let Some(column) = unasked {
            report.note(
                NoteKind::UnusedColumn,
                None,
                format_args!(
                    "the column {} is not used; name it with `{option}` if it should be",
                    quote(&names[column])
                ),
            );
        }
    }
}
