//! `#[derive(Parameter)]`. A type crosses as nested pairs of its fields, and an enum as the number of its variant and then
//! an `Option` of each variant's fields.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Data, DeriveInput, Error, Fields, Generics, parse_quote};

use crate::parameters::{made_static, mentions};

/// How a type and its pairs are made from each other.
struct Crossing {
    pairs: TokenStream,
    /// For each variant: a pattern, and the value on the other side.
    sent: Vec<TokenStream>,
    received: Vec<TokenStream>,
    /// Tells it from another definition of the type.
    outline: String,
}

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let (Crossing { pairs, sent, received, outline }, twin) = match &input.data {
        Data::Struct(data) => (of_struct(&data.fields), twin(input, &data.fields)),
        Data::Enum(data) if !data.variants.iter().any(|it| it.fields.iter().any(is_view)) => (of_enum(data), None),
        _ => {
            return Err(Error::new(
                input.ident.span(),
                "only a struct can hold slices or views, and no union can be a parameter",
            ));
        }
    };
    let (name, mut generics) = (&input.ident, input.generics.clone());
    if generics.type_params().next().is_some() {
        generics.make_where_clause().predicates.push(parse_quote!(#pairs: ::warpsmith_device::Parameter));
    }
    let (declared, named, bounds) = generics.split_for_impl();
    let inner = quote!(<#pairs as ::warpsmith_device::Parameter>);
    let on_host = if twin.is_some() { quote!(Twinned) } else { quote!(Derived) };
    let by_value = || {
        quote! {
            impl #declared ::warpsmith_device::parameter::IntoFields<Self> for #name #named #bounds {
                type Fields = #pairs;
                fn into_fields(self) -> #pairs {
                    match self { #(#sent,)* }
                }
            }
        }
    };
    let sender = twin.unwrap_or_else(by_value);
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #declared ::warpsmith_device::Parameter for #name #named #bounds {
            type Wire = #inner::Wire;
            type OnHost = ::warpsmith_device::parameter::#on_host<Self, #inner::OnHost>;
            const NEEDS: ::warpsmith_device::parameter::Needs =
                ::warpsmith_device::parameter::Needs::of(#outline).and(#inner::NEEDS);

            #[inline(always)]
            #[allow(unreachable_patterns)]
            unsafe fn receive(wire: Self::Wire, form: ::warpsmith_device::parameter::Form) -> Self {
                match unsafe { #inner::receive(wire, form) } {
                    #(#received,)*
                    _ => ::core::unreachable!(),
                }
            }
        }
        #sender
    })
}

/// `(a, (b, ()))`, as a type, a value or a pattern.
fn nested(items: impl IntoIterator<Item = impl ToTokens>) -> TokenStream {
    Vec::from_iter(items).iter().rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}

/// The fields' types and their values as pairs, and `{ field: value, ... }`.
fn parts(fields: &Fields) -> [TokenStream; 3] {
    let (members, values) =
        (fields.members(), Vec::from_iter((0..fields.len()).map(|place| format_ident!("__field{place}"))));
    [nested(fields.iter().map(|field| &field.ty)), nested(&values), quote!({ #(#members: #values),* })]
}

fn outline(fields: &Fields) -> String {
    fields.members().map(|member| format!("{} ", member.to_token_stream())).collect()
}

fn of_struct(fields: &Fields) -> Crossing {
    let [pairs, values, body] = parts(fields);
    let (sent, received) = (vec![quote!(Self #body => #values)], vec![quote!(#values => Self #body)]);
    Crossing { pairs, sent, received, outline: outline(fields) }
}

fn of_enum(data: &syn::DataEnum) -> Crossing {
    let filled = || (0u32..).zip(&data.variants).filter(|(_, variant)| !variant.fields.is_empty());
    let options =
        nested(filled().map(|(_, it)| parts(&it.fields)).map(|[pairs, ..]| quote!(::core::option::Option<#pairs>)));
    let mut crossing =
        Crossing { pairs: quote!((u32, #options)), sent: vec![], received: vec![], outline: String::new() };
    for (number, variant) in (0u32..).zip(&data.variants) {
        let (name, [_, values, body]) = (&variant.ident, parts(&variant.fields));
        let [sent, received] = [quote!(::core::option::Option::None), quote!(_)].map(|others| {
            nested(filled().map(|(it, _)| {
                if it == number { quote!(::core::option::Option::Some(#values)) } else { others.clone() }
            }))
        });
        crossing.sent.push(quote!(Self::#name #body => (#number, #sent)));
        crossing.received.push(quote!((#number, #received) => Self::#name #body));
        crossing.outline += &format!("{name} {}", outline(&variant.fields));
    }
    crossing
}

/// Whether a field refers to device memory.
fn is_view(field: &syn::Field) -> bool {
    mentions(&field.ty, &["&", "'", "Input", "Texture"])
}

/// For a struct with views, one with the same fields in which each view may be of any type.
fn twin(DeriveInput { vis, ident, generics, .. }: &DeriveInput, fields: &Fields) -> Option<TokenStream> {
    fields.iter().find(|field| is_view(field))?;
    let (name, mut fields) = (format_ident!("{ident}OnHost"), fields.clone());
    let (mut own, mut lent, mut values) = (Generics::default(), Vec::new(), Vec::new());
    let is_plain = |it: &syn::TypeParam| {
        fields.iter().any(|field| !is_view(field) && mentions(&field.ty, &[&it.ident.to_string()]))
    };
    own.params.extend(generics.type_params().filter(|it| is_plain(it)).cloned().map(syn::GenericParam::Type));
    let mut all = Generics { params: parse_quote!('__host), ..generics.clone() };
    all.params.extend(generics.params.iter().filter(|it| !matches!(it, syn::GenericParam::Lifetime(_))).cloned());
    for (place, (member, field)) in Vec::from_iter(fields.members()).into_iter().zip(&mut fields).enumerate() {
        if is_view(field) {
            let memory = format_ident!("Field{place}");
            [&mut own, &mut all].into_iter().for_each(|generics| generics.params.push(parse_quote!(#memory)));
            field.ty = parse_quote!(#memory);
            lent.push(quote!(&'__host #memory));
            values.push(quote!(&self.#member));
        } else {
            lent.push(field.ty.to_token_stream());
            values.push(quote!(::core::clone::Clone::clone(&self.#member)));
        }
    }
    let ((declared, _, bounds), named, own_named) =
        (all.split_for_impl(), generics.split_for_impl().1, own.split_for_impl().1);
    let (original, lent, values) = (made_static(&parse_quote!(#ident #named)), nested(lent), nested(values));
    let about = format!("What the host passes for [`{ident}`], by reference. Each view is a buffer or an array.");
    let end = matches!(fields, Fields::Unnamed(_)).then(|| quote!(;));
    Some(quote! {
        #[doc = #about]
        #[cfg(not(target_os = "cuda"))]
        #[allow(dead_code)]
        #vis struct #name #own #fields #end

        #[cfg(not(target_os = "cuda"))]
        impl #declared ::warpsmith_device::parameter::IntoFields<#original> for &'__host #name #own_named #bounds {
            type Fields = #lent;
            fn into_fields(self) -> #lent { #values }
        }
    })
}
