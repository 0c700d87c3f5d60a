//! Matrices with a name for each row and column.

use foldhash::HashSet;

use super::arcs::{Kind, Parsed, Piece};
use super::layout::endpoint_pair;
use super::table::SAMPLE_ROWS;
use crate::error::{ErrorKind, Result, quote};
use crate::report::Report;
use crate::text::{Record, Records, TITLE_ROWS, clean, is_number};

/// With more columns than this, named rows of numbers under an empty corner are no table of edges.
const EDGE_COLUMNS: usize = 4;

/// How many rows of titles, each a single cell, stand above a header.
pub(super) fn title_count(rows: &[Record<'_>]) -> usize {
    let count = rows
        .iter()
        .take(TITLE_ROWS)
        .take_while(|row| row.width() == 1)
        .count();
    // The header of one column may be a single cell itself.
    if rows.get(count).is_some_and(|header| header.width() > 2) {
        count
    } else {
        0
    }
}

/// Whether the first row names the columns of a matrix, whose rows are named by their first field.
pub(super) fn is_matrix(rows: &[Record<'_>], kind: Kind) -> bool {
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
    let has_no_ends = kind == Kind::Bipartite
        || header.width() > EDGE_COLUMNS && endpoint_pair(&header.fields).is_none();
    body.len() >= 2
        && (square && numeric && corner
            || has_no_ends && header.field(0).is_empty() && named_rows())
}

/// The header without its corner, which R's `write.table` leaves out.
fn column_names<'a>(
    header: &'a Record<'a>,
    first: Option<&Record<'_>>,
) -> &'a [std::borrow::Cow<'a, str>] {
    let has_corner = first.is_none_or(|first| first.width() <= header.width());
    &header.fields[usize::from(has_corner)..header.width()]
}

/// pandas and R write their row numbers before a column of names.
fn has_numbers_before_names(body: &[Record<'_>]) -> bool {
    let is_name = |cell: &str| !["", "NA"].contains(&cell) && !is_number(cell);
    !body.is_empty()
        && body
            .iter()
            .all(|row| row.field(0).parse::<u64>().is_ok() && is_name(row.field(1)))
}

/// Unless the format was `asked` for, a graph's every row must have a column of its name.
pub(super) fn parse_matrix(
    mut rows: Records<'_>,
    mut piece: Piece,
    kind: Kind,
    asked: bool,
    mut report: Report,
) -> Result<Parsed> {
    let header = rows
        .next()
        .ok_or_else(|| ErrorKind::Empty.because("there are no edges"))??;
    let body = rows.clone().take(SAMPLE_ROWS).collect::<Result<Vec<_>>>()?;
    let skipped = usize::from(has_numbers_before_names(&body));
    let names = column_names(&header, body.first());
    let names = names.get(skipped..).unwrap_or_default();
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
    let (mut fields, mut seen) = (Vec::new(), HashSet::default());
    let (mut shares_a_name, mut stranger) = (false, None);
    while let Some(line) = rows.next_raw(&mut fields)? {
        let fields = &fields[skipped.min(fields.len())..];
        if fields.len() <= columns.len()
            || fields[columns.len() + 1..]
                .iter()
                .any(|cell| !clean(cell).is_empty())
        {
            let message = format!(
                "this row has {} fields, but the matrix has {}",
                fields.len() + skipped,
                columns.len() + skipped + 1
            );
            return Err(ErrorKind::BadRow.at(line, message));
        }
        let u = piece.nodes.key(fields[0], "name of the row", line)?;
        if !seen.insert(u) {
            return twice(line);
        }
        if kind != Kind::Bipartite {
            let name = clean(fields[0]);
            if names.contains(&name) {
                shares_a_name = true;
            } else {
                stranger.get_or_insert((line, name));
            }
        }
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
    if let Some((line, name)) = stranger.filter(|_| !asked) {
        let message = format!(
            "the matrix has a row {} but no such column; remove or rename the row, or set the `format` to matrix to keep it",
            quote(&name)
        );
        return Err(ErrorKind::BadName.at(line, message));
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
