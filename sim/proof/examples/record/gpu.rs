//! Runs cases on the first GPU.

use std::error::Error;
use std::ffi::c_void;
use std::mem::zeroed;
use std::ptr::null;
use std::sync::Arc;

use cust::memory::{CopyDestination, DeviceBuffer};
use cust::prelude::{Context, Module, Stream, StreamFlags};
use cust_raw::{CUaddress_mode, CUarray_format, CUfilter_mode, CUmemorytype, CUresourcetype, CUresult};
use warpsmith_driver::api::cuTensorMapEncodeTiled;
use warpsmith_sim::{AddressMode, ChannelFormat, Filter, TensorElement};
use warpsmith_sim_proof::Case;
use warpsmith_sim_proof::tensor::Tensor;
use warpsmith_sim_proof::textures::Image;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

const READ_AS_INTEGER: u32 = 1;
const NORMALIZED_COORDINATES: u32 = 2;

pub struct Gpu {
    /// The last module, with its text.
    loaded: Option<(Arc<str>, Module)>,
    stream: Stream,
    _context: Context,
}

impl Gpu {
    pub fn open() -> Result<Self> {
        if !matches!(warpsmith_driver::availability(), warpsmith_driver::Availability::Gpus(_)) {
            return Err("recording needs an NVIDIA GPU of compute capability 9.0, and there is none".into());
        }
        let context = cust::quick_init()?;
        Ok(Self { loaded: None, stream: Stream::new(StreamFlags::DEFAULT, None)?, _context: context })
    }

    pub fn run(&mut self, case: &Case) -> Result<Vec<u8>> {
        let (_, module) = match &mut self.loaded {
            Some(same) if Arc::ptr_eq(&same.0, &case.ptx) => same,
            other => other.insert((case.ptx.clone(), Module::from_ptx(&case.ptx, &[])?)),
        };
        let (input, mut bytes) = (DeviceBuffer::from_slice(&case.input)?, vec![0u8; case.output_bytes]);
        // SAFETY: any bytes are valid `u8`s.
        let mut output = unsafe { DeviceBuffer::uninitialized(bytes.len()) }?;
        if case.zeroes_output {
            output.copy_from(&bytes)?;
        }
        let map = case.tensor.map(|tensor| upload_tensor_map(tensor, output.as_device_ptr().as_raw())).transpose()?;
        let third = case
            .texture
            .as_ref()
            .map_or(Ok(map.as_ref().map_or(0, |map| map.as_device_ptr().as_raw())), create_texture)?;
        let mut values = [input.as_device_ptr().as_raw(), output.as_device_ptr().as_raw(), third];
        let arguments = values.each_mut().map(|value| std::ptr::from_mut(value).cast::<c_void>());
        let ([gx, gy, gz], [bx, by, bz]) = (case.grid, case.block);
        // SAFETY: every test kernel takes the first two or all three of these arguments.
        unsafe {
            self.stream.launch(
                &module.get_function(&case.kernel)?,
                (gx, gy, gz),
                (bx, by, bz),
                case.shared_bytes,
                &arguments,
            )
        }?;
        self.stream.synchronize()?;
        output.copy_to(&mut bytes)?;
        Ok(bytes)
    }
}

fn check(result: CUresult) -> Result<()> {
    if result == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(format!("the driver returned {result:?}").into()) }
}

fn array_format(format: ChannelFormat) -> CUarray_format {
    match format {
        ChannelFormat::U8 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8,
        ChannelFormat::U16 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT16,
        ChannelFormat::U32 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32,
        ChannelFormat::I8 => CUarray_format::CU_AD_FORMAT_SIGNED_INT8,
        ChannelFormat::I16 => CUarray_format::CU_AD_FORMAT_SIGNED_INT16,
        ChannelFormat::I32 => CUarray_format::CU_AD_FORMAT_SIGNED_INT32,
        ChannelFormat::F16 => CUarray_format::CU_AD_FORMAT_HALF,
        _ => CUarray_format::CU_AD_FORMAT_FLOAT,
    }
}

fn upload_array(image: &Image) -> Result<cust_raw::CUarray> {
    let ([width, height, depth], mut array) = (image.size, std::ptr::null_mut());
    let (format, channels) = (array_format(image.format), image.channels as u32);
    let descriptor = cust_raw::CUDA_ARRAY3D_DESCRIPTOR {
        Width: width,
        Height: height,
        Depth: depth,
        Format: format,
        NumChannels: channels,
        Flags: 0,
    };
    // SAFETY: both pointers are to live values.
    check(unsafe { cust_raw::cuArray3DCreate_v2(&mut array, &descriptor) })?;
    let mut copy = std::mem::MaybeUninit::<cust_raw::CUDA_MEMCPY3D>::zeroed();
    // SAFETY: zero is valid for every field but the two memory types, which are written before the struct is used.
    // The copy then reads exactly the image's texels.
    unsafe {
        (&raw mut (*copy.as_mut_ptr()).srcMemoryType).write(CUmemorytype::CU_MEMORYTYPE_HOST);
        (&raw mut (*copy.as_mut_ptr()).dstMemoryType).write(CUmemorytype::CU_MEMORYTYPE_ARRAY);
        let copy = copy.assume_init_mut();
        (copy.srcHost, copy.dstArray) = (image.texels.as_ptr().cast(), array);
        (copy.WidthInBytes, copy.Height, copy.Depth) =
            (width * image.channels * image.format.bytes(), height.max(1), depth.max(1));
        (copy.srcPitch, copy.srcHeight) = (copy.WidthInBytes, copy.Height);
        check(cust_raw::cuMemcpy3D_v2(copy))?;
    }
    Ok(array)
}

/// The texture and its few hundred bytes last until the process ends.
fn create_texture(image: &Image) -> Result<u64> {
    // SAFETY: both are plain C structs, and zero is a variant of each of their enums.
    let (mut resource, mut sampling): (cust_raw::CUDA_RESOURCE_DESC, cust_raw::CUDA_TEXTURE_DESC) =
        unsafe { (zeroed(), zeroed()) };
    if image.is_buffer {
        let buffer = std::mem::ManuallyDrop::new(DeviceBuffer::from_slice(&image.texels)?);
        resource.resType = CUresourcetype::CU_RESOURCE_TYPE_LINEAR;
        resource.res.linear.devPtr = buffer.as_device_ptr().as_raw();
        resource.res.linear.format = array_format(image.format);
        resource.res.linear.numChannels = image.channels as u32;
        resource.res.linear.sizeInBytes = image.texels.len();
    } else {
        resource.res.array.hArray = upload_array(image)?;
    }
    sampling.addressMode = [match image.address_mode {
        AddressMode::Wrap => CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP,
        AddressMode::Clamp => CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP,
        AddressMode::Mirror => CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR,
        AddressMode::Border => CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER,
    }; 3];
    if image.filter == Filter::Linear {
        sampling.filterMode = CUfilter_mode::CU_TR_FILTER_MODE_LINEAR;
    }
    sampling.flags = u32::from(!image.normalized_reads) * READ_AS_INTEGER
        + u32::from(image.normalized_coordinates) * NORMALIZED_COORDINATES;
    sampling.borderColor = image.border;
    let mut texture = 0;
    // SAFETY: the descriptions are complete, and the view may be null.
    check(unsafe { cust_raw::cuTexObjectCreate(&mut texture, &resource, &sampling, null()) })?;
    Ok(texture)
}

fn upload_tensor_map(tensor: Tensor, address: u64) -> Result<DeviceBuffer<u8>> {
    #[repr(align(64))]
    struct Map([u8; 128]);
    // The numbers of `CUtensorMapDataType` and `CUtensorMapSwizzle`.
    let element = match tensor.element {
        TensorElement::Bits8 => 0,
        TensorElement::Bits16 => 1,
        TensorElement::Bits32 => 2,
        TensorElement::Bits64 => 4,
        _ => 11,
    };
    let (mut map, swizzle) = (Map([0; 128]), (tensor.swizzle_bytes / 16).checked_ilog2().unwrap_or(0));
    let (sizes, strides, boxes, steps) = (Tensor::SIZES, Tensor::STRIDES, tensor.box_sizes(), [1; 3]);
    // SAFETY: the map is aligned, and each array has the length that rank 3 needs.
    let result = unsafe {
        let (map, address) = (map.0.as_mut_ptr().cast(), address as *mut c_void);
        cuTensorMapEncodeTiled(
            map,
            element,
            3,
            address,
            sizes.as_ptr(),
            strides.as_ptr(),
            boxes.as_ptr(),
            steps.as_ptr(),
            0,
            swizzle,
            0,
            0,
        )
    };
    check(result)?;
    Ok(DeviceBuffer::from_slice(&map.0)?)
}
