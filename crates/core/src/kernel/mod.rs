//! The tuned loops that everything else runs on: vector registers, threads, panels of 16 vectors,
//! and the sparse and dense products on them.

mod block;
mod coarse;
mod extent;
mod memory;
mod panel;
mod parallel;
mod simd;
mod sparse;
mod tile;

pub use block::{Block, SmallMatrix};
pub(crate) use coarse::Rounder;
pub(crate) use memory::{LINE, NEAR_BYTES};
pub use memory::{collected, prefetch, prefetch_all, reserved, zeroed};
pub use panel::{Panel, into_rows};
pub use parallel::{
    Balance, CHUNK, gather, gather_into, in_pool, map_chunks, pieces_per_copy, split_by,
    work_ranges,
};
pub(crate) use parallel::{SCAN, get_or_make};
pub use simd::{LANES, Lanes, Real, Row};
pub use sparse::{LOOKAHEAD, Update};
