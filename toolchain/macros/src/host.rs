//! A kernel on the host: a function that returns its typed handle.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{ConstParam, GenericArgument, GenericParam, Ident, ItemFn, TypeParam, Visibility};

use crate::{Kernel, instances::Instance, parameters};

pub fn expand(kernel: &Kernel) -> TokenStream {
    let ItemFn { attrs, vis, sig, .. } = &kernel.function;
    let (name, generics, bounds) = (&sig.ident, &sig.generics, &sig.generics.where_clause);
    let constness = generics.params.is_empty().then(|| quote!(const));
    let parameters = kernel.parameters.iter().map(|it| it.grid_constant.as_ref().unwrap_or(&it.written));
    let (path, layouts) = (&kernel.path, parameters::table(&kernel.parameters));
    let (checks, entry) = (type_checks(kernel), entry_name(kernel));
    quote! {
        #[cfg(not(target_os = "cuda"))]
        #(#attrs)*
        #[allow(clippy::type_complexity)]
        #vis #constness fn #name #generics() -> ::warpsmith_device::handle::Kernel<(#(#parameters,)*)> #bounds {
            #checks
            ::warpsmith_device::handle::Kernel::new(#entry, #path).with_layouts(::core::option::Option::Some(#layouts))
        }
    }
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
        #[allow(dead_code, clippy::too_many_arguments)]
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
