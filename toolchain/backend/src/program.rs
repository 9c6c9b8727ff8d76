//! All the objects of a crate: which symbols each kernel needs, and linking those alone.
//!
//! The work for a kernel grows with the objects that it draws on, not with the crate.

mod alone;
pub mod layouts;
mod names;

use std::collections::{BTreeSet, HashMap, HashSet};

pub use self::alone::Teamwork;
use crate::{
    llvm::{Context, Linkage, Module},
    object::{Kind, Object, Scope, Symbol},
    target::Target,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct SymbolId {
    object: usize,
    place: usize,
}

/// Kernels that go in one module, with all that they reach. An import in it is one that nothing defines.
#[derive(Default)]
pub struct Group(BTreeSet<SymbolId>);

pub struct Program {
    objects: Vec<Object>,
    definitions: HashMap<String, SymbolId>,
    /// What the PTX calls each kernel whose symbol is a path.
    entry_names: HashMap<String, String>,
}

impl Program {
    /// Of two equally strong definitions, that of the earlier object wins.
    pub fn new(objects: Vec<Object>) -> Self {
        let mut program = Self { objects: Vec::new(), definitions: HashMap::new(), entry_names: HashMap::new() };
        objects.into_iter().for_each(|object| program.add(object));
        program
    }

    pub fn add(&mut self, object: Object) {
        self.objects.push(object);
        let object = self.objects.len() - 1;
        for (place, symbol) in self.objects[object].symbols.iter().enumerate() {
            let rival = self.definitions.get(&symbol.name).map(|&id| self.symbol(id).scope);
            if matches!((symbol.scope, rival), (Scope::Weak, None) | (Scope::Export, None | Some(Scope::Weak))) {
                self.definitions.insert(symbol.name.clone(), SymbolId { object, place });
            }
        }
    }

    /// Adds `object`, whose definitions win over earlier ones. Those then serve only their own objects.
    pub fn replace(&mut self, object: Object) {
        for symbol in object.symbols.iter().filter(|symbol| symbol.scope == Scope::Export) {
            if let Some(id) = self.definitions.remove(&symbol.name) {
                self.objects[id.object].symbols[id.place].scope = Scope::Private;
            }
        }
        self.add(object);
    }

    pub fn defined(&self) -> impl Iterator<Item = &str> {
        self.definitions.keys().map(String::as_str)
    }

    /// A kernel that calls a libdevice function which nothing defines yet, and that function.
    pub fn first_use_of_libdevice(&self) -> Option<(String, String)> {
        self.first_use(&|it| (it.scope == Scope::Import && it.name.starts_with("__nv_")).then(|| it.name.clone()))
    }

    /// A kernel that reaches a symbol for which `name` has an answer, and that answer.
    pub fn first_use(&self, name: &dyn Fn(&Symbol) -> Option<String>) -> Option<(String, String)> {
        let find = |group: &Group| self.symbols(group).find_map(name);
        find(&self.whole())?;
        let blame =
            |kernel| Some((names::last_part(&self.symbol(kernel).name).into(), find(&self.reach(vec![kernel]))?));
        self.kernels().into_iter().find_map(blame)
    }

    /// A group for each kernel, merged wherever two reach the same mutable static.
    pub fn groups(&self) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        for kernel in self.kernels() {
            let mut group = self.reach(vec![kernel]);
            let is_state = |id: &SymbolId| matches!(self.symbol(*id).kind, Kind::State | Kind::VisibleState);
            let state: Vec<SymbolId> = group.0.iter().copied().filter(is_state).collect();
            for other in groups.extract_if(.., |other| state.iter().any(|id| other.0.contains(id))) {
                group.0.extend(other.0);
            }
            groups.push(group);
        }
        groups
    }

    pub fn whole(&self) -> Group {
        self.reach(self.kernels())
    }

    /// The group without `core::fmt`. Any bounds check refers to much of it, and linking that takes longer than
    /// optimising most kernels, yet only a kernel that prints still uses it afterwards.
    pub fn without_formatting(&self, group: &Group) -> Group {
        let kernels = group.0.iter().copied().filter(|&id| self.symbol(id).kind == Kind::Kernel);
        self.reach_except(kernels.collect(), |mangled| mangled.contains("3fmt"))
    }

    pub fn entries(&self, group: &Group) -> Vec<String> {
        self.names(group, Kind::Kernel)
    }

    pub fn visible_statics(&self, group: &Group) -> Vec<String> {
        self.names(group, Kind::VisibleState)
    }

    /// Bytes that differ whenever the group's code does.
    pub fn fingerprint(&self, group: &Group) -> Vec<u8> {
        let hashes = self.exports_by_object(group).into_iter().flat_map(|(object, _)| object.hash.0);
        hashes.chain(self.entries(group).join(" ").into_bytes()).collect()
    }

    /// A module with the group's code. Function bodies that it does not need are never read.
    pub fn link(&self, group: &Group, context: Context) -> Module {
        let linked = context.empty_module();
        for (object, needed) in self.exports_by_object(group) {
            let module = context.parse_lazily(&object.bitcode);
            module.set_triple(Target::TRIPLE.into());
            module.set_data_layout(linked.data_layout());
            for global in module.globals().into_iter().filter(|global| !bool::from(global.is_declaration())) {
                // The linker copies an internal symbol only if something that it copies refers to it.
                match global.name_bytes() {
                    name if name.starts_with(b"llvm.") => global.delete_variable(),
                    name if needed.contains(name) => global.set_linkage(Linkage::EXTERNAL),
                    _ => global.set_linkage(Linkage::INTERNAL),
                }
            }
            linked.link(module);
        }
        for kernel in self.symbols(group).filter(|symbol| symbol.kind == Kind::Kernel) {
            linked.function_named(&kernel.name).expect("it was linked").set_name(self.name_in_ptx(&kernel.name));
        }
        linked
    }

    /// The objects that the group draws on, in an order that depends on nothing else, with the exports that it needs.
    fn exports_by_object(&self, group: &Group) -> Vec<(&Object, BTreeSet<&[u8]>)> {
        let mut exports: HashMap<usize, BTreeSet<&[u8]>> = HashMap::new();
        for &id in group.0.iter().filter(|&&id| matches!(self.symbol(id).scope, Scope::Weak | Scope::Export)) {
            exports.entry(id.object).or_default().insert(self.symbol(id).name.as_bytes());
        }
        let mut objects: Vec<_> = exports.into_iter().map(|(object, names)| (&self.objects[object], names)).collect();
        objects.sort_by(|a, b| a.1.cmp(&b.1));
        objects
    }

    fn kernels(&self) -> Vec<SymbolId> {
        let mut kernels: Vec<_> =
            self.definitions.values().copied().filter(|&id| self.symbol(id).kind == Kind::Kernel).collect();
        kernels.sort_by_key(|&id| &self.symbol(id).name);
        kernels
    }

    fn reach(&self, roots: Vec<SymbolId>) -> Group {
        self.reach_except(roots, |_| false)
    }

    /// Imports whose names are `left_out` stay undefined.
    fn reach_except(&self, mut pending: Vec<SymbolId>, left_out: fn(&str) -> bool) -> Group {
        let mut reached = HashSet::new();
        while let Some(id) = pending.pop() {
            let id = if left_out(&self.symbol(id).name) { id } else { self.resolve(id) };
            if reached.insert(id) {
                pending.extend(self.symbol(id).uses.iter().map(|&place| SymbolId { object: id.object, place }));
            }
        }
        Group(reached.into_iter().collect())
    }

    fn resolve(&self, id: SymbolId) -> SymbolId {
        match self.symbol(id) {
            Symbol { scope: Scope::Import, name, .. } => self.definitions.get(name).copied().unwrap_or(id),
            _ => id,
        }
    }

    fn names(&self, group: &Group, kind: Kind) -> Vec<String> {
        let mut names: Vec<_> =
            self.symbols(group).filter(|s| s.kind == kind).map(|s| self.name_in_ptx(&s.name).to_owned()).collect();
        names.sort();
        names
    }

    fn symbols<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a Symbol> {
        group.0.iter().map(|&id| self.symbol(id))
    }

    fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.objects[id.object].symbols[id.place]
    }
}
