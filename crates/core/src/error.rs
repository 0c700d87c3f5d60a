//! The one error type of all algorithms.

use std::fmt::{Debug, Display};

/// A result whose error is partita's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an input was refused or a fit ended without an answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    /// A setting is outside its range.
    #[error("`{name}` is {value}, expected {expected}")]
    InvalidParameter {
        name: &'static str,
        value: String,
        expected: String,
    },
    /// The input lacks something that there must be at least one of.
    #[error("the input is empty: it has no {what}")]
    Empty { what: &'static str },
    /// An edge ends at a node that does not exist.
    #[error("node {node} is out of range: there are {nodes} nodes, numbered from 0")]
    NodeOutOfRange { node: usize, nodes: usize },
    /// A weight, or the sum of an edge's repeats, is NaN or infinite.
    #[error("edge ({u}, {v}) has weight {weight}, expected a finite number")]
    NonFiniteWeight { u: u32, v: u32, weight: f64 },
    /// A weight is negative where weights are magnitudes.
    #[error(
        "edge ({u}, {v}) has weight {weight}, but weights here are magnitudes and cannot be \
         negative; signed methods take signed weights through `SignedGraph::from_edges`"
    )]
    NegativeWeight { u: u32, v: u32, weight: f64 },
    /// An entry of an array is not a usable number.
    #[error("row {row}, column {column} holds {value}, expected {expected}")]
    InvalidEntry {
        row: usize,
        column: usize,
        value: f64,
        expected: &'static str,
    },
    /// A matrix that must be square is not.
    #[error("the matrix has {rows} rows and {columns} columns, expected a square one")]
    NotSquare { rows: usize, columns: usize },
    /// A matrix that must be symmetric is not.
    #[error(
        "the matrix is not symmetric: entry ({u}, {v}) is {forward} but entry ({v}, {u}) is \
         {backward}; {cure}"
    )]
    Asymmetric {
        u: u32,
        v: u32,
        forward: f64,
        backward: f64,
        cure: &'static str,
    },
    /// A name stands for nothing in the input.
    #[error("there is no {what} called {name:?}")]
    UnknownName { what: String, name: String },
    /// A vertex has a number that is not finite, or two different ones, for one attribute.
    #[error("{attribute:?} of {vertex} is {value}, expected {expected}")]
    InvalidAttribute {
        vertex: String,
        attribute: String,
        value: f64,
        expected: String,
    },
    /// Two sizes that must agree do not.
    #[error("{what} is {found}, expected {expected}")]
    SizeMismatch {
        what: String,
        found: usize,
        expected: usize,
    },
    /// The job needs more memory than its limit allows. Nothing was allocated.
    #[error(
        "{what} needs {bytes} bytes, over the limit of {limit}; ask for less, or raise the method's `memory_limit`"
    )]
    TooLarge {
        what: String,
        bytes: u64,
        limit: u64,
    },
    /// This kind of input or result does not offer what was asked for.
    #[error("{what} is not offered for {of}")]
    Unsupported {
        what: &'static str,
        of: &'static str,
    },
    /// A computation met numbers that it cannot work with.
    #[error("{stage} met a number that is not finite")]
    Numerical { stage: &'static str },
    /// The monitor asked for a stop.
    #[error("cancelled")]
    Cancelled,
}

/// The memory that one step may ask for unless the caller sets another limit: 16 GiB.
pub const DEFAULT_MEMORY_LIMIT: u64 = 16 << 30;

/// Refuses the setting `name` unless it is `usable`.
pub fn ensure(
    usable: bool,
    name: &'static str,
    value: impl Debug,
    expected: impl Display,
) -> Result<()> {
    if usable {
        return Ok(());
    }
    let (value, expected) = (format!("{value:?}"), expected.to_string());
    Err(Error::InvalidParameter {
        name,
        value,
        expected,
    })
}

/// Refuses a setting that is not a finite number above 0.
pub fn ensure_positive(name: &'static str, value: f64) -> Result<()> {
    ensure(
        value.is_finite() && value > 0.0,
        name,
        value,
        "a finite number above 0",
    )
}

/// Refuses a setting that is not a finite number of at least 0.
pub fn ensure_non_negative(name: &'static str, value: f64) -> Result<()> {
    ensure(
        value.is_finite() && value >= 0.0,
        name,
        value,
        "a finite number of at least 0",
    )
}

/// Refuses a count of 0.
pub fn ensure_some(name: &'static str, value: usize) -> Result<()> {
    ensure(value > 0, name, value, "at least 1")
}

/// Refuses an input without `items`, and a `k` outside 1 to their `count`.
pub fn ensure_k(k: usize, count: usize, items: &'static str) -> Result<()> {
    if count == 0 {
        return Err(Error::Empty { what: items });
    }
    let expected = format_args!("1 to {count}, the number of {items}");
    ensure((1..=count).contains(&k), "k", k, expected)
}

/// Refuses a size that is not the `expected` one.
pub fn ensure_size(what: impl Display, found: usize, expected: usize) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::SizeMismatch {
        what: what.to_string(),
        found,
        expected,
    })
}

/// Refuses to allocate more than `limit`. `bytes` is a float so that products cannot overflow.
pub fn ensure_memory(what: impl Display, bytes: f64, limit: u64) -> Result<()> {
    if bytes <= limit as f64 {
        return Ok(());
    }
    Err(Error::TooLarge {
        what: what.to_string(),
        bytes: bytes as u64,
        limit,
    })
}

/// Checks that `weights` are `count` non-negative numbers, not all 0, and scales them to sum 1.
pub fn normalized_weights(name: &'static str, weights: &[f64], count: usize) -> Result<Vec<f64>> {
    ensure_size(format_args!("the length of `{name}`"), weights.len(), count)?;
    let usable = weights.iter().all(|w| w.is_finite() && *w >= 0.0);
    ensure(usable, name, weights, "finite numbers, none negative")?;
    let largest = weights.iter().copied().fold(0.0, f64::max);
    ensure(largest > 0.0, name, weights, "at least one above 0")?;
    let sum: f64 = weights.iter().map(|w| w / largest).sum();
    Ok(weights.iter().map(|w| w / largest / sum).collect())
}
