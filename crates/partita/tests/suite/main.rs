//! Tests through the public API, in one binary so that it links once.

mod building;
mod contract;
mod eigen;
mod kmeans;
mod one_graph;
mod scores;
mod shapes;
