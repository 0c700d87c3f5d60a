//! What every graph format is parsed into: arcs between names.

use partita_core::toolkit::EdgeList;

use crate::error::{ErrorKind, Result};
use crate::report::{Report, Tally};
use crate::text::{Decimals, Interner, Key};
use crate::{Column, Reader};

/// The kind of graph that the caller asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Graph,
    Signed,
    Views,
    Bipartite,
}

/// One row of a file. Its ends are keys at first, and numbers once all files are read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arc {
    pub(super) u: Key,
    pub(super) v: Key,
    pub(super) weight: f64,
    pub(super) view: Key,
    pub(super) line: u32,
}

/// Rows whose names are looked up together, so that the waits for memory overlap.
pub(super) const BATCH: usize = 64;

/// The fields of one row, as they stand.
pub(super) struct RawArc<'a> {
    pub(super) ends: [&'a str; 2],
    pub(super) view: Option<&'a str>,
    pub(super) weight: Option<&'a str>,
    pub(super) line: usize,
}

/// A list of arcs, which stores nothing that it can work out.
#[derive(Clone, Debug, Default)]
pub(super) struct Arcs {
    pub(super) edges: EdgeList,
    /// The view of each arc, but for a first run of zeros.
    views: Vec<Key>,
    /// The place and the line of each arc that does not follow on the line after the one before.
    jumps: Vec<(usize, u32)>,
    next_line: u32,
}

impl Arcs {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self {
            edges: EdgeList::with_capacity(capacity),
            ..Self::default()
        }
    }

    pub(super) fn len(&self) -> usize {
        self.edges.ends.len()
    }

    #[inline(always)]
    pub(super) fn push(
        &mut self,
        Arc {
            u,
            v,
            weight,
            view,
            line,
        }: Arc,
    ) {
        if std::mem::replace(&mut self.next_line, line.wrapping_add(1)) != line {
            self.jumps.push((self.len(), line));
        }
        if view != 0 || !self.views.is_empty() {
            self.views.push(view);
        }
        self.edges.push((u, v, weight));
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Arc> + '_ {
        let (mut jumps, mut line, unstored) = (
            self.jumps.iter().peekable(),
            0u32,
            self.len() - self.views.len(),
        );
        self.edges
            .iter()
            .enumerate()
            .map(move |(at, (u, v, weight))| {
                line = jumps
                    .next_if(|jump| jump.0 == at)
                    .map_or(line.wrapping_add(1), |jump| jump.1);
                Arc {
                    u,
                    v,
                    weight,
                    view: at.checked_sub(unstored).map_or(0, |at| self.views[at]),
                    line,
                }
            })
    }

    pub(super) fn filter(&self, mut keep: impl FnMut(&Arc) -> bool) -> Self {
        let mut kept = Self::with_capacity(self.len());
        self.iter().filter(&mut keep).for_each(|arc| kept.push(arc));
        kept
    }

    /// Deals the arcs out to `count` lists, by the number that `view` gives for their key.
    pub(super) fn by_view(&self, count: usize, view: impl Fn(Key) -> u32) -> Vec<Self> {
        let mut lists = vec![Self::default(); count];
        self.iter()
            .for_each(|arc| lists[view(arc.view) as usize].push(Arc { view: 0, ..arc }));
        lists
    }
}

/// The arcs of one piece of a file, with the names behind their keys.
#[derive(Debug)]
pub(super) struct Piece {
    kind: Kind,
    skip_bad_weights: bool,
    unweighted: bool,
    pub(super) arcs: Arcs,
    pub(super) nodes: Interner,
    /// The second ends of a bipartite graph, which are another kind of thing.
    pub(super) columns: Interner,
    pub(super) views: Interner,
    pub(super) decimals: Decimals,
    pub(super) bad_weights: Tally,
    pub(super) repeated_headers: Tally,
    pub(super) comments: Tally,
    pub(super) zeros: Tally,
}

/// One whole file.
#[derive(Debug)]
pub(super) struct Parsed {
    pub(super) pieces: Vec<Piece>,
    pub(super) report: Report,
    pub(super) has_views: bool,
    /// What a header calls the source and the target.
    pub(super) ends: Option<[String; 2]>,
}

impl Piece {
    pub(super) fn new(reader: &Reader, kind: Kind, decimals: Decimals) -> Self {
        let (arcs, nodes, columns, views, bad_weights, repeated_headers, comments, zeros) =
            Default::default();
        let skip_bad_weights = reader.skip_bad_weights;
        Self {
            kind,
            skip_bad_weights,
            unweighted: reader.weight == Some(Column::None),
            arcs,
            nodes,
            columns,
            views,
            decimals,
            bad_weights,
            repeated_headers,
            comments,
            zeros,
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

    /// Adds up to [`BATCH`] rows, and takes them away.
    pub(super) fn push_all(&mut self, rows: &mut Vec<RawArc<'_>>) -> Result<()> {
        let sources = self
            .nodes
            .known::<BATCH>(rows.iter().map(|row| row.ends[0]));
        let targets = self
            .targets()
            .known::<BATCH>(rows.iter().map(|row| row.ends[1]));
        for (
            RawArc {
                ends,
                view,
                weight,
                line,
            },
            (u, v),
        ) in rows.drain(..).zip(sources.into_iter().zip(targets))
        {
            let u = u.map_or_else(|| self.nodes.key(ends[0], "source", line), Ok)?;
            let v = v.map_or_else(|| self.targets().key(ends[1], "target", line), Ok)?;
            let view = view.map_or(Ok(0), |view| self.views.key(view, "view", line))?;
            self.push([u, v, view], weight, line)?;
        }
        Ok(())
    }

    /// Adds an arc with the weight in a raw field, or 1, and returns that weight.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        [u, v, view]: [Key; 3],
        raw: Option<&str>,
        line: usize,
    ) -> Result<Option<f64>> {
        let weight = raw.map_or(Some(1.0), |raw| self.decimals.parse(raw, line));
        match weight {
            Some(0.0) => self.zeros.add(line),
            Some(_) if self.unweighted => self.arcs.push(Arc {
                u,
                v,
                weight: 1.0,
                view,
                line: line as u32,
            }),
            Some(weight) if weight > 0.0 || self.kind == Kind::Signed => self.arcs.push(Arc {
                u,
                v,
                weight,
                view,
                line: line as u32,
            }),
            _ => self.refuse(weight, raw.unwrap_or_default(), line)?,
        }
        Ok(weight)
    }

    #[cold]
    fn refuse(&mut self, weight: Option<f64>, raw: &str, line: usize) -> Result<()> {
        self.bad_weights.add(line);
        match weight {
            Some(weight) => Err(ErrorKind::Negative.at(
                line,
                format_args!("the weight {weight} is negative; read the file as a signed graph"),
            )),
            None if self.skip_bad_weights => Ok(()),
            None => Err(ErrorKind::BadNumber.at(
                line,
                format_args!(
                    "the weight {}; `skip_bad_weights` drops such edges",
                    Decimals::complaint(raw)
                ),
            )),
        }
    }
}
