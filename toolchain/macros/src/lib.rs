//! `#[kernel]`, the patterns' macros and `#[derive(Parameter)]`. Use them through `warpsmith-device`, whose items the expansions name.

mod callable;
mod derive;
mod gpu;
mod host;
mod instances;
mod options;
mod parameters;
mod pattern;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Ident, ItemFn, ReturnType};

use crate::{instances::Instance, options::Options, parameters::Parameter};

/// Makes a function a GPU kernel.
///
/// On the GPU the function becomes a PTX entry. If its outputs are those of `warpsmith_device::safe`, the host gets a type
/// of the same name, for `Program::run`. The function itself becomes one of no arguments that returns a `Kernel`, the
/// typed handle that an `unsafe` launch takes.
///
/// `warpsmith_device::parameter` lists what it may take. In the PTX, `&[T]` and `Output<T>` are each a pointer and a
/// length, and anything else is one parameter, or none if it has no size. Mark a `&T` with `#[grid_constant]` to have the
/// host pass the `T` itself, which every thread then reads in place.
///
/// The entry has the function's name, followed by any generic arguments: `scale_f32`. Where two would have one name,
/// each has its module's path in front: `kernels_conv_forward` and `kernels_pool_forward`.
///
/// | Option | Meaning |
/// |---|---|
/// | `T in [f32, f64]` | The values of a generic parameter to compile. Several lists give every combination. `T: Real` needs none |
/// | `(M, N) in [(64, 64), (128, 8)]` | The same, for parameters whose values go together |
/// | `max_threads = 256` | The largest block that will be launched |
/// | `min_blocks = 2` | Use few enough registers for this many such blocks to share a multiprocessor |
/// | `cluster = 2` | Blocks in a cluster, along x. Needs `sm_90` or later |
/// | `arch = "sm_80"` | The oldest GPU that can run the kernel. The default is `sm_75` |
/// | `ptx = "8.3"` | The PTX version, where inline assembly needs a later one than `arch` does |
/// | `local_memory` | The kernel prints, spills or has a stack frame on purpose, so the build does not warn |
///
/// `max_threads`, `min_blocks` and `cluster` take constant expressions, which may use the generic parameters.
#[proc_macro_attribute]
pub fn kernel(options: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(options.into(), item.into()).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes kernels that apply a function to each element of some arrays.
///
/// Write the function for one element of each; after a `;` come scalars, which are the same for all elements. It
/// returns its results, or updates elements through `&mut`. The host calls `Program::run`, with the function's name as
/// a type. The module `warpsmith_device::pattern` has the other kinds of parameter, and examples.
#[proc_macro]
pub fn map(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).and_then(|function| pattern::map(&function)).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes kernels that fold a function of each element of some arrays, over any of their axes or over segments.
///
/// Write the function as for [`map!`], and then `fold(identity, combine)`. `combine` must be associative and
/// commutative, and `identity` a constant that it leaves unchanged. The total may be a tuple. It is the result, unless
/// `finish(|total| -> Result { ... })` follows, which can use the function's scalars and tables.
///
/// `#[axes_only]` on the function spares the build its kernel for segments.
#[proc_macro]
pub fn reduce(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expanded = syn::parse(input).and_then(|whole| pattern::fold(&whole, pattern::Form::Reduce));
    expanded.unwrap_or_else(Error::into_compile_error).into()
}

/// Makes kernels that give the running totals of a function of each element, along an axis or within segments.
///
/// Write it as for [`reduce!`]. `combine` must be associative but need not commute: it is given the earlier total first.
/// The total has at most 64 bytes.
#[proc_macro]
pub fn scan(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expanded = syn::parse(input).and_then(|whole| pattern::fold(&whole, pattern::Form::Scan));
    expanded.unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a kernel that keeps some elements, in their order, and counts them.
///
/// Write the function as for [`map!`]. If it returns `bool`, it keeps the element of its first array. If it returns an
/// `Option`, it keeps what that holds. `#[previous] before: Option<T>` is the first array's element before this one.
#[proc_macro]
pub fn select(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).and_then(|function| pattern::select(&function)).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes kernels that multiply two matrices, and apply a function to each sum on its way out.
///
/// Write the function as for [`map!`], with one result. Its first parameter is the sum, marked with the matrices' type:
/// `#[sum(bf16)] sum: f32`. As `#[sum(bf16)] sums: [f32; 2]` it is two neighbouring columns, and the result has half as
/// many. The other elements and the indices are those of the result.
#[proc_macro]
pub fn epilogue(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expanded = syn::parse(input).and_then(|function| pattern::epilogue(&function));
    expanded.unwrap_or_else(Error::into_compile_error).into()
}

/// Lets a kernel take a struct or an enum, whose fields are all parameters too. See `warpsmith_device::parameter`.
///
/// The host may give the fields any values, so they must not stand in some relation that `unsafe` code relies on.
#[proc_macro_derive(Parameter)]
pub fn parameter(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).and_then(|input| derive::expand(&input)).unwrap_or_else(Error::into_compile_error).into()
}

/// A kernel as its author wrote it.
struct Kernel {
    function: ItemFn,
    /// An expression for its Rust path, which is the same on the host and on the GPU.
    path: TokenStream,
    options: Options,
    parameters: Vec<Parameter>,
    instances: Vec<Instance>,
    /// Whether those are all that its bounds allow.
    has_every_instance: bool,
    /// Whether `map!` or `reduce!` wrote it.
    is_pattern: bool,
}

impl Kernel {
    fn parse(options: TokenStream, item: TokenStream) -> syn::Result<Self> {
        let mut options: Options = syn::parse2(options)?;
        let mut function: ItemFn = syn::parse2(item)?;
        if let ReturnType::Type(_, returned) = &function.sig.output {
            return Err(Error::new_spanned(returned, "a kernel returns nothing: write its result to an `Output`"));
        }
        let parameters = parameters::take(&mut function.sig)?;
        let has_every_instance = options.choices.is_empty();
        instances::add_reals(&function.sig.generics, &mut options.choices);
        let instances = instances::list(&function.sig, &options.choices)?;
        Ok(Self {
            path: path(&function.sig.ident),
            function,
            options,
            parameters,
            instances,
            has_every_instance,
            is_pattern: false,
        })
    }

    fn is_unsafe(&self) -> bool {
        matches!(self.function.sig.safety, syn::Safety::Unsafe(_))
    }

    /// Whether the host must ask the compiler how its parameters are passed.
    fn is_probed(&self) -> bool {
        !self.is_pattern && self.parameters.iter().any(Parameter::is_opaque)
    }

    /// Whether, as it is written, it may have a safe output.
    fn looks_safe(&self) -> bool {
        !self.is_unsafe() && !self.parameters.iter().any(Parameter::is_raw) && self.is_probed()
    }

    /// One for each `Access`. Rows beside a slice are not peeled, as the slice would be out of step with their packs.
    fn entries(&self, instance: &Instance) -> Vec<Ident> {
        let has = |words: &[&str]| self.parameters.iter().any(|it| parameters::mentions(&it.written, words));
        let has_rows = has(&["Rows", "RowsMut"]);
        let more = [("wide", has_rows || has(&["Cells"])), ("peeled", has_rows && !has(&["&"]))];
        let more = more.into_iter().filter(|it| it.1 && self.looks_safe());
        let more = more.map(|(suffix, _)| quote::format_ident!("{}__{suffix}", instance.entry));
        [instance.entry.clone()].into_iter().chain(more).collect()
    }

    /// A constant expression for the `Needs` of all its parameters, which refuses those that cannot go together.
    fn needs(&self) -> TokenStream {
        let (each, is_unsafe) = (self.parameters.iter().map(Parameter::needs), self.is_unsafe());
        if !self.is_probed() {
            return quote!(::warpsmith_device::parameter::Needs::VALUE);
        }
        quote!(::warpsmith_device::parameter::Needs::of_kernel(&[#(#each),*], #is_unsafe))
    }

    /// Its generics, with the bound on each type that its parameters need once their references are `'static`.
    fn static_generics(&self) -> syn::Generics {
        let mut generics = self.function.sig.generics.clone();
        generics.type_params_mut().for_each(|parameter| parameter.bounds.push(syn::parse_quote!('static)));
        generics
    }
}

fn path(name: &Ident) -> TokenStream {
    quote!(::core::concat!(::core::module_path!(), "::", ::core::stringify!(#name)))
}

fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let kernel = Kernel::parse(options, item)?;
    let (gpu, host) = (gpu::expand(&kernel), host::expand(&kernel));
    let callable = kernel.looks_safe().then(|| callable::expand(&kernel));
    Ok(quote!(#gpu #host #callable))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(options: TokenStream, item: TokenStream) -> String {
        expand(options, item).expect_err("the kernel is malformed").to_string()
    }

    fn entries(options: TokenStream, item: TokenStream) -> Vec<String> {
        let (options, function): (Options, ItemFn) = (syn::parse2(options).unwrap(), syn::parse2(item).unwrap());
        let instances = instances::list(&function.sig, &options.choices).unwrap();
        instances.iter().map(|instance| instance.entry.to_string()).collect()
    }

    #[test]
    fn lists_multiply_and_entries_follow_the_order_of_the_generics() {
        let function = "fn add<T, const N: usize>() {}".parse().unwrap();
        let names = entries(quote!(N in [1, 4], T in [f32, half::bf16]), function);
        assert_eq!(names, ["add_f32_1", "add_bf16_1", "add_f32_4", "add_bf16_4"]);
    }

    #[test]
    fn tuples_list_values_that_go_together() {
        let function = "fn fold<Op, const N: i32>() {}".parse().unwrap();
        let names = entries(quote!((Op, N) in [(Sum<f32>, 64), (ArgMax, -8)]), function);
        assert_eq!(names, ["fold_sum_f32_64", "fold_argmax_neg_8"]);
    }

    #[test]
    fn a_malformed_kernel_is_told_the_way_out() {
        for (options, item, expected) in [
            ("", "fn k() -> u32 { 1 }", "write its result to an `Output`"),
            ("", "fn k(a: &mut [f32]) {}", "use `Output<T>`"),
            ("", "fn k<T>(a: &[T]) {}", "`#[kernel(T in [...])]`"),
            ("", "fn k<'a>(a: &'a [u8]) {}", "leave the lifetime out"),
            ("", "fn k(#[grid_constant] a: u32) {}", "`&T`"),
            ("U in [u8]", "fn k() {}", "`U` is not a generic parameter of `k`"),
            ("T in [u8], T in [i8]", "fn k<T>() {}", "listed twice"),
            ("T in [a::X, b::X]", "fn k<T>() {}", "both be named `k_x`"),
            ("(A, B) in [(u8,)]", "fn k<A, B>() {}", "expected 2 values"),
            ("threads = 3", "fn k() {}", "`max_threads`"),
            ("arch = \"sm_61\"", "fn k() {}", "sm_75"),
            ("ptx = \"eight\"", "fn k() {}", "such as \"8.3\""),
        ] {
            let message = refusal(options.parse().unwrap(), item.parse().unwrap());
            assert!(message.contains(expected), "#[kernel({options})] {item}: {message}");
        }
    }
}
