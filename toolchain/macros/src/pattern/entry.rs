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
    let (mut options, this) = (options.clone(), quote!(#name #named));
    let (plan, passed) = match form {
        _ if let Some(way) = form.strip_prefix("epilogue_") => {
            let (settings, plan, call) = fused(way, &this);
            options = quote!(#settings, #options);
            let product = quote!(&::warpsmith_device::product::Product);
            let steps = quote!(#[grid_constant] __steps: &[__fused::Steps; #count]);
            (quote!(#steps, __parts: *mut u8, #[grid_constant] __product: #product, #plan), call)
        }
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
    let (entry, uniform_values) = (entry(name, form), quote!((#(#values,)*)));
    let (origin_values, early) = (quote!([#(#origins as *mut u8),*]), tables.clone().next().is_none());
    let call = if form.starts_with("epilogue") {
        let given = quote!(uniform: #uniform_values, origins: #origin_values);
        quote!(__fused::Fused::<#this, #count> { #given, steps: __steps, product: __product, parts: __parts }.#passed)
    } else {
        // The compiler may read a table at any time, so only a kernel that has none can start early.
        let (wait, form) =
            (early.then(|| quote!(::warpsmith_device::grid::wait_for_earlier_kernels();)), format_ident!("{form}"));
        quote!(#wait __pattern::#form::<#this, #count>(#uniform_values, #origin_values, #passed))
    };
    let source = quote! {
        unsafe fn #entry #generics (#(#values: #value_types,)* #(#origins: #origin_types,)* #plan) #bounds {
            #(let #tables = unsafe { __pattern::table(#tables) };)*
            unsafe { #call }
        }
    };
    let mut kernel = Kernel { path: crate::path(name), is_pattern: true, ..Kernel::parse(options, source)? };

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

/// The options of one of an epilogue's kernels, its last parameters, and its call.
fn fused(way: &str, this: &TokenStream) -> (TokenStream, TokenStream, TokenStream) {
    let product = quote!(::warpsmith_device::product);
    match ["wide", "middle", "narrow"].iter().position(|it| *it == way) {
        Some(width) => (
            quote!(arch = "sm_90a", max_threads = __fused::hopper_threads::<#this>(#width), min_blocks = 1),
            quote!(#[grid_constant] __maps: &#product::hopper::Maps, #[grid_constant] __ring: &#product::hopper::Ring),
            quote!(hopper::<{ __fused::WIDTHS[#width] }>(__maps, __ring)),
        ),
        None if way == "ampere" => {
            let tiling = quote!(__fused::ampere_tiling::<#this>());
            let options = quote!(arch = "sm_80", max_threads = #tiling.threads(), min_blocks = #tiling.resident);
            (options, quote!(__a: *const u8, __b: *const u8), quote!(ampere(__a, __b)))
        }
        None => (
            quote!(max_threads = #product::join::THREADS),
            quote!(__columns: #product::Divisor),
            quote!(join(__columns)),
        ),
    }
}

/// With the crate's name in it, so that a safe call cannot find another crate's kernel in the wrong `Program`.
fn entry(name: &Ident, form: &str) -> Ident {
    let (package, form) = (std::env::var("CARGO_CRATE_NAME").unwrap_or("kernels".into()), form.split_once('_'));
    format_ident!("{package}_{name}_{}", form.map_or("", |it| it.1), span = name.span())
}
