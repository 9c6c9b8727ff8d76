//! Stands in for rust-cuda's back end: turns a crate's bitcode into PTX with the LLVM inside stable rustc.
//!
//! Build scripts reach it through `warpsmith-build`. It sets LLVM's process-wide options, and ends the process if
//! LLVM gives up, so it runs in a process of its own.
//!
//! The steps: `object` lists what each piece of bitcode defines and uses; `program` finds what each kernel needs
//! and links that alone; `lower` rewrites what rustc cannot express; `emit` optimises and prints the PTX,
//! with `workarounds` for what LLVM or ptxas would get wrong.

mod cache;
mod emit;
mod error;
pub mod install;
mod libm;
mod limits;
mod llvm;
mod lower;
mod object;
mod overrides;
mod parallel;
mod program;
mod review;
mod runtime;
mod target;
mod workarounds;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub use crate::error::{Error, Result};
use crate::{
    cache::{Cache, Key},
    install::Rust,
    llvm::Context,
    object::Object,
    overrides::Overrides,
    program::{Group, Program},
    target::Target,
};

/// The last line of a module whose use of local memory is intended.
const ALLOWS_LOCAL_MEMORY: &str = "// Local memory is allowed.\n";

/// The choices that `CudaBuilder` offers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    /// The lowest compute capability to compile for, such as 75.
    pub capability: u32,
    /// Optimise fully.
    pub optimise: bool,
    /// Flush f32 subnormals to zero.
    pub flush_to_zero: bool,
    /// Use the approximate f32 square root.
    pub fast_sqrt: bool,
    /// Use the approximate f32 division.
    pub fast_div: bool,
    /// Fuse a multiplication and an addition.
    pub contract: bool,
    /// Keep `.file` and `.loc` directives.
    pub line_info: bool,
}

/// A PTX module.
#[derive(Debug)]
pub struct Module {
    /// The text.
    pub ptx: String,
    /// The kernels in it, in order of name.
    pub entries: Vec<String>,
    /// The statics in it that the host can look up.
    pub statics: Vec<String>,
}

impl Module {
    /// The GPU that it is compiled for, such as `sm_75`.
    pub fn target(&self) -> &str {
        let directive = self.ptx.lines().find_map(|line| line.strip_prefix(".target "));
        directive.and_then(|targets| targets.split(',').next()).expect("LLVM writes a .target directive")
    }

    /// Whether a kernel in it has the `local_memory` option.
    pub fn allows_local_memory(&self) -> bool {
        self.ptx.ends_with(ALLOWS_LOCAL_MEMORY)
    }
}

/// A crate of kernels, ready to be compiled.
pub struct Compiler {
    program: Program,
    options: Options,
    cache: Cache,
    /// The warning that Rust's `libm` stands in for libdevice.
    slower_maths: Option<String>,
}

impl Compiler {
    /// Reads the static library that rustc built. Downloads and compiled modules are kept in `cache_folder`.
    pub fn new(rust: &Rust, library: &Path, options: Options, cache_folder: &Path) -> Result<Self> {
        Self::overriding_libm(true, rust, library, options, cache_folder)
    }

    /// As [`new`](Self::new), with the choice of whether calls of the `libm` crate go to libdevice.
    #[doc(hidden)]
    pub fn overriding_libm(
        override_libm: bool,
        rust: &Rust,
        library: &Path,
        options: Options,
        cache_folder: &Path,
    ) -> Result<Self> {
        llvm::load(&rust.llvm_library()?, &emit::llvm_flags(&options))?;
        let cache = Cache::open(cache_folder.join("cache"), &format!("{} {options:?}", rust.version()))?;
        let mut objects = vec![Object::new(runtime::bitcode(), &cache)?];
        objects.extend(Object::read_archive(library, &cache)?);
        let mut program = Program::new(objects);
        let slower_maths = add_maths(&mut program, override_libm, &cache, cache_folder)?;
        program.refuse_teamwork_in_expressions()?;
        program.refuse_statics_of_one_name()?;
        program.name_entries();
        Ok(Self { program, options, cache, slower_maths })
    }

    /// A module for each kernel, except that kernels which share a mutable static share a module.
    pub fn modules(&self) -> Result<Vec<Module>> {
        let modules = parallel::map(&self.program.groups(), |group| self.compile(group));
        self.cache.forget_unused();
        modules
    }

    /// One module with every kernel, as rust-cuda gives.
    pub fn whole_crate(&self) -> Result<Module> {
        Ok(parallel::map(&[self.program.whole()], |group| self.compile(group))?.remove(0))
    }

    /// Warnings about `modules`. Most come from ptxas, and so only where it is installed.
    pub fn review(&self, modules: &[Module]) -> Result<Vec<String>> {
        let ptxas = install::find_ptxas();
        let warnings = parallel::map(modules, |module| {
            let warning = match (review::of_text(module), &ptxas) {
                (None, Some(ptxas)) => {
                    let key = Key::of(&[ptxas.as_os_str().as_encoded_bytes(), module.ptx.as_bytes()]);
                    let report = self.cache.text(key, || review::assemble(ptxas, module))?;
                    review::of_report(&report, module.allows_local_memory())
                }
                (warning, _) => warning,
            };
            Ok(warning.map(|warning| format!("kernel `{}`: {warning}", module.entries.join("`, `"))))
        })?;
        Ok(warnings.into_iter().flatten().chain(self.slower_maths.clone()).collect())
    }

    /// Two keys lead to cached PTX. The first is cheap, and holds while no object that the group draws on has
    /// changed. The second takes a link, and holds while the group's own code has not.
    fn compile(&self, group: &Group) -> Result<Module> {
        let entries = self.program.entries(group);
        let shown = entries.iter().take(3).map(String::as_str).chain(entries.get(3).map(|_| "..."));
        let kernel = Vec::from_iter(shown).join("`, `");
        llvm::blame(&kernel);
        let by_objects = Key::of(&[env!("SOURCE_HASH").as_bytes(), &self.program.fingerprint(group)]);
        let ptx = self.cache.text(by_objects, || match self.link_and_emit(&self.program.without_formatting(group)) {
            Err(Error::Undefined(_)) => self.link_and_emit(group),
            result => result,
        });
        let ptx = ptx.map_err(|cause| Error::InKernel { kernel, cause: Box::new(cause) })?;
        Ok(Module { ptx: self.program.layouts(group) + &ptx, entries, statics: self.program.visible_statics(group) })
    }

    fn link_and_emit(&self, group: &Group) -> Result<String> {
        Context::with(|context| {
            let module = self.program.link(group, context);
            let needs = lower::run(module, &self.options)?;
            Ok(self.emit(module, needs.target)? + if needs.local_memory { ALLOWS_LOCAL_MEMORY } else { "" })
        })
    }

    fn emit(&self, module: llvm::Module, target: Target) -> Result<String> {
        let [emitter, limits, workarounds] = [emit::SOURCE, limits::SOURCE, workarounds::SOURCE].map(str::as_bytes);
        let by_code = Key::of(&[emitter, limits, workarounds, format!("{target:?}").as_bytes(), &module.bitcode()]);
        self.cache.text(by_code, || emit::ptx(module, target, &self.options))
    }
}

/// Defines the functions of libdevice that kernels call, and gives a warning if Rust's `libm` had to stand in for it.
fn add_maths(program: &mut Program, override_libm: bool, cache: &Cache, cache_folder: &Path) -> Result<Option<String>> {
    let apply = |overrides: Overrides, program: &mut Program| -> Result<()> {
        if override_libm {
            program.replace(Object::new(overrides.bitcode(program.defined()), cache)?);
        }
        Ok(())
    };
    apply(overrides::PLAIN, program)?;
    let through_libm =
        || program.first_use(&|symbol| overrides::LIBRARY.name_of(&symbol.name).filter(|_| override_libm));
    let Some((kernel, function)) = program.first_use_of_libdevice().or_else(through_libm) else { return Ok(None) };
    let cause = match install::libdevice(cache_folder) {
        Ok(libdevice) => {
            program.add(Object::new(error::read(&libdevice)?, cache)?);
            // Only here, as the stand-ins below call the crate.
            return apply(overrides::LIBRARY, program).map(|()| None);
        }
        Err(cause) => Box::new(cause),
    };
    program.add(Object::new(libm::bitcode(), cache)?);
    if let Some((kernel, function)) = program.first_use_of_libdevice() {
        return Err(Error::NeedsLibdevice { kernel, function, cause });
    }
    let function = function.trim_start_matches("__nv_");
    let warning =
        format!("kernel `{kernel}` gets `{function}` from Rust's libm, which is slower than NVIDIA's: {cause}");
    Ok((!install::declines_libdevice()).then_some(warning))
}
