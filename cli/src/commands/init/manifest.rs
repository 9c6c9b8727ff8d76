//! Additions to a `Cargo.toml` that leave every line of it where it is.

use std::path::Path;

use toml_edit::{Array, DocumentMut, Item, Table, Value, value};

use super::changes::Changes;
use crate::error::{Error, Result};

/// Past the place of any table of the user's.
const END: isize = isize::MAX / 2;

pub fn read(path: &Path, changes: &Changes) -> Result<DocumentMut> {
    changes.text(path)?.parse().map_err(|cause| Error::reading(path, cause))
}

/// Adds whatever the manifest at `path` lacks of these `tables` of `ours`.
pub fn merge(path: &Path, ours: &DocumentMut, tables: &[&str], changes: &mut Changes) -> Result<()> {
    let mut theirs = read(path, changes)?;
    let mut ours = ours.as_table().clone();
    ours.retain(|name, _| tables.contains(&name));
    // Editions before 2024 allow this spelling, and cargo ignores it once the other is there.
    if theirs.contains_key("build_dependencies")
        && let Some(table) = ours.remove("build-dependencies")
    {
        ours.insert("build_dependencies", table);
    }
    let mut merger = Merger { path, last_lines: theirs.trailing().as_str().unwrap_or_default().to_owned() };
    merger.add(theirs.as_item_mut(), &ours)?;
    theirs.set_trailing(merger.last_lines);
    changes.set(path.to_owned(), theirs.to_string());
    Ok(())
}

pub fn add_member(path: &Path, member: &str, changes: &mut Changes) -> Result<()> {
    let mut manifest = read(path, changes)?;
    let members = manifest["workspace"]["members"].or_insert(value(Array::new()));
    let members = members.as_array_mut().expect("cargo has read the list");
    let before_last = members.iter().last().and_then(|last| last.decor().prefix()?.as_str()).unwrap_or_default();
    match before_last.rsplit_once('\n').map(|(_, indent)| indent.to_owned()) {
        // One member a line. At the top it comes between no member and its comment.
        Some(indent) => {
            let first = members.get_mut(0).expect("there is a last member").decor_mut();
            let before_first = first.prefix().and_then(|text| text.as_str()).unwrap_or_default().to_owned();
            let (opening, rest) = before_first.split_at(before_first.find('\n').unwrap_or(0));
            first.set_prefix(rest);
            members.insert_formatted(0, Value::from(member).decorated(format!("{opening}\n{indent}"), ""));
        }
        None => members.push(member),
    }
    changes.set(path.to_owned(), manifest.to_string());
    Ok(())
}

struct Merger<'a> {
    path: &'a Path,
    /// The comments that end the file, which must stay above the tables that are added.
    last_lines: String,
}

impl Merger<'_> {
    fn add(&mut self, theirs: &mut Item, ours: &Table) -> Result<()> {
        let takes_comments = theirs.is_table();
        let theirs = theirs.as_table_like_mut().expect("cargo has read this as a table");
        for (name, item) in ours {
            match (theirs.get_mut(name), item.as_table()) {
                (Some(existing), Some(table)) => self.add(existing, table)?,
                (Some(existing), None) => self.check_source(name, existing, item)?,
                (None, _) => {
                    let mut item = item.clone();
                    if takes_comments {
                        self.move_to_end(&mut item);
                    }
                    theirs.insert(name, item);
                    if takes_comments && let (Some(mut key), Some(our_key)) = (theirs.key_mut(name), ours.key(name)) {
                        *key.leaf_decor_mut() = our_key.leaf_decor().clone();
                    }
                }
            }
        }
        Ok(())
    }

    fn move_to_end(&mut self, item: &mut Item) {
        let Some(table) = item.as_table_mut() else { return };
        table.set_position(Some(END + table.position().unwrap_or(0)));
        if !table.is_implicit() {
            let theirs = std::mem::take(&mut self.last_lines);
            let theirs = theirs.trim_end();
            let ours = table.decor().prefix().and_then(|text| text.as_str()).unwrap_or("\n");
            let prefix = format!("{theirs}{}{ours}", if theirs.is_empty() { "" } else { "\n" });
            table.decor_mut().set_prefix(prefix);
        }
        table.iter_mut().for_each(|(_, inner)| self.move_to_end(inner));
    }

    /// Warpsmith's packages work only with others from the same source.
    fn check_source(&self, name: &str, theirs: &Item, ours: &Item) -> Result<()> {
        let source = |item: &Item| {
            let key = |key| item.get(key).and_then(Item::as_str).map(String::from);
            let folder = key("path").map(|path| self.path.with_file_name(path).canonicalize().ok());
            (folder, key("git"), key("rev"))
        };
        if !ours.is_inline_table() || theirs.get("workspace").is_some() || source(theirs) == source(ours) {
            return Ok(());
        }
        Err(Error::input(format!(
            "{} already gets `{name}` from another place: name that Warpsmith with --from, or remove the entry",
            self.path.display()
        )))
    }
}
