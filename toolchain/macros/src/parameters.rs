//! How each parameter crosses from the host to the GPU.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    Error, FnArg, Pat, PatType, Signature, Type, TypeReference, parse_quote,
    visit_mut::{self, VisitMut},
};

/// A parameter, with every reference in its types made `'static`.
pub struct Parameter {
    /// What a message calls it.
    pub label: String,
    pub written: Type,
    /// The `T` of a `#[grid_constant] &T`, which the host passes in place of the type as written.
    pub grid_constant: Option<Type>,
    /// A constant expression for its `Layout`, under [`import_layouts`].
    pub layout: TokenStream,
}

/// Reads the parameters, and removes their `#[grid_constant]` marks.
pub fn take(signature: &mut Signature) -> syn::Result<Vec<Parameter>> {
    let read = |input: &mut FnArg| {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a kernel is a free function, not a method"));
        };
        let marks = input.attrs.extract_if(.., |attribute| attribute.path().is_ident("grid_constant")).count();
        Parameter::new(input, marks > 0)
    };
    signature.inputs.iter_mut().map(read).collect()
}

impl Parameter {
    fn new(input: &PatType, is_grid_constant: bool) -> syn::Result<Self> {
        let written = made_static(&input.ty);
        let grid_constant = match &written {
            Type::Reference(reference) if reference.mutability.is_some() => {
                let message =
                    "every thread would hold this `&mut` at once: use `Elements<T>`, or use `Output<T>` and `unsafe`";
                return Err(Error::new_spanned(written, message));
            }
            _ if !is_grid_constant => None,
            Type::Reference(reference) if !matches!(ungrouped(&reference.elem), Type::Slice(_)) => {
                Some(ungrouped(&reference.elem).clone())
            }
            _ => return Err(Error::new_spanned(written, "`#[grid_constant]` goes on a parameter of type `&T`")),
        };
        let layout = match &grid_constant {
            Some(referent) => quote!(__layout::Layout::of::<#referent>("constant")),
            None => quote!(__layout::Probe::<#written>::LAYOUT.or(__layout::Probe::<#written>::WIRE)),
        };
        Ok(Self { label: label(input), written, grid_constant, layout })
    }

    /// A constant expression for its `Needs`, under [`import_layouts`].
    pub fn needs(&self) -> TokenStream {
        let passed = self.grid_constant.as_ref().unwrap_or(&self.written);
        let plain = quote!(__layout::Probe::<#passed>::PLAIN);
        if self.grid_constant.is_some() {
            return plain;
        }
        quote!(match __layout::Probe::<#passed>::NEEDS { ::core::option::Option::Some(needs) => needs, _ => #plain })
    }

    /// Whether, as it is written, only an `unsafe` launch can pass it.
    pub fn is_raw(&self) -> bool {
        matches!(self.written, Type::Ptr(_)) || mentions(&self.written, &["Output"])
    }

    /// Whether only the compiler can tell how it is passed.
    pub fn is_opaque(&self) -> bool {
        let is_number =
            |name: &str| name.strip_prefix(['u', 'i', 'f']).is_some_and(|it| it == "size" || it.parse::<u8>().is_ok());
        matches!(self.written, Type::Path(_) | Type::Tuple(_))
            && !(self.is_raw() || is_number(&self.written.to_token_stream().to_string()))
    }
}

/// Whether one of `words` is among the tokens of a type.
pub fn mentions(written: &impl ToTokens, words: &[&str]) -> bool {
    written.to_token_stream().into_iter().any(|token| match token {
        proc_macro2::TokenTree::Group(group) => mentions(&group.stream(), words),
        token => words.contains(&&*token.to_string()),
    })
}

pub fn label(parameter: &PatType) -> String {
    match &*parameter.pat {
        Pat::Ident(binding) => format!("parameter `{}`", binding.ident),
        pattern => format!("parameter `{}`", pattern.to_token_stream()),
    }
}

pub fn import_layouts() -> TokenStream {
    quote! {
        #[allow(unused_imports)]
        use ::warpsmith_device::layout::{self as __layout, Otherwise as _};
    }
}

/// A constant expression for the `Parameters` that the host checks a kernel against.
pub fn table(parameters: &[Parameter]) -> TokenStream {
    let import = import_layouts();
    let rows = parameters.iter().map(|Parameter { label, layout, .. }| quote!((#label, #layout)));
    quote!({
        #import
        const { &[#(#rows),*] }
    })
}

/// Looks through the invisible brackets that `macro_rules!` puts round a `$name:ty`.
pub fn ungrouped(written: &Type) -> &Type {
    match written {
        Type::Group(group) => ungrouped(&group.elem),
        other => other,
    }
}

pub fn made_static(written: &Type) -> Type {
    let mut written = ungrouped(written).clone();
    MakeStatic.visit_type_mut(&mut written);
    written
}

struct MakeStatic;

impl VisitMut for MakeStatic {
    fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
        reference.lifetime = Some(parse_quote!('static));
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        *lifetime = parse_quote!('static);
    }
}
