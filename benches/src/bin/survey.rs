//! Times features on awkward shapes: `survey EDGES [SHAPE,...|all] [JOB-PREFIX...]`.
//!
//! Each line has the best time, the ARI, the longest wait that a cancellation could have had, and
//! on Linux the process's peak memory. `RAYON_NUM_THREADS` sets the threads.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use partita_benches::{Inputs, JOBS, Job, SHAPES};

/// A job is repeated until it has taken this long, and cancelled after the second limit.
const LIMITS: [Duration; 2] = [Duration::from_millis(700), Duration::from_secs(60)];
/// The first run on a large input also waits for the system to find its memory.
const LEAST_RUNS: usize = 3;

fn measure(job: &Job, inputs: &Inputs) -> String {
    let work = (job.prepare)(inputs);
    // From here on, the peak is that of the job and its inputs.
    _ = std::fs::write("/proc/self/clear_refs", "5");
    let (first, mut best) = (Instant::now(), Duration::MAX);
    for run in 1.. {
        let start = Instant::now();
        let gaps = Mutex::new((start, Duration::ZERO));
        let monitor = |_| {
            let (last, longest) = &mut *gaps.lock().expect("nothing panics");
            (*longest, *last) = (last.elapsed().max(*longest), Instant::now());
            if start.elapsed() < LIMITS[1] {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let found = match work(&monitor) {
            Ok(found) => found,
            Err(error) => return error.to_string(),
        };
        best = best.min(start.elapsed());
        if first.elapsed() > LIMITS[0] && run >= LEAST_RUNS || run == 50 {
            let (last, longest) = gaps.into_inner().expect("nothing panics");
            let wait = longest.max(last.elapsed()).as_secs_f64();
            let labels = found
                .map(|found| format!("  ARI {:.3}  wait {wait:.3} s", job.quality(inputs, &found)));
            return format!(
                "{:10.3} ms{}{}",
                1e3 * best.as_secs_f64(),
                labels.unwrap_or_default(),
                peak().unwrap_or_default()
            );
        }
    }
    unreachable!("the fiftieth run returns")
}

fn peak() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes: u64 = status
        .split_once("VmHWM:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()?;
    Some(format!("  peak {} MiB", kibibytes >> 10))
}

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let edges = arguments
        .first()
        .and_then(|edges| edges.parse::<f64>().ok())
        .unwrap_or(1e6) as usize;
    let shapes = arguments
        .get(1)
        .filter(|&shapes| shapes != "all")
        .map_or(SHAPES.to_vec(), |shapes| shapes.split(',').collect());
    let prefixes = arguments.get(2..).unwrap_or_default();
    for shape in shapes {
        let inputs = Inputs::new(shape, edges);
        println!(
            "{shape}: {} nodes, {} edges, k = {}",
            inputs.graph.node_count(),
            inputs.graph.edge_count(),
            inputs.k()
        );
        for job in JOBS.iter().filter(|job| {
            prefixes.is_empty() || prefixes.iter().any(|prefix| job.name.starts_with(prefix))
        }) {
            println!("  {:26}{}", job.name, measure(job, &inputs));
        }
    }
}
