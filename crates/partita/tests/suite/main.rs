//! Tests through the public API, in one binary so that it links once.

mod building;
mod cgbc;
mod cocluster;
mod contract;
mod counting;
mod dml;
mod eigen;
mod extremes;
mod files;
mod kmeans;
mod models;
mod mutations;
mod one_graph;
mod overlap;
mod power_mean;
mod relational;
mod relational_files;
mod relational_limits;
mod results;
mod scores;
mod several_views;
mod shapes;
mod signed;
mod storing;
mod tree_walk;
