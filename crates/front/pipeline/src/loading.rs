//! Where a manifest comes from, and what it must get right before any work starts.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use distract_ingest::Ingest;
use distract_store::{Run, Stage};
use distract_tokenize::Tokenize;

use crate::mistakes::not_a_choice;
use crate::planned::PlannedStage;
use crate::{Manifest, ManifestError, Override, Registry, parse};

impl Manifest {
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
            match manifest.settings::<Ingest>().path.is_empty() {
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

    /// Resolves the paths against the folder, and fills in what one setting implies for another.
    fn settle_in(&mut self, folder: PathBuf, overrides: &[Override]) -> Result<()> {
        self.folder = folder;
        crate::paths::resolve(self, overrides)?;
        if self.settings::<Ingest>().language.is_none() {
            self.settings_mut::<Ingest>().language = self.settings::<Tokenize>().language.clone();
        }
        Ok(())
    }

    fn validate(&self) -> Result<()> {
        ensure!(
            !self.name.contains(['/', '\\']) && self.name != "..",
            "name must be a folder's name, not a path; use --out for that"
        );
        self.skip.iter().try_for_each(|name| self.validate_skipping(name))?;
        PlannedStage::all_of(self)?;
        let is_ours = |stage| self.runs(stage) && self.command(stage).is_none();
        if self.has_model() || is_ours(Stage::INFER) || is_ours(Stage::REDUCE) {
            self.validate_model()?;
        }
        Ok(())
    }

    fn validate_skipping(&self, name: &str) -> Result<()> {
        let choices = self.skippable();
        ensure!(
            choices.contains(&name) || self.registry.named(name).is_none(),
            "skip cannot hold \"{name}\", since every study needs that stage; to stop early, use --until"
        );
        ensure!(choices.contains(&name), not_a_choice("skip", name, &choices));
        Ok(())
    }

    fn validate_model(&self) -> Result<()> {
        self.model.describe()?;
        self.validate_remedy()
    }
}
