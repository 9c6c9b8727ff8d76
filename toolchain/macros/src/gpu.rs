//! A kernel on the GPU: the function itself, and a `cuda_std` kernel for each instance that calls it.
//!
//! An entry cannot be generic, and substituting tokens would break a type such as `T::Sum`. So one generic impl of a
//! private trait holds the parameter types and the call, and each entry names them through that trait.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, GenericParam, Ident, parse_quote};

use crate::{Kernel, instances::Instance, parameters::Passing};

pub fn expand(kernel: &Kernel) -> TokenStream {
    let mut function = kernel.function.clone();
    function.attrs.retain(|attribute| !attribute.path().is_ident("inline"));
    let signature = signature(kernel);
    let entries = kernel.instances.iter().map(|instance| entry(kernel, instance));
    quote! {
        #[cfg(target_os = "cuda")]
        #[inline(always)]
        #[allow(clippy::too_many_arguments)]
        #function

        #[cfg(target_os = "cuda")]
        #[allow(clippy::all, improper_ctypes_definitions, unused_unsafe, unused_parens, unused_braces)]
        const _: () = {
            #signature
            // In a scope of their own, as an entry may have the function's name.
            const _: () = { #(#entries)* };
        };
    }
}

/// The trait `__Signature`, and its impl for `__Instance<generics>`.
fn signature(kernel: &Kernel) -> TokenStream {
    let name = &kernel.function.sig.ident;
    let mut generics = kernel.function.sig.generics.clone();
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!('static)));
    let (declared, named, bounds) = generics.split_for_impl();
    let turbofish = named.as_turbofish();
    let types = generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        _ => None,
    });
    let aliases: Vec<_> = (0..kernel.parameters.len()).map(alias).collect();
    let items = kernel.parameters.iter().map(|parameter| &parameter.item);
    let (inputs, _) = inputs(kernel, &quote!(Self));
    let arguments = kernel.parameters.iter().enumerate().map(|(place, parameter)| {
        let ((value, length), whole) = (names(place), &parameter.host);
        match parameter.passing {
            Passing::Output => quote!(<#whole>::from_raw_parts(#value, #length)),
            _ => quote!(#value),
        }
    });
    let options = &kernel.options;
    let [max_threads, min_blocks, cluster] = [&options.max_threads, &options.min_blocks, &options.cluster].map(or_zero);
    quote! {
        struct __Instance #declared (::core::marker::PhantomData<(#(#types,)*)>) #bounds;

        trait __Signature {
            #(type #aliases: 'static;)*
            const MAX_THREADS: u32;
            const MIN_BLOCKS: u32;
            const CLUSTER: u32;
            unsafe fn run(#(#inputs),*);
        }

        impl #declared __Signature for __Instance #named #bounds {
            #(type #aliases = #items;)*
            const MAX_THREADS: u32 = #max_threads;
            const MIN_BLOCKS: u32 = #min_blocks;
            const CLUSTER: u32 = #cluster;
            #[inline(always)]
            unsafe fn run(#(#inputs),*) {
                unsafe { #name #turbofish (#(#arguments),*) }
            }
        }
    }
}

fn entry(kernel: &Kernel, instance: &Instance) -> TokenStream {
    let Instance { entry, arguments } = instance;
    let this = quote!(<__Instance<#(#arguments),*> as __Signature>);
    let (inputs, values) = inputs(kernel, &this);
    let (capability, exact, ptx) = (kernel.options.capability, u32::from(kernel.options.exact), kernel.options.ptx);
    let (local_memory, grid_constants) = (u32::from(kernel.options.local_memory), grid_constants(kernel));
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
            #this::run(#(#values),*)
        }
    };
    let body = quote_spanned!(entry.span()=> { #body });
    quote! {
        #[::warpsmith_device::cuda_std::kernel]
        unsafe fn #entry(#(#inputs),*) #body
    }
}

/// An entry's parameters, with their types named through `this`, and then their names alone.
fn inputs(kernel: &Kernel, this: &TokenStream) -> (Vec<TokenStream>, Vec<Ident>) {
    let inputs = kernel.parameters.iter().enumerate().flat_map(|(place, parameter)| {
        let ((value, length), item) = (names(place), alias(place));
        match parameter.passing {
            Passing::Value => vec![(value, quote!(#this::#item))],
            Passing::Slice => vec![(value, quote!(&'static [#this::#item]))],
            Passing::Output => vec![(value, quote!(*mut #this::#item)), (length, quote!(usize))],
            Passing::GridConstant => vec![(value, quote!(&'static #this::#item))],
        }
    });
    inputs.map(|(name, kind)| (quote!(#name: #kind), name)).unzip()
}

/// A bit for each PTX parameter that is a grid constant.
fn grid_constants(kernel: &Kernel) -> u64 {
    kernel.parameters.iter().rfold(0, |later, parameter| match parameter.passing {
        Passing::Value => later << 1,
        Passing::Slice | Passing::Output => later << 2,
        Passing::GridConstant => later << 1 | 1,
    })
}

fn or_zero(option: &Option<Expr>) -> TokenStream {
    option.as_ref().map_or(quote!(0), |value| quote!((#value) as u32))
}

fn alias(place: usize) -> Ident {
    format_ident!("Parameter{place}")
}

fn names(place: usize) -> (Ident, Ident) {
    (format_ident!("__value{place}"), format_ident!("__length{place}"))
}
