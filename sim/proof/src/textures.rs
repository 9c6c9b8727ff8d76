//! Texture fetches in every format, geometry, address mode and filter.

use half::f16;
use warpsmith_sim::AddressMode::{self, Border, Clamp, Mirror, Wrap};
use warpsmith_sim::ChannelFormat::{self, F16, F32, I8, I16, I32, U8, U16, U32};
use warpsmith_sim::{Filter, Texture};

use crate::{Case, Comparison, Random, ptx};

const SAMPLES: usize = 128;

/// A texture's contents, and how it is sampled.
#[derive(Clone)]
#[expect(missing_docs, reason = "each field is the setting of the same name in `Texture`")]
pub struct Image {
    /// Packed rows.
    pub texels: Vec<u8>,
    pub format: ChannelFormat,
    pub channels: usize,
    /// An unused dimension is zero.
    pub size: [usize; 3],
    pub is_buffer: bool,
    pub filter: Filter,
    pub address_mode: AddressMode,
    pub border: [f32; 4],
    pub normalized_coordinates: bool,
    pub normalized_reads: bool,
}

impl Image {
    /// Values from -1 to 1 for a float format, and any bits for an integer one.
    fn new(format: ChannelFormat, channels: usize, size: [usize; 3]) -> Self {
        let (mut random, count) = (Random(3), size.iter().map(|&extent| extent.max(1)).product::<usize>() * channels);
        let texels = match format {
            F32 => (0..count).flat_map(|_| random.between(-1.0, 1.0).to_le_bytes()).collect(),
            F16 => (0..count).flat_map(|_| f16::from_f32(random.between(-1.0, 1.0)).to_le_bytes()).collect(),
            _ => random.bytes(count * format.bytes()),
        };
        Self {
            texels,
            format,
            channels,
            size,
            is_buffer: false,
            filter: Filter::Point,
            address_mode: Clamp,
            border: [0.0; 4],
            normalized_coordinates: false,
            normalized_reads: true,
        }
    }

    pub(crate) fn describe(&self, address: u64) -> Texture {
        let texture = match self.is_buffer {
            true => Texture::buffer(address, self.format, self.channels, self.size[0]),
            false => Texture::new(address, self.format, self.channels, self.size),
        };
        let texture = texture.filter(self.filter).address_modes([self.address_mode; 3]).border(self.border);
        texture.normalized_coordinates(self.normalized_coordinates).normalized_reads(self.normalized_reads)
    }

    /// Points in and around the texture. A third lie on the edges and centres of texels.
    fn coordinates(&self) -> Vec<u8> {
        let mut random = Random(4);
        let coordinate = |at: usize| {
            let (sample, extent) = (at / 4, self.size.get(at % 4).map_or(1, |&extent| extent.max(1)) as f32);
            let texels =
                if sample % 2 == 0 { random.between(0.0, extent) } else { random.between(-1.5 * extent, 2.5 * extent) };
            let texels = if sample % 3 == 0 { (texels * 2.0).round() / 2.0 } else { texels };
            if self.normalized_coordinates { texels / extent } else { texels }
        };
        (0..4 * SAMPLES).map(coordinate).flat_map(f32::to_le_bytes).collect()
    }
}

fn images() -> Vec<(&'static str, Image)> {
    const PLANE: [usize; 3] = [7, 5, 0];
    let mut images = Vec::new();
    for filter in [Filter::Point, Filter::Linear] {
        for (kernel, size) in [("fetch_1d", [13, 0, 0]), ("fetch_2d", PLANE), ("fetch_3d", [4, 3, 5])] {
            for (address_mode, normalized_coordinates) in
                [Wrap, Clamp, Mirror, Border].into_iter().flat_map(|mode| [(mode, false), (mode, true)])
            {
                let border = [0.25, 0.5, 0.75, 1.0];
                images.push((
                    kernel,
                    Image { filter, address_mode, normalized_coordinates, border, ..Image::new(F32, 1, size) },
                ));
            }
        }
        for (format, channels) in [(U8, 4), (I8, 2), (U16, 1), (I16, 4), (F16, 2), (F32, 4)] {
            images.push(("fetch_2d", Image { filter, ..Image::new(format, channels, PLANE) }));
        }
        images.push(("fetch_level", Image { filter, ..Image::new(F32, 2, PLANE) }));
    }
    for (format, channels) in [(U8, 1), (I8, 4), (U16, 2), (I16, 1), (U32, 4), (I32, 2)] {
        images.push((
            "fetch_integers",
            Image { normalized_reads: false, address_mode: Border, ..Image::new(format, channels, PLANE) },
        ));
    }
    for (format, channels) in [(F32, 1), (U8, 4)] {
        images.push(("fetch_buffer", Image { is_buffer: true, ..Image::new(format, channels, [20, 0, 0]) }));
    }
    // The longer a side, the more bits of a normalized coordinate count.
    for width in [1000, 8191, 8193, 20_001, 50_001, 70_001] {
        images.push(("fetch_1d", Image { normalized_coordinates: true, ..Image::new(U16, 1, [width, 0, 0]) }));
    }
    images.push(("gather", Image::new(F32, 2, PLANE)));
    images
}

/// The cases. A filtered fetch is compared in its first channel, whose texels lie between -1 and 1.
pub fn cases() -> Vec<Case> {
    let ptx = ptx("textures");
    let case = |(kernel, image): (&str, Image)| {
        let Image { format, channels, size, filter, address_mode, normalized_coordinates, .. } = image;
        let unit = if normalized_coordinates { "normalized" } else { "texels" };
        let comparison = match filter {
            Filter::Point => Comparison::Exact,
            Filter::Linear => Comparison::Close { float: "f32", stride: 16, relative: 0.0, absolute: 1.0 / 128.0 },
        };
        let case = Case::new(&ptx, kernel, SAMPLES as u32, image.coordinates(), 16 * SAMPLES);
        Case {
            name: format!("{kernel} {format:?}x{channels} {filter:?} {address_mode:?} {unit} {}", size[0]),
            texture: Some(image),
            comparison,
            ..case
        }
    };
    images().into_iter().map(case).collect()
}
