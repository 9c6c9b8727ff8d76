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

/// One of libcuda's functions, which is looked up once. It is not generic, or each would have its own copy of that code.
pub(crate) struct Symbol(OnceLock<Outcome<Untyped>>);

pub(crate) type Untyped = unsafe extern "C" fn();

impl Symbol {
    pub(crate) const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub(crate) fn get(&self, name: &str) -> Outcome<Untyped> {
        if let Some(Ok(function)) = self.0.get() { Ok(*function) } else { self.look_up(name) }
    }

    /// Looks in libcuda itself, so our own function of that name is never found.
    #[cold]
    #[inline(never)]
    fn look_up(&self, name: &str) -> Outcome<Untyped> {
        let look_up = || {
            let library =
                library().map_err(|why| Code::NO_DEVICE.because(format!("no NVIDIA driver is installed: {why}")))?;
            // SAFETY: it is not called through this type, and the library is never unloaded.
            let function = unsafe { library.get::<Untyped>(name) };
            let too_old =
                |_| Code::NOT_SUPPORTED.because(format!("this NVIDIA driver has no {name}: install a newer one"));
            function.map(|function| *function).map_err(too_old)
        };
        self.0.get_or_init(look_up).clone()
    }
}

/// Calls libcuda's function, whose parameters must be these. Unsafe, as that function is.
macro_rules! forward {
    ($name:ident($($argument:ident: $type:ty),*)) => {{
        type Function = unsafe extern "C" fn($($type),*) -> $crate::code::Code;
        static SYMBOL: $crate::libcuda::Symbol = $crate::libcuda::Symbol::new();
        match SYMBOL.get(stringify!($name)) {
            Ok(function) => std::mem::transmute::<$crate::libcuda::Untyped, Function>(function)($($argument),*).outcome(),
            Err(refusal) => Err(refusal),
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
