//! The kernels of a function.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

use super::function::{Function, Kind};
use super::signature::Signature;
use crate::{Kernel, parameters};

/// The kernel that runs the device's loop called `form`. It takes the tables and scalars, each operand's origin, and
/// the plan.
pub fn kernel(
    function: &Function,
    Signature { operands, uniform, .. }: &Signature,
    total: &TokenStream,
    form: &str,
) -> syn::Result<Kernel> {
    let Function { name, options, generics, .. } = function;
    let numbered = |stem: &str, count| Vec::from_iter((0..count).map(|place| format_ident!("__{stem}{place}")));
    let (values, origins, count) =
        (numbered("uniform", uniform.len()), numbered("origin", operands.len()), operands.len());
    let (value_types, origin_types) = (uniform.iter().map(|it| &it.1.ty), operands.iter().map(|it| &it.origin));
    let tables = uniform.iter().zip(&values).filter(|(it, _)| matches!(it.0, Kind::Table)).map(|(_, table)| table);
    let (_, named, bounds) = generics.split_for_impl();
    let tiles = quote! {
        #[grid_constant] __plan: &__pattern::plan::Tiles, #[grid_constant] __images: &[__pattern::plan::Image; #count],
    };
    let direct = |plan| {
        quote! {
            #[grid_constant] __plan: &__pattern::plan::#plan,
            #[grid_constant] __strides: &[[isize; ::warpsmith_device::array::MAX_AXES]; #count],
        }
    };
    let (plan, passed) = match form {
        "map_direct" => (direct(quote!(Direct)), quote!(__plan, __strides)),
        "map_tiles" => (tiles, quote!(__plan, __images)),
        "reduce_direct" | "reduce_tiles" => (
            quote!(#tiles #[grid_constant] __team: &__pattern::plan::Team, __partials: *mut #total, __tickets: *mut u32),
            quote!((__plan, __images, __team), (__partials, __tickets)),
        ),
        _ => {
            let line =
                quote!(#[grid_constant] __plan: &__pattern::plan::Line, #[grid_constant] __strides: &[i32; #count],);
            let plan = if form == "scan_direct" { direct(quote!(Columns)) } else { line };
            (quote!(#plan __totals: *mut #total), quote!((__plan, __strides), __totals))
        }
    };
    // The compiler may read a table at any time, so only a kernel that has none can start early.
    let wait = tables
        .clone()
        .next()
        .is_none()
        .then(|| quote!(unsafe { ::warpsmith_device::grid::wait_for_earlier_kernels() };));
    let (entry, form) = (entry(name, form), format_ident!("{form}"));
    let source = quote! {
        unsafe fn #entry #generics (#(#values: #value_types,)* #(#origins: #origin_types,)* #plan) #bounds {
            #wait
            #(let #tables = unsafe { __pattern::table(#tables) };)*
            unsafe { __pattern::#form::<#name #named, #count>((#(#values,)*), [#(#origins as *mut u8),*], #passed) }
        }
    };
    let mut kernel = Kernel { path: crate::path(name), is_pattern: true, ..Kernel::parse(options.clone(), source)? };

    let labels = uniform.iter().map(|it| parameters::label(&it.1)).chain(operands.iter().map(|it| it.label.clone()));
    for (parameter, label) in kernel.parameters.iter_mut().zip(labels.chain(std::iter::repeat("total".into()))) {
        parameter.label = label;
    }
    for (parameter, _) in kernel.parameters.iter_mut().zip(uniform).filter(|(_, it)| matches!(it.0, Kind::Scalar)) {
        let scalar = &parameter.written;
        parameter.layout = quote!(__layout::Probe::<#scalar>::SCALAR);
    }
    // No `#[kernel]` has this form of parameter, so none can pass for a pattern's.
    let plan = &mut kernel.parameters[uniform.len() + count];
    let layout = &plan.layout;
    (plan.label, plan.layout) = ("plan".into(), quote!(__layout::Layout { form: "plan", ..#layout }));
    Ok(kernel)
}

/// With the crate's name in it, so that a safe call cannot find another crate's kernel in the wrong `Program`.
fn entry(name: &Ident, form: &str) -> Ident {
    let (package, form) = (std::env::var("CARGO_CRATE_NAME").unwrap_or("kernels".into()), form.split_once('_'));
    format_ident!("{package}_{name}_{}", form.map_or("", |it| it.1), span = name.span())
}
