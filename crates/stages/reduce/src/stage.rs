//! What the pipeline needs to know about this stage.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use distract_core::Gate;
use distract_stage::swapped::{about, check_score, one_row_each};
use distract_stage::{Experiment, Outline, StageDefinition, Work};
use distract_store::{Folder, Inputs, Job, Outcome, Predicted, Shard, Stage, Status, Step, Table, Tokenized};

use crate::{Algorithm, Settings, rounds};

const HOLDOUT: &str = "intervene.holdout";
/// Only a study that holds samples out depends on it, so it is no correction of the stage as a whole.
const GROUPING: &str = "the way in which near-duplicates are kept together";
const GROUPING_REVISION: u32 = 1;

pub struct Reduce {
    settings: Settings,
    /// The share of groups that is kept from the search.
    holdout: Option<f64>,
}

impl StageDefinition for Reduce {
    type Settings = Settings;

    fn outline() -> Outline {
        Outline {
            needs: &[Stage::INFER],
            tables: &[Step::NAME, Outcome::NAME],
            corrections: &["the gate \"function\" knows more kinds of function in C++, Go and Java"],
            splits: true,
            uses_model: true,
            ..Outline::new(Stage::REDUCE, "Shrinks each sample while the model keeps its label")
        }
    }

    fn new(settings: Settings, experiment: &Experiment) -> Result<Self> {
        settings.validate()?;
        if experiment.setting::<Option<String>>("model.source")?.as_deref() == Some("replay") {
            ensure!(
                settings.algorithm == Algorithm::Ddmin && settings.orders() == 1,
                "a replayed trace can only be followed by ddmin, in its order; remove reduce.algorithm and reduce.orders"
            );
            ensure!(
                settings.gate.is_none_or(|gate| gate == Gate::None),
                "a replayed trace can only be followed without a gate; remove reduce.gate"
            );
        }
        Ok(Self { settings, holdout: experiment.setting(HOLDOUT)? })
    }

    fn run(&self, work: Work<'_>) -> Result<()> {
        let (job, mut answers) = work.with_model()?;
        rounds::run(job, &self.settings, self.holdout, &mut answers)
    }

    fn is_done(&self, out: &Folder, shard: Shard) -> bool {
        rounds::is_done(out, &self.settings, shard)
    }

    fn draws(&self) -> bool {
        self.settings.limit.is_some() || self.settings.orders() > 1 || self.holdout.is_some()
    }

    fn other_inputs(&self) -> Result<Inputs> {
        let of_split = |share: f64| [(HOLDOUT.into(), share.into()), (GROUPING.into(), GROUPING_REVISION.into())];
        Ok(self.holdout.into_iter().flat_map(of_split).collect())
    }

    fn import(&self, job: Job<'_>, written: &Folder) -> Result<()> {
        one_row_each(job, written, |_, _: &Outcome| Ok(()))?;
        import_steps(job, written)
    }
}

fn import_steps(job: Job<'_>, written: &Folder) -> Result<()> {
    let mut traces: HashMap<String, Vec<Step>> = HashMap::new();
    for step in written.read_table::<Step>(Step::NAME)? {
        traces.entry(step.sample_id.clone()).or_default().push(step);
    }
    for shard in job.run.shards() {
        let (_, joined) = job.run.heads(shard)?;
        let originals = joined.one_each::<Tokenized>()?.into_iter().zip(joined.one_each::<Predicted>()?);
        let mut steps = Vec::new();
        for (outcome, (tokenized, prediction)) in joined.one_each_in::<Outcome>(job.out)?.iter().zip(originals) {
            let mut trace = traces.remove(&outcome.sample_id).unwrap_or_default();
            trace.sort_by_key(|step| step.step);
            let units = prediction.visible.unwrap_or(u32::MAX).min(tokenized.units.len() as u32);
            check_trace(&trace, outcome, units).with_context(|| about::<Step>(&outcome.sample_id))?;
            steps.append(&mut trace);
        }
        job.out.write(shard, &steps)?;
    }
    match traces.keys().min() {
        Some(stranger) => bail!("{}: there is no such sample", about::<Step>(stranger)),
        None => Ok(()),
    }
}

fn check_trace(trace: &[Step], outcome: &Outcome, units: u32) -> Result<()> {
    ensure!(
        trace.is_empty() == (outcome.status == Status::Skipped),
        "a skipped sample has no steps, and any other has step 0"
    );
    let mut removed = HashSet::new();
    for (number, step) in (0..).zip(trace) {
        ensure!(step.step == number, "its steps must count 0, 1, 2 and so on");
        ensure!(step.removed.is_empty() == (number == 0), "step 0 removes nothing, and every other step something");
        check_score(step.score)?;
        if outcome.occluded {
            removed.clear();
        }
        if let Some(index) = step.removed.iter().find(|&&index| index >= units || !removed.insert(index)) {
            bail!("step {number} removes unit {index}, which is not among those left of its {units}");
        }
    }
    Ok(())
}
