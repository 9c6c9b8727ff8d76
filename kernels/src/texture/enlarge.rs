//! Bilinear enlargement at the speed of memory.
//!
//! A thread walks down four columns of the result. It keeps the two source rows on either side of it in registers,
//! already blended across, so a result pixel costs one more blend, and four of them leave in one store.

use super::pixel::{Frame, Sample, WHOLE, has_alpha};
use super::resample::Frames;
use core::array::from_fn;
use warpsmith_device::{Output, fast, grid, kernel, pack, unroll};

/// The columns of the result that a thread takes.
pub const COLUMNS: usize = 4;

/// Enlarges pixels of `C` channels. Along x a thread takes [`COLUMNS`] columns, and along y `band` rows.
#[kernel(T in [u8, u16], C in [1, 2, 3, 4], max_threads = 512)]
pub fn enlarge<T: Sample<Float = f32>, const C: usize>(from: &[T], to: Output<T>, frames: Frames, band: u32) {
    assert!(frames.can_enlarge::<T, C>(from.as_ptr(), from.len(), to.len()), "the pictures do not suit the kernel");
    let Frames { from: source, to: result } = frames;
    let rows_are_aligned = pack::is_aligned::<[T; C], COLUMNS>(to.as_ptr().cast())
        && (result.stride * size_of::<T>()).is_multiple_of(pack::alignment::<[T; C], COLUMNS>());
    let bands = (result.height as u32).div_ceil(band.max(1)) as usize;

    for left in grid::indices(result.width.div_ceil(COLUMNS)).map(|index| index * COLUMNS) {
        let mut across = Walk::new(left, source.width, result.width);
        let columns: [Between; COLUMNS] = from_fn(|_| (across.between(), across.advance()).0);
        let load = |y: u32| {
            let row = from.as_ptr().wrapping_add(y as usize * source.stride).cast::<[T; C]>();
            // SAFETY: a walk stays within the source, whose length and alignment were checked.
            columns.map(|column| column.pixels.map(|x| unsafe { pack::load::<T, C>(row.add(x as usize).cast()) }))
        };
        let blend_across = |pairs: [_; COLUMNS]| from_fn::<_, COLUMNS, _>(|i| blend_pair(pairs[i], columns[i].weights));

        for top in grid::rows(bands).map(|index| index * band as usize) {
            let mut strip = Strip {
                down: Walk::new(top, source.height, result.height),
                next: to.as_ptr().wrapping_add(top * result.stride + left * C).cast::<[T; C]>(),
                stride: result.stride * size_of::<T>(),
                rows: (result.height - top).min(band as usize) as u32,
                columns: (result.width - left).min(COLUMNS) as u32,
                is_aligned: rows_are_aligned,
            };
            let [mut even, mut odd] = [0, 1].map(|after| blend_across(load(strip.down.pixel(after))));
            // The two rows take turns to be the upper one, so that neither is ever copied.
            let mut pass = |upper: &mut Row<C>, lower: &Row<C>| {
                // The next row is asked for well before it is needed, which hides the wait for it.
                let ahead = load(strip.down.pixel(2));
                // SAFETY: the strip lies within the result, whose length was checked.
                let goes_on = unsafe { strip.fill_between(upper, lower) };
                *upper = blend_across(ahead);
                goes_on
            };
            while pass(&mut even, &odd) && pass(&mut odd, &even) {}
        }
    }
}

/// A source row, blended across to a thread's columns.
type Row<const C: usize> = [[f32; C]; COLUMNS];

/// The pixels that a thread has still to write.
struct Strip<P> {
    down: Walk,
    next: *mut P,
    /// In bytes.
    stride: usize,
    rows: u32,
    columns: u32,
    is_aligned: bool,
}

impl<T: Sample<Float = f32>, const C: usize> Strip<[T; C]> {
    /// Writes the rows that lie between two source rows, and tells whether any come after.
    ///
    /// # Safety
    /// The strip must be writable and not empty, and `is_aligned` true only if each row's start suits a pack.
    #[inline(always)]
    unsafe fn fill_between(&mut self, upper: &Row<C>, lower: &Row<C>) -> bool {
        loop {
            unroll(1);
            let weights = self.down.between().weights;
            let pixels: [_; COLUMNS] = from_fn(|i| blend_down::<T, C>([upper[i], lower[i]], weights));
            if self.is_aligned && self.columns as usize == COLUMNS {
                // SAFETY: the caller vouches for the row, and for its alignment.
                unsafe { pack::store(self.next, pixels) };
            } else {
                let columns = (0..COLUMNS).filter(|&i| i < self.columns as usize);
                // SAFETY: the caller vouches for these columns of the row.
                columns.for_each(|i| unsafe { *self.next.add(i) = pixels[i] });
            }
            (self.next, self.rows) = (self.next.wrapping_byte_add(self.stride), self.rows - 1);
            if self.down.advance() | (self.rows == 0) {
                return self.rows > 0;
            }
        }
    }
}

impl Frames {
    /// Whether [`enlarge`] stays within pictures of these lengths, and can load a pixel at once.
    #[inline(always)]
    fn can_enlarge<T, const C: usize>(self, from: *const T, from_len: usize, to_len: usize) -> bool {
        let holds = |frame: Frame, len| frame.lies_within(len) & (frame.channels == C);
        let aligned = pack::is_aligned::<T, C>(from)
            && (self.from.stride * size_of::<T>()).is_multiple_of(pack::alignment::<T, C>());
        holds(self.from, from_len) & holds(self.to, to_len) & aligned & !self.shrinks()
    }
}

/// Blends two pixels, each weighted by its alpha too.
#[inline(always)]
fn blend_pair<T: Sample<Float = f32>, const C: usize>(pair: [[T; C]; 2], weights: [f32; 2]) -> [f32; C] {
    let [a, b] = pair.map(widen);
    if !has_alpha::<T>(C) {
        return from_fn(|c| weights[0] * a[c] + weights[1] * b[c]);
    }
    let (of_a, of_b) = (weights[0] * a[C - 1], weights[1] * b[C - 1]);
    from_fn(|c| if c == C - 1 { of_a + of_b } else { of_a * a[c] + of_b * b[c] })
}

/// Blends two such blends, undoes the weighting by alpha, and rounds. No weight is negative, so nothing overshoots.
#[inline(always)]
fn blend_down<T: Sample<Float = f32>, const C: usize>([a, b]: [[f32; C]; 2], weights: [f32; 2]) -> [T; C] {
    // The trace that is added, for free, keeps an alpha of zero from being divided by.
    let blend: [f32; C] = from_fn(|c| weights[0] * a[c] + (weights[1] * b[c] + 1e-30 * f32::from(c == C - 1)));
    let scale = if has_alpha::<T>(C) { fast::reciprocal(blend[C - 1]) } else { 1.0 };
    narrow(from_fn(|c| if c == C - 1 { blend[c] } else { blend[c] * scale }))
}

/// [`Sample::to_real`] for a pixel. Four bytes are picked from their word directly, which halves the instructions.
#[inline(always)]
fn widen<T: Sample<Float = f32>, const C: usize>(pixel: [T; C]) -> [f32; C] {
    match bytemuck::try_cast(pixel) {
        Ok(word) if C == 4 => {
            from_fn(|c| f32::from_bits(pack::permute(word, WHOLE.to_bits(), 0x7650 + c as u32)) - WHOLE)
        }
        _ => pixel.map(T::to_real),
    }
}

/// [`Sample::from_real`] for a pixel, with the same short cut.
#[inline(always)]
fn narrow<T: Sample<Float = f32>, const C: usize>(blend: [f32; C]) -> [T; C] {
    let pair = |c: usize| pack::permute((blend[c % C] + WHOLE).to_bits(), (blend[(c + 1) % C] + WHOLE).to_bits(), 0x40);
    match bytemuck::try_cast(pack::permute(pair(0), pair(2), 0x5410)) {
        Ok(pixel) if C == 4 => pixel,
        _ => blend.map(T::from_real),
    }
}

/// The source pixels on either side of a result pixel's centre, and their weights.
#[derive(Clone, Copy)]
struct Between {
    pixels: [u32; 2],
    weights: [f32; 2],
}

/// The centres of successive result pixels along an axis of the source, as exact fractions.
struct Walk {
    /// The last source pixel whose centre is not beyond this one; −1 before the first.
    before: i32,
    /// The distance from there, in `1 / denominator` pixels.
    numerator: u32,
    denominator: u32,
    step: u32,
    last: i32,
}

impl Walk {
    #[inline(always)]
    fn new(index: usize, from: usize, to: usize) -> Self {
        // The centre is at (index + ½) · from / to − ½. A pixel more keeps that positive.
        let (position, denominator) = ((2 * index + 1) * from + to, (2 * to).max(1));
        Self {
            before: (position / denominator) as i32 - 1,
            numerator: (position % denominator) as u32,
            denominator: denominator as u32,
            step: 2 * from as u32,
            last: from as i32 - 1,
        }
    }

    /// The source pixel so many after `before`, clamped.
    #[inline(always)]
    fn pixel(&self, after: i32) -> u32 {
        (self.before + after).min(self.last).max(0) as u32
    }

    #[inline(always)]
    fn between(&self) -> Between {
        let share = |numerator: u32| numerator as f32 * fast::reciprocal(self.denominator as f32);
        let weights = [share(self.denominator - self.numerator), share(self.numerator)];
        Between { pixels: [self.pixel(0), self.pixel(1)], weights }
    }

    /// Moves to the next result pixel, and tells whether that passed a source pixel's centre.
    #[inline(always)]
    fn advance(&mut self) -> bool {
        self.numerator += self.step;
        let passed = self.numerator >= self.denominator;
        if passed {
            (self.before, self.numerator) = (self.before + 1, self.numerator - self.denominator);
        }
        passed
    }
}
