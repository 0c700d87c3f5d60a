//! Makes doctests of the Rust snippets in the README and the manual.

#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}
