//! One piece of bitcode, and the graph of what it defines and uses.

use std::{collections::HashMap, io::Read, path::Path};

use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    cache::{Cache, Key},
    error,
    llvm::{Context, Linkage, Module, Value},
    lower::{self, AddressSpace},
    parallel,
    program::{Teamwork, layouts},
};

pub struct Object {
    pub bitcode: Vec<u8>,
    pub hash: Key,
    pub symbols: Vec<Symbol>,
}

/// A function or a static.
#[derive(Default, Serialize, Deserialize)]
pub struct Symbol {
    /// Empty for a private symbol, which nothing looks up.
    pub name: String,
    pub scope: Scope,
    pub kind: Kind,
    /// Places in the same object's list.
    pub uses: Vec<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teamwork: Option<Teamwork>,
    /// The rows of a static that describes a kernel's parameters or another static.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub layout: String,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Scope {
    #[default]
    Import,
    Private,
    /// Exported, but yields to another definition.
    Weak,
    Export,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// Each module can have its own copy.
    #[default]
    Plain,
    Kernel,
    /// A static that keeps its value between launches, so that there must be one copy only.
    State,
    /// The same, and the host can look it up.
    VisibleState,
}

impl Object {
    pub fn new(bitcode: Vec<u8>, cache: &Cache) -> Result<Self> {
        let (hash, symbols) = summarise(&bitcode, cache)?;
        Ok(Self { bitcode, hash, symbols })
    }

    pub fn read_archive(path: &Path, cache: &Cache) -> Result<Vec<Self>> {
        let members = bitcode_members(&error::read(path)?).map_err(Error::io("unpack", path))?;
        let summaries = parallel::map(&members, |bitcode| summarise(bitcode, cache))?;
        Ok(members
            .into_iter()
            .zip(summaries)
            .map(|(bitcode, (hash, symbols))| Self { bitcode, hash, symbols })
            .collect())
    }
}

fn bitcode_members(archive: &[u8]) -> std::io::Result<Vec<Vec<u8>>> {
    let (mut archive, mut members) = (ar::Archive::new(archive), Vec::new());
    while let Some(entry) = archive.next_entry() {
        let mut entry = entry?;
        let mut bytes = vec![0; entry.header().size() as usize];
        entry.read_exact(&mut bytes)?;
        if bytes.starts_with(b"BC\xc0\xde") {
            members.push(bytes);
        }
    }
    Ok(members)
}

fn summarise(bitcode: &[u8], cache: &Cache) -> Result<(Key, Vec<Symbol>)> {
    let hash = Key::of(&[bitcode]);
    let json = cache.text(Key::of(&[env!("SOURCE_HASH").as_bytes(), &hash.0]), || {
        let symbols = Context::with(|context| symbols(context.parse(bitcode)));
        Ok(serde_json::to_string(&symbols).expect("symbols are plain data"))
    })?;
    let damaged = |cause| Error::Kernel(format!("the kernel cache is damaged ({cause}): run `cargo clean`"));
    Ok((hash, serde_json::from_str(&json).map_err(damaged)?))
}

fn symbols(module: Module) -> Vec<Symbol> {
    let globals: Vec<Value> = module.globals().into_iter().filter(|global| !global.is_intrinsic()).collect();
    let places: HashMap<Value, usize> = globals.iter().copied().zip(0..).collect();
    let mut symbols: Vec<Symbol> = globals.iter().map(|&global| describe(global)).collect();
    for (used, global) in globals.iter().enumerate() {
        for owner in global.owners() {
            if let Some(&owner) = places.get(&owner) {
                symbols[owner].uses.push(used);
            }
        }
    }
    for (place, global) in globals.iter().enumerate().filter(|(_, global)| global.as_function().is_some()) {
        for name in global.instructions().filter_map(lower::substitute) {
            let import = symbols.len();
            symbols.push(Symbol { name: name.into(), ..Symbol::default() });
            symbols[place].uses.push(import);
        }
    }
    symbols.iter_mut().for_each(|symbol| symbol.uses.dedup());
    symbols
}

fn describe(global: Value) -> Symbol {
    let scope = match global.linkage() {
        _ if global.is_declaration().into() => Scope::Import,
        Linkage::INTERNAL | Linkage::PRIVATE | Linkage::AVAILABLE_EXTERNALLY => Scope::Private,
        Linkage::EXTERNAL => Scope::Export,
        _ => Scope::Weak,
    };
    let kind = if scope == Scope::Import { Kind::Plain } else { kind(global) };
    let name = if scope == Scope::Private && kind != Kind::VisibleState { String::new() } else { global.name() };
    Symbol { name, scope, kind, uses: Vec::new(), teamwork: Teamwork::of(global), layout: layouts::rows(global) }
}

fn kind(global: Value) -> Kind {
    if global.as_function().is_some() {
        return if global.is_kernel() { Kind::Kernel } else { Kind::Plain };
    }
    if global.name_bytes() == lower::PANIC_RECORD.as_bytes() {
        return Kind::Plain;
    }
    if lower::is_visible_to_host(global) {
        return Kind::VisibleState;
    }
    let lasts = AddressSpace::marked_on(global).is_none() && lower::is_mutable(global);
    if lasts { Kind::State } else { Kind::Plain }
}
