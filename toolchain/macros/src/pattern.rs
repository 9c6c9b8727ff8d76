//! `map!` and `reduce!`: a function of single elements, made into kernels over whole arrays.

mod function;
mod plain;

pub use function::{Function, Reduction};

use function::{Fold, Kind};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, Ident, ReturnType, Type, parse_quote};

use crate::{Kernel, callable, gpu, host, parameters};

/// The most arrays and indices, whose plans must fit among a kernel's parameters.
const MAX_OPERANDS: usize = 10;

pub fn map(function: &Function) -> syn::Result<TokenStream> {
    let updates = function.parameters.iter().any(|(kind, _)| matches!(kind, Kind::Updated(_)));
    if !updates && results(&function.returned).is_empty() {
        return Err(Error::new(function.name.span(), "return a value, or take an element as `&mut T` to update it"));
    }
    expand(function, None)
}

pub fn reduce(Reduction(function, fold): &Reduction) -> syn::Result<TokenStream> {
    if let Some((_, updated)) = function.parameters.iter().find(|(kind, _)| matches!(kind, Kind::Updated(_))) {
        return Err(Error::new_spanned(&updated.ty, "a reduction only reads its elements"));
    }
    if results(&function.returned).is_empty() {
        return Err(Error::new(function.name.span(), "return the term that each element adds to the result"));
    }
    expand(function, Some(fold))
}

/// A tuple is a result for each of its members.
fn results(returned: &ReturnType) -> Vec<&Type> {
    let ReturnType::Type(_, returned) = returned else { return Vec::new() };
    match parameters::ungrouped(returned) {
        Type::Tuple(members) => members.elems.iter().collect(),
        single => vec![single],
    }
}

/// One array or index of the kernels.
struct Operand {
    /// Its type in `warpsmith_device::pattern`.
    role: TokenStream,
    /// The kernel's parameter for its first element.
    origin: Type,
    label: String,
}

/// The function's parameters and results, as the kernels and a call see them.
#[derive(Default)]
struct Signature<'a> {
    operands: Vec<Operand>,
    /// The tables and the scalars.
    uniform: Vec<&'a (Kind, syn::PatType)>,
    /// What a call takes.
    call: Vec<TokenStream>,
    /// What the function is passed.
    arguments: Vec<TokenStream>,
    /// Where among the operands' values its results go.
    results: Vec<TokenStream>,
}

impl<'a> Signature<'a> {
    fn new(function: &'a Function, results: &[&Type], folds: bool) -> Self {
        let mut this = Self::default();
        let arrays = function.parameters.iter().filter(|it| matches!(it.0, Kind::Element | Kind::Updated(_))).count();
        let mut indices = Vec::new();
        let mut index = |role| {
            indices.push(Operand { role, origin: parse_quote!(usize), label: "index".into() });
            value(arrays + results.len() + indices.len() - 1)
        };
        for whole @ (kind, parameter) in &function.parameters {
            let (written, label) = (&parameter.ty, parameters::label(parameter));
            let argument = match kind {
                Kind::Element => this.array(quote!(In<#written>), parse_quote!(*const #written), label),
                Kind::Updated(element) => {
                    let value = this.array(quote!(Update<#element>), parse_quote!(*mut #element), label);
                    quote!(&mut #value)
                }
                Kind::Index => index(quote!(Index)),
                Kind::Coordinates(axes) => {
                    let each = (0..*axes).rev().map(|later| index(quote!(Coordinate<#later>)));
                    quote!([#(#each),*])
                }
                Kind::Table | Kind::Scalar => {
                    let (written, place) = (parameters::made_static(written), syn::Index::from(this.uniform.len()));
                    this.call.push(quote!(#written));
                    this.uniform.push(whole);
                    quote!(__uniform.#place)
                }
            };
            this.arguments.push(argument);
        }
        this.call.extend(folds.then(|| quote!(__pattern::Over)));
        for result in results {
            let value = this.array(quote!(Out<#result>), parse_quote!(*mut #result), "result".into());
            this.results.push(value);
        }
        this.operands.extend(indices);
        this
    }

    fn array(&mut self, role: TokenStream, origin: Type, label: String) -> TokenStream {
        self.call.push(quote!(__pattern::#role));
        self.operands.push(Operand { role, origin, label });
        value(self.operands.len() - 1)
    }
}

fn value(operand: usize) -> TokenStream {
    let place = syn::Index::from(operand);
    quote!(__values.#place)
}

/// The plain function, its kernels, and a type of the same name that stands for them.
fn expand(function: &Function, fold: Option<&Fold>) -> syn::Result<TokenStream> {
    let Function { attributes, visibility, name, generics, returned, body, .. } = function;
    let finish = fold.and_then(|fold| fold.finish.as_ref());
    let delivered = finish.map_or(returned, |closure| &closure.output);
    let signature = Signature::new(function, &results(delivered), fold.is_some());
    if signature.operands.len() > MAX_OPERANDS {
        return Err(Error::new(
            name.span(),
            format!("take and give at most {MAX_OPERANDS} elements and indices in all"),
        ));
    }
    let Signature { operands, uniform, call, arguments, results, .. } = &signature;
    let mut lasting = generics.clone();
    lasting.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!('static)));
    let (declared, named, bounds) = lasting.split_for_impl();
    let turbofish = named.as_turbofish();

    let (applied, names) = (quote!(#name #turbofish (#(#arguments),*)), uniform.iter().map(|it| &it.1.pat));
    let (finishes, shown) = (finish.is_some(), (0..).map(syn::Index::from).zip(uniform));
    let shown = shown.map(|(place, (kind, _))| match kind {
        Kind::Table => {
            quote!(__pattern::cast_slice(__uniform.#place), ::core::option::Option::Some(__uniform.#place.len()))
        }
        _ => quote!(__pattern::bytes_of(&__uniform.#place), ::core::option::Option::None),
    });
    let deliver = |value: TokenStream| match delivered {
        ReturnType::Type(_, it) if !matches!(parameters::ungrouped(it), Type::Tuple(_)) => {
            quote!(#(#results)* = #value;)
        }
        _ => quote!((#(#results,)*) = #value;),
    };
    let (total, apply, identity, combine, finish) = match (fold, returned) {
        (Some(Fold { identity, combine, .. }), ReturnType::Type(_, total)) => {
            let combine = quote!(let __combine: fn(#total, #total) -> #total = #combine; __combine(__left, __right));
            let finish = deliver(finish.map_or(quote!(__total), |syn::ExprClosure { inputs, body, .. }| {
                quote!((|| #delivered { let ((#(#names,)*), #inputs) = (__uniform, __total); #body })())
            }));
            (quote!(#total), applied, quote!(#identity), combine, finish)
        }
        _ => (quote!(()), deliver(applied), quote!(), quote!(), quote!()),
    };

    let (folds, form) = (fold.is_some(), if fold.is_some() { "reduce" } else { "map" });
    let [direct, tiles] = ["direct", "tiles"].map(|how| kernel(function, &signature, &format!("{form}_{how}")));
    let (direct, tiles) = (direct?, tiles?);
    let handle = |kernel: &Kernel| {
        let name = &kernel.function.sig.ident;
        quote!(#name #turbofish ().untyped())
    };
    let (tiles_handle, direct_handle) = (handle(&tiles), handle(&direct));
    let kernels = [&direct, &tiles].into_iter().flat_map(|kernel| [gpu::expand(kernel), host::expand(kernel)]);
    let (roles, uniform) =
        (operands.iter().map(|it| &it.role), uniform.iter().map(|it| parameters::made_static(&it.1.ty)));
    let instances = tiles.instances.iter().map(|instance| &instance.arguments);
    let instances: Vec<_> = instances.map(|it| quote!(<#name<#(#it),*> as __pattern::Pattern>)).collect();
    let (inputs, path, label) = (function.parameters.iter().map(|it| &it.1), &tiles.path, name.to_string());
    let target = quote!(Pattern(<Self as __pattern::Pattern>::kernels()));
    let (marker, callable) =
        (callable::marker(visibility, name, generics), callable::implement(name, &tiles, call, &target));
    let (plain, own_bounds) = (plain::implement(function, fold), &generics.where_clause);
    // A scalar may be there for `finish` alone.
    let unused = finishes.then(|| quote!(unused_variables));
    Ok(quote! {
        #(#attributes)*
        #[inline(always)]
        #[allow(unstable_name_collisions, clippy::too_many_arguments, #unused)]
        #visibility fn #name #generics (#(#inputs),*) #returned #own_bounds #body

        #marker

        #[allow(unused_variables, unused_mut, unused_braces, clippy::type_complexity, clippy::missing_safety_doc)]
        const _: () = {
            use ::warpsmith_device::pattern as __pattern;

            #callable

            unsafe impl #declared __pattern::Pattern for #name #named #bounds {
                type Uniform = (#(#uniform,)*);
                type Operands = (#(__pattern::#roles,)*);
                type Total = #total;

                #[cfg(not(target_os = "cuda"))]
                #[inline]
                fn kernels() -> __pattern::Kernels {
                    __pattern::Kernels {
                        name: #label,
                        slots: <Self::Operands as __pattern::Operands>::SLOTS,
                        lanes: const { __pattern::Slot::lanes(<Self::Operands as __pattern::Operands>::SLOTS) },
                        folds: #folds,
                        direct: #direct_handle,
                        tiles: #tiles_handle,
                        total: ::core::alloc::Layout::new::<#total>(),
                        finishes: #finishes,
                    }
                }
                #[cfg(not(target_os = "cuda"))]
                #[inline]
                fn each_uniform(__uniform: Self::Uniform, __visit: &mut dyn ::core::ops::FnMut(&[u8], ::core::option::Option<usize>)) {
                    #(__visit(#shown);)*
                }
                #[inline(always)]
                fn apply(__values: &mut __pattern::Values<Self>, __uniform: Self::Uniform) -> Self::Total { #apply }
                #[inline(always)]
                fn identity() -> Self::Total { #identity }
                #[inline(always)]
                fn combine(__left: #total, __right: #total) -> Self::Total { #combine }
                #[inline(always)]
                fn finish(__total: #total, __values: &mut __pattern::Values<Self>, __uniform: Self::Uniform) { #finish }
            }

            #plain
            #(#kernels)*

            // The back end refuses shared memory and barriers in whatever this refers to.
            #[cfg(target_os = "cuda")]
            #[unsafe(export_name = ::core::concat!("alone: ", #path))]
            fn __alone() -> &'static [*const ()] {
                const {
                    &[#(
                        #instances::apply as *const (), #instances::identity as *const (),
                        #instances::combine as *const (), #instances::finish as *const (),
                    )*]
                }
            }
        };
    })
}

/// The kernel that runs the device's loop called `form`. It takes the tables and scalars, each operand's origin, and
/// the plan.
fn kernel(function: &Function, Signature { operands, uniform, .. }: &Signature, form: &str) -> syn::Result<Kernel> {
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
    let (plan, passed) = match (form, &function.returned) {
        ("map_direct", _) => (
            quote! {
                #[grid_constant] __plan: &__pattern::plan::Direct,
                #[grid_constant] __strides: &[[isize; ::warpsmith_device::array::MAX_AXES]; #count],
            },
            quote!(__plan, __strides),
        ),
        ("reduce_direct" | "reduce_tiles", ReturnType::Type(_, total)) => (
            quote!(#tiles #[grid_constant] __team: &__pattern::plan::Team, __partials: *mut #total, __tickets: *mut u32),
            quote!((__plan, __images, __team), (__partials, __tickets)),
        ),
        _ => (tiles, quote!(__plan, __images)),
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
