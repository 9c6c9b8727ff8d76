//! The attribute that `warpsmith-python` offers as `export`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Error, Expr, FnArg, Ident, ItemFn, Pat, PatType, Result, Type};

/// Exports a function to Python. Its first parameter is the `&Stream`, which Python does not see.
///
/// | In Rust | In Python |
/// |---|---|
/// | `ArrayView<T>`, `ArrayViewMut<T>` | An array to read, or to write. `T` may be `Any` |
/// | Any other type that pyo3 converts | A number, a string, a list and so on |
/// | `Option` of either | The same, or by default `None` |
/// | `#[default(1e-5)] epsilon: f32` | `epsilon=1e-5` |
///
/// It returns a `warpsmith::Result` of an `Array`, a number, a tuple of those, or `()`. For an `Option<Array>` that is
/// `None`, Python gets the array that the function wrote, as from NumPy's `out=`.
#[proc_macro_attribute]
pub fn export(options: proc_macro::TokenStream, function: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(options.into(), syn::parse_macro_input!(function)).unwrap_or_else(Error::into_compile_error).into()
}

struct Parameter {
    name: Ident,
    kind: Type,
    /// The type's text, without spaces.
    spelt: String,
    default: Option<Expr>,
}

impl Parameter {
    /// Takes `#[default]` off it.
    fn take(input: &mut FnArg) -> Result<Self> {
        let FnArg::Typed(PatType { attrs, pat, ty, .. }) = input else {
            return Err(Error::new_spanned(input, "a method cannot be exported"));
        };
        let Pat::Ident(name) = &**pat else { return Err(Error::new_spanned(pat, "Python needs a name for this")) };
        let given = attrs.extract_if(.., |it| it.path().is_ident("default")).last().map(|it| it.parse_args());
        let spelt = spelt(ty);
        let default = given.transpose()?.or_else(|| spelt.starts_with("Option<").then(|| syn::parse_quote!(None)));
        Ok(Self { name: name.ident.clone(), kind: (**ty).clone(), spelt, default })
    }

    fn is_array(&self) -> bool {
        self.spelt.contains("ArrayView")
    }

    /// As `inspect.signature` shows it. pyo3's own text has `...` for a negative number.
    fn shown(&self) -> String {
        let Some(default) = &self.default else { return self.name.unraw().to_string() };
        let literal = match spelt(default) {
            text if text == "None" || text.parse::<f64>().is_ok() => text,
            text if text == "true" || text == "false" => text[..1].to_uppercase() + &text[1..],
            text if text.starts_with('"') => default.to_token_stream().to_string(),
            _ => "...".into(),
        };
        format!("{}={literal}", self.name.unraw())
    }

    fn for_python(&self) -> TokenStream {
        let Self { name, kind, spelt, .. } = self;
        match (self.is_array(), spelt.starts_with("Option<")) {
            (true, true) => quote!(#name: Option<&__bridge::Object<'py>>),
            (true, false) => quote!(#name: &__bridge::Object<'py>),
            (false, _) => quote!(#name: #kind),
        }
    }
}

fn spelt(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string().replace(char::is_whitespace, "")
}

fn expand(options: TokenStream, mut function: ItemFn) -> Result<TokenStream> {
    let signature = &mut function.sig;
    if !options.is_empty() {
        return Err(Error::new_spanned(options, "`export` has no options"));
    }
    if !signature.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &signature.generics,
            "a generic function cannot be exported: take arrays of `Any`",
        ));
    }
    if !signature.inputs.first().is_some_and(|first| spelt(first).ends_with("Stream")) {
        return Err(Error::new_spanned(
            &signature.ident,
            "an exported function's first parameter is `stream: &Stream`",
        ));
    }
    let parameters = signature.inputs.iter_mut().skip(1).map(Parameter::take).collect::<Result<Vec<_>>>()?;
    let shown = format!("({})", Vec::from_iter(parameters.iter().map(Parameter::shown)).join(", "));
    let (name, result) = (&function.sig.ident, spelt(&function.sig.output));
    let (label, docs) = (name.unraw().to_string(), function.attrs.iter().filter(|it| it.path().is_ident("doc")));
    let declared = parameters.iter().map(Parameter::for_python);
    let defaults = parameters.iter().map(|Parameter { name, default, .. }| match default {
        Some(default) => quote!(#name = #default),
        None => quote!(#name),
    });
    let (arrays, types) = (parameters.iter().filter(|it| it.is_array()), parameters.iter().map(|it| &it.spelt));
    let (slots, arguments): (Vec<_>, Vec<_>) = arrays
        .map(|Parameter { name, kind, .. }| {
            let label = name.unraw().to_string();
            (name, quote!(__bridge::Argument::new::<#kind>(#label, #name)))
        })
        .unzip();
    let passed = parameters.iter().map(|it @ Parameter { name, .. }| match it.is_array() {
        true => quote!(__bridge::Parameter::lend(#name)),
        false => quote!(#name),
    });
    Ok(quote! {
        #function
        const _: () = {
            use ::warpsmith_python::private as __bridge;
            #(#docs)*
            #[__bridge::pyo3::pyfunction(crate = "::warpsmith_python::private::pyo3", name = #label, signature = (#(#defaults),*))]
            #[pyo3(text_signature = #shown)]
            #[allow(dead_code, clippy::too_many_arguments)]
            fn __exported<'py>(__py: __bridge::pyo3::Python<'py>, #(#declared),*) -> __bridge::pyo3::PyResult<__bridge::Object<'py>> {
                __bridge::call(__py, #label, [#(#arguments),*], move |__stream, [#(#slots),*]| self::#name(__stream, #(#passed),*))
            }
            // The program of a crate's Rust tests has no Python to link to.
            #[cfg(not(test))]
            __bridge::inventory::submit!(__bridge::Export {
                make: |module| __bridge::pyo3::wrap_pyfunction!(__exported, module),
                parameters: &[#(#types),*],
                result: #result,
            });
        };
    })
}
