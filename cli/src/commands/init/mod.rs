//! `warpsmith init`: adds Warpsmith to the package or the workspace in this folder.

mod changes;
mod manifest;
mod script;
mod workspace;

use std::path::Path;

use toml_edit::{Array, DocumentMut, InlineTable, value};

use super::new::{self, Origin, Source};
use crate::console;
use crate::error::{Error, Result};
use crate::globals::Globals;
use changes::Changes;
use workspace::{Package, Workspace};

/// Add Warpsmith to the package or the workspace in this folder
#[derive(clap::Args)]
pub struct Args {
    /// The folder to make for the kernels, and the name under which the package imports them
    #[arg(long, value_name = "NAME", default_value = "kernels", value_parser = crate_name)]
    kernels: String,
    #[command(flatten)]
    origin: Origin,
}

/// The member that a workspace gets if it has several and no package of its own.
const NEW_MEMBER: &str = "gpu";

pub fn run(args: Args, globals: &Globals) -> Result<()> {
    let source = args.origin.source()?;
    let here = std::env::current_dir().map_err(|cause| Error::reading(Path::new("."), cause))?;
    let workspace = Workspace::read(&here)?;
    let mut changes = Changes::default();
    let package = match workspace.package_for(&here) {
        Some(package) => package.clone(),
        None => add_member(&here, &args.kernels, &source, &mut changes)?,
    };
    join(&workspace, &package, &args.kernels, &source, &mut changes)?;
    let written = changes.apply(|| Workspace::read(&here).map(drop))?;
    let written: Vec<_> =
        written.iter().map(|file| file.strip_prefix(&here).unwrap_or(file).to_string_lossy()).collect();
    let name = &package.name;
    if globals.json {
        return console::print_json(
            &serde_json::json!({ "package": name, "from": source.to_string(), "written": written }),
        );
    }
    if written.is_empty() {
        return console::print(format_args!("{name} already has Warpsmith, so nothing was changed."));
    }
    let summary = format!("Added Warpsmith from {source} to {name}, and wrote:\n  {}", written.join("\n  "));
    console::print(console::printable(&summary))?;
    console::print("`static KERNELS: warpsmith::Program = warpsmith::include_kernels!();` embeds its kernels.")
}

fn crate_name(name: &str) -> Result<String, &'static str> {
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if is_valid { Ok(name.into()) } else { Err("a crate's name is a letter, and then letters, digits, - and _") }
}

/// Gives the package what a new project's has.
fn join(workspace: &Workspace, package: &Package, kernels: &str, source: &Source, changes: &mut Changes) -> Result<()> {
    let mut ours = template("Cargo.toml", package, source);
    let dependencies = ours["dependencies"].as_table_mut().expect("the template has dependencies");
    dependencies.remove("kernels");
    if !package.compiles_kernels() {
        dependencies.insert(kernels, value(add_kernels(package, kernels, source, changes)?));
        script::add_call(package, kernels, changes)?;
    }
    let root = workspace.workspace_root.join("Cargo.toml");
    let mut for_root = vec!["patch", "profile"];
    if !package.compiles_kernels() && !manifest::read(&root, changes)?.contains_key("workspace") {
        // So that the kernels share the package's lock file, and no other package in its folder changes its workspace.
        ours["workspace"]["members"] = value(Array::from_iter([kernels]));
        let others = workspace::folders_with_packages(package.folder());
        if !others.is_empty() {
            ours["workspace"]["exclude"] = value(Array::from_iter(others));
        }
        for_root.push("workspace");
    }
    manifest::merge(&package.manifest_path, &ours, &["dependencies", "build-dependencies"], changes)?;
    manifest::merge(&root, &ours, &for_root, changes)
}

/// Makes the crate of kernels, and gives the dependency on it. In a workspace, that alone makes it a member.
fn add_kernels(package: &Package, kernels: &str, source: &Source, changes: &mut Changes) -> Result<InlineTable> {
    let folder = package.folder().join(kernels);
    if folder.symlink_metadata().is_ok() || package.uses_name(kernels) {
        return Err(Error::input(format!(
            "{} already has a folder or a crate called `{kernels}`: choose another name with --kernels",
            package.name
        )));
    }
    // Several members of one workspace may each have kernels.
    let name = format!("{}-{kernels}", package.name);
    let mut manifest = template("kernels/Cargo.toml", package, source);
    manifest["package"]["name"] = value(&name);
    changes.set(folder.join("Cargo.toml"), manifest.to_string());
    for file in ["build.rs", "src/lib.rs"] {
        changes.set(folder.join(file), new::file(&format!("kernels/{file}"), &package.name, source));
    }
    Ok(InlineTable::from_iter([("package", name.as_str()), ("path", kernels)]))
}

fn add_member(root: &Path, kernels: &str, source: &Source, changes: &mut Changes) -> Result<Package> {
    let folder = root.join(NEW_MEMBER);
    if folder.symlink_metadata().is_ok() {
        return Err(Error::input(format!(
            "cannot add a member called `{NEW_MEMBER}`, as {} exists: run `warpsmith init` in the folder of the \
             member that is to launch kernels",
            folder.display()
        )));
    }
    let package = Package::new(NEW_MEMBER, folder.join("Cargo.toml"));
    let manifest = format!("[package]\nname = \"{NEW_MEMBER}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n");
    changes.set(package.manifest_path.clone(), manifest);
    let library = new::file("src/lib.rs", NEW_MEMBER, source);
    changes.set(folder.join("src/lib.rs"), library.replace("kernels::", &format!("{}::", kernels.replace('-', "_"))));
    manifest::add_member(&root.join("Cargo.toml"), NEW_MEMBER, changes)?;
    Ok(package)
}

fn template(file: &str, package: &Package, source: &Source) -> DocumentMut {
    new::file(file, &package.name, source).parse().expect("the template is TOML")
}
