//! An experiment, as its file states it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use distract_core::ModelSettings;
use distract_store::{Run, Stage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::planned::PlannedStage;
use crate::{Override, Registry, parse};

/// A manifest or an override is wrong, as opposed to the run that it describes having failed.
#[derive(Debug)]
pub struct ManifestError(pub String);

impl fmt::Display for ManifestError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for ManifestError {}

/// An experiment. `docs/manifest.md` describes each key.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Manifest {
    /// Names the run's folder. By default it is the file's stem.
    pub name: String,
    /// Decides every random choice.
    pub seed: u64,
    /// Leaves out these stages, and those that cannot run without them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skip: Vec<String>,
    pub ingest: distract_ingest::Settings,
    pub tokenize: distract_tokenize::Settings,
    pub model: ModelSettings,
    pub infer: distract_infer::Settings,
    pub reduce: distract_reduce::Settings,
    pub confirm: distract_confirm::Settings,
    pub aggregate: distract_aggregate::Settings,
    pub report: distract_report::Settings,
    /// The sections of the registry's other stages, with their defaults filled in.
    #[serde(flatten, skip_deserializing)]
    #[schemars(skip)]
    pub sections: BTreeMap<String, Value>,
    /// The stages that it may run.
    #[serde(skip)]
    pub registry: Registry,
    /// Where the manifest lies, and where its commands run.
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Manifest {
    /// A JSON Schema for the file, in the draft that editors know best.
    pub fn schema() -> Value {
        let settings = schemars::generate::SchemaSettings::draft07();
        let mut schema = settings.clone().into_generator().into_root_schema_for::<Self>().to_value();
        let mut inlining = settings.with(|settings| settings.inline_subschemas = true).into_generator();
        for entry in Registry::default().entries().iter().filter(|entry| !entry.has_field()) {
            let mut section = (entry.schema)(&mut inlining).to_value();
            section["properties"]["command"] = schema["definitions"]["report"]["properties"]["command"].clone();
            schema["definitions"][entry.name()] = section;
            schema["properties"][entry.name()] = json!({ "$ref": format!("#/definitions/{}", entry.name()) });
        }
        schema
    }

    /// Reads the file, and resolves its paths.
    pub fn load(path: &Path, overrides: &[Override]) -> Result<Self, ManifestError> {
        Self::load_with(Registry::default(), path, overrides)
    }

    /// The same, for other stages than ours alone.
    pub fn load_with(registry: Registry, path: &Path, overrides: &[Override]) -> Result<Self, ManifestError> {
        let shown = path.display().to_string();
        let load = || {
            let text = std::fs::read_to_string(path).with_context(|| format!("cannot read the manifest {shown}"))?;
            let folder = std::path::absolute(path)?.parent().context("the manifest has no folder")?.to_owned();
            let mut manifest = parse::file(&registry, text.trim_start_matches('\u{feff}'), &shown, overrides)?;
            manifest.settle_in(folder, overrides).context(shown.clone())?;
            if manifest.name.is_empty() {
                manifest.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            }
            manifest.validate().context(shown.clone())?;
            anyhow::Ok(manifest)
        };
        load().map_err(|error| ManifestError(format!("{error:#}")))
    }

    /// A manifest that has only what the command line gives, for commands that need just a model.
    pub fn from_overrides(overrides: &[Override]) -> Result<Self, ManifestError> {
        let load = || {
            let mut manifest = parse::file(&Registry::default(), "", "", overrides)?;
            manifest.settle_in(std::env::current_dir()?, overrides)?;
            match manifest.ingest.path.is_empty() {
                true => manifest.validate_model()?,
                false => manifest.validate()?,
            }
            anyhow::Ok(manifest)
        };
        load().map_err(|error| ManifestError(format!("{error:#}")))
    }

    /// The manifest with which a run was last brought up to date.
    pub fn of_run(run: &Run) -> Result<Self> {
        let record = run.record()?.context("it is not a run's folder; name one that `distract run` wrote")?;
        let manifest =
            parse::recorded(record["manifest"].clone()).context("its run.json holds no readable manifest")?;
        let folder = record["manifest_folder"].as_str().map(PathBuf::from).filter(|folder| folder.is_dir());
        Ok(Self { folder: folder.map_or_else(std::env::current_dir, Ok)?, ..manifest })
    }

    /// The text of a file that states this experiment.
    pub fn to_toml(&self) -> Result<String> {
        Ok(toml::to_string(self)?)
    }

    /// Resolves the paths against the folder, and fills in what one setting implies for another.
    fn settle_in(&mut self, folder: PathBuf, overrides: &[Override]) -> Result<()> {
        self.folder = folder;
        crate::paths::resolve(self, overrides)?;
        if self.ingest.language.is_none() {
            self.ingest.language.clone_from(&self.tokenize.language);
        }
        Ok(())
    }

    /// Whether the stage is a part of this experiment.
    pub fn runs(&self, stage: Stage) -> bool {
        let Some(outline) = self.registry.outlines().find(|outline| outline.stage == stage) else { return false };
        (!outline.is_optional || self.sections.contains_key(stage.as_str()))
            && !self.skip.iter().any(|name| name == stage.as_str())
            && outline.needs.iter().all(|&needed| self.runs(needed))
    }

    /// The program that stands in for a stage that has a field here. Another stage's is in its section.
    pub fn command(&self, stage: Stage) -> Option<&[String]> {
        match stage {
            Stage::INGEST => &self.ingest.command,
            Stage::TOKENIZE => &self.tokenize.command,
            Stage::INFER => &self.infer.command,
            Stage::REDUCE => &self.reduce.command,
            Stage::CONFIRM => &self.confirm.command,
            Stage::AGGREGATE => &self.aggregate.command,
            Stage::REPORT => &self.report.command,
            _ => &None,
        }
        .as_deref()
    }

    pub fn is_replay(&self) -> bool {
        self.model.source.as_deref() == Some("replay")
    }

    pub fn has_model(&self) -> bool {
        self.model.source.is_some() || self.model.command.is_some()
    }

    fn validate(&self) -> Result<()> {
        ensure!(
            !self.name.contains(['/', '\\']) && self.name != "..",
            "name must be a folder's name, not a path; use --out for that"
        );
        PlannedStage::all_of(self)?;
        if self.has_model() || self.infer.command.is_none() || self.reduce.command.is_none() {
            self.validate_model()?;
        }
        Ok(())
    }

    fn validate_model(&self) -> Result<()> {
        self.model.describe()?;
        self.validate_remedy()
    }
}
