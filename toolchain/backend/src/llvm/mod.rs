//! The LLVM that rustc ships, loaded at run time and called through its C API.
//!
//! Handles are plain pointers, as in C, and this module does not check their use: a handle must not outlive its
//! context or be used after it is erased, and a method must suit the kind of value that it is called on.

mod api;
mod module;
mod value;

use std::{
    cell::RefCell,
    ffi::{CStr, CString, c_char, c_int, c_void},
    path::Path,
    process, ptr,
    sync::OnceLock,
};

pub use api::{
    Block, Builder, Context, Flag, Linkage, Machine, Metadata, Module, Opcode, Ordering, Predicate, Type, TypeKind,
    Value,
};
use libloading::Library;
pub use value::FUNCTION;

use crate::{Error, Result};

static LIBRARY: OnceLock<Library> = OnceLock::new();

thread_local! {
    static KERNEL: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Loads LLVM and sets its options. Only the first call in a process has any effect.
pub fn load(path: &Path, flags: &[String]) -> Result<()> {
    // SAFETY: this is the library that rustc itself loads, and its initialisers ask nothing of the caller.
    let library = unsafe { Library::new(path) };
    let library = library.map_err(|cause| Error::Toolchain(format!("{} does not load ({cause})", path.display())))?;
    // SAFETY: the symbol is only looked for, never called through this type.
    if unsafe { library.get::<*const c_void>("LLVMInitializeNVPTXTarget") }.is_err() {
        return Err(Error::Toolchain("its LLVM was built without the NVPTX target".into()));
    }
    if LIBRARY.set(library).is_err() {
        return Ok(());
    }
    api::initialize_target_info();
    api::initialize_target();
    api::initialize_machine_code();
    api::initialize_printer();
    api::on_fatal_error(fatal_error);
    let words: Vec<CString> = ["warpsmith"].into_iter().chain(flags.iter().map(String::as_str)).map(c_string).collect();
    let pointers: Vec<*const c_char> = words.iter().map(|word| word.as_ptr()).collect();
    api::parse_command_line(pointers.len() as c_int, pointers.as_ptr(), ptr::null());
    Ok(())
}

/// Names the kernel that this thread is compiling, for LLVM's errors.
pub fn blame(kernel: &str) {
    KERNEL.set(kernel.to_owned());
}

fn symbol<F: Copy>(name: &str) -> F {
    let library = LIBRARY.get().expect("LLVM is loaded before it is called");
    // SAFETY: `api` gives each function the type that llvm-c declares, and the library is never unloaded.
    *unsafe { library.get(name) }.unwrap_or_else(|_| panic!("this LLVM has no {name}"))
}

/// LLVM cannot carry on after an error, and cannot be unwound through.
extern "C" fn fatal_error(message: *const c_char) {
    let message = text(message);
    KERNEL.with_borrow(|kernel| match kernel.as_str() {
        "" => eprintln!("error: LLVM cannot read the kernels' bitcode: {message}"),
        _ => eprintln!("error: kernel `{kernel}` uses something that LLVM cannot compile for its `arch`: {message}"),
    });
    process::exit(1);
}

extern "C" fn diagnostic(diagnostic: api::Diagnostic, _: *mut c_void) {
    const ERROR: c_int = 0;
    if diagnostic.severity() == ERROR {
        fatal_error(diagnostic.description());
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("a name or a flag holds no NUL")
}

/// Copies a C string of LLVM's; null is empty.
fn text(string: *const c_char) -> String {
    if string.is_null() {
        return String::new();
    }
    // SAFETY: LLVM's strings end in NUL, and this one is copied before LLVM is called again.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}

/// Borrows bytes of LLVM's, which last until their owner is changed.
fn bytes<'a>(start: *const c_char, length: usize) -> &'a [u8] {
    if length == 0 {
        return &[];
    }
    // SAFETY: LLVM gave this pointer and this length together.
    unsafe { std::slice::from_raw_parts(start.cast(), length) }
}
