//! The names of kernels and statics in the PTX.
//!
//! `#[kernel]` exports each entry as `crate::module::function::entry`, so that no two clash. The PTX has only the last
//! part, or where that is not unique, `crate_module_entry`.

use std::collections::{HashMap, HashSet};

use super::Program;
use crate::{
    Error, Result,
    object::{Kind, Scope},
};

impl Program {
    /// Chooses each kernel's name. Call it once every object has been added.
    pub fn name_entries(&mut self) {
        let whole = self.whole();
        let symbols: HashSet<&str> = self.symbols(&whole).map(|symbol| symbol.name.as_str()).collect();
        let mut rivals = HashMap::<&str, usize>::new();
        symbols.iter().for_each(|symbol| *rivals.entry(last_part(symbol)).or_default() += 1);
        let mut taken: HashSet<String> = rivals.keys().map(|&name| name.into()).collect();
        let name = |symbol: &str| {
            let (path, entry) = symbol.rsplit_once("::")?;
            if rivals[entry] == 1 {
                return Some((symbol.to_owned(), entry.to_owned()));
            }
            let module = path.rsplit_once("::")?.0.replace("::", "_");
            let mut name = format!("{}_{entry}", module.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
            while !taken.insert(name.clone()) {
                name.insert(0, '_');
            }
            Some((symbol.to_owned(), name))
        };
        self.entry_names = self.kernels().into_iter().map(|id| &*self.symbol(id).name).filter_map(name).collect();
    }

    /// What the PTX calls a kernel or a static.
    pub(super) fn name_in_ptx<'a>(&'a self, symbol: &'a str) -> &'a str {
        self.entry_names.get(symbol).map_or(symbol, String::as_str)
    }

    /// rustc sees such a clash only within one crate. Left alone, one crate would read the other's static as its own.
    pub fn refuse_statics_of_one_name(&self) -> Result<()> {
        let whole = self.whole();
        let used: HashSet<&str> =
            self.symbols(&whole).filter(|symbol| symbol.kind == Kind::VisibleState).map(|it| &*it.name).collect();
        let mut defined = HashSet::new();
        let exports = self.objects.iter().flat_map(|object| &object.symbols).filter(|it| it.scope == Scope::Export);
        match exports.map(|symbol| &*symbol.name).find(|name| used.contains(name) && !defined.insert(*name)) {
            Some(name) => Err(Error::Kernel(format!(
                "two crates define a static called `{name}`, which is the name that the host finds it by: rename one"
            ))),
            None => Ok(()),
        }
    }
}

pub fn last_part(symbol: &str) -> &str {
    symbol.rsplit_once("::").map_or(symbol, |(_, last)| last)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        cache::Key,
        object::{Object, Symbol},
    };

    /// A crate with one kernel, which uses its other symbols.
    fn object(kernel: &str, others: &[(&str, Scope, Kind)]) -> Object {
        let symbol =
            |&(name, scope, kind): &(&str, _, _)| Symbol { name: name.into(), scope, kind, ..Symbol::default() };
        let kernel = Symbol { uses: (0..others.len()).collect(), ..symbol(&(kernel, Scope::Export, Kind::Kernel)) };
        Object { bitcode: Vec::new(), hash: Key::of(&[]), symbols: others.iter().map(symbol).chain([kernel]).collect() }
    }

    #[test]
    fn an_entry_keeps_its_short_name_unless_another_symbol_has_it() {
        let paths = ["a::add::add_f32", "a::add_f32::add_f32", "a::k::k", "k", "a::été::k::k", "a::sum::sum"];
        let mut program = Program::new(paths.map(|path| object(path, &[])).into());
        program.add(object("b::free::free", &[("free", Scope::Import, Kind::Plain)]));
        program.name_entries();
        let expected = ["_a_add_f32", "a__t__k", "a_add_f32", "a_k", "b_free", "k", "sum"];
        assert_eq!(program.entries(&program.whole()), expected);
    }

    #[test]
    fn two_crates_cannot_each_have_a_visible_static_of_one_name() {
        let table = [("TABLE", Scope::Export, Kind::VisibleState)];
        let mut program = Program::new(vec![object("a::k::k", &table)]);
        program.refuse_statics_of_one_name().unwrap();
        program.add(object("b::k::k", &table));
        assert!(program.refuse_statics_of_one_name().unwrap_err().to_string().contains("`TABLE`"));
    }
}
