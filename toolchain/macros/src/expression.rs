//! `map!` and `reduce!`: a function of single elements, made into kernels over whole slices.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use syn::{
    Attribute, Block, Error, Expr, Ident, PatType, ReturnType, Token, Type, Visibility, parenthesized,
    parse::{Parse, ParseStream},
};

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
        let ((inputs, input_types), (scalars, scalar_types)) = (split(inputs, "input"), split(scalars, "scalar"));
        Ok(Self { inputs, input_types, scalars, scalar_types })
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
    let Operands { inputs, input_types, scalars, scalar_types } = &operands;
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
    let (shared, entry) = (shared(function, &operands, output, MAP_ITEMS), entry_stem(name));
    let items = MAP_ITEMS.iter().copied().map(Literal::usize_unsuffixed);
    Ok(quote! {
        #shared

        unsafe impl ::warpsmith_device::expression::Map for #name {
            const IN_PLACE: bool = #in_place;
            #[inline]
            fn apply((#(#inputs,)*): Self::Inputs, (#(#scalars,)*): Self::Scalars, __output: &mut #output) {
                #apply
            }
        }

        #[cfg(target_os = "cuda")]
        #[::warpsmith_device::kernel(ITEMS in [#(#items),*])]
        fn #entry<const ITEMS: usize>(
            #(#inputs: &[#input_types],)* #(#scalars: #scalar_types,)* __output: ::warpsmith_device::Output<#output>,
        ) {
            ::warpsmith_device::skeleton::map::<ITEMS, _, _>(#kernel_body);
        }
    })
}

pub fn reduce(Reduction { function, identity, combine }: &Reduction) -> syn::Result<TokenStream> {
    let name = &function.name;
    let ReturnType::Type(_, output) = &function.returned else {
        return Err(Error::new(name.span(), "return the term that each element adds to the result"));
    };
    let operands = Operands::new(&function.elements, &function.scalars)?;
    let Operands { inputs, input_types, scalars, scalar_types } = &operands;
    let (shared, entry) = (shared(function, &operands, output, REDUCE_ITEMS), entry_stem(name));
    let items = REDUCE_ITEMS.iter().copied().map(Literal::usize_unsuffixed);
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

        #[cfg(target_os = "cuda")]
        #[::warpsmith_device::kernel(ITEMS in [#(#items),*])]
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
    })
}

/// The plain function, and a type of the same name that stands for its kernels.
fn shared(function: &Function, operands: &Operands, output: &Type, items: &[usize]) -> TokenStream {
    let Function { attributes, visibility, name, elements, scalars, returned, body } = function;
    let Operands { input_types, scalar_types, .. } = operands;
    let (label, stem) = (name.to_string(), entry_stem(name));
    let entries = items.iter().map(|items| format!("{stem}_{items}"));
    let about = format!("The kernels that apply [`{name}()`] to whole slices.");
    quote! {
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
        }
    }
}

/// With the crate's name in it, so that a safe call cannot find another crate's kernel in the wrong `Program`.
fn entry_stem(name: &Ident) -> Ident {
    format_ident!("{}_{name}", std::env::var("CARGO_CRATE_NAME").unwrap_or("kernels".into()), span = name.span())
}
