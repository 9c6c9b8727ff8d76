//! 2D and 3D copies.

use std::ffi::c_void;

use cust_raw::{CUDA_MEMCPY2D, CUDA_MEMCPY3D, CUarray, CUdeviceptr, CUmemorytype, CUstream};

use super::copy::{Call, Extent, Place, Side, Transfer};
use super::device::Device;
use super::generation::MAX_PITCH;
use super::handle::{invalid, require, take};
use crate::failure::Outcome;

/// The fields that describe the source, or the destination, in `CUDA_MEMCPY3D`.
struct Described {
    kind: CUmemorytype,
    host: *const c_void,
    device: CUdeviceptr,
    array: CUarray,
    /// Bytes, rows and planes.
    origin: [usize; 3],
    pitch: usize,
    height: usize,
}

impl Described {
    fn side(&self, device: &Device, extent: Extent) -> Outcome<Side> {
        let [x, y, z] = self.origin;
        let end = [x.saturating_add(extent.row_bytes), y.saturating_add(extent.rows), z.saturating_add(extent.planes)];
        let (address, [row_pitch, height]) = match self.kind {
            CUmemorytype::CU_MEMORYTYPE_ARRAY => {
                let array = device.arrays.get(self.array)?;
                let size = array.size_in_bytes_rows_planes();
                require!(
                    (0..3).all(|axis| end[axis] <= size[axis]),
                    "the copy ends at {end:?}, past the array's {size:?}"
                );
                (array.address, [size[0], size[1]])
            }
            CUmemorytype::CU_MEMORYTYPE_HOST => (self.host.expose_provenance() as u64, self.pitches(end)?),
            _ => (self.device, self.pitches(end)?),
        };
        let start = (z as u128 * height as u128 + y as u128).saturating_mul(row_pitch as u128);
        let start = u64::try_from(start.saturating_add(x as u128 + u128::from(address)));
        let start = start.map_err(|_| invalid("the copy starts beyond the address space"))?;
        let on_host = match self.kind {
            CUmemorytype::CU_MEMORYTYPE_UNIFIED => device.check_range(address, 1).is_err(),
            kind => kind == CUmemorytype::CU_MEMORYTYPE_HOST,
        };
        let place = if on_host { device.host_place(start as *const c_void) } else { Place::Device(start) };
        Ok(Side { place, row_pitch, plane_pitch: row_pitch.saturating_mul(height) })
    }

    /// The pitch and height, which matter only to a copy that leaves the first row or the first plane.
    fn pitches(&self, end: [usize; 3]) -> Outcome<[usize; 2]> {
        let Self { pitch, height, .. } = *self;
        require!(pitch <= MAX_PITCH as usize, "the pitch {pitch} is over the limit of {MAX_PITCH}");
        require!(pitch >= end[0] || (end[1] <= 1 && end[2] <= 1), "the pitch {pitch} is less than a row, {}", end[0]);
        require!(height >= end[1] || end[2] <= 1, "the height {height} is less than a plane's {} rows", end[1]);
        Ok([pitch, height])
    }
}

/// # Safety
/// As for [`Transfer::start`].
unsafe fn start(device: &mut Device, to: &Described, from: &Described, extent: Extent, call: Call) -> Outcome {
    let transfer = Transfer { to: to.side(device, extent)?, from: from.side(device, extent)?, extent };
    // SAFETY: as the caller promises.
    unsafe { transfer.start(device, call) }
}

/// Reads the fields that the 2D and 3D descriptions share, and starts the copy.
macro_rules! start_described {
    ($device:ident, $copy:ident, $call:ident, to $to:expr, from $from:expr, planes $planes:expr) => {{
        let ((to_z, to_height), (from_z, from_height)) = ($to, $from);
        let to = Described {
            kind: $copy.dstMemoryType,
            host: $copy.dstHost,
            device: $copy.dstDevice,
            array: $copy.dstArray,
            origin: [$copy.dstXInBytes, $copy.dstY, to_z],
            pitch: $copy.dstPitch,
            height: to_height,
        };
        let from = Described {
            kind: $copy.srcMemoryType,
            host: $copy.srcHost,
            device: $copy.srcDevice,
            array: $copy.srcArray,
            origin: [$copy.srcXInBytes, $copy.srcY, from_z],
            pitch: $copy.srcPitch,
            height: from_height,
        };
        start($device, &to, &from, Extent { row_bytes: $copy.WidthInBytes, rows: $copy.Height, planes: $planes }, $call)
    }};
}

unsafe fn start_2d(device: &mut Device, copy: *const CUDA_MEMCPY2D, call: Call) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe {
        let copy = take(copy)?;
        start_described!(device, copy, call, to (0, 0), from (0, 0), planes 1)
    }
}

unsafe fn start_3d(device: &mut Device, copy: *const CUDA_MEMCPY3D, call: Call) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe {
        let copy = take(copy)?;
        require!(copy.srcLOD == 0 && copy.dstLOD == 0, "the levels of detail must be 0");
        let (to, from) = ((copy.dstZ, copy.dstHeight), (copy.srcZ, copy.srcHeight));
        start_described!(device, copy, call, to to, from from, planes copy.Depth)
    }
}

pub(crate) unsafe fn copy_2d(device: &mut Device, copy: *const CUDA_MEMCPY2D) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { start_2d(device, copy, Call::Blocking) }
}

pub(crate) unsafe fn copy_2d_async(device: &mut Device, copy: *const CUDA_MEMCPY2D, stream: CUstream) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { start_2d(device, copy, Call::Async(stream)) }
}

pub(crate) unsafe fn copy_3d(device: &mut Device, copy: *const CUDA_MEMCPY3D) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { start_3d(device, copy, Call::Blocking) }
}

pub(crate) unsafe fn copy_3d_async(device: &mut Device, copy: *const CUDA_MEMCPY3D, stream: CUstream) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { start_3d(device, copy, Call::Async(stream)) }
}
