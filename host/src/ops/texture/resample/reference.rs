//! Resizing, rotating and warping on the CPU, in `f64`, with a bound on how far a kernel may be from each sample.

use super::{Interpolation, Resampling, Sample};
use crate::op::{Expected, Input};
use crate::ops::in_chunks;
use crate::ops::texture::sin_cos;
use std::ops::Range;
use warpsmith_kernels::float::Float;
use warpsmith_kernels::texture::pixel::has_alpha;

/// A picture, and what is to be made of it. Sizes are `[width, height]`.
#[derive(Clone)]
pub(super) struct Task<T> {
    pub(super) picture: Input<T>,
    pub(super) from: [usize; 2],
    pub(super) to: [usize; 2],
    pub(super) resampling: Resampling,
    pub(super) motion: Motion,
    /// How far the hardware may get a bilinear weight wrong; zero if no variant leaves the blend to it.
    pub(super) weight_error: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Motion {
    Stretch,
    /// By so many degrees.
    Turn(f64),
    /// This takes a point of the result to the picture.
    Warp([[f64; 3]; 3]),
}

/// A filter laid over one axis.
struct Axis {
    interpolation: Interpolation,
    centre: f64,
    stretch: f64,
    pixels: Range<i64>,
    total: f64,
}

impl Axis {
    /// A filter that is cut off at the ends of `within`, if given, and whose weights then add up to one.
    fn new(interpolation: Interpolation, centre: f64, stretch: f64, within: Option<usize>) -> Self {
        let reach = stretch * if interpolation == Interpolation::Bicubic { 2.0 } else { 1.0 };
        let ends = [centre - reach, centre + reach].map(|end| (end + 0.5).floor() as i64);
        let [first, end] = ends.map(|end| within.map_or(end, |len| end.clamp(0, len as i64)));
        let axis = Self { interpolation, centre, stretch, pixels: first..end, total: 1.0 };
        Self { total: axis.pixels.clone().map(|pixel| axis.weight(pixel)).sum(), ..axis }
    }

    fn taps(&self) -> impl Iterator<Item = (i64, f64)> {
        self.pixels.clone().map(|pixel| (pixel, self.weight(pixel)))
    }

    fn weight(&self, pixel: i64) -> f64 {
        let x = (pixel as f64 + 0.5 - self.centre).abs() / self.stretch;
        let weight = match self.interpolation {
            Interpolation::Bicubic if x < 1.0 => 1.5 * x * x * x - 2.5 * x * x + 1.0,
            Interpolation::Bicubic if x < 2.0 => -0.5 * x * x * x + 2.5 * x * x - 4.0 * x + 2.0,
            _ => (1.0 - x).max(0.0),
        };
        weight / self.total
    }
}

impl<T: Sample> Task<T> {
    /// Where the centre of a pixel of the result lies in the picture.
    fn origin(&self, pixel: [usize; 2]) -> [f64; 2] {
        let ([from, to], centre) =
            ([self.from, self.to].map(|size| size.map(|side| side as f64)), pixel.map(|i| i as f64 + 0.5));
        let [sin, cos] = match self.motion {
            Motion::Stretch => return [0, 1].map(|i| centre[i] * from[i] / to[i]),
            Motion::Turn(degrees) => sin_cos(degrees),
            Motion::Warp(back) => {
                let [u, v, w] = back.map(|[a, b, c]| a * centre[0] + b * centre[1] + c);
                return [u / w, v / w];
            }
        };
        let [x, y] = [0, 1].map(|i| centre[i] - to[i] / 2.0);
        [from[0] / 2.0 + (cos * x - sin * y), from[1] / 2.0 + (sin * x + cos * y)]
    }

    fn axes(&self, pixel: [usize; 2]) -> [Axis; 2] {
        let (origin, resizes) = (self.origin(pixel), self.motion == Motion::Stretch);
        [0, 1].map(|i| {
            let stretch = if resizes { (self.from[i] as f64 / self.to[i] as f64).max(1.0) } else { 1.0 };
            Axis::new(self.resampling.interpolation, origin[i], stretch, resizes.then_some(self.from[i]))
        })
    }

    fn sample(&self, x: i64, y: i64, channel: usize) -> f64 {
        let inside = (0..self.from[0] as i64).contains(&x) && (0..self.from[1] as i64).contains(&y);
        if inside { self.picture.at(y as usize, x as usize * self.resampling.channels + channel).to_f64() } else { 0.0 }
    }

    /// Calls `visit` with the weight, the alpha and the sample of each pixel under the filter. Alpha has an alpha of 1.
    fn each_tap(&self, [across, down]: &[Axis; 2], channel: usize, mut visit: impl FnMut(f64, f64, f64)) {
        let last = self.resampling.channels - 1;
        let is_weighted = has_alpha::<T>(last + 1) && channel < last;
        for y in down.pixels.clone() {
            for x in across.pixels.clone() {
                let alpha = if is_weighted { self.sample(x, y, last) } else { 1.0 };
                visit(down.weight(y) * across.weight(x), alpha, self.sample(x, y, channel));
            }
        }
    }

    /// A channel's blend before it is clamped, and the alpha behind it.
    fn blend(&self, axes: &[Axis; 2], channel: usize) -> (f64, f64) {
        let (mut sum, mut coverage) = (0.0, 0.0);
        self.each_tap(axes, channel, |weight, alpha, sample| {
            (sum, coverage) = (sum + weight * alpha * sample, coverage + weight * alpha);
        });
        (if coverage > 0.0 { sum / coverage } else { 0.0 }, coverage)
    }

    fn nearest(&self, pixel: [usize; 2], channel: usize) -> Option<f64> {
        (self.resampling.interpolation == Interpolation::Nearest).then(|| {
            let [x, y] = self.origin(pixel).map(|along| along.floor() as i64);
            self.sample(x, y, channel)
        })
    }

    /// Makes the whole result as one would on a CPU: each weight is worked out once, and serves every channel.
    pub(super) fn run_on_cpu(&self, result: &mut [T]) {
        let (channels, resizes) = (self.resampling.channels, self.motion == Motion::Stretch);
        let columns: Vec<_> = (0..self.to[0]).map(|x| self.axes([x, 0])[0].taps().collect::<Vec<_>>()).collect();
        in_chunks(result, self.to[0] * channels, &|first, row| {
            let y = first / (self.to[0] * channels);
            let mut taps = self.axes([0, y]).map(|axis| axis.taps().collect::<Vec<_>>());
            for (x, samples) in row.chunks_mut(channels).enumerate() {
                if !resizes {
                    for (taps, axis) in taps.iter_mut().zip(self.axes([x, y])) {
                        taps.splice(.., axis.taps());
                    }
                }
                let blend = self.blend_pixel(if resizes { &columns[x] } else { &taps[0] }, &taps[1]);
                for (channel, sample) in samples.iter_mut().enumerate() {
                    let value = self.nearest([x, y], channel).unwrap_or(blend[channel]);
                    *sample = T::from_real(T::Float::from_f64(clamp::<T>(value)));
                }
            }
        });
    }

    fn blend_pixel(&self, across: &[(i64, f64)], down: &[(i64, f64)]) -> [f64; 4] {
        let last = self.resampling.channels - 1;
        let (has_alpha, mut sums, mut coverage) = (has_alpha::<T>(last + 1), [0.0; 4], 0.0);
        for (&(y, down), &(x, across)) in down.iter().flat_map(|y| across.iter().map(move |x| (y, x))) {
            let weight = down * across * if has_alpha { self.sample(x, y, last) } else { 1.0 };
            (0..=last).for_each(|channel| sums[channel] += weight * self.sample(x, y, channel));
            coverage += weight;
        }
        let scale = if coverage > 0.0 { coverage.recip() } else { 0.0 };
        std::array::from_fn(|channel| if has_alpha && channel == last { coverage } else { sums[channel] * scale })
    }

    /// What sample number `index` of the result should be.
    pub(super) fn expected(&self, index: usize) -> Expected<T> {
        let (pixel, channel) = (index / self.resampling.channels, index % self.resampling.channels);
        let pixel = [pixel % self.to[0], pixel / self.to[0]];
        if let Some(value) = self.nearest(pixel, channel) {
            return Expected::Within(value, 0.0);
        }
        let axes @ [across, down] = &self.axes(pixel);
        let (value, coverage) = self.blend(axes, channel);

        // A weight is a few roundings out, as is the position that it comes from, and a sum rounds once for each term.
        let epsilon = if T::EPSILON > 0.0 { T::EPSILON } else { f32::EPSILON.into() };
        let longest = self.from.into_iter().chain(self.to).fold(0, usize::max) as f64;
        let of_weight = (16.0 * epsilon + 8.0 * f64::EPSILON * longest) / (across.total * down.total);
        let of_sum = epsilon * (across.pixels.clone().count() + down.pixels.clone().count()) as f64;
        let is_hardware =
            self.resampling.interpolation == Interpolation::Bilinear && across.stretch * down.stretch == 1.0;
        let of_hardware = if is_hardware { self.weight_error } else { 0.0 };
        let (mut error, mut coverage_error) = (0.0, 0.0);
        self.each_tap(axes, channel, |weight, alpha, sample| {
            let rounding = of_weight + of_sum * weight.abs();
            // The hardware's weights still add up to one, so they matter only where samples differ.
            error += alpha * (rounding * (sample.abs() + value.abs()) + of_hardware * (sample - value).abs());
            coverage_error += alpha * (rounding + of_hardware);
        });
        // Where next to nothing can be seen, dividing by alpha may give any colour.
        let error =
            if coverage_error == 0.0 { 0.0 } else { error / (coverage - coverage_error).max(f64::MIN_POSITIVE) };
        Expected::Within(clamp::<T>(value), error + if T::FULL.is_some() { 0.5 } else { 0.0 })
    }
}

fn clamp<T: Sample>(value: f64) -> f64 {
    T::FULL.map_or(value, |full| value.clamp(0.0, full.into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;
    use crate::op::{DType, Problem};

    #[test]
    fn the_form_that_is_timed_on_the_cpu_gives_the_references_picture() {
        let stream = Device::simulated().unwrap().stream().unwrap();
        for (channels, to, motion) in
            [(4, [13, 3], Motion::Stretch), (3, [2, 9], Motion::Stretch), (2, [7, 5], Motion::Turn(25.0))]
        {
            let picture = Problem::new(DType::U8, 0).matrix::<u8>(&stream, 1, 5, 7 * channels).unwrap();
            let resampling = Resampling { channels, interpolation: Interpolation::Bicubic };
            let task = Task { picture, from: [7, 5], to, resampling, motion, weight_error: 0.0 };
            let mut result = vec![0; to[0] * to[1] * channels];
            task.run_on_cpu(&mut result);
            for (index, &level) in result.iter().enumerate() {
                let Expected::Within(value, error) = task.expected(index) else { unreachable!() };
                assert!((f64::from(level) - value).abs() <= error, "{channels} channels: {level} for {value}");
            }
        }
    }
}
