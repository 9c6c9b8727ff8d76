//! Checks the host's idea of a type against the GPU's, which the back end leaves in comments at the top of the PTX.
//!
//! The two sides are compiled apart, with their own `cfg`s and perhaps by different compilers. What the host passes is
//! `Pod`, so its fields lie in the order written, and it is the sizes and the alignments that must be compared. The
//! names of types serve only for messages and to tell floats from integers: compilers may spell the rest differently.

use crate::error::require;
use crate::{Error, Result};
use std::fmt;
use warpsmith_device::layout::{self, Parameters};

const ADVICE: &str = "Give the type one definition on both sides: look for a `cfg` or a cargo feature";

/// A parameter or a static, as one side sees it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout<'a> {
    form: &'a str,
    size: usize,
    align: usize,
    type_name: &'a str,
}

/// The Rust path of the kernel or static called `name`, which may be empty, and its rows.
fn section<'a>(ptx: &'a str, name: &str) -> Option<(&'a str, impl Iterator<Item = Layout<'a>> + use<'a>)> {
    let mut lines = ptx.lines().take_while(|line| line.starts_with("// "));
    let path = lines.find_map(|line| match line.strip_prefix("// Layout of ")?.strip_prefix(name)? {
        "" => Some(""),
        rest => rest.strip_prefix(" in "),
    })?;
    Some((path, lines.map_while(Layout::parse)))
}

/// Whether `entry` is an instance of the function at `path`.
pub(super) fn comes_from(ptx: &str, entry: &str, path: &str) -> bool {
    section(ptx, entry).is_some_and(|(found, _)| found.chars().eq(path.escape_default()))
}

pub(super) fn check_parameters(ptx: &str, entry: &str, path: &str, parameters: Parameters) -> Result<()> {
    let on_gpu: Vec<_> = section(ptx, entry).into_iter().flat_map(|(_, rows)| rows).collect();
    require!(
        on_gpu.len() == parameters.len(),
        "cannot load `{path}`: the program's `{entry}` is another function, with other parameters. Use the program \
         that was built from its crate, and give it one definition on both sides"
    );
    for (&(label, here), there) in parameters.iter().zip(on_gpu) {
        let here = Layout::from(here);
        let agree = (here.form, here.size, here.align) == (there.form, there.size, there.align);
        require!(
            agree && here.is_float().zip(there.is_float()).is_none_or(|(here, there)| here == there),
            "cannot load `{path}`: its {label} is {here} on the host, but {there} on the GPU. {ADVICE}"
        );
    }
    Ok(())
}

impl<'a> Layout<'a> {
    /// `None` where the PTX does not say, as for any that was not compiled from Rust.
    pub(super) fn of_static(ptx: &'a str, name: &str) -> Option<Self> {
        section(ptx, name)?.1.next()
    }

    /// Refuses a safe write of `T`s to the static `name`, which has this layout.
    pub(super) fn check_write<T>(self, name: &str) -> Result<()> {
        if self.form != "any-bits" {
            return Err(Error::Invalid(format!(
                "cannot write the static `{name}`: not all bytes are known to be a valid `{}`. Make it of numbers, in \
                 arrays and `#[repr(C)]` structs, or vouch for the bytes with `write_unchecked`",
                self.type_name
            )));
        }
        // Bytes or words may stand for anything, but floats stand for floats, and a struct for itself.
        let (here, there) = (Layout::from(layout::Layout::of::<T>("value")).element(), self.element());
        let both_floats = here.is_float() == Some(true) && there.is_float() == Some(true);
        let same_struct = here.type_name.split('<').next() == there.type_name.split('<').next();
        require!(
            here.size == there.size || !(both_floats || same_struct),
            "cannot write the static `{name}`: an element is {here} on the host, but {there} on the GPU. {ADVICE}"
        );
        Ok(())
    }

    fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.strip_prefix("//   ")?.splitn(4, ' ');
        let (form, size, align) = (words.next()?, words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        Some(Self { form, size, align, type_name: words.next()? })
    }

    /// The innermost element of an array, or else itself.
    fn element(self) -> Self {
        let inner = || {
            let (type_name, len) = self.type_name.strip_prefix('[')?.strip_suffix(']')?.rsplit_once("; ")?;
            Some(Self { type_name, size: self.size.checked_div(len.parse().ok()?)?, ..self })
        };
        inner().map_or(self, Self::element)
    }

    /// `None` unless it is made of one primitive number type.
    fn is_float(self) -> Option<bool> {
        let (kind, bits) = self.element().type_name.split_at_checked(1)?;
        (bits == "size" || bits.parse::<u8>().is_ok()).then_some(kind == "f")
    }
}

impl From<layout::Layout> for Layout<'_> {
    fn from(layout::Layout { form, type_name, size, align }: layout::Layout) -> Self {
        Self { form, size, align, type_name: type_name() }
    }
}

impl fmt::Display for Layout<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { form, size, align, type_name } = *self;
        let form = match form {
            "slice" => "a slice of ",
            "output" => "an `Output` of ",
            "pointer" => "a `*const` to ",
            "mutable-pointer" => "a `*mut` to ",
            "constant" => "a grid constant of ",
            "scalar" => "the `Pod` type ",
            "reference" => "a reference to ",
            "wire" | "owner" => return write!(f, "`{type_name}` (whose members have the fingerprint {align:08x})"),
            _ => "",
        };
        write!(f, "{form}`{type_name}` ({size} bytes, aligned to {align})")
    }
}
