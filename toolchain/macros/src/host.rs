//! A kernel on the host: a function that returns its typed handle.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{ConstParam, GenericArgument, GenericParam, Ident, ItemFn, TypeParam, Visibility};

use crate::{
    Kernel,
    instances::Instance,
    parameters::{self, Parameter},
};

pub fn expand(kernel: &Kernel) -> TokenStream {
    let ItemFn { attrs, vis, sig, .. } = &kernel.function;
    let (name, generics, bounds) = (&sig.ident, &sig.generics, &sig.generics.where_clause);
    let constness = generics.params.is_empty().then(|| quote!(const));
    let written = kernel.parameters.iter().map(|it| it.grid_constant.as_ref().unwrap_or(&it.written));
    let (path, layouts, parameters) = (&kernel.path, parameters::table(&kernel.parameters), parameter_types(kernel));
    let (checks, entry, instances, probe) = (type_checks(kernel), entry_name(kernel), instances(kernel), probe(kernel));
    quote! {
        #[cfg(all(not(target_os = "cuda"), not(doc)))]
        #(#attrs)*
        #[allow(clippy::type_complexity, unused_braces)]
        #vis #constness fn #name #generics() -> ::warpsmith_device::handle::Kernel<(#(#parameters,)*)> #bounds {
            #checks
            ::warpsmith_device::handle::Kernel::new(#entry, #path)
                .with_layouts(::core::option::Option::Some(#layouts))
                #instances
        }

        // A reader wants the types as they are written.
        #[cfg(all(not(target_os = "cuda"), doc))]
        #(#attrs)*
        #vis #constness fn #name #generics() -> ::warpsmith_device::handle::Kernel<(#(#written,)*)> #bounds {
            ::core::unreachable!()
        }

        #probe
    }
}

/// What stands for each parameter where the host's arguments are matched with them.
pub fn parameter_types(kernel: &Kernel) -> Vec<TokenStream> {
    let (probe, any_instance) = (probe_name(kernel), &kernel.instances[0].arguments);
    let on_host = |(place, it @ Parameter { written, grid_constant, .. }): (usize, &Parameter)| {
        if !kernel.is_probed() || !it.is_opaque() {
            return grid_constant.as_ref().unwrap_or(written).to_token_stream();
        }
        let way = quote!(::warpsmith_device::layout::Way<{ #probe::<#(#any_instance),*>().0[#place] }>);
        quote!(<#way as ::warpsmith_device::layout::OnHost<#written>>::Type)
    };
    kernel.parameters.iter().enumerate().map(on_host).collect()
}

fn probe_name(kernel: &Kernel) -> Ident {
    format_ident!("__parameters_of_{}", kernel.function.sig.ident)
}

/// A function that tells how each parameter is passed, and what they all need.
fn probe(kernel: &Kernel) -> Option<TokenStream> {
    let (name, generics, count) = (probe_name(kernel), kernel.static_generics(), kernel.parameters.len());
    let (import, needs, bounds) = (parameters::import_layouts(), kernel.needs(), &generics.where_clause);
    let layouts = kernel.parameters.iter().map(|it| &it.layout);
    kernel.is_probed().then(|| {
        quote! {
            #[cfg(not(target_os = "cuda"))]
            #[allow(dead_code, non_snake_case, clippy::extra_unused_type_parameters)]
            const fn #name #generics() -> ([u8; #count], ::warpsmith_device::parameter::Needs) #bounds {
                #import
                ([#(#layouts.way()),*], #needs)
            }
        }
    })
}

/// A call that gives the handle a table of the instances, if anything will look at it.
fn instances(kernel: &Kernel) -> Option<TokenStream> {
    let integer = |parameter: &GenericParam| match parameter {
        GenericParam::Const(it) if !parameters::mentions(&it.ty, &["bool", "char"]) => Some(it.ident.clone()),
        _ => None,
    };
    let integers: Vec<_> = kernel.function.sig.generics.params.iter().map(integer).collect();
    let others = |instance: &Instance| {
        let others = instance.arguments.iter().zip(&integers).filter(|it| it.1.is_none());
        Vec::from_iter(others.map(|it| it.0.to_token_stream().to_string()))
    };
    let row = |instance: &Instance| {
        let (name, arguments, probe) = (instance.entry.to_string(), &instance.arguments, probe_name(kernel));
        let entries = kernel.entries(instance).into_iter().map(|name| name.to_string());
        let family = kernel.instances.iter().position(|other| others(other) == others(instance));
        let constants = || integers.iter().zip(arguments).filter_map(|(name, value)| Some((name.as_ref()?, value)));
        let label = Vec::from_iter(constants().map(|(name, value)| format!("{name}={}", value.to_token_stream())));
        let (label, constants) = (label.join(" "), constants().map(|it| it.1));
        let needs = if kernel.is_probed() { quote!(#probe::<#(#arguments),*>().1) } else { kernel.needs() };
        quote! {
            ::warpsmith_device::handle::Instance {
                name: #name, entries: &[#(#entries),*], family: #family, label: #label,
                constants: &[#((#constants) as i128 as usize),*], needs: #needs,
            }
        }
    };
    let rows = kernel.instances.iter().map(row);
    (kernel.looks_safe() || !kernel.is_pattern && integers.iter().any(Option::is_some)).then(|| {
        quote!(.with_instances({
            #[allow(unused_parens, clippy::unnecessary_cast)]
            static __INSTANCES: &[::warpsmith_device::handle::Instance] = &[#(#rows),*];
            __INSTANCES
        }))
    })
}

/// Dead code that has `cargo check` and editors look at the body, the instances and the options.
fn type_checks(kernel: &Kernel) -> TokenStream {
    let mut body = ItemFn { attrs: Vec::new(), vis: Visibility::Inherited, ..kernel.function.clone() };
    body.sig.ident = format_ident!("__body");
    let (generics, bounds) = (&body.sig.generics, &body.sig.generics.where_clause);
    let arguments = kernel.instances.iter().map(|instance| &instance.arguments);
    let options = [&kernel.options.max_threads, &kernel.options.min_blocks, &kernel.options.cluster];
    let options = options.into_iter().flatten();
    quote! {
        #[allow(dead_code, unstable_name_collisions, clippy::too_many_arguments)]
        #body

        #[allow(dead_code, clippy::extra_unused_type_parameters)]
        fn __options #generics() #bounds {
            #(let _ = #options;)*
            #(let _ = __body::<#(#arguments),*>;)*
        }
    }
}

/// An expression that picks the entry compiled for the generic arguments in scope.
///
/// It compares each argument with each of its values once, and leaves the combinations to a function that is not generic.
/// Otherwise every instance would be compiled with a test for every other.
fn entry_name(kernel: &Kernel) -> TokenStream {
    let generics = &kernel.function.sig.generics.params;
    let mut tests: Vec<TokenStream> = Vec::new();
    let arm = |otherwise: TokenStream, instance: &Instance| {
        let entry = instance.entry.to_string();
        let matches = generics.iter().zip(&instance.arguments).map(|(parameter, value)| {
            let test = is_equal(parameter, value);
            let known = tests.iter().position(|other| other.to_string() == test.to_string());
            flag(known.unwrap_or_else(|| {
                tests.push(test);
                tests.len() - 1
            }))
        });
        quote!(if true #(&& #matches)* { ::core::option::Option::Some(#entry) } else #otherwise)
    };
    let choice = kernel.instances.iter().rfold(quote!({ ::core::option::Option::None }), arm);
    let flags = (0..tests.len()).map(flag);
    quote!({
        #[inline]
        #[allow(clippy::too_many_arguments, clippy::fn_params_excessive_bools)]
        const fn __entry(#(#flags: ::core::primitive::bool),*) -> ::core::option::Option<&'static ::core::primitive::str> {
            #choice
        }
        __entry(#(#tests),*)
    })
}

fn flag(place: usize) -> Ident {
    format_ident!("__is{place}")
}

fn is_equal(parameter: &GenericParam, value: &GenericArgument) -> TokenStream {
    match parameter {
        GenericParam::Const(ConstParam { ident, .. }) => quote!(::core::cmp::PartialEq::eq(&#ident, &#value)),
        GenericParam::Type(TypeParam { ident, .. }) => {
            quote!(::warpsmith_device::handle::same_type::<#ident, #value>())
        }
        GenericParam::Lifetime(_) => unreachable!("lifetimes are refused when the instances are listed"),
    }
}
