//! Asking the model again about a run.

mod claims;
mod traces;
mod trials;

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use distract_findings::{audit, interventions};
use distract_pipeline::{Backend, Manifest, ManifestError, Reporter};
use distract_reduce::Reduce;
use distract_store::{Flaw, NotWhole, Run, Stage, StageRecord};

pub use self::traces::TraceVerification;
use self::traces::verify_traces;
pub use self::trials::TrialVerification;
use self::trials::verify_claims;
use crate::backend::{Models, Purpose, trust};

const FAULTS_SHOWN: usize = 20;

/// What the model says today about a run's traces, trials and audit, as far as it has them.
#[derive(Debug)]
pub struct Verification {
    pub traces: Option<TraceVerification>,
    pub trials: Option<TrialVerification>,
    pub audit: Option<TrialVerification>,
    /// Why the run is not whole, if its traces were edited. There are then faults too.
    flaw: Option<String>,
}

/// The run was checked and is wrong, as opposed to the check having failed.
#[derive(Debug)]
pub struct FalseClaims(String);

impl fmt::Display for FalseClaims {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// `tolerance` is the largest difference between two scores that is no fault. If asking the model would start a command
/// or send a key that the user has not allowed before, `allows` is given a statement of that, and decides.
pub fn verify(
    folder: &Path,
    tolerance: f64,
    allows: &dyn Fn(&str) -> Result<bool>,
    reporter: &dyn Reporter,
) -> Result<Verification> {
    ensure!(tolerance >= 0.0, ManifestError("--tolerance must not be negative".into()));
    let cannot_verify = || format!("cannot verify {}", folder.display());
    let run = Run::open_existing(folder).with_context(cannot_verify)?;
    let manifest = Manifest::of_run(&run).with_context(cannot_verify)?;
    let Some(first) =
        [Stage::REDUCE, interventions::STAGE, audit::STAGE].into_iter().find(|&stage| manifest.runs(stage))
    else {
        bail!("{}: it has neither reduce nor intervene nor audit, whose results are what is checked", cannot_verify());
    };
    // The report's files are users' to edit.
    let counts = |&stage: &Stage| stage == first || (stage != Stage::REPORT && run.has_finished(stage));
    let stages: Vec<Stage> = manifest.registry.outlines().map(|outline| outline.stage).filter(counts).collect();
    let ask =
        || trust::require(&manifest, allows).and_then(|()| ask_again(&run, &manifest, first, tolerance, reporter));
    let Err(not_whole) = run.check_whole(&stages) else { return ask() };
    // Whoever has edited the traces still learns which of their claims are false.
    if has_edited_traces(&run, &not_whole)
        && let Ok(found) = ask()
        && found.faults().next().is_some()
    {
        return Ok(Verification { flaw: Some(not_whole.to_string()), ..found });
    }
    Err(not_whole.context(cannot_verify()))
}

/// Whether the flaw is in files of `reduce` that are all still there.
fn has_edited_traces(run: &Run, error: &anyhow::Error) -> bool {
    let Some(NotWhole { flaw: Flaw::Damaged(files), .. }) =
        error.downcast_ref::<NotWhole>().filter(|found| found.stage == Stage::REDUCE.as_str())
    else {
        return false;
    };
    files.iter().all(|file| run.folder(Stage::REDUCE).path().join(file).exists())
}

/// `first` is the first stage whose results are checked.
fn ask_again(
    run: &Run,
    manifest: &Manifest,
    first: Stage,
    tolerance: f64,
    reporter: &dyn Reporter,
) -> Result<Verification> {
    ensure!(manifest.has_model(), "the run has no model to ask");
    let record = StageRecord::of(&run.folder(first)).with_context(|| format!("the {first} stage has no record"))?;
    let mut models = Models::new(manifest, reporter).for_purpose(Purpose::Verifying);
    let mut identity = models.identify(run, true)?.context("the model could not be fetched")?;
    identity.inputs.extend(manifest.remedy_inputs(run)?);
    for (name, _) in identity.inputs.iter().filter(|(name, value)| record.inputs.get(*name) != Some(value)) {
        reporter.warn(&format!("changed since the run: {name}"));
    }
    if manifest.is_replay() {
        reporter.warn("a replay only repeats its traces, so this checks the tables and not the original model");
    }
    if let Some(report) = distract_infer::Report::of(&run.folder(Stage::INFER))?
        && report.noise.floor > tolerance
    {
        let floor = report.noise.floor;
        reporter.warn(&format!("the run's noise floor is {floor:.1e}, so scores will differ by more than --tolerance"));
    }
    reporter.begin(Stage::new("verify"), None);
    let found = manifest.with_remedy(run, models.model(run)?, |model| {
        let has_traces = manifest.runs(Stage::REDUCE);
        let traces = has_traces
            .then(|| verify_traces(run, manifest.settings::<Reduce>().gate, tolerance, model, reporter))
            .transpose()?;
        let mut ask = |claims| verify_claims(run, claims, tolerance, model, reporter);
        let trials = run.has_finished(interventions::STAGE).then(|| ask(claims::of_intervene(run)?)).transpose()?;
        let audit = run.has_finished(audit::STAGE).then(|| ask(claims::of_audit(run)?)).transpose()?;
        Ok(Verification { traces, trials, audit, flaw: None })
    })?;
    reporter.end();
    Ok(found)
}

impl Verification {
    /// A line for each claim that does not hold.
    pub fn faults(&self) -> impl Iterator<Item = &String> {
        let of_traces = self.traces.iter().flat_map(|traces| &traces.faults);
        of_traces.chain(self.trials.iter().chain(&self.audit).flat_map(|trials| &trials.faults))
    }

    /// Says what holds. It fails with [`FalseClaims`] if anything does not, and otherwise if nothing was checked.
    pub fn verdict(&self) -> Result<&'static str> {
        let faults = self.faults().count();
        let flaw = self.flaw.as_ref().map(|flaw| format!(", and {flaw}")).unwrap_or_default();
        ensure!(faults == 0, FalseClaims(format!("{faults} of the run's claims do not hold{flaw}")));
        let has_trials = self.trials.iter().chain(&self.audit).any(|checked| checked.trials > 0);
        match &self.traces {
            Some(traces) if traces.samples > 0 || has_trials => Ok("every score, label and minimal program holds"),
            Some(_) => bail!("no sample was reduced, so there is nothing to verify"),
            None if has_trials => Ok("every score and label holds"),
            None => bail!("no program was edited, so there is nothing to verify"),
        }
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(TraceVerification { samples, steps, minimal_programs, model_calls, largest_difference, .. }) =
            &self.traces
        {
            let checked = format!("{samples} samples, {steps} steps and {minimal_programs} minimal programs");
            writeln!(out, "checked {checked}, in {model_calls} model calls")?;
            writeln!(out, "largest difference in a score: {largest_difference:.1e}")?;
        }
        for (checked, whose) in [(&self.trials, ""), (&self.audit, " of the audit")] {
            let Some(TrialVerification { trials, model_calls, largest_difference, .. }) = checked else { continue };
            writeln!(out, "checked {trials} edited programs{whose}, in {model_calls} model calls")?;
            writeln!(out, "largest difference in their scores: {largest_difference:.1e}")?;
        }
        self.faults().take(FAULTS_SHOWN).try_for_each(|fault| writeln!(out, "{fault}"))
    }
}
