//! Attention's forward pass, `softmax(scale · Q · Kᵀ) · V`, written with the device crate's public parts alone.
//!
//! As in FlashAttention (arXiv 2205.14135), a block takes a tile of queries through all the keys, and no score leaves its
//! registers. [`hopper`] and [`ampere`] use the tensor cores, and [`plain`] is for any other GPU.

pub mod ampere;
pub mod hopper;
pub mod plain;
mod softmax;

use bytemuck::{Pod, Zeroable};
use cuda_std::thread;

/// The sizes of a call, and how its tiles are dealt. No size is zero, and the tiles number less than 2³¹.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Shape {
    /// The queries' heads, in the whole batch.
    pub all_heads: u32,
    /// Those in one of its members.
    pub heads: u32,
    /// Those that share a head of keys and values.
    pub group: u32,
    /// The queries in a head.
    pub queries: u32,
    /// The keys in a head.
    pub keys: u32,
    /// 1 if a query sees only the keys up to its own number.
    pub causal: u32,
    /// The scale times log₂ e. It must be positive.
    pub log2_scale: f32,
    /// The heads whose tiles run together, and find their keys in the L2 cache.
    pub section: u32,
}

/// Elements from one member of the batch to the next, from head to head, and from row to row.
pub type Strides = [usize; 3];

/// Some queries of one head.
#[derive(Clone, Copy)]
struct Job {
    batch: u32,
    head: u32,
    key_head: u32,
    top: u32,
    /// How many keys its last query sees.
    keys: u32,
}

impl Shape {
    /// The tiles of so many queries, in all heads.
    pub fn tiles(&self, height: u32) -> u32 {
        self.all_heads * self.queries.div_ceil(height)
    }

    /// This block's jobs, in a grid of any size.
    ///
    /// Under a causal mask, later queries cost more. So the sections take their tiles from the last and from the first in
    /// turn, and the waves run back and forth over the blocks, which gives each block nearly the same work.
    #[inline(always)]
    fn jobs(&self, height: u32) -> impl Iterator<Item = Job> {
        let (block, blocks, in_head) = (thread::block_idx_x(), thread::grid_dim_x(), self.queries.div_ceil(height));
        let numbers = (0..).map(move |wave| wave * blocks + if wave % 2 == 0 { block } else { blocks - 1 - block });
        numbers.take_while(move |&number| number < self.all_heads * in_head).map(move |number| {
            let (section, number) = divide(number, self.section * in_head);
            let heads_left = self.all_heads - section * self.section;
            let (tile, head) = divide(number, heads_left.min(self.section));
            let is_falling = divide(heads_left - 1, self.section).0.is_multiple_of(2);
            let top = height * if is_falling { in_head - 1 - tile } else { tile };
            let (batch, head) = divide(section * self.section + head, self.heads);
            Job { batch, head, key_head: divide(head, self.group).0, top, keys: self.seen_by(top + height - 1) }
        })
    }

    /// How many keys a query sees.
    #[inline(always)]
    fn seen_by(&self, query: u32) -> u32 {
        if self.causal == 0 { self.keys } else { self.keys.min(query + 1) }
    }

    /// Where a job's head starts in the result, which has no gaps.
    #[inline(always)]
    fn result<T>(&self, result: *mut T, job: Job, head_size: usize) -> *mut T {
        result.wrapping_add((job.batch * self.heads + job.head) as usize * self.queries as usize * head_size)
    }
}

/// Where a head starts in an operand.
#[inline(always)]
fn head_of<T>(operand: *const T, strides: Strides, batch: u32, head: u32) -> *const T {
    operand.wrapping_add(batch as usize * strides[0] + head as usize * strides[1])
}

/// The quotient and the remainder, with no panic for a divisor of 0. One that both of a block's roles could reach would hold
/// the working warps to the loader's registers.
#[inline(always)]
fn divide(dividend: u32, divisor: u32) -> (u32, u32) {
    (dividend / divisor.max(1), dividend % divisor.max(1))
}
