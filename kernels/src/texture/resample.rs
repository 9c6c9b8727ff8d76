//! Resizing and rotating, with a thread for each pixel of the result.
//!
//! Pixel `i` covers `i..i + 1`, as a texel does. The `_texture` kernels read a texture that [`picture_to_texture`] has
//! filled, and leave a bilinear blend to the hardware.

use super::pixel::{Color, Frame, Sample};
use super::window::{Filter, Window};
use bytemuck::{Pod, Zeroable};
use warpsmith_device::{Output, Texture, grid, kernel};

/// The layouts of a source and of the result made from it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Frames {
    /// The source.
    pub from: Frame,
    /// The result.
    pub to: Frame,
}

impl Frames {
    /// Whether the result has fewer pixels along either axis.
    #[inline(always)]
    pub fn shrinks(self) -> bool {
        self.to.width < self.from.width || self.to.height < self.from.height
    }

    /// Where a pixel's centre comes from in a resize. Dividing last keeps a tie between two pixels exact.
    #[inline(always)]
    fn stretched(self, x: usize, y: usize) -> [f64; 2] {
        let along = |index: usize, from: usize, to: usize| (index as f64 + 0.5) * from as f64 / to as f64;
        [along(x, self.from.width, self.to.width), along(y, self.from.height, self.to.height)]
    }

    /// Where a pixel's centre comes from in a turn about the middle, anticlockwise on a screen.
    #[inline(always)]
    fn turned(self, x: usize, y: usize, [sin, cos]: [f64; 2]) -> [f64; 2] {
        let half = |side: usize| 0.5 * side as f64;
        let (x, y) = (x as f64 + 0.5 - half(self.to.width), y as f64 + 0.5 - half(self.to.height));
        [half(self.from.width) + (cos * x - sin * y), half(self.from.height) + (sin * x + cos * y)]
    }

    /// A resized pixel. In shrinking the filter widens to cover every source pixel, which is what stops aliasing.
    #[inline(always)]
    fn resized<T: Sample>(self, filter: Filter, [x, y]: [f64; 2], load: impl Fn(usize, usize) -> Color<T>) -> Color<T> {
        let window = |at, from: usize, to: usize| Window::new(filter, at, (from as f64 / to as f64).max(1.0), from);
        let (across, down) = (window(x, self.from.width, self.to.width), window(y, self.from.height, self.to.height));
        down.mean(|y| across.mean(|x| load(x, y)))
    }

    /// A rotated pixel. Beyond the source all is zero, so its edges fade over one pixel and have no steps.
    #[inline(always)]
    pub(super) fn rotated<T: Sample>(
        self,
        filter: Filter,
        [x, y]: [f64; 2],
        load: impl Fn(usize, usize) -> Color<T>,
    ) -> Color<T> {
        let (across, down) =
            (Window::new(filter, x, 1.0, self.from.width), Window::new(filter, y, 1.0, self.from.height));
        down.blend(|y| across.blend(|x| load(x, y)).0).0
    }

    /// Copies the pixel that holds a point, bit for bit, or zeros if none does.
    #[inline(always)]
    pub(super) fn copy_nearest<T: Sample>(self, from: &[T], [u, v]: [f64; 2], to: Output<T>, x: usize, y: usize) {
        let inside = (0.0..self.from.width as f64).contains(&u) && (0.0..self.from.height as f64).contains(&v);
        for channel in 0..self.to.channels.min(4) {
            let sample = if inside { from[self.from.offset(u as usize, v as usize) + channel] } else { T::zeroed() };
            to.set(self.to.offset(x, y) + channel, sample);
        }
    }
}

#[inline(always)]
pub(super) fn each_pixel(frame: Frame, visit: impl Fn(usize, usize)) {
    for y in grid::rows(frame.height) {
        for x in grid::indices(frame.width) {
            visit(x, y);
        }
    }
}

/// Resizes with any filter, by any factor.
#[kernel(T in [u8, u16, f32, f64])]
pub fn resize_global<T: Sample>(from: &[T], to: Output<T>, frames: Frames, filter: Filter) {
    each_pixel(frames.to, |x, y| match frames.stretched(x, y) {
        at if filter == Filter::NEAREST => frames.copy_nearest(from, at, to, x, y),
        at => frames.to.store(to, x, y, frames.resized::<T>(filter, at, |x, y| frames.from.load(from, x, y))),
    });
}

/// Rotates by the angle whose sine and cosine are `turn`.
#[kernel(T in [u8, u16, f32, f64])]
pub fn rotate_global<T: Sample>(from: &[T], to: Output<T>, frames: Frames, filter: Filter, turn: [f64; 2]) {
    each_pixel(frames.to, |x, y| match frames.turned(x, y, turn) {
        at if filter == Filter::NEAREST => frames.copy_nearest(from, at, to, x, y),
        at => frames.to.store(to, x, y, frames.rotated::<T>(filter, at, |x, y| frames.from.load(from, x, y))),
    });
}

/// Fills a texture's rows, `stride` texels apart, with colours that the hardware can blend without a fringe.
#[kernel]
pub fn picture_to_texture(from: &[u8], frame: Frame, texels: Output<[f32; 4]>, stride: usize) {
    each_pixel(frame, |x, y| texels.set(y * stride + x, frame.load(from, x, y)));
}

type Texels = Texture<[f32; 4], 2>;

#[inline(always)]
fn texel(from: Texels) -> impl Fn(usize, usize) -> [f32; 4] {
    move |x, y| from.fetch([x as f32 + 0.5, y as f32 + 0.5])
}

/// Resizes through a texture that filters and clamps. A bilinear enlargement takes one fetch for each pixel.
#[kernel]
pub fn resize_texture(from: Texels, to: Output<u8>, frames: Frames, filter: Filter) {
    each_pixel(frames.to, |x, y| {
        let color = match frames.stretched(x, y) {
            at if filter == Filter::BILINEAR && !frames.shrinks() => from.fetch(at.map(|along| along as f32)),
            at => frames.resized::<u8>(filter, at, texel(from)),
        };
        frames.to.store(to, x, y, color);
    });
}

/// Rotates through a texture that filters and has a border of zeros.
#[kernel]
pub fn rotate_texture(from: Texels, to: Output<u8>, frames: Frames, filter: Filter, turn: [f64; 2]) {
    each_pixel(frames.to, |x, y| {
        let color = match frames.turned(x, y, turn) {
            at if filter == Filter::BILINEAR => from.fetch(at.map(|along| along as f32)),
            at => frames.rotated::<u8>(filter, at, texel(from)),
        };
        frames.to.store(to, x, y, color);
    });
}
