//! Running the stages that are not up to date.

use anyhow::{Context, Result, bail, ensure};
use distract_store::{Lock, Part, Progress, Run, Stage, StageRecord};

use crate::plan::{Fetching, Planner, status_of};
use crate::planned::PlannedStage;
use crate::work::Update;
use crate::{Backend, Manifest, ManifestError, State};

/// Where a run tells users what it is doing.
pub trait Reporter: Progress {
    fn up_to_date(&self, stage: Stage);
    fn begin(&self, stage: Stage, reason: Option<&str>);
    fn end(&self);
    /// Called every few seconds while a model works. A caller that wants to stop the run may unwind from here.
    fn pulse(&self) {}
}

#[derive(Debug, Clone, Copy)]
pub enum Stages {
    /// Whatever is needed, up to and including this one.
    Until(Stage),
    /// This part of this one alone. Those before it must be up to date.
    Only(Stage, Part),
}

/// Says whether the last stage is now finished, which after one part it need not be.
pub fn execute(
    manifest: &Manifest,
    run: &Run,
    wanted: Stages,
    backend: &mut dyn Backend,
    reporter: &dyn Reporter,
) -> Result<bool> {
    let (Stages::Until(last) | Stages::Only(last, _)) = wanted;
    let mut stages = PlannedStage::all_of(manifest)?;
    let Some(last_index) = stages.iter().position(|planned| planned.stage() == last) else {
        bail!(ManifestError(format!("{last} runs only if the manifest has its section; add the line [{last}]")));
    };
    let (first_index, part) = match wanted {
        Stages::Until(_) => (0, Part::WHOLE),
        Stages::Only(_, part) if stages[last_index].splits() => (last_index, part),
        Stages::Only(_, part) if part.is_first() => (last_index, Part::WHOLE),
        Stages::Only(..) => {
            reporter.note(&format!("{last} cannot be split, so part 1 does it all"));
            return Ok(false);
        }
    };
    // A stage that asks no model can run on a machine where the model could not even start.
    let starts_model = stages[first_index..=last_index].iter().any(|planned| planned.asks_model);
    let mut planner = Planner::new(manifest, run, if starts_model { Fetching::DataAndModel } else { Fetching::Data });
    // A missing dataset is reported before any folder is made.
    stages[0].definition.locate(true)?;
    let _lock = lock(manifest, run, part)?;

    let mut warnings = Vec::new();
    for index in 0..=last_index {
        let stage = stages[index].stage();
        let needs =
            |state| format!("{last} needs {stage}, which is {state}; run `distract {stage}` first, or `distract run`");
        let inputs = planner.inputs(&mut stages[index], backend)?.with_context(|| needs(State::Missing))?;
        let planned = &stages[index];
        let status = status_of(planned, &run.folder(stage), &inputs)?;
        let previous = stages[..index].last();
        let update =
            Update { manifest, run, planner: &planner, reporter, planned, previous, inputs, warnings: &warnings };
        if !status.up_to_date {
            ensure!(index >= first_index, needs(status.state));
            let is_news = status.state != State::Missing && part == Part::WHOLE;
            reporter.begin(stage, status.reason.as_deref().filter(|_| is_news));
            let is_finished = update.run(part, backend).with_context(|| stage.to_string())?;
            reporter.end();
            if !is_finished {
                reporter.note(&format!("part {part} is done, and the last part to end will finish {stage}"));
                return Ok(false);
            }
        } else if index >= first_index {
            reporter.up_to_date(stage);
            // Every table is now for this manifest, though its files may have moved.
            if index == stages.len() - 1 {
                update.record_run()?;
            }
        }
        planner.pass(stage);
        for warning in planned.definition.warnings(run)? {
            reporter.warn(&warning);
            warnings.push(warning);
        }
        planned.definition.review(run, reporter)?;
        if index == 0 {
            let mut ours = stages[first_index..=last_index].iter().filter(|later| later.command.is_none());
            ours.try_for_each(|later| later.definition.check_samples(run))?;
        }
    }
    Ok(true)
}

fn lock(manifest: &Manifest, run: &Run, part: Part) -> Result<Lock> {
    // Stages replace their folders. The store guards those that every run has, and the registry knows the others.
    if !run.path().join(Run::FILE).exists() {
        for outline in manifest.registry.outlines().filter(|outline| !Stage::ALL.contains(&outline.stage)) {
            let folder = run.folder(outline.stage);
            ensure!(
                !folder.path().exists() || StageRecord::of(&folder).is_some(),
                "{} exists, and {} is not a run's folder; choose another with --out",
                folder.path().display(),
                run.path().display()
            );
        }
    }
    if part == Part::WHOLE { run.lock() } else { run.lock_as_part() }
}

/// What the stages of a finished run warned of.
pub fn warnings(manifest: &Manifest, run: &Run) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for planned in PlannedStage::all_of(manifest)? {
        warnings.extend(planned.definition.warnings(run)?);
    }
    Ok(warnings)
}

/// Downloads the dataset and the model, and runs nothing. A `model.command` is not started, nor a server asked.
pub fn fetch(manifest: &Manifest, run: &Run, backend: &mut dyn Backend) -> Result<()> {
    let has_no_files = manifest.model.command.is_some() || manifest.model.url.is_some();
    let fetching = if has_no_files { Fetching::Data } else { Fetching::DataAndModel };
    let mut planner = Planner::new(manifest, run, fetching);
    for mut planned in PlannedStage::all_of(manifest)? {
        planner.inputs(&mut planned, backend)?;
    }
    Ok(())
}
