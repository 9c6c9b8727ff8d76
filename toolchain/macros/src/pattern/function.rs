//! Reading what is written inside a pattern's macro.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{
    Attribute, Block, Error, Expr, ExprClosure, Generics, Ident, PatType, ReturnType, Token, Type, Visibility,
    parenthesized,
    parse::{Parse, ParseStream},
};

syn::custom_keyword!(fold);
syn::custom_keyword!(finish);

/// `pub fn name<generics>(elements; scalars) -> Output { ... }`
pub struct Function {
    pub attributes: Vec<Attribute>,
    /// The instances to compile, as `#[kernel]` takes them.
    pub options: TokenStream,
    /// Whether `#[axes_only]` spares the build a reduction's kernel for segments.
    pub axes_only: bool,
    pub visibility: Visibility,
    pub name: Ident,
    pub generics: Generics,
    pub parameters: Vec<(Kind, PatType)>,
    pub returned: ReturnType,
    pub body: Block,
}

/// What a parameter stands for.
pub enum Kind {
    Element,
    /// `&mut T`, with its `T`.
    Updated(Box<Type>),
    Index,
    /// An index along each of so many axes.
    Coordinates(usize),
    /// The first array's element before this one.
    Previous,
    /// An element of the product of two matrices of this type, or two neighbours.
    Sum(Box<Type>),
    Table,
    Scalar,
}

/// `fold(identity, combine)`, and perhaps `finish(|total| -> Output { ... })`.
pub struct Fold {
    pub identity: Expr,
    pub combine: Expr,
    pub finish: Option<ExprClosure>,
}

pub struct Reduction(pub Function, pub Fold);

impl Parse for Function {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (mut attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        input.parse::<Token![fn]>()?;
        let (name, mut generics): (Ident, Generics) = (input.parse()?, input.parse()?);
        let (list, mut parameters, mut is_scalar) = (parenthesized_list(input)?, Vec::new(), false);
        while !list.is_empty() {
            if !is_scalar && list.parse::<Option<Token![;]>>()?.is_some() {
                is_scalar = true;
                continue;
            }
            let mut parameter = PatType { attrs: list.call(Attribute::parse_outer)?, ..list.parse()? };
            parameters.push((Kind::take(&mut parameter, is_scalar)?, parameter));
            if !list.is_empty() && !list.peek(Token![;]) {
                list.parse::<Token![,]>()?;
            }
        }
        let returned = input.parse()?;
        generics.where_clause = input.parse()?;
        let options = match attributes.extract_if(.., |attribute| attribute.path().is_ident("kernel")).last() {
            Some(attribute) => attribute.meta.require_list()?.tokens.clone(),
            None => TokenStream::new(),
        };
        let axes_only = take_mark(&mut attributes, "axes_only");
        Ok(Self {
            attributes,
            options,
            axes_only,
            visibility,
            name,
            generics,
            parameters,
            returned,
            body: input.parse()?,
        })
    }
}

fn parenthesized_list<'a>(input: ParseStream<'a>) -> syn::Result<syn::parse::ParseBuffer<'a>> {
    let list;
    parenthesized!(list in input);
    Ok(list)
}

fn take_mark(attributes: &mut Vec<Attribute>, mark: &str) -> bool {
    attributes.extract_if(.., |attribute| attribute.path().is_ident(mark)).count() > 0
}

impl Kind {
    /// Also removes an `#[index]`, a `#[previous]` or a `#[sum(T)]` mark.
    fn take(parameter: &mut PatType, is_scalar: bool) -> syn::Result<Self> {
        if let Some(mark) = parameter.attrs.extract_if(.., |attribute| attribute.path().is_ident("sum")).last() {
            return Ok(Self::Sum(mark.parse_args()?));
        }
        let [is_index, is_previous] = ["index", "previous"].map(|mark| take_mark(&mut parameter.attrs, mark));
        match crate::parameters::ungrouped(&parameter.ty) {
            _ if is_previous => Ok(Self::Previous),
            Type::Array(array) if is_index => {
                Ok(Self::Coordinates(syn::parse2::<syn::LitInt>(array.len.to_token_stream())?.base10_parse()?))
            }
            _ if is_index => Ok(Self::Index),
            Type::Reference(reference) => match (reference.mutability.is_some(), &*reference.elem) {
                (false, Type::Slice(_)) => Ok(Self::Table),
                (true, element) if !is_scalar && !matches!(element, Type::Slice(_)) => {
                    Ok(Self::Updated(Box::new(element.clone())))
                }
                _ => {
                    let message =
                        "take an element as `T`, one to update as `&mut T`, or a whole table to read as `&[T]`";
                    Err(Error::new_spanned(reference, message))
                }
            },
            _ => Ok(if is_scalar { Self::Scalar } else { Self::Element }),
        }
    }
}

impl Parse for Reduction {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let function = input.parse()?;
        let missing = input.error("say how to combine the terms after the function, as in `fold(0.0, |a, b| a + b)`");
        input.parse::<fold>().map_err(|_| missing)?;
        let arguments = parenthesized_list(input)?;
        let (identity, _, combine) = (arguments.parse()?, arguments.parse::<Token![,]>()?, arguments.parse()?);
        arguments.parse::<Option<Token![,]>>()?;
        let finish = input.parse::<Option<finish>>()?.map(|_| parenthesized_list(input)?.parse::<ExprClosure>());
        match finish.transpose()? {
            Some(closure) if closure.inputs.len() != 1 || super::results(&closure.output).is_empty() => {
                Err(Error::new_spanned(closure, "take the total and name the result's type: `|total| -> f32 { ... }`"))
            }
            finish => Ok(Self(function, Fold { identity, combine, finish })),
        }
    }
}
