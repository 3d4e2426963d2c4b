//! What the pipeline needs to know about this stage.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use distract_core::Gate;
use distract_stage::swapped::about;
use distract_stage::{Experiment, Outline, StageDefinition, Work};
use distract_store::{Cause, Effect, Folder, Job, Shard, Stage, Step, Table};

use crate::{Settings, shards};

pub struct Confirm {
    settings: Settings,
    gate: Option<Gate>,
    has_live_model: bool,
}

impl StageDefinition for Confirm {
    type Settings = Settings;

    fn outline() -> Outline {
        Outline {
            needs: &[Stage::REDUCE],
            tables: &[Effect::NAME],
            splits: true,
            uses_model: true,
            ..Outline::new(Stage::CONFIRM, "Finds which units of each drastic step caused it")
        }
    }

    fn new(settings: Settings, experiment: &Experiment) -> Result<Self> {
        settings.validate()?;
        Ok(Self { settings, gate: experiment.setting("reduce.gate")?, has_live_model: experiment.has_live_model })
    }

    fn run(&self, work: Work<'_>) -> Result<()> {
        shards::run(work.job, &self.settings, self.gate, work.answers)
    }

    fn is_done(&self, out: &Folder, shard: Shard) -> bool {
        shards::is_done(out, shard)
    }

    fn asks_model(&self) -> bool {
        self.settings.budget > 0 && self.has_live_model
    }

    fn import(&self, job: Job<'_>, written: &Folder) -> Result<()> {
        let mut effects = BTreeMap::new();
        for effect in written.read_table::<Effect>(Effect::NAME)? {
            if let Some(earlier) = effects.insert((effect.sample_id.clone(), effect.step), effect) {
                bail!("{}: step {} has two rows", about::<Effect>(&earlier.sample_id), earlier.step);
            }
        }
        for shard in job.run.shards() {
            let mut rows = Vec::new();
            for step in job.run.read::<Step>(shard)?.into_iter().filter(|step| step.step > 0) {
                let Some(effect) = effects.remove(&(step.sample_id, step.step)) else { continue };
                let were_removed = effect.causes.iter().all(|unit| step.removed.contains(unit));
                ensure!(
                    were_removed && (effect.cause != Cause::Isolated || !effect.causes.is_empty()),
                    "{}: the causes of step {} must be some of the units that it removes",
                    about::<Effect>(&effect.sample_id),
                    effect.step
                );
                rows.push(effect);
            }
            job.out.write(shard, &rows)?;
        }
        match effects.keys().next() {
            Some((sample, step)) => bail!("{}: there is no step {step}", about::<Effect>(sample)),
            None => Ok(()),
        }
    }
}
