//! The formats that declare their size and number their nodes from 1: Matrix Market and METIS.
//! Nothing is allocated for a declared size before the data bears it out.

use partita_core::MAX_NODES;
use rayon::prelude::*;

use super::arcs::{Kind, Parsed, Piece};
use crate::error::{ErrorKind, Result, quote};
use crate::report::Report;
use crate::text::{Decimals, Records};
use crate::{Delimiter, Reader};

fn counts(fields: &[&str]) -> Option<Vec<u64>> {
    fields.iter().map(|field| field.parse().ok()).collect()
}

fn check_size(size: u64, limit: u64, line: usize) -> Result<u32> {
    let cure = if size <= MAX_NODES as u64 {
        "; raise `max_isolated` if that is meant"
    } else {
        ""
    };
    let limit = limit.min(MAX_NODES as u64);
    if size > limit {
        return Err(ErrorKind::TooLarge.at(
            line,
            format_args!("{size} nodes are declared, over the limit of {limit}{cure}"),
        ));
    }
    Ok(size as u32)
}

/// Parses an index that counts from 1.
#[inline]
fn index(field: &str, size: u32, line: usize) -> Result<u32> {
    let index = field
        .parse()
        .ok()
        .filter(|index| (1..=size).contains(index));
    index.ok_or_else(|| {
        ErrorKind::BadIndex.at(
            line,
            format_args!(
                "index {} is outside 1..{size}",
                quote(field).trim_matches('"')
            ),
        )
    })
}

pub(super) fn parse_matrix_market(
    text: &str,
    reader: &Reader,
    kind: Kind,
    mut report: Report,
) -> Result<Parsed> {
    let banner = text
        .trim_start()
        .lines()
        .next()
        .unwrap_or_default()
        .to_lowercase();
    let (has_values, symmetric) = match banner.split_whitespace().collect::<Vec<_>>()[..] {
        [
            "%%matrixmarket",
            "matrix",
            "coordinate",
            field @ ("real" | "double" | "integer" | "pattern"),
            symmetry @ ("general" | "symmetric"),
        ] => (field != "pattern", symmetry == "symmetric"),
        _ => {
            let expected =
                "a coordinate matrix, real, integer or pattern, and general or symmetric";
            return Err(ErrorKind::Unsupported.at(
                1,
                format_args!("{} is not read; expected {expected}", quote(&banner)),
            ));
        }
    };
    let (mut records, mut fields) = (Records::new(text, Delimiter::Blanks), Vec::new());
    let line = records
        .next_raw(&mut fields)?
        .ok_or_else(|| ErrorKind::Empty.because("the size line is missing"))?;
    let Some(&[rows, columns, declared]) = counts(&fields).as_deref() else {
        return Err(ErrorKind::BadRow.at(
            line,
            "expected the size line, with the numbers of rows, columns and entries",
        ));
    };
    let limit = reader
        .max_isolated
        .saturating_add(100 * records.line_count() as u64);
    let (rows, columns) = (
        check_size(rows, limit, line)?,
        check_size(columns, limit, line)?,
    );
    if rows != columns && (kind != Kind::Bipartite || symmetric) {
        let message = format!(
            "a matrix of {rows} by {columns} must be general, and be read as a bipartite graph"
        );
        return Err(ErrorKind::WrongKind.at(line, message));
    }

    let fresh = || Piece::new(reader, kind, Decimals::new(reader, Delimiter::Blanks));
    let parse = |mut records: Records<'_>| {
        let (mut piece, mut fields, mut entries) = (fresh(), Vec::new(), 0);
        while let Some(line) = records.next_raw(&mut fields)? {
            let width = 2 + usize::from(has_values);
            if fields.len() != width {
                return Err(ErrorKind::BadRow.at(
                    line,
                    format_args!("this entry has {} fields, expected {width}", fields.len()),
                ));
            }
            let (i, j) = (
                index(fields[0], rows, line)?,
                index(fields[1], columns, line)?,
            );
            let mirrored = (symmetric && kind == Kind::Bipartite && i != j).then_some((j, i));
            for (i, j) in std::iter::once((i, j)).chain(mirrored) {
                let ends = [piece.nodes.integer(i), piece.targets().integer(j), 0];
                piece.push(ends, fields.get(2).copied(), line)?;
            }
            entries += 1;
        }
        Ok((piece, entries))
    };
    let parsed: Vec<Result<(Piece, usize)>> = records.pieces().into_par_iter().map(parse).collect();
    let (mut pieces, entries): (Vec<Piece>, Vec<usize>) =
        parsed.into_iter().collect::<Result<_>>()?;
    report.rows = entries.iter().sum();
    if report.rows as u64 != declared {
        return Err(ErrorKind::Count.at(
            line,
            format_args!("declares {declared} entries, but found {}", report.rows),
        ));
    }
    pieces[0].declare(rows, columns);
    Ok(Parsed {
        pieces,
        report,
        has_views: false,
        ends: None,
    })
}

pub(super) fn parse_metis(
    text: &str,
    reader: &Reader,
    kind: Kind,
    mut report: Report,
) -> Result<Parsed> {
    let is_blank = |(_, text): &(usize, &str)| text.trim().is_empty();
    let mut lines = (1..)
        .zip(text.lines())
        .filter(|(_, text)| !text.starts_with('%'))
        .skip_while(is_blank);
    let (first, header) = lines
        .next()
        .ok_or_else(|| ErrorKind::Empty.because("there are no edges"))?;
    let (nodes, edges, flags, constraints) =
        match counts(&header.split_whitespace().collect::<Vec<_>>()).as_deref() {
            Some(&[nodes, edges]) => (nodes, edges, 0, 1),
            Some(&[nodes, edges, flags]) => (nodes, edges, flags, 1),
            Some(&[nodes, edges, flags, constraints]) => {
                (nodes, edges, flags, constraints.clamp(1, 1 << 20))
            }
            _ => return Err(ErrorKind::BadRow.at(
                first,
                "expected METIS's first line: nodes, edges, and optionally format and constraints",
            )),
        };
    let nodes = check_size(nodes, u64::MAX, first)?;
    let lines: Vec<(usize, &str)> = lines.collect();
    let listed = lines
        .iter()
        .rposition(|line| !is_blank(line))
        .map_or(0, |last| last + 1);
    // A last node without neighbours may have lost its line with the final line end.
    if !(listed..=lines.len() + 1).contains(&(nodes as usize)) {
        return Err(ErrorKind::Count.at(
            first,
            format_args!("declares {nodes} nodes, but found {listed} lines"),
        ));
    }

    let skipped =
        (u64::from(flags / 100 > 0) + u64::from(flags / 10 % 10 > 0) * constraints) as usize;
    let step = 1 + usize::from(flags % 10 > 0);
    let mut piece = Piece::new(reader, kind, Decimals::new(reader, Delimiter::Blanks));
    let (sources, targets) = piece.declare(nodes, nodes);
    let mut listings = Vec::new();
    for (u, &(line, text)) in (1..=nodes).zip(&lines) {
        for entry in text
            .split_ascii_whitespace()
            .skip(skipped)
            .collect::<Vec<_>>()
            .chunks(step)
        {
            if entry.len() < step {
                return Err(ErrorKind::BadRow.at(line, "the last neighbour has no weight"));
            }
            let v = index(entry[0], nodes, line)?;
            let weight = piece.push(
                [sources[u as usize - 1], targets[v as usize - 1], 0],
                entry.get(1).copied(),
                line,
            )?;
            listings.push((u, v, weight.map(f64::to_bits)));
        }
    }
    listings.par_sort_unstable();
    if let Some(&(u, v, _)) = listings
        .par_iter()
        .find_first(|&&(u, v, weight)| listings.binary_search(&(v, u, weight)).is_err())
    {
        let message =
            format!("node {u} lists node {v}, which does not list it with the same weight");
        return Err(ErrorKind::Asymmetric.at(lines[u as usize - 1].0, message));
    }
    if Some(listings.len() as u64) != edges.checked_mul(2) {
        return Err(ErrorKind::Count.at(
            first,
            format_args!("declares {edges} edges, but found {}", listings.len() / 2),
        ));
    }
    report.rows = nodes as usize;
    Ok(Parsed {
        pieces: vec![piece],
        report,
        has_views: false,
        ends: None,
    })
}
