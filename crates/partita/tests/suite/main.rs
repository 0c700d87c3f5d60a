//! Tests through the public API, in one binary so that it links once.

mod building;
mod contract;
mod dml;
mod eigen;
mod kmeans;
mod one_graph;
mod power_mean;
mod scores;
mod several_views;
mod shapes;
mod signed;
