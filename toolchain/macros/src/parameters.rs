//! How each parameter crosses from the host to the GPU.

use syn::{
    Error, FnArg, GenericArgument, PathArguments, Signature, Type, TypeReference, parse_quote,
    visit_mut::{self, VisitMut},
};

/// A parameter, with every reference in its types made `'static`.
pub struct Parameter {
    pub passing: Passing,
    /// The element of a slice or an output, the referent of a grid constant, or else the type as written.
    pub item: Type,
    /// What the host passes.
    pub host: Type,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Value,
    Slice,
    Output,
    GridConstant,
}

/// Classifies the parameters, and removes their `#[grid_constant]` marks.
pub fn take(signature: &mut Signature) -> syn::Result<Vec<Parameter>> {
    let classify = |input: &mut FnArg| {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a kernel is a free function, not a method"));
        };
        let marks = input.attrs.extract_if(.., |attribute| attribute.path().is_ident("grid_constant")).count();
        let mut written = ungrouped(&input.ty).clone();
        MakeStatic.visit_type_mut(&mut written);
        Parameter::new(written, marks > 0)
    };
    signature.inputs.iter_mut().map(classify).collect()
}

impl Parameter {
    fn new(written: Type, grid_constant: bool) -> syn::Result<Self> {
        let (passing, item) = match &written {
            Type::Reference(reference) if reference.mutability.is_some() => {
                let message = "every thread would hold this `&mut` at once: use `Output<T>` or a raw pointer";
                return Err(Error::new_spanned(written, message));
            }
            Type::Reference(reference) => match ungrouped(&reference.elem) {
                Type::Slice(slice) => (Passing::Slice, &*slice.elem),
                referent if grid_constant => (Passing::GridConstant, referent),
                _ => (Passing::Value, &written),
            },
            _ => output_element(&written).map_or((Passing::Value, &written), |element| (Passing::Output, element)),
        };
        if grid_constant && passing != Passing::GridConstant {
            return Err(Error::new_spanned(written, "`#[grid_constant]` goes on a parameter of type `&T`"));
        }
        let item = item.clone();
        let host = if grid_constant { item.clone() } else { written };
        Ok(Self { passing, item, host })
    }
}

/// The `T` of `Output<T>`.
fn output_element(written: &Type) -> Option<&Type> {
    let Type::Path(path) = written else { return None };
    let last = path.path.segments.last().filter(|segment| segment.ident == "Output")?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    match arguments.args.first() {
        Some(GenericArgument::Type(element)) => Some(element),
        _ => None,
    }
}

/// Looks through the invisible brackets that `macro_rules!` puts round a `$name:ty`.
fn ungrouped(written: &Type) -> &Type {
    match written {
        Type::Group(group) => ungrouped(&group.elem),
        other => other,
    }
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
