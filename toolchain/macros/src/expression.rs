//! `map!` and `reduce!`: a function of single elements, made into kernels over whole slices.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use syn::{
    Attribute, Block, Error, Expr, Ident, PatType, ReturnType, Token, Type, Visibility, parenthesized,
    parse::{Parse, ParseStream},
};

use crate::{Kernel, gpu, parameters};

syn::custom_keyword!(fold);

/// The most slices that a skeleton reads, and the most scalars that the host passes.
const MAX_OPERANDS: usize = 6;
/// Packs for each thread. These are the built-in ops' choices.
const MAP_ITEMS: &[usize] = &[1, 2, 4];
const REDUCE_ITEMS: &[usize] = &[2, 4];

/// `pub fn name(elements; scalars) -> Output { ... }`
pub struct Function {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    name: Ident,
    elements: Vec<PatType>,
    scalars: Vec<PatType>,
    returned: ReturnType,
    body: Block,
}

/// A [`Function`], and then `fold(identity, combine)`.
pub struct Reduction {
    function: Function,
    identity: Expr,
    combine: Expr,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        input.parse::<Token![fn]>()?;
        let name: Ident = input.parse()?;
        let parameters;
        parenthesized!(parameters in input);
        let (elements, scalars) = (parse_until_semicolon(&parameters)?, parse_until_semicolon(&parameters)?);
        if elements.is_empty() || elements.len().max(scalars.len()) > MAX_OPERANDS {
            let message = format!("give 1 to {MAX_OPERANDS} elements, and after a `;` up to {MAX_OPERANDS} scalars");
            return Err(Error::new(name.span(), message));
        }
        Ok(Self { attributes, visibility, name, elements, scalars, returned: input.parse()?, body: input.parse()? })
    }
}

fn parse_until_semicolon(input: ParseStream) -> syn::Result<Vec<PatType>> {
    let mut parameters = Vec::new();
    while !input.is_empty() && input.parse::<Option<Token![;]>>()?.is_none() {
        parameters.push(input.parse()?);
        if !input.is_empty() && !input.peek(Token![;]) {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(parameters)
}

impl Parse for Reduction {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let function = input.parse()?;
        let missing = input.error("say how to combine the terms after the function, as in `fold(0.0, |a, b| a + b)`");
        input.parse::<fold>().map_err(|_| missing)?;
        let arguments;
        parenthesized!(arguments in input);
        let (identity, _, combine) = (arguments.parse()?, arguments.parse::<Token![,]>()?, arguments.parse()?);
        arguments.parse::<Option<Token![,]>>()?;
        Ok(Self { function, identity, combine })
    }
}

/// The parameters that the kernels pass straight on, under names of our own.
struct Operands<'a> {
    /// What messages call the inputs, and then the scalars.
    labels: Vec<String>,
    inputs: Vec<Ident>,
    input_types: Vec<&'a Type>,
    scalars: Vec<Ident>,
    scalar_types: Vec<&'a Type>,
}

impl<'a> Operands<'a> {
    fn new(inputs: &'a [PatType], scalars: &'a [PatType]) -> syn::Result<Self> {
        if let Some(borrowed) = inputs.iter().chain(scalars).find(|it| matches!(*it.ty, Type::Reference(_))) {
            let message = "write the type of one element, by value. Only the last element of a `map!` may be `&mut T`, \
                           in place of a returned value";
            return Err(Error::new_spanned(&borrowed.ty, message));
        }
        let split = |parameters: &'a [PatType], stem: &str| {
            parameters.iter().enumerate().map(|(place, it)| (format_ident!("__{stem}{place}"), &*it.ty)).unzip()
        };
        let labels = inputs.iter().chain(scalars).map(parameters::label).collect();
        let ((inputs, input_types), (scalars, scalar_types)) = (split(inputs, "input"), split(scalars, "scalar"));
        Ok(Self { labels, inputs, input_types, scalars, scalar_types })
    }
}

pub fn map(function: &Function) -> syn::Result<TokenStream> {
    let name = &function.name;
    let (last, others) = function.elements.split_last().expect("parsing requires an element");
    let (in_place, output) = match (&function.returned, &*last.ty) {
        (ReturnType::Type(_, returned), _) => (false, &**returned),
        (_, Type::Reference(updated)) if updated.mutability.is_some() => (true, &*updated.elem),
        _ => return Err(Error::new(name.span(), "return a value, or make the last element `&mut T` to update it")),
    };
    let operands = Operands::new(if in_place { others } else { &function.elements }, &function.scalars)?;
    let Operands { inputs, input_types, scalars, scalar_types, .. } = &operands;
    let (apply, kernel_body) = if in_place {
        let apply = quote!(#name(#(#inputs,)* __output, #(#scalars),*));
        (
            apply,
            quote!((#(#inputs,)* __output,), __output, |(#(#inputs,)* mut __output,)| {
                #name(#(#inputs,)* &mut __output, #(#scalars),*);
                __output
            }),
        )
    } else {
        let call = quote!(#name(#(#inputs,)* #(#scalars),*));
        (quote!(*__output = #call), quote!((#(#inputs,)*), __output, |(#(#inputs,)*)| #call))
    };
    let entry = entry_stem(name);
    let kernel = quote! {
        fn #entry<const ITEMS: usize>(
            #(#inputs: &[#input_types],)* #(#scalars: #scalar_types,)* __output: ::warpsmith_device::Output<#output>,
        ) {
            ::warpsmith_device::skeleton::map::<ITEMS, _, _>(#kernel_body);
        }
    };
    let authors_code = [quote!(<#name as __traits::Map>::apply)];
    let shared = shared(function, &operands, output, (kernel, MAP_ITEMS), &authors_code)?;
    Ok(quote! {
        #shared

        unsafe impl ::warpsmith_device::expression::Map for #name {
            const IN_PLACE: bool = #in_place;
            #[inline]
            fn apply((#(#inputs,)*): Self::Inputs, (#(#scalars,)*): Self::Scalars, __output: &mut #output) {
                #apply
            }
        }
    })
}

pub fn reduce(Reduction { function, identity, combine }: &Reduction) -> syn::Result<TokenStream> {
    let name = &function.name;
    let ReturnType::Type(_, output) = &function.returned else {
        return Err(Error::new(name.span(), "return the term that each element adds to the result"));
    };
    let operands = Operands::new(&function.elements, &function.scalars)?;
    let Operands { inputs, input_types, scalars, scalar_types, .. } = &operands;
    let entry = entry_stem(name);
    let kernel = quote! {
        unsafe fn #entry<const ITEMS: usize>(
            #(#inputs: &[#input_types],)* #(#scalars: #scalar_types,)*
            __partials: ::warpsmith_device::Output<#output>, __finished: *mut u32,
            __result: ::warpsmith_device::Output<#output>,
        ) {
            use ::warpsmith_device::{expression::Reduce, skeleton};
            let __partials = unsafe { skeleton::Partials::new(__partials, __finished) };
            let __term = |_, __elements| <#name as Reduce>::term(__elements, (#(#scalars,)*));
            let (__identity, __combine) = (<#name as Reduce>::IDENTITY, <#name as Reduce>::combine);
            let __total = skeleton::reduce::<ITEMS, _, _>((#(#inputs,)*), __partials, __identity, __term, __combine);
            if let ::core::option::Option::Some(__total) = __total {
                __result.set(0, __total);
            }
        }
    };
    let authors_code = [quote!(<#name as __traits::Reduce>::term), quote!(<#name as __traits::Reduce>::combine)];
    let shared = shared(function, &operands, output, (kernel, REDUCE_ITEMS), &authors_code)?;
    Ok(quote! {
        #shared

        unsafe impl ::warpsmith_device::expression::Reduce for #name {
            const IDENTITY: #output = #identity;
            #[inline]
            fn term((#(#inputs,)*): Self::Inputs, (#(#scalars,)*): Self::Scalars) -> #output {
                #name(#(#inputs,)* #(#scalars),*)
            }
            #[inline(always)]
            fn combine(__left: #output, __right: #output) -> #output {
                let __combine: fn(#output, #output) -> #output = #combine;
                __combine(__left, __right)
            }
        }
    })
}

/// The plain function, its kernels, and a type of the same name that stands for them. `authors_code` names the methods
/// that the kernels call.
fn shared(
    function: &Function,
    operands: &Operands,
    output: &Type,
    (kernel, items): (TokenStream, &[usize]),
    authors_code: &[TokenStream],
) -> syn::Result<TokenStream> {
    let Function { attributes, visibility, name, elements, scalars, returned, body } = function;
    let Operands { input_types, scalar_types, .. } = operands;
    let (label, kernel) = (name.to_string(), read_kernel(kernel, name, operands, items)?);
    let entries = kernel.instances.iter().map(|instance| instance.entry.to_string());
    let (path, layouts, on_gpu) = (&kernel.path, parameters::table(&kernel.parameters), gpu::expand(&kernel));
    let about = format!("The kernels that apply [`{name}()`] to whole slices.");
    Ok(quote! {
        #(#attributes)*
        #[inline(always)]
        #[allow(clippy::too_many_arguments)]
        #visibility fn #name(#(#elements,)* #(#scalars),*) #returned #body

        #[doc = #about]
        #[allow(non_camel_case_types)]
        #[derive(Debug)]
        #visibility enum #name {}

        unsafe impl ::warpsmith_device::expression::Expression for #name {
            type Inputs = (#(#input_types,)*);
            type Scalars = (#(#scalar_types,)*);
            type Output = #output;
            const NAME: &'static str = #label;
            const ENTRIES: &'static [(usize, &'static str)] = &[#((#items, #entries)),*];
            const PATH: &'static str = #path;
            const LAYOUTS: ::core::option::Option<::warpsmith_device::layout::Parameters> =
                ::core::option::Option::Some(#layouts);
        }

        #on_gpu

        // The back end refuses shared memory and barriers in whatever this refers to.
        #[cfg(target_os = "cuda")]
        const _: () = {
            use ::warpsmith_device::expression as __traits;
            #[unsafe(export_name = ::core::concat!("alone: ", #path))]
            fn __alone() -> &'static [*const ()] {
                const { &[#(#authors_code as *const ()),*] }
            }
        };
    })
}

/// The kernel under its author's names, with forms of parameter that no `#[kernel]` has, so that none can pass for it.
fn read_kernel(kernel: TokenStream, name: &Ident, operands: &Operands, items: &[usize]) -> syn::Result<Kernel> {
    let items = items.iter().copied().map(Literal::usize_unsuffixed);
    let mut kernel = Kernel { path: crate::path(name), ..Kernel::parse(quote!(ITEMS in [#(#items),*]), kernel)? };
    let labels = operands.labels.iter().cloned().chain(std::iter::repeat("result".into()));
    kernel.parameters.iter_mut().zip(labels).for_each(|(parameter, label)| parameter.label = label);
    for parameter in kernel.parameters[operands.inputs.len()..].iter_mut().take(operands.scalars.len()) {
        let scalar = &parameter.written;
        parameter.layout = quote!(__layout::Probe::<#scalar>::SCALAR);
    }
    let result = &mut kernel.parameters.last_mut().expect("both kinds end in their result").layout;
    *result = quote!(__layout::Layout { form: "result", ..#result });
    Ok(kernel)
}

/// With the crate's name in it, so that a safe call cannot find another crate's kernel in the wrong `Program`.
fn entry_stem(name: &Ident) -> Ident {
    format_ident!("{}_{name}", std::env::var("CARGO_CRATE_NAME").unwrap_or("kernels".into()), span = name.span())
}
