//! The type by which safe code names a kernel or a pattern.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{GenericParam, Generics, Ident, Visibility};

use crate::{Kernel, host};

/// For a `#[kernel]`.
pub fn expand(kernel: &Kernel) -> TokenStream {
    let (name, generics) = (&kernel.function.sig.ident, &kernel.function.sig.generics);
    let turbofish = generics.split_for_impl().1;
    let (turbofish, marker) = (turbofish.as_turbofish(), marker(&kernel.function.vis, name, generics));
    let implemented =
        implement(name, kernel, &host::parameter_types(kernel), &quote!(Kernel(#name #turbofish ().untyped())));
    quote! {
        #[cfg(not(target_os = "cuda"))]
        #marker

        #[cfg(not(target_os = "cuda"))]
        #[allow(unused_braces)]
        const _: () = { #implemented };
    }
}

/// A type with no values, of the function's name and generic parameters.
pub fn marker(visibility: &Visibility, name: &Ident, generics: &Generics) -> TokenStream {
    let about = format!("Stands for [`{name}()`] in a safe call.");
    let declared = generics.params.iter().map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident),
        other => quote!(#other),
    });
    let types = generics.type_params().map(|parameter| &parameter.ident);
    let never = quote!(#[doc(hidden)] Never(::core::convert::Infallible, ::core::marker::PhantomData<(#(#types,)*)>));
    let variants = generics.type_params().next().map(|_| never);
    quote! {
        #[doc = #about]
        #[allow(non_camel_case_types, dead_code)]
        #[derive(Debug)]
        #visibility enum #name<#(#declared),*> { #variants }
    }
}

/// `Callable` for the type `name`, and `Compiled` for the instances that `kernel` has.
pub fn implement(name: &Ident, kernel: &Kernel, parameters: &[TokenStream], target: &TokenStream) -> TokenStream {
    let generics = kernel.static_generics();
    let (declared, named, bounds) = generics.split_for_impl();
    let compiled = if kernel.has_every_instance {
        quote!(impl #declared ::warpsmith_device::handle::Compiled for #name #named #bounds {})
    } else {
        let instances = kernel.instances.iter().map(|instance| &instance.arguments);
        quote!(#(impl ::warpsmith_device::handle::Compiled for #name<#(#instances),*> {})*)
    };
    quote! {
        unsafe impl #declared ::warpsmith_device::handle::Callable for #name #named #bounds {
            type Parameters = (#(#parameters,)*);

            #[cfg(not(target_os = "cuda"))]
            #[inline]
            fn target() -> ::warpsmith_device::handle::Target {
                ::warpsmith_device::handle::Target::#target
            }
        }
        #compiled
    }
}
