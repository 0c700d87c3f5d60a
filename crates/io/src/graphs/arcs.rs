//! What every graph format is parsed into: arcs between names.

use crate::Reader;
use crate::error::{ErrorKind, Result};
use crate::report::{Report, Tally};
use crate::text::{Decimals, Interner, Key};

/// The kind of graph that the caller asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Graph,
    Signed,
    Views,
    Bipartite,
}

/// One row of a file. Its ends and view are keys at first, and numbers once all files are read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arc {
    pub(super) u: Key,
    pub(super) v: Key,
    pub(super) weight: f64,
    pub(super) view: Key,
    pub(super) line: u32,
}

/// The arcs of one piece of a file, with the names behind their keys.
#[derive(Debug)]
pub(super) struct Piece {
    kind: Kind,
    skip_bad_weights: bool,
    pub(super) arcs: Vec<Arc>,
    pub(super) nodes: Interner,
    /// The second ends of a bipartite graph, which are another kind of thing.
    pub(super) columns: Interner,
    pub(super) views: Interner,
    pub(super) decimals: Decimals,
    pub(super) bad_weights: Tally,
    pub(super) repeated_headers: Tally,
    pub(super) comments: Tally,
}

/// One whole file.
#[derive(Debug)]
pub(super) struct Parsed {
    pub(super) pieces: Vec<Piece>,
    pub(super) report: Report,
    pub(super) has_views: bool,
}

impl Piece {
    pub(super) fn new(reader: &Reader, kind: Kind, decimals: Decimals) -> Self {
        let (arcs, nodes, columns, views, bad_weights, repeated_headers, comments) =
            Default::default();
        let skip_bad_weights = reader.skip_bad_weights;
        Self {
            kind,
            skip_bad_weights,
            arcs,
            nodes,
            columns,
            views,
            decimals,
            bad_weights,
            repeated_headers,
            comments,
        }
    }

    /// Who names the second end of each arc.
    #[inline]
    pub(super) fn targets(&mut self) -> &mut Interner {
        if self.kind == Kind::Bipartite {
            &mut self.columns
        } else {
            &mut self.nodes
        }
    }

    /// Names the nodes of a format that numbers them from 1.
    pub(super) fn declare(&mut self, rows: u32, columns: u32) -> (Vec<Key>, Vec<Key>) {
        let rows = (1..=rows).map(|row| self.nodes.integer(row)).collect();
        (
            rows,
            (1..=columns)
                .map(|column| self.targets().integer(column))
                .collect(),
        )
    }

    /// Adds an arc with the weight in a raw field, or 1.
    #[inline]
    pub(super) fn push(
        &mut self,
        [u, v, view]: [Key; 3],
        weight: Option<&str>,
        line: usize,
    ) -> Result<()> {
        let Some(weight) = weight.map_or(Some(1.0), |raw| self.decimals.parse(raw, line)) else {
            self.bad_weights.add(line);
            let complaint = Decimals::complaint(weight.unwrap_or_default());
            let error = format!("the weight {complaint}; `skip_bad_weights` drops such edges");
            return if self.skip_bad_weights {
                Ok(())
            } else {
                Err(ErrorKind::BadNumber.at(line, error))
            };
        };
        if weight < 0.0 && self.kind != Kind::Signed {
            let cure = "read the file as a signed graph";
            return Err(ErrorKind::Negative.at(
                line,
                format_args!("the weight {weight} is negative; {cure}"),
            ));
        }
        self.arcs.push(Arc {
            u,
            v,
            weight,
            view,
            line: line.min(u32::MAX as usize) as u32,
        });
        Ok(())
    }
}
