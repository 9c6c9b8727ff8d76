//! The driver's result codes, as plain numbers: newer drivers return codes that cust's enum cannot hold.

use std::ffi::CStr;

use cust_raw::CUresult;

/// A `CUresult` of any driver version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Code(pub(crate) u32);

macro_rules! codes {
    ($($number:literal $name:ident $description:literal)*) => {
        #[allow(dead_code, reason = "most codes come from libcuda alone")]
        impl Code {
            $(pub(crate) const $name: Self = Self($number);)*
        }

        impl Code {
            /// The name and description of a code that users are likely to meet. libcuda describes the others.
            pub(crate) fn texts(self) -> Option<(&'static CStr, &'static CStr)> {
                let (name, description) = match self.0 {
                    0 => ("CUDA_SUCCESS\0", "no error\0"),
                    $($number => (concat!("CUDA_ERROR_", stringify!($name), "\0"), concat!($description, "\0")),)*
                    _ => return None,
                };
                let text = |text: &'static str| CStr::from_bytes_with_nul(text.as_bytes()).ok();
                text(name).zip(text(description))
            }
        }
    };
}

codes! {
    1 INVALID_VALUE "an argument is out of range"
    2 OUT_OF_MEMORY "out of memory"
    3 NOT_INITIALIZED "the driver is not initialised"
    4 DEINITIALIZED "the driver is shutting down"
    34 STUB_LIBRARY "the libcuda that was loaded is the toolkit's stub, not a driver"
    46 DEVICE_UNAVAILABLE "the device is busy or unavailable"
    100 NO_DEVICE "no CUDA device was found"
    101 INVALID_DEVICE "there is no device with that number"
    200 INVALID_IMAGE "the module is not valid device code"
    201 INVALID_CONTEXT "the thread has no valid context"
    209 NO_BINARY_FOR_GPU "the module has no code for this device"
    214 ECC_UNCORRECTABLE "the device's memory has an uncorrectable error"
    215 UNSUPPORTED_LIMIT "the device has no such limit"
    218 INVALID_PTX "the PTX did not compile"
    222 UNSUPPORTED_PTX_VERSION "the PTX version is newer than the driver supports"
    400 INVALID_HANDLE "the handle is stale or belongs to another device"
    401 ILLEGAL_STATE "the resource is in the wrong state for this call"
    500 NOT_FOUND "no symbol has that name"
    600 NOT_READY "the work has not finished"
    700 ILLEGAL_ADDRESS "the device accessed an illegal address"
    701 LAUNCH_OUT_OF_RESOURCES "the launch needs more registers or threads than the kernel can have"
    702 LAUNCH_TIMEOUT "a kernel ran for too long"
    709 CONTEXT_IS_DESTROYED "the thread's context has been destroyed"
    710 ASSERT "an assertion failed in a kernel"
    714 HARDWARE_STACK_ERROR "a kernel overflowed its call stack"
    715 ILLEGAL_INSTRUCTION "a kernel ran an illegal instruction"
    716 MISALIGNED_ADDRESS "a kernel accessed a misaligned address"
    717 INVALID_ADDRESS_SPACE "a kernel used an address in the wrong address space"
    718 INVALID_PC "a kernel jumped to an invalid address"
    719 LAUNCH_FAILED "a kernel failed"
    801 NOT_SUPPORTED "the operation is not supported"
    803 SYSTEM_DRIVER_MISMATCH "libcuda and the kernel module are of different versions"
    900 STREAM_CAPTURE_UNSUPPORTED "the operation is not allowed while a stream is being captured"
    901 STREAM_CAPTURE_INVALIDATED "an earlier error invalidated the capture"
    902 STREAM_CAPTURE_MERGE "the operation would merge two captures"
    903 STREAM_CAPTURE_UNMATCHED "the capture began on another stream"
    904 STREAM_CAPTURE_UNJOINED "the capture has work that its first stream does not wait for"
    905 STREAM_CAPTURE_ISOLATION "captured work cannot wait for work outside the capture"
    906 STREAM_CAPTURE_IMPLICIT "the default stream would wait for a stream that is being captured"
    907 CAPTURED_EVENT "the event was last recorded in a capture"
    908 STREAM_CAPTURE_WRONG_THREAD "the capture began on another thread"
    912 INVALID_CLUSTER_SIZE "the grid is not a whole number of clusters"
    999 UNKNOWN "an unknown error occurred in the driver"
}

impl Code {
    pub(crate) const SUCCESS: Self = Self(0);

    /// Whether a context that returns this code returns it from every later call.
    pub(crate) fn is_sticky(self) -> bool {
        is_fatal(self.0)
    }

    /// The code as cust's closed enum from CUDA 11.4, in which any other number is undefined behaviour.
    #[inline]
    pub(crate) fn for_cust(self) -> CUresult {
        match self.0 {
            0..=8
            | 34
            | 100..=102
            | 200..=202
            | 205..=224
            | 300..=304
            | 400
            | 401
            | 500
            | 600
            | 700..=705
            | 708..=720
            | 800..=809
            | 900..=911 => {
                // SAFETY: `CUresult` is `repr(u32)`, and these are its discriminants.
                unsafe { std::mem::transmute::<u32, CUresult>(self.0) }
            }
            _ => CUresult::CUDA_ERROR_UNKNOWN,
        }
    }
}

/// Whether NVIDIA documents the code as leaving the process in an inconsistent state, so that CUDA is lost to it.
#[doc(hidden)]
pub fn is_fatal(code: u32) -> bool {
    matches!(code, 214 | 226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911)
}
