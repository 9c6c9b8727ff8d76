//! Loading PTX, and finding kernels and variables in it.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_uint, c_void};
use std::ptr;

use cust_raw::{CUdeviceptr, CUfunction, CUmodule};
use warpsmith_sim::Program;

use super::device::Device;
use super::function::Function;
use super::generation::DEFAULT_SHARED_PER_BLOCK;
use super::handle::{give, give_text, require};
use crate::code::Code;
use crate::failure::Outcome;

/// The newest PTX that the imitated driver reads.
const NEWEST_PTX: (u32, u32) = (9, 0);

/// `CUjit_option`s. The option after each gives the buffer's size, and is overwritten with the length of the log.
const INFO_LOG: c_uint = 3;
const ERROR_LOG: c_uint = 5;

const ELF_MAGIC: &[u8] = b"\x7fELF";
const FATBIN_MAGIC: &[u8] = b"\x50\xed\x55\xba";

pub(super) struct Module {
    loaded: warpsmith_sim::Module,
    /// The handles given out, so that asking twice gives the same function.
    functions: HashMap<String, usize>,
}

/// Whether a device of this compute capability can run PTX for `target`, such as `sm_80` or `sm_90a`.
fn can_run(capability: (u32, u32), target: &str) -> bool {
    let number = target.trim_start_matches(|c: char| !c.is_ascii_digit());
    let (digits, suffix) = number.split_at(number.find(|c: char| !c.is_ascii_digit()).unwrap_or(number.len()));
    let Ok(wanted) = digits.parse::<u32>().map(|number| (number / 10, number % 10)) else { return false };
    match suffix {
        "a" => capability == wanted,
        "f" => capability.0 == wanted.0 && capability >= wanted,
        _ => capability >= wanted,
    }
}

fn compile(image: &[u8], capability: (u32, u32)) -> Outcome<Program> {
    if image.starts_with(ELF_MAGIC) || image.starts_with(FATBIN_MAGIC) {
        return Err(Code::NO_BINARY_FOR_GPU.because("the simulator runs PTX, not cubins or fatbins"));
    }
    let program = Program::parse(&String::from_utf8_lossy(image));
    let program = program.map_err(|error| Code::INVALID_PTX.because(error.to_string()))?;
    if program.version() > NEWEST_PTX {
        let [asked, newest] = [program.version(), NEWEST_PTX].map(|(major, minor)| format!("{major}.{minor}"));
        return Err(
            Code::UNSUPPORTED_PTX_VERSION.because(format!("unsupported .version {asked}: the newest is {newest}"))
        );
    }
    let (target, (major, minor)) = (program.target(), capability);
    if !can_run(capability, target) {
        return Err(Code::INVALID_PTX.because(format!("PTX with .target {target} cannot run on sm_{major}{minor}")));
    }
    // Architecture-specific targets lift the limit on static shared memory.
    let is_too_large = |bytes| bytes > DEFAULT_SHARED_PER_BLOCK as usize && !target.ends_with('a');
    if let Some(kernel) = program.kernels().find(|kernel| is_too_large(kernel.static_shared_bytes)) {
        let (name, bytes) = (&kernel.name, kernel.static_shared_bytes);
        let why =
            format!("`{name}` has {bytes} bytes of static shared memory, over the limit of {DEFAULT_SHARED_PER_BLOCK}");
        return Err(Code::INVALID_PTX.because(why));
    }
    Ok(program)
}

pub(crate) unsafe fn load(device: &mut Device, module: *mut CUmodule, image: *const c_void) -> Outcome {
    require!(!image.is_null(), "the image is null");
    // SAFETY: PTX ends with a zero, and a binary has one in its header.
    let image = unsafe { CStr::from_ptr(image.cast()) }.to_bytes();
    let load = || {
        let loaded = device.simulator.load(&compile(image, device.options.compute_capability)?)?;
        Ok(device.modules.insert(Module { loaded, functions: HashMap::new() }))
    };
    // SAFETY: the entry point's contract.
    unsafe { give(module, load) }
}

/// Only the logs matter here: the other options steer a compiler that the simulator does not have.
pub(crate) unsafe fn load_with_options(
    device: &mut Device,
    module: *mut CUmodule,
    image: *const c_void,
    count: c_uint,
    options: *mut c_uint,
    values: *mut *mut c_void,
) -> Outcome {
    require!(count == 0 || !(options.is_null() || values.is_null()), "the options are null");
    // SAFETY: the entry point's contract, by which both arrays have `count` items and each log has its stated size.
    unsafe {
        let outcome = load(device, module, image);
        let error = outcome.as_ref().err().and_then(|refusal| refusal.detail.as_deref()).unwrap_or_default();
        let value_of = |option| (0..count as usize).find(|&i| *options.add(i) == option).map(|i| values.add(i));
        for (log, text) in [(INFO_LOG, ""), (ERROR_LOG, error)] {
            if let Some((buffer, size)) = value_of(log).zip(value_of(log + 1)) {
                let capacity = (*size).addr() & c_uint::MAX as usize;
                *size = ptr::without_provenance_mut(give_text((*buffer).cast(), capacity, text));
            }
        }
        outcome
    }
}

pub(crate) fn unload(device: &mut Device, module: CUmodule) -> Outcome {
    device.free_when_idle(|device| {
        let module = device.modules.remove(module)?;
        device.simulator.unload(&module.loaded);
        module
            .functions
            .into_values()
            .try_for_each(|id| device.functions.remove(ptr::without_provenance_mut(id)).map(drop))
    })
}

/// # Safety
/// `name` is null or a C string.
unsafe fn read_name(name: *const c_char) -> Outcome<String> {
    require!(!name.is_null(), "the name is null");
    // SAFETY: as the caller promises.
    Ok(unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned())
}

fn find_function(device: &mut Device, module: CUmodule, name: String) -> Outcome<CUfunction> {
    let module = device.modules.get_mut(module)?;
    if let Some(&id) = module.functions.get(&name) {
        return Ok(ptr::without_provenance_mut(id));
    }
    let missing = || Code::NOT_FOUND.because(format!("the module has no kernel named `{name}`"));
    let function = device.functions.insert(Function::new(module.loaded.kernel(&name).ok_or_else(missing)?));
    module.functions.insert(name, function.addr());
    Ok(function)
}

pub(crate) unsafe fn get_function(
    device: &mut Device,
    function: *mut CUfunction,
    module: CUmodule,
    name: *const c_char,
) -> Outcome {
    // SAFETY: the entry point's contract.
    unsafe { give(function, || find_function(device, module, read_name(name)?)) }
}

pub(crate) unsafe fn get_global(
    device: &mut Device,
    address: *mut CUdeviceptr,
    bytes: *mut usize,
    module: CUmodule,
    name: *const c_char,
) -> Outcome {
    // SAFETY: the entry point's contract, by which either result may be null.
    let (name, address, bytes) = unsafe { (read_name(name)?, address.as_mut(), bytes.as_mut()) };
    let missing = || Code::NOT_FOUND.because(format!("the module has no variable named `{name}`"));
    let found = device.modules.get(module)?.loaded.global(&name).ok_or_else(missing)?;
    if let Some(address) = address {
        *address = found.0;
    }
    if let Some(bytes) = bytes {
        *bytes = found.1;
    }
    Ok(())
}
