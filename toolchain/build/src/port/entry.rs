//! Added to `cuda_std_macros`: does to kernels and statics what rust-cuda's back end did.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, ItemFn, ItemStatic, Stmt, Type, parse_quote};

/// Makes `kernel` a PTX entry, in which each `&[T]` is a pointer and a length.
pub fn lower(mut kernel: ItemFn) -> TokenStream {
    kernel.sig.abi = Some(parse_quote!(extern "ptx-kernel"));
    let mut prologue: Vec<Stmt> = Vec::new();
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
            prologue.push(parse_quote! {
                const _: () = ::core::assert!(
                    ::core::mem::align_of::<#kind>() <= 16,
                    "a kernel parameter aligned above 16 bytes cannot be passed by value: use `#[grid_constant] x: &T`"
                );
            });
            kernel.sig.inputs.push(input);
        }
    }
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
    if variable.mutability.is_some() {
        return quote!(#[no_mangle] #[link_section = #section] #variable);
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
