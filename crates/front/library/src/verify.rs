//! `distract verify`.

mod traces;
mod trials;

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use distract_findings::interventions;
use distract_pipeline::{Backend, Manifest, ManifestError, Registry, Reporter};
use distract_store::{Flaw, NotWhole, Progress, Run, Stage, StageRecord};

use self::traces::Verification;
use self::trials::TrialVerification;
use crate::backend::{Models, Purpose};
use crate::progress::Terminal;

const FAULTS_SHOWN: usize = 20;

/// What the model says now about a run's traces, and about its trials if it has any.
struct Checked {
    traces: Verification,
    trials: Option<TrialVerification>,
}

impl Checked {
    fn faults(&self) -> Vec<&String> {
        self.traces.faults.iter().chain(self.trials.iter().flat_map(|trials| &trials.faults)).collect()
    }
}

pub(crate) fn verify(path: &Path, tolerance: f64, is_trusted: bool) -> Result<()> {
    ensure!(tolerance >= 0.0, ManifestError("--tolerance must not be negative".into()));
    let cannot_verify = || format!("cannot verify {}", path.display());
    let run = Run::open_existing(path).with_context(cannot_verify)?;
    let manifest = Manifest::of_run(&run).with_context(cannot_verify)?;
    if let Err(not_whole) = run.check_whole(&stages_to_check(&run)) {
        // Whoever has edited the traces still learns which of their claims are false.
        if has_edited_traces(&run, &not_whole)
            && let Ok(found) = ask_again(&run, &manifest, tolerance, is_trusted)
            && !found.faults().is_empty()
        {
            io::stdout().write_all(describe(&found).as_bytes()).ok();
            bail!("{} of the run's claims do not hold, and {not_whole}", found.faults().len());
        }
        return Err(not_whole.context(cannot_verify()));
    }
    let found = ask_again(&run, &manifest, tolerance, is_trusted)?;
    // A closed pipe must not hide the verdict.
    let written = io::stdout().write_all(describe(&found).as_bytes());
    ensure!(found.faults().is_empty(), "{} of the run's claims do not hold", found.faults().len());
    let has_trials = found.trials.is_some_and(|checked| checked.trials > 0);
    ensure!(found.traces.samples > 0 || has_trials, "no sample was reduced, so there is nothing to verify");
    written?;
    Ok(writeln!(io::stdout(), "every score, label and minimal program holds")?)
}

/// `reduce`, and every other stage that has finished its tables. The report's files are users' to edit.
fn stages_to_check(run: &Run) -> Vec<Stage> {
    let counts = |&stage: &Stage| stage == Stage::REDUCE || (stage != Stage::REPORT && run.has_finished(stage));
    Registry::default().outlines().map(|outline| outline.stage).filter(counts).collect()
}

/// Whether the flaw is in files of `reduce` that are all still there.
fn has_edited_traces(run: &Run, error: &anyhow::Error) -> bool {
    let Some(NotWhole { stage: Stage::REDUCE, flaw: Flaw::Damaged(files), .. }) = error.downcast_ref() else {
        return false;
    };
    files.iter().all(|file| run.folder(Stage::REDUCE).path().join(file).exists())
}

fn ask_again(run: &Run, manifest: &Manifest, tolerance: f64, is_trusted: bool) -> Result<Checked> {
    ensure!(manifest.has_model(), "the run has no model to ask");
    let record = StageRecord::of(&run.folder(Stage::REDUCE)).context("the reduce stage has no record")?;
    let terminal = Terminal::new();
    let mut models = Models::new(manifest, &terminal).for_purpose(Purpose::Verifying { is_trusted });
    let mut identity = models.identify(run, true)?.context("the model could not be fetched")?;
    identity.inputs.extend(manifest.remedy_inputs(run)?);
    for (name, _) in identity.inputs.iter().filter(|(name, value)| record.inputs.get(*name) != Some(value)) {
        terminal.warn(&format!("changed since the run: {name}"));
    }
    if manifest.is_replay() {
        terminal.warn("a replay only repeats its traces, so this checks the tables and not the original model");
    }
    if let Some(report) = distract_infer::Report::of(&run.folder(Stage::INFER))?
        && report.noise.floor > tolerance
    {
        let floor = report.noise.floor;
        terminal.warn(&format!("the run's noise floor is {floor:.1e}, so scores will differ by more than --tolerance"));
    }
    terminal.name("verify");
    let checked = manifest.with_remedy(run, models.model(run)?, |model| {
        let traces = traces::verify(run, manifest.reduce.gate, tolerance, model, &terminal)?;
        let has_trials = run.has_finished(interventions::STAGE);
        let trials = has_trials.then(|| trials::verify_trials(run, tolerance, model, &terminal)).transpose()?;
        Ok(Checked { traces, trials })
    })?;
    terminal.end();
    Ok(checked)
}

fn describe(found: &Checked) -> String {
    let Verification { samples, steps, minimal_programs, model_calls, largest_difference, .. } = &found.traces;
    let mut text = format!(
        "checked {samples} samples, {steps} steps and {minimal_programs} minimal programs, in {model_calls} model calls\n\
         largest difference in a score: {largest_difference:.1e}\n"
    );
    if let Some(TrialVerification { trials, model_calls, largest_difference, .. }) = &found.trials {
        text += &format!(
            "checked {trials} edited programs, in {model_calls} model calls\n\
             largest difference in their scores: {largest_difference:.1e}\n"
        );
    }
    text.extend(found.faults().iter().take(FAULTS_SHOWN).map(|fault| format!("{fault}\n")));
    text
}
