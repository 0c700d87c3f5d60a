//! The inputs and the jobs that the benchmarks share.

mod inputs;
mod jobs;

pub use inputs::{Inputs, SHAPES, shop};
pub use jobs::{JOBS, Job};
