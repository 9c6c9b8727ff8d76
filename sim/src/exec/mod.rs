//! Runs compiled code.
//!
//! Host threads take clusters of blocks from the grid in index order. A cluster gives each of its warps a turn,
//! round after round. In its turn a warp runs until all its lanes have ended or are waiting for something.

mod access;
mod barrier;
mod block;
mod calls;
mod cluster;
mod context;
mod grid;
mod interpreter;
mod meeting;
mod range;
mod registers;
mod span;
mod stack;
mod traffic;
mod warp;
pub(crate) mod window;
mod worker;

pub(crate) use access::{Access, Address, Base, Effect, Strength};
pub(crate) use barrier::{Arrival, BARRIERS};
pub(crate) use block::Block;
pub(crate) use context::{Context, Step, Stop, Trouble};
pub(crate) use grid::{Grid, Resources};
pub(crate) use meeting::Party;
pub(crate) use registers::{
    ALL_LANES, Class, Constants, RegisterCounts, Row, Slot, Word, each_lane, first_lane, lanes_where,
};
pub(crate) use span::Span;
pub(crate) use stack::MAX_STACK_BYTES;
pub(crate) use worker::{Worker, run};
