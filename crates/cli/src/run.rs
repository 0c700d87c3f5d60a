//! One run: read, fit, and write what was asked for.

use std::io::ErrorKind;
use std::time::Instant;

use partita::Partitioner;
use partita::io::{Dataset, LabelTable, PendingFile};
use serde_json::json;

use crate::arguments::Common;
use crate::outcome::Outcome;
use crate::progress::Bar;
use crate::reading::Optional;
use crate::{Failure, tell};

pub(crate) fn run<G, P>(
    common: &Common,
    read: impl FnOnce() -> partita::io::Result<Dataset<G>>,
    method: &P,
) -> Result<(), Failure>
where
    P: Partitioner<G, Output: Outcome<G>>,
{
    let pending =
        |path: &Option<std::path::PathBuf>| path.as_ref().map(PendingFile::create).transpose();
    let (mut output, mut report) = (pending(&common.output)?, pending(&common.report)?);

    let (data, read_seconds) = timed("reading", |_| read())?;
    data.reports.iter().for_each(tell);
    let truth = common
        .truth
        .as_ref()
        .map(|path| common.reading.reader().node_table(path, &data.names))
        .transpose()?;
    let (fit, fit_seconds) = timed("fitting", |bar| {
        method.fit_with(&data.graph, &|progress| bar.show(progress))
    })?;

    let warnings: Vec<String> = fit
        .diagnostics
        .warnings
        .iter()
        .map(ToString::to_string)
        .collect();
    warnings
        .iter()
        .for_each(|warning| tell(format_args!("warning: {warning}")));
    let (nodes, edges, clusters) = (
        data.names.len(),
        P::Output::edge_count(&data.graph),
        fit.partition.main().cluster_count(),
    );
    tell(format_args!(
        "{nodes} nodes, {edges} edges: {clusters} clusters in {fit_seconds:.3} s"
    ));
    let mut sc = json!({});
    if let Some(truth) = truth {
        let scores = partita::scores::agreement(fit.partition.main().labels(), &truth.labels()?)?;
        tell(format_args!(
            "ARI {:.2}, NMI {:.3} on {} labelled nodes",
            scores.ari, scores.nmi, scores.nodes
        ));
        sc = json!({"nmi": scores.nmi, "ari": scores.ari});
    }
    let facts = json!({ "scores": sc, "nodes": nodes, "edges": edges, "clusters": clusters, "read_seconds": read_seconds, "fit_seconds": fit_seconds, "warnings": warnings, "objective": fit.diagnostics.objective, "iterations": fit.diagnostics.iterations, "start": format!("{:?}", fit.diagnostics.start) });
    let table = fit
        .partition
        .table(&data)
        .flagged(common.raw_names, LabelTable::raw_names);
    if let Some(file) = &mut report {
        file.fill(|out| writeln!(out, "{facts:#}"))?;
    }
    match &mut output {
        Some(file) => file.fill(|out| table.write(out))?,
        // A reader that has seen enough, such as `head`, is no failure.
        None => table.write(std::io::stdout().lock()).or_else(|error| {
            if error.kind() == ErrorKind::BrokenPipe {
                Ok(())
            } else {
                Err(error)
            }
        })?,
    }
    Ok([output, report]
        .into_iter()
        .flatten()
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
