//! The launches of a radix sort. A row that a block can hold takes one, and longer rows one for each byte of a key.

use super::{Direction, order};
use crate::array::Shape;
use crate::error::{require, supported};
use crate::op::Size;
use crate::ops::KERNELS;
use crate::ops::arrays::{Input, Output};
use crate::{Arguments, Config, Device, Dim3, Launch, Result, Stream, View};
use bytemuck::{Pod, Zeroable};
use warpsmith_device::Kernel;
use warpsmith_device::pattern::plan::Small;
use warpsmith_device::sort::{DIGITS, Order, long, ranking_bytes, short};
use warpsmith_kernels::sort::{sort_by_digit, sort_rows, survey_digits};

/// The most tiles in one launch, which keeps their posts to 16 MiB, and the most rows, which keeps their counts to 8.
const MOST_TILES: usize = 1 << 14;
const MOST_ROWS: usize = 512;
const SURVEYORS: u32 = 1024;

/// A sort of packed rows. What it writes must be packed too, and of their shape.
pub(crate) struct Sort<'a> {
    keys: Input<'a>,
    order: Order,
    len: usize,
    sorted: Option<Input<'a>>,
    /// With no input, the values are the keys' indices. They have 4 or 8 bytes.
    values: Option<(Option<Input<'a>>, Input<'a>)>,
    first_byte: u32,
}

impl<'a> Sort<'a> {
    pub fn new(keys: Input<'a>, direction: Direction) -> Result<Self> {
        let len = keys.shape()[Shape(keys.shape()).axis(-1)?];
        Ok(Self { keys, order: order(keys.dtype(), direction), len, sorted: None, values: None, first_byte: 0 })
    }

    pub fn with_keys(self, sorted: Output<'a>) -> Self {
        Self { sorted: Some(sorted.into_operand()), ..self }
    }

    pub fn with_values(self, values: Option<Input<'a>>, moved: Output<'a>) -> Self {
        Self { values: Some((values, moved.into_operand())), ..self }
    }

    /// Leaves out the keys' lower bytes.
    #[cfg(feature = "raytrace")]
    pub fn above_byte(self, first_byte: u32) -> Self {
        Self { first_byte, ..self }
    }

    pub fn queue(&self, stream: &Stream, op: &str) -> Result<()> {
        stream.configured((op, self.keys.dtype(), size(self.keys)), self.default_config(stream.device()), |config| {
            let threads = warps_of(config)?;
            match self.len <= threads as usize * short::ITEMS && self.is_short(stream.device()) {
                _ if self.keys.is_empty() => Ok(()),
                true => self.in_blocks(stream, self.len),
                false => self.in_passes(stream, config, threads),
            }
        })
    }

    /// Whether a block can hold a row.
    pub(super) fn is_short(&self, device: &Device) -> bool {
        self.len <= 1024 * short::ITEMS && self.block_bytes() <= device.properties().max_shared_per_block
    }

    /// Larger tiles look back less far and write longer runs, but must not leave multiprocessors idle.
    fn default_config(&self, device: &Device) -> Config {
        if self.is_short(device) {
            return Config::new("tuned", 1024);
        }
        let (limits, usual) = (device.properties(), Config::new("tuned", 512));
        let batches = self.keys.len().div_ceil(2 * limits.multiprocessors as usize * self.tile(&usual));
        let usual = usual.with_items(batches.min(long::most_items(self.keys.place.size) / long::BATCH as usize) as u32);
        // Two such blocks share a multiprocessor. One that has it alone does better with a few more warps.
        let most = match 2 * self.tile_bytes(&usual) < limits.max_shared_per_block {
            // So few keys wait only for the look-back, which half as many tiles shorten.
            _ if batches == 1 => 32,
            true => 16,
            false => 20,
        };
        let mut configs = (2..=most).rev().map(|warps| usual.clone().with_block(32 * warps));
        configs.find(|config| self.tile_bytes(config) < limits.max_shared_per_block).unwrap_or(usual.clone())
    }

    fn block_threads(&self) -> u32 {
        self.len.div_ceil(short::ITEMS).next_multiple_of(32).max(32) as u32
    }

    fn block_bytes(&self) -> usize {
        let threads = self.block_threads();
        ranking_bytes(threads / 32) as usize
            + threads as usize * short::ITEMS * (self.keys.place.size + size_of::<u16>())
    }

    /// Sorts rows that are [short](Self::is_short), and writes the first `kept` of each.
    pub(super) fn in_blocks(&self, stream: &Stream, kept: usize) -> Result<()> {
        let (rows, threads, (from, to)) = (self.keys.len() / self.len, self.block_threads(), self.values.unzip());
        let rows_in_block = (threads as usize * short::ITEMS / self.len).min(DIGITS as usize);
        let plan = short::Plan {
            order: self.order,
            rows,
            keys: [Some(self.keys), self.sorted].map(address),
            values: [from.flatten(), to].map(address),
            len: Small::new(self.len),
            kept: Small::new(kept),
            key: self.keys.place.size as u32,
            value: to.map_or(0, |to| to.place.size as u32),
            rows_in_block: rows_in_block as u32,
            first_byte: self.first_byte,
        };
        let blocks = rows.div_ceil(rows_in_block);
        require!(blocks <= i32::MAX as usize, "{rows} rows are too many to sort at once");
        // SAFETY: the plan is for these arrays and this shape.
        unsafe {
            self.launch(stream, sort_rows(), Launch::tiles(blocks, 1, threads).shared(self.block_bytes()), plan, &[])
        }
    }

    /// The bytes in a value on its way. Indices stay narrow until the last pass.
    fn value_bytes(&self) -> usize {
        self.values.map_or(0, |(from, to)| if from.is_none() && self.len <= 1 << 32 { 4 } else { to.place.size })
    }

    /// A config's items are batches.
    fn tile(&self, config: &Config) -> usize {
        config.block.x as usize
            * (config.items.max(1) as usize * long::BATCH as usize).min(long::most_items(self.keys.place.size))
    }

    /// With values, it keeps each key's digit too.
    fn tile_bytes(&self, config: &Config) -> usize {
        let (tile, size) = (self.tile(config), self.keys.place.size.max(self.value_bytes()));
        let elements = long::padded(tile as u32) as usize * size + if self.values.is_some() { tile } else { 0 };
        ranking_bytes(config.block.x / 32) as usize + long::TABLE_BYTES + elements
    }

    fn in_passes(&self, stream: &Stream, config: &Config, threads: u32) -> Result<()> {
        let (device, key, value, len) =
            (stream.device().properties(), self.keys.place.size, self.value_bytes(), self.len);
        let (tile, shared, multiprocessors) =
            (self.tile(config), self.tile_bytes(config), device.multiprocessors as usize);
        supported!(
            shared < device.max_shared_per_block,
            "a sort's tile for {threads} threads does not fit in shared memory"
        );
        let (survey, pass) = match (key, self.order.sign != 0) {
            (1, _) => (survey_digits::<u8>(), sort_by_digit::<u8, false, 24>()),
            (2, _) => (survey_digits::<u16>(), sort_by_digit::<u16, true, 32>()),
            (4, false) => (survey_digits::<u32>(), sort_by_digit::<u32, false, 32>()),
            (4, true) => (survey_digits::<u32>(), sort_by_digit::<u32, true, 32>()),
            (_, false) => (survey_digits::<u64>(), sort_by_digit::<u64, false, 16>()),
            (_, true) => (survey_digits::<u64>(), sort_by_digit::<u64, true, 16>()),
        };
        let (rows, tiles, most_tiles) =
            (self.keys.len() / len, len.div_ceil(tile), MOST_TILES.min(long::MAX_PORTION / tile));
        let (batch, portions) = ((most_tiles / tiles).clamp(1, MOST_ROWS).min(rows), tiles.div_ceil(most_tiles));
        let spare = |is_needed: bool, size: usize| stream.scratch::<u8>(usize::from(is_needed) * batch * len * size);
        let spares = [spare(self.sorted.is_none(), key)?, spare(key > 1, key)?, spare(key > 1, value)?];
        // In 64-bit words: the two small ones, the starts, and the posts.
        let starts = (batch + portions - 1) * key * DIGITS as usize;
        let mut state = stream.scratch::<u64>(16 + starts + batch * tiles.min(most_tiles) * DIGITS as usize / 2)?;

        for first in (0..rows).step_by(batch) {
            stream.fill_bytes(state.view_mut(), 0)?;
            let (rows, (from, to)) = (batch.min(rows - first), self.values.unzip());
            let scratch = [spares[0].view(), spares[1].view(), spares[2].view(), state.view().cast()?];
            let [own_keys, spare_keys, spare_values, words] = scratch.map(|view| view.address() as usize);
            let at = |array: Option<Input<'_>>| {
                array.map(|array| array.place.address as usize + first * len * array.place.size)
            };
            let blocks =
                (multiprocessors / rows).clamp(1, len.div_ceil(16 * SURVEYORS as usize)).max(len.div_ceil(1 << 31));
            // More copies of the counters are worth clearing and adding up only for many keys.
            let room = (device.max_shared_per_block.min(len / blocks) / (4 * key * DIGITS as usize)).clamp(1, 32);
            let mut plan = long::Plan {
                order: self.order,
                len,
                keys: [at(Some(self.keys)).unwrap_or(0), at(self.sorted).unwrap_or(own_keys), spare_keys],
                values: [at(from.flatten()).unwrap_or(0), at(to).unwrap_or(0), spare_values],
                words,
                starts: words + 8 * 16,
                posts: words + 8 * (16 + starts),
                value: value as u32,
                last_value: to.map_or(0, |to| to.place.size as u32),
                bytes: (1 << key) - (1 << self.first_byte),
                blocks: blocks as u32,
                portions: portions as u32,
                most_tiles: most_tiles as u32,
                items: (tile / threads as usize) as u32,
                copies: 1 << room.ilog2(),
                ..Zeroable::zeroed()
            };
            let counters = 4 * key * (DIGITS * plan.copies) as usize;
            // SAFETY: the plan is for these arrays and these shapes, the state starts as zeros, and the order is right.
            unsafe {
                self.launch(
                    stream,
                    survey,
                    Launch::tiles(rows * blocks, 1, SURVEYORS).shared(counters),
                    plan,
                    &scratch,
                )?;
                for (byte, portion) in
                    (self.first_byte..key as u32).flat_map(|byte| (0..portions).map(move |it| (byte, it)))
                {
                    let blocks = most_tiles.min(tiles - portion * most_tiles);
                    (plan.byte, plan.portion, plan.blocks) = (byte, portion as u32, blocks as u32);
                    self.launch(stream, pass, Launch::tiles(rows * blocks, 1, threads).shared(shared), plan, &scratch)?;
                }
            }
        }
        Ok(())
    }

    unsafe fn launch<P: Pod>(
        &self,
        stream: &Stream,
        kernel: Kernel<(P,)>,
        shape: Launch,
        plan: P,
        scratch: &[View<'_, u8>],
    ) -> Result<()> {
        let (from, to) = self.values.unzip();
        let [reads, writes] = [[Some(self.keys), from.flatten()], [self.sorted, to]]
            .map(|it| it.into_iter().flatten().map(|it| it.memory()));
        // SAFETY: the caller's promise is the same.
        unsafe { launch(stream, (kernel, shape, plan), reads, writes.chain(scratch.iter().copied())) }
    }
}

/// Launches a kernel whose plan has the addresses of all that it `reads` and `writes`.
pub(super) unsafe fn launch<'a, P: Pod>(
    stream: &Stream,
    (kernel, shape, plan): (Kernel<(P,)>, Launch, P),
    reads: impl IntoIterator<Item = View<'a, u8>>,
    writes: impl IntoIterator<Item = View<'a, u8>>,
) -> Result<()> {
    let mut arguments = Arguments::new();
    reads.into_iter().for_each(|memory| arguments.touch(memory, false));
    writes.into_iter().for_each(|memory| arguments.touch(memory, true));
    // SAFETY: the caller vouches for the plan.
    unsafe { KERNELS.function(stream.device(), kernel)?.launch(stream, shape, arguments.value(plan)) }
}

pub(super) fn address(array: Option<Input<'_>>) -> usize {
    array.map_or(0, |array| array.place.address as usize)
}

/// What tuning files the rows under.
pub(super) fn size(keys: Input<'_>) -> Size {
    let len = keys.shape().last().copied().unwrap_or(1);
    if keys.len() > len { [keys.len() / len, len].into() } else { keys.len().into() }
}

/// The threads of a config that has whole warps.
pub(super) fn warps_of(config: &Config) -> Result<u32> {
    match config.block {
        Dim3 { x: threads @ 1..=1024, y: 1, z: 1 } if config.variant == "tuned" && threads.is_multiple_of(32) => {
            Ok(threads)
        }
        _ => Err(config.unsupported()),
    }
}
