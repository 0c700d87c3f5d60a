//! Every public feature, as a job that can be timed.

use std::hint::black_box;

use partita::io::{Dataset, Source};
use partita::prelude::*;
use partita::{
    Cut, Eigensolver, Laplacian, Linkage, Monitor, Operator, Panel, Result, Scratch,
    SignedOperator, SignedSpectral, Step,
};

use crate::Inputs;

/// Builds what a job needs, and returns the part to be timed. That gives labels, if it has any.
type Prepare = for<'a> fn(&'a Inputs) -> Work<'a>;
type Work<'a> = Box<dyn Fn(Monitor<'_>) -> Result<Option<Partition>> + Sync + 'a>;

/// One feature.
#[derive(Debug)]
pub struct Job {
    /// Its name. Those of default methods start with `fit/`.
    pub name: &'static str,
    /// Makes the work for some inputs.
    pub prepare: Prepare,
}

impl Job {
    /// The ARI of labels that this job found.
    pub fn quality(&self, inputs: &Inputs, found: &Partition) -> f64 {
        let truth = match self.name {
            name if name.contains("recent") => &inputs.shop().1,
            name if name.contains("kmeans") => &inputs.points().1,
            _ => &inputs.truth,
        };
        scores::ari(found.labels(), truth.labels()).unwrap_or(f64::NAN)
    }
}

fn fit_to<'a, I: Sync, M: Partitioner<I> + 'a>(
    method: M,
    input: &'a I,
    labels: fn(M::Output) -> Partition,
) -> Work<'a> {
    Box::new(move |monitor| Ok(Some(labels(method.fit_with(input, monitor)?.partition))))
}

fn fit<'a, I: Sync>(
    method: impl Partitioner<I, Output = Partition> + 'a,
    input: &'a I,
) -> Work<'a> {
    fit_to(method, input, |partition| partition)
}

fn call<'a, T>(job: impl Fn() -> Result<T> + Sync + 'a) -> Work<'a> {
    Box::new(move |_| job().map(|result| drop(black_box(result))).map(|()| None))
}

fn primaries(groups: partita::CoClusters<Cover>) -> Partition {
    Partition::new((0..groups.rows.node_count() as u32).map(|row| groups.rows.primary(row)))
}

fn signed(inputs: &Inputs, operator: SignedOperator) -> Work<'_> {
    fit(SignedSpectral::new(inputs.k(), operator), inputs.signed())
}

fn kernel(inputs: &Inputs) -> Work<'_> {
    let matrix = Laplacian::Symmetric
        .operator(&inputs.graph)
        .expect("it is symmetric");
    let mut x = Panel::<f32>::zeros(matrix.dim());
    x.randomize(0..partita::LANES, 0);
    let y = std::sync::Mutex::new(x.clone());
    call(move || {
        matrix.apply(
            &x,
            &mut y.lock().expect("nothing panics"),
            Step::PLAIN,
            &mut Scratch::default(),
        );
        Ok(())
    })
}

fn named<'a, T>(
    inputs: &'a Inputs,
    job: impl Fn(partita::io::Clustered<'_>) -> T + Sync + 'a,
) -> Work<'a> {
    let data = Dataset::new(
        inputs.graph.clone(),
        NodeNames::numbered(inputs.graph.node_count()),
    );
    let fit = Fit {
        partition: inputs.truth.clone(),
        diagnostics: Default::default(),
    };
    call(move || data.clustered(&fit).map(&job))
}

const fn job(name: &'static str, prepare: Prepare) -> Job {
    Job { name, prepare }
}

/// All of them.
pub const JOBS: &[Job] = &[
    job("fit/spectral", |x| fit(Spectral::new(x.k()), &x.graph)),
    job("fit/leiden", |x| fit(Leiden::new(), &x.graph)),
    job("fit/signed", |x| fit(PowerMean::new(x.k()), x.signed())),
    job("fit/multiview", |x| fit(PowerMean::new(x.k()), x.views())),
    job("fit/dml", |x| fit(Dml::new(x.k()), x.views())),
    job("fit/cocluster", |x| {
        fit_to(Cocluster::new(x.k()), x.bipartite(), |found| found.rows)
    }),
    job("fit/cgbc", |x| {
        fit_to(Cgbc::new(x.k()), x.star(), |found| found.centre)
    }),
    job("fit/overlap", |x| {
        fit_to(OverlappingGroups::new(x.k()), x.bipartite(), primaries)
    }),
    job("fit/recent", |x| fit(Recent::new(5), &x.shop().0)),
    job("fit/kmeans", |x| fit(KMeans::new(x.k()), &x.points().0)),
    job("mode/spectral-auto", |x| fit(Spectral::auto(), &x.graph)),
    job("mode/spectral-ratio", |x| {
        fit(Spectral::new(x.k()).objective(Cut::Ratio), &x.graph)
    }),
    job("mode/spectral-normalized", |x| {
        fit(Spectral::new(x.k()).objective(Cut::Normalized), &x.graph)
    }),
    job("mode/dml-auto", |x| fit(Dml::auto(), x.views())),
    job("mode/recent-ward", |x| {
        fit(Recent::new(5).linkage(Linkage::Ward), &x.shop().0)
    }),
    job("paper/spectral", |x| fit(Spectral::paper(x.k()), &x.graph)),
    job("paper/signed", |x| fit(PowerMean::paper(x.k()), x.signed())),
    job("paper/multiview", |x| {
        fit(PowerMean::paper(x.k()), x.views())
    }),
    job("paper/attractor", |x| fit(Dml::attractor(0.5), &x.graph)),
    job("paper/cocluster", |x| {
        fit_to(Cocluster::paper(x.k()), x.bipartite(), |found| found.rows)
    }),
    job("paper/cgbc", |x| {
        fit_to(Cgbc::paper(2), x.star(), |found| found.centre)
    }),
    job("paper/overlap", |x| {
        fit_to(OverlappingGroups::paper(x.k()), x.bipartite(), primaries)
    }),
    job("paper/recent", |x| fit(Recent::paper(5), &x.shop().0)),
    job("paper/signed-ratio", |x| {
        signed(x, SignedOperator::SignedRatio)
    }),
    job("paper/balance-normalized", |x| {
        signed(x, SignedOperator::BalanceNormalized)
    }),
    job("paper/bethe-hessian", |x| {
        signed(x, SignedOperator::BetheHessian)
    }),
    job("paper/sponge", |x| signed(x, SignedOperator::Sponge)),
    job("block/kernel", kernel),
    job("block/eigensolver", |x| {
        call(|| Eigensolver::new().smallest(&Laplacian::Symmetric.operator(&x.graph)?, x.k()))
    }),
    job("block/svd", |x| {
        call(|| Eigensolver::new().svd(&x.graph.adjacency(), x.k()))
    }),
    job("block/neighbours", |x| {
        let points = &x.points().0;
        call(|| partita::nearest_neighbor_graph(points.view(), 10))
    }),
    job("data/build", |x| {
        let edges = Vec::from_iter(x.graph.edges());
        call(move || Graph::from_edges(x.graph.node_count(), edges.iter().copied()))
    }),
    job("data/from-matrix", |x| {
        call(|| Graph::from_matrix(&x.graph.adjacency()))
    }),
    job("data/read", |x| {
        let text = x.text();
        call(|| Ok(Reader::new().graph(Source::stream("edges.csv", text.as_bytes()))))
    }),
    job("data/modularity", |x| {
        call(|| scores::modularity(&x.graph, &x.truth))
    }),
    job("data/ari", |x| {
        call(|| scores::ari(x.truth.labels(), x.truth.labels()))
    }),
    job("data/confidence", |x| {
        call(|| ClusterModel::new(&x.graph, &x.truth))
    }),
    job("data/summary", |x| named(x, |result| result.summary())),
    job("data/labels", |x| {
        named(x, |result| result.write_labels(std::io::sink()))
    }),
    job("data/picture", |x| named(x, |result| result.matrix())),
];
