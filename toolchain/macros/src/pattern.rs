//! `map!`, `reduce!`, `scan!`, `select!` and `epilogue!`: a function of single elements, made into kernels over whole arrays.

mod entry;
mod function;
mod plain;
mod signature;

pub use function::{Function, Reduction};

use function::{Fold, Kind};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use signature::Signature;
use syn::{Error, GenericArgument, PathArguments, ReturnType, Type, parse_quote};

use crate::{callable, gpu, host, parameters};

/// The most arrays and indices, whose plans must fit among a kernel's parameters.
const MAX_OPERANDS: usize = 10;

#[derive(Clone, Copy)]
pub enum Form<'a> {
    Map,
    Reduce(&'a Fold),
    Scan(&'a Fold),
    /// A predicate keeps the element of its first array.
    Select {
        kept: &'a Type,
        is_predicate: bool,
    },
    Epilogue {
        factor: &'a Type,
        sums: &'a Type,
    },
}

pub fn map(function: &Function) -> syn::Result<TokenStream> {
    let updates = function.parameters.iter().any(|(kind, _)| matches!(kind, Kind::Updated(_)));
    if !updates && results(&function.returned).is_empty() {
        return Err(Error::new(function.name.span(), "return a value, or take an element as `&mut T` to update it"));
    }
    expand(function, Form::Map)
}

/// `reduce!` or `scan!`.
pub fn fold<'a>(Reduction(function, fold): &'a Reduction, form: fn(&'a Fold) -> Form<'a>) -> syn::Result<TokenStream> {
    if results(&function.returned).is_empty() {
        return Err(Error::new(function.name.span(), "return the term that each element adds to the result"));
    }
    expand(function, form(fold))
}

pub fn select(function: &Function) -> syn::Result<TokenStream> {
    let misfit = |why| Error::new(function.name.span(), why);
    let first = function.parameters.iter().find(|it| matches!(it.0, Kind::Element));
    let first = first.ok_or_else(|| misfit("take an element of the array to select from"))?;
    let returned = match results(&function.returned)[..] {
        [Type::Path(returned)] => returned.path.segments.last().map(|last| (last.ident.to_string(), &last.arguments)),
        _ => None,
    };
    let form = match returned {
        Some((name, _)) if name == "bool" => Form::Select { kept: &first.1.ty, is_predicate: true },
        Some((name, PathArguments::AngleBracketed(inner)))
            if let ("Option", Some(GenericArgument::Type(kept))) = (&*name, inner.args.first()) =>
        {
            Form::Select { kept, is_predicate: false }
        }
        _ => return Err(misfit("return `bool` to keep the first element, or an `Option` of what to keep")),
    };
    expand(function, form)
}

pub fn epilogue(function: &Function) -> syn::Result<TokenStream> {
    let misfit = |why| Err(Error::new(function.name.span(), why));
    match (&function.parameters[..], &results(&function.returned)[..]) {
        ([(Kind::Sum(factor), sums), ..], [_]) => expand(function, Form::Epilogue { factor, sums: &sums.ty }),
        (_, [_]) => misfit("take the sum first, marked with the matrices' type: `#[sum(bf16)] sum: f32`"),
        _ => misfit("return one value, the element of the result"),
    }
}

fn refuse_misplaced(function: &Function, form: Form) -> syn::Result<()> {
    function.parameters.iter().enumerate().try_for_each(|(place, (kind, parameter))| {
        let why = match (kind, form) {
            (Kind::Updated(_), Form::Map) | (Kind::Previous, Form::Select { .. }) => return Ok(()),
            (Kind::Sum(_), Form::Epilogue { .. }) if place == 0 => return Ok(()),
            (Kind::Sum(_), _) => "only the first parameter of an `epilogue!` is a sum",
            (Kind::Updated(_), Form::Reduce(_)) => "a reduction only reads its elements",
            (Kind::Updated(_), _) => "only a `map!` can update its elements",
            (Kind::Previous, _) => "only a `select!` can take the previous element",
            _ => return Ok(()),
        };
        Err(Error::new_spanned(&parameter.ty, why))
    })
}

/// A tuple is a result for each of its members.
fn results(returned: &ReturnType) -> Vec<&Type> {
    let ReturnType::Type(_, returned) = returned else { return Vec::new() };
    match parameters::ungrouped(returned) {
        Type::Tuple(members) => members.elems.iter().collect(),
        single => vec![single],
    }
}

/// The plain function, its kernels, and a type of the same name that stands for them.
fn expand(function: &Function, form: Form) -> syn::Result<TokenStream> {
    refuse_misplaced(function, form)?;
    let Function { attributes, visibility, name, generics, returned, body, .. } = function;
    let fold = if let Form::Reduce(fold) | Form::Scan(fold) = form { Some(fold) } else { None };
    let finish = fold.and_then(|fold| fold.finish.as_ref());
    let delivered: &ReturnType = match form {
        Form::Select { kept, .. } => &parse_quote!(-> #kept),
        _ => finish.map_or(returned, |closure| &closure.output),
    };
    let signature = Signature::new(function, &results(delivered), form);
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
    let (mut own_trait, mut author) = (None, quote!(__pattern::Pattern > ::apply));
    let (total, apply, identity, combine, finish) = match (form, returned) {
        (Form::Select { kept, is_predicate }, _) => {
            // What is kept is `Pod`, or a tuple of such.
            let nothing = quote!(unsafe { ::core::mem::zeroed() });
            let judged = match is_predicate {
                true => quote!((#applied, __values.0)),
                false => quote!(#applied.map_or((false, #nothing), |__kept| (true, __kept))),
            };
            author = quote!(__pattern::Select > ::keep);
            own_trait = Some(quote! {
                unsafe impl #declared __pattern::Select for #name #named #bounds {
                    #[inline(always)]
                    fn keep(
                        __values: __pattern::Values<Self>,
                        __previous: ::core::option::Option<__pattern::Values<Self>>,
                        __uniform: Self::Uniform,
                    ) -> (bool, #kept) { #judged }
                }
            });
            (quote!(#kept), nothing.clone(), nothing, quote!(__left), deliver(quote!(__total)))
        }
        (
            Form::Reduce(Fold { identity, combine, .. }) | Form::Scan(Fold { identity, combine, .. }),
            ReturnType::Type(_, total),
        ) => {
            let combine = quote!(let __combine: fn(#total, #total) -> #total = #combine; __combine(__left, __right));
            let finish = deliver(finish.map_or(quote!(__total), |syn::ExprClosure { inputs, body, .. }| {
                quote!((|| #delivered { let ((#(#names,)*), #inputs) = (__uniform, __total); #body })())
            }));
            (quote!(#total), applied, quote!(#identity), combine, finish)
        }
        (Form::Epilogue { factor, sums }, ReturnType::Type(_, output)) => {
            let has_tables = uniform.iter().any(|it| matches!(it.0, Kind::Table));
            let (zeros, sum) =
                (quote!(unsafe { ::core::mem::zeroed() }), quote!(<#factor as __fused::Multiplicand>::Sum));
            let expected = if matches!(parameters::ungrouped(sums), Type::Array(_)) { quote!([#sum; 2]) } else { sum };
            own_trait = Some(quote! {
                use ::warpsmith_device::product::fused as __fused;

                unsafe impl #declared __fused::Epilogue for #name #named #bounds {
                    type Factor = #factor;
                    type Output = #output;
                    const HAS_TABLES: bool = #has_tables;
                    #[inline(always)]
                    fn output(__values: &__pattern::Values<Self>) -> #output { #(#results)* }
                }
            });
            (expected, zeros.clone(), zeros, quote!(__left), deliver(applied))
        }
        _ => (quote!(()), deliver(applied), quote!(), quote!(), quote!()),
    };

    let (stem, ways): (_, &[_]) = match form {
        Form::Map => ("Map", &["direct", "tiles"]),
        Form::Reduce(_) if function.axes_only => ("Reduce", &["direct", "tiles"]),
        Form::Reduce(_) => ("Reduce", &["direct", "tiles", "strips"]),
        Form::Scan(_) => ("Scan", &["direct", "strips"]),
        Form::Select { .. } => ("Select", &["strips"]),
        Form::Epilogue { .. } => ("Epilogue", &["wide", "middle", "narrow", "ampere", "join"]),
    };
    let kernels =
        ways.iter().map(|way| entry::kernel(function, &signature, &total, &format!("{}_{way}", stem.to_lowercase())));
    let (kernels, stem) = (kernels.collect::<syn::Result<Vec<_>>>()?, format_ident!("{stem}"));
    let (first, path) = (&kernels[0], &kernels[0].path);
    let handles = kernels.iter().map(|kernel| &kernel.function.sig.ident);
    let handles = Vec::from_iter(handles.map(|name| quote!(#name #turbofish ().untyped())));
    let [direct, tiles, strips] =
        ["direct", "tiles", "strips"].map(|way| match ways.iter().position(|it| *it == way) {
            Some(place) => handles[place].clone(),
            None => quote!(::warpsmith_device::Kernel::new(::core::option::Option::None, #path)),
        });
    let fused = match form {
        Form::Epilogue { .. } => quote!(Some(|| __fused::Kernels::of::<Self>([#(#handles),*]))),
        _ => quote!(None),
    };
    let kernels = kernels.iter().flat_map(|kernel| [gpu::expand(kernel), host::expand(kernel)]);
    let (roles, uniform) =
        (operands.iter().map(|it| &it.role), uniform.iter().map(|it| parameters::made_static(&it.1.ty)));
    let instances = first.instances.iter().map(|instance| &instance.arguments);
    let instances: Vec<_> = instances.map(|it| quote!(#name<#(#it),*>)).collect();
    let (inputs, label) = (function.parameters.iter().map(|it| &it.1), name.to_string());
    let target = quote!(Pattern(<Self as __pattern::Pattern>::kernels()));
    let (marker, callable) =
        (callable::marker(visibility, name, generics), callable::implement(name, first, call, &target));
    let (plain, own_bounds) =
        (matches!(form, Form::Map | Form::Reduce(_)).then(|| plain::implement(function, fold)), &generics.where_clause);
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
                        form: __pattern::Form::#stem,
                        direct: #direct,
                        tiles: #tiles,
                        strips: #strips,
                        total: ::core::alloc::Layout::new::<#total>(),
                        finishes: #finishes,
                        fused: ::core::option::Option::#fused,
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

            #own_trait
            #plain
            #(#kernels)*

            // The back end refuses shared memory and barriers in whatever this refers to.
            #[cfg(target_os = "cuda")]
            #[unsafe(export_name = ::core::concat!("alone: ", #path))]
            fn __alone() -> &'static [*const ()] {
                const {
                    &[#(
                        <#instances as #author as *const (),
                        <#instances as __pattern::Pattern>::identity as *const (),
                        <#instances as __pattern::Pattern>::combine as *const (),
                        <#instances as __pattern::Pattern>::finish as *const (),
                    )*]
                }
            }
        };
    })
}
