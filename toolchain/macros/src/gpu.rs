//! A kernel on the GPU: the function itself, and a `cuda_std` kernel for each instance that calls it.
//!
//! An entry cannot be generic, and substituting tokens would break a type such as `T::Sum`. So one generic impl of a
//! private trait holds the parameter types and the call, and each entry names them through that trait.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, GenericParam, Ident};

use crate::{Kernel, instances::Instance, parameters};

pub fn expand(kernel: &Kernel) -> TokenStream {
    let mut function = kernel.function.clone();
    function.attrs.retain(|attribute| !attribute.path().is_ident("inline"));
    let signature = signature(kernel);
    let entries = kernel.instances.iter().flat_map(|instance| {
        (0..).zip(kernel.entries(instance)).map(|(access, name)| entry(kernel, instance, &name, access))
    });
    quote! {
        #[cfg(target_os = "cuda")]
        #[inline(always)]
        #[allow(clippy::too_many_arguments)]
        #function

        #[cfg(target_os = "cuda")]
        #[allow(clippy::all, improper_ctypes_definitions, non_snake_case, unused_unsafe, unused_parens, unused_braces)]
        const _: () = {
            #signature
            // In scopes of their own, as an entry may have the function's name.
            #(const _: () = { #entries };)*
        };
    }
}

/// The trait `__Signature`, and its impl for `__Instance<generics>`.
fn signature(kernel: &Kernel) -> TokenStream {
    let name = &kernel.function.sig.ident;
    let generics = kernel.static_generics();
    let (declared, named, bounds) = generics.split_for_impl();
    let turbofish = named.as_turbofish();
    let types = generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        _ => None,
    });
    let (count, arguments) = (kernel.parameters.len(), &kernel.instances[0].arguments);
    let any_instance = quote!(__Instance<#(#arguments),*>);
    let (import, layouts) = (parameters::import_layouts(), kernel.parameters.iter().map(|it| &it.layout));
    let (places, written) = (0..count, kernel.parameters.iter().map(|parameter| &parameter.written));
    let [ways, first_types, second_types, firsts, seconds] =
        ["__Way", "First", "Second", "__first", "__second"].map(|stem| numbered(kernel, stem));
    let passes: Vec<_> = ways.iter().zip(written).map(|(way, it)| quote!(<#way as __layout::Pass<#it>>)).collect();
    let (inputs, needs) = (inputs(kernel, &quote!(Self)), kernel.needs());
    let options = &kernel.options;
    let [max_threads, min_blocks, cluster] = [&options.max_threads, &options.min_blocks, &options.cluster].map(or_zero);
    quote! {
        #import

        struct __Instance #declared (::core::marker::PhantomData<(#(#types,)*)>) #bounds;

        impl #declared __Instance #named #bounds {
            const LAYOUTS: [__layout::Layout; #count] = [#(#layouts),*];
            const NEEDS: ::warpsmith_device::parameter::Needs = #needs;
            const GRID_CONSTANTS: u64 = __layout::grid_constants(&Self::LAYOUTS);
        }

        // A type cannot depend on a generic constant, but the instances all agree on this.
        #(type #ways = __layout::Way<{ <#any_instance>::LAYOUTS[#places].way() }>;)*

        trait __Signature {
            #(type #first_types: 'static; type #second_types: 'static;)*
            const MAX_THREADS: u32;
            const MIN_BLOCKS: u32;
            const CLUSTER: u32;
            unsafe fn run<const __ACCESS: u8>(#inputs);
        }

        impl #declared __Signature for __Instance #named #bounds {
            #(type #first_types = #passes::First; type #second_types = #passes::Second;)*
            const MAX_THREADS: u32 = if #max_threads != 0 { #max_threads } else { Self::NEEDS.threads };
            const MIN_BLOCKS: u32 = #min_blocks;
            const CLUSTER: u32 = #cluster;
            #[inline(always)]
            unsafe fn run<const __ACCESS: u8>(#inputs) {
                let __form = const { Self::NEEDS.form(__ACCESS) };
                unsafe { #name #turbofish (#(#passes::join(#firsts, #seconds, __form)),*) }
            }
        }
    }
}

fn entry(kernel: &Kernel, Instance { arguments, .. }: &Instance, entry: &Ident, access: u8) -> TokenStream {
    let instance = quote!(__Instance<#(#arguments),*>);
    let this = quote!(<#instance as __Signature>);
    let (inputs, [firsts, seconds]) = (inputs(kernel, &this), ["__first", "__second"].map(|it| numbered(kernel, it)));
    let (capability, exact, ptx) = (kernel.options.capability, u32::from(kernel.options.exact), kernel.options.ptx);
    let (local_memory, count) = (u32::from(kernel.options.local_memory), kernel.parameters.len());
    let has_constants = kernel.parameters.iter().any(|parameter| parameter.grid_constant.is_some());
    let grid_constants = if has_constants { quote!(<#instance>::GRID_CONSTANTS) } else { quote!(0) };
    // The back end reads this call's arguments and removes it.
    let body = quote! {
        unsafe extern "C" {
            fn __warpsmith_entry(
                max_threads: u32, min_blocks: u32, cluster: u32, capability: u32, exact: u32, ptx: u32,
                local_memory: u32, grid_constants: u64,
            );
        }
        unsafe {
            __warpsmith_entry(
                #this::MAX_THREADS, #this::MIN_BLOCKS, #this::CLUSTER, #capability, #exact, #ptx,
                #local_memory, #grid_constants,
            );
            #this::run::<#access>(#(#firsts, #seconds),*)
        }
    };
    let body = quote_spanned!(entry.span()=> { #body });
    // The back end shortens the symbol to its last part, unless another kernel has that too.
    let (path, last_part) = (&kernel.path, format!("::{entry}"));
    quote! {
        #[::warpsmith_device::cuda_std::kernel]
        #[symbol = ::core::concat!(#path, #last_part)]
        unsafe fn #entry(#inputs) #body

        #[unsafe(export_name = ::core::concat!("layout of ", #path, #last_part))]
        static __LAYOUTS: [__layout::Layout; #count] = <#instance>::LAYOUTS;
    }
}

/// An entry's parameters, with their types named through `this`. Those of no size are left out of the PTX.
fn inputs(kernel: &Kernel, this: &TokenStream) -> TokenStream {
    let [firsts, seconds, first_types, second_types] =
        ["__first", "__second", "First", "Second"].map(|stem| numbered(kernel, stem));
    quote!(#(#firsts: #this::#first_types, #seconds: #this::#second_types),*)
}

fn or_zero(option: &Option<Expr>) -> TokenStream {
    option.as_ref().map_or(quote!(0), |value| quote!((#value) as u32))
}

/// A name for each parameter.
fn numbered(kernel: &Kernel, stem: &str) -> Vec<Ident> {
    (0..kernel.parameters.len()).map(|place| format_ident!("{stem}{place}")).collect()
}
