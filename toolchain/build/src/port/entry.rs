//! Added to `cuda_std_macros`: does to kernels and statics what rust-cuda's back end did.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, ItemFn, ItemStatic, Stmt, Type, parse_quote};

/// Makes `kernel` a PTX entry, in which each `&[T]` is a pointer and a length.
pub fn lower(mut kernel: ItemFn) -> TokenStream {
    kernel.sig.abi = Some(parse_quote!(extern "ptx-kernel"));
    // Warpsmith's own `#[kernel]` asks for this name. Its edition would have to write `#[unsafe(...)]`.
    if let Some(place) = kernel.attrs.iter().position(|attribute| attribute.path.is_ident("symbol")) {
        let value = kernel.attrs.remove(place).tokens;
        kernel.attrs.retain(|attribute| !attribute.path.is_ident("no_mangle"));
        kernel.attrs.push(parse_quote!(#[export_name #value]));
    }
    let (mut prologue, mut by_value) = (Vec::<Stmt>::new(), Vec::new());
    for (place, input) in std::mem::take(&mut kernel.sig.inputs).into_iter().enumerate() {
        let FnArg::Typed(typed) = &input else { continue };
        let (pattern, kind) = (&typed.pat, &typed.ty);
        if let Some(element) = slice_element(kind) {
            let (start, length) = (format_ident!("__start{}", place), format_ident!("__len{}", place));
            // A reference lets loads use the read-only cache. One to `T` would let LLVM read an empty slice.
            kernel.sig.inputs.push(parse_quote!(#start: &[#element; 0]));
            kernel.sig.inputs.push(parse_quote!(#length: usize));
            prologue.push(parse_quote! {
                let #pattern: &[#element] = unsafe { ::core::slice::from_raw_parts(#start.as_ptr(), #length) };
            });
        } else {
            by_value.push(kind.clone());
            kernel.sig.inputs.push(input);
        }
    }
    prologue.push(parse_quote! {
        const _: () = ::core::assert!(
            ::core::mem::align_of::<(#(#by_value,)*)>() <= 16,
            "a kernel parameter aligned above 16 bytes cannot be passed by value: use `#[grid_constant] x: &T`"
        );
    });
    kernel.block.stmts.splice(..0, prologue);
    quote!(#kernel)
}

/// Tells the back end the address space of `variable`, through the name of a section.
pub fn place(mut variable: ItemStatic, address_space: i32) -> TokenStream {
    const GLOBAL_AND_CONSTANT: [i32; 2] = [1, 4];
    let section = format!("nvvm.addrspace.{address_space}");
    if !GLOBAL_AND_CONSTANT.contains(&address_space) {
        return quote!(#[link_section = #section] #variable);
    }
    // The host finds these by name. The macros cannot parse `#[unsafe(no_mangle)]`, so the author need not write it.
    variable.attrs.retain(|attribute| !attribute.path.is_ident("no_mangle"));
    let layout = layout(&variable);
    if variable.mutability.is_some() {
        return quote!(#[no_mangle] #[link_section = #section] #variable #layout);
    }
    // rustc would fold a read of an immutable static to its first value, and miss what the host wrote.
    let ItemStatic { attrs, vis, ident, ty, expr, .. } = variable;
    quote! {
        #[allow(improper_ctypes)]
        unsafe extern "C" {
            #(#attrs)* #vis safe static #ident: #ty;
        }
        const _: () = {
            #[no_mangle]
            #[link_section = #section]
            static mut #ident: #ty = #expr;
            // Neither form above asks this, as the static that was written does.
            const fn __shared_by_threads<T: ::core::marker::Sync>() {}
            __shared_by_threads::<#ty>()
        };
        #layout
    }
}

/// Tells the back end, and so the host, whether safe code may write the static.
fn layout(ItemStatic { ident, ty, .. }: &ItemStatic) -> TokenStream {
    let reflection: TokenStream = include_str!("any_bits.rs").parse().expect("the file is Rust");
    let symbol = format!("layout of {}", syn::ext::IdentExt::unraw(ident));
    quote! {
        const _: () = {
            mod __any_bits { #reflection }
            use __any_bits::Otherwise as _;
            #[export_name = #symbol]
            static __LAYOUT: __any_bits::Layout = __any_bits::layout::<#ty>(__any_bits::Probe::<#ty>::IS_PLAIN);
        };
    }
}

fn slice_element(kind: &Type) -> Option<&Type> {
    match ungrouped(kind) {
        Type::Reference(reference) => match ungrouped(&reference.elem) {
            Type::Slice(slice) => Some(&slice.elem),
            _ => None,
        },
        _ => None,
    }
}

fn ungrouped(kind: &Type) -> &Type {
    if let Type::Group(group) = kind { ungrouped(&group.elem) } else { kind }
}
