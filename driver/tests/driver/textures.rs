//! Arrays and texture objects.

use std::ptr;

use cust::launch;
use cust::memory::DeviceBuffer;
use cust::stream::{Stream, StreamFlags};
use cust::sys::{
    CUDA_ARRAY3D_DESCRIPTOR, CUDA_MEMCPY3D, CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC, CUarray, CUarray_format,
    CUfilter_mode, CUmemorytype, CUresourcetype,
};
use warpsmith_driver::api;

use crate::support::{any_device, code, kernels, ok};

const FLOAT: CUarray_format = CUarray_format::CU_AD_FORMAT_FLOAT;

fn create_array([width, height, depth]: [usize; 3], channels: u32) -> (u32, CUarray) {
    let descriptor = CUDA_ARRAY3D_DESCRIPTOR {
        Width: width,
        Height: height,
        Depth: depth,
        Format: FLOAT,
        NumChannels: channels,
        Flags: 0,
    };
    let mut array = ptr::null_mut();
    // SAFETY: both pointers are valid.
    (code(unsafe { api::cuArray3DCreate_v2(&mut array, &descriptor) }), array)
}

/// A copy between packed floats on the host and the part of `array` that starts at `origin`.
fn transfer(host: &mut [f32], array: CUarray, origin: [usize; 3], size: [usize; 3], upload: bool) -> u32 {
    let on_host = (CUmemorytype::CU_MEMORYTYPE_HOST, [0; 3]);
    let in_array = (CUmemorytype::CU_MEMORYTYPE_ARRAY, origin);
    let ((from_kind, from), (to_kind, to)) = if upload { (on_host, in_array) } else { (in_array, on_host) };
    let host = host.as_mut_ptr();
    let copy = CUDA_MEMCPY3D {
        srcXInBytes: 4 * from[0],
        srcY: from[1],
        srcZ: from[2],
        srcLOD: 0,
        srcMemoryType: from_kind,
        srcHost: host.cast(),
        srcDevice: 0,
        srcArray: array,
        reserved0: ptr::null_mut(),
        srcPitch: 4 * size[0],
        srcHeight: size[1],
        dstXInBytes: 4 * to[0],
        dstY: to[1],
        dstZ: to[2],
        dstLOD: 0,
        dstMemoryType: to_kind,
        dstHost: host.cast(),
        dstDevice: 0,
        dstArray: array,
        reserved1: ptr::null_mut(),
        dstPitch: 4 * size[0],
        dstHeight: size[1],
        WidthInBytes: 4 * size[0],
        Height: size[1],
        Depth: size[2],
    };
    // SAFETY: every caller's `host` holds `size` floats.
    code(unsafe { api::cuMemcpy3D_v2(&copy) })
}

fn create_filtered(resource: &CUDA_RESOURCE_DESC) -> (u32, u64) {
    let mut texture = 0;
    // SAFETY: zero is a valid value of every field of the description, and the pointers are valid.
    unsafe {
        let sampling = CUDA_TEXTURE_DESC { filterMode: CUfilter_mode::CU_TR_FILTER_MODE_LINEAR, ..std::mem::zeroed() };
        (code(api::cuTexObjectCreate(&mut texture, resource, &sampling, ptr::null())), texture)
    }
}

fn resource(kind: CUresourcetype) -> CUDA_RESOURCE_DESC {
    // SAFETY: a union may hold any bytes.
    CUDA_RESOURCE_DESC { resType: kind, res: unsafe { std::mem::zeroed() }, flags: 0 }
}

#[test]
fn a_box_inside_a_volume_reads_back_and_one_outside_is_refused() {
    let _open = any_device();
    let (_, array) = create_array([3, 3, 3], 1);
    let (mut volume, mut corner): (Vec<f32>, _) = ((0..27u8).map(f32::from).collect(), [0.0; 4]);
    assert_eq!(transfer(&mut volume, array, [0; 3], [3; 3], true), 0);
    assert_eq!(transfer(&mut corner, array, [2, 1, 1], [1, 2, 2], false), 0);
    assert_eq!(corner, [14.0, 17.0, 23.0, 26.0]);
    assert_eq!(transfer(&mut corner, array, [2, 1, 2], [1, 2, 2], false), 1);
}

#[test]
fn arrays_of_impossible_shapes_are_refused() {
    let _open = any_device();
    let shapes = [([0, 0, 0], 1), ([4, 4, 0], 3), ([4, 0, 4], 1), ([131_073, 1, 0], 1), ([1, 1, 16_385 * 2], 1)];
    assert_eq!(shapes.map(|(size, channels)| create_array(size, channels).0), [1; 5]);
}

#[test]
fn a_kernel_reads_an_array_through_a_filtered_texture() {
    let _open = any_device();
    let (_, array) = create_array([2, 2, 0], 1);
    assert_eq!(transfer(&mut [0.0, 2.0, 4.0, 10.0], array, [0; 3], [2, 2, 1], true), 0);
    let mut resource = resource(CUresourcetype::CU_RESOURCE_TYPE_ARRAY);
    resource.res.array.hArray = array;
    let (_, texture) = create_filtered(&resource);
    let (module, stream) = (kernels(), Stream::new(StreamFlags::DEFAULT, None).unwrap());
    let out = DeviceBuffer::from_slice(&[0f32]).unwrap();
    // SAFETY: the arguments suit the kernel, and the texture outlives it.
    unsafe {
        launch!(module.sample<<<1, 1, 0, stream>>>(texture, 1f32, 1f32, out.as_device_ptr())).unwrap();
        assert_eq!(out.as_host_vec().unwrap(), [4.0]);
        ok(api::cuTexObjectDestroy(texture));
        ok(api::cuArrayDestroy(array));
    }
}

#[test]
fn a_pitched_texture_needs_an_aligned_start_and_pitch() {
    let _open = any_device();
    let texels = DeviceBuffer::from_slice(&[0f32; 64]).unwrap();
    let codes = [(0, 32), (0, 28), (4, 32)].map(|(start, pitch)| {
        let mut resource = resource(CUresourcetype::CU_RESOURCE_TYPE_PITCH2D);
        resource.res.pitch2D = cust::sys::CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_4 {
            devPtr: texels.as_device_ptr().as_raw() + start,
            format: FLOAT,
            numChannels: 1,
            width: 7,
            height: 2,
            pitchInBytes: pitch,
        };
        create_filtered(&resource).0
    });
    assert_eq!(codes, [0, 1, 1]);
}
