//! An experiment, as the arguments of a call state it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use distract_library::{self as library, Facts, Manifest, ManifestError, Override, Supplied};
use serde::Deserialize;
use serde_json::Value;

use crate::link::{Link, PythonFunction};

#[derive(Deserialize)]
pub(crate) struct Setup {
    manifest: Option<PathBuf>,
    /// Keys of a manifest with their values, of which the later win.
    settings: Vec<(String, Value)>,
    function: Option<FunctionFacts>,
}

#[derive(Deserialize)]
struct FunctionFacts {
    #[serde(flatten)]
    facts: Facts,
    counts_subwords: bool,
}

impl Setup {
    pub(crate) fn set(&mut self, key: &str, value: Value) {
        self.settings.push((key.into(), value));
    }

    pub(crate) fn manifest(&self) -> Result<Manifest, ManifestError> {
        library::manifest(self.manifest.as_deref(), &self.overrides()?)
    }

    pub(crate) fn function(self, link: &Arc<Link>) -> Option<Supplied> {
        let FunctionFacts { facts, counts_subwords } = self.function?;
        let function = Box::new(PythonFunction { link: Arc::clone(link), counts_subwords });
        Some(Supplied { function, facts })
    }

    pub(crate) fn overrides(&self) -> Result<Vec<Override>, ManifestError> {
        let overrides: Result<_> = self.settings.iter().map(|(key, value)| Override::of_json(key, value)).collect();
        overrides.map_err(|error| ManifestError(format!("{error:#}")))
    }
}
