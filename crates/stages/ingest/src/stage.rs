//! What the pipeline needs to know about this stage.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use distract_core::{Digest, Sample, canonical_label};
use distract_stage::{DATASET, Experiment, Outline, StageDefinition, Work, swapped};
use distract_store::{Folder, Inputs, Job, Run, Shard, Stage, Table};
use serde_json::{Value, json};

use crate::{Dataset, Report, Settings, dataset, unread};

pub struct Ingest {
    settings: Settings,
    is_swapped: bool,
    /// `None` until it has been located, and for a program that needs no `ingest.path`.
    found: Option<FoundDataset>,
}

struct FoundDataset {
    dataset: Dataset,
    digest: Digest,
}

impl StageDefinition for Ingest {
    type Settings = Settings;

    fn outline() -> Outline {
        Outline {
            tables: &[Sample::NAME],
            corrections: &[
                "it keeps a dataset's other columns, line ends and long ids, reads Parquet's bytes and \
                partitions, and finds more functions",
                "it keeps labels such as True, and columns such as a version 1.0, as they are written",
            ],
            ..Outline::new(Stage::INGEST, "Reads the dataset into the samples table")
        }
    }

    fn new(settings: Settings, experiment: &Experiment) -> Result<Self> {
        let is_swapped = experiment.setting::<Option<Vec<String>>>("ingest.command")?.is_some();
        ensure!(!settings.path.is_empty() || is_swapped, "ingest.path is missing; set it to the dataset");
        let is_sha256 = |text: &String| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(settings.sha256.iter().all(is_sha256), "ingest.sha256 must be 64 hexadecimal digits");
        let are_alike = |[first, second]: &[String; 2]| canonical_label(first) == canonical_label(second);
        ensure!(
            !settings.twin_labels.as_ref().is_some_and(are_alike),
            "ingest.twin_labels must be two different labels"
        );
        Ok(Self { settings, is_swapped, found: None })
    }

    fn run(&self, work: Work<'_>) -> Result<()> {
        dataset::read(work.job, &self.found.as_ref().context("there is no dataset")?.dataset)
    }

    fn draws(&self) -> bool {
        self.settings.sample.is_some()
    }

    fn locate(&mut self, may_download: bool) -> Result<bool> {
        if self.found.is_none() && !self.settings.path.is_empty() {
            let find = if self.is_swapped { Dataset::locate } else { Dataset::find };
            let Some(dataset) = find(&self.settings, may_download)? else { return Ok(false) };
            self.found = Some(FoundDataset { digest: dataset.digest()?, dataset });
        }
        Ok(true)
    }

    fn located_settings(&self) -> Result<Option<Value>> {
        let Some(FoundDataset { dataset, .. }) = &self.found else { return Ok(None) };
        let mut settings = dataset.settings.clone();
        if let Some(file) = dataset.downloaded() {
            settings.path = file.display().to_string();
        }
        Ok(Some(serde_json::to_value(settings)?))
    }

    fn other_inputs(&self) -> Result<Inputs> {
        Ok(self.found.iter().map(|found| (DATASET.into(), json!(found.digest))).collect())
    }

    fn outdated(&self, out: &Folder) -> Result<Option<String>> {
        let recorded = Report::of(out)?.and_then(|report| report.file_names);
        let (Some(found), Some(recorded)) = (&self.found, recorded) else { return Ok(None) };
        let is_renamed = recorded != found.dataset.file_names()?;
        Ok(is_renamed.then(|| "changed: the names of the files, from which the ids are made".into()))
    }

    fn warnings(&self, run: &Run) -> Result<Vec<String>> {
        Ok(unread::warning(&run.folder(Stage::INGEST))?.into_iter().collect())
    }

    fn import(&self, job: Job<'_>, written: &Folder) -> Result<()> {
        let samples: Vec<Sample> = written.read_table(Sample::NAME)?;
        ensure!(!samples.is_empty(), "samples has no rows");
        let mut seen = HashSet::new();
        if let Some(sample) = samples.iter().find(|sample| !seen.insert(&sample.sample_id)) {
            bail!("{}: its id is repeated", swapped::about::<Sample>(&sample.sample_id));
        }
        for (shard, rows) in (0..).zip(samples.chunks(self.settings.samples_per_shard())) {
            job.out.write(Shard(shard), rows)?;
        }
        Ok(())
    }
}
