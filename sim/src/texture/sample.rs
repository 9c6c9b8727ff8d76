//! The texture unit's addressing, format conversion and filtering.

use super::{AddressMode, ChannelFormat, Filter, Texture};
use crate::float::Format;
use crate::memory::{Memory, MemoryError, Storage};
use crate::ptx::{Kind, Type};

/// The hardware keeps 8 bits of a coordinate's fraction.
const FRACTION_STEPS: f64 = 256.0;

/// The four channels of a fetch, as the bits of floats or of integers.
pub type Texel = [u32; 4];

/// Where a fetch reads. An axis that the geometry lacks has coordinate zero.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub coordinates: [f32; 3],
    /// Added in texels. Integer coordinates and the index of a layer are given here.
    pub offsets: [i64; 3],
    /// How many of the axes have float coordinates.
    pub sampled_axes: usize,
    pub is_layered: bool,
}

/// A texture, with the memory that it views.
pub struct Sampler<'a> {
    texture: Texture,
    storage: &'a Storage,
    start: usize,
    /// The address of a texel that was read but had never been written.
    pub unwritten: Option<u64>,
}

/// The texel that an index outside the texture stands for, or none for the border.
fn resolve(mode: AddressMode, index: i64, extent: i64) -> Option<usize> {
    let index = match mode {
        AddressMode::Wrap => index.rem_euclid(extent),
        AddressMode::Clamp => index.clamp(0, extent - 1),
        AddressMode::Mirror => index.rem_euclid(2 * extent).min((!index).rem_euclid(2 * extent)),
        AddressMode::Border => index,
    };
    (0..extent).contains(&index).then_some(index as usize)
}

impl<'a> Sampler<'a> {
    pub fn new(texture: Texture, memory: &'a Memory) -> Result<Self, MemoryError> {
        let (allocation, range) = memory.locate(texture.address, texture.span())?;
        Ok(Self { texture, storage: &allocation.storage, start: range.start, unwritten: None })
    }

    pub fn size(&self) -> [usize; 3] {
        self.texture.size
    }

    fn mode(&self, axis: usize, position: &Position) -> AddressMode {
        match self.texture.address_modes[axis] {
            _ if self.texture.is_buffer => AddressMode::Border,
            _ if axis >= position.sampled_axes && (position.is_layered || position.sampled_axes > 0) => {
                AddressMode::Clamp
            }
            AddressMode::Wrap | AddressMode::Mirror if !self.texture.normalized_coordinates => AddressMode::Clamp,
            mode => mode,
        }
    }

    /// A coordinate in texels.
    fn scaled(&self, axis: usize, position: &Position) -> f64 {
        let coordinate = f64::from(position.coordinates[axis]);
        let side = self.texture.size[axis];
        // Hopper cuts a normalized coordinate to 21 bits of fraction, or a bit or two more along a long side.
        let steps = f64::from(1 << (21 + u32::from(side > 1 << 13) + u32::from(side > 1 << 16)));
        let texels = if self.texture.normalized_coordinates {
            (coordinate * steps).floor() / steps * side as f64
        } else {
            coordinate
        };
        if texels.is_nan() { 0.0 } else { texels.clamp(-1e15, 1e15) }
    }

    /// The lower of the two texels that a linear filter blends along each axis, and the weight of the upper.
    fn footprint(&self, position: &Position) -> ([i64; 3], [f64; 3]) {
        let (mut corner, mut weights) = (position.offsets, [0.0; 3]);
        for axis in 0..position.sampled_axes {
            let fixed = ((self.scaled(axis, position) - 0.5) * FRACTION_STEPS + 0.5).floor() / FRACTION_STEPS;
            corner[axis] += fixed.floor() as i64;
            weights[axis] = fixed - fixed.floor();
        }
        (corner, weights)
    }

    pub fn sample(&mut self, position: &Position) -> Texel {
        if self.texture.filter == Filter::Point || self.texture.is_buffer || position.sampled_axes == 0 {
            return self.texel(
                [0, 1, 2].map(|axis| self.scaled(axis, position).floor() as i64 + position.offsets[axis]),
                position,
            );
        }
        // A 1D texture is a row that is read at y = 0, half way to whatever the second address mode puts above it.
        let is_row = position.sampled_axes == 1 && !position.is_layered;
        let position = &Position { sampled_axes: position.sampled_axes + usize::from(is_row), ..*position };
        let ((corner, weights), mut sums) = (self.footprint(position), [-0.0; 4]);
        for neighbour in 0..1 << position.sampled_axes {
            let step = |axis: usize| neighbour >> axis & 1;
            let weight: f64 =
                (0..3).map(|axis| if step(axis) == 1 { weights[axis] } else { 1.0 - weights[axis] }).product();
            if weight != 0.0 {
                let texel = self.texel([0, 1, 2].map(|axis| corner[axis] + step(axis)), position);
                sums.iter_mut().zip(texel).for_each(|(sum, bits)| *sum += weight * f64::from(f32::from_bits(bits)));
            }
        }
        sums.map(|sum| (sum as f32).to_bits())
    }

    /// One channel of the four texels that a linear filter would blend, counter-clockwise from the lower left.
    pub fn gather(&mut self, position: &Position, channel: usize) -> Texel {
        let ([x, y, z], _) = self.footprint(position);
        [[x, y + 1], [x + 1, y + 1], [x + 1, y], [x, y]].map(|[x, y]| self.texel([x, y, z], position)[channel])
    }

    fn texel(&mut self, index: [i64; 3], position: &Position) -> Texel {
        let texture = self.texture;
        let along = |axis: usize| resolve(self.mode(axis, position), index[axis], texture.size[axis] as i64);
        let (Some(x), Some(y), Some(z)) = (along(0), along(1), along(2)) else {
            return self.channels(|channel| if texture.is_buffer { 0 } else { texture.border[channel].to_bits() });
        };
        let offset = (z * texture.size[1] + y) * texture.pitch() + x * texture.texel_bytes();
        if self.storage.shadow.as_ref().is_some_and(|shadow| shadow.peek(self.start + offset, 1) == 0) {
            self.unwritten = Some(texture.address + offset as u64);
        }
        let bytes = texture.format.bytes();
        self.channels(|channel| self.convert(self.storage.data.peek(self.start + offset + channel * bytes, bytes)))
    }

    /// The channels that the format lacks read as zero.
    fn channels(&self, value: impl Fn(usize) -> u32) -> Texel {
        std::array::from_fn(|channel| if channel < self.texture.channels { value(channel) } else { 0 })
    }

    fn convert(&self, raw: u32) -> u32 {
        let format = self.texture.format;
        let kind = match format {
            ChannelFormat::F32 | ChannelFormat::U32 | ChannelFormat::I32 => return raw,
            ChannelFormat::F16 => return Format::F32.nearest(Format::F16.to_f64(raw.into())) as u32,
            ChannelFormat::U8 | ChannelFormat::U16 => Kind::Unsigned,
            ChannelFormat::I8 | ChannelFormat::I16 => Kind::Signed,
        };
        let ty = Type::new(kind, 8 * format.bytes() as u32);
        let (value, largest) = (ty.extend(raw.into()) as i32, ty.saturate(i128::MAX) as i32);
        if self.texture.normalized_reads { (value as f32 / largest as f32).max(-1.0).to_bits() } else { value as u32 }
    }
}
