//! Reading several files into arcs between one set of numbered nodes.

use partita_core::NodeNames;
use rayon::prelude::*;

use super::arcs::{Arcs, Kind, Parsed, Piece};
use super::{indexed, table};
use crate::error::{ErrorKind, Result, quote};
use crate::report::{NoteKind, Report, Tally};
use crate::text::{Interner, Numbering};
use crate::{Column, Format, Reader, Source};

/// One file's arcs, without unwanted loops.
pub(super) struct NumberedFile {
    pub(super) stem: String,
    pub(super) arcs: Vec<Arcs>,
    /// The names of the second ends of a bipartite graph.
    pub(super) columns: NodeNames,
    /// The names in the view column, if there is one.
    pub(super) views: Option<Numbering>,
    pub(super) report: Report,
}

/// Files whose nodes are aligned by name.
pub(super) struct Numbered {
    pub(super) names: NodeNames,
    pub(super) files: Vec<NumberedFile>,
    /// How the table of further nodes was read.
    pub(super) node_report: Option<Report>,
}

impl Reader {
    pub(super) fn numbered<'a>(
        &self,
        sources: impl IntoIterator<Item = impl Into<Source<'a>>>,
        kind: Kind,
    ) -> Result<Numbered> {
        let parse = |source: Source<'_>| {
            let (name, (stem, extension)) = (source.name().to_owned(), source.stem_and_extension());
            Ok((
                stem,
                source.read(self, |text| self.parse(text, &name, &extension, kind))?,
            ))
        };
        let parsed: Vec<(String, Parsed)> = sources
            .into_iter()
            .map(|source| parse(source.into()))
            .collect::<Result<_>>()?;
        if parsed.is_empty() {
            return Err(ErrorKind::Empty
                .because("no file was given")
                .in_file("the input"));
        }

        if kind == Kind::Bipartite {
            check_centre(&parsed)?;
        }

        let mut interners: Vec<&Interner> = parsed
            .iter()
            .flat_map(|(_, file)| &file.pieces)
            .map(|piece| &piece.nodes)
            .collect();
        let mut nodes = Numbering::new(&interners);
        let (mut further, mut node_report) = (Interner::default(), None);
        if let Some(path) = &self.nodes {
            let table = self.further_nodes(path, &nodes.names)?;
            further.is_aside = true;
            table
                .unmatched()
                .iter()
                .for_each(|name| _ = further.name(name));
            interners.push(&further);
            nodes = Numbering::new(&interners);
            node_report = Some(table.report);
        }
        let mut first_piece = 0;
        let number = |(stem, parsed): (String, Parsed)| {
            first_piece += parsed.pieces.len();
            self.number(
                first_piece - parsed.pieces.len(),
                stem,
                parsed,
                &nodes,
                kind,
            )
        };
        let mut files: Vec<NumberedFile> = parsed.into_iter().map(number).collect();
        files[0].report.note_similar(&nodes.names);
        Ok(Numbered {
            names: nodes.names,
            files,
            node_report,
        })
    }

    fn parse(&self, text: &str, name: &str, extension: &str, kind: Kind) -> Result<Parsed> {
        let has_banner = text
            .trim_start()
            .get(..14)
            .is_some_and(|top| top.eq_ignore_ascii_case("%%MatrixMarket"));
        let format = self.format.unwrap_or(match extension {
            _ if has_banner => Format::MatrixMarket,
            "graph" | "mgraph" | "metis" => Format::Metis,
            _ => Format::Table,
        });
        let report = Report::new(name, format);
        let mut parsed = match format {
            Format::MatrixMarket => indexed::parse_matrix_market(text, self, kind, report),
            Format::Metis => indexed::parse_metis(text, self, kind, report),
            _ => table::parse(text, self, kind, report),
        }?;
        let is_chosen = |column: &&Option<Column>| {
            column
                .as_ref()
                .is_some_and(|column| *column != Column::None)
        };
        if parsed.report.format != Format::Table
            && [&self.source, &self.weight, &self.view]
                .iter()
                .any(is_chosen)
        {
            return Err(ErrorKind::Ambiguous.because("this format has no columns to choose; to read it as a plain table, set the `format`"));
        }
        let mut decimals = parsed.pieces[0].decimals;
        let [mut bad_weights, mut headers, mut comments, mut zeros] = [Tally::default(); 4];
        for piece in &parsed.pieces {
            decimals.merge(piece.decimals);
            bad_weights.merge(piece.bad_weights);
            headers.merge(piece.repeated_headers);
            comments.merge(piece.comments);
            zeros.merge(piece.zeros);
        }
        decimals.finish()?;
        parsed.report.tally(
            NoteKind::BadWeights,
            bad_weights,
            "edge(s) without a usable weight were dropped",
        );
        parsed
            .report
            .tally(NoteKind::Zeros, zeros, "edge(s) of weight 0 were dropped");
        parsed.report.note_skipped(headers, comments);
        if parsed.report.rows == 0 {
            return Err(ErrorKind::Empty.because("there are no edges"));
        }
        Ok(parsed)
    }

    /// `first_piece` is the place of the file's first interner in `nodes`.
    fn number(
        &self,
        first_piece: usize,
        stem: String,
        parsed: Parsed,
        nodes: &Numbering,
        kind: Kind,
    ) -> NumberedFile {
        let Parsed {
            mut pieces,
            mut report,
            has_views,
            ..
        } = parsed;
        let numbering = |interner: fn(&Piece) -> &Interner| {
            Numbering::new(&pieces.iter().map(interner).collect::<Vec<_>>())
        };
        let (columns, views) = (
            numbering(|piece| &piece.columns),
            numbering(|piece| &piece.views),
        );
        let bipartite = kind == Kind::Bipartite;
        let number_piece = |(at, piece): (usize, &mut Piece)| {
            let (mut loops, mut has_loops) = (Tally::default(), false);
            for [u, v] in &mut piece.arcs.edges.ends {
                *u = nodes.node(first_piece + at, *u);
                *v = if bipartite {
                    columns.node(at, *v)
                } else {
                    nodes.node(first_piece + at, *v)
                };
                has_loops |= u == v;
            }
            if has_loops && !bipartite && !self.keep_self_loops {
                piece.arcs = piece.arcs.filter(|arc| {
                    if arc.u == arc.v {
                        loops.add(arc.line as usize);
                    }
                    arc.u != arc.v
                });
            }
            (loops, piece.arcs.edges.weight_range())
        };
        let (mut loops, mut range) = (Tally::default(), (f64::MAX, f64::MIN));
        for (own, (least, most)) in pieces
            .par_iter_mut()
            .enumerate()
            .map(number_piece)
            .collect::<Vec<_>>()
        {
            loops.merge(own);
            range = (range.0.min(least), range.1.max(most));
        }
        report.tally(NoteKind::SelfLoops, loops, "self-loop(s) were dropped");
        if let Some(arc) = pieces.iter().find_map(|piece| piece.arcs.iter().next()) {
            let name = |names: &NodeNames, node: u32| quote(names.name(node).unwrap_or_default());
            let (u, v) = (
                name(&nodes.names, arc.u),
                name(
                    if bipartite {
                        &columns.names
                    } else {
                        &nodes.names
                    },
                    arc.v,
                ),
            );
            report.layout.push(format!(
                "first edge: {u} to {v}, weight {:?}; weights run from {:?} to {:?}",
                arc.weight, range.0, range.1
            ));
        }
        report.note_similar(&columns.names);
        report.note_similar(&views.names);
        let arcs = pieces.into_iter().map(|piece| piece.arcs).collect();
        NumberedFile {
            stem,
            arcs,
            columns: columns.names,
            views: has_views.then_some(views),
            report,
        }
    }
}

/// Refuses files of a star whose headers show that what they share is not the source of each.
fn check_centre(files: &[(String, Parsed)]) -> Result<()> {
    let headed = || {
        files
            .iter()
            .filter_map(|(_, file)| Some((file.ends.as_ref()?, &file.report.file)))
    };
    for ([source, target], file) in headed() {
        if headed().any(|(other, _)| other[0] != *source && other.contains(target)) {
            let message = format!(
                "the files share {}, but here it is the second end; put the centre first in each",
                quote(target)
            );
            return Err(ErrorKind::Ambiguous.because(message).in_file(file));
        }
    }
    Ok(())
}
