//! Reading graphs. Each format is parsed into arcs, whose names are then numbered, and which are
//! then combined into edges.

mod arcs;
mod edges;
mod indexed;
mod labelled;
mod layout;
mod numbered;
mod roles;
mod table;

use partita_core::{BipartiteGraph, Graph, MultiViewGraph, SignedGraph, StarGraph};
use rayon::prelude::*;

use crate::error::{ErrorKind, Result};
use crate::report::{NoteKind, Tally};
use crate::{Dataset, Reader, Source};
use arcs::{Arcs, Kind};
use edges::{Findings, Undirected};
use numbered::{Numbered, NumberedFile};

/// Each view costs memory for every node, and this many mean that the column holds something else.
const MAX_VIEWS: usize = 1000;

impl Reader {
    /// Reads one graph. Several views in the file are pooled.
    ///
    /// # Errors
    /// If the file cannot be read, is malformed, or can be understood in several ways.
    pub fn graph<'a>(&self, source: impl Into<Source<'a>>) -> Result<Dataset<Graph>> {
        self.pooled(source.into(), Kind::Graph)
    }

    /// Reads a graph whose weights may be negative.
    ///
    /// # Errors
    /// As [`graph`](Self::graph).
    pub fn signed<'a>(&self, source: impl Into<Source<'a>>) -> Result<Dataset<SignedGraph>> {
        self.pooled(source.into(), Kind::Signed)
    }

    /// Reads a table with a view column.
    ///
    /// # Errors
    /// As [`graph`](Self::graph), and if no column names the views.
    pub fn multiview<'a>(&self, source: impl Into<Source<'a>>) -> Result<Dataset<MultiViewGraph>> {
        let numbered = self.numbered([source], Kind::Views)?;
        if let NumberedFile {
            views: None,
            report,
            ..
        } = &numbered.files[0]
        {
            let message = "no column names the views; say which is the `view`, or give one file for each view";
            return Err(ErrorKind::Ambiguous.because(message).in_file(&report.file));
        }
        numbered.into_views()
    }

    /// Reads one or more files as views, aligned by the names of their nodes. A file without a
    /// view column is one view, named by its stem.
    ///
    /// # Errors
    /// As [`graph`](Self::graph).
    pub fn views<'a>(
        &self,
        sources: impl IntoIterator<Item = impl Into<Source<'a>>>,
    ) -> Result<Dataset<MultiViewGraph>> {
        self.numbered(sources, Kind::Views)?.into_views()
    }

    /// Reads links between two kinds of node. The two columns are separate sets of names.
    ///
    /// # Errors
    /// As [`graph`](Self::graph).
    pub fn bipartite<'a>(&self, source: impl Into<Source<'a>>) -> Result<Dataset<BipartiteGraph>> {
        Ok(self.star([source])?.map(|star| star.relations()[0].clone()))
    }

    /// Reads one bipartite file for each kind of leaf, named by the file's stem. Their first
    /// columns are the centre, aligned by name.
    ///
    /// # Errors
    /// As [`graph`](Self::graph).
    pub fn star<'a>(
        &self,
        sources: impl IntoIterator<Item = impl Into<Source<'a>>>,
    ) -> Result<Dataset<StarGraph>> {
        let Numbered {
            names,
            files,
            node_report,
        } = self.numbered(sources, Kind::Bipartite)?;
        let (mut relations, mut views, mut leaf_names, mut reports) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for mut file in files {
            if views.contains(&file.stem) {
                let message =
                    "a file's stem names its kind of leaf, and this one is taken; rename the file";
                return Err(ErrorKind::BadName
                    .because(message)
                    .in_file(&file.report.file));
            }
            file.note_pooling();
            let columns = file.columns.len();
            relations.push(
                file.build(|arcs, findings| {
                    edges::bipartite(names.len(), columns, arcs, findings)
                })?,
            );
            views.push(file.stem);
            leaf_names.push(file.columns);
            reports.push(file.report);
        }
        reports.extend(node_report);
        Ok(Dataset {
            graph: StarGraph::new(relations)?,
            names,
            views,
            leaf_names,
            reports,
        })
    }

    fn pooled<G: Undirected>(&self, source: Source<'_>, kind: Kind) -> Result<Dataset<G>> {
        let Numbered {
            names,
            mut files,
            node_report,
        } = self.numbered([source], kind)?;
        let mut file = files.swap_remove(0);
        file.note_pooling();
        let graph = file.build(|arcs, findings| edges::undirected(names.len(), arcs, findings))?;
        Ok(Dataset {
            reports: std::iter::once(file.report).chain(node_report).collect(),
            ..Dataset::new(graph, names)
        })
    }
}

impl Numbered {
    fn into_views(self) -> Result<Dataset<MultiViewGraph>> {
        let Self {
            names,
            files,
            node_report,
        } = self;
        let (mut graphs, mut views, mut reports) = (Vec::new(), Vec::new(), Vec::new());
        for mut file in files {
            let numbering = file.views.take();
            let own: Vec<String> = numbering.as_ref().map_or(vec![file.stem.clone()], |own| {
                own.names.iter().map(String::from).collect()
            });
            if own.len() > MAX_VIEWS {
                let message = format!(
                    "{} views are over the limit of {MAX_VIEWS}; is the right column the `view`?",
                    own.len()
                );
                return Err(ErrorKind::TooLarge
                    .because(message)
                    .in_file(&file.report.file));
            }
            graphs.extend(file.build(|pieces, findings| {
                let mut by_view = vec![pieces];
                if let Some(numbering) = &numbering {
                    let deal = |(at, arcs): (usize, Arcs)| {
                        arcs.by_view(own.len(), |key| numbering.node(at, key))
                            .into_iter()
                    };
                    let mut dealt: Vec<_> = by_view
                        .remove(0)
                        .into_par_iter()
                        .enumerate()
                        .map(deal)
                        .collect();
                    by_view.extend(
                        own.iter()
                            .map(|_| dealt.iter_mut().flat_map(Iterator::next).collect()),
                    );
                }
                by_view
                    .into_iter()
                    .map(|arcs| edges::undirected(names.len(), arcs, findings))
                    .collect::<Result<Vec<Graph>>>()
            })?);
            views.extend(own);
            reports.push(file.report);
        }
        reports.extend(node_report);
        Ok(Dataset {
            views,
            reports,
            ..Dataset::new(MultiViewGraph::new(graphs)?, names)
        })
    }
}

impl NumberedFile {
    fn note_pooling(&mut self) {
        let count = self
            .views
            .as_ref()
            .map(|views| views.names.len())
            .filter(|&count| count > 1)
            .unwrap_or(0);
        self.report.tally(
            NoteKind::ViewsMerged,
            Tally { count, line: None },
            "views were pooled into one graph",
        );
    }

    /// Hands the arcs to `build`, and notes what it combined.
    fn build<G>(&mut self, build: impl FnOnce(Vec<Arcs>, &mut Findings) -> Result<G>) -> Result<G> {
        let mut findings = Findings::default();
        let graph = build(std::mem::take(&mut self.arcs), &mut findings)
            .map_err(|error| error.in_file(&self.report.file))?;
        findings.add_to(&mut self.report);
        Ok(graph)
    }
}
