//! What the pipeline needs to know about this stage.

use anyhow::{Context, Result, ensure};
use distract_core::{Digest, Overlong};
use distract_findings::audit::{Effort, ProbeResult, STAGE, WorstCase};
use distract_findings::interventions;
use distract_stage::{Experiment, Outline, StageDefinition, Work, swapped};
use distract_store::{Folder, Inputs, Job, Shard, Stage, Table};
use distract_syntax::probes::Probe;
use distract_trials::Design;

use crate::Settings;
use crate::study::{self, Plan};

const FDR: &str = "aggregate.fdr";
const OVERLONG: &str = "model.overlong";
const HOLDOUT: &str = "intervene.holdout";
/// It is that of `intervene`, so that adding that section does not change which programs are audited.
const DEFAULT_HOLDOUT: f64 = 0.5;

pub struct Audit {
    settings: Settings,
    own_probes: Vec<Probe>,
    design: Design,
    fdr: f64,
}

impl StageDefinition for Audit {
    type Settings = Settings;

    fn outline() -> Outline {
        Outline {
            needs: &[Stage::INFER],
            uses: &[interventions::STAGE],
            tables: &[ProbeResult::NAME, WorstCase::NAME],
            is_optional: true,
            splits: true,
            uses_model: true,
            ..Outline::new(STAGE, "Tries a catalogue of harmless edits, and finds the worst case for each program")
        }
    }

    fn new(settings: Settings, experiment: &Experiment) -> Result<Self> {
        let own_probes = settings.own_probes()?;
        let is_swapped = experiment.setting::<Option<Vec<String>>>("audit.command")?.is_some();
        ensure!(
            experiment.has_live_model || is_swapped,
            "[audit] needs a model that answers about new programs, which a replay cannot; remove the section"
        );
        let design = Design {
            holdout: experiment.setting::<Option<f64>>(HOLDOUT)?.unwrap_or(DEFAULT_HOLDOUT),
            most_held_out: settings.samples.get(),
            is_cut: !experiment.setting::<Vec<String>>("infer.cut_after")?.is_empty(),
            clips: experiment.setting::<Option<Overlong>>(OVERLONG)? == Some(Overlong::Clip),
        };
        Ok(Self { settings, own_probes, design, fdr: experiment.setting(FDR)? })
    }

    fn run(&self, work: Work<'_>) -> Result<()> {
        let (job, mut answers) = work.with_model()?;
        let effort = Effort {
            probes: self.probes().map(|probe| format!("{}/{}", probe.family, probe.name)).collect(),
            probes_digest: self.probes_digest()?,
            budget: self.settings.budget.get() as u64,
            with_findings: job.run.has_finished(interventions::STAGE),
        };
        let (probes, own_probes) = (self.probes().collect(), self.own_probes.len());
        study::run(job, &Plan { probes, own_probes, design: self.design, fdr: self.fdr, effort }, &mut answers)
    }

    fn is_done(&self, out: &Folder, shard: Shard) -> bool {
        study::is_done(out, shard)
    }

    fn draws(&self) -> bool {
        true
    }

    fn other_inputs(&self) -> Result<Inputs> {
        Ok(Inputs::from([
            (FDR.into(), self.fdr.into()),
            (OVERLONG.into(), self.design.clips.into()),
            (HOLDOUT.into(), self.design.holdout.into()),
            ("the probes".into(), self.probes_digest()?.into()),
        ]))
    }

    fn import(&self, job: Job<'_>, written: &Folder) -> Result<()> {
        written.read_table::<ProbeResult>(ProbeResult::NAME)?;
        for row in written.read_table::<WorstCase>(WorstCase::NAME)? {
            swapped::check_score(row.original_score).with_context(|| swapped::about::<WorstCase>(&row.sample_id))?;
        }
        swapped::keep_as_written(job, written)
    }
}

impl Audit {
    fn probes(&self) -> impl Iterator<Item = &Probe> {
        self.settings.of_catalogue().chain(&self.own_probes)
    }

    fn probes_digest(&self) -> Result<String> {
        let listed: Vec<_> = self.probes().map(|probe| (&probe.name, probe.places, &probe.words)).collect();
        Ok(Digest::of(&(listed, &self.settings.probe, Self::outline().corrections))?.to_string())
    }
}
