//! How the default methods scale: `scale [ROUNDS] [METHOD...]`.
//!
//! A ratio of times taken minutes apart says more about a shared machine than about the code. So
//! each round times every method at 1M edges on two threads and on one, and at 10M edges on two.

use std::ops::ControlFlow;
use std::time::Instant;

use partita_benches::{Inputs, JOBS, Job};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A fit of the small input is the best of so many, since the first finds the caches cold.
const SMALL_RUNS: usize = 3;

/// The seconds of one round: small, small on one thread, and large.
type Round = [f64; 3];

fn seconds(job: &Job, inputs: &Inputs, pool: &ThreadPool, runs: usize) -> f64 {
    let work = (job.prepare)(inputs);
    let work = &*work;
    let run = |_| {
        let start = Instant::now();
        let found = pool.install(|| work(&|_| ControlFlow::Continue(())));
        found.expect("the inputs are valid");
        start.elapsed().as_secs_f64()
    };
    (0..runs).map(run).fold(f64::INFINITY, f64::min)
}

fn sorted(rounds: &[Round], figure: impl Fn(&Round) -> f64) -> Vec<f64> {
    let mut figures = Vec::from_iter(rounds.iter().map(figure));
    figures.sort_by(f64::total_cmp);
    figures
}

/// The best times and their ratios, each ratio with its median and range over the rounds.
fn line(name: &str, rounds: &[Round]) -> String {
    let best = [0, 1, 2].map(|at| sorted(rounds, |round| round[at])[0]);
    let ratio = |at: usize, digits: usize| {
        let all = sorted(rounds, |round| round[at] / round[0]);
        let [low, median, high] = [0, all.len() / 2, all.len() - 1].map(|at| all[at]);
        let of_best = best[at] / best[0];
        format!("{of_best:.digits$}× ({median:.digits$}; {low:.digits$} to {high:.digits$})")
    };
    let (threads, growth) = (ratio(1, 2), ratio(2, 1));
    format!(
        "| {name} | {:.3} | {threads} | {:.2} | {growth} |",
        best[0], best[2]
    )
}

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let count = arguments
        .first()
        .and_then(|count| count.parse::<usize>().ok());
    let wanted = &arguments[usize::from(count.is_some())..];
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|other| other == name);
    let methods = JOBS
        .iter()
        .filter_map(|job| Some((job.name.strip_prefix("fit/")?, job)));
    let mut methods = Vec::from_iter(
        methods
            .filter(|(name, _)| is_wanted(name))
            .map(|(name, job)| (name, job, Vec::new())),
    );
    let [small, large] = [1_000_000, 10_000_000].map(|edges| Inputs::new("planted", edges));
    let [one, two] = [1, 2].map(|threads| {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        pool.expect("the system has threads")
    });
    for _ in 0..count.unwrap_or(9).max(1) {
        for (_, job, rounds) in &mut methods {
            let alone = seconds(job, &small, &one, SMALL_RUNS);
            let together = seconds(job, &small, &two, SMALL_RUNS);
            rounds.push([together, alone, seconds(job, &large, &two, 1)]);
        }
    }
    println!("| Method | 1M edges, s | Two threads over one | 10M edges, s | Growth |");
    println!("|---|---|---|---|---|");
    for (name, _, rounds) in &methods {
        println!("{}", line(name, rounds));
    }
}
