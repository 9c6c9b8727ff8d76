//! Textures: arrays that kernels read through the filtering hardware.

use super::buffer::byte_len;
use super::raw::texture::{Array, Object, Storage};
use super::resource::{Access, Resource};
use super::{MatrixView, MatrixViewMut, Order, Stream, View, ViewMut, raw};
use crate::Result;
use crate::error::{require, supported};
use bytemuck::Pod;
use cust::sys::CUarray_format as Format;
use std::marker::PhantomData;
use std::sync::Arc;

/// How a fetch between texel centres is answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    /// With the texel that holds the point.
    #[default]
    Nearest,
    /// With a blend of its neighbours. The hardware's weights have 8 fractional bits.
    Linear,
}

/// How a fetch beyond the edge is answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Address {
    /// With the edge's texel.
    #[default]
    Clamp,
    /// With zero. A driver that would clamp instead, for coordinates in texels, makes the texture an error.
    Border,
    /// The texture repeats. This needs normalised coordinates.
    Wrap,
    /// The texture repeats, flipped each time. This needs normalised coordinates.
    Mirror,
}

/// How a texture is read. The default is the nearest texel, clamped, with coordinates in texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampling {
    pub(super) filter: Filter,
    pub(super) address: Address,
    pub(super) normalized: bool,
}

impl Sampling {
    /// Sets the filter.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Sets the address mode of every axis.
    pub fn address(self, address: Address) -> Self {
        Self { address, ..self }
    }

    /// Makes coordinates run from 0 to 1 across the texture.
    pub fn normalized_coordinates(self) -> Self {
        Self { normalized: true, ..self }
    }

    #[cfg(feature = "texture")]
    pub(crate) fn is_normalized(self) -> bool {
        self.normalized
    }
}

/// A texture's element: one channel, or an array of two or four.
///
/// `f32`, `u32` and `i32` read as themselves. `u8` and `u16` read as an `f32` from 0 to 1, and `i8` and `i16` from −1
/// to 1.
pub trait Texel: Pod + Send + sealed::Sealed {
    /// What a kernel's fetch gives.
    type Sample;
}

mod sealed {
    pub trait Sealed {
        const FORMAT: super::Format;
        const CHANNELS: u32;
    }
}

macro_rules! texels {
    ($($channel:ty => $sample:ty, $format:ident;)*) => {$(
        texels!(@one $channel, $sample, $format, 1);
        texels!(@one [$channel; 2], [$sample; 2], $format, 2);
        texels!(@one [$channel; 4], [$sample; 4], $format, 4);
    )*};
    (@one $texel:ty, $sample:ty, $format:ident, $channels:literal) => {
        impl Texel for $texel {
            type Sample = $sample;
        }
        impl sealed::Sealed for $texel {
            const FORMAT: Format = Format::$format;
            const CHANNELS: u32 = $channels;
        }
    };
}

texels! {
    u8 => f32, CU_AD_FORMAT_UNSIGNED_INT8;
    i8 => f32, CU_AD_FORMAT_SIGNED_INT8;
    u16 => f32, CU_AD_FORMAT_UNSIGNED_INT16;
    i16 => f32, CU_AD_FORMAT_SIGNED_INT16;
    u32 => u32, CU_AD_FORMAT_UNSIGNED_INT32;
    i32 => i32, CU_AD_FORMAT_SIGNED_INT32;
    f32 => f32, CU_AD_FORMAT_FLOAT;
}

/// A texture of `D` dimensions, from [`Stream::texture`]. Sizes are given as `[width, height, depth]`.
///
/// A 2D texture lies in ordinary memory with padded rows, so kernels can also write it, through
/// [`matrix_mut`](Texture::matrix_mut).
#[derive(Debug)]
pub struct Texture<T, const D: usize> {
    pub(super) resource: Arc<Resource>,
    pub(super) handle: u64,
    storage: Storage,
    size: [usize; D],
    sampling: Sampling,
    texel: PhantomData<T>,
}

impl<T: Texel, const D: usize> Texture<T, D> {
    /// Its width, height and depth, as far as it has them.
    pub fn size(&self) -> [usize; D] {
        self.size
    }

    /// How it is sampled.
    pub fn sampling(&self) -> Sampling {
        self.sampling
    }

    /// Queues a copy of new texels into it, x fastest.
    pub fn write<'a>(&mut self, stream: &Stream, texels: impl Into<View<'a, T>>) -> Result<()> {
        write_texels(stream, texels.into(), &self.resource, self.storage, self.size)
    }
}

pub(super) fn write_texels<T: Texel, const D: usize>(
    stream: &Stream,
    texels: View<'_, T>,
    resource: &Arc<Resource>,
    storage: Storage,
    size: [usize; D],
) -> Result<()> {
    require!(
        texels.len() == size.iter().product::<usize>(),
        "{} texels do not fill a texture of {}",
        texels.len(),
        spelt(&size)
    );
    let [width, height, depth] = padded(size, 1);
    stream.enqueue([texels.read(), (resource, Access::Write)], |queue| {
        // SAFETY: both sides hold that many texels, and wait for this stream before they are freed.
        unsafe { raw::texture::copy(queue, texels.address, storage, [width * size_of::<T>(), height, depth]) }
    })
}

impl<T: Texel> Texture<T, 2> {
    /// Its texels as a row-major matrix, to read with no filtering.
    pub fn matrix(&self) -> MatrixView<'_, T> {
        let (texels, stride) = self.texels();
        texels.strided_matrix((self.size[1], self.size[0]), Order::RowMajor, stride).expect("the rows fit their memory")
    }

    /// Its texels as a row-major matrix, to write.
    pub fn matrix_mut(&mut self) -> MatrixViewMut<'_, T> {
        let ((texels, stride), shape) = (self.texels(), (self.size[1], self.size[0]));
        ViewMut(texels).strided_matrix(shape, Order::RowMajor, stride).expect("the rows fit their memory")
    }

    fn texels(&self) -> (View<'_, T>, usize) {
        let Storage::Pitched { address, pitch } = self.storage else { unreachable!("2D textures are pitched") };
        let stride = pitch / size_of::<T>();
        (View::from_parts(&self.resource, address, stride * self.size[1]), stride)
    }
}

impl Stream {
    /// A texture of 1, 2 or 3 dimensions, whose texels are unspecified until they are [written](Texture::write).
    pub fn texture<T: Texel, const D: usize>(&self, size: [usize; D], sampling: Sampling) -> Result<Texture<T, D>> {
        const { assert!(D >= 1 && D <= 3, "a texture has 1, 2 or 3 dimensions") };
        self.check_texture::<T>(&size, sampling)?;
        self.device().check_border(sampling)?;
        self.unchecked_texture(size, sampling)
    }

    pub(super) fn unchecked_texture<T: Texel, const D: usize>(
        &self,
        size: [usize; D],
        sampling: Sampling,
    ) -> Result<Texture<T, D>> {
        let (context, format) = (self.device().context(), (T::FORMAT, T::CHANNELS));
        let describe = |storage| context.call(|| Object::new(storage, format, padded(size, 0), sampling));

        // The object comes first in each pair, so that it is destroyed before the memory that it describes.
        let (storage, handle, resource) = if let [width, height] = size[..] {
            let pitch = byte_len::<T>(width)?.next_multiple_of(self.device().properties().texture_pitch_alignment);
            let memory = self.allocate(pitch * height)?;
            let storage = Storage::Pitched { address: memory.as_device_ptr().as_raw(), pitch };
            let object = describe(storage)?;
            (storage, object.handle(), Resource::blank(context, (object, memory)))
        } else {
            let array = self.device().making_room(|| Array::new(format, padded(size, 0)))?;
            let object = describe(array.storage())?;
            (array.storage(), object.handle(), Resource::blank(context, (object, array)))
        };
        Ok(Texture { resource, handle, storage, size, sampling, texel: PhantomData })
    }

    /// Lends `work` a 2D texture with unspecified texels. The stream keeps it, so an op allocates only on its first call.
    #[cfg(feature = "texture")]
    pub(crate) fn with_scratch_texture<T: Texel>(
        &self,
        size: [usize; 2],
        sampling: Sampling,
        work: impl FnOnce(&mut Texture<T, 2>) -> Result<()>,
    ) -> Result<()> {
        /// As many as one op uses at once.
        const KEPT: usize = 2;
        let idle = &self.shared.scratch.textures;
        let suits = |texture: &Texture<T, 2>| (texture.size, texture.sampling) == (size, sampling);
        let found = super::lock(idle).extract_if(.., |idle| idle.downcast_ref().is_some_and(suits)).next();
        let mut texture = match found.and_then(|found| found.downcast().ok()) {
            Some(texture) => texture,
            None => Box::new(self.texture(size, sampling)?),
        };
        let outcome = work(&mut texture);
        let mut idle = super::lock(idle);
        if idle.len() == KEPT {
            idle.remove(0);
        }
        idle.push(texture);
        outcome
    }

    pub(super) fn check_texture<T: Texel>(&self, size: &[usize], sampling: Sampling) -> Result<()> {
        let limits = self.device().properties();
        let limit = [&limits.max_texture_1d[..], &limits.max_texture_2d, &limits.max_texture_3d][size.len() - 1];
        require!(!size.contains(&0), "a texture of {} has no texels", spelt(size));
        let fits = size.iter().zip(limit).all(|(side, longest)| side <= longest);
        supported!(fits, "a texture of {} exceeds the device's limit of {}", spelt(size), spelt(limit));
        // In both cases the driver would ignore the setting without a word.
        let repeats = matches!(sampling.address, Address::Wrap | Address::Mirror);
        require!(!repeats || sampling.normalized, "{:?} addressing needs normalised coordinates", sampling.address);
        let filterable = !raw::texture::reads_integers(T::FORMAT);
        require!(filterable || sampling.filter == Filter::Nearest, "32-bit integer texels cannot be filtered");
        Ok(())
    }
}

/// `640×480`
fn spelt(size: &[usize]) -> String {
    size.iter().map(usize::to_string).collect::<Vec<_>>().join("×")
}

pub(super) fn padded<const D: usize>(size: [usize; D], absent: usize) -> [usize; 3] {
    std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(absent))
}
