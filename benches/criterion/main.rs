//! Every feature on planted input of 100, 10,000 and a million edges, with the quality of its labels.

use std::cell::{LazyCell, OnceCell};
use std::ops::ControlFlow;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use partita_benches::{Inputs, JOBS};

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let monitor = |_| ControlFlow::Continue(());
    for edges in [100, 10_000, 1_000_000] {
        // Nothing is built for a benchmark that the filter leaves out.
        let inputs = LazyCell::new(|| Inputs::new("planted", edges));
        for job in JOBS
            .iter()
            .filter(|job| edges < 1_000_000 || job.name != "mode/recent-ward")
        {
            let (work, found) = (LazyCell::new(|| (job.prepare)(&inputs)), OnceCell::new());
            let mut group = criterion.benchmark_group(job.name);
            group
                .sampling_mode(SamplingMode::Flat)
                .bench_function(edges.to_string(), |bencher| {
                    found.get_or_init(|| work(&monitor).expect("the input is valid"));
                    bencher.iter(|| work(&monitor));
                });
            group.finish();
            if let Some(Some(labels)) = found.get() {
                println!("{:24}ARI:    {:.3}", "", job.quality(&inputs, labels));
            }
        }
    }
    criterion.final_summary();
}
