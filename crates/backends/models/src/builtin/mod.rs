//! The paper's six small architectures, and the weights that ship for them.
//!
//! A checkpoint is three files, in the binary or in a folder: `config.json`, `vocabulary.json` and
//! `model.safetensors`. Tensors have the names of the PyTorch definitions in `scripts/train/`.

mod code2seq;
mod code2vec;
mod memo;
mod parts;
mod transformer;
mod varmisuse;
mod vuln;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use distract_core::{BuiltinModel, Digest, Gate, Model, excerpt, listed, with_classes};

use self::parts::Parts;
use crate::config::Config;
use crate::engine::Engine;
use crate::weights::Weights;

const PREFIX: &str = "builtin:";
const FILES: [&str; 3] = ["config.json", "vocabulary.json", "model.safetensors"];
// Places in `FILES`.
const CONFIG: usize = 0;
const VOCABULARY: usize = 1;
const WEIGHTS: usize = 2;

/// What a built-in architecture brings to a manifest that does not say otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BuiltinDefaults {
    pub language: &'static str,
    pub gate: Gate,
    /// Whether a sample's variables must be its `pinned` units and `candidates`.
    pub pins_variables: bool,
}

struct Architecture {
    name: &'static str,
    defaults: BuiltinDefaults,
    load: fn(Parts<'_>) -> Result<Box<dyn Model>>,
    /// In the order of `FILES`.
    shipped: [&'static [u8]; 3],
}

macro_rules! architecture {
    ($name:literal, $defaults:expr, $load:expr) => {
        Architecture {
            name: $name,
            defaults: $defaults,
            load: $load,
            shipped: [
                include_bytes!(concat!("../../weights/", $name, "/config.json")),
                include_bytes!(concat!("../../weights/", $name, "/vocabulary.json")),
                include_bytes!(concat!("../../weights/", $name, "/model.safetensors")),
            ],
        }
    };
}

const C: BuiltinDefaults = BuiltinDefaults { language: "c", gate: Gate::Parses, pins_variables: false };
const JAVA: BuiltinDefaults = BuiltinDefaults { language: "java", gate: Gate::Function, pins_variables: false };
const PYTHON: BuiltinDefaults = BuiltinDefaults { language: "python", gate: Gate::Parses, pins_variables: true };

static ARCHITECTURES: [Architecture; 6] = [
    architecture!("vuln-rnn", C, vuln::rnn),
    architecture!("vuln-cnn", C, vuln::cnn),
    architecture!("code2vec", JAVA, code2vec::load),
    architecture!("code2seq", JAVA, code2seq::load),
    architecture!("varmisuse-rnn", PYTHON, varmisuse::rnn),
    architecture!("varmisuse-transformer", PYTHON, varmisuse::transformer),
];

/// `None` unless the source is `builtin:NAME` with a known name, or a folder with such a checkpoint.
pub fn builtin_defaults(source: &str) -> Option<BuiltinDefaults> {
    Some(architecture_of(source).ok()?.defaults)
}

/// `source` is `builtin:NAME`, or a folder whose config gives the name.
fn architecture_of(source: &str) -> Result<&'static Architecture> {
    let name = match source.strip_prefix(PREFIX) {
        Some(name) => name.into(),
        None => {
            let config = Config::read(&Path::new(source).join(FILES[CONFIG]))?;
            config.get::<String>("architecture")?.unwrap_or_default()
        }
    };
    ARCHITECTURES.iter().find(|architecture| architecture.name == name).with_context(|| {
        let known = listed(ARCHITECTURES.iter().map(|architecture| architecture.name));
        format!("no built-in model is called \"{}\" (known: {known}); check model.source", excerpt(&name, 80))
    })
}

/// A checkpoint of a built-in architecture.
pub struct Builtin {
    architecture: &'static Architecture,
    /// `None` for the shipped weights.
    folder: Option<PathBuf>,
    model: BuiltinModel,
}

impl Builtin {
    pub fn of(model: &BuiltinModel) -> Result<Self> {
        let folder = (!model.source.starts_with(PREFIX)).then(|| PathBuf::from(&model.source));
        Ok(Self { architecture: architecture_of(&model.source)?, folder, model: model.clone() })
    }

    /// The digests of the config, vocabulary and weights.
    pub fn digests(&self) -> Result<BTreeMap<&'static str, Digest>> {
        let digest = |index: usize| match &self.folder {
            Some(folder) => Digest::of_file(&folder.join(FILES[index])),
            None => Ok(Digest::of_bytes(self.architecture.shipped[index])),
        };
        Ok(BTreeMap::from([
            ("config", digest(CONFIG)?),
            ("vocabulary", digest(VOCABULARY)?),
            ("weights", digest(WEIGHTS)?),
        ]))
    }

    pub fn load(&self) -> Result<Box<dyn Model>> {
        let engine = Engine::open(self.model.compute)?;
        with_classes(self.load_on(engine)?, self.model.classes.as_deref())
    }

    fn load_on(&self, engine: Engine) -> Result<Box<dyn Model>> {
        let source = &self.model.source;
        let load = || {
            let weights = match &self.folder {
                Some(folder) => Weights::open(&[folder.join(FILES[WEIGHTS])], engine)?,
                None => Weights::embedded(source, self.architecture.shipped[WEIGHTS], engine)?,
            };
            let model = (self.architecture.load)(Parts {
                config: serde_json::from_slice(&self.read(CONFIG)?).context(FILES[CONFIG])?,
                vocabulary: serde_json::from_slice(&self.read(VOCABULARY)?).context(FILES[VOCABULARY])?,
                weights: weights.scope(""),
                softmax_top: self.model.softmax_top,
            })?;
            let unread = weights.unread();
            ensure!(unread.is_empty(), "config.json has no use for the tensors {}; check its sizes", listed(unread));
            Ok(model)
        };
        load().with_context(|| format!("cannot load {source}"))
    }

    fn read(&self, index: usize) -> Result<Cow<'static, [u8]>> {
        let Some(folder) = &self.folder else { return Ok(self.architecture.shipped[index].into()) };
        let name = FILES[index];
        let bytes = std::fs::read(folder.join(name)).with_context(|| format!("cannot read {name}"))?;
        Ok(bytes.into())
    }
}

#[cfg(test)]
mod tests;
