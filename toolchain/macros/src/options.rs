//! What stands between the parentheses of `#[kernel(...)]`.

use syn::{
    Error, Expr, GenericArgument, Ident, LitStr, Token, bracketed, parenthesized,
    parse::{Parse, ParseStream},
    token::Paren,
};

const TARGETS: &[&str] =
    &["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_90a", "sm_100", "sm_100a", "sm_120", "sm_120a"];

#[derive(Default)]
pub struct Options {
    pub choices: Vec<Choices>,
    pub max_threads: Option<Expr>,
    pub min_blocks: Option<Expr>,
    pub cluster: Option<Expr>,
    /// 90 for `sm_90` and `sm_90a`; 0 if not given.
    pub capability: u32,
    /// Whether the target ends in `a`, and so runs on that one architecture.
    pub exact: bool,
    /// 83 for PTX 8.3; 0 if not given.
    pub ptx: u32,
    pub local_memory: bool,
}

/// `(M, N) in [(64, 64), (128, 8)]`: each row has one value for each name.
pub struct Choices {
    pub names: Vec<Ident>,
    pub rows: Vec<Vec<GenericArgument>>,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            if input.peek2(Token![in]) {
                options.choices.push(input.parse()?);
            } else {
                options.parse_setting(input)?;
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(options)
    }
}

impl Options {
    fn parse_setting(&mut self, input: ParseStream) -> syn::Result<()> {
        let name: Ident = input.parse()?;
        if name == "local_memory" {
            self.local_memory = true;
            return Ok(());
        }
        input.parse::<Token![=]>()?;
        match name.to_string().as_str() {
            "max_threads" => self.max_threads = Some(input.parse()?),
            "min_blocks" => self.min_blocks = Some(input.parse()?),
            "cluster" => self.cluster = Some(input.parse()?),
            "arch" => (self.capability, self.exact) = parse_target(&input.parse()?)?,
            "ptx" => self.ptx = parse_version(&input.parse()?)?,
            _ => {
                let known = "`max_threads`, `min_blocks`, `cluster`, `arch`, `ptx`, `local_memory` and `T in [...]`";
                return Err(Error::new(name.span(), format!("unknown option `{name}`: a kernel takes {known}")));
            }
        }
        Ok(())
    }
}

fn parse_target(literal: &LitStr) -> syn::Result<(u32, bool)> {
    let name = literal.value();
    match name.trim_matches(|c: char| !c.is_ascii_digit()).parse() {
        Ok(capability) if TARGETS.contains(&name.as_str()) => Ok((capability, name.ends_with('a'))),
        _ => Err(Error::new(literal.span(), format!("unknown target `{name}`: use one of {}", TARGETS.join(", ")))),
    }
}

fn parse_version(literal: &LitStr) -> syn::Result<u32> {
    match *literal.value().as_bytes() {
        [major @ b'0'..=b'9', b'.', minor @ b'0'..=b'9'] => Ok(u32::from(major - b'0') * 10 + u32::from(minor - b'0')),
        _ => Err(Error::new(literal.span(), "expected a PTX version such as \"8.3\"")),
    }
}

impl Parse for Choices {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let grouped = input.peek(Paren);
        let names: Vec<Ident> = parse_row(input, grouped)?;
        input.parse::<Token![in]>()?;
        let list;
        bracketed!(list in input);
        let mut rows = Vec::new();
        loop {
            let span = list.span();
            let row = parse_row(&list, grouped)?;
            if row.len() != names.len() {
                return Err(Error::new(span, format!("expected {} values, one for each name", names.len())));
            }
            rows.push(row);
            if !list.is_empty() {
                list.parse::<Token![,]>()?;
            }
            if list.is_empty() {
                return Ok(Self { names, rows });
            }
        }
    }
}

fn parse_row<T: Parse>(input: ParseStream, grouped: bool) -> syn::Result<Vec<T>> {
    if !grouped {
        return Ok(vec![input.parse()?]);
    }
    let row;
    parenthesized!(row in input);
    Ok(row.parse_terminated(T::parse, Token![,])?.into_iter().collect())
}
