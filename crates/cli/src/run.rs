//! One run: read, fit, and write what was asked for.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Instant;

use partita::io::{Clustered, Clusters, Dataset, Network, PendingFile, Picture, Reader};
use partita::{Embedding, Partitioner};
use serde_json::json;

use crate::embed::Embed;
use crate::options::{Common, Modelling, Optional, Subject};
use crate::progress::Bar;
use crate::{Failure, spell_as_flags, tell};

/// Eigenvalues that are drawn beyond the number of clusters, so that a gap after those shows.
const SPARE_EIGENVALUES: usize = 6;
/// The most eigenvectors that are found for a picture.
const MAX_EIGENVALUES: usize = 64;

/// Everything about a run but its method.
pub(crate) struct Run {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) reader: Reader,
    pub(crate) common: Common,
    pub(crate) modelling: Modelling,
}

impl Run {
    pub(crate) fn fit<G: Network + Embed>(
        self,
        read: impl Fn(&Reader, &[PathBuf]) -> partita::io::Result<Dataset<G>>,
        method: &impl Partitioner<G, Output: Clusters>,
    ) -> Result<(), Failure> {
        if self.common.picture == Subject::Dendrogram {
            return misuse("--picture dendrogram needs the relational command with --linkage");
        }
        self.fit_and_draw(read, method, |data, result, subject| {
            spectral_picture(subject, result, |columns| data.graph.embed(columns))
        })
    }

    /// `draw` supplies any picture but the matrix.
    pub(crate) fn fit_and_draw<G: Network>(
        self,
        read: impl Fn(&Reader, &[PathBuf]) -> partita::io::Result<Dataset<G>>,
        method: &impl Partitioner<G, Output: Clusters>,
        draw: impl FnOnce(&Dataset<G>, &Clustered<'_>, Subject) -> partita::Result<Picture>,
    ) -> Result<(), Failure> {
        let Self {
            files,
            reader,
            common,
            modelling,
        } = &self;
        if modelling.new.len() > files.len() {
            return misuse("--new is given more often than there are input files");
        }
        self.protect(std::iter::empty())?;
        // Opened first, so that a bad path fails before any long work.
        let [output, report, plot] = self
            .outputs()
            .map(|path| path.as_ref().map(PendingFile::create).transpose());
        let (output, report, plot) = (output?, report?, plot?);

        let (data, read_seconds) = timed("reading", |_| read(reader, files))?;
        let truth = common
            .truth
            .as_ref()
            .map(|path| reader.node_table(path, &data.names))
            .transpose()?;
        let new = (!modelling.new.is_empty())
            .then(|| read(&reader.clone().without_nodes(), &modelling.new))
            .transpose()?;
        let reports = data
            .reports
            .iter()
            .chain(truth.iter().map(|truth| &truth.report))
            .chain(new.iter().flat_map(|new| &new.reports));
        self.protect(reports.clone().map(|report| Path::new(&report.file)))?;
        reports.for_each(|report| tell(spell_as_flags(report.to_string())));

        let (fit, fit_seconds) = timed("fitting", |bar| {
            method.fit_with(&data.graph, &|progress| bar.show(progress))
        })?;
        let mut result = data
            .clustered(&fit)?
            .flagged(common.raw_names, Clustered::raw_names);
        if modelling.confidence {
            result = result.with_confidence()?;
        }
        if let Some(new) = &new {
            result = result.with_new_nodes(new)?;
        }
        let (summary, warnings) = (result.summary(), result.warnings());
        let scores = truth.map(|truth| result.score(&truth)).transpose()?;
        let (nodes, edges, clusters) = (
            data.names.len(),
            Network::edge_count(&data.graph),
            result.cluster_count(),
        );
        tell(format_args!(
            "{nodes} nodes, {edges} edges: {clusters} clusters in {fit_seconds:.3} s\n{summary}"
        ));
        warnings
            .iter()
            .for_each(|warning| tell(format_args!("warning: {warning}")));
        scores.iter().for_each(tell);
        if let count @ 1.. = result.guarded_names() {
            tell(format_args!(
                "note: {count} name(s) that a spreadsheet would run got a leading '; --raw-names turns that off"
            ));
        }

        let named_scores = scores.map(|scores| {
            serde_json::Map::from_iter(
                scores
                    .values
                    .iter()
                    .map(|&(name, value)| (name.to_lowercase(), value.into())),
            )
        });
        let facts = json!({
            "nodes": nodes, "edges": edges, "clusters": clusters,
            "read_seconds": read_seconds, "fit_seconds": fit_seconds,
            "warnings": warnings, "scores": named_scores,
            "converged": fit.diagnostics.converged, "iterations": fit.diagnostics.iterations,
            "objective": fit.diagnostics.objective, "eigenvalues": fit.diagnostics.eigenvalues,
            "summary": report.as_ref().map(|_| &summary),
        });
        let picture = match (&plot, common.picture) {
            (None, _) => None,
            (_, Subject::Matrix) => Some(result.matrix()),
            (_, subject) => Some(draw(&data, &result, subject)?),
        };
        write_all(
            &result,
            output,
            [
                (report, format!("{facts:#}\n")),
                (
                    plot,
                    picture
                        .map(|picture| picture.to_string())
                        .unwrap_or_default(),
                ),
            ],
        )
    }

    fn outputs(&self) -> [&Option<PathBuf>; 3] {
        [&self.common.output, &self.common.report, &self.common.plot]
    }

    /// Refuses to write over any of the files that were read, or twice to one file.
    fn protect<'a>(&'a self, read: impl Iterator<Item = &'a Path>) -> Result<(), Failure> {
        let resolved = |path: &Path| {
            std::fs::canonicalize(path)
                .or_else(|_| std::path::absolute(path))
                .ok()
        };
        let mut taken: Vec<PathBuf> = self
            .files
            .iter()
            .map(PathBuf::as_path)
            .chain(read)
            .filter_map(resolved)
            .collect();
        for path in self
            .outputs()
            .into_iter()
            .flatten()
            .filter(|path| path.is_file() || !path.exists())
            .filter_map(|path| resolved(path))
        {
            if taken.contains(&path) {
                return misuse(format_args!(
                    "{} would overwrite an input or another output",
                    path.display()
                ));
            }
            taken.push(path);
        }
        Ok(())
    }
}

/// Bad usage that clap cannot see.
fn misuse<T>(message: impl std::fmt::Display) -> Result<T, Failure> {
    Err(clap::Error::raw(
        clap::error::ErrorKind::ArgumentConflict,
        format!("{message}\n"),
    )
    .into())
}

/// Draws the spectrum or the embedding, given a way to find some columns of it.
pub(crate) fn spectral_picture(
    subject: Subject,
    result: &Clustered<'_>,
    embed: impl Fn(usize) -> partita::Result<Embedding>,
) -> partita::Result<Picture> {
    let wanted = (result.cluster_count()
        + if subject == Subject::Spectrum {
            SPARE_EIGENVALUES
        } else {
            1
        })
    .min(MAX_EIGENVALUES);
    // A tiny input has fewer eigenvectors than that.
    let embedding = (1..wanted).rev().fold(embed(wanted), |found, fewer| {
        found.or_else(|_| embed(fewer))
    })?;
    if subject == Subject::Spectrum {
        Ok(Picture::spectrum(&embedding.eigenvalues))
    } else {
        Picture::embedding(&embedding, result.partition())
    }
}

/// Replaces no file until all are complete.
fn write_all(
    result: &Clustered<'_>,
    mut output: Option<PendingFile>,
    mut others: [(Option<PendingFile>, String); 2],
) -> Result<(), Failure> {
    for (file, text) in &mut others {
        file.iter_mut()
            .try_for_each(|file| file.fill(|out| out.write_all(text.as_bytes())))?;
    }
    match &mut output {
        Some(file) => file.fill(|out| result.write_labels(out))?,
        None => match result.write_labels(std::io::stdout().lock()) {
            // A reader that has seen enough, such as `head`, is no failure.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
            other => other?,
        },
    }
    Ok(output
        .into_iter()
        .chain(others.into_iter().flat_map(|(file, _)| file))
        .try_for_each(PendingFile::commit)?)
}

/// Runs `job` under a progress bar, and returns its result with the seconds that it took.
fn timed<T, E>(
    message: &'static str,
    job: impl FnOnce(&Bar) -> Result<T, E>,
) -> Result<(T, f64), E> {
    let bar = Bar::new(message);
    let start = Instant::now();
    Ok((job(&bar)?, start.elapsed().as_secs_f64()))
}
