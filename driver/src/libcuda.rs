//! NVIDIA's driver, loaded on first use and never unloaded.

use std::error::Error;
use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

use libloading::Library;

use crate::code::Code;
use crate::failure::Outcome;

static LIBRARY: OnceLock<Result<Library, String>> = OnceLock::new();

/// The driver, or the dynamic loader's reason why there is none.
pub(crate) fn library() -> Result<&'static Library, &'static str> {
    let load = || {
        // SAFETY: libcuda's initialisers have no preconditions.
        let library = unsafe { Library::new("libcuda.so.1") };
        library.map_err(|error| error.source().map_or_else(|| error.to_string(), ToString::to_string))
    };
    LIBRARY.get_or_init(load).as_ref().map_err(String::as_str)
}

pub(crate) fn is_loaded() -> bool {
    matches!(LIBRARY.get(), Some(Ok(_)))
}

/// Looks `name` up in libcuda itself, so our own function of that name is never found.
///
/// # Safety
/// `F` is the function's type.
#[cold]
pub(crate) unsafe fn look_up<F: Copy>(name: &str) -> Outcome<F> {
    let library = library().map_err(|why| Code::NO_DEVICE.because(format!("no NVIDIA driver is installed: {why}")))?;
    // SAFETY: the caller vouches for the type, and the library is never unloaded.
    let function = unsafe { library.get::<F>(name) };
    let too_old = |_| Code::NOT_SUPPORTED.because(format!("this NVIDIA driver has no {name}: install a newer one"));
    function.map(|function| *function).map_err(too_old)
}

/// Calls libcuda's function, which is looked up once. Unsafe, as that function is.
macro_rules! forward {
    ($name:ident($($argument:ident: $type:ty),*)) => {{
        type Function = unsafe extern "C" fn($($type),*) -> $crate::code::Code;
        static FUNCTION: std::sync::OnceLock<$crate::failure::Outcome<Function>> = std::sync::OnceLock::new();
        match FUNCTION.get_or_init(|| $crate::libcuda::look_up(stringify!($name))) {
            Ok(function) => function($($argument),*).outcome(),
            Err(refusal) => Err(refusal.clone()),
        }
    }};
}
pub(crate) use forward;

/// A code's name and description.
pub(crate) fn describe(code: Code) -> Option<(&'static CStr, &'static CStr)> {
    code.texts().or_else(|| {
        let mut texts = [std::ptr::null::<c_char>(); 2];
        let [name, description] = texts.each_mut().map(std::ptr::from_mut);
        // SAFETY: the signatures are cuda.h's, and on success both calls give static strings.
        unsafe {
            forward!(cuGetErrorName(code: Code, name: *mut *const c_char)).ok()?;
            forward!(cuGetErrorString(code: Code, description: *mut *const c_char)).ok()?;
            Some((CStr::from_ptr(texts[0]), CStr::from_ptr(texts[1])))
        }
    })
}
