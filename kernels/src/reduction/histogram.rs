//! Counting values by bin.
//!
//! A block counts in shared memory, with a copy of every counter for each lane of a warp where they fit. The lanes then
//! never meet on a counter or on a bank, so data that is all one value counts as fast as any other.

use crate::float::Float;
use bytemuck::{Pod, Zeroable};
use cuda_std::GpuFloat;
use warpsmith_device::{Output, Shared, block, kernel, shared, skeleton, warp};

/// The counters that a block keeps in shared memory.
const COUNTERS: u32 = 256 * warp::SIZE;

/// Adds the number of times that each byte occurs to its one of the 256 `counts`.
///
/// # Safety
/// The launch must be one-dimensional, and no block's share may reach 2³² bytes.
#[kernel(ITEMS in [2, 4])]
pub unsafe fn histogram<const ITEMS: usize>(input: &[u8], counts: Output<u64>) {
    let tally = Tally::new(256);
    // As words, the bytes stay packed in their registers until each is needed.
    let (head, words, tail) = bytemuck::pod_align_to::<u8, u32>(input);
    skeleton::for_each::<ITEMS, _>(words, |word| word.to_le_bytes().iter().for_each(|&byte| tally.count(byte.into())));
    for ends in [head, tail].iter() {
        warpsmith_device::grid::indices(ends.len()).for_each(|index| tally.count(ends[index].into()));
    }
    tally.add_to(counts);
}

/// Adds the number of values in each of the `bins` to `counts`.
///
/// # Safety
/// As for [`histogram`].
#[kernel(T in [f32, f64], ITEMS in [2, 4])]
pub unsafe fn histogram_even<T: Float, const ITEMS: usize>(input: &[T], counts: Output<u64>, bins: Bins) {
    let finder = Finder::<T>::new(bins);
    if bins.count <= u64::from(COUNTERS) {
        let tally = Tally::new(bins.count as u32);
        skeleton::for_each::<ITEMS, _>(input, |value| finder.bin(value).into_iter().for_each(|bin| tally.count(bin)));
        tally.add_to(counts);
    } else {
        // Too many bins for shared memory. A thread holds back a run of values in one bin, which spares skewed data.
        let mut run = (0, 0);
        for bin in warpsmith_device::grid::indices(input.len()).filter_map(|index| finder.bin(input[index])) {
            if bin != run.0 && run.1 > 0 {
                counts.atomic_add(run.0 as usize, core::mem::take(&mut run.1));
            }
            run = (bin, run.1 + 1);
        }
        if run.1 > 0 {
            counts.atomic_add(run.0 as usize, run.1);
        }
    }
}

/// A block's counters, indexed `[bin][copy]`.
#[derive(Clone, Copy)]
struct Tally {
    counters: Shared<u32>,
    bins: u32,
    /// A power of two.
    copies: u32,
}

impl Tally {
    #[inline(always)]
    fn new(bins: u32) -> Self {
        let copies = (COUNTERS / bins.next_power_of_two()).clamp(1, warp::SIZE);
        let counters = shared![u32; COUNTERS as usize];
        block::indices((bins * copies).min(COUNTERS) as usize).for_each(|index| counters.set(index, 0));
        block::sync();
        Self { counters, bins, copies }
    }

    #[inline(always)]
    fn counter(self, bin: u32, copy: u32) -> usize {
        ((bin * self.copies + (copy & (self.copies - 1))) % COUNTERS) as usize
    }

    #[inline(always)]
    fn count(self, bin: u32) {
        self.counters.atomic_add(self.counter(bin, warp::lane()), 1);
    }

    #[inline(always)]
    fn add_to(self, counts: Output<u64>) {
        block::sync();
        for bin in block::indices(counts.len().min(self.bins as usize)) {
            // Each thread starts at another copy, and so in another bank.
            let copies = (0..self.copies).map(|copy| self.counters.get(self.counter(bin as u32, copy + bin as u32)));
            let total: u32 = copies.sum();
            if total > 0 {
                counts.atomic_add(bin, total.into());
            }
        }
    }
}

/// Equal bins from `low` to `high`. As in NumPy, each holds its lower edge, and the last one holds `high` too.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Bins {
    /// The first edge.
    pub low: f64,
    /// The last edge.
    pub high: f64,
    /// The width of a bin.
    pub width: f64,
    /// The number of bins: at least 1, and below 2³¹.
    pub count: u64,
}

impl Bins {
    /// The lower edge of a bin, rounded to the values' type.
    #[inline(always)]
    pub fn edge<T: Float>(self, bin: u32) -> T {
        // Fusing with zero keeps the product from fusing with `low`, so the GPU rounds it as the host does.
        T::from_f64(GpuFloat::mul_add(f64::from(bin), self.width, 0.0) + self.low)
    }
}

/// Finds a value's bin by one multiplication, and consults the edges only where rounding could matter.
struct Finder<T> {
    bins: Bins,
    low: T,
    high: T,
    scale: T,
    /// How far, in bins, an estimate can lie from the rounded edges.
    doubt: T,
}

impl<T: Float> Finder<T> {
    #[inline(always)]
    fn new(bins: Bins) -> Self {
        let doubt = 8.0 * T::GAP * bins.low.abs().max(bins.high.abs()) / bins.width;
        let [low, high, scale, doubt] = [bins.low, bins.high, 1.0 / bins.width, doubt].map(T::from_f64);
        Self { bins, low, high, scale, doubt }
    }

    #[inline(always)]
    fn bin(&self, value: T) -> Option<u32> {
        if !(self.low <= value && value <= self.high) {
            return None;
        }
        let (estimate, last) = ((value - self.low) * self.scale, self.bins.count as u32 - 1);
        let mut bin = estimate.truncate().min(last);
        // Written so that an estimate that overflowed to NaN is doubted too.
        let certain = (estimate.fraction() - T::from_f64(0.5)).magnitude() < T::from_f64(0.5) - self.doubt;
        if !certain {
            while bin > 0 && value < self.bins.edge(bin) {
                warpsmith_device::unroll(1);
                bin -= 1;
            }
            while bin < last && value >= self.bins.edge(bin + 1) {
                warpsmith_device::unroll(1);
                bin += 1;
            }
        }
        Some(bin)
    }
}
