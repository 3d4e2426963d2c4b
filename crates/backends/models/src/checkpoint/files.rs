//! Finding every file that a checkpoint is read from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use distract_core::{CheckpointModel, Digest, TaskDescription, excerpt, listed};
use distract_download::is_url;
use serde_json::Value;

use super::adapter::{ADAPTER_FILES, AdapterConfig};
use super::bare::{self, TokenizerState};
use super::presets;
use crate::advice::toml_text;
use crate::architectures;
use crate::config::Config;
use crate::engine::Engine;
use crate::repository::{Repository, local_copy, verify};
use crate::search::SentenceFiles;
use crate::subwords::TokenizerFiles;
use crate::weights::{LoraScale, WeightFiles};

/// In transformers' order of preference.
const WEIGHT_FILES: [&str; 4] =
    ["model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"];

#[derive(Debug)]
pub(super) struct Files {
    /// From config.json, or else from the tensors, with the manifest's `model.architecture` over it.
    pub(super) config: Config,
    config_file: Option<PathBuf>,
    adapter: Option<AdapterConfig>,
    pub(super) weights: WeightFiles,
    pub(super) tokenizer: TokenizerFiles,
    /// Looked for only if the model is to complete code.
    pub(super) generation: Option<PathBuf>,
    pub(super) sentence: SentenceFiles,
    /// The commit of each hub repository that was used.
    pub(super) commits: BTreeMap<String, String>,
}

impl Files {
    pub(super) fn find(model: &CheckpointModel, download: bool) -> Result<Self> {
        let places = &model.places;
        ensure!(
            !is_url(&places.source) || !places.source.trim_end_matches('/').ends_with("/v1"),
            "model.source looks like a server's address, and not a weight file's; put it in model.url, and set \
             model.source to the model's name there"
        );
        let source = local_copy("model.source", &places.source, places.sha256.as_deref(), download)?;
        let mut home = Repository::open("model.source", &source, places.revision.as_deref(), download)?;
        let adapter = home.optional("adapter_config.json")?.as_deref().map(AdapterConfig::read).transpose()?;
        let mut finder = Finder { model, source, home, adapter, download, commits: BTreeMap::new() };

        let config_file = finder.config()?;
        let read = |path: &PathBuf| Config::read(path)?.overridden(&model.architecture);
        let mut saved_config = config_file.as_ref().map(read).transpose()?;
        if let (Some(adapter), Some(config)) = (&finder.adapter, &mut saved_config) {
            adapter.name_class_in(config)?;
        }
        // What can be refused is refused before the large download.
        if let Some(config) = &saved_config {
            architectures::named(config, model)?;
        }
        let tokenizer = finder.tokenizer()?;
        if saved_config.is_some() && tokenizer.is_none() {
            bail!(finder.lack_of_tokenizer());
        }
        let weights = finder.weights(saved_config.as_ref())?;
        let config = match saved_config {
            Some(config) if weights.base.is_empty() => config,
            Some(config) => with_adapters_vocabulary(config, &weights, model)?,
            None => bare::config(&weights.open(Engine::default())?, model, &finder.state_of(tokenizer.as_ref())?)?,
        };
        let tokenizer = tokenizer.with_context(|| finder.lack_of_tokenizer())?;

        // An adapter is seldom saved with these, and then its base's hold.
        let has_base = !weights.base.is_empty();
        let mut generation = None;
        let mut sentence = SentenceFiles::default();
        match model.task {
            TaskDescription::Completion { .. } => {
                generation = finder.home.optional("generation_config.json")?;
                if has_base && generation.is_none() {
                    generation = finder.in_base(|base, _| base.optional("generation_config.json"))?;
                }
            }
            TaskDescription::Search(_) if has_base && finder.home.optional("modules.json")?.is_none() => {
                sentence = finder.in_base(|base, _| SentenceFiles::of_bi_encoder(base).map(Some))?.unwrap_or_default();
            }
            TaskDescription::Search(_) => sentence = SentenceFiles::of_bi_encoder(&mut finder.home)?,
            TaskDescription::Classification { .. } => sentence = SentenceFiles::of_classifier(&mut finder.home)?,
            TaskDescription::Prompt { .. } => {}
        }
        let Finder { home, adapter, mut commits, .. } = finder;
        commits.extend(home.commit());
        Ok(Self { config, config_file, adapter, weights, tokenizer, generation, sentence, commits })
    }

    pub(super) fn digests(&self) -> Result<BTreeMap<&'static str, Digest>> {
        fn digest<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<Digest> {
            Digest::of(&paths.map(|path| Digest::of_file(path)).collect::<Result<Vec<_>>>()?)
        }
        let adapter = self.adapter.as_ref().map(|adapter| &adapter.0.path);
        let configs = self.config_file.iter().chain(&self.generation).chain(self.sentence.paths()).chain(adapter);
        Ok(BTreeMap::from([
            ("weights", digest(self.weights.own.iter().chain(&self.weights.base))?),
            ("config", digest(configs)?),
            ("tokenizer", digest(self.tokenizer.paths())?),
        ]))
    }
}

struct Finder<'a> {
    model: &'a CheckpointModel,
    /// `model.source`, or its copy in the cache if it is a URL.
    source: String,
    /// Where the weights are, and where the other files are looked for first.
    home: Repository,
    adapter: Option<AdapterConfig>,
    download: bool,
    commits: BTreeMap<String, String>,
}

impl Finder<'_> {
    /// What `find` finds in the place that `key` names, which must have it.
    fn elsewhere<T>(
        &mut self,
        key: &str,
        place: &str,
        what: &str,
        find: impl FnOnce(&mut Repository) -> Result<Option<T>>,
    ) -> Result<T> {
        let mut repository = Repository::open(key, place, None, self.download)?;
        let found = find(&mut repository)?.with_context(|| format!("found no {what} in {repository}; check {key}"))?;
        self.commits.extend(repository.commit());
        Ok(found)
    }

    /// What `find` finds with the model that an adapter was trained on, if one is named. It is also told that name.
    fn in_base<T>(&mut self, find: impl FnOnce(&mut Repository, &str) -> Result<Option<T>>) -> Result<Option<T>> {
        const KEY: &str = "model.base";
        let named = self.adapter.as_ref().map(AdapterConfig::base).transpose()?.flatten();
        let Some(place) = self.model.places.base.clone().or(named) else { return Ok(None) };
        let search = || {
            let source = local_copy(KEY, &place, None, self.download)?;
            let mut repository = Repository::open(KEY, &source, None, self.download)?;
            let found = find(&mut repository, &source)?;
            self.commits.extend(repository.commit());
            anyhow::Ok(found)
        };
        search().with_context(|| {
            format!("cannot read the adapter's base model, {}; if it is elsewhere, set {KEY}", excerpt(&place, 200))
        })
    }

    fn config(&mut self) -> Result<Option<PathBuf>> {
        let mut place = self.model.places.config.as_deref();
        if place.is_none() {
            if let Some(file) = self.home.first(&["config.json"])? {
                return Ok(Some(file));
            }
            if let Some(file) = self.in_base(|base, _| base.first(&["config.json"]))? {
                return Ok(Some(file));
            }
            place = self.model.preset.and_then(|preset| presets::script(preset).config);
        }
        let Some(place) = place else { return Ok(None) };
        let place = local_copy("model.config", place, None, self.download)?;
        if Path::new(&place).is_file() {
            return Ok(Some(place.into()));
        }
        self.elsewhere("model.config", &place, "config.json", |repository| repository.first(&["config.json"])).map(Some)
    }

    fn tokenizer(&mut self) -> Result<Option<TokenizerFiles>> {
        const KEY: &str = "model.tokenizer";
        let model = self.model;
        let sha256 = model.places.tokenizer_sha256.as_deref();
        let find = |repository: &mut Repository| TokenizerFiles::find(repository, model.format.chat.is_some());
        let found = if let Some(place) = &model.places.tokenizer {
            TokenizerFiles::at(place, sha256, model.format.chat.is_some(), self.download, &mut self.commits)?
        } else if let Some(files) = find(&mut self.home)? {
            files
        } else if let Some(files) = self.in_base(|base, _| find(base))? {
            files
        } else if let Some(place) = model.preset.and_then(|preset| presets::script(preset).tokenizer) {
            self.elsewhere(KEY, place, TokenizerFiles::KINDS, find)?
        } else {
            return Ok(None);
        };
        if let Some(sha256) = sha256 {
            verify(found.main(), sha256, "model.tokenizer_sha256")?;
        }
        Ok(Some(found))
    }

    /// A file beside the weights that holds a tokenizer under a name of its own.
    fn tokenizer_beside(&self) -> Option<String> {
        let Repository::Folder(folder) = &self.home else { return None };
        let paths: BTreeSet<PathBuf> = folder.read_dir().ok()?.flatten().map(|entry| entry.path()).collect();
        let found = paths.into_iter().find(|path| TokenizerFiles::is_tokenizer_file(path))?;
        Some(std::path::absolute(found).ok()?.display().to_string())
    }

    fn state_of(&self, tokenizer: Option<&TokenizerFiles>) -> Result<TokenizerState> {
        Ok(match tokenizer {
            None => TokenizerState::Missing(self.tokenizer_beside()),
            Some(files) if files.adds_special_subwords()? => TokenizerState::Complete,
            Some(_) => TokenizerState::NeedsTemplate,
        })
    }

    fn lack_of_tokenizer(&self) -> String {
        let advice = match self.tokenizer_beside() {
            Some(file) => format!("if that is the one, set model.tokenizer = {}", toml_text(&file)),
            None => "set model.tokenizer to its file, folder, hub id or URL".into(),
        };
        format!("found no {} with {}; {advice}", TokenizerFiles::KINDS, self.model.places.source)
    }

    fn weights(&mut self, config: Option<&Config>) -> Result<WeightFiles> {
        let places = &self.model.places;
        let mut adapter_file = None;
        if self.adapter.is_some() && !Path::new(&self.source).is_file() {
            adapter_file = self.home.first(&ADAPTER_FILES)?;
        }
        let own = match adapter_file {
            Some(file) => vec![file],
            None => whole_model("model.source", &self.source, &mut self.home, config)?,
        };
        match (places.sha256.as_deref(), &own[..]) {
            // A URL's file was checked as it was fetched.
            (Some(sha256), [file]) if !is_url(&places.source) => verify(file, sha256, "model.sha256")?,
            (Some(_), [_, _, ..]) => bail!("model.sha256 is for one file, and the weights are in several; remove it"),
            _ => {}
        }

        let mut base = Vec::new();
        if places.base.is_some() || own.iter().any(|file| ADAPTER_FILES.iter().any(|name| file.ends_with(name))) {
            let found = self.in_base(|base, source| whole_model("model.base", source, base, config).map(Some))?;
            base = found.context("the adapter does not name the model that it was trained on; set model.base")?;
        }
        let mut lora = self.adapter.as_ref().map(AdapterConfig::scale).transpose()?;
        if let Some(alpha) = self.model.lora_alpha {
            lora = Some(LoraScale { alpha, ..lora.unwrap_or_default() });
        }
        Ok(WeightFiles { own, base, lora, is_merged: self.model.training.lora_merged })
    }
}

/// The weight files of `source`, which the setting `key` names, and which lies in `home` or is it.
fn whole_model(key: &str, source: &str, home: &mut Repository, config: Option<&Config>) -> Result<Vec<PathBuf>> {
    let source = Path::new(source);
    let named: Option<String> = config.map(|config| config.get("transformers_weights")).transpose()?.flatten();
    let file = match named {
        _ if source.is_file() => source.into(),
        Some(name) => named_file(home, "config.json's transformers_weights", &name)?,
        None if source.is_dir() => only_weights_in(key, source)?,
        None => {
            let found = home.first(&WEIGHT_FILES)?;
            found.with_context(|| format!("{home} has none of: {}; check {key}", listed(WEIGHT_FILES)))?
        }
    };
    shards(home, file)
}

/// An adapter that was trained with added subwords holds all the subwords' vectors, and its base's config has too few.
fn with_adapters_vocabulary(mut config: Config, files: &WeightFiles, model: &CheckpointModel) -> Result<Config> {
    let embeddings = architectures::named(&config, model)?.names.embeddings;
    let weights = files.open(Engine::default())?;
    let root = weights.scope("");
    if let Some(name) = weights.names().find(|name| name.ends_with(embeddings) && root.is_adapted(name))
        && let &[rows, _] = root.shape(name)?
    {
        config.fields.insert("vocab_size".into(), rows.into());
    }
    Ok(config)
}

fn only_weights_in(key: &str, folder: &Path) -> Result<PathBuf> {
    const EXTENSIONS: [&str; 5] = [".safetensors", ".bin", ".pt", ".pth", ".ckpt"];
    const NOT_WEIGHTS: [&str; 7] = ["training_args", "optimizer", "scheduler", "rng_state", "scaler", "openvino", "."];
    let is_other_weights = |name: &String| {
        EXTENSIONS.iter().any(|extension| name.ends_with(extension))
            && !NOT_WEIGHTS.iter().any(|start| name.starts_with(start))
            && !name.contains("-of-")
            && !WEIGHT_FILES.contains(&name.as_str())
    };
    let shown = folder.display();
    let listing = folder.read_dir().with_context(|| format!("cannot list {shown}"))?;
    let mut names: BTreeSet<String> =
        listing.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).filter(is_other_weights).collect();
    names.extend(WEIGHT_FILES.into_iter().find(|name| folder.join(name).is_file()).map(String::from));
    ensure!(names.len() < 2, "{shown} holds several weight files ({}); set {key} to one of them", listed(&names));
    let name =
        names.first().with_context(|| format!("{shown} holds no weights, such as model.safetensors; check {key}"))?;
    Ok(folder.join(name))
}

/// The files that an index names, or else the file itself.
fn shards(home: &mut Repository, file: PathBuf) -> Result<Vec<PathBuf>> {
    if !file.to_string_lossy().ends_with(".index.json") {
        return Ok(vec![file]);
    }
    let map: BTreeMap<String, Value> = Config::read(&file)?.get("weight_map")?.unwrap_or_default();
    let names: BTreeSet<&str> = map.values().filter_map(Value::as_str).collect();
    names.into_iter().map(|name| named_file(home, &file.display().to_string(), name)).collect()
}

/// A file that another, `namer`, says is beside it.
fn named_file(home: &mut Repository, namer: &str, name: &str) -> Result<PathBuf> {
    ensure!(!name.contains(['/', '\\']), "{namer} names {name}, which is outside its folder");
    home.first(&[name])?.with_context(|| format!("{namer} names {name}, which is missing; copy it too"))
}
