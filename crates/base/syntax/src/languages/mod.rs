//! One table for each language.

mod c;
mod cpp;
mod go;
mod java;
mod javascript;
mod python;
mod rust;
mod table;

use anyhow::{Context, Result};
use distract_core::{excerpt, listed};

pub use table::Language;
pub(crate) use table::Macros;

/// In order of preference, for code that several of them can parse.
static LANGUAGES: [&Language; 7] =
    [&java::JAVA, &c::C, &python::PYTHON, &cpp::CPP, &javascript::JAVASCRIPT, &go::GO, &rust::RUST];

impl Language {
    pub fn all() -> &'static [&'static Self] {
        &LANGUAGES
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        let lower = name.trim().to_lowercase();
        let found = LANGUAGES.iter().find(|language| language.name == lower || language.aliases.contains(&&*lower));
        found.copied().with_context(|| {
            let known = listed(LANGUAGES.iter().map(|language| language.name));
            format!("unknown language \"{}\" (known: {known})", excerpt(name, 40))
        })
    }

    /// The languages that use a file name's extension, likeliest first: `.h` is C or C++.
    pub fn of_file(name: &str) -> impl Iterator<Item = &'static Self> {
        let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default();
        LANGUAGES.iter().copied().filter(move |language| language.extensions.contains(&&*extension))
    }
}

#[cfg(test)]
mod tests;
