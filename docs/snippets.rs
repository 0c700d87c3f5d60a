//! Makes doctests of the Rust snippets in the README and the manual.

#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("architecture.md")]
mod architecture {}

#[doc = include_str!("cocluster.md")]
mod cocluster {}

#[doc = include_str!("dml.md")]
mod dml {}

#[doc = include_str!("overlap.md")]
mod overlap {}

#[doc = include_str!("power-mean.md")]
mod power_mean {}

#[doc = include_str!("relational.md")]
mod relational {}

#[doc = include_str!("results.md")]
mod results {}

#[doc = include_str!("scikit-learn.md")]
mod scikit_learn {}

#[doc = include_str!("spectral.md")]
mod spectral {}
