//! No files of one crate import each other in a circle.
//!
//! A file imports another if it names an item that the other defines, by any path or re-export. `mod` and `pub use`
//! lines import nothing, and tests do not count. So a type that a module's children use has a file of its own, if the
//! module uses them in turn.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

use crate::support::repository;

/// `a::b::c`, as written.
type Segments = Vec<String>;

/// For each file, the files that it imports, and the items by which it does.
type Imports<'a> = BTreeMap<&'a Path, BTreeMap<&'a Path, BTreeSet<String>>>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    defined: BTreeSet<String>,
    /// Each name that a `use` brings in, with its path. A glob's name is `*`.
    brought: Vec<(String, Segments)>,
    named: Vec<Segments>,
    children: Vec<syn::ItemMod>,
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let conditions = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    conditions.filter(|list| list.path.is_ident("cfg")).any(|list| list.tokens.to_string() == "test")
}

fn leaves(tree: &UseTree, prefix: &[String]) -> Vec<(String, Segments)> {
    let with = |last: &syn::Ident| match last.to_string() {
        last if last == "self" && !prefix.is_empty() => prefix.to_vec(),
        last => [prefix, &[last]].concat(),
    };
    match tree {
        UseTree::Path(path) => leaves(&path.tree, &with(&path.ident)),
        UseTree::Name(name) => vec![(with(&name.ident).pop().unwrap(), with(&name.ident))],
        UseTree::Rename(rename) => vec![(rename.rename.to_string(), with(&rename.ident))],
        UseTree::Glob(_) => vec![("*".into(), prefix.into())],
        UseTree::Group(group) => group.items.iter().flat_map(|tree| leaves(tree, prefix)).collect(),
    }
}

impl Module {
    /// What a macro is given has no grammar, so its paths and the types that it declares are told by their look.
    fn read_tokens(&mut self, tokens: TokenStream) {
        let mut between = String::new();
        let mut last = String::new();
        for token in tokens {
            if let TokenTree::Punct(mark) = &token {
                between.push(mark.as_char());
                continue;
            }
            match &token {
                TokenTree::Group(group) => self.read_tokens(group.stream()),
                TokenTree::Ident(name) if last == "enum" || last == "struct" => {
                    _ = self.defined.insert(name.to_string())
                }
                TokenTree::Ident(name) if between == "::" => self.named.last_mut().unwrap().push(name.to_string()),
                TokenTree::Ident(name) if between != "." => self.named.push(vec![name.to_string()]),
                _ => {}
            }
            last = token.to_string();
            between.clear();
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Const(item) => (&item.attrs, Some(&item.ident)),
            Item::Enum(item) => (&item.attrs, Some(&item.ident)),
            Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
            Item::Impl(item) => (&item.attrs, None),
            Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
            Item::Mod(item) => (&item.attrs, None),
            Item::Static(item) => (&item.attrs, Some(&item.ident)),
            Item::Struct(item) => (&item.attrs, Some(&item.ident)),
            Item::Trait(item) => (&item.attrs, Some(&item.ident)),
            Item::Type(item) => (&item.attrs, Some(&item.ident)),
            Item::Union(item) => (&item.attrs, Some(&item.ident)),
            Item::Use(item) => (&item.attrs, None),
            _ => return,
        };
        if !is_for_tests(attributes) {
            self.defined.extend(name.map(ToString::to_string));
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_for_tests(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_item_mod(&mut self, child: &syn::ItemMod) {
        self.children.push(child.clone());
    }

    fn visit_item_use(&mut self, line: &syn::ItemUse) {
        let brought = leaves(&line.tree, &[]);
        if matches!(line.vis, Visibility::Inherited) {
            self.named.extend(brought.iter().map(|(_, path)| path.clone()));
        }
        self.brought.extend(brought);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.named.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.read_tokens(call.tokens.clone());
    }
}

/// A crate's modules, by their paths from its root.
#[derive(Default)]
struct Crate(BTreeMap<Segments, Module>);

/// Where a path leads.
struct Found {
    module: Segments,
    /// `None` for the module itself.
    item: Option<String>,
}

fn items_of(file: &Path) -> Vec<Item> {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display())).items
}

impl Crate {
    fn read(root: &Path) -> Self {
        let mut modules = Self::default();
        modules.add(Vec::new(), root, &items_of(root), root.parent().unwrap());
        modules
    }

    fn add(&mut self, path: Segments, file: &Path, items: &[Item], folder: &Path) {
        let mut module = Module { file: file.into(), ..Module::default() };
        items.iter().for_each(|item| module.visit_item(item));
        for child in &module.children {
            let folder = folder.join(child.ident.to_string());
            let path = [&path[..], &[child.ident.to_string()]].concat();
            if let Some((_, items)) = &child.content {
                self.add(path, file, items, &folder);
            } else {
                let file = Some(folder.with_extension("rs")).filter(|file| file.exists());
                let file = file.unwrap_or_else(|| folder.join("mod.rs"));
                self.add(path, &file, &items_of(&file), &folder);
            }
        }
        self.0.insert(path, module);
    }

    /// `None` for what another crate defines, and for local names. `hops` ends a search among globs that hold each other.
    fn find(&self, from: &[String], path: &[String], hops: usize) -> Option<Found> {
        let Some((name, rest)) = path.split_first() else { return Some(Found { module: from.into(), item: None }) };
        let module = &self.0[from];
        let child = [from, &path[..1]].concat();
        let in_child = || self.0.contains_key(&child).then(|| self.find(&child, rest, hops))?;
        match name.as_str() {
            "crate" => return self.find(&[], rest, hops),
            "self" => return self.find(from, rest, hops),
            "super" => return self.find(from.split_last()?.1, rest, hops),
            // A function may have the name of a module, but only the module can be followed by more.
            _ if !rest.is_empty() && self.0.contains_key(&child) => return in_child(),
            _ if module.defined.contains(name) => return Some(Found { module: from.into(), item: Some(name.clone()) }),
            _ => {}
        }
        let through = |wanted: &str, rest: &[String]| {
            let mut sources = module.brought.iter().filter(|(name, _)| name == wanted);
            sources.find_map(|(_, source)| self.find(from, &[source, rest].concat(), hops.checked_sub(1)?))
        };
        through(name, rest).or_else(in_child).or_else(|| through("*", path))
    }

    fn imports(&self) -> Imports<'_> {
        const MOST_HOPS: usize = 6;
        let mut imports = Imports::new();
        for (path, module) in &self.0 {
            for found in module.named.iter().filter_map(|named| self.find(path, named, MOST_HOPS)) {
                let file = &self.0[&found.module].file;
                if let Some(item) = found.item.filter(|_| *file != module.file) {
                    imports.entry(&module.file).or_default().entry(file).or_default().insert(item);
                }
            }
        }
        imports
    }
}

fn reached<'a>(imports: &Imports<'a>, start: &'a Path) -> BTreeSet<&'a Path> {
    let mut seen = BTreeSet::new();
    let mut waiting = vec![start];
    while let Some(file) = waiting.pop() {
        waiting.extend(imports.get(file).into_iter().flat_map(BTreeMap::keys).filter(|next| seen.insert(**next)));
    }
    seen
}

/// Each group of files that can all be reached from each other, with the imports among them. Empty if there is none.
fn circles(root: &Path) -> String {
    let modules = Crate::read(root);
    let imports = modules.imports();
    let reach: BTreeMap<_, _> = imports.keys().map(|file| (*file, reached(&imports, file))).collect();
    let leading_back = |file: &Path| -> Vec<&Path> {
        reach[file].iter().copied().filter(|other| reach.get(other).is_some_and(|back| back.contains(file))).collect()
    };
    let groups: BTreeSet<_> = reach.keys().map(|file| leading_back(file)).filter(|group| !group.is_empty()).collect();
    let folder = root.parent().unwrap();
    let short = |file: &Path| file.strip_prefix(folder).unwrap().display().to_string();
    let mut text = String::new();
    for group in groups {
        text += &format!("{}: a circle of {} files\n", folder.display(), group.len());
        for file in &group {
            for (other, items) in imports[file].iter().filter(|(other, _)| group.contains(other)) {
                let items = Vec::from_iter(items.iter().map(String::as_str)).join(", ");
                text += &format!("  {} -> {}: {items}\n", short(file), short(other));
            }
        }
    }
    text
}

#[test]
fn no_files_of_a_crate_import_each_other_in_a_circle() {
    let roots: Vec<PathBuf> = glob::glob(&repository("crates/*/*/src/lib.rs")).unwrap().map(Result::unwrap).collect();
    assert_eq!(roots.len(), glob::glob(&repository("crates/*/*/Cargo.toml")).unwrap().count());
    let found: String = roots.iter().map(|root| circles(root)).collect();
    assert!(found.is_empty(), "\n{found}");
}

/// The circles of a crate whose root uses `a`, which uses `b`, which is `source`.
fn circles_with(source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("a")).unwrap();
    let files = [
        ("lib.rs", "mod a; pub use a::A as Renamed; pub struct Root(Renamed);"),
        ("a/mod.rs", "mod b; pub struct A(b::B); declare! { pub enum Declared {} }"),
        ("a/b.rs", &format!("pub struct B; {source}")),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    circles(&folder.path().join("lib.rs"))
}

#[test]
fn a_circle_is_found_by_whatever_path_closes_it() {
    for (source, import) in [
        ("use super::A;", "a/mod.rs: A"),
        ("use crate::{a::{self}}; fn f(_: Vec<a::A>) {}", "a/mod.rs: A"),
        ("fn f() { crate::Renamed::new(); }", "a/mod.rs: A"),
        ("use super::*; fn f(_: Declared) {}", "a/mod.rs: Declared"),
        ("fn f() { assert!(super::super::Root::is_fine()); }", "lib.rs: Root"),
    ] {
        let found = circles_with(source);
        assert!(found.contains("  a/mod.rs -> a/b.rs: B\n"), "{source}: {found}");
        assert!(found.contains(&format!("  a/b.rs -> {import}\n")), "{source}: {found}");
    }
}

#[test]
fn tests_and_re_exports_close_no_circle() {
    for source in ["", "pub use super::A;", "#[cfg(test)] mod tests { use super::super::A; }", "use other::A;"] {
        assert_eq!(circles_with(source), "", "{source}");
    }
}
