//! Models behind a server, which is always on the loopback address.

mod faults;
mod hosted;
mod meaning;
mod mock;
mod real;
mod studies;
mod toy;

use serde_json::{Value, json};

use crate::support::Project;

/// The toy model answers `Y` or `N`.
const PROMPT: &str = "template = \"Safe? {code}\\n\"\nlabels = [\"N\", \"Y\"]\n";

const FUNCTIONS: [&str; 4] = [
    "void f(char *a) { strcpy(a, b); }",
    "int g(int n) { return n + 1; }",
    "void h(int *p) { free(p); p = 0; }",
    "int k(void) { int x = 2; return x; }",
];

fn records(functions: &[&str]) -> Vec<Value> {
    functions.iter().map(|code| json!({ "code": code, "language": "c" })).collect()
}

/// A study of the functions above. `rest` goes on from the `[model]` section.
fn study(url: &str, rest: &str) -> Project {
    Project::with_records(&records(&FUNCTIONS), &format!("[model]\nsource = \"toy\"\nurl = \"{url}\"\n{rest}"))
}
