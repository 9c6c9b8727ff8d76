//! The instances of a generic kernel, and the names of their PTX entries.

use std::collections::HashSet;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::{Error, GenericArgument, GenericParam, Generics, Ident, Signature, TypeParam, ext::IdentExt, parse_quote};

use crate::{options::Choices, parameters::mentions};

/// One compiled form of a kernel. A kernel that is not generic has one, with no arguments.
pub struct Instance {
    pub entry: Ident,
    /// In the order of the generic parameters.
    pub arguments: Vec<GenericArgument>,
}

/// Lists the floats for each type parameter that is bound by `Real` and has no list: all four, unless it fixes `Wide`.
pub fn add_reals(generics: &Generics, choices: &mut Vec<Choices>) {
    for TypeParam { ident, bounds, .. } in generics.type_params() {
        let bounds =
            bounds.iter().filter(|bound| bound.to_token_stream().into_iter().any(|it| it.to_string() == "Real"));
        let (Some(bound), false) = (bounds.last(), choices.iter().any(|choice| choice.names.contains(ident))) else {
            continue;
        };
        let narrow = quote::quote!(::warpsmith_device::real::f16, ::warpsmith_device::real::bf16, f32);
        choices.push(match ["f32", "f64"].map(|wide| mentions(bound, &[wide])) {
            [true, _] => parse_quote!(#ident in [#narrow]),
            [_, true] => parse_quote!(#ident in [f64]),
            _ => parse_quote!(#ident in [#narrow, f64]),
        });
    }
}

/// Every combination of `choices`.
pub fn list(signature: &Signature, choices: &[Choices]) -> syn::Result<Vec<Instance>> {
    let listed: Vec<&Ident> = choices.iter().flat_map(|choice| &choice.names).collect();
    let columns = columns(signature, &listed)?;
    let mut rows = vec![Vec::new()];
    for choice in choices {
        rows = rows.iter().flat_map(|left| choice.rows.iter().map(move |right| [&left[..], right].concat())).collect();
    }

    let mut taken = HashSet::new();
    let instance = |row: Vec<GenericArgument>| {
        let arguments: Vec<_> = columns.iter().map(|&column| row[column].clone()).collect();
        let mut words = vec![signature.ident.unraw().to_string()];
        arguments.iter().for_each(|argument| push_words(argument.to_token_stream(), &mut words));
        let entry = format_ident!("{}", words.join("_"), span = signature.ident.span());
        if !taken.insert(entry.clone()) {
            let message = format!("two instances would both be named `{entry}`: drop one, or give it a type alias");
            return Err(Error::new(signature.ident.span(), message));
        }
        Ok(Instance { entry, arguments })
    };
    rows.into_iter().map(instance).collect()
}

/// For each generic parameter, its place among the `listed` names.
fn columns(signature: &Signature, listed: &[&Ident]) -> syn::Result<Vec<usize>> {
    let declared = signature.generics.params.iter().map(|parameter| match parameter {
        GenericParam::Type(parameter) => Ok(&parameter.ident),
        GenericParam::Const(parameter) => Ok(&parameter.ident),
        GenericParam::Lifetime(_) => Err(Error::new_spanned(
            parameter,
            "a kernel's references last as long as its launch: leave the lifetime out",
        )),
    });
    let declared: Vec<&Ident> = declared.collect::<syn::Result<_>>()?;
    for (place, name) in listed.iter().enumerate() {
        if !declared.contains(name) {
            return Err(Error::new(
                name.span(),
                format!("`{name}` is not a generic parameter of `{}`", signature.ident),
            ));
        }
        if listed[..place].contains(name) {
            return Err(Error::new(name.span(), format!("`{name}` is listed twice: join the lists")));
        }
    }
    let column = |name: &Ident| {
        let message = || format!("list the values of `{name}` to compile: `#[kernel({name} in [...])]`");
        listed.iter().position(|other| *other == name).ok_or_else(|| Error::new(name.span(), message()))
    };
    declared.into_iter().map(column).collect()
}

/// The names and numbers in `tokens`, in lower case and without the modules of a path.
fn push_words(tokens: TokenStream, words: &mut Vec<String>) {
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let is_module = matches!(tokens.peek(), Some(TokenTree::Punct(next)) if next.as_char() == ':');
        match token {
            TokenTree::Group(group) => push_words(group.stream(), words),
            TokenTree::Punct(sign) if sign.as_char() == '-' => words.push("neg".into()),
            TokenTree::Ident(_) | TokenTree::Literal(_) if !is_module => {
                let word = token.to_string().to_ascii_lowercase();
                words.push(word.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').collect());
            }
            _ => {}
        }
    }
}
