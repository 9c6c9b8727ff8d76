//! A function's parameters and results, as its kernels and a call see them.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Type, parse_quote};

use super::Form;
use super::function::{Function, Kind};
use crate::parameters;

/// One array or index of the kernels.
pub struct Operand {
    /// Its type in `warpsmith_device::pattern`.
    pub role: TokenStream,
    /// The kernel's parameter for its first element.
    pub origin: Type,
    pub label: String,
}

#[derive(Default)]
pub struct Signature<'a> {
    pub operands: Vec<Operand>,
    /// The tables and the scalars.
    pub uniform: Vec<&'a (Kind, syn::PatType)>,
    /// What a call takes.
    pub call: Vec<TokenStream>,
    /// What the function is passed.
    pub arguments: Vec<TokenStream>,
    /// Where among the operands' values its results go.
    pub results: Vec<TokenStream>,
}

impl<'a> Signature<'a> {
    pub fn new(function: &'a Function, results: &[&Type], form: Form) -> Self {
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
                Kind::Previous => quote!(__previous.map(|__values| __values.0)),
                Kind::Sum(factor) => {
                    this.call.extend([quote!(__pattern::Left<#factor>), quote!(__pattern::In<#factor>)]);
                    quote!(__total)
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
        match form {
            Form::Reduce(_) => this.call.push(quote!(__pattern::Over)),
            Form::Scan(_) => this.call.push(quote!(__pattern::Along)),
            _ => {}
        }
        for result in results {
            let value = this.array(quote!(Out<#result>), parse_quote!(*mut #result), "result".into());
            this.results.push(value);
        }
        if let Form::Select { kept, is_predicate } = form {
            if is_predicate {
                this.call.pop();
                this.call.push(quote!(__pattern::Kept<#kept>));
            }
            this.call.push(quote!(__pattern::Count));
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
